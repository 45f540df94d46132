//! Recorded lines and live lines, in both directions.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use super::Missing;
use super::words::advice;
use crate::gpu::Cycles;
use crate::kernel::capture::KernelCapture;
use crate::kernel::profile::KernelProfile;
use crate::source::{
    Alignment, FileName, Line, LineMapping, LiveLine, RecordedLine, SourceFile, SourceStatus, Text, path,
};
use crate::text::format;
use crate::trace::RowIndex;
use crate::workspace::Snapshot;
use crate::workspace::documents::Documents;

/// What is known, seen through the documents as they are now.
#[derive(Clone, Copy)]
pub struct View<'a> {
    pub snapshot: &'a Snapshot,
    pub documents: &'a Documents,
}

/// The recorded lines behind one live line. There are several when a capture spells one file in
/// several ways.
#[derive(Clone, Debug, Default)]
pub struct RecordedOrigin {
    pub places: Vec<RecordedLine>,
    pub is_edited: bool,
}

impl RecordedOrigin {
    pub fn rows(&self, capture: &KernelCapture) -> Vec<RowIndex> {
        let lines = self.places.iter().filter_map(|place| capture.placement.lines.get(place));
        let mut rows: Vec<RowIndex> = lines.flat_map(|line| line.rows.iter().copied()).collect();
        rows.sort_unstable();
        rows.dedup();
        rows
    }

    pub fn total(&self, capture: &KernelCapture) -> Cycles {
        self.rows(capture).iter().map(|&row| capture.code().cost(row)).sum()
    }
}

fn add_origin(origins: &mut BTreeMap<Line, RecordedOrigin>, alignment: &Alignment, place: &RecordedLine) {
    let mapping = alignment.map_line(place.line);
    let Some(line) = mapping.line() else { return };
    let origin = origins.entry(line).or_default();
    origin.is_edited |= matches!(mapping, LineMapping::Changed(_));
    origin.places.push(place.clone());
}

impl<'a> View<'a> {
    /// Without those that a newer capture shows under another name.
    pub fn kernels(self) -> impl Iterator<Item = &'a KernelProfile> + Clone {
        self.snapshot.kernels.iter().filter(|profile| !profile.is_superseded)
    }

    /// The kernels that may have lines in a file.
    pub fn kernels_in(self, path: &Path) -> impl Iterator<Item = &'a KernelProfile> + use<'a> {
        let kernels = self.snapshot.assemblies.get(path).map_or(&self.snapshot.kernels, |file| &file.kernels);
        kernels.iter().filter(|profile| !profile.is_superseded)
    }

    /// A kernel on the lines of a file.
    pub fn in_file(self, profile: &'a KernelProfile, path: &Path) -> &'a KernelProfile {
        self.kernels_in(path).find(|other| other.id == profile.id).unwrap_or(profile)
    }

    pub fn text(self, path: &Path) -> Option<Arc<Text>> {
        let assembly = || self.snapshot.assemblies.get(path).map(|file| &file.text);
        let saved = || assembly().or_else(|| self.snapshot.files.saved.get(path)).cloned();
        self.documents.get(path).map(|document| document.text).or_else(saved)
    }

    fn align(self, source: &SourceFile, path: &Path) -> Option<Arc<Alignment>> {
        Some(self.documents.alignments.align(source.text.as_ref()?, &*self.text(path)?))
    }

    /// The capture's files that `path` holds.
    pub fn sources_at<'e>(self, capture: &'e KernelCapture, path: &Path) -> Vec<(&'e FileName, &'e SourceFile)> {
        capture.sources.files.iter().filter(|(_, source)| self.snapshot.files.holds(path, source)).collect()
    }

    pub fn alignments<'e>(self, capture: &'e KernelCapture, path: &Path) -> Vec<(&'e FileName, Arc<Alignment>)> {
        self.sources_at(capture, path)
            .into_iter()
            .filter_map(|(name, source)| Some((name, self.align(source, path)?)))
            .collect()
    }

    /// `None` when the line is gone, or its file is nowhere to be found.
    pub fn live_line(self, capture: &KernelCapture, place: &RecordedLine) -> Option<LiveLine> {
        let source = capture.sources.files.get(&place.file)?;
        let path = self.snapshot.files.path(source)?;
        Some(LiveLine { path: path.to_owned(), line: self.align(source, path)?.map_line(place.line).line()? })
    }

    /// The line's number in one particular file, which may be a source copy.
    pub fn line_in(self, capture: &KernelCapture, place: &RecordedLine, path: &Path) -> Option<Line> {
        let source = capture.sources.files.get(&place.file).filter(|source| self.snapshot.files.holds(path, source))?;
        self.align(source, path)?.map_line(place.line).line()
    }

    pub fn origin(self, capture: &KernelCapture, at: &LiveLine) -> RecordedOrigin {
        let mut origin = RecordedOrigin::default();
        for (file, alignment) in self.alignments(capture, &at.path) {
            if let Some(line) = alignment.origin(at.line) {
                origin.is_edited |= matches!(alignment.map_line(line), LineMapping::Changed(_));
                origin.places.push(RecordedLine { file: file.clone(), line });
            }
        }
        origin
    }

    /// Every live line of a file that has instructions.
    pub fn origins(self, capture: &KernelCapture, path: &Path) -> BTreeMap<Line, RecordedOrigin> {
        let mut origins: BTreeMap<Line, RecordedOrigin> = BTreeMap::new();
        for (file, alignment) in self.alignments(capture, path) {
            for (place, _) in capture.placement.lines.range(RecordedLine::all_of(file)) {
                add_origin(&mut origins, &alignment, place);
            }
        }
        origins
    }

    /// The same for a few live lines, without a look at the others.
    pub fn origins_among(
        self,
        capture: &KernelCapture,
        path: &Path,
        lines: &BTreeSet<Line>,
    ) -> BTreeMap<Line, RecordedOrigin> {
        let mut origins: BTreeMap<Line, RecordedOrigin> = BTreeMap::new();
        for (file, alignment) in self.alignments(capture, path) {
            for line in lines.iter().filter_map(|&line| alignment.origin(line)) {
                let place = RecordedLine { file: file.clone(), line };
                if capture.placement.lines.contains_key(&place) {
                    add_origin(&mut origins, &alignment, &place);
                }
            }
        }
        origins
    }

    /// Why a capture that names this file puts no number on it.
    pub fn unplaceable(self, source: &SourceFile, path: &Path) -> Option<&'static str> {
        match source.status {
            SourceStatus::Stale => Some(advice::STALE),
            SourceStatus::OtherNumbering => Some(advice::OTHER_NUMBERING),
            _ => self.align(source, path)?.is_rewritten().then_some(advice::REWRITTEN),
        }
    }

    /// Whether there is a file in which the line is, or was before an edit.
    pub fn has_file_of(self, capture: &KernelCapture, place: &RecordedLine) -> bool {
        let source = capture.sources.files.get(&place.file);
        source.is_some_and(|source| source.text.is_some() && self.snapshot.files.path(source).is_some())
    }

    /// `file:line`, with the line as it is now where that is known. A deleted line's number is another's by now.
    pub fn name(self, capture: &KernelCapture, place: &RecordedLine) -> String {
        let is_traced = || capture.sources.files.get(&place.file)?.text.as_ref()?.line(place.line);
        let line = match self.live_line(capture, place) {
            Some(live_line) => live_line.line,
            None if self.has_file_of(capture, place) && is_traced().is_some() => {
                return format!("old line {} of {}", place.line, format::clip(path::file_name(&place.file), 64));
            }
            None => place.line,
        };
        format::clip(&RecordedLine { file: place.file.clone(), line }.to_string(), 80)
    }

    /// An instruction's line in an open assembly file.
    pub fn in_assembly(self, profile: &KernelProfile, row: RowIndex) -> Option<LiveLine> {
        let all = self.snapshot.assemblies.values().flat_map(|file| &file.kernels);
        all.filter(|other| other.id == profile.id)
            .find_map(|other| self.live_line(&other.costs, other.costs.placement.in_assembly(row)?.outermost()?))
    }

    /// The traced text of a line.
    pub fn quote(self, capture: &KernelCapture, place: &RecordedLine) -> Option<String> {
        let text = capture.sources.files.get(&place.file)?.text.as_ref()?;
        Some(format::clip(text.line(place.line)?.trim(), 72)).filter(|line| !line.is_empty())
    }

    /// Why no kernel is shown.
    pub fn nothing(self) -> Missing {
        Missing::new(match self.snapshot.problems.first() {
            _ if self.snapshot.is_loading => "Captures are still loading.".to_owned(),
            Some(problem) => format::plain(&format!("No usable capture. {problem}")),
            None => format!("No capture was found. {}", advice::capture()),
        })
    }
}
