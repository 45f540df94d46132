//! A kernel's code and what its compiler says of it, with no measurement.

pub mod assembly;
pub(crate) mod metadata;
