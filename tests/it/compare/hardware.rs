//! Hardware captures. The author of `triton-tiles` measured 2,471, 4,000 and 4,360 GB/s for its three builds.

use serde_json::json;

use super::{codes, diff, only_kernel, says};
use crate::support::{files_in, report, shared, wavelens};

#[test]
#[ignore = "needs the hardware captures"]
fn triton_builds_change_in_the_direction_of_their_measured_throughput() {
    let [small, large, no_lines] =
        ["bn64", "bn128", "bn128-no-lines"].map(|name| shared("real/triton-tiles").join(name));
    let ran = diff(&small, &large, &["--max-regression", "5"]);
    says(&ran.stdout, &["▼22% (bn128 against bn64)", "24 → 12 traced"]);
    assert_eq!(ran.status, 0);
    assert_eq!(only_kernel(&small, &large)["warnings"], json!([]));
    assert_eq!(diff(&large, &small, &["--max-regression", "5"]).status, 1);

    let kernel = only_kernel(&large, &no_lines);
    assert!(kernel["duration_change"].as_f64().unwrap() < -0.02, "{kernel}");
    assert_eq!([&kernel["lines"], &kernel["cured"], &kernel["appeared"]], [&json!([]); 3]);
    says(&diff(&large, &no_lines, &[]).stdout, &["5% → 3% barrier"]);
}

#[test]
#[ignore = "needs the hardware captures"]
fn the_same_code_with_another_line_table_is_unchanged() {
    let kernel = only_kernel(&shared("real/flydsl-same-code/before"), &shared("real/flydsl-same-code/after"));
    // From the first to the last row of the longest shader engine in each `occupancy.json`.
    assert_eq!([&kernel["old_duration"], &kernel["new_duration"]], [&json!(80_960.0), &json!(80_468.0)]);
    assert_eq!(kernel["unchanged"], true);
    assert_eq!([&kernel["lines"], &kernel["cured"], &kernel["appeared"]], [&json!([]); 3]);
    assert!(!kernel["warnings"].to_string().contains("amounts of work"), "{kernel}");
}

#[test]
#[ignore = "needs the hardware captures"]
fn unrelated_kernels_are_compared_only_in_what_both_captures_tell() {
    let real = |name: &str| shared("real").join(name);
    // The first has the layout without an Idle column, and the second ran on a GPU that it does not name.
    let kernel = only_kernel(&real("triton-gemm"), &real("kittens-gemm"));
    assert!(!kernel["causes"].to_string().contains("idle"), "{kernel}");
    says(&kernel["warnings"].to_string(), &["another name", "the GPUs may differ", "only one records idle cycles"]);

    let kernel = only_kernel(&real("flydsl-attention"), &real("flydsl-hgemm"));
    assert_eq!(kernel["lines"], json!([]));
    says(&kernel["warnings"].to_string(), &["share no source line"]);
    assert_eq!(only_kernel(&real("counters"), &real("asm-no-source"))["cured"], json!([]));
}

#[test]
#[ignore = "needs the hardware captures"]
fn only_the_idle_waves_are_unrepresentative() {
    let idle = shared("real/flydsl-idle-waves");
    let text = wavelens(&[&"report", &idle]).stdout;
    assert!(text.lines().nth(1).unwrap().contains("did no work: they ran 17 of the kernel's 4,948"), "{text}");
    says(&text, &["The other launched waves were about as short"]);
    assert!(!codes(&report(&idle)["findings"]).iter().any(|code| ["hot-line", "memory-wait"].contains(code)));

    let mut runs = files_in(&shared("real"));
    runs.retain(|run| *run != idle && !run.ends_with("rocprofv2"));
    runs.extend(["triton-tiles", "flydsl-same-code"].iter().flat_map(|set| files_in(&shared("real").join(set))));
    for run in runs {
        let ran = wavelens(&[&"report", &run, &"--deny", &"unrepresentative-trace", &"--allow-unchecked"]);
        assert_eq!(ran.status, 0, "{ran:?}");
    }
}
