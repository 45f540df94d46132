//! Which waves a timeline or a flame graph holds.

use std::fmt;

use crate::gpu::Time;
use crate::markers::{Block, Ending, Exit, Mark, MarkedKernels, MarkedWave, Sink};
use crate::trace::funcmap::Marker;
use crate::trace::{Slot, demangle};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Filter {
    /// Part of a kernel's name, mangled or not.
    pub kernel: Option<String>,
    pub cu: Option<u8>,
    pub simd: Option<u8>,
    /// A wave slot, as in AMD's scripts.
    pub wave: Option<u8>,
}

impl Filter {
    pub fn takes_kernel(&self, symbol: &str) -> bool {
        self.kernel.as_ref().is_none_or(|part| symbol.contains(part) || demangle(symbol).contains(part))
    }

    /// By each kernel's index.
    pub fn taken(&self, kernels: &MarkedKernels) -> Vec<bool> {
        kernels.all().iter().map(|kernel| self.takes_kernel(&kernel.symbol)).collect()
    }

    pub fn takes_slot(&self, at: Slot) -> bool {
        let pairs = [(self.cu, at.cu), (self.simd, at.simd), (self.wave, at.slot)];
        pairs.into_iter().all(|(wanted, value)| wanted.is_none_or(|wanted| wanted == value))
    }

    pub fn picks_slots(&self) -> bool {
        self.cu.or(self.simd).or(self.wave).is_some()
    }
}

/// As on the command line.
impl fmt::Display for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let numbers = [("cu", self.cu), ("simd", self.simd), ("wave", self.wave)];
        let numbers = numbers.into_iter().filter_map(|(flag, value)| Some(format!("--{flag} {}", value?)));
        let flags: Vec<String> = self.kernel.iter().map(|part| format!("--kernel {part:?}")).chain(numbers).collect();
        f.write_str(&flags.join(" "))
    }
}

/// Passes on the events of the waves that a filter takes.
pub struct Filtered<'f, S> {
    filter: &'f Filter,
    taken: Vec<bool>,
    sink: &'f mut S,
    /// How many waves were kept from the sink.
    pub refused: u64,
}

impl<'f, S> Filtered<'f, S> {
    pub fn new(filter: &'f Filter, kernels: &MarkedKernels, sink: &'f mut S) -> Self {
        Self { filter, taken: filter.taken(kernels), sink, refused: 0 }
    }
}

impl<'a, S: Sink<'a>> Sink<'a> for Filtered<'_, S> {
    type State = Option<S::State>;

    fn begin(&mut self, wave: MarkedWave<'a>) -> Self::State {
        let is_taken = self.taken[wave.kernel.index] && self.filter.takes_slot(wave.slot);
        self.refused += u64::from(!is_taken);
        is_taken.then(|| self.sink.begin(wave))
    }

    fn enter(&mut self, wave: &mut Self::State, mark: Mark<'a>, time: Time) {
        if let Some(wave) = wave {
            self.sink.enter(wave, mark, time);
        }
    }

    fn exit(&mut self, wave: &mut Self::State, exit: Exit, time: Time) {
        if let Some(wave) = wave {
            self.sink.exit(wave, exit, time);
        }
    }

    fn point(&mut self, wave: &mut Self::State, mark: Mark<'a>, time: Time) {
        if let Some(wave) = wave {
            self.sink.point(wave, mark, time);
        }
    }

    fn data(&mut self, wave: &mut Self::State, mark: Mark<'a>, time: Time, values: &[u32]) {
        if let Some(wave) = wave {
            self.sink.data(wave, mark, time, values);
        }
    }

    fn block(&mut self, wave: &mut Self::State, site: &'a Marker, block: &Block) {
        if let Some(wave) = wave {
            self.sink.block(wave, site, block);
        }
    }

    fn end(&mut self, wave: Self::State, ending: Ending) {
        if let Some(wave) = wave {
            self.sink.end(wave, ending);
        }
    }

    fn is_done(&self) -> bool {
        self.sink.is_done()
    }
}
