//! Sorts one shader engine's interleaved words into their waves.
//!
//! A word names only its slot. Each slot has a track with its launches in time order, and a word goes to the
//! launch that holds the slot at the word's time. Reaching the next launch ends the wave before it, and a
//! packet loss cuts the waves that are running. Without launches, a wave is taken to begin where the slot's
//! first marker comes again. `wave` then interprets each wave's words. Memory grows with the number of slots
//! and launches, never with the number of words.

use super::clock::Clocks;
use super::table::{ENTER, EXIT};
use super::wave::Live;
use super::{MarkedKernel, MarkedKernels, MarkedWave, Sink};
use crate::gpu::Time;
use crate::trace::{LaunchLog, Record, Slot, WaveLaunch};

const SIMDS: usize = 4;
const SLOTS: usize = 64;
/// A word this close before its slot's first launch belongs to it. An earlier one comes from a wave
/// that the trace joined midway, and could be a payload.
pub const EARLY: Time = 4096;

pub struct Decoder<'a, 's, S: Sink<'a>> {
    /// For each CU, SIMD and slot, an index into `tracks`.
    positions: Vec<u32>,
    tracks: Vec<Track<'a, S>>,
    shared: Shared<'a, 's, S>,
    /// The time of the latest record.
    now: Time,
    in_gap: bool,
}

struct Shared<'a, 's, S> {
    se: u32,
    launches: &'a [WaveLaunch],
    kernels: &'a MarkedKernels,
    sink: &'s mut S,
    /// Packet losses and context saves, ascending.
    losses: Vec<Time>,
    /// When the stream went on after its latest gap.
    resumed: Time,
    clocks: Clocks,
    /// Whether this is the first of two passes, which only fills `clocks`.
    surveying: bool,
    stray_words: u64,
}

/// One slot, which holds one wave after another.
struct Track<'a, S: Sink<'a>> {
    slot: Slot,
    /// Indexes of the launches to come, the next one last.
    coming: Vec<u32>,
    /// When the next launch begins.
    horizon: Time,
    /// When the previous wave ended.
    floor: Time,
    live: Option<Live<'a, S>>,
    /// Without launches, each wave is taken to begin with the enter that the slot began with.
    opener: Option<u32>,
}

fn position(cu: u8, simd: u8, slot: u8) -> Option<usize> {
    let cu = usize::from(cu);
    let simd = usize::from(simd);
    let slot = usize::from(slot);
    (simd < SIMDS && slot < SLOTS).then_some((cu * SIMDS + simd) * SLOTS + slot)
}

impl<'a, 's> Decoder<'a, 's, ()> {
    /// The first pass over a clock-packed stream. It ends with [`Self::into_clocks`].
    pub fn survey(se: u32, launch_log: &'a LaunchLog, kernels: &'a MarkedKernels, sink: &'s mut ()) -> Self {
        let mut decoder = Self::new(se, launch_log, kernels, Clocks::default(), sink);
        decoder.shared.surveying = true;
        decoder
    }

    pub fn into_clocks(self) -> Clocks {
        self.shared.clocks
    }
}

impl<'a, 's, S: Sink<'a>> Decoder<'a, 's, S> {
    pub fn new(
        se: u32,
        launch_log: &'a LaunchLog,
        kernels: &'a MarkedKernels,
        clocks: Clocks,
        sink: &'s mut S,
    ) -> Self {
        let losses = launch_log.losses.iter().chain(&launch_log.context_saves);
        let mut losses: Vec<Time> = losses.filter(|loss| loss.0 == se).map(|loss| loss.1).collect();
        losses.sort_unstable();
        let launches = &launch_log.launches;
        let resumed = Time::MIN;
        let mut decoder = Self {
            positions: vec![u32::MAX; 256 * SIMDS * SLOTS],
            tracks: Vec::new(),
            shared: Shared { se, launches, kernels, sink, losses, resumed, clocks, surveying: false, stray_words: 0 },
            now: Time::MIN,
            in_gap: false,
        };
        for (index, WaveLaunch { slot, .. }) in launches.iter().enumerate().filter(|(_, launch)| launch.slot.se == se) {
            if let Some(track) = decoder.track(slot.cu, slot.simd, slot.slot) {
                decoder.tracks[track].coming.push(index as u32);
            }
        }
        for track in &mut decoder.tracks {
            track.coming.sort_by_key(|&index| launches[index as usize].begin);
            track.coming.reverse();
        }
        decoder
    }

    #[inline(always)]
    fn track(&mut self, cu: u8, simd: u8, slot: u8) -> Option<usize> {
        let position = position(cu, simd, slot)?;
        if self.positions[position] == u32::MAX {
            self.add_track(position, Slot { se: self.shared.se, cu, simd, slot });
        }
        Some(self.positions[position] as usize)
    }

    #[cold]
    fn add_track(&mut self, position: usize, slot: Slot) {
        self.positions[position] = self.tracks.len() as u32;
        let horizon = Time::MIN;
        let floor = Time::MIN;
        self.tracks.push(Track { slot, coming: Vec::new(), horizon, floor, live: None, opener: None });
    }

    /// Takes the next records, in file order.
    pub fn feed(&mut self, records: &[Record]) {
        let (Some(first), Some(last)) = (records.first(), records.last()) else { return };
        if std::mem::take(&mut self.in_gap) {
            self.shared.resumed = first.time;
        }
        self.now = last.time;
        for record in records {
            match self.track(record.cu, record.simd, record.slot) {
                Some(track) => self.tracks[track].take(record, &mut self.shared),
                None => self.shared.stray_words += 1,
            }
        }
    }

    /// Records are missing here, which spoils every wave that runs before the next one.
    pub fn gap(&mut self) {
        self.in_gap = true;
        for live in self.tracks.iter_mut().filter_map(|track| track.live.as_mut()) {
            if live.end.is_none_or(|end| end >= self.now) {
                live.lose();
            }
        }
    }

    pub fn is_done(&self) -> bool {
        self.shared.sink.is_done()
    }

    /// Ends the waves that are still live, and gives the number of words that belonged to none.
    pub fn finish(self) -> u64 {
        for live in self.tracks.into_iter().filter_map(|track| track.live) {
            live.finish(self.shared.sink);
        }
        self.shared.stray_words
    }
}

impl<'a, S: Sink<'a>> Shared<'a, '_, S> {
    /// A header without its clock, and when it was issued.
    #[inline]
    fn read(&self, kernel: &MarkedKernel, record: &Record) -> (u32, Time) {
        match kernel.table.unpack(record) {
            Some((word, packing)) if !self.surveying => (word, self.clocks.correct(packing, record)),
            Some((word, _)) => (word, record.time),
            None => (record.word, record.time),
        }
    }

    fn first_loss_after(&self, time: Time) -> Time {
        self.losses.get(self.losses.partition_point(|&loss| loss <= time)).copied().unwrap_or(Time::MAX)
    }
}

impl<'a, S: Sink<'a>> Track<'a, S> {
    #[inline]
    fn take(&mut self, record: &Record, shared: &mut Shared<'a, '_, S>) {
        if record.time >= self.horizon {
            self.find_wave(record, shared);
        }
        let Some(live) = &mut self.live else {
            shared.stray_words += 1;
            return;
        };
        if record.time >= live.deadline {
            return live.lose();
        }
        if live.owed > 0 {
            return live.take_payload(record.word, shared.sink);
        }
        if shared.surveying
            && let Some((_, packing)) = live.wave.kernel.table.unpack(record)
        {
            shared.clocks.observe(packing, record);
        }
        let (word, time) = shared.read(live.wave.kernel, record);
        live.take_header(word, time, shared.sink);
    }

    /// Moves on to the latest launch at or before the word's issue.
    #[inline(never)]
    fn find_wave(&mut self, record: &Record, shared: &mut Shared<'a, '_, S>) {
        let launches = shared.launches;
        let launch = |index: u32| &launches[index as usize];
        let Some(&(mut index)) = self.coming.last() else { return self.guess_wave(record, shared) };
        let next = launch(index).begin;
        let stays = match &self.live {
            Some(live) => is_late(live, record, next, shared),
            None => record.time < next.saturating_sub(EARLY),
        };
        if stays {
            return;
        }
        self.coming.pop();
        while let Some(later) = self.coming.pop_if(|later| launch(*later).begin <= record.time) {
            index = later;
        }
        self.horizon = self.coming.last().map_or(Time::MAX, |&next| launch(next).begin);
        let WaveLaunch { begin, end, kernel, .. } = *launch(index);
        let kernel = shared.kernels.get(Some(kernel));
        let deadline = if begin < shared.resumed { Time::MIN } else { shared.first_loss_after(begin) };
        let wave = MarkedWave {
            slot: self.slot,
            kernel,
            launch: Some(index as usize),
            begin: begin.min(shared.read(kernel, record).1),
        };
        self.replace(wave, end.map(|end| end.min(self.horizon)), deadline, shared.sink);
    }

    /// For a slot of which the launch log says nothing.
    fn guess_wave(&mut self, record: &Record, shared: &mut Shared<'a, '_, S>) {
        let kernel = shared.kernels.get(None);
        let (word, begin) = shared.read(kernel, record);
        let deadline = match &self.live {
            None => {
                self.opener = Some(word).filter(|word| word & (ENTER | EXIT) == ENTER);
                let is_after_gap = shared.resumed != Time::MIN && self.opener.is_none();
                if is_after_gap { Time::MIN } else { shared.first_loss_after(Time::MIN) }
            }
            Some(live) if (live.owed == 0 || live.deadline == Time::MIN) && self.opener == Some(word) => {
                shared.first_loss_after(record.time)
            }
            Some(_) => return,
        };
        self.replace(MarkedWave { slot: self.slot, kernel, launch: None, begin }, None, deadline, shared.sink);
    }

    fn replace(&mut self, wave: MarkedWave<'a>, end: Option<Time>, deadline: Time, sink: &mut S) {
        if let Some(live) = self.live.take() {
            self.floor = live.finish(sink);
        }
        self.live = Some(Live::begin(MarkedWave { begin: wave.begin.max(self.floor), ..wave }, end, deadline, sink));
    }
}

/// Whether a word recorded at or after the `next` launch still belongs to the wave before it.
fn is_late<'a, S: Sink<'a>>(live: &Live<'a, S>, record: &Record, next: Time, shared: &Shared<'a, '_, S>) -> bool {
    let Some(end) = live.end.filter(|_| live.owed == 0) else { return false };
    let (word, issued) = shared.read(live.wave.kernel, record);
    if issued >= next {
        // No wave begins with an exit in the very cycle of its launch.
        return (issued, end, word) == (next, next, EXIT) && live.depth > 0;
    }
    // Correction is exact only to the sample's step, so take the nearer wave. A time before the
    // wave's latest word shows that the word came from another kernel, and holds no clock.
    let step = live.wave.kernel.table.packing.map_or(0, |packing| 2 << packing.shift());
    issued >= live.latest.saturating_sub(step) && issued.saturating_sub(end) <= next.saturating_sub(issued)
}
