//! Writes raw traces of all four generations, from the layouts of their tokens.

use wavelens::capture::raw::Kind;

/// Code object 2 is announced at this address.
pub const LOAD_ADDRESS: u64 = 0x7fc0_2380_8000;
pub const CODE_OBJECT: u64 = 2;
pub const TRACED_CU: u8 = 1;
pub const HERTZ: u64 = 100_000_000;

/// On RDNA, only SIMD 0 is traced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub cu: u8,
    pub simd: u8,
    pub slot: u8,
}

/// Addresses are those in the code object.
#[derive(Clone, Copy, Debug)]
pub enum Event {
    Start(Place, u64),
    End(Place),
    /// On gfx9 a stall that begins now. On RDNA the wave becomes ready.
    Stall(Place),
    Issue(Place, Kind),
    /// An indirect jump, and the token with its target.
    Jump(Place),
    Address(Place, u64),
    Marker(Place, u32),
    Clock(u64),
    /// A compute register's address and value.
    Register(u32, u32),
    Loss,
    ContextSave,
}

pub struct Writer {
    generation: u32,
    nibbles: Vec<u8>,
    time: i64,
}

/// The events are put in the order of their times, which on gfx9 must be multiples of 4.
pub fn write(generation: u32, events: &[(i64, Event)]) -> Vec<u8> {
    let mut writer = Writer { generation, nibbles: Vec::new(), time: 0 };
    let cu = u128::from(TRACED_CU);
    writer.put(if generation == 9 { 0x8011 | cu << 20 } else { 0x11 | u128::from(generation - 8) << 7 | cu << 15 }, 64);
    let [low, high] = [LOAD_ADDRESS as u32, (LOAD_ADDRESS >> 32) as u32];
    let announcement = [0x204, low, 0x304, high, 0x104, 1 << 20, 0x404, 0, 4, (CODE_OBJECT as u32) << 2];
    for word in announcement.into_iter().chain([((HERTZ / 1000) as u32) << 12 | 6]) {
        writer.word(0xc342, word);
    }
    let mut events = events.to_vec();
    events.sort_by_key(|(time, _)| *time);
    for (time, event) in events {
        if generation == 9 { writer.gfx9(time, event) } else { writer.rdna(time, event) }
    }
    writer.nibbles.chunks(2).map(|pair| pair[0] | pair.get(1).map_or(0, |high| high << 4)).collect()
}

impl Writer {
    fn put(&mut self, bits: u128, length: u32) {
        self.nibbles.extend((0..length / 4).map(|index| (bits >> (4 * index)) as u8 & 15));
    }

    fn word(&mut self, register: u128, word: u32) {
        self.put(if self.generation == 9 { 2 } else { 9 } | register << 16 | u128::from(word) << 32, 64);
    }

    fn set_program(&mut self, address: u64) {
        let program = u128::from(LOAD_ADDRESS + address) >> 8;
        self.register(0xc, program & 0xffff_ffff);
        self.register(0xd, program >> 32);
    }

    fn register(&mut self, register: u128, value: u128) {
        match self.generation {
            9 => self.put(5 | 1 << 7 | register << 9 | value << 16, 48),
            _ => self.put(9 | 1 << 15 | register << 16 | value << 32, 64),
        }
    }

    fn gfx9(&mut self, time: i64, event: Event) {
        assert_eq!(time % 4, 0);
        while time > self.time {
            let step = ((time - self.time) / 4).min(255);
            self.put((step as u128) << 4, 16);
            self.time += 4 * step;
        }
        let anywhere = |at: Place| u128::from(at.cu) << 6 | u128::from(at.slot) << 10 | u128::from(at.simd) << 14;
        let traced = |at: Place| u128::from(at.slot) << 5 | u128::from(at.simd) << 9;
        let issue = |at: Place, state: u128| 13 | u128::from(at.simd) << 5 | state << (8 + 2 * at.slot);
        let instruction = |at: Place, operation: u128| issue(at, 2) | (10 | traced(at) | operation << 11) << 32;
        match event {
            Event::Start(at, address) => {
                self.set_program(address);
                self.put(3 | anywhere(at), 32);
            }
            Event::End(at) => self.put(6 | anywhere(at), 16),
            Event::Stall(at) => self.put(issue(at, 1), 32),
            Event::Issue(at, Kind::Internal) => self.put(issue(at, 3), 32),
            Event::Issue(at, kind) => {
                self.put(instruction(at, [0, 0, 1, 2, 14, 6, 5, 12, 13, 0, 0, 15][kind as usize]), 48)
            }
            Event::Jump(at) => self.put(instruction(at, 7), 48),
            Event::Address(at, address) => {
                self.put(11 | traced(at) | u128::from(LOAD_ADDRESS + address) >> 2 << 16, 64)
            }
            Event::Marker(at, word) => self.put(12 | anywhere(at) | u128::from(word) << 16, 48),
            Event::Clock(ticks) => {
                [5, ticks as u32, (ticks >> 32) as u32, ticks as u32]
                    .into_iter()
                    .for_each(|word| self.word(0xc343, word));
            }
            Event::Register(register, value) => self.register(register.into(), value.into()),
            Event::Loss => self.put(2 << 13, 16),
            Event::ContextSave => self.put(6 << 13, 16),
        }
    }

    /// `flags` tell a step of the clock from a reading of the steady one, and from a loss.
    fn timestamp(&mut self, value: u64, flags: [u128; 3]) {
        let (first, length) = [(16, 64), (12, 48), (12, 64)][self.generation as usize - 10];
        self.put(1 | flags[self.generation as usize - 10] | u128::from(value) << first, length);
    }

    fn rdna(&mut self, time: i64, event: Event) {
        match time - self.time {
            0 => {}
            step @ 4..20 => self.put(8 | (step as u128 - 4) << 4, 8),
            step => self.timestamp(step as u64, [1 << 14, 0, 0]),
        }
        self.time = time;
        let is_gfx12 = self.generation == 12;
        // The SIMD and the WGP follow the shader array's bit.
        let anywhere = |at: Place, array: u32, slot: u32| {
            u128::from(at.simd) << (array + 1) | u128::from(at.cu) << (array + 3) | u128::from(at.slot) << slot
        };
        let instruction =
            |at: Place, operation: u128| 2 | (u128::from(at.slot) | operation << 5) << if is_gfx12 { 7 } else { 8 };
        match event {
            Event::Start(at, address) => {
                self.set_program(address);
                self.put(12 | anywhere(at, 7, if is_gfx12 { 15 } else { 13 }), 32);
            }
            Event::End(at) => self.put(21 | anywhere(at, 8, 15), 20),
            Event::Stall(at) => self.put(20 | 1 << (8 + at.slot), 24),
            Event::Issue(at, Kind::Vector) => self.put(3 | u128::from(at.slot) << 7, 12),
            Event::Issue(at, Kind::Internal) => self.put(13 | u128::from(at.slot) << 7, 12),
            Event::Issue(at, kind) => {
                self.put(instruction(at, [0, 1, 0, 35, 30, 41, 0, 3, 4, 0, 0, 9][kind as usize]), 20)
            }
            Event::Jump(at) => self.put(instruction(at, 5), 20),
            Event::Address(at, address) => {
                let bits = 0x21 | u128::from(at.slot) << 11 | u128::from(LOAD_ADDRESS + address) >> 2 << 16;
                self.put(bits, if is_gfx12 { 72 } else { 64 });
            }
            Event::Marker(at, word) if is_gfx12 => self.put(6 | anywhere(at, 10, 17) | u128::from(word) << 22, 56),
            Event::Marker(at, word) => self.put(6 | anywhere(at, 8, 15) | u128::from(word) << 20, 52),
            Event::Clock(ticks) => self.timestamp(ticks, [2 << 14, 1 << 9, 1 << 7]),
            Event::Register(register, value) => self.register(register.into(), value.into()),
            Event::Loss if self.generation == 10 => self.put(0x51 | 1 << 16, 24),
            Event::Loss => self.timestamp(0, [0, 1 << 8, 1 << 8]),
            Event::ContextSave => self.put(0x51 | 1 << 19, 24),
        }
    }
}
