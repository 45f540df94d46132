//! Where decoded steps, marker words and counters wait until they are read.
//!
//! Tokens interleave an engine's waves, while analyses read each wave by itself and more than once. So they are
//! decoded once, into about four bytes a step. What outgrows a small buffer goes to a temporary file that has no name.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Mutex, PoisonError};

const BUFFER_BYTES: usize = 2 << 20;
/// A stream hands over its bytes when it has this many.
const CHUNK_BYTES: usize = 16 << 10;

#[derive(Debug, Default)]
pub struct Store(Mutex<Contents>);

#[derive(Debug, Default)]
struct Contents {
    file: Option<File>,
    in_file: u64,
    /// What follows the file's bytes.
    buffer: Vec<u8>,
    error: Option<io::Error>,
}

#[derive(Clone, Copy, Debug)]
pub struct Chunk {
    start: u64,
    pub length: u32,
}

impl Contents {
    fn spill(&mut self) {
        let mut write = || {
            let file = match &mut self.file {
                Some(file) => file,
                none => none.insert(tempfile::tempfile()?),
            };
            file.seek(SeekFrom::Start(self.in_file))?;
            file.write_all(&self.buffer)
        };
        if let Err(error) = write() {
            self.error.get_or_insert(error);
        }
        self.in_file += self.buffer.len() as u64;
        self.buffer.clear();
    }
}

impl Store {
    fn append(&self, bytes: &[u8]) -> Chunk {
        let mut contents = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if contents.buffer.len() + bytes.len() > BUFFER_BYTES {
            contents.spill();
        }
        let start = contents.in_file + contents.buffer.len() as u64;
        contents.buffer.extend_from_slice(bytes);
        Chunk { start, length: bytes.len() as u32 }
    }

    /// Call this after the last write. It tells whether any has failed.
    pub fn finish(&self) -> io::Result<()> {
        let mut contents = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if contents.file.is_some() {
            contents.spill();
        }
        contents.buffer.shrink_to_fit();
        contents.error.take().map_or(Ok(()), Err)
    }

    pub fn read(&self, chunk: Chunk, bytes: &mut Vec<u8>) -> io::Result<()> {
        let contents = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        bytes.resize(chunk.length as usize, 0);
        match contents.file.as_ref() {
            Some(mut file) => file.seek(SeekFrom::Start(chunk.start)).and_then(|_| file.read_exact(bytes)),
            None => (&contents.buffer[chunk.start as usize..]).read_exact(bytes),
        }
    }
}

/// Writes rows of four numbers, in seven bits to the byte.
#[derive(Debug, Default)]
pub struct Writer {
    bytes: Vec<u8>,
    chunks: Vec<Chunk>,
}

impl Writer {
    #[inline]
    pub fn push(&mut self, row: [u64; 4]) {
        if row[0] | row[1] | row[2] | row[3] < 0x80 {
            self.bytes.extend_from_slice(&[row[0] as u8, row[1] as u8, row[2] as u8, row[3] as u8]);
            return;
        }
        for mut number in row {
            while number >= 0x80 {
                self.bytes.push(number as u8 | 0x80);
                number >>= 7;
            }
            self.bytes.push(number as u8);
        }
    }

    /// The rows that were pushed since the last call stay in one chunk.
    #[inline]
    pub fn hand_over(&mut self, store: &Store) {
        if self.bytes.len() >= CHUNK_BYTES {
            self.chunks.push(store.append(&self.bytes));
            self.bytes.clear();
        }
    }

    pub fn finish(mut self, store: &Store) -> Box<[Chunk]> {
        if !self.bytes.is_empty() {
            self.chunks.push(store.append(&self.bytes));
        }
        self.chunks.into()
    }
}

/// Takes the next row off a chunk's bytes.
#[inline]
pub fn next_row(bytes: &mut &[u8]) -> Option<[u64; 4]> {
    let (start, rest) = bytes.split_first_chunk::<4>()?;
    if u32::from_ne_bytes(*start) & 0x8080_8080 == 0 {
        *bytes = rest;
        // `map` on an array is not always inlined, and then costs more than the rest of a step.
        return Some([start[0].into(), start[1].into(), start[2].into(), start[3].into()]);
    }
    let mut row = [0; 4];
    for number in &mut row {
        for shift in (0..64).step_by(7) {
            let byte = *bytes.split_off_first()?;
            *number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                break;
            }
        }
    }
    Some(row)
}

/// Keeps small numbers of either sign small.
#[inline]
pub fn fold_sign(number: i64) -> u64 {
    (number << 1 ^ number >> 63).cast_unsigned()
}

#[inline]
pub fn unfold_sign(number: u64) -> i64 {
    (number >> 1).cast_signed() ^ -(number & 1).cast_signed()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn interleaved_streams_come_back_from_memory_and_from_the_file() {
        for (count, needs_file) in [(3000, false), (80_000, true)] {
            let row = |stream: u64, index: u64| [stream, index % 130, u64::MAX >> (index % 64), u64::MAX - index];
            let store = Store::default();
            let mut writers = [Writer::default(), Writer::default()];
            for index in 0..count {
                for (stream, writer) in (0..).zip(&mut writers) {
                    writer.push(if index % 7 == 0 { [1, 2, 3, stream] } else { row(stream, index) });
                    writer.hand_over(&store);
                }
            }
            let streams = writers.map(|writer| writer.finish(&store));
            store.finish().unwrap();
            assert_eq!(store.0.lock().unwrap().file.is_some(), needs_file);
            for (stream, chunks) in (0..).zip(streams) {
                let (mut rows, mut buffer) = (Vec::new(), Vec::new());
                for chunk in chunks {
                    store.read(chunk, &mut buffer).unwrap();
                    let mut bytes = &buffer[..];
                    rows.extend(std::iter::from_fn(|| next_row(&mut bytes)));
                }
                let written =
                    (0..count).map(|index| if index % 7 == 0 { [1, 2, 3, stream] } else { row(stream, index) });
                assert!(rows.into_iter().eq(written));
            }
        }
    }
}
