//! The waves whose instructions were traced.

use super::RowIndex;
use super::problem::Problem;
use crate::gpu::Time;

/// An index into a trace's waves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WaveId(pub usize);

/// What is known of a wave before it is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaveInfo {
    pub id: WaveId,
    pub se: u32,
    pub simd: u32,
    pub slot: u32,
    /// Its launch and its end.
    pub span: Option<(Time, Time)>,
}

#[derive(Clone, Copy, Debug)]
pub struct WaveHeader {
    pub cu: u8,
    pub begin: Time,
    pub end: Time,
}

/// One executed instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Step {
    /// The first attempt to issue.
    pub time: Time,
    /// The successful issue.
    pub issued: Time,
    pub done: Time,
    pub row: RowIndex,
}

/// A source of one wave's steps, in time order.
pub trait Steps: Send {
    /// When the wave was launched.
    fn begin(&self) -> Time;

    /// Replaces `steps` with the next ones. False means that the wave is over and was whole.
    fn next_batch(&mut self, steps: &mut Vec<Step>) -> Result<bool, Problem>;

    /// The CU that the wave ran on. It is known once the wave is over.
    fn cu(&self) -> u8;

    /// Words damage that only an analysis of the steps could find.
    fn damaged(&self, cause: &str) -> Problem;
}
