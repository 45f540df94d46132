//! The compute registers that are in force when a wave starts. They hold its dispatch's launch.

use std::collections::BTreeSet;
use std::io::{self, Read};

use super::engine::listing::{CodeSource, Place};
use super::objects::LoadedObjects;
use super::tokens::Stream;
use super::tokens::bits::field;
use super::tokens::event::{Event, Queue};
use crate::gpu::{self, Address, Family, Generation};
use crate::trace::{RawDispatch, Trace, WorkgroupSize};

const THREADS: [usize; 3] = [7, 8, 9];
const PROGRAM_LOW: usize = 0xc;
const PROGRAM_HIGH: usize = 0xd;
/// `COMPUTE_PGM_RSRC1` and `COMPUTE_PGM_RSRC2`.
const RESOURCES: [usize; 2] = [0x12, 0x13];
const FIRST_SCALAR: usize = 64;
const SCALARS: usize = 16;
/// A file with more distinct dispatches is not used.
const MOST_DISPATCHES: usize = 4096;

/// One dispatch, as the hardware was told it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Registers {
    pub entry: Option<(u64, Address)>,
    pub workgroup: WorkgroupSize,
    pub resources: [u32; 2],
    pub scalars: Vec<u32>,
}

#[derive(Clone, Copy)]
struct QueueState {
    written: [Option<u32>; FIRST_SCALAR + SCALARS],
    /// Something was written since the last wave started.
    is_new: bool,
}

const UNWRITTEN: QueueState = QueueState { written: [None; FIRST_SCALAR + SCALARS], is_new: false };

/// The distinct dispatches of a file's first `waves` waves, or of all. It is `None` if the file does not hold as many,
/// since the missing ones could be of another launch.
pub fn read(input: impl Read, waves: Option<usize>) -> Option<BTreeSet<Registers>> {
    let mut stream = Stream::open(input).ok()?;
    let mut queues = [UNWRITTEN; Queue::COUNT];
    let mut objects = LoadedObjects::default();
    let mut found = BTreeSet::new();
    let mut started = 0;
    while Some(started) != waves {
        let Some(event) = stream.next_event().ok()? else { return waves.is_none().then_some(found) };
        match event {
            Event::ComputeRegister { queue, address, value } => {
                let state = &mut queues[queue.0];
                if let Some(register) = state.written.get_mut(address as usize) {
                    *register = Some(value);
                    state.is_new = true;
                }
            }
            Event::ProfilerWord(word) => objects.take_word(word),
            Event::WaveStart { queue, is_launch } => {
                started += 1;
                let state = &mut queues[queue.0];
                if is_launch && std::mem::take(&mut state.is_new) {
                    found.extend(state.registers(&objects));
                }
                if found.len() > MOST_DISPATCHES {
                    return None;
                }
            }
            Event::PacketLoss => queues = [UNWRITTEN; Queue::COUNT],
        }
    }
    Some(found)
}

fn program_address([low, high]: [u32; 2]) -> u64 {
    (u64::from(high) << 32 | u64::from(low)) << 8 & ((1 << 48) - 1)
}

/// Follows where each queue's waves start.
#[derive(Default)]
pub struct Starts {
    pub objects: LoadedObjects,
    programs: [[u32; 2]; Queue::COUNT],
}

impl Starts {
    /// The distinct places at which a file's first `waves` waves start.
    pub fn read(
        mut stream: Stream<impl Read>,
        waves: usize,
        source: &dyn CodeSource,
    ) -> io::Result<BTreeSet<Option<Place>>> {
        let (mut starts, mut addresses, mut started) = (Self::default(), BTreeSet::new(), 0);
        while started < waves {
            match stream.next_event()? {
                Some(Event::WaveStart { queue, is_launch: true }) => {
                    addresses.insert(starts.address(queue));
                    started += 1;
                }
                Some(event) => starts.take_write(event),
                None => break,
            }
        }
        Ok(addresses.into_iter().map(|address| starts.objects.locate_or_guess(address, source)).collect())
    }

    /// Takes a write to a register, and ignores other events.
    pub fn take_write(&mut self, event: Event) {
        match event {
            Event::ComputeRegister { queue, address, value } => match address as usize {
                PROGRAM_LOW => self.programs[queue.0][0] = value,
                PROGRAM_HIGH => self.programs[queue.0][1] = value,
                _ => {}
            },
            Event::ProfilerWord(word) => self.objects.take_word(word),
            Event::WaveStart { .. } | Event::PacketLoss => {}
        }
    }

    pub fn address(&self, queue: Queue) -> u64 {
        program_address(self.programs[queue.0])
    }
}

impl QueueState {
    /// `None` for a dispatch that was set up before the trace began.
    fn registers(&self, objects: &LoadedObjects) -> Option<Registers> {
        let get = |address: usize| self.written[address];
        let program = program_address([get(PROGRAM_LOW)?, get(PROGRAM_HIGH)?]);
        // The upper half of each is for a grid's last workgroup, where that is cut short.
        let [x, y, z] = THREADS.map(|address| Some(field(get(address)?, 0, 15)));
        let resources = [get(RESOURCES[0])?, get(RESOURCES[1])?];
        let given = field(resources[1], 1, 5) as usize;
        Some(Registers {
            entry: objects.locate(program),
            workgroup: WorkgroupSize::new([x?, y?, z?])?,
            resources,
            scalars: self.written[FIRST_SCALAR..].iter().take(given).map_while(|value| *value).collect(),
        })
    }
}

impl Registers {
    /// Registers and LDS are counted in blocks, whose size depends on the GPU.
    pub fn interpret(&self, trace: &Trace) -> RawDispatch {
        let code = &trace.code;
        let is_gfx9 = code.generation == Generation::Gfx9;
        let wave_size = || gpu::inference::wave_size(code.generation, code.rows.iter().map(|row| &row.instruction));
        let vgpr_block = match code.families[..] {
            [] => None,
            [Family::Gfx908] => Some(4),
            _ if is_gfx9 => Some(8),
            _ => wave_size().map(|lanes| 256 / lanes),
        };
        let lds_blocks = field(self.resources[1], 15, 23);
        let lds_bytes = |family: &Family| lds_blocks * if *family == Family::Gfx950 { 1280 } else { 512 };
        let mut possible: BTreeSet<u32> = code.families.iter().map(lds_bytes).collect();
        RawDispatch {
            entry: self.entry,
            workgroup: self.workgroup,
            vgprs: vgpr_block.map(|block| block * (field(self.resources[0], 0, 5) + 1)),
            sgprs: is_gfx9.then(|| 8 * (field(self.resources[0], 6, 9) + 1)),
            lds_bytes: possible.pop_first().filter(|_| possible.is_empty()),
            id_dimensions: 1 + field(self.resources[1], 11, 12).min(2) as u8,
            scalars: self.scalars.clone(),
        }
    }
}
