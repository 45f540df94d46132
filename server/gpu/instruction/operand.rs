//! Registers and constants, as the disassembler spells them.

use smallvec::SmallVec;

/// One 32-bit register.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Register {
    /// Numbered as the hardware encodes them, so VCC, M0 and EXEC are among them.
    Scalar(u16),
    /// The accumulation registers follow the 256 ordinary ones.
    Vector(u16),
}

impl Register {
    pub const SCALARS: usize = 128;
    pub const VECTORS: usize = 512;
    pub const VCC: Self = Self::Scalar(106);
    pub const M0: Self = Self::Scalar(124);
    pub const EXEC: Self = Self::Scalar(126);

    pub const fn plus(self, count: u16) -> Self {
        match self {
            Self::Scalar(number) => Self::Scalar(number + count),
            Self::Vector(number) => Self::Vector(number + count),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Operand {
    pub kind: OperandKind,
    pub modifier: Modifier,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OperandKind {
    Registers {
        first: Register,
        count: u16,
    },
    /// The two words of an integer.
    Integer([u32; 2]),
    /// The bits of a single-precision constant. Integer instructions use these too.
    Float(u32),
    /// `off` or `null`: it reads as zero, and what is written to it is lost.
    Absent,
    #[default]
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Modifier {
    #[default]
    None,
    SignExtend,
    /// Negation or an absolute value.
    Float,
    /// `v1.l` and `v1.h`.
    LowHalf,
    HighHalf,
}

impl Operand {
    pub fn constant(self) -> Option<u32> {
        match self.kind {
            OperandKind::Integer([low, _]) | OperandKind::Float(low) => Some(low),
            _ => None,
        }
    }

    /// The first of its registers.
    pub fn register(self) -> Option<Register> {
        self.registers().next()
    }

    pub fn registers(self) -> impl Iterator<Item = Register> {
        let (first, count) = match self.kind {
            OperandKind::Registers { first, count } => (first, count),
            _ => (Register::M0, 0),
        };
        (0..count).map(move |index| first.plus(index))
    }

    pub fn scalar(self) -> Option<u16> {
        match self.register()? {
            Register::Scalar(number) => Some(number),
            Register::Vector(_) => None,
        }
    }

    pub fn vector(self) -> Option<u16> {
        match self.register()? {
            Register::Vector(number) => Some(number),
            Register::Scalar(_) => None,
        }
    }

    pub(in crate::gpu) fn parse(text: &str) -> Self {
        if let Some(kind) = constant(text) {
            return Self { kind, modifier: Modifier::None };
        }
        let (inner, modifier) = if let Some(inner) = text.strip_prefix("sext(") {
            (inner.trim_end_matches(')'), Modifier::SignExtend)
        } else if text.starts_with(['-', '|']) || text.starts_with("neg(") || text.starts_with("abs(") {
            let inner = text.trim_start_matches("neg(").trim_start_matches('-').trim_start_matches("abs(");
            (inner.trim_matches(['|', ')']).trim_end_matches(['.', 'l', 'h']), Modifier::Float)
        } else if let Some(inner) = text.strip_suffix(".l") {
            (inner, Modifier::LowHalf)
        } else if let Some(inner) = text.strip_suffix(".h") {
            (inner, Modifier::HighHalf)
        } else {
            (text, Modifier::None)
        };
        Self { kind: registers(inner).or_else(|| constant(inner)).unwrap_or_default(), modifier }
    }
}

/// Takes what follows the mnemonic, up to the second half of a dual instruction.
pub(super) fn parse_all(text: &str) -> Box<[Operand]> {
    let mut operands: SmallVec<[Operand; 6]> = SmallVec::new();
    // Flags and settings follow the last operand, after a space.
    let mut add = |part: &str| operands.extend(part.split_whitespace().next().map(Operand::parse));
    let (mut depth, mut start, mut end) = (0u32, 0, text.len());
    for (at, byte) in text.bytes().enumerate() {
        match byte {
            b'(' | b'[' => depth += 1,
            b')' | b']' => depth = depth.saturating_sub(1),
            b',' if depth == 0 => add(&text[std::mem::replace(&mut start, at + 1)..at]),
            b':' if text[at..].starts_with("::") => {
                end = at;
                break;
            }
            _ => {}
        }
    }
    add(&text[start..end]);
    operands.as_slice().into()
}

pub(in crate::gpu) fn integer(text: &str) -> Option<i64> {
    let (digits, sign) = text.strip_prefix('-').map_or((text, 1), |digits| (digits, -1));
    let magnitude = match digits.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).ok()?,
        None => digits.parse().ok()?,
    };
    Some(magnitude.cast_signed().wrapping_mul(sign))
}

fn constant(text: &str) -> Option<OperandKind> {
    if !text.trim_start_matches('-').starts_with(|c: char| c.is_ascii_digit()) {
        return None;
    }
    match integer(text) {
        Some(value) => Some(OperandKind::Integer([value as u32, (value >> 32) as u32])),
        None => Some(OperandKind::Float(text.parse::<f32>().ok()?.to_bits())),
    }
}

fn registers(text: &str) -> Option<OperandKind> {
    const FLAT_SCRATCH: Register = Register::Scalar(102);
    let (first, count) = match text {
        "off" | "null" => return Some(OperandKind::Absent),
        "vcc" => (Register::VCC, 2),
        "vcc_lo" => (Register::VCC, 1),
        "vcc_hi" => (Register::VCC.plus(1), 1),
        "exec" => (Register::EXEC, 2),
        "exec_lo" => (Register::EXEC, 1),
        "exec_hi" => (Register::EXEC.plus(1), 1),
        "flat_scratch" => (FLAT_SCRATCH, 2),
        "flat_scratch_lo" => (FLAT_SCRATCH, 1),
        "flat_scratch_hi" => (FLAT_SCRATCH.plus(1), 1),
        "m0" => (Register::M0, 1),
        _ => numbered_registers(text)?,
    };
    Some(OperandKind::Registers { first, count })
}

/// `s4`, `v[2:5]`, `a7` or `ttmp9`.
fn numbered_registers(text: &str) -> Option<(Register, u16)> {
    let (file, numbers) = text.split_at(text.find(|c: char| !c.is_ascii_alphabetic())?);
    let (base, size) = match file {
        "s" => (Register::Scalar(0), 106),
        "ttmp" => (Register::Scalar(108), 16),
        "v" => (Register::Vector(0), 256),
        "a" | "acc" => (Register::Vector(256), 256),
        _ => return None,
    };
    let numbers = numbers.trim_matches(['[', ']']);
    let (first, last) = numbers.split_once(':').unwrap_or((numbers, numbers));
    let first: u16 = first.parse().ok()?;
    let last: u16 = last.parse().ok()?;
    if first > last || last >= size {
        return None;
    }
    Some((base.plus(first), last - first + 1))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn operands_are_read_in_every_spelling() {
        let registers = |first, count| OperandKind::Registers { first, count };
        for (text, kind, modifier) in [
            ("v[4:7]", registers(Register::Vector(4), 4), Modifier::None),
            ("a3", registers(Register::Vector(259), 1), Modifier::None),
            ("sext(v3)", registers(Register::Vector(3), 1), Modifier::SignExtend),
            ("-|v2|", registers(Register::Vector(2), 1), Modifier::Float),
            ("v9.h", registers(Register::Vector(9), 1), Modifier::HighHalf),
            ("exec", registers(Register::EXEC, 2), Modifier::None),
            ("-16", OperandKind::Integer([0xffff_fff0, u32::MAX]), Modifier::None),
            ("0x3ff", OperandKind::Integer([0x3ff, 0]), Modifier::None),
            ("-2.0", OperandKind::Float(0xc000_0000), Modifier::None),
            ("null", OperandKind::Absent, Modifier::None),
            ("v[250:300]", OperandKind::Other, Modifier::None),
            ("src_shared_base", OperandKind::Other, Modifier::None),
        ] {
            assert_eq!(Operand::parse(text), Operand { kind, modifier }, "{text}");
        }
    }

    #[test]
    fn a_comma_in_brackets_separates_nothing() {
        assert_eq!(parse_all(" s3, hwreg(HW_REG_MODE, 4, 12)").len(), 2);
        assert_eq!(parse_all(" v0, v1, v2 op_sel:[0,1] op_sel_hi:[1,0]").len(), 3);
    }
}
