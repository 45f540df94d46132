//! Lanes that ask one LDS bank for several words at once, with the layout that cures it.

use super::words::lanes::verdict::{among, has_figures, is_relative, shape};
use super::words::lanes::{bytes, capitalised};
use super::{Rule, accesses::Issue};
use crate::analysis::addresses::model::{AccessGroup, AccessIssueKind, Collision, LayoutChange, LayoutFix};
use crate::gpu::members;
use crate::text::format::{count, grouped};

pub(super) const RULE: Rule = Issue::rule(&Issue {
    kind: AccessIssueKind::BankConflict,
    name: |group, _| format!("{}-way LDS bank conflict", group.totals.degree),
    tag: |group| format!("{}-way", group.totals.degree),
    details: |group, cured| match group.fix {
        Some(fix) => format!("{}; {}", collision(group), fix_clause(&fix, cured)),
        None => collision(group),
    },
    diagnosis: |group| (collision(group), group.fix.map(|fix| capitalised(&fix_clause(&fix, None)) + ".")),
    statement: |group| {
        let fact = format!("{}: {}.", capitalised(&collision(group)), extra_cycles(group));
        [fact].into_iter().chain(group.fix.map(|fix| fix_sentence(&fix))).collect()
    },
});

/// `62 extra cycles each time, in 48 of 48 executions`.
pub fn extra_cycles(group: &AccessGroup) -> String {
    let totals = &group.totals;
    let extra = group.executions.iter().filter_map(|execution| execution.cost.banks).map(|cost| cost.extra).max();
    let extra = u64::from(extra.unwrap_or(0));
    let bound = match extra * totals.conflicted == totals.extra {
        true if !has_figures(group) => "at least ",
        true => "",
        false => "up to ",
    };
    format!("{bound}{} each time, {}", count(extra, "extra cycle"), among(totals.conflicted, group))
}

fn collision(group: &AccessGroup) -> String {
    let Collision { depth, banks, lanes: mask } = Collision::worst(group);
    let what = match mask.count_ones() {
        lanes if lanes > u32::from(depth) => format!("want {depth} words of"),
        2 => "both fall in".to_owned(),
        _ => "all fall in".to_owned(),
    };
    let place = match (is_relative(group), banks.start() == banks.end()) {
        (true, true) => "one bank".to_owned(),
        (true, false) => "the same banks".to_owned(),
        (false, true) => format!("bank {}", banks.start()),
        (false, false) => format!("banks {}-{}", banks.start(), banks.end()),
    };
    format!("lanes {} {what} {place} ({})", listed(mask), shape(group))
}

/// `0-31`, `0 and 16`, `0, 4, … 28`.
fn listed(mask: u64) -> String {
    const MOST: usize = 5;
    let lanes: Vec<usize> = members(mask).collect();
    let even = lanes.windows(3).all(|three| three[1] - three[0] == three[2] - three[1]);
    if even && lanes.len() > 4 && lanes[1] > lanes[0] + 1 {
        return format!("{}, {}, … {}", lanes[0], lanes[1], lanes[lanes.len() - 1]);
    }
    let run = |run: &[usize]| match run {
        [first, _, .., last] => vec![format!("{first}-{last}")],
        _ => run.iter().map(usize::to_string).collect(),
    };
    let mut parts: Vec<String> = lanes.chunk_by(|a, b| a + 1 == *b).flat_map(run).collect();
    if parts.len() > MOST {
        parts.splice(MOST - 1.., ["others".to_owned()]);
    }
    match parts.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => parts.concat(),
    }
}

fn remedy(change: LayoutChange) -> String {
    match change {
        // The lanes may step over several of the array's rows, so their stride is not called one.
        LayoutChange::Padding { row, pad } => format!("padding of {} after every {}", bytes(pad), bytes(row)),
        LayoutChange::Swizzle { row, chunk, ways, every } => {
            let index = if every > 1 { format!("(row / {every})") } else { "row".to_owned() };
            format!(
                "the XOR swizzle col ^ ({index} % {ways}), on a view of {} rows and {} columns,",
                bytes(row),
                bytes(chunk)
            )
        }
    }
}

fn fix_clause(fix: &LayoutFix, cured: Option<usize>) -> String {
    let mut clause = format!("{} removes it", remedy(fix.change));
    if let Some(instructions) = cured {
        clause += &format!(" from {} of the instructions", grouped(instructions as u64));
    }
    if fix.sampled.is_some() {
        clause += " in a sample of executions";
    }
    if fix.needs_new_fills {
        clause += ", if the loads into LDS are swizzled to match";
    }
    clause
}

fn fix_sentence(fix: &LayoutFix) -> String {
    let checked = match fix.sampled {
        None => "on these addresses".to_owned(),
        Some(executions) => format!("in a sample of {}", count(executions as u64, "execution")),
    };
    let shared = if fix.shared { ", and adds none to the array's other accesses" } else { "" };
    let mut sentence = format!("{} leaves no conflict {checked}{shared}.", capitalised(&remedy(fix.change)));
    if fix.needs_new_fills {
        sentence += " Loads straight into LDS were not checked: swizzle their global addresses to match.";
    }
    if fix.has_unchecked_accesses {
        sentence += " LDS accesses with unknown lanes were not checked.";
    }
    sentence
}

#[test]
fn a_disputed_rule_is_said_with_the_cure() {
    use super::words::lanes::tests::{one, words_of};
    let group = one("gfx950", u64::MAX, "lds_load", "ds_read_b32 v0, v1", |l| 8 * l);
    expect_test::expect![[r#"
        2-way LDS bank conflict · ds_read_b32 · 4 B · gfx950
        Lanes 0 and 16 both fall in bank 0 (stride 8 B): 2 extra cycles each time, in 4 of 4 executions.
        Padding of 4 B after every 8 B leaves no conflict on these addresses.
        The rule for gfx950 is disputed: this takes 32 banks, and 64 would give the same degree at another cost.
        [2-way] 2-way LDS bank conflict (by a disputed hardware rule): lanes 0 and 16 both fall in bank 0 (stride 8 B); padding of 4 B after every 8 B removes it.
    "#]].assert_eq(&words_of(&group));
}
