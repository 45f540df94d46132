//! The bytes that a CU has on their way from memory. A load counts from the end of its record to the end of the wait
//! that retires it, so an early prefetch counts for too long.

use std::collections::VecDeque;

use crate::gpu::Time;
use crate::gpu::throughput::MOST_IN_FLIGHT;
use crate::trace::RowIndex;

#[derive(Clone, Copy)]
pub struct Change {
    time: Time,
    bytes: i32,
    row: u32,
}

/// One wave's loads, the oldest first: each one's position in the wave, and its bytes.
#[derive(Default)]
pub struct Loading(VecDeque<(u64, i32)>);

impl Loading {
    pub fn issue(&mut self, position: u64, bytes: u16, row: RowIndex, time: Time, changes: &mut Vec<Change>) {
        self.0.push_back((position, bytes.into()));
        changes.push(Change { time, bytes: bytes.into(), row: row as u32 });
    }

    /// Ends the loads before the `oldest` that is still outstanding, or all of them.
    pub fn retire(&mut self, oldest: Option<u64>, row: RowIndex, time: Time, changes: &mut Vec<Change>) {
        let mut bytes = 0;
        while let Some(&(_, more)) = self.0.front().filter(|load| load.0 < oldest.unwrap_or(u64::MAX)) {
            bytes += more;
            self.0.pop_front();
        }
        if bytes > 0 {
            changes.push(Change { time, bytes: -bytes, row: row as u32 });
        }
    }
}

/// Sums the changes of a CU's SIMDs in the order of time.
pub struct InFlight {
    pub changes: Vec<Change>,
    /// The latest change that was summed, with the bytes in flight after it.
    latest: Option<(Change, i64)>,
    /// Bytes times cycles, by the row of the change before them, which tells their kernel.
    pub by_row: Vec<f64>,
}

impl InFlight {
    pub fn new(rows: usize) -> Self {
        Self { changes: Vec::new(), latest: None, by_row: vec![0.0; rows] }
    }

    /// Every change before `now` has been given.
    pub fn settle(&mut self, now: Time) {
        self.changes.sort_by_key(|change| change.time);
        let count = self.changes.partition_point(|change| change.time < now);
        for change in self.changes.drain(..count) {
            let (previous, bytes) = self.latest.unwrap_or((change, 0));
            let cycles = change.time.saturating_sub(previous.time).max(0);
            self.by_row[previous.row as usize] += bytes.clamp(0, MOST_IN_FLIGHT as i64) as f64 * cycles as f64;
            self.latest = Some((change, bytes + i64::from(change.bytes)));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loads_of_two_waves_add_up_to_the_limit_and_no_further() {
        let mut flight = InFlight::new(1);
        let (mut first, mut second) = (Loading::default(), Loading::default());
        first.issue(0, 20_000, 0, 100, &mut flight.changes);
        first.issue(1, 1000, 0, 100, &mut flight.changes);
        first.retire(Some(1), 0, 300, &mut flight.changes);
        flight.settle(150);
        second.issue(0, 20_000, 0, 200, &mut flight.changes);
        second.retire(None, 0, 400, &mut flight.changes);
        first.retire(None, 0, 500, &mut flight.changes);
        flight.settle(Time::MAX);
        assert_eq!(flight.by_row, [100.0 * (21_000.0 + 32_768.0 + 21_000.0 + 1000.0)]);
    }
}
