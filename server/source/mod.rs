//! Places in source text, and how recorded ones relate to today's files. Nothing here knows of GPUs.

mod align;
mod location;
pub mod path;
mod text;

pub use align::{Alignment, Fate};
pub use location::{Chain, FileName, Frame, Line, Place};
pub use text::{Text, decode};
