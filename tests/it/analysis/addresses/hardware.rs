//! Derived addresses of hardware captures, against an independent replay of them and against hardware counters.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

use crate::support::editor::Editor;
use crate::support::{files_in, report, shared, wavelens};

fn derived(set: &str) -> Vec<Value> {
    report(&shared("real").join(set))["captures"][0]["derived_accesses"].as_array().unwrap().clone()
}

fn at(sites: &[Value], vaddr: u64) -> &Value {
    sites.iter().find(|site| site["vaddr"] == vaddr).unwrap()
}

fn is_lds(site: &&Value) -> bool {
    let mnemonic = site["instruction"].as_str().unwrap();
    mnemonic.starts_with("ds_") && !mnemonic.contains("permute") && !mnemonic.contains("swizzle")
}

/// The mnemonic, the degree and the extra cycles of one execution.
fn verdict(site: &Value) -> String {
    let extra = site["lds"]["extra"].as_f64().unwrap() / site["executions"].as_f64().unwrap();
    format!("{} {}/{extra}", site["instruction"].as_str().unwrap(), site["lds"]["degree"])
}

#[test]
#[ignore = "needs hardware captures"]
fn the_conflicts_are_those_of_the_independent_replay() {
    let expected: [(&str, &[(&str, usize)]); 4] = [
        ("triton-gemm", &[("ds_read_b128 2/4", 4), ("ds_read_u8 2/2", 48), ("ds_write2_b64 2/8", 4)]),
        ("flydsl-attention", &[("ds_read_b128 2/4", 32), ("ds_read_b64_tr_b16 2/2", 64)]),
        ("flydsl-hgemm", &[("ds_write_b16 2/2", 16)]),
        ("counters", &[("ds_read_b128 4/12", 8)]),
    ];
    for (set, conflicts) in expected {
        let mut found: BTreeMap<String, usize> = BTreeMap::new();
        for site in derived(set).iter().filter(is_lds).filter(|site| site["lds"]["degree"] != 1) {
            *found.entry(verdict(site)).or_default() += 1;
        }
        assert_eq!(Vec::from_iter(found.iter().map(|(verdict, &count)| (verdict.as_str(), count))), conflicts, "{set}");
    }
}

#[test]
#[ignore = "needs hardware captures"]
fn the_lanes_are_those_of_the_independent_replay() {
    type Site = (u64, &'static str, [u64; 5]);
    let expected: [(&str, &[Site]); 4] = [
        (
            "triton-gemm",
            &[
                (8556, "ds_read_b128 1/0", [65536, 65808, 66080, 65552, 65568]),
                (8564, "ds_read_u8 2/2", [131072, 131088, 131104, 131073, 131074]),
                (11032, "ds_write2_b64 2/8", [0, 272, 544, 8, 16]),
                (11072, "ds_read_b128 2/4", [0, 16, 32, 272, 544]),
            ],
        ),
        (
            "flydsl-attention",
            &[
                (11452, "ds_read_b128 2/4", [0, 288, 576, 4096, 16]),
                (14344, "ds_read_b64_tr_b16 2/2", [32768, 32776, 32784, 32800, 33792]),
            ],
        ),
        (
            "flydsl-hgemm",
            &[
                (7312, "ds_read_b128 1/0", [32832, 33360, 33888, 32848, 32864]),
                (8416, "ds_write_b16 2/2", [0, 2, 4, 512, 1024]),
            ],
        ),
        (
            "counters",
            &[
                (6420, "ds_read_b128 1/0", [8192, 8336, 8480, 8208, 8224]),
                (6428, "ds_read_b128 4/12", [20480, 20608, 20736, 20496, 20512]),
            ],
        ),
    ];
    for (set, sites) in expected {
        let all = derived(set);
        let mut editor = Editor::start(&shared("real").join(set));
        editor.until_captures(1);
        for &(vaddr, wanted, addresses) in sites {
            assert_eq!(verdict(at(&all, vaddr)), wanted, "{set} {vaddr}");
            let answer = editor.request("wavelens/lanes", json!({ "vaddr": vaddr }));
            let lanes = &answer["accesses"][0]["executions"][0]["lanes"];
            let address = |lane: usize| {
                let text = lanes[lane]["address"].as_str().unwrap_or_else(|| panic!("{answer}"));
                u64::from_str_radix(text.trim_start_matches("0x"), 16).unwrap()
            };
            assert_eq!([0, 1, 2, 16, 32].map(address), addresses, "{set} {vaddr}");
        }
    }
}

#[test]
#[ignore = "needs hardware captures"]
fn global_patterns_are_those_of_the_independent_replay() {
    let with_runs = |sites: &[Value], vaddr: u64, count: u64, bytes: u64| {
        assert_eq!(at(sites, vaddr)["runs"], json!({ "count": count, "bytes": bytes }), "{vaddr}");
        sites.iter().filter(|site| site["runs"] == at(sites, vaddr)["runs"]).count()
    };
    let gemm = derived("triton-gemm");
    assert_eq!((with_runs(&gemm, 7428, 4, 256), with_runs(&gemm, 7320, 16, 16)), (16, 4));
    assert_eq!(at(&gemm, 11320)["known"], "unknown");
    assert_eq!(with_runs(&derived("flydsl-hgemm"), 6560, 2, 512), 24);

    let attention = derived("flydsl-attention");
    let store = at(&attention, 16860);
    let per_execution = |key: &str| store["global"][key].as_u64().unwrap() / store["executions"].as_u64().unwrap();
    assert_eq!((&store["stride"], per_execution("requests"), per_execution("ideal")), (&json!(4096), 32, 8));

    for (set, sites) in [
        ("asm-no-source", &[(5688, 4), (8336, 8), (9696, 12), (11056, 16)][..]),
        ("hip-axpy", &[(6484, 4), (6504, 4), (6520, 4)]),
    ] {
        let all = derived(set);
        for &(vaddr, width) in sites {
            assert_eq!([&at(&all, vaddr)["stride"], &at(&all, vaddr)["width"]], [width; 2], "{set} {vaddr}");
        }
    }

    for (set, vaddr, parts) in [
        ("triton-gemm", "11320", ["16 to a row", "212,992 B apart"]),
        ("counters", "6780", ["40 of 64 lanes are active", "out of range"]),
        ("counters", "6804", ["40 of 64 lanes are active", "out of range"]),
    ] {
        let text = wavelens(&[&"instructions", &shared("real").join(set), &"--lanes", &vaddr]).stdout;
        assert!(parts.iter().all(|part| text.contains(part)), "{text}");
    }
    for site in [store, at(&derived("hip-axpy"), 6484)] {
        assert!(site["assumptions"].to_string().contains("all lanes pass the test"), "{site}");
    }
}

#[test]
#[ignore = "needs hardware captures"]
fn every_lds_site_of_a_capture_with_wave_files_is_exact() {
    let mut checked = 0;
    for set in files_in(&shared("real")).iter().filter(|set| !set.ends_with("rocprofv2")) {
        for capture in report(set)["captures"].as_array().unwrap() {
            if capture["summaries"][0]["waves_read"] == 0 {
                continue;
            }
            for site in capture["derived_accesses"].as_array().unwrap().iter().filter(is_lds) {
                assert_eq!(site["known"], "exact", "{}: {site}", set.display());
                checked += 1;
            }
        }
    }
    assert!(checked > 700, "{checked}");
}

#[test]
#[ignore = "needs hardware captures"]
fn a_gemm_gets_the_lds_counters_that_the_hardware_measured() {
    let set = shared("real/kittens-gemm");
    let table = fs::read_to_string(set.join("counters.csv")).unwrap();
    let rows: Vec<Vec<&str>> = table.lines().map(|line| line.split(',').collect()).collect();
    let counter =
        |name: &str| -> u64 { rows[1][rows[0].iter().position(|own| *own == name).unwrap()].parse().unwrap() };

    let found = wavelens(&[&"report", &set, &"--json", &"--target", &"gfx942"]).json();
    let summary = &found["captures"][0]["summaries"][0];
    let of_launch = |key: &str| summary["lds"][key].as_u64().unwrap() * counter("SQ_WAVES");
    let waves = summary["waves_read"].as_u64().unwrap();
    assert_eq!(of_launch("busy"), counter("SQ_LDS_IDX_ACTIVE") * waves);
    assert_eq!(of_launch("extra"), counter("SQ_LDS_BANK_CONFLICT") * waves);
    for finding in found["findings"].as_array().unwrap() {
        assert!(!super::commands::CODES.contains(&finding["code"].as_str().unwrap()), "{finding}");
    }
}

#[test]
#[ignore = "needs hardware captures"]
fn an_unknown_workgroup_shape_gives_no_verdict() {
    let sites = derived("hip-chains-csv");
    assert!(at(&sites, 6840)["reason"].as_str().unwrap().contains("shape"));
    for site in &sites {
        assert_eq!(json!([site["lds"], site["global"]]), json!([null, null]), "{site}");
    }
}
