//! Turns a trace into immutable results, by recorded line. `costs` needs only the instructions' totals, and
//! [`analyze`] reads the streams. Nothing here touches the disk or the clock.

pub mod accesses;
mod analysis;
pub mod assembly;
pub mod attribution;
pub mod cause;
pub mod costs;
pub mod counters;
pub mod derived;
pub mod diff;
pub mod duration;
pub mod filter;
pub mod findings;
pub mod first_use;
mod histogram;
mod interruptions;
pub mod launch;
pub mod loop_figures;
pub mod loops;
pub mod matrix;
pub mod occupancy;
pub mod open_trace;
mod peak_waves;
pub mod residence;
pub mod scopes;
pub mod stacks;
pub mod timeline;
pub mod timing;
pub mod unrepresentative;
pub mod verdict;
pub mod waitcnt_replay;
pub mod waits;
pub mod wave_paths;
pub mod window;
pub mod work;

pub use analysis::{Analysis, KernelAnalysis, analyze};
