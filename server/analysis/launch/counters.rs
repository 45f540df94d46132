//! The totals of a capture's hardware counters. A poll spans dozens of instructions, so none can be given to a line.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::open_trace::OpenTrace;
use crate::analysis::schedule::wave_pass::Waits;
use crate::trace::{Problem, Stream};

#[derive(Clone, Debug)]
pub struct Counters {
    /// In the capture's order.
    pub totals: Vec<(String, u64)>,
    /// How many CUs were summed.
    pub cus: usize,
    /// The totals are of the CUs whose instructions were traced, and so of the same waves as all other figures.
    /// Otherwise they are of every CU that was polled.
    pub is_of_traced_cus: bool,
}

impl Counters {
    /// `None` without counters, and if a file of them cannot be read.
    pub fn read(
        open: &OpenTrace<'_>,
        waits: Option<&Waits>,
        announce: &dyn Fn(u64),
        problems: &mut Vec<Problem>,
    ) -> Option<Self> {
        let trace = open.trace;
        let read_waves = waits.filter(|waits| waits.lost == 0).into_iter().flat_map(|waits| &waits.waves);
        let traced: BTreeSet<(u32, u8)> = read_waves.map(|wave| (wave.slot.se, wave.slot.cu)).collect();
        let is_wanted = |se: u32, cu: u8| traced.is_empty() || traced.contains(&(se, cu));
        let mut sums: BTreeMap<usize, u64> = BTreeMap::new();
        let mut polled = BTreeSet::new();
        for se in trace.streams.counter_engines() {
            if !traced.is_empty() && !traced.iter().any(|&(engine, _)| engine == se) {
                continue;
            }
            announce(trace.streams.size(Stream::Counters(se)));
            let read = trace.streams.read_counters(se, open.job, &mut |sample| {
                if is_wanted(se, sample.cu) {
                    polled.insert((se, sample.cu));
                    for (index, value) in sample.counters() {
                        let sum = sums.entry(index).or_default();
                        *sum = sum.saturating_add(value.max(0) as u64);
                    }
                }
            });
            if let Err(problem) = read {
                problems.push(problem.with_consequence("Until then, the counters are left out."));
                return None;
            }
        }
        let named = trace.counter_names.iter().enumerate().filter(|(_, name)| !name.is_empty());
        let totals: Vec<_> =
            named.map(|(index, name)| (name.clone(), sums.get(&index).copied().unwrap_or(0))).collect();
        let is_usable = !totals.is_empty() && !polled.is_empty();
        is_usable.then_some(Self { totals, cus: polled.len(), is_of_traced_cus: !traced.is_empty() })
    }

    /// For each unit that was counted: its name, and the part of the CUs' busy time in which it was active.
    ///
    /// `SQ_BUSY_CU_CYCLES` and the `SQ_ACTIVE_INST_*` counters are in units of 4 cycles, and the matrix pipe's is in
    /// cycles. A counter with a SIMD mask has another name, and so gives no ratio.
    pub fn ratios(&self) -> Vec<(&'static str, f64)> {
        const UNITS: [(&str, &str, f64); 6] = [
            ("matrix pipe", "SQ_VALU_MFMA_BUSY_CYCLES", 4.0),
            ("vector ALU", "SQ_ACTIVE_INST_VALU", 1.0),
            ("scalar", "SQ_ACTIVE_INST_SCA", 1.0),
            ("LDS issue", "SQ_ACTIVE_INST_LDS", 1.0),
            ("vector memory issue", "SQ_ACTIVE_INST_VMEM", 1.0),
            ("flat issue", "SQ_ACTIVE_INST_FLAT", 1.0),
        ];
        let total = |name: &str| self.totals.iter().find(|(known, _)| known == name).map(|&(_, total)| total as f64);
        let Some(busy) = total("SQ_BUSY_CU_CYCLES").filter(|&busy| busy > 0.0) else { return Vec::new() };
        UNITS.iter().filter_map(|&(unit, name, scale)| Some((unit, total(name)? / (scale * busy)))).collect()
    }
}
