//! Which load of the last stage goes on when captures come and go.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::support::{capture, command, copy, fixture};
use tempfile::TempDir;
use wavelens::trace::{Job, ProblemKind};
use wavelens::workspace::batch;
use wavelens::workspace::settings::Settings;
use wavelens::workspace::state::{SearchRoots, State};

fn run(root: &Path, project: &str, agent: u64) {
    let folder = root.join(format!("ui_output_agent_{agent}_dispatch_2"));
    copy(&capture(project, "timing", 2), &folder);
    let code = File::options().write(true).open(folder.join("code.json")).unwrap();
    code.set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(1000 * agent)).unwrap();
}

#[test]
fn a_load_gives_way_to_a_rerun_and_ends_with_its_capture() {
    let root = TempDir::new().unwrap();
    run(root.path(), "transpose", 1);
    let mut state =
        batch::survey(SearchRoots { roots: vec![root.path().into()], ..SearchRoots::default() }, Settings::default());
    let old = state.analysis_tasks().next().unwrap();
    assert!(!state.is_superseded(&old));

    run(root.path(), "transpose-padded", 2);
    state.scan(true);
    batch::read_all(&mut state);
    let new = state.analysis_tasks().next().unwrap();
    assert!(state.is_superseded(&old));
    assert!(!state.is_superseded(&new));

    state.finish_analysis(&new, new.run(&Job::default(), &|_| {}));
    assert!(!state.is_superseded(&old), "the baseline loads once nothing that is shown waits");

    fs::remove_dir_all(old.path()).unwrap();
    state.scan(true);
    batch::read_all(&mut state);
    assert!(state.is_superseded(&old));
}

#[test]
fn the_load_of_line_costs_stops_when_its_capture_is_deleted() {
    let root = TempDir::new().unwrap();
    run(root.path(), "transpose", 1);
    let mut state = State::new(
        SearchRoots { roots: vec![root.path().into()], ..SearchRoots::default() },
        Settings::default(),
        Default::default(),
    );
    state.scan(true);
    let task = state.read_tasks().pop().unwrap();
    assert!(!task.job.is_cancelled());
    let path = task.path.clone();
    let aside = TempDir::new().unwrap();
    fs::rename(&path, aside.path().join("gone")).unwrap();
    state.scan(true);
    // The files are back, so only the cancelled job can keep the task from reading them.
    fs::rename(aside.path().join("gone"), &path).unwrap();
    assert!(task.run().result.is_err_and(|problem| problem.kind == ProblemKind::Cancelled));
}

#[test]
fn the_analysis_announces_every_byte_that_it_reads() {
    // Packed markers are read twice.
    let input = crate::support::load(&capture("reduce", "packed", 1), &mut Vec::new());
    let job = Job::default();
    let announced = Job::default();
    wavelens::analysis::analyze(&input.loaded, &|_| None, &job, &|bytes| announced.advance(bytes));
    assert!(job.bytes_read() > 0);
    assert_eq!(announced.bytes_read(), job.bytes_read());
}

#[test]
fn the_log_says_why_a_capture_is_chosen_and_where_its_files_are() {
    let output = command().arg("report").arg(fixture("transpose")).env("WAVELENS_LOG", "debug").output().unwrap();
    let log = String::from_utf8(output.stderr).unwrap();
    for part in ["chose", "since it is the newest", "transpose.hip is matched to"] {
        assert!(log.contains(part), "{part}: {log}");
    }
}
