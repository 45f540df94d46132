//! The table and the bound, on constructed captures whose figures follow by arithmetic.

mod hardware;

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::sketch::Sketch;
use crate::support::{capture, copy, edit_json, fixture, report, wavelens, write};

const ADD: &str = "v_add_f32_e32 v1, v1, v1";
const LOAD: &str = "global_load_dwordx4 v[4:7], v0, s[0:1]";
const STORE: &str = "global_store_dword v0, v1, s[0:1]";
const DRAIN: &str = "s_waitcnt vmcnt(0)";

/// One wave that runs each instruction some times for some cycles, and then sleeps until it has lived 1,000.
fn sketch(rows: &[(&str, usize, u64)]) -> Sketch {
    let mut sketch = Sketch::new("k");
    let mut left = 996;
    for (line, &(text, times, cycles)) in (10..).zip(rows) {
        for _ in 0..times {
            sketch.row(text, line, cycles);
            left -= cycles;
        }
    }
    sketch.row("s_sleep 1", 9, left);
    sketch
}

fn summary(path: &Path, target: &str) -> Value {
    let ran = match target {
        "" => wavelens(&[&"report", &path, &"--json"]),
        _ => wavelens(&[&"report", &path, &"--json", &"--target", &target]),
    };
    let summary = ran.json()["captures"][0]["summaries"][0].clone();
    let mut rows = summary["utilization"].as_object().unwrap().values().filter_map(Value::as_f64);
    assert!(rows.all(|share| (0.0..=1.0).contains(&share)), "{summary}");
    let text = summary["bound"]["text"].as_str().unwrap_or("");
    assert!(text.split_whitespace().count() <= 35, "{text}");
    summary
}

fn judged(sketch: &Sketch) -> Value {
    summary(&sketch.write(TempDir::new().unwrap().path(), 1, 1), "gfx942")
}

fn id(rows: &[(&str, usize, u64)]) -> Value {
    judged(&sketch(rows))["bound"]["id"].clone()
}

fn text(rows: &[(&str, usize, u64)]) -> Value {
    judged(&sketch(rows))["bound"]["text"].clone()
}

#[test]
fn each_row_is_its_cycles_over_the_time() {
    let rows = [
        (ADD, 10, 4),
        ("v_exp_f32_e32 v1, v1", 5, 8),
        ("v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], 0", 2, 32),
        ("s_add_i32 s4, s4, 1", 7, 4),
        ("ds_write_b128 v9, v[4:7]", 3, 4),
        (LOAD, 2, 4),
        (DRAIN, 1, 500),
    ];
    let mut sketch = sketch(&rows);
    sketch.launches =
        vec![(0, 1000), (0, 1000), (0, 1000), (500, 1000), (0, 500), (0, 1000), (0, 1000), (0, 1000), (0, 200)];
    let in_flight = (1024.0 * 504.0 + 1024.0 * 500.0) / 32768.0 / 1000.0;
    let expected = json!({
        "cus": 0.8, "matrix": 0.064, "valu": 0.088, "salu": 0.007, "lds": 0.024, "l1": 0.032, "in_flight": in_flight, "hbm": null
    });
    let found = judged(&sketch);
    for (key, expected) in expected.as_object().unwrap() {
        let [found, expected] =
            [&found["utilization"][key], expected].map(|it| it.as_f64().map(|it| (it * 1e6).round()));
        assert_eq!(found, expected, "{key}");
    }
    assert_eq!([&found["clock_hz"], &found["seconds"], &found["gb_per_s"]], [&Value::Null; 3]);
}

#[test]
fn issue_holds_from_half_of_the_time_and_a_pipe_from_seven_tenths() {
    assert_eq!([124, 125, 174, 175].map(|adds| id(&[(ADD, adds, 4)])), ["none", "issue", "issue", "pipe"]);
    let issue = "Issue-bound: issuing arithmetic and branches takes 60% of wave time. Use fewer instructions: start at k.hip:11.";
    assert_eq!(text(&[("s_add_i32 s4, s4, 1", 50, 4), (ADD, 60, 4), ("v_mul_f32_e32 v1, v1, v1", 40, 4)]), issue);
    let pipe = text(&[(ADD, 200, 4)]).to_string();
    assert!(pipe.contains("busy 80%, so a better schedule gains at most 25%"), "{pipe}");
}

#[test]
fn a_wait_is_the_bound_from_a_tenth_of_the_time() {
    for (operation, wait, name) in [
        ("ds_read_b32 v1, v0", "s_waitcnt lgkmcnt(0)", "lds-latency"),
        ("s_load_dword s4, s[0:1], 0x0", "s_waitcnt lgkmcnt(0)", "startup"),
        (LOAD, DRAIN, "latency"),
        ("scratch_load_dword v1, off, off", DRAIN, "spill"),
    ] {
        assert_eq!([96, 100].map(|cycles| id(&[(operation, 1, 1), (wait, 1, cycles)])), ["none", name]);
    }
}

#[test]
fn the_step_for_a_late_load_is_one_that_it_can_take() {
    let step = |between: &[(&'static str, usize, u64)]| {
        let text = text(&[&[(LOAD, 1, 4), (DRAIN, 1, 100)], between, &[(DRAIN, 1, 300)]].concat());
        text.as_str().unwrap().split_once(". ").unwrap().1.to_owned()
    };
    let second = ("global_load_dword v9, v8, s[0:1]", 1, 4);
    assert_eq!(step(&[second]), "Issue the load at k.hip:12 earlier, before the wait at k.hip:11.");
    assert_eq!(
        step(&[("v_lshlrev_b32_e32 v8, 2, v5", 1, 4), second]),
        "The load at k.hip:13 needs an index from the one at k.hip:10: fetch that index earlier."
    );
    let up_front = text(&[(LOAD, 2, 4), (DRAIN, 1, 300)]).to_string();
    assert!(up_front.contains("already issued up front"), "{up_front}");
}

#[test]
fn a_grid_is_too_small_up_to_two_thirds_of_the_cus() {
    let with = |cus: usize| {
        let mut sketch = sketch(&[(STORE, 1, 4)]);
        sketch.launches = vec![(0, 1000); cus];
        judged(&sketch)["bound"].clone()
    };
    assert_eq!(
        with(6)["text"],
        "Too few workgroups: 6 of the traced engines' 9 CUs got one. Launch more, with less work in each."
    );
    assert_eq!(with(7)["id"], "none");
}

#[test]
fn a_small_gpu_is_not_taken_for_a_small_grid() {
    let run = TempDir::new().unwrap();
    let mut sketch = sketch(&[(STORE, 1, 4)]);
    sketch.launches = vec![(0, 1000); 5];
    let capture = sketch.write(run.path(), 1, 1);
    assert_eq!(summary(&capture, "gfx942")["bound"]["id"], "grid");
    let table = run.path().join("1_agent_info.csv");
    write(&table, "Cu_Count,Num_Shader_Banks,Name\n80,16,gfx942\n");
    let found = summary(&capture, "");
    assert_eq!((&found["bound"]["id"], &found["utilization"]["cus"]), (&json!("none"), &json!(1.0)));

    // Without the table, a CU that got a second workgroup shows it.
    fs::remove_file(table).unwrap();
    edit_json(&capture.join("occupancy.json"), |launches| {
        launches["0"].as_array_mut().unwrap().extend([json!([1001, 1, 0, 0, 1, 1]), json!([2000, 1, 0, 0, 0, 1])]);
    });
    assert_eq!(summary(&capture, "gfx942")["bound"]["id"], "none");
}

/// Each of 8 CUs has one wave that loads some KiB in 2,000 cycles, at 2 GHz.
fn streaming(run: &Path, loads: usize, ready: u64) -> std::path::PathBuf {
    let mut sketch = Sketch::new("k");
    sketch.row("v_lshl_add_u64 v[2:3], v[2:3], 0, s[0:1]", 1, 4);
    for _ in 0..loads {
        sketch.row(LOAD, 1, 1);
    }
    sketch.row(DRAIN, 2, ready - 1).row("s_sleep 1", 3, 1993 - ready - loads as u64);
    sketch.launches = vec![(0, 2000); 8];
    let capture = sketch.write(run, 1, 1);
    write(&capture.join("realtime.json"), r#"{"metadata": {"frequency": 100000000}, "SE0": [[0, 0], [2000, 100]]}"#);
    capture
}

#[test]
fn rates_need_a_clock_and_a_target_and_bandwidth_a_long_latency() {
    let run = TempDir::new().unwrap();
    let of = |loads, ready, target| summary(&streaming(run.path(), loads, ready), target);
    // 256 CUs load 86 KiB each in 1 µs, and 3 µs more for the dispatch.
    let found = of(86, 1500, "gfx950");
    assert_eq!([&found["clock_hz"], &found["seconds"]], [2e9, 1e-6]);
    assert_eq!(found["gb_per_s"].as_f64().unwrap().round(), 5636.0);
    assert_eq!(found["bound"]["id"], "bandwidth");
    assert_eq!(of(85, 1500, "gfx950")["bound"]["id"], "latency");
    assert_eq!(of(86, 1499, "gfx950")["utilization"]["hbm"], Value::Null);

    let cached = of(124, 1500, "gfx950");
    assert_eq!(cached["utilization"]["hbm"], 1.0);
    assert!(cached["bound"]["text"].to_string().contains("8,100 GB/s requested, above HBM's peak"), "{cached}");
    // On gfx942 the same trace would be nearer still to the peak.
    let unnamed = of(86, 1500, "");
    assert_eq!([&unnamed["gb_per_s"], &unnamed["utilization"]["hbm"]], [&Value::Null; 2]);
    assert_eq!(unnamed["bound"]["id"], "bandwidth");
}

#[test]
fn a_missing_input_leaves_out_the_rows_that_need_it() {
    let unknown = |removed: &[&str]| {
        let run = TempDir::new().unwrap();
        let capture = streaming(run.path(), 86, 1500);
        removed.iter().for_each(|name| fs::remove_file(capture.join(name)).unwrap());
        let found = summary(&capture, "gfx950");
        let figures = ["seconds", "gb_per_s"].map(|key| (key, &found[key]));
        let rows = found["utilization"].as_object().unwrap().iter().map(|(key, share)| (key.as_str(), share));
        let mut keys: Vec<&str> = rows.chain(figures).filter(|(_, it)| it.is_null()).map(|(key, _)| key).collect();
        keys.sort_unstable();
        format!("{}: {}", found["bound"]["id"].as_str().unwrap(), keys.join(" "))
    };
    assert_eq!(unknown(&[]), "bandwidth: ");
    assert_eq!(unknown(&["realtime.json"]), "latency: gb_per_s hbm seconds");
    assert_eq!(unknown(&["occupancy.json"]), "latency: cus gb_per_s hbm seconds");
    assert_eq!(unknown(&["se0_sm0_sl0_wv0.json"]), "none: hbm in_flight");
    assert_eq!(unknown(&["se0_sm0_sl0_wv0.json", "filenames.json"]), "none: hbm in_flight l1 lds matrix salu valu");
}

#[test]
fn more_work_than_time_is_no_more_than_the_peak() {
    let found = judged(&sketch(&[(LOAD, 100, 1), ("v_exp_f32_e32 v1, v1", 200, 1)]));
    assert_eq!([&found["utilization"]["l1"], &found["utilization"]["valu"]], [1.0, 1.0]);
}

#[test]
fn a_conflict_on_the_limiter_is_named_with_its_cure() {
    let tiled = report(&capture("transpose", "timing", 2));
    let text = tiled["captures"][0]["summaries"][0]["bound"]["text"].as_str().unwrap();
    assert!(text.ends_with("32-way bank conflict at transpose.hip:39: pad 4 B after every 128 B."), "{text}");
    let naive = &report(&capture("transpose", "timing", 1))["captures"][0]["summaries"][0]["bound"]["text"];
    assert!(naive.to_string().contains("at transpose.hip:16 looks uncoalesced: give"), "{naive}");
}

fn printed(path: &Path) -> String {
    wavelens(&[&"report", &path]).stdout.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_loop_is_judged_by_its_typical_pass() {
    // Seven passes take 102 cycles, of which 96 are matrix work. The first has an idle gap of 1,500, in 2,330 cycles.
    let case = fixture("cases/one-cold-pass");
    let stalls = "Idle gaps in few passes take 64% of wave time, the longest before 0x1918.";
    let text = printed(&case);
    let typical = "A typical pass takes 102 cycles, and the largest cause is issuing matrix instructions.";
    assert!(text.contains(&format!("{typical} {stalls}")), "{text}");

    let on_cdna = TempDir::new().unwrap();
    copy(&case.join("ui_output_agent_100_dispatch_1"), on_cdna.path());
    fs::remove_file(on_cdna.path().join("occupancy.json")).unwrap();
    edit_json(&on_cdna.path().join("filenames.json"), |index| index["gfxip"] = json!(9));
    let code = on_cdna.path().join("code.json");
    let mfma = fs::read_to_string(&code).unwrap().replace("v_wmma_f32_16x16x16_f16", "v_mfma_f32_16x16x16_f16");
    fs::write(code, mfma).unwrap();
    let verdict = format!("Matrix-bound: a typical pass keeps the pipe busy 94%. {stalls}");
    assert_eq!(summary(on_cdna.path(), "")["bound"]["text"], verdict);
}

#[test]
fn rdna_and_samples_get_their_largest_cause_and_no_table() {
    for case in ["cases/rdna-lds-one-simd", "cases/sampling-calls"] {
        let found = summary(&fixture(case), "");
        assert_eq!(found["bound"], Value::Null);
        assert!(found["utilization"].as_object().unwrap().values().all(Value::is_null), "{found}");
        let text = printed(&fixture(case));
        assert!(text.contains("The largest cause is ") && !text.contains("CUs busy"), "{text}");
    }
}
