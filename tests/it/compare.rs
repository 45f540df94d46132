//! `diff` and the choice of captures, on small constructed captures and on builds whose speed was measured on hardware.

mod choosing;
mod gate;
mod hardware;
mod runs;

use std::path::Path;

use serde_json::{Value, json};

use crate::support::editor::{Editor, Project};
use crate::support::sketch::Sketch;
use crate::support::{Ran, files_in, fixture, report, wavelens, write};

fn diff(old: &Path, new: &Path, options: &[&str]) -> Ran {
    let mut arguments: Vec<&dyn AsRef<std::ffi::OsStr>> = vec![&"diff", &old, &new];
    arguments.extend(options.iter().map(|option| option as &dyn AsRef<std::ffi::OsStr>));
    wavelens(&arguments)
}

fn only_kernel(old: &Path, new: &Path) -> Value {
    let kernels = diff(old, new, &["--json"]).json()["kernels"].clone();
    assert_eq!(kernels.as_array().unwrap().len(), 1, "{kernels}");
    kernels[0].clone()
}

/// Text as it reads, whatever its line breaks.
fn unwrapped(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn says(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(unwrapped(text).contains(part), "{part}:\n{text}");
    }
}

fn codes(findings: &Value) -> Vec<&str> {
    findings.as_array().unwrap().iter().map(|finding| finding["code"].as_str().unwrap()).collect()
}

fn case(path: &str) -> std::path::PathBuf {
    fixture("cases").join(path)
}

/// Writes two sketches as the runs `old` and `new`.
fn pair(old: &Sketch, new: &Sketch) -> (Project, std::path::PathBuf, std::path::PathBuf) {
    let project = Project::empty();
    let (before, after) = (project.path("old"), project.path("new"));
    old.write(&before, 1, 1);
    new.write(&after, 2, 1);
    (project, before, after)
}

#[test]
fn fewer_waves_that_each_do_more_can_be_faster() {
    let (old, new) = (case("diff-bigger-tile/old"), case("diff-bigger-tile/new"));
    let ran = diff(&old, &new, &["--max-regression", "5"]);
    assert_eq!(ran.status, 0, "{ran:?}");
    says(&ran.stdout, &["(new against old)", "▼36% in the traced CU's span", "2,948 → 1,872", "16 → 8 traced"]);
    assert!(!ran.stdout.contains('▲') && !ran.stdout.contains("amounts of work"), "{ran:?}");
    let reverse = diff(&new, &old, &["--max-regression", "5"]);
    assert!(reverse.status == 1 && reverse.stderr.contains("rose by 57.5%"), "{reverse:?}");

    let kernel = only_kernel(&old, &new);
    assert_eq!((&kernel["basis"], &kernel["old_duration"]), (&json!("cu-span"), &json!(2948.0)));
    assert!(kernel["change"].as_f64().unwrap() > 0.25, "cycles per wave rose: {kernel}");
    for (side, whole) in [("old_duration", 2948.0), ("new_duration", 1872.0)] {
        let sum: f64 = kernel["causes"].as_array().unwrap().iter().map(|cause| cause[side].as_f64().unwrap()).sum();
        assert!((sum - whole).abs() < 1e-6, "{kernel}");
    }
}

#[test]
fn a_capture_without_lines_deletes_and_cures_nothing() {
    let (lines, none) = (case("diff-new-has-no-lines/old"), case("diff-new-has-no-lines/new"));
    assert!(codes(&report(&lines)["findings"]).contains(&"memory-wait"));
    for (old, new, side) in [(&lines, &none, "new capture"), (&none, &lines, "baseline")] {
        says(&diff(old, new, &[]).stdout, &["unchanged", &format!("the {side} has no line information")]);
        let kernel = only_kernel(old, new);
        assert_eq!(kernel["unchanged"], true);
        assert_eq!([&kernel["lines"], &kernel["cured"], &kernel["appeared"]], [&json!([]); 3]);
    }
}

#[test]
fn a_finding_that_was_never_shown_is_not_cured() {
    let kernel = only_kernel(&case("cured-never-raised/old"), &case("cured-never-raised/new"));
    assert_eq!([&kernel["lines"], &kernel["cured"], &kernel["appeared"]], [&json!([]); 3]);
}

/// A load on `line` and its wait, and then arithmetic.
fn waiting(line: u32, wait: u64, arithmetic: u64) -> Sketch {
    let mut sketch = Sketch::new("k");
    sketch.row("global_load_dword v1, v0, s[2:3]", line, 4).row("s_waitcnt vmcnt(0)", 4, wait);
    sketch.row(&format!("v_mul_f32_e32 v1, {line}, v1"), 5, arithmetic).row("global_store_dword v0, v1, s[0:1]", 6, 4);
    sketch
}

#[test]
fn a_wait_is_cured_only_if_its_own_cycles_fell() {
    let verdicts = |new: Sketch| {
        let (_project, old, new) = pair(&waiting(3, 600, 1000), &new);
        let kernel = only_kernel(&old, &new);
        (codes(&kernel["cured"]).join(" "), codes(&only_kernel(&new, &old)["appeared"]).join(" "))
    };
    assert_eq!(verdicts(waiting(3, 20, 1000)), ("memory-wait".into(), "memory-wait".into()));
    // Its share is under 10% only because the rest grew.
    assert_eq!(verdicts(waiting(3, 600, 9000)), Default::default());
    // The load has moved to another line.
    assert_eq!(verdicts(waiting(2, 600, 1000)), Default::default());
}

#[test]
fn waves_that_did_no_work_are_said_first_and_claim_nothing() {
    let (working, idle) = (case("only-early-exit-waves/working"), case("only-early-exit-waves/idle"));
    assert_eq!(codes(&report(&idle)["findings"]), ["unrepresentative-trace"]);
    assert!(!codes(&report(&working)["findings"]).contains(&"unrepresentative-trace"));
    let denied = wavelens(&[&"report", &idle, &"--deny", &"memory-wait"]);
    assert!(
        denied.stdout.lines().nth(1).unwrap().contains("did no work: they ran 5 of the kernel's 208"),
        "{denied:?}"
    );
    assert!(denied.stderr.contains("not checked"), "{denied:?}");
    for (old, new) in [(&working, &idle), (&idle, &working)] {
        let ran = diff(old, new, &[]);
        assert!(ran.status == 0 && ran.stdout.lines().nth(1).unwrap().contains("did no work"), "{ran:?}");
        assert!(!ran.stdout.contains(['▲', '▼']) && !ran.stdout.contains("Cured"), "{ran:?}");
        let kernel = only_kernel(old, new);
        assert_eq!((&kernel["duration_change"], &kernel["unchanged"]), (&Value::Null, &json!(false)));
        assert_eq!(diff(old, new, &["--max-regression", "5"]).status, 2);
    }
}

#[test]
fn waves_unlike_the_rest_hold_back_findings_but_the_launches_still_give_a_duration() {
    let mut uneven = waiting(3, 600, 1000);
    uneven.launches = vec![(0, 1612), (0, 8000)];
    let mut even = waiting(3, 600, 1000);
    even.launches = vec![(0, 1612), (400, 2000)];
    let (_project, old, new) = pair(&uneven, &even);
    assert_eq!(codes(&report(&old)["findings"]), ["unrepresentative-trace"]);
    says(&diff(&old, &new, &[]).stdout, &["of the baseline are unlike the rest", "▼75% in duration (8,000 → 2,000"]);
    assert_eq!(only_kernel(&old, &new)["appeared"], json!([]));
}

#[test]
fn captures_of_other_simds_are_compared_by_their_duration_alone() {
    let (old, new) = (case("other-simd-as-baseline/simd0"), case("other-simd-as-baseline/simd1"));
    let ran = diff(&old, &new, &["--max-regression", "0"]);
    says(&ran.stdout, &["unchanged in duration", "Other SIMDs were traced: 0, then 1."]);
    assert!(ran.status == 0 && !ran.stdout.contains(['▲', '▼']), "{ran:?}");
    let kernel = only_kernel(&old, &new);
    assert_eq!(["causes", "opcodes", "lines", "cured", "appeared"].map(|key| &kernel[key]), [&json!([]); 5]);
    assert_eq!(only_kernel(&old, &old)["warnings"], json!([]));
}

#[test]
fn code_that_the_profiler_could_not_disassemble_is_named_as_the_cause() {
    let capture = case("undisassembled-rows");
    assert_eq!(codes(&report(&capture)["findings"]), ["unrepresentative-trace", "no-line-info"]);
    let ran = wavelens(&[&"report", &capture, &"--deny", &"memory-wait"]);
    says(&ran.stdout, &["only up to 0x1914", "200 words", "older than the compiler"]);
    assert!(ran.status == 3 && !ran.stdout.contains("no work") && !ran.stdout.contains("buffer-size"), "{ran:?}");
}

#[test]
fn without_times_cycles_per_wave_count_only_for_as_many_waves() {
    let totals = |waves, wait| Sketch { waves, has_wave_files: false, ..waiting(3, wait, 388) };
    let (_project, old, new) = pair(&totals(4, 600), &totals(4, 1100));
    let ran = diff(&old, &new, &["--max-regression", "49"]);
    says(&ran.stdout, &["▲50% in cycles per wave"]);
    assert_eq!((ran.status, &only_kernel(&old, &new)["basis"]), (1, &json!("per-wave")));

    let (_project, old, new) = pair(&totals(4, 600), &totals(2, 1100));
    let ran = diff(&old, &new, &["--max-regression", "49"]);
    says(&ran.stdout, &["no verdict, since the wave counts differ", "60% → 73% load wait"]);
    assert!(ran.status == 2 && !ran.stdout.contains('▲'), "{ran:?}");
    assert_eq!(only_kernel(&old, &new)["basis"], Value::Null);
}

#[test]
fn another_problem_size_gets_a_warning_and_another_tiling_does_not() {
    let gemm = |launches: usize, shape: &str, loads: usize| {
        let mut sketch = waiting(3, 600, 1000);
        sketch.row(&format!("v_mfma_f32_{shape}_f16 a[0:3], v[0:1], v[2:3], 0"), 5, 16);
        for _ in 0..loads {
            sketch.row("global_load_dwordx4 v[4:7], v0, s[2:3]", 3, 4);
        }
        Sketch { launches: vec![(0, 1700); launches], ..sketch }
    };
    let warnings = |old: Sketch, new: Sketch| {
        let (_project, old, new) = pair(&old, &new);
        only_kernel(&old, &new)["warnings"].to_string()
    };
    says(&warnings(gemm(8, "16x16x16", 1), gemm(4, "16x16x16", 1)), &["baseline has 2.0 times the matrix arithmetic"]);
    assert_eq!(warnings(gemm(8, "16x16x16", 8), gemm(4, "32x32x8", 1)), "[]");
    let copy = |launches| Sketch { launches: vec![(0, 1700); launches], ..waiting(3, 600, 1000) };
    says(&warnings(copy(4), copy(12)), &["new capture has 3.0 times the bytes"]);
}

#[test]
fn one_kernel_is_compared_with_one_whatever_their_names() {
    let named = |name: &str, file: &str, wait| Sketch { name: name.into(), file: file.into(), ..waiting(3, wait, 388) };
    let (_project, library, mine) = pair(&named("Cijk_MT64", "/lib/a.s", 600), &named("my_gemm", "/w/k.hip", 1100));
    let expected = ["▲50%", "another name: Cijk_MT64", "60% → 73% load wait", "share no source line"];
    says(&diff(&library, &mine, &[]).stdout, &expected);

    named("Cijk_init", "/lib/b.s", 100).write(&library, 1, 2);
    assert_eq!(diff(&library, &mine, &[]).status, 2);
    says(&diff(&library, &mine, &["--kernel", "MT64"]).stdout, &expected);
    named("my_check", "/w/check.hip", 100).write(&mine, 2, 2);
    says(&diff(&library, &mine, &["--kernel", "MT64", "--kernel", "gemm"]).stdout, &expected);
    let ran = diff(&library, &mine, &["--kernel", "MT64"]);
    assert!(ran.status == 2 && ran.stderr.contains("It holds: my_check, my_gemm"), "{ran:?}");
}

#[test]
fn report_and_annotate_show_only_the_kernel_asked_for() {
    let run = fixture("transpose/traces/timing");
    for command in [&["report"][..], &["report", "--json"], &["annotate"]] {
        let output = crate::support::command().args(command).arg(&run).args(["--kernel", "naive"]).output().unwrap();
        let text = String::from_utf8(output.stdout).unwrap();
        let text = text.replace("__global__ void transpose_tiled", "");
        assert!(text.contains("transpose_naive") && !text.contains("transpose_tiled"), "{text}");
    }
    assert_eq!(wavelens(&[&"report", &run, &"--kernel", &"naive", &"--deny", &"bank-conflict"]).status, 0);
    assert_eq!(wavelens(&[&"report", &run, &"--kernel", &"absent"]).status, 2);
}

#[test]
fn another_kernel_cures_nothing() {
    let bare = |name: &str, wait| Sketch { name: name.into(), file: String::new(), ..waiting(3, wait, 1000) };
    for (name, cured) in [("k", vec!["memory-wait"]), ("rival", vec![])] {
        let (_project, old, new) = pair(&bare("k", 600), &bare(name, 20));
        assert_eq!(codes(&only_kernel(&old, &new)["cured"]), cured);
        assert_eq!(codes(&only_kernel(&new, &old)["appeared"]), cured);
    }
}

#[test]
fn diff_says_when_the_code_is_the_same_or_lines_are_matched_by_number() {
    let (same, by_number) = ("The code is the same", "Neither capture has a copy of k.hip");
    for (line, said, unsaid) in [(3, same, by_number), (2, by_number, same)] {
        let (_project, old, new) = pair(&waiting(3, 600, 1000), &waiting(line, 20, 1000));
        let text = diff(&old, &new, &[]).stdout;
        assert!(text.contains(said) && !text.contains(unsaid), "{text}");
    }
    let text = diff(&fixture("transpose/traces/timing"), &fixture("transpose-padded/traces/timing"), &[]).stdout;
    assert!(text.contains("transpose.hip:") && !text.contains("by number"), "{text}");
}

#[test]
fn lines_are_matched_between_builds_in_different_folders() {
    let built = |folder: &str, wait| Sketch { file: format!("{folder}/src/k.hip"), ..waiting(3, wait, 1000) };
    let (_project, old, new) = pair(&built("/ci/17", 600), &built("/ci/18", 20));
    let line = &only_kernel(&old, &new)["lines"][0];
    assert_eq!(
        [&line["old_line"], &line["line"], &line["old"], &line["new"]],
        [&json!(4), &json!(4), &json!(600.0), &json!(20.0)]
    );
}

#[test]
fn a_shared_header_does_not_make_the_lines_of_two_kernels_comparable() {
    let kernel = |name: &str| Sketch { name: name.into(), file: format!("/w/{name}.hip"), ..waiting(3, 600, 1000) };
    let (_project, old, new) = pair(&kernel("a"), &kernel("b"));
    for (run, line) in [(&old, "a.hip:5"), (&new, "b.hip:5")] {
        let code = files_in(run)[0].join("code.json");
        write(&code, std::fs::read_to_string(&code).unwrap().replace(line, "util.h:5"));
    }
    says(&diff(&old, &new, &[]).stdout, &["the kernels are defined in different files"]);
    assert_eq!(only_kernel(&old, &new)["lines"], json!([]));
}

#[test]
fn samples_are_not_compared_and_diff_says_why() {
    let ran = diff(&case("ranks-as-reruns/samples"), &case("diff-bigger-tile/new"), &[]);
    assert!(ran.status == 2 && ran.stderr.contains("samples has only PC samples"), "{ran:?}");
}

#[test]
fn scopes_of_an_address_build_stay_away_from_plain_timing() {
    let distorted = |editor: &mut Editor| {
        editor.lenses("transpose.hip").into_values().any(|title| title.contains("entries · distorted"))
    };
    let project = Project::new("transpose", &["addresses"]);
    project.put_sources("transpose-padded", "");
    project.put_run("transpose-padded", "addresses", "out/padded-addresses", 0);
    let mut editor = Editor::start(&project.root);
    editor.open("transpose.hip");
    editor.until_captures(4);
    editor.until(distorted);

    project.put_run("transpose-padded", "timing", "out/padded", 0);
    editor.until(|editor| editor.lenses("transpose.hip").values().any(|title| title.contains("2,112 cyc/wave")));
    editor.until_captures(6);
    assert!(!distorted(&mut editor), "{:?}", editor.lenses("transpose.hip"));
    editor.until(|editor| editor.finding("transpose.hip", "uncoalesced").is_some());
}
