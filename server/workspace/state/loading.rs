//! Hands out the stages of each load, and takes their results.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Load, State};
use crate::analysis::Analysis;
use crate::analysis::lines::costs::LoadedTrace;
use crate::analysis::replays::Replayed;
use crate::capture::raw;
use crate::select::CaptureEntry;
use crate::source::SourceFiles;
use crate::trace::{Job, Problem};
use crate::workspace::load::replay::ReplayTask;
use crate::workspace::load::summarize::Depth;
use crate::workspace::load::tasks::{AnalysisTask, ReadTask, Reading};
use crate::workspace::load::tracked_capture::Tracked;
use crate::workspace::watch::stamp;

/// How many captures are summarised before the newest of them are shown.
const BATCH: usize = 128;
/// Each batch is followed by a look at all captures, so very many are read in larger ones.
const MOST_BATCHES: usize = 8;
/// A table or a raw trace of this size takes a tenth of a second to read.
const SLOW_BYTES: u64 = 16 << 20;

impl State {
    /// Whether any summary or line costs are still to come.
    pub fn is_reading(&self) -> bool {
        self.tracked.values().any(|tracked| tracked.is_unread() || tracked.is_decoding()) || self.awaits_lines()
    }

    pub(super) fn awaits_lines(&self) -> bool {
        let is_awaited = |tracked: &Tracked| tracked.lacks_lines() && !tracked.is_decoding();
        self.selection.wanted.iter().any(|path| self.tracked.get(path).is_some_and(is_awaited))
    }

    /// Has the reads from now on add to the progress of `job`.
    pub fn count_reads_in(&mut self, job: &Job) {
        self.loader.job = job.clone();
    }

    pub fn reads_under_way(&self) -> usize {
        self.tracked.values().filter(|tracked| tracked.read_job.is_some()).count()
    }

    pub fn quick_reads_under_way(&self) -> usize {
        self.tracked.values().filter(|tracked| tracked.read_job.is_some() && !tracked.is_slow).count()
    }

    /// The line costs of chosen captures go first, and then a batch of the newest unread ones.
    pub fn read_tasks(&mut self) -> Vec<ReadTask> {
        let is_idle = |path: &PathBuf, needs: fn(&Tracked) -> bool| {
            self.tracked.get(path).is_some_and(|tracked| tracked.read_job.is_none() && needs(tracked))
        };
        let mut paths: Vec<PathBuf> =
            self.selection.wanted.iter().filter(|path| is_idle(path, Tracked::lacks_lines)).cloned().collect();
        if !self.awaits_lines() && self.quick_reads_under_way() < BATCH / 8 {
            paths = self.tracked.keys().filter(|path| is_idle(path, Tracked::is_unread)).cloned().collect();
            paths.sort_by_cached_key(|path| Reverse(stamp::modified(path)));
            paths.truncate(BATCH.max(self.tracked.len().div_ceil(MOST_BATCHES)));
        }
        let mut tasks = Vec::new();
        for path in paths {
            let needs_lines = self.search.load == Load::Everything || self.selection.wants(&path);
            tasks.push(self.read_task(path, if needs_lines { Depth::Lines } else { Depth::Outline }));
        }
        tasks
    }

    fn read_task(&mut self, path: PathBuf, depth: Depth) -> ReadTask {
        let job = self.loader.job.part();
        let tracked = self.tracked.entry(path.clone()).or_default();
        tracked.read_job = Some(job.clone());
        let bytes = match depth {
            Depth::Outline if raw::files::is_raw(&path) => 0,
            Depth::Outline => path.metadata().ok().filter(|file| file.is_file()).map_or(0, |file| file.len()),
            Depth::Lines => tracked.entry.as_ref().map_or(0, |entry| entry.summary.bytes_to_decode),
        };
        let is_slow = bytes > SLOW_BYTES;
        tracked.is_slow = is_slow;
        tracing::debug!("reading {} to the depth {depth:?}", path.display());
        let (is_build, loan) = (tracked.is_build, tracked.loan.clone());
        ReadTask {
            compiled: self.builds.compiling.builds.get(&path).cloned(),
            path,
            is_build,
            loan,
            depth,
            outline: tracked.outline.take(),
            loader: self.loader.clone(),
            job,
            is_slow,
        }
    }

    pub fn finish_reading(&mut self, reading: Reading) {
        let Some(tracked) = self.tracked.get_mut(&reading.path).filter(|_| !reading.job.is_cancelled()) else { return };
        let has_failed = reading.result.is_err();
        self.retired.extend(tracked.update(reading));
        let is_partial = tracked.unread_files().next().is_some();
        self.has_news = true;
        self.needs_resolving = true;
        if is_partial {
            self.want_kernels();
        }
        if has_failed {
            for path in self.stand_ins() {
                self.tracked.entry(path).or_default();
            }
        }
    }

    pub fn cancel_reads(&mut self) {
        self.builds.compiling.cancel();
        for tracked in self.tracked.values_mut() {
            tracked.cancel_reading();
        }
    }

    /// Lets go of what only speeds up further reads.
    pub fn release_caches(&mut self) {
        self.loader.run_files = Arc::default();
        self.release_outlines();
    }

    pub fn release_outlines(&mut self) {
        for tracked in self.tracked.values_mut() {
            tracked.outline = None;
        }
    }

    /// Loads one capture's line costs on this thread, without keeping them.
    pub fn load_once(&mut self, path: &Path, problems: &mut Vec<Problem>) -> Result<Arc<LoadedTrace>, Problem> {
        if let Some(loaded) = self.tracked.get(path).and_then(|tracked| tracked.entry.as_ref()?.loaded.clone()) {
            return Ok(loaded);
        }
        let reading = self.read_task(path.to_owned(), Depth::Lines).run();
        problems.extend(reading.problems);
        reading.result?.loaded.map(Arc::new).ok_or_else(|| Problem::new(path, "Its line costs were not loaded."))
    }

    /// The captures whose streams are still to be analysed, the most urgent first.
    pub fn analysis_tasks(&self) -> impl Iterator<Item = AnalysisTask> {
        let wanted = self.selection.wanted.iter().filter_map(|path| self.tracked.get(path));
        let entries = wanted.filter(|tracked| !tracked.is_outdated).filter_map(|tracked| tracked.entry.as_ref());
        let unanalysed = entries.filter(|entry| entry.analysis.is_none());
        unanalysed
            .filter_map(|entry| Some(AnalysisTask { loaded: entry.loaded.clone()?, sources: entry.sources.clone() }))
    }

    /// Likewise for the replays, which need no files and so can follow a capture's end.
    pub fn replay_tasks(&self) -> impl Iterator<Item = ReplayTask> {
        let wanted = self.selection.wanted.iter().filter_map(|path| self.tracked.get(path)?.entry.as_ref());
        wanted.chain(&self.retired).filter_map(ReplayTask::of)
    }

    pub fn finish_replay(&mut self, task: &ReplayTask, replayed: Replayed) {
        self.has_news |= task.analysis.replayed.set(replayed).is_ok();
    }

    /// Whether any stage after the line costs is still to come.
    pub fn is_analysing(&self) -> bool {
        self.analysis_tasks().next().is_some() || self.replay_tasks().next().is_some()
    }

    /// Whether a running task is no longer wanted, or has become a mere baseline that holds up what is shown.
    pub fn is_superseded(&self, running: &AnalysisTask) -> bool {
        let is_shown = |task: &AnalysisTask| {
            let mut picks = self.selection.choices.iter().flat_map(|choice| choice.shown.picks());
            picks.any(|pick| self.selection.entries[pick.entry].summary.path.as_os_str() == task.path().as_os_str())
        };
        !self.analysis_tasks().any(|task| Arc::ptr_eq(&task.loaded, &running.loaded))
            || (!is_shown(running) && self.analysis_tasks().next().is_some_and(|next| is_shown(&next)))
    }

    /// The result is dropped if the capture has been read again since the task began, or has other sources.
    pub fn finish_analysis(&mut self, task: &AnalysisTask, analysis: Analysis) {
        let Some(entry) = self.tracked.get_mut(task.path()).and_then(|tracked| tracked.entry.as_mut()) else { return };
        let is_same_load = entry.loaded.as_ref().is_some_and(|loaded| Arc::ptr_eq(loaded, &task.loaded));
        if is_same_load && !needs_new_analysis(entry, &task.sources) {
            entry.analysis = Some(Arc::new(analysis));
            self.has_news = true;
        }
    }
}

/// Whether an entry's sources differ from `other` in a way that matters. Scopes are placed by the compiled texts.
pub(super) fn needs_new_analysis(entry: &CaptureEntry, other: &SourceFiles) -> bool {
    let digests = |sources: &SourceFiles| -> Vec<u64> {
        sources.files.values().filter_map(|source| Some(source.text.as_ref()?.digest())).collect()
    };
    entry.summary.has_markers && digests(&entry.sources) != digests(other)
}
