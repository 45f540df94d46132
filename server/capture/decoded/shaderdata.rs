//! `shaderdata_*.json`: the words that waves wrote with `s_ttracedata`, interleaved.

use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, SyncSender};
use std::thread;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::int_table::{Layout, Rows};
use crate::trace::{Batch, Job, Problem, Record, limits};

const LAYOUT: Layout = Layout { table: "records", unused: &[] };
/// Parsing costs more than decoding, so two files are parsed at once.
const READERS: usize = 2;
/// Enough records that handing them to another thread costs little.
const BATCH: usize = 8192;
/// How far a reader runs ahead.
const BATCHES_AHEAD: usize = 16;
const TRAP: i64 = 2;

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
    let mut rows = Rows::<6>::open(path, LAYOUT, job)?;
    let mut batch = Vec::new();
    let mut records = Vec::new();
    loop {
        let more = rows.next_batch(&mut batch).and_then(|more| match convert(&batch, &mut records) {
            true => Ok(more),
            false => Err(Problem::garbled(path, "a record's numbers are out of range")),
        });
        let goes_on = matches!(more, Ok(true));
        if (!goes_on || records.len() + 2 * batch.len() > BATCH) && !take(std::mem::take(&mut records)) {
            return Ok(());
        }
        if !more? {
            return rows.finish::<Document>()?.check(path);
        }
    }
}

/// Appends the rows up to the first that is out of range, and is false if there is one.
fn convert(rows: &[[i64; 6]], records: &mut Vec<Record>) -> bool {
    let record = |&[time, word, cu, simd, slot, flags]: &[i64; 6]| Record {
        time,
        word: word as u32,
        cu: cu as u8,
        simd: simd as u8,
        slot: slot as u8,
        immediate: flags & 1 == 1,
    };
    let fits = |&[time, word, cu, simd, slot, _]: &[i64; 6]| {
        time.unsigned_abs() <= limits::COUNT && (word >> 32) | ((cu | simd | slot) >> 8) == 0
    };
    records.reserve(BATCH.saturating_sub(records.len()));
    // All rows are nearly always in range, which the bits that any of them has can show at once.
    let mut bits = [0; 6];
    for row in rows {
        for (bits, cell) in bits.iter_mut().zip(row) {
            *bits |= cell;
        }
    }
    if bits[0] >= 0 && bits[5] & TRAP == 0 && fits(&bits) {
        records.extend(rows.iter().map(record));
        return true;
    }
    let own = rows.iter().filter(|row| row[5] & TRAP == 0);
    records.extend(own.clone().take_while(|row| fits(row)).map(record));
    own.into_iter().all(fits)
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
