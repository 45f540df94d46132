//! What the side bar and the pickers draw: hot lines, captures, pins, problems and export choices.

use std::fs;

use serde_json::{Value, json};

use super::{ALL_RUNS, MAIN};
use crate::support::editor::{Editor, Project};
use crate::support::{capture_in, copy, edit_json, shared, write};

fn list(editor: &mut Editor, method: &str, key: &str) -> Vec<Value> {
    editor.request(method, json!({}))[key].as_array().cloned().unwrap_or_default()
}

fn captures(editor: &mut Editor) -> Vec<Value> {
    list(editor, "wavelens/captures", "captures")
}

fn id(editor: &mut Editor, run: &str, dispatch: u64) -> Value {
    captures(editor).iter().find(|row| row["run"] == run && row["dispatch"] == dispatch).unwrap()["id"].clone()
}

/// `run dispatch` of each row that has a flag set.
fn flagged(editor: &mut Editor, flag: &str) -> Vec<String> {
    let rows = captures(editor).into_iter().filter(|row| row[flag] == true);
    let mut names: Vec<String> =
        rows.map(|row| format!("{} {}", row["run"].as_str().unwrap(), row["dispatch"])).collect();
    names.sort();
    names
}

fn texts(rows: &[Value], key: &str) -> Vec<String> {
    rows.iter().map(|row| row[key].as_str().unwrap().to_owned()).collect()
}

#[test]
fn hot_lines_come_kernel_by_kernel_with_the_tags_of_their_hints() {
    let project = Project::new("transpose", &["timing"]);
    let mut editor = Editor::start(&project.root);
    editor.until_hint(MAIN, 39, "32-way");
    let items = list(&mut editor, "wavelens/hotLines", "items");
    let mut kernels = texts(&items, "kernelName");
    kernels.dedup();
    assert_eq!(kernels, ["transpose_naive", "transpose_tiled"]);
    assert_eq!(texts(&list(&mut editor, "wavelens/hotLines", "kernels"), "name"), kernels);

    let hints = editor.hints(MAIN);
    for line in [15, 16, 19, 31, 39, 40] {
        let item = items.iter().find(|item| item["name"] == format!("{MAIN}:{line}")).unwrap();
        let tags: Vec<&str> = hints[&line].split(" · ").skip(1).collect();
        assert_eq!(item["reason"], tags.join(", "));
        let explanation = item["explanation"].to_string();
        assert!(tags.iter().all(|tag| explanation.contains(&format!("{tag}: "))), "{explanation}");
    }
    assert!(hints[&15].ends_with("· global memory · 5% waiting for it"), "{hints:?}");
}

#[test]
fn a_flaw_does_not_hide_what_a_line_spends_its_cycles_on() {
    let project = Project::new("transpose", &["timing"]);
    // This moves the waits for global loads, in `load_tile`, onto the line with the bank conflict, and makes them long.
    edit_json(&capture_in(&project.path("out/timing"), 2).join("code.json"), |code| {
        let rows = code["code"].as_array_mut().unwrap();
        let starts = |row: &Value, text: &str| row[0].as_str().unwrap().starts_with(text);
        let conflict = rows.iter().find(|row| starts(row, "ds_read")).unwrap()[3].clone();
        for row in rows.iter_mut().filter(|row| starts(row, "s_waitcnt vmcnt")) {
            row[3] = conflict.clone();
            row[7] = json!(row[7].as_u64().unwrap() * 4);
        }
    });
    fs::remove_dir_all(project.path("out/timing/node7")).unwrap();
    let mut editor = Editor::with(&project.root, json!({ "initializationOptions": { "target": "gfx942" } }));
    editor.until_hint(MAIN, 39, "32-way");
    assert!(editor.hints(MAIN)[&39].contains("· load wait · 32-way"), "{:?}", editor.hints(MAIN));
}

#[test]
#[ignore = "needs hardware captures"]
fn a_kernel_without_lines_lists_instructions_that_lead_to_the_listing() {
    let project = Project::empty();
    copy(&shared("real/asm-no-source"), &project.path("run"));
    let mut editor = Editor::start(&project.root);
    editor.until_captures(1);
    assert_eq!(captures(&mut editor)[0]["hasLines"], false);
    let item = list(&mut editor, "wavelens/hotLines", "items").remove(1);
    let listing = editor.request("wavelens/instructions", json!({ "kernel": item["kernel"], "vaddr": item["vaddr"] }));
    let row = &listing["rows"][listing["focus"].as_u64().unwrap() as usize];
    assert_eq!((&row["vaddr"], &row["instruction"]), (&item["vaddr"], &item["source"]));
    assert_eq!(item["isInstruction"], true);
}

#[test]
fn a_frame_has_the_address_of_its_costliest_instruction_and_a_scope_that_of_its_marker() {
    for (run, name, mnemonic, line) in
        [("timing", "transpose.hip:39", "ds_read", 39), ("markers", "read", "s_ttracedata", 26)]
    {
        let project = Project::new("transpose", &[run]);
        let mut editor = Editor::start(&project.root);
        editor.until_hint(MAIN, 39, "32-way");
        let flame = editor.request("wavelens/flame", json!({ "textDocument": editor.document(MAIN), "line": 38 }));
        let frame = flame["root"]["children"].as_array().unwrap().iter().find(|frame| frame["name"] == name).unwrap();
        let code = crate::support::read_json(&capture_in(&project.path("out").join(run), 2).join("code.json"));
        let row = code["code"].as_array().unwrap().iter().find(|row| row[5] == frame["vaddr"]).expect(name);
        assert!(row[0].as_str().unwrap().starts_with(mnemonic), "{row}");
        assert!(row[3].as_str().unwrap().ends_with(&format!("{MAIN}:{line}")), "{row}");
    }
}

#[test]
fn the_summarys_scope_lines_follow_an_edit_and_fit_a_narrow_window() {
    let project = Project::new("transpose", &["markers"]);
    let mut editor = Editor::start(&project.root);
    editor.open(MAIN);
    editor.until_hint(MAIN, 39, "32-way");
    editor.replace(MAIN, (1, 0), (1, 0), "\n\n\n\n\n");
    let summary = editor.request("wavelens/summary", json!({ "textDocument": editor.document(MAIN), "line": 43 }));
    let table = summary["text"].as_str().unwrap().split_once("Scopes, in").unwrap().1;
    assert!(table.contains("write  transpose.hip:42") && table.contains("read  transpose.hip:31"), "{table}");
    assert!(table.lines().all(|line| line.chars().count() <= 56), "{table}");
}

#[test]
fn export_writes_the_shown_capture_and_offers_the_others() {
    let project = Project::new("transpose-padded", &["timing", "addresses"]);
    let mut editor = Editor::start(&project.root);
    editor.until_captures(4);
    let output = project.path("export");
    let mut params = json!({ "textDocument": editor.document(MAIN), "line": 42, "format": "folded", "output": output });
    let total = || -> u64 {
        fs::read_to_string(&output)
            .unwrap()
            .lines()
            .map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap())
            .sum()
    };
    let written = editor.request("wavelens/export", params.clone());
    assert_eq!(written["capture"], "transpose_tiled · timing/ui_output_agent_8846_dispatch_2");
    assert_eq!(total(), 2112 * 16);

    let choices = editor.request("wavelens/exportChoices", params.clone())["captures"].as_array().unwrap().clone();
    assert_eq!(
        texts(&choices, "fileStem"),
        ["transpose_tiled-timing-dispatch2", "transpose_tiled-addresses-dispatch2"]
    );
    assert_eq!(choices[0]["detail"], "shown · 4,872 cycles");
    params["capture"] = choices[1]["id"].clone();
    params["format"] = json!("speedscope");
    editor.request("wavelens/export", params.clone());
    assert_eq!(crate::support::read_json(&output)["name"], "addresses/ui_output_agent_61473_dispatch_2");

    params["format"] = json!("addresses");
    params["capture"] = Value::Null;
    let choices = editor.request("wavelens/exportChoices", params.clone())["captures"].as_array().unwrap().clone();
    assert_eq!(texts(&choices, "fileStem"), ["transpose_tiled-addresses-dispatch2"]);
    fs::remove_dir_all(project.path("out/addresses")).unwrap();
    editor.until_captures(2);
    let refusal = editor.request("wavelens/exportChoices", params);
    assert!(refusal["missing"].as_str().unwrap().contains("SQTT_TRACE_ADDRESSES"), "{refusal}");
}

#[test]
fn a_kernel_has_one_pin_of_each_kind_and_unpinning_it_leaves_the_others() {
    let project = Project::new("transpose", ALL_RUNS);
    project.put_run("transpose", "timing", "out/new", 0);
    let mut editor = Editor::start(&project.root);
    editor.until_captures(8);
    for (method, flag) in [("wavelens/pinBaseline", "baselinePinned"), ("wavelens/pin", "pinned")] {
        for (run, dispatch) in [("markers", 2), ("timing", 1), ("timing", 2)] {
            let capture = id(&mut editor, run, dispatch);
            editor.request(method, json!({ "capture": capture }));
        }
        editor.until(|editor| flagged(editor, flag) == ["timing 1", "timing 2"]);
        let capture = id(&mut editor, "timing", 1);
        editor.request(method, json!({ "capture": capture, "remove": true }));
        editor.until(|editor| flagged(editor, flag) == ["timing 2"]);
    }
    let status = editor.request("wavelens/status", json!({}));
    let pinned = captures(&mut editor).into_iter().find(|row| row["pinned"] == true).unwrap();
    assert_eq!(status["text"], "transpose_tiled (pinned) +1 kernel");
    assert_eq!(status["modified"], pinned["modified"]);
    assert_eq!(
        status["pins"][1],
        json!({ "capture": pinned["id"], "name": "timing/ui_output_agent_30211_dispatch_2", "baseline": true })
    );
}

#[test]
fn runs_and_problems_have_names_of_their_own_and_deleted_runs_go() {
    let project = Project::new("transpose", &[]);
    project.put_run("transpose", "timing", "a/att_orig", 900);
    project.put_run("transpose", "markers", "b/att_orig", 800);
    project.put_run("transpose", "addresses", "both", 700);
    project.put_run("transpose-padded", "timing", "later", 600);
    copy(&project.path("later"), &project.path("both"));
    fs::remove_dir_all(project.path("later")).unwrap();
    for run in ["x", "y"] {
        write(&project.path(run).join("ui_output_agent_1_dispatch_1/code.json"), "{\"code\": [[");
    }
    let mut editor = Editor::start(&project.root);
    editor.until(|editor| editor.status["captures"] == 8 && editor.status["problems"].as_array().unwrap().len() == 2);
    let runs = |editor: &mut Editor| {
        let mut runs = texts(&captures(editor), "run");
        runs.dedup();
        runs
    };
    assert_eq!(runs(&mut editor), ["both (run 2)", "both (run 1)", "b/att_orig", "a/att_orig"]);
    assert!(captures(&mut editor).iter().all(|row| row["hasLines"] == true));
    let names = texts(editor.status["problems"].as_array().unwrap(), "name");
    assert_eq!(names, ["x", "y"].map(|run| format!("{run}/ui_output_agent_1_dispatch_1/code.json")));

    fs::remove_dir_all(project.path("b")).unwrap();
    editor.until_captures(6);
    assert_eq!(runs(&mut editor), ["both (run 2)", "both (run 1)", "att_orig"]);
}

#[test]
fn long_template_instantiations_show_the_arguments_that_differ() {
    let project = Project::empty();
    for (dispatch, block) in [(1, 256), (2, 128)] {
        let name =
            format!("void ck::kernel_gemm<ck::GridwiseGemm_xdl<ck::RowMajor, _Float16, {block}, 32>, true>(int)");
        let code = json!([
            [format!("; {name}"), 0, 0, name, 1, 4096, 0, 0, 0, 0],
            ["s_endpgm", 0, 1, "", 1, 4096, 1, block, 0, 0]
        ]);
        let path = project.path(&format!("out/ui_output_agent_1_dispatch_{dispatch}/code.json"));
        write(&path, json!({ "code": code, "version": "3.0.0" }).to_string());
    }
    let mut editor = Editor::start(&project.root);
    editor.until_captures(2);
    let expected = ["ck::kernel_gemm<…, 128>", "ck::kernel_gemm<…, 256>"];
    assert_eq!(texts(&captures(&mut editor), "kernel"), expected);
    assert_eq!(texts(&list(&mut editor, "wavelens/scopes", "kernels"), "name"), expected);
}
