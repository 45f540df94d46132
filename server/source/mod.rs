//! Lines of source text, and how recorded ones relate to today's files. Nothing here knows of GPUs.

mod align;
mod files;
mod location;
pub mod path;
pub mod scan;
mod text;

pub use align::{Alignment, AlignmentCache, Fate};
pub use files::{Source, Sources, Trust};
pub use location::{Chain, FileName, Frame, Line, Place};
pub use text::{Text, decode};
