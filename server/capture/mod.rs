//! Finds AMD's files and reads them into a `trace`. No other module knows their names or formats, and
//! this one analyses nothing.

mod callees;
mod code_json;
mod csv_table;
pub mod discover;
mod dwarf;
pub mod file;
pub mod funcmap;
mod index;
pub mod int_table;
mod join;
mod kernel_trace;
pub mod object;
mod object_cache;
pub mod occupancy_json;
pub mod packed;
mod perfcounters;
mod problems;
mod raw;
mod read;
mod realtime;
mod run_files;
mod run_files_cache;
pub mod sampling;
mod shaderdata;
mod source_copies;
pub mod stats;
mod streams;
mod waves;

pub use read::Capture;
pub use run_files::RunFiles;
pub use run_files_cache::RunFilesCache;
