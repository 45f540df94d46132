//! Lets dispatches of the same code share their replays.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;

use super::Replay;

/// It starts afresh when it holds this many footprints, or lists of them.
const MOST_FOOTPRINTS: usize = 100_000;

#[derive(Default)]
pub struct ReplayCache(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    replays: FxHashMap<u64, Replay>,
    footprints: usize,
}

/// Unlike the hashes of tables, it is good enough to stand for what it was made of.
pub fn digest(content: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    content.hash(&mut hasher);
    hasher.finish()
}

impl ReplayCache {
    /// `inputs` must be all that the replay depends on.
    pub(in crate::analysis::addresses::derived) fn get_or(
        &self,
        inputs: impl Hash,
        run: impl FnOnce() -> Replay,
    ) -> Replay {
        let (key, kept) = (digest(inputs), || self.0.lock().unwrap_or_else(PoisonError::into_inner));
        if let Some(replay) = kept().replays.get(&key) {
            return replay.clone();
        }
        let replay = run();
        let mut kept = kept();
        if kept.footprints > MOST_FOOTPRINTS {
            *kept = Kept::default();
        }
        kept.footprints += 1 + replay.footprints.iter().map(|site| site.seen.len().max(1)).sum::<usize>();
        kept.replays.insert(key, replay.clone());
        replay
    }
}
