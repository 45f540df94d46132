//! What each instruction and each line costs, and on what.

pub mod assembly;
pub(crate) mod attribution;
pub mod cause;
pub mod costs;
pub(crate) mod first_use;
pub mod placement;
pub mod timing;
