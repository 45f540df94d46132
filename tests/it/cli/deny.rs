//! `report --deny` never passes in silence for want of evidence.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::marker_capture::{Constructed, lds_block, slot};
use crate::support::{capture, copy, edit_json, files_in, fixture, report, shared, stats_table, wavelens, write};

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
        assert_eq!(ran.status, 3, "{ran:?}");
        assert_eq!(wavelens(&[&"report", &table, &"--deny", &code, &"--allow-unchecked"]).status, 0);
        assert!(ran.stderr.contains(&format!("{code} was not checked")) && ran.stderr.contains(reason), "{ran:?}");
    }
    // The table has lines, and shows that no scratch instruction ran.
    for code in ["no-line-info", "coarse-line-info", "register-spill"] {
        assert_eq!(wavelens(&[&"report", &table, &"--deny", &code]).stderr, "", "{code}");
    }
}

fn copy_of(run: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    copy(&fixture(run), folder.path());
    folder
}

#[test]
fn an_unreadable_capture_fails_the_gate_unless_that_is_allowed() {
    let run = copy_of("transpose-padded/traces/timing");
    let deny = |code: &str, option: &str| wavelens(&[&"report", &run.path(), &"--deny", &code, &option]);
    assert_eq!(deny("bank-conflict", "--json").status, 0);
    let broken = crate::support::capture_in(run.path(), 1);
    fs::remove_file(stats_table(&broken)).unwrap();
    write(&broken.join("code.json"), "{\"code\": [[");
    for option in ["--json", "--kernel=tiled"] {
        let ran = deny("bank-conflict", option);
        assert!(ran.status == 3 && ran.stderr.contains("Nothing was checked in"), "{ran:?}");
    }
    assert_eq!(deny("bank-conflict", "--allow-unchecked").status, 0);
    assert_eq!(deny("hot-line", "--allow-unchecked").status, 1);
    assert_eq!(wavelens(&[&"report", &run.path()]).status, 0);
}

#[test]
fn a_damaged_wave_file_leaves_waits_unchecked() {
    let run = copy_of("looped/gemm-prefetch");
    let deny = || wavelens(&[&"report", &run.path(), &"--deny", &"barrier-wait"]);
    assert_eq!(deny().status, 0);
    let mut files = files_in(run.path());
    while !files[0].ends_with("se0_sm0_sl0_wv0.json") {
        let first = files.remove(0);
        files.extend(first.is_dir().then(|| files_in(&first)).into_iter().flatten());
    }
    write(&files[0], "{");
    let ran = deny();
    assert!(ran.status == 3 && ran.stderr.contains("files could not be used"), "{ran:?}");
}

#[test]
fn an_address_run_without_its_addresses_vouches_for_nothing() {
    let run = copy_of("transpose/traces/addresses");
    let tiled = crate::support::capture_in(run.path(), 2);
    files_in(&tiled)
        .iter()
        .filter(|path| path.to_string_lossy().contains("shaderdata_"))
        .for_each(|path| fs::remove_file(path).unwrap());
    edit_json(&tiled.join("filenames.json"), |index| index["shaderdata_filenames"] = Value::Null);
    let ran = wavelens(&[&"report", &run.path(), &"--deny", &"bank-conflict"]);
    assert!(ran.status == 3 && ran.stderr.contains("bank-conflict was not checked in transpose_tiled"), "{ran:?}");
}

#[test]
fn recorded_lds_addresses_do_not_vouch_for_global_accesses() {
    let mut built = Constructed::with("W:32\nP:1:addr_trace_lds_load@k.hip:3");
    let block = "s_mov_b32 m0, 4\ns_ttracedata\ns_mov_b32 m0, exec_lo\ns_ttracedata\nv_readlane_b32 s1, v0, s0\n\
                 s_mov_b32 m0, s1\ns_ttracedata\ns_cbranch_scc1 65532";
    let accesses = "ds_load_b32 v1, v0 | /w/k.hip:3\nglobal_load_b32 v2, v[2:3], off | /w/k.hip:3";
    built.code(&format!("{block}\n{accesses}\ns_endpgm | /w/k.hip:3")).source("k.hip", &"work();\n".repeat(3));
    let at = slot(0, 1, 0, 0);
    built.wave(at, 0, 100, &[]).burst(at, 10, &lds_block(1, u32::MAX, |lane| 4 * lane));
    let written = built.write();
    let deny = |code: &str| wavelens(&[&"report", &written.path, &"--deny", &code]);
    assert_eq!(deny("bank-conflict").status, 0, "{:?}", deny("bank-conflict"));
    assert_eq!(deny("uncoalesced").status, 3);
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
