//! The tokens of gfx9. They are whole 16-bit words, and their lowest four bits tell their kind.

pub mod waves;

use std::io::{self, Read};

use super::bits::{Bits, field};
use super::event::{Event, PROFILER_REGISTER, Queue};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Misc,
    Timestamp,
    Register,
    WaveStart,
    Allocation,
    ComputeRegister,
    WaveEnd,
    Event,
    Instruction,
    Address,
    Shaderdata,
    Issue,
    Counters,
}

/// Each kind and its length in bits, by a token's lowest four.
const KINDS: [(Kind, u8); 16] = [
    (Kind::Misc, 16),
    (Kind::Timestamp, 64),
    (Kind::Register, 64),
    (Kind::WaveStart, 32),
    (Kind::Allocation, 16),
    (Kind::ComputeRegister, 48),
    (Kind::WaveEnd, 16),
    (Kind::Event, 16),
    (Kind::Event, 16),
    (Kind::Event, 16),
    (Kind::Instruction, 16),
    (Kind::Address, 64),
    (Kind::Shaderdata, 48),
    (Kind::Issue, 32),
    (Kind::Counters, 64),
    (Kind::ComputeRegister, 48),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: Kind,
    pub bits: u64,
}

/// Whether a file's first eight bytes are the header that the profiler puts before gfx9's tokens.
pub fn is_header(bits: u64) -> bool {
    matches!(field(bits, 0, 12), 0 | 0x11) && matches!(field(bits, 13, 15), 4..=6)
}

/// `None` at the end, where a token may be cut off.
#[inline]
pub fn next(input: &mut Bits<impl Read>) -> io::Result<Option<Token>> {
    let bits = input.peek()? as u64;
    let (kind, length) = KINDS[bits as usize % 16];
    Ok(input.skip(length).then_some(Token { kind, bits: bits & (u64::MAX >> (64 - length)) }))
}

impl Token {
    #[inline]
    pub fn event(self) -> Option<Event> {
        const PACKET_LOSS: u32 = 2;
        let field = |first, last| field(self.bits, first, last);
        match self.kind {
            Kind::ComputeRegister => Some(Event::ComputeRegister {
                // This token alone inverts the engine's bit.
                queue: Queue::new(1 - field(7, 7), field(5, 6)),
                address: field(9, 15),
                value: field(16, 47),
            }),
            Kind::Register if field(16, 31) == PROFILER_REGISTER => Some(Event::ProfilerWord(field(32, 63))),
            Kind::WaveStart => Some(Event::WaveStart {
                queue: Queue::new(field(18, 18), field(16, 17)),
                is_launch: field(22, 28) <= 64,
            }),
            Kind::Misc if field(13, 15) == PACKET_LOSS => Some(Event::PacketLoss),
            _ => None,
        }
    }
}
