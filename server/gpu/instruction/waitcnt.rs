//! The wait counters: which one a memory operation raises, and how far a wait lets it stand.

use super::{Class, Direction, Instruction, Space, starts_with_any};
use crate::gpu::Generation;

/// One hardware counter. Those of different generations that do the same job share a variant.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Counter {
    /// `vmcnt` or `loadcnt`. On gfx9 it counts stores too.
    Load,
    /// `vscnt` or `storecnt`.
    Store,
    /// `lgkmcnt` or `dscnt`. Before gfx12 it counts scalar memory too.
    Lds,
    /// `kmcnt`.
    Scalar,
    Sample,
    Bvh,
    Async,
    Tensor,
}

impl Counter {
    pub const ALL: [Self; 8] =
        [Self::Load, Self::Store, Self::Lds, Self::Scalar, Self::Sample, Self::Bvh, Self::Async, Self::Tensor];
}

/// What one instruction does to the counters.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum CounterEffect {
    #[default]
    None,
    /// Raises each counter listed. An unordered operation can finish before older ones, so only a
    /// wait for zero proves anything while it is outstanding.
    Raise { counters: &'static [Counter], unordered: bool },
    /// Stalls until each counter is at most this. Waits for the ALU or for exports name none.
    Wait(Box<[(Counter, u32)]>),
}

impl CounterEffect {
    pub fn raised(&self) -> &[Counter] {
        match self {
            Self::Raise { counters, .. } => counters,
            _ => &[],
        }
    }

    pub fn limits(&self) -> &[(Counter, u32)] {
        match self {
            Self::Wait(limits) => limits,
            _ => &[],
        }
    }
}

impl Instruction {
    /// What a wait is for, as it is written: `vmcnt(0)`, or `loadcnt 0x0`.
    pub fn awaited(&self) -> &str {
        self.text().trim_start_matches("s_waitcnt").trim_start_matches("s_wait").trim_start_matches([' ', '_'])
    }
}

pub(super) fn effect(instruction: &Instruction, generation: Generation) -> CounterEffect {
    if instruction.class == Class::Wait {
        return CounterEffect::Wait(limits(instruction).into());
    }
    let counters = raised(instruction, generation);
    if counters.is_empty() {
        return CounterEffect::None;
    }
    // Past gfx9, flat operations count in order on both of their counters.
    let is_flat = instruction.memory.is_some_and(|memory| memory.space == Space::Flat);
    let unordered = instruction.class == Class::ScalarMemory || (is_flat && generation == Generation::Gfx9);
    CounterEffect::Raise { counters, unordered }
}

fn raised(instruction: &Instruction, generation: Generation) -> &'static [Counter] {
    use Counter::{Async, Bvh, Lds, Load, Sample, Scalar, Store, Tensor};
    let name = instruction.mnemonic();
    let is_gfx12 = generation == Generation::Gfx12;
    let scalar: &[Counter] = if is_gfx12 { &[Scalar] } else { &[Lds] };
    let Some(memory) = instruction.memory else {
        return match name {
            // Only gfx9 and gfx12 count cache maintenance.
            "global_wb" | "global_wbinv" => &[Store],
            "global_inv" => &[Load],
            "s_memtime" | "s_memrealtime" => scalar,
            _ if name.starts_with("buffer_") && generation == Generation::Gfx9 => &[Load],
            _ if name.starts_with("s_sendmsg_rtn") && is_gfx12 => &[Scalar, Scalar],
            _ if name.starts_with("s_sendmsg_rtn") => &[Lds, Lds],
            _ if name.starts_with("s_sendmsg") => scalar,
            _ if name.starts_with("ds_") => &[Lds],
            _ => &[],
        };
    };
    // An atomic counts as a load only when it returns a value.
    let counts_as_store = generation > Generation::Gfx9 && memory.direction != Direction::Load && !memory.returns;
    match memory.space {
        Space::Scalar => scalar,
        Space::Lds | Space::Lanes => &[Lds],
        Space::Tensor => &[Tensor],
        Space::Flat if counts_as_store => &[Store, Lds],
        Space::Flat => &[Load, Lds],
        _ if name.contains("async") => &[Async],
        _ if is_gfx12 && name.starts_with("image_bvh") => &[Bvh],
        _ if is_gfx12 && starts_with_any(name, &["image_sample", "image_gather", "image_msaa"]) => &[Sample],
        _ if counts_as_store => &[Store],
        _ => &[Load],
    }
}

fn limits(wait: &Instruction) -> Vec<(Counter, u32)> {
    let count = wait.operands().last().and_then(|operand| operand.constant());
    let parts: Vec<&str> = wait.mnemonic().split('_').collect();
    match parts[..] {
        [_, "wait", "idle"] => Counter::ALL.map(|counter| (counter, 0)).to_vec(),
        [_, "waitcnt"] => {
            let terms = wait.text().split(|c: char| c.is_whitespace() || c == ',' || c == '&');
            let limit = |term: &str| {
                let (name, count) = term.strip_suffix(')')?.split_once('(')?;
                Some((counter_named(name)?, count.parse().ok()?))
            };
            terms.filter_map(limit).collect()
        }
        // The combined forms hold the first count in the high byte.
        [_, "wait", first, "dscnt"] => match (counter_named(first), count) {
            (Some(first), Some(count)) => vec![(first, (count >> 8) & 0x3f), (Counter::Lds, count & 0x3f)],
            _ => Vec::new(),
        },
        [_, _, name] => counter_named(name).zip(count).into_iter().collect(),
        _ => Vec::new(),
    }
}

fn counter_named(name: &str) -> Option<Counter> {
    Some(match name {
        "vmcnt" | "loadcnt" => Counter::Load,
        "vscnt" | "storecnt" => Counter::Store,
        "lgkmcnt" | "dscnt" => Counter::Lds,
        "kmcnt" => Counter::Scalar,
        "samplecnt" => Counter::Sample,
        "bvhcnt" => Counter::Bvh,
        "asynccnt" => Counter::Async,
        "tensorcnt" => Counter::Tensor,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::Counter::*;
    use super::*;

    #[test]
    fn waits_name_their_counters_in_every_spelling() {
        let limits = |text| limits(&Instruction::parse(text));
        assert_eq!(limits("s_waitcnt vmcnt(2) expcnt(0) lgkmcnt(0)"), [(Load, 2), (Lds, 0)]);
        assert_eq!(limits("s_waitcnt_vscnt null, 0x0"), [(Store, 0)]);
        assert_eq!(limits("s_wait_loadcnt_dscnt 0x301"), [(Load, 3), (Lds, 1)]);
        assert_eq!(limits("s_wait_kmcnt 0x0"), [(Scalar, 0)]);
        assert_eq!(limits("s_wait_alu 0xfffe"), []);
        assert_eq!(limits("s_waitcnt_depctr 0xfff"), []);
    }

    #[test]
    fn stores_have_their_own_counter_after_gfx9() {
        let counters = |text, generation| raised(&Instruction::parse(text), generation);
        assert_eq!(counters("global_store_dword v0, v1, off", Generation::Gfx9), [Load]);
        assert_eq!(counters("global_store_b32 v0, v1, off", Generation::Gfx11), [Store]);
        assert_eq!(counters("flat_load_b32 v0, v[1:2]", Generation::Gfx11), [Load, Lds]);
        assert_eq!(counters("s_load_b32 s0, s[0:1], 0x0", Generation::Gfx12), [Scalar]);
        assert_eq!(counters("buffer_gl0_inv", Generation::Gfx11), []);
        assert_eq!(counters("global_prefetch_b8 v2, s[2:3]", Generation::Gfx12), []);
    }
}
