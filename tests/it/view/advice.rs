//! Advice fits the capture's compiler, and `doctor` tells what a capture and a computer have.

use serde_json::json;
use tempfile::TempDir;

use crate::support::editor::{Editor, Project};
use crate::support::{capture, command, copy, edit_json, fixture, report, shared, wavelens, write};

/// A kernel with a tenth of its cost in `file`, and the rest without a line.
fn mostly_without_lines(symbol: &str, file: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    let source = if file.is_empty() { String::new() } else { format!("{file}:3") };
    let code = json!([
        [format!("; {symbol}"), 0, 0, "", 1, 256, 0, 0, 0, 0],
        ["v_nop", 0, 1, source, 1, 256, 1, 10, 0, 0],
        ["s_endpgm", 0, 2, "", 1, 260, 1, 90, 0, 0],
    ]);
    write(&folder.path().join("code.json"), json!({ "code": code }).to_string());
    folder
}

#[test]
fn each_compiler_is_given_its_own_switch_for_lines() {
    let switches = ["-gline-tables-only", "TRITON_DISABLE_LINE_INFO=0", "FLYDSL_DEBUG_ENABLE_DEBUG_INFO=1"];
    for (symbol, file, expected) in [
        ("_Z1kv", "", [true, false, false]),
        ("k", "/site-packages/triton/language/standard.py", [false, true, false]),
        ("k_0", "/flydsl/kernels/gemm.py", [false, false, true]),
        ("k", "", [true, true, true]),
    ] {
        let folder = mostly_without_lines(symbol, file);
        let finding = report(folder.path())["findings"][0]["message"].to_string();
        let doctor = wavelens(&[&"doctor", &folder.path()]).stdout;
        for text in [&finding, &doctor] {
            assert_eq!(switches.map(|switch| text.contains(switch)), expected, "{text}");
        }
        assert_eq!(doctor.contains("hipcc"), expected[0], "{doctor}");
    }
}

#[test]
fn doctor_finds_rocm_on_the_path_and_misses_its_decoder() {
    let rocm = TempDir::new().unwrap();
    write(&rocm.path().join("bin/rocprofv3"), "");
    write(&rocm.path().join(".info/version"), "7.1.0\n");
    let doctor = || {
        let mut doctor = command();
        doctor.arg("doctor").current_dir(rocm.path()).env_clear().env("PATH", rocm.path().join("bin"));
        String::from_utf8(doctor.output().unwrap().stdout).unwrap()
    };
    let text = doctor();
    assert!(text.contains("ROCm: 7.1.0\n") && text.contains("--att-library-path"), "{text}");
    write(&rocm.path().join("lib/librocprof-trace-decoder.so"), "");
    assert!(!doctor().contains("--att-library-path"));
}

#[test]
fn doctor_says_why_addresses_were_not_derived() {
    let sampled = wavelens(&[&"doctor", &fixture("cases/sampling-calls")]).stdout;
    assert!(sampled.contains("lane addresses: not derived, since that takes a thread trace"), "{sampled}");

    let folder = TempDir::new().unwrap();
    copy(&capture("transpose", "timing", 2), folder.path());
    edit_json(&folder.path().join("occupancy.json"), |launches| {
        launches["events"]["0"] = json!([{ "kind": "event", "time": 13_000, "type": 6 }]);
    });
    let lossy = wavelens(&[&"doctor", &folder.path()]).stdout;
    assert!(lossy.lines().any(|line| line.contains("not derived") && line.contains("lost")), "{lossy}");
}

#[test]
#[ignore = "needs the hardware captures"]
fn doctor_names_counters_and_derived_addresses_and_offers_python_kernels_no_hipcc() {
    let doctor = |set: &str| wavelens(&[&"doctor", &shared("real").join(set)]).stdout;
    let counters = doctor("counters");
    assert!(counters.contains("hardware counters: SQ_") && counters.contains("derived from the code"), "{counters}");
    for set in ["triton-gemm", "flydsl-attention"] {
        assert!(!doctor(set).contains("hipcc"), "{set}");
    }
}

#[test]
fn a_push_of_another_servers_section_keeps_our_settings_and_a_path_map_to_nowhere_warns() {
    let project = Project::new("transpose", &["timing"]);
    let mut editor = Editor::start(&project.root);
    editor.section =
        json!({ "minShare": 60, "findings": { "bank-conflict": false }, "pathMap": { "/build": "absent" } });
    editor.notify("workspace/didChangeConfiguration", json!({ "settings": { "wavelens": editor.section } }));
    editor.until(|editor| editor.hints("transpose.hip").len() == 1);
    editor
        .until(|editor| editor.log.iter().any(|message| message.to_string().contains("absent, which does not exist")));

    editor.notify("workspace/didChangeConfiguration", json!({ "settings": { "clangd": { "path": "clangd" } } }));
    // The server has dealt with the push by the time it has found these.
    project.put_run("transpose", "markers", "out/markers", 7200);
    editor.until_captures(4);
    assert_eq!(editor.hints("transpose.hip").len(), 1);
}
