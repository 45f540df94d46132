//! Which of many captures is shown.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use serde_json::json;

use super::{LDS_READ, MAIN};
use crate::support::editor::{Editor, Project, set_age};
use crate::support::{capture, capture_in, copy, edit_json, files_in, fixture, wavelens, write};

fn summary(editor: &mut Editor, line: u64) -> String {
    editor.request("wavelens/summary", json!({ "textDocument": editor.document(MAIN), "line": line - 1 }))["text"]
        .as_str()
        .unwrap()
        .to_owned()
}

fn edit_rows(capture: &Path, edit: impl Fn(&mut serde_json::Value)) {
    edit_json(&capture.join("code.json"), |code| code["code"].as_array_mut().unwrap().iter_mut().for_each(edit));
}

/// Doubles the instructions' cycles and the times of the launches.
fn slow_down(capture: &Path) {
    edit_rows(capture, |row| {
        for column in 7..10 {
            row[column] = json!(row[column].as_u64().unwrap() * 2);
        }
    });
    edit_json(&capture.join("occupancy.json"), |occupancy| {
        for row in occupancy["0"].as_array_mut().unwrap() {
            row[0] = json!(row[0].as_u64().unwrap() * 2);
        }
    });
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
    editor.until(|editor| summary(editor, 43).contains("10,220 → 4,872"));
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
    slow_down(&capture_in(&run, 2));
    set_age(&run, 60);
    let mut editor = Editor::start(&project.root);
    editor.until_captures(4);
    let kernels = editor.request("wavelens/scopes", json!({}))["kernels"].clone();
    let names: Vec<&str> = kernels.as_array().unwrap().iter().map(|kernel| kernel["name"].as_str().unwrap()).collect();
    assert_eq!(names, ["transpose_tiled #2", "transpose_tiled #1", "transpose_naive"]);
    let first = editor.request("wavelens/summary", json!({ "kernel": kernels[1]["id"] }))["text"].to_string();
    assert!(first.contains("2 dispatches"), "{first}");
    assert!(first.contains("first 8,259, last 4,130"), "{first}");
    assert!(!first.contains("Against"), "{first}");
}

#[test]
fn a_renamed_kernel_is_compared_with_the_one_defined_at_its_place() {
    let project = Project::new("transpose", &["timing"]);
    let old = capture_in(&project.path("out/timing"), 2);
    rename(&old, "transpose_tiled<16>(float*)");
    slow_down(&old);
    set_age(&project.path("out/timing"), 3600);
    project.put_run("transpose", "timing", "out/later", 0);
    let mut editor = Editor::start(&project.root);
    editor.until_captures(4);
    let text = summary(&mut editor, 39);
    assert!(text.contains("▼50%"), "{text}");
    assert!(text.contains("another name: transpose_tiled<16>"), "{text}");
    assert!(!editor.hover(MAIN, 39).contains("Also "));
}

#[test]
fn on_a_shared_line_the_newest_run_goes_first_and_then_the_greatest_weight() {
    let project = Project::new("transpose", &["timing"]);
    let mut editor = Editor::start(&project.root);
    editor.until_hint("matrix.h", 15, "70%");
    assert!(editor.hover("matrix.h", 15).contains("Also 15% of `transpose_tiled`"));
    copy(&capture_in(&project.path("out/timing"), 2), &project.path("later/ui_output_agent_7_dispatch_1"));
    editor.until_hint("matrix.h", 15, "15%");
}

fn rename(capture: &Path, name: &str) {
    edit_json(&capture.join("code.json"), |code| code["code"][0][3] = json!(name));
}

#[test]
fn going_back_to_an_earlier_template_argument_compares_with_the_run_between() {
    let project = Project::new("transpose", &[]);
    for (run, name, age) in [("a", "tiled<16>()", 300), ("b", "tiled<32>()", 200), ("c", "tiled<16>()", 100)] {
        project.put_run("transpose", "timing", run, age);
        rename(&capture_in(&project.path(run), 2), name);
        if run == "b" {
            slow_down(&capture_in(&project.path(run), 2));
        }
        set_age(&project.path(run), age);
    }
    let text = wavelens(&[&"report", &project.root]).stdout;
    assert!(text.contains("▼50%"), "{text}");
    assert!(text.contains("tiled<16> · gfx942"), "{text}");
    assert!(!text.contains("tiled<32> · gfx942"), "{text}");
}

#[test]
fn neither_a_saved_copy_of_a_run_nor_equal_times_hide_the_change() {
    let project = Project::new("transpose-padded", &[]);
    project.put_run("transpose", "timing", "before", 0);
    project.put_run("transpose-padded", "timing", "after", 0);
    for code in ["before", "after"].map(|run| capture_in(&project.path(run), 2).join("code.json")) {
        File::options().write(true).open(code).unwrap().set_modified(UNIX_EPOCH).unwrap();
    }
    assert!(wavelens(&[&"report", &project.root]).stdout.contains("10,220 → 4,872"));
    project.put_run("transpose-padded", "timing", "after-saved", 0);
    assert!(wavelens(&[&"report", &project.root]).stdout.contains("10,220 → 4,872"));
}

#[test]
fn samples_displace_no_trace_and_old_ones_stay_off_edited_source() {
    let project = Project::new("transpose", &["timing", "addresses"]);
    let rows = [16, 16, 39].map(|line| format!("v_nop,/home/dev/transpose/transpose.hip:{line}\n"));
    write(&project.path("1_pc_sampling_host_trap.csv"), format!("Instruction,Instruction_Comment\n{}", rows.concat()));
    let annotated = || wavelens(&[&"annotate", &project.root]).stdout;
    assert!(annotated().contains(&format!("{LDS_READ} · 32-way")));
    assert!(!annotated().contains("sample"));

    // Line 39 is now another statement, and line 15 is blank.
    write(
        &project.path("1_pc_sampling_host_trap.csv"),
        format!("Instruction,Instruction_Comment\n{}", rows.concat().replace(":39", ":15")),
    );
    project.put_sources("transpose-padded", "");
    assert!(!annotated().contains("sample"), "{}", annotated());
}

#[test]
fn markers_without_instructions_give_lenses_and_no_verdict_that_needs_more() {
    let project = Project::new("transpose", &["markers", "addresses"]);
    for run in ["markers", "addresses"] {
        for dispatch in [1, 2] {
            let folder = capture_in(&project.path("out").join(run), dispatch);
            edit_json(&folder.join("code.json"), |code| code["code"] = json!(null));
            edit_json(&folder.join("filenames.json"), |index| index["wave_filenames"] = json!({}));
            let is_of_instructions = |path: &PathBuf| {
                ["_wv", "source_", "snapshots"].iter().any(|part| path.to_string_lossy().contains(part))
            };
            for path in files_in(&folder).into_iter().filter(is_of_instructions) {
                std::fs::remove_file(path).unwrap();
            }
        }
    }
    let markers = project.path("out/markers");
    let addresses = project.path("out/addresses");
    let annotated = wavelens(&[&"annotate", &markers]).stdout;
    assert!(annotated.contains("▸ load_tile<32> · 28%"), "{annotated}");
    assert!(annotated.contains("▸ sync · 5%"), "{annotated}");
    assert!(wavelens(&[&"report", &addresses, &"--deny", &"bank-conflict"]).stderr.contains("not checked"));
    assert_eq!(wavelens(&[&"diff", &fixture("transpose/traces/timing"), &markers]).status, 2);
    assert_eq!(wavelens(&[&"diff", &markers, &addresses, &"--max-regression", &"100"]).status, 1);
}

fn recompile(capture: &Path, opcode: &str) {
    edit_rows(capture, |row| row[0] = json!(row[0].as_str().unwrap().replace("s_lshl_b32", opcode)));
}

#[test]
fn with_one_kernel_traced_findings_stay_off_one_line_helpers() {
    let places = |dispatch| {
        let path = capture("transpose", "timing", dispatch);
        let findings = wavelens(&[&"report", &path, &"--json", &"--deny", &"hot-line"]).json()["findings"].clone();
        findings
            .as_array()
            .unwrap()
            .iter()
            .map(|found| format!("{} {}", found["code"].as_str().unwrap(), found["line"]))
            .collect::<Vec<_>>()
    };
    assert_eq!(places(1), ["uncoalesced 16"]);
    assert_eq!(places(2), ["bank-conflict 39", "memory-wait 25", "hot-line 26"]);
}

#[test]
fn of_several_deleted_runs_the_newest_stays_as_the_baseline() {
    let project = Project::new("transpose", &[]);
    for (run, doublings, age) in [("out/z", 2, 200), ("out/a", 0, 100), ("../next", 1, 0)] {
        project.put_run("transpose", "timing", run, age);
        for _ in 0..doublings {
            slow_down(&capture_in(&project.path(run), 2));
        }
        set_age(&project.path(run), age);
    }
    let mut editor = Editor::start(&project.root);
    editor.until_captures(4);
    std::fs::rename(project.path("out"), project.path("../gone")).unwrap();
    editor.until_captures(0);
    std::fs::rename(project.path("../next"), project.path("out")).unwrap();
    editor.until_captures(2);
    assert!(summary(&mut editor, 39).contains("▲100%"));
}

#[test]
fn a_deleted_newer_run_is_no_baseline_for_the_one_before() {
    let project = Project::new("transpose", &["timing"]);
    project.put_run("transpose", "timing", "later", 0);
    slow_down(&capture_in(&project.path("later"), 2));
    let mut editor = Editor::start(&project.root);
    editor.until_captures(4);
    std::fs::rename(project.path("later"), project.path("../gone")).unwrap();
    editor.until_captures(2);
    assert!(!summary(&mut editor, 39).contains("Against"));
}

#[test]
fn one_kernel_on_two_gpus_is_named_by_each() {
    let project = Project::new("transpose", &["timing", "addresses"]);
    project.put_run("transpose", "timing", "other", 0);
    let object = project.path("other/node7/41207_gfx942_code_object_id_2.out");
    std::fs::remove_file(&object).unwrap();
    write(&object.with_file_name("41207_agent_info.csv"), "Name\ngfx90a\n");
    let text = wavelens(&[&"annotate", &project.root, &MAIN]).stdout;
    assert!(text.contains("▸ transpose_tiled (gfx90a)"), "{text}");
    assert!(text.contains("▸ transpose_tiled (gfx942)"), "{text}");
    assert!(text.contains("[uncoalesced]"), "{text}");
    assert!(!text.contains("[hot-line]"), "{text}");
}

#[test]
fn diff_pairs_recompiled_variants_only_when_there_are_as_many() {
    let project = Project::empty();
    for (run, opcodes) in [("two", &["s_a", "s_b"][..]), ("again", &["s_c", "s_d"]), ("three", &["s_e", "s_f", "s_g"])]
    {
        for (dispatch, opcode) in opcodes.iter().enumerate() {
            let folder = project.path(&format!("{run}/ui_output_agent_1_dispatch_{dispatch}"));
            copy(&capture("transpose", "timing", 2), &folder);
            recompile(&folder, opcode);
        }
    }
    let pairs = |new: &str| {
        wavelens(&[&"diff", &project.path("two"), &project.path(new), &"--json"]).json()["kernels"]
            .as_array()
            .unwrap()
            .len()
    };
    assert_eq!((pairs("again"), pairs("three")), (2, 0));
}
