//! The one owner of state: watching for captures, loading them, finding their sources, and the open documents.
//!
//! A capture loads in three stages: a summary that is enough to choose among captures, line costs for those
//! that are chosen, and the analysis of their streams. `state` hands out each stage as a task that can be
//! cancelled. The server's `service` runs the tasks off its own thread, and `batch` runs them to the end for a
//! command.

pub mod assemblies;
pub mod batch;
pub mod builds;
pub mod documents;
pub mod export;
pub mod installation;
mod load;
pub mod service;
pub mod settings;
mod snapshot;
mod sources;
pub mod state;
mod watch;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

pub use self::snapshot::Snapshot;
pub use self::watch::folders::canonical;
use rayon::{ThreadPool, ThreadPoolBuilder};

/// An archive in a folder, which may hold the captures that were not found there.
pub fn archive_in(folder: &Path) -> Option<PathBuf> {
    crate::capture::packed::archive_in(folder)
}

/// The machine is often shared, and a SIMD's waves are read by one thread anyway.
pub fn thread_count() -> usize {
    static COUNT: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(2, |count| count.get().min(8)));
    *COUNT
}

/// Lowers the calling thread's priority for good. Only Linux can do that for one thread alone.
pub fn yield_to_others() {
    #[cfg(target_os = "linux")]
    rustix::process::nice(10).ok();
}

/// Threads for long work, which must delay neither requests nor the loading of line costs.
struct Background(Option<ThreadPool>);

// Whatever its priority, a running thread keeps its core for some milliseconds, so one stays free.
static ANALYSES: LazyLock<Background> = LazyLock::new(|| Background::new((thread_count() - 1).max(1)));
static DECODING: LazyLock<Background> = LazyLock::new(|| Background::new(thread_count()));
static SLOW_READS: LazyLock<Background> = LazyLock::new(|| Background::new(1));

impl Background {
    fn new(threads: usize) -> Self {
        Self(ThreadPoolBuilder::new().num_threads(threads).start_handler(|_| yield_to_others()).build().ok())
    }

    fn run(&self, work: impl FnOnce() + Send + 'static) {
        match &self.0 {
            Some(pool) => pool.spawn(work),
            None => work(),
        }
    }
}
