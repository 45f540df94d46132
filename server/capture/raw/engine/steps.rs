//! A wave's stitched records, on their way into the store and out of it.

use std::io;

use super::record::{Kind, Record};
use crate::capture::raw::store::{self, Chunk, Store, Writer, fold_sign, unfold_sign};
use crate::gpu::Time;

/// How many steps are read at once.
const BATCH: usize = 1024;

/// What waves spent on one row. The sums wrap, so that taking a wave out again is exact.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sums {
    pub hits: u64,
    pub latency: u64,
    pub stall: u64,
    pub idle: u64,
}

impl Sums {
    #[inline]
    pub fn add(&mut self, [hits, latency, stall, idle]: [u64; 4]) {
        self.hits = self.hits.wrapping_add(hits);
        self.latency = self.latency.wrapping_add(latency);
        self.stall = self.stall.wrapping_add(stall);
        self.idle = self.idle.wrapping_add(idle);
    }
}

/// What the steps so far leave for the next one to be told from.
#[derive(Clone, Copy, Debug)]
pub struct Position {
    row: u32,
    time: Time,
    /// The last step's end.
    pub end: Time,
    /// The latest end of any.
    horizon: Time,
}

impl Position {
    pub fn new(begin: Time) -> Self {
        Self { row: 0, time: begin, end: begin, horizon: begin }
    }

    /// Gives what the step adds to its row's sums.
    #[inline]
    pub fn pass(&mut self, row: u32, record: &Record) -> [u64; 4] {
        let idle = (record.time - self.horizon).max(0);
        *self = Self { row, time: record.time, end: record.end(), horizon: self.horizon.max(record.end()) };
        [1, record.duration.cast_unsigned(), record.stall.cast_unsigned(), idle.cast_unsigned()]
    }

    /// Writes a step, and adds it to its row's sums.
    #[inline]
    pub fn write(&mut self, row: u32, record: Record, out: &mut Writer, sums: &mut Sums) {
        // Analyses sweep through time, so a step may never lie before the one it follows.
        let duration = record.duration.max(0);
        let record =
            Record { time: record.time.max(self.time), stall: record.stall.clamp(0, duration), duration, ..record };
        out.push([
            fold_sign(i64::from(row) - i64::from(self.row)) << 4 | record.kind as u64,
            fold_sign(record.time - self.end),
            record.stall.cast_unsigned(),
            (record.duration - record.stall).cast_unsigned(),
        ]);
        sums.add(self.pass(row, &record));
    }
}

pub struct Reader<'a> {
    store: &'a Store,
    chunks: &'a [Chunk],
    bytes: Vec<u8>,
    taken: usize,
    row: u32,
    end: Time,
}

impl<'a> Reader<'a> {
    pub fn new(store: &'a Store, chunks: &'a [Chunk], begin: Time) -> Self {
        Self { store, chunks, bytes: Vec::new(), taken: 0, row: 0, end: begin }
    }

    /// Hands over the next steps, each with its row's number. It gives how many bytes they took, or 0 at the end.
    #[inline]
    pub fn next_batch(&mut self, mut take: impl FnMut(u32, Record)) -> io::Result<usize> {
        if self.taken == self.bytes.len() {
            let Some(&chunk) = self.chunks.split_off_first() else { return Ok(0) };
            self.store.read(chunk, &mut self.bytes)?;
            self.taken = 0;
        }
        let mut rest = &self.bytes[self.taken..];
        let (mut row, mut end) = (self.row, self.end);
        for _ in 0..BATCH {
            let Some([head, gap, stall, issue]) = store::next_row(&mut rest) else { break };
            let kind = Kind::from_repr(head as u8 & 15).unwrap_or(Kind::Pending);
            let record = Record::new(kind, end + unfold_sign(gap), stall.cast_signed(), issue.cast_signed());
            row = row.wrapping_add(unfold_sign(head >> 4) as u32);
            end = record.end();
            take(row, record);
        }
        (self.row, self.end) = (row, end);
        let count = self.bytes.len() - rest.len() - self.taken;
        self.taken += count;
        Ok(count)
    }
}
