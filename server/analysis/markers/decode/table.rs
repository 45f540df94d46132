//! What each word means to the waves of one kernel.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::code::{self, Write};
use crate::gpu::AccessKind;
use crate::program::funcmap::{Funcmap, Marker, MarkerKind, Packing};
use crate::trace::{Record, Row, limits};

/// Bit 0 of a word leaves the current scope.
pub const EXIT: u32 = 1;
/// Bit 1 enters one. The id follows these two.
pub const ENTER: u32 = 2;

/// A marker as a word names it.
#[derive(Clone, Copy, Debug)]
pub struct Mark<'a> {
    pub id: u32,
    /// `None` for a numeric marker.
    pub row: Option<&'a Marker>,
}

impl<'a> Mark<'a> {
    /// Tells the markers of one kernel apart. A numeric one can share its id with a named one.
    pub fn key(self) -> u32 {
        (self.id << 1) | u32::from(self.row.is_none())
    }

    /// Mangled for a function, and `#7` for a numeric marker.
    pub fn name(self) -> Cow<'a, str> {
        self.row.map_or_else(|| format!("#{}", self.id).into(), |row| Cow::Borrowed(&*row.name))
    }
}

/// What follows a point's word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Payload {
    None,
    Data(usize),
    Block(AccessKind, usize),
    /// Of unknown length, so nothing after it can be read.
    Unframed,
}

#[derive(Debug, Default)]
pub struct WordTable {
    /// By ascending id.
    rows: Vec<(Marker, Payload)>,
    pub packing: Option<Packing>,
    /// The ids that the instructions write, ascending. `None` when any id may be a numeric marker.
    written: Option<Vec<u32>>,
    unframed: Vec<u32>,
}

/// What is known of a code object besides its funcmap.
#[derive(Clone, Copy, Default)]
pub struct ObjectCode<'a> {
    pub rows: &'a [Row],
    /// Those of the code object.
    pub writes: &'a [Write],
    /// Lanes in a block, going by the GPU's generation.
    pub lanes: Option<u32>,
}

impl WordTable {
    /// For the kernels of one module, or for a kernel that no module names.
    pub fn new(funcmap: &Funcmap, module: Option<usize>, object: ObjectCode<'_>) -> Self {
        let own = module.and_then(|module| funcmap.modules.get(module));
        let clashes = funcmap.clashes();
        let agreed = funcmap.markers().filter(|marker| clashes.binary_search(&marker.id).is_err());
        let markers = agreed.chain(own.into_iter().flat_map(|module| module.markers.values()));
        let markers: BTreeMap<u32, &Marker> = markers.map(|marker| (marker.id, marker)).collect();

        let lanes = own.into_iter().chain(&funcmap.modules).find_map(|module| module.wave_size).or(object.lanes);
        let mut packing = own.or(funcmap.modules.first()).and_then(|module| module.packing);
        let mut counts = BTreeMap::new();
        if !funcmap.complete {
            packing = packing.or_else(|| code::packing(object.rows, object.writes));
            counts = code::payload_counts(object.rows, object.writes);
        }
        let payload = |marker: &Marker| {
            let count = marker.payload.map(|count| count as usize);
            let payload = match AccessKind::from_marker(&marker.name) {
                _ if marker.kind != MarkerKind::Point => Payload::None,
                Some(kind) => count
                    .filter(|&count| count > 0)
                    .or(lanes.map(|lanes| kind.payload_words(lanes as usize)))
                    .map_or(Payload::Unframed, |count| Payload::Block(kind, count)),
                None if marker.is_built_in() && count.is_none() && marker.name.starts_with("addr") => Payload::Unframed,
                None => match count.or(counts.get(&marker.id).copied().filter(|_| !marker.is_built_in())) {
                    None | Some(0) => Payload::None,
                    Some(count) => Payload::Data(count),
                },
            };
            if payload.words() > limits::PAYLOAD_WORDS { Payload::Unframed } else { payload }
        };
        let rows = markers.into_values().map(|marker| (marker.clone(), payload(marker))).collect();
        let table = Self { rows, packing, ..Self::default() };
        Self { written: table.ids_of(object.writes), ..table }
    }

    /// `None` when an id is computed at run time.
    fn ids_of(&self, writes: &[Write]) -> Option<Vec<u32>> {
        let mut ids = Vec::new();
        let mut writes = writes.iter();
        while let Some(write) = writes.next() {
            let Some(word) = write.word else {
                // Beside address blocks, this is more likely a part of one that was not recognised.
                self.rows.iter().find(|(_, payload)| matches!(payload, Payload::Block(..)))?;
                continue;
            };
            ids.push(word >> 2);
            if let (Payload::Data(count), 0) = (self.mark(word).1, word & EXIT) {
                writes.nth(count - 1);
            }
        }
        ids.sort_unstable();
        Some(ids)
    }

    /// Without any funcmap, the instructions still tell which ids begin an address block.
    pub fn plain(unframed: Vec<u32>) -> Self {
        Self { unframed, ..Self::default() }
    }

    pub fn has_unnamed_blocks(&self) -> bool {
        !self.unframed.is_empty()
    }

    /// For a wave whose code object is unknown although the capture has funcmaps.
    pub fn unknown() -> Self {
        Self { written: Some(Vec::new()), ..Self::default() }
    }

    #[inline]
    fn row(&self, id: u32) -> Option<&(Marker, Payload)> {
        // The plugin counts from 1 without gaps.
        let direct = self.rows.get((id as usize).wrapping_sub(1)).filter(|row| row.0.id == id);
        direct.or_else(|| self.rows.binary_search_by_key(&id, |row| row.0.id).ok().map(|index| &self.rows[index]))
    }

    /// The marker that a word without its clock enters or points at. A row of the other kind only
    /// shares its id with a numeric marker.
    #[inline]
    pub fn mark(&self, word: u32) -> (Mark<'_>, Payload) {
        let id = word >> 2;
        match self.row(id).filter(|(row, _)| (row.kind == MarkerKind::Point) == (word & ENTER == 0)) {
            Some((row, payload)) => (Mark { id, row: Some(row) }, *payload),
            None if self.unframed.contains(&id) => (Mark { id, row: None }, Payload::Unframed),
            None => (Mark { id, row: None }, Payload::None),
        }
    }

    /// Whether a numeric marker of this id is plausible.
    pub fn expects(&self, id: u32) -> bool {
        self.written.as_ref().is_none_or(|written| written.binary_search(&id).is_ok())
    }

    /// The word without its clock, if it has one. Numeric enters and points have none.
    #[inline]
    pub fn unpack(&self, record: &Record) -> Option<(u32, Packing)> {
        let packing = self.packing.filter(|_| !record.immediate)?;
        let word = record.word & (u32::MAX >> packing.bits());
        (word == EXIT || self.row(word >> 2).is_some()).then_some((word, packing))
    }
}

impl Payload {
    pub fn words(self) -> usize {
        match self {
            Self::Data(count) | Self::Block(_, count) => count,
            Self::None | Self::Unframed => 0,
        }
    }
}
