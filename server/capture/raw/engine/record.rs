//! What the tokens say of one executed instruction, before its address is known.

use strum::FromRepr;

use crate::gpu::Time;

/// The numbers are those of AMD's wave files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, FromRepr)]
#[repr(u8)]
pub enum Kind {
    /// It was issued, and the token that tells its kind has not come yet.
    Pending = 0,
    ScalarMemory = 1,
    Scalar = 2,
    VectorMemory = 3,
    Flat = 4,
    Lds = 5,
    Vector = 6,
    Taken = 7,
    NotTaken = 8,
    Internal = 9,
    Message = 11,
    RayTracing = 12,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record {
    /// The first attempt to issue.
    pub time: Time,
    pub stall: Time,
    /// Stall included.
    pub duration: Time,
    pub kind: Kind,
}

impl Record {
    /// It spends all of its time stalled, but for `issue` cycles.
    #[inline]
    pub fn new(kind: Kind, time: Time, stall: Time, issue: Time) -> Self {
        Self { time, stall, duration: stall + issue, kind }
    }

    #[inline]
    pub fn end(&self) -> Time {
        self.time + self.duration
    }
}
