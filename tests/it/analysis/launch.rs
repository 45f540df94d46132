//! A kernel's launch: where it is read from, what it settles, and what is claimed without it.

mod dispatch;
mod hardware;

use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use self::dispatch::Dispatch;
use crate::support::editor::Editor;
use crate::support::{command, copy, edit_json, fixture, report, wavelens, write};

/// Lanes 16 apart share a bank, so it takes a row of 17 to conflict.
const EVERY_OTHER_WORD: &str = "v_lshlrev_b32_e32 v1, 3, v0\nds_read_b32 v2, v1";

/// Reads `tile[y][x]` of floats, whose rows are `pitch` long.
fn tile(pitch: u32) -> String {
    format!(
        "v_and_b32_e32 v1, 0x3ff, v0\nv_bfe_u32 v2, v0, 10, 10\nv_mad_u32_u24 v1, v2, {pitch}, v1\n\
         v_lshlrev_b32_e32 v1, 2, v1\nds_read_b32 v2, v1"
    )
}

fn summary(report: &Value) -> &Value {
    &report["captures"][0]["summaries"][0]
}

fn site(report: &Value) -> &Value {
    &report["captures"][0]["derived_accesses"][0]
}

fn has_conflict(report: &Value) -> bool {
    report["findings"].as_array().unwrap().iter().any(|finding| finding["code"] == "bank-conflict")
}

fn with_workgroup(path: &Path, shape: &str) -> Value {
    wavelens(&[&"report", &path, &"--json", &"--workgroup", &shape]).json()
}

#[test]
fn a_recorded_launch_gives_the_true_verdict_and_an_unrecorded_one_no_false_one() {
    // LDS serves 32 lanes at a time from 32 banks. In rows of 32 words, the rows that share those lanes collide.
    for (code, size, degree) in [
        (EVERY_OTHER_WORD.to_owned(), [16, 1], 1),
        (EVERY_OTHER_WORD.to_owned(), [32, 1], 2),
        (tile(18), [18, 18], 1),
        (tile(32), [18, 18], 2),
        (tile(20), [20, 20], 1),
        (tile(32), [20, 20], 2),
    ] {
        let dispatch = Dispatch::new(&code, size);
        let recorded = report(dispatch.write(true).path());
        assert_eq!(summary(&recorded)["launch"]["workgroup"], json!([size[0], size[1], 1]));
        assert_eq!(summary(&recorded)["launch"]["source"], "raw-trace");
        assert_eq!(site(&recorded)["lds"]["degree"], degree, "{size:?}");
        assert_eq!(has_conflict(&recorded), degree > 1, "{size:?}");

        let run = dispatch.write(false);
        let unrecorded = report(run.path());
        assert_eq!(summary(&unrecorded)["launch"]["workgroup"], Value::Null);
        assert!(!has_conflict(&unrecorded), "{size:?}");
        assert_eq!(site(&unrecorded)["known"], if size[1] == 1 { "exact" } else { "unknown" });
        assert_eq!(unrecorded["problems"], json!([]));
        let text = wavelens(&[&"report", &run.path(), &"--details"]).stdout;
        assert!(text.contains("--workgroup") && text.contains("2-way conflict?") == (size[1] == 1), "{text}");

        let given = with_workgroup(run.path(), &format!("{},{}", size[0], size[1]));
        assert_eq!((&site(&given)["lds"], has_conflict(&given)), (&site(&recorded)["lds"], degree > 1));
    }
}

#[test]
fn a_flaw_that_a_whole_wave_shows_needs_no_recorded_launch() {
    assert!(has_conflict(&report(Dispatch::new(EVERY_OTHER_WORD, [80, 1]).write(false).path())));
}

#[test]
fn the_record_outranks_the_user_and_a_shape_that_cannot_be_is_refused() {
    let dispatch = Dispatch::new(&tile(18), [18, 18]);
    let recorded = with_workgroup(dispatch.write(true).path(), "32,8");
    assert_eq!(summary(&recorded)["launch"]["workgroup"], json!([18, 18, 1]));

    let too_large = with_workgroup(dispatch.write(false).path(), "32,32");
    assert_eq!(summary(&too_large)["launch"]["workgroup"], Value::Null);
    assert!(too_large["problems"].to_string().contains("takes 16 waves"), "{too_large}");
    assert_eq!(wavelens(&[&"report", &".", &"--workgroup", &"0"]).status, 2);
}

#[test]
fn a_bad_raw_file_costs_only_the_launch() {
    let dispatch = Dispatch::new(&tile(32), [20, 20]);
    let run = dispatch.write(false);
    let without = report(run.path());
    let whole = dispatch.raw_trace();
    for bytes in [&whole[..5], &whole[..40], &b"version https://git-lfs.github.com/spec/v1\n"[..], &[0xff; 999]] {
        write(&run.path().join(Dispatch::RAW_FILE), bytes);
        assert_eq!(report(run.path()), without);
    }
}

#[test]
fn the_launch_gives_the_allocation_without_a_code_object() {
    let run = Dispatch { lds_blocks: 60, ..Dispatch::new(EVERY_OTHER_WORD, [256, 1]) }.write(true);
    let found = report(run.path());
    let launch = json!({ "workgroup": [256, 1, 1], "lds_bytes": 30_720, "vgprs": 24, "source": "raw-trace" });
    assert_eq!((&summary(&found)["launch"], &summary(&found)["vgprs"]), (&launch, &json!(24)));
    // Two such workgroups fit in 64 KiB, and each puts one wave on a SIMD.
    assert!(wavelens(&[&"report", &run.path(), &"--details"]).stdout.contains("Up to 2 of 8 waves"));
}

#[test]
fn dispatches_that_differ_state_nothing() {
    let run = Dispatch::new(&tile(32), [20, 20]).write(true);
    edit_json(&run.path().join(Dispatch::CAPTURE).join("occupancy.json"), |occupancy| {
        let event = |time, y, lds| {
            json!({ "kind": "dispatch", "time": time, "kernel_id": 1, "vgprs": 24, "lds_size": lds,
                    "thread_dim_x": 20, "thread_dim_y": y, "thread_dim_z": 1 })
        };
        occupancy["events"] = json!({ "0": [event(1, 20, 1024), event(2, 10, 2048)] });
    });
    let found = with_workgroup(run.path(), "20,20");
    assert_eq!(summary(&found)["launch"], json!({ "workgroup": null, "lds_bytes": null, "vgprs": 24, "source": null }));
    assert_eq!((&summary(&found)["lds_bytes"], &site(&found)["known"]), (&Value::Null, &json!("unknown")));
}

#[test]
fn a_preloaded_argument_makes_a_stride_exact() {
    let code = "v_mul_lo_u32 v1, v0, s4\nglobal_load_dword v2, v1, s[2:3]";
    let dispatch = Dispatch { arguments: vec![0x2000_0000, 0x7fc0, 4096, 0], ..Dispatch::new(code, [128, 1]) };
    assert_eq!(site(&report(dispatch.write(false).path()))["known"], "symbolic");
    let found = report(dispatch.write(true).path());
    assert_eq!((&site(&found)["known"], &site(&found)["stride"]), (&json!("exact"), &json!(4096)));
}

#[test]
fn a_preloaded_pointer_makes_alignment_exact() {
    let cost = |pointer: u32, is_recorded| {
        let code = "v_lshlrev_b32_e32 v1, 2, v0\nglobal_load_dword v2, v1, s[2:3]";
        let dispatch = Dispatch { arguments: vec![pointer, 0x7fc0, 0, 0], ..Dispatch::new(code, [128, 1]) };
        let found = report(dispatch.write(is_recorded).path());
        (site(&found)["global"]["requests"].as_u64().unwrap(), found["findings"].to_string().contains("misaligned"))
    };
    // Each of four waves reads 256 B, in blocks of 128.
    assert_eq!([cost(0x2000_0000, true), cost(0x2000_0002, true)], [(4 * 2, false), (4 * 3, true)]);
    assert_eq!(cost(0x2000_0002, false), (4 * 2, false));
}

#[test]
fn ids_that_are_used_unmasked_are_x_alone() {
    // The mask keeps bits that would be y's, in a kernel that had asked for y.
    let code = "v_bfe_u32 v6, v0, 3, 27\nv_and_b32_e32 v7, 0x1f80, v6\nv_lshlrev_b32_e32 v1, 7, v6\nds_read_b32 v2, v1";
    let found = report(Dispatch::new(code, [256, 1]).write(false).path());
    assert_eq!((&site(&found)["lds"]["degree"], has_conflict(&found)), (&json!(4), true));
}

#[test]
fn rows_of_1024_keep_their_y_with_and_without_the_descriptor() {
    for width in ["w1024", "w2048"] {
        let run = TempDir::new().unwrap();
        copy(&fixture("cases/row-1024-loses-y").join(width), run.path());
        for _ in 0..2 {
            let found = report(run.path());
            // A wave holds 16 rows of four floats.
            assert_eq!([&site(&found)["global"]["requests"], &site(&found)["global"]["ideal"]], [16, 2], "{width}");
            std::fs::remove_file(run.path().join("1_gfx942_code_object_id_1.out")).ok();
        }
    }
}

#[test]
fn no_conflict_is_raised_among_lanes_that_may_not_exist() {
    let halo = fixture("cases/workgroup-not-whole-waves");
    assert!(!has_conflict(&report(&halo)));
    assert!(!wavelens(&[&"report", &halo]).stdout.contains("only shape"));
    let half_wave = report(&fixture("cases/half-wave-workgroup"));
    assert_eq!((&site(&half_wave)["lds"]["degree"], has_conflict(&half_wave)), (&json!(1), false));
}

#[test]
fn a_line_asks_for_the_shape_and_the_setting_gives_it() {
    let case = fixture("cases/workgroup-unrecorded");
    let text = wavelens(&[&"annotate", &case]).stdout;
    assert!(text.contains("needs the workgroup's shape"), "{text}");
    let given = with_workgroup(&case, "32,8");
    assert!(given["findings"].to_string().contains("32-way"), "{given}");
    // Eight waves read four times, and each half of a read takes 31 cycles too many.
    assert_eq!(summary(&given)["lds"]["extra"], 8 * 4 * 2 * 31);

    let mut editor = Editor::start(&case);
    editor.open("k.hip");
    editor.until_hint("k.hip", 9, "needs the workgroup's shape");
    let settings = json!({ "wavelens": { "workgroups": { "k": [32, 8] } } });
    editor.notify("workspace/didChangeConfiguration", json!({ "settings": settings }));
    editor.until_hint("k.hip", 9, "32-way");

    let mut server = command();
    server.args(["serve", "--workgroup", "32,8"]);
    let mut editor = Editor::spawn(server, &case, json!({}));
    editor.open("k.hip");
    editor.until_hint("k.hip", 9, "32-way");
}
