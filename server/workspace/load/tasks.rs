//! The stages of a load, as work that any thread can do.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::build::{self, Loan};
use super::summarize::{Depth, summarize};
use crate::analysis::launch::duration::{KernelDuration, launches_of};
use crate::analysis::launch::interruptions::{self, Interruptions};
use crate::analysis::launch::unrepresentative::undisassembled;
use crate::analysis::launch::work::Work;
use crate::analysis::lines::costs::{Costs, LoadedTrace};
use crate::analysis::lines::timing::Timing;
use crate::analysis::{self, Analysis};
use crate::capture::build::Request;
use crate::capture::build::compile::Compiled;
use crate::capture::object::disassembler::Disassembler;
use crate::capture::{Capture, RunFilesCache};
use crate::gpu::Target;
use crate::select::{CaptureSummary, RecordedFile};
use crate::source::{FileName, SourceFiles};
use crate::trace::{GivenWorkgroups, Job, Problem};
use crate::workspace::sources::texts::TextCache;
use crate::workspace::watch::stamp::{self, Stamp};

/// How many instructions the outlines that wait to be chosen may hold together. Others are read again.
const OUTLINE_ROWS: usize = 200_000;

/// What the reads of one scan share.
#[derive(Clone, Default)]
pub struct Loader {
    pub run_files: Arc<RunFilesCache>,
    pub texts: Arc<TextCache>,
    /// The user's target, for captures that name none.
    pub target: Option<Target>,
    pub workgroups: GivenWorkgroups,
    /// Whether summaries get their kernels' durations, which takes another read of the launches.
    pub lists_durations: bool,
    pub builds: Request,
    pub disassembler: Disassembler,
    /// Each read is a part of it.
    pub job: Job,
    outline_rows: Arc<AtomicUsize>,
}

/// Reads a capture's summary, and at the depth of `Lines` its line costs too.
pub struct ReadTask {
    pub path: PathBuf,
    pub is_build: bool,
    /// What stands for the file, if that is a source.
    pub compiled: Option<Arc<Compiled>>,
    pub loan: Loan,
    pub depth: Depth,
    pub outline: Option<Outline>,
    pub loader: Loader,
    pub job: Job,
    /// It is a large table that nothing has chosen yet, or a long decoding. Other captures should not wait for it.
    pub is_slow: bool,
}

/// A capture that is parsed but not paired. It is kept so that it need not be read again if it is chosen.
pub struct Outline {
    capture: Box<Capture>,
    stamps: Stamps,
    files: BTreeMap<FileName, RecordedFile>,
    problems: Vec<Problem>,
    _share: RowShare,
}

/// An outline's part of [`OUTLINE_ROWS`], which it gives back when it is dropped.
struct RowShare(Arc<AtomicUsize>, usize);

/// The state of a capture's files when they were read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamps {
    pub shallow: Stamp,
    pub deep: Stamp,
}

pub struct Reading {
    pub path: PathBuf,
    pub stamps: Stamps,
    pub result: Result<Content, Problem>,
    pub problems: Vec<Problem>,
    pub job: Job,
}

pub struct Content {
    pub summary: CaptureSummary,
    pub outline: Option<Outline>,
    pub loaded: Option<LoadedTrace>,
}

/// Analyses a capture's streams.
#[derive(Clone)]
pub struct AnalysisTask {
    pub loaded: Arc<LoadedTrace>,
    pub sources: Arc<SourceFiles>,
}

impl RowShare {
    /// The first outline always gets its share, however large it is.
    fn take(total: &Arc<AtomicUsize>, rows: usize) -> Option<Self> {
        let before = total.fetch_add(rows, Relaxed);
        let share = Self(total.clone(), rows);
        (before == 0 || before + rows <= OUTLINE_ROWS).then_some(share)
    }
}

impl Drop for RowShare {
    fn drop(&mut self) {
        self.0.fetch_sub(self.1, Relaxed);
    }
}

impl ReadTask {
    pub fn run(mut self) -> Reading {
        // The files are stamped first, so that a change during the read brings another.
        let stamps = if self.is_build {
            // What was compiled does not change with its source.
            let stamp = if self.compiled.is_some() { Stamp::default() } else { Stamp::of_build(&self.path) };
            Stamps { shallow: stamp, deep: stamp }
        } else {
            let shallow = Stamp::shallow(&self.path);
            Stamps { shallow, deep: Stamp::deep(&self.path, &self.loader.run_files.around(&self.path)) }
        };
        let outline = self.outline.take().filter(|outline| outline.stamps == stamps);
        let mut problems = Vec::new();
        let result = Problem::guard(&self.path, || self.read(outline, stamps, &mut problems)).flatten();
        Reading { path: self.path, stamps, result, problems, job: self.job }
    }

    fn read(&self, outline: Option<Outline>, stamps: Stamps, problems: &mut Vec<Problem>) -> Result<Content, Problem> {
        if self.is_build {
            return build::read(self, problems);
        }
        let Loader { run_files, texts, target, workgroups, outline_rows, .. } = &self.loader;
        let run_files = run_files.around(&self.path);
        let modified = stamp::modified(&self.path);
        let (mut capture, known) = match outline {
            Some(outline) => {
                problems.extend(outline.problems);
                (*outline.capture, outline.files)
            }
            None => (
                Capture::outline(&self.path, &run_files, &self.loader.disassembler, &self.job, problems)?,
                BTreeMap::new(),
            ),
        };
        let problems_of_outline = problems.clone();
        if self.depth == Depth::Lines {
            capture.decode(&run_files, &self.loader.disassembler, &self.job, problems)?;
            capture.complete(&run_files, target.as_ref(), problems);
            capture.trace.given_workgroups = workgroups.clone();
            self.loan.give_to(&mut capture.trace);
        }
        let costs = Costs::new(&capture.trace);
        let mut summary = summarize(&capture, &costs, modified, self.depth, &known, texts, problems);
        let launch_log = self.loader.lists_durations.then(|| capture.few_launches()).flatten();
        let loaded = LoadedTrace { trace: capture.trace, line_costs: costs };
        if let Some(launch_log) = launch_log {
            let interruptions = interruptions::by_kernel(&launch_log);
            for (listed, kernel) in summary.kernels.iter_mut().zip(&loaded.line_costs.kernels) {
                let launches = launches_of(&loaded, kernel, &launch_log);
                let timing = Timing::new(&loaded.trace.code, &loaded.line_costs, kernel, None);
                listed.work = Some(Work::new(timing, KernelDuration::new(&loaded, kernel, &launches, None)));
                let own = Interruptions::of(&kernel.symbol, &interruptions);
                let lacks_ends = kernel.started > kernel.waves && undisassembled(timing.code, kernel).is_none();
                listed.is_cut = lacks_ends || own.lost_packets > 0 || own.unfinished_waves > 0;
            }
        }
        if self.depth == Depth::Lines {
            return Ok(Content { summary, outline: None, loaded: Some(loaded) });
        }
        capture.trace = loaded.trace;
        if let Some(inferred) = capture.inferred_target(target.as_ref()) {
            summary.target = Some(inferred);
        }
        let outline = RowShare::take(outline_rows, capture.trace.code.rows.len()).map(|share| Outline {
            capture: Box::new(capture),
            stamps,
            files: summary.files.clone(),
            problems: problems_of_outline,
            _share: share,
        });
        Ok(Content { summary, outline, loaded: None })
    }
}

impl AnalysisTask {
    pub fn path(&self) -> &Path {
        &self.loaded.trace.path
    }

    pub fn run(&self, job: &Job, announce: &(dyn Fn(u64) + Sync)) -> Analysis {
        let texts = |file: &FileName| self.sources.content(file);
        let analysis = Problem::guard(self.path(), || analysis::analyze(&self.loaded, &texts, job, announce));
        analysis.unwrap_or_else(|problem| Analysis { problems: vec![problem], ..Analysis::default() })
    }
}
