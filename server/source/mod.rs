//! Places in source text, and how recorded ones relate to today's files. Nothing here knows of GPUs.

mod location;
pub mod path;

pub use location::{Chain, FileName, Frame, Line, Place};
