//! Captures as people pass them on, and exports that must lose nothing.

use std::fs::{self, File};
use std::path::Path;

use tempfile::TempDir;

use crate::support::{capture_in, command, copy, files_in, fixture, report, stats_table, wavelens, write};

const GZIP: &[u8] = b"\x1f\x8b\x08\0\0\0\0\0\0\x03\x03\0\0\0\0\0\0\0\0\0";
const POINTER: &str = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n";

fn timing_run() -> TempDir {
    let run = TempDir::new().unwrap();
    copy(&fixture("transpose/traces/timing"), run.path());
    run
}

#[track_caller]
fn advises(path: &Path, remedy: &str) {
    let stderr = wavelens(&[&"report", &path]).stderr;
    assert!(stderr.contains(remedy) && !stderr.contains("damaged"), "{stderr}");
}

/// Gives everything in `from` its AppleDouble file in `to`.
fn add_side_files(from: &Path, to: &Path) {
    for path in files_in(from) {
        let name = path.file_name().unwrap().to_string_lossy();
        if path.is_dir() {
            add_side_files(&path, &to.join(&*name));
        }
        write(&to.join(format!("._{name}")), b"\0\x05\x16\x07\0\x02\0\0Mac OS X        ");
    }
}

#[test]
fn the_side_files_of_macos_change_nothing() {
    let run = timing_run();
    let clean = report(run.path());
    add_side_files(&fixture("transpose/traces/timing"), run.path());
    add_side_files(&fixture("transpose/traces/timing"), &run.path().join("__MACOSX"));
    assert_eq!(report(run.path()), clean);
}

#[test]
fn a_git_lfs_pointer_is_named_as_one_in_place_of_any_file() {
    let tiled = "ui_output_agent_30211_dispatch_2";
    let names = ["code.json", "se0_sm0_sl0_wv0.json", "occupancy.json", "../node7/41207_gfx942_code_object_id_2.out"];
    for name in names {
        let run = timing_run();
        assert!(run.path().join(tiled).join(name).exists(), "{name}");
        write(&run.path().join(tiled).join(name), POINTER);
        advises(run.path(), "git lfs pull");
    }
}

#[test]
fn archives_and_compressed_files_come_with_the_command_that_unpacks_them() {
    for (name, content, remedy) in [
        ("ui_output_agent_1_dispatch_1.zip", &b"PK\x03\x04"[..], "`unzip`"),
        ("ui_output_agent_1_dispatch_1.tar.gz", GZIP, "`tar -xf`"),
        ("stats_ui_output_agent_1_dispatch_1.csv.gz", GZIP, "`gunzip`"),
        ("from the cluster/code.json.gz", GZIP, "`gunzip`"),
        ("ui_output_agent_1_dispatch_1/code.json", GZIP, "`gunzip`"),
        ("traces.tgz", GZIP, "npack it"),
    ] {
        let folder = TempDir::new().unwrap();
        write(&folder.path().join(name), content);
        advises(folder.path(), remedy);
        advises(&folder.path().join(name), remedy);
    }
}

#[test]
fn a_saved_web_page_a_pasted_table_and_a_workbook_are_named_as_such() {
    for (name, content, remedy) in [
        ("ui_output_agent_1_dispatch_1/code.json", &b"\n\n<!DOCTYPE html>\n<html lang=\"en\">"[..], "Download the raw"),
        ("stats_ui_output_agent_1_dispatch_1.csv", b"```csv\nCodeObj,Vaddr,Hitcount\n```\n", "Markdown fence"),
        ("stats_ui_output_agent_1_dispatch_1.xlsx", b"PK\x03\x04", "original CSV"),
    ] {
        let folder = TempDir::new().unwrap();
        write(&folder.path().join(name), content);
        advises(folder.path(), remedy);
        advises(&folder.path().join(name), remedy);
    }
}

#[test]
fn a_table_of_samples_that_was_edited_names_the_line_or_the_column() {
    let name = "7_pc_sampling_host_trap.csv";
    let table = fs::read_to_string(fixture("cases/sampling-calls").join(name)).unwrap();
    for (edited, cause) in [
        (format!("{table}Total,121,,,,\n"), "Line 123 has"),
        (table.replace("Instruction_Comment", "Source line"), "no Instruction_Comment column"),
    ] {
        let folder = TempDir::new().unwrap();
        write(&folder.path().join(name), edited);
        let ran = wavelens(&[&"report", &folder.path()]);
        assert!(ran.status == 2 && ran.stderr.contains(cause), "{ran:?}");
    }
}

#[test]
fn an_archive_beside_what_it_held_is_no_problem() {
    let run = timing_run();
    write(&run.path().join("ui_output_agent_30211_dispatch_2.tar.gz"), GZIP);
    assert_eq!(wavelens(&[&"report", &run.path()]).stderr, "");
}

#[test]
fn an_export_replaces_nothing_that_the_profiler_wrote() {
    let run = timing_run();
    let (naive, tiled) = (capture_in(run.path(), 1), capture_in(run.path(), 2));
    let mut outputs = files_in(&run.path().join("node7"));
    outputs.extend([stats_table(&tiled), naive.join("code.json")]);
    for output in outputs {
        let before = fs::read(&output).unwrap();
        let ran = wavelens(&[&"export", &tiled, &"--format", &"folded", &"-o", &output]);
        assert!(ran.status == 2 && ran.stderr.contains("choose another name"), "{output:?}: {ran:?}");
        assert_eq!(fs::read(&output).unwrap(), before);
    }
    let ran = wavelens(&[&"export", &tiled, &"--format", &"folded", &"-o", &run.path().join("absent/stacks.txt")]);
    assert!(ran.stderr.contains("absent does not exist"), "{ran:?}");
}

#[test]
#[cfg(unix)]
fn an_export_to_dev_stdout_appends_where_the_shell_does() {
    let folder = TempDir::new().unwrap();
    let all = folder.path().join("all.txt");
    write(&all, "earlier\n");
    let mut export = command();
    export.arg("export").arg(fixture("transpose/traces/timing")).args(["--format", "folded", "-o", "/dev/stdout"]);
    assert!(export.stdout(File::options().append(true).open(&all).unwrap()).status().unwrap().success());
    let text = fs::read_to_string(&all).unwrap();
    assert!(text.starts_with("earlier\n") && text.contains("transpose_tiled"), "{text}");
}

#[test]
#[cfg(target_os = "linux")]
fn an_unfinished_export_has_no_file_that_an_interrupt_could_leave() {
    let folder = TempDir::new().unwrap();
    let halfway = |out: &mut dyn std::io::Write| {
        out.write_all(b"half").unwrap();
        assert!(files_in(folder.path()).is_empty());
        Ok(())
    };
    wavelens::workspace::export::to_file(&folder.path().join("out.json"), &[], halfway).unwrap();
    assert_eq!(fs::read(folder.path().join("out.json")).unwrap(), b"half");
}

#[test]
fn a_path_map_to_nowhere_is_reported() {
    let ran = wavelens(&[&"report", &fixture("transpose"), &"--path-map", &"/home/dev=no/such/folder"]);
    assert!(ran.status == 0 && ran.stderr.contains("no/such/folder, which does not exist"), "{ran:?}");
}
