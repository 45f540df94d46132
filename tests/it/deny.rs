//! `report --deny` never passes in silence for want of evidence.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{capture, copy, edit_json, report, shared, stats_table, wavelens};

fn findings<'a>(report: &'a Value, code: &str) -> Vec<&'a Value> {
    report["findings"].as_array().unwrap().iter().filter(|finding| finding["code"] == code).collect()
}

#[test]
fn without_lines_a_memory_wait_sits_on_its_load() {
    let folder = TempDir::new().unwrap();
    copy(&capture("transpose", "timing", 2), folder.path());
    let with_lines = report(folder.path());
    let address = findings(&with_lines, "memory-wait")[0]["vaddr"].as_u64().unwrap();
    edit_json(&folder.path().join("code.json"), |code| {
        for row in code["code"].as_array_mut().unwrap().iter_mut().skip(1) {
            row[3] = json!("");
        }
    });
    let without = report(folder.path());
    let found = findings(&without, "memory-wait");
    assert!(found.iter().any(|it| it["vaddr"] == address && it["line"].is_null()), "{found:?}");
    let ran = wavelens(&[&"report", &folder.path(), &"--deny", &"memory-wait", &"--deny", &"hot-line"]);
    assert_eq!(ran.status, 1);
    assert!(ran.stderr.contains(&format!("denied: memory-wait at {address:#x} in transpose_tiled")), "{ran:?}");
    assert!(ran.stderr.contains("hot-line was not checked in transpose_tiled"), "{ran:?}");
}

#[test]
fn each_code_that_lacks_its_evidence_says_why() {
    let folder = TempDir::new().unwrap();
    let table = folder.path().join("stats_ui_output_agent_1_dispatch_2.csv");
    fs::copy(stats_table(&capture("transpose", "timing", 2)), &table).unwrap();
    for (code, reason) in [
        ("memory-wait", "no wave files"),
        ("unbalanced-scope", "no markers"),
        ("partial-trace", "does not list its waves"),
        ("stale-source", "source file was not found"),
        ("bank-conflict", "not known for every access"),
    ] {
        let ran = wavelens(&[&"report", &table, &"--deny", &code]);
        assert_eq!(ran.status, 0, "{ran:?}");
        assert!(ran.stderr.contains(&format!("{code} was not checked")) && ran.stderr.contains(reason), "{ran:?}");
    }
    // The table has lines, and shows that no scratch instruction ran.
    for code in ["no-line-info", "coarse-line-info", "register-spill"] {
        assert_eq!(wavelens(&[&"report", &table, &"--deny", &code]).stderr, "", "{code}");
    }
}

#[test]
#[ignore = "needs the hardware captures"]
fn a_triton_kernel_without_lines_fails_on_its_costliest_wait() {
    let set = shared("real/triton-tiles/bn128-no-lines");
    assert_eq!(wavelens(&[&"report", &set, &"--deny", &"memory-wait"]).status, 1);
    let found = report(&set);
    let wait = findings(&found, "memory-wait")[0];
    assert_eq!(wait["vaddr"], 0x247c);
    assert!(wait["message"].as_str().unwrap().contains("0x2338"), "{wait}");
}
