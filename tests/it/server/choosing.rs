//! Which of many captures is shown.

use std::path::Path;

use serde_json::json;

use super::{LDS_READ, MAIN};
use crate::editor::{Editor, Project, set_age};
use crate::support::{capture_in, copy, edit_json};

fn summary(editor: &mut Editor, line: u64) -> String {
    editor.request("wavelens/summary", json!({ "textDocument": editor.document(MAIN), "line": line - 1 }))["text"]
        .as_str()
        .unwrap()
        .to_owned()
}

fn edit_rows(capture: &Path, edit: impl Fn(&mut serde_json::Value)) {
    edit_json(&capture.join("code.json"), |code| code["code"].as_array_mut().unwrap().iter_mut().for_each(edit));
}

fn double(row: &mut serde_json::Value) {
    (7..10).for_each(|column| row[column] = json!(row[column].as_u64().unwrap() * 2));
}

#[test]
fn the_least_instrumented_capture_gives_the_costs_whatever_its_age() {
    let project = Project::new("transpose", &[]);
    project.put_run("transpose", "addresses", "addresses", 0);
    let mut editor = Editor::start(&project.root);
    editor.until_hint(MAIN, 39, "distorted");
    project.put_run("transpose", "markers", "markers", 1000);
    editor.until(|editor| editor.hover(MAIN, 39).contains("`markers/ui_output"));
    project.put_run("transpose", "timing", "timing", 2000);
    editor.until_hint(MAIN, 39, &format!("{LDS_READ} · 32-way"));
    assert!(!summary(&mut editor, 39).contains("Against"));
}

#[test]
fn a_capture_of_the_files_on_disk_goes_before_a_newer_one_of_other_text() {
    let project = Project::new("transpose", &["timing"]);
    project.put_run("transpose-padded", "timing", "out/padded", 0);
    let mut editor = Editor::start(&project.root);
    editor.until_captures(4);
    assert!(editor.hints(MAIN)[&39].contains(LDS_READ));
    project.put_sources("transpose-padded", "");
    editor.until(|editor| summary(editor, 43).contains("4,130 → 2,112"));
}

#[test]
fn dispatches_of_one_kernel_show_their_spread_and_other_code_is_a_variant() {
    let project = Project::new("transpose", &["timing"]);
    let run = project.path("out/timing");
    let dispatch = |number: u32| {
        let folder = run.join(format!("ui_output_agent_30211_dispatch_{number}"));
        copy(&capture_in(&run, 2), &folder);
        folder
    };
    dispatch(3);
    edit_rows(&dispatch(4), |row| row[0] = json!(row[0].as_str().unwrap().replace("s_lshl_b32", "s_lshr_b32")));
    edit_rows(&capture_in(&run, 2), double);
    set_age(&run, 60);
    let mut editor = Editor::start(&project.root);
    editor.until_captures(4);
    let kernels = editor.request("wavelens/scopes", json!({}))["kernels"].clone();
    let names: Vec<&str> = kernels.as_array().unwrap().iter().map(|kernel| kernel["name"].as_str().unwrap()).collect();
    assert_eq!(names, ["transpose_tiled #2", "transpose_tiled #1", "transpose_naive"]);
    let first = editor.request("wavelens/summary", json!({ "kernel": kernels[1]["id"] }))["text"].to_string();
    assert!(
        first.contains("2 dispatches") && first.contains("first 8,259, last 4,130") && !first.contains("Against"),
        "{first}"
    );
}

#[test]
fn a_renamed_kernel_is_compared_with_the_one_defined_at_its_place() {
    let project = Project::new("transpose", &["timing"]);
    let old = capture_in(&project.path("out/timing"), 2);
    edit_json(&old.join("code.json"), |code| code["code"][0][3] = json!("transpose_tiled<16>(float*)"));
    edit_rows(&old, double);
    set_age(&project.path("out/timing"), 3600);
    project.put_run("transpose", "timing", "out/later", 0);
    let mut editor = Editor::start(&project.root);
    editor.until_captures(4);
    let text = summary(&mut editor, 39);
    assert!(
        text.contains("▼50%") && text.contains("transpose_tiled<16>, which was defined at the same place"),
        "{text}"
    );
    assert!(!editor.hover(MAIN, 39).contains("Also in"));
}

#[test]
fn on_a_shared_line_the_newest_run_goes_first_and_then_the_greatest_weight() {
    let project = Project::new("transpose", &["timing"]);
    let mut editor = Editor::start(&project.root);
    editor.until_hint("matrix.h", 15, "70%");
    assert!(editor.hover("matrix.h", 15).contains("Also in `transpose_tiled`: 15%"));
    copy(&capture_in(&project.path("out/timing"), 2), &project.path("later/ui_output_agent_7_dispatch_1"));
    editor.until_hint("matrix.h", 15, "15%");
}
