//! A capture's large files, as the streams of its trace.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::SystemTime;

use rayon::prelude::*;

use super::callees::{self, Moves};
use super::index::Index;
use super::waves::{self, RowIds, WaveReader};
use super::{occupancy_json, perfcounters, realtime, shaderdata};
use crate::capture::discover::{self, Format};
use crate::capture::object::join;
use crate::capture::run_files::RunFiles;
use crate::capture::tables::kernel_trace;
use crate::capture::{file, raw};
use crate::trace::{
    Batch, Code, Funcmaps, Job, LaunchLog, Launches, Problem, ProblemKind, Realtime, Sample, Steps, Stream, Streams,
    Trace, Unit, WaveHeader, WaveId, WaveInfo,
};

#[derive(Debug)]
pub struct FileStreams {
    path: PathBuf,
    is_folder: bool,
    pub index: Index,
    ids: RowIds,
    /// Set when the rows have been rearranged since `ids` was made.
    moves: Option<Moves>,
    /// Only markers can call for further code objects.
    run_files: Option<Arc<RunFiles>>,
    kernel_trace: Option<PathBuf>,
    raw_traces: Vec<(u32, PathBuf)>,
    raw_launches: OnceLock<Arc<LaunchLog>>,
    /// The size and time of the file with the instructions, when they were read.
    code_stamp: Option<(u64, SystemTime)>,
    /// The launches, from when the outline needs them until the analysis takes them.
    occupancy: Mutex<Option<Result<Arc<LaunchLog>, Problem>>>,
}

fn size(path: &Path) -> u64 {
    path.metadata().map_or(0, |metadata| metadata.len())
}

fn code_stamp(capture: &Path) -> Option<(u64, SystemTime)> {
    let metadata = discover::main_file(capture).metadata().ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}

impl FileStreams {
    pub fn new(path: &Path, format: Format, index: Index, code: &Code, run_files: &Arc<RunFiles>) -> Self {
        let raw_traces = run_files.raw_traces(path);
        Self {
            path: path.to_owned(),
            is_folder: format == Format::Folder,
            run_files: (!index.shaderdata.is_empty() || !raw_traces.is_empty()).then(|| run_files.clone()),
            index,
            ids: RowIds::new(code),
            moves: None,
            kernel_trace: run_files.kernel_trace(path).map(Path::to_owned),
            raw_traces,
            raw_launches: OnceLock::new(),
            code_stamp: code_stamp(path),
            occupancy: Mutex::new(None),
        }
    }

    pub fn waves(&self) -> Vec<WaveInfo> {
        let files = self.index.waves.iter().enumerate();
        files
            .map(|(id, file)| WaveInfo {
                id: WaveId(id),
                se: file.se,
                simd: file.simd,
                slot: file.slot,
                span: file.span,
            })
            .collect()
    }

    /// Divides the cost of called functions among their kernels.
    pub fn separate_callees(&mut self, code: &mut Code, job: &Job) -> Result<(), Problem> {
        let waves = (0..self.index.waves.len()).map(|wave| self.open_wave(WaveId(wave), job));
        self.moves = callees::separate_if_needed(code, waves)?;
        Ok(())
    }

    pub fn raw_traces(&self) -> &[(u32, PathBuf)] {
        &self.raw_traces
    }

    pub fn is_wave_whole(&self, wave: WaveId) -> bool {
        file::ends_as_json(&self.index.waves[wave.0].path)
    }

    pub fn are_markers_whole(&self) -> bool {
        self.index.shaderdata.values().flatten().all(|path| file::ends_as_json(path))
    }

    /// Whether the raw traces can stand in for wave files that were left out. It looks at no more than one of those.
    pub fn lacks_waves(&self, code: &Code) -> bool {
        let ran = raw::streams::ended_waves(code).max(u64::from(code.total_cost().0 > 0));
        let is_short = (self.index.waves.len() as u64) < ran;
        self.can_recover(code) && (is_short || self.index.waves.last().is_some_and(|wave| size(&wave.path) == 0))
    }

    /// The same for any wave or marker file that is missing or cut short.
    pub fn needs_raw_traces(&self, code: &Code) -> bool {
        let are_waves_whole = || self.index.waves.par_iter().all(|wave| file::ends_as_json(&wave.path));
        let wrote = |row| code.ran(row) && code.rows[row].instruction.writes_trace();
        let lacks_markers = || self.index.shaderdata.is_empty() && (0..code.rows.len()).any(wrote);
        let is_whole = || are_waves_whole() && self.are_markers_whole() && !lacks_markers();
        self.lacks_waves(code) || (self.can_recover(code) && !is_whole())
    }

    fn can_recover(&self, code: &Code) -> bool {
        code.unit == Unit::Cycles && self.moves.is_none() && raw::files::hold_tokens(&self.raw_traces)
    }

    /// Takes the launches of the raw traces, for want of a usable `occupancy.json`.
    pub fn fall_back_on(&self, launch_log: Arc<LaunchLog>) {
        self.raw_launches.get_or_init(|| launch_log);
        *self.occupancy.lock().unwrap_or_else(PoisonError::into_inner) = None;
    }

    pub fn has_few_launches(&self) -> bool {
        size(&self.path.join(occupancy_json::FILE)) <= 4 << 20
    }

    /// Reads the launches early, and keeps them for [`Streams::launches`].
    pub fn peek_occupancy(&self) -> Arc<LaunchLog> {
        let mut kept = self.occupancy.lock().unwrap_or_else(PoisonError::into_inner);
        kept.get_or_insert_with(|| self.read_occupancy()).clone().unwrap_or_default()
    }

    fn read_occupancy(&self) -> Result<Arc<LaunchLog>, Problem> {
        let raw = self.raw_launches.get().cloned();
        if !self.is_folder {
            return Ok(raw.unwrap_or_default());
        }
        occupancy_json::read(&self.path).map(Arc::new).or_else(|problem| raw.ok_or(problem))
    }

    fn listed_workgroup_size(&self, trace: &Trace) -> Result<Option<[u32; 3]>, Problem> {
        match (&self.kernel_trace, trace.origin) {
            (Some(table), Some(origin)) if trace.code.unit == Unit::Cycles => {
                kernel_trace::workgroup_size(table, origin.dispatch)
            }
            _ => Ok(None),
        }
    }

    fn counter_file(&self, se: u32) -> PathBuf {
        self.path.join(format!("se{se}_perfcounter.json"))
    }
}

impl Streams for FileStreams {
    fn launches(&self, trace: &Trace, problems: &mut Vec<Problem>) -> Launches {
        let kept = self.occupancy.lock().unwrap_or_else(PoisonError::into_inner).take();
        let occupancy = kept.unwrap_or_else(|| self.read_occupancy()).unwrap_or_else(|problem| {
            if problem.kind != ProblemKind::Missing || trace.has_markers() {
                problems.push(problem.with_consequence("Until then, wave launches and lost packets are unknown."));
            }
            Arc::default()
        });
        let mut objects = trace.code.objects.clone();
        if let Some(run_files) = self.run_files.as_ref().filter(|_| trace.has_markers()) {
            for (id, file) in join::launched_objects(trace, &occupancy, run_files) {
                objects.insert(id, file.object.clone());
            }
        }
        let listed_workgroup_size = self.listed_workgroup_size(trace).unwrap_or_else(|problem| {
            problems.push(problem.with_consequence("Until then, it does not give the workgroup's shape."));
            None
        });
        Launches {
            raw_dispatches: raw::dispatches(&self.raw_traces, trace, &occupancy),
            launch_log: occupancy,
            funcmaps: Funcmaps::new(&trace.code, &objects, problems),
            listed_workgroup_size,
        }
    }

    fn wave_header(&self, wave: WaveId) -> Result<WaveHeader, Problem> {
        waves::header(&self.index.waves[wave.0])
    }

    fn open_wave(&self, wave: WaveId, job: &Job) -> Result<Box<dyn Steps + '_>, Problem> {
        let steps = Box::new(WaveReader::open(&self.index.waves[wave.0], &self.ids, job)?);
        Ok(match &self.moves {
            Some(moves) => moves.apply(wave, steps),
            None => steps,
        })
    }

    fn read_markers(&self, se: u32, job: &Job, take: &mut dyn FnMut(Batch) -> bool) {
        if let Some(files) = self.index.shaderdata.get(&se) {
            shaderdata::read(files, job, take);
        }
    }

    fn counter_engines(&self) -> Vec<u32> {
        perfcounters::files(&self.path).into_iter().map(|(se, _)| se).collect()
    }

    fn read_counters(&self, se: u32, job: &Job, take: &mut dyn FnMut(Sample)) -> Result<(), Problem> {
        perfcounters::read(&self.counter_file(se), job, take)
    }

    fn realtime(&self) -> Result<Option<Realtime>, Problem> {
        if self.is_folder { realtime::read(&self.path) } else { Ok(None) }
    }

    fn size(&self, stream: Stream) -> u64 {
        match stream {
            Stream::Wave(wave) => size(&self.index.waves[wave.0].path),
            Stream::Markers => self.index.shaderdata.values().flatten().map(|path| size(path)).sum(),
            Stream::Counters(se) => size(&self.counter_file(se)),
        }
    }

    fn is_intact(&self) -> bool {
        code_stamp(&self.path) == self.code_stamp
    }
}
