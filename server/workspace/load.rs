//! The one loader, for the editor, the commands and the exports.

mod future_date;
pub mod summarize;
pub mod tasks;
pub mod tracked_capture;
