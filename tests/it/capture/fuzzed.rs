//! Runs the fuzz targets' checks on the inputs on which they once failed, and on seeded ones.
//! See `fuzz/README.md`.

use std::path::Path;

use crate::support::{capture, files_in, fixture};

#[path = "../../../fuzz/checks"]
pub mod checks {
    pub mod assembly;
    pub mod builds;
    pub mod bundle;
    pub mod csv;
    pub mod elf;
    pub mod funcmap;
    pub mod instructions;
    pub mod locations;
    pub mod loops;
    pub mod markers;
    pub mod occupancy;
    mod program;
    pub mod replay;
    pub mod rows;
    pub mod stitch;
    pub mod tokens;
}

#[test]
fn old_failures_stay_fixed() {
    let inputs = files_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/regressions"));
    assert!(!inputs.is_empty());
    for path in inputs {
        let name = path.file_name().unwrap().to_string_lossy();
        let check = match name.split('-').next().unwrap() {
            "assembly" => checks::assembly::check,
            "builds" => checks::builds::check,
            "bundle" => checks::bundle::check,
            "csv" => checks::csv::check,
            "elf" => checks::elf::check,
            "funcmap" => checks::funcmap::check,
            "instructions" => checks::instructions::check,
            "locations" => checks::locations::check,
            "loops" => checks::loops::check,
            "markers" => checks::markers::check,
            "occupancy" => checks::occupancy::check,
            "replay" => checks::replay::check,
            "rows" => checks::rows::check,
            "stitch" => checks::stitch::check,
            "tokens" => checks::tokens::check,
            _ => panic!("{name} does not start with a target's name"),
        };
        let input = std::fs::read(&path).unwrap();
        assert!(std::panic::catch_unwind(|| check(&input)).is_ok(), "{name}");
    }
}

#[test]
fn assembly_may_end_anywhere() {
    let text = std::fs::read(fixture("assembly/by-hand.s")).unwrap();
    for end in (0..text.len()).step_by(7) {
        checks::assembly::check(&[&text[..end], b"\xffs_nop 0\ns_branch 65534\ns_endpgm"].concat());
    }
}

#[test]
fn a_build_may_lose_or_repeat_any_line() {
    let text = std::fs::read_to_string(fixture("builds/hip/tiled/flip.s")).unwrap();
    let lines: Vec<&str> = text.lines().filter(|line| ![".byte", ".long"].iter().any(|it| line.contains(it))).collect();
    let mut random = fastrand::Rng::with_seed(24);
    for _ in 0..60 {
        let mut changed = lines.clone();
        for _ in 0..3 {
            let other = lines[random.usize(..lines.len())];
            changed[random.usize(..lines.len())] = &other[..other.len() - random.usize(..=other.len()) / 4];
        }
        checks::builds::check(changed.join("\n").as_bytes());
    }
}

/// Set `WAVELENS_SEEDS` to try more.
fn for_each_seed(check: fn(&[u8]), input: impl Fn(&mut fastrand::Rng) -> Vec<u8>) {
    for seed in 0..std::env::var("WAVELENS_SEEDS").map_or(300, |seeds| seeds.parse().unwrap()) {
        let input = input(&mut fastrand::Rng::with_seed(seed));
        assert!(std::panic::catch_unwind(|| check(&input)).is_ok(), "seed {seed}: {}", input.escape_ascii());
    }
}

/// Overwrites, drops or repeats a few bytes.
fn mutate(rng: &mut fastrand::Rng, text: &[u8]) -> Vec<u8> {
    let mut bytes = text.to_vec();
    for _ in 0..rng.usize(..4) {
        let at = rng.usize(..bytes.len());
        match rng.u8(..3) {
            0 => bytes[at] = *rng.choice(b"0199-:,[]() vsx").unwrap(),
            1 if bytes.len() > 1 => drop(bytes.drain(at..=at)),
            _ => drop(bytes.splice(at..at, vec![bytes[at]; rng.usize(..24)])),
        }
    }
    bytes
}

/// The instructions of the kernels that were compiled for every GPU.
fn compiled_instructions() -> Vec<String> {
    let listings = files_in(&fixture("indexing")).into_iter().filter(|path| path.extension().unwrap() == "txt");
    let text: String = listings.map(|path| std::fs::read_to_string(path).unwrap()).collect();
    let sized = text.lines().filter_map(|line| line.split_once(' ')).filter(|(size, _)| size.parse::<u8>().is_ok());
    sized.map(|(_, instruction)| instruction.to_owned()).collect()
}

/// An input as `fuzz/checks/program.rs` reads it, with branches to anywhere among lines from `line`.
fn program(rng: &mut fastrand::Rng, line: impl Fn(&mut fastrand::Rng) -> Vec<u8>) -> Vec<u8> {
    let mut input = vec![rng.u8(..), rng.u8(..)];
    let length = rng.i16(1..30);
    for at in 0..length {
        let distance = (rng.i16(0..=length) - at - 1).cast_unsigned();
        input.extend(match rng.u8(..16) {
            0 => format!("s_branch {distance}").into_bytes(),
            1..4 => format!("s_cbranch_scc1 {distance}").into_bytes(),
            _ => line(rng),
        });
        input.push(b'\n');
    }
    input.push(0xff);
    input.extend((0..8).map(|_| rng.u8(..)));
    input
}

#[test]
fn damaged_instructions_are_parsed_and_replayed() {
    let instructions = compiled_instructions();
    let damaged = |rng: &mut fastrand::Rng| {
        let text = rng.choice(&instructions).unwrap();
        mutate(rng, text.as_bytes())
    };
    for_each_seed(checks::instructions::check, damaged);
    for_each_seed(checks::replay::check, |rng| program(rng, damaged));
}

#[test]
fn the_loops_of_random_programs_agree_with_their_paths() {
    let lines = [
        "v_add_f32 v0, v0, v0",
        "v_mfma_f32_16x16x4_f32 a[0:3], v1, v1, a[0:3]",
        "global_load_dword v1, v[2:3], off",
        "s_waitcnt vmcnt(0)",
        "s_barrier",
    ];
    for_each_seed(checks::loops::check, |rng| program(rng, |rng| rng.choice(lines).unwrap().into()));
}

#[test]
fn a_damaged_occupancy_file_is_scanned_as_it_is_parsed() {
    let text = std::fs::read(capture("transpose", "timing", 2).join("occupancy.json")).unwrap();
    for_each_seed(checks::occupancy::check, |rng| mutate(rng, &text));
}

#[test]
fn a_damaged_library_gives_its_code_objects_or_a_problem() {
    let library = std::fs::read(fixture("compiled/libkernels.so")).unwrap();
    let starts = [&b"\x7fELF"[..], b"__CLANG", b"CCOB"].map(|magic| memchr::memmem::find_iter(&library, magic));
    let starts: Vec<usize> = starts.into_iter().flatten().collect();
    for_each_seed(checks::bundle::check, |rng| {
        let mut damaged = library.clone();
        // Headers are where a byte matters most.
        for _ in 0..rng.usize(1..4) {
            let at =
                if rng.bool() { rng.usize(..library.len()) } else { rng.choice(&starts).unwrap() + rng.usize(..160) };
            damaged[at] = rng.u8(..);
        }
        damaged
    });
}
