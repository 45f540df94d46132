//! Addresses that are no multiple of what the instruction needs.

use super::words::lanes::verdict::{among, has_figures, is_relative};
use super::words::lanes::{bytes, capitalised};
use super::{Rule, accesses::Issue};
use crate::analysis::addresses::model::{AccessGroup, AccessIssueKind};

pub(super) const RULE: Rule = Issue::rule(&Issue {
    kind: AccessIssueKind::Misaligned,
    name: |_, noun| format!("Misaligned {noun}"),
    tag: |_| "misaligned".to_owned(),
    details: |group, _| match misaligned_cycles(group) {
        Some(cycles) => format!("{}, so it {cycles}", misalignment(group)),
        None => misalignment(group),
    },
    diagnosis: |group| {
        let width = bytes(group.model.widest_alignment());
        (misalignment(group), Some(format!("Make the base and the row length multiples of {width}.")))
    },
    statement: |group| {
        let fact = format!("{}, {}.", capitalised(&misalignment(group)), among(group.totals.misaligned, group));
        let cost = misaligned_cycles(group).map(|cycles| format!("It {cycles}, whatever its banks."));
        [fact].into_iter().chain(cost).collect()
    },
});

fn misalignment(group: &AccessGroup) -> String {
    let model = &group.model;
    let mut pieces =
        group.executions.iter().flat_map(|execution| execution.lanes.active()).flat_map(|(lane, address)| {
            model
                .pieces
                .iter()
                .map(move |piece| (lane, address.wrapping_add(piece.start.into()), model.alignment(piece)))
        });
    // Which lanes are off depends on the base.
    match pieces.find(|(_, address, alignment)| address % alignment != 0).filter(|_| !is_relative(group)) {
        Some((lane, address, alignment)) => {
            format!("lane {lane} starts {} past a multiple of {}", bytes(address % alignment), bytes(alignment))
        }
        None => format!("some addresses are no multiple of {}", bytes(model.widest_alignment())),
    }
}

/// `takes 64 cycles instead of 4`, where that is known.
fn misaligned_cycles(group: &AccessGroup) -> Option<String> {
    let totals = &group.totals;
    let is_known = totals.misaligned_priced == totals.misaligned && has_figures(group);
    let extra = totals.misaligned_extra.checked_div(totals.misaligned).filter(|_| is_known)?;
    let ideal = group.model.phases(group.lanes());
    Some(format!("takes {} cycles instead of {ideal}", ideal + extra))
}

#[test]
fn the_first_lane_that_is_off_is_named() {
    use super::words::lanes::tests::{HEAP, one, words_of};
    let group = one("gfx942", u64::MAX, "load", "global_load_dwordx4 v[4:7], v[2:3], off", |l| HEAP + 16 * l + 4);
    expect_test::expect![[r#"
        Misaligned global load · global_load_dwordx4 · 16 B · gfx942
        Lane 0 starts 4 B past a multiple of 16 B, in 4 of 4 executions.
        Lanes are contiguous: 36 requests against an ideal 32 over 4 executions.
        [misaligned] Misaligned global load: lane 0 starts 4 B past a multiple of 16 B.
    "#]]
    .assert_eq(&words_of(&group));
}
