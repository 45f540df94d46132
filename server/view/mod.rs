//! Puts recorded lines onto live ones, and words everything that users read.

pub mod lanes;
pub mod words;
