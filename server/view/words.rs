//! The words that several views share, so that each thing has one name. Those that findings use too come from there.

pub(crate) mod bound;
pub(crate) mod build;
pub(crate) mod change;
pub(crate) mod loops;
pub(crate) mod names;
pub(crate) mod occupancy;
pub(crate) mod other_captures;
pub(crate) mod utilisation;
pub(crate) mod verdict;

use std::time::SystemTime;

pub(crate) use crate::findings::unrepresentative_trace as unrepresentative;
pub(crate) use crate::findings::words::{advice, labels, lanes, places, toolchain};

pub(crate) fn age(time: SystemTime) -> String {
    match time.elapsed().unwrap_or_default().as_secs() {
        0..60 => "just now".to_owned(),
        seconds @ 60..3600 => format!("{} min ago", seconds / 60),
        seconds @ 3600..172_800 => format!("{} h ago", seconds / 3600),
        seconds => format!("{} days ago", seconds / 86_400),
    }
}
