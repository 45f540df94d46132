//! The replay against runs in which nothing is unknown.

mod compiled;
mod concrete;
mod shortcuts;
mod soundness;

use super::*;
use crate::analysis::launch::choose::LaunchSource;
use crate::analysis::lines::costs::Costs;
use crate::trace::{Slot, WaveLaunch, WorkgroupSize};

/// Derives the accesses of a listing's first kernel, for waves that took these paths in launch order.
fn derive(code: &Code, paths: &[Vec<RowIndex>], size: Option<[u32; 3]>) -> DerivedAccesses {
    let mut kept = Paths::default();
    let mut waves = Vec::new();
    let mut launches = Vec::new();
    for (index, rows) in paths.iter().enumerate() {
        let mut path = WavePath::default();
        for &row in rows {
            path.push(row);
        }
        let slot = Slot { slot: index as u8, ..Slot::default() };
        let first_row = rows[0];
        let last_row = rows[rows.len() - 1];
        waves.push(Wave {
            id: crate::trace::WaveId(0),
            slot,
            begin: 0,
            end: 1,
            first_row,
            last_row,
            path: kept.add(path),
            cost: Cycles(1),
        });
        launches.push(WaveLaunch { slot, begin: 0, end: Some(1), kernel: 1 });
    }
    DerivedAccesses::new(&ReplayInput {
        code,
        kernel: &Costs::of_code(code).kernels[0],
        target: None,
        waves: &waves.iter().collect::<Vec<_>>(),
        paths: &kept,
        order: &LaunchOrder::new(&launches, waves.iter().map(|wave| (wave.slot, wave.begin))),
        cache: Some(&ReplayCache::default()),
        launch: &KernelLaunch {
            workgroup: size.and_then(WorkgroupSize::new).map(|size| (size, LaunchSource::RawTrace)),
            ..KernelLaunch::default()
        },
        has_lost_packets: false,
        cu_time: Some(CuTime::of_whole_cus(Cycles(1000))),
    })
}

fn on_gfx942(listing: &str) -> Code {
    let mut code = Code::sketch(&format!("; k\n{listing}\ns_endpgm"));
    code.set_target(Target::parse("gfx942").as_ref(), None);
    code
}

/// One wave that runs every instruction once.
fn straight(listing: &str) -> DerivedAccesses {
    let code = on_gfx942(listing);
    derive(&code, &[(0..code.rows.len()).collect()], Some([64, 1, 1]))
}

fn degree(access: &DerivedAccess) -> Option<u32> {
    access.exact().map(|group| group.totals.degree)
}

fn blocker(access: &DerivedAccess) -> Option<Blocker> {
    if let Knowledge::Unknown(blocker) = access.lanes { Some(blocker) } else { None }
}

#[test]
fn accesses_are_judged_together_only_while_they_share_an_address() {
    let combined = |between: &str, offset: u32| {
        let derived = straight(&format!(
            "v_lshlrev_b32_e32 v1, 5, v0
             global_store_dwordx4 v1, v[4:7], s[4:5]
             {between}
             global_store_dwordx4 v1, v[8:11], s[4:5] offset:{offset}"
        ));
        derived.sites[0].exact().unwrap().combined
    };
    assert_eq!(combined("v_mov_b32_e32 v8, 0", 16), 2);
    // This reaches into the next lane's bytes.
    assert_eq!(combined("v_mov_b32_e32 v8, 0", 32), 1);
    for between in ["v_add_u32_e32 v1, 0x1000, v1", "s_add_u32 s4, s4, 0x1000", "s_mov_b64 exec, 15", "s_barrier"] {
        assert_eq!(combined(between, 16), 1, "{between}");
    }
}

#[test]
fn an_unknown_lds_base_is_taken_to_be_aligned_if_it_can_be() {
    let verdict = |stride: u32| {
        let derived = straight(&format!(
            "v_mul_u32_u24_e32 v1, {stride}, v0
             v_add_u32_e32 v1, s4, v1
             ds_read_b128 v[4:7], v1"
        ));
        let totals = &derived.sites[0].exact().unwrap().totals;
        (totals.degree, totals.misaligned)
    };
    assert_eq!(verdict(128), (8, 0));
    assert_eq!(verdict(132), (1, 1));
}

#[test]
fn an_unknown_opcode_ends_all_claims_after_it() {
    let derived = straight(
        "v_lshlrev_b32_e32 v1, 7, v0
         ds_read_b32 v2, v1
         v_frobnicate_b32 v9, v8
         ds_read_b32 v2, v1",
    );
    assert_eq!(degree(&derived.sites[0]), Some(32));
    assert_eq!(blocker(&derived.sites[1]), Some(Blocker::UnknownOpcode(2)));
}

#[test]
fn second_results_and_moves_between_lanes_are_not_overlooked() {
    for spoiler in [
        "v_swap_b32 v7, v1",
        "v_permlane32_swap_b32_e32 v7, v1",
        "v_mov_b32_dpp v1, v1 row_shr:1 row_mask:0xf bank_mask:0xf",
        "v_fmac_f32_e32 v1, s0, v0",
        "ds_read_u16_d16_hi v1, v1",
        "ds_swizzle_b32 v1, v1 offset:swizzle(SWAP,1)",
        "v_mfma_f32_16x16x16_f16 v[0:3], v[4:5], v[6:7], 0",
        "v_writelane_b32 v1, s0, 3",
        "v_add_u32_e64 v1, v1, v1 clamp",
    ] {
        let derived = straight(&format!("v_lshlrev_b32_e32 v1, 2, v0\n{spoiler}\nds_read_b32 v2, v1"));
        assert!(blocker(derived.sites.last().unwrap()).is_some(), "{spoiler}");
    }
}

#[test]
fn a_load_into_lds_leaves_its_address_register_alone() {
    let derived = straight(
        "v_lshlrev_b32_e32 v1, 2, v0
         buffer_load_dword v1, s[4:7], 0 offen lds
         ds_read_b32 v2, v1",
    );
    assert_eq!(degree(&derived.sites[1]), Some(1));
}

#[test]
fn a_spilled_address_comes_back_from_the_stack_and_from_a_lane() {
    let derived = straight(
        "v_lshlrev_b32_e32 v1, 4, v0
         s_mov_b32 s8, 2
         scratch_store_dword off, v1, off offset:8
         v_writelane_b32 v9, s8, 5
         s_load_dword s8, s[0:1], 0x0
         global_load_dword v1, v[4:5], off
         scratch_load_dword v1, off, off offset:8
         v_readlane_b32 s8, v9, 5
         v_mul_lo_u32 v1, v1, s8
         ds_read_b32 v2, v1",
    );
    assert_eq!(degree(derived.sites.last().unwrap()), Some(8));
}

#[test]
fn exec_is_exact_again_after_an_unknown_test() {
    let derived = straight(
        "v_cmp_gt_u32_e32 vcc, s2, v0
         s_and_saveexec_b64 s[4:5], vcc
         v_lshlrev_b32_e32 v1, 7, v0
         ds_read_b32 v2, v1
         s_or_b64 exec, exec, s[4:5]
         v_lshlrev_b32_e32 v1, 7, v0
         ds_read_b32 v2, v1",
    );
    let outcomes =
        derived.sites.iter().map(|access| (degree(access), access.caveats.test, access.may_raise_findings()));
    assert_eq!(outcomes.collect::<Vec<_>>(), [(Some(32), Some(0), false), (Some(32), None, true)]);
}

#[test]
fn an_unknown_base_gives_the_fewest_requests_and_no_misalignment() {
    let derived = straight("v_lshlrev_b32_e32 v1, 4, v0\nglobal_load_dwordx4 v[4:7], v1, s[2:3] offset:4");
    let group = derived.sites[0].exact().unwrap();
    assert_eq!((group.totals.requests, group.totals.ideal, group.issues.len()), (8, 8, 0));
}

#[test]
fn a_contradicted_branch_or_a_gap_fails_the_kernel() {
    let code = on_gfx942("s_cmp_eq_u32 1, 1\ns_cbranch_scc1 1\ns_nop 0\nv_mov_b32_e32 v1, 0\nds_read_b32 v2, v1");
    let failure = |path: &[RowIndex]| derive(&code, &[path.to_vec()], None).failure;
    assert_eq!(failure(&[0, 1, 3, 4, 5]), None);
    assert_eq!(failure(&[0, 1, 4, 5]), Some(Failure::CutPath(1)));
    assert_eq!(failure(&[0, 1, 3, 4]), Some(Failure::CutPath(4)));
    assert_eq!(failure(&[3, 4, 5]), Some(Failure::CutPath(3)));
    let code = on_gfx942("s_cmp_eq_u32 1, 1\ns_cbranch_scc1 1\nv_mov_b32_e32 v1, 0\nds_read_b32 v2, v1");
    assert_eq!(derive(&code, &[vec![0, 1, 2, 3, 4]], None).failure, Some(Failure::Contradiction(1)));
}

#[test]
fn an_unknown_shape_gives_a_verdict_only_where_all_shapes_agree() {
    let code = on_gfx942(
        "v_and_b32_e32 v1, 0x3ff, v0
         v_bfe_u32 v2, v0, 10, 10
         v_lshlrev_b32_e32 v3, 7, v1
         ds_read_b32 v4, v3
         v_mul_u32_u24_e32 v3, 0, v2
         ds_read_b32 v4, v3",
    );
    let derived = derive(&code, &[(0..code.rows.len()).collect()], None);
    assert_eq!((blocker(&derived.sites[0]), degree(&derived.sites[1])), (Some(Blocker::Workgroup), Some(1)));
}

#[test]
fn hit_counts_are_followed_only_while_all_waves_agree() {
    let code = on_gfx942(
        "v_lshlrev_b32_e32 v1, 2, v0 | | 4
         ds_read_b32 v2, v1          | | 4
         s_cbranch_scc1 1            | | 4
         v_lshlrev_b32_e32 v1, 7, v0 | | 1
         ds_read_b32 v2, v1          | | 4",
    );
    let derived = derive(&code, &[], None);
    assert_eq!((degree(&derived.sites[0]), blocker(&derived.sites[1])), (Some(1), Some(Blocker::NoWaveFiles)));
}
