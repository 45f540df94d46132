//! The constructed `gemm` fixture. Each of its four waves starts in 132 cycles, takes seven passes of 732 and one of
//! 1,132, and ends in 24. A pass has four matrix instructions of 32 cycles. Three waves wait 100 cycles for their load,
//! and the last 500, or 900 in the slow pass.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::editor::{Editor, Project};
use crate::support::{copy, files_in, fixture, report, wavelens};

const SOURCE: &str = "gemm.hip";
const LOOP: u64 = 7 * 732 + 1132;
const LIFETIME: u64 = 132 + LOOP + 24;
const CHARGED: u64 = 3 * (7 * 400 + 800);

fn without(files: &[&str]) -> TempDir {
    let run = TempDir::new().unwrap();
    copy(&fixture("looped/gemm/traces/timing"), run.path());
    for path in files_in(&files_in(run.path())[0]) {
        if files.iter().any(|start| path.file_name().unwrap().to_string_lossy().starts_with(start)) {
            fs::remove_file(path).unwrap();
        }
    }
    run
}

fn sentences(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn pick(value: &Value, keys: &[&str]) -> Value {
    keys.iter().map(|&key| value[key].clone()).collect()
}

#[test]
fn the_report_adds_up_passes_matrix_work_and_barrier_waiting() {
    let report = report(&fixture("looped/gemm"));
    let capture = &report["captures"][0];
    assert_eq!(
        pick(&capture["loops"][0], &["line", "depth", "cost", "entries", "passes", "mean", "median", "p95", "floor"]),
        json!([6, 1, 4 * LOOP, 4, 32, 782.0, 732, 1132, 128.0])
    );
    let summary = &capture["summaries"][0];
    assert_eq!(pick(&summary["matrix"], &["busy", "resident"]), json!([4 * 8 * 128, 4 * LIFETIME]));
    assert_eq!(pick(&summary["barriers"], &["waiting", "charged", "unseen"]), json!([CHARGED + 32 * 8, CHARGED, 0]));
    assert_eq!(pick(&summary["loads"][0], &["executions", "stalled", "median"]), json!([32, 32, 104]));
    for line in capture["lines"].as_array().unwrap() {
        assert_eq!(line["delays"], if line["line"] == 8 { CHARGED } else { 0 }, "{line}");
    }
}

#[test]
fn the_verdict_leads_from_the_barrier_to_the_late_load() {
    // Its one workgroup would be the bound.
    let text = sentences(&wavelens(&[&"report", &without(&["occupancy"]).path()]).stdout);
    let waiting = (CHARGED + 3 * 8 * 100 + 7 * 500 + 900) as f64 / (4 * LIFETIME) as f64;
    let verdict = format!("global loads takes {:.0}% of wave time. Issue the load at gemm.hip:7", 100.0 * waiting);
    assert!(text.contains(&verdict), "{text}");
    assert_eq!(wavelens(&[&"report", &fixture("looped/gemm"), &"--deny", &"barrier-wait"]).status, 1);
    assert_eq!(wavelens(&[&"report", &fixture("looped/gemm-prefetch"), &"--deny", &"barrier-wait"]).status, 0);
}

#[test]
fn without_wave_files_a_loop_keeps_its_mean_and_loses_its_spread() {
    let report = report(without(&["se0_"]).path());
    let capture = &report["captures"][0];
    assert_eq!(
        pick(&capture["loops"][0], &["line", "entries", "passes", "mean", "median", "p95"]),
        json!([6, 4, 32, 782.0, null, null])
    );
    assert_eq!(capture["summaries"][0]["matrix"], json!({ "busy": 4096, "resident": 4 * LIFETIME, "gaps": null }));
    assert_eq!(capture["summaries"][0]["barriers"], Value::Null);
}

#[test]
fn nobody_is_blamed_when_the_late_wave_is_missing() {
    let run = without(&["se0_sm3"]);
    let report = report(run.path());
    let waiting = CHARGED + 24 * 8;
    let barriers = &report["captures"][0]["summaries"][0]["barriers"];
    assert_eq!(pick(barriers, &["waiting", "charged", "unseen"]), json!([waiting, 0, waiting]));
    let text = sentences(&wavelens(&[&"report", &run.path()]).stdout);
    assert!(!text.contains("barrier-wait") && text.contains("3 of 4 waves"), "{text}");
}

#[test]
fn an_unknown_matrix_instruction_leaves_the_pipe_out() {
    let run = without(&[]);
    let code = files_in(run.path())[0].join("code.json");
    let unknown = fs::read_to_string(&code).unwrap().replacen("v_mfma_f32_32x32x8_f16", "v_mfma_f32_future", 1);
    fs::write(code, unknown).unwrap();
    let capture = &report(run.path())["captures"][0];
    assert_eq!(capture["summaries"][0]["matrix"], Value::Null);
    assert_eq!(pick(&capture["loops"][0], &["mean", "floor"]), json!([782.0, null]));
}

#[test]
fn a_loop_is_followed_to_its_new_line_and_compared() {
    let diff = wavelens(&[&"diff", &fixture("looped/gemm"), &fixture("looped/gemm-prefetch"), &"--json"]).json();
    assert_eq!(pick(&diff["kernels"][0]["loops"][0], &["line", "old_mean", "mean"]), json!([7, 782.0, 352.0]));
}

#[test]
fn an_editor_shows_the_loop_everywhere_that_it_shows_scopes() {
    let project = Project::new("looped/gemm", &["timing"]);
    let mut editor = Editor::start(&project.root);
    editor.open(SOURCE);
    editor.until_hint(SOURCE, 8, "late for barrier");
    assert_eq!(editor.lenses(SOURCE)[&6], "loop · 98% · 8 passes of 782 cyc · matrix pipe 16%");

    let on_line = json!({ "textDocument": editor.document(SOURCE), "line": 5 });
    let in_tree = editor.request("wavelens/scopes", json!({}))["kernels"][0]["children"][0].clone();
    let in_flame = editor.request("wavelens/flame", on_line)["root"]["children"][0].clone();
    for node in [in_tree, in_flame] {
        assert_eq!(pick(&node, &["name", "value", "vaddr"]), json!(["loop at gemm.hip:6", LOOP as f64, 0x1014]));
        assert_eq!(node["location"]["range"]["start"]["line"], 5);
    }
    let hot = editor.request("wavelens/hotScopes", json!({})).to_string();
    assert!(hot.contains("loop at gemm.hip:6"), "{hot}");

    let barrier = editor.hover(SOURCE, 9);
    assert!(barrier.contains("held up at [`line 8`]"), "{barrier}");
    let late = editor.hover(SOURCE, 8);
    assert!(late.contains("the barrier on [`line 9`]"), "{late}");
    assert!(editor.finding(SOURCE, "barrier-wait").is_some());
    let load = editor.hover(SOURCE, 7);
    assert!(load.contains("4 of the 782 cycles per pass") && load.contains("ready after 104 cycles"), "{load}");

    project.put_sources("looped/gemm-prefetch", "");
    editor.change(SOURCE, json!({ "text": fs::read_to_string(project.path(SOURCE)).unwrap() }));
    project.put_run("looped/gemm-prefetch", "timing", "out/prefetch", 60);
    editor.until(|editor| {
        editor
            .lenses(SOURCE)
            .get(&7)
            .is_some_and(|lens| lens.contains("▼55% in all (a pass was 782) · 8 passes of 352"))
    });
}
