//! What the decoder tells its consumers.

use std::ops::AddAssign;

use super::table::Mark;
use super::{Block, MarkedKernel};
use crate::gpu::Time;
use crate::program::funcmap::Marker;
use crate::trace::Slot;

/// A wave that wrote at least one word.
#[derive(Clone, Copy, Debug)]
pub struct MarkedWave<'a> {
    pub slot: Slot,
    pub kernel: &'a MarkedKernel,
    /// An index into the launch log's launches. `None` where waves had to be told apart by guess.
    pub launch: Option<usize>,
    /// The launch, or the first word if that is earlier.
    pub begin: Time,
}

/// Why a scope ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Marked,
    /// The wave ended first, as after an early return.
    Unclosed,
    /// The rest of the wave is unknown. The time is that of its last good word.
    Cut,
}

/// What could not be decoded. It touches only the waves that it is counted for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Damage {
    /// Waves decoded only up to a packet loss, a context save or an unreadable file.
    pub lost_waves: u64,
    /// Waves that were still running when the trace stopped.
    pub unfinished_waves: u64,
    /// Words whose id neither the funcmap nor the instructions know. They count as numeric markers.
    pub unknown_ids: u64,
    pub unmatched_exits: u64,
    /// Data markers and address blocks whose wave ended before their last word.
    pub cut_payloads: u64,
    /// Payloads of unknown length or layout.
    pub unframed_blocks: u64,
    /// Words that belong to no launch.
    pub stray_words: u64,
    /// Entries past the limits on depth and on distinct stacks. Their time stays with the scope
    /// around them.
    pub over_limit: u64,
}

impl Damage {
    /// Each kind that occurred, in the singular, and how often.
    pub fn counts(&self) -> impl Iterator<Item = (&'static str, u64)> {
        let counts = [
            ("unfinished wave", self.unfinished_waves),
            ("interrupted marker stream", self.lost_waves),
            ("unknown marker id", self.unknown_ids),
            ("unmatched exit", self.unmatched_exits),
            ("cut payload", self.cut_payloads),
            ("unframed block", self.unframed_blocks),
            ("stray marker word", self.stray_words),
            ("over-deep scope", self.over_limit),
        ];
        counts.into_iter().filter(|&(_, count)| count > 0)
    }

    pub fn is_none(&self) -> bool {
        *self == Self::default()
    }
}

impl AddAssign for Damage {
    fn add_assign(&mut self, other: Self) {
        self.lost_waves += other.lost_waves;
        self.unfinished_waves += other.unfinished_waves;
        self.unknown_ids += other.unknown_ids;
        self.unmatched_exits += other.unmatched_exits;
        self.cut_payloads += other.cut_payloads;
        self.unframed_blocks += other.unframed_blocks;
        self.stray_words += other.stray_words;
        self.over_limit += other.over_limit;
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Ending {
    /// The wave's end or its last word, whichever is later. For a wave that was cut, its last
    /// good word.
    pub time: Time,
    /// False when every word was lost.
    pub decoded: bool,
    pub damage: Damage,
}

/// Takes the events of interleaved waves. Within a wave, times never go back and every `enter`
/// gets its `exit` before `end`. A slot's waves come in order and do not overlap.
#[allow(unused_variables)]
pub trait Sink<'a> {
    /// What the sink keeps for each live wave.
    type State;

    fn begin(&mut self, wave: MarkedWave<'a>) -> Self::State;
    fn enter(&mut self, wave: &mut Self::State, mark: Mark<'a>, time: Time) {}
    fn exit(&mut self, wave: &mut Self::State, exit: Exit, time: Time) {}
    fn point(&mut self, wave: &mut Self::State, mark: Mark<'a>, time: Time) {}
    fn data(&mut self, wave: &mut Self::State, mark: Mark<'a>, time: Time, values: &[u32]) {}
    fn block(&mut self, wave: &mut Self::State, site: &'a Marker, block: &Block) {}
    fn end(&mut self, wave: Self::State, ending: Ending) {}

    /// True stops the stream early, as when an export can no longer be written.
    fn is_done(&self) -> bool {
        false
    }
}

/// Takes nothing.
impl Sink<'_> for () {
    type State = ();

    fn begin(&mut self, _: MarkedWave<'_>) {}
}
