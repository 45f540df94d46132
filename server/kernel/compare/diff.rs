//! What changed between two captures of a kernel.
//!
//! Cycles per wave say nothing of speed once the work per wave changes, so the kernel is measured by its duration, or by
//! the nearest thing that both captures have. A part of the kernel, such as a line, a cause or an opcode, is its share
//! of the cost times that measure. The changes of the parts then add up to the kernel's.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::analysis::launch::duration::KernelDuration;
use crate::analysis::lines::cause::Cause;
use crate::analysis::lines::costs::Kernel;
use crate::analysis::lines::timing::Timing;
use crate::analysis::markers::scopes::KernelScopes;
use crate::analysis::schedule::loop_figures::LoopFigures;
use crate::analysis::schedule::loops::LoopIndex;
use crate::gpu::Cycles;
use crate::source::RecordedLine;

/// A kernel that moved less reads as unchanged.
pub const KERNEL_NOISE: f64 = 0.02;
/// A line or an opcode that never reached this share of its kernel is left out.
const LEAST_SHARE: f64 = 0.01;
/// A part's change is notable when it is this much of the part, and `LEAST_SHARE` of the kernel.
pub const NOTABLE: f64 = 0.1;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Change {
    pub old: f64,
    pub new: f64,
}

impl Change {
    pub fn delta(self) -> f64 {
        self.new - self.old
    }

    /// `None` when there was nothing before.
    pub fn ratio(self) -> Option<f64> {
        (self.old > 0.0).then(|| self.delta() / self.old)
    }

    pub fn is_noise(self) -> bool {
        self.delta().abs() < KERNEL_NOISE * self.old || self.delta() == 0.0
    }

    /// The part of this whole that has these shares of it.
    pub fn times(self, share: Self) -> Self {
        Self { old: self.old * share.old, new: self.new * share.new }
    }

    pub fn reversed(self) -> Self {
        Self { old: self.new, new: self.old }
    }
}

/// What two captures are compared by, the best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Basis {
    Duration,
    CuSpan,
    PerWave,
}

/// What one capture tells of how long its kernel took.
#[derive(Clone, Copy, Debug)]
pub struct Length {
    pub duration: KernelDuration,
    pub waves: u64,
    pub per_wave: f64,
}

/// The figure by which a kernel got faster or slower.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Measure {
    pub basis: Basis,
    pub cycles: Change,
}

impl Measure {
    /// `None` when there are only cycles per wave, and the wave counts differ.
    pub fn between(old: &Length, new: &Length) -> Option<Self> {
        let spans = [
            (Basis::Duration, old.duration.launched, new.duration.launched),
            (Basis::CuSpan, old.duration.traced, new.duration.traced),
        ];
        for (basis, before, after) in spans {
            if let (Some(before), Some(after)) = (before, after) {
                return Some(Self {
                    basis,
                    cycles: Change { old: before.cycles.0 as f64, new: after.cycles.0 as f64 },
                });
            }
        }
        let cycles = Change { old: old.per_wave, new: new.per_wave };
        (old.waves == new.waves && cycles.old > 0.0).then_some(Self { basis: Basis::PerWave, cycles })
    }
}

/// Some of a kernel's instructions, in both captures.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub share: Change,
    pub per_wave: Change,
    /// Its share times the kernel's measure.
    pub cycles: Option<Change>,
    /// Large enough for an arrow.
    pub is_notable: bool,
}

impl Part {
    fn is_visible(&self) -> bool {
        self.share.old.max(self.share.new) >= LEAST_SHARE
    }

    /// How far it moved, to rank the parts of one kernel by.
    fn movement(&self) -> f64 {
        self.cycles.unwrap_or(self.share).delta().abs()
    }
}

#[derive(Clone, Debug)]
pub struct LineChange {
    /// `None` for a line that is new.
    pub old: Option<RecordedLine>,
    /// `None` for a line that was deleted.
    pub new: Option<RecordedLine>,
    pub part: Part,
}

#[derive(Clone, Debug)]
pub struct ScopeChange {
    /// Names, outermost first.
    pub stack: Vec<String>,
    pub part: Part,
}

#[derive(Clone, Debug)]
pub struct LoopChange {
    pub old: LoopIndex,
    pub new: LoopIndex,
    pub part: Part,
    /// It says nothing of speed where the work in a pass changed.
    pub per_pass: Change,
}

/// In each list, the largest change comes first.
#[derive(Clone, Debug, Default)]
pub struct Diff {
    /// `None` when the captures cannot tell whether the kernel got faster.
    pub measure: Option<Measure>,
    pub per_wave: Change,
    pub causes: Vec<(Cause, Part)>,
    pub opcodes: Vec<(String, Part)>,
    pub lines: Vec<LineChange>,
    pub loops: Vec<LoopChange>,
    pub scopes: Vec<ScopeChange>,
}

impl Diff {
    /// The kernel as a whole, without its parts.
    pub fn new(old: &Length, new: &Length) -> Self {
        let per_wave = Change { old: old.per_wave, new: new.per_wave };
        Self { measure: Measure::between(old, new), per_wave, ..Self::default() }
    }

    /// The change of anything that has a share of the kernel's cost in each capture, such as a line or a loop.
    pub fn part(&self, share: Change) -> Part {
        let cycles = self.measure.map(|measure| measure.cycles.times(share));
        let mut is_notable = false;
        if let (Some(part), Some(Measure { cycles: whole, .. })) = (cycles, self.measure) {
            let size = part.delta().abs();
            is_notable = size >= NOTABLE * part.old && size >= LEAST_SHARE * whole.old.max(whole.new);
        }
        Part { share, per_wave: self.per_wave.times(share), cycles, is_notable }
    }

    /// The same from sums over all waves, which give the cycles per wave exactly.
    pub fn part_of_costs(&self, old: (&Kernel, Cycles), new: (&Kernel, Cycles)) -> Part {
        let share = Change { old: old.0.share(old.1), new: new.0.share(new.1) };
        Part { per_wave: Change { old: old.0.per_wave(old.1), new: new.0.per_wave(new.1) }, ..self.part(share) }
    }

    /// These need no source lines.
    pub fn add_causes_and_opcodes(&mut self, old: Timing<'_>, new: Timing<'_>) {
        let by_cause = |timing: Timing<'_>| timing.tally(&timing.kernel.rows).split.ranked();
        self.causes = self.parts_by_key((old.kernel, by_cause(old)), (new.kernel, by_cause(new)));
        let opcodes = self.parts_by_key((old.kernel, opcode_costs(old)), (new.kernel, opcode_costs(new)));
        let visible = opcodes.into_iter().filter(|(_, part)| part.is_visible());
        self.opcodes = visible.map(|(opcode, part)| (opcode.to_owned(), part)).collect();
    }

    fn parts_by_key<K: Ord>(
        &self,
        old: (&Kernel, Vec<(K, Cycles)>),
        new: (&Kernel, Vec<(K, Cycles)>),
    ) -> Vec<(K, Part)> {
        let mut sums: BTreeMap<K, (Cycles, Cycles)> = BTreeMap::new();
        for (key, cost) in old.1 {
            sums.entry(key).or_default().0 += cost;
        }
        for (key, cost) in new.1 {
            sums.entry(key).or_default().1 += cost;
        }
        let mut parts = Vec::new();
        for (key, (before, after)) in sums {
            parts.push((key, self.part_of_costs((old.0, before), (new.0, after))));
        }
        parts.sort_by(|a, b| b.1.movement().total_cmp(&a.1.movement()));
        parts
    }

    /// `follow` takes a line of the old capture across the edit between the two.
    pub fn add_lines(&mut self, old: &Kernel, new: &Kernel, follow: &dyn Fn(&RecordedLine) -> Option<RecordedLine>) {
        let mut unmatched: BTreeMap<&RecordedLine, Cycles> =
            new.compiled.lines.iter().map(|(place, line)| (place, line.total)).collect();
        let mut lines = Vec::new();
        for (place, line) in &old.compiled.lines {
            let now = follow(place);
            let cost = now.as_ref().and_then(|now| unmatched.remove(now)).unwrap_or_default();
            let part = self.part_of_costs((old, line.total), (new, cost));
            lines.push(LineChange { old: Some(place.clone()), new: now, part });
        }
        for (place, cost) in unmatched {
            let part = self.part_of_costs((old, Cycles::ZERO), (new, cost));
            lines.push(LineChange { old: None, new: Some(place.clone()), part });
        }
        lines.retain(|line| line.part.is_visible());
        lines.sort_by(|a, b| b.part.movement().total_cmp(&a.part.movement()));
        self.lines = lines;
    }

    /// Each pair is one loop in the old capture and in the new.
    pub fn add_loops(&mut self, old: Timing<'_>, new: Timing<'_>, pairs: &[(LoopIndex, LoopIndex)]) {
        for &(before, after) in pairs {
            let before = LoopFigures::new(old, before);
            let after = LoopFigures::new(new, after);
            let part = self.part_of_costs((old.kernel, before.cost), (new.kernel, after.cost));
            let per_pass = Change { old: before.mean, new: after.mean };
            self.loops.push(LoopChange { old: before.index, new: after.index, part, per_pass });
        }
        self.loops.retain(|change| change.part.is_visible());
        self.loops.sort_by(|a, b| b.part.movement().total_cmp(&a.part.movement()));
    }

    /// Scopes are matched by their stacks of names, since ids change between builds.
    pub fn add_scopes(&mut self, old: &KernelScopes, new: &KernelScopes) {
        let mut totals: BTreeMap<Vec<String>, [Cycles; 2]> = BTreeMap::new();
        for (side, kernel) in [old, new].into_iter().enumerate() {
            for stack in kernel.stacks() {
                let names = stack.iter().map(|scope| scope.label.name.to_string()).collect();
                totals.entry(names).or_default()[side] += stack.last().map_or(Cycles::ZERO, |scope| scope.total);
            }
        }
        for (stack, [before, after]) in totals {
            let share = Change { old: before.share_of(old.wave_time), new: after.share_of(new.wave_time) };
            let per_wave = Change { old: before.per(old.waves), new: after.per(new.waves) };
            self.scopes.push(ScopeChange { stack, part: Part { per_wave, ..self.part(share) } });
        }
        self.scopes.sort_by(|a, b| b.part.movement().total_cmp(&a.part.movement()));
    }

    pub fn at(&self, new: &RecordedLine) -> Option<&LineChange> {
        self.lines.iter().find(|line| line.new.as_ref() == Some(new))
    }
}

fn opcode_costs<'a>(timing: Timing<'a>) -> Vec<(&'a str, Cycles)> {
    let of_row = |&row: &usize| (timing.code.rows[row].instruction.mnemonic(), timing.opcode_cost(row));
    timing.kernel.rows.iter().map(of_row).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::launch::duration::Span;

    fn length(launched: Option<i64>, traced: Option<i64>, waves: u64) -> Length {
        let span = |end: Option<i64>| Span::of(vec![(0, 0, end?)]);
        Length { duration: KernelDuration { launched: span(launched), traced: span(traced) }, waves, per_wave: 50.0 }
    }

    #[test]
    fn the_basis_is_the_best_that_both_captures_have() {
        let basis = |old, new| Measure::between(&old, &new).map(|measure| (measure.basis, measure.cycles.new));
        let whole = length(Some(900), Some(800), 4);
        assert_eq!(basis(whole, length(Some(700), Some(600), 2)), Some((Basis::Duration, 700.0)));
        assert_eq!(basis(length(None, Some(600), 2), whole), Some((Basis::CuSpan, 800.0)));
        assert_eq!(basis(whole, length(None, None, 4)), Some((Basis::PerWave, 50.0)));
        assert_eq!(basis(whole, length(None, None, 2)), None);
    }

    #[test]
    fn a_part_whose_share_rose_can_have_got_faster() {
        let diff = Diff::new(&length(Some(1000), None, 4), &length(Some(400), None, 2));
        let part = diff.part(Change { old: 0.25, new: 0.5 });
        assert_eq!((part.cycles, part.is_notable), (Some(Change { old: 250.0, new: 200.0 }), true));
    }
}
