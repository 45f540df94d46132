//! Bad marker streams are counted, and spoil only the waves that they touch.

use std::fs;

use super::{decode, load};
use crate::support::marker_capture::{Constructed, EXIT, enter, point, slot};
use crate::support::{edit_json, write};
use wavelens::analysis::markers::decode::Damage;
use wavelens::trace::{Slot, limits};

const A: Slot = slot(0, 1, 0, 0);
const B: Slot = slot(0, 1, 0, 1);

#[test]
fn a_packet_loss_cuts_only_the_waves_of_its_shader_engine_that_are_running() {
    let mut capture = Constructed::with("U:1:before\nU:2:during\nU:3:after\nU:4:elsewhere");
    capture.packet_loss(0, 100).wave(A, 0, 50, &[(10, enter(1)), (20, EXIT)]);
    capture.wave(B, 0, 200, &[(30, enter(2)), (40, enter(1)), (45, EXIT), (110, enter(1)), (150, EXIT)]);
    capture.wave(A, 120, 200, &[(130, enter(3)), (140, EXIT)]);
    let loaded = decode(capture.wave(slot(1, 1, 0, 1), 0, 200, &[(30, enter(4)), (150, EXIT)]));
    assert_eq!(loaded.totals(), ["before 1x10", "during 1x15", "during/before 1x5", "after 1x10", "elsewhere 1x120"]);
    let during = loaded.scope("during");
    assert_eq!((during.cut, during.unclosed, during.spread), (1, 0, None));
    assert_eq!(loaded.scopes.damage, Damage { lost_waves: 1, ..Damage::default() });
}

#[test]
fn a_wave_that_outlasts_the_trace_is_not_blamed_for_its_open_scope() {
    let mut capture = Constructed::with("U:1:a\nP:2:p");
    let loaded = decode(capture.launch(A, 1, 0, None).words(A, &[(10, enter(1)), (30, point(2))]));
    assert_eq!((loaded.totals(), loaded.scope("a").unclosed), (vec!["a 1x20".to_owned()], 0));
    assert_eq!(loaded.scopes.damage, Damage { unfinished_waves: 1, ..Damage::default() });
}

#[test]
fn unknown_ids_unmatched_exits_and_stray_words_are_counted() {
    let mut capture = Constructed::with("U:1:a");
    capture.wave(A, 9000, 9099, &[(5, enter(1)), (9005, EXIT), (9010, enter(9)), (9020, EXIT)]);
    let loaded =
        decode(capture.wave(B, 9000, 9099, &[(9030, enter(1)), (9040, EXIT)]).words(slot(0, 1, 9, 0), &[(1, 6)]));
    assert_eq!(loaded.totals(), ["#9 1x10", "a 1x10"]);
    assert_eq!(
        loaded.scopes.damage,
        Damage { unknown_ids: 1, unmatched_exits: 1, stray_words: 2, ..Damage::default() }
    );
}

#[test]
fn a_payload_of_unknown_length_ends_its_wave_only() {
    for rows in ["P:2:addr_trace_novel", "P:2:n\nR:2:extra_payload_count=4000000000"] {
        let mut capture = Constructed::with(&format!("U:1:a\n{rows}"));
        capture.wave(A, 0, 50, &[(10, point(2)), (11, enter(1))]).wave(A, 60, 99, &[(70, enter(1)), (75, EXIT)]);
        let loaded = decode(&capture);
        assert_eq!(loaded.totals(), ["a 1x5"]);
        assert_eq!(loaded.scopes.damage, Damage { unframed_blocks: 1, ..Damage::default() });
    }
}

#[test]
fn a_bad_file_in_the_middle_costs_only_the_waves_that_span_it() {
    let spoilers: [fn(&std::path::Path); 5] = [
        |path| fs::remove_file(path).unwrap(),
        |path| write(path, ""),
        |path| write(path, "{}"),
        |path| write(path, r#"{"records":[[70,"#),
        |path| edit_json(path, |file| file["records"][0][1] = (-1).into()),
    ];
    for spoil in spoilers {
        let mut capture = Constructed::with("U:1:first\nU:2:across\nU:3:last");
        capture.records_per_file = 3;
        capture.wave(A, 0, 25, &[(10, enter(1)), (20, EXIT)]);
        capture.wave(B, 0, 200, &[(30, enter(2)), (70, enter(1)), (71, EXIT), (72, enter(1)), (90, EXIT), (150, EXIT)]);
        let written = capture.wave(A, 100, 200, &[(110, enter(3)), (130, EXIT)]).write();
        spoil(&written.path.join("shaderdata_0_1.json"));
        let loaded = load(&written.path);
        assert_eq!(loaded.totals(), ["first 1x10", "across 1x0", "last 1x20"]);
        assert_eq!(loaded.scopes.damage, Damage { lost_waves: 1, ..Damage::default() });
        assert!(loaded.problems.len() == 1, "{:?}", loaded.problems);
        assert!(loaded.mentions("shaderdata_0_1.json"), "{:?}", loaded.problems);
    }
}

#[test]
fn scopes_past_the_limits_stay_with_the_scope_around_them() {
    let mut deep = Constructed::with("U:1:a\nU:2:b");
    deep.wave(A, 0, 99, &[(30, enter(2)), (35, EXIT)]).burst(A, 10, &[enter(1); 1000]).burst(A, 20, &[EXIT; 1000]);
    let loaded = decode(&deep);
    assert_eq!((loaded.totals().len(), loaded.scope("b").total.0), (limits::SCOPE_DEPTH + 1, 5));
    assert_eq!(loaded.scopes.damage, Damage { over_limit: 1000 - limits::SCOPE_DEPTH as u64, ..Damage::default() });

    let mut wide = Constructed::default();
    let many: Vec<u32> = (1..=limits::SCOPE_STACKS as u32 + 5).flat_map(|id| [enter(id), EXIT]).collect();
    let loaded = decode(wide.kernel(1, "k").wave(A, 0, 99, &[]).burst(A, 10, &many));
    assert_eq!((loaded.kernel().roots.len(), loaded.scopes.damage.over_limit), (limits::SCOPE_STACKS, 5));
}
