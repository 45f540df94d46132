//! What a memory instruction moves, and between where.

use std::ops::Range;

use super::{Class, Instruction, Operand, starts_with_any};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Space {
    Global,
    Buffer,
    /// A buffer whose lanes give an index as well as an offset.
    StructBuffer,
    Lds,
    /// `ds_permute` (a store) and `ds_bpermute` (a load). The operand is four times a lane number.
    Lanes,
    /// A generic pointer, into global memory, LDS or scratch.
    Flat,
    Scratch,
    /// Global memory through the scalar unit.
    Scalar,
    Image,
    Tensor,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Direction {
    Load,
    Store,
    Atomic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AccessKind {
    pub space: Space,
    pub direction: Direction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Memory {
    pub space: Space,
    pub direction: Direction,
    /// Bytes per lane, both halves of a pair included. `None` where a descriptor's format decides.
    pub width: Option<u16>,
    /// Whether the first operand receives a result.
    pub returns: bool,
    /// The data goes straight into LDS.
    pub fills_lds: bool,
    /// The hardware hands each lane parts of what other lanes addressed.
    pub transposes: bool,
    /// The bytes that are added to the address in the registers.
    pub offset: i32,
    /// The same for the second half of `ds_read2` and its kin.
    pub second_offset: Option<i32>,
}

impl Space {
    /// Whether each lane has an address here that banks or cache lines can be worked out for.
    pub fn has_lane_addresses(self) -> bool {
        !matches!(self, Self::Scratch | Self::Scalar | Self::Image | Self::Tensor)
    }

    pub fn is_buffer(self) -> bool {
        matches!(self, Self::Buffer | Self::StructBuffer)
    }
}

impl Memory {
    pub fn kind(self) -> AccessKind {
        AccessKind { space: self.space, direction: self.direction }
    }

    /// The bytes at one address. `ds_read2` and its kin have two addresses for each lane.
    pub fn element_width(self) -> Option<u16> {
        self.width.map(|width| if self.second_offset.is_some() { width / 2 } else { width })
    }

    pub(super) fn of(instruction: &Instruction) -> Option<Self> {
        if !matches!(instruction.class, Class::ScalarMemory | Class::Global | Class::Scratch | Class::Lds) {
            return None;
        }
        let mnemonic = instruction.mnemonic();
        let (family, operation) = mnemonic.split_once('_')?;
        let AccessKind { space, direction } = match family {
            "ds" => lds_kind(instruction, operation)?,
            _ => AccessKind { space: space(instruction, family)?, direction: direction(operation)? },
        };
        let fills_lds = direction == Direction::Load && (mnemonic.contains("_lds") || instruction.has_flag("lds"));
        let returns = match (direction, space) {
            (_, Space::Lanes) => true,
            (Direction::Load, _) => !fills_lds,
            (Direction::Store, _) => false,
            (Direction::Atomic, Space::Lds) => mnemonic.contains("_rtn"),
            (Direction::Atomic, _) => {
                let policy = instruction.setting("th").unwrap_or("");
                instruction.has_flag("glc") || instruction.has_flag("sc0") || policy.contains("RETURN")
            }
        };
        let offset = |name| instruction.numeric_setting(name).unwrap_or(0) as i32;
        let mut memory = Self {
            space,
            direction,
            width: element_width(mnemonic),
            returns,
            fills_lds,
            transposes: operation.contains("_tr"),
            offset: offset("offset"),
            second_offset: None,
        };
        if starts_with_any(operation, &["read2", "write2", "wrxchg2"]) || operation.contains("_2addr") {
            // These offsets count elements, or runs of 64 elements.
            let run = if operation.contains("st64") || operation.contains("stride64") { 64 } else { 1 };
            let step = i32::from(memory.width.unwrap_or(0)) * run;
            memory.offset = offset("offset0").wrapping_mul(step);
            memory.second_offset = Some(offset("offset1").wrapping_mul(step));
            memory.width = memory.width.map(|width| 2 * width);
        }
        Some(memory)
    }

    pub(super) fn pieces(self) -> Vec<Range<i64>> {
        let Some(width) = self.width.map(i64::from) else { return Vec::new() };
        let piece = |offset: i32, width: i64| i64::from(offset)..i64::from(offset) + width;
        match self.second_offset {
            Some(second) => vec![piece(self.offset, width / 2), piece(second, width / 2)],
            None => vec![piece(self.offset, width)],
        }
    }

    /// For a buffer: the lanes' offset, the descriptor and the scalar offset. For LDS: the address.
    /// Otherwise the lanes' address first and any scalar base last, with a store's data between them.
    pub(super) fn address_operands(self, operands: &[Operand]) -> &[Operand] {
        let has_descriptor = operands.iter().rev().nth(1).is_some_and(|operand| operand.registers().count() == 4)
            && operands[operands.len() - 2].scalar().is_some();
        if has_descriptor && self.space != Space::Scalar {
            return &operands[operands.len().saturating_sub(3)..];
        }
        let rest = operands.get(usize::from(self.returns || self.space == Space::Scalar)..).unwrap_or_default();
        match self.space {
            Space::Lds | Space::Lanes => &rest[..rest.len().min(1)],
            _ => rest,
        }
    }
}

fn space(instruction: &Instruction, family: &str) -> Option<Space> {
    Some(match family {
        "global" | "cluster" => Space::Global,
        "flat" => Space::Flat,
        "buffer" | "tbuffer" if instruction.has_flag("idxen") => Space::StructBuffer,
        "buffer" | "tbuffer" => Space::Buffer,
        "scratch" => Space::Scratch,
        "s" => Space::Scalar,
        "image" => Space::Image,
        "tensor" => Space::Tensor,
        _ => return None,
    })
}

/// `None` for cache maintenance and prefetches.
fn direction(operation: &str) -> Option<Direction> {
    let operation = operation.trim_start_matches("buffer_").trim_start_matches("scratch_");
    if starts_with_any(operation, &["load", "sample", "gather", "msaa_load", "bvh", "get"]) {
        Some(Direction::Load)
    } else if operation.starts_with("store") {
        Some(Direction::Store)
    } else if operation.starts_with("atomic") {
        Some(Direction::Atomic)
    } else {
        None
    }
}

/// `None` for operations without an address, such as `ds_swizzle`, and for unknown ones.
fn lds_kind(instruction: &Instruction, operation: &str) -> Option<AccessKind> {
    #[rustfmt::skip]
    const ATOMICS: &[&str] = &[
        "add_", "and_", "atomic_", "cmpst", "cond", "dec_", "inc_", "max_", "min_", "mskor_", "or_", "pk_add_", "rsub_",
        "storexchg", "sub_", "wrap_", "wrxchg", "xor_",
    ];
    if operation.contains("gs_reg") || instruction.has_flag("gds") {
        return None;
    }
    let (space, direction) = match operation {
        _ if operation.starts_with("bpermute") => (Space::Lanes, Direction::Load),
        _ if operation.starts_with("permute") => (Space::Lanes, Direction::Store),
        _ if starts_with_any(operation, &["read", "load"]) => (Space::Lds, Direction::Load),
        _ if starts_with_any(operation, &["write", "store_"]) => (Space::Lds, Direction::Store),
        _ if starts_with_any(operation, ATOMICS) => (Space::Lds, Direction::Atomic),
        _ => return None,
    };
    Some(AccessKind { space, direction })
}

/// The bytes at each address.
fn element_width(mnemonic: &str) -> Option<u16> {
    let has_part = |wanted: &str| mnemonic.split('_').any(|part| part == wanted);
    if has_part("format") || has_part("block") || starts_with_any(mnemonic, &["image", "tensor"]) {
        return None;
    }
    if has_part("pk") {
        return Some(4);
    }
    let typed = mnemonic.split('_').find_map(type_width);
    if typed.is_none() && has_part("atomic") {
        return Some(if has_part("x2") { 8 } else { 4 });
    }
    typed
}

fn type_width(part: &str) -> Option<u16> {
    // The widest is a scalar load of 16 words.
    const MOST_BYTES: u16 = 64;
    let bytes = match part {
        "byte" | "ubyte" | "sbyte" => 1,
        "short" | "ushort" | "sshort" => 2,
        "dword" => 4,
        _ => match part.strip_prefix("dwordx") {
            Some(count) => 4 * u16::from(count.parse::<u8>().ok()?),
            None => part.strip_prefix(['b', 'u', 'i', 'f'])?.parse::<u16>().ok()? / 8,
        },
    };
    (1..=MOST_BYTES).contains(&bytes).then_some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn memory(text: &str) -> Option<Memory> {
        Instruction::parse(text).memory
    }

    #[test]
    fn widths_follow_each_generations_spelling() {
        for (name, bytes) in [
            ("global_load_dwordx4", Some(16)),
            ("global_load_ubyte_d16", Some(1)),
            ("global_load_d16_b16", Some(2)),
            ("global_store_b96", Some(12)),
            ("ds_read2st64_b32", Some(8)),
            ("ds_load_2addr_b64", Some(16)),
            ("ds_read_b64_tr_b16", Some(8)),
            ("ds_add_u32", Some(4)),
            ("global_atomic_add_x2", Some(8)),
            ("global_atomic_pk_add_f16", Some(4)),
            ("s_load_dwordx16", Some(64)),
            ("buffer_load_format_xyzw", None),
            ("global_load_dwordx0", None),
            ("ds_read_b60000", None),
        ] {
            assert_eq!(memory(name).unwrap().width, bytes, "{name}");
        }
    }

    #[test]
    fn maintenance_and_prefetches_move_nothing() {
        for text in [
            "buffer_gl0_inv",
            "buffer_wbl2 sc1",
            "global_prefetch_b8 v2, s[2:3]",
            "s_dcache_wb",
            "ds_nop",
            "ds_frobnicate_b32",
        ] {
            assert_eq!(memory(text), None, "{text}");
        }
    }

    #[test]
    fn paired_offsets_count_elements() {
        assert_eq!(Instruction::parse("ds_write2_b64 v3, v[0:1], v[2:3] offset1:16").pieces(), [0..8, 128..136]);
        assert_eq!(
            Instruction::parse("ds_read2st64_b32 v[0:1], v7 offset0:1 offset1:4").pieces(),
            [256..260, 1024..1028]
        );
    }

    #[test]
    fn a_load_into_lds_has_no_result_and_starts_with_its_address() {
        let load = Instruction::parse("buffer_load_dwordx4 v2, s[8:11], 0 offen sc0 lds");
        assert!(!load.memory.unwrap().returns);
        assert_eq!(load.address_operands()[0].vector(), Some(2));
    }

    #[test]
    fn an_atomic_returns_only_when_it_says_so() {
        let returns = |text| memory(text).unwrap().returns;
        assert!(!returns("global_atomic_add_u32 v0, v1, s[0:1]"));
        assert!(returns("global_atomic_add v1, v1, v3, s[10:11] sc0"));
        assert!(returns("global_atomic_add_u32 v1, v0, v1, s[0:1] th:TH_ATOMIC_RETURN"));
        assert!(returns("ds_add_rtn_u32 v1, v0, v1"));
    }
}
