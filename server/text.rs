//! Numbers, columns and pages as users read them. Nothing here knows of kernels.

pub mod format;
pub(crate) mod layout;
pub(crate) mod page;
