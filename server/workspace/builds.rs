//! Which build products count: those that the user names, the newest that a search finds, those in Triton's cache
//! that were made from an open file, and those that wavelens had compiled.

pub mod cache;
pub mod compiling;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

use self::cache::TritonCache;
use self::compiling::Compiling;
use super::watch::folders::FolderTree;
use super::watch::stamp::Stamp;
use crate::capture::build;
use crate::trace::limits;

#[derive(Default)]
pub struct Builds {
    /// The files that a command or a setting has named.
    pub named: BTreeSet<PathBuf>,
    pub triton: TritonCache,
    pub compiling: Compiling,
    searched: Vec<PathBuf>,
    empty: Vec<PathBuf>,
    /// Whether each file that was looked into is a product.
    verdicts: FxHashMap<PathBuf, (Stamp, bool)>,
}

/// Whether a file that a command names is meant as a build.
pub fn is_build(path: &Path) -> bool {
    path.is_file()
        && (build::is_named_like_one(&path.file_name().unwrap_or_default().to_string_lossy())
            || build::is_product(path))
}

impl Builds {
    /// An editor takes only the newest, and of no great size, since nobody has asked for them.
    pub fn search(&mut self, tree: &FolderTree, counts: impl Fn(&Path) -> bool, is_for_editor: bool) {
        let dated = |path: PathBuf| {
            let metadata = path.metadata().ok()?;
            (!is_for_editor || metadata.len() <= limits::SOURCE_BYTES)
                .then_some((Reverse(metadata.modified().ok()?), path))
        };
        let mut candidates: Vec<_> = tree
            .possible_builds()
            .filter(|path| counts(path) && !build::is_duplicate(path))
            .filter_map(dated)
            .collect();
        candidates.sort();
        let (most_tried, most) =
            if is_for_editor { (16 * limits::FOUND_BUILDS, limits::FOUND_BUILDS) } else { (usize::MAX, usize::MAX) };
        let newest = candidates.iter().take(16).map(|(_, path)| path);
        self.empty = newest.filter(|path| path.metadata().is_ok_and(|it| it.len() == 0)).cloned().collect();
        let before = std::mem::take(&mut self.verdicts);
        let mut is_product = |path: &PathBuf| {
            let stamp = Stamp::of_file(path);
            let known = before.get(path);
            // One that a compiler has just emptied is still a build. It has a baseline to keep, and a gate must miss it.
            let may_be_one = !is_for_editor || known.is_some_and(|known| known.1);
            let was_emptied = || may_be_one && path.metadata().is_ok_and(|it| it.len() == 0);
            let verdict = known.filter(|known| known.0 == stamp).map(|known| known.1);
            let verdict = verdict.unwrap_or_else(|| build::is_product(path) || was_emptied());
            self.verdicts.insert(path.clone(), (stamp, verdict));
            verdict
        };
        let newest = candidates.into_iter().map(|(_, path)| path).take(most_tried);
        self.searched = newest.filter(|path| is_product(path)).take(most).collect();
    }

    /// Whether a file that was empty has been written since.
    pub fn has_doubts(&self) -> bool {
        self.empty.iter().any(|path| path.metadata().is_ok_and(|it| it.len() > 0))
    }

    /// Those in which the next build is likely to appear.
    pub fn folders(&self) -> Vec<PathBuf> {
        let files = self.named.iter().chain(self.searched.iter().take(16));
        files.filter_map(|path| path.parent()).collect::<BTreeSet<_>>().into_iter().map(Path::to_owned).collect()
    }

    pub fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.named.iter().chain(&self.searched).chain(self.triton.builds()).chain(self.compiling.builds.keys())
    }

    pub fn is_named(&self, path: &Path) -> bool {
        self.named.contains(path)
    }
}
