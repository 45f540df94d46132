//! Watching and stopping a long read from another thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// Shared by the readers of one load and by whoever started it.
#[derive(Clone, Debug, Default)]
pub struct Job {
    cancelled: Arc<AtomicBool>,
    progress: Arc<Progress>,
}

#[derive(Debug, Default)]
struct Progress {
    read: AtomicU64,
    expected: AtomicU64,
}

impl Job {
    /// A job that adds to this one's progress, and is cancelled by itself.
    pub fn part(&self) -> Self {
        Self { cancelled: Arc::default(), progress: self.progress.clone() }
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }

    /// Tells of bytes before they are read.
    pub fn expect(&self, bytes: u64) {
        self.progress.expected.fetch_add(bytes, Relaxed);
    }

    pub fn advance(&self, bytes: u64) {
        self.progress.read.fetch_add(bytes, Relaxed);
    }

    pub fn bytes_expected(&self) -> u64 {
        self.progress.expected.load(Relaxed)
    }

    pub fn bytes_read(&self) -> u64 {
        self.progress.read.load(Relaxed)
    }
}
