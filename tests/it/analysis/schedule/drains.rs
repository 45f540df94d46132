//! Needless drains, on each side of their rule and on hardware.

use std::path::Path;

use serde_json::Value;
use tempfile::TempDir;

use crate::support::sketch::Sketch;
use crate::support::{files_in, report, shared};

const FILL: &str = "buffer_load_dwordx4 v0, s[8:11], 0 offen lds";
const LOAD: &str = "buffer_load_dwordx4 v[4:7], v0, s[8:11], 0 offen";
const WAIT: &str = "s_waitcnt vmcnt(0)";
const READ: &str = "ds_read_b32 v1, v2";
const BARRIER: &str = "s_barrier";

fn findings(path: &Path, code: &str) -> Vec<Value> {
    let all = report(path)["findings"].take();
    all.as_array().unwrap().iter().filter(|found| found["code"] == code).cloned().collect()
}

/// The wait takes 980 cycles, and any other instruction 4.
fn sketch(waves: u64, rows: &[&str]) -> TempDir {
    let mut sketch = Sketch { waves, ..Sketch::new("k") };
    for (line, &text) in (1..).zip(rows) {
        sketch.row(text, line, if text == WAIT { 980 } else { 4 });
    }
    let folder = TempDir::new().unwrap();
    sketch.write(folder.path(), 1, 1);
    folder
}

#[test]
fn a_drain_is_blamed_on_its_wait_and_not_on_its_loads() {
    let run = sketch(4, &[BARRIER, FILL, FILL, WAIT, READ]);
    let [found] = &findings(run.path(), "needless-wait")[..] else { panic!() };
    assert_eq!((found["line"].as_u64(), found["severity"].as_str()), (Some(4), Some("warning")));
    let expected =
        "vmcnt(0) at 0x10c takes 98% of wave time, draining 2 direct-to-LDS loads that the LDS read at 0x110";
    assert!(found["message"].as_str().unwrap().contains(expected), "{found}");
    assert_eq!(findings(run.path(), "memory-wait").len(), 0);
}

#[test]
fn a_wait_that_the_read_may_need_is_no_drain() {
    for (waves, rows) in [
        (4, &[FILL, WAIT, BARRIER, READ][..]),
        (4, &[BARRIER, FILL, LOAD, WAIT, READ]),
        (4, &[BARRIER, FILL, WAIT, "ds_write_b32 v1, v2"]),
        (4, &[FILL, WAIT, READ]),
        (1, &[BARRIER, FILL, WAIT, READ]),
    ] {
        let run = sketch(waves, rows);
        assert_eq!(findings(run.path(), "needless-wait").len(), 0, "{rows:?}");
        assert_ne!(findings(run.path(), "memory-wait").len(), 0, "{rows:?}");
    }
}

/// The authors of `ns3` and `flydsl-attention` name these waits.
#[test]
#[ignore = "needs the hardware captures"]
fn hardware_captures_have_the_known_drains_and_no_others() {
    let is_set = |run: &Path| ["triton-tiles", "triton-stages"].iter().any(|set| run.ends_with(set));
    let runs = files_in(&shared("real")).into_iter().filter(|run| !run.ends_with("rocprofv2"));
    for run in runs.flat_map(|run| if is_set(&run) { files_in(&run) } else { vec![run] }).filter(|run| run.is_dir()) {
        let expected: &[u64] = match run.file_name().unwrap().to_str().unwrap() {
            "ns3" => &[0x2230],
            "flydsl-attention" | "flydsl-same-code" => &[0x2cb8, 0x2d90, 0x3c84, 0x3d38],
            "counters" => &[0x19dc, 0x1abc],
            _ => &[],
        };
        let drains = findings(&run, "needless-wait");
        let mut found: Vec<u64> = drains.iter().map(|found| found["vaddr"].as_u64().unwrap()).collect();
        found.sort_unstable();
        assert_eq!(found, expected, "{run:?}");
        if run.ends_with("ns3") {
            assert!(drains[0]["message"].as_str().unwrap().contains("35% of wave time, draining 6"), "{}", drains[0]);
        }
    }
}
