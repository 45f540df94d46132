//! Recorded lines and live lines, in both directions.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::page::Span;
use super::{Missing, advice, words};
use crate::capture::RowIndex;
use crate::gpu::Cycles;
use crate::source::{Alignment, Fate, FileName, Line, Place, Text};
use crate::workspace::documents::Documents;
use crate::workspace::sources::{Source, Trust};
use crate::workspace::{Evidence, Shown, Snapshot};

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

/// Says which kernel is meant.
#[derive(Clone, Debug, Default)]
pub struct Focus {
    pub kernel: Option<String>,
    pub path: Option<PathBuf>,
    pub line: Option<Line>,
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
        self.rows(evidence).iter().map(|&row| evidence.loaded.capture.code.rows[row].cost()).sum()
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
        Some(self.documents.align(source.text.as_ref()?, &*self.text(path)?))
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
        words::clip(&Place { file: place.file.clone(), line }.to_string(), 80)
    }

    pub fn link(self, evidence: &Evidence, place: &Place) -> Span {
        Span::Place(self.name(evidence, place), self.position(evidence, place))
    }

    /// The traced text of a line.
    pub fn quote(self, evidence: &Evidence, place: &Place) -> Option<String> {
        let text = evidence.sources.files.get(&place.file)?.text.as_ref()?;
        Some(words::clip(text.line(place.line)?.trim(), 72)).filter(|line| !line.is_empty())
    }

    /// The kernels that have something to say about a line: those of the newest run first, then the
    /// one in which it weighs most.
    pub fn kernels_at(self, at: &Position) -> Vec<&'a Shown> {
        let is_marked = |shown: &Shown| {
            let has_scope = |evidence: &Evidence| !super::hover::scopes::at(self, evidence, at).is_empty();
            let has_access = |evidence: &Evidence| !super::accesses::recorded_at(self, evidence, at).is_empty();
            shown.scopes.as_ref().is_some_and(has_scope) || shown.accesses.as_ref().is_some_and(has_access)
        };
        let weigh = |shown: &'a Shown| {
            let origin = self.origin(&shown.costs, at);
            let has_changed = shown
                .comparison
                .as_ref()
                .is_some_and(|comparison| origin.places.iter().any(|place| comparison.diff.at(place).is_some()));
            let (total, timing) = (origin.total(&shown.costs), shown.costs.timing());
            let weight = timing.kernel.share(total) + timing.covered_share(timing.caused(&origin.rows(&shown.costs)));
            (total.0 > 0 || has_changed || is_marked(shown)).then_some((shown, weight))
        };
        let mut kernels: Vec<(&Shown, f64)> = self.kernels().filter_map(weigh).collect();
        kernels.sort_by(|a, b| a.0.run_rank.cmp(&b.0.run_rank).then(b.1.total_cmp(&a.1)));
        kernels.into_iter().map(|(shown, _)| shown).collect()
    }

    /// The kernel named, or the one that weighs most on the line, or the nearest in the file, or the first.
    pub fn focus(self, focus: &Focus) -> Result<&'a Shown, Missing> {
        let named = || self.snapshot.kernel(focus.kernel.as_ref()?);
        let at = focus.path.clone().map(|path| Position { path, line: focus.line.unwrap_or(Line::FIRST) });
        let on_line = || self.kernels_at(at.as_ref()?).first().copied();
        let nearest = || {
            let at = at.as_ref()?;
            let distance = |shown: &Shown| {
                self.origins(&shown.costs, &at.path).keys().map(|line| line.get().abs_diff(at.line.get())).min()
            };
            self.kernels()
                .filter_map(|shown| Some((shown, distance(shown)?)))
                .min_by_key(|(_, distance)| *distance)
                .map(|(shown, _)| shown)
        };
        named().or_else(on_line).or_else(nearest).or_else(|| self.kernels().next()).ok_or_else(|| self.nothing())
    }

    /// Why no kernel is shown.
    pub fn nothing(self) -> Missing {
        Missing::new(match self.snapshot.problems.first() {
            _ if self.snapshot.is_loading => "Captures are still loading.".to_owned(),
            Some(problem) => words::plain(&format!("No usable capture. {problem}")),
            None => format!("No capture was found. {}", advice::CAPTURE),
        })
    }
}
