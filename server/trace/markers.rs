//! The words that waves wrote with `s_ttracedata`.

use super::problem::Problem;
use crate::gpu::Time;

/// One word. Its shader engine is that of its stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Record {
    pub time: Time,
    pub word: u32,
    pub cu: u8,
    pub simd: u8,
    pub slot: u8,
    /// Written by `s_ttracedata_imm`, whose eight bits hold no clock.
    pub immediate: bool,
}

/// The next part of a stream, or the reason why a part is missing here.
pub type Batch = Result<Vec<Record>, Problem>;
