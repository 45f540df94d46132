//! Captures that are dated in the future, as by a file server or another computer whose clock is ahead.

use std::time::{Duration, SystemTime};

use crate::select::CaptureSummary;
use crate::trace::Problem;

/// File systems round their times by up to this.
const ROUNDING: Duration = Duration::from_secs(2);
/// Clocks that are less far ahead are too common to report.
const WORTH_REPORTING: Duration = Duration::from_secs(60);

/// Dates such a capture to the moment when it was `seen`, or else every later run would seem older than it.
/// `earlier` is the last reading of its path.
pub fn correct(summary: &mut CaptureSummary, earlier: Option<&CaptureSummary>, seen: SystemTime) -> Option<Problem> {
    let stated = summary.modified;
    let first_seen = match earlier.filter(|earlier| earlier.future_time == Some(stated)) {
        Some(earlier) => earlier.modified,
        None if stated > SystemTime::now() + ROUNDING => seen,
        None => return None,
    };
    summary.modified = first_seen;
    summary.future_time = Some(stated);
    let message = "Captures here are dated in the future, so they count as made when wavelens first saw them, which can \
                   put runs in the wrong order. Correct the clock that dated them, and `touch` their files.";
    (stated > first_seen + WORTH_REPORTING).then(|| Problem::new(&summary.run.folder, message))
}
