//! Reads source files. A thousand captures of one project share one copy of each text.

use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use dashmap::DashMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::capture::file;
use crate::source::Text;
use crate::trace::{Problem, limits};
use crate::workspace::watch::stamp::Stamp;

#[derive(Default)]
pub struct TextCache(DashMap<(u64, usize), Weak<Text>>);

impl TextCache {
    pub fn read(&self, path: &Path) -> Result<Arc<Text>, Problem> {
        let bytes = file::read(path, limits::SOURCE_BYTES)?;
        let mut known = self.0.entry((FxBuildHasher.hash_one(&bytes), bytes.len())).or_default();
        Ok(known.upgrade().unwrap_or_else(|| {
            let text = Arc::new(Text::from_bytes(bytes));
            *known = Arc::downgrade(&text);
            text
        }))
    }

    pub fn forget_unused(&self) {
        self.0.retain(|_, text| text.strong_count() > 0);
    }
}

/// The local files that captures name, as they are on disk.
#[derive(Default)]
pub struct SavedFiles(FxHashMap<PathBuf, (Stamp, Option<Arc<Text>>)>);

impl SavedFiles {
    pub fn get(&mut self, path: &Path, texts: &TextCache) -> Option<Arc<Text>> {
        if let Some((_, text)) = self.0.get(path) {
            return text.clone();
        }
        let read = (Stamp::of_file(path), texts.read(path).ok());
        self.0.entry(path.to_owned()).or_insert(read).1.clone()
    }

    /// Whether there is such a file. [`Self::refresh`] notices when a missing one appears.
    pub fn has(&mut self, path: &Path) -> bool {
        let stamp = Stamp::of_file(path);
        let is_there = path.is_file();
        if !is_there {
            self.0.entry(path.to_owned()).or_insert((stamp, None));
        }
        is_there
    }

    /// Forgets the files that have changed, and tells whether any had.
    pub fn refresh(&mut self) -> bool {
        let before = self.0.len();
        self.0.retain(|path, (stamp, _)| *stamp == Stamp::of_file(path));
        self.0.len() != before
    }
}
