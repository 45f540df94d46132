//! What a loop is made of, from its instructions alone.

use std::ops::RangeInclusive;

use petgraph::algo::dijkstra;
use petgraph::graph::{DiGraph, NodeIndex};

use super::loops::Loop;
use crate::gpu::{self, Class, Flow};
use crate::program::{Program, RowIndex};

/// Inner loops count once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoopMix {
    pub instructions: usize,
    pub matrix: usize,
    /// Without the matrix instructions.
    pub vector: usize,
    pub lds: usize,
    pub global: usize,
    pub scratch: usize,
    /// The matrix pipe's cycles for one pass of one wave: by the cheapest way round, and of all its instructions.
    /// `None` if it calls, or if an instruction's are unknown.
    pub matrix_cycles: Option<RangeInclusive<u64>>,
}

impl LoopMix {
    pub fn new(program: &Program, found: &Loop) -> Self {
        let instructions = || found.rows.iter().map(|&row| &program.rows[row].instruction);
        let count = |class: Class| instructions().filter(|instruction| instruction.class == class).count();
        Self {
            instructions: found.rows.len(),
            matrix: count(Class::Matrix),
            vector: count(Class::Vector),
            lds: count(Class::Lds),
            global: instructions().filter(|it| it.class == Class::Global && it.memory.is_some()).count(),
            scratch: count(Class::Scratch),
            matrix_cycles: matrix_cycles(program, found),
        }
    }
}

fn matrix_cycles(program: &Program, found: &Loop) -> Option<RangeInclusive<u64>> {
    let cycles = |&row: &RowIndex| match &program.rows[row].instruction {
        instruction if instruction.flow == Flow::Call => None,
        instruction if instruction.class != Class::Matrix => Some(0),
        instruction => gpu::matrix::cycles(instruction, &program.families).map(u64::from),
    };
    let cycles: Vec<u64> = found.rows.iter().map(cycles).collect::<Option<_>>()?;
    let all = cycles.iter().sum();
    if all == 0 {
        return Some(0..=0);
    }
    // A node after the rows stands for the header of the next pass.
    let node = |row: RowIndex| found.rows.binary_search(&row).ok().map(NodeIndex::new);
    let next_pass = NodeIndex::new(found.rows.len());
    let mut edges: Vec<(NodeIndex, NodeIndex, u64)> = Vec::new();
    for (index, &row) in found.rows.iter().enumerate() {
        let ends = program.successors(row).filter_map(|to| if to == found.header { Some(next_pass) } else { node(to) });
        edges.extend(ends.map(|to| (NodeIndex::new(index), to, cycles[index])));
    }
    let graph = DiGraph::<(), u64>::from_edges(edges);
    let cheapest = dijkstra(&graph, node(found.header)?, Some(next_pass), |edge| *edge.weight());
    Some(*cheapest.get(&next_pass)?..=all)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::lines::costs::Costs;
    use crate::trace::Code;

    #[test]
    fn a_branch_round_matrix_work_gives_a_range() {
        let code = Code::sketch(
            "; k
             s_nop 0
             ds_read_b64 v[0:1], v9
             v_mfma_f32_16x16x16_f16 a[0:3], v[0:1], v[2:3], a[0:3]
             s_cbranch_vccz 2
             v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], a[0:15]
             global_load_dword v2, v8, s[0:1]
             v_add_u32_e32 v8, 4, v8
             s_cbranch_scc1 65529
             s_endpgm",
        );
        let code = Code::unmeasured(Program::clone(&code));
        let mix = LoopMix::new(&code, &Costs::of_code(&code).loops.all[0]);
        assert_eq!(
            mix,
            LoopMix {
                instructions: 7,
                matrix: 2,
                vector: 1,
                lds: 1,
                global: 1,
                scratch: 0,
                matrix_cycles: Some(16..=48)
            }
        );
    }
}
