//! Puts recorded lines onto live ones, and words everything that users read.

pub mod accesses;
pub mod advice;
pub mod annotate;
pub mod captures;
pub mod change;
pub mod doctor;
mod edits;
pub mod findings;
pub mod hints;
pub mod hover;
pub mod lanes;
pub mod listing;
pub mod lists;
mod live;
pub mod page;
pub mod report;
pub mod status;
pub mod summary;
pub mod terms;
pub mod words;

pub use live::{Focus, Position, View};

/// Why there is nothing to show, and how to get it.
#[derive(Debug)]
pub struct Missing {
    pub missing: String,
}

impl Missing {
    pub fn new(why: impl Into<String>) -> Self {
        Self { missing: why.into() }
    }
}
