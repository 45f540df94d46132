//! Turns the tokens of gfx10 to gfx12 into records. One token says both when a wave issued, and what.

use std::io::Read;

use super::operations::{self, INDIRECT_JUMP, INTERNAL, TRAPS};
use super::{Kind as TokenKind, Token, Version};
use crate::capture::raw::engine::record::{Kind, Record};
use crate::capture::raw::engine::stitch::Stop;
use crate::capture::raw::engine::{BATCH, Engine, Wave};
use crate::capture::raw::tokens::bits::{Bits, field};
use crate::capture::raw::tokens::event::{Event, Fault};
use crate::gpu::Time;
use crate::trace::{self, Slot, limits};

const SLOTS: usize = 32;
/// No cycle has as many tokens.
const MOST_HELD: usize = 256;

struct Live {
    wave: Wave,
    /// Since when it could have issued, if it is ready.
    mark: Time,
    is_ready: bool,
    /// The last record is a barrier, which lasts until the wave's next token.
    is_at_barrier: bool,
    /// The end of the last record.
    done: Option<Time>,
    /// It has ended, but an address is still to come.
    end: Option<Time>,
}

struct Reader<'a, 'b> {
    engine: &'a mut Engine<'b>,
    tokens: &'a super::Reader,
    version: Version,
    operations: [Option<(Kind, Time)>; 256],
    /// The traced WGP and SIMD.
    traced: (u8, u8),
    time: Time,
    waves: [Option<Live>; SLOTS],
}

/// Reads all tokens after the `header`.
pub fn read(
    input: &mut Bits<impl Read>,
    header: u64,
    tokens: &super::Reader,
    engine: &mut Engine<'_>,
) -> Result<(), Fault> {
    let version = tokens.version;
    engine.rules.has_silent_barriers = version == Version::Gfx12 && field(header, 59, 59) == 1;
    let mut reader = Reader {
        engine,
        tokens,
        version,
        operations: operations::table(version, header),
        traced: ((field(header, 19, 19) << 7 | field(header, 15, 17)) as u8, field(header, 13, 14) as u8),
        time: 0,
        waves: std::array::from_fn(|_| None),
    };
    let result = reader.read(input);
    reader.close_all(&Stop::Cut);
    result
}

impl Reader<'_, '_> {
    fn read(&mut self, input: &mut Bits<impl Read>) -> Result<(), Fault> {
        // Before gfx12, a ready token counts as a cycle earlier, so the others of its cycle wait for it.
        let is_early = self.version != Version::Gfx12;
        let mut held: Vec<Token> = Vec::new();
        while let Some(token) = self.tokens.next(input)? {
            let step = self.step(token);
            if step > 0 || held.len() == MOST_HELD {
                held.drain(..).try_for_each(|token| self.take(token))?;
                self.time += step;
                if self.time.cast_unsigned() > limits::COUNT {
                    return Err(Fault::Garbled);
                }
            }
            match token.kind {
                TokenKind::Padding | TokenKind::Time | TokenKind::Execution => {}
                TokenKind::Ready => self.ready(field(token.bits, 8, 23), self.time - Time::from(is_early)),
                _ if is_early => held.push(token),
                _ => self.take(token)?,
            }
        }
        held.into_iter().try_for_each(|token| self.take(token))
    }

    /// By how much a token advances the clock.
    #[inline]
    fn step(&self, token: Token) -> Time {
        let is_gfx12 = self.version == Version::Gfx12;
        let (first, last) = match token.kind {
            TokenKind::Padding | TokenKind::Header => return 0,
            TokenKind::Time => return 4 + Time::from(field(token.bits, 4, 7)),
            TokenKind::Timestamp => return self.timestamp(token).0.unwrap_or(0).cast_signed(),
            TokenKind::Valu => (3, 5),
            TokenKind::Instruction if is_gfx12 => (3, 5),
            TokenKind::Instruction | TokenKind::Internal | TokenKind::Register => (4, 6),
            TokenKind::Shaderdata | TokenKind::ShortShaderdata if is_gfx12 => (7, 9),
            TokenKind::Shaderdata | TokenKind::ShortShaderdata => (5, 7),
            TokenKind::SeveralInternal | TokenKind::Ready | TokenKind::WaveEnd | TokenKind::Allocation => (5, 7),
            TokenKind::Address | TokenKind::Event => (8, 10),
            TokenKind::WaveStart => (5, 6),
            TokenKind::ActiveLanes if field(token.bits, 4, 4) == 1 => (6, 8),
            TokenKind::ActiveLanes | TokenKind::Initiator => (7, 9),
            TokenKind::Misc => (7, 15),
            TokenKind::Utilisation => (7, 8),
            TokenKind::Execution => (4, 5),
        };
        Time::from(field(token.bits as u32, first, last))
    }

    /// Its value as a step, or else as a reading of the steady clock.
    fn timestamp(&self, token: Token) -> (Option<u64>, Option<u64>) {
        let field = |first, last| field(token.bits, first, last);
        let (value, is_step, is_reading) = match self.version {
            Version::Gfx10 => (token.bits >> 16, field(14, 15) == 1, field(14, 15) == 2),
            Version::Gfx11 => (token.bits >> 12, field(9, 9) == 0, field(8, 9) == 0b10),
            Version::Gfx12 => (token.bits >> 12, field(7, 7) == 0, field(7, 8) == 0b01),
        };
        (is_step.then_some(value as u64), is_reading.then_some(value as u64))
    }

    /// From the shader array at `first`, the SIMD and the WGP after it, and the slot at `slot`.
    fn slot(&self, token: Token, first: u32, slot: u32) -> Slot {
        let field = |first, last| field(token.bits, first, last) as u8;
        let wgp = field(first + 3, first + if self.version == Version::Gfx12 { 6 } else { 5 });
        let cu = field(first, first) << 7 | wgp;
        Slot { se: self.engine.se, cu, simd: field(first + 1, first + 2), slot: field(slot, slot + 4) }
    }

    fn traced(&self, slot: Slot) -> Option<usize> {
        ((slot.cu, slot.simd) == self.traced).then_some(slot.slot.into())
    }

    #[inline]
    fn take(&mut self, token: Token) -> Result<(), Fault> {
        let field = |first, last| field(token.bits as u32, first, last);
        match (token.kind, self.version) {
            (TokenKind::Valu, _) => self.issue(field(7, 11) as usize, Kind::Vector, 1),
            (TokenKind::Instruction, Version::Gfx12) => self.instruction(field(7, 11) as usize, field(12, 19)),
            (TokenKind::Instruction, _) => self.instruction(field(8, 12) as usize, field(13, 19)),
            (TokenKind::Internal, _) => self.internal(field(7, 11) as usize, false),
            (TokenKind::SeveralInternal, _) => slots(field(8, 23)).for_each(|index| self.internal(index, false)),
            _ => return self.take_rare(token),
        }
        Ok(())
    }

    fn take_rare(&mut self, token: Token) -> Result<(), Fault> {
        let (time, is_gfx12) = (self.time, self.version == Version::Gfx12);
        let field = |first, last| field(token.bits, first, last);
        match (token.kind, self.tokens.event(token)) {
            (_, Some(Event::PacketLoss)) => {
                self.close_all(&Stop::Cut);
                self.engine.lose_packets(time);
            }
            (TokenKind::WaveStart, _) if self.engine.is_full() => return Err(Fault::TooManyLaunches),
            (_, Some(Event::WaveStart { queue, is_launch })) => {
                let slot = self.slot(token, 7, if is_gfx12 { 15 } else { 13 });
                let address = is_launch.then(|| self.engine.launch(slot, queue, time));
                let Some(index) = self.traced(slot) else { return Ok(()) };
                self.close(index, if is_launch { Stop::Cut } else { Stop::Suspended });
                self.waves[index] = address.map(|address| {
                    let wave = self.engine.open(slot, time, address);
                    Live { wave, mark: time, is_ready: false, is_at_barrier: false, done: None, end: None }
                });
            }
            (_, Some(event)) => self.engine.registers.take_write(event),
            (TokenKind::WaveEnd, _) => {
                let slot = self.slot(token, 8, 15);
                self.engine.end_launch(slot, time);
                self.traced(slot).into_iter().for_each(|index| self.end(index));
            }
            (TokenKind::Address, _) => {
                let index = field(11, 15) as usize;
                let Some(live) = &mut self.waves[index] else { return Ok(()) };
                live.leave_barrier(time);
                live.wave.take_address(((token.bits >> 16) as u64) << 2 & ((1 << 48) - 1));
                if live.end.is_some() && !live.wave.awaits_address() {
                    self.close(index, Stop::Cut);
                }
            }
            (TokenKind::Shaderdata | TokenKind::ShortShaderdata, _) => self.shaderdata(token),
            (TokenKind::Timestamp, _) => {
                self.timestamp(token).1.into_iter().for_each(|ticks| self.engine.add_clock(time, ticks));
            }
            (TokenKind::Misc, _) if field(19, 19) == 1 => {
                self.close_all(&Stop::Suspended);
                self.engine.save_context(time);
            }
            _ => {}
        }
        Ok(())
    }

    fn shaderdata(&mut self, token: Token) {
        let immediate = token.kind == TokenKind::ShortShaderdata;
        let (place, first) = match self.version {
            Version::Gfx12 => (self.slot(token, 10, 17), 22),
            _ => (self.slot(token, 8, 15), 20),
        };
        let last = first + if immediate { 7 } else { 31 };
        let is_foreign = match self.version {
            Version::Gfx10 => false,
            // Kernels without markers send these too.
            Version::Gfx11 => field(token.bits, 14, 14) == 1,
            // The trap handler wrote it.
            Version::Gfx12 => field(token.bits, last + 1, last + 2) != 0,
        };
        if !is_foreign {
            let (Slot { cu, simd, slot, .. }, word) = (place, field(token.bits, first, last));
            self.engine.add_marker(trace::Record { time: self.time, word, cu, simd, slot, immediate });
        }
    }

    #[inline]
    fn running(&mut self, index: usize) -> Option<&mut Live> {
        self.waves[index].as_mut().filter(|live| live.end.is_none())
    }

    fn ready(&mut self, mask: u32, time: Time) {
        for index in slots(mask) {
            if let Some(live) = self.running(index) {
                live.leave_barrier(time - 1);
                live.mark = live.mark.max(time);
                live.is_ready = true;
            }
        }
    }

    #[inline]
    fn instruction(&mut self, index: usize, operation: u32) {
        if let Some((kind, cycles)) = self.operations[operation as usize] {
            self.issue(index, kind, cycles);
            if let Some(live) = self.running(index).filter(|_| operation == INDIRECT_JUMP) {
                live.wave.open_anchor(live.wave.records.len() - 1);
            }
        } else if operation == INTERNAL {
            self.internal(index, self.version != Version::Gfx12);
        } else if TRAPS.contains(&operation) {
            self.close(index, Stop::Suspended);
        }
    }

    #[inline]
    fn issue(&mut self, index: usize, kind: Kind, cycles: Time) {
        let now = self.time;
        let Some(live) = self.running(index) else { return };
        live.leave_barrier(now);
        let time = if live.is_ready { live.mark.min(now) } else { now };
        live.mark = live.mark.max(now);
        self.push(index, Record::new(kind, time, now - time, cycles));
    }

    fn internal(&mut self, index: usize, is_barrier: bool) {
        let now = self.time;
        let Some(live) = self.running(index) else { return };
        live.leave_barrier(now);
        let time = live.done.map_or(now, |done| done.min(now));
        live.mark = live.mark.max(now + 1);
        live.is_at_barrier = is_barrier;
        self.push(index, Record::new(Kind::Internal, time, now - time, 1));
    }

    #[inline]
    fn push(&mut self, index: usize, record: Record) {
        let Some(live) = &mut self.waves[index] else { return };
        live.is_ready = false;
        live.done = Some(record.end());
        live.wave.records.push(record);
        let count = live.wave.records.len();
        if count >= BATCH && self.engine.advance(&mut live.wave, count - 1).is_none() {
            self.close(index, Stop::Cut);
        }
    }

    /// `s_endpgm` sends nothing, and takes what is left of the wave's time.
    fn end(&mut self, index: usize) {
        let now = self.time;
        let Some(live) = self.running(index) else { return };
        live.leave_barrier(now);
        live.end = Some(now);
        live.wave.records.extend(live.done.map(|done| Record::new(Kind::Message, done, 0, (now - done).max(0))));
        if !live.wave.awaits_address() {
            self.close(index, Stop::Cut);
        }
    }

    /// `stop` holds unless the wave has ended.
    fn close(&mut self, index: usize, stop: Stop) {
        if let Some(Live { wave, end, .. }) = self.waves[index].take() {
            let settled = wave.records.len();
            self.engine.close(wave, settled, end.ok_or(stop));
        }
    }

    fn close_all(&mut self, stop: &Stop) {
        for index in 0..SLOTS {
            self.close(index, stop.clone());
        }
    }
}

impl Live {
    #[inline]
    fn leave_barrier(&mut self, time: Time) {
        if std::mem::take(&mut self.is_at_barrier)
            && let Some(barrier) = self.wave.records.last_mut()
        {
            barrier.kind = Kind::Message;
            barrier.duration = (time - barrier.time).max(barrier.stall);
            self.done = Some(barrier.end());
            self.mark = self.mark.max(time + 1);
        }
    }
}

fn slots(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let slot = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        slot
    })
}
