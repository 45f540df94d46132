//! Inlay hints: the cost of each line that matters, and the reason in a word.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::build;
use super::tags::{self, Flaw, Tag};
use crate::analysis::lines::timing::{Shares, Timing};
use crate::kernel::profile::KernelProfile;
use crate::source::{Line, LiveLine};
use crate::trace::RowIndex;
use crate::view::live::RecordedOrigin;
use crate::view::words::{change, labels};
use crate::view::{View, results};

results! {
    #[serde(rename = "Line")]
    pub struct Hint {
        #[serde(with = "crate::view::line_index")]
        #[cfg_attr(test, ts(as = "usize"))]
        pub line: Line,
        pub label: String,
        /// A sentence for each part of the label.
        pub explanation: Vec<String>,
        pub share: f64,
        pub heat: u8,
        pub stale: bool,
    }
}

/// A build's flaw has no share to take its colour from.
const FLAW_HEAT: u8 = 3;

/// A line as one kernel sees it.
struct Candidate<'a> {
    profile: &'a KernelProfile,
    timing: Timing<'a>,
    origin: RecordedOrigin,
    rows: Vec<RowIndex>,
    share: f64,
    /// What it makes other lines wait.
    caused: f64,
    flaw: Option<Flaw>,
}

/// In line order.
pub fn hints(view: View<'_>, path: &Path) -> Vec<Hint> {
    let mut hints: BTreeMap<Line, Hint> = measured(view, path).into_iter().map(|hint| (hint.line, hint)).collect();
    for (line, tagged) in build::tags(view, path) {
        let (heat, stale) = (if tagged.is_flawed { FLAW_HEAT } else { 0 }, tagged.is_edited);
        let bare = || Hint { line, label: String::new(), explanation: Vec::new(), share: 0.0, heat, stale };
        let hint = hints.entry(line).or_insert_with(bare);
        let dated =
            (stale && hint.label.is_empty()).then(|| Tag::new("out of date", "the line was edited after the build"));
        for tag in if stale { Vec::from_iter(dated) } else { tagged.tags } {
            hint.label += &format!("{}{}", if hint.label.is_empty() { "" } else { " · " }, tag.text);
            hint.explanation.push(tag.explanation());
        }
    }
    hints.into_values().collect()
}

fn measured(view: View<'_>, path: &Path) -> Vec<Hint> {
    let least = view.snapshot.settings.min_share / 100.0;
    let captured = view.kernels_in(path).filter(|profile| !profile.is_build());
    let kernels: Vec<_> =
        captured.map(|profile| (profile, profile.costs.timing(), flaws(view, profile, path))).collect();
    let mut likely = BTreeSet::new();
    for (profile, _, flaws) in &kernels {
        likely.extend(heavy_lines(view, profile, path, least));
        likely.extend(flaws.keys().copied());
    }
    let mut best: BTreeMap<Line, Candidate<'_>> = BTreeMap::new();
    for (profile, timing, mut flaws) in kernels {
        for (line, origin) in view.origins_among(&profile.costs, path, &likely) {
            let rows = origin.rows(&profile.costs);
            let Shares { own: share, caused } = timing.shares(&rows);
            let candidate = Candidate { profile, timing, origin, rows, share, caused, flaw: flaws.remove(&line) };
            let outranks = |known: &Candidate<'_>| {
                (known.profile.run_rank, share + caused) > (profile.run_rank, known.share + known.caused)
            };
            if share > 0.0 && best.get(&line).is_none_or(outranks) {
                best.insert(line, candidate);
            }
        }
    }
    let matters = |(_, candidate): &(Line, Candidate<'_>)| {
        candidate.share.max(candidate.caused) >= least || candidate.flaw.is_some()
    };
    best.into_iter().filter(matters).map(|(line, candidate)| hint(view, line, candidate)).collect()
}

/// The lines that may reach `least`. In a long kernel they are few, and only they are worth a closer look.
fn heavy_lines(view: View<'_>, profile: &KernelProfile, path: &Path, least: f64) -> Vec<Line> {
    let spellings = view.alignments(&profile.costs, path);
    let lines = profile.costs.lines_by_weight();
    let heavy = &lines[..lines.partition_point(|(weight, _)| weight * spellings.len() as f64 >= least)];
    let mut live = Vec::new();
    for (file, alignment) in &spellings {
        let in_file = heavy.iter().filter(|(_, place)| place.file == **file);
        live.extend(in_file.filter_map(|(_, place)| alignment.map_line(place.line).line()));
    }
    live
}

fn flaws(view: View<'_>, profile: &KernelProfile, path: &Path) -> BTreeMap<Line, Flaw> {
    let on_line = |(capture, place, flaw)| Some((view.line_in(capture, place, path)?, flaw));
    // Reversed, so that the gravest on a line is the one that stays.
    tags::flaws(view, profile).into_iter().rev().filter_map(on_line).collect()
}

fn hint(view: View<'_>, line: Line, candidate: Candidate<'_>) -> Hint {
    let Candidate { profile, timing, origin, rows, share, caused, flaw } = candidate;
    let tally = timing.tally(&rows);
    let comparison = profile.comparison.as_ref().zip(origin.places.first());
    let change = comparison
        .and_then(|(comparison, place)| comparison.diff.at(place))
        .filter(|line| line.part.is_notable && !origin.is_edited)
        .and_then(|line| line.part.cycles);

    let tags = match (origin.is_edited, profile.is_rebuilt) {
        (true, _) => vec![Tag::out_of_date()],
        (_, true) => vec![Tag::new("out of date", "the kernel was edited and built again after the capture")],
        _ => tags::of_rows(view, profile, &rows, flaw),
    };
    let stale = origin.is_edited || profile.is_rebuilt;
    let mut explanation = vec![labels::figure_meaning(profile, tally.cost)];
    explanation.extend(tags.iter().map(Tag::explanation));
    let tags: String = tags.iter().map(|tag| format!(" · {}", tag.text)).collect();
    let arrow = change.map(|cycles| format!(" {}", change::arrow(cycles))).unwrap_or_default();
    let label = format!("{} {}{arrow}{tags}", labels::bar(share), labels::figure(&profile.costs, tally.cost));
    Hint { line, label, explanation, share, heat: labels::heat(share.max(caused)), stale }
}

/// The tags that a line's hint has in one kernel.
pub fn tags_at(view: View<'_>, profile: &KernelProfile, at: &LiveLine) -> Vec<Tag> {
    let rows = view.origin(&profile.costs, at).rows(&profile.costs);
    tags::of_rows(view, profile, &rows, flaws(view, profile, &at.path).remove(&at.line))
}
