//! What the sweep looks up for each step, worked out once for each row.

use super::links::Operations;
use super::pipe::Activity;
use crate::analysis::lines::cause::Cause;
use crate::analysis::lines::costs::Costs;
use crate::analysis::schedule::loops::Loops;
use crate::gpu::waitcnt::CounterEffect;
use crate::gpu::{self, Class, Generation, Opcode};
use crate::trace::{Code, RowIndex};

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    /// Useful work that no counter follows. Most instructions are this.
    Work,
    /// Markers and no-ops: they hide nobody's waiting.
    Overhead,
    /// Useful work that raises a counter.
    Memory,
    /// Useful work that goes on in the matrix pipe for this many cycles.
    Matrix(u8),
    Wait,
    Barrier,
    /// A sleep, or a barrier instruction that only signals.
    Pause,
    End,
}

#[derive(Clone, Copy)]
pub struct RowFacts {
    pub is_loop_header: bool,
    /// What a whole wave loads from global memory. It is 0 on RDNA, which gets no figure for bytes in flight.
    pub loaded_bytes: u16,
    /// One more than the index of its innermost loop, and 0 outside of loops.
    pub in_loop: u32,
    /// How far it is to the next row that has an event, when a wave gets there from the row before it.
    pub to_event: u32,
}

pub struct Table<'a> {
    pub code: &'a Code,
    pub loops: &'a Loops,
    /// These three are by row, and small enough to stay in the processor's cache.
    pub roles: Vec<Role>,
    pub counters: Vec<CounterEffect>,
    pub rows: Vec<RowFacts>,
    pub operations: Operations,
    /// By row. It is empty unless matrix instructions ran.
    pub activities: Vec<Activity>,
    pub has_barriers: bool,
    /// Barriers and direct-to-LDS loads ran, on a GPU for which the rule of needless drains was checked.
    pub can_drain: bool,
}

impl<'a> Table<'a> {
    pub fn new(code: &'a Code, costs: &'a Costs) -> Self {
        let loops = &costs.loops;
        let facts = |row: RowIndex| RowFacts {
            loaded_bytes: match code.generation {
                Generation::Gfx9 => gpu::throughput::loaded_bytes(&code.rows[row].instruction) as u16,
                _ => 0,
            },
            is_loop_header: loops.around(row).is_some_and(|index| loops.all[index].header == row),
            in_loop: loops.around(row).map_or(0, |index| index as u32 + 1),
            to_event: 1,
        };
        let roles: Vec<Role> = (0..code.rows.len()).map(|row| role(code, costs, row)).collect();
        let mut rows: Vec<RowFacts> = (0..code.rows.len()).map(facts).collect();
        for row in (1..rows.len()).rev() {
            let ends_previous = roles[row - 1] == Role::Barrier
                || (roles[row - 1] == Role::Wait && code.generation.books_waits_as_idle());
            let begins_pass = rows[row].is_loop_header || rows[row].in_loop != rows[row - 1].in_loop;
            let has_own = matches!(roles[row], Role::Memory | Role::Wait | Role::Barrier | Role::End);
            if !(ends_previous || begins_pass || has_own) {
                rows[row - 1].to_event += rows[row].to_event;
            }
        }
        let roles_that_ran = || (0..rows.len()).filter(|&row| code.ran(row)).map(|row| roles[row]);
        let mut activities = Vec::new();
        if roles_that_ran().any(|role| matches!(role, Role::Matrix(_))) {
            for (row, role) in roles.iter().enumerate() {
                activities.push(match role {
                    Role::Wait | Role::Barrier => Activity::Waiting(row as u32),
                    _ => Activity::Issuing(costs.causes[row]),
                });
            }
        }
        let has_barriers = roles_that_ran().any(|role| role == Role::Barrier);
        let fills_lds = |row| code.ran(row) && code.rows[row].instruction.memory.is_some_and(|it| it.fills_lds);
        let can_drain = has_barriers && code.generation == Generation::Gfx9 && (0..rows.len()).any(fills_lds);
        let (counters, operations) =
            (code.instructions().map(|it| it.counters.clone()).collect(), Operations::new(code));
        Self { code, loops, operations, counters, roles, rows, activities, has_barriers, can_drain }
    }

    pub fn has_matrix(&self) -> bool {
        !self.activities.is_empty()
    }
}

fn role(code: &Code, costs: &Costs, row: RowIndex) -> Role {
    let instruction = &code.rows[row].instruction;
    if let Some(cycles) = gpu::matrix::cycles(instruction, &code.families) {
        return Role::Matrix(cycles as u8);
    }
    match instruction.class {
        Class::Wait => Role::Wait,
        Class::End => Role::End,
        Class::Barrier if instruction.opcode == Opcode::BarrierWait => Role::Barrier,
        Class::Barrier | Class::Sleep => Role::Pause,
        _ if !instruction.counters.raised().is_empty() => Role::Memory,
        _ if costs.causes[row] == Cause::Instrumentation || instruction.opcode == Opcode::Nop => Role::Overhead,
        _ => Role::Work,
    }
}
