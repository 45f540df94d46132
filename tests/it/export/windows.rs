//! `--from`, `--to` and `--se`.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use super::timelines::{Slice, slices};
use super::{Request, attempt, exported, filtered, json, list};
use crate::support::marker_capture::{Constructed, EXIT, Written, enter, point, slot};
use crate::support::{capture, copy, files_in, read_json, shared, wavelens};
use tempfile::TempDir;
use wavelens::analysis::filter::Filter;
use wavelens::analysis::window::Window;
use wavelens::export::Format;

fn between(from: i64, to: i64) -> Filter {
    Filter { window: Window { from, to }, ..Filter::default() }
}

/// One wave from 0 to 100 with three scopes and two points, and one in another shader engine.
fn marked() -> Written {
    let words = [
        (10, enter(1)),
        (20, EXIT),
        (25, point(4)),
        (30, enter(2)),
        (50, point(4)),
        (70, EXIT),
        (80, enter(3)),
        (90, EXIT),
    ];
    Constructed::with("U:1:early\nU:2:across\nU:3:late\nP:4:tick")
        .wave(slot(0, 1, 0, 0), 0, 100, &words)
        .wave(slot(1, 1, 0, 0), 45, 48, &[])
        .write()
}

#[test]
fn slices_are_cut_at_the_windows_edges() {
    let written = marked();
    for format in [Format::Chrome, Format::Perfetto] {
        let filter = Filter { se: Some(0), ..between(40, 60) };
        let found = slices(format, &filtered(std::slice::from_ref(&written.path), format, filter));
        let outline: Vec<_> = found.iter().map(|it| (it.name.as_str(), it.begin, it.end, it.depth)).collect();
        assert_eq!(outline, [("k", 40, 60, 0), ("across", 40, 60, 1), ("tick", 50, 50, 2)]);
        // The annotation is still the whole scope's.
        assert_eq!(found[1].notes["cycles"], 40);
    }
}

#[test]
fn a_counter_starts_at_the_value_that_it_had() {
    let written = marked();
    let file =
        json(&filtered(std::slice::from_ref(&written.path), Format::Chrome, Filter { se: Some(0), ..between(40, 60) }));
    let values: Vec<_> = list(&file["traceEvents"]).iter().filter(|event| event["ph"] == "C").collect();
    assert_eq!(values.len(), 1);
    assert_eq!((&values[0]["ts"], &values[0]["args"]["SE0 resident waves"]), (&0.04.into(), &1.into()));
}

#[test]
fn scopes_in_a_flame_graph_count_their_time_inside_the_window() {
    let written = marked();
    let ran = wavelens(&[&"export", &written.path, &"--format=folded", &"--se=0", &"--from=15", &"--to=60"]);
    assert_eq!(ran.stdout, "k 10\nk;across 30\nk;early 5\n");
}

#[test]
fn an_empty_window_says_so() {
    let written = marked();
    for format in ["--format=chrome", "--format=folded"] {
        let ran = wavelens(&[&"export", &written.path, &format, &"--from=1,000"]);
        assert!(ran.status == 2 && ran.stdout.is_empty() && ran.stderr.contains("--from 1000"), "{ran:?}");
    }
    let ran = wavelens(&[&"export", &written.path, &"--format=chrome", &"--from=9", &"--to=9"]);
    assert!(ran.status == 2 && ran.stderr.contains("is empty"), "{ran:?}");
}

#[test]
fn addresses_are_those_recorded_in_the_window() {
    let path = capture("transpose", "addresses", 2);
    let all = json(&exported(&path, Format::Addresses));
    let time = |block: &serde_json::Value| block["time"].as_i64().unwrap();
    let mut times: Vec<i64> = list(&all).iter().map(time).collect();
    times.sort_unstable();
    let (from, to) = (times[10], times[times.len() / 2]);
    let expected: Vec<_> = list(&all).iter().filter(|block| (from..to).contains(&time(block))).cloned().collect();
    assert_eq!(list(&json(&filtered(&[path], Format::Addresses, between(from, to)))), expected);
}

/// The first attempt to issue each instruction of a capture, from its files.
fn step_times(capture: &Path) -> Vec<i64> {
    let waves = files_in(capture).into_iter().filter(|path| path.to_string_lossy().contains("_wv"));
    let times = |path: std::path::PathBuf| -> Vec<i64> {
        list(&read_json(&path)["wave"]["instructions"]).iter().map(|step| step[0].as_i64().unwrap()).collect()
    };
    let mut times: Vec<i64> = waves.flat_map(times).collect();
    times.sort_unstable();
    times
}

/// Gives the size of the file.
fn check_instructions(capture: &Path, times: &[i64], from: i64, to: i64) -> usize {
    let captures = [capture.to_owned()];
    let request =
        Request { instructions: true, filter: between(from, to), ..Request::new(&captures, Format::Perfetto) };
    let bytes = attempt(&request).1;
    let found = slices(Format::Perfetto, &bytes);
    assert!(found.iter().all(|it| it.begin >= from as u64 && it.end <= to as u64));
    let is_inside = |it: &&Slice| it.category == "instruction" && it.begin > from as u64;
    assert_eq!(found.iter().filter(is_inside).count(), times.iter().filter(|&&time| from < time && time < to).count());
    let started: BTreeSet<u64> = found.iter().flat_map(|it| it.flows_out.clone()).collect();
    let ended: BTreeSet<u64> = found.iter().flat_map(|it| it.flows_in.clone()).collect();
    assert!(!ended.is_empty() && ended.is_subset(&started));
    bytes.len()
}

#[test]
fn a_window_holds_its_instructions_and_only_whole_arrows() {
    let folder = TempDir::new().unwrap();
    copy(&capture("transpose", "timing", 2), folder.path());
    // Without a clock rate, timestamps are cycles.
    fs::remove_file(folder.path().join("realtime.json")).unwrap();
    let times = step_times(folder.path());
    check_instructions(folder.path(), &times, times[times.len() / 3], times[times.len() * 2 / 3]);
}

#[test]
fn the_parts_of_a_flame_graph_add_up_to_the_whole() {
    let captures = [capture("transpose", "timing", 2)];
    let total = |filter| -> u64 {
        let text = String::from_utf8(filtered(&captures, Format::Folded, filter)).unwrap();
        text.lines().map(|line| line.rsplit_once(' ').unwrap().1.parse::<u64>().unwrap()).sum()
    };
    let times = step_times(&captures[0]);
    let middle = times[times.len() / 2] + 1;
    assert_eq!(total(between(i64::MIN, middle)) + total(between(middle, i64::MAX)), total(Filter::default()));
}

#[test]
#[ignore = "needs the hardware captures"]
fn one_pass_of_a_large_capture_is_a_small_file() {
    let capture = shared("real/kittens-gemm/ui_output_agent_14920_dispatch_1");
    assert!(check_instructions(&capture, &step_times(&capture), 871_000, 874_000) < 300_000);
}
