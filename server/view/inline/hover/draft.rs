//! Fits what there is to say about a line into a hover. An editor shows about twelve lines before it scrolls.

use crate::text::page::{self, Page, Span, Table};

/// With the editor's row of links, the lead fills eight lines.
const LEAD_ROWS: usize = 7;
/// Blank lines and the row of links count too.
const ALL_ROWS: usize = 24;
/// A longer line counts as wrapped.
const COLUMNS: usize = 100;

/// The hover's blocks, in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Section {
    /// Why the line costs what it does, then any flaw with its cure. What does not fit moves to the facts.
    Lead,
    Lanes,
    Facts,
    Instructions,
    /// Where the figures are from.
    Origin,
}

/// What is needed least is left out first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    Must,
    High,
    Medium,
    Low,
}

struct Entry {
    section: Section,
    need: Need,
    /// They stay or go together.
    lines: Vec<Vec<Span>>,
    table: Table,
}

impl Entry {
    fn rows(&self) -> usize {
        let rows = |line: &Vec<Span>| page::plain(line).chars().count().div_ceil(COLUMNS);
        self.lines.iter().map(rows).sum::<usize>() + self.table.rows.len()
    }
}

#[derive(Default)]
pub struct Draft {
    entries: Vec<Entry>,
    /// The hovered file's name. Its lines are called `line 39`.
    own_file: Option<String>,
}

impl Draft {
    pub fn new(own_file: Option<String>) -> Self {
        Self { entries: Vec::new(), own_file }
    }

    /// Adds lines that make sense only together.
    pub fn add(&mut self, section: Section, need: Need, lines: impl IntoIterator<Item = Vec<Span>>) {
        let mut lines: Vec<Vec<Span>> = lines.into_iter().collect();
        if let Some(file) = &self.own_file {
            for span in lines.iter_mut().flatten() {
                if let Span::Text(text) | Span::Link(text, _) = span {
                    *text = without_file(text, file);
                }
            }
        }
        if !lines.is_empty() {
            self.entries.push(Entry { section, need, lines, table: Table::default() });
        }
    }

    pub fn lead(&mut self, need: Need, line: Vec<Span>) {
        self.add(Section::Lead, need, [line]);
    }

    pub fn fact(&mut self, need: Need, line: Vec<Span>) {
        self.add(Section::Facts, need, [line]);
    }

    /// A section has room for one.
    pub fn table(&mut self, section: Section, need: Need, table: Table) {
        if !table.rows.is_empty() && self.entries.iter().all(|entry| entry.section != section) {
            self.entries.push(Entry { section, need, lines: Vec::new(), table });
        }
    }

    /// The lead is the page's first block.
    pub fn finish(mut self) -> Option<Page> {
        if self.entries.iter().all(|entry| entry.section != Section::Lead) {
            self.entries.iter_mut().find(|entry| !entry.lines.is_empty())?.section = Section::Lead;
        }
        let mut entries: Vec<(usize, Entry)> = self.entries.into_iter().enumerate().collect();
        entries.sort_by_key(|(_, entry)| entry.need);
        let mut rows = 0;
        for (_, entry) in entries.iter_mut().filter(|(_, entry)| entry.section == Section::Lead) {
            if rows == 0 || rows + entry.rows() <= LEAD_ROWS {
                rows += entry.rows();
            } else {
                entry.section = Section::Facts;
            }
        }
        let mut free = ALL_ROWS.saturating_sub(rows + 1);
        let mut begun = vec![Section::Lead];
        entries.retain(|(_, entry)| {
            let rows = entry.rows() + usize::from(!begun.contains(&entry.section));
            if entry.section != Section::Lead && rows <= free {
                free -= rows;
                begun.push(entry.section);
                return true;
            }
            entry.section == Section::Lead
        });
        entries.sort_by_key(|(index, entry)| (entry.section, *index));
        let mut page = Page::default();
        for block in entries.chunk_by(|(_, a), (_, b)| a.section == b.section) {
            page.paragraph(block.iter().flat_map(|(_, entry)| entry.lines.clone()));
            page.table(block[0].1.table.clone());
        }
        Some(page)
    }
}

/// Turns each `file:39` into `line 39`.
fn without_file(text: &str, file: &str) -> String {
    let mut short = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once(&format!("{file}:")) {
        short += before;
        let starts_word = short.chars().next_back().is_none_or(|c| c == ' ' || c == '(');
        if starts_word && after.starts_with(|c: char| c.is_ascii_digit()) {
            short += "line ";
        } else {
            short += &format!("{file}:");
        }
        rest = after;
    }
    short + rest
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::page::spans;

    #[test]
    fn what_is_needed_most_stays_and_keeps_its_order() {
        let mut draft = Draft::default();
        for index in 0..40 {
            draft.lead(if index % 8 == 7 { Need::Must } else { Need::Low }, spans![index.to_string()]);
        }
        let text = draft.finish().unwrap().plain();
        assert!(text.starts_with("0\n1\n7\n15\n23\n31\n39\n\n2\n3\n"), "{text}");
        assert_eq!(text.lines().count(), ALL_ROWS - 1);
    }

    #[test]
    fn only_the_hovered_file_loses_its_name() {
        assert_eq!(without_file("k.h:3, block.h:4 (k.h:5) k.h: no", "k.h"), "line 3, block.h:4 (line 5) k.h: no");
    }
}
