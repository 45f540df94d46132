//! The parameters and results of the `wavelens/*` methods, which `docs/protocol.md` describes.
//!
//! They hold types of `view`, which are sent as they are. A client that follows the manual must keep working. A test
//! writes them all out as the TypeScript types of the VS Code extension.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::text::page::Cell;
use crate::view::inline::hints::Hint;
use crate::view::inline::lenses::Lens;
use crate::view::panels::captures::Capture;
use crate::view::panels::export::ExportChoice;
use crate::view::panels::flame::Node;
use crate::view::panels::hot::KernelHeading;
use crate::view::panels::lane_grid::AccessGrid;
pub use crate::view::panels::status::Status;
use crate::view::subject::Subject;
use crate::view::{Missing, results};

/// Declares parameters, in which an `Option` may be left out.
macro_rules! params {
    ($($item:item)*) => {$(
        #[derive(Debug, Default, Deserialize)]
        #[cfg_attr(test, derive(ts_rs::TS), ts(optional_fields))]
        #[serde(rename_all = "camelCase")]
        $item
    )*};
}

pub mod timeline;

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Position {
    pub line: u32,
    pub character: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Range {
    pub start: Position,
    pub end: Position,
}

params! {
    pub struct TextDocument {
        pub uri: String,
    }

    /// Says which kernel, line or instruction a request is about.
    pub struct Where {
        pub text_document: Option<TextDocument>,
        pub line: Option<u32>,
        pub kernel: Option<String>,
        /// The address of one of the kernel's instructions.
        pub vaddr: Option<u64>,
        /// A line by the name that an item or a listing gives it, such as `gemm.hip:88`. It needs no local file.
        pub source: Option<String>,
        /// One of the kernel's instructions, by its `index` in a listing.
        pub index: Option<usize>,
        /// The id of the kernel in focus. It is chosen unless `kernel` or the document's line means another.
        pub focus: Option<String>,
    }

    pub struct FocusParams {
        #[serde(flatten)]
        pub at: Where,
        /// The id of the capture that the client has shown so far.
        pub shown: Option<String>,
    }

    pub struct ListingParams {
        #[serde(flatten)]
        pub at: Where,
        pub follow: Option<Bookmark>,
    }

    /// An instruction of a listing, by which to find it in another run's.
    pub struct Bookmark {
        /// The `instruction` of each row that has one.
        pub instructions: Vec<String>,
        /// Which of those is meant.
        pub position: usize,
    }

    pub struct HoverParams {
        #[serde(flatten)]
        pub at: Where,
        /// Whether the pointer rests on the line's hint.
        pub on_hint: Option<bool>,
    }

    pub struct SelectionParams {
        #[serde(flatten)]
        pub at: Where,
        pub range: Range,
    }

    pub struct LimitParams {
        pub limit: Option<usize>,
    }

    pub struct PinParams {
        #[cfg_attr(test, ts(optional = nullable))]
        pub capture: Option<String>,
        /// Unpins `capture`, and leaves the other pins.
        pub remove: Option<bool>,
    }

    pub struct ExportChoicesParams {
        #[serde(flatten)]
        pub at: Where,
        pub format: String,
        /// The id of any capture of the kernel, which is then the only choice.
        pub capture: Option<String>,
    }

    pub struct ExportParams {
        #[serde(flatten)]
        pub at: Where,
        pub format: String,
        pub output: PathBuf,
        pub instructions: Option<bool>,
        /// These three keep a window of the timeline.
        pub se: Option<u32>,
        pub from: Option<i64>,
        pub to: Option<i64>,
        /// The id of one of the export choices. The default is the first.
        pub capture: Option<String>,
    }
}

pub type Listing = crate::view::panels::listing::Listing<Option<Location>>;

/// A result, or the reason why there is none.
#[derive(Debug, Serialize)]
#[serde(untagged)]
pub(crate) enum Answer<T> {
    Found(T),
    Missing(Missing),
}

impl<T> From<Result<T, Missing>> for Answer<T> {
    fn from(lookup: Result<T, Missing>) -> Self {
        lookup.map_or_else(Self::Missing, Self::Found)
    }
}

results! {
    pub struct Location {
        /// In the client's own spelling, which need not be a valid URI.
        pub uri: String,
        pub range: Range,
    }

    pub struct Lines {
        pub version: Option<i32>,
        pub lines: Vec<Hint>,
        pub lenses: Vec<Lens>,
    }

    /// The standard hover in parts, for clients that style it or add to it.
    pub struct Hover {
        /// A client's links go after the first.
        pub blocks: Vec<HoverBlock>,
        pub has_lanes: bool,
        pub has_quick_fix: bool,
        pub has_timeline: bool,
    }

    pub struct HoverBlock {
        pub markdown: String,
        /// The rows of a block that needs a fixed-width font.
        pub table: Option<Vec<Vec<Cell>>>,
    }

    pub struct Items {
        /// Kernel by kernel.
        pub items: Vec<Item>,
        pub kernels: Vec<KernelHeading>,
    }

    pub struct Item {
        pub label: String,
        pub detail: String,
        pub name: String,
        /// What the label says before the name, in columns, such as `44%` and `1.4k cyc`.
        pub figures: Vec<String>,
        /// Why it costs, such as `load wait` or `32-way`.
        pub reason: String,
        /// What `figures` leave unsaid: the change and the reason.
        pub remark: String,
        /// The share and the remark, for a narrow row that shows `name`.
        pub brief: String,
        /// A sentence for the figure and for each part of the reason.
        pub explanation: Vec<String>,
        /// Its costliest instruction, at which to open the listing.
        pub vaddr: Option<u64>,
        /// It is an instruction that has no line, and its name is its address and mnemonic.
        pub is_instruction: bool,
        /// The line's text as it was traced.
        pub source: Option<String>,
        pub kernel: String,
        pub kernel_name: String,
        pub share: f64,
        pub heat: u8,
        pub location: Option<Location>,
    }

    pub struct Scopes {
        #[cfg_attr(test, ts(as = "Vec<Node<()>>"))]
        pub kernels: Vec<Node<Option<Location>>>,
    }

    pub struct Focused {
        pub subject: Subject,
        /// What to tell the user, if the capture that was shown went away and an older one took its place.
        pub notice: Option<String>,
    }

    pub struct Flame {
        pub title: String,
        pub subject: Subject,
        #[cfg_attr(test, ts(as = "Node<()>"))]
        pub root: Node<Option<Location>>,
    }

    pub struct Summary {
        pub title: String,
        pub text: String,
    }

    pub struct Accesses {
        /// The line or the instruction that they belong to.
        pub place: String,
        /// A line that several kernels share has none.
        pub subject: Option<Subject>,
        pub accesses: Vec<AccessGrid>,
    }

    pub struct Captures {
        pub captures: Vec<Capture>,
    }

    pub struct ExportChoices {
        pub captures: Vec<ExportChoice>,
    }

    pub struct Exported {
        pub path: String,
        /// The label of the capture that was written.
        pub capture: String,
    }
}

#[cfg(test)]
mod tests;
