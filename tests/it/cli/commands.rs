//! The command line, from fixture to text.

use std::path::Path;

use expect_test::expect_file;
use serde_json::{Value, json};

use crate::support::editor::{Editor, Project};
use crate::support::{capture, command, copy, fixture, stats_table, wavelens, write};

/// A workspace whose runs have known ages, since a checkout's are arbitrary.
fn printed(name: &str, runs: &[&str], arguments: &[&str]) -> String {
    let project = Project::new(name, runs);
    let output = command().current_dir(&project.root).args(arguments).output().unwrap();
    assert_eq!((output.status.code(), String::from_utf8(output.stderr).unwrap()), (Some(0), String::new()));
    String::from_utf8(output.stdout).unwrap().replace(&*project.root.to_string_lossy(), "$PROJECT")
}

#[test]
fn annotate_shows_the_source_with_hints_lenses_and_findings() {
    expect_file!["../snapshots/annotate.txt"].assert_eq(&printed(
        "transpose",
        &["timing", "markers", "addresses"],
        &["annotate", "out"],
    ));
}

#[test]
fn report_shows_lines_scopes_accesses_and_findings() {
    let transpose = printed("transpose", &["timing", "markers", "addresses"], &["report", "out", "--details"]);
    expect_file!["../snapshots/report.txt"]
        .assert_eq(&[transpose, printed("reduce", &["markers"], &["report", "out"])].join("\n"));
}

#[test]
fn doctor_lists_pairings_and_markers() {
    let doctor = printed("reduce", &["markers"], &["doctor"]);
    expect_file!["../snapshots/doctor.txt"].assert_eq(doctor.split_once("\nThis computer\n").unwrap().0);
    assert!(printed("reduce", &[], &["doctor"]).contains("rocprofv3 --att"));
}

#[test]
fn instructions_open_at_a_line() {
    let listing = printed("transpose", &["timing"], &["instructions", "out", "--line", "transpose.hip:39"]);
    let marked: Vec<&str> = listing.lines().filter(|row| row.starts_with('>')).collect();
    assert!(marked.len() == 2, "{listing}");
    assert!(marked.iter().all(|row| row.contains("ds_read2_b32")), "{listing}");
    assert!(!listing.contains("naive"), "{listing}");
    assert!(!printed("transpose", &["timing"], &["instructions", "out", "--kernel", "naive"]).contains("ds_read"));
}

#[test]
fn the_exit_status_tells_done_from_denied_from_unusable() {
    let (transpose, padded) = (fixture("transpose"), fixture("transpose-padded"));
    let status = |arguments: &[&dyn AsRef<std::ffi::OsStr>]| wavelens(arguments).status;
    assert_eq!(status(&[&"report", &transpose, &"--deny", &"misaligned", &"--deny", &"bank-conflict"]), 1);
    assert_eq!(status(&[&"report", &padded, &"--deny", &"bank-conflict"]), 0);
    assert_eq!(status(&[&"report", &padded, &"--deny", &"bank-conflicts"]), 2);
    assert_eq!(status(&[&"report", &transpose.join("nowhere")]), 2);
    assert_eq!(status(&[&"report", &transpose.join("expected")]), 2);
    assert_eq!(status(&[&"annotate", &transpose, &"other.hip"]), 2);
    assert_eq!(status(&[&"diff", &transpose, &fixture("reduce")]), 2);
    // From a duration of 4,872 cycles to 10,220 is a rise of 109.8%.
    assert_eq!(status(&[&"diff", &padded, &transpose, &"--max-regression", &"109"]), 1);
    assert_eq!(status(&[&"diff", &padded, &transpose, &"--max-regression", &"110%"]), 0);
    assert_eq!(status(&[&"diff", &transpose, &padded, &"--max-regression", &"0"]), 0);
}

#[test]
fn a_denial_without_its_evidence_says_that_it_checked_nothing() {
    // A lone stats CSV tells neither the workgroup's shape nor the CU's time.
    let folder = tempfile::tempdir().unwrap();
    let table = stats_table(&capture("transpose", "timing", 2));
    copy(&table, &folder.path().join(table.file_name().unwrap()));
    let ran = wavelens(&[&"report", &folder.path(), &"--deny", &"bank-conflict"]);
    assert!(ran.status == 3, "{ran:?}");
    assert!(ran.stderr.contains("bank-conflict was not checked"), "{ran:?}");
}

#[test]
fn diff_matches_lines_across_the_edit_and_the_source_folders() {
    let old = fixture("transpose");
    let new = fixture("transpose-padded");
    let diff = wavelens(&[&"diff", &old, &new, &"--json"]).json();
    let kernel = |name: &str| {
        diff["kernels"]
            .as_array()
            .unwrap()
            .iter()
            .find(|kernel| kernel["kernel"].as_str().unwrap().contains(name))
            .unwrap()
    };
    let figures = |item: &Value| [&item["old"], &item["new"]].map(|cycles| cycles.as_f64().unwrap() * 16.0);
    let tiled = kernel("tiled");
    assert_eq!(
        (figures(tiled), &tiled["unchanged"], &kernel("naive")["unchanged"]),
        ([66_072.0, 33_792.0], &json!(false), &json!(true))
    );
    let read = tiled["lines"].as_array().unwrap().iter().find(|line| line["old_line"] == 39).unwrap();
    assert_eq!((figures(read), &read["line"]), ([20_320.0, 128.0], &json!(43)));
    assert_ne!(read["file"], read["old_file"]);
    assert_eq!((&tiled["cured"][0]["code"], &tiled["cured"][0]["line"]), (&json!("bank-conflict"), &json!(43)));

    let text = wavelens(&[&"diff", &capture("transpose", "timing", 2), &new]).stdout;
    assert!(text.contains("▼52% in duration (10,220 → 4,872"), "{text}");
    assert!(text.contains("Only in NEW, or measured otherwise: transpose_naive"), "{text}");
    assert!(wavelens(&[&"diff", &new, &old]).stdout.contains("Appeared: bank-conflict on transpose.hip:39"));
}

#[test]
fn sources_are_found_by_source_root_or_path_map() {
    let traces = Project::empty();
    let sources = Project::empty();
    traces.put_run("transpose", "timing", "out", 0);
    sources.put_sources("transpose-padded", "deep/down");
    let moved = |option: &str, value: &Path| {
        wavelens(&[&"annotate", &traces.root, &option, &value]).stdout.contains("43 │     const float value = tile")
    };
    assert!(moved("--source-root", &sources.root));
    assert!(!moved("--source-root", &traces.root));
    assert!(moved("--path-map", Path::new(&format!("/home/dev/transpose={}", sources.path("deep/down").display()))));
}

#[test]
fn version_and_completions_print() {
    assert_eq!(wavelens(&[&"--version"]).stdout, format!("wavelens {}\n", env!("CARGO_PKG_VERSION")));
    assert!(
        ["bash", "zsh", "fish"].iter().all(|shell| wavelens(&[&"completions", shell]).stdout.contains("bank-conflict"))
    );
}

#[test]
fn a_file_that_is_asked_for_goes_before_any_guess() {
    let ran = wavelens(&[&"annotate", &fixture("transpose/traces/timing"), &fixture("transpose-padded/transpose.hip")]);
    assert!(ran.stdout.lines().any(|line| line.starts_with("43 │") && line.contains("31% 1.3k cyc")), "{ran:?}");
}

#[test]
fn samples_go_by_their_kernels_when_a_kernel_trace_lies_beside_them() {
    let project = Project::empty();
    let samples = |file: &str| {
        let row = |dispatch: u32, line: u32| {
            format!("1,255,{dispatch},v_nop,/src/{file}:{line},1,0,X,NOT_ISSUED_REASON_WAITCNT\n")
        };
        let header = "Sample_Timestamp,Exec_Mask,Dispatch_Id,Instruction,Instruction_Comment,Correlation_Id,Wave_Issued_Instruction,Instruction_Type,Stall_Reason\n";
        [header.to_owned(), row(1, 1), row(2, 2), row(2, 2), row(2, 3)].concat()
    };
    write(&project.path("7_pc_sampling_stochastic.csv"), samples("a.hip"));
    write(&project.path("8_pc_sampling_stochastic.csv"), samples("b.hip"));
    let text = wavelens(&[&"report", &project.root]).stdout;
    assert!(text.contains("kernels in a.hip"), "{text}");
    assert!(text.contains("kernels in b.hip"), "{text}");
    assert!(text.contains("50%  2 samples"), "{text}");
    assert!(
        wavelens(&[&"instructions", &project.root, &"--line", &"b.hip:3"])
            .stdout
            .lines()
            .any(|row| row.starts_with('>') && row.contains("b.hip:3"))
    );

    write(
        &project.path("7_kernel_trace.csv"),
        "Kind,Dispatch_Id,Kernel_Name\nKERNEL_DISPATCH,1,fill\nKERNEL_DISPATCH,2,\"scan(int, int)\"\n",
    );
    write(&project.path("a.hip"), "one;\ntwo;\nthree;\n");
    let mut editor = Editor::start(&project.root);
    editor.until_hint("a.hip", 2, "67% 2 samples");
    let hover = editor.hover("a.hip", 2);
    assert!(hover.contains("of `scan`"), "{hover}");
    assert!(hover.contains("Stall reasons: waitcnt 2"), "{hover}");
}

#[test]
fn a_denial_sees_findings_that_a_more_specific_one_hides() {
    // Line 16 displays only `uncoalesced` once its addresses are at hand.
    for (code, line) in [("hot-line", "transpose.hip:16"), ("memory-wait", "transpose.hip:39")] {
        let ran = wavelens(&[&"report", &fixture("transpose"), &"--deny", &code]);
        assert_eq!(ran.status, 1);
        assert!(ran.stderr.contains(line), "{}", ran.stderr);
    }
}

#[test]
fn a_lone_database_is_named_with_the_option_that_writes_samples_to_read() {
    let folder = tempfile::tempdir().unwrap();
    let database = folder.path().join("host/4711_results.db");
    crate::support::write(&database, b"SQLite format 3\0");
    for path in [folder.path(), &database] {
        let ran = wavelens(&[&"report", &path]);
        assert!(ran.status == 2 && ran.stderr.contains("4711_results.db: This is a rocpd database"), "{ran:?}");
        assert!(ran.stderr.contains("--output-format csv") && !ran.stderr.contains("No capture was found"), "{ran:?}");
    }
    copy(&fixture("transpose/traces/timing"), &folder.path().join("a/b"));
    assert_eq!(wavelens(&[&"report", &folder.path()]).stderr, "");
}
