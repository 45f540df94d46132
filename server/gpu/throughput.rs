//! What an instruction takes of each unit of a CDNA compute unit, and the peaks of whole GPUs.
//!
//! The peaks are from ROCm's GPU specifications and rocprofiler-compute's performance model. The limit on bytes in
//! flight is from AMD's gfx950 Gluon tutorials.

use super::instruction::starts_with_any;
use super::lds::BankRule;
use super::{Class, Direction, Family, Flow, Instruction, Opcode};

const LANES: usize = 64;
/// A SIMD takes this long over the 64 lanes of an instruction, and a wave issues no more often.
pub const ISSUE_CYCLES: u64 = 4;
/// The bytes that a CU can have on their way from memory.
pub const MOST_IN_FLIGHT: u64 = 32 << 10;

/// The largest product of a family.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Part {
    pub name: &'static str,
    pub cus: u32,
    /// Some shader engines have one more.
    pub cus_per_engine: u32,
    pub hbm_gb_per_s: f64,
}

impl Part {
    /// Of a family's products, the one with the faster HBM is taken unless `product` names the other.
    pub fn of(family: Family, product: &str) -> Option<Self> {
        let (name, cus, cus_per_engine, hbm_gb_per_s) = match family {
            Family::Gfx90a => ("MI250X", 110, 13, 1600.0),
            Family::Gfx942 if product.contains("MI30") => ("MI300X", 304, 9, 5300.0),
            Family::Gfx942 => ("MI325X", 304, 9, 6000.0),
            Family::Gfx950 => ("MI355X", 256, 8, 8000.0),
            _ => return None,
        };
        Some(Self { name, cus, cus_per_engine, hbm_gb_per_s })
    }
}

/// Of its SIMD's vector ALU, through which matrix instructions issue too.
pub fn vector_cycles(instruction: &Instruction) -> u64 {
    const HALF_RATE: &[&str] = &["v_exp_", "v_log_", "v_rcp_", "v_rsq_", "v_sqrt_", "v_sin_", "v_cos_"];
    match instruction.class {
        Class::Vector if starts_with_any(instruction.mnemonic(), HALF_RATE) => 2 * ISSUE_CYCLES,
        Class::Vector | Class::Matrix => ISSUE_CYCLES,
        _ => 0,
    }
}

/// Of its CU's scalar unit. Branches, no-ops and messages do not go through it.
pub fn scalar_cycles(instruction: &Instruction) -> u64 {
    const MESSAGES: &[&str] = &["s_setprio", "s_sendmsg", "s_ttracedata", "s_icache_inv", "s_wakeup"];
    u64::from(match instruction.class {
        Class::ScalarMemory => true,
        Class::Scalar => {
            !matches!(instruction.flow, Flow::Jump | Flow::Branch { .. })
                && instruction.opcode != Opcode::Nop
                && !starts_with_any(instruction.mnemonic(), MESSAGES)
        }
        _ => false,
    })
}

/// Of its CU's LDS, without bank conflicts. An operation without an address moves a word for each lane.
pub fn lds_cycles(instruction: &Instruction, family: Family) -> u64 {
    if instruction.class != Class::Lds {
        return 0;
    }
    let memory = instruction.memory;
    let bytes = memory.and_then(|memory| memory.element_width()).unwrap_or(4);
    let reads = memory.is_some_and(|memory| memory.direction == Direction::Load);
    let addresses = if memory.is_some_and(|memory| memory.second_offset.is_some()) { 2 } else { 1 };
    BankRule::of(family, reads, bytes.into()).map_or(0, |rule| addresses * rule.phases(LANES).count() as u64)
}

/// Of the path to its CU's L1 cache, which takes 16 lanes a cycle of up to 4 bytes, and else 4 lanes.
pub fn l1_cycles(instruction: &Instruction) -> u64 {
    match instruction.memory.filter(|_| matches!(instruction.class, Class::Global | Class::Scratch)) {
        Some(memory) if memory.width > Some(4) => 16,
        Some(_) => 4,
        None => 0,
    }
}

/// What a global access asks for if all of its lanes are active.
pub fn global_bytes(instruction: &Instruction) -> u64 {
    let width = instruction.memory.filter(|_| instruction.class == Class::Global).and_then(|memory| memory.width);
    LANES as u64 * u64::from(width.unwrap_or(0))
}

pub fn loaded_bytes(instruction: &Instruction) -> u64 {
    let is_load = instruction.memory.is_some_and(|memory| memory.direction == Direction::Load);
    if is_load { global_bytes(instruction) } else { 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_unit_counts_its_own_instructions() {
        // Vector, scalar, LDS on gfx942 and on gfx950, L1, and bytes.
        for (text, expected) in [
            ("v_add_f32_e32 v0, v1, v2", [4, 0, 0, 0, 0, 0]),
            ("v_exp_f32_e32 v0, v1", [8, 0, 0, 0, 0, 0]),
            ("v_mfma_f32_16x16x16_bf16 v[0:3], v[4:5], v[6:7], 0", [4, 0, 0, 0, 0, 0]),
            ("s_add_i32 s0, s1, 1", [0, 1, 0, 0, 0, 0]),
            ("s_load_dword s0, s[0:1], 0x0", [0, 1, 0, 0, 0, 0]),
            ("s_cbranch_scc1 3", [0; 6]),
            ("s_setprio 1", [0; 6]),
            ("s_nop 7", [0; 6]),
            ("ds_read_b64 v[0:1], v2", [0, 0, 4, 2, 0, 0]),
            ("ds_read_b128 v[0:3], v4", [0, 0, 8, 4, 0, 0]),
            ("ds_write2_b32 v0, v1, v2 offset1:1", [0, 0, 4, 4, 0, 0]),
            ("global_load_dword v0, v1, s[0:1]", [0, 0, 0, 0, 4, 256]),
            ("global_store_dwordx2 v0, v[2:3], s[0:1]", [0, 0, 0, 0, 16, 512]),
            ("scratch_load_dwordx4 v[0:3], off, off", [0, 0, 0, 0, 16, 0]),
        ] {
            let it = &Instruction::parse(text);
            let [on_942, on_950] = [Family::Gfx942, Family::Gfx950].map(|family| lds_cycles(it, family));
            let found = [vector_cycles(it), scalar_cycles(it), on_942, on_950, l1_cycles(it), global_bytes(it)];
            assert_eq!(found, expected, "{text}");
        }
    }
}
