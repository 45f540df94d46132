//! Makes what a loop changes unknown, so that one pass stands for any.
//!
//! A register that moves alike in all lanes keeps its pattern and gains an unknown, which is as well aligned as its
//! steps. Of any other that changes, nothing stays known. When a pass from there ends within what it began with, so
//! do all later ones.

use rustc_hash::FxHashMap;

use super::{Machine, Snapshot};
use crate::analysis::addresses::derived::symbolic::mask::MaskWord;
use crate::analysis::addresses::derived::symbolic::partition::Partition;
use crate::analysis::addresses::derived::symbolic::registers::{VectorRegister, Word};
use crate::analysis::addresses::derived::symbolic::value::{SymbolKind, Value};
use crate::gpu::Register;
use crate::trace::RowIndex;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Place {
    Register(Register),
    Stack(u32),
}

/// What has been made unknown in one loop.
#[derive(Default)]
pub struct Widening {
    /// The bits that the unknown of each place can have.
    steps: FxHashMap<Place, u32>,
    has_grown: bool,
}

impl Widening {
    fn value(&mut self, place: Place, earlier: &Value, now: &Value, row: RowIndex) -> Value {
        if matches!(earlier, Value::Data(_)) {
            return earlier.clone();
        }
        let step = now.minus(earlier);
        if !step.is_uniform() {
            self.has_grown = true;
            return Value::Data(now.cause().unwrap_or(SymbolKind::Computed(row)));
        }
        let bits = self.steps.entry(place).or_default();
        let needed = u32::MAX.checked_shl(step.bits().trailing_zeros()).unwrap_or(0);
        self.has_grown |= needed & !*bits != 0;
        *bits |= needed;
        now.plus(&Value::runtime(*bits))
    }

    /// A mask with the same bounds as before is kept, since its conditions are unknowns already.
    fn mask(&mut self, earlier: &MaskWord, now: &MaskWord, row: RowIndex) -> Option<MaskWord> {
        let bounds = |word: &MaskWord| (word.sure(), word.possible());
        let (sure, possible) = (earlier.sure() & now.sure(), earlier.possible() | now.possible());
        self.has_grown |= (sure, possible) != bounds(earlier);
        (bounds(earlier) != bounds(now)).then(|| MaskWord::between(sure, possible, row))
    }
}

impl Machine<'_> {
    /// Takes in a pass that began at `earlier`. It is true when that pass already stood for the next.
    pub fn widen(&mut self, earlier: &Snapshot, widening: &mut Widening) -> bool {
        let row = self.row;
        widening.has_grown = false;
        self.scc = self.unknown_test(Partition::Uniform).0[0].clone();
        for (register, before) in (0..).map(Register::Scalar).zip(&earlier.scalars) {
            let now = self.scalar(register).clone();
            let is_exec = register == Register::EXEC || register == Register::EXEC.plus(1);
            let word = match (before, &now) {
                _ if now.is_same(before) => None,
                (Word::Number(before), Word::Number(now)) if !is_exec => {
                    Some(Word::Number(widening.value(Place::Register(register), before, now, row)))
                }
                _ => widening.mask(&before.to_mask(row), &now.to_mask(row), row).map(Word::of_mask),
            };
            if let Some(word) = word {
                self.write(register, word);
            }
        }

        let exec = &self.exec;
        let mut has_lost = earlier.stack.keys().any(|slot| !self.stack.contains_key(slot));
        let mut widen = |place: Place, before: &VectorRegister, now: &mut VectorRegister| {
            if !now.is_same(before) {
                let value = widening.value(place, &before.read(&earlier.exec, row), &now.read(exec, row), row);
                has_lost |= !now.widen(before, exec, value, row);
            }
        };
        for ((number, before), now) in (0..).zip(&earlier.vectors).zip(&mut self.vectors) {
            widen(Place::Register(Register::Vector(number)), before, now);
        }
        self.stack.retain(|slot, now| {
            earlier.stack.get(slot).map(|before| widen(Place::Stack(*slot), before, now)).is_some()
        });
        !widening.has_grown && !has_lost
    }
}
