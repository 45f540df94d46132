//! Finds the local files that captures name, and the text from which each was compiled.

pub mod locate;
pub mod resolve;
pub mod texts;
