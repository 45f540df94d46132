//! The instructions of hardware captures, without their traces. The figures are those of an independent prototype.

use std::path::{Path, PathBuf};

use wavelens::analysis::addresses::derived::{DerivedAccess, Knowledge, ReplayCache};
use wavelens::analysis::analyze;
use wavelens::analysis::lines::costs::Costs;
use wavelens::analysis::registers::LiveRegisters;
use wavelens::analysis::replays::replay;
use wavelens::analysis::schedule::loop_mix::LoopMix;
use wavelens::gpu::Space;
use wavelens::program::{Program, RowIndex};
use wavelens::trace::{Code, Job};

use super::walk_code;
use crate::support::{files_in, load, shared};

fn untraced(set: &str, target: &str) -> Code {
    let mut program = Program::clone(&load(&shared("real").join(set), &mut Vec::new()).loaded.trace.code);
    program.set_target(wavelens::gpu::Target::parse(target).as_ref(), None);
    Code::unmeasured(program)
}

/// The workgroup, the sites, those in LDS of degree 1, 2 and 4, and the weight.
type Lanes = ([u32; 3], usize, [usize; 3], f64);
/// The header, the instructions and their mix, and the matrix cycles.
type Loop = (u64, [usize; 5], u64);
/// The capture, its target, and after its lanes the peak of live registers and its address.
type Expected = (&'static str, &'static str, Lanes, (u32, u64), Option<Loop>);

#[rustfmt::skip]
const EXPECTED: [Expected; 8] = [
    ("triton-gemm", "gfx950", ([512, 1, 1], 128, [48, 56, 0], 0.26), (112, 10068), Some((8000, [247, 32, 88, 48, 10], 512))),
    ("triton-tiles/bn64", "gfx950", ([256, 1, 1], 100, [60, 3, 0], 0.007), (72, 9116), Some((8272, [182, 8, 78, 30, 6], 128))),
    ("triton-tiles/bn128", "gfx950", ([256, 1, 1], 130, [84, 4, 0], 0.008), (105, 9596), Some((8712, [269, 16, 150, 32, 10], 256))),
    ("kittens-gemm", "gfx942", ([512, 1, 1], 132, [56, 0, 0], 0.0), (207, 9664), Some((9308, [177, 64, 34, 44, 6], 1024))),
    ("flydsl-attention", "gfx950", ([256, 1, 1], 140, [0, 96, 0], 0.24), (237, 12568), Some((11260, [1440, 64, 975, 96, 16], 2048))),
    ("flydsl-hgemm", "gfx950", ([256, 1, 1], 84, [34, 16, 0], 0.065), (109, 7696), Some((8768, [6, 0, 1, 0, 1], 0))),
    ("counters", "gfx950", ([256, 2, 1], 32, [8, 0, 8], 0.6), (31, 6632), None),
    ("asm-no-source", "gfx942", ([64, 1, 1], 720, [0, 0, 0], 0.0), (7, 5728), None),
];

#[test]
#[ignore = "needs hardware captures"]
fn conflicts_peaks_and_loops_are_those_of_the_prototype() {
    for (set, target, (size, sites, degrees, weight), (peak, at), expected_loop) in EXPECTED {
        let code = untraced(set, target);
        let derived = walk_code(&code, Some(size));
        let in_lds = || derived.sites.iter().filter_map(|site| site.exact()).filter(|it| it.kind().space == Space::Lds);
        let found = [1, 2, 4].map(|degree| in_lds().filter(|group| group.totals.degree == degree).count());
        assert_eq!((derived.sites.len(), found), (sites, degrees), "{set}");
        assert!(in_lds().all(|group| !group.is_sample()), "{set}");
        assert!((derived.conflict_weight() - weight).abs() <= weight / 5.0, "{set}: {}", derived.conflict_weight());

        let costs = Costs::of_code(&code);
        let live = LiveRegisters::new(&code, &costs.kernels[0]).unwrap();
        assert_eq!((live.peak.count, code.rows[live.peak.row].vaddr.0), (peak, at), "{set}");

        let largest = costs.loops.all.iter().max_by_key(|found| found.rows.len()).map(|found| {
            let LoopMix { instructions, matrix, vector, lds, global, matrix_cycles, .. } = LoopMix::new(&code, found);
            (
                code.rows[found.header].vaddr.0,
                [instructions, matrix, vector, lds, global],
                *matrix_cycles.unwrap().end(),
            )
        });
        assert_eq!(largest, expected_loop, "{set}");
    }
}

#[test]
#[ignore = "needs hardware captures"]
fn lds_reads_and_accumulators_hold_a_gemms_registers() {
    let code = untraced("triton-gemm", "gfx950");
    let live = LiveRegisters::new(&code, &Costs::of_code(&code).kernels[0]).unwrap();
    let line = |row: RowIndex| code.rows[row].chain.places().next().map_or(0, |place| place.line.get());
    assert_eq!((line(live.peak.row), &live.holders(line)[..2]), (97, &[(Some(98), 32), (Some(103), 32)][..]));
}

#[test]
#[ignore = "needs hardware captures"]
fn a_loop_whose_passes_differ_has_a_range_of_matrix_cycles() {
    let code = untraced("flydsl-idle-waves", "gfx950");
    let loops = Costs::of_code(&code).loops.all;
    let found = loops.iter().find(|found| code.rows[found.header].vaddr.0 == 29220).unwrap();
    assert_eq!(LoopMix::new(&code, found).matrix_cycles, Some(1024..=3328));
}

/// Not the number of requests, since a raw trace can tell where a pointer lies.
fn verdict(site: &DerivedAccess) -> Option<String> {
    match &site.lanes {
        Knowledge::Exact(group) => {
            let totals = &group.totals;
            Some(format!("{}-way {} {}", totals.degree, totals.is_uncoalesced(), totals.misaligned > 0))
        }
        Knowledge::Runs(runs) => Some(format!("{} runs of {:?}", runs.masks.len(), runs.bytes)),
        Knowledge::Inactive | Knowledge::Unknown(_) => None,
    }
}

/// Each capture that has a trace.
fn traced_captures() -> impl Iterator<Item = PathBuf> {
    let is_any = |set: &Path, names: [&str; 3]| names.iter().any(|name| set.ends_with(name));
    let mut sets = files_in(&shared("real"));
    sets.retain(|set| !is_any(set, ["rocprofv2", "sampling-csv", "sampling-ui"]));
    sets.into_iter().flat_map(move |set| match is_any(&set, ["flydsl-same-code", "triton-stages", "triton-tiles"]) {
        true => files_in(&set),
        false => vec![set],
    })
}

#[test]
#[ignore = "needs hardware captures"]
fn the_plain_replay_the_sliced_one_and_the_walk_agree_on_every_executed_site() {
    let (mut checked, mut differing, cache) = (0, Vec::new(), ReplayCache::default());
    for set in traced_captures() {
        let loaded = load(&set, &mut Vec::new()).loaded;
        let analysis = analyze(&loaded, &|_| None, &Job::default(), &|_| ());
        let replayed = |cache| replay(&loaded, &analysis, cache, &Job::default()).kernels.swap_remove(0).unwrap();
        let traced = replayed(Some(&cache));
        assert!(format!("{traced:?}") == format!("{:?}", replayed(None)), "{}", set.display());

        let Some(workgroup) = traced.workgroup else { continue };
        let walked = walk_code(&Code::unmeasured(Program::clone(&loaded.trace.code)), Some(workgroup.size.get()));
        for site in traced.sites.iter().filter(|site| verdict(site).is_some()) {
            let own = walked.at(site.rows[0]).unwrap();
            let cure = |site: &DerivedAccess| site.exact()?.fix.map(|fix| fix.change);
            checked += 1;
            if (verdict(own), cure(own)) != (verdict(site), cure(site)) {
                let (walked, traced) = ((verdict(own), cure(own)), (verdict(site), cure(site)));
                differing.push(format!("{} row {}: {walked:?} for {traced:?}", set.display(), site.rows[0]));
            }
        }
    }
    assert!(differing.is_empty() && checked > 2500, "of {checked}:\n{}", differing.join("\n"));
}
