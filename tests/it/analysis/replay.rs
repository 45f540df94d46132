//! What the replay may claim of loops, samples, buffers and conditions. All input is constructed.

use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{fixture, report, wavelens, write};

/// A gfx942 capture of one wave of 64 that took `path` through instructions of 4 bytes from 0x1000 on.
/// A memory instruction takes `memory_cycles`, and any other 4.
fn traced(listing: &str, path: impl IntoIterator<Item = usize>, memory_cycles: u64) -> TempDir {
    let texts: Vec<&str> = listing.lines().map(str::trim).collect();
    let cycles = |row: usize| {
        let is_memory = ["ds_", "global_", "buffer_", "flat_"].iter().any(|name| texts[row].starts_with(name));
        if is_memory { memory_cycles } else { 4 }
    };
    let mut hits = vec![0; texts.len()];
    let mut end = 100;
    let mut steps = Vec::new();
    for row in path {
        hits[row] += 1;
        steps.push([end, 2, 0, cycles(row), row as u64 + 1]);
        end += cycles(row);
    }
    let mut code = vec![json!(["; k", 0, 0, "", 1, 4096, 0, 0, 0, 0])];
    for (row, text) in texts.iter().enumerate() {
        code.push(json!([text, 0, row + 1, "", 1, 4096 + 4 * row, hits[row], hits[row] * cycles(row), 0, 0]));
    }
    let header = "ISA, _, LineNumber, Source, Codeobj, Vaddr, Hit, Latency, Stall, Idle";
    let dispatch = json!({
        "kind": "dispatch", "time": 50, "kernel_id": 1, "kernel_name": "k", "thread_dim_x": 64, "thread_dim_y": 1,
        "thread_dim_z": 1, "entry_point": { "address": 4096, "code_object_id": 1 },
    });
    let launches = [[100, 1, 0, 0, 1, 1, 0, 0, 0, 0, 0], [end, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0]];
    let occupancy = json!({ "0": launches, "dispatches": { "1": "k" }, "events": { "0": [dispatch] } });
    let wave = json!({ "begin": 100, "end": end, "cu": 1, "simd": 0, "slot": 0, "id": 0, "instructions": steps });
    let run = TempDir::new().unwrap();
    write(&run.path().join("1_agent_info.csv"), "Node_Id,Name\n1,gfx942\n");
    for (name, content) in [
        ("code.json", json!({ "code": code, "header": header, "version": "3.1.0" })),
        ("occupancy.json", occupancy),
        ("se0_sm0_sl0_wv0.json", json!({ "name": "SE0", "wave": wave })),
    ] {
        write(&run.path().join("ui_output_agent_1_dispatch_1").join(name), content.to_string());
    }
    run
}

fn straight(listing: &str, memory_cycles: u64) -> TempDir {
    traced(listing, 0..listing.lines().count(), memory_cycles)
}

fn accesses(path: &Path) -> Vec<Value> {
    report(path)["captures"][0]["derived_accesses"].as_array().unwrap().clone()
}

fn lanes(path: &Path, address: &str) -> String {
    wavelens(&[&"instructions", &path, &"--lanes", &address]).stdout.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_both_are_contiguous(path: &Path, executions: usize) {
    let found = accesses(path);
    let found: Vec<Value> = found.iter().map(|it| json!([it["known"], it["stride"], it["executions"]])).collect();
    assert_eq!(found, vec![json!(["exact", 4, executions]); 2]);
}

#[test]
fn a_grid_stride_loop_is_contiguous_for_any_number_of_passes() {
    assert_both_are_contiguous(&fixture("cases/grid-stride-loop-unknown"), 8);
    // After clang's code for `for (size_t i = id; i < n; i += step) if (x[i] > 0) y[i] = x[i];`.
    let listing = "s_load_dwordx8 s[4:11], s[0:1], 0x0
        s_lshl_b64 s[0:1], s[2:3], 6
        v_mov_b32_e32 v1, 0
        v_lshl_add_u64 v[2:3], s[0:1], 0, v[0:1]
        v_cmp_gt_u64_e32 vcc, s[8:9], v[2:3]
        s_and_saveexec_b64 s[0:1], vcc
        s_mov_b64 s[2:3], 0
        v_lshl_add_u64 v[4:5], v[2:3], 2, s[6:7]
        global_load_dword v4, v[4:5], off
        v_cmp_lt_f32_e32 vcc, 0, v4
        s_and_saveexec_b64 s[12:13], vcc
        s_cbranch_execz 2
        v_lshl_add_u64 v[6:7], v[2:3], 2, s[4:5]
        global_store_dword v[6:7], v4, off
        s_or_b64 exec, exec, s[12:13]
        v_lshl_add_u64 v[2:3], v[2:3], 0, s[10:11]
        v_cmp_le_u64_e32 vcc, s[8:9], v[2:3]
        s_or_b64 s[2:3], vcc, s[2:3]
        s_andn2_b64 exec, exec, s[2:3]
        s_cbranch_execnz 65523
        s_endpgm";
    for passes in [1, 3, 9, 200] {
        let path = (0..7).chain((0..passes).flat_map(|_| 7..20)).chain([20]);
        assert_both_are_contiguous(traced(listing, path, 4).path(), passes);
    }
}

#[test]
fn a_conflict_in_late_passes_is_found() {
    let found = accesses(&fixture("cases/first-64-executions"));
    let read = found.iter().find(|access| access["instruction"] == "ds_read_b32").unwrap();
    // In each of 64 passes, both halves of the wave take 32 cycles for one.
    assert_eq!(read["lds"], json!({ "degree": 32, "extra": 64 * 2 * 31 }));
}

#[test]
fn the_scalar_offset_counts_toward_the_end_of_a_buffer() {
    let text = lanes(&fixture("cases/soffset-bounds"), "0x1028");
    assert!(text.to_lowercase().contains("one lane is active") && !text.contains("Uncoalesced"), "{text}");
    // Lanes that are out by their own offset stay out, whatever the scalar offset is.
    let listing = "s_mov_b32 s5, 0
        s_movk_i32 s6, 0x80
        s_mov_b32 s7, 0x20000
        v_lshlrev_b32_e32 v1, 7, v0
        buffer_load_dword v2, v1, s[4:7], s8 offen
        s_endpgm";
    let text = lanes(straight(listing, 4).path(), "0x1010");
    assert!(text.to_lowercase().contains("one lane is active") && text.contains("large enough"), "{text}");
}

/// The severity and the message of each finding with this code.
fn findings(path: &Path, code: &str) -> Vec<String> {
    let found = report(path);
    let all = found["findings"].as_array().unwrap().iter().filter(|finding| finding["code"] == code);
    all.map(|it| format!("{}: {}", it["severity"].as_str().unwrap(), it["message"].as_str().unwrap())).collect()
}

#[track_caller]
fn assert_one_finding(path: &Path, code: &str, parts: &[&str]) {
    let found = findings(path, code);
    assert!(found.len() == 1 && parts.iter().all(|part| found[0].contains(part)), "{found:?}");
}

fn gate(path: &Path, code: &str) -> i32 {
    wavelens(&[&"report", &path, &"--deny", &code]).status
}

#[test]
fn a_path_past_the_cap_proves_no_access_clean() {
    // The lanes are contiguous in all but the last pass, which has a stride of 128 B.
    let listing = format!(
        "v_lshlrev_b32_e32 v1, 2, v0
         {}ds_read_b32 v2, v1
         global_load_dword v3, v1, s[2:3]
         s_cbranch_scc1 65033
         s_cbranch_vccz 2
         v_lshlrev_b32_e32 v1, 7, v0
         s_branch 65030
         s_endpgm",
        "s_cmp_eq_u32 s8, s9\n".repeat(500)
    );
    let run = |passes| {
        let path = [0].into_iter().chain((0..passes).flat_map(|_| 1..504)).chain(504..507).chain(1..505).chain([507]);
        traced(&listing, path, 4)
    };
    assert_eq!(accesses(run(2).path())[0]["lds"]["degree"], 32);
    let long = run(200);
    let listed = wavelens(&[&"instructions", &long.path()]).stdout;
    let text = [lanes(long.path(), "0x17d4"), lanes(long.path(), "0x17d8"), listed].concat().to_lowercase();
    assert!(text.contains("no conflict in a sample") && text.contains("no waste in a sample"), "{text}");
    assert!(!text.contains("conflict-free") && !text.contains("coalesced"), "{text}");
    assert_eq!(gate(long.path(), "bank-conflict"), 3);
}

#[test]
fn a_flat_access_is_not_taken_for_global_where_the_kernel_points_into_lds() {
    let case = fixture("cases/volatile-shared-as-global");
    let known: Vec<Value> = accesses(&case).iter().map(|it| json!([it["instruction"], it["known"]])).collect();
    let expected = [
        ["global_load_dword", "exact"],
        ["flat_store_dword", "unknown"],
        ["flat_load_dword", "unknown"],
        ["global_store_dword", "exact"],
    ];
    assert_eq!(json!(known), json!(expected));
    let text = wavelens(&[&"report", &case]).stdout;
    assert!(!text.contains("strided"), "{text}");
    assert_eq!(gate(&case, "bank-conflict"), 3);
}

#[test]
fn a_conflict_behind_a_bounds_check_is_a_finding_that_holds_its_condition() {
    let parts = ["information: 32-way", "if all lanes pass the test at k.hip:9", "4 B after every 128 B"];
    assert_one_finding(&fixture("cases/bounds-check-hides-conflict"), "bank-conflict", &parts);
}

#[test]
fn the_store_of_the_naive_transpose_is_a_finding_that_holds_its_condition() {
    let parts = ["information: Uncoalesced global store", "if its run-time stride", "4 × (the 4th argument)"];
    assert_one_finding(&fixture("transpose/traces/timing"), "uncoalesced", &parts);
}

#[test]
fn a_flaw_under_any_condition_is_a_finding_only_when_it_takes_a_tenth_of_the_kernel() {
    let guard = "v_cmp_gt_u32_e32 vcc, s8, v0";
    let store = "global_store_dword v1, v0, s[2:3]";
    let scaled = "v_mul_lo_u32 v1, v0, s8";
    for (code, lines, condition) in [
        ("uncoalesced", &[guard, "s_and_saveexec_b64 s[4:5], vcc", store][..], "all lanes pass the test at 0x1008"),
        ("uncoalesced", &[guard, "v_cndmask_b32_e32 v1, 0, v1, vcc", store], "every lane passes its bounds check"),
        ("uncoalesced", &["buffer_store_dword v0, v1, s[4:7], 0 offen"], "the lanes lie within the buffer"),
        ("uncoalesced", &["flat_store_dword v[1:2], v0"], "the pointer leads to global memory"),
        ("uncoalesced", &[scaled, store], "its run-time stride is 64 B or more"),
        ("bank-conflict", &[scaled, "ds_write_b32 v1, v0"], "its run-time stride is a multiple of 128 B"),
    ] {
        // The other instructions take about 400 cycles.
        let rest = "s_mov_b32 s9, 0\n".repeat(96);
        let listing = format!("v_lshlrev_b32_e32 v1, 7, v0\n{}\n{rest}s_endpgm", lines.join("\n"));
        assert_one_finding(straight(&listing, 48).path(), code, &["information", &format!("if {condition}:")]);
        assert_eq!(findings(straight(&listing, 40).path(), code), [""; 0], "{condition}");
    }
}

#[test]
fn what_no_value_would_make_a_flaw_is_no_finding() {
    for (code, listing) in [
        // Even and odd lanes each walk along an array of their own.
        (
            "uncoalesced",
            "v_and_b32_e32 v1, 1, v0
             v_mul_lo_u32 v1, v1, s8
             v_lshrrev_b32_e32 v2, 1, v0
             v_lshl_add_u32 v1, v2, 2, v1
             global_store_dword v1, v0, s[2:3]",
        ),
        // One lane acts for the wave.
        (
            "bank-conflict",
            "v_cmp_eq_u32_e32 vcc, s8, v0
             s_and_saveexec_b64 s[4:5], vcc
             v_lshlrev_b32_e32 v1, 7, v0
             ds_write_b32 v1, v0",
        ),
    ] {
        assert_eq!(findings(straight(&format!("{listing}\ns_endpgm"), 400).path(), code), [""; 0]);
    }
}
