//! What one shader engine's tokens add up to, in terms that all generations share.
//!
//! A generation's reader times each traced wave's records, and has them stitched here in batches as they become
//! final. So memory follows the live waves and the launches, and not the instructions executed.

pub mod listing;
pub mod record;
pub mod steps;
pub mod stitch;
pub mod stops;

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use self::listing::{CodeSource, Listing, Place};
use self::record::Record;
use self::steps::Sums;
use self::stitch::{LOOKAHEAD, Rules, Stop, Stretch, Walk};
use super::launch::Starts;
use super::store::{Chunk, Store, Writer, fold_sign};
use super::tokens::event::Queue;
use crate::gpu::Time;
use crate::trace::{self, Sample, Slot, WaveLaunch, limits};

/// A wave's records are stitched when it has this many.
pub const BATCH: usize = 192;
/// No wave waits this many records for a token that completes an earlier one.
const MOST_RECORDS: usize = 4096;

/// A traced wave that is running.
pub struct Wave {
    slot: Slot,
    begin: Time,
    /// Those that are not stitched yet.
    pub records: Vec<Record>,
    /// How many came before them.
    stitched: usize,
    anchors: VecDeque<Anchor>,
    entry: Option<Place>,
    listing: Option<Arc<Listing>>,
    walk: Walk,
    stop: Option<Stop>,
}

/// Says that a record is at a GPU address. A jump opens one, and a later token fills in the address.
struct Anchor {
    record: usize,
    address: Option<u64>,
}

/// A traced wave that is over.
#[derive(Debug)]
pub struct StoredWave {
    pub slot: Slot,
    pub begin: Time,
    pub end: Time,
    pub entry: Option<Place>,
    pub chunks: Box<[Chunk]>,
    pub stop: Option<Stop>,
    /// Packets were lost before it began, so the address at which it starts may be stale.
    pub follows_loss: bool,
}

/// What is left of a file.
#[derive(Default)]
pub struct Findings {
    pub waves: Vec<StoredWave>,
    /// By the rows' numbers.
    pub sums: Vec<Sums>,
    /// The first rows of the listings, in the order in which waves came to them.
    pub visited: Vec<u32>,
    /// Their kernels are indexes into `entries`.
    pub launches: Vec<WaveLaunch>,
    pub entries: Vec<Option<Place>>,
    pub losses: Vec<Time>,
    pub context_saves: Vec<Time>,
    pub markers: Box<[Chunk]>,
    pub counters: Box<[Chunk]>,
    /// Times, each with the steady clock's count.
    pub clock: Vec<(Time, u64)>,
    pub hertz: u64,
}

pub struct Engine<'a> {
    pub se: u32,
    pub rules: Rules,
    pub found: Findings,
    source: &'a dyn CodeSource,
    store: &'a Store,
    pub registers: Starts,
    /// Each distinct start's index among the entries, by its GPU address and the code that lay there.
    starts: FxHashMap<(u64, Option<Place>), u32>,
    /// The launch that holds each slot.
    running: FxHashMap<Slot, usize>,
    listings: FxHashMap<Place, Result<Option<Arc<Listing>>, trace::Problem>>,
    markers: (Writer, Time),
    counters: (Writer, Time),
}

impl Wave {
    /// The record after `index` follows a jump, whose target is yet to come.
    pub fn open_anchor(&mut self, index: usize) {
        if self.stop.is_none() {
            self.anchors.push_back(Anchor { record: self.stitched + index + 1, address: None });
        }
    }

    pub fn take_address(&mut self, address: u64) {
        let empty = self.anchors.iter_mut().rev().take_while(|anchor| anchor.address.is_none()).last();
        if let Some(anchor) = empty {
            anchor.address = Some(address);
        } else if self.stop.is_none() {
            let record = self.stitched + self.records.len();
            self.anchors.retain(|anchor| anchor.record != record);
            self.anchors.push_back(Anchor { record, address: Some(address) });
        }
    }

    pub fn awaits_address(&self) -> bool {
        self.anchors.back().is_some_and(|anchor| anchor.address.is_none())
    }
}

impl<'a> Engine<'a> {
    pub fn new(se: u32, rules: Rules, source: &'a dyn CodeSource, store: &'a Store) -> Self {
        Self {
            se,
            rules,
            found: Findings::default(),
            source,
            store,
            registers: Starts::default(),
            starts: FxHashMap::default(),
            running: FxHashMap::default(),
            listings: FxHashMap::default(),
            markers: Default::default(),
            counters: Default::default(),
        }
    }

    pub fn is_full(&self) -> bool {
        self.found.launches.len() >= limits::LAUNCHES
    }

    /// Notes a launch on any CU, and gives the address at which the wave starts.
    pub fn launch(&mut self, slot: Slot, queue: Queue, time: Time) -> u64 {
        let address = self.registers.address(queue);
        let count = self.starts.len() as u32;
        let kernel = *self.starts.entry((address, self.registers.objects.locate(address))).or_insert(count);
        let launches = &mut self.found.launches;
        self.running.entry(slot).or_insert_with(|| {
            launches.push(WaveLaunch { slot, begin: time, end: None, kernel });
            launches.len() - 1
        });
        address
    }

    pub fn end_launch(&mut self, slot: Slot, time: Time) {
        if let Some(index) = self.running.remove(&slot) {
            self.found.launches[index].end = Some(time);
        }
    }

    /// The reader must close its waves too: a single lost token would shift all their later records.
    pub fn lose_packets(&mut self, time: Time) {
        note(&mut self.found.losses, time);
        // An end that comes now can be that of a wave whose start was lost.
        self.running.clear();
    }

    pub fn save_context(&mut self, time: Time) {
        note(&mut self.found.context_saves, time);
    }

    pub fn add_marker(&mut self, marker: trace::Record) {
        let (out, last) = &mut self.markers;
        let place = u64::from(marker.slot) << 3 | u64::from(marker.simd) << 1 | u64::from(marker.immediate);
        out.push([fold_sign(marker.time - *last), marker.word.into(), marker.cu.into(), place]);
        out.hand_over(self.store);
        *last = marker.time;
    }

    pub fn add_sample(&mut self, sample: Sample) {
        let (out, last) = &mut self.counters;
        out.push([fold_sign(sample.time - *last), sample.cu.into(), sample.bank.into(), 0]);
        out.push(sample.values.map(i64::cast_unsigned));
        out.hand_over(self.store);
        *last = sample.time;
    }

    pub fn add_clock(&mut self, time: Time, ticks: u64) {
        // The first and the last pair matter most.
        self.found.clock.truncate(limits::EVENTS - 1);
        self.found.clock.push((time, ticks));
    }

    pub fn open(&self, slot: Slot, begin: Time, address: u64) -> Wave {
        Wave {
            slot,
            begin,
            records: Vec::new(),
            stitched: 0,
            anchors: [Anchor { record: 0, address: Some(address) }].into(),
            entry: None,
            listing: None,
            walk: Walk::new(begin),
            stop: None,
        }
    }

    /// Stitches and drops most of a wave's first `settled` records, which no token can change. It gives their number,
    /// or `None` if the wave must be closed because they never settle.
    pub fn advance(&mut self, wave: &mut Wave, settled: usize) -> Option<usize> {
        let mut count = settled.saturating_sub(LOOKAHEAD);
        let is_crowded = wave.records.len() >= MOST_RECORDS;
        if let Some(empty) = wave.anchors.iter().find(|anchor| anchor.address.is_none()).filter(|_| !is_crowded) {
            count = count.min(empty.record.saturating_sub(wave.stitched));
        }
        count = self.stitch(wave, count, settled, None);
        wave.records.drain(..count);
        wave.stitched += count;
        (wave.records.len() < MOST_RECORDS).then_some(count)
    }

    /// `ending` is the time of the wave's end token, or why there is none. Records from `settled` on are dropped.
    pub fn close(&mut self, mut wave: Wave, settled: usize, ending: Result<Time, Stop>) {
        // Without detail, a trace holds only the launches.
        if wave.stitched + settled == 0 {
            return;
        }
        self.stitch(&mut wave, settled, settled, ending.as_ref().ok().copied());
        let Wave { slot, begin, entry, listing, walk, stop, .. } = wave;
        let last = || listing.map(|listing| listing.places[walk.last as usize]);
        let stop = stop.or_else(|| match ending.clone() {
            _ if walk.has_ended => None,
            Ok(_) => last().map(Stop::Misfit),
            Err(stop) => Some(stop),
        });
        let end = ending.ok().filter(|_| stop.is_none()).unwrap_or(walk.position.end).max(begin);
        let follows_loss = self.found.losses.first().is_some_and(|&loss| loss <= begin);
        let chunks = walk.out.finish(self.store);
        self.found.waves.push(StoredWave { slot, begin, end, entry, chunks, stop, follows_loss });
    }

    /// Gives how many records were used up, which is `count` or one more.
    fn stitch(&mut self, wave: &mut Wave, count: usize, settled: usize, end: Option<Time>) -> usize {
        if wave.stop.is_none() {
            match self.follow(wave, count, settled, end) {
                Ok(used) => return used,
                Err(stop) => wave.stop = Some(stop),
            }
            wave.anchors.clear();
        }
        count
    }

    fn follow(&mut self, wave: &mut Wave, count: usize, settled: usize, end: Option<Time>) -> Result<usize, Stop> {
        let is_near = |time: Time| time.abs_diff(wave.begin) < limits::WAVE_CYCLES as u64;
        if !wave.records[..settled].iter().all(|it| is_near(it.time) & is_near(it.end())) || !end.is_none_or(is_near) {
            return Err(Stop::TooLong);
        }
        let mut index = 0;
        while index < count {
            while !wave.walk.has_ended
                && wave.anchors.front().is_some_and(|anchor| anchor.record <= wave.stitched + index)
            {
                if let Some(Anchor { address: Some(address), .. }) = wave.anchors.pop_front() {
                    self.go_to(wave, address)?;
                }
            }
            let next = wave.anchors.front().filter(|_| !wave.walk.has_ended);
            let until = next.map_or(count, |anchor| count.min(anchor.record - wave.stitched));
            let listing = wave.listing.as_deref().ok_or(Stop::UnknownStart(None))?;
            let stretch = Stretch { listing, rules: &self.rules, records: &wave.records[..settled], end };
            index = wave.walk.stitch(&stretch, index..until, &mut self.found.sums[listing.first as usize..])?;
        }
        wave.walk.out.hand_over(self.store);
        Ok(index)
    }

    fn go_to(&mut self, wave: &mut Wave, address: u64) -> Result<(), Stop> {
        let place = self.registers.objects.locate_or_guess(address, self.source);
        let nowhere = match &wave.listing {
            Some(listing) => Stop::LeftCode(listing.places[wave.walk.last as usize]),
            None => Stop::UnknownStart(place),
        };
        let place = place.ok_or_else(|| nowhere.clone())?;
        wave.entry.get_or_insert(place);
        let listing = self.listings.entry(place).or_insert_with(|| {
            let listing = self.source.listing(place)?;
            if let Some(listing) = listing.as_ref().filter(|listing| !self.found.visited.contains(&listing.first)) {
                self.found.visited.push(listing.first);
                let rows = self.found.sums.len().max(listing.first as usize + listing.rows.len());
                self.found.sums.resize(rows, Sums::default());
            }
            Ok(listing)
        });
        let listing = listing.clone().map_err(Stop::NoCode)?.ok_or_else(|| nowhere.clone())?;
        let row = listing.row_at(place).ok_or(nowhere)?;
        (wave.walk.row, wave.walk.last, wave.listing) = (row, row, Some(listing));
        Ok(())
    }

    pub fn finish(mut self) -> Findings {
        let mut starts: Vec<_> = self.starts.into_iter().collect();
        starts.sort_unstable_by_key(|&(_, index)| index);
        // Code that was loaded before the trace began can be announced after its first waves.
        let locate = |((address, place), _): ((u64, Option<Place>), u32)| {
            place.or_else(|| self.registers.objects.locate_or_guess(address, self.source))
        };
        Findings {
            entries: starts.into_iter().map(locate).collect(),
            markers: self.markers.0.finish(self.store),
            counters: self.counters.0.finish(self.store),
            hertz: self.registers.objects.hertz,
            ..self.found
        }
    }
}

fn note(times: &mut Vec<Time>, time: Time) {
    if times.len() < limits::EVENTS {
        times.push(time);
    }
}
