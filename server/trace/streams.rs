//! The parts of a trace that are read only when they are needed.

use std::fmt::Debug;
use std::sync::Arc;

use super::Trace;
use super::funcmaps::Funcmaps;
use super::job::Job;
use super::launches::{LaunchLog, RawDispatch};
use super::problem::Problem;
use super::realtime::Realtime;
use super::waves::{Steps, WaveHeader, WaveId};
use crate::gpu::Time;

pub trait Streams: Debug + Send + Sync {
    /// What cannot be read is left empty, and is added to `problems`.
    fn launches(&self, trace: &Trace, problems: &mut Vec<Problem>) -> Launches;

    /// This can cost as much as reading the wave.
    fn wave_header(&self, wave: WaveId) -> Result<WaveHeader, Problem>;

    fn open_wave(&self, wave: WaveId, job: &Job) -> Result<Box<dyn Steps + '_>, Problem>;

    /// Hands over one shader engine's marker words in order, for as long as `take` is true.
    fn read_markers(&self, se: u32, job: &Job, take: &mut dyn FnMut(Batch) -> bool);

    /// The shader engines that have counter samples.
    fn counter_engines(&self) -> Vec<u32>;

    fn read_counters(&self, se: u32, job: &Job, take: &mut dyn FnMut(Sample)) -> Result<(), Problem>;

    /// `None` when the capture does not give the clock's rate, as is common.
    fn realtime(&self) -> Result<Option<Realtime>, Problem>;

    /// By how many bytes reading a stream advances its job.
    fn size(&self, stream: Stream) -> u64;

    /// Whether the streams still belong to the trace's instructions. A rerun can overwrite them.
    fn is_intact(&self) -> bool;
}

/// Those of a build.
#[derive(Debug)]
pub struct NoStreams;

impl NoStreams {
    fn no_waves() -> Problem {
        Problem::new("".as_ref(), "A build has no waves.")
    }
}

impl Streams for NoStreams {
    fn launches(&self, _: &Trace, _: &mut Vec<Problem>) -> Launches {
        Launches::default()
    }

    fn wave_header(&self, _: WaveId) -> Result<WaveHeader, Problem> {
        Err(Self::no_waves())
    }

    fn open_wave(&self, _: WaveId, _: &Job) -> Result<Box<dyn Steps + '_>, Problem> {
        Err(Self::no_waves())
    }

    fn read_markers(&self, _: u32, _: &Job, _: &mut dyn FnMut(Batch) -> bool) {}

    fn counter_engines(&self) -> Vec<u32> {
        Vec::new()
    }

    fn read_counters(&self, _: u32, _: &Job, _: &mut dyn FnMut(Sample)) -> Result<(), Problem> {
        Ok(())
    }

    fn realtime(&self) -> Result<Option<Realtime>, Problem> {
        Ok(None)
    }

    fn size(&self, _: Stream) -> u64 {
        0
    }

    fn is_intact(&self) -> bool {
        true
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Stream {
    Wave(WaveId),
    Markers,
    Counters(u32),
}

/// When each wave ran, and what its marker words mean.
#[derive(Debug, Default)]
pub struct Launches {
    pub launch_log: Arc<LaunchLog>,
    /// These cover the waves that left no instructions too.
    pub funcmaps: Funcmaps,
    /// The size of the capture's workgroups, if the profiler listed its dispatches.
    pub listed_workgroup_size: Option<[u32; 3]>,
    /// The distinct dispatches in the raw trace.
    pub raw_dispatches: Vec<RawDispatch>,
}

/// One word. Its shader engine is that of its stream.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Record {
    pub time: Time,
    pub word: u32,
    pub cu: u8,
    pub simd: u8,
    pub slot: u8,
    /// Written by `s_ttracedata_imm`, whose eight bits hold no clock.
    pub immediate: bool,
}

/// The next part of a stream, or the reason why a part is missing here.
pub type Batch = Result<Vec<Record>, Problem>;

const BANK_SIZE: usize = 4;

/// What one bank of one CU counted since the poll before. A poll that counted nothing is left out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sample {
    pub time: Time,
    pub cu: u8,
    pub bank: u8,
    pub values: [i64; BANK_SIZE],
}

impl Sample {
    /// Each value with its position in the trace's counter names, which fill one bank after another.
    pub fn counters(self) -> impl Iterator<Item = (usize, i64)> {
        (usize::from(self.bank) * BANK_SIZE..).zip(self.values)
    }
}
