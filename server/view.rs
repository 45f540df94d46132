//! Puts recorded lines onto live ones, and words what users read.

pub(crate) mod accesses;
mod edits;
mod focus;
pub(crate) mod inline;
mod live;
mod on_line;
pub(crate) mod panels;
pub(crate) mod reports;
pub(crate) mod subject;
pub(crate) mod words;

pub(crate) use self::focus::Focus;
pub(crate) use self::live::View;
pub use self::panels::lane_grid::grid;

/// Why there is nothing to show, and how to get it.
#[derive(Debug, serde::Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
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
