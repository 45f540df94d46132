//! Hardware captures, against the figures of an independent implementation of the same rules, and against the GPU's own
//! counters. Counts must be equal, and the rest within 2%.

use std::collections::BTreeMap;

use crate::support::{copy, files_in, load, report, shared, wavelens};
use serde_json::Value;
use wavelens::analysis::analyze;
use wavelens::analysis::lines::timing::Timing;
use wavelens::analysis::schedule::matrix;
use wavelens::analysis::schedule::wave_pass::Waits;
use wavelens::gpu::Cycles;
use wavelens::trace::Job;

struct Expected {
    set: &'static str,
    /// Header, instructions, line (0 for none), entries and passes; then share, mean, median, p95 and floor.
    main_loop: Option<([u64; 5], [f64; 5])>,
    /// Busy and resident cycles; then the instruction that ends the most gap, and how much.
    matrix: Option<[u64; 4]>,
    /// Workgroups, their waves, releases, waiting and charged.
    barriers: Option<[u64; 5]>,
    /// The barriers around the costliest stretch (0 for the start) and its charge; the top instruction and its per mille.
    late: Option<[u64; 5]>,
    lds_bound: u64,
    /// The load, its wait, stalled executions, all executions and the median time until it is ready.
    load: [u64; 5],
}

#[rustfmt::skip]
const EXPECTED: [Expected; 10] = [
    Expected {
        set: "triton-gemm", main_loop: Some(([0x1f40, 247, 89, 48, 1488], [94.7, 4099., 4032., 5452., 1017.])),
        matrix: Some([786432, 3221568, 0x21b0, 1763560]), barriers: Some([6, 8, 426, 1340372, 1317444]),
        late: Some([0x1f54, 0x215c, 731276, 0x1f50, 107]), lds_bound: 92, load: [0x212c, 0x1f50, 315, 1440, 2332],
    },
    Expected {
        set: "flydsl-hgemm", main_loop: None,
        matrix: Some([4096, 85876, 0x1e10, 35108]), barriers: Some([2, 4, 10, 8288, 8032]),
        late: Some([0x2264, 0x2334, 5100, 0x22c0, 501]), lds_bound: 96, load: [0x1fc0, 0x1fd0, 8, 8, 2172],
    },
    Expected {
        set: "flydsl-attention", main_loop: Some(([0x2bfc, 1440, 258, 8, 32], [78.0, 8967., 8508., 9732., 2048.])),
        matrix: Some([65536, 367960, 0x2d64, 72488]), barriers: Some([2, 4, 32, 8236, 7400]),
        late: Some([0, 0x2c00, 4500, 0x1c74, 286]), lds_bound: 64, load: [0x2cb0, 0x2cb8, 32, 32, 264],
    },
    Expected {
        set: "asm-no-source", main_loop: None, matrix: None, barriers: Some([4, 1, 80, 320, 0]),
        late: None, lds_bound: 160, load: [0x2294, 0x229c, 4, 4, 732],
    },
    Expected {
        set: "counters", main_loop: None,
        matrix: Some([2048, 43764, 0x19c0, 24572]), barriers: Some([2, 8, 20, 20432, 19328]),
        late: Some([0, 0x1908, 6452, 0x1904, 306]), lds_bound: 236, load: [0x1898, 0x1904, 15, 16, 1060],
    },
    Expected {
        set: "triton-tiles/bn64", main_loop: Some(([0x2050, 182, 89, 24, 744], [89.4, 2203., 2092., 3056., 128.])),
        matrix: Some([98304, 1833172, 0x2378, 1530056]), barriers: Some([6, 4, 204, 80356, 75156]),
        late: Some([0x217c, 0x217c, 65016, 0x2178, 426]), lds_bound: 168, load: [0x2334, 0x2178, 720, 720, 1472],
    },
    Expected {
        set: "triton-tiles/bn128", main_loop: Some(([0x2208, 269, 89, 12, 372], [89.0, 3351., 3288., 4432., 256.])),
        matrix: Some([98304, 1401712, 0x2600, 1064656]), barriers: Some([3, 4, 108, 62832, 59896]),
        late: Some([0x22c8, 0x22c8, 57172, 0x22c4, 580]), lds_bound: 64, load: [0x26cc, 0x22c4, 360, 360, 2092],
    },
    Expected {
        set: "triton-tiles/bn128-no-lines", main_loop: Some(([0x2244, 256, 0, 16, 496], [91.5, 3137., 3156., 4496., 256.])),
        matrix: Some([131072, 1701036, 0x2674, 1414732]), barriers: Some([4, 4, 144, 49828, 45936]),
        late: Some([0x233c, 0x233c, 31244, 0x2338, 401]), lds_bound: 80, load: [0x247c, 0x2338, 480, 480, 2516],
    },
    Expected {
        set: "flydsl-idle-waves", main_loop: None, matrix: None, barriers: None,
        late: None, lds_bound: 160, load: [0x1928, 0x193c, 32, 32, 228],
    },
    Expected {
        set: "kittens-gemm", main_loop: Some(([0x245c, 177, 0, 56, 7168], [96.0, 2753., 2664., 3476., 2041.])),
        matrix: Some([7340032, 10293748, 0x2650, 1912680]), barriers: Some([7, 8, 3598, 4104552, 3902512]),
        late: Some([0x2444, 0x2648, 2280108, 0x2760, 225]), lds_bound: 64, load: [0x2540, 0x2760, 3121, 7112, 1112],
    },
];

/// Collects every difference, so that one run shows them all.
#[derive(Default)]
struct Differences(Vec<String>);

impl Differences {
    fn equal(&mut self, what: String, found: &Value, expected: u64) {
        if found.as_u64().unwrap_or(0) != expected {
            self.0.push(format!("{what}: {found} is not {expected}"));
        }
    }

    fn near(&mut self, what: String, found: Option<f64>, expected: f64) {
        if found.is_none_or(|found| (found - expected).abs() > 0.02 * expected) {
            self.0.push(format!("{what}: {found:?} is not near {expected}"));
        }
    }
}

#[test]
#[ignore = "needs hardware captures"]
fn the_report_gives_the_independent_figures() {
    let mut check = Differences::default();
    for expected in EXPECTED {
        let report = report(&shared("real").join(expected.set));
        let capture = &report["captures"][0];
        let summary = &capture["summaries"][0];
        let name = |key: &str| format!("{} {key}", expected.set);

        let loops = capture["loops"].as_array().unwrap();
        assert_eq!(loops.len(), expected.main_loop.iter().count(), "{}: {loops:?}", expected.set);
        if let Some((counts, [share, times @ ..])) = expected.main_loop {
            for (key, count) in ["header", "instructions", "line", "entries", "passes"].into_iter().zip(counts) {
                check.equal(name(key), &loops[0][key], count);
            }
            for (key, time) in ["mean", "median", "p95", "floor"].into_iter().zip(times) {
                check.near(name(key), loops[0][key].as_f64(), time);
            }
            check.near(name("share"), loops[0]["cost"].as_f64(), share / 100.0 * summary["cost"].as_f64().unwrap());
        }

        assert_eq!(summary["matrix"].is_null(), expected.matrix.is_none(), "{}", expected.set);
        if let Some([busy, resident, before, gap]) = expected.matrix {
            check.equal(name("busy"), &summary["matrix"]["busy"], busy);
            check.equal(name("resident"), &summary["matrix"]["resident"], resident);
            check.equal(name("gap's end"), &summary["matrix"]["gaps"][0]["vaddr"], before);
            check.near(name("gap"), summary["matrix"]["gaps"][0]["cycles"].as_f64(), gap as f64);
        }

        let barriers = &summary["barriers"];
        assert_eq!(barriers.is_null(), expected.barriers.is_none(), "{}", expected.set);
        if let Some([.., waiting, charged]) = expected.barriers {
            check.equal(name("waiting"), &barriers["waiting"], waiting);
            check.equal(name("charged"), &barriers["charged"], charged);
            check.equal(name("unseen"), &barriers["unseen"], 0);
        }
        if let Some([.., vaddr, per_mille]) = expected.late {
            check.equal(name("late instruction"), &barriers["delays"][0]["vaddr"], vaddr);
            let delay = per_mille as f64 / 1000.0 * barriers["charged"].as_f64().unwrap();
            check.near(name("delay"), barriers["delays"][0]["cycles"].as_f64(), delay);
        }

        let [counts @ .., median] = expected.load;
        for (key, count) in ["vaddr", "wait", "stalled", "executions"].into_iter().zip(counts) {
            check.equal(name(key), &summary["loads"][0][key], count);
        }
        check.near(name("ready"), summary["loads"][0]["median"].as_f64(), median as f64);
    }
    assert!(check.0.is_empty(), "{:#?}", check.0);
}

fn analysed(set: &str, check: impl FnOnce(Timing<'_>, &Waits)) {
    let input = load(&shared("real").join(set), &mut Vec::new());
    let loaded = &input.loaded;
    let waits = analyze(loaded, &|_| None, &Job::default(), &|_| ()).waits.unwrap();
    check(Timing::new(&loaded.trace.code, &loaded.line_costs, &loaded.line_costs.kernels[0], Some(&waits)), &waits);
}

#[test]
#[ignore = "needs hardware captures"]
fn workgroups_bounds_and_gaps_are_the_independent_ones() {
    let mut check = Differences::default();
    for expected in EXPECTED {
        let name = |key: &str| format!("{} {key}", expected.set);
        analysed(expected.set, |timing, waits| {
            let address = |row: usize| timing.code.rows[row].vaddr.0;
            check.near(name("LDS bound"), Some(waits.lds_bound.0 as f64), expected.lds_bound as f64);
            if let Some([busy, resident, ..]) = expected.matrix {
                let gaps = matrix::gaps(timing).iter().map(|gap| gap.cycles).sum::<Cycles>() + waits.gaps.at_end;
                check.equal(name("gaps"), &gaps.0.into(), resident - busy);
            }
            if let Some([workgroups, size, releases, ..]) = expected.barriers {
                assert_eq!(
                    waits.barriers.workgroups,
                    BTreeMap::from([(size as usize, workgroups)]),
                    "{}",
                    expected.set
                );
                check.equal(name("releases"), &waits.barriers.releases.into(), releases);
            }
            if let Some([from, to, charged, ..]) = expected.late {
                let (stretch, found) = waits.barriers.stretches.iter().max_by_key(|(_, charged)| **charged).unwrap();
                check.equal(name("stretch's start"), &stretch.0.map_or(0, address).into(), from);
                check.equal(name("stretch's end"), &address(stretch.1).into(), to);
                check.near(name("stretch"), Some(found.0 as f64), charged as f64);
            }
        });
    }
    assert!(check.0.is_empty(), "{:#?}", check.0);
}

#[test]
#[ignore = "needs hardware captures"]
fn mixed_waits_go_to_the_global_loads_that_ended_them() {
    for (set, expected) in
        [("triton-tiles/bn64", 629572), ("triton-tiles/bn128-no-lines", 41032), ("flydsl-hgemm", 352)]
    {
        analysed(set, |_, waits| assert_eq!(waits.mixed, [Cycles(expected), Cycles(0)], "{set}"));
    }
}

#[test]
#[ignore = "needs hardware captures"]
fn a_running_matrix_instruction_hides_waiting() {
    for (set, expected) in [("triton-gemm", 24.0), ("flydsl-attention", 6.0)] {
        let report = report(&shared("real").join(set));
        let summary = &report["captures"][0]["summaries"][0];
        let hidden = 100.0 * summary["hidden"].as_f64().unwrap() / summary["cost"].as_f64().unwrap();
        assert!((hidden - expected).abs() < 1.0, "{set}: {hidden}");
    }
}

#[test]
#[ignore = "needs hardware captures"]
fn the_matrix_pipes_busy_cycles_are_the_hardware_counters() {
    let report = report(&shared("real/counters"));
    let summary = &report["captures"][0]["summaries"][0];
    assert_eq!(summary["matrix"]["busy"], summary["counters"]["SQ_VALU_MFMA_BUSY_CYCLES"]);
    assert_eq!(summary["counters"]["SQ_VALU_MFMA_BUSY_CYCLES"], 2 * 1024);
    assert_eq!(summary["counters"]["SQ_BUSY_CU_CYCLES"], 5280 + 5639);
}

#[test]
#[ignore = "needs hardware captures"]
fn loops_and_utilisation_need_no_wave_files() {
    let folder = tempfile::tempdir().unwrap();
    let capture = files_in(&shared("real/kittens-gemm")).into_iter().find(|path| path.is_dir()).unwrap();
    for name in ["code.json", "filenames.json"] {
        copy(&capture.join(name), &folder.path().join(name));
    }
    let report = report(folder.path());
    let found = &report["captures"][0]["loops"][0];
    assert_eq!([&found["header"], &found["entries"], &found["passes"]], [0x245c, 56, 7168]);
    assert!((found["mean"].as_f64().unwrap() / 2753.0 - 1.0).abs() < 0.02);
    assert!(found["median"].is_null() && found["floor"].is_null());
    let summary = &report["captures"][0]["summaries"][0];
    assert_eq!([&summary["matrix"]["busy"], &summary["matrix"]["resident"]], [7340032, 10293748]);
    assert!(summary["matrix"]["gaps"].is_null() && summary["barriers"].is_null());
}

#[test]
#[ignore = "needs hardware captures"]
fn the_waves_start_is_not_blamed_on_its_first_opcode() {
    let text = wavelens(&[&"report", &shared("real/counters"), &"--details"]).stdout;
    assert!(text.contains("wave start 17%") && text.contains("0x3ff, v0  ; mostly wave start"), "{text}");
    assert!(!text.contains("× v_and_b32"), "{text}");
}
