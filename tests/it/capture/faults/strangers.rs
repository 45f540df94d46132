//! A capture from a stranger is only data.

use std::fs;

use serde_json::json;

use super::{Project, files_under, name};
use crate::support::editor::{self, Editor};
use crate::support::marker_capture::Constructed;
use crate::support::{command, copy, edit_json, fixture, wavelens, write};

/// Each index, and a file that it lists.
const LISTED: [(&str, &str); 3] = [
    ("filenames.json", "se0_sm0_sl1_wv0.json"),
    ("filenames.json", "shaderdata_0_1.json"),
    ("snapshots.json", "source_2_transpose.hip"),
];

/// Moves each listed file out of its capture, where it would still be valid if it were read.
fn nothing_outside_is_read(point_to: impl Fn(&Project, &str, &str)) {
    for (index, listed) in LISTED {
        let project = Project::new("markers");
        for path in [project.file(".out"), project.root.join("transpose.hip")] {
            fs::remove_file(path).unwrap();
        }
        let clean = project.report();
        let path = project.file(listed);
        if index == "snapshots.json" {
            write(&path, fs::read_to_string(&path).unwrap().replace(';', "; // private"));
            assert!(project.run(&["annotate", project.capture().to_str().unwrap()]).stdout.contains("// private"));
        }
        fs::rename(&path, project.root.join("private")).unwrap();
        point_to(&project, index, listed);
        let report = project.report();
        report.assert_says(&project.capture(), "outside its folder and was not read");
        assert_eq!(report.tiled()["cost"], clean.tiled()["cost"]);
        assert!(index == "snapshots.json" || report.tiled() != clean.tiled(), "{listed} was read");
        assert!(!project.run(&["annotate", project.capture().to_str().unwrap()]).stdout.contains("// private"));
    }
}

#[test]
fn an_index_cannot_name_a_file_outside_its_folder() {
    for spelling in [Some("../../private"), Some(r"..\..\private"), None] {
        nothing_outside_is_read(|project, index, listed| {
            let index = project.file(index);
            let absolute = project.root.join("private");
            let outside = serde_json::to_string(spelling.unwrap_or(absolute.to_str().unwrap())).unwrap();
            write(&index, fs::read_to_string(&index).unwrap().replace(&format!("\"{listed}\""), &outside));
        });
    }
}

#[test]
#[cfg(unix)]
fn a_link_cannot_lead_outside_either() {
    nothing_outside_is_read(|project, _, listed| {
        std::os::unix::fs::symlink("../../private", project.capture().join(listed)).unwrap();
    });
}

#[test]
#[cfg(unix)]
fn a_recorded_path_shows_no_outside_file_until_the_user_points_to_it() {
    const SECRET: &str = "private text";
    for way in ["absolute", "above", "link", "other copy"] {
        let project = editor::Project::empty();
        let home = project.root.parent().unwrap();
        let file = home.join("keys/id");
        write(&file, SECRET);
        let recorded = match way {
            "absolute" => file.to_str().unwrap(),
            "above" => "keys/id",
            _ => "/w/id",
        };
        let mut capture = Constructed::with("");
        capture.code(&format!("s_endpgm | {recorded}:1"));
        if way == "other copy" {
            capture.source("id", "private test");
        }
        if recorded == "/w/id" {
            std::os::unix::fs::symlink(&file, project.path("id")).unwrap();
        }
        copy(capture.write().run.path(), &project.root);
        let shows = |from: &std::path::Path, arguments: &[&str]| {
            let mut run = command();
            run.current_dir(from).env("HOME", home).arg(arguments[0]).arg(&project.root).args(&arguments[1..]);
            let output = run.output().unwrap();
            assert!(output.status.success(), "{way} {arguments:?}: {output:?}");
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap().contains(SECRET)
        };
        for arguments in [&["annotate"][..], &["report"], &["report", "--json"], &["instructions"], &["doctor"]] {
            assert!(!shows(&project.root, arguments) && !shows(home, arguments), "{way} {arguments:?}");
        }
        assert!(shows(home, &["annotate", "keys/id"]), "{way}");
        if way == "other copy" {
            continue;
        }
        assert!(shows(home, &["annotate", "--source-root", "keys"]), "{way}");

        let mut editor = Editor::start(&project.root);
        let hot = |editor: &mut Editor| editor.request("wavelens/hotLines", json!({})).to_string();
        editor.until(|editor| hot(editor).contains("id:1"));
        assert!(!hot(&mut editor).contains(SECRET), "{way}");
        let document = json!({ "uri": editor::uri(&file), "languageId": "c", "version": 1, "text": SECRET });
        editor.notify("textDocument/didOpen", json!({ "textDocument": document }));
        editor.until(|editor| hot(editor).contains(SECRET));
    }
}

#[test]
fn an_outside_file_that_matches_the_capture_is_shown() {
    let text = wavelens(&[&"annotate", &fixture("transpose/traces/timing")]).stdout;
    assert!(text.contains("fixtures/transpose/transpose.hip\n"), "{text}");
}

#[test]
fn a_report_says_when_its_quotes_are_unverified() {
    let text = wavelens(&[&"report", &fixture("cases/report-unverified-source")]).stdout;
    assert!(text.contains("int also_added;") && text.contains("The text of k.hip is unverified"), "{text}");
    assert!(!wavelens(&[&"report", &fixture("transpose")]).stdout.contains("unverified"));
}

#[test]
fn a_file_that_is_listed_twice_counts_once() {
    let project = Project::new("markers");
    let clean = project.report();
    edit_json(&project.file("filenames.json"), |index| {
        let list = index["shaderdata_filenames"]["0"].as_array_mut().unwrap();
        list.extend(list.clone());
        index["wave_filenames"]["1"] = index["wave_filenames"]["0"].clone();
    });
    assert_eq!(project.report(), clean);
}

#[test]
fn many_bad_names_make_few_problems() {
    for prefix in ["../", "gone"] {
        let project = Project::new("markers");
        edit_json(&project.file("filenames.json"), |index| {
            index["shaderdata_filenames"]["1"] = (0..1000).map(|n| json!([format!("{prefix}{n}"), 0, 0])).collect();
        });
        let report = project.report();
        report.assert_says(&project.capture(), "997 more files cannot be used either");
        assert_eq!(report.problems().len(), 3);
    }
}

/// A colour, a window title, a carriage return, an 8-bit CSI and a right-to-left override.
const STEERING: &str = "\x1b[31m\x1b]0;title\x07\r\u{9b}2J\u{202e}";

#[test]
#[cfg(unix)]
fn names_and_source_text_cannot_steer_a_terminal() {
    let project = Project::new("markers");
    fs::remove_file(project.file(".out")).unwrap();
    let escaped = serde_json::to_string(STEERING).unwrap();
    for path in files_under(&project.root) {
        let mut text = fs::read_to_string(&path).unwrap();
        if name(&path).ends_with(".json") {
            for word in ["transpose_tiled", "matrix", "s_waitcnt ", "sync", "se0_sm0_sl1_wv1"] {
                text = text.replace(word, &format!("{word}{}", escaped.trim_matches('"')));
            }
        } else {
            text = text.replace(';', &format!("; // {}", STEERING.replace('\r', "")));
        }
        write(&path, text);
    }
    copy(&project.root.join("matrix.h"), &project.root.join(format!("matrix{STEERING}.h")));
    write(&project.root.join(format!("out/ui_output_{STEERING}/code.json")), format!("{{\"code\": {escaped}}}"));
    fs::rename(project.capture(), project.root.join(format!("out/tiled{STEERING}"))).unwrap();
    let commands: [&[&str]; 10] = [
        &["report", "out"],
        &["report", "out", "--json"],
        &["annotate", "out"],
        &["instructions", "out"],
        &["doctor", "out"],
        &["diff", "out", "out"],
        &["diff", "out", "out", "--json"],
        &["export", "out", "--format", "folded"],
        &["export", "out", "--format", "speedscope"],
        &["export", &format!("out/tiled{STEERING}"), "--format", "chrome"],
    ];
    for arguments in commands {
        let ran = project.run(arguments);
        assert_eq!(ran.status, Some(0), "{arguments:?}: {}", ran.stderr);
        let text = ran.stdout + &ran.stderr;
        assert!(text.contains("[31m"), "{arguments:?} shows none of it");
        let steers = |c: char| (c.is_control() && c != '\t') || c == '\u{202e}';
        let line =
            text.split('\n').find(|line| line.contains(steers)).map(|line| line.chars().take(300).collect::<String>());
        assert_eq!(line, None, "{arguments:?}");
    }
}
