//! The parts of a trace that are read only when they are needed.

use std::fmt::Debug;
use std::sync::Arc;

use super::Trace;
use super::counters::Sample;
use super::funcmaps::Funcmaps;
use super::job::Job;
use super::launches::{LaunchLog, RawDispatch};
use super::markers::Batch;
use super::problem::Problem;
use super::realtime::Realtime;
use super::waves::{Steps, WaveHeader, WaveId};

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
