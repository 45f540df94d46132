//! Turns gfx9's tokens into records. An issue token says when a wave stalled or issued, and a later instruction token
//! what it issued.

use std::io::{self, Read};

use super::{Kind as TokenKind, Token, next};
use crate::capture::raw::engine::record::{Kind, Record};
use crate::capture::raw::engine::stitch::Stop;
use crate::capture::raw::engine::{BATCH, Engine, Wave};
use crate::capture::raw::tokens::bits::{Bits, field};
use crate::capture::raw::tokens::event::{Event, Fault};
use crate::gpu::Time;
use crate::trace::{self, Sample, Slot};

const SLOTS: u32 = 10;
/// The register through which the profiler writes the steady clock.
const CLOCK_REGISTER: u32 = 0xc343;
/// A timestamp follows its reset within a few tokens.
const MOST_PASSED: usize = 1024;

const TIME_RESET: u32 = 1;
const PACKET_LOSS: u32 = 2;
const CONTEXT_SAVE: u32 = 6;

const INDIRECT_JUMP: u32 = 7;
const TRAP: u32 = 29;

/// By operation: its kind, and by how many cycles its token lags.
const OPERATIONS: [(Kind, u32); 32] = {
    let mut table = [(Kind::Pending, 0); 32];
    (table[0], table[16]) = ((Kind::ScalarMemory, 5), (Kind::ScalarMemory, 5));
    (table[1], table[17]) = ((Kind::Scalar, 5), (Kind::Scalar, 5));
    (table[2], table[3]) = ((Kind::VectorMemory, 0), (Kind::VectorMemory, 0));
    (table[4], table[14]) = ((Kind::Flat, 0), (Kind::Flat, 0));
    (table[5], table[18], table[28]) = ((Kind::Vector, 2), (Kind::Vector, 2), (Kind::Vector, 2));
    table[6] = (Kind::Lds, 1);
    table[INDIRECT_JUMP as usize] = (Kind::Scalar, 0);
    (table[12], table[13]) = ((Kind::Taken, 1), (Kind::NotTaken, 1));
    table[15] = (Kind::Message, 1);
    table
};

struct Live {
    wave: Wave,
    /// The oldest pending record, if there is one. A pending record's stall says how long ago the wave last stalled.
    oldest: Option<usize>,
    stalled: Option<Time>,
}

struct Reader<'a, 'b> {
    engine: &'a mut Engine<'b>,
    traced_cu: u32,
    time: Time,
    /// What a timestamp is ahead of the clock.
    base: Option<Time>,
    /// Where in a round of four cycles tokens leave. All waves share it.
    phase: u32,
    /// By SIMD and slot, as instruction tokens give them.
    waves: [Option<Live>; 64],
    /// The words of a reading of the steady clock, while one is being written.
    clock_words: Option<Vec<u32>>,
}

/// Reads all tokens after the `header`.
pub fn read(input: &mut Bits<impl Read>, header: u64, engine: &mut Engine<'_>) -> Result<(), Fault> {
    let waves = std::array::from_fn(|_| None);
    let traced_cu = field(header, 20, 24);
    let mut reader = Reader { engine, traced_cu, time: 0, base: None, phase: 15, waves, clock_words: None };
    let result = reader.read(input);
    reader.close_all(&Stop::Cut);
    result
}

impl Reader<'_, '_> {
    fn read(&mut self, input: &mut Bits<impl Read>) -> Result<(), Fault> {
        loop {
            let (bytes, mut taken) = (input.bytes(), 0);
            // Nearly all tokens are instructions, issues, or steps of the clock alone.
            while let Some(window) = bytes.get(taken..).and_then(<[u8]>::first_chunk) {
                let bits = u32::from_le_bytes(*window);
                if bits % 16 == 10 && field(bits, 5, 8) < SLOTS {
                    self.time += Time::from(bits >> 2 & 4);
                    self.complete(bits);
                    taken += 2;
                } else if bits % 16 == 13 {
                    self.time += Time::from(bits >> 2 & 4);
                    self.issue(bits);
                    taken += 4;
                } else if bits & 0xe00f == 0 {
                    self.time += 4 * Time::from(field(bits, 4, 11));
                    taken += 2;
                } else {
                    break;
                }
            }
            input.skip_bytes(taken);
            let Some(token) = next(input)? else { return Ok(()) };
            self.take(token)?;
            if is_reset(token) {
                self.reset(input)?.into_iter().try_for_each(|token| self.take(token))?;
            }
        }
    }

    /// Sets the clock from the next timestamp, and gives the tokens before it.
    fn reset(&mut self, input: &mut Bits<impl Read>) -> io::Result<Vec<Token>> {
        let mut passed = Vec::new();
        while passed.len() < MOST_PASSED {
            let Some(token) = next(input)?.filter(|&token| !is_reset(token)) else { break };
            if token.kind == TokenKind::Timestamp {
                let stamp = (token.bits >> 16).cast_signed();
                let base = *self.base.get_or_insert(stamp - self.time + 4);
                if stamp > base {
                    self.time = (stamp - base) & !3;
                }
                break;
            }
            passed.push(token);
        }
        Ok(passed)
    }

    fn take(&mut self, token: Token) -> Result<(), Fault> {
        let field = |first, last| field(token.bits, first, last);
        self.time += 4 * Time::from(if token.kind == TokenKind::Misc { field(4, 11) } else { field(4, 4) });
        let time = self.time;
        let slot =
            Slot { se: self.engine.se, cu: field(6, 9) as u8, simd: field(14, 15) as u8, slot: field(10, 13) as u8 };
        let traced = (field(5, 9) == self.traced_cu << 1).then_some(field(10, 15) as usize);
        match token.kind {
            TokenKind::WaveStart | TokenKind::WaveEnd | TokenKind::Shaderdata if field(10, 13) >= SLOTS => {
                return Err(Fault::Garbled);
            }
            TokenKind::Instruction | TokenKind::Address if field(5, 8) >= SLOTS => return Err(Fault::Garbled),
            TokenKind::Instruction => self.complete(token.bits as u32),
            TokenKind::Issue => self.issue(token.bits as u32),
            TokenKind::Address => {
                if let Some(live) = &mut self.waves[field(5, 10) as usize] {
                    live.wave.take_address(token.bits >> 16 << 2);
                }
            }
            TokenKind::WaveStart if self.engine.is_full() => return Err(Fault::TooManyLaunches),
            TokenKind::WaveStart => {
                if let Some(Event::WaveStart { queue, is_launch: true }) = token.event() {
                    let address = self.engine.launch(slot, queue, time);
                    if let Some(index) = traced {
                        let open = || Live { wave: self.engine.open(slot, time, address), oldest: None, stalled: None };
                        self.waves[index].get_or_insert_with(open);
                    }
                }
            }
            TokenKind::WaveEnd => {
                self.engine.end_launch(slot, time);
                if let Some(index) = traced {
                    self.close(index, Ok(time));
                }
            }
            TokenKind::Shaderdata => {
                let Slot { cu, simd, slot, .. } = slot;
                self.engine.add_marker(trace::Record { time, word: field(16, 47), cu, simd, slot, immediate: false });
            }
            TokenKind::Counters if field(5, 5) == 0 => self.engine.add_sample(Sample {
                // CUs answer a poll one after the other.
                time: time - 4 * Time::from(slot.cu),
                cu: slot.cu,
                bank: field(10, 11) as u8,
                values: [12, 25, 38, 51].map(|first| field(first, first + 12).into()),
            }),
            TokenKind::Misc if field(13, 15) == PACKET_LOSS => {
                self.close_all(&Stop::Cut);
                self.engine.lose_packets(time);
            }
            TokenKind::Misc if field(13, 15) == CONTEXT_SAVE => {
                self.close_all(&Stop::Suspended);
                self.engine.save_context(time);
            }
            TokenKind::Register if field(16, 31) == CLOCK_REGISTER => self.take_clock_word(field(32, 63)),
            _ => token.event().into_iter().for_each(|event| self.engine.registers.take_write(event)),
        }
        Ok(())
    }

    /// A 5 is followed by the low half of the count, its high half, and the low half again.
    fn take_clock_word(&mut self, word: u32) {
        match self.clock_words.as_deref() {
            None => self.clock_words = (word == 5).then(Vec::new),
            Some(&[earlier, high]) => {
                let high = u64::from(high.wrapping_add(u32::from(word < earlier)));
                self.engine.add_clock(self.time, high << 32 | u64::from(word));
                self.clock_words = None;
            }
            Some(_) => self.clock_words.get_or_insert_default().push(word),
        }
    }

    #[inline(always)]
    fn issue(&mut self, bits: u32) {
        const STALLED: u32 = 1;
        const ISSUED: u32 = 2;
        let (time, mut states) = (self.time, field(bits, 8, 27));
        while states != 0 {
            let slot = states.trailing_zeros() / 2;
            let state = states >> (2 * slot) & 3;
            states &= !(3 << (2 * slot));
            let index = (field(bits, 5, 6) << 4 | slot) as usize % 64;
            let Some(live) = &mut self.waves[index] else { continue };
            let records = &mut live.wave.records;
            if state == STALLED {
                live.stalled = Some(time);
                continue;
            } else if state == ISSUED {
                let stall = live.stalled.take_if(|stalled| *stalled < time).map_or(0, |stalled| time - stalled);
                live.oldest.get_or_insert(records.len());
                records.push(Record { time, stall, duration: 0, kind: Kind::Pending });
            } else {
                let last = records.last_mut().filter(|last| last.kind != Kind::Pending);
                let start = last.map_or(time, |last| clip(last, time).min(time));
                records.push(Record::new(Kind::Internal, start, time - start + 4, 0));
            }
            if records.len() >= BATCH {
                self.advance(index);
            }
        }
    }

    #[inline(always)]
    fn complete(&mut self, bits: u32) {
        let (index, operation) = (field(bits, 5, 10) as usize, field(bits, 11, 15));
        let Some(live) = &mut self.waves[index] else { return };
        let Some(oldest) = live.oldest else { return };
        let records = &mut live.wave.records[..];
        let issued = records[oldest];
        if let [.., second_last, _] = records {
            self.phase = self.phase.wrapping_add(u32::from(issued.time < second_last.end()));
        }
        let before = oldest.checked_sub(1).map_or(0, |previous| clip(&mut records[previous], issued.time));
        let (kind, lag) = OPERATIONS[operation as usize];
        if kind == Kind::Pending {
            return self.withdraw(index, operation);
        }
        let late = (self.phase.wrapping_add(field(bits, 9, 10)) % 4 + lag) & !3;
        let end = issued.time + 4 + (self.time - issued.time - Time::from(late)).max(0);
        let time = if issued.stall > 0 { before.max(issued.time - issued.stall) } else { issued.time };
        records[oldest] = Record { time, stall: (issued.time - time).max(0), duration: (end - time).max(4), kind };
        live.oldest = next_pending(records, oldest + 1);
        if operation == INDIRECT_JUMP {
            live.wave.open_anchor(oldest);
        }
    }

    /// The oldest pending record turns out to be no instruction.
    #[cold]
    fn withdraw(&mut self, index: usize, operation: u32) {
        if operation == TRAP {
            return self.close(index, Err(Stop::Suspended));
        }
        let Some(Live { wave, oldest: Some(oldest), .. }) = &mut self.waves[index] else { return };
        let oldest = *oldest;
        wave.records.remove(oldest);
        // A memory operation that is replayed after a page fault has stalled until now.
        let replayed = match operation {
            19 | 20 => Some(Kind::ScalarMemory),
            21 | 22 => Some(Kind::VectorMemory),
            23 | 24 => Some(Kind::Flat),
            _ => None,
        };
        if let Some(record) = wave.records[..oldest].iter_mut().rfind(|record| Some(record.kind) == replayed) {
            let more = (self.time + 4 - record.end()).max(0);
            record.duration += more;
            record.stall += more;
        }
        let next = next_pending(&wave.records, oldest);
        if let Some(live) = &mut self.waves[index] {
            live.oldest = next;
        }
    }

    #[inline(never)]
    fn advance(&mut self, index: usize) {
        let Some(live) = &mut self.waves[index] else { return };
        let settled = live.oldest.unwrap_or(live.wave.records.len()).saturating_sub(1);
        match self.engine.advance(&mut live.wave, settled) {
            Some(count) => live.oldest = live.oldest.map(|oldest| oldest - count),
            None => self.close(index, Err(Stop::Cut)),
        }
    }

    fn close(&mut self, index: usize, ending: Result<Time, Stop>) {
        if let Some(Live { wave, oldest, .. }) = self.waves[index].take() {
            let settled = oldest.unwrap_or(wave.records.len());
            self.engine.close(wave, settled, ending);
        }
    }

    fn close_all(&mut self, stop: &Stop) {
        for index in 0..self.waves.len() {
            self.close(index, Err(stop.clone()));
        }
    }
}

fn is_reset(token: Token) -> bool {
    token.kind == TokenKind::Misc && field(token.bits, 13, 15) == TIME_RESET
}

#[inline]
fn next_pending(records: &[Record], from: usize) -> Option<usize> {
    (from..records.len()).find(|&index| records[index].kind == Kind::Pending)
}

/// Ends a record where the next begins, and gives its end.
#[inline]
fn clip(record: &mut Record, next: Time) -> Time {
    if next < record.end() {
        record.duration = (next - record.time).max(4);
        record.stall = record.stall.min(record.duration);
    }
    record.end()
}
