//! Replays one wave's wait counters, to learn which memory operations each wait retired. The
//! hardware does not record that.

use std::ops::Range;

use crate::gpu::Time;
use crate::gpu::waitcnt::{Counter, CounterEffect};
use crate::trace::{Code, RowIndex, Step};

/// A counter holds at most 63 operations, and later ones stall until older ones finish. rocprofv3
/// links a wait with everything since the last one, so keep many more, but not without end.
const MOST_PENDING: usize = 1 << 14;

/// A memory operation that no wait has retired yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pending {
    pub row: RowIndex,
    pub issued: Time,
    /// How many instructions the wave had executed before it.
    pub position: u64,
}

#[derive(Default)]
struct Queue {
    /// The first `gone` of them are no longer pending. A slice is quicker to fill and to copy than a ring.
    operations: Vec<Pending>,
    gone: usize,
    has_unordered: bool,
}

impl Queue {
    fn pending(&self) -> &[Pending] {
        &self.operations[self.gone..]
    }

    /// Gives the place of those that go. They stay there until the next call.
    #[inline]
    fn drop_oldest(&mut self, count: usize) -> Range<usize> {
        if self.gone > self.pending().len().max(64) {
            self.operations.drain(..std::mem::take(&mut self.gone));
        }
        self.gone += count;
        self.gone - count..self.gone
    }

    /// Likewise for a wait until at most `keep` are pending.
    #[inline]
    fn wait(&mut self, keep: usize) -> Range<usize> {
        self.has_unordered &= keep > 0;
        self.drop_oldest(if self.has_unordered { 0 } else { self.pending().len().saturating_sub(keep) })
    }
}

pub struct WaitcntReplay<'a> {
    code: &'a Code,
    queues: [Queue; Counter::ALL.len()],
    /// What the last step retired: a part of its one counter's queue, or else of `gathered`.
    retired: (Option<Counter>, Range<usize>),
    gathered: Vec<Pending>,
    position: u64,
}

impl<'a> WaitcntReplay<'a> {
    pub fn new(code: &'a Code) -> Self {
        Self { code, queues: Default::default(), retired: (None, 0..0), gathered: Vec::new(), position: 0 }
    }

    /// Takes the wave's next instruction, and gives what it retired: oldest first for each counter.
    #[inline]
    pub fn step(&mut self, step: &Step) -> &[Pending] {
        self.step_with(step, &self.code.rows[step.row].instruction.counters);
        self.retired()
    }

    /// Only takes it, for a caller that has its effect at hand.
    #[inline(always)]
    pub fn step_with(&mut self, step: &Step, effect: &CounterEffect) {
        self.retired.1 = 0..0;
        self.position += 1;
        match effect {
            CounterEffect::None => {}
            CounterEffect::Raise { counters, unordered } => self.push(step, counters, *unordered),
            CounterEffect::Wait(limits) => self.wait(limits),
        }
    }

    #[inline(always)]
    fn wait(&mut self, limits: &[(Counter, u32)]) {
        if let &[(counter, keep)] = limits {
            self.retired = (Some(counter), self.queues[counter as usize].wait(keep as usize));
            return;
        }
        self.gathered.clear();
        for &(counter, keep) in limits {
            let queue = &mut self.queues[counter as usize];
            let retired = queue.wait(keep as usize);
            self.gathered.extend_from_slice(&queue.operations[retired]);
        }
        self.retired = (None, 0..self.gathered.len());
    }

    #[inline(always)]
    fn push(&mut self, step: &Step, counters: &[Counter], is_unordered: bool) {
        let position = self.position - 1;
        for &counter in counters {
            let queue = &mut self.queues[counter as usize];
            queue.operations.push(Pending { row: step.row, issued: step.issued, position });
            if queue.operations.len() - queue.gone > MOST_PENDING {
                queue.drop_oldest(1);
            }
            queue.has_unordered |= is_unordered;
        }
    }

    /// Takes instructions that are known to have no effect, up to a position, without updating [`Self::retired`].
    #[inline]
    pub fn skip_to(&mut self, position: u64) {
        self.position = position;
    }

    /// What the last step retired.
    #[inline]
    pub fn retired(&self) -> &[Pending] {
        let (counter, place) = self.retired.clone();
        &counter.map_or(&self.gathered, |counter| &self.queues[counter as usize].operations)[place]
    }

    /// How many instructions have been replayed.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// The position of the oldest operation that a counter still holds.
    pub fn oldest(&self, counter: Counter) -> Option<u64> {
        self.queues[counter as usize].pending().first().map(|pending| pending.position)
    }

    pub fn outstanding(&self) -> impl Iterator<Item = &Pending> {
        self.queues.iter().flat_map(Queue::pending)
    }
}
