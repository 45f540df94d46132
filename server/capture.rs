//! Finds AMD's files and reads them into a `trace`. No other module knows their names or formats, and
//! this one analyses nothing.

pub mod build;
pub mod decoded;
pub mod discover;
pub mod file;
pub mod object;
pub mod packed;
mod problems;
pub mod raw;
mod read;
mod run_files;
pub mod tables;
pub mod tool;

pub use self::read::Capture;
pub use self::run_files::{RunFiles, RunFilesCache};
