//! The unit that an instruction uses. The lists cover the mnemonics that LLVM 22 has for gfx908 to gfx1250.

use super::starts_with_any;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Class {
    Vector,
    Matrix,
    /// Scalar ALU, branches, messages and hints.
    Scalar,
    ScalarMemory,
    /// Global, flat, buffer, image and tensor operations.
    Global,
    Scratch,
    Lds,
    Barrier,
    /// Any `s_wait*`.
    Wait,
    Sleep,
    /// `s_endpgm`.
    End,
    /// An export, or text that is no known instruction.
    #[default]
    Other,
}

/// The first match counts.
#[rustfmt::skip]
const PREFIXES: &[(&[&str], Class)] = &[
    (&["v_illegal"], Class::Other),
    (&["v_mfma_ld_scale", "v_wmma_ld_scale"], Class::Vector),
    (&["v_mfma", "v_smfma", "v_wmma", "v_swmma"], Class::Matrix),
    (&["v_"], Class::Vector),
    (&["s_wait"], Class::Wait),
    (&["s_barrier"], Class::Barrier),
    (&["s_sleep", "s_monitor_sleep", "s_sethalt"], Class::Sleep),
    (&["s_endpgm"], Class::End),
    (&["s_load", "s_store", "s_buffer_", "s_atomic", "s_scratch", "s_dcache", "s_gl1_inv", "s_atc_probe"], Class::ScalarMemory),
    (&["s_prefetch", "s_memtime", "s_memrealtime"], Class::ScalarMemory),
    (&["scratch_"], Class::Scratch),
    (&["global_", "flat_", "buffer_", "tbuffer_", "image_", "tensor_", "cluster_"], Class::Global),
    (&["ds_", "lds_"], Class::Lds),
];

/// What follows `s_` in the scalar unit's other instructions.
#[rustfmt::skip]
const SCALAR: &[&str] = &[
    "abs", "add", "alloc_vgpr", "and", "ashr", "bcnt", "bfe", "bfm", "bit", "branch", "brev", "call", "cbranch", "ceil",
    "clause", "cls", "clz", "cmov", "cmp", "code_end", "cselect", "ctz", "cvt", "decperflevel", "delay_alu",
    "denorm_mode", "ff0", "ff1", "flbit", "floor", "fma", "get", "icache_inv", "incperflevel", "inst_prefetch", "lshl",
    "lshr", "max", "min", "mov", "mul", "nand", "nop", "nor", "not", "or", "pack", "quadmask", "rfe", "rndne",
    "round_mode", "sendmsg", "set", "sext", "sub", "swap", "trap", "trunc", "ttracedata", "version", "wakeup", "wqm",
    "xnor", "xor",
];

impl Class {
    pub(super) fn of(mnemonic: &str) -> Self {
        for (prefixes, class) in PREFIXES {
            if starts_with_any(mnemonic, prefixes) {
                return *class;
            }
        }
        match mnemonic.strip_prefix("s_") {
            Some(operation) if starts_with_any(operation, SCALAR) => Self::Scalar,
            _ => Self::Other,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_unknown_is_not_scalar() {
        for mnemonic in ["(not", "", "s_frobnicate_b32", "exp", ".long"] {
            assert_eq!(Class::of(mnemonic), Class::Other, "{mnemonic}");
        }
    }
}
