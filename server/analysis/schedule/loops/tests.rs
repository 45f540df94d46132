use super::*;
use crate::analysis::lines::costs::Costs;

/// Each loop's header, depth, number of rows, entries and passes.
fn find(listing: &str) -> Vec<(RowIndex, usize, usize, Option<u64>, u64)> {
    let loops = Costs::of_code(&Code::sketch(listing)).loops;
    loops.all.iter().map(|it| (it.header, it.depth, it.rows.len(), it.entries, it.passes)).collect()
}

#[test]
fn nested_loops_have_their_own_entries_and_passes() {
    let found = find(
        "s_mov_b32 s0, 0       | | 2 8
         s_mov_b32 s1, 0       | | 6 24
         v_add_f32 v0, v0, v0  | | 30 120
         s_cbranch_scc1 65534  | | 30 120
         s_cbranch_scc1 65532  | | 6 24
         s_endpgm              | | 2 8",
    );
    assert_eq!(found, [(1, 1, 4, Some(2), 6), (2, 2, 2, Some(6), 30)]);
}

#[test]
fn a_test_at_the_top_is_no_pass() {
    let found = find(
        "s_mov_b32 s0, 0       | | 2 8
         s_cbranch_scc1 3      | | 12 48
         v_add_f32 v0, v0, v0  | | 10 40
         v_add_f32 v0, v0, v0  | | 10 40
         s_branch 65532        | | 10 40
         s_endpgm              | | 2 8",
    );
    assert_eq!(found, [(1, 1, 4, Some(2), 10)]);
}

#[test]
fn the_header_need_not_come_first() {
    let found = find(
        "s_branch 1            | | 1 4
         v_add_f32 v0, v0, v0  | | 7 28
         v_mul_f32 v0, v0, v0  | | 8 32
         v_mul_f32 v0, v0, v0  | | 8 32
         s_cbranch_scc1 65532  | | 8 32
         s_endpgm              | | 1 4",
    );
    assert_eq!(found, [(2, 1, 4, Some(1), 8)]);
}

#[test]
fn a_backward_branch_alone_is_no_loop() {
    let never_taken = "s_mov_b32 s0, 0 | | 2 8\n s_nop 0 | | 2 8\n s_cbranch_scc1 65534 | | 2 8\n s_endpgm | | 2 8";
    assert_eq!(find(never_taken), []);
    let out_of_line = "s_branch 1 | | 2 8\n s_endpgm | | 2 8\n s_branch 65534 | | 2 8";
    assert_eq!(find(out_of_line), []);
}

#[test]
fn entries_stay_unknown_where_the_hits_leave_them_open() {
    let found = find(
        "s_cbranch_scc1 2      | | 4 16
         v_add_f32 v0, v0, v0  | | 12 48
         s_cbranch_scc1 65534  | | 12 48
         s_endpgm              | | 4 16",
    );
    assert_eq!(found, [(1, 1, 2, None, 12)]);
}

#[test]
fn unrecorded_hints_and_doubled_barriers_change_no_count() {
    let found = find(
        "s_mov_b32 s0, 0       | | 2 8
         s_delay_alu 0         | | 0
         s_barrier             | | 20 80
         s_cbranch_scc1 65533  | | 10 40
         s_endpgm              | | 2 8",
    );
    assert_eq!(found, [(2, 1, 3, Some(2), 10)]);
}
