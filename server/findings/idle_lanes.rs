//! An access that runs with few of its lanes active.

use super::words::lanes::verdict::{activity, in_all};
use super::{Rule, accesses::Issue};
use crate::analysis::addresses::model::AccessIssueKind;

pub(super) const RULE: Rule = Issue::rule(&Issue {
    kind: AccessIssueKind::IdleLanes,
    name: |_, noun| format!("Mostly idle {noun}"),
    tag: |_| "idle lanes".to_owned(),
    details: |group, _| format!("only {}", activity(group)),
    diagnosis: |group| (format!("only {}", activity(group)), None),
    statement: |group| vec![format!("Only {}, {}.", activity(group), in_all(group))],
});

#[test]
fn the_active_lanes_are_counted() {
    use super::words::lanes::tests::{HEAP, one, words_of};
    let group = one("gfx942", 0xff, "store", "global_store_dword v[2:3], v0, off", |l| HEAP + 4 * l);
    expect_test::expect![[r#"
        Mostly idle global store · global_store_dword · 4 B · gfx942
        Only 8 of 64 lanes are active, over 4 executions.
        Lanes are contiguous: 4 requests (ideal) over 4 executions.
        [idle lanes] Mostly idle global store: only 8 of 64 lanes are active.
    "#]]
    .assert_eq(&words_of(&group));
}
