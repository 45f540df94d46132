//! How many vector registers hold a value that is still needed, at each instruction. AGPRs count, and spills do not.
//!
//! A write ends the life of the old value whatever lanes are active, as it does for the compiler.

use std::collections::{BTreeMap, VecDeque};

use super::lines::costs::Kernel;
use crate::gpu::vector_use::{VectorUse, narrows_exec, writes_exec};
use crate::gpu::{Flow, Register, RegisterSet};
use crate::program::data_flow::DataFlow;
use crate::program::{Program, RowIndex};
use crate::trace::{Code, Unit};

#[derive(Debug)]
pub struct LiveRegisters {
    /// The rows that some path leads to, ascending.
    rows: Vec<RowIndex>,
    /// For each of those, the registers that are live before it, or those that it writes and those that are live after.
    counts: Vec<u32>,
    pub peak: Peak,
    /// The registers at the peak, by the row that last wrote them. `None` is for the work-item ids.
    writers: Vec<(Option<RowIndex>, u32)>,
}

/// The first instruction with the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Peak {
    pub count: u32,
    pub row: RowIndex,
}

/// What the registers of one function go through. All is by position in `rows`.
pub struct Liveness {
    rows: Vec<RowIndex>,
    flow: DataFlow,
    uses: Vec<VectorUse>,
    live_after: Vec<RegisterSet>,
    /// Compilers read registers that nothing wrote, where any value will do. Those hold nothing.
    written_before: Vec<RegisterSet>,
}

impl Liveness {
    /// `None` for a kernel that calls, or whose instructions do not name all the registers that they use.
    pub fn new(code: &Code, kernel: &Kernel) -> Option<Self> {
        // Samples list only the instructions that they hit.
        let function = code.function_of(*kernel.rows.first()?).filter(|_| code.unit == Unit::Cycles)?;
        let rows: Vec<RowIndex> = code.graph(function).blocks.into_iter().flat_map(|block| block.rows).collect();
        let uses: Vec<VectorUse> =
            rows.iter().map(|&row| VectorUse::of(&code.rows[row].instruction)).collect::<Option<_>>()?;
        let mut edges = Vec::new();
        for (index, &row) in rows.iter().enumerate() {
            let instruction = &code.rows[row].instruction;
            let is_lost = instruction.branch_operand().is_some() && code.branch_target(row).is_none();
            if is_lost || instruction.flow == Flow::Return {
                return None;
            }
            let next = code.successors(row).chain(end_of_short_if(code, row, function.rows.end));
            edges.extend(next.filter_map(|next| Some((index, rows.binary_search(&next).ok()?))));
        }
        let flow = DataFlow::new(rows.len(), edges);
        let live_after = flow.backward(|index, after| (after - uses[index].writes) | uses[index].reads);
        let unpacked = kernel.metadata.as_ref().and_then(|it| it.descriptor).map_or(3, |it| it.id_dimensions.into());
        let ids: RegisterSet = (0..if code.packs_ids() { 1 } else { unpacked }).map(Register::Vector).collect();
        let mut written_before = flow.forward(|index, before| before | uses[index].writes | ids);
        *written_before.first_mut()? |= ids;
        Some(Self { rows, flow, uses, live_after, written_before })
    }

    /// The registers that are live before a row.
    pub fn before(&self, row: RowIndex) -> Option<RegisterSet> {
        Some(self.around(self.rows.binary_search(&row).ok()?)[0])
    }

    /// Those that are in use before an instruction, and those as it ends.
    fn around(&self, index: usize) -> [RegisterSet; 2] {
        let (VectorUse { reads, writes }, after) = (self.uses[index], self.live_after[index]);
        let written = self.written_before[index];
        [((after - writes) | reads) & written, (after & written) | writes]
    }

    /// Goes back from an instruction to the nearest write of each register that it counts.
    fn writers(&self, index: usize) -> Vec<(Option<RowIndex>, u32)> {
        let [before, after] = self.around(index);
        let (mut left, mut open): (RegisterSet, VecDeque<usize>) = match before.count() < after.count() {
            true => (after, [index].into()),
            false => (before, self.flow.predecessors(index).collect()),
        };
        let mut is_seen = vec![false; self.rows.len()];
        let mut writers = Vec::new();
        while let Some(index) = open.pop_front().filter(|_| !left.is_empty()) {
            if !std::mem::replace(&mut is_seen[index], true) {
                writers.push((Some(self.rows[index]), (left & self.uses[index].writes).count()));
                left = left - self.uses[index].writes;
                open.extend(self.flow.predecessors(index));
            }
        }
        writers.push((None, left.count()));
        writers.retain(|&(_, count)| count > 0);
        writers
    }
}

/// The compiler drops the branch round a short `if`, but the lanes that fail its test still pass it by.
fn end_of_short_if(program: &Program, row: RowIndex, end: RowIndex) -> Option<RowIndex> {
    let instruction = |row: RowIndex| &program.rows[row].instruction;
    let ends_it = |&row: &RowIndex| writes_exec(instruction(row)) || instruction(row).flow != Flow::Next;
    let next = narrows_exec(instruction(row)).then(|| (row + 1..end).find(ends_it))??;
    writes_exec(instruction(next)).then_some(next)
}

impl LiveRegisters {
    /// `None` where [`Liveness::new`] cannot tell.
    pub fn new(code: &Code, kernel: &Kernel) -> Option<Self> {
        let liveness = Liveness::new(code, kernel)?;
        let count = |index| liveness.around(index).map(RegisterSet::count).into_iter().fold(0, u32::max);
        let counts: Vec<u32> = (0..liveness.rows.len()).map(count).collect();
        let (index, &count) = counts.iter().enumerate().rev().max_by_key(|(_, count)| **count)?;
        let (peak, writers) = (Peak { count, row: liveness.rows[index] }, liveness.writers(index));
        Some(Self { rows: liveness.rows, counts, peak, writers })
    }

    pub fn at(&self, row: RowIndex) -> Option<u32> {
        Some(self.counts[self.rows.binary_search(&row).ok()?])
    }

    /// The figure for a line.
    pub fn highest(&self, rows: &[RowIndex]) -> Option<u32> {
        rows.iter().filter_map(|&row| self.at(row)).max()
    }

    /// How many of the registers at the peak each line wrote, the most first. `None` is for the work-item ids.
    pub fn holders<Line: Ord>(&self, line_of: impl Fn(RowIndex) -> Line) -> Vec<(Option<Line>, u32)> {
        let mut by_line = BTreeMap::new();
        for &(row, count) in &self.writers {
            *by_line.entry(row.map(&line_of)).or_default() += count;
        }
        let mut holders: Vec<_> = by_line.into_iter().collect();
        holders.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        holders
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::lines::costs::Costs;
    use crate::gpu::Target;

    fn live(listing: &str) -> Option<LiveRegisters> {
        let mut code = Code::sketch(&format!("; k\n{listing}\ns_endpgm"));
        code.set_target(Target::parse("gfx942").as_ref(), None);
        LiveRegisters::new(&code, &Costs::of_code(&code).kernels[0])
    }

    #[test]
    fn a_register_lives_from_its_write_to_its_last_read() {
        let live = live(
            "global_load_dwordx4 v[4:7], v0, s[0:1]
             v_add_f32_e32 v1, v4, v5
             v_mov_b32_e32 v2, 0
             v_fma_f32 v1, v1, v6, v7
             global_store_dword v0, v1, s[0:1]",
        );
        let live = live.unwrap();
        assert_eq!((&live.counts[..], live.peak), (&[5, 5, 5, 4, 2, 0][..], Peak { count: 5, row: 0 }));
        assert_eq!(live.holders(|row| row), [(Some(0), 4), (None, 1)]);
        assert_eq!(live.highest(&[3, 4]), Some(4));
    }

    #[test]
    fn a_loop_keeps_what_its_next_pass_reads() {
        let listing = "v_mov_b32_e32 v1, 0\nv_mov_b32_e32 v2, v1\nds_write_b32 v2, v2\ns_cbranch_scc1 65533";
        assert_eq!(live(listing).unwrap().counts, [1, 2, 2, 1, 0]);
    }

    #[test]
    fn a_value_survives_an_if_that_has_no_branch() {
        let live = live(
            "v_mov_b32_e32 v1, 0
             s_and_saveexec_b64 s[0:1], vcc
             v_mov_b32_e32 v1, 1
             s_or_b64 exec, exec, s[0:1]
             ds_write_b32 v1, v1",
        );
        assert_eq!(live.unwrap().at(1), Some(1));
    }

    #[test]
    fn a_register_that_nothing_wrote_holds_nothing() {
        assert_eq!(live("s_nop 0\nglobal_store_dwordx4 v0, v[4:7], s[0:1]").unwrap().peak.count, 1);
    }

    #[test]
    fn a_call_or_an_indexed_register_gives_no_figure() {
        for text in ["s_swappc_b64 s[30:31], s[0:1]", "s_set_gpr_idx_on s0, gpr_idx(DST)", "s_branch 99", ".long 1"] {
            assert!(live(text).is_none(), "{text}");
        }
    }
}
