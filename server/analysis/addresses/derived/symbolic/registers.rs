//! What a wave's registers hold.
//!
//! A vector register that was written under a partial EXEC keeps the new value and its mask in a layer
//! over the old one. Code under that mask, or a narrower one, then sees the new value whole, which lets an
//! address survive the bounds check around it.

use super::known::Known;
use super::mask::{Mask, MaskWord};
use super::value::{SymbolKind, Value};
use crate::trace::RowIndex;

/// Older layers than these are merged.
const MOST_LAYERS: usize = 4;

/// A scalar register holds a number or a part of a lane mask. A known one is always a number.
#[derive(Clone, Debug)]
pub enum Word {
    Number(Value),
    Mask(MaskWord),
}

impl Word {
    pub fn of_mask(word: MaskWord) -> Self {
        match word {
            MaskWord::Known(bits) => Self::Number(Value::uniform(bits)),
            word => Self::Mask(word),
        }
    }

    pub fn into_value(self) -> Value {
        match self {
            Self::Number(value) => value,
            Self::Mask(word) => match word.updated() {
                MaskWord::Known(bits) => Value::uniform(bits),
                word => Value::runtime(word.possible()),
            },
        }
    }

    pub fn to_mask(&self, row: RowIndex) -> MaskWord {
        match self {
            Self::Mask(word) => word.updated(),
            Self::Number(value) => {
                value.as_uniform().map_or_else(|| MaskWord::between(0, value.bits(), row), MaskWord::Known)
            }
        }
    }

    pub fn is_same(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Number(a), Self::Number(b)) => a.is_same(b),
            (Self::Mask(a), Self::Mask(b)) => a.is_same(b),
            _ => false,
        }
    }

    pub fn is_conditional(&self) -> bool {
        matches!(self, Self::Mask(word) if word.is_open())
    }

    pub fn mask_mut(&mut self) -> Option<&mut MaskWord> {
        if let Self::Mask(word) = self { Some(word) } else { None }
    }

    /// Whether it can be part of a mask without losing anything.
    pub fn is_mask_or_constant(&self) -> bool {
        match self {
            Self::Mask(_) => true,
            Self::Number(value) => value.as_uniform().is_some(),
        }
    }
}

/// `yes` in the lanes of the mask, and `no` in the others.
pub fn select(mask: &Mask, yes: &Value, no: &Value, row: RowIndex) -> Value {
    let sure = mask.sure();
    let doubtful = mask.possible() & !sure;
    match (yes, no) {
        _ if sure == u64::MAX => return yes.clone(),
        _ if sure | doubtful == 0 => return no.clone(),
        (Value::Data(cause), Value::Data(_)) => return Value::Data(*cause),
        (Value::Data(cause), _) | (_, Value::Data(cause)) if doubtful == u64::MAX => return Value::Data(*cause),
        _ => {}
    }
    let part =
        |value: &Value, lanes: u64| if lanes == 0 { Value::uniform(0) } else { value.scaled(&Known::of_mask(lanes)) };
    let settled = part(yes, sure).plus(&part(no, !sure));
    if doubtful == 0 {
        return settled;
    }
    let choice = Value::symbol(mask.partition(), 1, SymbolKind::Selected(row));
    settled.plus(&part(&yes.minus(no), doubtful).times(&choice))
}

#[derive(Clone, Debug)]
pub struct VectorRegister {
    base: Value,
    /// Later writes under partial masks, the newest last.
    layers: Vec<(Mask, Value)>,
    /// Scalars that were spilled to single lanes since the last write of the whole register.
    spilled: Vec<(usize, Word)>,
}

impl VectorRegister {
    pub fn new(value: Value) -> Self {
        Self { base: value, layers: Vec::new(), spilled: Vec::new() }
    }

    /// The result is right in the lanes of `active`, and may be wrong in the others.
    pub fn read(&self, active: &Mask, row: RowIndex) -> Value {
        self.read_below(self.layers.len(), active, row)
    }

    fn read_below(&self, top: usize, active: &Mask, row: RowIndex) -> Value {
        let Some((mask, value)) = self.layers[..top].last() else { return self.base.clone() };
        let rest = active.without(mask);
        if rest.is_empty() {
            return value.clone();
        }
        let older = self.read_below(top - 1, &rest, row);
        if active.and(mask).is_empty() { older } else { select(&mask.updated(), value, &older, row) }
    }

    #[inline]
    pub fn write_all(&mut self, value: Value) {
        self.base = value;
        self.layers.clear();
        self.spilled.clear();
    }

    pub fn write(&mut self, active: &Mask, value: Value, row: RowIndex) {
        self.spilled.clear();
        self.layers.retain(|(mask, _)| !mask.without(active).is_empty());
        if self.layers.len() == MOST_LAYERS {
            let (mask, oldest) = self.layers.remove(0);
            self.base = select(&mask, &oldest, &self.base, row);
        }
        self.layers.push((active.clone(), value));
    }

    pub fn is_same(&self, other: &Self) -> bool {
        let is_same_layer = |(a, b): (&(Mask, Value), &(Mask, Value))| {
            a.0.0.iter().zip(&b.0.0).all(|(a, b)| a.is_same(b)) && a.1.is_same(&b.1)
        };
        self.base.is_same(&other.base)
            && (self.layers.len(), self.spilled.len()) == (other.layers.len(), other.spilled.len())
            && self.layers.iter().zip(&other.layers).all(is_same_layer)
            && self.spilled.iter().all(|spill| other.holds(spill))
    }

    pub fn is_conditional(&self) -> bool {
        self.layers.iter().flat_map(|(mask, _)| &mask.0).any(MaskWord::is_open)
            || self.spilled.iter().any(|(_, word)| word.is_conditional())
    }

    fn holds(&self, (lane, word): &(usize, Word)) -> bool {
        self.spilled.iter().any(|own| own.0 == *lane && own.1.is_same(word))
    }

    /// Forgets all but a value for the active lanes, and the spills that are as they were. It is true if all are.
    pub fn widen(&mut self, earlier: &Self, active: &Mask, value: Value, row: RowIndex) -> bool {
        self.spilled.retain(|spill| earlier.holds(spill));
        (self.base, self.layers) = match value {
            Value::Data(_) => (value, Vec::new()),
            _ if active.sure() == u64::MAX => (value, Vec::new()),
            _ => (Value::Data(SymbolKind::Computed(row)), vec![(active.clone(), value)]),
        };
        self.spilled.len() == earlier.spilled.len()
    }

    pub fn masks_mut(&mut self) -> impl Iterator<Item = &mut MaskWord> {
        let spilled = self.spilled.iter_mut().filter_map(|(_, word)| word.mask_mut());
        self.layers.iter_mut().flat_map(|(mask, _)| &mut mask.0).chain(spilled)
    }

    pub fn read_lane(&self, lane: usize, row: RowIndex) -> Word {
        match self.spilled.iter().find(|(spilled, _)| *spilled == lane) {
            Some((_, word)) => word.clone(),
            None => Word::Number(self.read(&Mask::known(1 << lane), row).broadcast(lane)),
        }
    }

    /// `lane` is `None` when it is unknown.
    pub fn write_lane(&mut self, lane: Option<usize>, word: Word, row: RowIndex) {
        self.base = Value::Data(SymbolKind::CrossLane(row));
        self.layers.clear();
        self.spilled.retain(|(spilled, _)| lane.is_some_and(|lane| lane != *spilled));
        self.spilled.extend(lane.map(|lane| (lane, word)));
    }
}
