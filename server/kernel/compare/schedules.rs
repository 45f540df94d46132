//! Which stretch of a baseline's pass is which of the new one's. Addresses change with every build, so stretches are
//! aligned by their kinds and counts.

use crate::analysis::schedule::outline::{Outline, StepKind, Stretch};

/// Aligning takes the product of two passes' lengths.
const MOST_STRETCHES: usize = 1000;

/// One of the two is `None` for a stretch that came or went.
pub struct Pair {
    pub old: Option<Stretch>,
    pub new: Option<Stretch>,
    /// Where it is now, against the stretches that kept their order.
    pub moved: Option<Move>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Move {
    Earlier,
    Later,
}

impl Pair {
    pub fn cycles(&self) -> [f64; 2] {
        [&self.old, &self.new].map(|side| side.as_ref().map_or(0.0, |stretch| stretch.cycles))
    }
}

/// Stretches can be paired if their names are equal, and are the same if their details are too.
#[derive(PartialEq)]
struct Key {
    name: String,
    details: String,
    /// The stretches that weigh most keep their places, and the others are said to move.
    weight: u32,
}

impl Key {
    fn of(outline: &Outline<'_>, stretch: &Stretch) -> Self {
        let steps = &outline.steps[stretch.steps.clone()];
        let first = &steps[0];
        let (mut name, mut details) = (outline.name(first), String::new());
        if stretch.kind == StepKind::Wait {
            name += if outline.is_landmark(first) { " for global memory" } else { "" };
            details += outline.instruction(first).awaited();
        } else {
            details = steps.iter().filter(|step| step.kind == first.kind).count().to_string();
        }
        let weight = match first.kind {
            StepKind::Other => 1,
            _ if outline.is_landmark(first) => 16,
            StepKind::Global => 8,
            _ => 2,
        };
        Self { name, details, weight }
    }

    fn likeness(&self, other: &Self) -> u32 {
        self.weight * (u32::from(self.name == other.name) + u32::from(self == other))
    }
}

/// In the new pass's order. `None` for passes that are too long.
pub fn align(old: &Outline<'_>, new: &Outline<'_>) -> Option<Vec<Pair>> {
    let (before, after) = (old.all_stretches(), new.all_stretches());
    if before.len().max(after.len()) > MOST_STRETCHES {
        return None;
    }
    let old_keys: Vec<Key> = before.iter().map(|stretch| Key::of(old, stretch)).collect();
    let new_keys: Vec<Key> = after.iter().map(|stretch| Key::of(new, stretch)).collect();
    let indexes = in_order(&old_keys, &new_keys);
    let mut pairs: Vec<Pair> = Vec::new();
    for &(old, new) in &indexes {
        pairs.push(Pair { old: old.map(|at| before[at].clone()), new: new.map(|at| after[at].clone()), moved: None });
    }
    for (to, &pair) in indexes.iter().enumerate() {
        let (None, Some(new)) = pair else { continue };
        let is_source = |&from: &usize| match indexes[from] {
            (Some(old), None) => pairs[from].old.is_some() && old_keys[old] == new_keys[new],
            _ => false,
        };
        let nearest = (0..indexes.len()).filter(is_source).min_by_key(|from| from.abs_diff(to));
        if let Some(from) = nearest.filter(|_| after[new].kind != StepKind::Other) {
            pairs[to].old = pairs[from].old.take();
            pairs[to].moved = Some(if from < to { Move::Later } else { Move::Earlier });
        }
    }
    pairs.retain(|pair| pair.old.is_some() || pair.new.is_some());
    Some(pairs)
}

/// The alignment with the most likeness that keeps both orders.
fn in_order(old: &[Key], new: &[Key]) -> Vec<(Option<usize>, Option<usize>)> {
    let mut best = vec![vec![0; new.len() + 1]; old.len() + 1];
    for a in (0..old.len()).rev() {
        for b in (0..new.len()).rev() {
            best[a][b] = (best[a + 1][b + 1] + old[a].likeness(&new[b])).max(best[a + 1][b]).max(best[a][b + 1]);
        }
    }
    let (mut pairs, mut a, mut b) = (Vec::new(), 0, 0);
    while a < old.len() || b < new.len() {
        let likeness = old.get(a).zip(new.get(b)).map_or(0, |(old, new)| old.likeness(new));
        let pair = if likeness > 0 && best[a][b] == best[a + 1][b + 1] + likeness {
            (Some(a), Some(b))
        } else if a < old.len() && best[a][b] == best[a + 1][b] {
            (Some(a), None)
        } else {
            (None, Some(b))
        };
        a += usize::from(pair.0.is_some());
        b += usize::from(pair.1.is_some());
        pairs.push(pair);
    }
    pairs
}
