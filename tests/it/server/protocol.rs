use expect_test::expect_file;
use serde_json::{Value, json};

use super::{ALL_RUNS, LDS_READ, MAIN};
use crate::support::editor::{Editor, Project, line_of, uri};
use crate::support::{capture_in, edit_json, write};

fn transpose(extra: Value) -> (Project, Editor) {
    let project = Project::new("transpose", ALL_RUNS);
    let mut editor = Editor::with(&project.root, extra);
    editor.open(MAIN);
    editor.until_captures(6);
    (project, editor)
}

#[test]
fn hovers_read_well_as_plain_text() {
    let (_project, mut editor) =
        transpose(json!({ "capabilities": { "textDocument": { "hover": { "contentFormat": ["plaintext"] } } } }));
    let places =
        [(MAIN, 16), (MAIN, 22), (MAIN, 26), (MAIN, 39), (MAIN, 40), (MAIN, 43), ("matrix.h", 11), ("matrix.h", 25)];
    let hovers = places.map(|(file, line)| format!("== {file}:{line}\n{}\n", editor.hover(file, line)));
    expect_file!["../snapshots/hovers.txt"].assert_eq(&hovers.join("\n"));
    assert_eq!(editor.hover(MAIN, 2), "");
}

#[test]
fn findings_are_diagnostics_and_a_load_links_to_its_wait() {
    let (project, mut editor) = transpose(json!({}));
    assert!(editor.finding("matrix.h", "hot-line").is_none());
    editor.section = json!({ "findings": { "hot-line": true } });
    editor.notify("workspace/didChangeConfiguration", json!({ "settings": { "wavelens": editor.section } }));
    editor.until(|editor| editor.finding("matrix.h", "hot-line").is_some());
    let lines = |editor: &Editor, file, code| {
        editor.finding(file, code).map(|found| (line_of(found), found["severity"].as_u64().unwrap()))
    };
    assert_eq!(lines(&editor, MAIN, "bank-conflict"), Some((39, 2)));
    assert_eq!(lines(&editor, MAIN, "uncoalesced"), Some((16, 2)));
    assert_eq!(lines(&editor, "matrix.h", "hot-line"), Some((26, 4)));
    assert_eq!(lines(&editor, "matrix.h", "memory-wait"), Some((25, 3)));
    assert_eq!(line_of(&editor.finding("matrix.h", "memory-wait").unwrap()["relatedInformation"][0]["location"]), 26);
    assert!(editor.hover(MAIN, 40).contains(&format!("Waits for [`line 39`]({}#L39)", uri(&project.path(MAIN)))));
    assert!(editor.hover(MAIN, 39).contains("#L40)"));
}

#[test]
fn symbols_list_kernels_and_then_scopes_hottest_first() {
    let (_project, mut editor) = transpose(json!({}));
    let mut symbols = |query: &str| {
        let symbols = editor.request("workspace/symbol", json!({ "query": query }));
        let place = |symbol: &Value| format!("{} {}", symbol["name"].as_str().unwrap(), line_of(&symbol["location"]));
        symbols.as_array().unwrap().iter().map(place).collect::<Vec<_>>()
    };
    assert_eq!(
        symbols(""),
        ["transpose_naive 8", "transpose_tiled 22", "copy 13", "write 37", "read 26", "load_tile<32> 20", "sync 30"]
    );
    assert_eq!(symbols("SYN"), ["sync 30"]);
}

#[test]
fn the_richer_views_agree_with_the_hints() {
    let (project, mut editor) = transpose(json!({}));
    let at = json!({ "textDocument": editor.document(MAIN), "line": 38 });
    let lines = editor.request("wavelens/lines", at.clone());
    let line = lines["lines"].as_array().unwrap().iter().find(|line| line["line"] == 38).unwrap();
    assert_eq!(
        (line["share"].as_f64(), line["label"].as_str()),
        (Some(20_320.0 / 66_072.0), Some(&*editor.hints(MAIN)[&39]))
    );
    assert_eq!(
        editor.request("wavelens/hotLines", json!({ "limit": 1 }))["items"],
        json!([editor.request("wavelens/hotLines", Value::Null)["items"][0]])
    );

    let listing = editor.request("wavelens/instructions", at.clone());
    let mut opened_at = |aim: serde_json::Value| {
        let listing = editor.request("wavelens/instructions", aim);
        listing["rows"][listing["focus"].as_u64().unwrap() as usize].clone()
    };
    let third = &listing["rows"][5];
    assert_eq!(opened_at(json!({ "kernel": listing["kernel"], "vaddr": third["vaddr"] }))["text"], third["text"]);
    assert_eq!(
        opened_at(json!({ "kernel": listing["kernel"], "source": "transpose.hip:39" }))["source"],
        "transpose.hip:39"
    );
    let row = &listing["rows"][listing["focus"].as_u64().unwrap() as usize];
    assert!(row["text"].as_str().unwrap().contains("ds_read2_b32"));
    assert!(row["current"] == true);
    assert!(line_of(&row["location"]) == 39);

    let lanes = &editor.request("wavelens/lanes", at.clone())["accesses"][0]["executions"][0]["lanes"];
    assert!((0..32).all(|lane| lanes[lane]["columns"] == lanes[0]["columns"] && lanes[lane]["collides"] == true));
    assert_eq!(editor.request("wavelens/flame", at.clone())["root"]["children"][0]["name"], "write");

    // Whole lines 39 and 40, of 20,320 and 10,208 cycles.
    let range = json!({ "start": { "line": 38, "character": 0 }, "end": { "line": 40, "character": 0 } });
    let selection =
        editor.request("wavelens/selection", json!({ "textDocument": editor.document(MAIN), "range": range }));
    assert_eq!(selection["share"], 30_528.0 / 66_072.0);

    let mut export = at;
    export["format"] = json!("folded");
    export["output"] = json!(project.path("tiled.folded"));
    editor.request("wavelens/export", export);
    assert!(std::fs::read_to_string(project.path("tiled.folded")).unwrap().contains(";transpose.hip:39"));
}

#[test]
fn with_no_capture_every_view_says_how_to_make_one() {
    let project = Project::new("transpose", &[]);
    let mut editor = Editor::start(&project.root);
    editor.until_captures(0);
    for method in ["hotLines", "hotScopes", "scopes", "flame", "summary", "instructions", "captures"] {
        let answer = editor.request(&format!("wavelens/{method}"), json!({}));
        assert!(answer["missing"].as_str().unwrap().contains("rocprofv3 --att"), "{method}: {answer}");
    }
    assert!(editor.try_request("wavelens/pin", json!({ "capture": "nothing" }))["error"].is_object());
    assert!(editor.try_request("wavelens/lines", json!({ "textDocument": 3 }))["error"].is_object());
    assert!(editor.hints(MAIN).is_empty());
}

#[test]
fn columns_count_in_the_negotiated_encoding() {
    for (offered, agreed, width) in [(json!(["utf-16"]), "utf-16", 3), (json!(["utf-16", "utf-8"]), "utf-8", 6)] {
        let (_project, mut editor) =
            transpose(json!({ "capabilities": { "general": { "positionEncodings": offered } } }));
        assert_eq!(editor.capabilities["positionEncoding"], agreed);
        let end_of_39 = |editor: &mut Editor| {
            let hints = editor.raw_hints(editor.document(MAIN));
            hints.iter().find(|hint| hint["position"]["line"] == 38).unwrap()["position"]["character"].as_u64().unwrap()
        };
        let end = end_of_39(&mut editor);
        editor.replace(MAIN, (39, end), (39, end), "//é𝄞x");
        assert_eq!(end_of_39(&mut editor), end + width + 3);
        editor.replace(MAIN, (39, end), (39, end + 2 + width), "");
        assert_eq!(end_of_39(&mut editor), end + 1);
    }
}

#[test]
fn a_capable_client_gets_progress_and_refreshes_and_a_plain_one_gets_no_request() {
    let capabilities = json!({
        "window": { "workDoneProgress": true },
        "workspace": { "inlayHint": { "refreshSupport": true }, "codeLens": { "refreshSupport": true } },
    });
    let (_project, mut editor) = transpose(json!({ "capabilities": capabilities }));
    editor.until(|editor| {
        let sent = |part: &str| editor.log.iter().any(|message| message.to_string().contains(part));
        ["inlayHint/refresh", "codeLens/refresh", r#""kind":"begin""#, r#""kind":"end""#].into_iter().all(sent)
    });
    let (_project, plain) = transpose(json!({ "initializationOptions": { "client": { "inlayHints": false } } }));
    assert!(plain.log.iter().all(|message| message["id"].is_null()));
    assert!(
        ["inlayHintProvider", "definitionProvider", "completionProvider"]
            .iter()
            .all(|key| plain.capabilities[key].is_null())
    );
}

#[test]
fn settings_apply_from_options_and_from_the_section() {
    let options = json!({ "minShare": 30, "findings": { "uncoalesced": false }, "rankBy": 7 });
    let (_project, mut editor) = transpose(
        json!({ "initializationOptions": options, "capabilities": { "workspace": { "configuration": true } } }),
    );
    assert_eq!(editor.hints(MAIN).into_keys().collect::<Vec<_>>(), [16, 27, 39]);
    assert!(editor.finding(MAIN, "uncoalesced").is_none());
    assert!(editor.finding(MAIN, "bank-conflict").is_some());
    editor.until(|editor| {
        editor
            .log
            .iter()
            .any(|message| message["method"] == "window/showMessage" && message.to_string().contains("rankBy"))
    });

    editor.section = json!({ "minShare": 60, "findings": { "bank-conflict": false } });
    editor.notify("workspace/didChangeConfiguration", json!({ "settings": null }));
    editor.until(|editor| editor.hints(MAIN).into_keys().eq([16]) && editor.finding(MAIN, "bank-conflict").is_none());
}

#[test]
fn a_strangers_names_stay_text_in_a_hover() {
    let project = Project::new("transpose", &["timing"]);
    edit_json(&capture_in(&project.path("out/timing"), 2).join("code.json"), |code| {
        code["code"][0][3] = json!("k`[x]<b>\u{1b}[31m");
        for row in code["code"]
            .as_array_mut()
            .unwrap()
            .iter_mut()
            .filter(|row| row[0].as_str().unwrap().starts_with("ds_read"))
        {
            row[0] = json!("ds_read_b32 ```\n<img src=x>");
        }
    });
    write(&project.path("code.json"), r#"{"another": "program's file"}"#);
    let mut editor = Editor::start(&project.root);
    editor.until_hint(MAIN, 39, LDS_READ);
    let hover = editor.hover(MAIN, 39);
    assert!(hover.contains("`` k`[x]<b>"), "{hover}");
    assert!(hover.contains("````text\n"), "{hover}");
    assert!(!hover.contains('\u{1b}'), "{hover}");
    assert!(!hover.contains("\n<img"), "{hover}");
    assert_eq!(editor.status["problems"], json!([]));
}

#[test]
fn a_plain_editor_is_told_why_nothing_shows() {
    let project = Project::new("transpose", &[]);
    write(&project.path("ui_output_agent_1_dispatch_1/code.json"), r#"{"code":null,"version":"3.0.0"}"#);
    for (options, messages) in [(json!({}), 1), (json!({ "client": {} }), 0)] {
        let mut editor = Editor::with(&project.root, json!({ "initializationOptions": options }));
        editor.until(|editor| editor.has_problem(&["No wave"]));
        assert_eq!(editor.log.iter().filter(|message| message["method"] == "window/showMessage").count(), messages);
    }
}
