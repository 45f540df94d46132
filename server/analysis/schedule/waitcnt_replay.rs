//! Replays one wave's wait counters, to learn which memory operations each wait retired. The
//! hardware does not record that.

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

    #[inline]
    fn drop_oldest(&mut self, count: usize) {
        self.gone += count;
        if self.gone > self.pending().len().max(64) {
            self.operations.drain(..std::mem::take(&mut self.gone));
        }
    }
}

pub struct WaitcntReplay<'a> {
    code: &'a Code,
    queues: [Queue; Counter::ALL.len()],
    retired: Vec<Pending>,
    position: u64,
}

impl<'a> WaitcntReplay<'a> {
    pub fn new(code: &'a Code) -> Self {
        Self { code, queues: Default::default(), retired: Vec::new(), position: 0 }
    }

    /// Takes the wave's next instruction, and gives what it retired: oldest first for each counter.
    #[inline]
    pub fn step(&mut self, step: &Step) -> &[Pending] {
        self.step_with(step, &self.code.rows[step.row].instruction.counters)
    }

    /// The same, for a caller that has its effect at hand.
    #[inline(always)]
    pub fn step_with(&mut self, step: &Step, effect: &CounterEffect) -> &[Pending] {
        self.retired.clear();
        self.position += 1;
        match effect {
            CounterEffect::None => {}
            CounterEffect::Raise { counters, unordered } => self.push(step, counters, *unordered),
            CounterEffect::Wait(limits) => {
                for &(counter, keep) in limits {
                    let queue = &mut self.queues[counter as usize];
                    queue.has_unordered &= keep > 0;
                    if !queue.has_unordered {
                        let count = queue.pending().len().saturating_sub(keep as usize);
                        // They are too few for a call of `memcpy`.
                        queue.pending()[..count].iter().for_each(|&pending| self.retired.push(pending));
                        queue.drop_oldest(count);
                    }
                }
            }
        }
        &self.retired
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
    pub fn retired(&self) -> &[Pending] {
        &self.retired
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
