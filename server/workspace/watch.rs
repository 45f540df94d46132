//! Notices that captures and source files have come, changed or gone.
//!
//! These are the tools. `state/scanning.rs` acts on what they notice, and `service.rs` sets the pace of polling.

pub mod events;
pub mod folders;
mod names;
pub mod stamp;
