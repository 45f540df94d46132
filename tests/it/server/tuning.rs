//! Edit, rerun, and see what changed. The tiled kernel's launches span 10,220 cycles and then 4,872, and its 16
//! traced waves cost 66,072 and then 33,792.

use std::fs;

use serde_json::{Value, json};

use super::{ALL_RUNS, LDS_READ, MAIN};
use crate::support::editor::{Editor, Project};
use crate::support::{capture, capture_in, copy, fixture};

const DROP: &str = "4,872 cycles ▼52% · 2,112 cyc/wave";

fn until_lens(editor: &mut Editor, line: u64, part: &str) {
    editor.until(|editor| editor.lenses(MAIN).get(&line).is_some_and(|title| title.contains(part)));
}

fn id(editor: &mut Editor, run: &str) -> Value {
    let captures = editor.request("wavelens/captures", json!({}))["captures"].clone();
    captures.as_array().unwrap().iter().find(|capture| capture["run"] == run && capture["dispatch"] == 2).unwrap()["id"]
        .clone()
}

#[test]
fn one_plain_rerun_shows_the_drop_and_the_cure() {
    let project = Project::new("transpose", ALL_RUNS);
    let mut editor = Editor::start(&project.root);
    editor.open(MAIN);
    editor.until_captures(6);
    project.put_sources("transpose-padded", "");
    editor.change(MAIN, json!({ "text": fs::read_to_string(project.path(MAIN)).unwrap() }));
    assert!(editor.hints(MAIN)[&43].contains(LDS_READ));

    project.put_run("transpose-padded", "timing", "out/padded", 60);
    until_lens(&mut editor, 26, DROP);
    editor.until(|editor| editor.hover(MAIN, 43).contains("bank-conflict is gone"));
    assert!(editor.lenses(MAIN)[&11].contains("unchanged"));
    assert!(editor.finding(MAIN, "bank-conflict").is_none());
    let hints = editor.hints(MAIN);
    let hover = editor.hover(MAIN, 43);
    assert!(hints.values().all(|label| !label.contains("32-way")), "{hints:?}");
    assert!(hints[&44].contains("▼48%"), "{hints:?}");
    assert!(!hints[&19].contains(['▲', '▼']));
    for part in ["▼99% (3,143 → 18", "Conflict-free LDS read (derived)"] {
        assert!(hover.contains(part), "{part}: {hover}");
    }

    // Recorded addresses of the current text go before derived ones.
    project.put_run("transpose-padded", "addresses", "out/padded-addresses", 0);
    editor.until(|editor| !editor.hover(MAIN, 43).contains("(derived)"));
    assert!(editor.hover(MAIN, 43).contains("bank-conflict is gone"));
    assert!(editor.hover(MAIN, 43).contains("Conflict-free LDS read"));
    let lenses = editor.lenses(MAIN);
    assert!(lenses[&26].contains(DROP));
    // The only scopes of this text are the address build's, whose cycles are many times the kernel's.
    assert!(lenses.values().all(|title| !title.contains("entries")), "{lenses:?}");
    assert!(editor.finding(MAIN, "uncoalesced").is_some());
    assert!(editor.finding(MAIN, "bank-conflict").is_none());
}

#[test]
fn the_baseline_survives_a_rerun_that_overwrites_its_files() {
    let project = Project::new("transpose", &["timing"]);
    let mut editor = Editor::start(&project.root);
    editor.until_captures(2);
    project.put_sources("transpose-padded", "");
    let run = project.path("out/timing");
    let rerun = fixture("transpose-padded/traces/timing");
    let object = |run: &std::path::Path| {
        crate::support::files_in(&run.join("node7"))
            .into_iter()
            .find(|file| file.extension().unwrap() == "out")
            .unwrap()
    };
    copy(&object(&rerun), &object(&run));
    for dispatch in [1, 2] {
        copy(&capture("transpose-padded", "timing", dispatch), &capture_in(&run, dispatch));
    }
    until_lens(&mut editor, 26, DROP);
    editor.until(|editor| editor.hover(MAIN, 43).contains("▼99%") && editor.status["problems"] == json!([]));
}

#[test]
fn the_baseline_survives_a_rerun_that_deletes_its_folder_first() {
    let project = Project::new("transpose", &["timing"]);
    let mut editor = Editor::start(&project.root);
    editor.until_captures(2);
    project.put_sources("transpose-padded", "");
    fs::remove_dir_all(project.path("out")).unwrap();
    editor.until_captures(0);
    project.put_run("transpose-padded", "timing", "out/timing", 0);
    until_lens(&mut editor, 26, DROP);
}

#[test]
fn the_baseline_keeps_its_duration_when_its_files_are_deleted_one_by_one() {
    let project = Project::new("transpose", &["timing"]);
    let mut editor = Editor::start(&project.root);
    until_lens(&mut editor, 22, "10,220 cycles");
    let run = project.path("out/timing");
    let lens = |editor: &mut Editor| editor.lenses(MAIN)[&22].clone();
    fs::remove_file(capture_in(&run, 2).join("occupancy.json")).unwrap();
    editor.until(|editor| !lens(editor).contains("10,220 cycles"));
    // The target goes with the code object, which must not pass for news that outdates the earlier reading.
    fs::remove_dir_all(run.join("node7")).unwrap();
    editor.until(|editor| !lens(editor).contains("VGPR"));
    fs::remove_dir_all(project.path("out")).unwrap();
    editor.until_captures(0);

    project.put_sources("transpose-padded", "");
    project.put_run("transpose-padded", "timing", "out/timing", 0);
    until_lens(&mut editor, 26, DROP);
}

#[test]
fn pins_outlast_their_folders() {
    let project = Project::new("transpose", &["timing", "markers"]);
    project.put_sources("transpose-padded", "");
    project.put_run("transpose-padded", "timing", "out/padded", 0);
    let mut editor = Editor::start(&project.root);
    until_lens(&mut editor, 26, DROP);

    let timing = id(&mut editor, "timing");
    let markers = id(&mut editor, "markers");
    editor.request("wavelens/pinBaseline", json!({ "capture": markers }));
    editor.until(|editor| editor.hover(MAIN, 44).contains("differ in instrumentation"));
    editor.request("workspace/executeCommand", json!({ "command": "wavelens.server.pinBaseline" }));
    until_lens(&mut editor, 26, DROP);

    editor.request("wavelens/pin", json!({ "capture": timing }));
    editor.until_hint(MAIN, 43, LDS_READ);
    fs::remove_dir_all(project.path("out/timing")).unwrap();
    editor.until_captures(4);
    assert!(editor.hints(MAIN)[&43].contains(LDS_READ));
    assert!(editor.status["text"].as_str().unwrap().contains("pinned"));
    editor.request("wavelens/pin", json!({ "capture": null }));
    until_lens(&mut editor, 26, "2,112");
}

#[test]
fn a_pinned_capture_that_was_overwritten_never_exports_the_new_run() {
    let project = Project::new("transpose", &["timing"]);
    let mut editor = Editor::start(&project.root);
    editor.until_captures(2);
    let timing = id(&mut editor, "timing");
    editor.request("wavelens/pin", json!({ "capture": timing }));
    copy(&capture("transpose-padded", "timing", 2), &capture_in(&project.path("out/timing"), 2));
    editor.until(|editor| editor.request("wavelens/captures", json!({}))["captures"].as_array().unwrap().len() == 3);

    let output = project.path("export");
    let export = |format: &str| json!({ "textDocument": { "uri": crate::support::editor::uri(&project.path(MAIN)) }, "line": 38, "format": format, "output": output });
    editor.request("wavelens/export", export("folded"));
    let folded = fs::read_to_string(&output).unwrap();
    assert_eq!(
        folded.lines().map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap()).sum::<u64>(),
        66_072
    );
    let refusal = editor.try_request("wavelens/export", export("chrome"));
    assert!(refusal["error"]["message"].as_str().unwrap().contains("overwritten"), "{refusal}");
}

#[test]
fn a_kernels_id_does_not_follow_which_of_two_files_was_traced_last() {
    let project = Project::empty();
    for (name, age) in [("transpose", 600), ("transpose-padded", 60)] {
        project.put_sources(name, name);
        project.put_run(name, "timing", &format!("{name}/out"), age);
    }
    let mut editor = Editor::start(&project.root);
    editor.until_captures(4);
    let files_by_id = |editor: &mut Editor| -> Vec<(String, String)> {
        let kernels = editor.request("wavelens/scopes", json!({}))["kernels"].clone();
        kernels
            .as_array()
            .unwrap()
            .iter()
            .map(|node| (node["id"].to_string(), node["location"]["uri"].to_string()))
            .collect()
    };
    let mut before = files_by_id(&mut editor);
    crate::support::editor::set_age(&project.path("transpose/out"), 0);
    editor.until(|editor| files_by_id(editor)[0].1 != before[0].1);
    let mut after = files_by_id(&mut editor);
    before.sort();
    after.sort();
    assert_eq!((before.len(), &after), (4, &before));
}
