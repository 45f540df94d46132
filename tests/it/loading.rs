//! Which load of the last stage goes on when captures come and go.

use std::fs::{self, File};
use std::path::Path;
use std::time::{Duration, SystemTime};

use tempfile::TempDir;
use wavelens::capture::Job;
use wavelens::workspace::batch;
use wavelens::workspace::settings::Settings;
use wavelens::workspace::state::Scope;

use crate::support::{capture, copy};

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
    let mut state = batch::survey(Scope { roots: vec![root.path().into()], ..Scope::default() }, Settings::default());
    let old = state.detail_tasks().next().unwrap();
    assert!(!state.is_superseded(&old));

    run(root.path(), "transpose-padded", 2);
    state.scan(true);
    state.advance();
    let new = state.detail_tasks().next().unwrap();
    assert!(state.is_superseded(&old) && !state.is_superseded(&new));

    state.finish(&new, new.run(&Job::default()));
    assert!(!state.is_superseded(&old), "the baseline loads once nothing that is shown waits");

    fs::remove_dir_all(&old.loaded.capture.path).unwrap();
    state.scan(true);
    state.advance();
    assert!(state.is_superseded(&old));
}
