//! A kernel as it is shown: its chosen captures joined, what they can tell, and what changed since the baseline.

pub mod assembly;
pub mod bound;
pub mod builds;
pub mod capture;
pub mod compare;
pub mod evidence;
pub mod join;
pub mod profile;
pub(crate) mod runs;
