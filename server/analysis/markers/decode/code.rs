//! Recognises the instructions that write markers. Only their text tells: their locations are
//! often a neighbour's, and ordinary code uses `m0` and `v_readlane_b32` too.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::gpu::{Class, Instruction, Opcode, Register};
use crate::program::funcmap::Packing;
use crate::trace::{Row, RowIndex};

/// How far apart the instructions of one marker can lie, with waits and hints between them.
const REACH: usize = 8;
/// No block's code is longer than this.
const BLOCK_ROWS: usize = 96;

#[derive(Clone, Debug, Default)]
pub struct MarkerCode {
    /// For each row, whether it exists only to write markers. Waits never do: they are the
    /// program's own delay, moved.
    pub is_instrumentation: Vec<bool>,
    /// Every write outside an address block's body, in row order.
    pub writes: Vec<Write>,
    pub blocks: Vec<BlockCode>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Write {
    /// The `s_ttracedata` or `s_ttracedata_imm`.
    pub row: RowIndex,
    /// Without any packed clock. `None` for a value computed at run time.
    pub word: Option<u32>,
    pub packed: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BlockCode {
    /// The site's marker id.
    pub id: u32,
    /// From the header to the lane loop's last backward branch.
    pub rows: Range<RowIndex>,
}

impl MarkerCode {
    pub fn find(rows: &[Row]) -> Self {
        let mut found = Self { is_instrumentation: vec![false; rows.len()], ..Self::default() };
        let mut header: Option<(RowIndex, u32)> = None;
        let mut row = 0;
        while row < rows.len() {
            if !rows[row].instruction.writes_trace() {
                row += 1;
                continue;
            }
            let (first, write) = found.claim_write(rows, row);
            let writes_mask = moves_mask_to_m0(&rows[first].instruction);
            if let Some((start, word)) = header.take().filter(|(start, _)| writes_mask && first - start <= REACH)
                && let Some(end) = block_end(rows, row)
            {
                found.claim(rows, start..end);
                found.blocks.push(BlockCode { id: word >> 2, rows: start..end });
                row = end;
                continue;
            }
            header = write.word.map(|word| (first, word));
            found.writes.push(write);
            row += 1;
        }
        found
    }

    /// Marks rows as instrumentation, except for the waits among them.
    fn claim(&mut self, rows: &[Row], range: Range<RowIndex>) {
        for index in range {
            self.is_instrumentation[index] = rows[index].instruction.class != Class::Wait;
        }
    }

    /// Marks the write at `row` and what prepares it. Gives the row that sets its value.
    fn claim_write(&mut self, rows: &[Row], row: RowIndex) -> (RowIndex, Write) {
        self.is_instrumentation[row] = true;
        let at = |row: RowIndex| &rows[row].instruction;
        let mut write = Write { row, word: at(row).operand(0).constant(), packed: false };
        let before = (row.saturating_sub(REACH)..row).rev().find(|&index| !at(index).may_be_untraced());
        let Some(mov) = before.filter(|&index| write.word.is_none() && moves_to_m0(at(index))) else {
            return (row, write);
        };
        self.claim(rows, mov..row);
        let value = at(mov).operand(1);
        write.word = value.constant();

        // The packed form reads the clock, shifts it up, and merges the word in.
        let earlier = (mov.saturating_sub(2 * REACH)..mov).rev();
        let mut setters = earlier.filter(|&index| at(index).operand(0) == value);
        if let (None, Some(merge), Some(shift), Some(clock)) =
            (write.word, setters.next(), setters.next(), setters.next())
            && matches!(at(clock).opcode, Opcode::ReadClock { .. })
            && at(shift).opcode == Opcode::ScalarShiftLeft
        {
            let constant = |index| at(merge).operand(index).constant();
            write.packed = true;
            write.word = match at(merge).opcode {
                Opcode::ScalarSetBit => constant(1).and_then(|bit| 1u32.checked_shl(bit)),
                _ => constant(2).or(constant(1)),
            };
            for index in [clock, shift, merge] {
                self.is_instrumentation[index] = true;
            }
        }
        (mov, write)
    }
}

/// The clock layout that the packed writes use, for when the funcmap that states it is gone.
pub fn packing(rows: &[Row], writes: &[Write]) -> Option<Packing> {
    let write = writes.iter().find(|write| write.packed)?;
    rows[..write.row].iter().rev().find_map(|row| match row.instruction.opcode {
        Opcode::ReadClock { shift, bits } => Some(Packing::new(bits.into(), shift.into())),
        _ => None,
    })?
}

fn moves_to_m0(instruction: &Instruction) -> bool {
    instruction.opcode == Opcode::ScalarMove && instruction.operand(0).register() == Some(Register::M0)
}

/// An address block begins by writing the low half of EXEC.
fn moves_mask_to_m0(instruction: &Instruction) -> bool {
    moves_to_m0(instruction) && instruction.operand(1).register() == Some(Register::EXEC)
}

/// How many words each point carries, likewise. A payload is written by the same call as its point.
pub fn payload_counts(rows: &[Row], writes: &[Write]) -> BTreeMap<u32, usize> {
    let mut counts = BTreeMap::new();
    let mut rest = writes;
    while let [header, after @ ..] = rest {
        let chain = &rows[header.row].chain;
        let is_payload = |write: &&Write| {
            let same_call = chain.innermost().is_some() && rows[write.row].chain == *chain;
            same_call && write.word != header.word && rows[write.row].instruction.opcode == Opcode::TraceData
        };
        let point = header.word.filter(|word| word & 3 == 0);
        let count = point.map_or(0, |_| after.iter().take_while(is_payload).count());
        counts.extend(point.filter(|_| count > 0).map(|word| (word >> 2, count)));
        rest = &after[count..];
    }
    counts
}

/// The row after the last lane loop of the block whose mask is written at `mask`.
fn block_end(rows: &[Row], mask: RowIndex) -> Option<RowIndex> {
    let mut end = None;
    let mut last_write = mask;
    for (index, row) in rows.iter().enumerate().skip(mask + 1).take(BLOCK_ROWS) {
        if row.instruction.writes_trace() {
            last_write = index;
        } else if let Some(distance) = row.instruction.branch_distance() {
            // A lane loop holds a write and nothing from before the block, unlike a loop of the user's.
            let target = row.vaddr.0.checked_add_signed(distance)?;
            if target <= rows[mask].vaddr.0 || target > rows[last_write].vaddr.0 {
                break;
            }
            end = Some(index + 1);
        } else if moves_mask_to_m0(&row.instruction)
            || (end.is_some() && !matches!(row.instruction.class, Class::Scalar | Class::Vector | Class::Wait))
        {
            break;
        }
    }
    end
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::trace::Code;

    fn marked(listing: &str) -> (MarkerCode, Vec<RowIndex>) {
        let found = MarkerCode::find(&Code::sketch(listing).rows);
        let rows = (0..found.is_instrumentation.len()).filter(|&row| found.is_instrumentation[row]).collect();
        (found, rows)
    }

    #[test]
    fn ordinary_uses_of_m0_are_not_instrumentation() {
        let (found, rows) = marked(
            "s_mov_b32 m0, 64
             buffer_load_dword v0, s[4:7], 0 offen lds
             s_waitcnt lgkmcnt(0)
             s_mov_b32 m0, 0x46
             s_nop 0
             s_ttracedata
             s_ttracedata_imm 0x1",
        );
        assert_eq!(rows, [3, 4, 5, 6]);
        assert_eq!(found.writes.iter().map(|write| write.word).collect::<Vec<_>>(), [Some(0x46), Some(1)]);
    }

    #[test]
    fn a_packed_word_is_read_through_its_register() {
        let (found, rows) = marked(
            "s_getreg_b32 s3, hwreg(HW_REG_SHADER_CYCLES_LO, 4, 12)
             s_wait_alu 0xfffe
             s_lshl_b32 s3, s3, 20
             v_add_f32 v0, v0, v1
             s_bitset1_b32 s3, 7
             s_mov_b32 m0, s3
             s_ttracedata",
        );
        assert_eq!(rows, [0, 2, 4, 5, 6]);
        assert_eq!(found.writes, [Write { row: 6, word: Some(128), packed: true }]);
    }

    #[test]
    fn a_block_ends_at_its_lane_loop_and_not_at_the_users_loop() {
        let (found, rows) = marked(
            "s_mov_b32 m0, 20
             s_ttracedata
             s_mov_b32 m0, exec_lo
             s_ttracedata
             s_waitcnt lgkmcnt(0)
             v_readlane_b32 s1, v0, s0
             s_mov_b32 m0, s1
             s_ttracedata
             s_cbranch_scc1 65532
             s_add_i32 s2, s2, 1
             s_cbranch_scc1 65525",
        );
        assert_eq!(found.blocks, [BlockCode { id: 5, rows: 0..9 }]);
        assert_eq!(rows, [0, 1, 2, 3, 5, 6, 7, 8]);
    }
}
