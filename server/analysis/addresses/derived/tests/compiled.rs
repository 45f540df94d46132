//! Clang's code for known index expressions, on every target. `fixtures/indexing` says how it was made.

use serde::Deserialize;

use super::concrete;
use crate::analysis::addresses::derived::footprint::{Distance, LaneFacts};
use crate::analysis::addresses::derived::replay::{self, WaveStart};
use crate::analysis::addresses::derived::workgroup::ids::IdUse;
use crate::analysis::lines::costs::Costs;
use crate::analysis::schedule::wave_paths::WavePath;
use crate::gpu::{Address, Target, members};
use crate::program::{Program, Row};
use crate::trace::Code;

#[derive(Deserialize)]
struct Expected {
    n: u32,
    kernels: Vec<ExpectedKernel>,
}

#[derive(Deserialize)]
struct ExpectedKernel {
    name: String,
    size: [u32; 3],
    index: String,
    guard: String,
    /// By work-item.
    indexes: Vec<u32>,
    active: String,
}

macro_rules! listings {
    ($($target:literal $lanes:literal),*) => {
        [$(($target, $lanes, include_str!(concat!("../../../../../fixtures/indexing/", $target, "-wave", $lanes, ".txt")))),*]
    };
}

fn parse(listing: &str, target: &str) -> Code {
    let mut vaddr = 0;
    let mut row = |line: &str| {
        let (size, text) = line.split_once(' ').unwrap();
        let next = vaddr + size.parse::<u64>().unwrap();
        Row::new(text, 0, Address(std::mem::replace(&mut vaddr, next)))
    };
    let functions = listing.split("; ").filter_map(|function| function.split_once('\n'));
    let mut program =
        Program::new(functions.map(|(name, text)| (name, text.lines().map(&mut row).collect())), |_| None);
    program.set_target(Target::parse(target).as_ref(), None);
    Code::unmeasured(program)
}

#[test]
fn every_lane_gets_the_address_that_its_source_computes() {
    let expected: Expected =
        serde_json::from_str(include_str!("../../../../../fixtures/indexing/expected.json")).unwrap();
    let listings = listings!(
        "gfx908" 64, "gfx90a" 64, "gfx942" 64, "gfx950" 64, "gfx1030" 32, "gfx1030" 64, "gfx1100" 32, "gfx1100" 64,
        "gfx1201" 32, "gfx1201" 64
    );
    for (target, lanes, listing) in listings {
        let code = parse(listing, target);
        let costs = Costs::of_code(&code);
        assert_eq!(costs.kernels.len(), expected.kernels.len());
        for (kernel, source) in costs.kernels.iter().zip(&expected.kernels) {
            let mut program = concrete::program(&code, kernel);
            assert!(program.wave_size == lanes || program.wave_size_is_assumed, "{target} {}", source.name);
            program.wave_size = lanes;
            let uses = IdUse::find(&program);
            for (wave, indexes) in source.indexes.chunks(lanes).enumerate() {
                let context = format!("{} on {target} wave{lanes}, wave {wave}", source.name);
                let start = WaveStart::new(&program, uses, source.size, true, wave as u32);
                let passes = source.active[wave * lanes..][..indexes.len()].bytes();
                let active = passes.enumerate().fold(0, |mask, (lane, digit)| mask | u64::from(digit - b'0') << lane);
                let in_lds = !source.name.starts_with("global");
                // The output starts at address 0, and so does the tile.
                let run = concrete::run(&program, &start, 1, |offset| Some(if offset == 8 { expected.n } else { 0 }));
                let Some((row, ran, addresses)) = run.accesses.first() else {
                    assert_eq!(active, 0, "{context}");
                    continue;
                };
                let offset = code.rows[*row].instruction.memory.unwrap().offset;
                let wanted: Vec<u32> =
                    members(active).map(|lane| (4 * indexes[lane]).wrapping_add_signed(-offset)).collect();
                assert_eq!(*ran, active, "{context}");
                assert_eq!(members(active).map(|lane| addresses.lane(lane)).collect::<Vec<_>>(), wanted, "{context}");

                // The same again, with the arguments unknown.
                let mut path = WavePath::default();
                for &row in &run.path {
                    path.push(row);
                }
                let replay = replay::run(&program, None, &path, usize::MAX, &start, false);
                let (footprint, _) = &replay.footprints[0].seen[0];
                assert_eq!(footprint.caveats.test.is_some(), source.guard.contains('n'), "{context}");
                assert_eq!(footprint.active & active, active, "{context}");
                let derived: Vec<u32> = match &footprint.lanes {
                    LaneFacts::Absolute(known) if in_lds => members(active).map(|lane| known.lane(lane)).collect(),
                    LaneFacts::Relative { offsets, .. } if !in_lds => {
                        concrete::offsets(active, |lane| offsets.lane(lane))
                    }
                    LaneFacts::Runs { offsets, distance: Distance::Multiple { factors, .. }, .. }
                        if source.index.contains("* n") =>
                    {
                        concrete::offsets(active, |lane| {
                            offsets.lane(lane).wrapping_add(factors.lane(lane) * expected.n)
                        })
                    }
                    other => panic!("{context}: {other:?}"),
                };
                let wanted = if in_lds { wanted } else { concrete::offsets(active, |lane| 4 * indexes[lane]) };
                assert_eq!(derived, wanted, "{context}");
            }
        }
    }
}
