//! Notices that captures and source files have come, changed or gone.

pub mod events;
pub mod folders;
pub mod stamp;
