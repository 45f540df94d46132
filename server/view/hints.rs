//! What is drawn in the text itself: a hint on each line that matters, and a lens on each kernel
//! and scope.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::Path;

use super::live::Origin;
use super::words::{compact, count, percent, short_name};
use super::{Missing, View, accesses, change, findings, summary, terms};
use crate::capture::RowIndex;
use crate::gpu::Cycles;
use crate::profile::timing::Timing;
use crate::source::{Line, Place};
use crate::workspace::Shown;

#[derive(Clone, Debug)]
pub struct Hint {
    pub line: Line,
    pub label: String,
    pub share: f64,
    pub heat: u8,
    pub is_stale: bool,
}

#[derive(Clone, Debug)]
pub struct Lens {
    pub line: Line,
    pub title: String,
    pub kernel: String,
}

/// A line as one kernel sees it.
struct Candidate<'a> {
    shown: &'a Shown,
    timing: Timing<'a>,
    origin: Origin,
    rows: Vec<RowIndex>,
    share: f64,
    /// What it makes other lines wait.
    caused: f64,
    flaw: Option<String>,
}

/// In line order.
pub fn hints(view: View<'_>, path: &Path) -> Vec<Hint> {
    let least = view.snapshot.settings.min_share / 100.0;
    let kernels: Vec<_> = view.kernels().map(|shown| (shown, shown.costs.timing(), flaws(view, shown, path))).collect();
    let mut likely = vec![false; view.text(path).map_or(0, |text| text.last_line().index() + 1)];
    for (shown, timing, flaws) in &kernels {
        for line in heavy_lines(view, shown, timing, path, least).into_iter().chain(flaws.keys().copied()) {
            likely.get_mut(line.index()).into_iter().for_each(|is_likely| *is_likely = true);
        }
    }
    let mut best: BTreeMap<Line, Candidate<'_>> = BTreeMap::new();
    for (shown, timing, mut flaws) in kernels {
        for (line, origin) in view.origins_among(&shown.costs, path, |line| likely.get(line.index()) == Some(&true)) {
            let rows = origin.rows(&shown.costs);
            let share = timing.kernel.share(rows.iter().map(|&row| timing.code.rows[row].cost()).sum());
            let caused = timing.covered_share(timing.caused_elsewhere(&rows));
            let candidate = Candidate { shown, timing, origin, rows, share, caused, flaw: flaws.remove(&line) };
            let outranks = |known: &Candidate<'_>| {
                (known.shown.run_rank, share + caused) > (shown.run_rank, known.share + known.caused)
            };
            if share > 0.0 && best.get(&line).is_none_or(outranks) {
                best.insert(line, candidate);
            }
        }
    }
    let matters = |(_, candidate): &(Line, Candidate<'_>)| {
        candidate.share.max(candidate.caused) >= least || candidate.flaw.is_some()
    };
    best.into_iter().filter(matters).map(|(line, candidate)| hint(line, candidate, least)).collect()
}

/// The lines that may reach `least`. In a long kernel they are few, and only they are worth a closer look.
fn heavy_lines(view: View<'_>, shown: &Shown, timing: &Timing<'_>, path: &Path, least: f64) -> Vec<Line> {
    let spellings = view.alignments(&shown.costs, path);
    let mut heavy = Vec::new();
    for (file, alignment) in &spellings {
        for (place, line) in timing.kernel.lines.range(Place::all_of(file)) {
            let own = timing.kernel.share(line.rows.iter().map(|&row| timing.code.rows[row].cost()).sum());
            if own.max(timing.covered_share(timing.caused(&line.rows))) * spellings.len() as f64 >= least {
                heavy.extend(alignment.fate(place.line).line());
            }
        }
    }
    heavy
}

fn flaws(view: View<'_>, shown: &Shown, path: &Path) -> BTreeMap<Line, String> {
    let on_line = |(evidence, place, tag)| Some((view.line_in(evidence, place, path)?, tag));
    // Reversed, so that the gravest on a line is the one that stays.
    findings::tags(view, shown).into_iter().rev().filter_map(on_line).collect()
}

fn hint(line: Line, candidate: Candidate<'_>, least: f64) -> Hint {
    let Candidate { shown, timing, origin, rows, share, caused, flaw } = candidate;
    let tally = timing.tally(&rows);
    let comparison = shown.comparison.as_ref().zip(origin.places.first());
    let change = comparison
        .and_then(|(comparison, place)| comparison.diff.at(place))
        .filter(|line| line.is_notable && !origin.is_edited);

    let doubtful = || {
        accesses::derived_among(shown, &rows)
            .first()?
            .doubtful_tag()
            .filter(|_| shown.current(&shown.accesses).is_none())
    };
    let mut tags: Vec<String> = flaw.or_else(doubtful).into_iter().collect();
    if origin.is_edited {
        tags = vec!["out of date".to_owned()];
    } else if shown.costs.is_distorted() {
        tags.push("distorted".to_owned());
    } else if caused >= least.max(0.005) && caused >= share / 4.0 {
        tags.push(format!("causes {}", percent(caused)));
    } else if tags.is_empty() {
        tags.extend(tally.split.ranked().first().map(|&(cause, _)| terms::cause(cause).to_owned()));
    }
    let tags: String = tags.iter().map(|tag| format!(" · {tag}")).collect();
    let arrow = change.map(|line| format!(" {}", change::arrow(line.change))).unwrap_or_default();
    let label = format!("{} {}{arrow}{tags}", terms::bar(share), terms::figure(&shown.costs, tally.cost));
    Hint { line, label, share, heat: terms::heat(share.max(caused)), is_stale: origin.is_edited }
}

/// In line order.
pub fn lenses(view: View<'_>, path: &Path) -> Vec<Lens> {
    // A template can have dozens of instances on one line.
    const MOST_ON_A_LINE: usize = 3;
    let mut lenses: Vec<Lens> = Vec::new();
    let mut add = |line: Option<Line>, shown: &Shown, title: &dyn Fn() -> String| {
        let Some(line) = line else { return };
        match lenses.iter().filter(|lens| lens.line == line).count() {
            ..MOST_ON_A_LINE => lenses.push(Lens { line, title: title(), kernel: shown.id.clone() }),
            MOST_ON_A_LINE => {
                lenses.push(Lens { line, title: "more in the list of captures".into(), kernel: shown.id.clone() })
            }
            _ => {}
        }
    };
    for shown in view.kernels() {
        let home = summary::home(shown).and_then(|(evidence, home)| view.line_in(evidence, &home, path));
        add(home.filter(|_| !shown.is_unnamed()), shown, &|| summary::headline(view, shown));

        let Some((evidence, scopes)) =
            shown.current(&shown.scopes).and_then(|evidence| Some((evidence, evidence.scopes()?)))
        else {
            continue;
        };
        let stacks = scopes.stacks();
        let mut seen = Vec::new();
        for label in stacks.iter().filter_map(|stack| stack.last()).map(|scope| &scope.label) {
            if seen.contains(&label.id) {
                continue;
            }
            seen.push(label.id);
            let title = || {
                // A recursive scope's inner entries are in the outer one's total already.
                let own = stacks
                    .iter()
                    .filter(|stack| stack.iter().position(|scope| scope.label.id == label.id) == Some(stack.len() - 1));
                let (total, entries) = own
                    .clone()
                    .filter_map(|stack| stack.last())
                    .fold((Cycles::ZERO, 0), |sum, scope| (sum.0 + scope.total, sum.1 + scope.entries));
                let change = summary::scope_change(shown, own.map(|stack| &stack[..]));
                let arrow = change
                    .filter(|change| !change.is_noise())
                    .map(|change| format!(" {}", change::arrow(change)))
                    .unwrap_or_default();
                let distorted = if evidence.is_distorted() { " · distorted" } else { "" };
                let (share, each) = (percent(total.share_of(scopes.wave_time)), compact(total.per(scopes.waves)));
                format!(
                    "{} · {share} {each} cyc{arrow} · {}{distorted}",
                    short_name(&label.name),
                    count(entries, "entry")
                )
            };
            label.sites.places.iter().for_each(|place| add(view.line_in(evidence, place, path), shown, &title));
        }
    }
    lenses.sort_by_key(|lens| lens.line);
    lenses
}

#[derive(Debug)]
pub struct Selection {
    pub text: String,
    pub share: f64,
}

/// The cost of some lines together, with each instruction counted once.
pub fn selection(view: View<'_>, path: &Path, lines: RangeInclusive<Line>) -> Result<Selection, Missing> {
    let sum = |shown: &Shown| {
        let origins = view
            .origins(&shown.costs, path)
            .into_iter()
            .filter(|(line, origin)| lines.contains(line) && !origin.is_edited);
        let origin = Origin { places: origins.flat_map(|(_, origin)| origin.places).collect(), is_edited: false };
        let (timing, rows) = (shown.costs.timing(), origin.rows(&shown.costs));
        let (cost, caused) = (timing.tally(&rows).cost, timing.covered_share(timing.caused_elsewhere(&rows)));
        let causes = if caused >= 0.005 { format!(" · causes {} elsewhere", percent(caused)) } else { String::new() };
        let text = format!("{} of {}{causes}", terms::figure(&shown.costs, cost), terms::kernel(shown));
        (cost.0 > 0).then_some((shown.run_rank, Selection { text, share: timing.kernel.share(cost) }))
    };
    let best = view.kernels().filter_map(sum).min_by(|a, b| a.0.cmp(&b.0).then(b.1.share.total_cmp(&a.1.share)));
    best.map(|(_, selection)| selection).ok_or_else(|| Missing::new("No traced instruction lies on these lines."))
}
