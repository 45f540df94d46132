//! `wavelens runs`, and the change in time.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{diff, says};
use crate::support::sketch::Sketch;
use crate::support::{files_in, shared, wavelens, write};

/// A dispatch that lasts `cycles`, in a run that is `age` hours old.
fn put(run: &Path, dispatch: u64, opcode: &str, cycles: u64, age: u64) -> PathBuf {
    let mut sketch = Sketch { launches: vec![(0, cycles)], ..Sketch::new("k") };
    let capture = sketch.row(opcode, 1, cycles - 4).write(run, 1, dispatch);
    for file in files_in(&capture) {
        File::open(file).unwrap().set_modified(SystemTime::now() - Duration::from_secs(3600 * age)).unwrap();
    }
    capture
}

fn column(path: &Path, key: &str) -> Value {
    let document = wavelens(&[&"runs", &path, &"--json"]).json();
    document["kernels"][0]["runs"].as_array().unwrap().iter().map(|run| run[key].clone()).collect()
}

#[test]
fn every_run_is_listed_oldest_first_by_its_last_dispatch() {
    let root = TempDir::new().unwrap();
    put(&root.path().join("zero"), 1, "v_nop", 1000, 3);
    put(&root.path().join("one"), 1, "v_nop", 9000, 2);
    put(&root.path().join("one"), 2, "v_nop", 800, 2);
    put(&root.path().join("two"), 1, "v_nop", 1200, 1);
    assert_eq!(column(root.path(), "duration"), json!([1000, 800, 1200]));
    assert_eq!(column(root.path(), "change"), json!([null, -0.2, 0.5]));
    assert_eq!(column(root.path(), "seconds"), json!([null, null, null]));
    let text = wavelens(&[&"runs", &root.path()]).stdout;
    says(&text, &["run cycles change", "zero 1,000", "one 800 ▼20%", "two 1,200 ▲50%"]);
    assert!(!text.contains("time"), "{text}");
}

#[test]
fn a_variant_is_compared_with_itself() {
    let root = TempDir::new().unwrap();
    for (run, age, cycles) in [("old", 2, [1000, 4000]), ("new", 1, [500, 5000])] {
        put(&root.path().join(run), 1, "v_nop", cycles[0], age);
        put(&root.path().join(run), 2, "s_nop 0", cycles[1], age);
    }
    assert_eq!(column(root.path(), "variant"), json!([1, 2, 1, 2]));
    assert_eq!(column(root.path(), "change"), json!([null, null, -0.5, 0.25]));
}

#[test]
fn a_change_in_time_needs_both_clocks() {
    let root = TempDir::new().unwrap();
    let (old, new) =
        (put(&root.path().join("old"), 1, "v_nop", 40_000, 2), put(&root.path().join("new"), 1, "v_nop", 40_000, 1));
    // The reference clock ticks at 100 MHz.
    let clock = |capture: &Path, ticks: u64| {
        let clock = json!({ "SE0": [[0, 0], [40_000, ticks]], "metadata": { "descriptor": "[gfx_clock, realtime_clock]", "frequency": 100_000_000 } });
        write(&capture.join("realtime.json"), clock.to_string());
    };
    clock(&old, 2000);
    assert!(!diff(&old, &new, &[]).stdout.contains("in time"));
    clock(&new, 2500);
    says(&diff(&old, &new, &[]).stdout, &["unchanged in duration", "▲25% in time (20.0 µs → 25.0 µs)"]);
    assert_eq!(column(root.path(), "seconds").as_array().unwrap().iter().filter(|it| it.is_f64()).count(), 2);
}

#[test]
#[ignore = "needs the hardware captures"]
fn three_triton_builds_have_their_own_bounds() {
    let document = wavelens(&[&"runs", &shared("real/triton-stages"), &"--json"]).json();
    let runs = document["kernels"][0]["runs"].as_array().unwrap();
    assert_eq!(runs.len(), 3);
    for (name, bound) in [("/ns2-hoisted/", "latency"), ("/ns3/", "drain"), ("/ns3-fixed/", "in-flight")] {
        let run = runs.iter().find(|run| run["path"].as_str().unwrap().contains(name)).unwrap();
        assert_eq!(run["bound"], bound);
    }
}
