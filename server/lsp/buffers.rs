//! The editor's names for files, and the edits that it sends. Everything below this module goes by
//! canonical paths.

use std::path::{Path, PathBuf};
use std::sync::{Arc, RwLock};

use dashmap::DashMap;
use tower_lsp_server::ls_types::{TextDocumentContentChangeEvent, Uri};

use super::encoding::Encoding;
use super::transport::uris;
use crate::source::Text;
use crate::workspace::canonical;
use crate::workspace::documents::{Document, Documents};

#[derive(Default)]
pub struct Buffers {
    pub documents: Arc<Documents>,
    /// By mended URI. Through links, one file can be open twice with different text.
    open: DashMap<String, (PathBuf, Document)>,
    /// The client's own spelling of each mended URI that differs from it.
    spellings: DashMap<String, String>,
    /// The workspace's folders: canonical, and as the client names them.
    roots: RwLock<Vec<(PathBuf, PathBuf)>>,
}

impl Buffers {
    pub fn note_spelling(&self, uri: &str) {
        let normalized = uris::normalize(uri);
        if normalized != uri {
            self.spellings.insert(normalized, uri.to_owned());
        }
    }

    pub fn roots(&self) -> Vec<PathBuf> {
        self.roots.read().map(|roots| roots.iter().map(|(_, spelled)| spelled.clone()).collect()).unwrap_or_default()
    }

    pub fn set_roots(&self, spelled: Vec<PathBuf>) {
        if let Ok(mut roots) = self.roots.write() {
            *roots = spelled.into_iter().map(|root| (canonical(&root), root)).collect();
        }
    }

    /// Looks where the links in the client's paths lead now. True if an open document has become another file.
    pub fn follow_links(&self) -> bool {
        self.set_roots(self.roots());
        let mut moved = Vec::new();
        for open in &self.open {
            let now = uris::to_path(open.key()).map(|path| canonical(&path));
            // A file that is gone keeps its last path, which is likely to come back.
            moved.extend(
                now.filter(|now| *now != open.0 && now.exists()).map(|now| (open.key().clone(), now, open.1.clone())),
            );
        }
        let has_moved = !moved.is_empty();
        for (uri, path, document) in moved {
            self.close(&uri);
            self.store(&uri, path, document);
        }
        has_moved
    }

    pub fn open(&self, uri: &Uri, text: String, version: i32) {
        if let Some(path) = uris::to_path(uri.as_str()) {
            self.store(uri.as_str(), canonical(&path), Document { text: Arc::new(Text::new(text)), version });
        }
    }

    pub fn change(&self, uri: &Uri, changes: Vec<TextDocumentContentChangeEvent>, version: i32, encoding: Encoding) {
        let Some((path, Document { mut text, .. })) = self.open.get(uri.as_str()).map(|open| open.clone()) else {
            return;
        };
        for change in changes {
            text = Arc::new(match change.range {
                Some(range) => {
                    let start = encoding.offset(&text, range.start);
                    let end = encoding.offset(&text, range.end);
                    text.edited(start..end.max(start), &change.text)
                }
                None => Text::new(change.text),
            });
        }
        self.store(uri.as_str(), path, Document { text, version });
    }

    fn store(&self, uri: &str, path: PathBuf, document: Document) {
        self.documents.set(path.clone(), document.clone());
        self.open.insert(uri.to_owned(), (path, document));
    }

    pub fn close(&self, uri: &str) {
        let Some((_, (path, _))) = self.open.remove(uri) else { return };
        match self.open.iter().find(|twin| twin.0 == path) {
            Some(twin) => self.documents.set(path, twin.1.clone()),
            None => self.documents.close(&path),
        }
    }

    /// The file that a request is about. From here on, its text is the one open under this URI.
    pub fn focus(&self, uri: &str) -> Option<PathBuf> {
        let Some((path, document)) = self.open.get(uri).map(|open| open.clone()) else {
            return uris::to_path(uri).map(|path| canonical(&path));
        };
        self.documents.set(path.clone(), document);
        Some(path)
    }

    /// A canonical path as the client would write it, so that a jump opens no second buffer.
    pub fn spelled(&self, path: &Path) -> PathBuf {
        let roots = self.roots.read();
        let mut inside = roots
            .iter()
            .flat_map(|roots| roots.iter())
            .filter_map(|(real, spelled)| Some(spelled.join(path.strip_prefix(real).ok()?)));
        self.open_uri(path)
            .and_then(|uri| uris::to_path(&uri))
            .or_else(|| inside.next())
            .unwrap_or_else(|| path.to_owned())
    }

    fn open_uri(&self, path: &Path) -> Option<String> {
        self.open.iter().filter(|open| open.0.as_os_str() == path.as_os_str()).map(|open| open.key().clone()).min()
    }

    /// The URI and the version of the buffer that holds exactly this text. A file that is not open has no version.
    pub fn holding(&self, path: &Path, text: &Text) -> Option<(String, Option<i32>)> {
        if self.open_uri(path).is_none() {
            return Some((uris::normalize(&self.uri(path)), None));
        }
        let holders = self.open.iter().filter(|open| open.0 == path && open.1.text.content() == text.content());
        holders.map(|open| (open.key().clone(), Some(open.1.version))).min()
    }

    /// In the client's own spelling where it has given one.
    pub fn uri(&self, path: &Path) -> String {
        match self.open_uri(path) {
            Some(uri) => self.spellings.get(&uri).map_or(uri, |spelling| spelling.clone()),
            None => uris::from_path(&self.spelled(path)),
        }
    }
}
