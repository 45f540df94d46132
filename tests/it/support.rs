//! Where test input lives, and scratch copies of it.

pub mod editor;
pub mod marker_capture;
pub mod sketch;

use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use wavelens::export;
use wavelens::trace::Problem;
use wavelens::workspace::batch;
use wavelens::workspace::settings::Settings;
use wavelens::workspace::state::{Load, SearchRoots, State};

pub fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures").join(path)
}

/// A path among other people's captures, which are not part of the repository.
pub fn shared(path: &str) -> PathBuf {
    let beside = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/traces");
    let root = std::env::var_os("WAVELENS_TRACES").map_or_else(beside, PathBuf::from);
    root.canonicalize().expect("set WAVELENS_TRACES to the folder of hardware captures").join(path)
}

/// The capture folder of one dispatch of a fixture's run, such as `("transpose", "timing", 2)`.
pub fn capture(project: &str, run: &str, dispatch: u32) -> PathBuf {
    capture_in(&fixture(project).join("traces").join(run), dispatch)
}

pub fn capture_in(run: &Path, dispatch: u32) -> PathBuf {
    let suffix = format!("_dispatch_{dispatch}");
    files_in(run).into_iter().find(|path| path.to_string_lossy().ends_with(&suffix)).unwrap()
}

/// The stats CSV that rocprofv3 writes beside a capture's folder.
pub fn stats_table(capture: &Path) -> PathBuf {
    capture.with_file_name(format!("stats_{}.csv", capture.file_name().unwrap().to_string_lossy()))
}

pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

pub fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

pub fn edit_json(path: &Path, edit: impl FnOnce(&mut Value)) {
    let mut value = read_json(path);
    edit(&mut value);
    fs::write(path, value.to_string()).unwrap();
}

/// Copies a file or a folder's content. The copies are writable and new.
pub fn copy(from: &Path, to: &Path) {
    if from.is_dir() {
        fs::create_dir_all(to).unwrap();
        for path in files_in(from).iter() {
            copy(path, &to.join(path.file_name().unwrap()));
        }
    } else {
        write(to, fs::read(from).unwrap());
    }
}

pub fn write(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

/// Writes a shell script, and gives its path.
#[cfg(unix)]
pub fn script(path: &Path, text: &str) -> String {
    // A file that this process holds open for writing while another thread forks cannot be run.
    write(&path.with_extension("text"), format!("#!/bin/sh\n{text}\n"));
    assert!(Command::new("cp").arg(path.with_extension("text")).arg(path).status().unwrap().success());
    fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    path.display().to_string()
}

/// What a run of the binary left behind.
#[derive(Debug)]
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}

/// The binary, in a folder that holds no source file.
pub fn command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_wavelens"));
    command.current_dir(env!("CARGO_TARGET_TMPDIR"));
    // The user's own cache is no test input.
    command.env("TRITON_CACHE_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).join("no-triton-cache"));
    command
}

/// Runs the binary with any mix of strings and paths.
pub fn wavelens(arguments: &[&dyn AsRef<OsStr>]) -> Ran {
    run(command().args(arguments))
}

pub fn run(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    let ran = Ran { status: output.status.code().unwrap(), stdout: text(output.stdout), stderr: text(output.stderr) };
    assert!(!ran.stderr.contains("panicked"), "{ran:?}");
    ran
}

/// `report --json`, which must find something usable.
pub fn report(path: &Path) -> Value {
    let ran = wavelens(&[&"report", &path, &"--json"]);
    assert_eq!(ran.status, 0, "{ran:?}");
    ran.json()
}

/// A capture with its line costs, through the loader of the editor and the commands.
pub fn load(path: &Path, problems: &mut Vec<Problem>) -> export::Input {
    let mut state = survey(path);
    problems.extend(state.problems());
    let entry = &state.entries()[0];
    let sources = entry.sources.clone();
    export::Input { loaded: state.load_once(&entry.summary.path.clone(), problems).unwrap(), sources }
}

pub fn survey(path: &Path) -> State {
    batch::survey(
        SearchRoots { only: vec![path.to_owned()], load: Load::Everything, ..SearchRoots::default() },
        Settings::default(),
    )
}
