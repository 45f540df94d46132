//! How a loop's schedule differs from its baseline's.

use super::rows;
use crate::analysis::schedule::outline::{Awaited, Outline, StepKind, Stretch};
use crate::kernel::compare::schedules::{Move, Pair, align};
use crate::kernel::profile::{Comparison, KernelProfile};
use crate::text::format::mean;
use crate::text::layout;
use crate::view::View;
use crate::view::words::loops;

/// The share of a pass by which a stretch must change, if it is still there and alike.
const NOTABLE_SHARE: f64 = 0.02;
/// Passes that have less of their cycles in common are not the same loop.
const LEAST_IN_COMMON: f64 = 0.5;

pub struct Difference {
    /// `loop at gemm.hip:40`, or `the whole kernel`.
    pub subject: String,
    /// Of a pass, before and now.
    pub cycles: [f64; 2],
    /// Only those that changed, in the order of the new pass.
    pub rows: Vec<Row>,
    is_loop: bool,
}

pub struct Row {
    /// `changed`, `added`, `removed`, `earlier` or `later`.
    pub change: &'static str,
    pub kind: StepKind,
    /// Before and now.
    pub vaddrs: [Option<u64>; 2],
    pub cycles: [Option<f64>; 2],
    pub label: String,
    pub note: String,
    /// A barrier or a wait for global memory came, went, moved or changed its count.
    is_structural: bool,
}

/// Of the main loop. `None` where the code is the same or the passes are not alike, and where nothing changed.
pub fn difference(view: View<'_>, profile: &KernelProfile, comparison: &Comparison) -> Option<Difference> {
    let baseline = &comparison.baseline;
    let is_same_code = baseline.kernel().fingerprint == profile.costs.kernel().fingerprint;
    if is_same_code || comparison.diff.causes.is_empty() || baseline.is_distorted() {
        return None;
    }
    let new = super::outline(view, profile, &super::Aim::default()).ok()?;
    let index = match new.figures {
        Some(figures) => Some(comparison.diff.loops.iter().find(|change| change.new == figures.index)?.old),
        None => None,
    };
    let old = Outline::new(baseline.timing(), index)?;
    let pairs = align(&old, &new)?;
    let common = pairs.iter().filter(|pair| pair.old.is_some() && pair.new.is_some()).map(Pair::cycles);
    let [before, now] = common.fold([0.0; 2], |sum, cycles| [sum[0] + cycles[0], sum[1] + cycles[1]]);
    if (before / old.cycles).max(now / new.cycles) < LEAST_IN_COMMON {
        return None;
    }
    let least = NOTABLE_SHARE * old.cycles.max(new.cycles);
    let mut rows: Vec<Row> = pairs.iter().filter_map(|pair| Row::new([&old, &new], pair)).collect();
    rows.retain(|row| row.is_structural || row.movement() >= least || row.is_move() && row.size() >= least);
    let subject = new.figures.map_or("the whole kernel".to_owned(), |it| loops::name(view, profile, it.found));
    let difference = Difference { subject, cycles: [old.cycles, new.cycles], rows, is_loop: index.is_some() };
    (!difference.rows.is_empty()).then_some(difference)
}

impl Row {
    fn new(outlines: [&Outline<'_>; 2], pair: &Pair) -> Option<Self> {
        let sides = [pair.old.as_ref().map(|it| (outlines[0], it)), pair.new.as_ref().map(|it| (outlines[1], it))];
        let (outline, stretch) = sides[1].or(sides[0])?;
        let [old, new] = sides.map(|side| side.map(|(outline, stretch)| rows::label(outline, stretch)));
        let change = match (pair.moved, &old, &new) {
            (Some(Move::Earlier), ..) => "earlier",
            (Some(Move::Later), ..) => "later",
            (_, None, _) => "added",
            (_, _, None) => "removed",
            _ => "changed",
        };
        let is_landmark = stretch.kind >= StepKind::Wait && outline.is_landmark(rows::main_step(outline, stretch));
        let vaddr = |(outline, stretch): (&Outline<'_>, &Stretch)| {
            outline.timing.code.rows[outline.steps[stretch.steps.start].row].vaddr.0
        };
        Some(Self {
            change,
            kind: stretch.kind,
            vaddrs: sides.map(|side| side.map(vaddr)),
            cycles: sides.map(|side| side.map(|(_, stretch)| stretch.cycles)),
            is_structural: is_landmark && (change != "changed" || old != new),
            label: match (old, new) {
                (Some(old), Some(new)) if old != new => changed_label(&old, &new),
                (old, new) => new.or(old)?,
            },
            note: note(sides).unwrap_or_default(),
        })
    }

    fn is_move(&self) -> bool {
        matches!(self.change, "earlier" | "later")
    }

    fn size(&self) -> f64 {
        self.cycles.into_iter().flatten().fold(0.0, f64::max)
    }

    fn movement(&self) -> f64 {
        (self.cycles[1].unwrap_or(0.0) - self.cycles[0].unwrap_or(0.0)).abs()
    }
}

/// `6 buffer_load_dwordx4 lds +26 → +53`.
fn changed_label(old: &str, new: &str) -> String {
    let [(old_named, others), (new_named, new_others)] = [old, new].map(|it| it.split_once(" +").unwrap_or((it, "0")));
    if old_named == new_named {
        return format!("{old_named} +{others} → +{new_others}");
    }
    format!("{old} → {}", new.trim_start_matches("wait "))
}

fn note(sides: [Option<(&Outline<'_>, &Stretch)>; 2]) -> Option<String> {
    let drains = sides.map(|side| side.map(|(outline, stretch)| rows::is_drain(outline, stretch)));
    match drains {
        [_, Some(true)] | [Some(true), None] => return Some("needless drain".to_owned()),
        [Some(true), Some(false)] => return Some("no longer a drain".to_owned()),
        _ => {}
    }
    let age = |(outline, stretch): (&Outline<'_>, &Stretch)| {
        let wait = Some(rows::main_step(outline, stretch)).filter(|_| stretch.kind == StepKind::Wait)?;
        Some(match outline.awaited(wait)? {
            Awaited::Nothing => "nothing".to_owned(),
            Awaited::Outside(_) => return None,
            Awaited::Operation { passes_back: 0, .. } if outline.figures.is_none() => return None,
            Awaited::Operation { passes_back: 0, .. } => "this pass's accesses".to_owned(),
            Awaited::Operation { passes_back: 1, .. } => "the last pass's accesses".to_owned(),
            Awaited::Operation { passes_back, .. } => format!("accesses {passes_back} passes back"),
        })
    };
    let (old, new) = (age(sides[0]?)?, age(sides[1]?)?);
    (old != new).then(|| format!("now for {new}"))
}

impl Difference {
    /// With the `most` rows that changed most.
    pub fn lines(&self, most: usize) -> Vec<String> {
        let mut kept: Vec<usize> = (0..self.rows.len()).collect();
        kept.sort_by(|&a, &b| self.rows[b].movement().total_cmp(&self.rows[a].movement()));
        kept.truncate(most);
        kept.sort_unstable();
        let figure = |cycles: f64| mean(cycles.max(0.0).round());
        let (mut table, mut rest) = (vec![["", "old", "new", "schedule"].map(str::to_owned).to_vec()], self.cycles);
        for row in kept.into_iter().map(|index| &self.rows[index]) {
            rest = [0, 1].map(|side| rest[side] - row.cycles[side].unwrap_or(0.0));
            let [old, new] = row.cycles.map(|cycles| cycles.map(figure).unwrap_or_default());
            let change = if row.change == "changed" { "" } else { row.change };
            let note = if row.note.is_empty() { String::new() } else { format!(" · {}", row.note) };
            table.push(vec![change.to_owned(), old, new, format!("{}{note}", row.label)]);
        }
        table.push(vec![String::new(), figure(rest[0]), figure(rest[1]), "the rest".to_owned()]);
        let ([old, new], unit) = (self.cycles.map(mean), if self.is_loop { "pass" } else { "wave" });
        let title = format!("{} · {old} → {new} cycles a {unit}", self.subject);
        [title].into_iter().chain(layout::columns(&table, 3)).collect()
    }
}
