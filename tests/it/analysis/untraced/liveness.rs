//! Live registers against the `liveins` of LLVM's own blocks, after its last pass that changes them.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use tempfile::TempDir;
use wavelens::analysis::lines::costs::Costs;
use wavelens::analysis::registers::Liveness;
use wavelens::gpu::{Address, Register, RegisterSet, Target};
use wavelens::program::{Program, Row};
use wavelens::trace::Code;

use crate::support::fixture;

fn output(program: &str, arguments: &str, input: &Path) -> String {
    let output = Command::new(program).args(arguments.split(' ')).arg(input).args(["-o", "-"]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// `$vgpr2_vgpr3:0x0C`, where the mask has two bits for each register.
fn vectors(livein: &str) -> RegisterSet {
    let (names, mask) = livein.split_once(":0x").unwrap_or((livein, "FFFFFFFFFFFFFFFF"));
    let mask = u64::from_str_radix(mask, 16).unwrap();
    let names = names.trim_start_matches('$').split('_').enumerate().filter(|(index, _)| mask >> (2 * index) & 3 != 0);
    let number = |name: &str, file: &str| name.strip_prefix(file)?.parse::<u16>().ok();
    names
        .filter_map(|(_, name)| number(name, "vgpr").or(number(name, "agpr").map(|it| it + 256)))
        .map(Register::Vector)
        .collect()
}

/// By function and block.
fn liveins(mir: &str) -> BTreeMap<String, RegisterSet> {
    let mut sets = BTreeMap::new();
    for (function, text) in mir.split("\nbody:").skip(1).enumerate() {
        for block in text.split("\n...").next().unwrap().split("\n  bb.").skip(1) {
            let number: String = block.chars().take_while(char::is_ascii_digit).collect();
            let list = block.lines().find_map(|line| line.trim().strip_prefix("liveins: ")).unwrap_or("");
            let set = list.split(", ").flat_map(|livein| vectors(livein).registers()).collect();
            sets.insert(format!(".LBB{function}_{number}"), set);
        }
    }
    sets
}

/// The code, and the first row of each block.
fn parse(assembly: &str, target: &str) -> (Code, BTreeMap<String, usize>) {
    let (mut functions, mut labels, mut count) = (Vec::new(), BTreeMap::new(), 0);
    for text in assembly.split("; -- Begin function ").skip(1) {
        let mut rows = Vec::new();
        for line in text.split(".Lfunc_end").next().unwrap().lines() {
            let first = line.split(':').next().unwrap();
            if let Some(number) = first.strip_prefix("; %bb.") {
                labels.insert(format!(".LBB{}_{number}", functions.len()), count);
            } else if line.starts_with(".LBB") {
                labels.insert(first.to_owned(), count);
            } else if line.starts_with('\t') && !line.trim().starts_with(['.', ';']) && !line.trim().is_empty() {
                rows.push(Row::new(line.split(';').next().unwrap(), 0, Address(0)));
                count += 1;
            }
        }
        functions.push((text.lines().next().unwrap(), rows));
    }
    let mut program = Program::new(functions, |label| labels.get(label).copied());
    program.set_target(Target::parse(target).as_ref(), None);
    (Code::unmeasured(program), labels)
}

#[test]
#[ignore = "needs clang-22 and llc-22"]
fn blocks_begin_with_the_registers_that_llvm_has_live() {
    let folder = TempDir::new().unwrap();
    let ir = folder.path().join("k.ll");
    let (mut blocks, mut differing) = (0, Vec::new());
    for source in ["indexing/walks.hip", "indexing/pressure.hip"] {
        for target in ["gfx90a", "gfx942", "gfx1100", "gfx1201"] {
            let flags = format!("-O3 -nogpulib -nogpuinc --offload-device-only --offload-arch={target} -S -emit-llvm");
            std::fs::write(&ir, output("clang-22", &flags, &fixture(source))).unwrap();
            let expected = liveins(&output("llc-22", "-O3 -stop-after=branch-relaxation", &ir));
            let (code, labels) = parse(&output("llc-22", "-O3", &ir), target);
            let kernels = Costs::of_code(&code).kernels;
            let found: Vec<Liveness> = kernels.iter().map(|kernel| Liveness::new(&code, kernel).unwrap()).collect();
            for (label, row) in labels {
                let own = found.iter().find_map(|liveness| liveness.before(row)).unwrap();
                blocks += 1;
                if own != expected[&label] {
                    let [more, fewer] =
                        [own - expected[&label], expected[&label] - own].map(|it| Vec::from_iter(it.registers()));
                    differing.push(format!("{source} {target} {label}: has {more:?}, lacks {fewer:?}"));
                }
            }
        }
    }
    assert!(differing.is_empty() && blocks > 100, "of {blocks}:\n{}", differing.join("\n"));
}
