//! Finds AMD's files and reads them into a `trace`. No other module knows their names or formats, and
//! this one analyses nothing.

mod code_json;
pub mod discover;
pub mod dwarf;
pub mod file;
pub mod funcmap;
mod index;
mod join;
mod kernel_trace;
pub mod object;
pub mod occupancy;
mod perfcounters;
mod problems;
mod read;
mod realtime;
pub mod rows;
mod run_files;
mod run_files_cache;
pub mod sampling;
mod shaderdata;
mod snapshots;
pub mod stats;
mod streams;
mod table;
mod waves;

pub use read::Capture;
pub use run_files::RunFiles;
pub use run_files_cache::RunFilesCache;
