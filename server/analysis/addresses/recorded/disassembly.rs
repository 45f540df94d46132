//! Finds the machine instruction that a site's block stands before. A block records neither its
//! address in the code nor its width.

use std::collections::BTreeSet;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::analysis::markers::decode::code::MarkerCode;
use crate::gpu::{AccessKind, Class, Direction, Flow, Memory, Opcode, Operand, Space};
use crate::program::funcmap::ACCESS_PREFIX;
use crate::source::{Chain, FileName, Frame, RecordedLine, path};
use crate::trace::{Code, Funcmaps, Row, RowIndex};

/// How many instructions past its block an access is looked for.
const REACH: usize = 512;
/// How many blocks of one id are tried.
const COPIES: usize = 8;
/// The most bytes a lane that one operation is taken to move.
const WIDEST: u32 = 256;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TracedInstruction {
    pub mnemonic: String,
    pub memory: Option<Memory>,
    /// The bytes that each pass moves, counted from the lane's address. Empty when unknown.
    pub pieces: Vec<Range<u32>>,
    /// An atomic on an address that the compiler knows to be uniform, for which it elects one lane.
    pub elected: bool,
    /// How many barriers come before it. Accesses are not merged across one.
    pub stretch: usize,
}

#[derive(Clone, Debug, Default)]
pub struct Recovered {
    pub chain: Chain,
    pub instruction: Option<TracedInstruction>,
    /// For each frame, whether every site of the code object that passes through it was reached
    /// by this site's calls.
    pub sole_caller: Vec<bool>,
}

pub struct Disassembly<'a> {
    code: &'a Code,
    funcmaps: &'a Funcmaps,
    /// By code object and id.
    blocks: FxHashMap<(u64, u32), Vec<Range<RowIndex>>>,
    block_starts: BTreeSet<RowIndex>,
    barriers: Vec<RowIndex>,
    files: BTreeSet<FileName>,
    /// The frames outside each funcmap place, or `None` once two sites differ in them.
    callers: FxHashMap<(u64, &'a RecordedLine), Option<&'a [Frame]>>,
}

impl<'a> Disassembly<'a> {
    pub fn new(code: &'a Code, funcmaps: &'a Funcmaps) -> Self {
        let rows = &code.rows;
        let mut found = Self {
            code,
            funcmaps,
            blocks: FxHashMap::default(),
            block_starts: BTreeSet::new(),
            barriers: (0..rows.len()).filter(|&row| rows[row].instruction.class == Class::Barrier).collect(),
            files: rows.iter().flat_map(|row| row.chain.frames()).flatten().map(|place| place.file.clone()).collect(),
            callers: FxHashMap::default(),
        };
        for block in MarkerCode::find(rows).blocks {
            found.block_starts.insert(block.rows.start);
            found.blocks.entry((rows[block.rows.start].codeobj, block.id)).or_default().push(block.rows);
        }
        for (&codeobj, funcmap) in &funcmaps.by_object {
            let sites = funcmap.markers().filter(|marker| marker.name.starts_with(ACCESS_PREFIX));
            for site in sites {
                found.note_callers(codeobj, &site.chain);
            }
        }
        found
    }

    fn note_callers(&mut self, codeobj: u64, chain: &'a Chain) {
        for (depth, place) in chain.frames().iter().enumerate() {
            let (Some(place), callers) = (place, &chain.frames()[depth + 1..]) else { continue };
            self.callers.entry((codeobj, place)).or_insert(Some(callers)).take_if(|known| *known != callers);
        }
    }

    pub fn recover(&self, kernel: &str, codeobj: u64, id: u32, kind: AccessKind) -> Recovered {
        let chain = self.funcmaps.marker(codeobj, kernel, id).map(|marker| marker.chain.clone()).unwrap_or_default();
        // Modules that were linked together repeat ids, so the kernel's own block goes first.
        let mut blocks: Vec<_> = self.blocks.get(&(codeobj, id)).into_iter().flatten().collect();
        blocks.sort_by_key(|block| self.code.function_of(block.start).is_none_or(|function| function.symbol != kernel));
        let mut walks = blocks.into_iter().take(COPIES).map(|block| (block, self.candidates(block.end, kind, &chain)));
        let found = walks.find(|(_, rows)| !rows.is_empty());
        let own = found.as_ref().map(|(_, rows)| &self.code.rows[rows[0]].chain);
        let whole = own.filter(|own| own.frames().len() >= chain.frames().len());
        Recovered {
            chain: whole.cloned().unwrap_or_else(|| self.respell(&chain)),
            instruction: found.map(|(block, rows)| self.describe(block, &rows, kind)),
            sole_caller: self.sole_caller(codeobj, &chain),
        }
    }

    /// The access, then any later rows that may be pieces of it.
    fn candidates(&self, from: RowIndex, kind: AccessKind, chain: &Chain) -> Vec<RowIndex> {
        let Some(function) = self.code.function_of(from.saturating_sub(1)) else { return Vec::new() };
        let rows = &self.code.rows;
        let mut found = Vec::new();
        let mut scalar = None;
        let mut at = from;
        for _ in 0..REACH {
            let Some(row) = rows.get(at).filter(|_| at < function.rows.end && !self.block_starts.contains(&at)) else {
                break;
            };
            match row.instruction.flow {
                Flow::Jump => {
                    let Some(target) = self.code.branch_target(at) else { break };
                    at = target;
                    continue;
                }
                Flow::End | Flow::Return => break,
                Flow::Branch { .. } if !found.is_empty() => break,
                _ => {}
            }
            if does(row, kind) && same_location(chain, &row.chain) {
                found.push(at);
            }
            // Argument loads drift onto any line, so a scalar load is the last resort.
            let global_load = kind == AccessKind { space: Space::Global, direction: Direction::Load };
            let scalar_load = AccessKind { space: Space::Scalar, direction: Direction::Load };
            if global_load && does(row, scalar_load) && same_location(chain, &row.chain) {
                scalar.get_or_insert(at);
            }
            at += 1;
        }
        if found.is_empty() { scalar.into_iter().collect() } else { found }
    }

    fn describe(&self, block: &Range<RowIndex>, found: &[RowIndex], kind: AccessKind) -> TracedInstruction {
        let rows = &self.code.rows;
        let first = &rows[found[0]];
        let has =
            |range: Range<RowIndex>, opcode: Opcode| rows[range].iter().any(|row| row.instruction.opcode == opcode);
        let function = self.code.function_of(found[0]).map_or(0..0, |function| function.rows.clone());
        let atomic = kind.direction == Direction::Atomic;
        let parts = found.iter().map(|&row| &rows[row]).take(if atomic { 1 } else { usize::MAX });
        TracedInstruction {
            mnemonic: first.instruction.mnemonic().to_owned(),
            memory: first.instruction.memory,
            pieces: pieces(parts.filter(|row| base(row) == base(first))).unwrap_or_default(),
            elected: atomic && !has(block.clone(), Opcode::ReadLane) && has(function, Opcode::CountLanesBelow),
            stretch: self.barriers.partition_point(|&barrier| barrier < found[0]),
        }
    }

    /// A funcmap's paths lack their directories.
    fn respell(&self, chain: &Chain) -> Chain {
        let respell = |place: &RecordedLine| {
            let file = path::best_match(&place.file, &self.files).unwrap_or(&place.file).clone();
            RecordedLine { file, line: place.line }
        };
        chain.frames().iter().map(|frame| frame.as_ref().map(respell)).collect()
    }

    fn sole_caller(&self, codeobj: u64, chain: &Chain) -> Vec<bool> {
        let sole = |place: &RecordedLine| self.callers.get(&(codeobj, place)).is_some_and(Option::is_some);
        chain.frames().iter().map(|frame| frame.as_ref().is_some_and(sole)).collect()
    }
}

/// Older writers give an instruction its innermost frame alone, and a build without line tables
/// gives a site none.
fn same_location(site: &Chain, row: &Chain) -> bool {
    let same = |(site, row): (&Frame, &Frame)| match (site, row) {
        (Some(site), Some(row)) => site.line == row.line && path::common_suffix(&site.file, &row.file) > 0,
        _ => site.is_none() && row.is_none(),
    };
    let site = site.frames();
    let row = row.frames();
    (site.len() == row.len() || site.is_empty() || row.len() <= 1) && site.iter().zip(row).all(same)
}

/// The marker pass tells neither flat from global accesses, nor a buffer's index from its offset.
fn does(row: &Row, kind: AccessKind) -> bool {
    let Some(memory) = row.instruction.memory.filter(|memory| memory.direction == kind.direction) else { return false };
    match kind.space {
        Space::Global => matches!(memory.space, Space::Global | Space::Flat),
        Space::Buffer | Space::StructBuffer => memory.space.is_buffer(),
        space => memory.space == space,
    }
}

/// The registers that hold an instruction's address.
fn base(row: &Row) -> Vec<Operand> {
    let operands = row.instruction.address_operands().iter().enumerate();
    let is_address = |(index, operand): &(usize, &Operand)| *index == 0 || operand.vector().is_none();
    operands.filter(is_address).map(|(_, operand)| *operand).collect()
}

/// One operation's bytes are consecutive, so the pieces are those that adjoin the first.
fn pieces<'a>(rows: impl Iterator<Item = &'a Row>) -> Option<Vec<Range<u32>>> {
    let mut passes = Vec::new();
    for row in rows {
        row.instruction.memory?.width.filter(|&width| u32::from(width) <= WIDEST)?;
        passes.extend(row.instruction.pieces().into_iter().map(|piece| (piece.start, piece.end - piece.start)));
    }
    let mut joined = vec![*passes.first()?];
    loop {
        let start = joined[0].0;
        let end = joined.last().map(|(offset, width)| offset + width)?;
        let adjoins = |(offset, width): &&(i64, i64)| *offset == end || offset + width == start;
        match passes.iter().find(adjoins).filter(|(_, width)| end - start + width <= i64::from(WIDEST)) {
            Some(&pass) => joined.insert(if pass.0 == end { joined.len() } else { 0 }, pass),
            None => {
                return Some(
                    joined.iter().map(|(at, width)| (at - start) as u32..(at - start + width) as u32).collect(),
                );
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::addresses::recorded::test_kernels::{block_code, funcmaps};

    fn recover(kind: &str, location: &str, after_block: &str) -> Recovered {
        let code = Code::sketch(&format!("; k\n{}\n{after_block}", block_code(5)));
        let kind = AccessKind::from_marker(&format!("addr_trace_{kind}")).unwrap();
        Disassembly::new(&code, &funcmaps(&format!("P:5:addr_trace_{}@{location}", kind.name())))
            .recover("k", 1, 5, kind)
    }

    fn widths(kind: &str, after_block: &str) -> Vec<usize> {
        let instruction = recover(kind, "k.hip:7", after_block).instruction;
        instruction.map_or_else(Vec::new, |found| found.pieces.iter().map(Range::len).collect())
    }

    #[test]
    fn another_lines_access_and_an_argument_load_are_passed_over() {
        let code = "s_load_dwordx2 s[0:1], s[0:1], 0x0 | /w/k.hip:7
                    global_load_dwordx4 v[0:3], v[8:9], off | /w/k.hip:6
                    s_cbranch_vccz 9
                    s_branch 1
                    global_load_dwordx3 v[0:2], v[4:5], off | /w/k.hip:7
                    global_load_ushort v0, v[4:5], off | /w/k.hip:7";
        assert_eq!(widths("load", code), [2]);
        assert_eq!(widths("load", "s_load_dword s0, s[0:1], 0x0 | /w/k.hip:7"), [4]);
        assert_eq!(widths("store", code), [0; 0]);
    }

    #[test]
    fn pieces_on_one_register_add_up() {
        let vector = "global_store_dwordx4 v[4:5], v[10:13], off offset:16 | /w/k.hip:7
                      global_store_dword v[6:7], v1, off offset:32 | /w/k.hip:7
                      global_store_dwordx4 v[4:5], v[14:17], off | /w/k.hip:7";
        assert_eq!(widths("store", vector), [16, 16]);
        let under_aligned = "ds_read2_b32 v[0:1], v4 offset1:1 | /w/k.hip:7
                             ds_read2_b32 v[2:3], v4 offset0:2 offset1:3 | /w/k.hip:7";
        assert_eq!(widths("lds_load", under_aligned), [4, 4, 4, 4]);
        assert_eq!(widths("lds_store", "ds_store_2addr_stride64_b64 v0, v[2:3], v[4:5] offset1:1 | /w/k.hip:7"), [8]);
    }

    #[test]
    fn an_atomic_loop_is_measured_at_its_exchange() {
        let code = "global_load_dword v3, v[0:1], off | /w/k.hip:7
                    global_atomic_cmpswap v2, v[0:1], v[2:3], off glc | /w/k.hip:7";
        assert_eq!(recover("atomic", "k.hip:7", code).instruction.unwrap().mnemonic, "global_atomic_cmpswap");
    }

    #[test]
    fn a_site_keeps_its_whole_chain_in_the_spelling_of_the_code() {
        let expected = Chain::parse("/w/m.h:3 -> /w/k.hip:7");
        let innermost_only = "ds_read_b32 v0, v1 | /w/./m.h:3\ns_endpgm | /w/k.hip:9";
        assert_eq!(recover("lds_load", "./m.h:3 -> k.hip:7", innermost_only).chain, expected);
        let lost = recover("lds_store", "./m.h:3 -> k.hip:7", innermost_only);
        assert_eq!((lost.chain, lost.instruction), (expected, None));
    }

    #[test]
    fn an_endless_jump_finds_nothing() {
        assert_eq!(widths("load", "s_branch 65535"), [0; 0]);
    }
}
