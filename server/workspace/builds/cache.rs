//! Finds the builds of the open Python files in Triton's cache.
//!
//! A cache can hold tens of thousands of folders, so it is read on another thread, in steps, the newest first. A folder
//! that is older than a file cannot hold a build of its text, so only a few of those are read, as baselines.

use std::cmp::Reverse;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use rustc_hash::{FxHashMap, FxHashSet};

use crate::capture::build::triton::Cached;
use crate::source::{Text, path};
use crate::trace::limits;
use crate::workspace::watch::folders::{canonical, is_within};

/// How many folders the first step reads. Each further step reads as many as all before it.
const FIRST_STEP: usize = 64;
const OLDER_FOLDERS: usize = 256;
/// A folder can be empty for this long, while its kernel is compiled.
const COMPILING: Duration = Duration::from_secs(600);
const MOST_WATCHED: usize = 16;

#[derive(Default)]
pub struct TritonCache {
    /// `None` while a task has it.
    index: Option<Index>,
    is_busy: bool,
    is_due: bool,
    roots: Vec<PathBuf>,
    sources: Vec<Source>,
    found: Found,
}

/// An open file that may define kernels.
#[derive(Clone)]
pub struct Source {
    pub path: PathBuf,
    pub text: Arc<Text>,
}

pub struct CacheTask {
    index: Index,
    roots: Vec<PathBuf>,
    sources: Vec<Source>,
    found: Found,
}

#[derive(Default)]
struct Found {
    builds: Vec<PathBuf>,
    /// The folders in which a build may soon appear.
    unfinished: Vec<PathBuf>,
    has_more: bool,
}

#[derive(Default)]
struct Index {
    roots: FxHashMap<PathBuf, Listing>,
    /// The newest first.
    folders: Vec<Folder>,
    next_dating: Option<Instant>,
}

#[derive(Default)]
struct Listing {
    /// `None` when the root must be listed again.
    modified: Option<SystemTime>,
    names: FxHashSet<OsString>,
}

struct Folder {
    path: PathBuf,
    modified: SystemTime,
    is_read: bool,
    build: Option<Cached>,
}

impl TritonCache {
    /// Asks for another look.
    pub fn look(&mut self, roots: Vec<PathBuf>, sources: Vec<Source>) {
        self.is_due = !sources.is_empty();
        if sources.is_empty() {
            self.found = Found::default();
        }
        (self.roots, self.sources) = (roots, sources);
    }

    pub fn task(&mut self) -> Option<CacheTask> {
        if self.is_busy || !std::mem::take(&mut self.is_due) {
            return None;
        }
        self.is_busy = true;
        let (roots, sources) = (self.roots.clone(), self.sources.clone());
        Some(CacheTask { index: self.index.take().unwrap_or_default(), roots, sources, found: Found::default() })
    }

    /// Tells whether there are other builds, or other folders to watch.
    pub fn finish(&mut self, task: CacheTask) -> bool {
        self.is_busy = false;
        self.is_due |= task.found.has_more;
        self.index = Some(task.index);
        let before = std::mem::replace(&mut self.found, task.found);
        (before.builds, before.unfinished) != (self.found.builds.clone(), self.found.unfinished.clone())
    }

    pub fn builds(&self) -> &[PathBuf] {
        &self.found.builds
    }

    /// Where the next build will appear.
    pub fn active_folders(&self) -> impl Iterator<Item = &PathBuf> {
        self.roots.iter().filter(|_| !self.sources.is_empty()).chain(&self.found.unfinished)
    }
}

impl CacheTask {
    pub fn run(mut self) -> Self {
        self.index.redate();
        self.index.list(&self.roots);
        let saved: Vec<SystemTime> = self.sources.iter().filter_map(|source| modified(&source.path)).collect();
        let oldest = saved.into_iter().min().unwrap_or_else(SystemTime::now);
        let folders = &mut self.index.folders;
        let newer = folders.partition_point(|folder| folder.modified >= oldest);
        let step = folders.iter().filter(|folder| folder.is_read).count().max(FIRST_STEP);
        let is_unfinished = |folder: &Folder| folder.build.is_none() && is_within(folder.modified, COMPILING);
        for folder in folders.iter_mut().take(FIRST_STEP).filter(|folder| folder.is_read && is_unfinished(folder)) {
            folder.build = Cached::in_folder(&folder.path);
        }
        let mut unread = folders.iter_mut().take(newer + OLDER_FOLDERS).filter(|folder| !folder.is_read);
        for folder in unread.by_ref().take(step) {
            (folder.build, folder.is_read) = (Cached::in_folder(&folder.path), true);
        }
        let has_more = unread.next().is_some();

        let is_wanted = |folder: &&Folder| self.sources.iter().any(|source| source.is_origin_of(folder));
        let builds =
            folders.iter().filter(is_wanted).filter_map(|folder| Some(folder.build.as_ref()?.assembly.clone()));
        let unfinished = folders.iter().take(MOST_WATCHED).filter(|folder| is_unfinished(folder));
        self.found = Found {
            builds: builds.take(limits::FOUND_BUILDS).collect(),
            unfinished: unfinished.map(|folder| folder.path.clone()).collect(),
            has_more,
        };
        self
    }
}

impl Index {
    /// Triton can write an old folder anew, which leaves no sign in the root. Looking takes a 300th of a core.
    fn redate(&mut self) {
        let start = Instant::now();
        if self.next_dating.is_some_and(|next| start < next) {
            return;
        }
        for folder in &mut self.folders {
            if let Some(now) = modified(&folder.path).filter(|&now| now != folder.modified) {
                (folder.modified, folder.is_read) = (now, false);
            }
        }
        self.folders.sort_by_key(|folder| Reverse(folder.modified));
        self.next_dating = Some(start + (start.elapsed() * 300).clamp(Duration::from_secs(1), Duration::from_secs(15)));
    }

    /// Only a folder that is new is asked for its time.
    fn list(&mut self, roots: &[PathBuf]) {
        let mut before = std::mem::take(&mut self.roots);
        let mut has_changed = false;
        for root in roots {
            let known = before.remove(root).unwrap_or_default();
            let now = modified(root);
            if now.is_some() && known.modified == now {
                self.roots.insert(root.clone(), known);
                continue;
            }
            let mut names = FxHashSet::default();
            for entry in root.read_dir().into_iter().flatten().flatten().take(limits::FOLDERS) {
                let name = entry.file_name();
                if !known.names.contains(&name)
                    && let Ok(modified) = entry.metadata().and_then(|metadata| metadata.modified())
                {
                    self.folders.push(Folder { path: entry.path(), modified, is_read: false, build: None });
                }
                names.insert(name);
            }
            has_changed |= names != known.names;
            // A change within the clock's granularity would leave the time as it is.
            let modified = now.filter(|&time| !is_within(time, Duration::from_secs(2)));
            self.roots.insert(root.clone(), Listing { modified, names });
        }
        if has_changed || !before.is_empty() {
            let is_listed = |path: &Path| Some(self.roots.get(path.parent()?)?.names.contains(path.file_name()?));
            self.folders.retain(|folder| is_listed(&folder.path) == Some(true));
            self.folders.sort_by_key(|folder| Reverse(folder.modified));
        }
    }
}

impl Source {
    fn is_origin_of(&self, folder: &Folder) -> bool {
        let Some(build) = &folder.build else { return false };
        let is_defined = || self.text.content().contains(&format!("def {}(", build.kernel));
        let Some(recorded) = &build.source else {
            return is_defined() && modified(&self.path).is_some_and(|saved| saved <= folder.modified);
        };
        // A container knows the file by another path.
        let is_same = || canonical(Path::new(recorded)) == self.path || (!Path::new(recorded).exists() && is_defined());
        self.path.file_name().is_some_and(|name| name == path::file_name(recorded)) && is_same()
    }
}

fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata().and_then(|metadata| metadata.modified()).ok()
}
