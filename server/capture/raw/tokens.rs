//! A file of any generation, as tokens.

pub mod bits;
pub mod event;
mod gfx9;
mod rdna;

use std::io::{self, Read};

use self::bits::Bits;
use self::event::{Event, Fault};
use super::engine::Engine;
use crate::gpu::Generation;

pub struct Stream<R> {
    input: Bits<R>,
    header: u64,
    /// `None` for gfx9.
    rdna: Option<rdna::Reader>,
}

impl<R: Read> Stream<R> {
    pub fn open(input: R) -> Result<Self, Fault> {
        let mut input = Bits::new(input);
        let header = input.peek()? as u64;
        if !input.skip(64) {
            return Err(Fault::Empty);
        }
        let rdna =
            if gfx9::is_header(header) { None } else { Some(rdna::Reader::new(rdna::Version::of_header(header)?)) };
        Ok(Self { input, header, rdna })
    }

    pub fn generation(&self) -> Generation {
        self.rdna.as_ref().map_or(Generation::Gfx9, rdna::Reader::generation)
    }

    /// `None` at the end.
    pub fn next_event(&mut self) -> io::Result<Option<Event>> {
        loop {
            let token = match &self.rdna {
                Some(reader) => reader.next(&mut self.input)?.map(|token| reader.event(token)),
                None => gfx9::next(&mut self.input)?.map(gfx9::Token::event),
            };
            match token {
                Some(None) => {}
                event => return Ok(event.flatten()),
            }
        }
    }

    /// Reads all tokens. After a fault, the engine holds what came before it.
    pub fn decode(mut self, engine: &mut Engine<'_>) -> Result<(), Fault> {
        match &self.rdna {
            Some(tokens) => rdna::waves::read(&mut self.input, self.header, tokens, engine),
            None => gfx9::waves::read(&mut self.input, self.header, engine),
        }
    }
}
