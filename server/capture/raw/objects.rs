//! Where code objects are loaded, from the words that the profiler writes into a trace.

use std::collections::{BTreeMap, BTreeSet};

use super::engine::listing::{CodeSource, Place};
use super::tokens::bits::field;
use crate::gpu::Address;
use crate::trace::limits;

/// Code objects are loaded at multiples of this.
const PAGE_BYTES: u64 = 4096;
/// A kernel with preloaded arguments starts this far past its symbol.
const PRELOAD_BYTES: u64 = 256;

/// Where the function may begin in which waves start at `place`.
pub fn starts_of((id, address): Place) -> impl Iterator<Item = Place> {
    [0, PRELOAD_BYTES].into_iter().filter_map(move |skipped| Some((id, Address(address.0.checked_sub(skipped)?))))
}

#[derive(Default)]
pub struct LoadedObjects {
    /// The size and the id of each, by its load address.
    loaded: BTreeMap<u64, (u64, u64)>,
    fields: [u32; 16],
    /// The field that the next word is the value of.
    open: Option<usize>,
    /// The functions at hand, once a trace that announces no code object has needed them.
    functions: Option<Vec<Place>>,
    /// The code object that such a trace was found to run, and its load address.
    guessed: Option<(u64, u64)>,
    /// The steady clock's rate, or 0.
    pub hertz: u64,
}

impl LoadedObjects {
    pub fn take_word(&mut self, word: u32) {
        match self.open.take() {
            Some(0) => self.commit(word),
            Some(index) => self.fields[index] = word,
            None if word & !0xf00 == 4 => self.open = Some(field(word, 8, 11) as usize),
            None if word & 0xfff == 6 => self.hertz = 1000 * u64::from(word >> 12),
            None => {}
        }
    }

    fn commit(&mut self, word: u32) {
        let pair = |low: usize, high: usize| u64::from(self.fields[high]) << 32 | u64::from(self.fields[low]);
        let id = if word >> 2 == 0 { pair(5, 6) } else { u64::from(word >> 2) };
        let is_unload = word & 1 == 1;
        if is_unload {
            self.loaded.retain(|_, (_, own)| *own != id);
        } else if self.loaded.len() < limits::EVENTS {
            self.loaded.insert(pair(2, 3), (pair(1, 4), id));
        }
    }

    /// The code object that holds a GPU address, and the address in it.
    pub fn locate(&self, address: u64) -> Option<(u64, Address)> {
        let (start, &(size, id)) = self.loaded.range(..=address).next_back()?;
        (address - start < size).then_some((id, Address(address - start)))
    }

    /// Tracers other than rocprofv3 may announce no code object. An address then stands for the one function that
    /// starts at that offset in a page, and the stitcher checks the guess against every record.
    pub fn locate_or_guess(&mut self, address: u64, source: &dyn CodeSource) -> Option<Place> {
        if !self.loaded.is_empty() {
            return self.locate(address);
        }
        let functions =
            self.functions.get_or_insert_with(|| source.functions(None).into_iter().map(|it| it.0).collect());
        let fitting = |skipped: u64| {
            let starts = functions.iter().map(|&(id, start)| (id, Address(start.0.wrapping_add(skipped))));
            starts.filter(|(_, start)| start.0 % PAGE_BYTES == address % PAGE_BYTES).collect::<BTreeSet<Place>>()
        };
        let by_earlier = self.guessed.map(|(id, base)| (id, Address(address.wrapping_sub(base))));
        let found = [0, PRELOAD_BYTES].into_iter().map(fitting).find(|found| !found.is_empty());
        let Some(mut found) = found.filter(|found| found.len() == 1) else {
            return by_earlier.filter(|(_, offset)| offset.0 < limits::CODE_OBJECT_BYTES);
        };
        let (id, start) = found.pop_first()?;
        self.guessed = Some((id, address.wrapping_sub(start.0)));
        Some((id, start))
    }
}
