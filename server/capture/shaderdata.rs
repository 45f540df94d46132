//! `shaderdata_*.json`: the words that waves wrote with `s_ttracedata`, interleaved.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, SyncSender};
use std::thread;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::rows::{Layout, Rows};
use super::{Job, Problem, limits};
use crate::gpu::Time;

const LAYOUT: Layout = Layout { table: "records", unused: &[] };
/// Parsing costs several times more than decoding, so two files are parsed at once.
const READERS: usize = 2;
/// How far a reader runs ahead. A batch is at most about 150 kB.
const BATCHES_AHEAD: usize = 128;

/// One word. Its shader engine is that of its file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Record {
    pub time: Time,
    pub word: u32,
    pub cu: u8,
    pub simd: u8,
    pub slot: u8,
    /// Written by `s_ttracedata_imm`, whose eight bits hold no clock.
    pub immediate: bool,
}

/// The next part of a stream, or the reason why a part is missing here.
pub type Batch = Result<Vec<Record>, Problem>;

/// Streams one shader engine's files in order, without the trap handler's words. Parsing runs on
/// other threads, and `take` on this one, until it returns false.
pub fn read(files: &[PathBuf], job: &Job, mut take: impl FnMut(Batch) -> bool) {
    thread::scope(|scope| {
        let start = |first: usize| {
            let (sender, receiver) = mpsc::sync_channel(BATCHES_AHEAD);
            scope.spawn(move || files[first..].iter().step_by(READERS).try_for_each(|path| send(path, job, &sender)));
            receiver
        };
        let readers: Vec<_> = (0..READERS.min(files.len())).map(start).collect();
        for reader in readers.iter().cycle().take(files.len()) {
            while let Ok(Some(batch)) = reader.recv() {
                if !take(batch) {
                    return;
                }
            }
        }
    });
}

/// Sends a file's batches and then `None`. Gives `None` itself once nobody listens.
fn send(path: &Path, job: &Job, sender: &SyncSender<Option<Batch>>) -> Option<()> {
    if let Err(problem) = parse(path, job, |records| sender.send(Some(Ok(records))).is_ok()) {
        sender.send(Some(Err(problem))).ok()?;
    }
    sender.send(None).ok()
}

fn parse(path: &Path, job: &Job, mut take: impl FnMut(Vec<Record>) -> bool) -> Result<(), Problem> {
    const TRAP: i64 = 2;
    let mut rows = Rows::<6>::open(path, LAYOUT, job)?;
    let mut batch = Vec::new();
    loop {
        let more = rows.next_batch(&mut batch);
        let mut records = Vec::with_capacity(batch.len());
        let sound =
            batch.iter().filter(|row| row[5] & TRAP == 0).all(|row| record(row).map(|it| records.push(it)).is_some());
        if !take(records) {
            return Ok(());
        }
        if !sound {
            return Err(Problem::garbled(path, "a record's numbers are out of range"));
        }
        if !more? {
            return rows.finish::<Document>()?.check(path);
        }
    }
}

#[inline]
fn record(&[time, word, cu, simd, slot, flags]: &[i64; 6]) -> Option<Record> {
    let small = |value: i64| u8::try_from(value).ok();
    (time.unsigned_abs() <= limits::COUNT).then_some(Record {
        time,
        word: u32::try_from(word).ok()?,
        cu: small(cu)?,
        simd: small(simd)?,
        slot: small(slot)?,
        immediate: flags & 1 == 1,
    })
}

#[derive(Deserialize)]
struct Document {
    records_schema: Option<Vec<String>>,
    /// Required, so that a file without its table is refused.
    #[serde(rename = "records", deserialize_with = "IgnoredAny::deserialize")]
    _table: IgnoredAny,
}

impl Document {
    fn check(self, path: &Path) -> Result<(), Problem> {
        let names = self.records_schema.unwrap_or_default();
        match names.iter().zip(["time", "value", "cu", "simd"]).find(|(name, known)| name != known) {
            None => Ok(()),
            Some((name, known)) => Err(Problem::garbled(path, format!("{name:?} stands where {known:?} is expected"))),
        }
    }
}
