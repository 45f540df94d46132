//! The events of a file of any generation.

use std::io::{self, Read};

use super::bits::Bits;
use super::event::Event;
use super::{gfx9, rdna};

pub struct Stream<R> {
    input: Bits<R>,
    /// `None` for gfx9.
    rdna: Option<rdna::Reader>,
}

impl<R: Read> Stream<R> {
    /// `None` for a file that starts with no known header.
    pub fn open(input: R) -> io::Result<Option<Self>> {
        let mut input = Bits::new(input);
        let header = input.peek()? as u64;
        let rdna = match rdna::Version::of_header(header) {
            _ if gfx9::is_header(header) => None,
            Some(version) => Some(rdna::Reader::new(version)),
            None => return Ok(None),
        };
        Ok(input.skip(64).then_some(Self { input, rdna }))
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
}
