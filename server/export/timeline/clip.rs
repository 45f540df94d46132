//! Cuts a stream of timeline events to a window.
//!
//! The events of one track come in order. A slice that begins before the window is held back, since only its end
//! tells whether it reaches the window, and so is a counter's latest value. The track's first event inside the
//! window, or after it, releases them at the window's start. A slice that outlasts the window ends with it.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::{Event, Note, Phase, Track};
use crate::analysis::window::Window;
use crate::gpu::Time;
use crate::source::RecordedLine;

type Draw<'d> = &'d mut dyn FnMut(Time, &Event<'_>);

pub struct Clip {
    window: Window,
    tracks: BTreeMap<Track, Outside>,
    /// The arrows whose start was drawn. Any other would end without having begun.
    flows: FxHashSet<u64>,
}

/// What a track has open outside the window.
#[derive(Default)]
struct Outside {
    /// Outermost first.
    early: Vec<HeldEvent>,
    /// How many slices began after the window.
    late: usize,
}

impl Clip {
    pub fn new(window: Window) -> Self {
        Self { window, tracks: BTreeMap::new(), flows: FxHashSet::default() }
    }

    pub fn add(&mut self, time: Time, event: &Event<'_>, draw: Draw<'_>) {
        let Window { from, to } = self.window;
        let outside = self.tracks.entry(event.track).or_default();
        if time < from || (time == from && event.phase == Phase::End && !outside.early.is_empty()) {
            match event.phase {
                Phase::Begin => outside.early.push(HeldEvent::new(event)),
                Phase::End => drop(outside.early.pop()),
                Phase::Value(_) => outside.early = vec![HeldEvent::new(event)],
                Phase::Instant => {}
            }
            return;
        }
        for held in outside.early.drain(..) {
            held.draw(from, draw);
        }
        match event.phase {
            Phase::End if outside.late > 0 => outside.late -= 1,
            Phase::End => draw(time.min(to), event),
            Phase::Begin if time >= to => outside.late += 1,
            _ if time >= to => {}
            _ => {
                let flows_in: Vec<u64> = event.flows_in.iter().copied().filter(|id| self.flows.remove(id)).collect();
                self.flows.extend(event.flows_out);
                draw(time, &Event { flows_in: &flows_in, ..*event });
            }
        }
    }

    /// Draws the counters that last changed before the window.
    pub fn finish(self, draw: Draw<'_>) {
        for held in self.tracks.into_values().flat_map(|outside| outside.early) {
            held.draw(self.window.from, draw);
        }
    }
}

/// An event that owns its text. It has no arrows, since it lies outside the window.
struct HeldEvent {
    track: Track,
    phase: Phase,
    category: &'static str,
    name: String,
    place: Option<RecordedLine>,
    notes: Vec<(&'static str, Note<String>)>,
}

impl HeldEvent {
    fn new(event: &Event<'_>) -> Self {
        Self {
            track: event.track,
            phase: event.phase,
            category: event.category,
            name: event.name.to_owned(),
            place: event.place.cloned(),
            notes: event.notes.iter().map(|&(key, note)| (key, note.map(|&text| text.to_owned()))).collect(),
        }
    }

    fn draw(&self, time: Time, draw: Draw<'_>) {
        let notes: Vec<_> = self.notes.iter().map(|(key, note)| (*key, note.map(String::as_str))).collect();
        let event = Event::new(self.track, self.phase, self.category, &self.name);
        draw(time, &Event { place: self.place.as_ref(), notes: &notes, ..event });
    }
}
