//! A file as a stream of bits, the lowest of each byte first.

use std::io::{self, Read};

/// How much is read at first, and at most. A launch is set up within the first read.
const CHUNK_BYTES: (u64, u64) = (8 << 10, 64 << 10);
/// No token is longer, at any position within a byte.
const WINDOW_BYTES: usize = 16;

pub struct Bits<R> {
    input: R,
    /// What was read, then a window of zeros once the input has ended.
    buffer: Vec<u8>,
    /// Both count bits in `buffer`.
    position: usize,
    end: usize,
    chunk: u64,
}

impl<R: Read> Bits<R> {
    pub fn new(input: R) -> Self {
        Self { input, buffer: Vec::new(), position: 0, end: 0, chunk: CHUNK_BYTES.0 }
    }

    /// What is read already, for tokens of whole bytes.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[self.position / 8..self.end / 8]
    }

    /// Moves past some of [`Self::bytes`].
    #[inline]
    pub fn skip_bytes(&mut self, count: usize) {
        self.position += 8 * count;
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
        self.buffer.reserve(self.chunk as usize);
        let count = self.input.by_ref().take(self.chunk).read_to_end(&mut self.buffer)?;
        self.chunk = CHUNK_BYTES.1.min(2 * self.chunk);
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
