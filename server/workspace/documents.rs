//! The documents that are open in the editor, and their alignment with traced texts.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use dashmap::DashMap;

use crate::source::{Alignment, Text};

#[derive(Clone)]
pub struct Document {
    pub text: Arc<Text>,
    pub version: i32,
}

#[derive(Default)]
pub struct Documents {
    /// By canonical path, whatever their language.
    open: DashMap<PathBuf, Document>,
    /// By the digests of the two texts.
    alignments: DashMap<(u64, u64), Arc<Alignment>>,
}

impl Documents {
    pub fn set(&self, path: PathBuf, document: Document) {
        self.open.insert(path, document);
    }

    pub fn close(&self, path: &Path) {
        self.open.remove(path);
    }

    pub fn get(&self, path: &Path) -> Option<Document> {
        self.open.get(path).map(|document| document.clone())
    }

    pub fn paths(&self) -> Vec<PathBuf> {
        let mut paths: Vec<PathBuf> = self.open.iter().map(|document| document.key().clone()).collect();
        paths.sort();
        paths
    }

    pub fn align(&self, old: &Text, new: &Text) -> Arc<Alignment> {
        // Every keystroke makes another, so forget them all now and then.
        const MOST_KEPT: usize = 128;
        let key = (old.digest(), new.digest());
        if let Some(known) = self.alignments.get(&key) {
            return known.clone();
        }
        if self.alignments.len() >= MOST_KEPT {
            self.alignments.clear();
        }
        let alignment = Arc::new(Alignment::new(old, new));
        self.alignments.insert(key, alignment.clone());
        alignment
    }
}
