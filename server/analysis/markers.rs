//! Marker words, and the scopes and stacks that they make.

pub mod decode;
pub mod scopes;
pub(crate) mod stacks;
