//! What the traced waves of one shader engine did in a window, reduced to columns.
//!
//! Only the waves that overlap the window are opened, and each is read up to the window's end. The slots of one SIMD
//! are read side by side, each as far as its next matrix instruction, so that those reach the SIMD's matrix pipe in
//! the order of their issue. There, an instruction starts at its issue or at the end of the one before, whichever is
//! later. Everything goes straight into columns, so memory follows the size of the chart and not that of the files.

mod columns;
mod last_wave;
mod slot_reader;

use std::collections::{BTreeMap, BTreeSet};

pub use self::columns::{Grid, Piece, Span, Strip};
pub use self::last_wave::LastWave;

use self::columns::Columns;
use self::slot_reader::{Facts, SlotReader};
use super::wave_pass::Wave;
use crate::analysis::lines::cause::Cause;
use crate::analysis::lines::timing::Timing;
use crate::analysis::window::Window;
use crate::gpu::{Class, Time};
use crate::trace::{Job, Problem, Slot, Trace, WaveId, WaveInfo};

/// A matrix instruction can hold the pipe for some time after its wave has ended.
const PIPE_MARGIN: Time = 256;

/// The rows of one SIMD.
#[derive(Clone)]
pub struct Simd {
    pub slots: Vec<(Slot, Strip)>,
    /// `None` when the code has no matrix instruction, or one whose time is unknown.
    pub pipe: Option<Strip>,
}

/// What the charts of one trace share, whichever kernel they are for.
pub struct Charts<'a> {
    trace: &'a Trace,
    facts: Vec<Facts>,
    has_pipe: bool,
    largest_workgroup: usize,
    pub ran_matrix: bool,
    /// Those with a wave that could be read.
    pub engines: BTreeMap<u32, Engine<'a>>,
}

/// The waves of one shader engine, of any kernel: they share the SIMDs.
pub struct Engine<'a> {
    pub slots: BTreeMap<Slot, Vec<&'a Wave>>,
    /// From the first launch to the last end.
    pub extent: Window,
    /// Those that could not be read.
    pub lost: Vec<&'a WaveInfo>,
    /// A window of all waves, or one that was asked for, is the same for each kernel.
    kept: Option<(Grid, Vec<Simd>)>,
}

impl<'a> Charts<'a> {
    /// `timing` is that of any kernel whose waves were read.
    pub fn new(trace: &'a Trace, timing: Timing<'a>) -> Self {
        let waves = timing.waits.map_or(&[][..], |waits| &waits.waves);
        let mut engines: BTreeMap<u32, Engine<'a>> = BTreeMap::new();
        for wave in waves {
            let extent = Window { from: wave.begin, to: wave.begin + 1 };
            let empty = Engine { slots: BTreeMap::new(), extent, lost: Vec::new(), kept: None };
            let engine = engines.entry(wave.slot.se).or_insert(empty);
            engine.extent = Window { from: engine.extent.from.min(wave.begin), to: engine.extent.to.max(wave.end) };
            engine.slots.entry(wave.slot).or_default().push(wave);
        }
        let read: BTreeSet<WaveId> = waves.iter().map(|wave| wave.id).collect();
        for wave in trace.waves.iter().filter(|wave| !read.contains(&wave.id)) {
            if let Some(engine) = engines.get_mut(&wave.se) {
                engine.lost.push(wave);
            }
        }
        let facts = Facts::by_row(trace, timing);
        let code = &trace.code;
        Self {
            trace,
            has_pipe: facts.iter().any(|facts| facts.pipe_cycles > 0),
            facts,
            largest_workgroup: timing.waits.and_then(|it| it.barriers.workgroups.keys().last().copied()).unwrap_or(0),
            ran_matrix: code.instructions().enumerate().any(|(row, it)| it.class == Class::Matrix && code.ran(row)),
            engines,
        }
    }

    /// Every slot that ever holds a traced wave gets a row, so that rows stay in place as the window moves.
    pub fn read(&mut self, se: u32, grid: Grid, job: &Job) -> Result<Vec<Simd>, Problem> {
        let Some(engine) = self.engines.get_mut(&se) else { return Ok(Vec::new()) };
        if let Some((_, chart)) = engine.kept.as_ref().filter(|(kept, _)| *kept == grid) {
            return Ok(chart.clone());
        }
        let reach = Window { from: grid.window.from - PIPE_MARGIN, ..grid.window };
        let slots: Vec<Slot> = engine.slots.keys().copied().collect();
        let mut chart = Vec::new();
        let mut stays = Vec::new();
        for slots in slots.chunk_by(|a, b| (a.cu, a.simd) == (b.cu, b.simd)) {
            let mut readers = Vec::new();
            for slot in slots {
                let waves = engine.slots[slot].iter().copied().filter(|wave| reach.overlaps(wave.begin, wave.end));
                readers.push(SlotReader::new(self.trace, &self.facts, waves.collect(), grid, job));
            }
            let pipe = read_side_by_side(&mut readers, grid)?;
            let (strips, at_barriers): (Vec<_>, Vec<_>) = readers.into_iter().map(SlotReader::finish).unzip();
            stays.extend(slots.iter().copied().zip(at_barriers));
            let slots = slots.iter().copied().zip(strips).collect();
            chart.push(Simd { slots, pipe: self.has_pipe.then_some(pipe) });
        }
        last_wave::mark(&mut chart, &stays, grid.window, self.largest_workgroup);
        // Kernels with a loop have windows of their own, which must not displace that of the others.
        if grid.window == engine.extent || engine.kept.is_none() {
            engine.kept = Some((grid, chart.clone()));
        }
        Ok(chart)
    }
}

/// Reads the slots of one SIMD to the window's end, and gives its matrix pipe.
fn read_side_by_side(readers: &mut [SlotReader<'_>], grid: Grid) -> Result<Strip, Problem> {
    let mut pipe = Columns::of_pipe(grid);
    let mut heads = readers.iter_mut().map(SlotReader::next_matrix).collect::<Result<Vec<_>, _>>()?;
    let mut free_from = Time::MIN;
    loop {
        let waiting = heads.iter().enumerate().filter_map(|(index, head)| Some((index, (*head)?)));
        let Some((index, next)) = waiting.min_by_key(|(_, head)| head.issued) else { break };
        let start = next.issued.max(free_from);
        // A gap across an edge of the window may be cut short by a wave that was not read.
        if grid.window.from <= free_from && free_from < start && start <= grid.window.to {
            pipe.add(Piece::new(free_from, start, Cause::Idle, next.row));
        }
        free_from = start + next.cycles;
        pipe.add(Piece::new(start, free_from, Cause::Matrix, next.row));
        heads[index] = readers[index].next_matrix()?;
    }
    Ok(pipe.finish())
}
