//! Puts one capture's cycles onto the file's time axis.

use std::collections::BTreeMap;
use std::io;

use super::clip::Clip;
use super::{Canvas, Event};
use crate::analysis::markers::decode::EARLY;
use crate::analysis::window::Window;
use crate::gpu::Time;
use crate::trace::Realtime;

/// Keeps sums of timestamps within what readers hold, whatever a garbled file says.
const LATEST: u64 = 1 << 62;

pub struct Clock {
    pub realtime: Option<Realtime>,
    /// What is added to the capture's own nanoseconds or cycles.
    offset: i64,
    /// No timestamp is earlier.
    start: u64,
}

impl Clock {
    /// `known` holds each shader engine's earliest time, among others. The first capture of a file
    /// keeps its own zero, and a later one starts after the `latest` timestamp.
    pub fn new(realtime: Option<Realtime>, known: impl Iterator<Item = (u32, Time)>, latest: Option<u64>) -> Self {
        let mut firsts: BTreeMap<u32, Time> = BTreeMap::new();
        for (se, time) in known {
            firsts.entry(se).and_modify(|first| *first = time.min(*first)).or_insert(time);
        }
        let realtime = realtime.filter(|realtime| firsts.keys().all(|&se| realtime.covers(se)));
        let clock = Self { realtime, offset: 0, start: latest.map_or(0, |latest| latest + 1) };
        let margin = if latest.is_some() { EARLY } else { 0 };
        let earliest = firsts.iter().map(|(&se, first)| clock.own(se, first.saturating_sub(margin))).min().unwrap_or(0);
        let offset = (clock.start as i64).saturating_sub(earliest);
        Self { offset: if latest.is_some() { offset } else { offset.max(0) }, ..clock }
    }

    fn own(&self, se: u32, time: Time) -> i64 {
        let real = self.realtime.as_ref().and_then(|realtime| realtime.nanoseconds(se, time));
        real.map_or(time, |nanoseconds| nanoseconds.round() as i64)
    }

    fn stamp(&self, se: u32, time: Time) -> u64 {
        (self.own(se, time).saturating_add(self.offset).max(0) as u64).max(self.start).min(LATEST)
    }
}

pub struct Pen<'c> {
    canvas: &'c mut dyn Canvas,
    /// Until the first event, since a filter may leave nothing.
    title: Option<String>,
    clock: Clock,
    /// `None` when all time is drawn.
    clip: Option<Clip>,
    next_flow: &'c mut u64,
    latest: u64,
    failure: WriteFailure,
}

impl<'c> Pen<'c> {
    pub fn new(
        canvas: &'c mut dyn Canvas,
        title: String,
        clock: Clock,
        window: Window,
        next_flow: &'c mut u64,
    ) -> Self {
        let clip = window.is_bounded().then(|| Clip::new(window));
        Self {
            canvas,
            title: Some(title),
            latest: clock.start,
            clock,
            clip,
            next_flow,
            failure: WriteFailure::default(),
        }
    }

    pub fn draw(&mut self, time: Time, event: Event<'_>) {
        let Some(mut clip) = self.clip.take() else { return self.put(time, &event) };
        clip.add(time, &event, &mut |time, event| self.put(time, event));
        self.clip = Some(clip);
    }

    fn put(&mut self, time: Time, event: &Event<'_>) {
        if let Some(title) = self.title.take() {
            self.failure.guard(|| self.canvas.group(&title));
        }
        let stamp = self.clock.stamp(event.track.se(), time);
        self.latest = self.latest.max(stamp);
        self.failure.guard(|| self.canvas.draw(stamp, event));
    }

    /// The first of `count` flow ids that nothing else has.
    pub fn reserve_flows(&mut self, count: u64) -> u64 {
        *self.next_flow += count;
        *self.next_flow - count
    }

    pub fn has_drawn(&self) -> bool {
        self.title.is_none()
    }

    pub fn has_failed(&self) -> bool {
        self.failure.has_happened()
    }

    /// Gives the latest timestamp.
    pub fn finish(mut self) -> io::Result<u64> {
        if let Some(clip) = self.clip.take().filter(|_| self.has_drawn()) {
            clip.finish(&mut |time, event| self.put(time, event));
        }
        self.failure.into_result().map(|()| self.latest)
    }
}

/// The first failure to write, for sinks that cannot return one.
#[derive(Default)]
pub struct WriteFailure(Option<io::Error>);

impl WriteFailure {
    pub fn guard(&mut self, write: impl FnOnce() -> io::Result<()>) {
        if self.0.is_none() {
            self.0 = write().err();
        }
    }

    pub fn has_happened(&self) -> bool {
        self.0.is_some()
    }

    pub fn into_result(self) -> io::Result<()> {
        self.0.map_or(Ok(()), Err)
    }
}
