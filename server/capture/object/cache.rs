//! The code objects that were read last. A run's captures share theirs, and are read one after the other.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::ElfFile;
use crate::trace::Problem;

/// The size on disk of all that is kept. The latest two stay however large they are, since a kernel can call
/// into a second object.
const MOST_BYTES: u64 = 64 << 20;
const MOST_FILES: usize = 256;

type Cell = Arc<OnceLock<Result<Arc<ElfFile>, Problem>>>;

struct Entry {
    path: PathBuf,
    bytes: u64,
    cell: Cell,
}

/// The one that was asked for last comes first.
#[derive(Default)]
pub struct ObjectCache(Mutex<VecDeque<Entry>>);

impl ObjectCache {
    pub fn read(&self, path: &Path) -> Result<Arc<ElfFile>, Problem> {
        // The list is not locked during the read, which other objects need not wait for.
        self.cell(path).get_or_init(|| ElfFile::read(path).map(Arc::new)).clone()
    }

    fn cell(&self, path: &Path) -> Cell {
        let mut entries = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = entries.iter().position(|entry| entry.path.as_os_str() == path.as_os_str());
        let entry = known.and_then(|index| entries.remove(index)).unwrap_or_else(|| {
            let bytes = path.metadata().map_or(0, |metadata| metadata.len());
            Entry { path: path.to_owned(), bytes, cell: Cell::default() }
        });
        let cell = entry.cell.clone();
        entries.push_front(entry);
        let mut bytes = 0u64;
        let fitting = entries.iter().take_while(|entry| {
            bytes = bytes.saturating_add(entry.bytes);
            bytes <= MOST_BYTES
        });
        let count = fitting.count().clamp(2, MOST_FILES);
        entries.truncate(count);
        cell
    }
}

#[cfg(test)]
mod tests {
    use std::fs::File;

    use super::*;

    #[test]
    fn small_objects_all_stay_and_large_ones_make_way() {
        let folder = tempfile::tempdir().unwrap();
        for (bytes, kept) in [(1 << 10, 5), (20 << 20, 3), (100 << 20, 2)] {
            let cache = ObjectCache::default();
            let mut cells = Vec::new();
            for number in 0..5 {
                let path = folder.path().join(number.to_string());
                File::create(&path).unwrap().set_len(bytes).unwrap();
                assert!(Arc::ptr_eq(&cache.cell(&path), &cache.cell(&path)));
                cells.push(Arc::downgrade(&cache.cell(&path)));
            }
            let alive: Vec<usize> = (0..5).filter(|&number| cells[number].upgrade().is_some()).collect();
            assert!(alive.into_iter().eq(5 - kept..5));
        }
    }
}
