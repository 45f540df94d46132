//! Where each line of one text stands in another.
//!
//! Lines are compared without their indentation. A diff gives runs of equal lines, and a run is matched if
//! it holds a statement that is unique in both texts. Such statements also find code that was moved. What is
//! left between the matches is paired by likeness, as edited lines. A number on the wrong line is worse than
//! no number, so a repeated line such as `}` is matched only through its neighbours.

mod cache;
mod edit;

use std::ops::{Range, RangeInclusive};

pub use self::cache::AlignmentCache;
use imara_diff::{Algorithm, Diff, Token};
use rustc_hash::FxHashMap;

use super::scan::{self, is_statement};
use super::{Line, Text};

/// What became of a line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineMapping {
    Same(Line),
    /// Edited, and now here.
    Changed(Line),
    Gone,
}

impl LineMapping {
    pub fn line(self) -> Option<Line> {
        match self {
            Self::Same(line) | Self::Changed(line) => Some(line),
            Self::Gone => None,
        }
    }
}

#[derive(Debug)]
pub struct Alignment {
    /// By old line.
    mappings: Vec<LineMapping>,
    /// By new line.
    origins: Vec<Option<Line>>,
    /// The old text's statements, and how many of them the new one still holds.
    statements: usize,
    survivors: usize,
    rewritten: bool,
}

/// Some consecutive lines of a text, counted from the first of them.
#[derive(Clone, Copy)]
struct Stretch<'a> {
    text: &'a Text,
    first: usize,
    hashes: &'a [u64],
}

impl<'a> Stretch<'a> {
    fn new(text: &'a Text, lines: Range<usize>) -> Self {
        Self { text, first: lines.start, hashes: &text.hashes()[lines] }
    }

    fn len(self) -> usize {
        self.hashes.len()
    }

    fn trimmed(self, index: usize) -> &'a str {
        self.text.trimmed(self.first + index)
    }

    fn statements(self) -> usize {
        (0..self.len()).filter(|&index| is_statement(self.trimmed(index))).count()
    }
}

impl Alignment {
    pub fn new(old: &Text, new: &Text) -> Self {
        let is_equal = old.digest() == new.digest();
        let old = Stretch::new(old, 0..old.len());
        let new = Stretch::new(new, 0..new.len());
        let mut this = Self::unmatched(old, new);
        if is_equal {
            for index in 0..old.len().min(new.len()) {
                this.link(index, index, LineMapping::Same);
            }
            this.survivors = this.statements;
            return this;
        }
        let gaps = this.match_equal_lines(old, new);
        this.rewritten = this.has_lost_most(|| new.statements());
        if this.rewritten {
            this.mappings.fill(LineMapping::Gone);
            this.origins.fill(None);
        } else {
            for (from, to) in gaps {
                this.match_edited_lines(old, new, from, to);
            }
        }
        this
    }

    fn unmatched(old: Stretch<'_>, new: Stretch<'_>) -> Self {
        Self {
            mappings: vec![LineMapping::Gone; old.len()],
            origins: vec![None; new.len()],
            statements: old.statements(),
            survivors: 0,
            rewritten: false,
        }
    }

    /// `new_statements` counts those of the new text.
    fn has_lost_most(&self, new_statements: impl FnOnce() -> usize) -> bool {
        let is_little_of = |statements: usize| self.survivors * 4 < statements;
        // What a short file shares with its edit says too little.
        self.statements > 3 && is_little_of(self.statements) && (self.survivors == 0 || is_little_of(new_statements()))
    }

    pub fn map_line(&self, old: Line) -> LineMapping {
        self.mappings.get(old.index()).copied().unwrap_or(LineMapping::Gone)
    }

    pub fn origin(&self, new: Line) -> Option<Line> {
        self.origins.get(new.index()).copied().flatten()
    }

    /// So little is left that no line is matched at all.
    pub fn is_rewritten(&self) -> bool {
        self.rewritten
    }

    /// The share of the old text's statements that the new one still holds.
    pub fn kept(&self) -> f64 {
        if self.statements == 0 { 1.0 } else { self.survivors as f64 / self.statements as f64 }
    }

    /// Whether a line in this range of the old text changed or went, or code came between them.
    pub fn touches(&self, old: &Text, new: &Text, lines: &RangeInclusive<Line>) -> bool {
        let (LineMapping::Same(first), LineMapping::Same(last)) =
            (self.map_line(*lines.start()), self.map_line(*lines.end()))
        else {
            return true;
        };
        fn code(text: &Text, first: Line, last: Line) -> impl Iterator<Item = u64> {
            let is_code = |&index: &usize| scan::is_code(text.trimmed(index));
            (first.index()..=last.index()).filter(is_code).map(|index| text.hashes()[index])
        }
        !code(old, *lines.start(), *lines.end()).eq(code(new, first, last))
    }

    fn link(&mut self, old: usize, new: usize, map_line: fn(Line) -> LineMapping) {
        self.mappings[old] = map_line(Line::from_index(new));
        self.origins[new] = Some(Line::from_index(old));
    }

    fn is_free(&self, old: usize, new: usize) -> bool {
        self.mappings.get(old) == Some(&LineMapping::Gone) && self.origins.get(new) == Some(&None)
    }

    /// Gives the stretches of the two texts that lie between safely matched runs.
    fn match_equal_lines(&mut self, old: Stretch<'_>, new: Stretch<'_>) -> Vec<(Range<usize>, Range<usize>)> {
        let mut ids: FxHashMap<u64, u32> = FxHashMap::with_capacity_and_hasher(old.len(), Default::default());
        let mut tokens = |stretch: Stretch<'_>| -> Vec<Token> {
            let intern = |&hash: &u64| {
                let next = ids.len() as u32;
                Token(*ids.entry(hash).or_insert(next))
            };
            stretch.hashes.iter().map(intern).collect()
        };
        let before = tokens(old);
        let after = tokens(new);
        // For each distinct line: how often the old text has it, and how often and where the new one.
        let mut seen = vec![(0u32, 0u32, 0usize); ids.len()];
        for token in before.iter() {
            seen[token.0 as usize].0 += 1;
        }
        for (index, token) in after.iter().enumerate() {
            let entry = &mut seen[token.0 as usize];
            entry.1 += 1;
            entry.2 = index;
        }
        let equal = |from: usize, to: usize| before[from] == after[to];
        let unique_match = |from: usize| match seen[before[from].0 as usize] {
            (1, 1, to) if is_statement(old.trimmed(from)) => Some(to),
            _ => None,
        };

        let mut diff = Diff::default();
        diff.compute_with(Algorithm::Histogram, &before, &after, ids.len() as u32);
        let hunks =
            diff.hunks().map(|hunk| (hunk.before.start as usize, hunk.before.end as usize, hunk.after.end as usize));
        let mut gaps = Vec::new();
        let mut doubtful = Vec::new();
        let mut from = 0;
        let mut to = 0;
        let mut gap_start = (0, 0);
        for (run_end, next_from, next_to) in hunks.chain([(old.len(), old.len(), new.len())]) {
            let run = (from..run_end).zip(to..).filter(|&(from, to)| equal(from, to));
            if run.clone().any(|(from, _)| unique_match(from).is_some()) {
                gaps.push((gap_start.0..from, gap_start.1..to));
                gap_start = (run_end, to + run_end - from);
                for (from, to) in run {
                    self.link(from, to, LineMapping::Same);
                }
            } else {
                doubtful.extend(run.map(|(from, to)| (gaps.len(), from, to)));
            }
            from = next_from;
            to = next_to;
        }
        gaps.push((gap_start.0..old.len(), gap_start.1..new.len()));

        // A diff takes moved code for a deletion. Its unique lines find it again, with their neighbours.
        for from in 0..old.len() {
            let Some(to) = unique_match(from).filter(|&to| self.is_free(from, to) && equal(from, to)) else { continue };
            self.link(from, to, LineMapping::Same);
            for step in [-1, 1] {
                let mut from = from.wrapping_add_signed(step);
                let mut to = to.wrapping_add_signed(step);
                while self.is_free(from, to) && equal(from, to) {
                    self.link(from, to, LineMapping::Same);
                    from = from.wrapping_add_signed(step);
                    to = to.wrapping_add_signed(step);
                }
            }
        }
        // A repeated line between edits is itself only if none like it came or went there.
        for group in doubtful.chunk_by(|a, b| a.0 == b.0) {
            let (from, to) = gaps[group[0].0].clone();
            let mut balance: FxHashMap<u32, i64> = FxHashMap::default();
            for token in before[from].iter() {
                *balance.entry(token.0).or_default() += 1;
            }
            for token in after[to].iter() {
                *balance.entry(token.0).or_default() -= 1;
            }
            for &(_, from, to) in group {
                if balance[&before[from].0] == 0 && self.is_free(from, to) {
                    self.link(from, to, LineMapping::Same);
                }
            }
        }
        self.survivors = survivors(&self.mappings, old);
        gaps
    }

    /// Pairs what is left of a gap by likeness, keeping the order.
    fn match_edited_lines(&mut self, old: Stretch<'_>, new: Stretch<'_>, from: Range<usize>, to: Range<usize>) {
        const LOOKAHEAD: usize = 32;
        let gone: Vec<usize> =
            from.filter(|&index| self.mappings[index] == LineMapping::Gone && !old.trimmed(index).is_empty()).collect();
        let added: Vec<usize> =
            to.filter(|&index| self.origins[index].is_none() && !new.trimmed(index).is_empty()).collect();
        if let ([from], [to]) = (&gone[..], &added[..]) {
            return self.link(*from, *to, LineMapping::Changed);
        }
        let mut next = 0;
        for (position, &from) in gone.iter().enumerate() {
            let score = |from: usize, at: usize| likeness(old.trimmed(from), new.trimmed(added[at]));
            let best = (next..added.len()).take(LOOKAHEAD).rev().max_by_key(|&at| score(from, at));
            let unrivalled = |&at: &usize| {
                gone[position + 1..].iter().take(LOOKAHEAD).all(|&later| score(later, at) <= score(from, at))
            };
            // An equal line that is still free was doubted above.
            if let Some(at) = best.filter(|&at| (50..100).contains(&score(from, at))).filter(unrivalled) {
                self.link(from, added[at], LineMapping::Changed);
                next = at + 1;
            }
        }
    }
}

/// How many statements of a stretch are unchanged, given its mappings.
fn survivors(mappings: &[LineMapping], old: Stretch<'_>) -> usize {
    let unchanged = (0..old.len()).filter(|&index| matches!(mappings[index], LineMapping::Same(_)));
    unchanged.filter(|&index| is_statement(old.trimmed(index))).count()
}

/// The percentage of two lines that lies in their common start and end.
fn likeness(a: &str, b: &str) -> usize {
    let start = a.bytes().zip(b.bytes()).take_while(|(a, b)| a == b).count();
    let end = a.bytes().rev().zip(b.bytes().rev()).take_while(|(a, b)| a == b).count();
    200 * (start + end).min(a.len()).min(b.len()) / (a.len() + b.len()).max(1)
}

#[cfg(test)]
mod tests;
