//! Peers, file times, and captures that lack lines or lie elsewhere.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde_json::json;

use super::{case, diff, says, waiting};
use crate::support::editor::{Editor, Project, set_age, uri};
use crate::support::sketch::Sketch;
use crate::support::{copy, report, wavelens, write};

const SOURCE: &str = "void k() {\n  a();\n  load();\n  wait();\n  multiply();\n  store();\n}\n";

/// A kernel whose one wave lives for `cycles`.
fn lasting(cycles: u64) -> Sketch {
    waiting(3, cycles - 112, 100)
}

fn date(capture: &Path, seconds_from_now: i64) {
    let distance = Duration::from_secs(seconds_from_now.unsigned_abs());
    let time = if seconds_from_now < 0 { SystemTime::now() - distance } else { SystemTime::now() + distance };
    File::options().write(true).open(capture.join("code.json")).unwrap().set_modified(time).unwrap();
}

fn text_report(path: &Path) -> String {
    wavelens(&[&"report", &path]).stdout
}

fn lens(editor: &mut Editor, file: &str) -> String {
    editor.lenses(file).into_values().next().unwrap_or_default()
}

#[test]
fn the_gpus_of_one_process_are_peers_whatever_their_file_times() {
    for ages in [[400, 300, 200, 100], [300, 400, 100, 200]] {
        let project = Project::empty();
        copy(&case("multi-gpu"), &project.root);
        for (agent, age) in [11, 12, 21, 22].into_iter().zip(ages) {
            date(&project.path(&format!("traces/ui_output_agent_{agent}_dispatch_5")), -age);
        }
        let peers = "2 GPUs. Cycles per wave: 1,008 on agent 21 (shown), 1,308 on agent 22";
        says(&text_report(&project.root), &["▼50%", "against traces/ui_output_agent_11_dispatch_5", peers]);
        says(&wavelens(&[&"doctor", &project.root]).stdout, &["2 runs"]);
    }
}

#[test]
fn two_processes_that_used_one_prefix_are_two_runs() {
    let project = Project::empty();
    for (agent, cycles, age) in [(30211, 2000, 200), (8846, 1000, 100)] {
        date(&lasting(cycles).write(&project.root, agent, 1), -age);
        write(&project.path(&format!("fixed_{agent}_shader_engine_0_1.att")), "");
    }
    write(&project.path("fixed_kernel_trace.csv"), "Dispatch_Id,Start_Timestamp,End_Timestamp\n1,900,9000\n");
    says(&text_report(&project.root), &["▼50%"]);
}

#[test]
fn processes_that_overlap_in_time_are_peers() {
    let project = Project::empty();
    copy(&case("ranks-as-reruns"), &project.root);
    let traces = text_report(&project.path("traces"));
    says(&traces, &["2 GPUs or processes", "on agent 4100 (shown)", "on agent 9200"]);
    assert!(!traces.contains("gainst"), "{traces}");
    says(&text_report(&project.path("samples")), &["230 samples in all", "200 in 500", "30 in 500"]);

    let table = project.path("traces/node7/7002_kernel_trace.csv");
    write(&table, fs::read_to_string(&table).unwrap().replace("902,9000", "20000,29000"));
    says(&text_report(&project.path("traces")), &["Against"]);
}

#[test]
fn a_run_equals_its_clone_whatever_times_the_files_got() {
    let project = Project::empty();
    for dispatch in 1..=12 {
        let sketch = lasting(1000 + 100 * dispatch);
        date(&sketch.write(&project.path("run"), 7, dispatch), dispatch as i64 - 100);
        date(&sketch.write(&project.path("clone"), 7, dispatch), -(dispatch as i64));
    }
    let ran = diff(&project.path("clone"), &project.path("run"), &["--max-regression", "0"]);
    says(&ran.stdout, &["2,200 → 2,200"]);
    assert_eq!(ran.status, 0);
}

#[test]
fn a_capture_dated_in_the_future_is_reported_and_yields_to_a_later_run() {
    let project = Project::empty();
    write(&project.path("k.hip"), SOURCE);
    let ahead = lasting(3000).write(&project.path("ahead"), 1, 1);
    date(&ahead, 8 * 3600);
    assert!(report(&project.root)["problems"].to_string().contains("dated in the future"));
    let mut editor = Editor::start(&project.root);
    editor
        .until(|editor| editor.has_problem(&["dated in the future"]) && lens(editor, "k.hip").contains("3,000 cycles"));
    date(&lasting(1000).write(&project.path("later"), 2, 1), 0);
    editor.until(|editor| lens(editor, "k.hip").contains("1,000 cycles on the traced CU ▼67%"));

    // Reading it again does not make it new.
    write(&ahead.join("filenames.json"), "damaged");
    editor.until(|editor| editor.has_problem(&["filenames.json"]));
    assert!(lens(&mut editor, "k.hip").contains("1,000 cyc"));
}

#[test]
fn a_removed_workspace_folder_leaves_no_baseline_behind() {
    let project = Project::empty();
    let (mine, other) = (project.path("mine"), project.path("other"));
    write(&mine.join("k.hip"), SOURCE);
    date(&lasting(1000).write(&mine.join("out"), 1, 1), -100);
    date(&lasting(3000).write(&other.join("out"), 2, 1), -200);
    let folder = |path: &Path| json!({ "uri": uri(path), "name": "" });
    let mut editor = Editor::with(&project.root, json!({ "workspaceFolders": [folder(&mine), folder(&other)] }));
    editor.until(|editor| lens(editor, "mine/k.hip").contains("▼67%"));
    let event = json!({ "added": [], "removed": [folder(&other)] });
    editor.notify("workspace/didChangeWorkspaceFolders", json!({ "event": event }));
    editor.until_captures(1);
    let title = lens(&mut editor, "mine/k.hip");
    assert!(title.contains("1,000 cycles") && !title.contains('▼'), "{title}");
}

#[test]
fn a_newer_capture_without_lines_hides_none_that_has_them() {
    let project = Project::empty();
    write(&project.path("k.hip"), SOURCE);
    lasting(2000).write(&project.path("lines"), 1, 1);
    set_age(&project.path("lines"), 100);
    Sketch { file: String::new(), ..lasting(1000) }.write(&project.path("bare"), 2, 1);
    let annotated = wavelens(&[&"annotate", &project.root, &"k.hip"]).stdout;
    says(&annotated, &["2,000 cycles", "a newer capture is not shown", "1.9k cyc"]);
    says(&text_report(&project.root), &["▼50% (bare against lines)"]);

    let mut editor = Editor::start(&project.root);
    editor.open("k.hip");
    editor.until_hint("k.hip", 4, "1.9k cyc");
    let summary = editor.request("wavelens/summary", json!({}))["text"].to_string();
    says(&summary, &["The newer capture in bare is not shown, since it has no lines"]);

    fs::remove_file(project.path("k.hip")).unwrap();
    says(&wavelens(&[&"annotate", &project.root, &"k.hip"]).stderr, &["k.hip was not found on this computer"]);
}

#[test]
fn a_files_own_captures_go_before_a_namesake_from_another_folder() {
    let project = Project::empty();
    write(&project.path("a/k.hip"), SOURCE);
    for (name, cycles, age) in [("a", 2000, 200), ("b", 1000, 100)] {
        let sketch = Sketch { file: format!("/build/{name}/k.hip"), ..lasting(cycles) };
        date(&sketch.write(&project.path(name).join("att"), 1, 1), -age);
    }
    let annotated = || wavelens(&[&"annotate", &project.root, &project.path("a/k.hip")]).stdout;
    says(&annotated(), &["2,000 cycles", "a newer capture is not shown"]);
    says(&text_report(&project.root), &["(b/att against a/att)"]);

    // With a file of its own, the other is plainly another kernel.
    write(&project.path("b/k.hip"), SOURCE);
    let text = annotated();
    assert!(text.contains("2,000 cycles") && !text.contains("1,000") && !text.contains("not shown"), "{text}");
    says(&text_report(&project.root), &["(a/att)", "(b/att)"]);
}
