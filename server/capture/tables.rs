//! The profiler's tables: instruction totals, PC samples and dispatches.

pub(crate) mod agents;
pub(crate) mod csv;
pub(crate) mod kernel_trace;
pub mod sampling;
pub mod stats;
