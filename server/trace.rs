//! What a capture holds, in no particular format: code, launches, waves, marker words and counters.
//!
//! The small parts are held in a [`Trace`]. The parts that can be gigabytes are read on demand through
//! [`Streams`], which `capture` implements for each of AMD's layouts.

mod code;
mod funcmaps;
mod job;
mod launches;
pub mod limits;
mod problem;
mod realtime;
mod streams;
mod waves;
mod workgroup;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

pub use self::code::{Builder, Code, STALL_REASONS, Totals, UNDECODED, UNNAMED_KERNELS, Unit};
pub use self::funcmaps::Funcmaps;
pub use self::job::Job;
pub use self::launches::{Agent, Dispatch, LaunchLog, RawDispatch, Slot, WaveLaunch};
pub use self::problem::{Problem, ProblemKind};
pub use self::realtime::Realtime;
pub use self::streams::{Batch, Launches, NoStreams, Record, Sample, Stream, Streams};
pub use self::waves::{Step, Steps, WaveHeader, WaveId, WaveInfo};
pub use self::workgroup::{GivenWorkgroups, WorkgroupSize};
pub use crate::program::names::demangle;
pub use crate::program::{Function, Row, RowIndex};

use crate::gpu::Generation;
use crate::source::FileName;

/// One traced dispatch, or a build, whose code has no totals.
#[derive(Clone, Debug)]
pub struct Trace {
    /// What messages call the capture.
    pub path: PathBuf,
    pub origin: Option<Origin>,
    /// The GPU's generation, if the capture states it.
    pub generation: Option<Generation>,
    pub code: Code,
    /// The waves whose instructions were traced, ordered by slot and then by time.
    pub waves: Vec<WaveInfo>,
    /// The shader engines that have marker words.
    pub marker_engines: Vec<u32>,
    /// The mangled names of kernels that wrote markers, and may have left no instructions.
    pub marked_kernels: Vec<String>,
    pub counter_names: Vec<String>,
    /// The source files of which the capture has a copy.
    pub copied_files: BTreeSet<FileName>,
    /// The MD5 of each source file as it was compiled.
    pub checksums: BTreeMap<FileName, [u8; 16]>,
    /// The user's word, for kernels whose launch is not recorded.
    pub given_workgroups: GivenWorkgroups,
    pub agent: Option<Agent>,
    /// For a build: the shapes that captures of its kernels record, by symbol.
    pub captured_workgroups: BTreeMap<String, WorkgroupSize>,
    /// For a capture: the builds that gave it lines or metadata.
    pub lenders: BTreeSet<PathBuf>,
    pub streams: Arc<dyn Streams>,
}

/// Which GPU and which of its process's dispatches a capture is from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Origin {
    pub agent: u64,
    pub dispatch: u64,
}

/// Names the captures and code objects of one `rocprofv3` command.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Run {
    pub folder: PathBuf,
    /// It tells runs in one folder apart.
    pub tag: String,
}

/// When a process ran kernels.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProcessTimes {
    /// Stands for the computer, whose clock the times are of.
    pub host: PathBuf,
    pub first: u64,
    pub last: u64,
}

impl Trace {
    pub fn has_markers(&self) -> bool {
        !self.marker_engines.is_empty()
    }
}
