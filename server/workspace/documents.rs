//! The documents that are open in the editor, and their alignment with traced texts.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use dashmap::DashMap;

use crate::source::{AlignmentCache, Text};

#[derive(Clone)]
pub struct Document {
    pub text: Arc<Text>,
    pub version: i32,
}

/// A clone shares the alignments, and later edits leave it alone.
#[derive(Clone, Default)]
pub struct Documents {
    /// By canonical path, whatever their language.
    open: DashMap<PathBuf, Document>,
    pub alignments: AlignmentCache,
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
}
