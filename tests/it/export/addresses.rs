use super::{exported, filtered, json, list};
use crate::analysis::markers::runs;
use crate::support::capture;
use crate::support::marker_capture::{Constructed, lds_block, slot};
use serde_json::{Value, json};
use wavelens::analysis::filter::Filter;
use wavelens::export::Format;

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_else(|| u64::from_str_radix(&value.as_str().unwrap()[2..], 16).unwrap())
}

#[test]
fn each_sites_first_block_and_block_count_are_as_the_emulator_ran_them() {
    let mut checked = 0;
    for (path, expected) in runs().into_iter().filter(|(_, expected)| !list(&expected["sites"]).is_empty()) {
        let all = json(&exported(&path, Format::Addresses));
        for site in list(&expected["sites"]) {
            let blocks: Vec<&Value> =
                list(&all).iter().filter(|block| block["marker_id"] == site["marker_id"]).collect();
            let ours = blocks.iter().min_by_key(|block| block["time"].as_i64()).unwrap();
            let first = &site["first"];
            assert_eq!(
                json!([blocks.len(), ours["kind"], ours["source"], ours["width"]]),
                json!([site["executions"], site["kind"], site["funcmap_source"], site["width"]])
            );
            assert_eq!(
                json!([ours["time"], ours["shader_engine"], ours["cu"], ours["simd"], ours["wave"], ours["exec_mask"]]),
                json!([first["time"], 0, first["cu"], first["simd"], first["slot"], first["exec"]])
            );
            let lanes: Vec<u64> = (0..64).filter(|lane| (number(&first["exec"]) >> lane) & 1 == 1).collect();
            assert_eq!(json!([ours["lanes"], ours["active_lanes"]]), json!([lanes, lanes.len()]));
            assert!(list(&ours["addresses"]).iter().all(Value::is_string));
            let wanted = lanes.iter().map(|lane| number(&first["addresses"][lane.to_string()]));
            assert!(list(&ours["addresses"]).iter().map(number).eq(wanted), "{ours}");
            checked += 1;
        }
    }
    assert_eq!(checked, 73);
}

#[test]
fn each_filter_keeps_exactly_its_blocks() {
    let captures = [1, 2].map(|dispatch| capture("transpose", "addresses", dispatch));
    let blocks = |filter| json(&filtered(&captures, Format::Addresses, filter));
    let all = blocks(Filter::default());
    let tiled = json!("transpose_tiled(float*, float const*, int, int)");
    for (filter, key, value) in [
        (Filter { cu: Some(0), ..Filter::default() }, "cu", json!(0)),
        (Filter { simd: Some(2), ..Filter::default() }, "simd", json!(2)),
        (Filter { kernel: Some("tiled(float*".into()), ..Filter::default() }, "kernel", tiled.clone()),
        (Filter { kernel: Some("_Z15transpose_tiled".into()), ..Filter::default() }, "kernel", tiled),
    ] {
        let wanted: Vec<&Value> = list(&all).iter().filter(|block| block[key] == value).collect();
        assert!(!wanted.is_empty(), "{key}");
        assert!(wanted.len() < list(&all).len(), "{key}");
        assert!(blocks(filter) == json!(wanted), "{key}");
    }
}

#[test]
fn the_wave_filter_picks_a_slot_and_what_is_unknown_is_null() {
    let mut capture = Constructed::with("W:32\nP:1:addr_trace_lds_store");
    for at in [slot(2, 1, 0, 4), slot(2, 1, 0, 5)] {
        capture.wave(at, 0, 99, &[]).burst(at, 10, &lds_block(1, 0b101, |lane| 4 * lane));
    }
    let written = capture.write();
    let filter = Filter { wave: Some(5), ..Filter::default() };
    let blocks = json(&filtered(std::slice::from_ref(&written.path), Format::Addresses, filter));
    let wanted = json!([{
        "kind": "lds_store", "marker_id": 1, "time": 10, "shader_engine": 2, "cu": 1, "simd": 0, "wave": 5,
        "exec_mask": "0x0000000000000005", "active_lanes": 2, "lanes": [0, 2], "width": null, "source": null,
        "addresses": ["0x00000000", "0x00000008"], "kernel": "k", "codeobj": 1, "capture": written.path,
    }]);
    assert_eq!(blocks, wanted);
}
