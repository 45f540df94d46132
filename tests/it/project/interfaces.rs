//! One answer of each released interface. A change to these snapshots may add keys or reword text.
//! Any other needs an upgrade step in `CHANGELOG.md`.

use expect_test::expect_file;
use serde_json::{Value, json};

use crate::support::editor::{Editor, Project};
use crate::support::{fixture, report, wavelens};

/// Keeps the first item of each list and any later one that brings new keys, and hides what depends on
/// this computer or on the time.
fn abridge(value: &mut Value, root: &str) {
    match value {
        Value::String(text) => *text = text.replace(root, "ROOT"),
        Value::Array(items) => {
            let mut seen = Vec::new();
            items.retain(|item| {
                let keys = filled_keys(item, "");
                let is_new = keys.iter().any(|key| !seen.contains(key));
                seen.extend(keys);
                is_new
            });
            for item in items {
                abridge(item, root);
            }
        }
        Value::Object(fields) => {
            fields.sort_keys();
            for (key, field) in fields {
                if ["modified", "revision"].contains(&key.as_str()) && field.is_number() {
                    *field = json!(0);
                }
                abridge(field, root);
            }
        }
        _ => {}
    }
}

fn filled_keys(value: &Value, path: &str) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::Array(items) => items.iter().flat_map(|item| filled_keys(item, path)).collect(),
        Value::Object(fields) => {
            fields.iter().flat_map(|(key, field)| filled_keys(field, &format!("{path}.{key}"))).collect()
        }
        _ => vec![path.to_owned()],
    }
}

fn snapshot(mut value: Value, root: &std::path::Path) -> String {
    abridge(&mut value, &root.to_string_lossy());
    format!("{value:#}\n")
}

#[test]
fn the_protocol_keeps_its_keys() {
    let project = Project::new("transpose", &["timing", "markers"]);
    let mut editor = Editor::start(&project.root);
    editor.open("transpose.hip");
    editor.until_captures(4);
    editor.until_hint("transpose.hip", 39, "32-way");
    let on_line = json!({ "textDocument": editor.document("transpose.hip"), "line": 38 });
    let range = json!({ "start": { "line": 37, "character": 0 }, "end": { "line": 40, "character": 0 } });
    let requests = [
        ("status", json!({})),
        ("lines", on_line.clone()),
        ("hover", on_line.clone()),
        ("hotLines", json!({})),
        ("hotScopes", json!({})),
        ("scopes", json!({})),
        ("flame", on_line.clone()),
        ("focus", on_line.clone()),
        ("overview", on_line.clone()),
        ("summary", on_line.clone()),
        ("instructions", on_line.clone()),
        ("timeline", json!({ "textDocument": on_line["textDocument"], "line": 38, "columns": 60 })),
        ("lanes", on_line.clone()),
        ("selection", json!({ "textDocument": on_line["textDocument"], "range": range })),
        ("captures", json!({})),
        ("exportChoices", json!({ "format": "folded" })),
        ("export", json!({ "format": "folded", "output": project.path("flame.txt") })),
        ("pin", json!({ "capture": null })),
        ("pinBaseline", json!({ "capture": null })),
    ];
    let mut answers = json!({ "missing": editor.request("wavelens/lanes", json!({})) });
    for (method, params) in requests {
        answers[method] = editor.request(&format!("wavelens/{method}"), params);
    }
    expect_file!["../snapshots/protocol.json"].assert_eq(&snapshot(answers, &project.root));
}

#[test]
fn the_report_keeps_its_keys() {
    let documents = json!({ "reduce": report(&fixture("reduce")), "transpose": report(&fixture("transpose")) });
    expect_file!["../snapshots/report.json"].assert_eq(&snapshot(documents, &fixture("").canonicalize().unwrap()));
}

#[test]
fn the_diff_keeps_its_keys() {
    let diff = wavelens(&[&"diff", &fixture("transpose"), &fixture("transpose-padded"), &"--json"]).json();
    expect_file!["../snapshots/diff.json"].assert_eq(&snapshot(diff, &fixture("").canonicalize().unwrap()));
}

#[test]
fn the_instructions_keep_their_keys() {
    let listing = wavelens(&[&"instructions", &fixture("reduce/traces/markers"), &"--json"]).json();
    expect_file!["../snapshots/instructions.json"].assert_eq(&snapshot(listing, &fixture("").canonicalize().unwrap()));
}
