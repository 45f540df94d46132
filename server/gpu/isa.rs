//! What an instruction is, told from its disassembly.

/// The unit that an instruction uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Vector,
    Matrix,
    /// Scalar ALU, branches, messages and hints.
    Scalar,
    ScalarMemory,
    /// Global, flat, buffer and image operations.
    Global,
    Scratch,
    Lds,
    Barrier,
    /// Any `s_wait*`.
    Wait,
    /// `s_endpgm`.
    End,
}

pub fn mnemonic(text: &str) -> &str {
    text.split_ascii_whitespace().next().unwrap_or("")
}

/// The comma-separated operands, each with any modifiers that follow it.
pub fn operands(text: &str) -> impl Iterator<Item = &str> {
    let rest = &text.trim_ascii_start()[mnemonic(text).len()..];
    rest.split(',').map(str::trim).filter(|operand| !operand.is_empty())
}

/// A 32-bit constant, which the disassembler prints in decimal when small and else in hexadecimal.
pub fn constant(operand: &str) -> Option<u32> {
    match operand.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).ok(),
        None => operand.parse().ok().or_else(|| operand.parse::<i32>().ok().map(i32::cast_unsigned)),
    }
}

/// How far a branch jumps, in bytes from its own address. The operand is a signed count of words,
/// printed unsigned.
pub fn branch_distance(text: &str) -> Option<i64> {
    let name = mnemonic(text);
    if name != "s_branch" && !name.starts_with("s_cbranch") {
        return None;
    }
    let words = constant(operands(text).next()?)? as u16;
    Some(4 + 4 * i64::from(words.cast_signed()))
}

pub fn starts_with_any(text: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| text.starts_with(prefix))
}

impl Class {
    pub fn of(text: &str) -> Self {
        const TABLE: &[(&[&str], Class)] = &[
            (&["v_mfma", "v_smfma", "v_wmma", "v_swmma"], Class::Matrix),
            (&["v_"], Class::Vector),
            (&["s_wait"], Class::Wait),
            (&["s_barrier"], Class::Barrier),
            (&["s_endpgm"], Class::End),
            (&["s_load", "s_store", "s_buffer_", "s_atomic", "s_scratch"], Class::ScalarMemory),
            (&["scratch_"], Class::Scratch),
            (&["global_", "flat_", "buffer_", "tbuffer_", "image_", "tensor_"], Class::Global),
            (&["ds_", "lds_"], Class::Lds),
        ];
        let text = text.trim_start();
        // Targets without scratch instructions reach the stack through the descriptor in s[0:3].
        if text.starts_with("buffer_") && text.contains("off, s[0:3]") {
            return Self::Scratch;
        }
        let found = TABLE.iter().find(|(prefixes, _)| starts_with_any(text, prefixes));
        found.map_or(Self::Scalar, |(_, class)| *class)
    }
}

/// Bytes a lane that a memory instruction moves, where its mnemonic says so.
pub fn width(mnemonic: &str) -> Option<u32> {
    let parts = || mnemonic.split('_');
    if parts().any(|part| part == "format") {
        return None;
    }
    let typed = parts().find_map(|part| match part {
        "byte" | "ubyte" | "sbyte" => Some(1),
        "short" | "ushort" | "sshort" => Some(2),
        "dword" => Some(4),
        _ => match part.strip_prefix("dwordx") {
            Some(count) => count.parse::<u8>().ok().map(|count| 4 * u32::from(count)),
            None => {
                let bits: u16 = part.strip_prefix(['b', 'u', 'i', 'f'])?.parse().ok()?;
                (bits >= 8).then_some(u32::from(bits) / 8)
            }
        },
    });
    if parts().any(|part| part == "pk") {
        return Some(4);
    }
    if typed.is_none() && parts().any(|part| part == "atomic") {
        return Some(if mnemonic.ends_with("_x2") { 8 } else { 4 });
    }
    let paired = parts().any(|part| starts_with_any(part, &["read2", "write2", "2addr", "wrxchg2"]));
    typed.map(|bytes| if paired { 2 * bytes } else { bytes })
}

#[cfg(test)]
mod tests {
    use super::*;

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
            ("buffer_load_format_xyzw", None),
            ("buffer_gl0_inv", None),
        ] {
            assert_eq!(width(name), bytes, "{name}");
        }
    }

    #[test]
    fn a_large_branch_operand_jumps_backward() {
        assert_eq!(branch_distance("s_cbranch_scc1 65523"), Some(4 - 13 * 4));
        assert_eq!(branch_distance("s_branch 3"), Some(16));
        assert_eq!(branch_distance("s_nop 3"), None);
    }
}
