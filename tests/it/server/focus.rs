//! One kernel and run in focus: choosing it, naming it, and following it as captures come and go.

use std::fs;

use serde_json::{Value, json};

use super::MAIN;
use crate::support::editor::{Editor, Project};

fn subject(editor: &mut Editor, params: Value) -> Value {
    editor.request("wavelens/focus", params)["subject"].clone()
}

fn on_line(editor: &mut Editor, line: u64) -> Value {
    subject(editor, json!({ "textDocument": editor.document(MAIN), "line": line - 1 }))
}

/// Two runs of the fixture whose padding changes the tiled kernel's instructions.
fn tuned() -> (Project, Editor) {
    let project = Project::new("transpose-padded", &[]);
    project.put_run("transpose", "timing", "out/before", 3600);
    project.put_run("transpose-padded", "timing", "out/after", 60);
    let mut editor = Editor::start(&project.root);
    editor.until_captures(4);
    (project, editor)
}

#[test]
fn every_view_is_of_the_kernel_in_focus_and_names_it_with_its_run() {
    let (_project, mut editor) = tuned();
    let naive = on_line(&mut editor, 19);
    assert_eq!(subject(&mut editor, json!({}))["name"], "transpose_tiled");
    assert_eq!(naive["title"], "transpose_naive · after");
    for view in ["flame", "instructions", "timeline"] {
        let answer = editor.request(&format!("wavelens/{view}"), json!({ "focus": naive["kernel"] }));
        let title = answer["title"].as_str().unwrap();
        assert!(title.contains("transpose_naive") && title.contains(" · after"), "{title}");
        assert_eq!(answer["subject"], naive);
    }
    // A line of another kernel goes before the focus, and a focus that is gone counts for nothing.
    let elsewhere = json!({ "textDocument": editor.document(MAIN), "line": 42, "focus": naive["kernel"] });
    assert_eq!(
        editor.request("wavelens/lanes", elsewhere.clone())["place"],
        "transpose.hip:43 in transpose_tiled · after"
    );
    assert_eq!(subject(&mut editor, elsewhere)["name"], "transpose_tiled");
    assert_eq!(subject(&mut editor, json!({ "focus": "gone" }))["name"], "transpose_tiled");
}

#[test]
fn a_run_that_goes_away_is_announced_and_a_newer_one_is_not() {
    let (project, mut editor) = tuned();
    let mut shown = on_line(&mut editor, 43);
    let mut check = |editor: &mut Editor, run: &str| {
        let params = json!({ "kernel": shown["kernel"], "shown": shown["capture"] });
        editor.until(|editor| subject(editor, params.clone())["run"] == run);
        let now = editor.request("wavelens/focus", params);
        shown = now["subject"].clone();
        now["notice"].clone()
    };
    fs::rename(project.path("out/after"), project.root.with_file_name("away")).unwrap();
    assert_eq!(
        check(&mut editor, "before"),
        "after/ui_output_agent_8846_dispatch_2 is no longer on disk. The views now show transpose_tiled · before."
    );
    project.put_run("transpose-padded", "timing", "out/newest", 0);
    assert_eq!(check(&mut editor, "newest"), Value::Null);
    assert_eq!(editor.status["remembered"], json!([]));

    // It stays the baseline, but only in this server's memory.
    fs::remove_dir_all(project.path("out/before")).unwrap();
    editor.until(|editor| editor.status["remembered"] == json!(["before"]));
}

#[test]
fn a_listing_finds_its_instruction_in_another_run() {
    let (project, mut editor) = tuned();
    let kernel = on_line(&mut editor, 43)["kernel"].clone();
    let listed = |editor: &mut Editor| -> Vec<Value> {
        let listing = editor.request("wavelens/instructions", json!({ "kernel": kernel }));
        listing["rows"].as_array().unwrap().iter().filter(|row| row["instruction"].is_string()).cloned().collect()
    };
    let barrier = |rows: &[Value]| rows.iter().position(|row| row["instruction"] == "s_barrier").unwrap();
    let after = listed(&mut editor);
    fs::remove_dir_all(project.path("out/after")).unwrap();
    editor.until_captures(2);
    let before = listed(&mut editor);
    assert_ne!(before[barrier(&before)]["vaddr"], after[barrier(&after)]["vaddr"]);

    let instructions = Vec::from_iter(after.iter().map(|row| &row["instruction"]));
    let follow = json!({ "instructions": instructions, "position": barrier(&after) });
    let found = editor.request("wavelens/instructions", json!({ "kernel": kernel, "follow": follow }));
    let row = &found["rows"][found["focus"].as_u64().unwrap() as usize];
    assert_eq!((&row["vaddr"], &row["current"]), (&before[barrier(&before)]["vaddr"], &json!(true)));
}

#[test]
fn any_listed_capture_exports_under_a_name_of_its_own() {
    let project = Project::new("transpose-padded", &[]);
    project.put_run("transpose", "timing", "a/att", 7200);
    project.put_run("transpose", "markers", "b/att", 3600);
    project.put_run("transpose-padded", "timing", "c/att", 600);
    project.put_run("transpose-padded", "timing", "d/att", 60);
    let mut editor = Editor::start(&project.root);
    editor.until_captures(8);
    let listed = editor.request("wavelens/captures", json!({}))["captures"].as_array().unwrap().clone();
    let mut stems = Vec::new();
    let output = project.path("stacks.txt");
    for row in listed.iter().filter(|row| row["kernel"] == "transpose_tiled") {
        let params = json!({ "kernel": row["kernelId"], "capture": row["id"], "format": "folded", "output": output });
        stems.push(editor.request("wavelens/exportChoices", params.clone())["captures"][0]["fileStem"].clone());
        editor.request("wavelens/export", params);
    }
    assert_eq!(stems, ["d", "c", "b", "a"].map(|run| json!(format!("transpose_tiled-{run}-att-dispatch2"))));
    // The oldest is neither shown nor a baseline. Its cost is that of `line-costs.json`.
    let stacks = fs::read_to_string(output).unwrap();
    assert_eq!(
        stacks.lines().map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum::<u64>(),
        66_072
    );
}
