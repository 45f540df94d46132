//! Constructed captures that are easy to misread: their instructions, kernels, occupancy and samples.

use std::path::{Path, PathBuf};

use crate::support::{capture, copy, edit_json, fixture, load, report, shared, wavelens, write};
use serde_json::{Value, json};
use tempfile::TempDir;
use wavelens::analysis::lines::cause::Cause;

fn case(name: &str) -> PathBuf {
    fixture("cases").join(name)
}

/// The text report on one line.
fn text(path: &Path) -> String {
    wavelens(&[&"report", &path, &"--details"]).stdout.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn summaries(report: &Value) -> &Vec<Value> {
    report["captures"][0]["summaries"].as_array().unwrap()
}

fn costs(path: &Path) -> Vec<(String, u64)> {
    let cost = |summary: &Value| (summary["kernel"].as_str().unwrap().to_owned(), summary["cost"].as_u64().unwrap());
    summaries(&report(path)).iter().map(cost).collect()
}

fn has_finding(report: &Value, code: &str) -> bool {
    report["findings"].as_array().unwrap().iter().any(|finding| finding["code"] == code)
}

#[test]
fn a_buffer_descriptor_leads_to_scratch_only_where_it_is_the_stacks() {
    let spilling = report(&case("spill-gfx90a"));
    assert!(has_finding(&spilling, "register-spill"));
    let summary = &summaries(&spilling)[0];
    assert!(summary["causes"]["scratch access"].as_f64().unwrap() > 0.9 * summary["cost"].as_f64().unwrap());

    let first_cause = |name| load(&case(name), &mut Vec::new()).loaded.line_costs.causes[0];
    assert_eq!(first_cause("scratch-offen"), Cause::Scratch);
    assert_eq!(first_cause("buffer-s0-3"), Cause::Global);
}

#[test]
fn dynamic_lds_is_unknown_so_no_limit_is_named() {
    for (name, peak) in [("dynamic-lds", json!(2)), ("occupancy-dynamic-lds", Value::Null)] {
        let found = report(&case(name));
        assert_eq!((&summaries(&found)[0]["peak_waves"], &summaries(&found)[0]["lds_bytes"]), (&peak, &Value::Null));
        let text = text(&case(name));
        assert!(text.contains("depends on the launch's dynamic LDS"), "{text}");
        assert!(!text.contains("0 B of LDS") && !text.contains("of 8") && !text.contains("limited by"), "{text}");
    }
    assert!(text(&case("dynamic-lds")).contains("at most 2 waves"));
}

#[test]
fn sgprs_and_whole_workgroups_set_limits() {
    // 800 / (96 + 16), and one workgroup of 8 waves where the registers would hold 12.
    assert!(text(&case("sgpr-occupancy")).contains("Up to 7 of 8 waves fit on a SIMD, limited by SGPRs"));
    assert!(text(&case("workgroup-occupancy")).contains("Up to 2 of 8 waves fit on a SIMD, limited by VGPRs"));
}

#[test]
fn an_unknown_target_takes_no_neighbours_rules() {
    let text = text(&case("gfx1170"));
    assert!(text.contains("gfx1170") && !text.contains("matrix pipe"), "{text}");
}

#[test]
fn the_fullest_simd_sets_the_limit_as_in_clang() {
    assert!(text(&case("occupancy-floor")).contains("Up to 2 of 8 waves fit on a SIMD, limited by LDS"));
}

#[test]
#[ignore = "needs the hardware captures"]
fn peaks_on_hardware_agree_with_an_independent_count() {
    for (set, peak) in [
        ("triton-gemm", 2),
        ("flydsl-hgemm", 1),
        ("flydsl-attention", 1),
        ("asm-no-source", 1),
        ("counters", 2),
        ("triton-tiles/bn64", 1),
        ("triton-tiles/bn128", 1),
        ("triton-tiles/bn128-no-lines", 1),
        ("flydsl-idle-waves", 2),
        ("kittens-gemm", 2),
    ] {
        assert_eq!(summaries(&report(&shared("real").join(set)))[0]["peak_waves"], peak, "{set}");
    }
}

#[test]
fn a_files_name_says_more_than_a_generic_target() {
    assert_eq!(report(&case("generic-target"))["captures"][0]["target"], "gfx942");
    assert!(text(&case("generic-target")).contains("Up to 2 of 8 waves fit on a SIMD, limited by VGPRs"));
}

#[test]
fn a_target_that_contradicts_the_capture_is_reported() {
    let tiled = capture("transpose", "timing", 2);
    let ran = wavelens(&[&"report", &tiled, &"--target", &"gfx950"]);
    assert!(ran.stderr.contains("given as gfx950, but this capture is from gfx942"), "{ran:?}");
    assert!(ran.stdout.contains("gfx942"), "{ran:?}");
    assert_eq!(wavelens(&[&"report", &tiled, &"--target", &"gfx942"]).stderr, "");
    let unnamed = wavelens(&[&"report", &case("calls-gfx1250"), &"--target", &"gfx942"]);
    assert!(unnamed.stderr.contains("cannot run this code"), "{unnamed:?}");
    let misspelt = wavelens(&[&"report", &case("mixed-wait-blames-lds"), &"--target", &"gfx9422"]);
    assert!(misspelt.stderr.contains("gfx9422, which wavelens does not know"), "{misspelt:?}");
    assert!(!misspelt.stdout.contains("gfx9422"), "{misspelt:?}");
}

#[test]
fn undecoded_samples_are_counted_apart_and_call_for_no_rebuild() {
    let path = case("undecoded-samples");
    let found = report(&path);
    assert_eq!((&found["captures"][0]["cost"], &found["captures"][0]["undecoded"]), (&json!(100), &json!(60)));
    assert!(!has_finding(&found, "no-line-info"));
    let text = text(&path);
    assert!(text.contains("60 undecoded samples") && !text.contains("scalar"), "{text}");
    assert!(!text.contains("other 60%"), "{text}");
    assert!(!wavelens(&[&"doctor", &path]).stdout.contains("no line information"));
}

#[test]
fn a_kernel_may_be_named_like_a_label() {
    assert_eq!(costs(&case("kernel-named-label")), [("label_smoothing_kernel".to_owned(), 404)]);

    let folder = TempDir::new().unwrap();
    let rows = ["; gemm", "s_nop 0", "; label_loop", "s_endpgm", "; label_smoothing", "s_endpgm"];
    let addresses = [256, 256, 260, 260, 512, 512];
    let row = |index: usize| json!([rows[index], 0, index, "", 1, addresses[index], index % 2, 4 * (index % 2), 0, 0]);
    let kernels = [(256, "gemm"), (512, "label_smoothing")]
        .map(|(address, name)| json!({ "address": address, "codeobj": 1, "name": name }));
    let code = json!({ "code": (0..rows.len()).map(row).collect::<Vec<_>>(), "kernels": kernels });
    write(&folder.path().join("code.json"), code.to_string());
    assert_eq!(costs(folder.path()), [("gemm".to_owned(), 8), ("label_smoothing".to_owned(), 4)]);

    // rocprofv3 lists no kernels, and writes no labels.
    edit_json(&folder.path().join("code.json"), |code| {
        code["kernels"].take();
        code["code"].as_array_mut().unwrap().remove(2);
    });
    assert_eq!(costs(folder.path()), [("gemm".to_owned(), 8), ("label_smoothing".to_owned(), 4)]);
}

#[test]
fn a_called_functions_cost_goes_to_the_kernel_that_called_it() {
    assert_eq!(costs(&case("sampling-calls")), [("alpha(float*)".to_owned(), 30), ("beta(float*)".to_owned(), 91)]);
    assert_eq!(costs(&case("calls-gfx1250")), [("first".to_owned(), 1016), ("second".to_owned(), 8)]);
}

#[test]
fn a_function_that_two_kernels_call_is_divided_as_their_waves_ran_it() {
    // The wave files give two waves of 1,581 cycles, and eight of 852.
    let path = case("shared-function-two-kernels");
    let expected = [("twice(float*, float const*)", 2 * 1581), ("once(float*, float const*)", 8 * 852)];
    assert_eq!(costs(&path), expected.map(|(name, cost)| (name.to_owned(), cost)));
    let whole = text(&path);
    assert!(!whole.contains("wrong one"), "{whole}");

    // Each kernel's wait in the function is charged to that kernel's own load: 400 cycles in each first call.
    let listing = wavelens(&[&"instructions", &path, &"--json"]).json();
    for (kernel, (calls, waves)) in listing["kernels"].as_array().unwrap().iter().zip([(4, 2), (8, 8)]) {
        let rows = kernel["instructions"].as_array().unwrap();
        let row =
            |start: &str| rows.iter().find(|row| row["instruction"].as_str().unwrap().starts_with(start)).unwrap();
        let wait = row("s_wait_loadcnt_dscnt");
        assert_eq!((&wait["hits"], &wait["stall"]), (&json!(calls), &json!(399 * calls)));
        assert_eq!(row("global_load")["caused"], 400 * waves);
    }
}

#[test]
fn without_every_wave_file_a_shared_function_stays_whole_and_the_report_says_so() {
    let folder = TempDir::new().unwrap();
    copy(&case("shared-function-two-kernels"), folder.path());
    let capture = folder.path().join("ui_output_agent_100_dispatch_1");
    std::fs::remove_file(capture.join("se0_sm0_sl7_wv0.json")).unwrap();
    for is_listed in [true, false] {
        if !is_listed {
            std::fs::remove_file(capture.join("filenames.json")).unwrap();
        }
        assert_eq!(costs(&capture).iter().map(|(_, cost)| cost).sum::<u64>(), 2 * 1581 + 8 * 852);
        assert!(text(&capture).contains("may count for the wrong one"));
    }
}

#[test]
fn a_hot_line_explains_why_its_hint_shows_another_share() {
    let ran = wavelens(&[&"report", &case("hot-line-two-shares"), &"--deny", &"hot-line"]);
    let text = ran.stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(
        text.contains("49% of scale is spent here") && text.contains("The line's 97% also counts the wave's"),
        "{text}"
    );
}

#[test]
fn a_kernels_own_trace_words_are_not_taken_for_markers() {
    let found = report(&case("own-ttracedata-words"));
    assert_eq!(found["captures"][0]["scopes"], json!([]));
    assert!(!has_finding(&found, "partial-trace") && !has_finding(&found, "unbalanced-scope"));
    assert!(found["problems"][0]["message"].as_str().unwrap().contains("may not be markers"));
}

#[test]
fn a_run_that_left_only_code_objects_lists_the_possible_causes() {
    let folder = TempDir::new().unwrap();
    let object = "node7/41207_gfx942_code_object_id_2.out";
    copy(&fixture("transpose/traces/timing").join(object), &folder.path().join(object));
    let ran = wavelens(&[&"report", &folder.path()]);
    for cause in ["still be running", "crashed", "--kernel-include-regex", "traced CU"] {
        assert!(ran.stderr.contains(cause), "{cause}: {ran:?}");
    }
}
