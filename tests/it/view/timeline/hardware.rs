//! Timelines of captures from hardware, against their own files.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{int, list};
use crate::support::editor::Editor;
use crate::support::{files_in, read_json, shared};

fn start(name: &str) -> Editor {
    let mut editor = Editor::start(&shared("real").join(name));
    editor.until_captures(1);
    editor
}

fn pass_cycles(answer: &Value, index: usize) -> i64 {
    int(&answer["passes"][index]["to"]) - int(&answer["passes"][index]["from"])
}

/// Percentiles come from a histogram whose buckets are 1/64 wide.
fn check_typical(answer: &Value, median: i64) {
    assert!((pass_cycles(answer, 0) - median).abs() <= median / 64, "{}", answer["passes"]);
}

/// Holds every span of a slot against the step that its wave file has at that time.
fn check_spans(name: &str, answer: &Value) {
    let folder = files_in(&shared("real").join(name)).into_iter().find(|path| path.join("code.json").exists()).unwrap();
    let code = read_json(&folder.join("code.json"));
    let rows: BTreeMap<i64, &Value> = list(&code["code"]).iter().map(|row| (int(&row[2]), row)).collect();
    let index = read_json(&folder.join("filenames.json"));
    let mut checked = 0;
    for row in list(&answer["rows"]).iter().filter(|row| row["busy"].is_null()) {
        let slot = row["label"].as_str().unwrap().rsplit(' ').next().unwrap();
        let files =
            index["wave_filenames"][answer["se"].to_string()][row["simd"].to_string()][slot].as_object().unwrap();
        let is_in_window = |file: &&Value| int(&file[1]) < int(&answer["to"]) && int(&file[2]) > int(&answer["from"]);
        let mut by_end = BTreeMap::new();
        for file in files.values().filter(is_in_window) {
            for step in list(&read_json(&folder.join(file[0].as_str().unwrap()))["wave"]["instructions"]) {
                by_end.entry(int(&step[0]) + int(&step[3])).or_insert(int(&step[4]));
            }
        }
        for span in list(&row["spans"]).iter().filter(|span| span["state"] != "idle") {
            let expected = rows[&by_end[&int(&span["to"])]];
            assert_eq!(answer["instructions"][int(&span["instruction"]) as usize]["vaddr"], expected[5], "{span}");
            checked += 1;
        }
    }
    assert!(checked > 1000, "{checked}");
}

/// The cycles for which the matrix pipes of every traced CU are busy.
fn busy_cycles(editor: &mut Editor) -> i64 {
    let engines = editor.request("wavelens/timeline", json!({}))["engines"].clone();
    let mut sum = 0.0;
    for engine in list(&engines) {
        let all = editor.request("wavelens/timeline", json!({ "show": "all", "se": engine["se"], "columns": 100_000 }));
        assert!(all.to_string().len() < 4_000_000);
        let busy: f64 = list(&all["rows"]).iter().filter_map(|row| row["busy"].as_f64()).sum();
        sum += busy * (int(&all["to"]) - int(&all["from"])) as f64;
    }
    sum.round() as i64
}

#[test]
#[ignore = "needs the hardware captures"]
fn kittens_gemm_shows_two_groups_that_take_turns_on_the_matrix_pipe() {
    let mut editor = start("kittens-gemm");
    let answer = editor.request("wavelens/timeline", json!({}));
    check_typical(&answer, 2664);
    check_spans("kittens-gemm", &answer);
    for simd in list(&answer["rows"]).chunks(3) {
        let cells = |row: usize| simd[row]["cells"].as_str().unwrap().chars();
        let columns = |pair| cells(0).zip(cells(1)).map(|(a, b)| (a == 'M', b == 'M')).filter(|it| *it == pair).count();
        assert!(columns((true, false)) > 250 && columns((false, true)) > 250 && columns((true, true)) < 50);
        assert!(cells(2).filter(|&cell| cell == ' ').count() > 100);
    }
    // 458,752 instructions of 16 cycles.
    assert_eq!(busy_cycles(&mut editor), 7_340_032);
}

#[test]
#[ignore = "needs the hardware captures"]
fn triton_gemm_opens_on_its_median_pass() {
    let mut editor = start("triton-gemm");
    let answer = editor.request("wavelens/timeline", json!({}));
    check_typical(&answer, 4032);
    // The 95th percentile.
    assert!(pass_cycles(&answer, 1) > 5452);
    check_spans("triton-gemm", &answer);
    // 49,152 instructions of 16 cycles.
    assert_eq!(busy_cycles(&mut editor), 786_432);
}
