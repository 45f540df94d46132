//! Turns each wave's marker words into scope events and address blocks, as a stream.

mod block;
pub mod code;

pub use block::{AccessKind, Block, Direction, Space};
