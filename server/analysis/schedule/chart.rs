//! What the traced waves of one shader engine did in a window, reduced to columns.
//!
//! Only the waves that overlap the window are opened, and each is read up to the window's end. The slots of one SIMD
//! are read side by side, each as far as its next matrix instruction, so that those reach the SIMD's matrix pipe in
//! the order of their issue. There, an instruction starts at its issue or at the end of the one before, whichever is
//! later. Everything goes straight into columns, so memory follows the size of the chart and not that of the files.

mod columns;
mod last_wave;
mod slot_reader;

use std::collections::BTreeMap;

pub use self::columns::{Grid, Piece, Span, Strip};
pub use self::last_wave::LastWave;

use self::columns::Columns;
use self::slot_reader::{Facts, SlotReader};
use super::wave_pass::Wave;
use crate::analysis::lines::cause::Cause;
use crate::analysis::lines::timing::Timing;
use crate::analysis::window::Window;
use crate::gpu::Time;
use crate::trace::{Job, Problem, Slot, Trace};

/// A matrix instruction can hold the pipe for some time after its wave has ended.
const PIPE_MARGIN: Time = 256;

/// The rows of one SIMD.
pub struct Simd {
    pub slots: Vec<(Slot, Strip)>,
    /// `None` when the code has no matrix instruction, or one whose time is unknown.
    pub pipe: Option<Strip>,
}

/// The waves of one shader engine that could be read, of any kernel: they share the SIMDs.
pub fn waves_of<'a>(timing: Timing<'a>, se: u32) -> impl Iterator<Item = &'a Wave> {
    timing.waits.into_iter().flat_map(|waits| &waits.waves).filter(move |wave| wave.slot.se == se)
}

/// Every slot that ever holds a traced wave gets a row, so that rows stay in place as the window moves.
pub fn read(trace: &Trace, timing: Timing<'_>, se: u32, grid: Grid, job: &Job) -> Result<Vec<Simd>, Problem> {
    let reach = Window { from: grid.window.from - PIPE_MARGIN, ..grid.window };
    let mut simds: BTreeMap<(u8, u8), BTreeMap<Slot, Vec<&Wave>>> = BTreeMap::new();
    for wave in waves_of(timing, se) {
        let queue = simds.entry((wave.slot.cu, wave.slot.simd)).or_default().entry(wave.slot).or_default();
        if reach.overlaps(wave.begin, wave.end) {
            queue.push(wave);
        }
    }
    let facts = Facts::by_row(trace, timing);
    let has_pipe = facts.iter().any(|facts| facts.pipe_cycles > 0);
    let mut chart = Vec::new();
    let mut stays = Vec::new();
    for slots in simds.into_values() {
        let mut readers = Vec::new();
        let places: Vec<Slot> = slots.keys().copied().collect();
        for waves in slots.into_values() {
            readers.push(SlotReader::new(trace, &facts, waves, grid, job));
        }
        let pipe = read_side_by_side(&mut readers, grid)?;
        let (strips, at_barriers): (Vec<_>, Vec<_>) = readers.into_iter().map(SlotReader::finish).unzip();
        stays.extend(places.iter().copied().zip(at_barriers));
        chart.push(Simd { slots: places.into_iter().zip(strips).collect(), pipe: has_pipe.then_some(pipe) });
    }
    let largest_workgroup = timing.waits.and_then(|waits| waits.barriers.workgroups.keys().last().copied());
    last_wave::mark(&mut chart, &stays, grid.window, largest_workgroup.unwrap_or(0));
    Ok(chart)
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
