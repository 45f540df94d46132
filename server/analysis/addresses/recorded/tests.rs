use super::RecordedAccesses;
use super::test_kernels::{HEAP, Sketched, block_code, funcmaps, one, run, run_edited};
use crate::analysis::addresses::model::*;
use crate::analysis::markers::decode::Block;
use crate::gpu::{AccessKind, Grade, Target};
use crate::source::FileName;
use crate::trace::{Code, Slot};

const ALL: u64 = u64::MAX;
const LOAD: &str = "global_load_dword v0, v[2:3], off";
const LOAD_16: &str = "global_load_dwordx4 v[4:7], v[2:3], off";
const READ: &str = "ds_read_b32 v0, v1";
const WRITE: &str = "ds_write_b32 v1, v0";
const READ_16: &str = "ds_read_b128 v[4:7], v1";
const ADD: &str = "global_atomic_add v[2:3], v0, off";
const AT: &str = "/w/k.hip:7";

fn codes(group: &AccessGroup) -> Vec<&'static str> {
    group.issues.iter().map(|issue| issue.kind.code()).collect()
}

/// What is made of one wave's contiguous buffer load, whose upper half is sent out of bounds.
fn half_masked_buffer_load(descriptor: u32) -> super::Accesses {
    let code =
        Code::sketch(&format!("; k\n{}\nbuffer_load_dword v0, v1, s[4:7], 0 offen | {AT}\ns_endpgm", block_code(1)));
    let funcmaps = funcmaps(&format!("P:1:addr_trace_buffer_load@{AT}\n"));
    let offsets = (0..64).map(|lane| if lane < 32 { 4 * lane } else { 0x8000_0000 + 4096 * lane });
    let payload: Vec<u32> = [u32::MAX, u32::MAX, 0x1000, descriptor, 0].into_iter().chain(offsets).collect();
    let kind = AccessKind::from_marker("addr_trace_buffer_load").unwrap();
    let mut collector = super::AccessCollector::new(&code, Target::parse("gfx942").as_ref(), &funcmaps);
    collector.add("k", &Block::decode(1, 1, kind, Slot::default(), 0, &payload).unwrap());
    collector.finish()
}

#[test]
fn lanes_sent_out_of_bounds_make_no_requests() {
    // Bit 30 swizzles only the cache on gfx9.
    for descriptor in [0, 1 << 30] {
        let accesses = half_masked_buffer_load(descriptor);
        let group = &accesses.kernels["k"].groups[0];
        assert_eq!((group.totals.active, group.totals.requests, group.half_recorded), (32, 1, false));
    }
}

#[test]
fn a_swizzled_buffer_is_not_read_as_a_linear_one() {
    assert!(half_masked_buffer_load(1 << 31).kernels.is_empty());
}

/// A site for each offset into elements of `stride` bytes.
fn fields(kind: &str, text: &str, stride: u64, offsets: &[u64], line: fn(usize) -> usize) -> RecordedAccesses {
    let base = if kind == "load" { HEAP } else { 0 };
    let addresses: Vec<_> =
        offsets.iter().map(|at| move |wave: u64, lane: u64| base + stride * (64 * wave + lane) + at).collect();
    let places: Vec<String> = (0..offsets.len()).map(|index| format!("/w/k.hip:{}", line(index))).collect();
    let sites: Vec<Sketched<'_>> =
        addresses.iter().zip(&places).map(|(address, at)| (kind, text, &**at, address as _)).collect();
    run("gfx942", 4, ALL, &sites)
}

#[test]
fn twice_the_ideal_stays_in_the_hover_and_more_is_uncoalesced() {
    assert_eq!(codes(&one("gfx942", ALL, "load", LOAD, |l| HEAP + 8 * l)), [""; 0]);
    let group = one("gfx942", ALL, "load", LOAD, |l| HEAP + 12 * l);
    assert_eq!(group.issues, [AccessIssue { kind: AccessIssueKind::Uncoalesced, excess: 4 * (6 - 2), factor: 3.0 }]);
}

#[test]
fn misalignment_is_raised_and_cleared() {
    assert_eq!(codes(&one("gfx950", ALL, "lds_load", READ_16, |l| 16 * l + 4))[0], "misaligned");
    assert_eq!(codes(&one("gfx950", ALL, "lds_load", READ_16, |l| 16 * l + 16)), [""; 0]);
    assert_eq!(codes(&one("gfx942", ALL, "load", LOAD_16, |l| HEAP + 16 * l + 4)), ["misaligned"]);
    assert_eq!(codes(&one("gfx942", ALL, "load", LOAD, |l| HEAP + 4 * l + 2)), ["misaligned"]);
    // A stencil's neighbour, and a wide load that crosses no boundary.
    assert_eq!(codes(&one("gfx942", ALL, "load", LOAD, |l| HEAP + 4 * l + 4)), [""; 0]);
    assert_eq!(codes(&one("gfx942", ALL, "load", LOAD_16, |_| HEAP + 4)), [""; 0]);
}

#[test]
fn idle_lanes_are_raised_and_cleared() {
    let under = |target, mask| codes(&one(target, mask, "load", LOAD, |l| HEAP + 4 * l));
    assert_eq!(under("gfx942", 0xffff), ["idle-lanes"]);
    assert_eq!(under("gfx942", 0x1_ffff), [""; 0]);
    assert_eq!(under("gfx942", 1), [""; 0]);
    assert_eq!(under("gfx1100", 0xff), ["idle-lanes"]);
    assert_eq!(under("gfx1100", 0xffff), [""; 0]);
}

#[test]
fn atomic_contention_is_raised_and_cleared() {
    assert_eq!(codes(&one("gfx942", ALL, "atomic", ADD, |l| HEAP + 4 * (l % 8))), ["atomic-contention"]);
    assert_eq!(codes(&one("gfx942", ALL, "atomic", ADD, |l| HEAP + 4 * (l % 16))), [""; 0]);
    assert_eq!(codes(&one("gfx942", ALL, "lds_atomic", "ds_add_u32 v1, v0", |_| 64)), ["atomic-contention"]);
    assert_eq!(codes(&one("gfx942", ALL, "load", LOAD, |_| HEAP)), [""; 0]);
}

#[test]
fn an_atomic_that_one_lane_makes_for_the_wave_has_no_contention() {
    let uniform =
        |listing: String| listing.replace("v_readlane_b32", "s_mov_b32").replace("s_endpgm", "v_mbcnt_lo_u32_b32");
    let group = &run_edited("gfx942", 4, ALL, &[("atomic", ADD, AT, &|_, _| HEAP)], uniform).groups[0];
    assert!(group.elected);
    assert!(group.issues.is_empty());
}

#[test]
fn the_four_fields_of_a_struct_are_one_access() {
    let kernel = fields("load", LOAD, 16, &[0, 8, 12, 4], |_| 7);
    let [group] = &kernel.groups[..] else { panic!("{:?}", kernel.groups.len()) };
    assert_eq!((group.combined, group.model.width(), group.pattern), (4, Some(16), Pattern::Contiguous { stride: 16 }));
    assert_eq!((group.totals.executions, group.totals.requests, codes(group)), (4, 32, vec![]));
    assert!(kernel.sites.iter().all(|site| site.global == Some(GlobalFigures { requests: 32, ideal: 8 })));
    assert_eq!(codes(&fields("load", LOAD, 16, &[12], |_| 7).groups[0]), ["uncoalesced"]);
}

#[test]
fn fields_on_a_line_each_are_combined_too() {
    let kernel = fields("load", LOAD, 20, &[0, 4, 8, 12, 16], |index| 7 + index);
    assert_eq!(kernel.groups.iter().map(|group| (group.combined, group.issues.len())).collect::<Vec<_>>(), [(5, 0); 5]);
}

#[test]
fn a_walk_along_each_lanes_own_row_is_still_uncoalesced() {
    let offsets: Vec<u64> = (0..32).map(|index| 4 * index).collect();
    let kernel = fields("load", LOAD, 128, &offsets, |_| 7);
    let [group] = &kernel.groups[..] else { panic!("{:?}", kernel.groups.len()) };
    assert_eq!((group.copies, group.combined, group.issues[0].factor), (8, 4, 8.0));
}

#[test]
fn lds_fields_are_judged_as_the_wide_read_that_their_alignment_allows() {
    let aligned = fields("lds_load", READ, 16, &[0, 4, 8, 12], |_| 7);
    assert_eq!((aligned.sites[0].lds.unwrap().degree, aligned.groups[0].totals.degree), (4, 1));
    let odd = fields("lds_load", READ, 132, &[0, 4, 8, 12], |_| 7);
    assert_eq!((odd.groups.len(), odd.groups[0].copies, odd.groups[0].combined), (1, 4, 1));
}

#[test]
fn a_barrier_keeps_accesses_apart() {
    let sites: [Sketched<'_>; 2] =
        [("lds_load", READ, AT, &|_, l| 8 * l), ("lds_load", "ds_read_b32 v2, v1", "/w/k.hip:9", &|_, l| 8 * l + 4)];
    assert_eq!(run("gfx942", 2, ALL, &sites).groups[0].combined, 2);
    let synced = |listing: String| listing.replace("k.hip:7\n", "k.hip:7\ns_barrier\n");
    assert_eq!(run_edited("gfx942", 2, ALL, &sites, synced).groups[0].combined, 1);
}

#[test]
fn a_lines_accesses_are_told_apart_and_its_copies_merged() {
    let sites: [Sketched<'_>; 4] = [
        ("load", LOAD, AT, &|_, l| HEAP + 4 * l),
        ("load", LOAD, AT, &|_, l| HEAP + (2 << 20) + 4 * l),
        ("load", LOAD, AT, &|_, l| HEAP + 4096 + 4 * l),
        ("load", LOAD, AT, &|_, l| HEAP + 512 * l),
    ];
    let groups = run("gfx942", 2, ALL, &sites).groups;
    let seen: Vec<_> = groups.iter().map(|group| (group.ordinal, group.copies, group.issues.len())).collect();
    assert_eq!(seen, [((1, 3), 2, 0), ((2, 3), 1, 0), ((3, 3), 1, 1)]);
}

#[test]
fn padding_keeps_the_alignment_of_every_access_to_the_array() {
    let column: Sketched<'_> = ("lds_load", READ, AT, &|wave, l| 128 * l + 4 * wave);
    let narrow: Sketched<'_> = ("lds_store", WRITE, "/w/k.hip:5", &|wave, l| 256 * wave + 4 * l);
    let fix = run("gfx942", 4, ALL, &[narrow, column]).groups[1].fix;
    assert_eq!(
        fix,
        Some(LayoutFix {
            change: LayoutChange::Padding { row: 128, pad: 4 },
            shared: true,
            sampled: None,
            needs_new_fills: false,
            has_unchecked_accesses: false
        })
    );

    // 16 B of padding would leave a 4-way conflict, and a swizzle of 16 B chunks would too.
    let wide: Sketched<'_> = ("lds_store", "ds_write_b128 v1, v[4:7]", "/w/k.hip:5", &|wave, l| 1024 * wave + 16 * l);
    assert_eq!(run("gfx942", 4, ALL, &[wide, column]).groups[1].fix, None);
    let wide_column: Sketched<'_> = ("lds_load", READ_16, AT, &|wave, l| 128 * l + 16 * wave);
    let fix = run("gfx942", 4, ALL, &[wide, wide_column]).groups[1].fix.unwrap();
    assert_eq!(fix.change, LayoutChange::Padding { row: 128, pad: 16 });
}

#[test]
fn a_swizzle_is_offered_where_padding_would_hurt_another_access() {
    // A 16 x 16 tile, written by rows and read by columns. 8 B of padding cures the read alone.
    let write: Sketched<'_> = ("lds_store", WRITE, "/w/k.hip:5", &|wave, l| 256 * wave + 4 * l);
    let read: Sketched<'_> = ("lds_load", READ, AT, &|wave, l| 64 * (l % 16) + 4 * (4 * wave + l / 16));
    assert_eq!(run("gfx942", 4, ALL, &[read]).groups[0].fix.unwrap().change, LayoutChange::Padding { row: 64, pad: 8 });
    let LayoutChange::Swizzle { row, chunk, ways, every } =
        run("gfx942", 4, ALL, &[write, read]).groups[1].fix.unwrap().change
    else {
        panic!("no swizzle")
    };
    let swizzled = |at: u64| at / row * row + ((at % row / chunk) ^ (at / row / every % ways)) * chunk + at % chunk;
    let cured: [Sketched<'_>; 2] = [
        (write.0, WRITE, write.2, &|w, l| swizzled(write.3(w, l))),
        (read.0, READ, AT, &|w, l| swizzled(read.3(w, l))),
    ];
    assert!(run("gfx942", 4, ALL, &cured).groups.iter().all(|group| group.totals.degree == 1));
}

#[test]
fn a_full_lds_is_not_padded() {
    let group = one("gfx942", ALL, "lds_load", READ, |l| 1024 * l + 1020);
    assert!(matches!(group.fix.unwrap().change, LayoutChange::Swizzle { row: 1024, .. }));
}

#[test]
fn no_cure_is_offered_that_cannot_be_checked() {
    let column: Sketched<'_> = ("lds_load", READ, AT, &|_, l| 128 * l);
    let lost: Sketched<'_> = ("lds_store", "s_nop 0", "/w/k.hip:5", &|_, l| 4 * l);
    let groups = run("gfx942", 2, ALL, &[lost, column]).groups;
    assert_eq!((codes(&groups[1]), groups[1].fix), (vec!["bank-conflict"], None));
}

#[test]
fn every_execution_counts_though_few_are_kept() {
    let sites: [Sketched<'_>; 1] =
        [("lds_load", READ, AT, &|wave, l| 4 * (wave % 1000) + if wave == 777 { 128 * l } else { 4 * l })];
    let group = &run("gfx942", 3000, ALL, &sites).groups[0];
    assert_eq!((group.totals.executions, group.totals.conflicted, group.totals.extra), (3000, 1, 62));
    assert_eq!((group.executions.len(), group.executions[0].lanes.get(1)), (6, Some(4 * 777 + 128)));
}

#[test]
fn wave32_blocks_follow_rdna_rules() {
    let read = one("gfx1201", 0xffff_ffff, "lds_load", "ds_load_b32 v0, v1", |l| 128 * l);
    assert_eq!((read.totals.degree, read.totals.extra, read.grade()), (32, 4 * 31, Some(Grade::Documented)));
    let load = one("gfx1201", 0xffff_ffff, "load", "global_load_b32 v0, v[2:3], off", |l| HEAP + 128 * l);
    assert_eq!((load.totals.requests, load.totals.ideal, load.grade()), (4 * 32, 4, Some(Grade::Inferred)));
    assert!(!read.half_recorded);
    assert!(one("gfx1201", ALL, "lds_load", "ds_load_b32 v0, v1", |l| 4 * l).half_recorded);
}

#[test]
fn a_dispute_counts_only_where_the_models_differ() {
    assert_eq!(one("gfx950", ALL, "lds_load", READ, |l| 8 * l).grade(), Some(Grade::Disputed));
    assert_eq!(one("gfx950", ALL, "lds_load", READ, |l| 4 * l).grade(), Some(Grade::Documented));
}

#[test]
fn an_unknown_target_gets_patterns_and_no_verdict() {
    let kernel = run("gfx1250", 2, 0xf, &[("lds_load", "ds_load_b32 v0, v1", AT, &|_, l| 128 * l)]);
    assert_eq!((kernel.sites[0].width, kernel.sites[0].stride, kernel.sites[0].lds), (Some(4), Some(128), None));
    assert_eq!((kernel.groups[0].pattern, codes(&kernel.groups[0])), (Pattern::Strided { stride: 128 }, vec![]));
}

#[test]
fn an_unknown_width_gets_no_verdict_that_depends_on_it() {
    let kernel = run("gfx942", 2, 0xff, &[("load", "s_nop 0", AT, &|_, l| HEAP + 512 * l + 1)]);
    assert_eq!((kernel.sites[0].width, kernel.sites[0].stride, kernel.sites[0].global), (None, Some(512), None));
    assert_eq!(codes(&kernel.groups[0]), ["idle-lanes"]);
}

#[test]
fn a_flat_address_into_lds_makes_no_requests() {
    let kernel = run("gfx942", 2, ALL, &[("load", "flat_load_dword v0, v[2:3]", AT, &|_, l| (1 << 48) + 128 * l)]);
    assert_eq!((kernel.sites[0].global, codes(&kernel.groups[0])), (None, vec![]));
}

#[test]
fn a_finding_sits_on_the_call_that_makes_the_difference() {
    let chains = [
        "/w/m.h:3 -> /w/k.hip:20",
        "/opt/rocm/a.h:9 -> /w/k.hip:5 -> /w/k.hip:21",
        "/w/k.hip:8 -> /w/k.hip:12 -> /w/k.hip:22",
        "/w/k.hip:8 -> /w/k.hip:23",
        "/opt/rocm/a.h:10",
    ];
    let sites = chains.map(|chain| -> Sketched<'_> { ("load", LOAD, chain, &|_, l| HEAP + 4 * l) });
    let is_system = |file: &FileName| file.starts_with("/opt");
    let groups = run("gfx942", 1, ALL, &sites).groups;
    let lines: Vec<_> = groups.iter().map(|group| group.place(&is_system).map(|place| place.line.get())).collect();
    assert_eq!(lines, [Some(20), Some(5), Some(12), Some(23), None]);
}
