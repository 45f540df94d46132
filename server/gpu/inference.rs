//! What a whole listing shows and a single instruction cannot: which GPU it is for, the size of its
//! waves, and which buffer descriptor leads to the stack.

use super::instruction::starts_with_any;
use super::{Class, Family, Generation, Instruction, Register, Space};

/// For a capture that does not say. Each generation is known by mnemonics that the ones before it lack.
pub fn guess_generation<'a>(instructions: impl Iterator<Item = &'a Instruction>) -> Generation {
    let generation = |instruction: &Instruction| {
        let name = instruction.mnemonic();
        if name.starts_with("s_wait_") {
            Generation::Gfx12
        } else if starts_with_any(name, &["s_delay_alu", "s_load_b", "global_load_b", "global_store_b3", "ds_load_"]) {
            Generation::Gfx11
        } else if starts_with_any(name, &["s_waitcnt_", "s_clause", "v_add_nc_", "v_add_co_ci_"]) {
            Generation::Gfx10
        } else {
            Generation::Gfx9
        }
    };
    instructions.map(generation).max().unwrap_or(Generation::Gfx9)
}

/// Without optimisation, a kernel begins by setting up a frame pointer, and reaches its variables by flat addresses.
pub fn is_unoptimised<'a>(mut instructions: impl Iterator<Item = &'a Instruction> + Clone) -> bool {
    instructions.clone().take(8).any(|instruction| instruction.text() == "s_mov_b32 s33, 0")
        && instructions.any(|instruction| instruction.text().ends_with("src_private_base"))
}

/// The families of a generation that have all of these instructions. It is empty for a GPU whose
/// memory rules are unknown.
pub fn possible_families<'a>(
    generation: Generation,
    instructions: impl Iterator<Item = &'a Instruction>,
) -> Vec<Family> {
    let mut families = match generation {
        Generation::Gfx9 => vec![Family::Gfx908, Family::Gfx90a, Family::Gfx942, Family::Gfx950],
        Generation::Gfx10 => vec![Family::Gfx103],
        Generation::Gfx11 => vec![Family::Gfx11],
        Generation::Gfx12 => vec![Family::Gfx12],
    };
    for instruction in instructions {
        match generation {
            Generation::Gfx9 => {
                let having = cdna_families_with(instruction);
                families.retain(|family| having.contains(family));
            }
            Generation::Gfx11 if is_gfx117(instruction) => families.clear(),
            Generation::Gfx12 if is_gfx125(instruction) => families.clear(),
            _ => {}
        }
    }
    families
}

/// No other gfx11 has 8-bit floats or sparse matrices.
fn is_gfx117(instruction: &Instruction) -> bool {
    ["fp8", "bf8", "v_swmmac"].iter().any(|part| instruction.mnemonic().contains(part))
}

#[rustfmt::skip]
fn cdna_families_with(instruction: &Instruction) -> &'static [Family] {
    use Family::{Gfx90a, Gfx908, Gfx942, Gfx950};
    const FROM_GFX950: &[&str] = &[
        "v_bitop3_", "ds_read_b64_tr_", "ds_read_b96_tr_", "v_permlane16_swap", "v_permlane32_swap", "v_cvt_scalef32_",
        "v_cvt_pk_bf16_f32", "v_cvt_pk_f16_f32", "v_cvt_f32_bf16", "v_maximum3_", "v_minimum3_", "v_dot2c_f32_bf16",
        "v_mfma_scale_", "v_mfma_f32_16x16x128_", "v_mfma_f32_32x32x64_", "v_mfma_i32_16x16x64_", "v_mfma_i32_32x32x32_",
        "v_mfma_f32_16x16x32_f16", "v_mfma_f32_16x16x32_bf16", "v_mfma_f32_32x32x16_f16", "v_mfma_f32_32x32x16_bf16",
    ];
    const FROM_GFX942: &[&str] = &[
        "v_lshl_add_u64", "v_mov_b64", "v_smfmac_", "v_fmaak_f32", "v_fmamk_f32", "ds_pk_add_", "global_load_lds_",
        "global_atomic_pk_add_bf16", "v_cvt_pk_fp8_", "v_cvt_pk_bf8_", "v_cvt_f32_fp8", "v_cvt_f32_bf8",
    ];
    const FROM_GFX90A: &[&str] =
        &["v_pk_add_f32", "v_pk_mul_f32", "v_pk_fma_f32", "v_pk_mov_b32", "v_accvgpr_mov_", "v_fmac_f64"];
    let name = instruction.mnemonic();
    let is_wide_fill = instruction.memory.is_some_and(|memory| memory.fills_lds && memory.width > Some(4));
    let has_new_cache_bits = instruction.memory.is_some() && ["sc0", "sc1", "nt"].iter().any(|bit| instruction.has_flag(bit));
    if is_wide_fill || starts_with_any(name, FROM_GFX950) {
        &[Gfx950]
    } else if instruction.class == Class::Matrix {
        match name.split('_').count() {
            _ if name.ends_with("_xf32") => &[Gfx942],
            _ if name.ends_with("_1k") || name.ends_with("x4f64") => &[Gfx90a],
            // From gfx942 on, an underscore stands between the shape and the input type.
            4 => &[Gfx908, Gfx90a],
            _ => &[Gfx942, Gfx950],
        }
    } else if has_new_cache_bits || starts_with_any(name, FROM_GFX942) {
        &[Gfx942, Gfx950]
    } else if starts_with_any(name, FROM_GFX90A) {
        &[Gfx90a, Gfx942, Gfx950]
    } else {
        &[Gfx908, Gfx90a, Gfx942, Gfx950]
    }
}

fn is_gfx125(instruction: &Instruction) -> bool {
    #[rustfmt::skip]
    const PREFIXES: &[&str] = &[
        "s_wait_xcnt", "s_wait_asynccnt", "s_wait_tensorcnt", "s_set_vgpr_msb", "s_set_pc_", "s_swap_pc_", "s_get_pc_",
        "tensor_", "cluster_", "global_prefetch_", "v_lshl_add_u64", "v_add_nc_u64", "v_mov_b64", "v_bitop3_",
    ];
    starts_with_any(instruction.mnemonic(), PREFIXES) || instruction.has_flag("scale_offset")
}

/// RDNA runs both sizes, and how scalar code handles EXEC tells which. A vector instruction's `vcc_lo` does not:
/// LLVM's disassembler prints that for wave64 code too. `None` for code that shows neither.
pub fn wave_size<'a>(generation: Generation, instructions: impl Iterator<Item = &'a Instruction>) -> Option<u32> {
    if generation == Generation::Gfx9 {
        return Some(64);
    }
    let size = |instruction: &Instruction| {
        let name = instruction.mnemonic();
        let uses_exec = name.contains("exec_")
            || instruction.operands().iter().any(|operand| operand.register() == Some(Register::EXEC));
        match instruction.class {
            Class::Scalar if uses_exec => Some(if name.ends_with("64") { 64 } else { 32 }),
            _ => name.starts_with("v_dual_").then_some(32),
        }
    };
    instructions.filter_map(size).max()
}

/// Turns one function's buffer operations on the stack into scratch operations.
///
/// Targets without scratch instructions receive a descriptor of the stack in `s[0:3]`. A kernel's
/// prologue may move it to other registers, and adds the wave's offset to its base.
pub fn find_stack_accesses<'a>(families: &[Family], function: impl Iterator<Item = &'a mut Instruction>) {
    if !families.iter().any(|family| family.has_stack_descriptor()) {
        return;
    }
    // For each scalar register, which word of the descriptor it holds.
    let mut words: [Option<u16>; Register::SCALARS] =
        std::array::from_fn(|number| (number < 4).then_some(number as u16));
    let mut is_set_up = false;
    for instruction in function {
        if let (Some(memory), [_, descriptor, wave_offset]) = (instruction.memory, instruction.address_operands())
            && memory.space == Space::Buffer
        {
            let first = descriptor.scalar().map_or(0, usize::from);
            let is_stack = words[first..].starts_with(&[Some(0), Some(1), Some(2), Some(3)]);
            // Without a prologue and without any offset, nothing suggests a stack frame.
            let has_offset = memory.offset != 0 || instruction.has_flag("offen") || wave_offset.scalar().is_some();
            if is_stack && (is_set_up || has_offset) {
                instruction.class = Class::Scratch;
                instruction.memory = Some(super::Memory { space: Space::Scratch, ..memory });
            }
            continue;
        }
        let name = instruction.mnemonic();
        let result = instruction.operand(0);
        let source = instruction.operand(1);
        let Some(first) = result.scalar().map(usize::from).filter(|_| !name.starts_with("s_cmp")) else { continue };
        if matches!(name, "s_add_u32" | "s_addc_u32") && source == result {
            is_set_up |= words[first] == Some(0);
            continue;
        }
        let copied = source.scalar().filter(|_| name.starts_with("s_mov_b"));
        for index in 0..result.registers().count() {
            words[first + index] = copied.and_then(|from| *words.get(usize::from(from) + index)?);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(listing: &str) -> Vec<Instruction> {
        listing.lines().map(Instruction::parse).collect()
    }

    #[test]
    fn opcodes_narrow_down_the_target() {
        use Family::*;
        let families = |listing| possible_families(Generation::Gfx9, parse(listing).iter());
        assert_eq!(families("v_mov_b32_e32 v0, 0"), [Gfx908, Gfx90a, Gfx942, Gfx950]);
        assert_eq!(families("v_mfma_f32_16x16x16_bf16 v[0:3], v[4:5], v[6:7], v[0:3]"), [Gfx942, Gfx950]);
        assert_eq!(families("v_mfma_f32_16x16x16f16 a[0:3], v[4:5], v[6:7], 0\nv_pk_mul_f32 v[0:1]"), [Gfx90a]);
        assert_eq!(families("buffer_load_dwordx4 v2, s[8:11], 0 offen lds"), [Gfx950]);
        assert_eq!(possible_families(Generation::Gfx11, parse("v_wmma_f32_16x16x16_fp8_fp8 v0").iter()), []);
        assert_eq!(possible_families(Generation::Gfx12, parse("s_wait_xcnt 0x0").iter()), []);
    }

    #[test]
    fn the_stack_is_found_in_any_registers_until_they_are_overwritten() {
        let mut function = parse(
            "s_mov_b64 s[98:99], s[2:3]
             s_mov_b64 s[96:97], s[0:1]
             s_add_u32 s96, s96, s7
             s_load_dwordx4 s[0:3], s[4:5], 0x0
             buffer_store_dword v4, off, s[96:99], 0
             buffer_load_dword v4, v0, s[0:3], 0 offen",
        );
        let mut on_gfx942 = function.clone();
        find_stack_accesses(&[Family::Gfx90a], function.iter_mut());
        find_stack_accesses(&[Family::Gfx942], on_gfx942.iter_mut());
        assert_eq!([function[4].class, function[5].class], [Class::Scratch, Class::Global]);
        assert_eq!(on_gfx942[4].class, Class::Global);
    }
}
