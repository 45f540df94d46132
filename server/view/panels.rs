//! The views beside the source: lists, the instruction listing, lanes and charts.

pub mod captures;
pub mod export;
pub mod flame;
pub mod hot;
pub mod lane_grid;
pub mod listing;
pub mod overview;
pub mod schedule;
pub mod status;
pub mod timeline;
