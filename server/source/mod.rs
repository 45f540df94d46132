//! Lines of source text, and how recorded ones relate to today's files. Nothing here knows of GPUs.

mod align;
pub mod cpp;
mod files;
mod location;
pub mod path;
pub mod scan;
pub mod template;
mod text;

pub use align::{Alignment, AlignmentCache, LineMapping};
pub use files::{SourceFile, SourceFiles, SourceStatus};
pub use location::{Chain, FileName, Frame, Line, RecordedLine};
pub use text::{Text, decode};
