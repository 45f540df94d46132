//! Streams the one big table of integers in a JSON file: a wave's instructions, or marker words.
//!
//! These tables are nearly all of a capture's bytes, and serde_json is several times too slow for
//! them. Plain rows are scanned here. An odd row, and everything around the table, goes to
//! serde_json, which has the last word on what is valid.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod plain;

use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

use self::plain::is_space;
use crate::capture::file;
use crate::trace::{Job, Problem, limits};

const BUFFER_BYTES: usize = 4 * limits::ROW_BYTES;
/// The text of one batch. Its rows are then still in the nearest cache when they are used.
const BATCH_BYTES: usize = 8 * 1024;

/// Where a file keeps its table.
#[derive(Clone, Copy)]
pub struct Layout {
    /// The table's key, at any depth, or [`Self::NUMBERED`].
    pub table: &'static str,
    /// The keys of other big arrays, which are passed over unread.
    pub unused: &'static [&'static str],
}

impl Layout {
    /// There are several tables: each array of rows that has a number for its key, in the outermost object.
    pub const NUMBERED: &str = "#";
}

/// Reads the first `N` columns of each row, in memory that does not grow with the file.
pub struct Rows<const N: usize, R = file::UncheckedText> {
    input: R,
    path: PathBuf,
    layout: Layout,
    job: Job,
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    exhausted: bool,
    state: State,
    /// The document without its big arrays.
    envelope: Vec<u8>,
    /// How many objects are open.
    depth: isize,
    number: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    BeforeTable,
    AtFirstRow,
    AfterRow,
    AfterTable,
    Done,
}

impl<const N: usize> Rows<N> {
    pub fn open(path: &Path, layout: Layout, job: &Job) -> Result<Self, Problem> {
        let (input, size) = file::open_unchecked_text(path, limits::STREAM_BYTES)?;
        // Clearing a whole buffer would be a large part of reading a small file.
        let capacity = size.clamp(limits::ROW_BYTES as u64, BUFFER_BYTES as u64) as usize;
        Ok(Self::with_capacity(capacity, input, path, layout, job))
    }
}

impl<const N: usize, R: Read> Rows<N, R> {
    pub fn new(input: R, path: &Path, layout: Layout, job: &Job) -> Self {
        Self::with_capacity(BUFFER_BYTES, input, path, layout, job)
    }

    /// The buffer must hold the longest row.
    fn with_capacity(capacity: usize, input: R, path: &Path, layout: Layout, job: &Job) -> Self {
        Self {
            input,
            path: path.to_owned(),
            layout,
            job: job.clone(),
            buffer: vec![0; capacity],
            start: 0,
            end: 0,
            exhausted: false,
            state: State::BeforeTable,
            envelope: Vec::with_capacity(256),
            depth: 0,
            number: 0,
        }
    }

    /// Replaces `batch` with the next rows, and is false when none are left. After an error,
    /// `batch` holds the rows that came before the damage.
    pub fn next_batch(&mut self, batch: &mut Vec<[i64; N]>) -> Result<bool, Problem> {
        if self.state == State::AfterRow {
            self.plain_rows(batch);
        } else {
            batch.clear();
        }
        if self.state == State::BeforeTable {
            self.copy_envelope()?;
        }
        if batch.is_empty() && matches!(self.state, State::AtFirstRow | State::AfterRow) {
            self.careful_row(batch)?;
        }
        Ok(!batch.is_empty())
    }

    /// Moves on to the next numbered table, and gives its number.
    pub fn next_table(&mut self) -> Result<Option<u32>, Problem> {
        self.copy_envelope()?;
        Ok((self.state == State::AtFirstRow).then_some(self.number))
    }

    /// Checks the rest of the file, and parses what surrounds the table. In it, the table is `[]`.
    pub fn finish<T: DeserializeOwned>(mut self) -> Result<T, Problem> {
        let mut rest = Vec::new();
        while self.next_batch(&mut rest)? {}
        if self.state == State::AfterTable {
            self.copy_envelope()?;
        }
        serde_json::from_str(&String::from_utf8_lossy(&self.envelope))
            .map_err(|error| Problem::json(&self.path, &error))
    }

    fn plain_rows(&mut self, batch: &mut Vec<[i64; N]>) {
        let bytes = &self.buffer[self.start..self.end.min(self.start + BATCH_BYTES)];
        // The fast scanner looks through all the bytes first, which is wasted on a table of odd rows.
        #[cfg(target_arch = "x86_64")]
        if plain::row::<N>(bytes, 0).is_some()
            && let taken @ 1.. = avx2::rows(bytes, batch)
        {
            self.start += taken;
            return;
        }
        batch.clear();
        let mut at = 0;
        while let Some((row, next)) = plain::row(bytes, at) {
            batch.push(row);
            at = next;
        }
        self.start += at;
    }

    /// Takes one row of any valid spelling, or the table's end.
    fn careful_row(&mut self, batch: &mut Vec<[i64; N]>) -> Result<(), Problem> {
        match (self.token()?, self.state) {
            (b']', _) => {
                self.start += 1;
                self.state = State::AfterTable;
                return Ok(());
            }
            (b',', State::AfterRow) => self.start += 1,
            (_, State::AfterRow) => return Err(Problem::garbled(&self.path, "a comma is missing between two rows")),
            _ => {}
        }
        self.token()?;
        while self.end - self.start < limits::ROW_BYTES && self.refill()? {}
        let window = &self.buffer[self.start..self.end.min(self.start + limits::ROW_BYTES)];
        let mut values = serde_json::Deserializer::from_slice(window).into_iter::<Vec<serde_json::Value>>();
        let cells = match values.next() {
            Some(Ok(cells)) => cells,
            Some(Err(error)) if window.len() < limits::ROW_BYTES || !error.is_eof() => {
                return Err(Problem::json(&self.path, &error));
            }
            _ => return Err(Problem::too_many_bytes(&self.path, " in a row", limits::ROW_BYTES as u64)),
        };
        let mut row = [0; N];
        for (index, value) in row.iter_mut().enumerate() {
            let cell = cells.get(index).and_then(integer);
            *value =
                cell.ok_or_else(|| Problem::garbled(&self.path, format!("a row does not start with {N} integers")))?;
        }
        batch.push(row);
        self.start += values.byte_offset();
        self.state = State::AfterRow;
        Ok(())
    }

    /// Copies up to the table's first row, or to the end of the file.
    fn copy_envelope(&mut self) -> Result<(), Problem> {
        while let Some(byte) = self.take()? {
            if is_space(byte) && self.envelope.last() == Some(&b' ') {
                continue;
            }
            self.keep(if is_space(byte) { b' ' } else { byte })?;
            self.depth += isize::from(byte == b'{') - isize::from(byte == b'}');
            if byte != b'"' {
                continue;
            }
            let from = self.envelope.len();
            self.pass_string(true)?;
            let key = &self.envelope[from..self.envelope.len() - 1];
            let is_numbered = self.layout.table == Layout::NUMBERED;
            let number = || str::from_utf8(key).ok()?.parse().ok();
            let number = if is_numbered && self.depth == 1 { number() } else { None };
            let is_table = !is_numbered && key == self.layout.table.as_bytes() && self.state == State::BeforeTable;
            let is_unused = self.layout.unused.iter().any(|unused| key == unused.as_bytes());
            if !(is_table || is_unused || number.is_some()) || self.token()? != b':' {
                continue;
            }
            self.start += 1;
            self.keep(b':')?;
            if self.token()? == b'[' {
                self.start += 1;
                if number.is_some() && self.token()? != b'[' {
                    self.keep(b'[')?;
                    continue;
                }
                self.envelope.extend(b"[]");
                if !is_unused {
                    self.state = State::AtFirstRow;
                    self.number = number.unwrap_or(0);
                    return Ok(());
                }
                self.pass_array()?;
            }
        }
        self.state = State::Done;
        Ok(())
    }

    /// Moves past the quote that ends a string.
    fn pass_string(&mut self, keep: bool) -> Result<(), Problem> {
        let mut escaped = false;
        loop {
            let byte = self.take()?.ok_or_else(|| Problem::unfinished(&self.path))?;
            if keep {
                self.keep(byte)?;
            }
            if byte == b'"' && !escaped {
                return Ok(());
            }
            escaped = byte == b'\\' && !escaped;
        }
    }

    /// Moves past the bracket that ends an array.
    fn pass_array(&mut self) -> Result<(), Problem> {
        const BLOCK: usize = 128;
        let mut depth = 1usize;
        while depth > 0 {
            self.token()?;
            let bytes = &self.buffer[self.start..self.end];
            // With no quote or brace ahead, the enclosing object goes on, and so does the array
            // unless this is its very end. Brackets can then be counted in bulk.
            let clear = memchr::memchr2(b'"', b'}', bytes).unwrap_or(bytes.len());
            for block in bytes[..clear].chunks_exact(BLOCK) {
                let count = |wanted: u8| usize::from(block.iter().map(|&byte| u8::from(byte == wanted)).sum::<u8>());
                let Some(next @ 1..) = (depth + count(b'[')).checked_sub(count(b']')) else { break };
                depth = next;
                self.start += BLOCK;
            }
            for _ in 0..BLOCK {
                match self.take()? {
                    Some(b'[') => depth += 1,
                    Some(b']') if depth == 1 => return Ok(()),
                    Some(b']') => depth -= 1,
                    Some(b'"') => self.pass_string(false)?,
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn keep(&mut self, byte: u8) -> Result<(), Problem> {
        if self.envelope.len() >= limits::ENVELOPE_BYTES {
            return Err(Problem::too_many_bytes(&self.path, " outside its table", limits::ENVELOPE_BYTES as u64));
        }
        self.envelope.push(byte);
        Ok(())
    }

    /// The next byte that is no white space, left unread.
    fn token(&mut self) -> Result<u8, Problem> {
        loop {
            match self.take()? {
                None => return Err(Problem::unfinished(&self.path)),
                Some(byte) if is_space(byte) => {}
                Some(byte) => {
                    self.start -= 1;
                    return Ok(byte);
                }
            }
        }
    }

    fn take(&mut self) -> Result<Option<u8>, Problem> {
        if self.start == self.end && !self.refill()? {
            return Ok(None);
        }
        self.start += 1;
        Ok(Some(self.buffer[self.start - 1]))
    }

    /// False at the end of the file.
    fn refill(&mut self) -> Result<bool, Problem> {
        if self.job.is_cancelled() {
            return Err(Problem::cancelled(&self.path));
        }
        while !self.exhausted {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
            match self.input.read(&mut self.buffer[self.end..]) {
                Ok(0) => self.exhausted = true,
                Ok(count) => {
                    self.end += count;
                    self.job.advance(count as u64);
                    return Ok(true);
                }
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(Problem::io(&self.path, &error)),
            }
        }
        Ok(false)
    }
}

/// Some JSON tools rewrite `12` as `12.0`.
fn integer(value: &serde_json::Value) -> Option<i64> {
    let whole = |number: &f64| number.fract() == 0.0 && number.abs() < limits::COUNT as f64;
    value.as_i64().or_else(|| value.as_f64().filter(whole).map(|number| number as i64))
}

#[cfg(test)]
mod tests;
