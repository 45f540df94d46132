//! The words that several views share, so that each thing has one name.

pub(crate) mod advice;
pub(crate) mod change;
pub(crate) mod labels;
pub mod lanes;
pub(crate) mod loops;
pub(crate) mod messages;
pub(crate) mod names;
pub(crate) mod occupancy;
pub(crate) mod other_captures;
mod places;
pub(crate) mod toolchain;
pub(crate) mod unchecked;
pub(crate) mod unrepresentative;
pub(crate) mod verdict;
