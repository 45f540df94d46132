//! A capture's raw files once they are decoded, and the reading of its streams from the store.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::decode::no_room;
use super::engine::StoredWave;
use super::engine::record::Record;
use super::engine::steps::{Reader, Sums};
use super::store::{self, Chunk, Store, unfold_sign};
use crate::gpu::{Cycles, Generation, Time};
use crate::trace::{self, Batch, Job, LaunchLog, Problem, RowIndex, Sample, Step, Steps, Totals};

#[derive(Debug)]
pub struct Decoded {
    path: PathBuf,
    pub generation: Generation,
    pub(super) store: Store,
    /// Ordered by slot, then by time.
    pub waves: Vec<StoredWave>,
    /// By the rows' numbers.
    pub(super) sums: Vec<Sums>,
    /// The first rows of the listings, in the order in which waves came to them.
    pub(super) visited: Vec<u32>,
    /// Each number's row in the trace's code, unless it is the number itself.
    pub(super) rows: Vec<u32>,
    pub launch_log: Arc<LaunchLog>,
    /// These three are by shader engine.
    pub(super) markers: BTreeMap<u32, Box<[Chunk]>>,
    pub(super) counters: BTreeMap<u32, Box<[Chunk]>>,
    pub clocks: BTreeMap<u32, Vec<(Time, u64)>>,
    /// The steady clock's rate, or 0.
    pub hertz: u64,
}

pub fn size(chunks: &[Chunk]) -> u64 {
    chunks.iter().map(|chunk| u64::from(chunk.length)).sum()
}

impl Decoded {
    pub(super) fn new(path: &Path, generation: Generation, store: Store) -> Self {
        Self {
            path: path.to_owned(),
            generation,
            store,
            waves: Vec::new(),
            sums: Vec::new(),
            visited: Vec::new(),
            rows: Vec::new(),
            launch_log: Arc::default(),
            markers: BTreeMap::new(),
            counters: BTreeMap::new(),
            clocks: BTreeMap::new(),
            hertz: 0,
        }
    }

    /// Of the row with this number.
    pub fn totals(&self, row: usize) -> Totals {
        let Sums { hits, latency, stall, idle } = self.sums.get(row).copied().unwrap_or_default();
        Totals { hits, latency: Cycles(latency), stall: Cycles(stall), idle: Cycles(idle), ..Totals::default() }
    }

    /// All of a wave's records at once, each with its row's number.
    pub fn records(&self, wave: &StoredWave) -> io::Result<Vec<(u32, Record)>> {
        let mut records = Vec::new();
        let mut reader = Reader::new(&self.store, &wave.chunks, wave.begin);
        while reader.next_batch(|row, record| records.push((row, record)))? > 0 {}
        Ok(records)
    }

    pub fn open_wave<'a>(&'a self, wave: &'a StoredWave, job: &Job) -> Box<dyn Steps + 'a> {
        let reader = Reader::new(&self.store, &wave.chunks, wave.begin);
        Box::new(StoredSteps { decoded: self, wave, reader, job: job.clone() })
    }

    pub fn marker_engines(&self) -> Vec<u32> {
        self.markers.keys().copied().collect()
    }

    pub fn marker_bytes(&self) -> u64 {
        self.markers.values().map(|chunks| size(chunks)).sum()
    }

    pub fn read_markers(&self, se: u32, job: &Job, take: &mut dyn FnMut(Batch) -> bool) {
        let mut time = 0;
        let read = self.each_chunk(self.markers.get(&se), job, |mut bytes| {
            let mut records = Vec::new();
            while let Some([step, word, cu, place]) = store::next_row(&mut bytes) {
                time += unfold_sign(step);
                let (slot, simd, immediate) = ((place >> 3) as u8, place as u8 >> 1 & 3, place & 1 == 1);
                records.push(trace::Record { time, word: word as u32, cu: cu as u8, simd, slot, immediate });
            }
            take(Ok(records))
        });
        if let Err(problem) = read {
            take(Err(problem));
        }
    }

    pub fn counter_engines(&self) -> Vec<u32> {
        self.counters.keys().copied().collect()
    }

    pub fn counter_bytes(&self, se: u32) -> u64 {
        self.counters.get(&se).map_or(0, |chunks| size(chunks))
    }

    pub fn read_counters(&self, se: u32, job: &Job, take: &mut dyn FnMut(Sample)) -> Result<(), Problem> {
        let mut time = 0;
        self.each_chunk(self.counters.get(&se), job, |mut bytes| {
            while let Some(([step, cu, bank, _], values)) = store::next_row(&mut bytes).zip(store::next_row(&mut bytes))
            {
                time += unfold_sign(step);
                take(Sample { time, cu: cu as u8, bank: bank as u8, values: values.map(u64::cast_signed) });
            }
            true
        })
    }

    /// For as long as `take` is true.
    fn each_chunk(
        &self,
        chunks: Option<&impl AsRef<[Chunk]>>,
        job: &Job,
        mut take: impl FnMut(&[u8]) -> bool,
    ) -> Result<(), Problem> {
        let mut bytes = Vec::new();
        for &chunk in chunks.map_or(&[][..], AsRef::as_ref) {
            if job.is_cancelled() {
                return Err(Problem::cancelled(&self.path));
            }
            self.store.read(chunk, &mut bytes).map_err(|error| no_room(&self.path, &error))?;
            job.advance(bytes.len() as u64);
            if !take(&bytes) {
                break;
            }
        }
        Ok(())
    }
}

struct StoredSteps<'a> {
    decoded: &'a Decoded,
    wave: &'a StoredWave,
    reader: Reader<'a>,
    job: Job,
}

impl Steps for StoredSteps<'_> {
    fn begin(&self) -> Time {
        self.wave.begin
    }

    fn next_batch(&mut self, steps: &mut Vec<Step>) -> Result<bool, Problem> {
        let Decoded { path, rows, .. } = self.decoded;
        steps.clear();
        if self.job.is_cancelled() {
            return Err(Problem::cancelled(path));
        }
        let read = self.reader.next_batch(|number, record| {
            let row = rows.get(number as usize).copied().unwrap_or(number) as RowIndex;
            steps.push(Step { time: record.time, issued: record.time + record.stall, done: record.end(), row });
        });
        let bytes = read.map_err(|error| no_room(path, &error))?;
        self.job.advance(bytes as u64);
        Ok(bytes > 0)
    }

    fn cu(&self) -> u8 {
        self.wave.slot.cu
    }

    fn damaged(&self, cause: &str) -> Problem {
        Problem::garbled(&self.decoded.path, cause)
    }
}
