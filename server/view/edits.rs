//! Whether a kernel has been edited since its capture. The usual cure changes a declaration or a
//! constant, which has no instruction of its own.

use std::ops::RangeInclusive;

use super::View;
use super::words::short_name;
use crate::source::{Fate, FileName, Line, Place, Text};
use crate::workspace::Evidence;

impl View<'_> {
    pub fn is_edited(self, evidence: &Evidence) -> bool {
        evidence.sources.files.iter().filter(|(_, source)| !source.is_system).any(|(name, source)| {
            let live = source.local.as_ref().and_then(|local| self.text(local));
            let Some((old, new)) = source.text.as_ref().zip(live).filter(|(old, new)| old.digest() != new.digest())
            else {
                return false;
            };
            let alignment = self.documents.align(old, &new);
            let changed = (0..=old.last_line().index())
                .map(Line::from_index)
                .filter(|&line| !matches!(alignment.fate(line), Fate::Same(_)));
            spans(evidence, name).any(|lines| alignment.touches(old, &new, &lines))
                || changed.filter_map(|line| defined(old.line(line)?)).any(|constant| uses(evidence, constant))
        })
    }
}

/// The kernel's functions in one file, and its declaration.
fn spans<'a>(evidence: &'a Evidence, file: &'a FileName) -> impl Iterator<Item = RangeInclusive<Line>> + 'a {
    let declaration = evidence.home().filter(|first| first.file == *file).and_then(|first| {
        let (text, named) = (text_of(evidence, file)?, naming_line(evidence, first)?);
        let is_attribute = |line: &Line| {
            text.line(*line).is_some_and(|code| {
                ["template", "@", "__", "extern"].iter().any(|start| code.trim_start().starts_with(start))
                    && !code.trim_end().ends_with(['}', ';'])
            })
        };
        Some(
            (0..named.index()).rev().map(Line::from_index).take_while(is_attribute).last().unwrap_or(named)
                ..=first.line,
        )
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

fn words(code: &str) -> impl DoubleEndedIterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The name that a line outside any function gives a value to.
fn defined(code: &str) -> Option<&str> {
    match code.trim_start().strip_prefix("#define") {
        Some(rest) => words(rest).next(),
        None if code.starts_with([' ', '\t', '/', '#']) => None,
        None => {
            words(code.split_once('=')?.0.split(": ").next().filter(|before| !before.contains(['(', '<']))?).next_back()
        }
    }
}

fn uses(evidence: &Evidence, name: &str) -> bool {
    evidence.sources.files.iter().filter(|(_, source)| !source.is_system).any(|(file, source)| {
        let lines = spans(evidence, file).flat_map(|lines| lines.start().index()..=lines.end().index());
        lines
            .map_while(|index| source.text.as_ref()?.line(Line::from_index(index)))
            .any(|code| words(code).any(|word| word == name))
    })
}

/// The line that holds the kernel's name. Its first instruction lies at the end of its signature, or
/// a little below that.
pub fn naming_line(evidence: &Evidence, first: &Place) -> Option<Line> {
    const MOST_LINES: usize = 48;
    let (text, name) = (text_of(evidence, &first.file)?, short_name(&evidence.kernel().name));
    let name = name.split('<').next()?.rsplit("::").next()?;
    let names_it = |line: &Line| {
        let code = text.line(*line).and_then(|code| code.split("//").next()).unwrap_or("");
        code.match_indices('(').any(|(at, _)| words(&code[..at]).next_back() == Some(name))
    };
    (0..=first.line.index()).rev().take(MOST_LINES).map(Line::from_index).find(names_it)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constants_are_found_in_cpp_and_python() {
        let lines = [
            "#define PAD 0",
            "constexpr int TILE = 32;",
            "BLOCK: tl.constexpr = 64",
            "  int local = 1;",
            "void f(int a = 1) {",
            "// a = b",
        ];
        assert_eq!(lines.map(defined), [Some("PAD"), Some("TILE"), Some("BLOCK"), None, None, None]);
    }
}
