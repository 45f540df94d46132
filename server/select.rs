//! Pure rules for which captures make a kernel's profile, and which is its baseline.
//!
//! `history` orders the captures, `grouping` groups them, and `choose` and `baseline` pick among them by their summaries.

mod baseline;
pub mod builds;
pub mod capture_entry;
pub mod choose;
pub mod grouping;
mod history;
pub mod matching;
mod pins;
mod runs;
pub mod siblings;

pub use self::capture_entry::{CaptureEntry, CaptureSummary, Device, KernelSummary, RecordedFile};
pub use self::choose::{Choice, PassedOver, Purpose, choose};
pub use self::history::history;
pub use self::pins::{PinKind, Pins};
pub use self::siblings::{Telling, telling_arguments};

#[cfg(test)]
mod tests;
