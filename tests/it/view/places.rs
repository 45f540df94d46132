//! Where numbers and findings go when their line is deleted, absent, or in an assembly file that changes.

use std::fs;

use serde_json::{Value, json};

use crate::support::editor::{Editor, Project, line_of, set_age, uri};
use crate::support::sketch::Sketch;
use crate::support::{capture_in, files_in, report, shared, write};

const MAIN: &str = "transpose.hip";

/// A load, a wait of `cycles` for it, and an addition of `operand`, on lines 3 to 5.
fn sketch(file: &str, operand: u64, cycles: u64) -> Sketch {
    let mut sketch = Sketch { file: file.into(), launches: vec![(0, 10 * cycles)], ..Sketch::new("k") };
    sketch.row("global_load_dword v1, v[2:3], off", 3, 8).row("s_waitcnt vmcnt(0)", 4, cycles);
    sketch.row(&format!("v_add_u32_e32 v1, {operand}, v1"), 5, 40);
    sketch
}

/// Its wait is on line 3.
fn assembly(operand: u64) -> String {
    format!(
        "k:\n  global_load_dword v1, v[2:3], off\n  s_waitcnt vmcnt(0)\n  v_add_u32 v1, {operand}, v1\n  s_endpgm\n"
    )
}

/// Three runs without lines, whose waits take 300, 200 and, in the newest, 100 cycles.
fn three_runs() -> Project {
    let project = Project::empty();
    for operand in 1..=3 {
        let run = project.path(&format!("run{operand}"));
        sketch("", operand, 100 * operand).write(&run, 1, 1);
        set_age(&run, 1000 * operand);
    }
    project
}

fn save(editor: &mut Editor, file: &str, text: &str) {
    editor.change(file, json!({ "text": text }));
    // The server must never find it empty.
    let staged = editor.root.with_file_name("staged");
    write(&staged, text);
    fs::rename(staged, editor.root.join(file)).unwrap();
    let revision = editor.status["revision"].clone();
    editor.notify("textDocument/didSave", json!({ "textDocument": editor.document(file) }));
    editor.until(|editor| editor.status["revision"] != revision);
}

#[test]
fn a_saved_edit_to_assembly_keeps_the_numbers_of_the_last_text_that_matched() {
    let project = three_runs();
    write(&project.path("k.s"), assembly(1));
    let mut editor = Editor::start(&project.root);
    editor.open("k.s");
    editor.until_hint("k.s", 3, " 100 cyc");
    for nops in 1..=2 {
        let text = assembly(9).replace("k:\n", &format!("k:\n{}", "  s_nop 0\n".repeat(nops)));
        save(&mut editor, "k.s", &text);
        let (hints, wait) = (editor.hints("k.s"), 3 + nops as u64);
        assert!(hints[&wait].contains(" 100 cyc") && hints[&(wait + 1)].contains("out of date"), "{hints:?}");
        assert!(!hints.contains_key(&2) && editor.lenses("k.s")[&1].contains("edited since"), "{hints:?}");
    }
    save(&mut editor, "k.s", &assembly(1).replace("k:\n", "k:\n  s_nop 0\n"));
    assert!(editor.lenses("k.s")[&1].contains("edited since"));
    let named = |value: u64| format!(".set STEP, {value}\n{}", assembly(1).replace(" 1, ", " STEP, "));
    for (value, is_edited) in [(1, false), (9, true)] {
        save(&mut editor, "k.s", &named(value));
        editor.until(|editor| editor.lenses("k.s")[&2].contains("edited since") == is_edited);
    }
    save(&mut editor, "k.s", &assembly(1));
    editor.until(|editor| !editor.lenses("k.s")[&1].contains("edited since"));
    save(&mut editor, "k.s", &assembly(3));
    editor.until_hint("k.s", 3, " 300 cyc");
}

#[test]
fn assembly_of_the_baseline_or_of_an_older_run_gets_that_captures_numbers() {
    let project = three_runs();
    let mut editor = Editor::start(&project.root);
    for operand in 1..=3 {
        let file = format!("k{operand}.s");
        write(&project.path(&file), assembly(operand));
        editor.open(&file);
        editor.until_hint(&file, 3, &format!(" {operand}00 cyc"));
        assert_eq!(editor.lenses(&file)[&1].starts_with(&format!("k (run{operand})")), operand > 1);
        assert!(editor.hover(&file, 3).contains(&format!("run{operand}/ui_output")));
        let at = json!({ "textDocument": editor.document(&file), "line": 3 });
        let listing = editor.request("wavelens/instructions", at);
        assert!(listing.to_string().contains(&format!("v1, {operand}, v1")), "{listing}");
    }
    assert!(editor.hints("k1.s")[&3].contains(" 100 cyc"));
    assert_eq!(editor.request("wavelens/hotLines", json!({}))["kernels"].as_array().unwrap().len(), 1);
}

#[test]
fn the_lists_and_the_timeline_lead_to_an_open_assembly_file() {
    let project = three_runs();
    write(&project.path("k.s"), assembly(1));
    let mut editor = Editor::start(&project.root);
    editor.until_captures(3);
    let wait = |editor: &mut Editor| {
        let items = editor.request("wavelens/hotLines", json!({}));
        items["items"].as_array().unwrap().iter().find(|item| item["vaddr"] == 260).unwrap()["location"].clone()
    };
    assert_eq!(wait(&mut editor), Value::Null);
    editor.open("k.s");
    editor.until_hint("k.s", 3, " 100 cyc");
    let location = wait(&mut editor);
    assert_eq!((&location["uri"], line_of(&location)), (&editor.document("k.s")["uri"], 3));

    let timeline = editor.request("wavelens/timeline", json!({}));
    let wait = timeline["instructions"].as_array().unwrap().iter().find(|it| it["vaddr"] == 260).unwrap();
    assert_eq!(timeline["locations"][wait["location"].as_u64().unwrap() as usize], location);
    assert_eq!(wait["chain"], json!([wait["location"]]));
}

#[test]
fn a_finding_without_its_source_says_where_it_is_in_the_listing() {
    let project = Project::empty();
    project.put_run("transpose", "timing", "out", 60);
    for path in [1, 2].into_iter().flat_map(|dispatch| files_in(&capture_in(&project.path("out"), dispatch))) {
        if path.file_name().unwrap().to_string_lossy().starts_with("source_") {
            fs::remove_file(path).unwrap();
        }
    }
    let code = uri(&capture_in(&project.path("out"), 2).join("code.json"));
    let conflict =
        |editor: &Editor| editor.diagnostics.get(&code)?.iter().find(|it| it["code"] == "bank-conflict").cloned();
    let mut editor = Editor::start(&project.root);
    editor.until(|editor| conflict(editor).is_some());
    let found = conflict(&editor).unwrap();
    assert!(found["message"].as_str().unwrap().starts_with("transpose.hip:39: 32-way"), "{found}");
    assert_eq!(found["data"]["name"], "transpose_tiled at transpose.hip:39");
    let listing = editor.request("wavelens/instructions", found["data"]["where"].clone());
    let row = &listing["rows"][listing["focus"].as_u64().unwrap() as usize];
    assert!(row["instruction"].as_str().unwrap().starts_with("ds_read2_b32"), "{row}");

    project.put_sources("transpose", "");
    editor.until(|editor| editor.finding(MAIN, "bank-conflict").is_some() && conflict(editor).is_none());
}

#[test]
fn a_deleted_line_gives_up_its_number() {
    let project = Project::new("transpose", &["timing"]);
    let mut editor = Editor::start(&project.root);
    editor.open(MAIN);
    editor.until_hint(MAIN, 39, "32-way");
    editor.replace(MAIN, (39, 0), (40, 0), "");
    let items = editor.request("wavelens/hotLines", json!({}));
    let named =
        |name: &str| items["items"].as_array().unwrap().iter().filter(|it| it["name"] == name).collect::<Vec<_>>();
    let ([now], [deleted]) = (&named("transpose.hip:39")[..], &named("old line 39 of transpose.hip")[..]) else {
        panic!("{items}")
    };
    assert!(now["source"].as_str().unwrap().starts_with("store(") && deleted["location"].is_null());
    let flame = editor.request("wavelens/flame", json!({ "kernel": now["kernel"] })).to_string();
    assert!(flame.contains("old line 39 of transpose.hip"), "{flame}");
    editor.until(|editor| !json!(editor.diagnostics).to_string().contains("bank-conflict"));
}

#[test]
fn lines_that_cannot_be_those_of_a_python_file_are_not_put_on_it() {
    let code = "@triton.jit\ndef k(p):\n    x = load(p)\n    y = x\n    z = y + 1\n    pass\n    return\n";
    let docstring = code.replace("    x = load(p)\n", "    \"\"\"Adds.\n    One.\"\"\"\n");
    let comment = code.replace("y = x", "# \"\"\"");
    let argument = code.replace("x = load(p)\n    y = x", "x = asm('#', \"\"\"\n    v_mov\"\"\")");
    let cases = [(code, true, true), (&argument, true, true), (&docstring, true, false), (&comment, true, false)];
    for (text, is_copied, fits) in cases.into_iter().chain([(&*docstring, false, false), (code, false, true)]) {
        let project = Project::empty();
        let capture = sketch("/app/k.py", 1, 100).write(&project.path("run"), 1, 1);
        write(&project.path("k.py"), text);
        if is_copied {
            write(&capture.join("source_0_k.py"), text);
            write(&capture.join("snapshots.json"), json!({ "/": { "app": { "k.py": "source_0_k.py" } } }).to_string());
        }
        let mut editor = Editor::start(&project.root);
        editor.open("k.py");
        editor.until_captures(1);
        assert_eq!(editor.hints("k.py").contains_key(&4), fits, "{text}");
        if !fits {
            editor.until(|editor| editor.finding("k.py", "stale-source").is_some());
            let hover = editor.hover("k.py", 4);
            assert!(hover.contains("unverified") && hover.contains(".ttgir"), "{hover}");
            let hot = &editor.request("wavelens/hotLines", json!({}))["items"][0];
            assert!(hot["source"].is_null() && hot["location"].is_null() && hot["vaddr"].is_u64(), "{hot}");
        }
    }
}

fn listed(editor: &mut Editor) -> Vec<Value> {
    editor.request("wavelens/captures", json!({}))["captures"].as_array().unwrap().clone()
}

#[test]
fn every_listed_capture_shows_its_duration_whether_or_not_it_is_loaded() {
    let project = three_runs();
    let mut editor = Editor::start(&project.root);
    editor.until_captures(3);
    let captures = listed(&mut editor);
    let figures: Vec<&Value> = captures.iter().map(|capture| &capture["figure"]).collect();
    assert_eq!(json!(figures), json!(["1,000 cycles", "2,000 cycles", "3,000 cycles"]));
    assert!(captures[2]["detail"].as_str().unwrap().starts_with("3,000 cycles · no source lines · "), "{captures:?}");
}

#[test]
#[ignore = "needs the hardware captures"]
fn the_list_orders_tritons_builds_as_their_author_measured() {
    let (project, runs) = (Project::empty(), shared("real/triton-tiles"));
    let mut editor = Editor::with(&project.root, json!({ "initializationOptions": { "traceDirs": [runs] } }));
    editor.until_captures(3);
    let mut captures = listed(&mut editor);
    captures.sort_by_key(|capture| capture["duration"].as_u64().unwrap());
    // 4,360, 4,000 and 2,471 GB/s.
    let names: Vec<&Value> = captures.iter().map(|capture| &capture["run"]).collect();
    assert_eq!(json!(names), json!(["bn128-no-lines", "bn128", "bn64"]));
    assert_eq!(captures[2]["duration"], report(&runs.join("bn64"))["captures"][0]["summaries"][0]["duration"]);
}
