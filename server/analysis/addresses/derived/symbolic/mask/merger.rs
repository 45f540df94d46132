//! Keeps the masks of a loop small when its lanes leave at passes that are not known.
//!
//! Each pass adds a condition to EXEC. But the masks ask only whether a lane left in any earlier pass, so one
//! condition can stand for two of those, and nothing is lost.

use std::rc::Rc;

use super::{Condition, Mask, MaskWord, TruthTable, Variable};

/// One condition that is defined by two others.
pub struct Merger {
    parts: [Rc<Condition>; 2],
    /// The merged condition's value. Bit 0 of the index is the first part's value, and bit 1 the second's.
    values: [bool; 4],
    merged: Rc<Condition>,
}

impl Merger {
    /// Merges the two oldest outcomes of a test that EXEC holds three times. The newest stays apart, since
    /// registers were written under the mask from before it.
    pub fn find(exec: &Mask) -> Option<Self> {
        exec.0.iter().filter(|word| word.variables().len() >= 3).find_map(|word| {
            let variables = word.variables();
            let mut by_test: Vec<usize> = (0..variables.len()).filter(|&at| !variables[at].is_uniform()).collect();
            by_test.sort_by_key(|&at| (variables[at].condition.row, variables[at].condition.serial));
            let mut repeats =
                by_test.windows(3).filter(|at| variables[at[0]].condition.row == variables[at[2]].condition.row);
            repeats.find_map(|at| Self::of(word, [at[0], at[1]]))
        })
    }

    /// `None` when the word tells more than two cases of the pair apart.
    fn of(word: &MaskWord, pair: [usize; 2]) -> Option<Self> {
        let values = [0, 1, 2, 3].map(|case| !rows_in_case(word, pair, case).eq(rows_in_case(word, pair, 0)));
        let parts = pair.map(|at| word.variables()[at].condition.clone());
        let partition = parts[0].partition.meet(&parts[1].partition);
        let merged = Rc::new(Condition { partition, guard: parts[1].guard.clone(), outcome: None.into(), ..*parts[1] });
        let merger = Self { parts, values, merged };
        merger.rewritten(word).is_some().then_some(merger)
    }

    /// A word that needs the parts keeps them. It stays true, and only loses its tie to the other words.
    pub fn apply(&self, word: &mut MaskWord) {
        if let Some(rewritten) = self.rewritten(word) {
            *word = rewritten;
        }
    }

    fn rewritten(&self, word: &MaskWord) -> Option<MaskWord> {
        let variables = word.variables();
        let position = |part| variables.iter().position(|variable| Rc::ptr_eq(&variable.condition, part));
        let pair = [position(&self.parts[0])?, position(&self.parts[1])?];
        let first_lane = variables[pair[0]].first_lane;
        let case_of = |value: bool| self.values.iter().position(|&other| other == value);
        let when = [case_of(false)?, case_of(true)?];
        let rows = |case: usize| rows_in_case(word, pair, case);
        let needs_only_merged = (0..4).all(|case| rows(case).eq(rows(when[usize::from(self.values[case])])));
        if !needs_only_merged || variables[pair[1]].first_lane != first_lane {
            return None;
        }
        let others = (0..variables.len()).filter(|at| !pair.contains(at)).map(|at| variables[at].clone());
        let variables = others.chain([Variable { condition: self.merged.clone(), first_lane }]).collect();
        Some(TruthTable { variables, rows: rows(when[0]).chain(rows(when[1])).collect() }.into_word())
    }
}

/// The rows in which a pair of variables has the two bits of `case`.
fn rows_in_case(word: &MaskWord, [a, b]: [usize; 2], case: usize) -> impl Iterator<Item = u32> {
    let rows = word.rows().iter().enumerate();
    rows.filter(move |(row, _)| (row >> a & 1) | (row >> b & 1) << 1 == case).map(|(_, bits)| *bits)
}
