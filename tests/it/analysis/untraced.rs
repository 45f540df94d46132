//! What the instructions alone tell: lanes from a walk, live registers, and what loops are made of.

mod hardware;
mod liveness;

use std::fs;

use wavelens::analysis::addresses::derived::{Blocker, DerivedAccesses, Knowledge, Workgroup, WorkgroupBasis};
use wavelens::analysis::lines::costs::Costs;
use wavelens::gpu::{Address, Space, Target};
use wavelens::program::{Program, Row};
use wavelens::trace::{Code, WorkgroupSize};

use crate::support::fixture;

fn walk_code(code: &Code, size: Option<[u32; 3]>) -> DerivedAccesses {
    let costs = Costs::of_code(code);
    let workgroup = size.and_then(WorkgroupSize::new).map(|size| Workgroup { size, basis: WorkgroupBasis::Given });
    DerivedAccesses::walk(code, &costs.loops, &costs.kernels[0], workgroup)
}

/// From each instruction's size and text.
fn walk<'a>(rows: impl Iterator<Item = (u64, &'a str)>, size: Option<[u32; 3]>) -> DerivedAccesses {
    let mut vaddr = 0;
    let rows = rows.map(|(bytes, text)| {
        vaddr += bytes;
        Row::new(text, 0, Address(vaddr - bytes))
    });
    let mut program = Program::new([("k", rows.collect())], |_| None);
    program.set_target(Target::parse("gfx942").as_ref(), None);
    walk_code(&Code::unmeasured(program), size)
}

/// A kernel of `fixtures/indexing/walks.hip`.
fn compiled(name: &str, size: Option<[u32; 3]>) -> DerivedAccesses {
    let listing = fs::read_to_string(fixture("indexing/walks.txt")).unwrap();
    let kernel = listing.split("; ").find_map(|kernel| kernel.strip_prefix(name)).unwrap();
    walk(kernel.lines().filter_map(|line| line.split_once(' ')).map(|(n, text)| (n.parse().unwrap(), text)), size)
}

/// One wave, through instructions of four bytes.
fn written(listing: &str) -> DerivedAccesses {
    walk(listing.lines().chain(["s_endpgm"]).map(|text| (4, text)), Some([64, 1, 1]))
}

/// Each LDS access's degree, with a `+` where it is only the least, and `?` for each access without exact lanes.
fn degrees(derived: &DerivedAccesses) -> String {
    let degrees = derived.sites.iter().filter_map(|site| match site.exact() {
        Some(group) if group.kind().space != Space::Lds => None,
        Some(group) => Some(format!("{}{}", group.totals.degree, if group.is_sample() { "+" } else { "" })),
        None => Some("?".to_owned()),
    });
    degrees.collect::<Vec<_>>().join(" ")
}

const THREADS: Option<[u32; 3]> = Some([256, 1, 1]);

#[test]
fn a_known_loop_is_walked_to_its_end() {
    assert_eq!(degrees(&compiled("tree", THREADS)), "32 32 32");
}

#[test]
fn every_wave_is_walked() {
    let derived = compiled("fourth_wave", THREADS);
    assert_eq!(degrees(&derived), "32");
    assert!(derived.sites[0].may_raise_findings() && derived.sites[0].exact().unwrap().fix.is_some());
    // 62 of its 64 cycles of LDS are extra, and no other unit has as much to do.
    assert_eq!(derived.conflict_weight(), 62.0 / 64.0);
    assert_eq!(degrees(&compiled("fourth_wave", None)), "32");
}

#[test]
fn a_loop_of_unknown_length_gives_the_least_that_its_passes_show() {
    assert_eq!(degrees(&compiled("doubling", THREADS)), "2+");
}

#[test]
fn a_pattern_that_only_moves_is_known_for_every_pass() {
    for (name, expected) in [("two_buffers", "1 1"), ("grid_stride", "1")] {
        let derived = compiled(name, THREADS);
        assert_eq!(degrees(&derived), expected, "{name}");
        assert!(derived.sites.iter().all(|site| !site.exact().unwrap().is_sample()), "{name}");
    }
}

#[test]
fn what_a_cut_loop_counts_is_unknown_after_it() {
    assert_eq!(degrees(&compiled("long_loop", THREADS)), "1 ? 2");
}

#[test]
fn a_kernel_that_reads_y_needs_its_shape() {
    let shapes = [[32, 8, 1], [16, 16, 1], [8, 32, 1]];
    assert_eq!(shapes.map(|size| degrees(&compiled("column", Some(size)))), ["1", "2", "4"]);
    let derived = compiled("column", None);
    assert!(derived.workgroup.is_none() && matches!(derived.sites[0].lanes, Knowledge::Unknown(Blocker::Workgroup)));
}

#[test]
fn both_ways_of_an_unknown_branch_reach_the_code_after_it() {
    for (one, other) in [(2, 7), (7, 2)] {
        let listing = format!(
            "v_lshlrev_b32_e32 v1, {one}, v0
             s_cmp_eq_u32 s4, 0
             s_cbranch_scc1 1
             v_lshlrev_b32_e32 v1, {other}, v0
             ds_read_b32 v2, v1"
        );
        assert_eq!(degrees(&written(&listing)), "32");
    }
}

#[test]
fn a_test_that_is_made_twice_goes_the_same_way() {
    let derived = written(
        "v_lshlrev_b32_e32 v1, 7, v0
         s_cmp_lt_i32 s4, 1
         s_cbranch_scc1 1
         v_lshlrev_b32_e32 v1, 2, v0
         s_cmp_gt_i32 s4, 0
         s_cbranch_scc1 1
         s_branch 1
         ds_read_b32 v2, v1
         ds_read_b32 v2, v1",
    );
    assert_eq!(degrees(&derived), "1 32");
}

#[test]
fn a_call_ends_all_claims_that_it_could_spoil() {
    let derived = written(
        "v_lshlrev_b32_e32 v1, 2, v0
         ds_read_b32 v2, v1
         ds_read_b32 v2, v1
         s_swappc_b64 s[30:31], s[0:1]
         s_cbranch_scc1 65533
         ds_read_b32 v2, v1",
    );
    assert_eq!(degrees(&derived), "1 1+ ?");
    assert!(matches!(derived.sites[2].lanes, Knowledge::Unknown(Blocker::UnknownOpcode(3))));
}

#[test]
fn endless_and_deeply_nested_loops_end_the_walk() {
    assert_eq!(degrees(&written("v_lshlrev_b32_e32 v1, 3, v0\nds_read_b32 v2, v1\ns_branch 65534")), "2");
    let tails = (0..3).map(|depth| {
        format!("s_add_u32 s{0}, s{0}, 1\ns_cmp_lt_u32 s{0}, 99\ns_cbranch_scc1 {1}\n", 6 - depth, 65532 - 4 * depth)
    });
    let heads = "s_mov_b32 s4, 0\ns_mov_b32 s5, 0\ns_mov_b32 s6, 0";
    let tails: String = tails.collect();
    let derived =
        written(&format!("v_lshlrev_b32_e32 v1, 3, v0\n{heads}\nds_read_b32 v2, v1\n{tails}ds_read_b32 v2, v1"));
    assert_eq!((degrees(&derived).as_str(), derived.cap), ("2 2", None));
}
