//! What an editor draws on the source.

pub mod assembly;
pub mod build;
pub mod diagnostics;
pub mod hints;
pub mod hover;
pub mod lenses;
pub mod quick_fix;
pub mod range_cost;
pub mod symbols;
pub mod tags;
pub mod workgroup;
