//! A global access that takes many more requests than its bytes need.

use super::words::lanes::verdict::{has_figures, in_all, is_walked, requests, shape, walk};
use super::words::lanes::{bytes, capitalised};
use super::{Rule, accesses::Issue};
use crate::analysis::addresses::model::{AccessGroup, AccessIssueKind, CostRule, Pattern};
use crate::gpu::Direction;
use crate::text::format::percent;

pub(super) const RULE: Rule = Issue::rule(&Issue {
    kind: AccessIssueKind::Uncoalesced,
    name: |_, noun| format!("Uncoalesced {noun}"),
    tag: |group| if group.pattern == Pattern::Scattered { "scattered" } else { "strided" }.to_owned(),
    details: |group, _| {
        let unused = if has_figures(group) { format!("; {}", unused(group)) } else { String::new() };
        waste(group) + &unused
    },
    diagnosis: |group| (waste(group), cure(group).map(str::to_owned)),
    statement: |group| {
        let (walk, requests) = (capitalised(&walk(group)), requests(group));
        if !has_figures(group) {
            return vec![format!("{walk}: {requests}.")];
        }
        vec![format!("{walk}."), format!("{} {}: {}.", capitalised(&requests), in_all(group), unused(group))]
    },
});

fn waste(group: &AccessGroup) -> String {
    let how = group.pattern.stride().map_or_else(|| "scattered".to_owned(), |_| shape(group));
    format!("{} ({how})", requests(group))
}

/// Scattered addresses follow the data, and have no cure in the code.
fn cure(group: &AccessGroup) -> Option<&'static str> {
    let advice = "Give neighbouring lanes neighbouring addresses: change the layout, or transpose through LDS.";
    group.pattern.stride().map(|_| advice)
}

fn unused(group: &AccessGroup) -> String {
    let block = if let CostRule::Traffic(rule) = group.model.rule { rule.bytes } else { 0 };
    let moved = group.totals.requests * block;
    let unused = moved.saturating_sub(group.totals.used);
    let verb = if group.kind().direction == Direction::Load { "fetched" } else { "touched" };
    // Rounding must not claim that nothing is used.
    let share = (unused as f64 / moved.max(1) as f64).min(0.99);
    let moved = if is_walked(group) { moved / group.totals.executions.max(1) } else { moved };
    format!("{} of the {} {verb} go unused by this access", percent(share), bytes(moved))
}

#[test]
fn a_column_walk_leaves_its_lines_unused() {
    use super::words::lanes::tests::{HEAP, one, words_of};
    let group = one("gfx1201", 0xffff_ffff, "load", "global_load_b32 v0, v[2:3], off", |l| HEAP + 4096 * l);
    expect_test::expect![[r#"
        Uncoalesced global load · global_load_b32 · 4 B · gfx1201
        Lanes walk down a column (stride 4,096 B).
        128 cache lines against an ideal 4 over 4 executions: 97% of the 16,384 B fetched go unused by this access.
        The line size of gfx1201 is inferred, not documented.
        [strided] Uncoalesced global load (by an inferred hardware rule): 128 cache lines against an ideal 4 (stride 4,096 B); 97% of the 16,384 B fetched go unused by this access.
    "#]].assert_eq(&words_of(&group));
}
