//! The wait counters: which one a memory operation raises, and how far a wait lets it stand.

use super::Generation;
use super::isa::{self, starts_with_any};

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
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    None,
    /// Raises each counter listed. An unordered operation can finish before older ones, so only a
    /// wait for zero proves anything while it is outstanding.
    Raise {
        counters: Vec<Counter>,
        unordered: bool,
    },
    /// Stalls until each counter is at most this.
    Wait(Vec<(Counter, u32)>),
}

impl Effect {
    pub fn of(text: &str, generation: Generation) -> Self {
        let name = isa::mnemonic(text);
        if name.starts_with("s_wait") {
            return Self::Wait(limits(text));
        }
        let gfx12 = generation == Generation::Gfx12;
        let scalar = if gfx12 { Counter::Scalar } else { Counter::Lds };
        let has = |part: &str| name.contains(part);
        // An atomic is a load only when it returns a value.
        let returns = || text.contains(" glc") || text.contains("ATOMIC_RETURN") || text.contains("ATOMIC_RT");
        let stores = has("store") || (has("atomic") && !returns());
        let vector = if stores && generation > Generation::Gfx9 { Counter::Store } else { Counter::Load };

        let (counters, unordered) = if has("_inv") || has("_wb") {
            // Cache maintenance is no load, and only gfx9 and gfx12 count it.
            match (name, generation) {
                ("global_wb" | "global_wbinv", _) => (vec![Counter::Store], false),
                ("global_inv", _) => (vec![Counter::Load], false),
                (_, Generation::Gfx9) if name.starts_with("buffer_") => (vec![Counter::Load], false),
                _ => return Self::None,
            }
        } else if name.starts_with("tensor_") {
            (vec![Counter::Tensor], false)
        } else if name.starts_with("global_") && has("async") {
            (vec![Counter::Async], false)
        } else if gfx12 && name.starts_with("image_bvh") {
            (vec![Counter::Bvh], false)
        } else if gfx12 && starts_with_any(name, &["image_sample", "image_gather", "image_msaa"]) {
            (vec![Counter::Sample], false)
        } else if starts_with_any(name, &["global_", "buffer_", "tbuffer_", "scratch_", "image_"]) {
            (vec![vector], false)
        } else if name.starts_with("flat_") {
            (vec![vector, Counter::Lds], true)
        } else if name.starts_with("ds_") {
            (vec![Counter::Lds], false)
        } else if name.starts_with("s_sendmsg_rtn") {
            (vec![scalar, scalar], false)
        } else if name.starts_with("s_sendmsg") {
            (vec![scalar], false)
        } else if isa::Class::of(name) == isa::Class::ScalarMemory
            || starts_with_any(name, &["s_memtime", "s_memrealtime"])
        {
            (vec![scalar], true)
        } else {
            return Self::None;
        };
        Self::Raise { counters, unordered }
    }
}

/// The counters that a wait names. Waits for the ALU or for exports name none.
pub fn limits(text: &str) -> Vec<(Counter, u32)> {
    let name = isa::mnemonic(text);
    let count = || isa::operands(text).last().and_then(isa::constant);
    let named = |name: &str| match name {
        "vmcnt" | "loadcnt" => Some(Counter::Load),
        "vscnt" | "storecnt" => Some(Counter::Store),
        "lgkmcnt" | "dscnt" => Some(Counter::Lds),
        "kmcnt" => Some(Counter::Scalar),
        "samplecnt" => Some(Counter::Sample),
        "bvhcnt" => Some(Counter::Bvh),
        "asynccnt" => Some(Counter::Async),
        "tensorcnt" => Some(Counter::Tensor),
        _ => None,
    };
    match name.split('_').collect::<Vec<_>>()[..] {
        [_, "wait", "idle"] => Counter::ALL.map(|counter| (counter, 0)).to_vec(),
        [_, "waitcnt"] => text
            .split([' ', ',', '&'])
            .filter_map(|term| {
                let (name, count) = term.strip_suffix(')')?.split_once('(')?;
                named(name).zip(isa::constant(count))
            })
            .collect(),
        // The combined forms hold the first count in the high byte.
        [_, "wait", first, "dscnt"] => named(first)
            .zip(count())
            .map(|(first, count)| vec![(first, (count >> 8) & 0x3f), (Counter::Lds, count & 0x3f)])
            .unwrap_or_default(),
        [_, _, counter] => named(counter).zip(count()).into_iter().collect(),
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::Counter::*;
    use super::*;

    #[test]
    fn waits_name_their_counters_in_every_spelling() {
        assert_eq!(limits("s_waitcnt vmcnt(2) expcnt(0) lgkmcnt(0)"), [(Load, 2), (Lds, 0)]);
        assert_eq!(limits("s_waitcnt_vscnt null, 0x0"), [(Store, 0)]);
        assert_eq!(limits("s_wait_loadcnt_dscnt 0x301"), [(Load, 3), (Lds, 1)]);
        assert_eq!(limits("s_wait_kmcnt 0x0"), [(Scalar, 0)]);
        assert_eq!(limits("s_wait_alu 0xfffe"), []);
        assert_eq!(limits("s_waitcnt_depctr 0xfff"), []);
    }

    #[test]
    fn stores_have_their_own_counter_after_gfx9() {
        let counters = |text, generation| match Effect::of(text, generation) {
            Effect::Raise { counters, .. } => counters,
            _ => Vec::new(),
        };
        assert_eq!(counters("global_store_dword v0, v1, off", Generation::Gfx9), [Load]);
        assert_eq!(counters("global_store_b32 v0, v1, off", Generation::Gfx11), [Store]);
        assert_eq!(counters("flat_load_b32 v0, v[1:2]", Generation::Gfx11), [Load, Lds]);
        assert_eq!(counters("s_load_b32 s0, s[0:1], 0x0", Generation::Gfx12), [Scalar]);
        assert_eq!(counters("buffer_gl0_inv", Generation::Gfx11), []);
    }
}
