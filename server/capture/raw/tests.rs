//! Streams that are written here, from the token layouts, and read back.

use std::io::Read;

use fastrand::Rng;

use super::launch::{self, Registers};
use super::*;
use crate::gpu::Address;
use crate::trace::{Slot, WaveLaunch, WorkgroupSize};

const GENERATIONS: [u32; 4] = [9, 10, 11, 12];
const LOAD_ADDRESS: u64 = 0x7fc0_2380_8000;

struct Writer {
    generation: u32,
    nibbles: Vec<u8>,
    random: Rng,
}

impl Writer {
    fn new(generation: u32, seed: u64) -> Self {
        let mut writer = Self { generation, nibbles: Vec::new(), random: Rng::with_seed(seed) };
        writer.put(if generation == 9 { 0x8011 } else { 0x11 | u128::from(generation - 8) << 7 }, 64);
        for (field, value) in
            [(2, LOAD_ADDRESS as u32), (3, (LOAD_ADDRESS >> 32) as u32), (1, 1 << 20), (4, 0), (0, 4 << 2)]
        {
            for word in [4 | field << 8, value] {
                writer.put(if generation == 9 { 2 } else { 9 } | 0xc342 << 16 | u128::from(word) << 32, 64);
            }
        }
        writer
    }

    fn put(&mut self, bits: u128, length: u32) {
        self.nibbles.extend((0..length / 4).map(|index| (bits >> (4 * index)) as u8 & 15));
    }

    /// Tokens that say nothing of a launch, with random fields.
    fn noise(&mut self) {
        let shared = [(0, 4, 4), (8, 4, 8), (2, 3, 20), (3, 3, 12), (13, 4, 12), (4, 5, 24), (20, 5, 24), (21, 5, 20)];
        let events = [(0x71, 7, 64), (0x61, 8, 24), (0xe1, 8, 32), (14, 4, 8), (15, 4, 8)];
        let own: &[(u128, u32, u32)] = match self.generation {
            9 => &[
                (1, 4, 64),
                (4, 4, 16),
                (6, 4, 16),
                (7, 4, 16),
                (10, 4, 16),
                (11, 4, 64),
                (12, 4, 48),
                (13, 4, 32),
                (14, 4, 64),
            ],
            10 => &[(1, 7, 64), (0x21, 7, 64), (5, 5, 20), (6, 5, 52), (22, 5, 28), (0x31, 7, 64)],
            11 => &[(1, 9, 48), (0x21, 7, 64), (5, 5, 20), (6, 5, 52), (22, 5, 28), (0x31, 7, 48), (0x51, 7, 24)],
            _ => &[
                (1, 9, 64),
                (0x21, 7, 72),
                (5, 5, 24),
                (6, 7, 56),
                (0x46, 7, 32),
                (0x66, 7, 24),
                (22, 6, 48),
                (0x31, 7, 48),
            ],
        };
        let kinds = if self.generation == 9 { own.to_vec() } else { [own, &shared, &events].concat() };
        for _ in 0..self.random.usize(..120) {
            let (low, count, length) = kinds[self.random.usize(..kinds.len())];
            let fields = self.random.u128(..);
            self.put(fields << count | low, length);
        }
    }

    fn register(&mut self, queue: u128, address: u128, value: u32) {
        let (engine, pipe, value) = (queue / 4, queue % 4, u128::from(value));
        match self.generation {
            9 => self.put(5 | pipe << 5 | (1 - engine) << 7 | address << 9 | value << 16, 48),
            _ => self.put(9 | pipe << 7 | engine << 9 | 1 << 15 | address << 16 | value << 32, 64),
        }
        self.noise();
    }

    fn set_up(&mut self, queue: u128) -> Registers {
        let entry = 256 * self.random.u64(..4096);
        let size = [self.random.u32(1..=32), self.random.u32(1..=8), self.random.u32(1..=4)];
        let given = self.random.usize(..=16);
        let resources = [self.random.u32(..), self.random.u32(..) & !0x3e | (given as u32) << 1];
        let scalars: Vec<u32> = (0..16).map(|_| self.random.u32(..)).collect();
        let program = (LOAD_ADDRESS + entry) >> 8;
        let values = [size[0], size[1], size[2], program as u32, (program >> 32) as u32, resources[0], resources[1]];
        for (address, value) in
            [7, 8, 9, 0xc, 0xd, 0x12, 0x13].into_iter().zip(values).chain((64..).zip(scalars.clone()))
        {
            self.register(queue, address, value);
        }
        let workgroup = WorkgroupSize::new(size).unwrap();
        Registers { entry: Some((4, Address(entry))), workgroup, resources, scalars: scalars[..given].to_vec() }
    }

    fn start_wave(&mut self, queue: u128) {
        match self.generation {
            9 => self.put(3 | queue << 16 | 64 << 22, 32),
            12 => self.put(12 | queue << 20 | 127 << 25, 32),
            _ => self.put(12 | queue << 21 | 127 << 25, 32),
        }
    }

    fn bytes(&self) -> Vec<u8> {
        self.nibbles.chunks(2).map(|pair| pair[0] | pair.get(1).map_or(0, |high| high << 4)).collect()
    }
}

#[test]
fn each_wave_takes_the_registers_of_its_own_queue() {
    for (seed, generation) in (0..24).zip(GENERATIONS.into_iter().cycle()) {
        let mut writer = Writer::new(generation, seed);
        let queue = writer.random.u128(..8);
        let first = writer.set_up(queue);
        // This one is set up and never starts.
        writer.set_up((queue + 1 + u128::from(seed % 7)) % 8);
        writer.start_wave(queue);
        let second = writer.set_up(queue);
        writer.start_wave(queue);
        let bytes = writer.bytes();
        assert_eq!(launch::read(&bytes[..], Some(1)), Some([first.clone()].into()), "{seed}");
        assert_eq!(launch::read(&bytes[..], None), Some([first, second].into()), "{seed}");
        assert_eq!(launch::read(&bytes[..], Some(3)), None, "{seed}");
    }
}

#[test]
fn a_cut_file_gives_nothing_and_a_garbled_one_ends() {
    for (seed, generation) in (0..8).zip(GENERATIONS.into_iter().cycle()) {
        let mut writer = Writer::new(generation, seed);
        writer.set_up(0);
        writer.start_wave(0);
        let mut bytes = writer.bytes();
        for length in (0..12).chain(bytes.len() - 4..bytes.len()) {
            assert_eq!(launch::read(&bytes[..length], Some(1)), None, "{seed} {length}");
        }
        for _ in 0..20 {
            let at = writer.random.usize(..bytes.len());
            bytes[at] = writer.random.u8(..);
            assert!(launch::read(&bytes[..], Some(1)).is_none_or(|found| found.len() <= 1), "{seed}");
        }
    }
}

#[test]
fn a_file_is_read_no_further_than_its_wave() {
    let mut writer = Writer::new(9, 0);
    let expected = writer.set_up(0);
    writer.start_wave(0);
    let bytes = writer.bytes();
    let mut rest = std::io::repeat(0).take(1 << 20);
    assert_eq!(launch::read(bytes.chain(&mut rest), Some(1)), Some([expected].into()));
    assert!(rest.limit() > (1 << 20) - 20_000);
}

#[test]
fn registers_from_before_a_packet_loss_and_unknown_headers_are_not_trusted() {
    let mut writer = Writer::new(9, 0);
    writer.set_up(0);
    writer.put(2 << 13, 16);
    writer.start_wave(0);
    assert_eq!(launch::read(&writer.bytes()[..], Some(1)), Some(BTreeSet::new()));

    let mut gfx1250 = Writer::new(13, 0);
    gfx1250.set_up(0);
    gfx1250.start_wave(0);
    assert_eq!(launch::read(&gfx1250.bytes()[..], None), None);
}

#[test]
fn reading_goes_on_to_the_last_wave_that_can_open_a_dispatch() {
    let needed = |waves: &[(Time, Time, u32)]| {
        let launch = |&(begin, end, kernel)| WaveLaunch { slot: Slot::default(), begin, end: Some(end), kernel };
        waves_to_read(&LaunchLog { launches: waves.iter().map(launch).collect(), ..LaunchLog::default() }, 0)
    };
    assert_eq!(needed(&[]), None);
    assert_eq!(needed(&[(0, 50, 1), (10, 60, 1), (55, 90, 1)]), Some(1));
    assert_eq!(needed(&[(0, 50, 1), (10, 60, 2), (20, 70, 2)]), Some(2));
    assert_eq!(needed(&[(0, 50, 1), (10, 60, 1), (70, 90, 1), (75, 95, 1)]), Some(3));
}
