//! Raw traces with nothing but code objects beside them, which need a disassembler.

use serde_json::json;
use wavelens::workspace::batch;
use wavelens::workspace::settings::Settings;
use wavelens::workspace::state::SearchRoots;

use super::captures::{Run, waits};
use super::writer::{self, Event};
use super::*;
use crate::support::editor::Editor;
use crate::support::{command, copy, fixture, report, wavelens, write};

/// With the report that its decoded files gave.
fn raw_only(run: &str) -> (Run, Value) {
    let run = Run::new(run);
    let whole = report(run.path());
    fs::remove_dir_all(&run.folder).unwrap();
    (run, whole)
}

fn object(run: &Run) -> PathBuf {
    all_files(run.path()).into_iter().find(|path| name(path).ends_with("id_2.out")).unwrap()
}

fn codes(report: &Value) -> Vec<&str> {
    report["findings"].as_array().unwrap().iter().map(|finding| finding["code"].as_str().unwrap()).collect()
}

#[test]
#[ignore = "needs llvm-objdump"]
fn every_command_takes_raw_files() {
    let (run, whole) = raw_only("timing");
    let found = report(run.path());
    assert_eq!((waits(&found), codes(&found), &found["problems"]), (waits(&whole), codes(&whole), &json!([])));
    assert!(codes(&found).contains(&"bank-conflict"));
    let (source, out) = (run.path().join("transpose.hip"), run.path().join("t.pftrace"));
    let commands: [(&[&dyn AsRef<std::ffi::OsStr>], &str); 6] = [
        (&[&"annotate", &run.raw, &source], "32-way"),
        (&[&"instructions", &run.raw], "ds_read"),
        (&[&"timeline", &run.raw], "SIMD"),
        (&[&"doctor", &run.path()], "Found 1 capture"),
        (&[&"diff", &run.raw, &fixture("transpose-padded/traces/timing")], "transpose_tiled"),
        (&[&"export", &run.raw, &"--format", &"perfetto", &"-o", &out], ""),
    ];
    for (arguments, words) in commands {
        let ran = wavelens(arguments);
        assert!(ran.status == 0 && ran.stdout.contains(words), "{ran:?}");
    }
    assert!(out.metadata().unwrap().len() > 1000);
}

#[test]
#[ignore = "needs llvm-objdump"]
fn raw_files_stand_in_for_a_broken_folder_under_any_name() {
    let run = Run::new("timing");
    let whole = waits(&report(run.path()));
    write(&run.folder.join("code.json"), "{\"code\": [7]}");
    assert_eq!(waits(&report(run.path())), whole);
    fs::remove_dir_all(&run.folder).unwrap();
    fs::rename(object(&run), run.raw.with_file_name("code_object_id_2.out")).unwrap();
    fs::rename(&run.raw, run.raw.with_file_name("trace.att")).unwrap();
    let found = report(run.path());
    assert_eq!((waits(&found), &found["problems"]), (whole, &json!([])));
}

#[test]
#[ignore = "needs llvm-objdump"]
fn markers_get_their_names_from_the_code_object() {
    let (run, whole) = raw_only("markers");
    let scopes = |report: &Value| -> Vec<Value> {
        let scopes = only_capture(report)["scopes"].as_array().unwrap().iter();
        scopes.map(|scope| json!([scope["stack"], scope["entries"], scope["total"]])).collect()
    };
    assert!(!scopes(&whole).is_empty());
    assert_eq!(scopes(&report(run.path())), scopes(&whole));
}

#[test]
#[ignore = "needs llvm-objdump"]
fn only_the_dispatch_that_is_shown_is_decoded() {
    let (mut run, _) = raw_only("timing");
    let size = run.raw.metadata().unwrap().len();
    for dispatch in 3..8 {
        run.events.iter_mut().for_each(|(time, _)| *time += 4);
        let file = name(&run.raw).replace("_2.att", &format!("_{dispatch}.att"));
        write(&run.raw.with_file_name(file), writer::write(9, &run.events));
    }
    let (search, job) = (SearchRoots { roots: vec![run.path().into()], ..SearchRoots::default() }, Job::default());
    let state = batch::survey_for(search, Settings::default(), &job);
    let listed: Vec<_> = state.entries().iter().map(|it| (it.summary.dispatch.unwrap(), it.loaded.is_some())).collect();
    assert_eq!(listed, [(7, true), (6, false), (5, false), (4, false), (3, false), (2, false)]);
    assert!(job.bytes_read() == job.bytes_expected() && job.bytes_read().abs_diff(size) < 100);
}

#[test]
#[ignore = "needs llvm-objdump"]
fn a_cut_file_and_lost_packets_make_a_partial_trace() {
    let (mut run, _) = raw_only("timing");
    let bytes = fs::read(&run.raw).unwrap();
    write(&run.raw, &bytes[..bytes.len() * 3 / 4]);
    assert!(codes(&report(run.path())).contains(&"partial-trace"));
    let last = run.events.iter().filter(|(_, event)| matches!(event, Event::Issue(..))).map(|it| it.0).max().unwrap();
    run.events.push((last - 40, Event::Loss));
    run.write();
    let findings = report(run.path())["findings"].to_string();
    assert!(findings.contains("1 packet loss"), "{findings}");
}

#[test]
#[ignore = "needs llvm-objdump"]
fn a_wrong_code_object_or_no_disassembler_gives_no_figure() {
    let (run, _) = raw_only("timing");
    let ran =
        command().arg("report").arg(run.path()).env("WAVELENS_OBJDUMP", run.path().join("none")).output().unwrap();
    assert!(ran.status.code() == Some(2) && String::from_utf8_lossy(&ran.stderr).contains("WAVELENS_OBJDUMP"));
    let others = all_files(&fixture("transpose/traces/markers"));
    fs::remove_file(object(&run)).unwrap();
    let own = run.raw.with_file_name("41207_gfx942_code_object_id_2.out");
    copy(others.iter().find(|path| name(path).ends_with("id_2.out")).unwrap(), &own);
    let ran = wavelens(&[&"report", &run.path()]);
    assert!(ran.status == 2 && ran.stderr.contains("another build's"), "{ran:?}");
}

#[test]
#[ignore = "needs llvm-objdump"]
fn an_editor_lists_one_capture_while_its_decoded_folder_goes_and_comes() {
    let run = Run::new("timing");
    let aside = tempfile::TempDir::new().unwrap();
    copy(&run.folder, aside.path());
    let mut editor = Editor::start(run.path());
    let mut shows = |path: &Path| {
        editor.until(|editor| {
            let captures = editor.request("wavelens/captures", json!({}))["captures"].take();
            matches!(captures.as_array().map(Vec::as_slice), Some([only]) if only["path"] == json!(path) && only["shown"] == true)
        });
    };
    shows(&run.folder);
    fs::remove_dir_all(&run.folder).unwrap();
    shows(&run.raw);
    copy(aside.path(), &run.folder);
    shows(&run.folder);
}
