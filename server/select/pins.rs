//! The captures that the user has chosen by hand.

use super::capture_entry::CaptureEntry;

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
}
