//! Marker words, through scopes and accesses to the words that users read.
//!
//! An input has three parts, with the byte 0xff after the first two: a funcmap, a listing of
//! `INSTRUCTION|SOURCE` lines, and a program that writes the words.

use wavelens::analysis::addresses::recorded::{AccessCollector, Accesses};
use wavelens::analysis::markers::decode::{Block, Clocks, Decoder, KernelResolver, MarkedKernels};
use wavelens::analysis::markers::scopes::{Fold, Placer};
use wavelens::capture::object::funcmap;
use wavelens::findings::words::lanes;
use wavelens::gpu::{Address, Target};
use wavelens::program::funcmap::Funcmap;
use wavelens::trace::{Builder, Code, Funcmaps, LaunchLog, Record, Row, Slot, Totals, WaveLaunch};

const TARGETS: [&str; 6] = ["gfx942", "gfx950", "gfx1201", "gfx1100", "gfx908", "gfx1250"];
const MOST_RECORDS: usize = 8192;

struct Program<'a>(&'a [u8]);

impl Program<'_> {
    /// A little-endian number of `bytes` bytes.
    fn take(&mut self, bytes: usize) -> u64 {
        let (number, rest) = self.0.split_at(bytes.min(self.0.len()));
        self.0 = rest;
        number.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
    }

    /// The launches, and the stream in stretches with a gap after each.
    fn run(mut self) -> (LaunchLog, Vec<Vec<Record>>) {
        let mut launch_log = LaunchLog { kernels: [(1, "k".to_owned())].into(), ..LaunchLog::default() };
        let mut stretches = Vec::new();
        let mut records = Vec::new();
        let mut time = 0;
        while !self.0.is_empty() && records.len() < MOST_RECORDS {
            let operation = self.take(1) as u8;
            let slot = Slot { se: 0, cu: 1, simd: operation & 1, slot: (operation >> 1) & 1 };
            let mut words = Vec::new();
            match operation >> 4 {
                0 => {
                    let end = Some(self.take(2) as i64).filter(|&cycles| cycles > 0).map(|cycles| time + cycles);
                    launch_log.launches.push(WaveLaunch {
                        slot,
                        begin: time,
                        end,
                        kernel: 1 + u32::from(operation >> 3 & 1),
                    });
                }
                1 => time = (time + (i64::from(self.take(2) as i16) << (self.take(1) % 38))).clamp(-1 << 52, 1 << 52),
                2 => launch_log.losses.push((0, time)),
                3 => stretches.push(std::mem::take(&mut records)),
                // Rows of addresses, in one word each or in two.
                kind @ (4 | 5) => {
                    let count = self.take(1) % 65;
                    let run = 1 + self.take(1) % 64;
                    let base = self.take(8);
                    let stride = i64::from(self.take(2) as i16);
                    let pitch = i64::from(self.take(2) as i16);
                    for lane in 0..count {
                        let address =
                            base.wrapping_add_signed(stride * (lane % run) as i64 + pitch * (lane / run) as i64);
                        words.extend([address as u32].into_iter().chain((kind == 5).then_some((address >> 32) as u32)));
                    }
                }
                6..=9 => words.push(self.take(4) as u32),
                _ => words.push(self.take(1) as u32),
            }
            time += 1;
            let cu = slot.cu;
            let simd = slot.simd;
            let immediate = operation & 4 != 0;
            records.extend(words.into_iter().map(|word| Record { time, word, cu, simd, slot: slot.slot, immediate }));
        }
        stretches.push(records);
        (launch_log, stretches)
    }
}

fn code(listing: &str) -> Code {
    let mut builder = Builder::default();
    for (line, address) in ["; k"].into_iter().chain(listing.lines()).zip((0..).step_by(4)) {
        let (text, source) = line.split_once('|').unwrap_or((line, ""));
        builder.push(Row::new(text, 1, Address(address)), Totals { hits: 1, ..Totals::default() }, source).unwrap();
    }
    builder.finish()
}

pub fn check(input: &[u8]) {
    let mut parts = input.splitn(3, |&byte| byte == 0xff);
    let (Some(funcmap), Some(listing), Some(program)) = (parts.next(), parts.next(), parts.next()) else { return };
    let listing = String::from_utf8_lossy(listing);
    let mut program = Program(program);
    let setup = program.take(1) as usize;
    let target = Target::parse(TARGETS[setup % 8 % TARGETS.len()]).unwrap();
    let funcmap = Funcmap { complete: setup & 8 == 0, ..funcmap::parse(funcmap) };
    let funcmaps = Funcmaps { by_object: [(1, funcmap)].into(), ..Funcmaps::default() };
    let code = code(&listing);
    let (launch_log, stretches) = program.run();
    let generation = target.generation();
    let executed = &|_| None;
    let kernels = MarkedKernels::new(KernelResolver {
        code: &code,
        launch_log: &launch_log,
        funcmaps: &funcmaps,
        generation,
        executed,
    });

    let mut clocks = Clocks::default();
    if kernels.are_packed() {
        let mut nobody = ();
        let mut survey = Decoder::survey(0, &launch_log, &kernels, &mut nobody);
        for records in stretches.iter() {
            survey.feed(records);
        }
        clocks = survey.into_clocks();
    }
    let mut folder = AccessCollector::new(&code, Some(&target), &funcmaps);
    let mut blocks = 0;
    let mut on_block = |kernel: &str, block: &Block| {
        blocks += 1;
        folder.add(kernel, block);
    };
    let mut fold = Fold::new(&kernels, &mut on_block);
    let mut decoder = Decoder::new(0, &launch_log, &kernels, clocks, &mut fold);
    for (index, records) in stretches.iter().enumerate() {
        if index > 0 {
            decoder.gap();
        }
        decoder.feed(records);
    }
    let stray_words = decoder.finish();
    let scopes = fold.finish(&Placer::new(&code, [], &|_| Some((*listing).into())), stray_words);
    for kernel in &scopes.kernels {
        assert!(kernel.stacks().iter().flatten().all(|scope| kernel.share(scope).is_finite()));
    }
    check_accesses(&folder.finish(), blocks);
}

fn check_accesses(accesses: &Accesses, blocks: u64) {
    let sites = accesses.kernels.values().flat_map(|kernel| &kernel.sites);
    assert_eq!(sites.map(|site| site.executions).sum::<u64>(), blocks, "every block counts once");
    for group in accesses.kernels.values().flat_map(|kernel| &kernel.groups) {
        assert!(group.totals.ideal <= group.totals.requests);
        let table = lanes::table(group).lines();
        assert!(table.len() <= 10);
        assert!(table[1..].iter().all(|line| line.chars().count() <= 80));
        let grid = wavelens::view::grid(group);
        let messages = group.issues.iter().map(|issue| lanes::message(group, issue.kind, None, ""));
        let mut texts = [grid.title, lanes::brief(group)].into_iter().chain(grid.verdict).chain(messages);
        assert!(texts.all(|text| !text.contains(char::is_control)));
        assert!(group.issues.iter().all(|issue| lanes::tag(group, issue).len() <= 10 && issue.factor >= 1.0));
        group.place(&|_| false);
    }
}
