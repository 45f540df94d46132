//! One instruction, parsed from its disassembly. Mnemonics are matched in `gpu` and nowhere else, so
//! that each question about an instruction has one answer.

mod class;
mod memory;
mod operand;
mod shape;
mod traced;
pub mod waitcnt;

use std::fmt;
use std::ops::Range;

pub use self::class::Class;
pub use self::memory::{AccessKind, Direction, Memory, Space};
pub(super) use self::operand::integer;
pub use self::operand::{Modifier, Operand, OperandKind, Register};
pub use self::traced::Traced;

use super::Generation;
use super::waitcnt::CounterEffect;

#[derive(Clone, Debug, Default)]
pub struct Instruction {
    text: Box<str>,
    mnemonic_end: u32,
    /// Most instructions have no setting, and each is asked for a dozen.
    has_settings: bool,
    operands: Box<[Operand]>,
    pub class: Class,
    pub flow: Flow,
    pub opcode: Opcode,
    /// `None` for anything that moves no data, cache maintenance and prefetches included.
    pub memory: Option<Memory>,
    /// It depends on the GPU, so [`Self::set_generation`] fills it in.
    pub counters: CounterEffect,
}

/// Where the wave goes next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Flow {
    #[default]
    Next,
    Jump,
    Branch {
        condition: BranchCondition,
    },
    Call,
    /// A jump to an address in registers. Long branches take this form too.
    Return,
    Trap,
    End,
}

/// When a branch is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BranchCondition {
    Scc(bool),
    /// Whether any bit of VCC is set.
    Vcc(bool),
    Exec(bool),
    /// A debugger's flag.
    Other,
}

/// The few opcodes that analyses look for by name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Opcode {
    /// `s_ttracedata`, which writes M0 into the trace.
    TraceData,
    TraceDataImmediate,
    /// It reads `bits` bits of the shader clock, from bit `shift` up.
    ReadClock {
        shift: u8,
        bits: u8,
    },
    ScalarMove,
    ScalarShiftLeft,
    ScalarSetBit,
    ReadLane,
    /// `v_mbcnt`.
    CountLanesBelow,
    /// A no-op or a scheduling hint.
    Nop,
    /// The barrier instruction at which a wave waits, as opposed to one that only signals.
    BarrierWait,
    #[default]
    Other,
}

impl Instruction {
    /// Any text gives an instruction. One that is not understood is of the class `Other`.
    pub fn parse(text: &str) -> Self {
        let text = text.trim();
        let mnemonic = text.split(char::is_whitespace).next().unwrap_or("");
        // The colon of `v[0:1]` is that of a range.
        let is_range = |colon: usize| text[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).ends_with('[');
        let mut instruction = Self {
            text: text.into(),
            has_settings: !memchr::memchr_iter(b':', text.as_bytes()).all(is_range),
            mnemonic_end: mnemonic.len() as u32,
            operands: operand::parse_all(&text[mnemonic.len()..]),
            class: Class::of(mnemonic),
            ..Self::default()
        };
        instruction.flow = instruction.find_flow();
        instruction.opcode = instruction.find_opcode();
        instruction.memory = Memory::of(&instruction);
        instruction
    }

    pub fn set_generation(&mut self, generation: Generation) {
        self.counters = waitcnt::effect(self, generation);
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn mnemonic(&self) -> &str {
        &self.text[..self.mnemonic_end as usize]
    }

    pub fn operands(&self) -> &[Operand] {
        &self.operands
    }

    /// A missing operand reads as one that is not understood.
    pub fn operand(&self, index: usize) -> Operand {
        self.operands.get(index).copied().unwrap_or_default()
    }

    /// What follows the `::` of a dual instruction.
    pub(super) fn second_half(&self) -> Option<&str> {
        self.has_settings.then(|| Some(self.text.split_once("::")?.1))?
    }

    /// A jump's or a branch's operand as it is written: a label or a number.
    pub fn branch_operand(&self) -> Option<&str> {
        matches!(self.flow, Flow::Jump | Flow::Branch { .. }).then(|| self.words().next())?
    }

    /// How far a jump or a branch by a number goes, in bytes from its own address.
    pub fn branch_distance(&self) -> Option<i64> {
        // The operand is a signed count of words, printed unsigned.
        let words = self.branch_operand().and(self.operand(0).constant())?;
        Some(4 + 4 * i64::from((words as u16).cast_signed()))
    }

    /// The disassembler lists a word as data when it is older than the compiler.
    pub fn is_data(&self) -> bool {
        self.mnemonic() == ".long"
    }

    pub fn writes_trace(&self) -> bool {
        matches!(self.opcode, Opcode::TraceData | Opcode::TraceDataImmediate)
    }

    /// Whether a wave can run it without leaving a record, as RDNA does with its hints.
    pub fn may_be_untraced(&self) -> bool {
        self.opcode == Opcode::Nop || self.class == Class::Wait
    }

    /// The operands that make up a memory operation's address.
    pub fn address_operands(&self) -> &[Operand] {
        self.memory.map_or(&[], |memory| memory.address_operands(&self.operands))
    }

    /// The bytes that each pass of a memory operation moves, counted from the address in its registers.
    pub fn pieces(&self) -> Vec<Range<i64>> {
        self.memory.map(Memory::pieces).unwrap_or_default()
    }

    /// The words after the mnemonic, among which are flags such as `offen` and settings such as `offset:16`.
    fn words(&self) -> impl Iterator<Item = &str> {
        self.text.split_whitespace().skip(1)
    }

    pub(super) fn has_flag(&self, flag: &str) -> bool {
        self.text.contains(flag) && self.words().any(|word| word == flag)
    }

    /// What follows `name:`.
    pub(super) fn setting(&self, name: &str) -> Option<&str> {
        if !self.has_settings || !self.text.contains(name) {
            return None;
        }
        self.words().find_map(|word| word.strip_prefix(name)?.strip_prefix(':'))
    }

    pub(super) fn numeric_setting(&self, name: &str) -> Option<i64> {
        operand::integer(self.setting(name)?)
    }

    fn find_flow(&self) -> Flow {
        let mnemonic = self.mnemonic();
        if let Some(condition) = mnemonic.strip_prefix("s_cbranch_").filter(|_| self.operand(0).scalar().is_none()) {
            let condition = match condition {
                "scc0" | "scc1" => BranchCondition::Scc(condition == "scc1"),
                "vccz" | "vccnz" => BranchCondition::Vcc(condition == "vccnz"),
                "execz" | "execnz" => BranchCondition::Exec(condition == "execnz"),
                _ => BranchCondition::Other,
            };
            return Flow::Branch { condition };
        }
        match mnemonic {
            "s_branch" => Flow::Jump,
            "s_swappc_b64" | "s_swap_pc_i64" | "s_call_b64" | "s_call_i64" => Flow::Call,
            "s_setpc_b64" | "s_set_pc_i64" | "s_add_pc_i64" => Flow::Return,
            _ if starts_with_any(mnemonic, &["s_trap", "s_rfe"]) => Flow::Trap,
            _ if self.class == Class::End => Flow::End,
            _ => Flow::Next,
        }
    }

    fn find_opcode(&self) -> Opcode {
        match self.mnemonic() {
            "s_ttracedata" => Opcode::TraceData,
            "s_ttracedata_imm" => Opcode::TraceDataImmediate,
            "s_mov_b32" => Opcode::ScalarMove,
            "s_lshl_b32" => Opcode::ScalarShiftLeft,
            "s_bitset1_b32" => Opcode::ScalarSetBit,
            "v_readlane_b32" => Opcode::ReadLane,
            "v_mbcnt_lo_u32_b32" | "v_mbcnt_hi_u32_b32" => Opcode::CountLanesBelow,
            "s_barrier" | "s_barrier_wait" => Opcode::BarrierWait,
            "s_nop" | "v_nop" | "v_nop_e32" | "s_delay_alu" | "s_clause" | "s_code_end" | "s_version" => Opcode::Nop,
            "s_inst_prefetch" | "s_set_inst_prefetch_distance" => Opcode::Nop,
            "s_getreg_b32" if self.text.contains("SHADER_CYCLES") => {
                let fields = self.text.trim_end_matches(')').rsplit(',');
                let mut numbers = fields.map(|field| field.trim().parse().unwrap_or(0));
                Opcode::ReadClock { bits: numbers.next().unwrap_or(0), shift: numbers.next().unwrap_or(0) }
            }
            _ => Opcode::Other,
        }
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

pub(super) fn starts_with_any(text: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| text.starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_large_branch_operand_jumps_backward() {
        let distance = |text| Instruction::parse(text).branch_distance();
        assert_eq!(distance("s_cbranch_scc1 65523"), Some(4 - 13 * 4));
        assert_eq!(distance("s_branch 3"), Some(16));
        assert_eq!(distance("s_nop 3"), None);
    }

    #[test]
    fn calls_and_returns_are_known_in_both_spellings() {
        for (text, flow) in [
            ("s_swappc_b64 s[30:31], s[0:1]", Flow::Call),
            ("s_swap_pc_i64 s[30:31], s[0:1]", Flow::Call),
            ("s_setpc_b64 s[30:31]", Flow::Return),
            ("s_set_pc_i64 s[30:31]", Flow::Return),
        ] {
            assert_eq!(Instruction::parse(text).flow, flow, "{text}");
        }
    }

    #[test]
    fn a_non_breaking_space_separates_like_any_other() {
        let pasted = Instruction::parse("ds_read_b32\u{a0}v1,\u{a0}v2\u{a0}offset:8");
        assert_eq!(pasted.memory, Instruction::parse("ds_read_b32 v1, v2 offset:8").memory);
        assert_eq!(pasted.operand(1).vector(), Some(2));
    }
}
