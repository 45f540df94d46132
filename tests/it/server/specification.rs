//! Corners of the LSP specification.

use serde_json::{Value, json};

use super::{LDS_READ, MAIN};
use crate::support::editor::{Editor, Project};

fn transpose(extra: Value) -> (Project, Editor) {
    let project = Project::new("transpose", &["timing"]);
    let mut editor = Editor::with(&project.root, extra);
    editor.until_hint(MAIN, 39, LDS_READ);
    (project, editor)
}

#[test]
fn a_hover_comes_in_the_format_that_the_client_lists_first() {
    for formats in [["plaintext", "markdown"], ["markdown", "plaintext"]] {
        let (_project, mut editor) =
            transpose(json!({ "capabilities": { "textDocument": { "hover": { "contentFormat": formats } } } }));
        let at = json!({ "textDocument": editor.document(MAIN), "position": { "line": 38, "character": 4 } });
        assert_eq!(editor.request("textDocument/hover", at)["contents"]["kind"], formats[0]);
    }
}

#[test]
fn related_information_goes_only_to_a_client_that_takes_it() {
    let (_project, editor) = transpose(json!({ "capabilities": {} }));
    assert!(editor.finding("matrix.h", "memory-wait").unwrap().get("relatedInformation").is_none());
}

#[test]
fn a_range_leaves_out_the_line_at_whose_start_it_ends() {
    let (_project, mut editor) = transpose(json!({}));
    let all = editor.raw_hints(editor.document(MAIN));
    let end_of_40 = all.iter().find(|hint| hint["position"]["line"] == 39).unwrap()["position"].clone();
    let mut lines_up_to = |end: Value| -> Vec<u64> {
        let range = json!({ "start": { "line": 38, "character": 0 }, "end": end });
        let hints =
            editor.request("textDocument/inlayHint", json!({ "textDocument": editor.document(MAIN), "range": range }));
        hints.as_array().unwrap().iter().map(|hint| hint["position"]["line"].as_u64().unwrap() + 1).collect()
    };
    assert_eq!(lines_up_to(json!({ "line": 39, "character": 0 })), [39]);
    assert_eq!(lines_up_to(end_of_40), [39, 40]);
}

#[test]
fn the_compact_trace_level_is_accepted_and_an_unknown_dollar_request_is_refused() {
    let (_project, mut editor) = transpose(json!({ "trace": "compact" }));
    editor.notify("$/setTrace", json!({ "value": "compact" }));
    assert_eq!(editor.try_request("$/unknown", json!({}))["error"]["code"], -32601);
    assert!(editor.hints(MAIN)[&39].contains(LDS_READ));
}
