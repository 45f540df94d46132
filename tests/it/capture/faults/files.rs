//! Each file of a capture in turn, spoiled in each way.

use std::fs;
use std::io;
use std::path::Path;
use std::process::Command;

use super::{BINARY, Project, Ran, Report, name};
use crate::support::write;
use wavelens::capture::decoded::int_table::{Layout, Rows};
use wavelens::capture::file;
use wavelens::trace::{Job, ProblemKind};

const WAVE: &str = "se0_sm0_sl1_wv0.json";
const CSV: &str = "dispatch_2.csv";
const COPY: &str = "source_2_transpose.hip";
/// Those that `report` reads.
const FILES: [&str; 9] =
    ["code.json", "filenames.json", "occupancy.json", "snapshots.json", WAVE, "shaderdata_0_0.json", COPY, ".out", CSV];

/// Spoils each file but `except`. The report must give `cause` for it, and still show the rest.
fn each_file(except: &[&str], cause: &str, spoil: impl Fn(&Path), report: impl Fn(&Project) -> Report) {
    let clean = [Project::new("markers").report(), Project::with_lone_csv().report()];
    assert!(clean.iter().all(|report| report.problems().is_empty()));
    for ending in FILES.into_iter().filter(|ending| !except.contains(ending)) {
        let (project, clean) =
            if ending == CSV { (Project::with_lone_csv(), &clean[1]) } else { (Project::new("markers"), &clean[0]) };
        let path = project.file(ending);
        spoil(&path);
        let report = report(&project);
        report.assert_says(&path, cause);
        for key in ["cost", "waves", "lines", "scopes"] {
            assert!(
                report.naive()[key] == clean.naive()[key] || (ending, key) == (".out", "scopes"),
                "{ending}: {key}"
            );
        }
        if ending == CSV {
            assert_eq!(report.kernel("transpose_tiled"), None);
        } else {
            assert_eq!(report.tiled()["cost"], clean.tiled()["cost"], "{ending}");
            assert_eq!(report.tiled()["waves"], clean.tiled()["waves"], "{ending}");
        }
    }
}

fn remove(path: &Path) {
    fs::remove_file(path).unwrap();
}

#[test]
fn a_missing_file_is_named() {
    // Nothing tells that a lone CSV was ever there, and shared captures often lack the others.
    each_file(&[CSV, COPY, "filenames.json", "snapshots.json", ".out"], "missing", remove, Project::report);
    let project = Project::new("markers");
    remove(&project.file(".out"));
    project.report().assert_says(Path::new("_code_object_id_2.out"), "missing");
}

#[test]
fn a_file_that_only_repeats_others_is_not_missed() {
    for ending in [CSV, COPY, "filenames.json", "snapshots.json"] {
        let project = Project::new("markers");
        let clean = project.report();
        remove(&project.file(ending));
        assert_eq!(project.report(), clean, "{ending}");
    }
}

#[test]
fn an_empty_file_is_named() {
    each_file(&[COPY], "empty or cut short", |path| write(path, ""), Project::report);
}

#[test]
fn a_cut_file_is_named() {
    for share in [0.1, 0.5, 0.99] {
        let cut = |path: &Path| {
            let bytes = fs::read(path).unwrap();
            write(path, &bytes[..(bytes.len() as f64 * share) as usize]);
        };
        each_file(&[COPY], "cut short", cut, Project::report);
    }
}

#[test]
fn a_garbled_file_is_named() {
    let noise = |path: &Path| {
        let mut bytes = fs::read(path).unwrap();
        fastrand::Rng::with_seed(1).fill(&mut bytes);
        write(path, bytes);
    };
    // What a crash leaves of blocks that never reached the disk.
    let hole = |path: &Path| {
        let mut bytes = fs::read(path).unwrap();
        let length = bytes.len();
        bytes[length / 4..].fill(0);
        write(path, bytes);
    };
    each_file(&[COPY], "again", noise, Project::report);
    each_file(&[COPY], "again", hole, Project::report);
}

#[test]
fn a_bad_source_copy_gives_way_to_the_file_with_the_compilers_checksum() {
    for content in ["", "#include <hip/hip_run", "\0\0\0\u{7f}ELF"] {
        let project = Project::new("markers");
        let clean = (project.report(), project.run(&["annotate", "out"]).stdout);
        write(&project.file(COPY), content);
        assert_eq!((project.report(), project.run(&["annotate", "out"]).stdout), clean);
    }
}

#[test]
fn a_folder_in_a_files_place_is_named() {
    let replace = |path: &Path| {
        remove(path);
        fs::create_dir(path).unwrap();
    };
    each_file(&[CSV], "a folder", replace, Project::report);
}

#[test]
fn an_export_goes_on_without_a_bad_clock_file() {
    let project = Project::new("markers");
    write(&project.file("realtime.json"), "{\"metadata\":");
    let ran = project.run(&["export", project.capture().to_str().unwrap(), "--format", "chrome"]);
    assert!(ran.stderr.contains("realtime.json"), "{}", ran.stderr);
    assert!(ran.stderr.contains("cut short"), "{}", ran.stderr);
    assert!(ran.report().0["traceEvents"].as_array().unwrap().len() > 100);
}

#[test]
fn a_file_that_is_replaced_during_the_read_is_never_half_old_and_half_new() {
    let records = |word: u32| format!("{{\"records\":[{}]}}", vec![format!("[1,{word}]"); 100_000].join(","));
    let in_place = |path: &Path| write(path, records(7));
    let by_renaming = |path: &Path| {
        write(&path.with_extension("new"), records(7));
        fs::rename(path.with_extension("new"), path).unwrap();
    };
    for replace in [&in_place as &dyn Fn(&Path), &by_renaming] {
        let folder = tempfile::TempDir::new().unwrap();
        let path = folder.path().join("shaderdata_0_0.json");
        write(&path, records(6));
        fs::File::options().write(true).open(&path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        let mut rows = Rows::<2>::open(&path, Layout { table: "records", unused: &[] }, &Job::default()).unwrap();
        let (mut whole, _) = file::open(&path, u64::MAX).unwrap();
        assert!(rows.next_batch(&mut Vec::new()).unwrap());
        replace(&path);
        let problem = rows.finish::<serde_json::Value>().unwrap_err();
        assert_eq!((problem.kind, &problem.path), (ProblemKind::Unfinished, &path));
        assert!(problem.message.contains("changed while it was being read"));
        assert!(io::copy(&mut whole, &mut io::sink()).is_err());
    }
}

#[test]
fn a_file_that_is_being_rewritten_gives_the_right_figures_or_is_named() {
    for ending in FILES.into_iter().filter(|ending| *ending != COPY) {
        let project = if ending == CSV { Project::with_lone_csv() } else { Project::new("markers") };
        let clean = project.report();
        let path = project.file(ending);
        let bytes = fs::read(&path).unwrap();
        let report = std::thread::scope(|scope| {
            let reading = scope.spawn(|| project.report());
            while !reading.is_finished() {
                write(&path, &bytes);
                std::thread::yield_now();
            }
            reading.join().unwrap()
        });
        assert!(report == clean || report.says(&path, "ait"), "{ending}: {:#?}", report.problems());
        assert_eq!(report.naive()["cost"], clean.naive()["cost"]);
    }
}

const COMMANDS: [&[&str]; 7] = [
    &["report", "out"],
    &["report", "out", "--json"],
    &["annotate", "out"],
    &["doctor", "out"],
    &["diff", "out", "out"],
    &["export", "out", "--format", "folded"],
    &["--help"],
];

#[test]
fn a_closed_stdout_ends_a_command_quietly() {
    let project = Project::new("markers");
    for arguments in COMMANDS {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);
        let ran = Ran::writing_to(writer.into(), Command::new(BINARY).args(arguments).current_dir(&project.root));
        assert_eq!((ran.status, &*ran.stderr), (Some(0), ""), "{arguments:?}");
    }
}

#[test]
fn a_closed_stdout_does_not_hide_a_denied_finding() {
    let project = Project::new("addresses");
    let (reader, writer) = io::pipe().unwrap();
    drop(reader);
    let arguments = ["report", "out", "--deny", "bank-conflict"];
    let ran = Ran::writing_to(writer.into(), Command::new(BINARY).args(arguments).current_dir(&project.root));
    assert_eq!(ran.status, Some(1));
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_fails_the_command() {
    let project = Project::new("markers");
    for arguments in &COMMANDS[..6] {
        let full = fs::File::options().write(true).open("/dev/full").unwrap();
        let ran = Ran::writing_to(full.into(), Command::new(BINARY).args(*arguments).current_dir(&project.root));
        assert!(ran.status == Some(2), "{arguments:?}: {ran:?}");
        assert!(ran.stderr.contains("No space left"), "{arguments:?}: {ran:?}");
    }
}

#[cfg(unix)]
mod unix {
    use std::fs::Permissions;
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::os::unix::process::CommandExt;

    use super::*;

    /// Root reads everything, so root runs a copy of the binary as `nobody`.
    fn unprivileged() -> impl Fn(&Project) -> Report {
        const NOBODY: u32 = 65534;
        let folder = tempfile::TempDir::new().unwrap();
        let is_root = rustix::process::geteuid().is_root();
        let binary = if is_root { folder.path().join("wavelens") } else { BINARY.into() };
        // A file that this process had open for writing could still be open in another test's child.
        assert!(!is_root || Command::new("cp").arg(BINARY).arg(&binary).status().unwrap().success());
        move |project| {
            let mut command = Command::new(&binary);
            if is_root {
                let folders = [folder.path(), project.root.parent().unwrap()];
                let owner = format!("{NOBODY}:{NOBODY}");
                assert!(Command::new("chown").args(["-R", &owner]).args(folders).status().unwrap().success());
                command.uid(NOBODY).gid(NOBODY);
            }
            Ran::of(command.args(["report", "out", "--json"]).current_dir(&project.root)).report()
        }
    }

    fn set_mode(path: &Path, mode: u32) {
        fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
    }

    #[test]
    fn an_unreadable_file_or_folder_is_named() {
        let report = unprivileged();
        each_file(&[], "Permission denied", |path| set_mode(path, 0), &report);

        let project = Project::new("markers");
        let clean = project.report();
        let capture = project.capture();
        set_mode(&capture, 0);
        let report = report(&project);
        set_mode(&capture, 0o755);
        report.assert_says(&capture, "Permission denied");
        assert_eq!(report.naive()["lines"], clean.naive()["lines"]);
    }

    #[test]
    fn a_file_that_links_to_itself_is_named() {
        let link = |path: &Path| {
            remove(path);
            symlink(name(path), path).unwrap();
        };
        each_file(&[], "symbolic links", link, Project::report);
    }

    #[test]
    fn folders_that_link_in_a_loop_are_searched_once() {
        let project = Project::new("markers");
        let clean = project.report();
        let out = project.root.join("out");
        for (link, target) in [("here", "."), ("up", ".."), ("a", "b"), ("b", "a"), ("node7/back", "..")] {
            symlink(target, out.join(link)).unwrap();
        }
        symlink(".", project.capture().join("again")).unwrap();
        symlink(project.capture(), out.join("latest")).unwrap();
        assert_eq!(project.report(), clean);
    }

    fn pipe(path: &Path) {
        assert!(Command::new("mkfifo").arg(path).status().unwrap().success());
    }

    #[test]
    fn a_pipe_in_a_files_place_is_named() {
        let replace = |path: &Path| {
            remove(path);
            pipe(path);
        };
        each_file(&[], "a pipe", replace, Project::report);
    }

    #[test]
    fn no_command_waits_for_a_pipe() {
        let project = Project::new("markers");
        let clean = project.report();
        remove(&project.root.join("matrix.h"));
        for name in ["out/ui_output_agent_1_dispatch_9", "out/9_results.json", "out/9_agent_info.csv", "matrix.h"] {
            pipe(&project.root.join(name));
        }
        assert_eq!(project.report().0["captures"], clean.0["captures"]);
        assert!(COMMANDS.iter().all(|arguments| project.run(arguments).status == Some(0)));
        let ran = project.run(&["report", "out/ui_output_agent_1_dispatch_9"]);
        assert!(ran.status == Some(2), "{ran:?}");
        assert!(ran.stderr.contains("_dispatch_9"), "{ran:?}");
        assert!(ran.stderr.contains("a pipe"), "{ran:?}");
    }
}
