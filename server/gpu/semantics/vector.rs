//! The vector unit's instructions: their forms, and which registers they write.

mod integer;

use super::Write;
use super::expr::{Expr, Test, Wide, add_with_carry};
use super::operands::{assign, assign_unmodelled, assign_wide, compare, compare_wide, inputs, mask, narrow, wide};
use crate::gpu::instruction::starts_with_any;
use crate::gpu::{Generation, Instruction, Modifier, Operand, OperandKind, Register};

/// Integer instructions that work on each lane's own operands, and that addresses are not made of.
#[rustfmt::skip]
const LANE_WISE: &[&str] = &[
    "add", "sub", "mul", "mad", "min", "max", "med3", "and", "or", "xor", "not", "mov_", "ashr", "lshl", "lshr", "cvt",
    "pk_", "dot", "sad_", "msad_", "qsad_", "mqsad_", "lerp_", "sat_pk", "cls_", "ffb", "bitop3", "perm_", "prng_",
    "cndmask", "alignb", "bf", "xad", "xnor", "bcnt", "clz", "ctz", "mbcnt", "accvgpr",
];

/// One instruction, or one half of a dual one.
pub struct Form<'a> {
    instruction: &'a Instruction,
    /// The mnemonic without its `v_` and its encoding.
    pub name: &'a str,
    pub generation: Generation,
    /// How many of the first operands are results.
    results: usize,
}

pub fn writes(instruction: &Instruction, generation: Generation) -> Option<Vec<Write>> {
    let mut writes = half_writes(instruction, generation)?;
    if let Some(second) = instruction.second_half() {
        writes.extend(half_writes(&Instruction::parse(second), generation)?);
    }
    Some(writes)
}

pub fn cross_lane(result: Operand) -> Vec<Write> {
    let count = result.registers().count() as u16;
    result.vector().map(|first| Write::CrossLane { first, count }).into_iter().collect()
}

fn half_writes(instruction: &Instruction, generation: Generation) -> Option<Vec<Write>> {
    let mut name = instruction.mnemonic().strip_prefix("v_")?;
    name = name.strip_prefix("dual_").unwrap_or(name);
    for encoding in ["_dpp", "_sdwa", "_e32", "_e64"] {
        name = name.strip_suffix(encoding).unwrap_or(name);
    }
    let has_carry = name.contains("_co_") || starts_with_any(name, &["mad_u64_u32", "mad_i64_i32", "div_scale"]);
    let form = Form { instruction, name, generation, results: 1 + usize::from(has_carry) };
    if name.starts_with("cmp") {
        return Some(form.comparison());
    }
    if matches!(name, "nop" | "pipeflush" | "clrexcp" | "mfma_ld_scale_b32") {
        return Some(Vec::new());
    }
    if name.starts_with("movrel") || name.starts_with("swaprel") {
        return None;
    }
    form.between_lanes().or_else(|| form.with_carry()).or_else(|| form.modelled()).or_else(|| form.unmodelled())
}

impl Form<'_> {
    fn result(&self) -> Operand {
        self.instruction.operand(0)
    }

    pub fn operand(&self, index: usize) -> Operand {
        self.instruction.operand(self.results + index)
    }

    pub fn numeric_setting(&self, name: &str) -> Option<i64> {
        self.instruction.numeric_setting(name)
    }

    /// A source's value, after DPP has fetched it from another lane or SDWA has picked a part of it.
    pub fn source(&self, index: usize) -> Expr {
        if index == 0 && self.is_dpp() {
            return Expr::CrossLane;
        }
        let operand = self.operand(index);
        match self.instruction.setting(if index == 0 { "src0_sel" } else { "src1_sel" }).and_then(part) {
            Some((offset, width)) if index < 2 => {
                narrow(operand).field(offset, width, operand.modifier == Modifier::SignExtend)
            }
            _ => narrow(operand),
        }
    }

    /// The choice of `v_cndmask`. Its dual form leaves VCC unnamed.
    pub fn choice(&self) -> Test {
        if self.instruction.operands().len() == 3 { Test::Mask(Register::VCC) } else { mask(self.operand(2)) }
    }

    fn is_dpp(&self) -> bool {
        let has_control = ["row_mask", "dpp8", "quad_perm"].iter().any(|name| self.instruction.setting(name).is_some());
        has_control || self.instruction.mnemonic().ends_with("_dpp")
    }

    /// Whether it has a modifier that is not modelled, such as saturation.
    fn is_modified(&self) -> bool {
        let has_setting = |name: &&str| self.instruction.setting(name).is_some();
        let picks_halves = has_setting(&"op_sel") && !self.name.ends_with("16");
        picks_halves
            || ["op_sel_hi", "neg_lo", "neg_hi", "mul", "div"].iter().any(has_setting)
            || self.instruction.has_flag("clamp")
            || self.is_dpp()
    }

    /// All that a lane's result can depend on, apart from the register that it overwrites.
    fn inputs(&self) -> Vec<Expr> {
        let operands = self.instruction.operands().get(self.results..).unwrap_or_default();
        let mut inputs = inputs(operands);
        if self.is_dpp() || self.name.starts_with("mbcnt") {
            inputs.push(Expr::CrossLane);
        }
        if starts_with_any(self.name, &["cndmask", "addc_", "subb"]) || self.name.contains("_ci_") {
            inputs.push(self.choice().select(1, 0));
        }
        if self.name.starts_with("div_fmas") {
            inputs.push(Test::Mask(Register::VCC).select(1, 0));
        }
        inputs
    }

    fn comparison(&self) -> Vec<Write> {
        let sets_exec = self.name.starts_with("cmpx");
        // From gfx10 on, `v_cmpx` writes EXEC alone, and does not name it.
        let names_result = !sets_exec || self.generation == Generation::Gfx9;
        let form = Form { results: usize::from(names_result), ..*self };
        let test = form.integer_comparison().unwrap_or_else(|| Test::Unmodelled(form.inputs()));
        let mut writes = Vec::new();
        if let Some(result) = self.result().register().filter(|_| names_result) {
            writes.push(Write::Mask(result, test.clone()));
        }
        if sets_exec {
            writes.push(Write::Mask(Register::EXEC, test));
        }
        writes
    }

    fn integer_comparison(&self) -> Option<Test> {
        let [_, relation, kind] = self.name.split('_').collect::<Vec<_>>()[..] else { return None };
        let signed = kind.starts_with('i');
        match kind {
            _ if self.is_modified() => None,
            "i32" | "u32" => compare(relation, signed, self.source(0), self.source(1)),
            "i16" | "u16" => compare(relation, signed, self.half(0, signed), self.half(1, signed)),
            "i64" | "u64" => compare_wide(relation, signed, self.operand(0), self.operand(1)),
            _ => None,
        }
    }

    /// A source of a 16-bit instruction.
    pub fn half(&self, index: usize, signed: bool) -> Expr {
        match self.operand(index).kind {
            // A floating-point constant has other bits at this width.
            OperandKind::Float(_) => Expr::Unmodelled(Vec::new()),
            // Newer disassemblers name a high half twice: in the operand, and in `op_sel`.
            _ if self.selects_high(index, false) == Some(true)
                && self.operand(index).modifier != Modifier::HighHalf =>
            {
                self.source(index).field(16, 16, signed)
            }
            _ => self.source(index).field(0, 16, signed),
        }
    }

    fn between_lanes(&self) -> Option<Vec<Write>> {
        let result = self.result();
        let first = self.operand(0);
        Some(match self.name {
            "readfirstlane_b32" => assign(result, [Expr::ReadFirstLane(first.vector()?)]),
            "readlane_b32" => assign(result, [Expr::ReadLane(first.vector()?, Box::new(self.source(1)))]),
            "writelane_b32" => {
                vec![Write::Lane { register: result.vector()?, lane: self.source(1), value: self.source(0) }]
            }
            "swap_b32" => [assign(result, [narrow(first)]), assign(first, [narrow(result)])].concat(),
            "swap_b16" | "permlane16_swap_b32" | "permlane32_swap_b32" => {
                [cross_lane(result), cross_lane(first)].concat()
            }
            name if name.starts_with("permlane") || name.starts_with("interp") => cross_lane(result),
            _ => return None,
        })
    }

    fn with_carry(&self) -> Option<Vec<Write>> {
        if self.results < 2 || self.is_modified() || self.instruction.setting("dst_sel").is_some_and(|it| it != "DWORD")
        {
            return None;
        }
        let a = self.source(0);
        let b = self.source(1);
        let carry_in = Some(mask(self.operand(2)));
        let (values, carry) = match self.name {
            "mad_u64_u32" | "mad_co_u64_u32" | "mad_i64_i32" | "mad_co_i64_i32" => {
                let signed = self.name.ends_with("i32");
                let Wide { low, high } = Wide::product(a, b, signed).plus(wide(self.operand(2), signed));
                (vec![low, high], Test::Unmodelled(self.inputs()))
            }
            name => {
                let (value, carry) = match name {
                    "add_co_u32" => add_with_carry(a, b, None, false),
                    "sub_co_u32" => add_with_carry(a, b, None, true),
                    "subrev_co_u32" => add_with_carry(b, a, None, true),
                    "addc_co_u32" | "add_co_ci_u32" => add_with_carry(a, b, carry_in, false),
                    "subb_co_u32" | "sub_co_ci_u32" => add_with_carry(a, b, carry_in, true),
                    "subbrev_co_u32" | "subrev_co_ci_u32" => add_with_carry(b, a, carry_in, true),
                    _ => return None,
                };
                (vec![value], carry)
            }
        };
        let mut writes = assign(self.result(), values);
        writes.extend(self.instruction.operand(1).register().map(|register| Write::Mask(register, carry)));
        Some(writes)
    }

    fn modelled(&self) -> Option<Vec<Write>> {
        let result = self.result();
        if self.name == "pk_mov_b32" {
            return self.packed_move();
        }
        let is_float = ["_f16", "_bf16", "_f32", "_f64"].iter().any(|kind| self.name.ends_with(kind));
        if is_float || (self.is_modified() && !self.name.starts_with("pk_")) {
            return None;
        }
        if let Some(value) = integer::wide_value(self) {
            return Some(assign_wide(result, value));
        }
        let old = Expr::Register(result.register()?);
        let value = match integer::half_value(self) {
            Some(half) if self.writes_high_half() => (old.clone() & 0xffff) | (half << 16),
            Some(half) if integer::clears_high_half(self) => half & 0xffff,
            Some(half) => Expr::KeptHalf(result.register()?) | (half & 0xffff),
            None => integer::packed_value(self).or_else(|| integer::value(self))?,
        };
        let Some((offset, width)) = self.instruction.setting("dst_sel").and_then(part) else {
            return Some(assign(result, [value]));
        };
        let kept = match self.instruction.setting("dst_unused")? {
            "UNUSED_PAD" => Expr::Constant(0),
            "UNUSED_PRESERVE" => old & !(((1u32 << width) - 1) << offset),
            _ => return None,
        };
        Some(assign(result, [kept | (value.field(0, width, false) << offset)]))
    }

    /// Which half of a source goes into the low or the high half of a packed result.
    pub fn selects_high(&self, source: usize, for_high: bool) -> Option<bool> {
        if self.instruction.has_flag("clamp") || self.instruction.text().contains("neg_") {
            return None;
        }
        match self.instruction.setting(if for_high { "op_sel_hi" } else { "op_sel" }) {
            Some(list) => Some(list.trim_matches(['[', ']']).split(',').nth(source)? == "1"),
            None => Some(for_high),
        }
    }

    fn writes_high_half(&self) -> bool {
        self.result().modifier == Modifier::HighHalf
            || self.instruction.setting("op_sel").is_some_and(|list| list.ends_with("1]"))
    }

    fn packed_move(&self) -> Option<Vec<Write>> {
        let word = |index: usize| {
            let Wide { low, high } = wide(self.operand(index), false);
            Some(if self.selects_high(index, false)? { high } else { low })
        };
        Some(assign(self.result(), [word(0)?, word(1)?]))
    }

    fn unmodelled(&self) -> Option<Vec<Write>> {
        let is_float = self.name.split('_').any(|part| matches!(part, "f16" | "f32" | "f64" | "bf16"));
        if !is_float && !starts_with_any(self.name, LANE_WISE) {
            return None;
        }
        let mut inputs = self.inputs();
        let carry = self.instruction.operand(1).register().filter(|_| self.results == 2);
        let carry = carry.map(|register| Write::Mask(register, Test::Unmodelled(inputs.clone())));
        // Accumulating forms read their result, and narrow ones may keep a part of it.
        let is_partial = ["16", "8", "p4", "p6", "f6"].iter().any(|bits| self.name.contains(bits));
        let accumulates = self.name.contains("mac") || self.name.starts_with("dot") || self.name.contains("acc_");
        if is_partial || accumulates || self.instruction.setting("dst_sel").is_some() {
            inputs.extend(self.result().registers().map(Expr::Register));
        }
        let mut writes = assign_unmodelled(self.result(), inputs);
        writes.extend(carry);
        Some(writes)
    }
}

/// The offset and width in bits that an SDWA selector names. `None` for the whole word.
fn part(selector: &str) -> Option<(u32, u32)> {
    match selector.split_once('_')? {
        ("BYTE", index @ ("0" | "1" | "2" | "3")) => Some((8 * index.parse::<u32>().ok()?, 8)),
        ("WORD", index @ ("0" | "1")) => Some((16 * index.parse::<u32>().ok()?, 16)),
        _ => None,
    }
}
