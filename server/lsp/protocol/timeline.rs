//! The types of `wavelens/timeline`. Times are cycles on one shader engine's clock.

use serde::Deserialize;

use super::{Location, Where};
use crate::view::panels::timeline::Show;
use crate::view::results;
use crate::view::subject::Subject;

params! {
    pub struct TimelineParams {
        #[serde(flatten)]
        pub at: Where,
        /// It counts only when neither `from` nor `to` is given.
        pub show: Option<Show>,
        pub se: Option<u32>,
        pub from: Option<i64>,
        pub to: Option<i64>,
        pub columns: Option<usize>,
    }
}

results! {
    pub struct Timeline {
        pub title: String,
        /// What the window holds.
        pub detail: String,
        /// What the rows leave out.
        pub notes: Vec<String>,
        pub kernel: String,
        pub subject: Subject,
        /// The id of the capture. A window means nothing in another.
        pub capture: String,
        pub se: u32,
        pub engines: Vec<TimelineEngine>,
        pub from: i64,
        pub to: i64,
        /// The first launch and the last end of the shader engine's traced waves.
        pub first: i64,
        pub last: i64,
        /// They can be fewer than were asked for.
        pub columns: usize,
        pub passes: Vec<TimelinePass>,
        pub states: Vec<TimelineState>,
        /// For a text chart, the lines above the rows.
        pub ruler: Vec<String>,
        pub rows: Vec<TimelineRow>,
        pub instructions: Vec<TimelineInstruction>,
        pub locations: Vec<Location>,
    }

    pub struct TimelineEngine {
        pub se: u32,
        pub label: String,
    }

    pub struct TimelinePass {
        pub kind: Show,
        pub label: String,
        /// Its wave's row, unless it ran in another shader engine.
        pub row: Option<usize>,
        pub from: i64,
        pub to: i64,
    }

    /// Something that waves do in the window.
    pub struct TimelineState {
        pub name: String,
        pub label: String,
        pub glyph: char,
        pub waiting: bool,
        /// Its share of the window's wave time, as a fraction and in words.
        pub share: f64,
        pub figure: String,
    }

    pub struct TimelineRow {
        pub label: String,
        pub simd: u8,
        /// Only a matrix pipe has it: the share of the window in which it is busy.
        pub busy: Option<f64>,
        /// For a text chart, a character for each column.
        pub cells: String,
        pub spans: Vec<TimelineSpan>,
    }

    /// Some columns, and the one execution of an instruction that stands for them.
    pub struct TimelineSpan {
        pub column: usize,
        pub width: usize,
        pub state: String,
        /// The part of the columns that has this state. In a matrix pipe, the part that is busy.
        pub share: f64,
        pub from: i64,
        pub to: i64,
        pub stall: i64,
        /// An index into `instructions`. An `idle` span is the gap before it.
        pub instruction: usize,
        pub waits_for: Option<TimelineAwaited>,
        /// At a barrier, the wave that came last, where that is known.
        pub last_wave: Option<TimelineLastWave>,
    }

    /// Both are `null` for a wave that was not traced.
    pub struct TimelineLastWave {
        pub row: Option<usize>,
        pub arrived: Option<i64>,
    }

    pub struct TimelineAwaited {
        pub instruction: usize,
        pub issued: i64,
    }

    pub struct TimelineInstruction {
        pub text: String,
        pub vaddr: Option<u64>,
        /// Its recorded line, such as `gemm.hip:88`, which is known even without a `location`.
        pub source: Option<String>,
        /// These are indexes into `locations`: the line to go to, and every line of its inline chain.
        pub location: Option<usize>,
        pub chain: Vec<usize>,
    }
}
