//! Bad, odd and oversized input, through the real binary. It starts from the emulated fixtures, and
//! every change to them is constructed.

mod files;
mod limits;
mod saved;
mod strangers;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::TempDir;

use crate::support::{capture_in, copy, files_in, fixture};

const BINARY: &str = env!("CARGO_BIN_EXE_wavelens");

/// A scratch copy of `transpose`: its sources, and one of its runs in `out`.
struct Project {
    root: PathBuf,
    _folder: TempDir,
}

impl Project {
    fn new(run: &str) -> Self {
        Self::named("project", run)
    }

    fn named(name: &str, run: &str) -> Self {
        let folder = TempDir::new().unwrap();
        let root = dunce::canonicalize(folder.path()).unwrap().join(name);
        copy(&fixture("transpose/traces").join(run), &root.join("out"));
        for source in ["transpose.hip", "matrix.h", "sqtt_marker.h"] {
            copy(&fixture("transpose").join(source), &root.join(source));
        }
        Self { root, _folder: folder }
    }

    /// The tiled kernel's capture is its stats CSV alone.
    fn with_lone_csv() -> Self {
        let project = Self::new("timing");
        fs::remove_dir_all(project.capture()).unwrap();
        project
    }

    /// The tiled kernel's. Tests leave the naive kernel's capture alone.
    fn capture(&self) -> PathBuf {
        capture_in(&self.root.join("out"), 2)
    }

    /// The tiled kernel's file whose name ends so, in its capture or else in its run.
    fn file(&self, ending: &str) -> PathBuf {
        let everything = files_under(&self.root.join("out"));
        let is_wanted = |path: &str| path.ends_with(ending) && !path.contains("_dispatch_1");
        everything.into_iter().find(|path| is_wanted(&path.to_string_lossy())).expect(ending)
    }

    fn run(&self, arguments: &[&str]) -> Ran {
        Ran::of(Command::new(BINARY).args(arguments).current_dir(&self.root))
    }

    fn report(&self) -> Report {
        let ran = self.run(&["report", "out", "--json"]);
        // So that the reports of two projects can be compared.
        let root = Value::from(self.root.to_str()).to_string();
        Ran { stdout: ran.stdout.replace(root.trim_matches('"'), "."), ..ran }.report()
    }
}

fn files_under(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() { files_in(path).iter().flat_map(|path| files_under(path)).collect() } else { vec![path.into()] }
}

fn name(path: &Path) -> &str {
    path.file_name().unwrap().to_str().unwrap()
}

#[derive(Debug)]
struct Ran {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Ran {
    fn of(command: &mut Command) -> Self {
        let folder = TempDir::new().unwrap();
        let stdout = folder.path().join("stdout");
        let ran = Self::writing_to(File::create(&stdout).unwrap().into(), command);
        Self { stdout: String::from_utf8_lossy(&fs::read(stdout).unwrap()).into_owned(), ..ran }
    }

    /// Turns a hang into a failure. It measures no speed.
    fn writing_to(stdout: Stdio, command: &mut Command) -> Self {
        let folder = TempDir::new().unwrap();
        let stderr = folder.path().join("stderr");
        command.stdin(Stdio::null()).stdout(stdout).stderr(File::create(&stderr).unwrap());
        let mut child = command.spawn().unwrap();
        let deadline = Instant::now() + Duration::from_secs(240);
        while child.try_wait().unwrap().is_none() {
            if Instant::now() > deadline {
                child.kill().unwrap();
                panic!("{command:?} hangs");
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        let stderr = fs::read_to_string(stderr).unwrap();
        assert!(!stderr.contains("panicked"), "{command:?}: {stderr}");
        Self { status: child.wait().unwrap().code(), stdout: String::new(), stderr }
    }

    #[track_caller]
    fn report(&self) -> Report {
        assert_eq!(self.status, Some(0), "{}", self.stderr);
        Report(serde_json::from_str(&self.stdout).unwrap())
    }
}

#[derive(Debug, PartialEq)]
struct Report(Value);

impl Report {
    fn kernel(&self, name: &str) -> Option<&Value> {
        let holds = |capture: &&Value| capture["kernels"].to_string().contains(name);
        self.0["captures"].as_array().unwrap().iter().find(holds)
    }

    #[track_caller]
    fn naive(&self) -> &Value {
        self.kernel("transpose_naive").expect("the sound capture shows")
    }

    #[track_caller]
    fn tiled(&self) -> &Value {
        self.kernel("transpose_tiled").unwrap_or_else(|| panic!("{:#?}", self.problems()))
    }

    /// Each as `PATH: MESSAGE`.
    fn problems(&self) -> Vec<String> {
        let line = |problem: &Value| ["path", "message"].map(|key| problem[key].as_str().unwrap()).join(": ");
        self.0["problems"].as_array().unwrap().iter().map(line).collect()
    }

    fn says(&self, file: &Path, cause: &str) -> bool {
        self.problems().iter().any(|problem| problem.contains(name(file)) && problem.contains(cause))
    }

    #[track_caller]
    fn assert_says(&self, file: &Path, cause: &str) {
        assert!(self.says(file, cause), "nothing says {cause:?} of {}: {:#?}", name(file), self.problems());
    }
}
