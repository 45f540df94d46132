//! Gives a wave's records their instructions, by walking the code from an address that the trace states.
//!
//! Each record must be of a kind that its instruction sends. At the first that is not, the walk stops for good: one
//! skipped instruction would move every later record onto a wrong one.

use std::ops::Range;

use super::listing::{Listing, NOWHERE, Place};
use super::record::{Kind, Record};
use super::steps::{Position, Sums};
use crate::capture::raw::store::Writer;
use crate::gpu::{Generation, Time, Traced};
use crate::trace::Problem;

/// How many records beyond the current one the walk may look at.
pub const LOOKAHEAD: usize = 16;

/// Why a wave was not followed to its end.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stop {
    /// The file ends first, or packets were lost. The launches tell of both.
    Cut,
    /// The records contradict the code at this place, so that even those before it may be of other code.
    Misfit(Place),
    /// The code object cannot be had.
    NoCode(Problem),
    /// It starts in no known code, at this place if the address lies in a code object.
    UnknownStart(Option<Place>),
    /// It jumps from here to no known code.
    LeftCode(Place),
    UnknownInstruction(Place),
    /// A trap or a context save took it elsewhere.
    Suspended,
    TooLong,
}

/// How a GPU reports instructions, and how its records are to be given.
#[derive(Clone, Copy)]
pub struct Rules {
    /// By [`Traced`]: a bit for each [`Kind`] that needs no more than a step to the next row.
    plain: [u16; 16],
    is_gfx9: bool,
    /// `s_barrier_wait` may send nothing.
    pub has_silent_barriers: bool,
    /// Follow AMD's newer decoders, which give a gfx9 barrier two records and `s_endpgm` only its issue.
    pub splits_barriers: bool,
}

const fn bit(kind: Kind) -> u16 {
    1 << kind as u8
}

const INTERNAL: u16 = bit(Kind::Internal) | bit(Kind::Message);

impl Rules {
    pub fn new(generation: Generation) -> Self {
        let is_gfx9 = generation == Generation::Gfx9;
        // RDNA skips vector instructions that have no active lane, and reports them as internal.
        let skipped = if is_gfx9 { 0 } else { bit(Kind::Internal) };
        let memory = bit(Kind::VectorMemory) | bit(Kind::Flat) | skipped;
        let mut plain = [0; 16];
        for (traced, kinds) in [
            (Traced::Branch, bit(Kind::NotTaken)),
            (Traced::Internal, INTERNAL),
            (Traced::Barrier, if is_gfx9 { bit(Kind::Internal) } else { INTERNAL }),
            (Traced::Control, bit(Kind::Scalar) | INTERNAL),
            (Traced::Scalar, bit(Kind::Scalar)),
            (Traced::ScalarMemory, bit(Kind::ScalarMemory)),
            (Traced::Vector, bit(Kind::Vector) | skipped),
            (Traced::RayTracing, bit(Kind::RayTracing) | bit(Kind::Lds) | skipped),
            (Traced::Lds, bit(Kind::Lds) | skipped),
            (Traced::Flat, bit(Kind::Flat) | skipped),
            (Traced::VectorMemory, memory),
        ] {
            plain[traced as usize] = kinds;
        }
        Self { plain, is_gfx9, has_silent_barriers: false, splits_barriers: false }
    }

    #[inline]
    fn is_plain(&self, traced: Traced, kind: Kind) -> bool {
        self.plain[traced as usize] & bit(kind) != 0
    }
}

/// One wave's way through the code.
#[derive(Debug)]
pub struct Walk {
    /// The next instruction.
    pub row: u32,
    /// The last one that was passed.
    pub last: u32,
    pub has_ended: bool,
    pub position: Position,
    pub out: Writer,
}

/// Records, and the code that they ran.
pub struct Stretch<'a> {
    pub listing: &'a Listing,
    pub rules: &'a Rules,
    /// The later ones are for looking ahead.
    pub records: &'a [Record],
    /// The wave's end, once it is known.
    pub end: Option<Time>,
}

impl Walk {
    pub fn new(begin: Time) -> Self {
        Self { row: NOWHERE, last: 0, has_ended: false, position: Position::new(begin), out: Writer::default() }
    }

    /// Stitches the records in `range`, and gives the index of the next. `sums` are by row of the listing.
    pub fn stitch(&mut self, stretch: &Stretch<'_>, range: Range<usize>, sums: &mut [Sums]) -> Result<usize, Stop> {
        let Stretch { listing, rules, records, .. } = *stretch;
        let mut index = range.start;
        while index < range.end {
            // Locals stay in registers.
            let (mut row, mut last, mut position) = (self.row, self.last, self.position);
            for record in &records[index..range.end] {
                let Some(at) = listing.rows.get(row as usize).filter(|at| rules.is_plain(at.traced, record.kind))
                else {
                    break;
                };
                position.write(listing.first + row, *record, &mut self.out, &mut sums[row as usize]);
                (last, row) = (row, at.next);
                index += 1;
            }
            (self.row, self.last, self.position) = (row, last, position);
            if index < range.end {
                index += self.special(stretch, index, sums)?;
            }
        }
        Ok(index)
    }

    /// Passes one instruction, and gives how many records it took.
    fn special(&mut self, stretch: &Stretch<'_>, index: usize, sums: &mut [Sums]) -> Result<usize, Stop> {
        let Stretch { listing, rules, records, end } = *stretch;
        let Some(at) = listing.rows.get(self.row as usize) else {
            let (place, last) = (listing.places[self.last as usize], listing.rows[self.last as usize]);
            let has_jumped = last.is_indirect || last.traced == Traced::Branch;
            return Err(if has_jumped { Stop::LeftCode(place) } else { Stop::Misfit(place) });
        };
        let (record, following) = (records[index], records.get(index + 1));
        let before = self.position.end;
        let is_internal = bit(record.kind) & INTERNAL != 0;
        let mut next = at.next;
        let (step, taken) = match at.traced {
            Traced::Silent => (None, 0),
            Traced::Branch if record.kind == Kind::Taken => {
                next = at.target;
                (Some(record), 1)
            }
            Traced::Barrier if record.kind == Kind::Message => match following {
                Some(exit) if exit.kind == Kind::Internal && rules.splits_barriers => {
                    self.write(listing, record, sums);
                    (Some(*exit), 2)
                }
                Some(exit) if exit.kind == Kind::Internal => {
                    (Some(Record::new(Kind::Internal, record.time, exit.end() - record.time, 0)), 2)
                }
                _ => (Some(record), 1),
            },
            Traced::BarrierWait if rules.has_silent_barriers && self.is_silent(stretch, index) => {
                (Some(Record::new(Kind::Internal, before, 0, (record.time - before).max(0))), 0)
            }
            Traced::BarrierWait if is_internal => (Some(record), 1),
            Traced::End if is_internal => {
                self.has_ended = true;
                let with_wait = Record { time: before, duration: record.time + record.stall + 4 - before, ..record };
                (Some(if rules.is_gfx9 && !rules.splits_barriers { with_wait } else { record }), 1)
            }
            Traced::ScaledMatrix if record.kind == Kind::Vector => {
                let after = following.map(|next| next.time).or(end).unwrap_or(record.end());
                (Some(with_scale_load(record, before, after)), 1)
            }
            Traced::Unknown => return Err(Stop::UnknownInstruction(listing.places[self.row as usize])),
            _ => return Err(Stop::Misfit(listing.places[self.row as usize])),
        };
        if let Some(step) = step {
            self.write(listing, step, sums);
        }
        (self.last, self.row) = (self.row, next);
        Ok(taken)
    }

    fn write(&mut self, listing: &Listing, record: Record, sums: &mut [Sums]) {
        self.position.write(listing.first + self.row, record, &mut self.out, &mut sums[self.row as usize]);
    }

    /// Whether the records from `index` on fit the code after a barrier's wait better if it sent nothing.
    fn is_silent(&self, stretch: &Stretch<'_>, index: usize) -> bool {
        let next = stretch.listing.rows[self.row as usize].next;
        let ahead = &stretch.records[index..stretch.records.len().min(index + LOOKAHEAD)];
        ahead[0].kind != Kind::Internal || fitting(stretch, next, ahead) > fitting(stretch, next, &ahead[1..])
    }
}

/// How many of the records fit the code from `row` on.
fn fitting(stretch: &Stretch<'_>, mut row: u32, records: &[Record]) -> usize {
    let mut count = 0;
    while let (Some(at), Some(record)) = (stretch.listing.rows.get(row as usize), records.get(count)) {
        row = at.next;
        match at.traced {
            Traced::Silent => continue,
            Traced::BarrierWait if record.kind != Kind::Internal => continue,
            Traced::Branch if record.kind == Kind::Taken => row = at.target,
            Traced::BarrierWait | Traced::End if bit(record.kind) & INTERNAL != 0 => {}
            traced if stretch.rules.is_plain(traced, record.kind) => {}
            _ => break,
        }
        count += 1;
    }
    count
}

/// Widens a scaled matrix instruction by the load of its scales, as far as its neighbours leave room.
fn with_scale_load(record: Record, before: Time, after: Time) -> Record {
    let mut wider = Record { duration: record.duration + 4, ..record };
    if record.time > before {
        wider.time -= 4;
        if wider.end() < after {
            wider.duration += 4;
        }
    } else if wider.end() > after {
        return record;
    }
    wider
}
