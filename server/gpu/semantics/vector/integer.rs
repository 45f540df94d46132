//! The values that the vector unit's integer instructions compute.

use super::Form;
use crate::gpu::semantics::expr::{BinaryOp, Expr, Test, UnaryOp, Wide};
use crate::gpu::semantics::operands::wide;
use crate::gpu::{Generation, OperandKind};

/// A 32-bit result.
pub fn value(form: &Form<'_>) -> Option<Expr> {
    let [a, b, c] = [0, 1, 2].map(|index| form.source(index));
    let signed = form.name.contains("_i");
    let (min, max) = min_and_max(signed);
    let low_24 = |value: Expr| value.field(0, 24, signed);
    Some(match form.name {
        "mov_b32" | "accvgpr_read_b32" | "accvgpr_write_b32" | "accvgpr_mov_b32" => a,
        "cndmask_b32" => form.choice().select(b, a),
        "add_u32" | "add_i32" | "add_nc_u32" | "add_nc_i32" => a + b,
        "sub_u32" | "sub_i32" | "sub_nc_u32" | "sub_nc_i32" => a - b,
        "subrev_u32" | "subrev_nc_u32" => b - a,
        "add3_u32" => a + b + c,
        "add_lshl_u32" => (a + b) << c,
        "lshl_add_u32" => (a << b) + c,
        "xad_u32" => (a ^ b) + c,
        "mul_lo_u32" | "mul_lo_i32" => a * b,
        "mul_hi_u32" | "mul_hi_i32" => Wide::product(a, b, signed).high,
        "mul_u32_u24" | "mul_i32_i24" => low_24(a) * low_24(b),
        "mul_hi_u32_u24" | "mul_hi_i32_i24" => Wide::product(low_24(a), low_24(b), signed).high,
        "mad_u32_u24" | "mad_i32_i24" => low_24(a) * low_24(b) + c,
        "mad_u32_u16" | "mad_i32_i16" => form.half(0, signed) * form.half(1, signed) + c,
        "and_b32" => a & b,
        "or_b32" => a | b,
        "xor_b32" => a ^ b,
        "xnor_b32" => !(a ^ b),
        "not_b32" => !a,
        "or3_b32" => a | b | c,
        "xor3_b32" => a ^ b ^ c,
        "and_or_b32" => (a & b) | c,
        "lshl_or_b32" => (a << b) | c,
        "bitop3_b32" => truth_table(form.numeric_setting("bitop3").unwrap_or(0) as u8, &[a, b, c]),
        "lshlrev_b32" => b << a,
        "lshrrev_b32" | "ashrrev_i32" => b.shift_right(a, signed),
        "bfe_u32" | "bfe_i32" => a.field(b, c, signed),
        "bfi_b32" => (a.clone() & b) | (!a & c),
        "bfm_b32" => ((Expr::Constant(1) << a) - 1) << b,
        "bfrev_b32" => a.unary(UnaryOp::ReverseBits),
        "alignbit_b32" => Expr::funnel(a, b, c),
        "perm_b32" => permute_bytes(&a, &b, &c),
        "bcnt_u32_b32" => a.unary(UnaryOp::CountOnes) + b,
        "ffbh_u32" | "clz_i32_u32" => a.unary(UnaryOp::LeadingZeros),
        "ffbl_b32" | "ctz_i32_b32" => a.unary(UnaryOp::TrailingZeros),
        "min_u32" | "min_i32" => a.with(min, b),
        "max_u32" | "max_i32" => a.with(max, b),
        "min3_u32" | "min3_i32" => a.with(min, b).with(min, c),
        "max3_u32" | "max3_i32" => a.with(max, b).with(max, c),
        "minmax_u32" | "minmax_i32" => a.with(min, b).with(max, c),
        "maxmin_u32" | "maxmin_i32" => a.with(max, b).with(min, c),
        "med3_u32" | "med3_i32" => a.clone().with(min, b.clone()).with(max, a.with(max, b).with(min, c)),
        "mbcnt_lo_u32_b32" => (a & is_low_lane().select(lanes_below(), u32::MAX)).unary(UnaryOp::CountOnes) + b,
        "mbcnt_hi_u32_b32" => (a & is_low_lane().select(0, lanes_below())).unary(UnaryOp::CountOnes) + b,
        _ => return None,
    })
}

/// A 64-bit result.
pub fn wide_value(form: &Form<'_>) -> Option<Wide> {
    let operand = |index| wide(form.operand(index), form.name.ends_with("i64"));
    Some(match form.name {
        "mov_b64" => operand(0),
        "lshlrev_b64" => operand(1).shift_left(form.source(0)),
        "lshrrev_b64" => operand(1).shift_right(form.source(0), false),
        "ashrrev_i64" => operand(1).shift_right(form.source(0), true),
        "lshl_add_u64" => operand(0).shift_left(form.source(1) & 7).plus(operand(2)),
        _ => return None,
    })
}

/// A 16-bit result, in the low half of the expression.
pub fn half_value(form: &Form<'_>) -> Option<Expr> {
    if !form.name.ends_with("16") {
        return None;
    }
    if form.name == "cndmask_b16" {
        return Some(form.choice().select(form.half(1, false), form.half(0, false)));
    }
    let signed = form.name.ends_with("i16");
    let sources = [0, 1, 2].map(|index| form.half(index, signed));
    if form.name == "bitop3_b16" {
        return Some(truth_table(form.numeric_setting("bitop3").unwrap_or(0) as u8, &sources));
    }
    half_operation(form.name, sources)
}

/// gfx9's short forms clear the other half of their result, and everything else keeps it.
pub fn clears_high_half(form: &Form<'_>) -> bool {
    let is_long_form = matches!(form.name, "mad_u16" | "mad_i16" | "add_i16" | "sub_i16" | "bitop3_b16");
    form.generation == Generation::Gfx9 && !is_long_form
}

/// Two 16-bit results side by side.
pub fn packed_value(form: &Form<'_>) -> Option<Expr> {
    let name = form.name.strip_prefix("pk_")?;
    let signed = name.ends_with("i16");
    let half = |for_high: bool| {
        let source = |index: usize| {
            // Whether a constant has a high half differs between generations.
            let is_float = matches!(form.operand(index).kind, OperandKind::Float(_));
            let is_high = form.selects_high(index, for_high).filter(|_| !is_float);
            match is_high.filter(|&is_high| !is_high || form.operand(index).register().is_some()) {
                Some(true) => form.source(index).field(16, 16, signed),
                Some(false) => form.source(index).field(0, 16, signed),
                None => Expr::Unmodelled(vec![form.source(index)]),
            }
        };
        half_operation(name, [0, 1, 2].map(source))
    };
    form.selects_high(0, false)?;
    Some((half(false)? & 0xffff) | (half(true)? << 16))
}

fn half_operation(name: &str, [a, b, c]: [Expr; 3]) -> Option<Expr> {
    let signed = name.ends_with("i16");
    let (min, max) = min_and_max(signed);
    Some(match name {
        "mov_b16" => a,
        "add_u16" | "add_i16" | "add_nc_u16" | "add_nc_i16" => a + b,
        "sub_u16" | "sub_i16" | "sub_nc_u16" | "sub_nc_i16" => a - b,
        "subrev_u16" => b - a,
        "mul_lo_u16" => a * b,
        "mad_u16" | "mad_i16" | "mad_legacy_u16" | "mad_legacy_i16" => a * b + c,
        "and_b16" => a & b,
        "or_b16" => a | b,
        "xor_b16" => a ^ b,
        "not_b16" => !a,
        "lshlrev_b16" => b << (a & 15),
        "lshrrev_b16" | "ashrrev_i16" => b.shift_right(a & 15, signed),
        "min_u16" | "min_i16" => a.with(min, b),
        "max_u16" | "max_i16" => a.with(max, b),
        _ => return None,
    })
}

fn min_and_max(signed: bool) -> (BinaryOp, BinaryOp) {
    if signed { (BinaryOp::MinSigned, BinaryOp::MaxSigned) } else { (BinaryOp::MinUnsigned, BinaryOp::MaxUnsigned) }
}

fn is_low_lane() -> Test {
    Expr::LaneNumber.is_below(32)
}

/// The bits of the lanes before this one, within its half of the wave.
fn lanes_below() -> Expr {
    (Expr::Constant(1) << Expr::LaneNumber) - 1
}

/// Any function of the inputs' bits. The first input selects the upper half of the table.
///
/// It is written as an exclusive or of products, which keeps fields that do not overlap apart.
fn truth_table(table: u8, inputs: &[Expr]) -> Expr {
    let Some((first, rest)) = inputs.split_first() else {
        return Expr::Constant(if table & 1 == 1 { u32::MAX } else { 0 });
    };
    let rows = 1 << rest.len();
    let when_clear = table & ((1 << rows) - 1);
    let when_set = (table >> rows) & ((1 << rows) - 1);
    let flipped = match truth_table(when_clear ^ when_set, rest) {
        Expr::Constant(0) => Expr::Constant(0),
        difference => first.clone() & difference,
    };
    truth_table(when_clear, rest) ^ flipped
}

/// Each byte of the selector picks one of the eight bytes of `high:low`, a sign, or a constant.
fn permute_bytes(high: &Expr, low: &Expr, selector: &Expr) -> Expr {
    let mut result = Expr::Constant(0);
    for byte in 0..4 {
        let choice = selector.clone().field(8 * byte, 8, false);
        let word = choice.clone().is_below(4).select(low.clone(), high.clone());
        let picked = word.field(choice.clone() << 3, 8, false);
        let sign = Expr::Unmodelled(vec![high.clone(), low.clone(), selector.clone()]) & 0xff;
        let constant = choice.clone().equals(12).select(0, 0xff);
        let special = choice.clone().is_below(12).select(sign, constant);
        result = result | (choice.is_below(8).select(picked, special) << (8 * byte));
    }
    result
}
