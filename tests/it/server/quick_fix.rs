//! Padding as a quick fix. The tests of `source::cpp` go through every unsafe use.

use std::fs;

use serde_json::{Value, json};

use super::{ALL_RUNS, MAIN};
use crate::support::editor::{Editor, Project, uri};

fn capable() -> Value {
    let literals = json!({ "codeActionKind": { "valueSet": ["quickfix"] } });
    json!({ "capabilities": {
        "textDocument": { "codeAction": { "codeActionLiteralSupport": literals, "isPreferredSupport": true } },
        "workspace": { "workspaceEdit": { "documentChanges": true } },
    } })
}

fn actions(editor: &mut Editor, line: u64, only: Value) -> Vec<Value> {
    actions_in(editor, MAIN, line, only)
}

fn actions_in(editor: &mut Editor, file: &str, line: u64, only: Value) -> Vec<Value> {
    let at = json!({ "line": line - 1, "character": 4 });
    let context = json!({ "diagnostics": [], "only": only });
    let params =
        json!({ "textDocument": editor.document(file), "range": { "start": at, "end": at }, "context": context });
    editor.request("textDocument/codeAction", params).as_array().unwrap().clone()
}

fn start(project: &Project) -> Editor {
    start_with(project, capable())
}

fn start_with(project: &Project, client: Value) -> Editor {
    let mut editor = Editor::with(&project.root, client);
    editor.open(MAIN);
    editor.until_hint(MAIN, 39, "32-way");
    editor
}

#[test]
fn the_conflict_and_the_declaration_offer_the_edit_until_it_is_made() {
    for runs in [&["timing"], ALL_RUNS] {
        let project = Project::new("transpose", runs);
        let mut editor = start(&project);
        let top = json!({ "line": 0, "character": 0 });
        let changes = json!([{ "range": { "start": top, "end": top }, "text": "// One more line.\n" }]);
        let document = json!({ "uri": uri(&project.path(MAIN)), "version": 77 });
        editor.notify("textDocument/didChange", json!({ "textDocument": document, "contentChanges": changes }));
        let offered = actions(&mut editor, 40, json!(["quickfix"]));
        let [action] = &offered[..] else { panic!("{offered:?}") };
        assert_eq!(action["kind"], "quickfix");
        let column = "  __shared__ float tile[TILE][".len();
        let range =
            json!({ "start": { "line": 24, "character": column }, "end": { "line": 24, "character": column + 4 } });
        let edits = json!([{ "textDocument": document, "edits": [{ "range": range, "newText": "TILE + 1" }] }]);
        assert_eq!(action["edit"], json!({ "documentChanges": edits }));
        assert_eq!(action["isPreferred"], true);
        assert_eq!(actions(&mut editor, 25, Value::Null), offered);
        assert!(actions(&mut editor, 41, Value::Null).is_empty());
        assert!(actions(&mut editor, 40, json!(["refactor"])).is_empty());
        let hover = editor.hover(MAIN, 40);
        assert!(hover.contains("**Quick fix:** declare `tile[TILE][TILE + 1]` at [`line 25`]"), "{hover}");

        editor.change(MAIN, json!({ "range": range, "text": "TILE + 1" }));
        assert!(actions(&mut editor, 40, Value::Null).is_empty());
        assert!(!editor.hover(MAIN, 40).contains("uick fix"));
    }
}

#[test]
fn a_client_gets_only_what_it_says_that_it_takes() {
    let project = Project::new("transpose", &["timing"]);
    let mut editor = start_with(&project, json!({}));
    assert!(editor.capabilities["codeActionProvider"].is_null());
    assert!(actions(&mut editor, 39, Value::Null).is_empty());

    let mut plain = capable();
    plain["capabilities"]["workspace"] = json!({});
    plain["capabilities"]["textDocument"]["codeAction"]["isPreferredSupport"] = json!(false);
    let action = actions(&mut start_with(&project, plain), 39, Value::Null).remove(0);
    assert_eq!(action["edit"]["changes"][uri(&project.path(MAIN))][0]["newText"], "TILE + 1");
    assert!(action["edit"]["documentChanges"].is_null() && action["isPreferred"].is_null(), "{action}");
}

#[test]
fn padding_that_would_do_harm_is_withheld_with_the_reason() {
    for (case, line, why) in [
        ("rows_overrun", 10, "may index past the end of a row, up to 255"),
        ("hdr_macro", 10, "has `LOAD_TILE`"),
        ("ref_alias", 11, "has `Ref`"),
        ("wrong_gemm", 13, "several arrays could be meant"),
        ("tmpl_other_inst", 10, "another instantiation"),
        // 64 KiB hold two arrays of 32,768 B, and one of 33,792 B.
        ("occupancy", 10, "fall from 2 to 1"),
    ] {
        let project = Project::empty();
        crate::support::copy(&crate::support::fixture("cases/quickfix").join(case), &project.root);
        let mut editor = Editor::with(&project.root, capable());
        editor.open("k.hip");
        editor.until(|editor| editor.hover("k.hip", line).contains("uick fix"));
        let hover = editor.hover("k.hip", line);
        let (cure, reason) = hover.split_once("No quick fix: ").unwrap_or_else(|| panic!("{hover}"));
        assert!(cure.to_lowercase().contains("pad") && reason.contains(why), "{hover}");
        for line in 1..=line {
            assert!(actions_in(&mut editor, "k.hip", line, Value::Null).is_empty(), "{case}");
        }
    }
}

#[test]
fn an_unsafe_use_withholds_the_edit_and_the_hover_says_what_to_change() {
    for (file, old, new, why) in [
        (MAIN, "load_tile(tile,", "load_tile(&tile[0][0],", "takes an address in the array"),
        (MAIN, "load_tile(tile,", "load_tile((float*)tile,", "other than by one element"),
        (MAIN, "tile[threadIdx.x][", "tile[0][threadIdx.x * TILE + ", "may index past the end of a row, up to 1023"),
        ("matrix.h", "[TILE][Pitch]", "[TILE][TILE]", "passes the array to code that may rely on its layout"),
        ("matrix.h", "TILE = 32", "TILE = 64", "is declared with rows of 256 B"),
    ] {
        let project = Project::new("transpose", &["timing"]);
        // Without the code object's checksums, a changed copy counts as the traced text.
        fs::remove_dir_all(project.path("out/timing/node7")).unwrap();
        let capture = crate::support::capture_in(&project.path("out/timing"), 2);
        fs::remove_dir_all(crate::support::capture_in(&project.path("out/timing"), 1)).unwrap();
        let is_copy = |path: &std::path::PathBuf| path.to_string_lossy().ends_with(file);
        for path in crate::support::files_in(&capture).into_iter().filter(is_copy).chain([project.path(file)]) {
            fs::write(&path, fs::read_to_string(&path).unwrap().replace(old, new)).unwrap();
        }
        let mut client = capable();
        client["initializationOptions"] = json!({ "target": "gfx942" });
        let mut editor = Editor::with(&project.root, client);
        editor.open(MAIN);
        editor.until(|editor| editor.hover(MAIN, 39).contains("uick fix"));
        let hover = editor.hover(MAIN, 39);
        assert!(hover.contains("No quick fix: ") && hover.contains(why), "{hover}");
        assert!(actions(&mut editor, 39, Value::Null).is_empty(), "{new}");
    }
}
