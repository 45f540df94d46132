//! Lines of source text, and how recorded ones relate to today's files. Nothing here knows of GPUs.

mod align;
mod files;
mod location;
pub mod path;
pub mod scan;
mod text;

pub use align::{Alignment, AlignmentCache, LineMapping};
pub use files::{SourceFile, SourceFiles, SourceStatus};
pub use location::{Chain, FileName, Frame, Line, RecordedLine};
pub use text::{Text, decode};
