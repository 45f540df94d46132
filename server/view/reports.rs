//! Whole texts, as commands print them.

pub mod annotate;
pub mod diff;
pub mod doctor;
pub mod file_argument;
pub mod report;
pub mod runs;
pub mod scopes;
pub(crate) mod sentences;
pub mod summary;
