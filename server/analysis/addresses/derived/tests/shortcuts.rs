//! The sliced replay, which counts what repeats, against the plain one that runs everything.

use fastrand::Rng;

use super::concrete;
use super::soundness::Generator;
use crate::analysis::addresses::derived::prepared::Prepared;
use crate::analysis::addresses::derived::replay::slice::Slicer;
use crate::analysis::addresses::derived::replay::{self, Replay, ReplayEnd, WaveStart};
use crate::analysis::addresses::derived::workgroup::ids::IdUse;
use crate::analysis::lines::costs::Costs;
use crate::analysis::schedule::wave_paths::WavePath;
use crate::gpu::{Flow, Target};
use crate::trace::Code;

/// What real loops do, and random instructions seldom hit on.
#[rustfmt::skip]
const HABITS: &[&str] = &[
    "v_xor_b32_e32 v5, 0x4000, v5", "v_add_u32_e32 v6, 4, v6", "ds_read_b32 V, v5", "ds_write_b32 v6, v0",
    "ds_write_b32 v7, v0", "v_mov_b32_e32 v7, v8", "v_mov_b32_e32 v8, v9", "v_lshrrev_b32_e64 v9, 3, s50",
    "v_mul_lo_u32 v7, v9, v0", "scratch_store_dword off, V, off offset:8", "scratch_load_dword V, off, off offset:8",
    "scratch_store_dword off, v6, off offset:516", "scratch_load_dword v7, off, off offset:516",
    "scratch_store_dword V, V, off", "flat_store_dword v[1:2], v0", "v_writelane_b32 v10, S, 1",
    "v_readlane_b32 S, v10, 1", "buffer_load_dword V, v6, s[8:11], s50 offen", "ds_bpermute_b32 V, v3, V",
];

/// A loop of 24 passes, between other code.
fn listing(generator: &mut Generator, depth: usize) -> String {
    let mut body = generator.block(depth);
    for _ in 0..generator.random.usize(2..12) {
        let habit = generator.random.choice(HABITS).unwrap();
        let at = if generator.random.bool() { 0 } else { body.len() };
        body.insert(at, generator.fill(habit));
    }
    body.extend(["s_add_u32 s50, s50, 1", "s_cmp_lt_u32 s50, 24"].map(String::from));
    body.push(format!("s_cbranch_scc1 {}", 0xffff - body.len()));
    let start = (1..10).map(|number| format!("v_lshlrev_b32_e32 v{number}, {}, v0", number % 4));
    let start = start.chain(["s_mov_b32 s50, 0".to_owned()]).collect();
    let end = (1..10).map(|number| format!("ds_write_b32 v{number}, v0")).filter(|_| generator.random.bool()).collect();
    [start, generator.block(depth), body, generator.block(depth), end].concat().join("\n")
}

/// Each branch goes the same random way in every pass, so some paths contradict what the replay knows.
fn path(code: &Code, random: &mut Rng) -> WavePath {
    let is_taken: Vec<bool> = code.rows.iter().map(|_| random.u32(..4) == 0).collect();
    let (mut path, mut row, mut passes) = (WavePath::default(), 0, 0);
    while row < code.rows.len() {
        path.push(row);
        let goes = |target: &usize| match code.rows[row].instruction.flow {
            Flow::Branch { .. } if *target > row => is_taken[row],
            _ if code.rows[row - 1].instruction.text().ends_with("s50, 24") => {
                passes += 1;
                passes < 24
            }
            _ => false,
        };
        row = code.branch_target(row).filter(goes).unwrap_or(row + 1);
    }
    path
}

fn outcome(replay: Replay) -> impl PartialEq + std::fmt::Debug {
    // Nothing is taken from a replay that its path contradicts.
    let footprints = replay.footprints.into_iter().filter(|_| !matches!(replay.ending, ReplayEnd::Contradiction(_)));
    (replay.ending, Vec::from_iter(footprints.map(|it| (it.seen, it.is_sample))))
}

/// Gives how the replay ended.
fn compare(program: &Prepared<'_>, path: &WavePath, length: usize, start: &WaveStart, context: &str) -> ReplayEnd {
    let slicer = Slicer::new(program, path.distinct_steps());
    let plain = replay::run(program, None, path, length, start, false);
    let ending = plain.ending;
    let sliced = slicer.run(|sliced| replay::run(program, Some(sliced), path, length, start, false));
    let (sliced, plain) = (outcome(sliced), outcome(plain));
    assert!(sliced == plain, "{context}");
    ending
}

#[test]
fn a_slice_changes_no_footprint() {
    let programs = std::env::var("WAVELENS_PROGRAMS").map_or(100, |count| count.parse().unwrap());
    let mut finished = 0;
    for seed in 0..programs {
        let lanes = if seed % 3 == 0 { 32 } else { 64 };
        let mut generator = Generator { random: Rng::with_seed(seed), lanes };
        let listing = listing(&mut generator, seed as usize % 4);
        let mut code = Code::sketch(&format!("; k\n{listing}\ns_endpgm"));
        code.set_target(Target::parse(if lanes == 64 { "gfx950" } else { "gfx1100" }).as_ref(), None);
        let costs = Costs::of_code(&code);
        let program = concrete::program(&code, &costs.kernels[0]);
        assert_eq!(program.wave_size, lanes);
        let wave = generator.random.u32(..256 / lanes as u32);
        let start = WaveStart::new(&program, IdUse::default(), [250, 1, 1], true, wave);
        let path = path(&code, &mut generator.random);
        let length = if seed % 7 == 0 { generator.random.usize(1..path.length()) } else { usize::MAX };
        let ending = compare(&program, &path, length, &start, &format!("seed {seed}\n{listing}"));
        finished += u64::from(ending == ReplayEnd::Finished);
    }
    assert!(finished > programs / 2, "only {finished} paths were possible");
}
