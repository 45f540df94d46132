//! A pass in rows, and the difference of two.

use std::path::Path;

use expect_test::expect;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::editor::{Editor, Project};
use crate::support::sketch::Sketch;
use crate::support::{files_in, fixture, shared, wavelens};

fn schedule(path: &Path) -> Value {
    wavelens(&[&"schedule", &path, &"--json"]).json()["kernels"][0].take()
}

/// `280 barrier: last wave held up at 0x2230`.
fn rows(schedule: &Value) -> Vec<String> {
    let row = |row: &Value| {
        let [label, note] = ["label", "note"].map(|key| row[key].as_str().unwrap());
        format!("{:.0} {label}: {note}", row["cycles"].as_f64().unwrap()).trim_end_matches(": ").to_owned()
    };
    schedule["rows"].as_array().unwrap().iter().map(row).collect()
}

fn sketch(rows: &[(&str, u64)]) -> TempDir {
    let mut sketch = Sketch { waves: 4, ..Sketch::new("k") };
    for &(text, cycles) in rows {
        sketch.row(text, 1, cycles);
    }
    let folder = TempDir::new().unwrap();
    sketch.write(folder.path(), 1, 1);
    folder
}

#[test]
fn a_pass_is_folded_to_its_loads_waits_barriers_and_matrix_runs() {
    expect![[r#"
        gemm · 6,412 cycles (timing)
          loop at gemm.hip:6 · 98% of the cost · 782 cycles a pass
          address  cycles  line  instructions
           0x1014       4  7     1 global_load_dwordx4  ready after 104
           0x101c     213  8     wait vmcnt(0)          for 0x1014
           0x1020       4  8     1 ds_write_b128
           0x1028      40  9     wait lgkmcnt(0)        for 0x1020
           0x102c     346  9     barrier                last wave held up at 0x101c
           0x1030       4  10    1 ds_read_b128
           0x1038      60  11    wait lgkmcnt(0)        for 0x1030
           0x103c     112  11    4 mfma +3
    "#]]
    .assert_eq(&wavelens(&[&"schedule", &fixture("looped/gemm")]).stdout);
}

/// Seven passes take 3 + 6 × 16 + 3 cycles, and the first 1,500 more.
#[test]
fn one_cold_pass_is_no_cost_of_every_pass() {
    let found = schedule(&fixture("cases/one-cold-pass"));
    assert_eq!(rows(&found), ["3 3 ALU", "99 6 wmma +3"]);
    assert_eq!(found["cycles"], 102.0);
    assert!(found["remarks"][0].as_str().unwrap().contains("at 0x1918, are left out"), "{found}");
}

#[test]
fn a_call_has_the_cycles_of_its_function() {
    let found = schedule(&fixture("cases/loop-with-call/cap"));
    let cycles = |row: &Value| row["cycles"].as_f64().unwrap();
    let all = found["rows"].as_array().unwrap();
    assert_eq!(all.iter().map(cycles).sum::<f64>(), 116.0);
    assert!(all.iter().any(|row| row["kind"] == "call" && cycles(row) > 58.0), "{found}");
}

#[test]
fn a_long_pass_keeps_its_costly_waits_within_about_twenty_rows() {
    let mut steps = [("ds_read_b32 v1, v2", 4), ("s_waitcnt lgkmcnt(0)", 40)].repeat(100);
    steps[101].1 = 900;
    let expected =
        ["2204 51 ds_read_b32, 50 waits", "900 wait lgkmcnt(0): for 0x100", "2160 49 ds_read_b32, 49 waits +1"];
    assert_eq!(rows(&schedule(sketch(&steps).path())), expected);
}

#[test]
fn what_has_no_schedule_says_why() {
    let sampled = wavelens(&[&"schedule", &fixture("cases/sampling-calls")]);
    assert!(sampled.status == 2 && sampled.stderr.contains("these are PC samples"), "{sampled:?}");
    let of_loop = |header: &str| wavelens(&[&"schedule", &fixture("looped/gemm"), &"--loop", &header]);
    assert_eq!(of_loop("0x1014").status, 0);
    assert!(of_loop("0x101c").stderr.contains("No loop has its header at 0x101c"));
}

#[test]
fn a_diff_aligns_rows_by_kind_and_not_by_address() {
    let (load, read, barrier) =
        (("global_load_dword v1, v[2:3], off", 8), ("ds_read_b32 v4, v5", 40), ("s_barrier", 20));
    let old = sketch(&[barrier, read, load, ("s_waitcnt vmcnt(0)", 300), ("v_nop", 100), barrier, ("v_nop", 400)]);
    let new = sketch(&[("v_nop", 4), barrier, load, read, barrier, ("v_nop", 400)]);
    let diff = wavelens(&[&"diff", &old.path(), &new.path(), &"--json"]).json();
    let changes = diff["kernels"][0]["schedule"]["rows"].as_array().unwrap().iter();
    let changes: Vec<Value> = changes.map(|row| json!([row["change"], row["label"]])).collect();
    let expected = json!([["removed", "wait vmcnt(0)"], ["removed", "1 ALU"], ["later", "1 ds_read_b32"]]);
    assert_eq!(json!(changes), expected);
    assert!(wavelens(&[&"diff", &old.path(), &old.path(), &"--json"]).json()["kernels"][0]["schedule"].is_null());
}

#[test]
fn a_diff_has_no_opcode_that_repeats_a_cause_and_no_endless_percentage() {
    let run = |wait, read| {
        sketch(&[
            ("v_nop", 900),
            ("ds_read_b32 v1, v2", read),
            ("s_waitcnt lgkmcnt(0)", wait),
            ("v_add_f32 v0, v0, v0", read),
        ])
    };
    let text = wavelens(&[&"diff", &run(1, 20).path(), &run(2000, 400).path()]).stdout;
    assert!(text.contains("▲over 100×") && text.contains("▲20×") && text.contains("v_add_f32"), "{text}");
    assert!(!text.contains("s_waitcnt") && !text.contains("ds_read_b32"), "{text}");
}

#[test]
fn the_server_gives_the_schedule_of_the_loop_around_a_line() {
    let project = Project::new("reduce", &["packed"]);
    let mut editor = Editor::start(&project.root);
    editor.open("reduce.hip");
    editor.until(|editor| !editor.hints("reduce.hip").is_empty());
    let at = json!({ "textDocument": editor.document("reduce.hip"), "line": 27 });
    let answer = editor.request("wavelens/schedule", at);
    assert_eq!(answer["header"], 0x1ab4, "{answer}");
    assert!(answer["title"].as_str().unwrap().starts_with("loop at reduce.hip:28 · "), "{answer}");
}

/// The figures are those of a separate implementation.
#[test]
#[ignore = "needs the hardware captures"]
fn the_drain_of_ns3_shows_in_its_schedule_and_goes_in_its_diff() {
    let [old, new] = ["ns3", "ns3-fixed"].map(|name| shared("real/triton-stages").join(name));
    let expected = [
        "246 59 ALU",
        "4 wait vmcnt(6) lgkmcnt(0): nothing to retire",
        "280 barrier: last wave held up at 0x2230",
        "34 6 ALU",
        "536 wait vmcnt(0): for the last pass's 0x22cc · needless drain",
        "105 12 ds_read_u8 +10",
        "140 6 buffer_load_dwordx4 lds +26: ready within 1,476",
        "46 4 ds_read_b128 +7",
        "50 wait lgkmcnt(1): for 0x236c",
    ];
    assert_eq!(rows(&schedule(&old))[..9], expected);
    let text = wavelens(&[&"diff", &old, &new]).stdout;
    let text = text.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    for line in [
        "1,856 → 1,518 cycles a pass",
        "4 341 wait vmcnt(6) lgkmcnt(0) · now for accesses 2 passes back",
        "removed 536 wait vmcnt(0) · needless drain",
        "140 286 6 buffer_load_dwordx4 lds +26 → +53",
        "Cured: needless-wait",
    ] {
        assert!(text.contains(line), "{line} in {text}");
    }
    assert!(text.contains("14% → 7% barrier") && !text.contains("Changed most"), "{text}");
}

#[test]
#[ignore = "needs the hardware captures"]
fn a_loop_in_two_files_fits_120_columns() {
    let text = wavelens(&[&"schedule", &shared("real/moe-blockscale")]).stdout;
    assert!(text.lines().all(|line| line.chars().count() <= 120), "{text}");
    assert!(text.contains("a is mfma_preshuffle_pipeline.py, b is moe_blockscale_2stage.py."), "{text}");
    assert!(text.lines().any(|line| line.contains(" b:196 ") && line.contains("barrier")), "{text}");
}

#[test]
#[ignore = "needs the hardware captures"]
fn every_hardware_schedule_is_short_and_adds_up_to_its_pass() {
    let mut checked = 0;
    for run in files_in(&shared("real")) {
        let ran = wavelens(&[&"schedule", &run, &"--json"]);
        if ran.status != 0 {
            continue;
        }
        for kernel in ran.json()["kernels"].as_array().unwrap() {
            let rows = kernel["rows"].as_array().unwrap();
            let sum: f64 = rows.iter().map(|row| row["cycles"].as_f64().unwrap()).sum();
            // The 8-column layout has no idle time, which is up to a sixth of a short kernel.
            let part = sum / kernel["cycles"].as_f64().unwrap();
            assert!(rows.len() <= 22 && (0.8..1.01).contains(&part), "{run:?}: {} rows, {part}", rows.len());
            checked += 1;
        }
    }
    assert!(checked >= 18, "{checked}");
}
