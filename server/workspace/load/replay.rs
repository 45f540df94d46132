//! The last stage of a load, as work that any thread can do.

use std::sync::Arc;

use crate::analysis::Analysis;
use crate::analysis::addresses::derived::ReplayCache;
use crate::analysis::lines::costs::LoadedTrace;
use crate::analysis::replays::{self, Replayed};
use crate::select::CaptureEntry;
use crate::trace::{Job, Problem};

/// Derives a capture's lane addresses.
#[derive(Clone)]
pub struct ReplayTask {
    loaded: Arc<LoadedTrace>,
    pub analysis: Arc<Analysis>,
}

impl ReplayTask {
    /// `None` unless that is what the entry lacks.
    pub fn of(entry: &CaptureEntry) -> Option<Self> {
        let analysis = entry.analysis.as_ref().filter(|analysis| analysis.awaits_replay())?;
        Some(Self { loaded: entry.loaded.clone()?, analysis: analysis.clone() })
    }

    pub fn run(&self, cache: &ReplayCache, job: &Job) -> Replayed {
        let replay = || replays::replay(&self.loaded, &self.analysis, Some(cache), job);
        let replayed = Problem::guard(&self.loaded.trace.path, replay);
        replayed.unwrap_or_else(|problem| Replayed { problem: Some(problem), ..Replayed::default() })
    }
}
