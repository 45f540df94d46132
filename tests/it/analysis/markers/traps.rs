//! Constructed captures on which a plain reading of the format goes wrong.

use std::fs;

use super::{decode, load};
use crate::support::marker_capture::{Constructed, EXIT, enter, fused, lds_block, point, slot};
use crate::support::{capture, copy, edit_json, files_in, write};
use serde_json::json;
use wavelens::analysis::markers::scopes::Kind;
use wavelens::gpu::{Address, Cycles};

const A: wavelens::trace::Slot = slot(0, 1, 0, 0);
const PACKED: &str = "M:shader_clock_bits=12;shader_clock_shift=4\nU:1:a\nU:2:b";

fn packed(word: u32, issued: i64) -> u32 {
    word | ((issued as u32 >> 4) << 20)
}

#[test]
fn lanes_keep_their_numbers_under_a_sparse_mask() {
    let mut capture = Constructed::with("W:32\nP:1:addr_trace_lds_load");
    let loaded = decode(capture.wave(A, 0, 99, &[]).burst(A, 10, &lds_block(1, 0b10101, |lane| 4 * lane)));
    assert_eq!(loaded.blocks[0].active().collect::<Vec<_>>(), [(0, Address(0)), (2, Address(8)), (4, Address(16))]);
}

#[test]
fn a_cut_block_does_not_swallow_the_next_wave_and_is_counted_at_the_very_end_too() {
    let cut = &lds_block(1, !0, |lane| lane)[..9];
    let mut capture = Constructed::with("W:32\nP:1:addr_trace_lds_load\nU:2:a");
    capture.wave(A, 0, 50, &[]).burst(A, 10, cut).wave(A, 60, 99, &[(70, enter(2)), (80, EXIT)]).burst(A, 90, cut);
    let loaded = decode(&capture);
    assert_eq!(loaded.totals(), ["a 1x10"]);
    assert_eq!((loaded.blocks.len(), loaded.scopes.damage.cut_payloads), (0, 2));
}

#[test]
fn struct_buffer_blocks_and_data_values_are_kept() {
    let mut capture = Constructed::with(
        "P:1:addr_trace_struct_buffer_load\nR:1:extra_payload_count=69\nP:2:n\nR:2:extra_payload_count=1",
    );
    let block = [point(1), 0b10, 0, 0x1000, (24 << 16) | 0x7f, 8].into_iter().chain([4; 32]).chain(0..32);
    capture.wave(A, 0, 99, &[]).burst(A, 10, &block.collect::<Vec<_>>()).burst(A, 20, &[point(2), enter(5)]);
    let loaded = decode(&capture);
    assert_eq!(loaded.blocks[0].active().collect::<Vec<_>>(), [(1, Address(0x7f_0000_1000 + 8 + 4 + 24))]);
    assert_eq!(loaded.kernel().points[0].values.as_ref().unwrap().seen(), [(enter(5), 1)]);
    assert_eq!(loaded.totals(), [""; 0]);
}

#[test]
fn a_block_is_framed_by_its_count_when_the_wave_size_is_missing() {
    // 64 lanes, where this GPU's default would be 32.
    let mut capture = Constructed::with("P:1:addr_trace_lds_load\nR:1:extra_payload_count=66\nU:2:a");
    let loaded = decode(capture.wave(A, 0, 99, &[]).burst(A, 10, &[point(1), !0, !0]).burst(A, 11, &[enter(2); 64]));
    assert_eq!((loaded.blocks[0].active().count(), loaded.totals().len()), (64, 0));
}

#[test]
fn another_runs_code_object_of_the_same_id_is_not_consulted() {
    let written = Constructed::with("U:1:ours").wave(A, 0, 99, &[(10, enter(1)), (20, EXIT)]).write();
    let other = Constructed::with("U:1:theirs").write();
    for pid in [1, 99] {
        let to = written.run.path().join(format!("{pid}_gfx1201_code_object_id_1.out"));
        copy(&other.run.path().join("9_gfx1201_code_object_id_1.out"), &to);
    }
    assert_eq!(load(&written.path).totals(), ["ours 1x10"]);
}

/// The same CU, SIMD, slot, times and id in two shader engines.
fn two_objects(first: &str, second: &str) -> Constructed {
    let mut capture = Constructed::default();
    capture.funcmap(1, &format!("K:{first}\nU:1:one\n\0")).kernel(1, first);
    capture.funcmap(2, &format!("K:{second}\nU:1:two\n\0")).kernel(2, second);
    capture.launch(A, 1, 0, Some(99)).words(A, &[(10, enter(1)), (30, EXIT)]);
    capture.launch(slot(1, 1, 0, 0), 2, 0, Some(90)).words(slot(1, 1, 0, 0), &[(20, enter(1)), (70, EXIT)]);
    capture
}

#[test]
fn each_wave_of_each_shader_engine_reads_its_own_code_object() {
    assert_eq!(decode(&two_objects("k", "k")).totals(), ["one 1x20", "two 1x50"]);
    let mut by_name = two_objects("_Z1av", "_Z1bv");
    by_name.old_format = true;
    let loaded = decode(&by_name);
    assert_eq!(loaded.totals(), ["one 1x20", "two 1x50"]);
    // The lookup is by mangled name, and only the display is demangled.
    assert_eq!(loaded.scopes.kernel("_Z1bv").unwrap().name, "b()");
}

#[test]
fn a_name_that_two_code_objects_hold_is_settled_by_a_wave_file_or_not_at_all() {
    let mut capture = Constructed::default();
    for (codeobj, name) in [(1, "one"), (2, "two")] {
        capture.funcmap(codeobj, &format!("K:k\nU:1:{name}\n\0")).kernel(codeobj, "k").code("s_endpgm");
    }
    capture.old_format = true;
    let written = capture.wave(A, 5, 99, &[(10, enter(1)), (30, EXIT)]).write();
    let unsettled = load(&written.path);
    assert_eq!((unsettled.totals(), unsettled.scopes.damage.unknown_ids), (vec!["#1 1x20".to_owned()], 1));

    let wave = json!({ "wave": { "cu": 1, "begin": 5, "end": 99, "instructions": [[90, 9, 0, 4, 1]] } });
    write(&written.path.join("se0_sm0_sl0_wv0.json"), wave.to_string());
    edit_json(&written.path.join("filenames.json"), |index| {
        index["wave_filenames"] = json!({ "0": { "0": { "0": { "0": ["se0_sm0_sl0_wv0.json", 5, 99] } } } });
    });
    assert_eq!(load(&written.path).totals(), ["one 1x20"]);
}

#[test]
fn linked_modules_keep_their_first_rows_and_odd_names_and_warn_of_clashes() {
    let mut capture = Constructed::default();
    capture.funcmap(1, "U:1:x[0]\nK:a\n\0U:1:me@home\nK:b\n\0").kernel(1, "a").kernel(1, "b");
    capture.wave(A, 0, 50, &[(10, enter(1)), (20, EXIT)]);
    let loaded = decode(capture.launch(A, 2, 60, Some(99)).words(A, &[(70, enter(1)), (75, EXIT)]));
    assert_eq!(loaded.totals(), ["x[0] 1x10", "me@home 1x5"]);
    assert!(loaded.mentions("clash on marker id 1."), "{:?}", loaded.problems);
}

#[test]
fn reading_changes_no_file() {
    let written = two_objects("a", "b").write();
    let state = || {
        let files = files_in(written.run.path()).into_iter().chain(files_in(&written.path));
        files.map(|path| (path.metadata().unwrap().modified().unwrap(), fs::read(&path).ok(), path)).collect::<Vec<_>>()
    };
    let before = state();
    assert_eq!(load(&written.path).scopes.waves(), 2);
    assert_eq!(state(), before);
}

#[test]
fn a_null_list_of_marker_files_means_no_markers() {
    let loaded = load(&capture("transpose", "timing", 1));
    assert_eq!((loaded.scopes.kernels.len(), loaded.problems), (0, Vec::new()));
}

#[test]
fn two_launches_of_one_kernel_id_in_one_slot_are_two_waves() {
    let mut capture = Constructed::with("U:1:a");
    let loaded = decode(capture.wave(A, 0, 50, &[(10, enter(1))]).wave(A, 60, 100, &[(70, enter(1)), (80, EXIT)]));
    assert_eq!((loaded.totals(), loaded.scope("a").unclosed), (vec!["a 2x50".to_owned()], 1));
    assert_eq!((loaded.kernel().waves, loaded.kernel().wave_time), (2, Cycles(90)));
}

#[test]
fn entries_are_not_time_slices_and_a_numeric_point_is_no_scope() {
    let mut capture = Constructed::with("U:1:a\nU:2:b\nP:3:p");
    capture.code("s_mov_b32 m0, 0x190\ns_ttracedata\ns_mov_b32 m0, 14\ns_ttracedata");
    let words = [(10, enter(1)), (20, enter(2)), (25, point(100)), (30, fused(3)), (34, EXIT), (50, EXIT), (60, 2)];
    let loaded = decode(capture.wave(A, 0, 80, &words));
    assert_eq!(loaded.totals(), ["a 1x40", "a/b 1x10", "a/#3 1x4"]);
    assert_eq!((loaded.scope("a").own, loaded.kernel().share(loaded.scope("a"))), (Cycles(26), 0.5));
    assert_eq!((&*loaded.kernel().points[0].label.name, loaded.scope("a/#3").label.kind), ("#100", Kind::Numeric));
    assert!(loaded.scopes.damage.is_none());
}

#[test]
fn numeric_markers_need_no_funcmap() {
    let loaded = decode(Constructed::default().kernel(1, "k").wave(A, 0, 99, &[(10, enter(7)), (30, EXIT)]));
    assert!(loaded.totals() == ["#7 1x20"]);
    assert!(loaded.scopes.damage.is_none());
}

#[test]
fn packed_times_are_corrected_but_not_those_of_immediate_or_numeric_words() {
    // Delays of 0, 9 and 60 cycles move the times back by 0, 0 and 45.
    let mut capture = Constructed::with(PACKED);
    capture.wave(A, 1500, 9000, &[(1600, packed(enter(1), 1600)), (3209, packed(fused(2), 3200))]);
    capture.words(A, &[(4860, packed(EXIT, 4800)), (7000, enter(1 << 20)), (7100, packed(EXIT, 7100))]);
    capture.flagged(A, 6000, enter(1), 1).flagged(A, 6100, EXIT, 1);
    assert_eq!(decode(&capture).totals(), ["a 2x1709", "b 1x1606", "#1048576 1x100"]);
}

#[test]
fn times_that_a_tool_has_corrected_are_left_alone() {
    let mut capture = Constructed::with(PACKED);
    assert_eq!(decode(capture.wave(A, 0, 9000, &[(100, enter(1)), (5000, EXIT)])).totals(), ["a 1x4900"]);
}

#[test]
fn late_and_early_words_go_to_their_own_launch() {
    let mut capture = Constructed::with(PACKED);
    // The first exit is recorded after the slot's next launch, and the first enter before its own.
    capture.wave(A, 1605, 3300, &[(1600, packed(enter(1), 1600)), (3500, packed(EXIT, 3200))]);
    let loaded = decode(capture.wave(A, 3400, 4900, &[(3520, packed(enter(2), 3520)), (4800, packed(EXIT, 4800))]));
    assert_eq!(loaded.totals(), ["a 1x1615", "b 1x1280"]);
    assert!(loaded.scopes.damage.is_none());
    assert!(loaded.scope("a").unclosed == 0);

    let after_its_end = decode(Constructed::with("U:1:a").wave(A, 0, 50, &[(10, enter(1)), (55, EXIT)]));
    assert_eq!((after_its_end.totals(), after_its_end.scope("a").unclosed), (vec!["a 1x45".to_owned()], 0));
}

#[test]
fn equal_times_keep_file_order_across_more_than_ten_files_without_an_index() {
    let mut capture = Constructed::with("U:1:a\nU:2:b");
    capture.records_per_file = 1;
    capture.wave(A, 0, 50, &[]).burst(A, 10, &[[enter(1), EXIT]; 5].concat()).burst(A, 10, &[enter(2), enter(1), EXIT]);
    // The slot's next wave starts in the cycle in which this one exits and ends.
    let written = capture.words(A, &[(50, EXIT)]).wave(A, 50, 99, &[(50, enter(1)), (57, EXIT)]).write();
    fs::remove_file(written.path.join("filenames.json")).unwrap();
    let loaded = load(&written.path);
    assert_eq!(loaded.totals(), ["a 6x7", "b 1x40", "b/a 1x0"]);
    assert!(loaded.scopes.damage.is_none());
    assert!(loaded.scope("b").unclosed == 0);
}

#[test]
fn trap_words_are_dropped_before_framing() {
    let mut capture = Constructed::with("P:1:n\nR:1:extra_payload_count=1");
    let loaded = decode(capture.wave(A, 0, 99, &[(10, point(1)), (12, 42)]).flagged(A, 11, enter(9), 2));
    assert_eq!(loaded.kernel().points[0].values.as_ref().unwrap().seen(), [(42, 1)]);
}
