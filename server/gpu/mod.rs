//! Hardware facts as tables. Nothing here knows of files.

pub mod counters;
pub mod global;
pub mod isa;
mod lanes;
pub mod lds;
pub mod occupancy;
mod target;
mod units;

pub use lanes::{Grade, Lanes, members};
pub use target::{Family, Generation, Target};
pub use units::{Address, Cycles, Time};
