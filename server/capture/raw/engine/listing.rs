//! Code as the stitcher walks it: what each instruction sends, and where a wave goes from it.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::gpu::{Address, Flow, Traced};
use crate::program::Program;
use crate::trace::Problem;

/// A code object's id, and an address in it.
pub type Place = (u64, Address);

/// Stands for an instruction that is not known.
pub const NOWHERE: u32 = u32::MAX;

/// No instruction is longer, so a larger gap between two rows is missing code.
const LONGEST: u64 = 20;

pub trait CodeSource: Sync {
    /// The listing that should hold `place`. A problem says why a whole code object cannot be had.
    fn listing(&self, place: Place) -> Result<Option<Arc<Listing>>, Problem>;

    /// The functions, each with its mangled name, of the code object `id` or of all.
    fn functions(&self, id: Option<u64>) -> Vec<(Place, String)>;
}

#[derive(Debug)]
pub struct Listing {
    /// The rows of all listings of a capture are numbered through. This is the number of its first.
    pub first: u32,
    pub rows: Vec<Row>,
    pub places: Vec<Place>,
    by_place: FxHashMap<Place, u32>,
}

#[derive(Clone, Copy, Debug)]
pub struct Row {
    pub traced: Traced,
    /// Only an address in the trace can tell where a call or a return leads.
    pub is_indirect: bool,
    pub next: u32,
    pub target: u32,
}

impl Listing {
    pub fn new(program: &Program, first: u32) -> Self {
        let places: Vec<Place> = program.rows.iter().map(|row| (row.codeobj, row.vaddr)).collect();
        let by_place: FxHashMap<Place, u32> = places.iter().copied().zip(0..).collect();
        let mut rows = Vec::with_capacity(places.len());
        for (index, (row, &(codeobj, address))) in program.rows.iter().zip(&places).enumerate() {
            let instruction = &row.instruction;
            let is_indirect = matches!(instruction.flow, Flow::Call | Flow::Return);
            let adjoins = |next: &Place| next.0 == codeobj && (1..=LONGEST).contains(&next.1.0.wrapping_sub(address.0));
            let goes_on = !is_indirect && instruction.flow != Flow::End && places.get(index + 1).is_some_and(adjoins);
            let far =
                || by_place.get(&(codeobj, Address(address.0.checked_add_signed(instruction.branch_distance()?)?)));
            let target = program.branch_target(index).map(|row| row as u32).or_else(|| far().copied());
            rows.push(Row {
                traced: instruction.traced(),
                is_indirect,
                next: if goes_on { index as u32 + 1 } else { NOWHERE },
                target: target.unwrap_or(NOWHERE),
            });
        }
        Self { first, rows, places, by_place }
    }

    pub fn row_at(&self, place: Place) -> Option<u32> {
        self.by_place.get(&place).copied()
    }
}

/// Code that is all at hand, as that of a `code.json` is. Its rows keep their numbers.
pub struct Listed<'a> {
    program: &'a Program,
    listing: Arc<Listing>,
}

impl<'a> Listed<'a> {
    pub fn new(program: &'a Program) -> Self {
        Self { program, listing: Arc::new(Listing::new(program, 0)) }
    }
}

impl CodeSource for Listed<'_> {
    fn listing(&self, _: Place) -> Result<Option<Arc<Listing>>, Problem> {
        Ok(Some(self.listing.clone()))
    }

    fn functions(&self, id: Option<u64>) -> Vec<(Place, String)> {
        let wanted = self.program.functions.iter().filter(|function| id.is_none_or(|id| id == function.codeobj));
        wanted.map(|function| ((function.codeobj, function.vaddr), function.symbol.clone())).collect()
    }
}
