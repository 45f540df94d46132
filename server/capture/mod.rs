//! Finding and reading AMD's files into typed values and streams. No other module knows an input
//! format, and this one analyses nothing.

pub mod code;
pub mod code_json;
pub mod discover;
pub mod dwarf;
pub mod file;
pub mod funcmap;
pub mod index;
mod job;
pub mod kernel_trace;
pub mod limits;
mod load;
pub mod object;
pub mod occupancy;
pub mod pairing;
pub mod perfcounters;
mod problem;
pub mod realtime;
pub mod rows;
pub mod sampling;
pub mod shaderdata;
mod snapshots;
pub mod stats;
mod table;
pub mod waves;

pub use code::{Code, Function, Row, RowIndex, Unit};
pub use job::Job;
pub use load::{Capture, Objects};
pub use problem::{Fault, Problem};
