//! An atomic in which many lanes update one address.

use super::words::lanes::{capitalised, verdict::in_all};
use super::{Rule, accesses::Issue};
use crate::analysis::addresses::model::{AccessGroup, AccessIssueKind};

pub(super) const RULE: Rule = Issue::rule(&Issue {
    kind: AccessIssueKind::AtomicContention,
    name: |_, noun| format!("Contended {noun}"),
    tag: |_| "contended".to_owned(),
    details: |group, _| contention(group),
    diagnosis: |group| (contention(group), Some("Combine the lanes' values first, and let one lane update.".into())),
    statement: |group| vec![format!("{}, {}.", capitalised(&contention(group)), in_all(group))],
});

fn contention(group: &AccessGroup) -> String {
    let totals = &group.totals;
    let bound = if totals.lanes_per_address == u64::from(totals.max_lanes_per_address) * totals.executions {
        ""
    } else {
        "up to "
    };
    format!("{bound}{} lanes update one address and must take turns", totals.max_lanes_per_address)
}

#[test]
fn the_lanes_on_one_address_are_counted() {
    use super::words::lanes::tests::{HEAP, one, words_of};
    let group = one("gfx942", u64::MAX, "atomic", "global_atomic_add v[2:3], v0, off", |l| HEAP + 4 * (l % 2));
    expect_test::expect![[r#"
        Contended global atomic · global_atomic_add · 4 B · gfx942
        32 lanes update one address and must take turns, over 4 executions.
        Lanes step by 4 B, repeating every 2 lanes: 4 requests (ideal) over 4 executions.
        [contended] Contended global atomic: 32 lanes update one address and must take turns.
    "#]]
    .assert_eq(&words_of(&group));
}
