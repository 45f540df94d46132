//! Whether a written instruction and a disassembled one are the same.
//!
//! The disassembler adds encoding suffixes, drops defaults and has one spelling of each number. So the two are
//! compared part by part, and only what is understood on both sides can tell them apart.

use crate::gpu::instruction::{Instruction, Operand, OperandKind, Register};

const ENCODINGS: [&str; 4] = ["_dpp", "_sdwa", "_e32", "_e64"];
/// Older names that assemblers still take, and what stands for them when mnemonics are compared.
const ALIASES: [(&str, &str); 18] = [
    ("ds_read2st64", "ds_load_2addr_stride64"),
    ("ds_write2st64", "ds_store_2addr_stride64"),
    ("ds_read2", "ds_load_2addr"),
    ("ds_write2", "ds_store_2addr"),
    ("ds_read", "ds_load"),
    ("ds_write", "ds_store"),
    ("dwordx16", "b512"),
    ("dwordx8", "b256"),
    ("dwordx4", "b128"),
    ("dwordx3", "b96"),
    ("dwordx2", "b64"),
    ("dword", "b32"),
    ("s_andn2", "s_and_not1"),
    ("s_orn2", "s_or_not1"),
    ("accvgpr_read_b32", "accvgpr_read"),
    ("accvgpr_write_b32", "accvgpr_write"),
    ("bf16_1k", "bf16"),
    ("_", ""),
];
const FLAGS: [&str; 10] = ["glc", "slc", "dlc", "sc0", "sc1", "nt", "lds", "offen", "idxen", "clamp"];
/// These are 0 when they are left out.
const SETTINGS: [&str; 6] = ["offset", "offset0", "offset1", "cbsz", "abid", "blgp"];
/// With the least count that some GPU takes as no wait at all, and so leaves out.
const COUNTERS: [(&str, u32); 3] = [("vmcnt(", 63), ("lgkmcnt(", 15), ("expcnt(", 7)];

pub fn is_spelling_of(written: &str, traced: &Instruction) -> bool {
    if written == traced.text() {
        return true;
    }
    // A dual instruction has two halves.
    let written: Vec<&str> = written.split("::").collect();
    let traced: Vec<&str> = traced.text().split("::").collect();
    let parse = |text: &str| Instruction::parse(&text.to_ascii_lowercase().replace(": ", ":").replace(" :", ":"));
    written.len() == traced.len() && written.iter().zip(traced).all(|(own, other)| is_same(&parse(own), &parse(other)))
}

fn is_same(written: &Instruction, traced: &Instruction) -> bool {
    let has_same_setting = |name: &&str| {
        let value = |instruction: &Instruction| match instruction.setting(name) {
            Some(_) => instruction.numeric_setting(name),
            None => Some(0),
        };
        value(written).zip(value(traced)).is_none_or(|(own, other)| own == other)
    };
    plain_mnemonic(written) == plain_mnemonic(traced)
        && has_same_operands(written.operands(), traced.operands())
        && FLAGS.iter().all(|flag| written.has_flag(flag) == traced.has_flag(flag))
        && SETTINGS.iter().all(has_same_setting)
        && counts(written).zip(counts(traced)).is_none_or(|(own, other)| own == other)
}

fn plain_mnemonic(instruction: &Instruction) -> String {
    let bare = ENCODINGS.iter().fold(instruction.mnemonic(), |name, suffix| name.strip_suffix(suffix).unwrap_or(name));
    ALIASES.iter().fold(bare.to_owned(), |name, (alias, plain)| name.replace(alias, plain))
}

/// What an `s_waitcnt` waits for. `None` unless it names its counters and gives them as numbers.
fn counts(instruction: &Instruction) -> Option<[Option<u32>; 3]> {
    let mut counts = [None; 3];
    let mut names_any = false;
    for (slot, (name, unlimited)) in counts.iter_mut().zip(COUNTERS) {
        let Some((_, rest)) = instruction.text().split_once(name) else { continue };
        let count: u32 = rest.split(')').next()?.trim().parse().ok()?;
        *slot = (count < unlimited).then_some(count);
        names_any = true;
    }
    names_any.then_some(counts)
}

fn has_same_operands(written: &[Operand], traced: &[Operand]) -> bool {
    if written.len() == traced.len() {
        return written.iter().zip(traced).all(|(own, other)| is_same_operand(*own, *other));
    }
    // A short encoding's VCC can be left out, and settings can follow commas.
    let is_telling = |operand: &&Operand| operand.register().is_some_and(|register| register != Register::VCC);
    let mut traced = traced.iter().filter(is_telling);
    written.iter().filter(is_telling).all(|own| traced.any(|other| is_same_operand(*own, *other)))
}

fn is_same_operand(written: Operand, traced: Operand) -> bool {
    use OperandKind::{Absent, Float, Integer, Other, Registers};
    match (written.kind, traced.kind) {
        (Other, _) | (_, Other) => true,
        (Registers { first: Register::VCC, .. }, Registers { first: Register::VCC, .. }) => true,
        (Registers { .. }, _) | (_, Registers { .. }) => written == traced,
        // A negative number is printed with as many bits as its field has.
        (Integer([own, _]), Integer([other, _])) => {
            own == other || (own.min(other) <= 0xffff && own.min(other) | 0xffff_0000 == own.max(other))
        }
        (Float(own), Float(other)) => own == other,
        (Float(float), Integer(words)) | (Integer(words), Float(float)) => may_be_bits_of(float, words),
        (Absent, _) | (_, Absent) => written.constant().or(traced.constant()).is_none_or(|value| value == 0),
    }
}

/// The bits of a constant depend on the instruction's precision. Those of a half are not compared.
fn may_be_bits_of(single: u32, [low, high]: [u32; 2]) -> bool {
    let top_of_double = (f64::from(f32::from_bits(single)).to_bits() >> 32) as u32;
    low <= 0xffff || low == single || [low, high].iter().any(|word| word.abs_diff(top_of_double) <= 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_of_register_number_flag_or_count_is_another_instruction() {
        for (written, traced) in [
            ("v_add_f32 v0, v1, v3", "v_add_f32_e32 v0, v1, v2"),
            ("v_add_f32 v0, -v1, v2", "v_add_f32_e64 v0, v1, v2"),
            ("v_sub_f32 v0, v1, v2", "v_add_f32_e32 v0, v1, v2"),
            ("v_cmp_eq_u32 v1, v3", "v_cmp_eq_u32_e32 vcc, v1, v2"),
            ("v_lshlrev_b32 v0, 7, v1", "v_lshlrev_b32_e32 v0, 8, v1"),
            ("v_mul_f32 v0, 0.125, v1", "v_mul_f32_e32 v0, 0x3d800000, v1"),
            ("s_mov_b32 s0, 0x10001", "s_mov_b32 s0, 1"),
            ("ds_read_b32 v0, v1", "ds_read_b32 v0, v1 offset:4"),
            ("global_load_dword v0, v1, s[0:1] nt", "global_load_dword v0, v1, s[0:1]"),
            ("s_waitcnt vmcnt(1)", "s_waitcnt vmcnt(0)"),
            ("s_waitcnt vmcnt(0)", "s_waitcnt vmcnt(0) lgkmcnt(0)"),
            ("v_dual_mov_b32 v0, 0 :: v_dual_mov_b32 v1, 1", "v_dual_mov_b32 v0, 0 :: v_dual_mov_b32 v1, 0"),
        ] {
            assert!(!is_spelling_of(written, &Instruction::parse(traced)), "{written}");
        }
    }
}
