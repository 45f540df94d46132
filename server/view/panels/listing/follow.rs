//! Finds an instruction again in another build of its kernel, where it has another address.

use imara_diff::{Algorithm, Diff, InternedInput};

/// With this much of the text in common, the registers were allocated alike, and operands tell rows apart.
const LIKE_TEXT: f64 = 0.8;

/// Where a position went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Followed {
    Same(usize),
    /// The instruction is gone, and this one stands where it was.
    Near(usize),
}

/// `None` if either list is too short to hold a position.
pub fn follow(old: &[&str], position: usize, new: &[&str]) -> Option<Followed> {
    let last = new.len().checked_sub(1).filter(|_| position < old.len())?;
    if let (Followed::Same(found), common) = align(old, position, new)
        && common as f64 >= LIKE_TEXT * old.len() as f64
    {
        return Some(Followed::Same(found));
    }
    let (old, new) = (opcodes(old), opcodes(new));
    let (Followed::Near(near), _) = align(&old, position, &new) else { return Some(align(&old, position, &new).0) };
    // A scheduler moves instructions past others, but seldom past their own kind.
    let alike = |all: &[&str]| (0..all.len()).filter(|&index| all[index] == old[position]).collect::<Vec<_>>();
    let (before, after) = (alike(&old), alike(&new));
    let moved = before.binary_search(&position).ok().filter(|_| before.len() == after.len());
    Some(moved.map_or(Followed::Near(near.min(last)), |ordinal| Followed::Same(after[ordinal])))
}

fn opcodes<'a>(instructions: &[&'a str]) -> Vec<&'a str> {
    instructions.iter().map(|text| text.split(' ').next().unwrap_or(text)).collect()
}

/// Also gives how many rows the two have in common.
fn align(old: &[&str], position: usize, new: &[&str]) -> (Followed, usize) {
    let mut input = InternedInput::default();
    input.update_before(old.iter().copied());
    input.update_after(new.iter().copied());
    let diff = Diff::compute(Algorithm::Myers, &input);
    let followed = match diff.hunks().take_while(|hunk| hunk.before.start as usize <= position).last() {
        None => Followed::Same(position),
        Some(hunk) if position < hunk.before.end as usize => Followed::Near(hunk.after.start as usize),
        Some(hunk) => Followed::Same(position - hunk.before.end as usize + hunk.after.end as usize),
    };
    (followed, old.len() - diff.count_removals() as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_instruction_is_found_through_insertions_other_registers_and_a_move() {
        let old = ["load v1", "load v2", "wait", "add v3", "mul v4", "store v4"];
        let inserted = ["load v0", "load v1", "load v2", "wait", "add v3", "mul v4", "store v4"];
        assert_eq!(follow(&old, 0, &inserted), Some(Followed::Same(1)));
        let renamed = ["nop", "load v5", "load v6", "wait", "add v7", "mul v8", "store v8"];
        assert_eq!(follow(&old, 1, &renamed), Some(Followed::Same(2)));
        let moved = ["load v1", "load v2", "add v3", "mul v4", "store v4", "wait"];
        assert_eq!(follow(&old, 2, &moved), Some(Followed::Same(5)));
        assert_eq!(follow(&old, 2, &moved[..5]), Some(Followed::Near(2)));
        assert_eq!(follow(&old, 5, &old[..5]), Some(Followed::Near(4)));
        assert_eq!((follow(&old, 6, &old), follow(&old, 0, &[])), (None, None));
    }
}
