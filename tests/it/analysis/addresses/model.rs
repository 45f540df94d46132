//! The hardware's rules and the cures, from a capture to the words of its findings.

use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{capture_in, copy, edit_json, fixture, read_json, report, shared, wavelens};

fn messages<'a>(report: &'a Value, code: &str) -> Vec<&'a str> {
    let findings = report["findings"].as_array().unwrap().iter().filter(|finding| finding["code"] == code);
    findings.map(|finding| finding["message"].as_str().unwrap()).collect()
}

#[track_caller]
fn assert_one(report: &Value, code: &str, part: &str) {
    let found = messages(report, code);
    assert!(matches!(found[..], [only] if only.contains(part)), "{found:?}");
}

fn lds(report: &Value) -> &Value {
    &report["captures"][0]["summaries"][0]["lds"]
}

fn lanes(path: &Path, vaddr: &str) -> String {
    wavelens(&[&"instructions", &path, &"--lanes", &vaddr]).stdout.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The report on a copy of a case in which some text of the instructions is replaced.
fn with_replaced(case: &str, replacements: &[(&str, &str)]) -> Value {
    let run = TempDir::new().unwrap();
    copy(&fixture("cases").join(case).join("traces"), run.path());
    edit_json(&capture_in(run.path(), 1).join("code.json"), |code| {
        let mut text = code.to_string();
        for (old, new) in replacements {
            assert!(text.contains(old), "{old}");
            text = text.replace(old, new);
        }
        *code = serde_json::from_str(&text).unwrap();
    });
    report(run.path())
}

#[test]
fn a_misaligned_read_is_no_bank_conflict() {
    let found = report(&fixture("cases/misaligned-as-conflict"));
    assert_one(&found, "misaligned", "takes 64 cycles instead of 4");
    assert_eq!(messages(&found, "bank-conflict"), [""; 0]);
    assert_eq!(*lds(&found), json!({ "busy": 8 * 64, "extra": 0, "cu_time": 692, "complete": true }));
}

#[test]
fn a_misalignment_of_unpublished_cost_leaves_a_lower_bound() {
    let found = with_replaced("misaligned-as-conflict", &[("ds_read_b128 v[2:5]", "ds_read_b64 v[2:3]")]);
    assert_one(&found, "misaligned", "past a multiple of 8 B. ");
    assert_eq!(json!([lds(&found)["extra"], lds(&found)["complete"]]), json!([0, false]));
}

#[test]
fn aligned_copies_of_an_access_are_not_counted_as_misaligned() {
    // Rows of 1,056 B are aligned, so that only the two reads with these offsets are not.
    let edits = [("0x404", "0x420"), ("offset:128", "offset:132"), ("offset:256", "offset:260")];
    let found = with_replaced("misaligned-as-conflict", &edits);
    assert_one(&found, "misaligned", "2 instructions like");
}

#[test]
fn on_rdna_the_untraced_simds_use_lds_too() {
    let case = fixture("cases/rdna-lds-one-simd");
    let found = report(&case);
    // 16 waves make 4 reads of 2 cycles each, on two CUs that hold waves for 4 × 76 cycles.
    assert_eq!(*lds(&found), json!({ "busy": 128, "extra": 64, "cu_time": 608, "complete": true }));
    assert_one(&found, "bank-conflict", "LDS busy 11% of the time");
    assert!(wavelens(&[&"report", &case]).stdout.contains("warning[bank-conflict]"));

    let run = TempDir::new().unwrap();
    copy(&case.join("traces"), run.path());
    std::fs::remove_file(capture_in(run.path(), 1).join("occupancy.json")).unwrap();
    assert_eq!(*lds(&report(run.path())), json!({ "busy": 32, "extra": 16, "cu_time": 304, "complete": false }));
}

#[test]
#[ignore = "needs hardware captures"]
fn rdna_gets_the_lds_cycles_that_the_hardware_counted() {
    for (target, set, wgps) in [("gfx1201", "half-wave", 2), ("gfx1201", "barrier", 1), ("gfx1100", "barrier", 1)] {
        let set = shared(&format!("rdna/{target}-{set}"));
        let counters = read_json(&set.join("counters.json"));
        let of_a_wgp = counters["SQC_LDS_IDX_ACTIVE"].as_array().unwrap().iter().filter_map(Value::as_u64).max();
        let found = wavelens(&[&"report", &set, &"--json", &"--target", &target]).json();
        assert_eq!(lds(&found)["busy"], wgps * of_a_wgp.unwrap(), "{}", set.display());
    }
}

#[test]
fn the_pieces_of_a_struct_are_judged_as_one() {
    let case = fixture("cases/whole-struct-called-unused");
    let found = report(&case);
    assert_eq!(messages(&found, "uncoalesced"), [""; 0]);
    // Four waves write 64 × 32 B each, in requests of 64 B.
    let text = lanes(&case, "0x1684");
    for part in ["Coalesced global store", "and 2 more · 32 B", "128 requests (ideal)"] {
        assert!(text.contains(part), "{part}: {text}");
    }
    let last = found["captures"][0]["derived_accesses"].as_array().unwrap().last().unwrap();
    assert_eq!(last["global"], json!({ "requests": 128, "ideal": 32 }));
}

#[test]
fn a_cure_does_not_call_the_stride_a_row() {
    let before = report(&fixture("cases/cure-names-no-row/before"));
    assert_one(&before, "bank-conflict", "padding of 16 B after every 512 B removes it");
    // composable_kernel's slides count 112 conflict cycles for each wave of this transpose on gfx942.
    assert_eq!(lds(&before)["extra"], 4 * 112);
    assert_one(&before, "bank-conflict", "conflict (derived):");
    let padded = report(&fixture("cases/cure-names-no-row/padded"));
    assert!(messages(&padded, "bank-conflict")[0].contains("padding of 16 B after every 640 B removes it"));
}

#[test]
#[ignore = "needs hardware captures"]
fn a_cure_is_claimed_for_the_instructions_that_it_was_checked_on() {
    let found = report(&shared("real/flydsl-same-code/before"));
    assert_one(&found, "bank-conflict", "removes it from 64 of the instructions");
    assert_one(&found, "bank-conflict", "96 instructions like");
}

#[test]
fn a_wait_finding_counts_one_kind_of_operation() {
    // The line's load causes 200 of a wave's 856 cycles, and its LDS write 48 more.
    let found = report(&fixture("cases/cure-names-no-row/before"));
    assert_one(&found, "memory-wait", "Waiting for this global load takes 23%");
}

#[test]
#[ignore = "needs hardware captures"]
fn lds_operations_are_not_counted_as_global_loads() {
    let found = report(&shared("real/triton-tiles/bn64"));
    assert!(messages(&found, "memory-wait")[0].contains("this line's 8 global loads"), "{}", found["findings"]);
}
