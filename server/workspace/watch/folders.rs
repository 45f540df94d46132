//! The folders of the workspace, kept current by comparing their modification times.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustc_hash::FxHashMap;

use crate::capture::discover::{self, FolderContents};
use crate::trace::{Problem, limits};

const SKIPPED: [&str; 4] = [".git", ".hg", ".svn", ".jj"];

#[derive(Default)]
pub struct FolderTree {
    roots: Vec<PathBuf>,
    folders: FxHashMap<OsString, Folder>,
    pass: u64,
    /// Grows whenever a file comes or goes.
    pub generation: u64,
}

#[derive(Default)]
struct Folder {
    /// `None` when the folder must be listed again.
    modified: Option<SystemTime>,
    /// Each name between two slashes, which is compact and quick to search.
    files: Box<str>,
    subfolders: Vec<PathBuf>,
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

impl FolderTree {
    /// Checks every folder under `roots`.
    pub fn refresh(&mut self, roots: &[PathBuf]) {
        self.roots = roots.iter().map(|root| canonical(root)).collect();
        self.visit(self.roots.clone(), true);
        let pass = self.pass;
        let before = self.folders.len();
        self.folders.retain(|_, folder| folder.pass == pass);
        self.generation += u64::from(self.folders.len() != before);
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

    pub fn captures(&self) -> impl Iterator<Item = &PathBuf> {
        self.folders.values().flat_map(|folder| &folder.found.captures)
    }

    /// Every file of this name.
    pub fn named(&self, name: &str) -> Vec<PathBuf> {
        let needle = format!("/{name}/");
        let finder = memchr::memmem::Finder::new(&needle);
        let holders = self.folders.iter().filter(|(_, folder)| finder.find(folder.files.as_bytes()).is_some());
        holders.map(|(path, _)| Path::new(path).join(name)).collect()
    }

    /// Where the next capture is likely to appear: the roots, the two levels above each capture,
    /// and the folders that have lately appeared in those.
    pub fn likely_capture_dirs(&self) -> Vec<PathBuf> {
        let traces = self.folders.iter().filter(|(_, folder)| folder.found != FolderContents::default());
        let mut above: Vec<&Path> = traces.flat_map(|(path, _)| Path::new(path).ancestors().skip(1).take(2)).collect();
        above.extend(self.captures().filter_map(|capture| capture.parent()));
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
        let raw = self.folders.iter().filter_map(|(path, folder)| folder.found.undecoded(Path::new(path)));
        let mut problems: Vec<Problem> =
            raw.filter(|problem| !problem.path.ancestors().take(2).any(decoded_in)).collect();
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
                    queue.extend(gone.subfolders);
                    self.generation += 1;
                }
                continue;
            };
            let modified = metadata.modified().ok();
            if known.is_none_or(|folder| folder.modified.is_none() || folder.modified != modified) {
                let mut listed = self.list(&path);
                // A change within the clock's granularity would leave the time as it is.
                listed.modified = modified.filter(|&time| !is_within(time, Duration::from_secs(2)));
                let before = self.folders.remove(path.as_os_str()).unwrap_or_default();
                self.generation += u64::from(before.files != listed.files || before.found != listed.found);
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

    fn list(&self, path: &Path) -> Folder {
        let mut files = Vec::new();
        let mut names = Vec::new();
        let mut subfolders = Vec::new();
        for entry in fs::read_dir(path).into_iter().flatten().flatten() {
            let (Ok(kind), name) = (entry.file_type(), entry.file_name().to_string_lossy().into_owned()) else {
                continue;
            };
            if kind.is_dir() && !SKIPPED.contains(&name.as_str()) {
                subfolders.push(entry.path());
                names.push(name);
            } else if kind.is_symlink() && entry.path().is_dir() {
                // Folders go by their real paths, so a loop ends. A link upward would take in the whole disk.
                let target = canonical(&entry.path());
                if !self.roots.iter().any(|root| root.starts_with(&target)) {
                    subfolders.push(target);
                }
                names.push(name);
            } else {
                files.push(name);
            }
        }
        files.sort_unstable();
        subfolders.sort_unstable();
        let (files, names): (Vec<&str>, Vec<&str>) =
            (files.iter().map(String::as_str).collect(), names.iter().map(String::as_str).collect());
        let found = FolderContents::among(path, &files, &names);

        let sources: Vec<&str> = files.into_iter().filter(|name| discover::may_be_source_file(name)).collect();
        Folder { files: format!("/{}/", sources.join("/")).into(), subfolders, found, ..Folder::default() }
    }
}
