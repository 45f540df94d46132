use super::*;
use crate::trace::Step;

/// Rows 0 to 7.
const LISTING: &str = "
    global_load_dword v0, v[0:1], off | | 1 99999999
    global_load_dword v1, v[0:1], off | | 1 99999999
    ds_read_b32 v2, v2                | | 1 99999999
    s_waitcnt vmcnt(0) lgkmcnt(0)     | | 1 99999999
    s_waitcnt vmcnt(1)                | | 1 99999999
    v_add_f32 v0, v0, v1              | | 1 99999999
    global_store_dword v[0:1], v0, off | | 1 99999999
    s_endpgm                          | | 1 99999999";
const LOAD: usize = 0;
const OTHER_LOAD: usize = 1;
const LDS: usize = 2;
const WAIT_ALL: usize = 3;
const WAIT_OLDER: usize = 4;
const ADD: usize = 5;
const STORE: usize = 6;
const END: usize = 7;

/// Time, stall, duration and row.
type Script = Vec<(Time, Time, Time, RowIndex)>;

/// Gives one step at a time, and fails at a row that does not exist.
struct Scripted(Time, std::vec::IntoIter<(Time, Time, Time, RowIndex)>);

impl Steps for Scripted {
    fn begin(&self) -> Time {
        self.0
    }

    fn damaged(&self, cause: &str) -> Problem {
        Problem::new("".as_ref(), cause)
    }

    fn cu(&self) -> u8 {
        0
    }

    fn next_batch(&mut self, steps: &mut Vec<Step>) -> Result<bool, Problem> {
        steps.clear();
        steps.extend(self.1.next().map(|(time, stall, duration, row)| Step {
            time,
            issued: time + stall,
            done: time + duration,
            row,
        }));
        if steps.iter().any(|step| step.row > END) { Err(self.damaged("no such row")) } else { Ok(!steps.is_empty()) }
    }
}

/// Each wave launches at its first step, in a slot of its own on the given SIMD.
fn fold(waves: &[(u32, Script)]) -> Waits {
    fold_code(LISTING, waves)
}

fn fold_code(listing: &str, waves: &[(u32, Script)]) -> Waits {
    let code = Code::sketch(listing);
    let info = |(slot, &(simd, _)): (usize, &(u32, Script))| WaveInfo {
        id: WaveId(slot),
        se: 0,
        simd,
        slot: slot as u32,
        span: None,
    };
    let infos: Vec<WaveInfo> = waves.iter().enumerate().map(info).collect();
    let open = |id: WaveId| -> Result<Box<dyn Steps>, Problem> {
        let script = &waves[id.0].1;
        Ok(Box::new(Scripted(script[0].0, script.clone().into_iter())))
    };
    Waits::fold(&code, &Costs::of_code(&code), &infos, &open).0
}

fn caused(script: Script) -> [u64; 3] {
    let waits = fold(&[(0, script)]);
    [LOAD, OTHER_LOAD, LDS].map(|row| waits.rows[row].caused().0)
}

#[test]
fn a_prefetch_issued_long_before_takes_none_of_the_wait() {
    assert_eq!(
        caused(vec![(0, 0, 4, LOAD), (4, 0, 2000, ADD), (2004, 0, 4, OTHER_LOAD), (2008, 400, 400, WAIT_ALL)]),
        [0, 400, 0]
    );
}

#[test]
fn loads_share_a_wait_by_how_far_into_it_they_lasted() {
    // Weights of 200 and 400.
    assert_eq!(caused(vec![(0, 0, 200, LOAD), (200, 0, 4, OTHER_LOAD), (204, 400, 400, WAIT_ALL)]), [133, 267, 0]);
}

#[test]
fn a_quick_lds_read_does_not_take_the_blame_for_a_global_load() {
    assert_eq!(caused(vec![(0, 0, 100, LOAD), (100, 0, 4, LDS), (104, 300, 300, WAIT_ALL)]), [300, 0, 0]);
}

#[test]
fn a_store_is_not_blamed_for_a_wait_that_a_newer_load_ended() {
    let blame = |first, second| {
        let waits = fold(&[(0, vec![(0, 0, 200, first), (200, 0, 4, second), (204, 400, 400, WAIT_ALL)])]);
        [STORE, LOAD].map(|row| waits.rows[row].caused().0)
    };
    assert_eq!(blame(STORE, LOAD), [0, 400]);
    assert_eq!(blame(LOAD, STORE), [267, 133]);
}

#[test]
fn a_counted_wait_leaves_the_newest_load_alone() {
    let waits =
        fold(&[(0, vec![(0, 0, 4, LOAD), (4, 0, 4, OTHER_LOAD), (8, 90, 90, WAIT_OLDER), (98, 4, 4, WAIT_OLDER)])]);
    assert_eq!(waits.rows[LOAD].retired_by, [Link { row: WAIT_OLDER, charged: Cycles(90), count: 1, distance: 1 }]);
    assert_eq!((waits.rows[OTHER_LOAD].caused(), waits.uncharged), (Cycles(0), Cycles(4)));
}

#[test]
fn the_waves_end_names_its_last_store() {
    let waits = fold(&[(0, vec![(0, 0, 4, STORE), (4, 500, 500, END)])]);
    assert_eq!((waits.rows[STORE].outstanding_at_end, waits.rows[STORE].caused()), (1, Cycles(0)));
}

#[test]
fn only_another_wave_of_the_same_simd_hides_a_wait() {
    let waiter = vec![(0, 0, 4, LOAD), (4, 100, 100, WAIT_ALL)];
    // Works over 20..50 and 90..120, of which 44 cycles fall in the wait.
    let worker = vec![(20, 0, 30, ADD), (50, 40, 70, ADD)];
    assert_eq!(fold(&[(0, waiter.clone())]).rows[WAIT_ALL].hidden, Cycles(0));
    assert_eq!(fold(&[(0, waiter.clone()), (1, worker.clone())]).rows[WAIT_ALL].hidden, Cycles(0));
    assert_eq!(fold(&[(0, waiter), (0, worker)]).rows[WAIT_ALL].hidden, Cycles(44));
}

#[test]
fn a_damaged_wave_leaves_no_trace() {
    let sound = vec![(0, 0, 4, LOAD), (4, 100, 100, WAIT_ALL)];
    let waits =
        fold(&[(0, sound), (0, vec![(10, 0, 4, LOAD), (14, 9, 9, WAIT_ALL), (23, 0, 30, ADD), (53, 0, 4, 99)])]);
    assert_eq!((waits.waves.len(), waits.lost), (1, 1));
    assert_eq!((waits.rows[LOAD].caused(), waits.rows[WAIT_ALL].hidden), (Cycles(100), Cycles(0)));
}

#[test]
fn random_waves_conserve_wait_cost_and_match_a_count_by_cycle() {
    let mut rng = fastrand::Rng::with_seed(5);
    for _ in 0..40 {
        let mut waves: Vec<(u32, Script)> = Vec::new();
        // Each step's waiting and working spans, with its wave and row.
        let mut spans = Vec::new();
        let mut wait_cost = 0;
        for wave in 0..rng.usize(1..5) {
            let mut time = rng.i64(-50..500);
            let mut script = Script::new();
            for index in 0..60 {
                let gap = if index > 0 && rng.u8(..4) == 0 { rng.i64(..).rem_euclid(40) } else { 0 };
                let row = rng.usize(..END);
                let stall = if rng.u8(..40) == 0 { rng.i64(0..30_000) } else { rng.i64(0..20) };
                let duration = stall + if rng.u8(..60) == 0 { 20_000 } else { rng.i64(0..9) };
                script.push((time + gap, stall, duration, row));
                let is_wait = [WAIT_ALL, WAIT_OLDER].contains(&row);
                let issued = time + gap + if is_wait { duration } else { stall };
                let done = time + gap + duration;
                wait_cost += if is_wait { (done - time) as u64 } else { 0 };
                spans.push((wave, row, time..issued, issued..done));
                time = done;
            }
            waves.push((0, script));
        }
        let mut workers = vec![0u8; spans.iter().map(|span| span.3.end + 50).max().unwrap() as usize];
        for (wave, _, _, work) in spans.iter() {
            for cycle in work.clone() {
                workers[(cycle + 50) as usize] |= 1 << wave;
            }
        }
        let mut hidden = [0; END + 1];
        for (wave, row, waiting, _) in spans {
            hidden[row] += waiting.filter(|cycle| workers[(cycle + 50) as usize] & !(1 << wave) != 0).count() as u64;
        }

        let waits = fold(&waves);
        assert_eq!(waits.rows.iter().map(RowWaits::caused).sum::<Cycles>() + waits.uncharged, Cycles(wait_cost));
        assert_eq!(waits.rows.iter().map(|row| row.hidden.0).collect::<Vec<_>>(), hidden);
    }
}

/// Rows 0 to 7, like `LISTING`.
const MATRIX_LISTING: &str = "
    v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], a[0:15]  | | 1 999999999
    v_mfma_f32_16x16x16_f16 a[0:3], v[0:1], v[2:3], a[0:3]   | | 1 999999999
    global_load_dword v0, v[0:1], off                        | | 1 999999999
    s_waitcnt vmcnt(0)                                       | | 1 999999999
    v_add_f32 v0, v0, v1                                     | | 1 999999999
    s_nop 0                                                  | | 1 999999999
    s_barrier                                                | | 1 999999999
    s_endpgm                                                 | | 1 999999999";
const PIPE_CYCLES: [Time; 2] = [32, 16];
const BARRIER: usize = 6;

/// Appends some steps that are neither barriers nor the end. A few are long enough to cross the reader's windows.
fn random_steps(rng: &mut fastrand::Rng, script: &mut Script, time: &mut Time) {
    for _ in 0..rng.usize(1..12) {
        let stall = if rng.u8(..50) == 0 { rng.i64(0..100_000) } else { rng.i64(0..40) };
        script.push((*time, stall, stall + 4, rng.usize(..BARRIER)));
        *time += stall + 4 + if rng.u8(..4) == 0 { rng.i64(0..30) } else { 0 };
    }
}

#[test]
fn matrix_work_and_gaps_fill_the_resident_time() {
    let mut rng = fastrand::Rng::with_seed(15);
    for _ in 0..60 {
        let mut waves = Vec::new();
        for simd in 0..rng.u32(1..3) {
            for _ in 0..rng.usize(1..4) {
                let mut time = rng.i64(0..3000);
                let mut script = Script::new();
                for _ in 0..4 {
                    random_steps(&mut rng, &mut script, &mut time);
                }
                // A wave ends only after its matrix work, however long the queue for the pipe.
                script.push((time, 5000, 5000, END));
                waves.push((simd, script));
            }
        }
        let mut busy = 0;
        let mut resident = 0;
        for on_simd in waves.chunk_by(|a, b| a.0 == b.0) {
            let mut lifetimes = Vec::new();
            for (_, script) in on_simd {
                busy += script.iter().filter_map(|step| PIPE_CYCLES.get(step.3)).sum::<Time>();
                lifetimes.push((script[0].0, script[script.len() - 1].0 + 5000));
            }
            lifetimes.sort_unstable();
            let mut covered_until = 0;
            for (begin, end) in lifetimes {
                resident += (end - begin.max(covered_until)).max(0);
                covered_until = covered_until.max(end);
            }
        }
        let gaps = fold_code(MATRIX_LISTING, &waves).gaps;
        let free = gaps.before.values().copied().sum::<Cycles>() + gaps.at_end;
        assert_eq!(busy + free.0 as Time, resident);
    }
}

#[test]
fn a_gap_of_more_steps_than_a_log_holds_is_split_exactly() {
    const PASSES: Time = 20_000;
    let (short_matrix, wait, add) = (1, 3, 4);
    let mut script = vec![(0, 0, 16, short_matrix)];
    for pass in 0..PASSES {
        script.extend([(16 + 10 * pass, 0, 4, add), (20 + 10 * pass, 6, 6, wait)]);
    }
    script.extend([(16 + 10 * PASSES, 0, 16, short_matrix), (32 + 10 * PASSES, 0, 4, END)]);
    let gaps = fold_code(MATRIX_LISTING, &[(0, script)]).gaps;
    assert_eq!(gaps.before[&(short_matrix, Activity::Waiting(wait as u32))], Cycles(6 * PASSES as u64));
    assert_eq!(gaps.before.values().copied().sum::<Cycles>(), Cycles(10 * PASSES as u64));
}

#[test]
fn barrier_waiting_is_charged_or_unseen_or_the_barriers_own() {
    const OWN: Time = 4;
    let mut rng = fastrand::Rng::with_seed(16);
    for _ in 0..60 {
        let size = rng.usize(2..7);
        // The file of the last wave may be missing.
        let traced = size - usize::from(rng.bool());
        let mut scripts = vec![Script::new(); size];
        let mut times = vec![0; size];
        let mut expected = BarrierWaiting::default();
        for _ in 0..rng.usize(1..10) {
            for (script, time) in scripts.iter_mut().zip(&mut times) {
                random_steps(&mut rng, script, time);
            }
            let release = times.iter().max().unwrap() + OWN;
            let last_traced = *times[..traced].iter().max().unwrap();
            for &arrival in &times[..traced] {
                expected.waiting += Cycles::between(arrival, release);
                if release - last_traced > 64 {
                    expected.unseen += Cycles::between(arrival, release);
                } else {
                    expected.charged += Cycles::between(arrival, last_traced);
                }
            }
            for (script, time) in scripts.iter_mut().zip(&mut times) {
                script.push((*time, release - *time, release - *time, BARRIER));
                *time = release;
            }
        }
        let mut waves = Vec::new();
        for (index, mut script) in scripts.into_iter().take(traced).enumerate() {
            script.push((times[index], 0, 4, END));
            waves.push((index as u32 / 2, script));
        }
        let waits = fold_code(MATRIX_LISTING, &waves);
        assert_eq!(waits.barriers.by_row[&BARRIER], expected);
        assert_eq!(waits.rows.iter().map(RowWaits::delayed).sum::<Cycles>(), expected.charged);
        assert_eq!(waits.barriers.stretches.values().copied().sum::<Cycles>(), expected.charged);
    }
}
