//! Wave files: every instruction that one wave executed, in time order.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::index::WaveFile;
use super::int_table::{Layout, Rows};
use crate::gpu::Time;
use crate::trace::{Code, Job, Problem, Row, RowIndex, Step, Steps, WaveHeader, limits};

/// The stored wait links are not read: they carry no weights, and one writer leaves them empty.
const LAYOUT: Layout = Layout { table: "instructions", unused: &["timeline", "waitcnt"] };
const HEADER_ONLY: Layout = Layout { table: "", unused: &["instructions", "timeline", "waitcnt"] };

#[derive(Clone, Copy, Debug, Deserialize)]
struct Header {
    cu: u8,
    begin: Time,
    end: Time,
    /// Required, so that a file without its table is refused.
    #[serde(rename = "instructions", deserialize_with = "IgnoredAny::deserialize")]
    _table: IgnoredAny,
}

#[derive(Deserialize)]
struct Document<T = Header> {
    wave: T,
}

/// All that reading the steps needs.
#[derive(Deserialize)]
struct Envelope {
    #[serde(rename = "instructions")]
    _rows: IgnoredAny,
    #[serde(default)]
    cu: u8,
}

/// The row of an instruction that the decoder could not resolve.
const UNRESOLVED: u32 = u32::MAX;

/// Finds rows by the ids that wave files use, which are not reliably their positions.
#[derive(Debug)]
pub struct RowIds(Vec<u32>);

impl RowIds {
    pub fn new(code: &Code) -> Self {
        // Ids count a file's rows, so a larger one is damage and must not size the table.
        let ran = |&(index, row): &(RowIndex, &Row)| code.ran(index) && (row.id as usize) < 16 * limits::INSTRUCTIONS;
        let usable = || code.rows.iter().enumerate().filter(ran);
        let mut rows = vec![UNRESOLVED; usable().map(|(_, row)| row.id as usize + 1).max().unwrap_or(0)];
        for (index, row) in usable().rev() {
            rows[row.id as usize] = index as u32;
        }
        Self(rows)
    }
}

pub struct WaveReader<'a> {
    file: &'a WaveFile,
    ids: &'a RowIds,
    rows: Option<Rows<5>>,
    batch: Vec<[i64; 5]>,
    begin: Time,
    latest: Time,
    /// How many more steps had a row than had none.
    resolved: i64,
    cu: u8,
}

impl<'a> WaveReader<'a> {
    pub fn open(file: &'a WaveFile, ids: &'a RowIds, job: &Job) -> Result<Self, Problem> {
        let (begin, _) = match file.span {
            Some(span) => checked(file, span)?,
            None => header(file).map(|header| (header.begin, header.end))?,
        };
        let rows = Some(Rows::open(&file.path, LAYOUT, job)?);
        Ok(Self { file, ids, rows, batch: Vec::new(), begin, latest: Time::MIN, resolved: 0, cu: 0 })
    }
}

impl Steps for WaveReader<'_> {
    fn begin(&self) -> Time {
        self.begin
    }

    fn damaged(&self, cause: &str) -> Problem {
        Problem::garbled(&self.file.path, cause)
    }

    fn cu(&self) -> u8 {
        self.cu
    }

    fn next_batch(&mut self, steps: &mut Vec<Step>) -> Result<bool, Problem> {
        if !self.rows.as_mut().map_or(Ok(false), |rows| rows.next_batch(&mut self.batch))? {
            steps.clear();
            if let Some(rows) = self.rows.take() {
                self.cu = rows.finish::<Document<Envelope>>()?.wave.cu;
            }
            if self.resolved < 0 {
                return Err(Problem::garbled(&self.file.path, "most of its instructions are not in code.json"));
            }
            return Ok(false);
        }
        // Two numbers are within the limit of zero if, with it added, neither has a higher bit.
        const _: () = assert!(limits::WAVE_CYCLES.count_ones() == 1);
        let (ids, origin) = (self.ids.0.as_slice(), self.begin - limits::WAVE_CYCLES);
        let (mut latest, mut bits, mut row_bits) = (self.latest, 0, 0);
        steps.resize(self.batch.len(), Step::default());
        for (step, &[time, _, stall, duration, id]) in steps.iter_mut().zip(&self.batch) {
            bits |= time.wrapping_sub(origin) | duration.wrapping_add(limits::WAVE_CYCLES);
            // Consumers sweep through time, so a step may never lie before the one it follows.
            latest = latest.max(time);
            let duration = duration.max(0);
            let issued = latest.wrapping_add(stall.max(0).min(duration));
            let row =
                usize::try_from(id.cast_unsigned()).ok().and_then(|id| ids.get(id)).map_or(UNRESOLVED, |&row| row);
            row_bits |= row;
            *step = Step { time: latest, issued, done: latest.wrapping_add(duration), row: row as RowIndex };
        }
        if !(0..2 * limits::WAVE_CYCLES).contains(&bits) {
            steps.clear();
            return Err(Problem::too_large(&self.file.path, "cycles in a wave", limits::WAVE_CYCLES as u64));
        }
        if row_bits == UNRESOLVED {
            steps.retain(|step| step.row != UNRESOLVED as RowIndex);
        }
        self.latest = latest;
        self.resolved += 2 * steps.len() as i64 - self.batch.len() as i64;
        Ok(true)
    }
}

/// Reads past the instructions without parsing them. The index's times go before the file's own.
pub fn header(file: &WaveFile) -> Result<WaveHeader, Problem> {
    let header = Rows::<5>::open(&file.path, HEADER_ONLY, &Job::default())?.finish::<Document>()?.wave;
    let (begin, end) = checked(file, file.span.unwrap_or((header.begin, header.end)))?;
    Ok(WaveHeader { cu: header.cu, begin, end })
}

fn checked(file: &WaveFile, (begin, end): (Time, Time)) -> Result<(Time, Time), Problem> {
    if begin.unsigned_abs().max(end.unsigned_abs()) > limits::COUNT {
        return Err(Problem::garbled(&file.path, "the wave's times are out of range"));
    }
    Ok((begin, end))
}
