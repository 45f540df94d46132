//! Where code objects are loaded, from the words that the profiler writes into a trace.

use std::collections::BTreeMap;

use super::bits::field;
use crate::gpu::Address;

#[derive(Default)]
pub struct LoadedObjects {
    /// The size and the id of each, by its load address.
    loaded: BTreeMap<u64, (u64, u64)>,
    fields: [u32; 16],
    /// The field that the next word is the value of.
    open: Option<usize>,
}

impl LoadedObjects {
    pub fn take_word(&mut self, word: u32) {
        match self.open.take() {
            Some(0) => self.commit(word),
            Some(index) => self.fields[index] = word,
            None if word & !0xf00 == 4 => self.open = Some(field(word, 8, 11) as usize),
            None => {}
        }
    }

    fn commit(&mut self, word: u32) {
        let pair = |low: usize, high: usize| u64::from(self.fields[high]) << 32 | u64::from(self.fields[low]);
        let id = if word >> 2 == 0 { pair(5, 6) } else { u64::from(word >> 2) };
        let is_unload = word & 1 == 1;
        if is_unload {
            self.loaded.retain(|_, (_, own)| *own != id);
        } else {
            self.loaded.insert(pair(2, 3), (pair(1, 4), id));
        }
    }

    /// The code object that holds a GPU address, and the address in it.
    pub fn locate(&self, address: u64) -> Option<(u64, Address)> {
        let (start, &(size, id)) = self.loaded.range(..=address).next_back()?;
        (address - start < size).then_some((id, Address(address - start)))
    }
}
