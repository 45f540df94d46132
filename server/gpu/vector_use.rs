//! The vector registers that an instruction reads and writes, as a register allocator sees them.

use super::instruction::starts_with_any;
use super::{Class, Direction, Flow, Instruction, Modifier, Operand, Register, RegisterSet};

/// These accumulate into their result, or fill only a part of it.
#[rustfmt::skip]
const READING_THEIR_RESULT: &[&str] = &[
    "fmac_", "mac_", "pk_fmac_", "dot2c_", "dot4c_", "dot8c_", "dot2acc_", "smfmac_", "swmmac_", "writelane_",
    "permlane16_", "permlanex16_", "mad_mixlo_", "mad_mixhi_", "fma_mixlo_", "fma_mixhi_", "cvt_pk_fp8_", "cvt_pk_bf8_",
    "cvt_sr_", "cvt_pkaccum_", "cvt_scalef32_pk_fp8_", "cvt_scalef32_pk_bf8_", "cvt_scalef32_pk_fp4_",
    "cvt_scalef32_sr_fp8_", "cvt_scalef32_sr_bf8_", "cvt_scalef32_sr_pk_fp4_", "cvt_scalef32_f16_",
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct VectorUse {
    pub reads: RegisterSet,
    pub writes: RegisterSet,
}

impl VectorUse {
    /// `None` where the text does not tell, as for a call or a register that is chosen at run time.
    pub fn of(instruction: &Instruction) -> Option<Self> {
        let is_indexed =
            starts_with_any(instruction.mnemonic(), &["s_set_gpr_idx", "s_set_vgpr_msb", "v_movrel", "v_swaprel"]);
        if is_indexed || instruction.class == Class::Other || instruction.flow == Flow::Call {
            return None;
        }
        let mut both = Self::of_half(instruction);
        if let Some((_, second)) = instruction.text().split_once("::") {
            let second = Self::of_half(&Instruction::parse(second));
            both.reads |= second.reads;
            both.writes |= second.writes;
        }
        Some(both)
    }

    fn of_half(instruction: &Instruction) -> Self {
        let name = instruction.mnemonic().trim_start_matches("v_").trim_start_matches("dual_");
        let operands = instruction.operands();
        if name.starts_with("swap_") || (name.starts_with("permlane") && name.contains("_swap_")) {
            return Self { reads: vectors(operands), writes: vectors(operands) };
        }
        let has_result = match (instruction.memory, instruction.class) {
            (Some(memory), _) => memory.returns,
            (None, Class::Vector | Class::Matrix) => !name.starts_with("cmp") && !name.contains("_ld_scale"),
            (None, Class::Lds) => !name.starts_with("ds_gws"),
            (None, _) => false,
        };
        let (result, sources) = operands.split_at(usize::from(has_result).min(operands.len()));
        let is_packed = name.starts_with("pk_") && (name.ends_with("_f32") || name.ends_with("_b32"));
        let mut reads = if is_packed { picked_halves(instruction, sources) } else { vectors(sources) };
        if has_result && reads_its_result(instruction, name) {
            reads |= vectors(result);
        }
        Self { reads, writes: vectors(result) }
    }
}

fn vectors(operands: &[Operand]) -> RegisterSet {
    operands.iter().flat_map(|operand| operand.registers()).collect::<RegisterSet>().vectors()
}

fn reads_its_result(instruction: &Instruction, name: &str) -> bool {
    if let Some(memory) = instruction.memory {
        // These atomics take their data where they return the old value.
        let is_exchange = memory.direction == Direction::Atomic && starts_with_any(name, &["buffer_", "image_"]);
        return is_exchange || name.contains("_d16") || instruction.has_flag("tfe");
    }
    let is_full = |mask| instruction.numeric_setting(mask) == Some(0xf);
    let keeps_lanes = instruction.setting("row_mask").is_some()
        && !(is_full("row_mask") && is_full("bank_mask") && instruction.setting("bound_ctrl").is_some());
    keeps_lanes
        || starts_with_any(name, READING_THEIR_RESULT)
        || matches!(instruction.operand(0).modifier, Modifier::LowHalf | Modifier::HighHalf)
        || instruction.setting("dst_unused") == Some("UNUSED_PRESERVE")
}

/// A packed instruction names pairs, and reads only the registers that it selects from them.
fn picked_halves(instruction: &Instruction, sources: &[Operand]) -> RegisterSet {
    let selections: &[(&str, bool)] = match instruction.mnemonic() {
        "v_pk_mov_b32" => &[("op_sel", false)],
        _ => &[("op_sel", false), ("op_sel_hi", true)],
    };
    let mut picked = RegisterSet::EMPTY;
    for (index, source) in sources.iter().enumerate() {
        for &(setting, default) in selections {
            let bit = instruction.setting(setting).and_then(|list| list.trim_matches(['[', ']']).split(',').nth(index));
            picked |= source.registers().nth(bit.map_or(default, |bit| bit == "1").into()).into_iter().collect();
        }
    }
    picked.vectors()
}

/// Whether an instruction changes which lanes are active.
pub fn writes_exec(instruction: &Instruction) -> bool {
    let name = instruction.mnemonic();
    match instruction.class {
        Class::Scalar if instruction.operand(0).register() == Some(Register::EXEC) => !name.contains("cmp"),
        Class::Scalar => name.contains("exec_b"),
        _ => name.starts_with("v_cmpx"),
    }
}

/// Whether it may switch some off. The end of an `if` only switches them on.
pub fn narrows_exec(instruction: &Instruction) -> bool {
    writes_exec(instruction) && !instruction.mnemonic().starts_with("s_or_")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spell(set: RegisterSet) -> String {
        let number = |(Register::Vector(number) | Register::Scalar(number))| number.to_string();
        set.registers().map(number).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn reads_and_writes_are_those_of_the_manuals() {
        for (text, reads, writes) in [
            ("v_add_co_u32_e32 v1, vcc, s4, v2", "2", "1"),
            ("v_fmac_f32_e32 v1, v2, v3", "1 2 3", "1"),
            ("v_fmamk_f32 v1, v2, 0x40400000, v3", "2 3", "1"),
            ("v_dual_mov_b32 v0, v4 :: v_dual_fmac_f32 v1, v2, v3", "1 2 3 4", "0 1"),
            ("v_mfma_f32_4x4x4_16b_f16 a[0:3], v[0:1], v[2:3], 0", "0 1 2 3", "256 257 258 259"),
            ("v_pk_mul_f32 v[0:1], v[2:3], v[4:5] op_sel_hi:[1,0]", "2 3 4", "0 1"),
            ("v_pk_mov_b32 v[0:1], v[2:3], v[4:5] op_sel:[1,0]", "3 4", "0 1"),
            ("v_mov_b32_dpp v1, v2 row_shr:1 row_mask:0xf bank_mask:0xf", "1 2", "1"),
            ("v_mov_b32_dpp v1, v2 row_shr:1 row_mask:0xf bank_mask:0xf bound_ctrl:1", "2", "1"),
            ("v_mov_b32_sdwa v1, v2 dst_sel:BYTE_1 dst_unused:UNUSED_PRESERVE src0_sel:DWORD", "1 2", "1"),
            ("v_mov_b16_e32 v1.h, v2.l", "1 2", "1"),
            ("v_cvt_pk_fp8_f32 v1, v2, v3", "1 2 3", "1"),
            ("v_permlane32_swap_b32_e32 v1, v2", "1 2", "1 2"),
            ("v_cmpx_lt_u32_e32 v1, v2", "1 2", ""),
            ("v_readfirstlane_b32 s0, v2", "2", ""),
            ("ds_read_u16_d16_hi v1, v2", "1 2", "1"),
            ("ds_swizzle_b32 v1, v2 offset:swizzle(SWAP,1)", "2", "1"),
            ("global_store_dword v[0:1], v2, off", "0 1 2", ""),
            ("global_atomic_add v1, v2, s[0:1]", "1 2", ""),
            ("buffer_atomic_add v1, v2, s[0:3], 0 offen sc0", "1 2", "1"),
            ("buffer_load_dword v1, s[4:7], 0 offen lds", "1", ""),
        ] {
            let found = VectorUse::of(&Instruction::parse(text)).unwrap();
            assert_eq!([spell(found.reads), spell(found.writes)], [reads, writes], "{text}");
        }
        for text in ["s_swappc_b64 s[30:31], s[0:1]", "s_set_gpr_idx_on s0, gpr_idx(SRC0)", "v_movrels_b32 v0, v1"] {
            assert_eq!(VectorUse::of(&Instruction::parse(text)), None, "{text}");
        }
    }
}
