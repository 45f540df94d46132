//! Notices that files changed, without reading them.

use std::fs;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustc_hash::FxHasher;

use crate::capture::pairing::Neighbours;

/// Differs when any of some files does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp(u64);

impl Stamp {
    pub fn of_file(path: &Path) -> Self {
        let mut hasher = FxHasher::default();
        path.as_os_str().hash(&mut hasher);
        if let Ok(metadata) = fs::metadata(path) {
            (metadata.len(), metadata.modified().ok()).hash(&mut hasher);
            // Copying tools can restore the modification time, but not these.
            #[cfg(unix)]
            {
                use std::os::unix::fs::MetadataExt;
                (metadata.ino(), metadata.ctime(), metadata.ctime_nsec()).hash(&mut hasher);
            }
        }
        Self(hasher.finish())
    }

    /// Cheap enough for every capture. It misses a side file that grows in place.
    pub fn shallow(capture: &Path) -> Self {
        Self::of_files([capture.to_owned(), capture.join("code.json")])
    }

    /// Every file of a capture, and its run's code objects.
    pub fn deep(capture: &Path, neighbours: &Neighbours) -> Self {
        const MOST_OBJECTS: usize = 256;
        let own = fs::read_dir(capture).into_iter().flatten().flatten().map(|entry| entry.path());
        let objects = neighbours.candidates(capture).take(MOST_OBJECTS).map(|object| object.path.clone());
        let run = PathBuf::from(neighbours.run(capture).tag);
        Self::of_files(own.chain(objects).chain([capture.join(run)]))
    }

    fn of_files(paths: impl IntoIterator<Item = PathBuf>) -> Self {
        // A sum, since a folder's entries come in no fixed order.
        Self(paths.into_iter().fold(0, |sum, path| sum.wrapping_add(Self::of_file(&path).0)))
    }
}

/// A capture's age.
pub fn modified(capture: &Path) -> SystemTime {
    let time = |path: &Path| fs::metadata(path).and_then(|metadata| metadata.modified()).ok();
    time(&capture.join("code.json")).or_else(|| time(capture)).unwrap_or(SystemTime::UNIX_EPOCH)
}
