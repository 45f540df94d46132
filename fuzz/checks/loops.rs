//! The loops that are found from hits alone agree with the paths that made those hits, and so do their timed passes.

use wavelens::analysis::lines::cause::Cause;
use wavelens::analysis::lines::costs::Costs;
use wavelens::analysis::schedule::loops::{Loop, Loops};
use wavelens::analysis::schedule::wave_pass::{RowWaits, Waits};
use wavelens::gpu::{Cycles, Time};
use wavelens::trace::{Code, Problem, RowIndex, Step, Steps, WaveId, WaveInfo, limits};

use super::program::{self, MOST_STEPS, Program};

pub fn check(input: &[u8]) {
    let Some(Program { mut code, paths, .. }) = program::read(input) else { return };
    // A damaged capture has hits that no paths could make.
    let is_damaged = input[0] & 8 != 0;
    if is_damaged {
        for (row, &byte) in code.totals.iter_mut().flatten().zip(input.iter().rev()) {
            row.hits = if byte < 0xf0 { u64::from(byte % 16) } else { limits::COUNT };
        }
    }
    let costs = Costs::of_code(&code);
    check_nesting(&costs.loops);
    let waits = sweep(&code, &costs, &paths, input);
    let waited: Cycles = waits.barriers.by_row.values().map(|barrier| barrier.waiting).sum();
    assert!(waits.rows.iter().map(RowWaits::delayed).sum::<Cycles>() <= waited, "no more is charged than was waited");
    if is_damaged || paths.iter().any(|path| path.len() == MOST_STEPS) {
        return;
    }

    let is_instrumented = costs.causes.contains(&Cause::Instrumentation);
    for path in paths.iter().filter(|_| !is_instrumented) {
        let mut rows = path.clone();
        rows.sort_unstable();
        let mut repeated = rows.windows(2).filter(|pair| pair[0] == pair[1]);
        assert!(repeated.all(|pair| costs.loops.around(pair[0]).is_some()), "what a wave ran twice is in a loop");
    }
    for (found, timed) in costs.loops.all.iter().zip(&waits.passes) {
        let entries: u64 = paths.iter().map(|path| entries(found, path)).sum();
        assert!(found.entries.is_none_or(|found| found == entries), "{found:?} was entered {entries} times");
        assert_eq!(timed.entries, entries, "{found:?}");
        assert!(timed.occupied <= waits.waves.iter().map(|wave| Cycles::between(wave.begin, wave.end)).sum::<Cycles>());
    }
}

fn check_nesting(loops: &Loops) {
    for (index, found) in loops.all.iter().enumerate() {
        assert!(found.rows.is_sorted() && found.rows.contains(&found.header) && found.rows.contains(&found.branch));
        assert_eq!(loops.around(found.header), Some(index), "a header belongs to no inner loop");
        assert_eq!(loops.all_around(found.header).count(), found.depth);
        assert!(found.rows.iter().all(|&row| loops.all_around(row).any(|around| around == index)));
        assert!(found.parent.is_none_or(|parent| parent < index && loops.all[parent].cost >= found.cost));
    }
}

fn entries(found: &Loop, path: &[RowIndex]) -> u64 {
    let is_inside: Vec<bool> = path.iter().map(|row| found.rows.binary_search(row).is_ok()).collect();
    is_inside.chunk_by(|a, b| a == b).filter(|stay| stay[0]).count() as u64
}

/// Runs the paths on two SIMDs. The input's bytes give the stalls.
fn sweep(code: &Code, costs: &Costs, paths: &[Vec<RowIndex>], input: &[u8]) -> Waits {
    let info = |id| WaveInfo { id: WaveId(id), se: 0, simd: id as u32 / 2, slot: id as u32 % 2, span: None };
    let infos: Vec<WaveInfo> = (0..paths.len()).map(info).collect();
    let open = |id: WaveId| -> Result<Box<dyn Steps>, Problem> {
        let mut steps = Vec::new();
        let mut time = 0;
        for (&row, &byte) in paths[id.0].iter().zip(input.iter().rev().cycle().skip(id.0)) {
            let issued = time + Time::from(byte % 4) * if byte < 0xf0 { 4 } else { 40_000 };
            steps.push(Step { time, issued, done: issued + 4, row });
            time = issued + 4;
        }
        // A wave file's reader leaves out the rows without hits.
        steps.retain(|step| code.ran(step.row));
        Ok(Box::new(Scripted(steps)))
    };
    let (waits, problems) = Waits::fold(code, costs, &infos, &open);
    assert!(problems.is_empty());
    waits
}

struct Scripted(Vec<Step>);

impl Steps for Scripted {
    fn begin(&self) -> Time {
        0
    }

    fn next_batch(&mut self, steps: &mut Vec<Step>) -> Result<bool, Problem> {
        *steps = std::mem::take(&mut self.0);
        Ok(!steps.is_empty())
    }

    fn cu(&self) -> u8 {
        0
    }

    fn damaged(&self, cause: &str) -> Problem {
        Problem::new("wave".as_ref(), cause)
    }
}
