//! What changed between two captures of a kernel, in cycles per wave.

use std::collections::BTreeMap;

use super::costs::Kernel;
use super::scopes::KernelScopes;
use crate::source::RecordedLine;

/// A kernel that moved less reads as unchanged.
pub const KERNEL_NOISE: f64 = 0.02;
/// A line that never reached this share of its kernel is left out.
const LINE_SHARE: f64 = 0.01;
/// A line's change is notable when it is this much of the line, and `LINE_SHARE` of the kernel.
const NOTABLE: f64 = 0.1;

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
}

#[derive(Clone, Debug)]
pub struct LineChange {
    /// `None` for a line that is new.
    pub old: Option<RecordedLine>,
    /// `None` for a line that was deleted.
    pub new: Option<RecordedLine>,
    pub change: Change,
    /// Large enough for a hint.
    pub is_notable: bool,
}

#[derive(Clone, Debug)]
pub struct ScopeChange {
    /// Names, outermost first.
    pub stack: Vec<String>,
    pub change: Change,
}

#[derive(Clone, Debug, Default)]
pub struct Diff {
    pub kernel: Change,
    /// The largest change first.
    pub lines: Vec<LineChange>,
}

impl Diff {
    /// `follow` takes a line of the old capture across the edit between the two.
    pub fn new(old: &Kernel, new: &Kernel, follow: &dyn Fn(&RecordedLine) -> Option<RecordedLine>) -> Self {
        let kernel = Change { old: old.per_wave(old.cost), new: new.per_wave(new.cost) };
        let mut unmatched: BTreeMap<&RecordedLine, f64> =
            new.lines.iter().map(|(place, line)| (place, new.per_wave(line.total))).collect();
        let mut lines = Vec::new();
        let mut add = |old: Option<&RecordedLine>, new: Option<RecordedLine>, change: Change| {
            if change.old.max(change.new) > 0.0
                && (change.old >= LINE_SHARE * kernel.old || change.new >= LINE_SHARE * kernel.new)
            {
                let size = change.delta().abs();
                let is_notable = size >= NOTABLE * change.old && size >= LINE_SHARE * kernel.old.max(kernel.new);
                lines.push(LineChange { old: old.cloned(), new, change, is_notable });
            }
        };
        for (place, line) in &old.lines {
            let now = follow(place);
            let cost = now.as_ref().and_then(|now| unmatched.remove(now)).unwrap_or(0.0);
            add(Some(place), now, Change { old: old.per_wave(line.total), new: cost });
        }
        for (place, cost) in unmatched {
            add(None, Some(place.clone()), Change { old: 0.0, new: cost });
        }
        lines.sort_by(|a, b| b.change.delta().abs().total_cmp(&a.change.delta().abs()));
        Self { kernel, lines }
    }

    pub fn at(&self, new: &RecordedLine) -> Option<&LineChange> {
        self.lines.iter().find(|line| line.new.as_ref() == Some(new))
    }
}

/// Scopes are matched by their stacks of names, since ids change between builds.
pub fn scopes(old: &KernelScopes, new: &KernelScopes) -> Vec<ScopeChange> {
    let mut changes: BTreeMap<Vec<String>, Change> = BTreeMap::new();
    for (kernel, is_new) in [(old, false), (new, true)] {
        for stack in kernel.stacks() {
            let change = changes.entry(stack.iter().map(|scope| scope.label.name.to_string()).collect()).or_default();
            let side = if is_new { &mut change.new } else { &mut change.old };
            *side += stack.last().map_or(0.0, |scope| scope.total.per(kernel.waves));
        }
    }
    changes.into_iter().map(|(stack, change)| ScopeChange { stack, change }).collect()
}
