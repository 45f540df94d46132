//! Trace-event JSON, within what Tracy's importer reads: `B`, `E`, `i`, `C` and `M` events with
//! whole-number ids, and a source location in `loc`. It knows no flows.

use std::io::{self, Write};

use rustc_hash::FxHashMap;
use serde::{Serialize, Serializer};

use super::timeline::{Canvas, Event, Note, Phase, Track};
use crate::trace::Slot;

pub(super) struct Chrome<'w> {
    out: &'w mut dyn Write,
    /// An event is encoded here, since `out` would take a call for each of its tokens.
    buffer: Vec<u8>,
    /// Counts the captures.
    pid: u32,
    title: String,
    threads: FxHashMap<Track, usize>,
}

#[derive(Default, Serialize)]
struct TraceEvent<'a> {
    ph: &'static str,
    pid: u32,
    tid: usize,
    /// Microseconds.
    ts: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    name: Option<&'a str>,
    #[serde(skip_serializing_if = "str::is_empty")]
    cat: &'static str,
    /// An instant's extent.
    #[serde(skip_serializing_if = "str::is_empty")]
    s: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    loc: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty", serialize_with = "as_map")]
    args: Vec<(&'a str, Note<&'a str>)>,
}

fn as_map<S: Serializer>(args: &[(&str, Note<&str>)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(args.iter().copied())
}

/// There is one level of tracks only, so each name holds the whole path.
fn path(track: Track) -> String {
    let of = |Slot { se, cu, simd, slot }| format!("SE{se} CU{cu} SIMD{simd} slot {slot}");
    match track {
        Track::Waves(slot) => of(slot),
        Track::Instructions(slot) => format!("{} instructions", of(slot)),
        Track::Dispatches(se) => format!("SE{se} dispatches"),
        Track::Losses(se) => format!("SE{se} lost data"),
        Track::Residents(se) => format!("SE{se}"),
        Track::Counter { se, cu, .. } => format!("SE{se} CU{cu}"),
    }
}

impl<'w> Chrome<'w> {
    pub fn new(out: &'w mut dyn Write) -> Self {
        Self { out, buffer: Vec::new(), pid: 0, title: String::new(), threads: FxHashMap::default() }
    }

    fn put(&mut self, separator: &str, entry: TraceEvent<'_>) -> io::Result<()> {
        self.buffer.clear();
        self.buffer.extend(separator.as_bytes());
        serde_json::to_writer(&mut self.buffer, &TraceEvent { pid: self.pid, ..entry })?;
        self.out.write_all(&self.buffer)
    }

    fn name(&mut self, separator: &str, what: &str, tid: usize, name: &str) -> io::Result<()> {
        self.put(
            separator,
            TraceEvent {
                ph: "M",
                tid,
                name: Some(what),
                args: vec![("name", Note::Text(name))],
                ..TraceEvent::default()
            },
        )
    }

    fn thread(&mut self, track: Track) -> io::Result<usize> {
        if let Some(&tid) = self.threads.get(&track) {
            return Ok(tid);
        }
        let tid = self.threads.len() + 1;
        self.threads.insert(track, tid);
        // Tracy shows no processes, so the thread names its capture too.
        self.name(",\n", "thread_name", tid, &format!("{} · {}", path(track), self.title))?;
        Ok(tid)
    }
}

impl Canvas for Chrome<'_> {
    fn group(&mut self, title: &str) -> io::Result<()> {
        self.pid += 1;
        self.threads.clear();
        title.clone_into(&mut self.title);
        let opening = "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[\n";
        self.name(if self.pid == 1 { opening } else { ",\n" }, "process_name", 0, title)
    }

    fn draw(&mut self, nanoseconds: u64, event: &Event<'_>) -> io::Result<()> {
        let ts = nanoseconds as f64 / 1000.0;
        let (ph, s) = match event.phase {
            Phase::Begin => ("B", ""),
            Phase::End => ("E", ""),
            Phase::Instant => ("i", "t"),
            Phase::Value(value) => {
                // Tracy names a plot by its key alone.
                let key = format!("{} {}", path(event.track), event.name);
                let args = vec![(key.as_str(), Note::Number(value))];
                return self
                    .put(",\n", TraceEvent { ph: "C", ts, name: Some(event.name), args, ..TraceEvent::default() });
            }
        };
        let tid = self.thread(event.track)?;
        let name = (event.phase != Phase::End).then_some(event.name);
        let loc = event.place.map(|place| format!("{}:{}", place.file, place.line));
        self.put(
            ",\n",
            TraceEvent { ph, pid: 0, tid, ts, name, cat: event.category, s, loc, args: event.annotations().collect() },
        )
    }

    fn finish(&mut self) -> io::Result<()> {
        self.out.write_all(b"\n]}\n")
    }
}
