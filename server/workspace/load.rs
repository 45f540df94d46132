//! The one loader, for the editor, the commands and the exports.

pub mod build;
pub mod replay;
pub mod summarize;
pub mod tasks;
pub mod tracked_capture;
