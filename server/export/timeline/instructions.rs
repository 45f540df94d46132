//! A slice for each traced instruction, and a flow from each memory operation to its wait.

use rustc_hash::FxHashMap;

use super::time_axis::Pen;
use super::{Event, Note, Phase, Track};
use crate::analysis::filter::Filter;
use crate::analysis::open_trace::{OpenTrace, TracedWave, kernel_name};
use crate::analysis::schedule::waitcnt_replay::WaitcntReplay;
use crate::gpu::Time;
use crate::trace::{Code, Problem, Step};

/// An operation raises at most this many counters, and different waits can retire them.
const FLOWS_A_STEP: u64 = 2;

pub fn draw(
    open: &OpenTrace<'_>,
    filter: &Filter,
    waves: &[TracedWave],
    pen: &mut Pen<'_>,
    problems: &mut Vec<Problem>,
) {
    if waves.is_empty() {
        return;
    }
    let code = &open.trace.code;
    let costs = open.costs;
    let names: Vec<String> = costs.kernels.iter().map(|kernel| kernel_name(&kernel.symbol)).collect();
    let mut taken = vec![None; code.rows.len()];
    for (kernel, name) in costs.kernels.iter().zip(&names) {
        if filter.takes_kernel(code, kernel) {
            for &row in kernel.rows.iter() {
                taken[row] = Some(name.as_str());
            }
        }
    }
    let mut floors = FxHashMap::default();
    for wave in waves {
        let mut drawing = Drawing {
            code,

            track: Track::Instructions(wave.slot),
            replay: WaitcntReplay::new(code),
            first_flow: pen.reserve_flows(0),
            half_retired: FxHashMap::default(),
            floor: floors.entry(wave.slot).or_insert(Time::MIN),
            open_until: None,
        };
        let mut kernel = None;
        open.steps(wave.id, problems, |step| {
            // A wave's first instruction tells its kernel.
            let Some(kernel) = *kernel.get_or_insert(taken[step.row]) else { return false };
            drawing.step(step, kernel, pen);
            step.time < filter.window.to && !pen.has_failed()
        });
        drawing.close(Time::MAX, pen);
        pen.reserve_flows(drawing.replay.position() * FLOWS_A_STEP);
    }
}

struct Drawing<'a> {
    code: &'a Code,

    track: Track,
    replay: WaitcntReplay<'a>,
    first_flow: u64,
    /// From the position of an operation that is on two counters to that of its first wait.
    half_retired: FxHashMap<u64, u64>,
    /// The latest time drawn on the track.
    floor: &'a mut Time,
    open_until: Option<Time>,
}

impl Drawing<'_> {
    /// Instructions overlap in the pipeline, but slices on one track may not.
    fn close(&mut self, next: Time, pen: &mut Pen<'_>) {
        if let Some(done) = self.open_until.take() {
            *self.floor = done.min(next).max(*self.floor);
            pen.draw(*self.floor, Event::end(self.track));
        }
    }

    fn counters(&self, row: usize) -> usize {
        self.code.rows[row].instruction.counters.raised().len().min(FLOWS_A_STEP as usize)
    }

    fn step(&mut self, step: &Step, kernel: &str, pen: &mut Pen<'_>) {
        self.close(step.time, pen);
        let first_flow = self.first_flow;
        let position = self.replay.position();
        let flow = |position: u64, nth: u64| first_flow + position * FLOWS_A_STEP + nth;
        self.replay.step(step);
        let mut flows_in = Vec::new();
        for retired in self.replay.retired() {
            match self.half_retired.remove(&retired.position) {
                Some(wait) if wait == position => {}
                Some(_) => flows_in.push(flow(retired.position, 1)),
                None => {
                    flows_in.push(flow(retired.position, 0));
                    if self.counters(retired.row) > 1 {
                        self.half_retired.insert(retired.position, position);
                    }
                }
            }
        }
        let row = &self.code.rows[step.row];
        let flows_out = &[flow(position, 0), flow(position, 1)][..self.counters(step.row)];
        let notes = [
            ("kernel", Note::Text(kernel)),
            ("instruction", Note::Text(row.instruction.text())),
            ("cycles", Note::Number(step.done - step.time)),
            ("stall", Note::Number(step.issued - step.time)),
        ];
        let event = Event::new(self.track, Phase::Begin, "instruction", row.instruction.mnemonic());
        *self.floor = step.time.max(*self.floor);
        pen.draw(
            *self.floor,
            Event { place: row.chain.innermost(), notes: &notes, flows_out, flows_in: &flows_in, ..event },
        );
        self.open_until = Some(step.done);
    }
}
