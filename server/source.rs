//! Lines of source text, and how recorded ones relate to today's files. Nothing here knows of GPUs.

mod align;
pub mod cpp;
mod files;
mod location;
pub mod path;
pub mod python;
pub mod scan;
pub mod template;
mod text;

pub use self::align::{Alignment, AlignmentCache, LineMapping};
pub use self::files::{SourceFile, SourceFiles, SourceStatus};
pub use self::location::{Chain, FileName, Frame, Line, LiveLine, RecordedLine};
pub use self::text::{Text, decode};
