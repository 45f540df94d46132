//! What timeline formats have in common.

use std::io;

use serde::Serialize;

use crate::source::RecordedLine;
use crate::trace::Slot;

/// A row of the current capture's group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Track {
    /// Waves, with their markers inside.
    Waves(Slot),
    Instructions(Slot),
    /// These three belong to a shader engine.
    Dispatches(u32),
    Losses(u32),
    Residents(u32),
    Counter {
        se: u32,
        cu: u8,
        index: usize,
    },
}

impl Track {
    pub fn se(self) -> u32 {
        match self {
            Self::Waves(slot) | Self::Instructions(slot) => slot.se,
            Self::Dispatches(se) | Self::Losses(se) | Self::Residents(se) | Self::Counter { se, .. } => se,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Begin,
    /// Ends the track's innermost slice.
    End,
    Instant,
    /// A counter's new value. The event's name is the counter's.
    Value(i64),
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(untagged)]
pub enum Note<T> {
    Number(i64),
    Text(T),
    Flag(bool),
}

impl<T> Note<T> {
    pub fn map<'a, U>(&'a self, convert: impl FnOnce(&'a T) -> U) -> Note<U> {
        match self {
            Self::Number(number) => Note::Number(*number),
            Self::Text(text) => Note::Text(convert(text)),
            Self::Flag(flag) => Note::Flag(*flag),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Event<'a> {
    pub track: Track,
    pub phase: Phase,
    pub category: &'static str,
    pub name: &'a str,
    pub place: Option<&'a RecordedLine>,
    pub notes: &'a [(&'static str, Note<&'a str>)],
    /// The arrows that start here.
    pub flows_out: &'a [u64],
    pub flows_in: &'a [u64],
}

impl<'a> Event<'a> {
    pub fn new(track: Track, phase: Phase, category: &'static str, name: &'a str) -> Self {
        Self { track, phase, category, name, place: None, notes: &[], flows_out: &[], flows_in: &[] }
    }

    pub fn end(track: Track) -> Self {
        Self::new(track, Phase::End, "", "")
    }

    /// The notes, and the place as `file` and `line`.
    pub fn annotations(&self) -> impl Iterator<Item = (&'static str, Note<&'a str>)> {
        let place =
            self.place.map(|at| [("file", Note::Text(&*at.file)), ("line", Note::Number(at.line.get().into()))]);
        place.into_iter().flatten().chain(self.notes.iter().copied())
    }
}

/// A file format. The events of one track come in order, but tracks are interleaved freely.
pub trait Canvas {
    /// Starts a capture's group, with tracks of its own.
    fn group(&mut self, title: &str) -> io::Result<()>;
    fn draw(&mut self, nanoseconds: u64, event: &Event<'_>) -> io::Result<()>;
    fn finish(&mut self) -> io::Result<()>;
}
