//! Measures how much of each waiting span some wave of the same SIMD spent working.
//!
//! Time goes by in windows, with one bit a cycle. A span that outlasts a window is carried into the
//! next.

use crate::gpu::{Cycles, Time};
use crate::trace::RowIndex;

const WORDS: usize = 256;
const WINDOW: Time = 64 * WORDS as Time;

pub struct Cover {
    start: Time,
    /// One word more than the window, so that its very end can be looked up.
    busy: [u64; WORDS + 1],
    waiting: Vec<(Time, Time, RowIndex)>,
    later_work: Vec<(Time, Time)>,
}

impl Default for Cover {
    fn default() -> Self {
        Self { start: Time::MIN, busy: [0; WORDS + 1], waiting: Vec::new(), later_work: Vec::new() }
    }
}

impl Cover {
    #[inline]
    pub fn waiting(&mut self, from: Time, to: Time, row: RowIndex) {
        self.waiting.push((from, to, row));
    }

    #[inline]
    pub fn working(&mut self, from: Time, to: Time) {
        let at = from.wrapping_sub(self.start) as u64;
        let count = to.wrapping_sub(from) as u64;
        // Nearly every span is short and lies well inside the window.
        if at >= WINDOW as u64 - 64 || count >= 64 {
            return self.any_working(from, to);
        }
        let word = at as usize / 64;
        let bits = u128::from((1u64 << count) - 1) << (at % 64);
        self.busy[word] |= bits as u64;
        self.busy[word + 1] |= (bits >> 64) as u64;
    }

    fn any_working(&mut self, from: Time, to: Time) {
        if to > self.end() {
            self.later_work.push((from.max(self.end()), to));
        }
        let mut from = self.offset(from);
        let to = self.offset(to);
        while from < to {
            let count = (to - from).min(64 - from % 64);
            self.busy[from / 64] |= (u64::MAX >> (64 - count)) << (from % 64);
            from += count;
        }
    }

    /// A wave's spans follow one another, so only damage can pile up this many.
    pub fn is_swamped(&self) -> bool {
        self.waiting.len() + self.later_work.len() > 1 << 21
    }

    /// Reports the hidden cycles of this window, and opens the next in which anything happens: a
    /// carried span, or the unread step at `frontier`. Gives that window's end.
    pub fn next_window(&mut self, frontier: Option<Time>, mut report: impl FnMut(RowIndex, Cycles)) -> Option<Time> {
        let mut before = [0u32; WORDS + 1];
        for word in 0..WORDS {
            before[word + 1] = before[word] + self.busy[word].count_ones();
        }
        let busy_before = |time: Time| {
            let at = self.offset(time);
            before[at / 64] + (self.busy[at / 64] & !(u64::MAX << (at % 64))).count_ones()
        };
        for &(from, to, row) in &self.waiting {
            report(row, Cycles(u64::from(busy_before(to) - busy_before(from))));
        }

        let end = self.end();
        self.waiting.retain(|&(_, to, _)| to > end);
        let carried = std::mem::take(&mut self.later_work);
        // Nothing is hidden where nobody works, so waiting alone opens no window.
        let next = carried.iter().map(|&(from, _)| from).chain(frontier).min()?;
        self.start = next.max(end);
        self.busy = [0; WORDS + 1];
        for (from, to) in carried {
            self.working(from, to);
        }
        Some(self.end())
    }

    fn end(&self) -> Time {
        self.start + WINDOW
    }

    #[inline]
    fn offset(&self, time: Time) -> usize {
        (time.clamp(self.start, self.end()) - self.start) as usize
    }
}
