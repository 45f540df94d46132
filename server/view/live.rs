//! Recorded lines and live lines, in both directions.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Missing, advice, format};
use crate::gpu::Cycles;
use crate::select::{Evidence, Shown};
use crate::source::{Alignment, Fate, FileName, Line, Place, Source, Text, Trust};
use crate::trace::RowIndex;
use crate::workspace::Snapshot;
use crate::workspace::documents::Documents;

/// What is known, seen through the documents as they are now.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub snapshot: &'a Snapshot,
    pub documents: &'a Documents,
}

/// A line of a file on this computer, as it is now.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub path: PathBuf,
    pub line: Line,
}

/// The recorded lines behind one live line. There are several when a capture spells one file in
/// several ways.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    pub places: Vec<Place>,
    pub is_edited: bool,
}

impl Origin {
    pub fn rows(&self, evidence: &Evidence) -> Vec<RowIndex> {
        let lines = self.places.iter().filter_map(|place| evidence.kernel().lines.get(place));
        let mut rows: Vec<RowIndex> = lines.flat_map(|line| line.rows.iter().copied()).collect();
        rows.sort_unstable();
        rows.dedup();
        rows
    }

    pub fn total(&self, evidence: &Evidence) -> Cycles {
        self.rows(evidence).iter().map(|&row| evidence.code().rows[row].cost()).sum()
    }
}

impl<'a> View<'a> {
    /// Without those that a newer capture shows under another name.
    pub fn kernels(self) -> impl Iterator<Item = &'a Shown> + Clone {
        self.snapshot.kernels.iter().filter(|shown| !shown.is_superseded)
    }

    pub fn text(self, path: &Path) -> Option<Arc<Text>> {
        self.documents.get(path).map(|document| document.text).or_else(|| self.snapshot.files.saved.get(path).cloned())
    }

    fn align(self, source: &Source, path: &Path) -> Option<Arc<Alignment>> {
        Some(self.documents.alignments.align(source.text.as_ref()?, &*self.text(path)?))
    }

    /// The capture's files that `path` holds.
    pub fn sources_at<'e>(self, evidence: &'e Evidence, path: &Path) -> Vec<(&'e FileName, &'e Source)> {
        evidence.sources.files.iter().filter(|(_, source)| self.snapshot.files.holds(path, source)).collect()
    }

    pub fn alignments<'e>(self, evidence: &'e Evidence, path: &Path) -> Vec<(&'e FileName, Arc<Alignment>)> {
        self.sources_at(evidence, path)
            .into_iter()
            .filter_map(|(name, source)| Some((name, self.align(source, path)?)))
            .collect()
    }

    /// `None` when the line is gone, or its file is nowhere to be found.
    pub fn position(self, evidence: &Evidence, place: &Place) -> Option<Position> {
        let source = evidence.sources.files.get(&place.file)?;
        let path = self.snapshot.files.path(source)?;
        Some(Position { path: path.to_owned(), line: self.align(source, path)?.fate(place.line).line()? })
    }

    /// The line's number in one particular file, which may be a source copy.
    pub fn line_in(self, evidence: &Evidence, place: &Place, path: &Path) -> Option<Line> {
        let source =
            evidence.sources.files.get(&place.file).filter(|source| self.snapshot.files.holds(path, source))?;
        self.align(source, path)?.fate(place.line).line()
    }

    pub fn origin(self, evidence: &Evidence, at: &Position) -> Origin {
        let mut origin = Origin::default();
        for (file, alignment) in self.alignments(evidence, &at.path) {
            if let Some(line) = alignment.origin(at.line) {
                origin.is_edited |= matches!(alignment.fate(line), Fate::Changed(_));
                origin.places.push(Place { file: file.clone(), line });
            }
        }
        origin
    }

    /// Every live line of a file that has instructions.
    pub fn origins(self, evidence: &Evidence, path: &Path) -> BTreeMap<Line, Origin> {
        self.origins_among(evidence, path, |_| true)
    }

    pub fn origins_among(
        self,
        evidence: &Evidence,
        path: &Path,
        keep: impl Fn(&Line) -> bool,
    ) -> BTreeMap<Line, Origin> {
        let mut origins: BTreeMap<Line, Origin> = BTreeMap::new();
        for (file, alignment) in self.alignments(evidence, path) {
            for (place, _) in evidence.kernel().lines.range(Place::all_of(file)) {
                let fate = alignment.fate(place.line);
                let Some(line) = fate.line().filter(&keep) else { continue };
                let origin = origins.entry(line).or_default();
                origin.is_edited |= matches!(fate, Fate::Changed(_));
                origin.places.push(place.clone());
            }
        }
        origins
    }

    /// Why a capture that names this file puts no number on it.
    pub fn unplaceable(self, source: &Source, path: &Path) -> Option<&'static str> {
        if source.trust == Trust::Stale {
            return Some(advice::STALE);
        }
        self.align(source, path)?.is_rewritten().then_some(advice::REWRITTEN)
    }

    /// `file:line`, with the line as it is now where that is known.
    pub fn name(self, evidence: &Evidence, place: &Place) -> String {
        let line = self.position(evidence, place).map_or(place.line, |position| position.line);
        format::clip(&Place { file: place.file.clone(), line }.to_string(), 80)
    }

    /// The traced text of a line.
    pub fn quote(self, evidence: &Evidence, place: &Place) -> Option<String> {
        let text = evidence.sources.files.get(&place.file)?.text.as_ref()?;
        Some(format::clip(text.line(place.line)?.trim(), 72)).filter(|line| !line.is_empty())
    }

    /// Why no kernel is shown.
    pub fn nothing(self) -> Missing {
        Missing::new(match self.snapshot.problems.first() {
            _ if self.snapshot.is_loading => "Captures are still loading.".to_owned(),
            Some(problem) => format::plain(&format!("No usable capture. {problem}")),
            None => format!("No capture was found. {}", advice::CAPTURE),
        })
    }
}
