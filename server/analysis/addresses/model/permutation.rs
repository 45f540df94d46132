//! The rule by which a permute's lanes choose their partners.

use super::group::AccessGroup;
use super::measure::CostRule;
use crate::gpu::Lanes;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Permutation {
    /// Every lane names this one.
    Broadcast(usize),
    Xor(usize),
    Rotation(usize),
}

impl Permutation {
    /// `None` when the lanes follow no such rule.
    pub fn of(group: &AccessGroup, lanes: &Lanes) -> Option<Self> {
        let size = lanes.count();
        let constant = |of: &dyn Fn(usize, usize) -> usize| {
            let mut values = lanes.active().map(|(lane, selector)| of(lane, group.partner(lane, selector)));
            let first = values.next()?;
            values.all(|value| value == first).then_some(first)
        };
        if let Some(other) = constant(&|_, other| other) {
            return Some(Self::Broadcast(other));
        }
        if let Some(mask) = constant(&|lane, other| lane ^ other) {
            return Some(Self::Xor(mask));
        }
        constant(&|lane, other| (other + size - lane) % size).map(Self::Rotation)
    }
}

impl AccessGroup {
    pub fn is_permute(&self) -> bool {
        matches!(self.model.rule, CostRule::Permute { .. })
    }

    /// The lane that a permute's selector names. Past its reach, a selector wraps.
    pub fn partner(&self, lane: usize, selector: u64) -> usize {
        let reach = match self.model.rule {
            CostRule::Permute { reach: Some(reach) } if self.half_recorded => reach as usize,
            _ => self.lanes(),
        };
        lane / reach * reach + (selector / 4 % reach as u64) as usize
    }
}
