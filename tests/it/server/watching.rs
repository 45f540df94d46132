use std::fs;
use std::io::Write;

use serde_json::json;

use super::{LDS_READ, MAIN};
use crate::support::editor::{Editor, Project};
use crate::support::{capture, capture_in, copy, files_in, fixture, write};

#[test]
fn a_capture_appears_in_a_new_ignored_folder_and_goes_when_deleted() {
    let project = Project::new("transpose", &[]);
    write(&project.path(".gitignore"), "build/\n");
    let mut editor = Editor::start(&project.root);
    editor.open(MAIN);
    editor.until_captures(0);
    copy(&fixture("transpose/traces/timing"), &project.path("build/a/b/c"));
    editor.until_hint(MAIN, 39, LDS_READ);
    editor
        .until(|editor| editor.finding("matrix.h", "memory-wait").is_some() && editor.status["problems"] == json!([]));

    fs::remove_dir_all(project.path("build")).unwrap();
    editor.until(|editor| editor.hints(MAIN).is_empty() && editor.diagnostics.values().all(Vec::is_empty));
}

#[test]
fn a_trace_folder_outside_the_workspace_need_not_exist_yet() {
    let project = Project::new("transpose", &[]);
    let mut editor =
        Editor::with(&project.root, json!({ "initializationOptions": { "traceDirs": ["../scratch/traces"] } }));
    editor.until_captures(0);
    copy(&fixture("transpose/traces/timing"), &project.path("../scratch/traces/run"));
    editor.until_hint(MAIN, 39, LDS_READ);
}

#[test]
fn a_slowly_written_capture_is_found_without_file_events() {
    let project = Project::new("transpose", &[]);
    let mut editor = Editor::with(&project.root, json!({ "initializationOptions": { "fileEvents": false } }));
    editor.until_captures(0);
    let from = capture("transpose", "timing", 2);
    let to = project.path("ui_output_agent_1_dispatch_2");
    copy(&from.join("filenames.json"), &to.join("filenames.json"));
    let code = fs::read(from.join("code.json")).unwrap();
    let mut file = fs::File::create(to.join("code.json")).unwrap();
    file.write_all(&code[..code.len() / 2]).unwrap();
    editor.until(|editor| editor.has_problem(&["code.json", "still being written"]));
    assert!(editor.hints(MAIN).is_empty());

    file.write_all(&code[code.len() / 2..]).unwrap();
    editor.until_hint(MAIN, 39, LDS_READ);
    let rest = files_in(&from).into_iter().filter(|path| !path.ends_with("code.json"));
    for path in rest {
        copy(&path, &to.join(path.file_name().unwrap()));
    }
    editor.until(|editor| {
        editor.hints("matrix.h")[&25].contains("waiting for it") && editor.status["problems"] == json!([])
    });
}

#[test]
fn an_empty_or_half_written_rerun_never_replaces_a_good_capture() {
    let project = Project::new("transpose", &["timing"]);
    let mut editor = Editor::start(&project.root);
    editor.until_hint(MAIN, 39, LDS_READ);
    let empty = r#"{"code":null,"version":"3.0.0"}"#;
    write(&project.path("out/later/ui_output_agent_9_dispatch_2/code.json"), empty);
    editor.until(|editor| {
        editor.has_problem(&["later", "No wave was decoded", "--att-target-cu", "--att-shader-engine-mask"])
    });
    assert!(editor.hints(MAIN)[&39].contains(LDS_READ));

    let code = capture_in(&project.path("out/timing"), 2).join("code.json");
    for (content, complaint) in [(r#"{"code":[["s_nop"#, "cut short"), (empty, "No wave")] {
        write(&code, content);
        editor.until(|editor| editor.has_problem(&["timing", complaint]));
        assert!(editor.hints(MAIN)[&39].contains(LDS_READ));
    }
}

#[test]
fn a_deleted_workspace_is_named_and_is_searched_again_when_it_returns() {
    let project = Project::new("transpose", &["timing"]);
    let mut editor = Editor::start(&project.root);
    editor.open(MAIN);
    editor.until_captures(2);
    fs::remove_dir_all(&project.root).unwrap();
    editor.until(|editor| editor.status["captures"] == 0 && editor.has_problem(&["project", "is gone"]));
    project.put_sources("transpose", "");
    project.put_run("transpose", "timing", "again", 0);
    editor.until(|editor| editor.hints(MAIN).contains_key(&39) && editor.status["problems"] == json!([]));
}

#[test]
fn a_folder_added_to_the_workspace_is_searched() {
    let project = Project::empty();
    let other = Project::new("transpose", &["timing"]);
    let mut editor = Editor::start(&project.root);
    editor.until_captures(0);
    let folder = json!([{ "uri": crate::support::editor::uri(&other.root), "name": "other" }]);
    editor.notify("workspace/didChangeWorkspaceFolders", json!({ "event": { "added": folder, "removed": [] } }));
    editor.until_captures(2);
    editor.notify("workspace/didChangeWorkspaceFolders", json!({ "event": { "added": [], "removed": folder } }));
    editor.until_captures(0);
}

#[test]
fn a_stats_csv_that_arrives_before_its_folder_is_no_second_capture() {
    let project = Project::new("transpose", &[]);
    let csv = "stats_ui_output_agent_30211_dispatch_2.csv";
    copy(&fixture("transpose/traces/timing").join(csv), &project.path(csv));
    let mut editor = Editor::start(&project.root);
    editor.until_hint(MAIN, 39, LDS_READ);
    copy(&fixture("transpose/traces/timing"), &project.root);
    editor.until_hint("matrix.h", 25, "waiting for it");
    editor.until(|editor| editor.request("wavelens/captures", json!({}))["captures"].as_array().unwrap().len() == 2);
}
