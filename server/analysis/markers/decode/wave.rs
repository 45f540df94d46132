//! One wave's words, in order, into events.

use super::table::{ENTER, EXIT, Payload};
use super::{Block, Damage, Ending, Exit, Mark, MarkedWave, Sink};
use crate::gpu::Time;
use crate::trace::limits;

pub(super) struct Live<'a, S: Sink<'a>> {
    pub wave: MarkedWave<'a>,
    /// As the launch log gives it.
    pub end: Option<Time>,
    /// Words recorded from here on cannot be trusted.
    pub deadline: Time,
    /// The time of the latest good word.
    pub latest: Time,
    pub depth: usize,
    /// How many words of a payload are still to come.
    pub owed: usize,
    state: S::State,
    header: Option<(Mark<'a>, Payload, Time)>,
    payload: Vec<u32>,
    follows_block: bool,
    decoded: bool,
    damage: Damage,
}

impl<'a, S: Sink<'a>> Live<'a, S> {
    pub fn begin(wave: MarkedWave<'a>, end: Option<Time>, deadline: Time, sink: &mut S) -> Self {
        Self {
            wave,
            end,
            deadline,
            latest: wave.begin,
            depth: 0,
            owed: 0,
            state: sink.begin(wave),
            header: None,
            payload: Vec::new(),
            follows_block: false,
            decoded: false,
            damage: Damage::default(),
        }
    }

    /// Gives up on the rest of the wave.
    pub fn lose(&mut self) {
        self.deadline = Time::MIN;
        self.damage.lost_waves = u64::from(self.damage.unframed_blocks == 0);
    }

    /// Takes a word that is no payload, without its clock.
    #[inline]
    pub fn take_header(&mut self, word: u32, time: Time, sink: &mut S) {
        let time = time.max(self.latest);
        self.latest = time;
        self.decoded = true;
        if word >> 2 == 0 && word != EXIT {
            return;
        }
        // Words can be lost without an event. What should follow a block is then the middle of another.
        if std::mem::take(&mut self.follows_block) && !self.is_plausible(word) {
            return self.lose();
        }
        if word & EXIT != 0 {
            self.exit(Exit::Marked, time, sink);
            if word & ENTER == 0 {
                return;
            }
        }
        let table = &self.wave.kernel.table;
        let (mark, payload) = table.mark(word);
        if mark.row.is_none() && !table.expects(mark.id) {
            self.damage.unknown_ids += 1;
        }
        if word & ENTER != 0 {
            self.depth += 1;
            if self.depth <= limits::SCOPE_DEPTH {
                sink.enter(&mut self.state, mark, time);
            } else {
                self.damage.over_limit += 1;
            }
            return;
        }
        match payload {
            Payload::None => sink.point(&mut self.state, mark, time),
            Payload::Unframed => {
                self.damage.unframed_blocks += 1;
                self.lose();
            }
            Payload::Data(count) | Payload::Block(_, count) => {
                self.header = Some((mark, payload, time));
                self.owed = count;
                self.payload.clear();
            }
        }
    }

    #[inline]
    pub fn take_payload(&mut self, word: u32, sink: &mut S) {
        self.payload.push(word);
        self.owed -= 1;
        if self.owed == 0 {
            self.deliver(sink);
        }
    }

    fn is_plausible(&self, word: u32) -> bool {
        let table = &self.wave.kernel.table;
        word == EXIT
            || (word & (EXIT | ENTER) != EXIT && (table.mark(word).0.row.is_some() || table.expects(word >> 2)))
    }

    /// Whether the block has swallowed the next one's header and mask. A sparse mask could be an address.
    fn is_spliced(&self) -> bool {
        let [low, high, rest @ ..] = &self.payload[..] else { return false };
        let is_header = |word| word & EXIT == 0 && matches!(self.wave.kernel.table.mark(word).1, Payload::Block(..));
        low.count_ones() >= 16
            && rest.contains(low)
            && rest.windows(3).any(|words| words[1..] == [*low, *high] && is_header(words[0]))
    }

    fn deliver(&mut self, sink: &mut S) {
        match self.header.take() {
            Some((_, Payload::Block(..), _)) if self.is_spliced() => {
                self.damage.unframed_blocks += 1;
                self.lose();
            }
            Some((Mark { id, row: Some(site) }, Payload::Block(kind, _), time)) => {
                self.follows_block = true;
                let codeobj = self.wave.kernel.codeobj.unwrap_or(0);
                match Block::decode(codeobj, id, kind, self.wave.slot, time, &self.payload) {
                    Some(block) => sink.block(&mut self.state, site, &block),
                    None => self.damage.unframed_blocks += 1,
                }
            }
            Some((mark, _, time)) => sink.data(&mut self.state, mark, time, &self.payload),
            None => {}
        }
    }

    #[inline]
    fn exit(&mut self, exit: Exit, time: Time, sink: &mut S) {
        match self.depth {
            0 => {
                self.damage.unmatched_exits += 1;
                return;
            }
            1..=limits::SCOPE_DEPTH => sink.exit(&mut self.state, exit, time),
            _ => {}
        }
        self.depth -= 1;
    }

    /// Closes what is open, and gives the time at which the wave ended.
    pub fn finish(mut self, sink: &mut S) -> Time {
        let launched = self.wave.launch.is_some();
        let outlived = launched && self.deadline != Time::MAX && self.end.is_none_or(|end| end > self.deadline);
        if outlived {
            self.lose();
        }
        let whole = self.deadline != Time::MIN;
        self.damage.unfinished_waves = u64::from(whole && launched && self.end.is_none());
        self.damage.cut_payloads = u64::from(self.owed > 0);
        let (exit, time) = match self.end.filter(|_| whole) {
            Some(end) => (Exit::Unclosed, end.max(self.latest)),
            None if whole && !launched => (Exit::Unclosed, self.latest),
            None => (Exit::Cut, self.latest),
        };
        self.depth = self.depth.min(limits::SCOPE_DEPTH);
        while self.depth > 0 {
            self.exit(exit, time, sink);
        }
        sink.end(self.state, Ending { time, decoded: self.decoded, damage: self.damage });
        time
    }
}
