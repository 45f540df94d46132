//! Needless drains: waits that empty a queue of direct-to-LDS loads ahead of an LDS read that should not need them.
//!
//! What other waves load into LDS is only safe to read after a barrier. So where a read follows such a wait before any
//! barrier, it is most likely of an older stage, and the compiler waited only because it could not tell the two apart.

use std::cmp::Reverse;

use crate::analysis::lines::timing::Timing;
use crate::gpu::{Class, Cycles};
use crate::trace::RowIndex;

#[derive(Clone, Copy, Debug)]
pub struct Drain {
    pub wait: RowIndex,
    /// The newest load that it retires.
    pub load: RowIndex,
    /// The LDS read that follows it.
    pub read: RowIndex,
    /// How many direct-to-LDS loads it retires at a time.
    pub loads: u64,
    /// Its waiting for memory, and the waiting at barriers that it causes.
    pub cycles: Cycles,
    /// Of the summed lifetimes of the waves.
    pub share: f64,
}

impl Drain {
    /// The costliest first.
    pub fn all(timing: Timing<'_>) -> Vec<Self> {
        let mut drains: Vec<Self> = timing.kernel.rows.iter().filter_map(|&row| Self::at(timing, row)).collect();
        let lifetimes: Cycles = timing.waves().map(|wave| Cycles::between(wave.begin, wave.end)).sum();
        for drain in &mut drains {
            drain.share = drain.cycles.share_of(lifetimes).min(1.0);
        }
        drains.sort_by_key(|drain| Reverse(drain.cycles));
        drains
    }

    fn at(timing: Timing<'_>, wait: RowIndex) -> Option<Self> {
        let waits = timing.waits?;
        let own = &waits.rows[wait];
        let (load, read) = own.draining.example.filter(|_| 2 * own.draining.count > own.draining.executions)?;
        // Without barriers, or in a workgroup of one wave, a wave reads only its own loads.
        if !timing.kernel.ran_barrier || waits.barriers.workgroups.keys().eq([&1]) {
            return None;
        }
        let (mut loads, mut for_memory, mut charged) = (0, Cycles::ZERO, Cycles::ZERO);
        for link in &own.retires {
            let operation = &timing.code.rows[link.row].instruction;
            loads += if operation.memory.is_some_and(|memory| memory.fills_lds) { link.count } else { 0 };
            for_memory += if operation.class == Class::Global { link.charged } else { Cycles::ZERO };
            charged += link.charged;
        }
        let delayed = Cycles((own.delayed().0 as f64 * for_memory.share_of(charged)) as u64);
        let loads = (loads as f64 / own.draining.executions as f64).round().max(1.0) as u64;
        Some(Self { wait, load, read, loads, cycles: for_memory + delayed, share: 0.0 })
    }
}

pub fn is_drain(timing: Timing<'_>, row: RowIndex) -> bool {
    Drain::at(timing, row).is_some()
}
