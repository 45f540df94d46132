//! How long a matrix instruction occupies its SIMD's matrix pipe.
//!
//! The figures are those of AMD's matrix instruction calculator and of LLVM's scheduling models. A trace's own
//! duration for such an instruction is only the time to issue it.

use smallvec::SmallVec;

use super::{Class, Family, Instruction};

/// `None` for any other instruction, for an unknown one, and where the possible GPUs disagree.
pub fn cycles(instruction: &Instruction, families: &[Family]) -> Option<u32> {
    if instruction.class != Class::Matrix {
        return None;
    }
    let first = cycles_on(instruction, *families.first()?)?;
    families[1..].iter().all(|&family| cycles_on(instruction, family) == Some(first)).then_some(first)
}

fn cycles_on(instruction: &Instruction, family: Family) -> Option<u32> {
    let name = instruction.mnemonic();
    let parts: SmallVec<[&str; 8]> = name.strip_suffix("_e64").unwrap_or(name).split('_').collect();
    let shape_index = parts.iter().position(|part| part.starts_with(|c: char| c.is_ascii_digit()))?;
    let shape = parts[shape_index];
    let rows: u32 = shape.split_once('x')?.0.parse().ok().filter(|rows| [4, 16, 32].contains(rows))?;
    let inputs = &parts[shape_index + 1..];
    let has = |part: &str| inputs.contains(&part);
    let is_wave_matrix = matches!(parts[1], "wmma" | "swmmac");
    match family {
        Family::Gfx11 if is_wave_matrix => Some(if has("iu4") { 16 } else { 32 }),
        Family::Gfx12 if is_wave_matrix => Some(if has("f16") || has("bf16") { 16 } else { 8 }),
        Family::Gfx103 | Family::Gfx11 | Family::Gfx12 => None,
        _ if is_wave_matrix => None,
        _ if rows == 4 => Some(if parts.contains(&"f64") { 16 } else { 8 }),
        Family::Gfx908 | Family::Gfx90a => Some(2 * rows),
        Family::Gfx942 if has("f64") => Some(32),
        Family::Gfx950 if has("f64") => Some(64),
        _ if has("2b") || has("4b") || has("f32") => Some(2 * rows),
        _ if has("f8f6f4") => {
            // These two settings give the inputs' formats, of which 0 and 1 are the 8-bit ones.
            let is_8_bit = |setting| instruction.numeric_setting(setting).unwrap_or(0) < 2;
            Some(if is_8_bit("cbsz") || is_8_bit("blgp") { 2 * rows } else { rows })
        }
        _ => Some(rows),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::Family::*;

    #[test]
    fn each_rule_gives_the_published_figure() {
        for (text, families, expected) in [
            ("v_mfma_f32_16x16x16_bf16", &[Gfx942, Gfx950][..], Some(16)),
            ("v_mfma_f32_32x32x8_f16", &[Gfx942], Some(32)),
            ("v_mfma_f32_32x32x8f16", &[Gfx908, Gfx90a], Some(64)),
            ("v_mfma_f32_16x16x16bf16_1k", &[Gfx90a], Some(32)),
            ("v_mfma_f32_4x4x4_16b_f16", &[Gfx942], Some(8)),
            ("v_mfma_f64_4x4x4_4b_f64", &[Gfx942], Some(16)),
            ("v_mfma_f32_32x32x4_2b_f16", &[Gfx942], Some(64)),
            ("v_mfma_f32_16x16x4_f32", &[Gfx942], Some(32)),
            ("v_mfma_f32_16x16x8_xf32", &[Gfx942], Some(16)),
            ("v_smfmac_f32_32x32x16_f16", &[Gfx942], Some(32)),
            ("v_mfma_f64_16x16x4_f64", &[Gfx942], Some(32)),
            ("v_mfma_f64_16x16x4_f64", &[Gfx950], Some(64)),
            ("v_mfma_f64_16x16x4_f64", &[Gfx942, Gfx950], None),
            ("v_mfma_scale_f32_16x16x128_f8f6f4 v0, v1 cbsz:4 blgp:4", &[Gfx950], Some(16)),
            ("v_mfma_scale_f32_16x16x128_f8f6f4 v0, v1 cbsz:4 blgp:1", &[Gfx950], Some(32)),
            ("v_mfma_f32_32x32x64_f8f6f4 v0, v1 blgp:2", &[Gfx950], Some(64)),
            ("v_wmma_f32_16x16x16_f16", &[Gfx11], Some(32)),
            ("v_wmma_i32_16x16x16_iu4", &[Gfx11], Some(16)),
            ("v_wmma_f32_16x16x16_bf16", &[Gfx12], Some(16)),
            ("v_swmmac_f32_16x16x32_fp8_bf8", &[Gfx12], Some(8)),
            ("v_wmma_f32_16x16x32_f16", &[], None),
            ("v_mfma_f32_64x64x8_f16", &[Gfx942], None),
            ("v_mfma_ld_scale_b32 v0, v1", &[Gfx950], None),
        ] {
            assert_eq!(cycles(&Instruction::parse(text), families), expected, "{text}");
        }
    }
}
