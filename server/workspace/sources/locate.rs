//! Finds the local file that a recorded path stands for, although it was recorded in a container,
//! on another computer, or relative to some build folder.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::texts::{SavedFiles, TextCache};
use crate::select::RecordedFile;
use crate::source::{FileName, Text, path};
use crate::workspace::documents::Documents;
use crate::workspace::watch::folders::{FolderTree, canonical};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Location {
    Found(Match),
    Tie(Vec<Match>),
    Absent,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Match {
    pub path: PathBuf,
    /// The spelling that matched, before links were followed.
    pub spelled: PathBuf,
    /// How many path components agree.
    pub suffix: usize,
}

/// A recorded path, with the digest of its copy and its checksum.
type Query = (FileName, Option<u64>, Option<[u8; 16]>);

impl Location {
    /// Settles a tie for the file that lies nearest to one of `anchors`, if only one does.
    pub fn near(self, anchors: &BTreeSet<PathBuf>) -> Self {
        let Self::Tie(tied) = self else { return self };
        let shared = |a: &Path, b: &Path| a.components().zip(b.components()).take_while(|(a, b)| a == b).count();
        let mut best = path::best_by(tied, |found| {
            // In sorted order, the path that shares most with another is next to it.
            let before = anchors.range::<Path, _>((Bound::Unbounded, Bound::Excluded(&*found.path))).next_back();
            let after = anchors.range::<Path, _>((Bound::Included(&*found.path), Bound::Unbounded)).next();
            before.into_iter().chain(after).map(|anchor| shared(anchor, &found.path)).max()
        });
        if best.len() == 1 { Self::Found(best.remove(0)) } else { Self::Tie(best) }
    }
}

#[derive(Default)]
pub struct Locator {
    /// The folders that hold the user's own source.
    pub roots: Vec<PathBuf>,
    /// More folders to try paths against, which are not searched.
    pub bases: Vec<PathBuf>,
    /// More folders and files that are the user's own, with their links followed.
    pub named: Vec<PathBuf>,
    /// Recorded prefixes and their local folders.
    pub path_map: BTreeMap<String, PathBuf>,
    pub disk: SavedFiles,
    known: FxHashMap<Query, Location>,
}

/// What a search looks through.
#[derive(Clone, Copy)]
pub struct SearchContext<'a> {
    pub tree: &'a FolderTree,
    pub documents: &'a Documents,
    pub texts: &'a TextCache,
}

impl Locator {
    /// Call when files, open documents or settings have changed.
    pub fn forget(&mut self) {
        self.known.clear();
    }

    /// The rest of a path that lies among the user's own source.
    pub fn within_root<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        self.roots.iter().find_map(|root| path.strip_prefix(root).ok())
    }

    /// Whether a file's text may be shown. A capture can name any path, and a link can lead anywhere, so a file
    /// that the user has not pointed to must be one that the capture proves to know already.
    pub fn may_show(&mut self, path: &Path, file: &RecordedFile, context: SearchContext<'_>) -> bool {
        let is_known = |text: Arc<Text>| {
            file.text.as_ref().is_some_and(|copy| copy.content() == text.content())
                || file.checksum.is_some_and(|checksum| text.has_checksum(&checksum))
        };
        self.is_users(path)
            || context.documents.get(path).is_some()
            || self.disk.get(path, context.texts).is_some_and(is_known)
    }

    /// Whether a canonical path lies where the user has said that their source is.
    pub fn is_users(&self, path: &Path) -> bool {
        self.within_root(path).is_some() || self.named.iter().any(|named| path.starts_with(named))
    }

    /// The open document's text, or else the file's.
    pub fn live(&mut self, path: &Path, context: SearchContext<'_>) -> Option<Arc<Text>> {
        context.documents.get(path).map(|document| document.text).or_else(|| self.disk.get(path, context.texts))
    }

    pub fn locate(&mut self, file: &RecordedFile, copy: Option<&Text>, context: SearchContext<'_>) -> Location {
        let key = (file.name.clone(), copy.map(Text::digest), file.checksum);
        if let Some(known) = self.known.get(&key) {
            return known.clone();
        }
        let location = self.mapped(&file.name).unwrap_or_else(|| self.search(file, copy, context));
        self.known.entry(key).or_insert(location).clone()
    }

    fn mapped(&mut self, recorded: &str) -> Option<Location> {
        let rests =
            self.path_map.iter().filter_map(|(prefix, folder)| Some((path::strip_prefix(recorded, prefix)?, folder)));
        let (rest, folder) = rests.min_by_key(|(rest, _)| rest.len())?;
        let spelled = if rest.is_empty() { folder.clone() } else { folder.join(rest) };
        // The user has said where the file is, so no guess may stand in for it.
        let found = Match { path: canonical(&spelled), spelled, suffix: usize::MAX };
        Some(if self.disk.has(&found.spelled) { Location::Found(found) } else { Location::Absent })
    }

    fn search(&mut self, file: &RecordedFile, copy: Option<&Text>, context: SearchContext<'_>) -> Location {
        let recorded = &*file.name;
        let exact = Some(Path::new(recorded)).filter(|path| path.is_absolute() && self.disk.has(path));
        let exact =
            exact.map(|spelled| Match { path: canonical(spelled), spelled: spelled.to_owned(), suffix: usize::MAX });
        let installed = path::is_installed(recorded);
        if let Some(exact) = exact.clone().filter(|exact| installed || self.within_root(&exact.path).is_some()) {
            return Location::Found(exact);
        }
        // With the file in another checkout, the workspace's own version of it is the one to show.
        let elsewhere = exact.as_ref().and_then(|exact| self.disk.get(&exact.path, context.texts));
        let reference = copy.or(elsewhere.as_deref());

        let mut scored = Vec::new();
        let mut least_suffix = 0;
        for (suffix, spelled) in self.candidates(recorded, context) {
            if suffix < least_suffix {
                break;
            }
            let candidate = Match { path: canonical(&spelled), spelled, suffix };
            let Some(text) = self.live(&candidate.path, context) else { continue };
            let alignment = reference.map(|reference| context.documents.alignments.align(reference, &text));
            let related = alignment.as_ref().map(|alignment| !alignment.is_rewritten());
            let is_compiled = || file.checksum.is_some_and(|checksum| text.has_checksum(&checksum));
            let equal = reference.map_or_else(is_compiled, |reference| reference.digest() == text.digest());
            let related = related.or(equal.then_some(true));
            // No file with a shorter suffix can beat this one.
            if related == Some(true) || (reference.is_none() && file.checksum.is_none()) {
                least_suffix = suffix;
            }
            // A name alone proves nothing against the content, nor for a library's `core.py`.
            if candidate.suffix > 1
                || related.unwrap_or(!installed)
                || (!installed && exact.is_none() && self.is_alone(&candidate, context))
            {
                let kept = alignment.map_or(0, |alignment| (alignment.kept() * 1000.0) as u32);
                scored.push(((related, candidate.suffix, equal, kept), candidate));
            }
        }
        let mut best: Vec<Match> =
            path::best_by(scored, |(score, _)| *score).into_iter().map(|(_, found)| found).collect();
        best.sort_by(|a, b| a.path.cmp(&b.path));
        best.dedup_by(|a, b| a.path == b.path);
        match (best.len(), exact) {
            (1, _) => Location::Found(best.remove(0)),
            (_, Some(exact)) => Location::Found(exact),
            (0, None) => Location::Absent,
            (_, None) => Location::Tie(best),
        }
    }

    /// Whether a file is open and the only one of its name. Such a file is matched even if its text no longer
    /// fits, so that the user is told why its numbers are gone.
    fn is_alone(&self, candidate: &Match, context: SearchContext<'_>) -> bool {
        let name = candidate.spelled.file_name().unwrap_or_default().to_string_lossy();
        context.documents.get(&candidate.path).is_some() && context.tree.named(&name).len() <= 1
    }

    /// The files of the recorded name, each with how many components agree, and those with most first.
    fn candidates(&self, recorded: &str, context: SearchContext<'_>) -> Vec<(usize, PathBuf)> {
        let name = path::file_name(recorded);
        let mut spellings = context.tree.named(name);
        spellings.extend(
            context.documents.paths().into_iter().filter(|open| open.file_name().is_some_and(|open| open == name)),
        );
        // Trying each suffix also goes through links, which the tree does not.
        let starts = [0].into_iter().chain(recorded.match_indices('/').map(|(at, _)| at + 1));
        let suffixes: Vec<&str> = starts
            .map(|at| &recorded[at..])
            .filter(|suffix| Path::new(suffix).is_relative() && !suffix.starts_with(".."))
            .collect();
        for base in self.roots.iter().chain(&self.bases) {
            spellings.extend(suffixes.iter().map(|suffix| base.join(suffix)).find(|path| path.is_file()));
        }
        let mut spellings: Vec<(usize, PathBuf)> = spellings
            .into_iter()
            .map(|spelled| (path::common_suffix(recorded, &spelled.to_string_lossy()), spelled))
            .collect();
        spellings.sort_by(|a, b| (Reverse(a.0), &a.1).cmp(&(Reverse(b.0), &b.1)));
        spellings.dedup();
        spellings
    }
}
