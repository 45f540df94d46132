//! The words for a loop: in a lens, a hover, a tree and a report.

use super::{change, places};
use crate::analysis::schedule::loop_figures::LoopFigures;
use crate::analysis::schedule::loops::Loop;
use crate::kernel::compare::diff::LoopChange;
use crate::kernel::profile::KernelProfile;
use crate::source::{LiveLine, RecordedLine};
use crate::text::format::{count, grouped, mean, more, percent};
use crate::text::layout::columns;
use crate::view::View;
use crate::view::inline::assembly;

/// The loops that are worth showing. Each comes right before those inside it.
pub fn shown<'a>(view: View<'_>, profile: &'a KernelProfile) -> Vec<LoopFigures<'a>> {
    if profile.evidence.is_distorted || profile.is_build() {
        return Vec::new();
    }
    let least = view.snapshot.settings.min_share / 100.0;
    LoopFigures::all(profile.costs.timing()).filter(|figures| figures.share >= least).collect()
}

/// In assembly, a loop is where its passes begin.
pub fn line<'a>(profile: &'a KernelProfile, found: &Loop) -> Option<&'a RecordedLine> {
    let in_source = || profile.costs.loop_line(found).filter(|place| !places::is_coarse(profile, place));
    assembly::line_of(profile, found.header).or_else(in_source)
}

/// In the source, or else in an open assembly file.
pub fn live_line(view: View<'_>, profile: &KernelProfile, found: &Loop) -> Option<LiveLine> {
    let in_source = line(profile, found).and_then(|place| view.live_line(&profile.costs, place));
    in_source.or_else(|| view.in_assembly(profile, found.header))
}

/// `gemm.hip:40`, or the header's address.
pub fn place(view: View<'_>, profile: &KernelProfile, found: &Loop) -> String {
    match line(profile, found) {
        Some(place) => view.name(&profile.costs, place),
        None => places::address(profile, found.header),
    }
}

pub fn name(view: View<'_>, profile: &KernelProfile, found: &Loop) -> String {
    format!("loop at {}", place(view, profile, found))
}

fn change<'a>(profile: &'a KernelProfile, figures: &LoopFigures<'_>) -> Option<&'a LoopChange> {
    profile.comparison.as_ref()?.diff.loops.iter().find(|change| change.new == figures.index)
}

/// `▼22% in all (a pass was 2,203)`, if the loop moved notably against the baseline. Fewer passes can each be longer.
pub fn arrow(profile: &KernelProfile, figures: &LoopFigures<'_>) -> Option<String> {
    let moved = change(profile, figures).filter(|change| change.part.is_notable)?;
    Some(format!("{} in all (a pass was {})", change::arrow(moved.part.cycles?), mean(moved.per_pass.old)))
}

/// The passes each time that a wave enters the loop: `128`, or `3–5`. `None` where the entries are unknown.
fn trips(figures: &LoopFigures<'_>) -> Option<String> {
    match figures.timed {
        Some(timed) if timed.fewest_trips < timed.most_trips => {
            Some(format!("{}–{}", grouped(timed.fewest_trips), grouped(timed.most_trips)))
        }
        _ => figures.entries.filter(|&entries| entries > 0).map(|entries| mean(figures.passes as f64 / entries as f64)),
    }
}

/// `128 passes of 2,753 cyc · matrix pipe 74%`.
pub fn passes(figures: &LoopFigures<'_>) -> String {
    let mut text = match trips(figures).as_deref() {
        Some("1") => format!("1 pass of {} cyc", mean(figures.mean)),
        Some(trips) => format!("{trips} passes of {} cyc", mean(figures.mean)),
        None => format!("{} cyc per pass", mean(figures.mean)),
    };
    if figures.lacks_calls {
        text += " without its calls";
    }
    if let Some(utilisation) = figures.matrix_utilisation() {
        text += &format!(" · matrix pipe {}", percent(utilisation));
    }
    text
}

/// `96% ▼8% · 128 passes of 2,753 cyc · matrix pipe 74%`.
pub fn detail(profile: &KernelProfile, figures: &LoopFigures<'_>) -> String {
    let arrow = arrow(profile, figures).map(|arrow| format!(" {arrow}")).unwrap_or_default();
    format!("{}{arrow} · {}", percent(figures.share), passes(figures))
}

/// What a hover says of a loop, after its share.
pub fn sentences(profile: &KernelProfile, figures: &LoopFigures<'_>) -> Vec<String> {
    let mut first = match trips(figures) {
        Some(trips) => format!("Passes each time a wave enters it: {trips}. "),
        None => format!("{} over all waves. ", count(figures.passes, "pass")),
    };
    first += &format!("A pass takes {} cycles", mean(figures.mean));
    if let (Some(median), Some(p95)) = (figures.percentile(50), figures.percentile(95)) {
        first += &format!(" (median {}, 95th percentile {})", grouped(median.0), grouped(p95.0));
    }
    if figures.lacks_calls {
        first += ", without the functions that it calls. Only all the wave files tell their part";
    }
    let mut lines = vec![first + "."];
    if let (Some(floor), Some(utilisation)) = (figures.floor, figures.matrix_utilisation()) {
        lines.push(format!(
            "The matrix work of the waves on a SIMD needs {} of those, so the matrix pipe is busy {} of the time.",
            mean(floor),
            percent(utilisation)
        ));
    }
    let measure = profile.comparison.as_ref().and_then(|comparison| comparison.diff.measure);
    if let (Some(change), Some(measure)) = (change(profile, figures), measure) {
        lines.push(format!(
            "Against the baseline: {}. A pass took {} cycles there.",
            change::figures(measure.cycles.times(change.part.share), measure.basis),
            mean(change.per_pass.old)
        ));
    }
    lines
}

/// The costliest loops, inner ones indented.
pub fn table(view: View<'_>, profile: &KernelProfile, most: usize) -> Vec<String> {
    if profile.is_build() {
        return super::build::loop_table(view, profile, most);
    }
    let mut loops = shown(view, profile);
    let mut shares: Vec<f64> = loops.iter().map(|figures| figures.share).collect();
    shares.sort_by(|a, b| b.total_cmp(a));
    let Some(&least) = shares.get(most.max(1) - 1).or(shares.last()) else { return Vec::new() };
    loops.retain(|figures| figures.share >= least);
    loops.truncate(most.max(1));

    let unknown = || "·".to_owned();
    let mut rows =
        vec![["share", "passes", "cyc/pass", "median", "p95", "matrix work", "loop"].map(str::to_owned).to_vec()];
    for figures in &loops {
        let percentile = |percent| figures.percentile(percent).map_or_else(unknown, |cycles| grouped(cycles.0));
        let arrow = arrow(profile, figures).map(|arrow| format!("  {arrow}")).unwrap_or_default();
        let arrow = if figures.lacks_calls { format!(", without its calls{arrow}") } else { arrow };
        rows.push(vec![
            percent(figures.share),
            trips(figures).unwrap_or_else(unknown),
            mean(figures.mean),
            percentile(50),
            percentile(95),
            figures.floor.map_or_else(unknown, mean),
            format!("{}{}{arrow}", "  ".repeat(figures.found.depth - 1), place(view, profile, figures.found)),
        ]);
    }
    // A column of unknowns would only need explaining.
    for column in (1..6).rev() {
        if rows[1..].iter().all(|row| row[column] == unknown()) {
            for row in &mut rows {
                row.remove(column);
            }
        }
    }
    let mut lines = columns(&rows, rows[0].len() - 1);
    if shares.len() > loops.len() {
        lines.push(format!("… and {}", more(shares.len() - loops.len(), "loop")));
    }
    lines
}
