use expect_test::expect;

use super::*;
use crate::analysis::addresses::recorded::test_kernels::{HEAP, Sketched, one, run};
use crate::view::panels::lane_grid::{Axis, grid};

const ALL: u64 = u64::MAX;
const HALF: u64 = 0xffff_ffff;
const LOAD: &str = "global_load_b32 v0, v[2:3], off";
const READ: &str = "ds_load_b32 v0, v1";

fn words_of(group: &AccessGroup) -> String {
    let findings =
        group.issues.iter().map(|issue| format!("[{}] {}", tag(group, issue), message(group, issue.kind, None)));
    [title(group)].into_iter().chain(verdict(group)).chain(findings).map(|line| line + "\n").collect()
}

fn hover(group: &AccessGroup) -> String {
    words_of(group) + &table(group).lines().join("\n")
}

#[test]
fn a_conflict_shows_its_lanes_and_the_inactive_ones() {
    let group = one("gfx1201", 0xfff3_00ff, "lds_load", READ, |l| if l < 8 { 64 * l } else { 4 * l + 1024 });
    expect![[r#"
        5-way LDS bank conflict · ds_load_b32 · 4 B · gfx1201
        Lanes 1, 3, 5, 7 and 16 all fall in bank 16 (scattered): 4 extra cycles each time, in 4 of 4 executions.
        22 of 32 lanes are active.
        [5-way] 5-way LDS bank conflict: lanes 1, 3, 5, 7 and 16 all fall in bank 16 (scattered).
        lane  address · worst execution: SE0 CU1 SIMD0, t=1
           0  0x0000* 0x0040* 0x0080* 0x00c0* 0x0100* 0x0140* 0x0180* 0x01c0*
           8       ·       ·       ·       ·       ·       ·       ·       ·
          16  0x0440* 0x0444       ·       ·  0x0450  0x0454  0x0458  0x045c
          24  0x0460  0x0464  0x0468  0x046c  0x0470  0x0474  0x0478  0x047c
              * collides in its bank   · inactive"#]]
    .assert_eq(&hover(&group));
}

#[test]
fn each_flaw_has_its_words() {
    let groups = [
        one("gfx950", ALL, "lds_load", "ds_read_b32 v0, v1", |l| 8 * l),
        one("gfx1201", HALF, "load", LOAD, |l| HEAP + 4096 * l),
        one("gfx942", ALL, "load", "global_load_dwordx4 v[4:7], v[2:3], off", |l| HEAP + 16 * l + 4),
        one("gfx942", 0xff, "store", "global_store_dword v[2:3], v0, off", |l| HEAP + 4 * l),
        one("gfx942", ALL, "atomic", "global_atomic_add v[2:3], v0, off", |l| HEAP + 4 * (l % 2)),
    ];
    expect![[r#"
        2-way LDS bank conflict · ds_read_b32 · 4 B · gfx950
        Lanes 0 and 16 both fall in bank 0 (stride 8 B): 2 extra cycles each time, in 4 of 4 executions.
        Padding of 4 B after every 8 B leaves no conflict on these addresses.
        The rule for gfx950 is disputed: this takes 32 banks, and 64 would give the same degree at another cost.
        [2-way] 2-way LDS bank conflict (by a disputed hardware rule): lanes 0 and 16 both fall in bank 0 (stride 8 B); padding of 4 B after every 8 B removes it.

        Uncoalesced global load · global_load_b32 · 4 B · gfx1201
        Lanes walk down a column (stride 4,096 B).
        128 cache lines against an ideal 4 over 4 executions: 97% of the 16,384 B fetched go unused by this access.
        The line size of gfx1201 is inferred, not documented.
        [strided] Uncoalesced global load (by an inferred hardware rule): 128 cache lines against an ideal 4 (stride 4,096 B); 97% of the 16,384 B fetched go unused by this access.

        Misaligned global load · global_load_dwordx4 · 16 B · gfx942
        Lane 0 starts 4 B past a multiple of 16 B, in 4 of 4 executions.
        Lanes are contiguous: 36 requests against an ideal 32 over 4 executions.
        [misaligned] Misaligned global load: lane 0 starts 4 B past a multiple of 16 B.

        Mostly idle global store · global_store_dword · 4 B · gfx942
        Only 8 of 64 lanes are active, over 4 executions.
        Lanes are contiguous: 4 requests (ideal) over 4 executions.
        [idle lanes] Mostly idle global store: only 8 of 64 lanes are active.

        Contended global atomic · global_atomic_add · 4 B · gfx942
        32 lanes update one address and must take turns, over 4 executions.
        Lanes step by 4 B, repeating every 2 lanes: 4 requests (ideal) over 4 executions.
        [contended] Contended global atomic: 32 lanes update one address and must take turns.
    "#]].assert_eq(&groups.iter().map(words_of).collect::<Vec<_>>().join("\n"));
}

#[test]
fn what_is_unknown_or_combined_is_said() {
    let x: Sketched<'_> = ("load", LOAD, "/w/k.hip:7", &|_, l| HEAP + 8 * l);
    let y: Sketched<'_> = ("load", LOAD, "/w/k.hip:7", &|_, l| HEAP + 8 * l + 4);
    let groups = [
        one("gfx1250", HALF, "lds_load", READ, |l| 128 * l),
        one("", HALF, "lds_load", READ, |l| 4 * l),
        one("gfx942", ALL, "load", "s_nop 0", |l| HEAP + 16 * l),
        one("gfx1100", ALL, "lds_load", READ, |l| 4 * l),
        run("gfx1100", 2, HALF, &[x, y]).groups.remove(0),
    ];
    expect![[r#"
        LDS read · ds_load_b32 · 4 B · gfx1250
        Lanes walk down a column (stride 128 B), over 4 executions.
        The memory rules of gfx1250 are unknown, so there is no verdict.

        LDS read · ds_load_b32 · 4 B · target unknown
        Lanes are contiguous, over 4 executions.
        The target is unknown, so there is no verdict. Keep the code object beside the capture, or set the target.

        Global load · width unknown · gfx942
        Lanes step by 16 B, over 4 executions.
        The width is unknown, so there is no verdict on banks or requests.

        LDS read with no conflict in a sample · ds_load_b32 · 4 B · gfx1100
        Lanes are contiguous: no bank is asked for two words at once in the sample, which does not rule out a conflict.
        This is a wave64 build, of which the marker pass records lanes 0-31 only.
        The bank rule for this instruction on gfx1100 is inferred, not measured.

        Coalesced global load · 2 × global_load_b32 · 8 B · gfx1100
        Lanes are contiguous: 4 cache lines (ideal) over 2 executions.
        2 adjacent accesses are judged as one, since only tracing keeps them apart.
    "#]]
    .assert_eq(&groups.iter().map(words_of).collect::<Vec<_>>().join("\n"));
}

#[test]
fn a_permute_shows_which_lane_reads_which() {
    let permute =
        |selector: fn(u64) -> u64| one("gfx1100", HALF, "ds_bpermute", "ds_bpermute_b32 v0, v1, v2", selector);
    expect![[r#"
        Lane permute · ds_bpermute_b32 · 4 B · gfx1100
        Lane n reads lane n ^ 4.
        lane  reads lane · one execution: SE0 CU1 SIMD0, t=1
           0   4   5   6   7   0   1   2   3
           8  12  13  14  15   8   9  10  11
          16  20  21  22  23  16  17  18  19
          24  28  29  30  31  24  25  26  27"#]]
    .assert_eq(&hover(&permute(|l| 4 * (l ^ 4))));
    assert_eq!(verdict(&permute(|l| 4 * (l + 31))), ["Lane n reads lane n - 1, wrapping at 32."]);
    assert_eq!(verdict(&permute(|_| 12)), ["Every lane reads lane 3."]);
}

#[test]
fn the_grid_gives_each_lane_its_banks_and_phase() {
    let access = grid(&one("gfx942", 1 | 1 << 20, "lds_load", "ds_read_b128 v[4:7], v1", |l| 128 * l + 16));
    let execution = &access.executions[0];
    assert_eq!((access.axis, execution.columns[31].as_str()), (Axis::Bank, "31"));
    expect![[r#"Lane { lane: 20, address: Some("0x0a10"), columns: [4, 5, 6, 7], phase: Some(0), collides: true }"#]]
        .assert_eq(&format!("{:?}", execution.lanes[20]));
    expect!["Lane { lane: 4, address: None, columns: [], phase: Some(1), collides: false }"]
        .assert_eq(&format!("{:?}", execution.lanes[4]));

    let access = grid(&one("gfx942", 0b11, "load", LOAD, |l| HEAP + 254 * l));
    assert_eq!(access.executions[0].columns, ["0x7f0000000000", "0x7f0000000080", "0x7f0000000100"]);
    assert_eq!(access.executions[0].lanes[1].columns, [1, 2]);
}

#[test]
fn any_addresses_fit_the_table_and_the_tag() {
    let sites = [
        ("load", LOAD),
        ("lds_store", "ds_write_b96 v1, v[4:6]"),
        ("atomic", "global_atomic_add_x2 v[2:3], v[0:1], off"),
        ("ds_permute", "ds_permute_b32 v0, v1, v2"),
        ("buffer_load", "s_nop 0"),
    ];
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..400 {
        let (kind, text) = sites[random.usize(..sites.len())];
        let base = random.u64(..) >> random.u32(..64);
        let bits = random.u32(1..=64);
        let addresses: Vec<u64> = (0..64).map(|_| base.wrapping_add(random.u64(..) >> (64 - bits))).collect();
        let target = ["gfx950", "gfx1030", "gfx1250"][random.usize(..3)];
        let group = one(target, random.u64(..) | 1, kind, text, |lane| addresses[lane as usize]);
        let lines = table(&group).lines();
        assert!(lines.len() <= 10, "{}", lines.join("\n"));
        assert!(lines.iter().all(|line| line.chars().count() <= 80), "{}", lines.join("\n"));
        assert!(
            group
                .issues
                .iter()
                .all(|issue| tag(&group, issue).len() <= 10 && message(&group, issue.kind, None).ends_with('.'))
        );
        assert_eq!(grid(&group).executions[0].lanes.len(), group.lanes());
    }
}
