//! Which kernel of one run is which kernel of another. The editor and `diff` share this one rule.
//!
//! The tests go from the surest to the loosest: the same code, then the same name, then the same place in the
//! source, since a changed template argument renames a kernel. Each pairs two kernels only if neither has
//! another candidate, and what it pairs is out of the later tests.

use std::hash::Hash;

use rustc_hash::FxHashMap;

use crate::gpu::Target;

pub struct Identity<'a> {
    pub name: &'a str,
    pub target: Option<&'a Target>,
    pub fingerprint: u64,
    /// Its number from 1, and of how many, when its run holds different code under one name.
    pub variant: Option<(usize, usize)>,
}

/// For each of `new`, the index of its counterpart in `old`. `same_place` takes an index into each.
pub fn counterparts(
    old: &[Identity<'_>],
    new: &[Identity<'_>],
    same_place: &dyn Fn(usize, usize) -> bool,
) -> Vec<Option<usize>> {
    let mut pairs = Pairs { old, new, found: vec![None; new.len()], is_taken: vec![false; old.len()] };
    pairs.by(|kernel| (kernel.name, kernel.fingerprint, kernel.target));
    pairs.by(|kernel| (kernel.name, kernel.fingerprint));
    // Variants whose code changed can only be told apart by their order.
    pairs.by(|kernel| (kernel.name, kernel.variant, kernel.target));
    pairs.by(|kernel| (kernel.name, kernel.variant));
    pairs.by_place(same_place);
    pairs.found
}

struct Pairs<'s, 'a> {
    old: &'s [Identity<'a>],
    new: &'s [Identity<'a>],
    found: Vec<Option<usize>>,
    is_taken: Vec<bool>,
}

impl<'a> Pairs<'_, 'a> {
    fn open_old(&self) -> impl Iterator<Item = usize> {
        (0..self.old.len()).filter(|&index| !self.is_taken[index])
    }

    fn open_new(&self) -> impl Iterator<Item = usize> {
        (0..self.new.len()).filter(|&index| self.found[index].is_none())
    }

    fn pair(&mut self, old: usize, new: usize) {
        self.found[new] = Some(old);
        self.is_taken[old] = true;
    }

    fn by<K: Eq + Hash>(&mut self, key: impl Fn(&Identity<'a>) -> K) {
        let mut sides: FxHashMap<K, (Vec<usize>, Vec<usize>)> = FxHashMap::default();
        for index in self.open_old() {
            sides.entry(key(&self.old[index])).or_default().0.push(index);
        }
        for index in self.open_new() {
            sides.entry(key(&self.new[index])).or_default().1.push(index);
        }
        for (old, new) in sides.into_values() {
            if let ([old], [new]) = (&old[..], &new[..]) {
                self.pair(*old, *new);
            }
        }
    }

    fn by_place(&mut self, same_place: &dyn Fn(usize, usize) -> bool) {
        let mut candidates = Vec::new();
        for new in self.open_new().filter(|&index| self.new[index].variant.is_none()) {
            let singles = self.open_old().filter(|&index| self.old[index].variant.is_none());
            // Two candidates already rule a kernel out.
            candidates.extend(singles.filter(|&old| same_place(old, new)).take(2).map(|old| (old, new)));
        }
        for &(old, new) in &candidates {
            if candidates.iter().filter(|other| other.0 == old || other.1 == new).take(2).count() == 1 {
                self.pair(old, new);
            }
        }
    }
}
