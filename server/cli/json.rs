//! The JSON documents of the commands, which `docs/commands.md` describes.
//!
//! Users' programs read these, so a change other than a new key needs an upgrade step in `CHANGELOG.md`. No key
//! depends on how a hint or a report is worded.

mod accesses;
mod bound;
pub mod builds;
pub mod diff;
pub mod instructions;
mod markers;
pub mod report;
pub mod runs;
mod schedule;
pub mod schedules;

use serde::Serialize;

use crate::gpu::Cycles;
use crate::source::{Chain, FileName, Line, RecordedLine};
use crate::view::View;

const SCHEMA: u32 = 1;

/// A recorded line, or two nulls.
#[derive(Serialize)]
struct Location {
    file: Option<FileName>,
    line: Option<Line>,
}

impl Location {
    fn of(place: Option<&RecordedLine>) -> Self {
        Self { file: place.map(|place| place.file.clone()), line: place.map(|place| place.line) }
    }

    fn chain(chain: &Chain) -> Vec<Self> {
        chain.places().map(|place| Self::of(Some(place))).collect()
    }
}

#[derive(Serialize)]
struct Problem {
    path: String,
    message: String,
}

fn problems(views: &[View<'_>]) -> Vec<Problem> {
    let all = views.iter().flat_map(|view| &view.snapshot.problems);
    all.map(|it| Problem { path: it.path.to_string_lossy().into_owned(), message: it.message.clone() }).collect()
}

#[derive(Serialize)]
struct Delay {
    vaddr: u64,
    cycles: Cycles,
}

/// An object, whose keys keep their order.
type Map = serde_json::Map<String, serde_json::Value>;

fn map<V: Serialize>(pairs: impl Iterator<Item = (&'static str, V)>) -> Map {
    pairs.map(|(key, value)| (key.to_owned(), serde_json::json!(value))).collect()
}
