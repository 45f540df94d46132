//! A small LSP client for the real binary, and a scratch workspace for it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant, SystemTime};

use serde_json::{Value, json};
use tempfile::TempDir;

use super::{command, copy, files_in, fixture};

/// Only a hang takes this long.
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Project {
    _folder: TempDir,
    pub root: PathBuf,
}

impl Project {
    pub fn empty() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap().join("project");
        fs::create_dir(&root).unwrap();
        Self { _folder: folder, root }
    }

    /// A fixture's source files, and some of its runs under `out/`.
    pub fn new(name: &str, runs: &[&str]) -> Self {
        let project = Self::empty();
        project.put_sources(name, "");
        for run in runs.iter() {
            project.put_run(name, run, &format!("out/{run}"), 3600);
        }
        project
    }

    pub fn path(&self, path: &str) -> PathBuf {
        self.root.join(path)
    }

    pub fn put_sources(&self, name: &str, to: &str) {
        let sources = files_in(&fixture(name)).into_iter().filter(|path| path.is_file());
        for path in sources {
            copy(&path, &self.path(to).join(path.file_name().unwrap()));
        }
    }

    /// Arrives whole, and `age` seconds old.
    pub fn put_run(&self, name: &str, run: &str, to: &str, age: u64) {
        let staged = self.root.with_file_name("staged");
        copy(&fixture(name).join("traces").join(run), &staged);
        set_age(&staged, age);
        fs::create_dir_all(self.path(to).parent().unwrap()).unwrap();
        fs::rename(staged, self.path(to)).unwrap();
    }
}

pub fn set_age(run: &Path, seconds: u64) {
    let time = SystemTime::now() - Duration::from_secs(seconds);
    for code in files_in(run).iter().map(|folder| folder.join("code.json")).filter(|code| code.exists()) {
        File::options().write(true).open(code).unwrap().set_modified(time).unwrap();
    }
}

pub fn uri(path: &Path) -> String {
    format!("file://{}", path.display())
}

pub struct Editor {
    pub process: Child,
    messages: Receiver<Value>,
    next_id: u64,
    pub root: PathBuf,
    pub capabilities: Value,
    /// The answer to `workspace/configuration`.
    pub section: Value,
    pub status: Value,
    /// By URI.
    pub diagnostics: BTreeMap<String, Vec<Value>>,
    /// Every request and notification from the server.
    pub log: Vec<Value>,
}

impl Editor {
    pub fn start(root: &Path) -> Self {
        Self::with(root, json!({}))
    }

    /// `extra` holds further parameters of `initialize`.
    pub fn with(root: &Path, extra: Value) -> Self {
        let mut serve = command();
        serve.args(["serve", "--stdio"]);
        Self::spawn(serve, root, extra)
    }

    pub fn spawn(mut command: Command, root: &Path, extra: Value) -> Self {
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut output = BufReader::new(process.stdout.take().unwrap());
        let (sender, messages) = mpsc::channel();
        std::thread::spawn(
            move || while read_message(&mut output).is_some_and(|message| sender.send(message).is_ok()) {},
        );
        let (capabilities, section, status, diagnostics, log) = Default::default();
        let mut editor = Self {
            process,
            messages,
            next_id: 0,
            root: root.to_owned(),
            capabilities,
            section,
            status,
            diagnostics,
            log,
        };
        let related = json!({ "textDocument": { "publishDiagnostics": { "relatedInformation": true } } });
        let mut params = json!({ "rootUri": uri(root), "capabilities": related });
        params.as_object_mut().unwrap().extend(extra.as_object().unwrap().clone());
        editor.capabilities = editor.request("initialize", params)["capabilities"].clone();
        editor.notify("initialized", json!({}));
        editor
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        let text = message.to_string();
        write!(self.process.stdin.as_ref().unwrap(), "Content-Length: {}\r\n\r\n{text}", text.len()).unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({ "method": method, "params": params }));
    }

    /// The whole response, which may be an error.
    pub fn try_request(&mut self, method: &str, params: Value) -> Value {
        self.next_id += 1;
        self.send(json!({ "id": self.next_id, "method": method, "params": params }));
        loop {
            let message = self.receive(PATIENCE).unwrap_or_else(|| panic!("no answer to {method}"));
            if message["id"] == self.next_id && message["method"].is_null() {
                return message;
            }
        }
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let response = self.try_request(method, params);
        assert!(response["error"].is_null(), "{method}: {response}");
        response["result"].clone()
    }

    fn receive(&mut self, wait: Duration) -> Option<Value> {
        let message = self.messages.recv_timeout(wait).ok()?;
        let params = &message["params"];
        match message["method"].as_str() {
            None => return Some(message),
            Some("wavelens/status") => self.status = params.clone(),
            Some("textDocument/publishDiagnostics") => {
                self.diagnostics.insert(
                    params["uri"].as_str().unwrap().to_owned(),
                    params["diagnostics"].as_array().unwrap().clone(),
                );
            }
            Some("workspace/configuration") => self.send(json!({ "id": message["id"], "result": [self.section] })),
            Some(_) if !message["id"].is_null() => self.send(json!({ "id": message["id"], "result": null })),
            Some(_) => {}
        }
        self.log.push(message.clone());
        Some(message)
    }

    /// Waits until `is_true` holds with nothing left to load.
    #[track_caller]
    pub fn until(&mut self, mut is_true: impl FnMut(&mut Self) -> bool) {
        let start = Instant::now();
        loop {
            let revision = self.status["revision"].clone();
            // Answers can run ahead of the notifications that go with them.
            if self.status["state"] == "ready"
                && is_true(self)
                && self.request("wavelens/status", json!({}))["revision"] == revision
            {
                return;
            }
            assert!(start.elapsed() < PATIENCE, "gave up at {} with {}", self.status, json!(self.diagnostics));
            self.receive(Duration::from_millis(100));
        }
    }

    #[track_caller]
    pub fn until_captures(&mut self, count: usize) {
        self.until(|editor| editor.status["captures"] == count);
    }

    /// Waits for a hint that holds `part` on a line, counted from 1.
    #[track_caller]
    pub fn until_hint(&mut self, file: &str, line: u64, part: &str) {
        self.until(|editor| editor.hints(file).get(&line).is_some_and(|label| label.contains(part)));
    }

    pub fn document(&self, file: &str) -> Value {
        json!({ "uri": uri(&self.root.join(file)) })
    }

    pub fn open(&mut self, file: &str) {
        let text = String::from_utf8_lossy(&fs::read(self.root.join(file)).unwrap()).into_owned();
        self.notify("textDocument/didOpen", json!({ "textDocument": { "uri": self.document(file)["uri"], "languageId": "", "version": 1, "text": text } }));
    }

    pub fn change(&mut self, file: &str, change: Value) {
        let document = json!({ "uri": self.document(file)["uri"], "version": self.next_id + 2 });
        self.notify("textDocument/didChange", json!({ "textDocument": document, "contentChanges": [change] }));
    }

    /// Lines count from 1, and columns from 0.
    pub fn replace(&mut self, file: &str, from: (u64, u64), to: (u64, u64), text: &str) {
        let position = |(line, character): (u64, u64)| json!({ "line": line - 1, "character": character });
        self.change(file, json!({ "range": { "start": position(from), "end": position(to) }, "text": text }));
    }

    pub fn raw_hints(&mut self, document: Value) -> Vec<Value> {
        let range = json!({ "start": { "line": 0, "character": 0 }, "end": { "line": 99_999, "character": 0 } });
        self.request("textDocument/inlayHint", json!({ "textDocument": document, "range": range }))
            .as_array()
            .unwrap()
            .clone()
    }

    /// By line, counted from 1.
    pub fn hints(&mut self, file: &str) -> BTreeMap<u64, String> {
        let hint =
            |hint: &Value| (hint["position"]["line"].as_u64().unwrap() + 1, hint["label"].as_str().unwrap().to_owned());
        self.raw_hints(self.document(file)).iter().map(hint).collect()
    }

    pub fn hover(&mut self, file: &str, line: u64) -> String {
        let params = json!({ "textDocument": self.document(file), "position": { "line": line - 1, "character": 4 } });
        self.request("textDocument/hover", params)["contents"]["value"].as_str().unwrap_or("").to_owned()
    }

    pub fn lenses(&mut self, file: &str) -> BTreeMap<u64, String> {
        let lenses = self.request("textDocument/codeLens", json!({ "textDocument": self.document(file) }));
        let lens = |lens: &Value| (line_of(lens), lens["command"]["title"].as_str().unwrap().to_owned());
        lenses.as_array().unwrap().iter().map(lens).collect()
    }

    /// The published diagnostic of this code in a file.
    pub fn finding(&self, file: &str, code: &str) -> Option<&Value> {
        self.diagnostics.get(&uri(&self.root.join(file)))?.iter().find(|diagnostic| diagnostic["code"] == code)
    }

    pub fn has_problem(&self, parts: &[&str]) -> bool {
        self.status["problems"]
            .as_array()
            .unwrap()
            .iter()
            .any(|problem| parts.iter().all(|part| problem.to_string().contains(part)))
    }

    pub fn exit_status(&mut self) -> Option<i32> {
        let start = Instant::now();
        while self.process.try_wait().unwrap().is_none() {
            assert!(start.elapsed() < PATIENCE, "the server lingers");
            std::thread::sleep(Duration::from_millis(20));
        }
        self.process.wait().unwrap().code()
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

/// Of anything with a range, counted from 1.
pub fn line_of(item: &Value) -> u64 {
    item["range"]["start"]["line"].as_u64().unwrap() + 1
}

fn read_message(output: &mut impl BufRead) -> Option<Value> {
    let mut header = String::new();
    while !header.ends_with("\r\n\r\n") {
        output.read_line(&mut header).ok().filter(|&read| read > 0)?;
    }
    let mut body = Vec::new();
    output
        .take(header.trim().strip_prefix("Content-Length: ").unwrap().parse().unwrap())
        .read_to_end(&mut body)
        .ok()?;
    serde_json::from_slice(&body).ok()
}
