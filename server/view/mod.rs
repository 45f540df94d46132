//! Puts recorded lines onto live ones, and words what users read. Each feature has a file, over a few helpers:
//! `live` maps lines, `format` spells numbers, `labels` names causes and kernels, and `advice` gives commands.

pub(crate) mod accesses;
pub(crate) mod advice;
pub(crate) mod annotate;
pub(crate) mod assembly;
pub(crate) mod captures;
pub(crate) mod change;
pub(crate) mod diagnostics;
pub(crate) mod diff;
pub(crate) mod doctor;
mod edits;
pub(crate) mod export;
mod file_argument;
pub(crate) mod flame;
mod focus;
mod folders;
pub mod format;
pub(crate) mod hints;
pub(crate) mod hot;
pub(crate) mod hover;
pub(crate) mod labels;
pub mod lanes;
mod layout;
pub(crate) mod lenses;
pub(crate) mod listing;
mod live;
mod loops;
mod messages;
pub(crate) mod names;
mod occupancy;
mod on_line;
mod other_captures;
pub(crate) mod page;
mod places;
pub(crate) mod quick_fix;
pub(crate) mod range_cost;
pub(crate) mod report;
mod scopes;
pub(crate) mod status;
pub(crate) mod summary;
pub(crate) mod symbols;
pub(crate) mod tags;
pub(crate) mod timeline;
mod toolchain;
pub(crate) mod unchecked;
mod unrepresentative;
mod verdict;

pub(crate) use focus::Focus;
pub(crate) use live::{LiveLine, View};

/// Why there is nothing to show, and how to get it.
#[derive(Debug)]
pub(crate) struct Missing {
    pub missing: String,
}

impl Missing {
    pub fn new(why: impl Into<String>) -> Self {
        Self { missing: why.into() }
    }
}

/// Declares results that editors are sent as they are, with keys in camel case.
macro_rules! results {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, PartialEq, serde::Serialize)]
        #[cfg_attr(test, derive(ts_rs::TS))]
        #[serde(rename_all = "camelCase")]
        $item
    )*};
}
pub(crate) use results;

/// Editors count lines from 0.
mod line_index {
    pub fn serialize<S: serde::Serializer>(line: &crate::source::Line, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_u64(line.index() as u64)
    }
}
