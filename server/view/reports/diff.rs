//! The text of `wavelens diff`.

use super::{report, summary};
use crate::kernel::capture::KernelCapture;
use crate::kernel::compare::diff::{Diff, LineChange, LoopChange, NOTABLE, Part};
use crate::kernel::profile::{Comparison, KernelProfile};
use crate::source::{SourceStatus, path};
use crate::text::format::{clip, mean, short_name};
use crate::text::layout;
use crate::view::View;
use crate::view::panels::schedule::difference::difference;
use crate::view::words::{bound, change, labels, loops, other_captures};

/// A part of the kernel, its name, and any source text.
type Row = (Part, String, Option<String>);

/// Everything that changed in one kernel. Tables stop after `most` rows.
pub fn table(view: View<'_>, profile: &KernelProfile, comparison: &Comparison, most: usize) -> Vec<String> {
    let diff = &comparison.diff;
    let mut sentences = change::unrepresentative_sides(profile, comparison);
    sentences.extend(change::outcome(view, profile, comparison, most > 0));
    let [old, new] = [&comparison.baseline, &profile.costs].map(|capture| Some(bound::name(&capture.bound()?)));
    sentences.extend(old.zip(new).filter(|_| old != new).map(|(old, new)| format!("Bound: {old} → {new}.")));
    sentences.extend(other_captures::lines(view, profile));
    sentences.extend(caveat(profile, comparison));
    let mut text = vec![summary::heading(view, profile)];
    text.extend(sentences.iter().flat_map(|line| layout::wrap(line, "  ", "    ")));
    if let Some(difference) = difference(view, profile, comparison) {
        text.push(String::new());
        text.extend(difference.lines(most).iter().map(|line| format!("  {line}")));
    }

    let causes = diff.causes.iter().map(|(cause, part)| (*part, labels::cause(*cause).to_owned(), None));
    let opcodes = diff.opcodes.iter().filter(|(opcode, part)| !repeats_a_cause(profile, comparison, opcode, part));
    let opcodes = opcodes.map(|(opcode, part)| (*part, clip(opcode, 40), None));
    let lines = diff.lines.iter().filter_map(|line| line_row(view, profile, comparison, line));
    let loop_row = |change: &LoopChange| {
        let found = &profile.costs.loaded.line_costs.loops.all[change.new];
        let passes = format!("{} → {} cycles per pass", mean(change.per_pass.old), mean(change.per_pass.new));
        (change.part, loops::place(view, profile, found), Some(passes))
    };
    let mut tables = [
        section(diff, "loop", diff.loops.iter().map(loop_row), most),
        section(diff, "cause", causes, most),
        section(diff, "opcode", opcodes, most),
        section(diff, "line", lines, most),
    ]
    .concat();
    if let Some(marked) = &comparison.marked {
        let name = |stack: &[String]| stack.iter().map(|name| short_name(name)).collect::<Vec<_>>().join(" > ");
        let scopes = marked.scopes.iter().map(|scope| (scope.part, name(&scope.stack), None));
        tables.extend(section(marked, "scope", scopes, most));
    }
    if let Some(measure) = diff.measure.filter(|_| !tables.is_empty()) {
        let unit = change::unit(measure.basis);
        text.extend([String::new(), format!("  Below, figures are {unit}, by each part's share of the cost.")]);
        tables.remove(0);
    }
    text.extend(tables);
    text
}

/// Whether the table of causes has the same figures: those of waits in more detail, or of a cause that is all this opcode.
fn repeats_a_cause(profile: &KernelProfile, comparison: &Comparison, opcode: &str, part: &Part) -> bool {
    let cause_in = |capture: &KernelCapture| {
        let row = capture.kernel().rows.iter().find(|&&row| capture.code().rows[row].instruction.mnemonic() == opcode);
        Some(capture.timing().cause(*row?))
    };
    let Some(own) = cause_in(&profile.costs).or_else(|| cause_in(&comparison.baseline)) else { return false };
    let is_near = |a: f64, b: f64| (a - b).abs() <= NOTABLE * part.share.old.max(part.share.new);
    let is_alike = |cause: &Part| is_near(cause.share.old, part.share.old) && is_near(cause.share.new, part.share.new);
    own.is_wait() || comparison.diff.causes.iter().any(|(cause, whole)| *cause == own && is_alike(whole))
}

/// What to know before reading a cause into the tables.
fn caveat(profile: &KernelProfile, comparison: &Comparison) -> Option<String> {
    let (old, new) = (&comparison.baseline, &profile.costs);
    if old.kernel().fingerprint == new.kernel().fingerprint {
        let has_moved = comparison.diff.opcodes.iter().any(|(_, part)| part.is_notable);
        let sentence = "The code is the same, so what moved comes from the input, the launch, the GPU or chance.";
        return has_moved.then(|| sentence.to_owned());
    }
    let is_unverified = |capture: &KernelCapture| {
        let source = capture.home().and_then(|home| capture.sources.files.get(&home.file));
        source.is_some_and(|source| source.status == SourceStatus::Unverified)
    };
    let file = clip(path::file_name(&new.home()?.file), 80);
    if comparison.diff.lines.is_empty() {
        None
    } else if is_unverified(old) && is_unverified(new) {
        Some(format!("Neither capture has a copy of {file}, so lines are matched by number, even if it was edited."))
    } else {
        report::unverified(new).or_else(|| report::unverified(old))
    }
}

/// One line for each inline chain, as in the lists of hot lines.
fn line_row(view: View<'_>, profile: &KernelProfile, comparison: &Comparison, line: &LineChange) -> Option<Row> {
    let baseline = &comparison.baseline;
    let answers = match &line.new {
        Some(new) if line.part.share.new > 0.0 => {
            profile.attributions.all.iter().any(|attribution| attribution.place == *new)
        }
        _ => line.old.as_ref().is_some_and(|old| !baseline.sources.is_system(&old.file)),
    };
    match (&line.new, &line.old) {
        _ if !answers => None,
        (Some(new), _) => Some((line.part, view.name(&profile.costs, new), view.quote(&profile.costs, new))),
        (None, Some(old)) => {
            // A header that the kernel has stopped using can still have the line.
            let is_used = baseline.sources.counterpart(&old.file, &profile.costs.sources).is_some();
            let fate = if is_used { "deleted" } else { "no longer used" };
            Some((line.part, format!("{old} ({fate})"), view.quote(baseline, old)))
        }
        (None, None) => None,
    }
}

/// The parts that moved. Without a measure, only their shares can be compared.
fn section(diff: &Diff, heading: &str, rows: impl Iterator<Item = Row>, most: usize) -> Vec<String> {
    const NOTABLE_POINTS: f64 = 0.02;
    let has_moved = |part: &Part| match diff.measure {
        Some(_) => part.is_notable,
        None => part.share.delta().abs() >= NOTABLE_POINTS,
    };
    let figures: &[&str] =
        if diff.measure.is_some() { &["moved", "change", "old", "new", "share"] } else { &["share"] };
    let mut table: Vec<Vec<String>> = vec![figures.iter().chain([&heading]).map(|&title| title.to_owned()).collect()];
    for (part, name, quote) in rows.filter(|(part, ..)| has_moved(part)).take(most) {
        let mut cells = Vec::new();
        if let Some(cycles) = part.cycles {
            let moved = format!("{}{}", if cycles.delta() < 0.0 { '-' } else { '+' }, mean(cycles.delta().abs()));
            cells.extend([moved, change::arrow(cycles), mean(cycles.old), mean(cycles.new)]);
        }
        cells.extend([change::shares(part.share), name, quote.unwrap_or_default()]);
        table.push(cells);
    }
    if table.len() == 1 {
        return Vec::new();
    }
    let lines = layout::columns(&table, figures.len()).into_iter().map(|line| format!("  {line}"));
    [String::new()].into_iter().chain(lines).collect()
}
