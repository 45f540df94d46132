//! What an instruction leaves in a thread trace. Tokens name only the kind of instruction that a wave issued.

use super::{Class, Flow, Instruction, starts_with_any};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Traced {
    /// It sends no token.
    Silent,
    Branch,
    /// The sequencer runs it by itself, as it does a wait.
    Internal,
    /// `s_barrier`.
    Barrier,
    /// `s_barrier_wait`, which sends no token on some GPUs.
    BarrierWait,
    End,
    /// It sets a mode or writes to the trace, which either the sequencer or the scalar unit may report.
    Control,
    Scalar,
    ScalarMemory,
    Vector,
    /// `v_mfma_scale_*`, of which only the second half sends a token.
    ScaledMatrix,
    RayTracing,
    Lds,
    Flat,
    VectorMemory,
    /// Data, or text that is no known instruction.
    Unknown,
}

/// The first match counts.
#[rustfmt::skip]
const PREFIXES: &[(&[&str], Traced)] = &[
    (&["s_delay_alu", "s_wait_alu", "s_wait_dep", "s_set_vgpr", "buffer_nop"], Traced::Silent),
    (&["s_barrier_wait"], Traced::BarrierWait),
    (&["s_barrier_"], Traced::Internal),
    (&["s_barrier"], Traced::Barrier),
    (&["s_endpgm"], Traced::End),
    (&["s_wait", "s_nop", "s_sleep", "s_wakeup", "s_sendmsg", "s_setprio", "s_clause"], Traced::Internal),
    (&["s_trap", "s_sethalt", "s_setkill", "s_setvskip", "s_version", "s_icache_inv", "s_monitor"], Traced::Internal),
    (&["s_inst_prefetch", "s_set_inst", "s_incperflevel", "s_decperflevel"], Traced::Internal),
    (&["s_denorm_mode", "s_round_mode", "s_ttracedata"], Traced::Control),
    (&["v_mfma_scale_"], Traced::ScaledMatrix),
    (&["image_bvh", "ds_bvh"], Traced::RayTracing),
    (&["flat_"], Traced::Flat),
];

impl Instruction {
    pub fn traced(&self) -> Traced {
        if matches!(self.flow, Flow::Jump | Flow::Branch { .. }) {
            return Traced::Branch;
        }
        let mnemonic = self.mnemonic();
        if let Some((_, traced)) = PREFIXES.iter().find(|(prefixes, _)| starts_with_any(mnemonic, prefixes)) {
            return *traced;
        }
        match self.class {
            Class::Vector | Class::Matrix => Traced::Vector,
            Class::ScalarMemory => Traced::ScalarMemory,
            Class::Global | Class::Scratch => Traced::VectorMemory,
            Class::Lds => Traced::Lds,
            _ if mnemonic.starts_with("s_") => Traced::Scalar,
            _ => Traced::Unknown,
        }
    }
}
