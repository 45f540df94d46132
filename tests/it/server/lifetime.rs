use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::support::command;
use crate::support::editor::{Editor, Project, uri};

#[test]
fn exit_ends_the_server_while_its_input_stays_open() {
    let project = Project::new("transpose", &["timing"]);
    for (shuts_down, status) in [(true, 0), (false, 1)] {
        let mut editor = Editor::start(&project.root);
        if shuts_down {
            editor.request("shutdown", Value::Null);
        }
        editor.notify("exit", Value::Null);
        assert_eq!(editor.exit_status(), Some(status));
    }
}

#[test]
fn closed_input_ends_the_server() {
    let project = Project::new("transpose", &["timing"]);
    let mut editor = Editor::spawn(command(), &project.root, json!({}));
    editor.process.stdin.take();
    assert_eq!(editor.exit_status(), Some(0));
}

#[test]
fn closed_output_ends_the_server() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut server = command().stdin(Stdio::piped()).stdout(writer).spawn().unwrap();
    let mut input = server.stdin.take().unwrap();
    let request = r#"{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"capabilities":{}}}"#;
    write!(input, "Content-Length: {}\r\n\r\n{request}", request.len()).unwrap();
    assert_eq!(server.wait().unwrap().code(), Some(0));
}

#[test]
fn closed_input_ends_the_server_although_nobody_reads_its_answers() {
    let mut server = command().stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = server.stdin.take().unwrap();
    // The errors that answer these are more than a pipe holds.
    for id in 0..20_000 {
        let request = json!({ "jsonrpc": "2.0", "id": id, "method": "wavelens/status" }).to_string();
        write!(input, "Content-Length: {}\r\n\r\n{request}", request.len()).unwrap();
    }
    drop(input);
    assert_eq!(server.wait().unwrap().code(), Some(0));
}

#[test]
#[cfg(unix)]
fn the_editors_death_ends_the_server() {
    let project = Project::empty();
    let mut stand_in = Command::new("sleep").arg("600").spawn().unwrap();
    let mut editor = Editor::with(&project.root, json!({ "processId": stand_in.id() }));
    editor.until_captures(0);
    stand_in.kill().unwrap();
    stand_in.wait().unwrap();
    assert_eq!(editor.exit_status(), Some(0));
}

#[test]
fn a_garbled_message_costs_only_itself() {
    let project = Project::new("transpose", &["timing"]);
    let mut editor = Editor::start(&project.root);
    write!(editor.process.stdin.as_ref().unwrap(), "Content-Length: 5\r\n\r\n{{oops").unwrap();
    // What Neovim and VS Code send of a buffer that is not Unicode.
    for (name, text) in [("a", &b"\xe9"[..]), ("b", b"\\ud834")] {
        let start = format!(
            r#"{{"jsonrpc":"2.0","method":"textDocument/didOpen","params":{{"textDocument":{{"uri":"{}","languageId":"c","version":7,"text":""#,
            uri(&project.path(name))
        );
        let body = [start.as_bytes(), text, br#""}}}"#].concat();
        editor
            .process
            .stdin
            .as_ref()
            .unwrap()
            .write_all(&[format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), &body].concat())
            .unwrap();
        assert_eq!(editor.request("wavelens/lines", json!({ "textDocument": editor.document(name) }))["version"], 7);
    }
    assert!(editor.try_request("wavelens/unknown", json!({}))["error"].is_object());
    editor.until_hint(super::MAIN, 39, super::LDS_READ);
}
