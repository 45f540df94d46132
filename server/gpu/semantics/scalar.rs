//! The scalar unit's instructions.

use super::Write;
use super::expr::{BinaryOp, Expr, Test, UnaryOp, Wide, add_with_carry};
use super::operands::{assign, assign_unmodelled, assign_wide, compare, compare_wide, narrow, wide};
use crate::gpu::instruction::starts_with_any;
use crate::gpu::{Instruction, Operand, Register};

/// These change which registers later instructions use, or which of them run.
const REDIRECTING: &[&str] =
    &["movrel", "set_gpr_idx", "set_vgpr_msb", "setvskip", "subvector", "cbranch", "trap", "rfe", "alloc_vgpr"];

/// Their first operand is an input, if they have one.
#[rustfmt::skip]
const WITHOUT_RESULT: &[&str] = &[
    "set", "add_pc", "nop", "clause", "delay_alu", "ttracedata", "version", "code_end", "denorm_mode", "round_mode",
    "incperflevel", "decperflevel", "icache", "dcache", "gl1_inv", "inst_prefetch", "prefetch", "buffer_prefetch",
    "atc_probe", "wakeup",
];

/// These write their result and leave SCC alone.
const KEEPING_SCC: &[&str] = &["get", "memtime", "memrealtime", "sendmsg", "swap", "call", "cvt", "bitreplicate"];

pub fn writes(instruction: &Instruction) -> Option<Vec<Write>> {
    let name = instruction.mnemonic().strip_prefix("s_")?;
    if starts_with_any(name, REDIRECTING) {
        return None;
    }
    if starts_with_any(name, WITHOUT_RESULT) {
        return Some(Vec::new());
    }
    if name.starts_with("cmp") || name.starts_with("bitcmp") {
        let test = comparison(name, instruction.operand(0), instruction.operand(1));
        return Some(vec![Write::Scc(test.unwrap_or(Test::Unmodelled(Vec::new())))]);
    }
    let modelled = bitwise(name, instruction)
        .or_else(|| arithmetic(name, instruction))
        .or_else(|| shifting(name, instruction))
        .or_else(|| keeping_scc(name, instruction));
    if modelled.is_some() || name.contains("exec") {
        return modelled;
    }
    let mut writes = assign_unmodelled(instruction.operand(0), Vec::new());
    if !starts_with_any(name, KEEPING_SCC) {
        writes.push(Write::Scc(Test::Unmodelled(Vec::new())));
    }
    Some(writes)
}

/// The 16-bit immediate of the `k` forms.
fn immediate(operand: Operand, signed: bool) -> Expr {
    narrow(operand).field(0, 16, signed)
}

fn comparison(name: &str, a: Operand, b: Operand) -> Option<Test> {
    match name.split('_').collect::<Vec<_>>()[..] {
        ["cmp", relation, kind @ ("i32" | "u32")] => compare(relation, kind == "i32", narrow(a), narrow(b)),
        ["cmpk", relation, kind] => compare(relation, kind == "i32", narrow(a), immediate(b, kind == "i32")),
        ["cmp", relation, "u64"] => compare_wide(relation, false, a, b),
        ["bitcmp0", "b32"] => Some(narrow(a).field(narrow(b), 1, false).equals(0)),
        ["bitcmp1", "b32"] => Some(narrow(a).field(narrow(b), 1, false).equals(1)),
        _ => None,
    }
}

fn with_scc_from_result(mut writes: Vec<Write>, result: Operand) -> Vec<Write> {
    writes.push(match result.register() {
        Some(first) => Write::SccFromResult { first, count: result.registers().count() as u16 },
        None => Write::Scc(Test::Unmodelled(Vec::new())),
    });
    writes
}

/// Logic on 32 or 64 bits, with or without EXEC as an operand and a result.
fn bitwise(name: &str, instruction: &Instruction) -> Option<Vec<Write>> {
    let (name, count) = match name.strip_suffix("_b64") {
        Some(name) => (name, 2),
        None => (name.strip_suffix("_b32")?, 1),
    };
    let saves_exec = name.ends_with("_saveexec");
    let writes_exec = saves_exec || name.ends_with("_wrexec");
    let operation: fn(Expr, Expr) -> Expr = match name.trim_end_matches("_saveexec").trim_end_matches("_wrexec") {
        "and" => |a, b| a & b,
        "or" => |a, b| a | b,
        "xor" => |a, b| a ^ b,
        "nand" => |a, b| !(a & b),
        "nor" => |a, b| !(a | b),
        "xnor" => |a, b| !(a ^ b),
        "andn2" | "and_not1" => |a, b| a & !b,
        "orn2" | "or_not1" => |a, b| a | !b,
        "andn1" | "and_not0" => |a, b| !a & b,
        "orn1" | "or_not0" => |a, b| !a | b,
        "not" => |a, _| !a,
        _ => return None,
    };
    let words = |index: usize| {
        let Wide { low, high } = wide(instruction.operand(index), false);
        if count == 1 { vec![narrow(instruction.operand(index))] } else { vec![low, high] }
    };
    let result = instruction.operand(0);
    let exec: Vec<Expr> = (0..count).map(|word| Expr::Register(Register::EXEC.plus(word))).collect();
    let second = if writes_exec { exec.clone() } else { words(2) };
    let values: Vec<Expr> = words(1).into_iter().zip(second).map(|(a, b)| operation(a, b)).collect();
    if !writes_exec {
        return Some(with_scc_from_result(assign(result, values), result));
    }
    let mut writes = assign(result, if saves_exec { exec } else { values.clone() });
    for (word, value) in (0..).zip(values) {
        writes.push(Write::Register(Register::EXEC.plus(word), value));
    }
    writes.push(Write::SccFromResult { first: Register::EXEC, count });
    Some(writes)
}

/// Additions and choices, in which SCC is a carry, an overflow or the choice made.
fn arithmetic(name: &str, instruction: &Instruction) -> Option<Vec<Write>> {
    let result = instruction.operand(0);
    let a = narrow(instruction.operand(1));
    let b = narrow(instruction.operand(2));
    // No compiler reads these flags.
    let unknown = Test::Unmodelled(Vec::new());
    let (value, scc) = match name {
        "add_u32" | "add_co_u32" => add_with_carry(a, b, None, false),
        "sub_u32" | "sub_co_u32" => add_with_carry(a, b, None, true),
        "addc_u32" | "add_co_ci_u32" => add_with_carry(a, b, Some(Test::Scc), false),
        "subb_u32" | "sub_co_ci_u32" => add_with_carry(a, b, Some(Test::Scc), true),
        "add_i32" | "add_co_i32" => (a + b, unknown),
        "sub_i32" | "sub_co_i32" => (a - b, unknown),
        "addk_i32" | "addk_co_i32" => (narrow(result) + immediate(instruction.operand(1), true), unknown),
        "lshl1_add_u32" => ((a << 1) + b, unknown),
        "lshl2_add_u32" => ((a << 2) + b, unknown),
        "lshl3_add_u32" => ((a << 3) + b, unknown),
        "lshl4_add_u32" => ((a << 4) + b, unknown),
        "min_u32" => (a.with(BinaryOp::MinUnsigned, b), unknown),
        "max_u32" => (a.with(BinaryOp::MaxUnsigned, b), unknown),
        "min_i32" => (a.with(BinaryOp::MinSigned, b), unknown),
        "max_i32" => (a.with(BinaryOp::MaxSigned, b), unknown),
        _ => return None,
    };
    let mut writes = assign(result, [value]);
    writes.push(Write::Scc(scc));
    Some(writes)
}

/// Shifts, fields and counts, after which SCC tells whether the result is not zero.
fn shifting(name: &str, instruction: &Instruction) -> Option<Vec<Write>> {
    let result = instruction.operand(0);
    let a = narrow(instruction.operand(1));
    let b = narrow(instruction.operand(2));
    let signed = name.ends_with("_i32") || name.ends_with("_i64");
    let wide_a = wide(instruction.operand(1), signed);
    let writes = match name {
        "lshl_b32" => assign(result, [a << b]),
        "lshr_b32" | "ashr_i32" => assign(result, [a.shift_right(b, signed)]),
        "lshl_b64" => assign_wide(result, wide_a.shift_left(b)),
        "lshr_b64" | "ashr_i64" => assign_wide(result, wide_a.shift_right(b, signed)),
        "bfe_u32" | "bfe_i32" => {
            let width = b.clone().field(16, 7, false);
            let rest = a.clone().shift_right(b.clone(), signed);
            assign(result, [width.clone().is_below(32).select(a.field(b, width, signed), rest)])
        }
        "abs_i32" => assign(result, [a.clone().with(BinaryOp::MaxSigned, Expr::Constant(0) - a)]),
        "bcnt1_i32_b32" => assign(result, [a.unary(UnaryOp::CountOnes)]),
        "bcnt1_i32_b64" => {
            assign(result, [wide_a.low.unary(UnaryOp::CountOnes) + wide_a.high.unary(UnaryOp::CountOnes)])
        }
        _ => return None,
    };
    Some(with_scc_from_result(writes, result))
}

fn keeping_scc(name: &str, instruction: &Instruction) -> Option<Vec<Write>> {
    let result = instruction.operand(0);
    let a = narrow(instruction.operand(1));
    let b = narrow(instruction.operand(2));
    let wide_a = wide(instruction.operand(1), false);
    let wide_b = wide(instruction.operand(2), false);
    let choose = |yes: Wide, no: Wide| Wide {
        low: Test::Scc.select(yes.low, no.low),
        high: Test::Scc.select(yes.high, no.high),
    };
    let value = match name {
        "mov_b64" => return Some(assign_wide(result, wide_a)),
        "cselect_b64" => return Some(assign_wide(result, choose(wide_a, wide_b))),
        "cmov_b64" => return Some(assign_wide(result, choose(wide_a, wide(result, false)))),
        "add_nc_u64" => return Some(assign_wide(result, wide_a.plus(wide_b))),
        "sub_nc_u64" => return Some(assign_wide(result, wide_a.minus(wide_b))),
        "mul_u64" => return Some(assign_wide(result, wide_a.times(wide_b))),
        "mov_b32" => a,
        "movk_i32" => immediate(instruction.operand(1), true),
        "cselect_b32" => Test::Scc.select(a, b),
        "cmov_b32" => Test::Scc.select(a, narrow(result)),
        "mul_i32" => a * b,
        "mulk_i32" => narrow(result) * immediate(instruction.operand(1), true),
        "mul_hi_u32" => a.with(BinaryOp::MulHighUnsigned, b),
        "mul_hi_i32" => a.with(BinaryOp::MulHighSigned, b),
        "brev_b32" => a.unary(UnaryOp::ReverseBits),
        "ff1_i32_b32" | "ctz_i32_b32" => a.unary(UnaryOp::TrailingZeros),
        "flbit_i32_b32" | "clz_i32_u32" => a.unary(UnaryOp::LeadingZeros),
        "bitset0_b32" => narrow(result) & !(Expr::Constant(1) << a),
        "bitset1_b32" => narrow(result) | (Expr::Constant(1) << a),
        "bfm_b32" => ((Expr::Constant(1) << a) - 1) << b,
        "sext_i32_i8" => a.field(0, 8, true),
        "sext_i32_i16" => a.field(0, 16, true),
        "pack_ll_b32_b16" => (a & 0xffff) | (b << 16),
        "pack_lh_b32_b16" => (a & 0xffff) | (b & 0xffff_0000),
        "pack_hl_b32_b16" => (a >> 16) | (b << 16),
        "pack_hh_b32_b16" => (a >> 16) | (b & 0xffff_0000),
        _ => return None,
    };
    Some(assign(result, [value]))
}
