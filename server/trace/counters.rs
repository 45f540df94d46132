//! Hardware counters, as they were polled on each CU.

use crate::gpu::Time;

const BANK_SIZE: usize = 4;

/// What one bank of one CU counted since the poll before. A poll that counted nothing is left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sample {
    pub time: Time,
    pub cu: u8,
    pub bank: u8,
    pub values: [i64; BANK_SIZE],
}

impl Sample {
    /// Each value with its position in the trace's counter names, which fill one bank after another.
    pub fn counters(self) -> impl Iterator<Item = (usize, i64)> {
        (usize::from(self.bank) * BANK_SIZE..).zip(self.values)
    }
}
