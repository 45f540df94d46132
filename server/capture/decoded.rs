//! The folders of JSON that AMD's decoder writes.

pub(crate) mod callees;
pub(crate) mod code_json;
pub(crate) mod index;
pub mod int_table;
pub mod occupancy_json;
mod perfcounters;
mod realtime;
mod shaderdata;
pub(crate) mod source_copies;
pub(crate) mod streams;
mod waves;
