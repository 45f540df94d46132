//! How a memory instruction forms its addresses, and which registers it fills or stores.

use super::expr::Expr;
use super::operands::narrow;
use crate::gpu::global::swizzle_bits;
use crate::gpu::{Direction, Generation, Instruction, Memory, Operand, Register, Space};

#[derive(Clone, Debug)]
pub struct Access {
    pub memory: Memory,
    /// The low word of each lane's address, without the instruction's own offset. The low word never
    /// depends on the high one. For scratch, it counts from the start of the lane's own stack.
    pub address: Expr,
    pub buffer: Option<BufferCheck>,
    pub results: Vec<Register>,
    /// What a store writes, or what `ds_bpermute` reads from other lanes.
    pub data: Vec<Register>,
    /// Whether the results are whole registers that the lane's own address alone decides.
    pub results_follow_address: bool,
}

/// What a buffer's descriptor says of an access.
#[derive(Clone, Debug)]
pub struct BufferCheck {
    /// It is zero for a linear buffer. Otherwise records are swizzled, or the lane's number is added.
    pub rearranges: Expr,
    /// A lane is dropped when this and `wave_offset` together are not below `limit`.
    pub position: Expr,
    pub wave_offset: Expr,
    pub limit: Expr,
    /// It is zero when the descriptor asks for the check that `position` describes.
    pub other_mode: Expr,
}

impl Access {
    /// Where in the stack a scratch access at this address begins, if it moves whole words.
    pub fn first_word(&self, address: u32) -> Option<u32> {
        let is_words = self.memory.width.is_some_and(|width| width % 4 == 0) && !self.memory.fills_lds;
        Some(address.wrapping_add_signed(self.memory.offset)).filter(|at| is_words && at % 4 == 0)
    }

    pub(super) fn of(instruction: &Instruction, memory: Memory, generation: Generation) -> Self {
        let name = instruction.mnemonic();
        let operands = instruction.address_operands();
        let (mut address, buffer) = match operands {
            [lanes, descriptor, wave_offset]
                if descriptor.registers().count() == 4 && descriptor.scalar().is_some() =>
            {
                buffer_address(instruction, memory, [*lanes, *descriptor, *wave_offset], generation)
            }
            [first, rest @ ..] => {
                // Between the lanes' address and a scalar base stands the data of a store.
                let scalar_parts = rest.iter().filter(|operand| operand.vector().is_none());
                (scalar_parts.fold(narrow(*first), |sum, part| sum + narrow(*part)), None)
            }
            [] => (Expr::CrossLane, None),
        };
        if name.contains("addtid")
            || name.contains("src2")
            || name.contains("async")
            || name.starts_with("buffer_store_lds")
        {
            address = Expr::CrossLane;
        }
        let registers = |index: usize| instruction.operand(index).registers().collect();
        let is_buffer = name.contains("buffer_") && memory.space != Space::Scalar;
        let is_whole = !name.contains("d16") && !instruction.has_flag("tfe") && memory.width.is_some();
        let is_plain = matches!(memory.space, Space::Global | Space::Buffer | Space::Lds | Space::Scalar);
        Self {
            memory,
            address,
            buffer,
            results: if memory.returns { registers(0) } else { Vec::new() },
            data: match (memory.space, memory.direction) {
                (Space::Lanes, Direction::Load) => registers(2),
                (_, Direction::Store) => registers(usize::from(!is_buffer)),
                _ => Vec::new(),
            },
            results_follow_address: memory.direction == Direction::Load && is_plain && is_whole && !memory.transposes,
        }
    }
}

fn buffer_address(
    instruction: &Instruction,
    memory: Memory,
    [lanes, descriptor, wave_offset]: [Operand; 3],
    generation: Generation,
) -> (Expr, Option<BufferCheck>) {
    let mut registers = lanes.registers().map(Expr::Register);
    let mut take_if = |flag| if instruction.has_flag(flag) { registers.next() } else { None };
    let index = take_if("idxen");
    let offset = take_if("offen").unwrap_or(Expr::Constant(0));
    let wave_offset = narrow(wave_offset);
    if memory.space == Space::Scratch {
        // The scalar offset counts bytes for the whole wave, so it cannot be added to a lane's own.
        let is_fixed = matches!(wave_offset, Expr::Constant(0));
        return (if is_fixed { offset } else { Expr::Unmodelled(vec![offset, wave_offset]) }, None);
    }
    let word = |index| descriptor.registers().nth(index).map_or(Expr::CrossLane, Expr::Register);
    let stride = word(1).field(16, 14, false);
    let record = index.clone().map_or(Expr::Constant(0), |index| index * stride);
    // gfx12 can scale the stride, which is not modelled.
    let add_lane_bits: u32 = if generation == Generation::Gfx12 && index.is_some() { 0x008c_0000 } else { 0x0080_0000 };
    let in_record = offset.clone() + memory.offset.cast_unsigned();
    let mode = word(3).field(28, 2, false);
    // AMD's gfx9 manuals leave the scalar offset out of the check, but gfx950 hardware counts it.
    let checked_offset = if index.is_some() { Expr::Constant(0) } else { wave_offset.clone() };
    let (position, other_mode) = match (index, generation) {
        (Some(index), Generation::Gfx9) => (index, Expr::Constant(0)),
        (Some(index), _) => (index, mode >> 1),
        (None, Generation::Gfx9) => (in_record, Expr::Constant(0)),
        (None, _) => (in_record, mode ^ 3),
    };
    let rearranges = (word(1) & swizzle_bits(generation)) | (word(3) & add_lane_bits);
    let check = BufferCheck { rearranges, position, wave_offset: checked_offset, limit: word(2), other_mode };
    (word(0) + wave_offset + record + offset, Some(check))
}

/// Whether an instruction reads where LDS or scratch lies among flat addresses. No flat pointer into them is
/// made without that.
pub fn reads_aperture(instruction: &Instruction) -> bool {
    ["shared_base", "private_base", "SH_MEM_BASES"].iter().any(|name| instruction.text().contains(name))
}
