//! Everything that is known at one moment. Requests are answered from this, and never wait for a load.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::assemblies::AssemblyFile;
use super::builds::compiling::CompileStatus;
use super::settings::Settings;
use super::watch::folders::canonical;
use crate::capture::discover;
use crate::kernel::profile::KernelProfile;
use crate::select::{CaptureEntry, Pins};
use crate::source::{SourceFile, Text};
use crate::trace::Problem;

#[derive(Default)]
pub struct Snapshot {
    pub revision: u64,
    pub is_loading: bool,
    /// The pinned and the newest first.
    pub kernels: Vec<KernelProfile>,
    /// Every capture, newest first.
    pub entries: Vec<CaptureEntry>,
    /// Every build, newest first.
    pub builds: Vec<CaptureEntry>,
    pub compiling: CompileStatus,
    pub problems: Vec<Problem>,
    /// The captures and folders among the problems that gave nothing, so that kernels may be missing.
    pub unread: Vec<PathBuf>,
    pub pins: Pins,
    pub settings: Settings,

    pub files: NamedFiles,
    /// The assembly files that have the symbol of a shown kernel.
    pub assemblies: BTreeMap<PathBuf, AssemblyFile>,
}

/// The files that the shown captures name.
#[derive(Default)]
pub struct NamedFiles {
    /// As they are on disk, source copies included.
    pub saved: FxHashMap<PathBuf, Arc<Text>>,
    /// The digest of each source copy.
    copies: FxHashMap<PathBuf, u64>,
    /// One copy of each text, so that a run's kernels meet in one file.
    stand_ins: FxHashMap<u64, PathBuf>,
}

impl NamedFiles {
    pub fn new(kernels: &[KernelProfile], mut read: impl FnMut(&Path) -> Option<Arc<Text>>) -> Self {
        let mut files = Self::default();
        for capture in kernels.iter().flat_map(KernelProfile::captures) {
            for local in capture.sources.files.values().filter_map(|source| source.local.as_ref()) {
                files.saved.extend(read(local).map(|text| (local.clone(), text)));
            }
            for (copy, text) in
                capture.summary.files.values().filter_map(|file| file.copy.as_ref().zip(file.text.as_ref()))
            {
                files.saved.insert(copy.clone(), text.clone());
                files.copies.insert(copy.clone(), text.digest());
                files.stand_ins.entry(text.digest()).or_insert_with(|| copy.clone());
            }
        }
        files
    }

    /// The file to open: the user's own, or else a capture's copy of it.
    pub fn path<'a>(&'a self, source: &'a SourceFile) -> Option<&'a Path> {
        let stand_in = || self.stand_ins.get(self.copies.get(source.copy.as_ref()?)?);
        source.local.as_ref().or_else(stand_in).map(PathBuf::as_path)
    }

    pub fn holds(&self, path: &Path, source: &SourceFile) -> bool {
        let is_twin = |digest| source.copy.as_ref().is_some_and(|copy| self.copies.get(copy) == Some(digest));
        source.is_at(path) || self.copies.get(path).is_some_and(is_twin)
    }
}

impl Snapshot {
    pub fn kernel(&self, id: &str) -> Option<&KernelProfile> {
        self.kernels.iter().find(|profile| profile.id == id)
    }

    /// The id of the capture that has this id or path.
    pub fn capture_id(&self, name: &str) -> Option<String> {
        let path = discover::owner(&canonical(Path::new(name)));
        let by_id = self.entries.iter().find(|entry| entry.summary.id() == name);
        by_id
            .or_else(|| self.entries.iter().find(|entry| !entry.is_retired && entry.summary.path == path))
            .map(|entry| entry.summary.id())
    }
}
