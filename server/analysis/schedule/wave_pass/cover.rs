//! Measures how much of each waiting span the same SIMD spent working.
//!
//! Time goes by in windows, with one bit a cycle. A span that outlasts a window is carried into the next.
//!
//! A matrix instruction is work for as long as it runs in the pipe, and hides even its own wave's waiting. The one
//! exception is that wave's next matrix instruction, whose stall is the work itself.

use super::push_if;
use crate::gpu::{Cycles, Time};
use crate::trace::RowIndex;

const WORDS: usize = 256;
const WINDOW: Time = 64 * WORDS as Time;

/// One word more than the window, so that its very end can be looked up.
type Bits = [u64; WORDS + 1];

/// One kind of work, and the waiting that it can hide.
struct Layer {
    busy: Bits,
    later_work: Vec<(Time, Time)>,
    waiting: Vec<(Time, Time, RowIndex)>,
}

pub struct Cover {
    start: Time,
    /// Instructions as they issue.
    issue: Layer,
    /// Those, and matrix instructions in the pipe.
    all: Layer,
}

impl Default for Cover {
    fn default() -> Self {
        let layer = || Layer { busy: [0; _], later_work: Vec::new(), waiting: Vec::new() };
        Self { start: Time::MIN, issue: layer(), all: layer() }
    }
}

impl Cover {
    pub fn start(&self) -> Time {
        self.start
    }

    /// A span that does not end after it begins is nothing.
    #[inline]
    pub fn waiting(&mut self, from: Time, to: Time, row: RowIndex) {
        push_if(from < to, &mut self.all.waiting, (from, to, row));
    }

    /// The stall of a matrix instruction whose own wave has the pipe until `own_until`.
    #[inline]
    pub fn waiting_for_pipe(&mut self, from: Time, to: Time, own_until: Time, row: RowIndex) {
        let own_until = own_until.max(from).min(to);
        push_if(from < own_until, &mut self.issue.waiting, (from, own_until, row));
        self.waiting(own_until, to, row);
    }

    #[inline]
    pub fn working(&mut self, from: Time, to: Time) {
        self.issue.working(self.start, from, to);
    }

    #[inline]
    pub fn in_pipe(&mut self, from: Time, to: Time) {
        self.all.working(self.start, from, to);
    }

    /// A wave's spans follow one another, so only damage can pile up this many.
    pub fn is_swamped(&self) -> bool {
        [&self.issue, &self.all].iter().map(|layer| layer.waiting.len() + layer.later_work.len()).sum::<usize>()
            > 1 << 21
    }

    /// Adds this window's hidden cycles to those of their rows, and opens the next in which anything happens: a
    /// carried span, or the unread step at `frontier`. Gives that window's end.
    pub fn next_window(&mut self, frontier: Option<Time>, hidden: &mut [Cycles]) -> Option<Time> {
        for (all, issue) in self.all.busy.iter_mut().zip(&self.issue.busy) {
            *all |= issue;
        }
        self.issue.report(self.start, hidden);
        self.all.report(self.start, hidden);

        // Nothing is hidden where nobody works, so waiting alone opens no window.
        let carried = self.issue.later_work.iter().chain(&self.all.later_work);
        let next = carried.map(|&(from, _)| from).chain(frontier).min()?;
        self.start = next.max(self.start + WINDOW);
        for layer in [&mut self.issue, &mut self.all] {
            layer.busy = [0; _];
            for (from, to) in std::mem::take(&mut layer.later_work) {
                layer.working(self.start, from, to);
            }
        }
        Some(self.start + WINDOW)
    }
}

/// A time's place in the window that begins at `start`.
#[inline]
fn offset(start: Time, time: Time) -> usize {
    (time.max(start).wrapping_sub(start) as u64).min(WINDOW as u64) as usize
}

impl Layer {
    #[inline]
    fn working(&mut self, start: Time, from: Time, to: Time) {
        let at = from.wrapping_sub(start) as u64;
        let count = to.wrapping_sub(from) as u64;
        // Nearly every span is short and lies well inside the window.
        if at >= WINDOW as u64 - 64 || count >= 64 {
            return self.any_working(start, from, to);
        }
        let bits = u128::from((1u64 << count) - 1) << (at % 64);
        // The two words are mostly the same. One store of two neighbours would stall the load of the next two.
        self.busy[at as usize / 64] |= bits as u64;
        self.busy[(at + count) as usize / 64] |= (bits >> 64) as u64;
    }

    fn any_working(&mut self, start: Time, from: Time, to: Time) {
        if to > start + WINDOW {
            self.later_work.push((from.max(start + WINDOW), to));
        }
        let mut from = offset(start, from);
        let to = offset(start, to);
        while from < to {
            let count = (to - from).min(64 - from % 64);
            self.busy[from / 64] |= (u64::MAX >> (64 - count)) << (from % 64);
            from += count;
        }
    }

    fn report(&mut self, start: Time, hidden: &mut [Cycles]) {
        if self.waiting.is_empty() {
            return;
        }
        let mut before = [0u32; WORDS + 1];
        for word in 0..WORDS {
            before[word + 1] = before[word] + self.busy[word].count_ones();
        }
        let spans = self.waiting.as_mut_slice();
        let mut carried = 0;
        for index in 0..spans.len() {
            let (from, to, row) = spans[index];
            let (first, last) = (offset(start, from), offset(start, to));
            let below = |at: usize| (self.busy[at / 64] & !(u64::MAX << (at % 64))).count_ones();
            hidden[row] += Cycles(u64::from(before[last / 64] + below(last) - before[first / 64] - below(first)));
            if to > start + WINDOW {
                spans[carried] = spans[index];
                carried += 1;
            }
        }
        self.waiting.truncate(carried);
    }
}
