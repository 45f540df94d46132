//! Reads an input as a program, and the paths that some waves take through it.
//!
//! An input is a byte that picks the GPU, one that picks the workgroup, and a listing. After the byte 0xff come the
//! decisions: one bit for each conditional branch that a wave meets, wave after wave.

use wavelens::gpu::{Address, Cycles, Flow, Target};
use wavelens::trace::{Builder, Code, Row, RowIndex, Totals};

const TARGETS: [&str; 8] = ["gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201", "unknown"];
/// A path is cut short at this length.
pub const MOST_STEPS: usize = 400;

pub struct Program {
    /// Its hits are those of the paths.
    pub code: Code,
    pub target: Option<Target>,
    pub paths: Vec<Vec<RowIndex>>,
}

pub fn read(input: &[u8]) -> Option<Program> {
    let [gpu, shape, rest @ ..] = input else { return None };
    let mut parts = rest.splitn(2, |&byte| byte == 0xff);
    let mut code = code(&String::from_utf8_lossy(parts.next().unwrap_or_default()));
    let mut decisions = parts.flatten().flat_map(|byte| (0..8).map(move |bit| byte >> bit & 1 == 1));
    let target = Target::parse(TARGETS[usize::from(gpu % 8)]);
    code.set_target(target.as_ref(), None);

    let paths: Vec<_> = (0..=shape / 8 % 4).map(|_| walk(&code, &mut decisions)).collect();
    let totals = code.totals.insert(vec![Totals::default(); code.program.rows.len()]);
    for &row in paths.iter().flatten() {
        totals[row].hits += 1;
        totals[row].latency += Cycles(4);
    }
    Some(Program { code, target, paths })
}

/// Each instruction takes four bytes, so a branch's operand counts instructions.
fn code(listing: &str) -> Code {
    let mut builder = Builder::default();
    let lines = listing.lines().filter(|line| !line.trim().starts_with(';'));
    for (text, address) in ["; k"].into_iter().chain(lines).chain(["s_endpgm"]).zip((0..).step_by(4)) {
        builder.push(Row::new(text, 1, Address(address)), Totals { hits: 1, ..Totals::default() }, "k.hip:1").unwrap();
    }
    Code { has_stall: true, has_idle: true, ..builder.finish() }
}

/// A path also ends where it leaves the listing.
fn walk(code: &Code, decisions: &mut impl Iterator<Item = bool>) -> Vec<RowIndex> {
    let mut rows = vec![0];
    let mut row = 0;
    while rows.len() < MOST_STEPS {
        let target = code.branch_target(row);
        row = match (code.rows[row].instruction.flow, target) {
            (Flow::End | Flow::Return, _) | (Flow::Jump, None) => break,
            (Flow::Jump, Some(target)) => target,
            (Flow::Branch { .. }, Some(target)) if decisions.next() == Some(true) => target,
            _ => row + 1,
        };
        rows.push(row);
    }
    rows
}
