//! Remembers alignments, and makes a document's next one from its last.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::FxHashMap;

use super::Alignment;
use crate::source::Text;

/// The lines of all that is kept, at some 20 bytes each. Past this, everything is forgotten.
const MOST_LINES: usize = 1_000_000;

/// Its clones share what they remember.
#[derive(Clone, Default)]
pub struct AlignmentCache(Arc<Mutex<Known>>);

#[derive(Default)]
struct Known {
    /// By the digests of the two texts.
    alignments: FxHashMap<(u64, u64), Arc<Alignment>>,
    /// By the old text's digest and the new one's lineage.
    latest: FxHashMap<(u64, u64), Arc<Latest>>,
    lines: usize,
}

/// The last version of a document that was aligned.
struct Latest {
    digest: u64,
    hashes: Vec<u64>,
    alignment: Arc<Alignment>,
}

impl AlignmentCache {
    fn known(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn align(&self, old: &Text, new: &Text) -> Arc<Alignment> {
        if let Some(known) = self.known().alignments.get(&(old.digest(), new.digest())) {
            return known.clone();
        }
        // Only what was typed follows on from an earlier alignment. A saved file's depends on its text alone.
        let is_typed = new.digest() != new.lineage() && new.digest() != old.digest();
        let latest = self.known().latest.get(&(old.digest(), new.lineage())).filter(|_| is_typed).cloned();
        let carried = latest.and_then(|latest| latest.alignment.after_edit(old, &latest.hashes, new));
        let alignment = Arc::new(carried.unwrap_or_else(|| Alignment::new(old, new)));
        self.known().insert(old, new, &alignment);
        alignment
    }
}

impl Known {
    fn insert(&mut self, old: &Text, new: &Text, alignment: &Arc<Alignment>) {
        if self.lines > MOST_LINES {
            *self = Self::default();
        }
        let latest = Latest { digest: new.digest(), hashes: new.hashes().to_vec(), alignment: alignment.clone() };
        let before = self.latest.insert((old.digest(), new.lineage()), Arc::new(latest));
        // Every keystroke makes another, which replaces the one before. The text as it was opened is still on disk.
        if let Some(before) = before.filter(|before| before.digest != new.lineage())
            && let Some(replaced) = self.alignments.remove(&(old.digest(), before.digest))
        {
            self.lines = self.lines.saturating_sub(lines(&replaced));
        }
        if self.alignments.insert((old.digest(), new.digest()), alignment.clone()).is_none() {
            self.lines += lines(alignment);
        }
    }
}

fn lines(alignment: &Alignment) -> usize {
    // The maps' own entries weigh about as much as this many lines.
    const OVERHEAD: usize = 16;
    alignment.mappings.len().max(alignment.origins.len()) + OVERHEAD
}
