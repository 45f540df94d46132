//! What users of other tools have reported, restated as constructed input.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::analysis::line_costs::lines;
use crate::support::{capture_in, copy, edit_json, files_in, fixture, report, shared, wavelens, write};

/// A lone `code.json` of instructions, sources and costs, which one wave ran 100 times.
fn listing(folder: &Path, rows: &[(&str, &str, u64)]) -> PathBuf {
    let mut code = vec![json!(["; _Z1kv", 0, 0, "k()", 1, 256, 0, 0, 0, 0])];
    for (index, (text, source, cost)) in rows.iter().enumerate() {
        code.push(json!([text, 0, index + 1, source, 1, 256 + 4 * index, 100, cost, cost * 4 / 5, 0]));
    }
    code.push(json!(["s_endpgm", 0, code.len(), "", 1, 256 + 4 * rows.len(), 1, 0, 0, 0]));
    let header = "ISA, _, LineNumber, Source, Codeobj, Vaddr, Hit, Latency, Stall, Idle";
    let capture = folder.join("ui_output_agent_1_dispatch_1");
    write(&capture.join("code.json"), json!({ "code": code, "header": header, "version": "3.0.0" }).to_string());
    capture
}

fn codes(report: &Value) -> Vec<&str> {
    report["findings"].as_array().unwrap().iter().map(|finding| finding["code"].as_str().unwrap()).collect()
}

fn timing_run() -> TempDir {
    let run = TempDir::new().unwrap();
    copy(&fixture("transpose/traces/timing"), run.path());
    run
}

#[track_caller]
fn refused(path: &Path, parts: &[&str]) {
    let ran = wavelens(&[&"report", &path]);
    assert!(ran.status == 2, "{ran:?}");
    assert!(ran.stdout.is_empty(), "{ran:?}");
    assert!(parts.iter().all(|part| ran.stderr.contains(part)), "{ran:?}");
}

#[test]
fn an_empty_trace_names_the_options_that_choose_the_cu() {
    let folder = TempDir::new().unwrap();
    write(&folder.path().join("null/ui_output_agent_1_dispatch_1/code.json"), r#"{"code":null,"version":"3.0.0"}"#);
    write(
        &folder.path().join("header/stats_ui_output_agent_1_dispatch_1.csv"),
        "CodeObj,Vaddr,Instruction,Hitcount,Latency,Stall,Idle,Source\n",
    );
    write(&folder.path().join("objects/7_gfx942_code_object_id_2.out"), "");
    for case in ["null", "header", "objects"] {
        refused(&folder.path().join(case), &[case, "--att-target-cu", "--att-shader-engine-mask"]);
    }
    refused(&folder.path().join("null"), &["--att-no-detail"]);
}

#[test]
fn one_line_that_takes_everything_is_coarse_and_not_hot() {
    let folder = TempDir::new().unwrap();
    let mut rows = vec![("v_add_f32 v0, v0, v1", "/src/k.py:7", 5000); 40];
    rows.push(("s_barrier", "/src/k.py:9", 30_000));
    let capture = listing(folder.path(), &rows);
    assert_eq!(
        codes(&wavelens(&[&"report", &capture, &"--json", &"--deny", &"hot-line"]).json()),
        ["coarse-line-info"]
    );
    let text = wavelens(&[&"report", &capture, &"--details"]).stdout;
    assert!(text.contains("s_barrier"), "{text}");
    assert!(text.contains("vector ALU 87%, barrier 13%"), "{text}");
}

#[test]
fn a_whole_stack_in_one_string_counts_a_recurring_line_once() {
    let folder = TempDir::new().unwrap();
    let rows =
        [("v_nop", "/s/a.h:3 -> /s/b.h:5 -> /s/b.h:5 -> /s/k.hip:9", 700), ("v_nop", "/s/a.h:? -> /s/k.hip:9", 40)];
    let found = lines(&report(&listing(folder.path(), &rows))["captures"][0]);
    let expected = [("/s/a.h", 3, 700, 700), ("/s/b.h", 5, 0, 700), ("/s/k.hip", 9, 40, 740)];
    assert_eq!(found, expected.map(|(file, line, own, total)| ((file.to_owned(), line), (own, total))).into());
}

#[test]
fn a_hole_in_the_line_table_does_not_inherit_the_line_before_it() {
    let run = timing_run();
    let tiled = capture_in(run.path(), 2);
    let whole = report(&tiled)["captures"][0].clone();
    edit_json(&tiled.join("code.json"), |code| {
        // As older writers left it: one frame, and the previous one for an address past the function's end.
        let rows = code["code"].as_array_mut().unwrap();
        let last = rows.last().unwrap().clone();
        rows.push(json!(["v_nop", 0, rows.len(), last[3], last[4], last[5].as_u64().unwrap() + 0x4000, 16, 900, 0, 0]));
    });
    let found = &report(&tiled)["captures"][0];
    assert_eq!(lines(found), lines(&whole));
    assert_eq!(found["unattributed"], whole["unattributed"].as_u64().unwrap() + 900);
    assert!(wavelens(&[&"report", &tiled, &"--details"]).stdout.contains("has no source line"));
}

#[test]
#[cfg(unix)]
fn one_file_in_several_spellings_is_one_file_and_a_bad_side_file_costs_a_warning() {
    let folder = TempDir::new().unwrap();
    let root = folder.path().canonicalize().unwrap();
    write(&root.join("include/util.h"), "int helper() { return 1; }\n");
    std::os::unix::fs::symlink("include", root.join("linked")).unwrap();
    let spellings = ["include/util.h:1", "src/../include/./util.h:1", "linked/util.h:1"]
        .map(|path| format!("{}/{path}", root.display()));
    let capture =
        listing(&root, &[("v_nop", &spellings[0], 100), ("v_nop", &spellings[1], 200), ("v_nop", &spellings[2], 400)]);
    write(&capture.join("snapshots.json"), "[1, null");
    let ran = wavelens(&[&"annotate", &root]);
    assert!(ran.stdout.matches("util.h").count() == 1, "{ran:?}");
    assert!(ran.stdout.contains("100% 700 cyc"), "{ran:?}");
    assert!(ran.status == 0, "{ran:?}");
    assert!(ran.stderr.contains("snapshots.json"), "{ran:?}");
}

#[test]
fn a_lone_dispatch_folder_works_and_each_absent_feature_names_its_input() {
    let folder = TempDir::new().unwrap();
    let lone = folder.path().join("from the cluster");
    copy(&capture_in(&fixture("transpose/traces/timing"), 2), &lone);
    assert!(wavelens(&[&"annotate", &lone]).stdout.contains("tile[threadIdx.x][threadIdx.y + i];  ██▌ 31% 1.3k cyc"));
    let doctor = wavelens(&[&"doctor", &lone]).stdout;
    for part in ["code_object_id_2.out", "only the capture's copy", "-fpass-plugin", "--target"] {
        assert!(doctor.contains(part), "{part}: {doctor}");
    }
    // Every address of this kernel can be derived, so nothing calls for the compiler pass.
    assert!(!doctor.contains("SQTT_TRACE_ADDRESSES"), "{doctor}");
}

#[test]
fn totals_are_not_multiplied_by_hits_and_small_executions_raise_nothing() {
    let folder = TempDir::new().unwrap();
    let report = |path: &Path| wavelens(&[&"report", &path, &"--json", &"--deny", &"hot-line"]).json();
    let found = report(&listing(folder.path(), &[("v_add_f32 v0, v0, v1", "/s/k.hip:3", 5000)]));
    let line = &found["captures"][0]["lines"][0];
    assert_eq!((&line["total"], &line["stall"], codes(&found)), (&json!(5000), &json!(4000), vec!["hot-line"]));
    let noise = report(&listing(folder.path(), &[("v_add_f32 v0, v0, v1", "/s/k.hip:3", 500)]));
    assert_eq!(codes(&noise), [""; 0]);
}

#[test]
fn waves_cut_short_mark_the_trace_partial_and_warn_before_a_comparison() {
    let run = timing_run();
    let tiled = capture_in(run.path(), 2);
    edit_json(&tiled.join("code.json"), |code| code["code"].as_array_mut().unwrap().last_mut().unwrap()[6] = json!(13));
    let text = wavelens(&[&"report", &tiled]).stdout;
    assert!(text.contains("partial-trace"), "{text}");
    assert!(text.contains("3 unfinished waves"), "{text}");
    assert!(text.contains("--att-buffer-size"), "{text}");
    assert!(wavelens(&[&"diff", &fixture("transpose"), &tiled]).stdout.contains("partial trace"));
}

#[test]
fn no_line_information_is_one_message_and_the_instructions_still_show() {
    let folder = TempDir::new().unwrap();
    let capture = listing(folder.path(), &[("s_barrier", "", 9000), ("v_nop", "/s/k.hip:3", 1000)]);
    let found = report(&capture);
    assert_eq!(codes(&found), ["no-line-info"]);
    assert!(
        ["10%", "-gline-tables-only", "JIT"]
            .iter()
            .all(|part| found["findings"][0]["message"].as_str().unwrap().contains(part))
    );
    let listing = wavelens(&[&"instructions", &capture]).stdout;
    assert!(
        listing.lines().any(|row| row.split_whitespace().eq([
            "0x100",
            "90%",
            "9,000",
            "90",
            "7,200",
            "0",
            "100",
            "s_barrier"
        ])),
        "{listing}"
    );
}

#[test]
fn empty_raw_traces_are_explained() {
    let run = TempDir::new().unwrap();
    copy(&fixture("transpose/traces/timing/node7"), run.path());
    refused(run.path(), &["raw .att files", "are empty"]);
    refused(&run.path().join("41207_30211_shader_engine_0_1.att"), &["empty or cut short"]);
}

#[test]
#[ignore = "needs the hardware captures"]
fn rocprofv2_is_explained_and_never_misread() {
    for folder in files_in(&shared("real/rocprofv2")).iter() {
        refused(folder, &["rocprofv2", "rocprofv3"]);
    }
}

#[test]
#[ignore = "needs the hardware captures"]
fn sound_hardware_captures_raise_no_warning_and_no_problem() {
    let mut sets = files_in(&shared("real"));
    // Its builds differ in their warnings, and a report on all of them shows only the newest.
    sets.retain(|set| !set.ends_with("rocprofv2") && !set.ends_with("triton-stages"));
    sets.extend(files_in(&shared("real").join("triton-stages")).into_iter().filter(|path| path.is_dir()));
    for set in &sets {
        let found = report(set);
        let findings = found["findings"].as_array().unwrap().iter();
        let warnings: Vec<_> = findings.filter(|it| it["severity"] == "warning").map(|it| &it["code"]).collect();
        let expected: &[&str] = match set.file_name().unwrap().to_str().unwrap() {
            // Half of this kernel's LDS cycles are conflicts.
            "counters" => &["bank-conflict"],
            "kittens-spill" => &["register-spill"],
            // Its author gained 12% by removing this wait.
            "ns3" => &["needless-wait"],
            "flydsl-idle-waves" => &["unrepresentative-trace"],
            _ => &[],
        };
        assert_eq!(json!(warnings), json!(expected), "{}", set.display());
        assert_eq!(found["problems"], json!([]), "{}", set.display());
    }
}

#[test]
#[cfg(target_os = "linux")]
fn merged_runs_read_only_their_own_code_objects() {
    use notify::Watcher;

    let folder = TempDir::new().unwrap();
    let runs = ["timing", "markers", "addresses"].map(|run| fixture("transpose/traces").join(run));
    for run in runs.iter() {
        copy(run, folder.path());
    }
    let host = folder.path().join("node7");
    // Each of the three runs has a code object and two raw traces.
    let mut needed = files_in(&host);
    needed.retain(|file| file.extension().is_some_and(|end| end == "out" || end == "att"));
    let unrelated = files_in(&fixture("access/traces/addresses/node12"))
        .into_iter()
        .find(|file| file.extension().unwrap() == "out")
        .unwrap();
    for index in 0..25 {
        // Another process's object of the same id, and another id of the same process.
        copy(&unrelated, &host.join(format!("{index}_gfx942_code_object_id_2.out")));
        copy(&unrelated, &host.join(format!("41207_gfx942_code_object_id_{}.out", index + 3)));
    }
    let (sender, events) = std::sync::mpsc::channel();
    let mut watcher = notify::recommended_watcher(sender).unwrap();
    watcher.watch(&host, notify::RecursiveMode::NonRecursive).unwrap();
    let merged = report(folder.path());
    fs::write(host.join("done"), "").unwrap();
    let touched = events.iter().flat_map(|event| event.unwrap().paths).take_while(|path| !path.ends_with("done"));
    let opened: std::collections::BTreeSet<PathBuf> = touched.filter(|path| *path != host).collect();
    assert_eq!((needed.len(), Vec::from_iter(opened)), (9, needed));

    let without_path = |mut capture: Value| {
        capture["path"].take();
        capture
    };
    let all: Vec<Value> = merged["captures"].as_array().unwrap().iter().cloned().map(without_path).collect();
    let apart = report(&fixture("transpose"));
    assert!(all.len() == 6);
    assert!(
        apart["captures"].as_array().unwrap().iter().cloned().map(without_path).all(|capture| all.contains(&capture))
    );
    assert_eq!((&merged["problems"], codes(&merged)), (&json!([]), codes(&apart)));
}

#[test]
fn the_stats_csv_stands_in_for_a_damaged_listing() {
    let run = timing_run();
    let whole = report(run.path());
    write(&capture_in(run.path(), 2).join("code.json"), "{\"code\": [[1, 2");
    let found = report(run.path());
    assert!(found["problems"].as_array().unwrap().len() == 1);
    assert!(found["problems"][0]["path"].as_str().unwrap().ends_with("code.json"));
    assert_eq!(lines(&found["captures"][1]), lines(&whole["captures"][1]));
}

#[test]
fn samples_in_the_results_json_go_to_their_kernels_and_lines() {
    let sample = |dispatch: u32, index: i32, issued: bool| {
        let snapshot = json!({ "stall_reason": "ROCPROFILER_PC_SAMPLING_INSTRUCTION_NOT_ISSUED_REASON_BARRIER_WAIT" });
        let pc = json!({ "code_object_id": 2, "code_object_offset": 64 + 4 * index });
        json!({ "record": { "pc": pc, "dispatch_id": dispatch, "wave_issued": issued, "snapshot": snapshot }, "inst_index": index })
    };
    let records = json!({
        "pc_sample_stochastic": [sample(1, 0, false), sample(1, 0, false), sample(1, 0, true), sample(2, 1, true), sample(2, -1, true)],
        "kernel_dispatch": ([(1, 10), (2, 11)].map(|(dispatch, kernel)| json!({ "dispatch_info": { "dispatch_id": dispatch, "kernel_id": kernel } }))),
    });
    let process = json!({
        "buffer_records": records,
        "strings": { "pc_sample_instructions": ["s_barrier", "v_nop"], "pc_sample_comments": ["/s/k.hip:4", "/s/k.hip:9"] },
        "kernel_symbols": [{ "kernel_id": 10, "kernel_name": "_Z4fillv.kd" }, { "kernel_id": 11, "formatted_kernel_name": "scan" }],
    });
    let folder = TempDir::new().unwrap();
    write(&folder.path().join("7_results.json"), json!({ "rocprofiler-sdk-tool": [process] }).to_string());
    let found = &report(folder.path())["captures"][0];
    assert_eq!(
        (&found["kernels"], &found["unit"], &found["cost"], &found["unattributed"]),
        (&json!(["fill()", "scan"]), &json!("samples"), &json!(5), &json!(1))
    );
    assert_eq!((&found["lines"][0]["self"], &found["lines"][0]["reasons"]), (&json!(3), &json!({ "barrier": 2 })));
}
