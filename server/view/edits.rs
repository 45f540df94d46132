//! Whether a kernel has been edited since its capture. The usual cure changes a declaration or a
//! constant, which has no instruction of its own.

use std::ops::RangeInclusive;

use super::View;
use super::format::short_name;
use crate::select::Evidence;
use crate::source::{Fate, FileName, Line, Place, Text, scan};

impl View<'_> {
    pub fn is_edited(self, evidence: &Evidence) -> bool {
        evidence.sources.files.iter().filter(|(_, source)| !source.is_system).any(|(name, source)| {
            let live = source.local.as_ref().and_then(|local| self.text(local));
            let Some((old, new)) = source.text.as_ref().zip(live).filter(|(old, new)| old.digest() != new.digest())
            else {
                return false;
            };
            let alignment = self.documents.alignments.align(old, &new);
            let changed = (0..=old.last_line().index())
                .map(Line::from_index)
                .filter(|&line| !matches!(alignment.fate(line), Fate::Same(_)));
            spans(evidence, name).any(|lines| alignment.touches(old, &new, &lines))
                || changed.filter_map(|line| scan::defined(old.line(line)?)).any(|constant| uses(evidence, constant))
        })
    }
}

/// The kernel's functions in one file, and its declaration.
fn spans<'a>(evidence: &'a Evidence, file: &'a FileName) -> impl Iterator<Item = RangeInclusive<Line>> + 'a {
    let declaration = evidence.home().filter(|first| first.file == *file).and_then(|first| {
        let (text, named) = (text_of(evidence, file)?, naming_line(evidence, first)?);
        Some(scan::declaration_start(text, named)..=first.line)
    });
    evidence
        .kernel()
        .extent
        .iter()
        .filter(move |(name, _)| name == file)
        .map(|(_, lines)| lines.clone())
        .chain(declaration)
}

fn text_of<'a>(evidence: &'a Evidence, file: &FileName) -> Option<&'a Text> {
    evidence.sources.files.get(file)?.text.as_deref()
}

fn uses(evidence: &Evidence, name: &str) -> bool {
    evidence.sources.files.iter().filter(|(_, source)| !source.is_system).any(|(file, source)| {
        let lines = spans(evidence, file).flat_map(|lines| lines.start().index()..=lines.end().index());
        lines
            .map_while(|index| source.text.as_ref()?.line(Line::from_index(index)))
            .any(|code| scan::words(code).any(|word| word == name))
    })
}

/// The line that holds the kernel's name. Its first instruction lies at the end of its signature, or
/// a little below that.
pub fn naming_line(evidence: &Evidence, first: &Place) -> Option<Line> {
    let (text, name) = (text_of(evidence, &first.file)?, short_name(&evidence.kernel().name));
    let name = name.split('<').next()?.rsplit("::").next()?;
    scan::naming_line(text, name, first.line)
}
