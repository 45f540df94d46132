//! Which waves a timeline or a flame graph holds.

use std::fmt;

use super::lines::costs::Kernel;
use super::markers::decode::{Block, Ending, Exit, Mark, MarkedKernels, MarkedWave, Sink};
use super::window::Window;
use crate::gpu::Time;
use crate::program::funcmap::Marker;
use crate::trace::{Code, Slot, demangle};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Filter {
    /// Part of a kernel's name, mangled or not.
    pub kernel: Option<String>,
    /// Unless it is empty, only the kernels with exactly these symbols.
    pub symbols: Vec<String>,
    /// Tells apart the variants of one symbol.
    pub codeobj: Option<u64>,
    pub se: Option<u32>,
    pub cu: Option<u8>,
    pub simd: Option<u8>,
    /// A wave slot, as in AMD's scripts.
    pub wave: Option<u8>,
    /// On each shader engine's own clock.
    pub window: Window,
}

impl Filter {
    pub fn takes_kernel(&self, code: &Code, kernel: &Kernel) -> bool {
        self.takes(&kernel.symbol, kernel.rows.first().map(|&row| code.rows[row].codeobj))
    }

    fn takes(&self, symbol: &str, codeobj: Option<u64>) -> bool {
        (self.symbols.is_empty() || self.symbols.iter().any(|wanted| wanted == symbol))
            && self.codeobj.is_none_or(|wanted| codeobj == Some(wanted))
            && self.kernel.as_ref().is_none_or(|part| symbol.contains(part) || demangle(symbol).contains(part))
    }

    /// By each kernel's index.
    pub fn taken(&self, kernels: &MarkedKernels) -> Vec<bool> {
        kernels.all().iter().map(|kernel| self.takes(&kernel.symbol, kernel.codeobj)).collect()
    }

    pub fn takes_engine(&self, se: u32) -> bool {
        self.se.is_none_or(|wanted| wanted == se)
    }

    pub fn takes_slot(&self, at: Slot) -> bool {
        let pairs = [(self.cu, at.cu), (self.simd, at.simd), (self.wave, at.slot)];
        self.takes_engine(at.se) && pairs.into_iter().all(|(wanted, value)| wanted.is_none_or(|wanted| wanted == value))
    }

    /// Whether it keeps only a part of a kernel, which the instructions' totals then cannot give.
    pub fn needs_waves(&self) -> bool {
        self.se.is_some() || self.cu.or(self.simd).or(self.wave).is_some() || self.window.is_bounded()
    }
}

/// As on the command line.
impl fmt::Display for Filter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Window { from, to } = self.window;
        let numbers = [
            ("se", self.se.map(i64::from)),
            ("cu", self.cu.map(i64::from)),
            ("simd", self.simd.map(i64::from)),
            ("wave", self.wave.map(i64::from)),
            ("from", (from != Time::MIN).then_some(from)),
            ("to", (to != Time::MAX).then_some(to)),
        ];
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
    /// The times of waves and scopes are moved into this.
    bounds: Window,
    /// How many waves were kept from the sink.
    pub refused: u64,
}

impl<'f, S> Filtered<'f, S> {
    pub fn new(filter: &'f Filter, kernels: &MarkedKernels, sink: &'f mut S) -> Self {
        Self { filter, taken: filter.taken(kernels), sink, bounds: Window::default(), refused: 0 }
    }

    /// For a sink that adds up durations: waves and scopes last only for as long as they are in the window.
    pub fn clipped(self) -> Self {
        Self { bounds: self.filter.window, ..self }
    }
}

impl<'a, S: Sink<'a>> Sink<'a> for Filtered<'_, S> {
    type State = Option<S::State>;

    fn begin(&mut self, wave: MarkedWave<'a>) -> Self::State {
        let is_taken = self.taken[wave.kernel.index] && self.filter.takes_slot(wave.slot);
        self.refused += u64::from(!is_taken);
        is_taken.then(|| self.sink.begin(MarkedWave { begin: self.bounds.clamp(wave.begin), ..wave }))
    }

    fn enter(&mut self, wave: &mut Self::State, mark: Mark<'a>, time: Time) {
        if let Some(wave) = wave {
            self.sink.enter(wave, mark, self.bounds.clamp(time));
        }
    }

    fn exit(&mut self, wave: &mut Self::State, exit: Exit, time: Time) {
        if let Some(wave) = wave {
            self.sink.exit(wave, exit, self.bounds.clamp(time));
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
            self.sink.end(wave, Ending { time: self.bounds.clamp(ending.time), ..ending });
        }
    }

    fn is_done(&self) -> bool {
        self.sink.is_done()
    }
}
