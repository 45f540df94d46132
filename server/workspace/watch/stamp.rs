//! Notices that files changed, without reading them.

use std::ffi::OsStr;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use rustc_hash::FxHasher;

use crate::capture::build::triton;
use crate::capture::{RunFiles, discover};

/// Differs when any of some files does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Stamp(u64);

impl Stamp {
    pub fn of_file(path: &Path) -> Self {
        Self::of(path.as_os_str(), fs::metadata(path))
    }

    /// Asking the open folder spares the system a walk along the whole path.
    fn of_entry(entry: fs::DirEntry) -> Self {
        let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
        Self::of(&entry.file_name(), if is_link { fs::metadata(entry.path()) } else { entry.metadata() })
    }

    fn of(name: &OsStr, metadata: io::Result<fs::Metadata>) -> Self {
        let mut hasher = FxHasher::default();
        name.hash(&mut hasher);
        if let Ok(metadata) = metadata {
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

    pub fn of_build(build: &Path) -> Self {
        Self::sum([Self::of_file(build)].into_iter().chain(triton::description_of(build).map(|it| Self::of_file(&it))))
    }

    /// Cheap enough for every capture. It misses a side file that grows in place.
    pub fn shallow(capture: &Path) -> Self {
        Self::sum([Self::of_file(capture), Self::of_file(&discover::main_file(capture))])
    }

    /// Every file of a capture, its raw traces, and its run's code objects and tables.
    pub fn deep(capture: &Path, run_files: &RunFiles) -> Self {
        const MOST_OBJECTS: usize = 256;
        let own = fs::read_dir(capture).into_iter().flatten().flatten().map(Self::of_entry);
        let objects = run_files.candidates(capture).take(MOST_OBJECTS).map(|object| Self::of_file(&object.path));
        let tables = run_files.tables(capture).take(MOST_OBJECTS).map(Self::of_file);
        let raw = run_files.raw_traces(capture).into_iter().map(|(_, path)| Self::of_file(&path));
        let run = PathBuf::from(run_files.run(capture).tag);
        let dispatches = run_files.own_kernel_trace(capture).map(Self::of_file);
        Self::sum(
            own.chain(raw).chain(objects).chain(tables).chain(dispatches).chain([Self::of_file(&capture.join(run))]),
        )
    }

    fn sum(stamps: impl IntoIterator<Item = Self>) -> Self {
        // A sum, since a folder's entries come in no fixed order.
        Self(stamps.into_iter().fold(0, |sum, stamp| sum.wrapping_add(stamp.0)))
    }
}

/// A capture's age.
pub fn modified(capture: &Path) -> SystemTime {
    let time = |path: &Path| fs::metadata(path).and_then(|metadata| metadata.modified()).ok();
    time(&discover::main_file(capture)).or_else(|| time(capture)).unwrap_or(SystemTime::UNIX_EPOCH)
}
