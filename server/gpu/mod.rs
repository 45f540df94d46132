//! Hardware facts as tables. Nothing here knows of files.

pub mod counters;
pub mod isa;
mod target;
mod units;

pub use target::{Family, Generation, Target};
pub use units::{Address, Cycles, Time};
