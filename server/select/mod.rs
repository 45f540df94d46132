//! Pure rules: which captures make a kernel's profile, which is its baseline, and what changed.
//!
//! `history` orders the captures, `grouping` groups them, and `choose` and `baseline` pick among them by their
//! summaries. Once the picks are loaded, `profiles` joins them into a [`KernelProfile`] for each kernel.

mod assembly;
mod baseline;
mod capture_entry;
mod choose;
mod comparison;
mod cures;
mod evidence;
mod findings;
mod grouping;
mod history;
mod kernel_capture;
mod kernel_profile;
mod loop_pairs;
mod matching;
mod pins;
mod profiles;
mod runs;
mod siblings;
mod speed;

pub use assembly::on_assembly;
pub use choose::{Choice, PassedOver, Purpose, choose};

pub use capture_entry::{CaptureEntry, CaptureSummary, Device, KernelSummary, RecordedFile};
pub use evidence::Gap;
pub use history::history;
pub use kernel_capture::KernelCapture;
pub use kernel_profile::{Comparison, KernelProfile, LineGap, LocatedFinding, Peer, Side};
pub use pins::{PinKind, Pins};
pub use profiles::{attach_baselines, profiles};
pub use siblings::telling_arguments;
pub use speed::{Doubt, dispatch_pairs, measure, regression};

#[cfg(test)]
mod tests;
