//! Gives a comparison that is made again the outcome that it had before. Without a trace to tell the path, a walk
//! would otherwise skip the code that sets a register, and then enter the code that reads it.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::analysis::addresses::derived::symbolic::mask::Mask;
use crate::analysis::addresses::derived::symbolic::value::{Symbol, Value};
use crate::gpu::semantics::Comparison;

/// A constant, and each unknown that is added to it, with its factor.
type Key = (u32, Vec<(*const Symbol, u32)>);

/// The values are kept so that no other symbol gets the address of theirs.
#[derive(Default)]
pub struct Comparisons(FxHashMap<(Comparison, Key, Key), (Mask, [Value; 2])>);

impl Comparisons {
    /// `None` for values that differ by lane.
    pub fn outcome(&mut self, comparison: Comparison, a: &Value, b: &Value, new: impl Fn() -> Mask) -> Option<Mask> {
        // `0 < n` is the opposite of `n < 1`.
        if let Some(constant) = a.as_uniform().filter(|&it| comparison.holds(it, it.wrapping_add(1)))
            && comparison != Comparison::Equal
        {
            let opposite = self.outcome(comparison, b, &Value::uniform(constant.wrapping_add(1)), new)?;
            return Some(Mask::known(u64::MAX).without(&opposite));
        }
        let entry = self.0.entry((comparison, key(a)?, key(b)?));
        Some(entry.or_insert_with(|| (new(), [a.clone(), b.clone()])).0.updated())
    }
}

fn key(value: &Value) -> Option<Key> {
    let sum = value.is_uniform().then(|| value.to_sum())?;
    let terms = sum.terms.iter().map(|term| (Rc::as_ptr(&term.symbol), term.factor.lane(0)));
    Some((sum.constant.lane(0), terms.collect()))
}
