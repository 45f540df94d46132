//! Runs a wave with a number for every unknown. Arguments, memory and unmodelled operations are made up
//! from a seed, so each is some fixed function of its inputs.

use std::collections::BTreeSet;
use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;

use crate::analysis::addresses::derived::prepared::Prepared;
use crate::analysis::addresses::derived::replay::WaveStart;
use crate::analysis::addresses::derived::symbolic::known::Known;
use crate::analysis::addresses::derived::symbolic::machine::{Machine, Parts};
use crate::analysis::addresses::derived::symbolic::registers::Word;
use crate::analysis::addresses::derived::symbolic::value::Value;
use crate::analysis::lines::costs::Kernel;
use crate::gpu::semantics::{Expr, Semantics, Write};
use crate::gpu::{Flow, Register, Space, members};
use crate::trace::{Code, RowIndex};

pub struct Run {
    pub path: Vec<RowIndex>,
    /// Each execution of an access: its row, its active lanes, and their addresses without the offset.
    pub accesses: Vec<(RowIndex, u64, Known)>,
}

pub fn program<'a>(code: &'a Code, kernel: &'a Kernel) -> Prepared<'a> {
    Prepared::new(code, kernel, &kernel.rows.iter().copied().collect::<BTreeSet<_>>())
}

/// Half of the numbers are small, so that comparisons go both ways.
fn made_up(inputs: impl Hash) -> u32 {
    let mut random = fastrand::Rng::with_seed(FxBuildHasher.hash_one(inputs));
    if random.bool() { random.u32(..80) } else { random.u32(..) }
}

/// `argument` gives the word at an offset of the arguments, where it is not made up.
pub fn run(program: &Prepared<'_>, start: &WaveStart, seed: u64, argument: impl Fn(u32) -> Option<u32>) -> Run {
    let lanes = program.wave_size;
    let number = |value: Known| Word::Number(Value::Known(value));
    let mut machine = Machine::new(lanes, lanes);
    for register in 0..108 {
        machine.write(Register::Scalar(register), number(Known::uniform(made_up((seed, register)))));
    }
    for register in 0..64 {
        let garbage = || Known::from_fn(|lane| made_up((seed, register, lane % lanes)));
        machine.write(
            Register::Vector(register),
            number(start.ids.get(usize::from(register)).cloned().unwrap_or_else(garbage)),
        );
    }
    let exec = u64::MAX >> (64 - start.active);
    machine.write(Register::EXEC, number(Known::uniform(exec as u32)));
    machine.write(Register::EXEC.plus(1), number(Known::uniform((exec >> 32) as u32)));

    let mut run = Run { path: Vec::new(), accesses: Vec::new() };
    let mut row = program.rows()[0];
    loop {
        run.path.push(row);
        let instruction = &program.code.rows[row].instruction;
        let known = |machine: &Machine<'_>, expr: &Expr| {
            machine.value(expr).as_known().unwrap_or_else(|| panic!("{instruction}")).clone()
        };
        match &program.step(row).semantics {
            Semantics::Compute(writes) => match &writes[..] {
                [Write::Register(register, Expr::Unmodelled(inputs))] => {
                    let inputs: Vec<Known> = inputs.iter().map(|input| known(&machine, input)).collect();
                    let lane = |lane| made_up((seed, inputs.iter().map(|input| input.lane(lane)).collect::<Vec<_>>()));
                    machine.write(*register, number(Known::from_fn(lane)));
                }
                _ => machine.execute(writes, Parts::ALL),
            },
            Semantics::Access(access) => {
                let address = known(&machine, &access.address);
                if access.memory.space.has_lane_addresses() {
                    run.accesses.push((row, machine.exec().sure() & u64::MAX >> (64 - lanes), address.clone()));
                }
                for (word, &register) in (0..).zip(&access.results) {
                    let offset = instruction.operand(2).constant().filter(|_| access.memory.space == Space::Scalar);
                    let given =
                        argument(offset.unwrap_or(0) + 4 * word).filter(|_| access.memory.space == Space::Scalar);
                    machine.write(
                        register,
                        number(address.map(|address| given.unwrap_or(made_up((seed, address, word))))),
                    );
                }
            }
            Semantics::Unknown => panic!("{instruction} has no semantics"),
        }
        row = match instruction.flow {
            Flow::End => return run,
            Flow::Branch { condition } if !machine.predict_branch(condition).unwrap() => row + 1,
            Flow::Branch { .. } | Flow::Jump => program.code.branch_target(row).unwrap(),
            _ => row + 1,
        };
    }
}

/// Each active lane's address, counted from that of the first.
pub fn offsets(active: u64, address: impl Fn(usize) -> u32) -> Vec<u32> {
    let first = members(active).next().map_or(0, &address);
    members(active).map(|lane| address(lane).wrapping_sub(first)).collect()
}
