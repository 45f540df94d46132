//! Whether a written instruction and a disassembled one are the same.
//!
//! The disassembler adds encoding suffixes, drops defaults and has one spelling of each number. So the two are
//! compared part by part. Every part must agree, except a written symbol whose value the file does not give.

use std::collections::BTreeMap;

use super::Generation;
use super::instruction::{Instruction, Operand, OperandKind, Register, integer, starts_with_any};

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
/// After a comma these are flags still, where any other word is a symbol.
const FLAGS: [&str; 10] = ["glc", "slc", "dlc", "sc0", "sc1", "nt", "lds", "offen", "idxen", "clamp"];

pub fn is_spelling_of(written: &str, traced: &Instruction, generation: Generation) -> bool {
    if written == traced.text() {
        return true;
    }
    // A dual instruction has two halves.
    let written: Vec<&str> = written.split("::").collect();
    let traced: Vec<&str> = traced.text().split("::").collect();
    let is_same = |(own, other): (&&str, &str)| Parts::new(own).is_same(&Parts::new(other), generation);
    written.len() == traced.len() && written.iter().zip(traced).all(is_same)
}

/// The length of an instruction as a compiler spells it.
pub fn encoded_bytes(instruction: &Instruction, generation: Generation) -> u64 {
    /// These have only the short encoding, and so no suffix.
    const SHORT: [&str; 9] = [
        "v_readfirstlane",
        "v_nop",
        "v_swap",
        "v_accvgpr_mov",
        "v_fmaak",
        "v_fmamk",
        "v_madak",
        "v_madmk",
        "v_pk_fmac",
    ];
    const UNPACKED: [&str; 7] =
        ["s_set", "s_getreg", "s_sendmsg", "s_sleep", "s_clause", "s_delay", "s_ttracedata_imm"];
    let is_literal = |operand: &Operand| matches!(operand.kind, OperandKind::Integer([low, _]) if !(-16..=64).contains(&low.cast_signed()));
    let halves = instruction.text().split("::").skip(1).map(Instruction::parse);
    let has_literal = instruction.operands().iter().any(is_literal)
        || halves.into_iter().any(|half| half.operands().iter().any(is_literal))
        || ["@", "maak_", "mamk_", "madak_", "madmk_", "_imm32"].iter().any(|sign| instruction.text().contains(sign));
    let literal = if has_literal { 4 } else { 0 };
    match instruction.mnemonic() {
        name if name.starts_with("v_mfma_scale") => 16,
        name if name.starts_with("s_") && instruction.memory.is_some() => 8,
        name if starts_with_any(name, &["s_dcache", "s_memtime", "s_memrealtime", "s_prefetch", "s_setreg_imm32"]) => 8,
        name if has_short_immediate(name) || starts_with_any(name, &UNPACKED) => 4,
        name if name.starts_with("s_") || name.ends_with("_e32") || starts_with_any(name, &SHORT) => 4 + literal,
        name if name.ends_with("_e64_dpp") => 12,
        name if name.starts_with("v_") => 8 + literal,
        name if generation == Generation::Gfx12 && !name.starts_with("ds_") => 12,
        _ => 8,
    }
}

/// An instruction in lower case, taken apart.
struct Parts {
    mnemonic: String,
    operands: Vec<String>,
    /// A flag has an empty value.
    settings: BTreeMap<String, String>,
}

impl Parts {
    fn new(text: &str) -> Self {
        let text = text.trim().to_ascii_lowercase().replace(": ", ":").replace(" :", ":");
        let (mnemonic, rest) = text.split_once(char::is_whitespace).unwrap_or((&text, ""));
        let mut parts = Self { mnemonic: mnemonic.to_owned(), operands: Vec::new(), settings: BTreeMap::new() };
        for group in split_outside_brackets(rest, |c| c == ',') {
            let mut is_in_expression = false;
            for (index, word) in split_outside_brackets(group, char::is_whitespace).into_iter().enumerate() {
                let word: String = word.split_whitespace().collect();
                let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
                if let Some((name, value)) = word.split_once(':').filter(|(name, _)| is_name(name)) {
                    parts.settings.insert(name.to_owned(), value.to_owned());
                } else if FLAGS.contains(&word.as_str()) || (index > 0 && is_name(&word) && !is_in_expression) {
                    parts.settings.insert(word.clone(), String::new());
                } else if index == 0 || word.ends_with(')') && !parts.mnemonic.starts_with("v_") {
                    parts.operands.push(word.clone());
                }
                is_in_expression = word.ends_with(['+', '-', '*', '/', '<', '>', '&']);
            }
        }
        parts
    }

    fn is_same(&self, traced: &Self, generation: Generation) -> bool {
        if plain_mnemonic(&self.mnemonic) != plain_mnemonic(&traced.mnemonic) {
            return false;
        }
        if let Some(counts) = traced.wait_counts(generation) {
            return self.wait_counts(generation).is_none_or(|own| own == counts);
        }
        let mut names = self.settings.keys().chain(traced.settings.keys());
        self.has_same_operands(traced) && names.all(|name| is_same_value(&self.value(name), &traced.value(name)))
    }

    /// A setting's value or its default. Each item of a list stands alone.
    fn value(&self, name: &str) -> Vec<&str> {
        const LONGEST_LIST: usize = 8;
        let default = match name {
            "row_mask" | "bank_mask" => "15",
            "mul" | "div" => "1",
            "op_sel_hi" if !self.mnemonic.contains("_mix") && !self.mnemonic.contains("_scale") => "1",
            "dst_sel" | "src0_sel" | "src1_sel" => "dword",
            "dst_unused" => "unused_preserve",
            "th" => "regular",
            "scope" => "scope_cu",
            _ => "0",
        };
        let mut items = match self.settings.get(name).map(String::as_str) {
            // Both of its values switch it on.
            Some(_) if name == "bound_ctrl" => vec!["1"],
            Some("") => vec!["1"],
            Some("th_load_rt" | "th_store_rt" | "th_atomic_rt") | None => Vec::new(),
            Some(value) => value.trim_matches(['[', ']']).split(',').collect(),
        };
        items.resize(items.len().max(LONGEST_LIST), default);
        items
    }

    /// The fields of a wait that packs several counts in one number. `None` for any other instruction, and for
    /// a count that is a symbol.
    fn wait_counts(&self, generation: Generation) -> Option<Vec<i64>> {
        // Each counter's name, and its bits in the number.
        let fields: &[(&str, u16)] = match (self.mnemonic.as_str(), generation) {
            ("s_waitcnt", Generation::Gfx9) => &[("vmcnt", 0xc00f), ("expcnt", 0x70), ("lgkmcnt", 0xf00)],
            ("s_waitcnt", Generation::Gfx10) => &[("vmcnt", 0xc00f), ("expcnt", 0x70), ("lgkmcnt", 0x3f00)],
            ("s_waitcnt", _) => &[("vmcnt", 0xfc00), ("expcnt", 0x7), ("lgkmcnt", 0x3f0)],
            ("s_wait_alu" | "s_waitcnt_depctr", _) => &[
                ("depctr_sa_sdst", 0x1),
                ("depctr_va_vcc", 0x2),
                ("depctr_vm_vsrc", 0x1c),
                ("depctr_hold_cnt", 0x80),
                ("depctr_va_ssrc", 0x100),
                ("depctr_va_sdst", 0xe00),
                ("depctr_va_vdst", 0xf000),
            ],
            _ => return None,
        };
        let text = self.operands.join(" ");
        let count = |&(name, mask): &(&str, u16)| {
            let packed = match text.split_once(&format!("{name}(")) {
                Some((_, rest)) => return integer(rest.split(')').next()?),
                None if text.contains('(') => -1,
                None => integer(&text)?,
            };
            let bits = (0..16).rev().filter(|bit| mask >> bit & 1 == 1);
            Some(bits.fold(0, |count, bit| count << 1 | (packed >> bit & 1)))
        };
        fields.iter().map(count).collect()
    }

    /// A short encoding's VCC can be left out, and so can a last operand of zero.
    fn has_same_operands(&self, traced: &Self) -> bool {
        let is_complete = self.operands.len() == traced.operands.len();
        let telling = |parts: &Self| -> Vec<String> {
            parts.operands.iter().filter(|text| is_complete || !text.starts_with("vcc")).cloned().collect()
        };
        let (own, other) = (telling(self), telling(traced));
        let at = |all: &'_ [String], index: usize| all.get(index).cloned().unwrap_or_else(|| "off".to_owned());
        (0..own.len().max(other.len()))
            .all(|index| is_same_operand(&traced.mnemonic, &at(&own, index), &at(&other, index)))
    }
}

fn split_outside_brackets(text: &str, is_separator: impl Fn(char) -> bool) -> Vec<&str> {
    let mut depth = 0u32;
    let parts = text.split(|c: char| {
        match c {
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth == 0 && is_separator(c)
    });
    parts.filter(|part| !part.is_empty()).collect()
}

fn plain_mnemonic(mnemonic: &str) -> String {
    let bare = ENCODINGS.iter().fold(mnemonic, |name, suffix| name.strip_suffix(suffix).unwrap_or(name));
    ALIASES.iter().fold(bare.to_owned(), |name, (alias, plain)| name.replace(alias, plain))
}

fn is_same_value(written: &[&str], traced: &[&str]) -> bool {
    let is_same = |(own, other): (&&str, &&str)| match (integer(own), integer(other)) {
        (Some(own), Some(other)) => own == other,
        // A symbol stands for a number. A macro of the assembler's, such as `swizzle(…)`, is printed back.
        (None, Some(_)) => !own.contains('('),
        _ => own == other,
    };
    written.len() == traced.len() && written.iter().zip(traced).all(is_same)
}

fn is_same_operand(mnemonic: &str, written_text: &str, traced_text: &str) -> bool {
    use OperandKind::{Absent, Float, Integer, Other, Registers};
    // `lit(…)` only chooses the encoding of a constant.
    let parse = |text: &str| {
        let literal = text.strip_prefix("lit64(").or(text.strip_prefix("lit("));
        Operand::parse(literal.map_or(text, |rest| rest.trim_end_matches(')')))
    };
    let (written, traced) = (parse(written_text), parse(traced_text));
    let signs = |text: &str| {
        (
            text.starts_with('-') || text.contains("neg("),
            text.contains('|') || text.contains("abs("),
            text.contains(".h"),
        )
    };
    match (written.kind, traced.kind) {
        // Only the linker knows a relocation.
        (Other, Other) => written_text == traced_text || written_text.contains('@'),
        (Other, Absent) | (_, Other) => false,
        (Other, _) => true,
        (Registers { first: Register::VCC, .. }, Registers { first: Register::VCC, .. }) => true,
        (Registers { .. }, _) | (_, Registers { .. }) => written == traced && signs(written_text) == signs(traced_text),
        (Integer(own), Integer(other)) => is_same_integer(mnemonic, own, other),
        (Float(own), Float(other)) => own == other,
        (Float(float), Integer(words)) | (Integer(words), Float(float)) => are_bits_of(mnemonic, float, words),
        (Absent, _) | (_, Absent) => written.constant().or(traced.constant()).is_none_or(|value| value == 0),
    }
}

/// Whether its constant lies in the low half of the instruction's one word.
fn has_short_immediate(mnemonic: &str) -> bool {
    starts_with_any(
        mnemonic,
        &["s_branch", "s_cbranch", "s_call", "s_wait", "s_barrier", "s_movk", "s_cmovk", "s_cmpk", "s_addk", "s_mulk"],
    )
}

/// A negative number is printed with as many bits as its field has.
fn is_same_integer(mnemonic: &str, own: [u32; 2], other: [u32; 2]) -> bool {
    let is_inline = (-16..0).contains(&own[0].cast_signed());
    if has_short_immediate(mnemonic) || (mnemonic.contains("16") && !mnemonic.starts_with("v_pk_")) {
        let (low, high) = (own[0].min(other[0]), own[0].max(other[0]));
        low == high || (low <= 0xffff && low | 0xffff_0000 == high)
    } else if mnemonic.trim_end_matches("_e32").trim_end_matches("_e64").ends_with("64") && is_inline {
        own == other
    } else {
        own[0] == other[0]
    }
}

/// The bits of a constant depend on the instruction's precision.
fn are_bits_of(mnemonic: &str, single: u32, [low, high]: [u32; 2]) -> bool {
    let value = f32::from_bits(single);
    if mnemonic.contains("f16") && low <= 0xffff {
        // Moving the exponent's bias from 127 to 15 turns a single's upper bits into a half's.
        let half = (single >> 16 & 0x8000) | (value.abs() * 2f32.powi(-112)).to_bits() >> 13;
        return low.abs_diff(if mnemonic.contains("bf16") { single >> 16 } else { half }) <= 1;
    }
    let top_of_double = (f64::from(value).to_bits() >> 32) as u32;
    low == single || (mnemonic.contains("f64") && [low, high].iter().any(|word| word.abs_diff(top_of_double) <= 1))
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
            ("s_and_b32 s1, s1, 0xffff", "s_and_b32 s1, s1, -1"),
            ("s_mov_b64 s[0:1], 0xffffffff", "s_mov_b64 s[0:1], -1"),
            ("v_mul_f16 v0, 0.25, v1", "v_mul_f16_e32 v0, 0x3000, v1"),
            ("v_add_f32 v0, -v1, v2", "v_add_f32_e64 v0, |v1|, v2"),
            ("v_add_f32 v0, v1, v2 mul:2", "v_add_f32_e64 v0, v1, v2"),
            ("v_cmp_eq_u32 1, v2", "v_cmp_eq_u32_e32 vcc, 2, v2"),
            ("global_load_b32 v0, v1, s[0:1]", "global_load_b32 v0, v1, s[0:1] th:TH_LOAD_NT"),
            ("global_load_b32 v0, v1, s[0:1] scope:SCOPE_SYS", "global_load_b32 v0, v1, s[0:1] scope:SCOPE_DEV"),
            ("v_pk_add_f32 v[0:1], v[2:3], v[4:5] op_sel_hi:[1,0]", "v_pk_add_f32 v[0:1], v[2:3], v[4:5]"),
            ("v_mov_b32_dpp v0, v1 row_shr:1", "v_mov_b32_dpp v0, v1 row_shr:2 row_mask:0xf bank_mask:0xf"),
            ("v_mov_b32_dpp v0, v1 row_mirror", "v_mov_b32_dpp v0, v1 row_half_mirror"),
            ("s_waitcnt 0", "s_waitcnt vmcnt(0)"),
            ("s_delay_alu instid0(VALU_DEP_1)", "s_delay_alu instid0(VALU_DEP_2)"),
            ("s_getreg_b32 s0, hwreg(HW_REG_MODE, 0, 2)", "s_getreg_b32 s0, hwreg(HW_REG_MODE, 0, 4)"),
        ] {
            assert!(!is_spelling_of(written, &Instruction::parse(traced), Generation::Gfx9), "{written}");
        }
        let traced = Instruction::parse("s_waitcnt lgkmcnt(20)");
        assert!(!is_spelling_of("s_waitcnt lgkmcnt(16)", &traced, Generation::Gfx11));
    }

    /// `llvm-mc` gives both sides the same encoding.
    #[test]
    fn defaults_and_other_spellings_are_the_same_instruction() {
        for (generation, written, traced) in [
            (Generation::Gfx9, "s_waitcnt 0xc07f", "s_waitcnt lgkmcnt(0)"),
            (Generation::Gfx11, "s_waitcnt 0x3f7", "s_waitcnt vmcnt(0)"),
            (Generation::Gfx12, "s_wait_alu 0xfffe", "s_wait_alu depctr_sa_sdst(0)"),
            (Generation::Gfx9, "v_mul_f16 v0, 0.125, v1", "v_mul_f16_e32 v0, 0x3000, v1"),
            (Generation::Gfx9, "s_load_dword s0, s[0:1]", "s_load_dword s0, s[0:1], 0x0"),
            (Generation::Gfx9, "ds_read_b32 v0, v1, offset:0x10", "ds_read_b32 v0, v1 offset:16"),
            (
                Generation::Gfx9,
                "v_mov_b32 v0, v1 row_shr:1",
                "v_mov_b32_dpp v0, v1 row_shr:1 row_mask:0xf bank_mask:0xf",
            ),
            (Generation::Gfx9, "v_pk_add_f16 v0, v1, v2 op_sel:[0,0] op_sel_hi:[1,1]", "v_pk_add_f16 v0, v1, v2"),
            (Generation::Gfx12, "global_load_b32 v0, v1, s[0:1] th:TH_LOAD_RT", "global_load_b32 v0, v1, s[0:1]"),
        ] {
            assert!(is_spelling_of(written, &Instruction::parse(traced), generation), "{written}");
        }
    }
}
