//! Perfetto's native format: track events under a tree of track descriptors.

pub mod proto;

use std::io::{self, Write};

use prost::Message;
use rustc_hash::FxHashMap;

use self::proto::{Annotation, Counter, Interned, InternedData, Packet, Process, TrackDescriptor, TrackEvent};
use super::timeline::{Canvas, Event, Note, Phase, Track};
use crate::trace::Slot;

pub(super) struct Perfetto<'w> {
    out: &'w mut dyn Write,
    buffer: Vec<u8>,
    /// Counts the captures.
    pid: i32,
    last_uuid: u64,
    /// The current capture's tracks.
    uuids: FxHashMap<TrackNode, u64>,
    categories: Strings,
    names: Strings,
    annotation_names: Strings,
    annotation_texts: Strings,
}

/// A track, or a group of them.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum TrackNode {
    Capture,
    Engine(u32),
    Cu(u32, u8),
    Simd(u32, u8, u8),
    Leaf(Track),
}

impl TrackNode {
    /// The parent, the name and the rank among its siblings. A counter is called `name`.
    fn describe(self, name: &str) -> (Self, String, i32) {
        let simd = |at: Slot| Self::Simd(at.se, at.cu, at.simd);
        match self {
            Self::Capture => (self, name.to_owned(), 0),
            Self::Engine(se) => (Self::Capture, format!("SE {se}"), se.cast_signed()),
            Self::Cu(se, cu) => (Self::Engine(se), format!("CU {cu}"), cu.into()),
            Self::Simd(se, cu, simd) => (Self::Cu(se, cu), format!("SIMD {simd}"), simd.into()),
            Self::Leaf(Track::Waves(at)) => (simd(at), format!("slot {}", at.slot), 2 * i32::from(at.slot)),
            Self::Leaf(Track::Instructions(at)) => {
                (simd(at), format!("slot {} instructions", at.slot), 2 * i32::from(at.slot) + 1)
            }
            Self::Leaf(Track::Dispatches(se)) => (Self::Engine(se), "dispatches".to_owned(), -3),
            Self::Leaf(Track::Losses(se)) => (Self::Engine(se), "lost data".to_owned(), -2),
            Self::Leaf(Track::Residents(se)) => (Self::Engine(se), name.to_owned(), -1),
            Self::Leaf(Track::Counter { se, cu, index }) => (Self::Cu(se, cu), name.to_owned(), 256 + index as i32),
        }
    }
}

/// Each string is written once, and by number from then on.
#[derive(Default)]
struct Strings {
    ids: FxHashMap<Box<str>, u64>,
    count: u64,
}

impl Strings {
    /// Past this many, strings are forgotten and so written again.
    const REMEMBERED: usize = 1 << 16;

    fn id(&mut self, text: &str, new: &mut Vec<Interned>) -> u64 {
        if let Some(&id) = self.ids.get(text) {
            return id;
        }
        if self.ids.len() == Self::REMEMBERED {
            self.ids.clear();
        }
        self.count += 1;
        self.ids.insert(text.into(), self.count);
        new.push(Interned { id: self.count, text: text.to_owned() });
        self.count
    }
}

impl<'w> Perfetto<'w> {
    pub fn new(out: &'w mut dyn Write) -> Self {
        let (buffer, uuids, categories, names, annotation_names, annotation_texts) = Default::default();
        Self { out, buffer, pid: 0, last_uuid: 0, uuids, categories, names, annotation_names, annotation_texts }
    }

    fn put(&mut self, packet: Packet) -> io::Result<()> {
        /// The key of `Trace::packets`.
        const PACKETS: u8 = 0x0a;
        self.buffer.clear();
        self.buffer.push(PACKETS);
        Packet { sequence: 1, ..packet }.encode_length_delimited(&mut self.buffer)?;
        self.out.write_all(&self.buffer)
    }

    /// Describes the track and its ancestors when they are first used.
    fn uuid(&mut self, node: TrackNode, name: &str) -> io::Result<u64> {
        if let Some(&uuid) = self.uuids.get(&node) {
            return Ok(uuid);
        }
        let (parent, name, rank) = node.describe(name);
        let mut track =
            TrackDescriptor { child_ordering: TrackDescriptor::BY_RANK, rank, ..TrackDescriptor::default() };
        if node == TrackNode::Capture {
            track.process = Some(Process { pid: self.pid, name });
        } else {
            track.parent = self.uuid(parent, "")?;
            track.name = name;
        }
        track.counter =
            matches!(node, TrackNode::Leaf(Track::Residents(_) | Track::Counter { .. })).then_some(Counter {});
        self.last_uuid += 1;
        track.uuid = self.last_uuid;
        self.uuids.insert(node, track.uuid);
        let flags = if track.uuid == 1 { Packet::STATE_CLEARED } else { 0 };
        self.put(Packet { track: Some(track), flags, ..Packet::default() })?;
        Ok(self.last_uuid)
    }
}

impl Canvas for Perfetto<'_> {
    fn group(&mut self, title: &str) -> io::Result<()> {
        self.pid += 1;
        self.uuids.clear();
        self.uuid(TrackNode::Capture, title).map(drop)
    }

    fn draw(&mut self, nanoseconds: u64, event: &Event<'_>) -> io::Result<()> {
        let mut new = InternedData::default();
        let (kind, value) = match event.phase {
            Phase::Begin => (TrackEvent::BEGIN, None),
            Phase::End => (TrackEvent::END, None),
            Phase::Instant => (TrackEvent::INSTANT, None),
            Phase::Value(value) => (TrackEvent::COUNTER, Some(value)),
        };
        let track = self.uuid(TrackNode::Leaf(event.track), event.name)?;
        let flows_out = event.flows_out.to_vec();
        let flows_in = event.flows_in.to_vec();
        let mut drawn = TrackEvent { kind, track, value, flows_out, flows_in, ..TrackEvent::default() };
        if matches!(event.phase, Phase::Begin | Phase::Instant) {
            drawn.name = self.names.id(event.name, &mut new.names);
            drawn.categories.push(self.categories.id(event.category, &mut new.categories));
        }
        for (key, note) in event.annotations() {
            let mut annotation =
                Annotation { name: self.annotation_names.id(key, &mut new.annotation_names), ..Annotation::default() };
            match note {
                Note::Number(number) => annotation.number = Some(number),
                Note::Flag(flag) => annotation.flag = Some(flag),
                Note::Text(text) => annotation.text = Some(self.annotation_texts.id(text, &mut new.annotation_texts)),
            }
            drawn.annotations.push(annotation);
        }
        let interned = (new != InternedData::default()).then_some(new);
        self.put(Packet {
            timestamp: Some(nanoseconds),
            event: Some(drawn),
            interned,
            flags: Packet::NEEDS_STATE,
            ..Packet::default()
        })
    }

    fn finish(&mut self) -> io::Result<()> {
        Ok(())
    }
}
