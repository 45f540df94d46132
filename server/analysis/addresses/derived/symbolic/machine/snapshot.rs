//! Compares a wave's registers at two moments.

use rustc_hash::FxHashMap;

use super::Machine;
use crate::analysis::addresses::derived::symbolic::mask::{Mask, MaskWord};
use crate::analysis::addresses::derived::symbolic::registers::{VectorRegister, Word};
use crate::gpu::{Register, RegisterSet};

pub struct Snapshot {
    pub(super) scalars: Vec<Word>,
    pub(super) vectors: Vec<VectorRegister>,
    pub(super) stack: FxHashMap<u32, VectorRegister>,
    pub(super) exec: Mask,
    scc: MaskWord,
}

impl Machine<'_> {
    pub fn snapshot(&self) -> Snapshot {
        Snapshot {
            scalars: self.scalars.clone(),
            vectors: self.vectors.clone(),
            stack: self.stack.clone(),
            exec: self.exec.clone(),
            scc: self.scc.clone(),
        }
    }

    pub fn changed_since(&self, earlier: &Snapshot) -> RegisterSet {
        let changed = self.registers_where(
            !self.scc.is_same(&earlier.scc),
            |number, word| !word.is_same(&earlier.scalars[number]),
            |number, register| !register.is_same(&earlier.vectors[number]),
            |offset, slot| !earlier.stack.get(&offset).is_some_and(|before| slot.is_same(before)),
        );
        let lost = earlier.stack.keys().filter(|offset| !self.stack.contains_key(offset));
        lost.fold(changed, |changed, &offset| changed | RegisterSet::stack(offset))
    }

    /// The registers that hold unknown conditions. A branch can change those without writing them.
    pub fn conditional(&self) -> RegisterSet {
        self.registers_where(
            self.scc.is_open(),
            |_, word| word.is_conditional(),
            |_, register| register.is_conditional(),
            |_, slot| slot.is_conditional(),
        )
    }

    fn registers_where(
        &self,
        scc: bool,
        scalar: impl Fn(usize, &Word) -> bool,
        vector: impl Fn(usize, &VectorRegister) -> bool,
        slot: impl Fn(u32, &VectorRegister) -> bool,
    ) -> RegisterSet {
        let scalars = self.scalars.iter().enumerate().filter(|(number, word)| scalar(*number, word));
        let vectors = self.vectors.iter().enumerate().filter(|(number, register)| vector(*number, register));
        let scalars = scalars.map(|(number, _)| Register::Scalar(number as u16));
        let mut found: RegisterSet =
            scalars.chain(vectors.map(|(number, _)| Register::Vector(number as u16))).collect();
        for (&offset, _) in self.stack.iter().filter(|(offset, register)| slot(**offset, register)) {
            found |= RegisterSet::stack(offset);
        }
        if scc { found | RegisterSet::SCC } else { found }
    }
}
