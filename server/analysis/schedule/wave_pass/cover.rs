//! Measures how much of each waiting span the same SIMD spent working.
//!
//! Time goes by in windows, with one bit a cycle. A span that outlasts a window is carried into the next.
//!
//! A matrix instruction is work for as long as it runs in the pipe, and hides even its own wave's waiting. The one
//! exception is that wave's next matrix instruction, whose stall is the work itself.

use std::hint::select_unpredictable;

use multiversion::multiversion;

use super::batch::Slice;
use super::table::{Role, Table};
use crate::gpu::Time;
use crate::trace::RowIndex;

const WINDOW: Time = 1 << 14;
const WORDS: usize = WINDOW as usize / 64;

/// Which work can hide a span. Each layer has a window's worth of the bits.
#[derive(Clone, Copy)]
enum Layer {
    /// Instructions as they issue, and matrix instructions in the pipe.
    All = 0,
    /// The first kind alone.
    Issue = WINDOW as isize,
}

/// One word more than the layers, so that their very end can be looked up.
type Bits = [u64; 2 * WORDS + 1];

/// Waiting that lies inside the window, between two of the bits.
#[derive(Clone, Copy, Default)]
struct Span {
    from: u16,
    to: u16,
    row: u32,
}

/// Matrix instructions of one wave that follow each other through the pipe without a gap.
#[derive(Clone, Copy)]
pub struct Burst {
    /// The first one's index among the steps.
    pub step: usize,
    begin: Time,
    pub cycles: Time,
}

pub struct Cover {
    start: Time,
    busy: Bits,
    /// Only the first `count` are in use.
    spans: Vec<Span>,
    count: usize,
    /// These two reach past an edge of the window.
    later_work: Vec<(Layer, Time, Time)>,
    long_waits: Vec<(Layer, Time, Time, RowIndex)>,
    bursts: Vec<Burst>,
}

/// What one wave's earlier steps mean for its later ones.
#[derive(Clone, Copy)]
pub struct WaveCover {
    /// The end of its latest waiting, before which its own work must not count as cover.
    waited_until: Time,
    /// When its latest matrix instruction leaves the pipe.
    matrix_until: Time,
}

impl WaveCover {
    pub fn new(begin: Time) -> Self {
        Self { waited_until: begin, matrix_until: begin }
    }
}

impl Cover {
    pub fn new() -> Self {
        Self {
            start: Time::MIN,
            busy: [0; _],
            spans: Vec::new(),
            count: 0,
            later_work: Vec::new(),
            long_waits: Vec::new(),
            bursts: Vec::new(),
        }
    }

    pub fn start(&self) -> Time {
        self.start
    }

    /// Gives the steps' matrix work.
    pub fn add(&mut self, table: &Table<'_>, wave: &mut WaveCover, slice: Slice<'_>) -> &[Burst] {
        let mut spans = std::mem::take(&mut self.spans);
        spans.resize(spans.len().max(self.count + 2 * slice.steps.len()), Span::default());
        self.bursts.clear();
        add_steps(self, &mut spans, table, wave, slice);
        self.spans = spans;
        for index in 0..self.bursts.len() {
            let Burst { begin, cycles, .. } = self.bursts[index];
            self.any_work(Layer::All, self.start + begin, self.start + begin + cycles);
        }
        &self.bursts
    }

    /// A wave's spans follow one another, so only damage can pile up this many.
    pub fn is_swamped(&self) -> bool {
        self.count + self.long_waits.len() + self.later_work.len() > 1 << 21
    }

    /// Adds this window's hidden cycles to those of their rows, and opens the next in which anything happens: a
    /// carried span, or the unread step at `frontier`. Gives that window's end.
    pub fn next_window(&mut self, frontier: Option<Time>, hidden: &mut [u64]) -> Option<Time> {
        report(self, hidden);
        // Nothing is hidden where nobody works, so waiting alone opens no window.
        let next = self.later_work.iter().map(|&(_, from, _)| from).chain(frontier).min()?;
        self.start = next.max(self.start + WINDOW);
        self.busy = [0; _];
        for (layer, from, to) in std::mem::take(&mut self.later_work) {
            self.any_work(layer, from, to);
        }
        Some(self.start + WINDOW)
    }

    /// The bit of a time, or of the window's edge if it lies beyond that.
    #[inline]
    fn bit(&self, layer: Layer, time: Time) -> usize {
        layer as usize + (time.max(self.start).wrapping_sub(self.start) as u64).min(WINDOW as u64) as usize
    }

    /// Its times count from the window's start. The processor cannot predict which spans are empty.
    #[inline(always)]
    fn wait(&mut self, spans: &mut [Span], count: &mut usize, layer: Layer, (from, to): (Time, Time), row: RowIndex) {
        if (from | to) as u64 >= WINDOW as u64 {
            return self.long_wait(layer, from, to, row);
        }
        spans[*count] = Span { from: from as u16 + layer as u16, to: to as u16 + layer as u16, row: row as u32 };
        *count += usize::from(from < to);
    }

    #[cold]
    fn long_wait(&mut self, layer: Layer, from: Time, to: Time, row: RowIndex) {
        self.long_waits.extend((from < to).then_some((layer, self.start + from, self.start + to, row)));
    }

    /// Its times count from the window's start. Nearly all such work lies within one word.
    #[inline(always)]
    fn issue(&mut self, from: Time, to: Time) {
        let (first, last) = (from.min(to) as u64, (to - 1) as u64);
        if first < WINDOW as u64 && first ^ last < 64 {
            self.busy[WORDS + first as usize / 64] |= (2u64 << (last % 64)).wrapping_sub(1 << (first % 64));
        } else {
            self.any_work(Layer::Issue, self.start + from, self.start + to);
        }
    }

    #[inline(never)]
    fn any_work(&mut self, layer: Layer, from: Time, to: Time) {
        if to > self.start + WINDOW {
            self.later_work.push((layer, from.max(self.start + WINDOW), to));
        }
        let (mut from, to) = (self.bit(layer, from), self.bit(layer, to));
        while from < to {
            let count = (to - from).min(64 - from % 64);
            self.busy[from / 64] |= (u64::MAX >> (64 - count)) << (from % 64);
            from += count;
        }
    }
}

#[multiversion(targets("x86_64+bmi1+bmi2"))]
fn add_steps(cover: &mut Cover, spans: &mut [Span], table: &Table<'_>, wave: &mut WaveCover, slice: Slice<'_>) {
    let (start, mut count) = (cover.start, cover.count);
    let (mut own_wait, mut matrix_until) = (wave.waited_until - start, wave.matrix_until - start);
    // Without idle time, a step's waiting begins with the step.
    let (roles, latest_start) = (table.roles.as_slice(), if table.code.has_idle { Time::MIN } else { Time::MAX });
    for (index, (step, &horizon)) in slice.steps.iter().zip(slice.horizons).enumerate() {
        let from = horizon.max(step.time.min(latest_start)) - start;
        let (issued, done) = (step.issued - start, step.done - start);
        match roles[step.row] {
            Role::Work | Role::Memory => cover.wait(spans, &mut count, Layer::All, (from, issued), step.row),
            Role::Matrix(cycles) => {
                cover.wait(spans, &mut count, Layer::Issue, (from, issued.min(matrix_until)), step.row);
                if issued > matrix_until {
                    cover.wait(spans, &mut count, Layer::All, (from.max(matrix_until), issued), step.row);
                }
                match cover.bursts.last_mut() {
                    Some(burst) if issued <= matrix_until => burst.cycles += Time::from(cycles),
                    _ => {
                        cover.bursts.push(Burst { step: index, begin: issued.max(matrix_until), cycles: cycles.into() })
                    }
                }
                matrix_until = issued.max(matrix_until) + Time::from(cycles);
            }
            // RDNA records no stall for waits and barriers, but they are waiting all the same.
            role => {
                let to = if role == Role::Overhead { issued } else { done };
                cover.wait(spans, &mut count, Layer::All, (from, to), step.row);
                own_wait = select_unpredictable(from < to, to, own_wait);
                continue;
            }
        }
        own_wait = select_unpredictable(from < issued, issued, own_wait);
        cover.issue(issued.max(own_wait), done);
    }
    cover.count = count;
    *wave = WaveCover { waited_until: own_wait + start, matrix_until: matrix_until + start };
}

#[multiversion(targets("x86_64+avx2+popcnt+bmi1+bmi2"))]
fn report(cover: &mut Cover, hidden: &mut [u64]) {
    if cover.count == 0 && cover.long_waits.is_empty() {
        return;
    }
    for word in 0..WORDS {
        cover.busy[word] |= cover.busy[WORDS + word];
    }
    let (mut before, mut sum) = ([0u16; 2 * WORDS + 1], 0);
    for (before, word) in before.iter_mut().zip(&cover.busy) {
        *before = sum;
        sum += word.count_ones() as u16;
    }
    for span in &cover.spans[..std::mem::take(&mut cover.count)] {
        let bits = |at: u16| usize::from(at) % (2 * WINDOW as usize);
        hidden[span.row as usize] += busy_between(&cover.busy, &before, bits(span.from), bits(span.to));
    }
    for &(layer, from, to, row) in &cover.long_waits {
        hidden[row] += busy_between(&cover.busy, &before, cover.bit(layer, from), cover.bit(layer, to));
    }
    let end = cover.start + WINDOW;
    cover.long_waits.retain(|&(_, _, to, _)| to > end);
}

/// `before` is how many bits are set before each word.
#[inline(always)]
fn busy_between(busy: &Bits, before: &[u16; 2 * WORDS + 1], from: usize, to: usize) -> u64 {
    let (first, last) = (busy[from / 64] & !(u64::MAX << (from % 64)), busy[to / 64] & !(u64::MAX << (to % 64)));
    u64::from(u32::from(before[to / 64] - before[from / 64]) + last.count_ones() - first.count_ones())
}
