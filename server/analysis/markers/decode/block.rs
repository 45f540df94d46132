//! An address block: what every lane was about to access.

use crate::gpu::global::OUT_OF_BOUNDS;
use crate::gpu::{AccessKind, Address, Direction, Space, Time, members};
use crate::trace::Slot;

/// What follows `addr_trace_` in a marker's name.
const NAMES: [(&str, Space, Direction); 14] = [
    ("load", Space::Global, Direction::Load),
    ("store", Space::Global, Direction::Store),
    ("atomic", Space::Global, Direction::Atomic),
    ("lds_load", Space::Lds, Direction::Load),
    ("lds_store", Space::Lds, Direction::Store),
    ("lds_atomic", Space::Lds, Direction::Atomic),
    ("ds_permute", Space::Lanes, Direction::Store),
    ("ds_bpermute", Space::Lanes, Direction::Load),
    ("buffer_load", Space::Buffer, Direction::Load),
    ("buffer_store", Space::Buffer, Direction::Store),
    ("buffer_atomic", Space::Buffer, Direction::Atomic),
    ("struct_buffer_load", Space::StructBuffer, Direction::Load),
    ("struct_buffer_store", Space::StructBuffer, Direction::Store),
    ("struct_buffer_atomic", Space::StructBuffer, Direction::Atomic),
];

impl AccessKind {
    /// From a marker's whole name, such as `addr_trace_lds_load`.
    pub fn from_marker(name: &str) -> Option<Self> {
        let name = name.strip_prefix("addr_trace_")?;
        NAMES.iter().find(|known| known.0 == name).map(|&(_, space, direction)| Self { space, direction })
    }

    pub fn name(self) -> &'static str {
        NAMES.iter().find(|known| (known.1, known.2) == (self.space, self.direction)).map_or("unknown", |known| known.0)
    }

    /// How many words follow the header, the two of the mask included.
    pub fn payload_words(self, lanes: usize) -> usize {
        match self.space {
            Space::Lds | Space::Lanes => 2 + lanes,
            Space::Buffer => 5 + lanes,
            Space::StructBuffer => 5 + 2 * lanes,
            _ => 2 + 2 * lanes,
        }
    }
}

/// One execution of one traced access.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block {
    pub codeobj: u64,
    /// The site's marker id.
    pub id: u32,
    pub kind: AccessKind,
    pub slot: Slot,
    /// When the header word was written.
    pub time: Time,
    /// As recorded. A wave64 build for gfx10 or later shows lanes here that have no address.
    pub exec: u64,
    /// How many lanes were recorded: 32 or 64.
    pub lanes: usize,
    /// By lane number, complete with base and offset. Inactive lanes hold 0.
    pub addresses: [Address; 64],
    /// The lanes that were sent past a buffer's end, and so access nothing.
    pub out_of_bounds: u64,
    /// The second word of a buffer's descriptor. 0 for other accesses.
    pub descriptor: u32,
}

impl Block {
    /// `None` unless `payload` is a whole block of 32 or 64 lanes.
    pub fn decode(codeobj: u64, id: u32, kind: AccessKind, slot: Slot, time: Time, payload: &[u32]) -> Option<Self> {
        let lanes = [32, 64].into_iter().find(|&lanes| kind.payload_words(lanes) == payload.len())?;
        let wide = |low: u32, high: u32| u64::from(low) | (u64::from(high) << 32);
        let exec = wide(payload[0], payload[1]);
        let body = &payload[2..];
        // Words 0 and 1 of a buffer's descriptor hold a 48-bit base and a 14-bit stride.
        let buffer = |lane: usize| wide(body[0], body[1] & 0xffff) + u64::from(body[2]) + u64::from(body[3 + lane]);
        let stride = u64::from((body[1] >> 16) & 0x3fff);
        let mut addresses = [Address(0); 64];
        let mut out_of_bounds = 0;
        for lane in members(exec).take_while(|&lane| lane < lanes) {
            out_of_bounds |= u64::from(kind.space.is_buffer() && body[3 + lane] >= OUT_OF_BOUNDS) << lane;
            addresses[lane].0 = match kind.space {
                Space::Lds | Space::Lanes => body[lane].into(),
                Space::Buffer => buffer(lane),
                Space::StructBuffer => buffer(lane) + stride * u64::from(body[3 + lanes + lane]),
                _ => wide(body[2 * lane], body[2 * lane + 1]),
            };
        }
        let descriptor = if kind.space.is_buffer() { body[1] } else { 0 };
        Some(Self { codeobj, id, kind, slot, time, exec, lanes, addresses, out_of_bounds, descriptor })
    }

    /// The active lanes that have an address, in lane order.
    pub fn active(&self) -> impl Iterator<Item = (usize, Address)> + Clone {
        self.addresses[..self.lanes].iter().copied().enumerate().filter(|(lane, _)| (self.exec >> lane) & 1 == 1)
    }
}
