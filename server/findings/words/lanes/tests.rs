use expect_test::expect;

use super::*;
pub use crate::analysis::addresses::recorded::test_kernels::{HEAP, Sketched, one, run};

const ALL: u64 = u64::MAX;
const HALF: u64 = 0xffff_ffff;
pub const LOAD: &str = "global_load_b32 v0, v[2:3], off";
const READ: &str = "ds_load_b32 v0, v1";

pub fn words_of(group: &AccessGroup) -> String {
    let findings =
        group.issues.iter().map(|issue| format!("[{}] {}", tag(group, issue), message(group, issue.kind, None, "")));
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
