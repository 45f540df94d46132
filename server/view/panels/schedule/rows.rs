//! The words for one stretch of a pass.

use std::collections::BTreeMap;

use crate::analysis::schedule::drains;
use crate::analysis::schedule::outline::{Awaited, Outline, PassStep, StepKind, Stretch};
use crate::gpu::Cycles;
use crate::text::format::{clip, count, grouped, mean, percent};
use crate::trace::RowIndex;

/// Further kinds in one run count among its other instructions.
const MOST_NAMES: usize = 4;
/// A longer one leaves no room for a note.
const LONG_LABEL: usize = 56;
/// A barrier that all waves reach together takes less.
const HELD_UP_CYCLES: f64 = 32.0;

/// The like steps of a run.
struct Part {
    name: String,
    kind: StepKind,
    count: usize,
    cycles: f64,
}

fn steps<'o>(outline: &'o Outline<'_>, stretch: &Stretch) -> &'o [PassStep] {
    &outline.steps[stretch.steps.clone()]
}

/// The first of the stretch's own kind.
pub fn main_step<'o>(outline: &'o Outline<'_>, stretch: &Stretch) -> &'o PassStep {
    let steps = steps(outline, stretch);
    steps.iter().find(|step| step.kind == stretch.kind).unwrap_or(&steps[0])
}

pub fn is_drain(outline: &Outline<'_>, stretch: &Stretch) -> bool {
    stretch.kind == StepKind::Wait && drains::is_drain(outline.timing, main_step(outline, stretch).row)
}

/// `wait vmcnt(0)`, or `3 mfma, 4 ds_read_b128 +10`.
pub fn label(outline: &Outline<'_>, stretch: &Stretch) -> String {
    let (steps, main) = (steps(outline, stretch), main_step(outline, stretch));
    match main.kind {
        StepKind::Wait if steps.len() == 1 => return format!("wait {}", clip(outline.instruction(main).awaited(), 48)),
        StepKind::Loop if steps.len() == 1 => return format!("loop of {} passes", mean(main.frequency)),
        StepKind::Barrier | StepKind::Call if steps.len() == 1 => return outline.name(main),
        _ => {}
    }
    let mut parts: Vec<Part> = Vec::new();
    for step in steps.iter().filter(|step| outline.is_named(step)) {
        let name = outline.name(step);
        match parts.iter_mut().find(|part| part.name == name) {
            Some(part) => (part.count, part.cycles) = (part.count + 1, part.cycles + step.cycles),
            None => parts.push(Part { name, kind: step.kind, count: 1, cycles: step.cycles }),
        }
    }
    let weight = |part: &Part| (matches!(part.kind, StepKind::Matrix | StepKind::Barrier), part.cycles as u64);
    while let Some(least) = (0..parts.len()).filter(|_| parts.len() > MOST_NAMES).min_by_key(|&at| weight(&parts[at])) {
        parts.remove(least);
    }
    let part = |part: &Part| match part.kind {
        StepKind::Lds | StepKind::Matrix | StepKind::Global => format!("{} {}", part.count, clip(&part.name, 40)),
        _ => count(part.count as u64, &part.name),
    };
    let named = parts.iter().map(part).collect::<Vec<_>>().join(", ");
    match steps.len() - parts.iter().map(|part| part.count).sum::<usize>() {
        others if parts.is_empty() => format!("{others} ALU"),
        0 => named,
        others if parts.iter().all(|part| part.kind == StepKind::Wait) => format!("{others} ALU, {named}"),
        others => format!("{named} +{others}"),
    }
}

/// Words notes, which name other rows by their first addresses.
pub struct Wording<'w> {
    outline: &'w Outline<'w>,
    /// The first instruction of each instruction's stretch.
    starts: BTreeMap<RowIndex, RowIndex>,
    address: Box<dyn Fn(RowIndex) -> String + 'w>,
}

impl<'w> Wording<'w> {
    pub fn new(outline: &'w Outline<'w>, stretches: &[Stretch], address: impl Fn(RowIndex) -> String + 'w) -> Self {
        let mut starts = BTreeMap::new();
        for steps in stretches.iter().map(|stretch| steps(outline, stretch)) {
            starts.extend(steps.iter().map(|step| (step.row, steps[0].row)));
        }
        Self { outline, starts, address: Box::new(address) }
    }

    fn start_of(&self, row: RowIndex) -> RowIndex {
        self.starts.get(&row).copied().unwrap_or(row)
    }

    pub fn start(&self, stretch: &Stretch) -> String {
        (self.address)(steps(self.outline, stretch)[0].row)
    }

    pub fn note(&self, stretch: &Stretch) -> String {
        let (outline, main) = (self.outline, main_step(self.outline, stretch));
        let own = match stretch.kind {
            StepKind::Wait => outline.awaited(main).map(|awaited| self.awaited(awaited)),
            StepKind::Barrier if stretch.cycles > HELD_UP_CYCLES => self.held_up(main.row),
            StepKind::Global if label(outline, stretch).len() <= LONG_LABEL => self.ready(stretch),
            _ => None,
        };
        let frequency = steps(outline, stretch).iter().map(|step| step.frequency).fold(0.0, f64::max);
        let whole = if outline.figures.is_some() { "passes" } else { "waves" };
        let is_seldom = frequency < 0.9 && stretch.kind != StepKind::Loop;
        let notes = [
            own,
            is_drain(outline, stretch).then(|| "needless drain".to_owned()),
            is_seldom.then(|| format!("in {} of {whole}", percent(frequency.max(0.01)))),
        ];
        notes.into_iter().flatten().collect::<Vec<_>>().join(" · ")
    }

    fn awaited(&self, awaited: Awaited) -> String {
        match awaited {
            Awaited::Nothing => "nothing to retire".to_owned(),
            Awaited::Outside(row) => format!("for {}", (self.address)(row)),
            Awaited::Operation { row, passes_back } => {
                let at = (self.address)(self.start_of(row));
                match passes_back {
                    0 => format!("for {at}"),
                    1 => format!("for the last pass's {at}"),
                    _ => format!("for {at}, {passes_back} passes back"),
                }
            }
        }
    }

    /// Only a stretch that has a good part of the blame is named.
    fn held_up(&self, barrier: RowIndex) -> Option<String> {
        let mut by_stretch: BTreeMap<RowIndex, Cycles> = BTreeMap::new();
        for delay in self.outline.timing.delayed_by(&[barrier]) {
            *by_stretch.entry(self.start_of(delay.row)).or_default() += delay.charged;
        }
        let all = self.outline.timing.barrier_waiting(&[barrier])?.waiting;
        let (row, charged) = by_stretch.into_iter().max_by_key(|&(_, charged)| charged)?;
        (charged.share_of(all) >= 1.0 / 3.0).then(|| format!("last wave held up at {}", (self.address)(row)))
    }

    /// Of the load that is waited for most.
    fn ready(&self, stretch: &Stretch) -> Option<String> {
        let waits = self.outline.timing.waits?;
        let all = steps(self.outline, stretch).iter().flat_map(|step| &waits.rows[step.row].readiness);
        let ready = all.max_by_key(|ready| (ready.stalled, ready.executions))?;
        Some(format!("ready {} {}", if ready.is_exact() { "after" } else { "within" }, grouped(ready.median.0)))
    }
}
