//! Loops, the matrix pipe, barriers and counters in `wavelens report --json`.

use serde::Serialize;

use super::{Delay, Location, Map, map};
use crate::analysis::schedule::loop_figures::LoopFigures;
use crate::analysis::schedule::matrix;
use crate::analysis::schedule::wave_pass::Readiness;
use crate::gpu::Cycles;
use crate::kernel::capture::KernelCapture;
use crate::trace::RowIndex;

/// `wavelens instructions --json` has every row, so the lists here keep only the largest.
const MOST_LISTED: usize = 8;

#[derive(Serialize)]
pub struct Loop {
    kernel: String,
    header: u64,
    depth: usize,
    #[serde(flatten)]
    at: Location,
    instructions: usize,
    cost: Cycles,
    entries: Option<u64>,
    passes: u64,
    mean: f64,
    median: Option<Cycles>,
    p95: Option<Cycles>,
    floor: Option<f64>,
}

#[derive(Serialize)]
pub struct Matrix {
    busy: Cycles,
    resident: Cycles,
    gaps: Option<Vec<Gap>>,
}

#[derive(Serialize)]
struct Gap {
    vaddr: u64,
    cycles: Cycles,
    causes: Map,
}

#[derive(Serialize)]
pub struct Barriers {
    waiting: Cycles,
    charged: Cycles,
    unseen: Cycles,
    delays: Vec<Delay>,
}

#[derive(Serialize)]
pub struct LoadLatency {
    vaddr: u64,
    #[serde(flatten)]
    ready: Ready,
}

#[derive(Serialize)]
pub struct Ready {
    wait: u64,
    executions: u64,
    stalled: u64,
    median: Cycles,
}

fn address(capture: &KernelCapture, row: RowIndex) -> u64 {
    capture.code().rows[row].vaddr.0
}

impl Loop {
    pub fn all(capture: &KernelCapture) -> Vec<Self> {
        let describe = |figures: LoopFigures<'_>| Self {
            kernel: capture.kernel().name.clone(),
            header: address(capture, figures.found.header),
            depth: figures.found.depth,
            at: Location::of(capture.loop_line(figures.found)),
            instructions: figures.found.rows.len(),
            cost: figures.cost,
            entries: figures.entries,
            passes: figures.passes,
            mean: figures.mean,
            median: figures.percentile(50),
            p95: figures.percentile(95),
            floor: figures.floor,
        };
        LoopFigures::all(capture.timing()).map(describe).collect()
    }
}

impl Matrix {
    pub fn new(capture: &KernelCapture) -> Option<Self> {
        let used = capture.matrix_use()?;
        let timing = capture.timing();
        let describe = |gap: matrix::Gap| Gap {
            vaddr: address(capture, gap.row),
            cycles: gap.cycles,
            causes: map(gap.split.ranked().into_iter().map(|(cause, cycles)| (cause.key(), cycles))),
        };
        let gaps =
            timing.has_all_waves().then(|| matrix::gaps(timing).into_iter().take(MOST_LISTED).map(describe).collect());
        Some(Self { busy: used.busy, resident: used.resident, gaps })
    }
}

impl Barriers {
    pub fn new(capture: &KernelCapture) -> Option<Self> {
        let timing = capture.timing();
        let sums = timing.barrier_waiting(&timing.kernel.rows)?;
        let waits = timing.waits?;
        let delay = |&row: &RowIndex| Delay { vaddr: address(capture, row), cycles: waits.rows[row].delayed() };
        let mut delays: Vec<Delay> = timing.kernel.rows.iter().map(delay).filter(|delay| delay.cycles.0 > 0).collect();
        delays.sort_by_key(|delay| std::cmp::Reverse(delay.cycles));
        delays.truncate(MOST_LISTED);
        Some(Self { waiting: sums.waiting, charged: sums.charged, unseen: sums.unseen, delays })
    }
}

impl Ready {
    pub fn new(capture: &KernelCapture, Readiness { wait, median, executions, stalled }: Readiness) -> Self {
        Self { wait: address(capture, wait), executions, stalled, median }
    }
}

impl LoadLatency {
    /// Those whose waits cost most come first.
    pub fn all(capture: &KernelCapture) -> Option<Vec<Self>> {
        let timing = capture.timing();
        let waits = timing.waits?;
        let mut all = Vec::new();
        for &load in &timing.kernel.rows {
            all.extend(waits.rows[load].readiness.iter().map(|&ready| (load, ready)));
        }
        all.sort_by_key(|(_, ready)| std::cmp::Reverse((timing.code.cost(ready.wait), ready.executions)));
        let describe = |(load, ready)| Self { vaddr: address(capture, load), ready: Ready::new(capture, ready) };
        Some(all.into_iter().take(MOST_LISTED).map(describe).collect())
    }
}
