//! The lanes that make a bank conflict as deep as it is.

use std::cmp::Reverse;
use std::ops::RangeInclusive;

use super::group::AccessGroup;

pub struct Collision {
    /// How many different words the lanes want of each bank.
    pub depth: u8,
    pub banks: RangeInclusive<u64>,
    /// A mask.
    pub lanes: u64,
}

impl Collision {
    /// The deepest among the executions that the group has kept.
    pub fn worst(group: &AccessGroup) -> Self {
        let mut worst = Self { depth: 0, banks: 0..=0, lanes: 0 };
        let aligned = group.executions.iter().filter(|execution| !execution.cost.misaligned);
        for (rule, lanes) in aligned.flat_map(|execution| group.model.passes(&execution.lanes)) {
            for phase in rule.phases(lanes.count()) {
                let depths = rule.depths(&lanes, phase);
                let lanes_in = |bank| {
                    let is_there = |address| rule.words(address).any(|word| word % rule.banks == bank);
                    lanes
                        .among(phase)
                        .filter(|&(_, address)| is_there(address))
                        .fold(0, |mask, (lane, _)| mask | 1 << lane)
                };
                let deepest = (0..rule.banks).max_by_key(|&bank| (depths[bank as usize], Reverse(bank)));
                if let Some(first) = deepest.filter(|&bank| depths[bank as usize] > worst.depth) {
                    let lanes = lanes_in(first);
                    // A wide access takes the same lanes into the next banks too.
                    let last = (first..rule.banks).take_while(|&bank| lanes_in(bank) == lanes).last();
                    worst = Self { depth: depths[first as usize], banks: first..=last.unwrap_or(first), lanes };
                }
            }
        }
        worst
    }
}
