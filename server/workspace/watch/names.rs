//! Where the files of some names are. Only the names that captures record are kept, so that neither the size of a
//! workspace nor a build's output costs anything.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rustc_hash::{FxHashMap, FxHashSet};

/// The folders that hold each sought name. A folder's names are given joined by slashes.
#[derive(Default)]
pub struct NameIndex(FxHashMap<Box<str>, BTreeSet<PathBuf>>);

impl NameIndex {
    /// It goes through `folders` only if one of the names is new.
    pub fn seek<'a, 'b>(
        &mut self,
        names: impl Iterator<Item = &'a str>,
        folders: impl Iterator<Item = (&'b Path, &'b str)>,
    ) {
        let new: FxHashSet<&str> = names.filter(|name| !name.is_empty() && !self.is_sought(name)).collect();
        if new.is_empty() {
            return;
        }
        self.0.extend(new.iter().map(|&name| (name.into(), BTreeSet::new())));
        for (folder, files) in folders {
            for name in files.split('/').filter(|name| new.contains(name)) {
                self.0.entry(name.into()).or_default().insert(folder.to_owned());
            }
        }
    }

    pub fn is_sought(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn files(&self, name: &str) -> Vec<PathBuf> {
        self.0.get(name).into_iter().flatten().map(|folder| folder.join(name)).collect()
    }

    /// Takes a folder's new listing, and tells whether a sought file has come or gone.
    pub fn update(&mut self, folder: &Path, before: &str, after: &str) -> bool {
        let before: BTreeSet<&str> = before.split('/').filter(|name| self.is_sought(name)).collect();
        let after: BTreeSet<&str> = after.split('/').filter(|name| self.is_sought(name)).collect();
        for &name in before.difference(&after) {
            self.0.entry(name.into()).or_default().remove(folder);
        }
        for &name in after.difference(&before) {
            self.0.entry(name.into()).or_default().insert(folder.to_owned());
        }
        before != after
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_sought_name_is_news() {
        let mut index = NameIndex::default();
        index.seek(["k.h"].into_iter(), [(Path::new("/a"), "k.h/x.o"), (Path::new("/b"), "k.hip")].into_iter());
        assert_eq!(index.files("k.h"), [Path::new("/a/k.h")]);
        assert!(!index.update(Path::new("/a"), "k.h/x.o", "k.h/x.o/y.o"));
        assert!(index.update(Path::new("/b"), "k.hip", "k.h/k.hip"));
        assert!(index.update(Path::new("/a"), "k.h/x.o/y.o", ""));
        assert_eq!(index.files("k.h"), [Path::new("/b/k.h")]);
    }
}
