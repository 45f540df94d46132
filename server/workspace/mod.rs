//! The one owner of state: watching, loading and choosing captures, and the open documents.
//!
//! A capture loads in three stages, each published when it is ready: a summary that is enough to
//! choose among captures, then line costs, then the detail of waves and markers.

pub mod batch;
pub mod choose;
mod detail;
pub mod documents;
mod events;
mod locate;
pub mod marked;
mod roster;
pub mod service;
pub mod settings;
pub mod shown;
mod snapshot;
pub mod sources;
mod stamp;
pub mod state;
pub mod summary;
mod texts;
mod tracked;
mod tree;

use std::sync::LazyLock;

pub use detail::Detail;
use rayon::{ThreadPool, ThreadPoolBuilder};
pub use shown::{Evidence, Shown};
pub use snapshot::Snapshot;
pub use tracked::Entry;
pub use tree::canonical;

/// The machine is often shared, and a SIMD's waves are read by one thread anyway.
pub fn thread_count() -> usize {
    std::thread::available_parallelism().map_or(2, |count| count.get().min(8))
}

/// Runs long work where it delays neither requests nor the loading of line costs.
pub fn in_background(work: impl FnOnce() + Send + 'static) {
    static POOL: LazyLock<Option<ThreadPool>> = LazyLock::new(|| {
        let yield_to_others = |_| {
            // On Linux this sets the priority of the calling thread alone.
            #[cfg(target_os = "linux")]
            rustix::process::nice(10).ok();
        };
        // Whatever its priority, a running thread keeps its core for some milliseconds, so one stays free.
        let threads = (thread_count() - 1).max(1);
        ThreadPoolBuilder::new().num_threads(threads).start_handler(yield_to_others).build().ok()
    });
    match &*POOL {
        Some(pool) => pool.spawn(work),
        None => work(),
    }
}
