//! Pure rules: which captures make a kernel's profile, which is its baseline, and what changed.
//!
//! `history` orders the captures, `runs` groups them, and `choose` and `baseline` pick among them by their
//! summaries. Once the picks are loaded, `profiles` joins them into a [`Shown`] for each kernel.

mod baseline;
mod choose;
mod comparison;
mod findings;
mod history;
mod kernel_capture;
mod kernel_profile;
mod matching;
mod pins;
mod profiles;
mod runs;
mod summary;

pub use choose::{Choice, choose};

pub use history::history;
pub use kernel_capture::Evidence;
pub use kernel_profile::{Comparison, Found, Shown};
pub use pins::Pins;
pub use profiles::{compare, profiles};
pub use summary::{Entry, KernelSummary, Recorded, Summary};

#[cfg(test)]
mod tests;
