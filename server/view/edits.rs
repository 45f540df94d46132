//! Whether a kernel has been edited since its capture. The usual cure changes a declaration or a
//! constant, which has no instruction of its own.

use std::ops::RangeInclusive;

use super::View;
use crate::kernel::capture::KernelCapture;
use crate::source::{FileName, Line, LineMapping, RecordedLine, Text, scan};
use crate::text::format::short_name;

impl View<'_> {
    pub fn is_edited(self, capture: &KernelCapture) -> bool {
        capture.sources.files.iter().filter(|(_, source)| !source.is_system).any(|(name, source)| {
            let live = source.local.as_ref().and_then(|local| self.text(local));
            let Some((old, new)) = source.text.as_ref().zip(live).filter(|(old, new)| old.digest() != new.digest())
            else {
                return false;
            };
            let alignment = self.documents.alignments.align(old, &new);
            let changed = (0..=old.last_line().index())
                .map(Line::from_index)
                .filter(|&line| !matches!(alignment.map_line(line), LineMapping::Same(_)));
            spans(capture, name).any(|lines| alignment.touches(old, &new, &lines))
                || changed.filter_map(|line| scan::defined(old.line(line)?)).any(|constant| uses(capture, constant))
        })
    }
}

/// The kernel's functions in one file, and its declaration.
fn spans<'a>(capture: &'a KernelCapture, file: &'a FileName) -> impl Iterator<Item = RangeInclusive<Line>> + 'a {
    let declaration = capture.home().filter(|first| first.file == *file).and_then(|first| {
        // An assembly function starts at its label, which can lie well above its first instruction.
        if capture.placement.assembly.is_some() {
            let (next, _) = capture.placement.lines.range(first..).next()?;
            return Some(first.line..=next.line);
        }
        let text = text_of(capture, file)?;
        let named = naming_line(capture, first)?;
        Some(scan::declaration_start(text, named)..=first.line)
    });
    capture
        .placement
        .extent
        .iter()
        .filter(move |(name, _)| name == file)
        .map(|(_, lines)| lines.clone())
        .chain(declaration)
}

fn text_of<'a>(capture: &'a KernelCapture, file: &FileName) -> Option<&'a Text> {
    capture.sources.files.get(file)?.text.as_deref()
}

fn uses(capture: &KernelCapture, name: &str) -> bool {
    capture.sources.files.iter().filter(|(_, source)| !source.is_system).any(|(file, source)| {
        let lines = spans(capture, file).flat_map(|lines| lines.start().index()..=lines.end().index());
        lines
            .map_while(|index| source.text.as_ref()?.line(Line::from_index(index)))
            .any(|code| scan::words(code).any(|word| word == name))
    })
}

/// The line that holds the kernel's name. Its first instruction lies at the end of its signature, or
/// a little below that.
pub fn naming_line(capture: &KernelCapture, first: &RecordedLine) -> Option<Line> {
    let text = text_of(capture, &first.file)?;
    let name = short_name(&capture.kernel().name);
    let name = name.split('<').next()?.rsplit("::").next()?;
    scan::naming_line(text, name, first.line)
}
