//! The captures that the user has chosen by hand.

use super::capture_entry::{CaptureEntry, KernelSummary};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PinKind {
    Shown,
    Baseline,
}

/// The ids of the captures that the user has pinned, the latest last.
#[derive(Clone, Debug, Default)]
pub struct Pins {
    pub shown: Vec<String>,
    pub baselines: Vec<String>,
}

impl Pins {
    pub fn holds(&self, entry: &CaptureEntry) -> bool {
        self.shown.iter().chain(&self.baselines).any(|id| *id == entry.summary.id())
    }

    /// A kernel has one pin of each kind, so this replaces those that it leaves without effect.
    pub fn add(&mut self, kind: PinKind, id: String, entries: &[CaptureEntry]) {
        let find = |id: &str| entries.iter().find(|entry| entry.summary.id() == id);
        let new = find(&id);
        let is_replaced = |old: &str| find(old).zip(new).is_some_and(|(old, new)| replaces(kind, new, old));
        let pins = self.of(kind);
        pins.retain(|old| *old != id && !is_replaced(old));
        pins.push(id);
    }

    /// `None` removes all of this kind.
    pub fn remove(&mut self, kind: PinKind, id: Option<&str>) {
        self.of(kind).retain(|known| id.is_some_and(|id| id != known));
    }

    fn of(&mut self, kind: PinKind) -> &mut Vec<String> {
        match kind {
            PinKind::Shown => &mut self.shown,
            PinKind::Baseline => &mut self.baselines,
        }
    }
}

/// Whether `new` has a counterpart of every kernel in `old`.
fn replaces(kind: PinKind, new: &CaptureEntry, old: &CaptureEntry) -> bool {
    let file = |entry: &CaptureEntry, kernel: &KernelSummary| {
        entry.sources.files.get(&kernel.home.as_ref()?.file)?.local.clone()
    };
    let is_counterpart = |ours: &KernelSummary, theirs: &KernelSummary| match kind {
        PinKind::Shown => {
            let is_same_file = file(new, ours).zip(file(old, theirs)).is_none_or(|(a, b)| a == b);
            ours.name == theirs.name && new.summary.target == old.summary.target && is_same_file
        }
        // A baseline also serves a kernel of another name that is defined at the same place.
        PinKind::Baseline => ours.name == theirs.name || (ours.home.is_some() && ours.home == theirs.home),
    };
    old.summary.kernels.iter().all(|theirs| new.summary.kernels.iter().any(|ours| is_counterpart(ours, theirs)))
}
