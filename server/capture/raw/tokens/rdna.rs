//! The tokens of gfx10, gfx11 and gfx12. They are whole nibbles, and up to eight of their lowest bits tell their kind.

mod operations;
pub mod waves;

use std::io::{self, Read};

use super::bits::{Bits, field};
use super::event::{Event, Fault, PROFILER_REGISTER, Queue};
use crate::gpu::Generation;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Version {
    Gfx10,
    Gfx11,
    Gfx12,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Padding,
    Time,
    Timestamp,
    Header,
    Instruction,
    Valu,
    Internal,
    SeveralInternal,
    Ready,
    Address,
    WaveStart,
    WaveEnd,
    Allocation,
    Shaderdata,
    ShortShaderdata,
    ActiveLanes,
    Register,
    Initiator,
    Misc,
    Event,
    Utilisation,
    Execution,
}

/// A kind's lowest bits and their number, then its length in each version, or 0 where that lacks it.
const KINDS: [(u8, u32, Kind, [u8; 3]); 28] = [
    (0b0000, 4, Kind::Padding, [4, 4, 4]),
    (0b1000, 4, Kind::Time, [8, 8, 8]),
    (0b000_0001, 7, Kind::Timestamp, [64, 48, 64]),
    (0b001_0001, 7, Kind::Header, [64, 64, 64]),
    (0b010, 3, Kind::Instruction, [20, 20, 20]),
    (0b011, 3, Kind::Valu, [12, 12, 12]),
    (0b1101, 4, Kind::Internal, [12, 12, 12]),
    (0b0_0100, 5, Kind::SeveralInternal, [24, 24, 24]),
    (0b1_0100, 5, Kind::Ready, [24, 24, 24]),
    (0b010_0001, 7, Kind::Address, [64, 64, 72]),
    (0b0_1100, 5, Kind::WaveStart, [32, 32, 32]),
    (0b1_1100, 5, Kind::WaveStart, [48, 48, 40]),
    (0b1_0101, 5, Kind::WaveEnd, [20, 20, 20]),
    (0b0_0101, 5, Kind::Allocation, [20, 20, 24]),
    (0b0_0110, 5, Kind::Shaderdata, [52, 52, 0]),
    (0b1_0110, 5, Kind::ShortShaderdata, [28, 28, 0]),
    (0b000_0110, 7, Kind::Shaderdata, [0, 0, 56]),
    (0b100_0110, 7, Kind::ShortShaderdata, [0, 0, 32]),
    (0b110_0110, 7, Kind::ActiveLanes, [0, 0, 24]),
    (0b01_0110, 6, Kind::ActiveLanes, [0, 0, 48]),
    (0b1001, 4, Kind::Register, [64, 64, 64]),
    (0b111_0001, 7, Kind::Initiator, [64, 64, 64]),
    (0b101_0001, 7, Kind::Misc, [24, 24, 24]),
    (0b0110_0001, 8, Kind::Event, [24, 24, 24]),
    (0b1110_0001, 8, Kind::Event, [32, 32, 32]),
    (0b011_0001, 7, Kind::Utilisation, [64, 48, 48]),
    (0b1110, 4, Kind::Execution, [8, 8, 8]),
    (0b1111, 4, Kind::Execution, [8, 8, 8]),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    pub kind: Kind,
    pub bits: u128,
}

pub struct Reader {
    version: Version,
    /// Each kind and its length in bits, by a token's lowest eight.
    kinds: [(Kind, u8); 256],
}

impl Version {
    /// From a file's first token.
    pub fn of_header(bits: u64) -> Result<Self, Fault> {
        match (field(bits, 0, 6), field(bits, 7, 12)) {
            (0b001_0001, 1 | 2) => Ok(Self::Gfx10),
            (0b001_0001, 3) => Ok(Self::Gfx11),
            (0b001_0001, 4) => Ok(Self::Gfx12),
            (0b001_0001, 5) => Err(Fault::Gfx1250),
            _ => Err(Fault::UnknownHeader),
        }
    }
}

impl Reader {
    pub fn new(version: Version) -> Self {
        let kind_of = |byte: usize| {
            let present = KINDS.iter().filter(|(.., lengths)| lengths[version as usize] > 0);
            let mut matching = present.filter(|(low, count, ..)| byte % (1 << count) == usize::from(*low));
            matching.next().map_or((Kind::Padding, 4), |&(_, _, kind, lengths)| (kind, lengths[version as usize]))
        };
        Self { version, kinds: std::array::from_fn(kind_of) }
    }

    pub fn generation(&self) -> Generation {
        [Generation::Gfx10, Generation::Gfx11, Generation::Gfx12][self.version as usize]
    }

    /// `None` at the end, where a token may be cut off.
    #[inline]
    pub fn next(&self, input: &mut Bits<impl Read>) -> io::Result<Option<Token>> {
        let bits = input.peek()?;
        let (kind, length) = self.kinds[usize::from(bits as u8)];
        Ok(input.skip(length).then_some(Token { kind, bits: bits & ((1 << length) - 1) }))
    }

    #[inline]
    pub fn event(&self, token: Token) -> Option<Event> {
        let field = |first, last| field(token.bits, first, last);
        let is_set = |bit| field(bit, bit) == 1;
        match (token.kind, self.version) {
            (Kind::Register, _) if field(16, 31) == PROFILER_REGISTER => Some(Event::ProfilerWord(field(32, 63))),
            (Kind::Register, _) if is_set(15) => Some(Event::ComputeRegister {
                queue: Queue::new(field(9, 9), field(7, 8)),
                address: field(16, 31),
                value: field(32, 63),
            }),
            (Kind::WaveStart, version) => {
                let pipe = if version == Version::Gfx12 { 20 } else { 21 };
                Some(Event::WaveStart {
                    queue: Queue::new(field(pipe + 2, pipe + 2), field(pipe, pipe + 1)),
                    is_launch: !(66..=89).contains(&field(25, 31)),
                })
            }
            (Kind::Misc, Version::Gfx10) if is_set(16) => Some(Event::PacketLoss),
            (Kind::Timestamp, Version::Gfx11) if is_set(8) && !is_set(9) => Some(Event::PacketLoss),
            (Kind::Timestamp, Version::Gfx12) if is_set(8) && !is_set(7) => Some(Event::PacketLoss),
            _ => None,
        }
    }
}
