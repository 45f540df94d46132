//! The folders of the workspace, kept current by comparing their modification times.

use std::collections::{BTreeSet, VecDeque};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustc_hash::{FxHashMap, FxHashSet};

use super::names::NameIndex;
use crate::capture::build;
use crate::capture::discover::{self, FolderContents};
use crate::capture::raw;
use crate::trace::{Problem, limits};

const SKIPPED: [&str; 4] = [".git", ".hg", ".svn", ".jj"];

#[derive(Default)]
pub struct FolderTree {
    roots: Vec<PathBuf>,
    folders: FxHashMap<OsString, Folder>,
    pass: u64,
    /// The folders that hold any part of a run. They are few, and every scan goes through them.
    with_traces: BTreeSet<PathBuf>,
    /// Those with files that are named like builds.
    with_builds: BTreeSet<PathBuf>,
    names: NameIndex,
    changes: Changes,
}

/// What the scans have found since they were last asked.
#[derive(Default)]
pub struct Changes {
    /// A recorded path may now stand for another file.
    pub has_moved_sources: bool,
    /// A file that is named like a build has come or gone.
    pub has_moved_builds: bool,
    /// The folders in which a run's code objects, raw traces or tables have come or gone.
    pub run_folders: FxHashSet<PathBuf>,
}

#[derive(Default)]
struct Folder {
    /// `None` when the folder must be listed again.
    modified: Option<SystemTime>,
    /// The names of all that could be source, joined by slashes to save memory.
    files: Box<str>,
    subfolders: Vec<PathBuf>,
    /// The links that lead to a folder or to nothing, with their targets. Those can change while this folder
    /// does not.
    links: Vec<(PathBuf, Option<PathBuf>)>,
    /// The links that lead to a file, with their content.
    file_links: Vec<(String, Option<PathBuf>)>,
    found: FolderContents,
    pass: u64,
    is_recently_modified: bool,
}

/// Whether `time` lies within `span` of now. A file server's clock can be ahead of ours.
pub fn is_within(time: SystemTime, span: Duration) -> bool {
    time.elapsed().unwrap_or_else(|ahead| ahead.duration()) < span
}

pub fn canonical(path: &Path) -> PathBuf {
    // A file that is not saved yet still has a folder.
    let by_folder = || Some(dunce::canonicalize(path.parent()?).ok()?.join(path.file_name()?));
    dunce::canonicalize(path).ok().or_else(by_folder).unwrap_or_else(|| path.to_owned())
}

fn link_target(link: &Path) -> Option<PathBuf> {
    dunce::canonicalize(link).ok()
}

impl Folder {
    fn possible_builds(&self) -> impl Iterator<Item = &str> {
        self.files.split('/').filter(|name| build::is_named_like_one(name))
    }

    fn run_files(&self) -> impl Iterator<Item = &str> {
        self.files.split('/').filter(|name| discover::may_be_trace_file(name))
    }
}

impl FolderTree {
    /// Checks every folder under `roots`.
    pub fn refresh(&mut self, roots: &[PathBuf]) {
        self.roots = roots.iter().map(|root| canonical(root)).collect();
        self.visit(self.roots.clone(), true);
        let pass = self.pass;
        let unreached: Vec<_> = self.folders.extract_if(|_, folder| folder.pass != pass).collect();
        for (path, gone) in unreached {
            self.note_change(Path::new(&path), &gone, &Folder::default());
        }
    }

    /// Checks only these folders, and what is new in them.
    pub fn refresh_only(&mut self, folders: Vec<PathBuf>) {
        self.visit(folders, false);
    }

    /// Has a folder listed again even though its time has not changed.
    pub fn invalidate(&mut self, folder: &Path) {
        if let Some(folder) = self.folders.get_mut(folder.as_os_str()) {
            folder.modified = None;
        }
    }

    pub fn invalidate_all(&mut self) {
        for folder in self.folders.values_mut() {
            folder.modified = None;
        }
    }

    pub fn take_changes(&mut self) -> Changes {
        std::mem::take(&mut self.changes)
    }

    fn traces(&self) -> impl Iterator<Item = (&PathBuf, &FolderContents)> {
        self.with_traces.iter().filter_map(|path| Some((path, &self.folders.get(path.as_os_str())?.found)))
    }

    pub fn captures(&self) -> impl Iterator<Item = &PathBuf> {
        self.traces().flat_map(|(_, found)| &found.captures)
    }

    pub fn possible_builds(&self) -> impl Iterator<Item = PathBuf> {
        let folders = self.with_builds.iter().filter_map(|path| Some((path, self.folders.get(path.as_os_str())?)));
        folders.flat_map(|(path, folder)| folder.possible_builds().map(|name| path.join(name)))
    }

    /// The first file of each raw dispatch that no decoded capture names.
    pub fn raw_captures(&self) -> Vec<&PathBuf> {
        let decoded: Vec<&PathBuf> = self.captures().collect();
        let unclaimed = discover::unclaimed(self.traces().flat_map(|(_, found)| &found.raw), &decoded);
        unclaimed.into_iter().filter(|files| raw::files::hold_tokens(files)).map(|files| &files[0].1).collect()
    }

    /// Keeps track of the files of these names from now on.
    pub fn seek<'a>(&mut self, names: impl Iterator<Item = &'a str>) {
        self.names.seek(names, self.folders.iter().map(|(path, folder)| (Path::new(path), &*folder.files)));
    }

    /// Every file of a name that is sought.
    pub fn named(&self, name: &str) -> Vec<PathBuf> {
        self.names.files(name)
    }

    /// Every file with one of these extensions.
    pub fn with_extensions(&self, extensions: &[&str]) -> Vec<PathBuf> {
        let fits = |name: &&str| name.rsplit_once('.').is_some_and(|(_, extension)| extensions.contains(&extension));
        let mut paths = Vec::new();
        for (path, folder) in &self.folders {
            paths.extend(folder.files.split('/').filter(fits).map(|name| Path::new(path).join(name)));
        }
        paths
    }

    /// Where the next capture is likely to appear: the roots, the two levels above each capture,
    /// and the folders that have lately appeared in those.
    pub fn likely_capture_dirs(&self) -> Vec<PathBuf> {
        let mut above: Vec<&Path> = self.with_traces.iter().flat_map(|path| path.ancestors().skip(1).take(2)).collect();
        above.extend(self.captures().chain(self.raw_captures()).filter_map(|capture| capture.parent()));
        above.extend(self.roots.iter().map(PathBuf::as_path));
        above.sort_unstable_by_key(|path| path.as_os_str());
        above.dedup();
        above.retain(|path| self.folders.contains_key(path.as_os_str()) || self.roots.iter().any(|root| root == path));
        let young = |path: &Path| {
            let subfolders = self.folders.get(path.as_os_str()).into_iter().flat_map(|folder| &folder.subfolders);
            subfolders.filter(|path| {
                self.folders
                    .get(path.as_os_str())
                    .is_some_and(|folder| folder.is_recently_modified && folder.found.captures.is_empty())
            })
        };
        let new: Vec<&PathBuf> = above.iter().flat_map(|path| young(path)).take(64).collect();
        let newer: Vec<&PathBuf> = new.iter().flat_map(|path| young(path)).take(64).collect();
        above.into_iter().map(Path::to_owned).chain(new.into_iter().chain(newer).cloned()).collect()
    }

    /// Folders of raw traces that no capture goes with, and a search that had to stop.
    pub fn problems(&self) -> Vec<Problem> {
        const REMEDY: &str = "Name the trace folder in traceDirs, or open a smaller folder.";
        let has_captures =
            |path: &Path| self.folders.get(path.as_os_str()).is_some_and(|folder| !folder.found.captures.is_empty());
        let decoded_in = |path: &Path| {
            let subfolders = self.folders.get(path.as_os_str()).map_or(&[][..], |folder| &folder.subfolders);
            has_captures(path) || subfolders.iter().any(|path| has_captures(path))
        };
        let alone = self.traces().filter(|(path, _)| !path.ancestors().take(2).any(decoded_in));
        let mut problems: Vec<Problem> = alone.filter_map(|(path, found)| found.undecoded(path)).collect();
        // Every run leaves a database, so one is worth a word only where there is nothing else to tell.
        if problems.is_empty() && self.captures().next().is_none() && self.raw_captures().is_empty() {
            problems.extend(self.traces().filter_map(|(_, found)| found.refused_database()).min());
        }
        if let Some(root) = self.roots.last().filter(|_| self.folders.len() >= limits::FOLDERS) {
            problems.push(Problem::new(root, format!("The search stopped at {} folders. {REMEDY}", limits::FOLDERS)));
        }
        problems
    }

    fn visit(&mut self, start: Vec<PathBuf>, everything: bool) {
        self.pass += 1;
        let mut queue = VecDeque::from(start);
        while let Some(path) = queue.pop_front() {
            let known = self.folders.get(path.as_os_str());
            if known.is_some_and(|folder| folder.pass == self.pass)
                || (known.is_none() && self.folders.len() >= limits::FOLDERS)
            {
                continue;
            }
            let Some(metadata) = fs::metadata(&path).ok().filter(fs::Metadata::is_dir) else {
                if let Some(gone) = self.folders.remove(path.as_os_str()) {
                    self.note_change(&path, &gone, &Folder::default());
                    queue.extend(gone.subfolders);
                }
                continue;
            };
            let modified = metadata.modified().ok();
            let is_unchanged = |folder: &Folder| {
                let links_hold = || folder.links.iter().all(|(link, target)| link_target(link) == *target);
                folder.modified.is_some() && folder.modified == modified && links_hold()
            };
            if !known.is_some_and(is_unchanged) {
                let mut listed = self.list(&path);
                // A change within the clock's granularity would leave the time as it is.
                listed.modified = modified.filter(|&time| !is_within(time, Duration::from_secs(2)));
                let before = self.folders.remove(path.as_os_str()).unwrap_or_default();
                self.note_change(&path, &before, &listed);
                if before.subfolders != listed.subfolders {
                    queue.extend(before.subfolders.into_iter().filter(|path| !path.exists()));
                }
                self.folders.insert(path.clone().into(), listed);
            }
            if let Some(folder) = self.folders.get_mut(path.as_os_str()) {
                folder.pass = self.pass;
                folder.is_recently_modified = modified.is_some_and(|time| is_within(time, Duration::from_secs(3600)));
            }
            let subfolders = self.folders.get(path.as_os_str()).into_iter().flat_map(|folder| &folder.subfolders);
            queue.extend(subfolders.filter(|path| everything || !self.folders.contains_key(path.as_os_str())).cloned());
        }
    }

    fn note_change(&mut self, path: &Path, before: &Folder, after: &Folder) {
        if after.found == FolderContents::default() {
            self.with_traces.remove(path);
        } else {
            self.with_traces.insert(path.to_owned());
        }
        if before.files != after.files {
            self.changes.has_moved_builds |= !before.possible_builds().eq(after.possible_builds());
            match after.possible_builds().next() {
                Some(_) => self.with_builds.insert(path.to_owned()),
                None => self.with_builds.remove(path),
            };
            self.changes.has_moved_sources |= self.names.update(path, &before.files, &after.files);
            if !before.run_files().eq(after.run_files()) {
                self.changes.run_folders.insert(path.to_owned());
            }
        }
        self.changes.has_moved_sources |= before.links != after.links;
        if before.file_links != after.file_links {
            self.changes.has_moved_sources |= after.file_links.iter().any(|(name, _)| self.names.is_sought(name));
        }
    }

    fn list(&self, path: &Path) -> Folder {
        let mut files = Vec::new();
        let mut names = Vec::new();
        let mut subfolders = Vec::new();
        let mut links = Vec::new();
        let mut file_links = Vec::new();
        for entry in fs::read_dir(path).into_iter().flatten().flatten() {
            let (Ok(kind), name) = (entry.file_type(), entry.file_name().to_string_lossy().into_owned()) else {
                continue;
            };
            if kind.is_dir() && !SKIPPED.contains(&name.as_str()) {
                subfolders.push(entry.path());
                names.push(name);
            } else if !kind.is_symlink() {
                files.push(name);
            } else if entry.path().metadata().is_ok_and(|target| !target.is_dir()) {
                file_links.push((name.clone(), entry.path().read_link().ok()));
                files.push(name);
            } else {
                let target = link_target(&entry.path());
                if target.is_some() { &mut names } else { &mut files }.push(name);
                // Folders go by their real paths, so a loop ends. A link upward would take in the whole disk.
                subfolders
                    .extend(target.clone().filter(|target| !self.roots.iter().any(|root| root.starts_with(target))));
                links.push((entry.path(), target));
            }
        }
        files.sort_unstable();
        subfolders.sort_unstable();
        let (files, names): (Vec<&str>, Vec<&str>) =
            (files.iter().map(String::as_str).collect(), names.iter().map(String::as_str).collect());
        let found = FolderContents::among(path, &files, &names);

        let sources: Vec<&str> = files.into_iter().filter(|name| discover::may_be_source_file(name)).collect();
        Folder { files: sources.join("/").into(), subfolders, links, file_links, found, ..Folder::default() }
    }
}
