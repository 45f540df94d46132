//! For each file that a capture names: where it is now, and which text was compiled.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;

use super::align::AlignmentCache;
use super::location::{FileName, RecordedLine};
use super::path;
use super::text::Text;

/// How sure it is that [`SourceFile::text`] is what the compiler read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceStatus {
    /// It has the compiler's checksum.
    Verified,
    /// It is the capture's copy, taken when the trace was decoded.
    Copied,
    /// It is the file as it was last saved before a build that has no checksum.
    Dated,
    /// It is the file as first seen after the capture.
    Unverified,
    /// The file cannot be the compiled text: other captures know it better, or it is newer than its build.
    Outdated,
    /// The capture's lines do not fit the Python file that they name, as when Triton compiled an edited `.ttgir`.
    OtherNumbering,
    /// No text at hand has the compiler's checksum.
    Stale,
}

#[derive(Clone, Debug)]
pub struct SourceFile {
    /// The user's own file.
    pub local: Option<PathBuf>,
    pub copy: Option<PathBuf>,
    pub text: Option<Arc<Text>>,
    pub status: SourceStatus,
    pub is_system: bool,
    pub checksum: Option<[u8; 16]>,
}

impl SourceFile {
    pub fn is_at(&self, path: &Path) -> bool {
        [&self.local, &self.copy].into_iter().flatten().any(|known| known.as_os_str() == path.as_os_str())
    }

    fn digest(&self) -> Option<u64> {
        self.text.as_ref().map(|text| text.digest())
    }

    pub fn is_lost(&self) -> bool {
        matches!(self.status, SourceStatus::Outdated | SourceStatus::OtherNumbering | SourceStatus::Stale)
    }

    fn differs_from(&self, other: &Self) -> bool {
        match (self.digest().zip(other.digest()), self.checksum.zip(other.checksum)) {
            (Some((a, b)), _) => a != b,
            (None, Some((a, b))) => a != b,
            (None, None) => self.is_lost() != other.is_lost(),
        }
    }
}

impl PartialEq for SourceFile {
    fn eq(&self, other: &Self) -> bool {
        self.local == other.local
            && self.copy == other.copy
            && self.digest() == other.digest()
            && self.status == other.status
            && self.is_system == other.is_system
    }
}

#[derive(Debug, Default)]
pub struct SourceFiles {
    pub files: BTreeMap<FileName, SourceFile>,
    /// The user's files are known to be as they were traced.
    pub is_current: bool,
    /// Built when first needed, by when `files` is complete.
    index: OnceLock<Index>,
}

/// Finds a file that another capture spells differently, without a search through thousands of headers.
#[derive(Debug, Default)]
struct Index {
    by_local: FxHashMap<PathBuf, FileName>,
    by_file_name: FxHashMap<String, Vec<FileName>>,
}

impl PartialEq for SourceFiles {
    fn eq(&self, other: &Self) -> bool {
        self.files == other.files && self.is_current == other.is_current
    }
}

impl SourceFiles {
    pub fn is_system(&self, file: &FileName) -> bool {
        self.files.get(file).map_or_else(|| path::is_installed(file), |source| source.is_system)
    }

    /// A file's text as it was compiled.
    pub fn content(&self, file: &FileName) -> Option<Arc<str>> {
        Some(self.files.get(file)?.text.as_ref()?.content().into())
    }

    /// What another capture calls one of this capture's files.
    pub fn counterpart<'a>(&self, file: &FileName, other: &'a Self) -> Option<(&'a FileName, &'a SourceFile)> {
        let local = self.files.get(file).and_then(|source| source.local.as_ref());
        let same_file = || other.files.get_key_value(other.index().by_local.get(local?)?);
        let same_suffix = || {
            let name = other.best_match(file)?;
            // Each must be the other's best match, or a file that one capture lacks would take another's place.
            other.files.get_key_value(name).filter(|_| self.best_match(name) == Some(file))
        };
        other.files.get_key_value(file).or_else(same_file).or_else(same_suffix)
    }

    fn best_match(&self, file: &FileName) -> Option<&FileName> {
        path::best_match(file, self.index().by_file_name.get(path::file_name(file))?)
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| {
            let mut index = Index::default();
            for (name, source) in &self.files {
                if let Some(local) = &source.local {
                    index.by_local.entry(local.clone()).or_insert_with(|| name.clone());
                }
                index.by_file_name.entry(path::file_name(name).to_owned()).or_default().push(name.clone());
            }
            index
        })
    }

    /// Where one of this capture's lines stands in another capture, across the edit between them.
    pub fn translate(&self, place: &RecordedLine, other: &Self, alignments: &AlignmentCache) -> Option<RecordedLine> {
        let own = self.files.get(&place.file)?;
        let (file, theirs) = self.counterpart(&place.file, other)?;
        let line = match (&own.text, &theirs.text) {
            (Some(old), Some(new)) if old.digest() != new.digest() => {
                alignments.align(old, new).map_line(place.line).line()?
            }
            _ if own.differs_from(theirs) => return None,
            _ => place.line,
        };
        Some(RecordedLine { file: file.clone(), line })
    }

    /// Whether nothing shows that the two captures were built from different source.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let mut own = self.files.iter().filter(|(_, source)| !source.is_system);
        own.all(|(name, source)| self.counterpart(name, other).is_none_or(|(_, theirs)| !source.differs_from(theirs)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_turns_out_to_be_a_system_header_has_changed() {
        let own = SourceFile {
            local: None,
            copy: None,
            text: None,
            status: SourceStatus::Copied,
            is_system: false,
            checksum: None,
        };
        assert_ne!(own, SourceFile { is_system: true, ..own.clone() });
    }
}
