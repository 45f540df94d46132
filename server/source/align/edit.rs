//! Carries an alignment across an edit, without comparing the whole texts again.
//!
//! The edited lines are widened to the unchanged lines around them. That stretch is aligned anew with the old
//! lines that it stood for, and the lines below it only shift. Moved code is out of a stretch's sight, so any
//! sign of it gives `None`, and the whole texts are aligned.

use std::ops::Range;

use rustc_hash::FxHashSet;

use super::{Alignment, LineMapping, Stretch, survivors};
use crate::source::scan::is_statement;
use crate::source::{Line, Text};

impl Alignment {
    /// `self` aligns `old` with the text whose lines had the hashes `before`, and which is now `new`.
    pub(super) fn after_edit(&self, old: &Text, before: &[u64], new: &Text) -> Option<Self> {
        if self.rewritten {
            return None;
        }
        let replaced = self.widened(edited_lines(before, new.hashes()));
        let typed = replaced.start..replaced.end + new.len() - before.len();
        let traced = self.old_lines_of(&replaced)?;

        let old_stretch = Stretch::new(old, traced.clone());
        let new_stretch = Stretch::new(new, typed.clone());
        let mut part = Self::unmatched(old_stretch, new_stretch);
        for (from, to) in part.match_equal_lines(old_stretch, new_stretch) {
            part.match_edited_lines(old_stretch, new_stretch, from, to);
        }

        let shift = |line: Line| match line.index().checked_sub(replaced.end) {
            Some(below) => Line::from_index(typed.end + below),
            None => line,
        };
        let mut mappings = self.mappings.clone();
        if typed.end != replaced.end {
            mappings.iter_mut().for_each(|mapping| *mapping = moved(*mapping, shift));
        }
        for (mapping, &local) in mappings[traced.clone()].iter_mut().zip(&part.mappings) {
            *mapping = moved(local, |line| Line::from_index(typed.start + line.index()));
        }
        let in_old = |origin: &Option<Line>| origin.map(|line| Line::from_index(traced.start + line.index()));
        let typed_origins: Vec<Option<Line>> = part.origins.iter().map(in_old).collect();
        let this = Self {
            mappings,
            origins: [&self.origins[..replaced.start], &typed_origins, &self.origins[replaced.end..]].concat(),
            statements: self.statements,
            survivors: self.survivors - survivors(&self.mappings[traced.clone()], old_stretch) + part.survivors,
            rewritten: false,
        };
        let is_rewritten = this.has_lost_most(|| Stretch::new(new, 0..new.len()).statements());
        (!is_rewritten && !this.misses_a_move(old, new, traced, typed)).then_some(this)
    }

    fn is_unchanged(&self, new: usize) -> bool {
        self.origins[new].is_some_and(|origin| matches!(self.map_line(origin), LineMapping::Same(_)))
    }

    fn widened(&self, mut lines: Range<usize>) -> Range<usize> {
        while lines.start > 0 && !self.is_unchanged(lines.start - 1) {
            lines.start -= 1;
        }
        while lines.end < self.origins.len() && !self.is_unchanged(lines.end) {
            lines.end += 1;
        }
        lines
    }

    /// The old lines that some new ones came from, with the deleted ones around them. It is `None` if they are not
    /// consecutive.
    fn old_lines_of(&self, lines: &Range<usize>) -> Option<Range<usize>> {
        let is_ours = |old: usize| {
            self.mappings
                .get(old)
                .is_some_and(|mapping| mapping.line().is_none_or(|line| lines.contains(&line.index())))
        };
        let origins = || self.origins[lines.clone()].iter().flatten().map(|origin| origin.index());
        let above = lines.start.checked_sub(1).and_then(|above| self.origins[above]);
        let mut start = origins().min().unwrap_or(above.map_or(0, |origin| origin.index() + 1));
        let mut end = start;
        while start > 0 && is_ours(start - 1) {
            start -= 1;
        }
        while is_ours(end) {
            end += 1;
        }
        origins().all(|origin| origin < end).then_some(start..end)
    }

    /// Whether a statement of the edited stretches is unmatched, although each whole text has it just once.
    fn misses_a_move(&self, old: &Text, new: &Text, traced: Range<usize>, typed: Range<usize>) -> bool {
        let is_lost = |&index: &usize| !matches!(self.mappings[index], LineMapping::Same(_));
        let lost = traced.filter(is_lost).filter(|&index| is_statement(old.trimmed(index)));
        let added = typed.filter(|&index| !self.is_unchanged(index) && is_statement(new.trimmed(index)));
        let unmatched: FxHashSet<u64> =
            lost.map(|index| old.hashes()[index]).chain(added.map(|index| new.hashes()[index])).collect();
        let singles = |text: &Text| -> FxHashSet<u64> {
            let mut found: Vec<u64> = text.hashes().iter().copied().filter(|hash| unmatched.contains(hash)).collect();
            found.sort_unstable();
            found.chunk_by(|a, b| a == b).filter(|equal| equal.len() == 1).map(|equal| equal[0]).collect()
        };
        !singles(old).is_disjoint(&singles(new))
    }
}

/// The lines of `before` that are not in the start or the end that it shares with `after`.
fn edited_lines(before: &[u64], after: &[u64]) -> Range<usize> {
    let start = before.iter().zip(after).take_while(|(a, b)| a == b).count();
    let end = before[start..].iter().rev().zip(after[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    start..before.len() - end
}

fn moved(mapping: LineMapping, to: impl Fn(Line) -> Line) -> LineMapping {
    match mapping {
        LineMapping::Same(line) => LineMapping::Same(to(line)),
        LineMapping::Changed(line) => LineMapping::Changed(to(line)),
        LineMapping::Gone => LineMapping::Gone,
    }
}
