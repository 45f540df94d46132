//! Clock packing: a word is recorded after a varying delay, and the clock sample in its top bits
//! tells how long that was, compared with the promptest word of the same SIMD.

use crate::gpu::Time;
use crate::program::funcmap::Packing;
use crate::trace::Record;

/// The clocks of one shader engine. All words must be observed before any is corrected.
#[derive(Clone, Debug, Default)]
pub struct Clocks {
    /// By CU and SIMD.
    groups: Vec<Vec<Clock>>,
}

#[derive(Clone, Copy, Debug)]
struct Clock {
    packing: Packing,
    /// The time and the sample of the first word.
    first: (Time, i64),
    least_delay: i64,
    /// A field that never changes was cleared by a tool that has corrected the times already.
    ticks: bool,
}

impl Clock {
    /// Relative to the first word's, and wrapped as the sample is.
    fn delay(&self, record: &Record) -> i64 {
        let period = 1i64 << (self.packing.bits() + self.packing.shift());
        let delay = record.time.wrapping_sub(self.first.0).wrapping_sub(sample(self.packing, record) - self.first.1);
        (delay.wrapping_add(period / 2) & (period - 1)) - period / 2
    }
}

fn sample(packing: Packing, record: &Record) -> i64 {
    i64::from(record.word >> (32 - packing.bits())) << packing.shift()
}

fn group(record: &Record) -> usize {
    usize::from(record.cu) * 4 + usize::from(record.simd & 3)
}

impl Clocks {
    pub(super) fn observe(&mut self, packing: Packing, record: &Record) {
        if self.groups.len() <= group(record) {
            self.groups.resize(group(record) + 1, Vec::new());
        }
        let clocks = &mut self.groups[group(record)];
        let sample = sample(packing, record);
        match clocks.iter_mut().find(|clock| clock.packing == packing) {
            Some(clock) => {
                clock.least_delay = clock.least_delay.min(clock.delay(record));
                clock.ticks |= sample != clock.first.1;
            }
            None => clocks.push(Clock { packing, first: (record.time, sample), least_delay: 0, ticks: false }),
        }
    }

    /// The sample drops the clock's low bits, so that much of a delay cannot be told from them.
    pub(super) fn correct(&self, packing: Packing, record: &Record) -> Time {
        let clocks = self.groups.get(group(record)).map_or(&[][..], Vec::as_slice);
        let Some(clock) = clocks.iter().find(|clock| clock.packing == packing && clock.ticks) else {
            return record.time;
        };
        let unsampled = (1 << packing.shift()) - 1;
        record.time.saturating_sub((clock.delay(record) - clock.least_delay - unsampled).max(0))
    }
}
