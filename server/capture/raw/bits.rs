//! A file as a stream of bits, the lowest of each byte first.

use std::io::{self, Read};

/// A launch is set up within the first of these.
const CHUNK_BYTES: u64 = 8 * 1024;
/// No token is longer, at any position within a byte.
const WINDOW_BYTES: usize = 16;

pub struct Bits<R> {
    input: R,
    /// What was read, then a window of zeros once the input has ended.
    buffer: Vec<u8>,
    /// Both count bits in `buffer`.
    position: usize,
    end: usize,
}

impl<R: Read> Bits<R> {
    pub fn new(input: R) -> Self {
        Self { input, buffer: Vec::new(), position: 0, end: 0 }
    }

    /// The next 120 bits or more, with zeros past the end.
    #[inline]
    pub fn peek(&mut self) -> io::Result<u128> {
        loop {
            if let Some(window) = self.buffer[self.position / 8..].first_chunk::<WINDOW_BYTES>() {
                return Ok(u128::from_le_bytes(*window) >> (self.position % 8));
            }
            self.refill()?;
        }
    }

    /// Moves past bits that were peeked at. It is false, and stays put, if the input ends among them.
    #[inline]
    pub fn skip(&mut self, count: u8) -> bool {
        let fits = self.position + usize::from(count) <= self.end;
        if fits {
            self.position += usize::from(count);
        }
        fits
    }

    #[cold]
    fn refill(&mut self) -> io::Result<()> {
        self.buffer.drain(..self.position / 8);
        self.position %= 8;
        self.buffer.reserve(CHUNK_BYTES as usize);
        let count = self.input.by_ref().take(CHUNK_BYTES).read_to_end(&mut self.buffer)?;
        self.end = 8 * self.buffer.len();
        if count == 0 {
            self.buffer.extend([0; WINDOW_BYTES]);
        }
        Ok(())
    }
}

/// The bits from `first` to `last`, both included. They are at most 32.
#[inline]
pub fn field(bits: impl Into<u128>, first: u32, last: u32) -> u32 {
    (bits.into() >> first) as u32 & (u32::MAX >> (31 - (last - first)))
}
