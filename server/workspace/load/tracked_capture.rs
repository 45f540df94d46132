//! One capture's path over time, as it is written, completed, overwritten and deleted.
//!
//! Each change to its files brings a new reading. A reading with the same digest is the same capture, and
//! updates the entry. One with another digest is a rerun, and the old entry is retired to serve as a baseline.
//!
//! While a capture is overwritten, its instructions lie beside another run's waves: rocprofv3 writes the waves
//! first, and rsync the instructions. The entry always follows the files. But of the readings of the last
//! minutes, the one whose waves best add up to its instructions is kept too, and is the one that retires.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant, SystemTime};

use super::build::Loan;
use super::tasks::{Content, Outline, Reading, Stamps};
use crate::gpu::Cycles;
use crate::select::{CaptureEntry, CaptureSummary};
use crate::trace::{Job, Problem, ProblemKind};

#[derive(Default)]
pub struct Tracked {
    /// The last good reading. An empty or half-written capture never replaces it.
    pub entry: Option<CaptureEntry>,
    pub is_build: bool,
    pub loan: Loan,
    pub outline: Option<Outline>,
    pub problems: Vec<Problem>,
    /// Those of matching its source files.
    pub source_problems: Vec<Problem>,
    /// The state of its files at the last reading.
    pub stamps: Option<Stamps>,
    /// Its files have changed since the last reading.
    pub is_changed: bool,
    /// The time of the scan that last found it new or changed.
    pub seen: Option<SystemTime>,
    /// The read that is under way.
    pub read_job: Option<Job>,
    /// That read is of a large table or of large raw traces, and is not waited for.
    pub is_slow: bool,
    /// When it appeared or changed, unless it has been as it is since the start.
    pub stirred: Option<Instant>,
    /// The files no longer hold `entry`, so no more of it can be loaded.
    pub is_outdated: bool,
    /// The entry before its side files last changed, and when that was.
    settled: Option<(CaptureEntry, Instant)>,
}

/// Orders appearances and retirements.
fn next_moment() -> u64 {
    static MOMENT: AtomicU64 = AtomicU64::new(0);
    MOMENT.fetch_add(1, Relaxed)
}

impl Tracked {
    pub fn is_unread(&self) -> bool {
        self.stamps.is_none() || self.is_changed
    }

    /// Whether its line costs could be loaded, and are not.
    pub fn lacks_lines(&self) -> bool {
        !self.is_outdated && self.entry.as_ref().is_some_and(|entry| entry.loaded.is_none())
    }

    /// Whether its line costs wait for a long decoding.
    pub fn is_decoding(&self) -> bool {
        self.read_job.is_some() && self.is_slow && self.entry.as_ref().is_some_and(|it| it.summary.bytes_to_decode > 0)
    }

    /// The names of the source files whose kernels were left out of a large binary.
    pub fn unread_files(&self) -> impl Iterator<Item = &String> {
        self.entry.iter().flat_map(|entry| &entry.loaded).flat_map(|loaded| &loaded.trace.code.unread_files)
    }

    pub fn cancel_reading(&mut self) {
        if let Some(job) = self.read_job.take() {
            job.cancel();
        }
    }

    /// Gives the entry that the reading has displaced, if that is of another run.
    pub fn update(&mut self, reading: Reading) -> Option<CaptureEntry> {
        let before = self.stamps.replace(reading.stamps);
        self.is_changed = false;
        self.read_job = None;
        self.problems = reading.problems;
        self.is_outdated = reading.result.is_err();
        let Content { mut summary, outline, loaded } = match reading.result {
            Ok(content) => content,
            Err(problem) => {
                self.problems = vec![problem];
                self.outline = None;
                // It was listed on trust, and must not keep another dispatch from being shown.
                self.entry.take_if(|entry| entry.summary.is_undecoded);
                return None;
            }
        };
        self.outline = outline;
        let earlier = self.entry.as_ref().map(|entry| &*entry.summary);
        self.problems.extend(correct(&mut summary, earlier, self.seen.unwrap_or_else(SystemTime::now)));
        let mut entry = CaptureEntry {
            summary: Arc::new(summary),
            sources: Arc::default(),
            loaded: loaded.map(Arc::new),
            analysis: None,
            is_retired: false,
            since: 0,
        };
        let Some(old) = self.entry.take_if(|old| old.summary.digest == entry.summary.digest) else {
            // More kernels of the same binary are no new build.
            let has_grown = self.unread_files().next().is_some() && before == Some(reading.stamps);
            let displaced = self.retire().filter(|_| !has_grown);
            self.entry = Some(CaptureEntry { since: next_moment(), ..entry });
            return displaced;
        };
        // A build's time is what tells its text.
        if !self.is_build || entry.summary.modified == old.summary.modified {
            entry.sources = old.sources.clone();
        }
        entry.since = old.since;
        let is_untouched = before.is_some_and(|before| before.deep == reading.stamps.deep);
        // The user's settings change the target and the workgroups without a change to any file.
        let both = entry.loaded.as_ref().zip(old.loaded.as_ref());
        let is_reshaped = both.map(|(new, old)| (&new.trace, &old.trace)).is_some_and(|(new, old)| {
            (&new.given_workgroups, &new.captured_workgroups, &new.lenders)
                != (&old.given_workgroups, &old.captured_workgroups, &old.lenders)
        });
        let is_reconfigured = is_untouched && (is_reshaped || entry.summary.target != old.summary.target);
        if is_reconfigured || has_gained(&old, &entry) {
            self.settled = None;
        } else if is_untouched && is_whole(&old) && entry.loaded.is_some() {
            entry.analysis = old.analysis;
        } else if !is_untouched && is_whole(&old) && !self.is_build {
            self.settled = Some(self.settled_or(old));
        }
        self.entry = Some(entry);
        None
    }

    /// Takes the entry out, as it was before its files began to be overwritten.
    pub fn retire(&mut self) -> Option<CaptureEntry> {
        let last = self.entry.take()?;
        let (entry, _) = self.settled_or(last);
        entry.loaded.is_some().then(|| CaptureEntry { is_retired: true, since: next_moment(), ..entry })
    }

    /// Takes the settled entry, unless it is old or a later one fits together better.
    fn settled_or(&mut self, later: CaptureEntry) -> (CaptureEntry, Instant) {
        let settled = self.settled.take();
        let better = settled.filter(|(settled, since)| is_fresh(*since) && misfit(settled) <= misfit(&later));
        better.unwrap_or_else(|| (later, Instant::now()))
    }

    pub fn unload(&mut self) {
        if self.is_decoding() {
            self.cancel_reading();
        }
        self.settled = None;
        if let Some(entry) = self.entry.as_mut().filter(|_| !self.is_outdated && !self.is_build) {
            entry.loaded = None;
            entry.analysis = None;
        }
    }

    /// What is wrong with it. Another program's file of a capture's name is no news unless the user named it.
    pub fn problems(&self, is_named: bool) -> impl Iterator<Item = &Problem> {
        let later = self.entry.iter().filter(|_| !self.is_outdated).flat_map(|entry| {
            let of_replay = entry.analysis.iter().filter_map(|analysis| analysis.replayed.get()?.problem.as_ref());
            let of_analysis = entry
                .analysis
                .iter()
                .flat_map(|it| it.problems.iter().chain(it.refused_shapes.iter().map(|shape| &shape.problem)));
            self.source_problems.iter().chain(of_analysis).chain(of_replay)
        });
        self.problems.iter().chain(later).filter(move |problem| problem.kind != ProblemKind::Foreign || is_named)
    }
}

/// Whether the same capture now has a code object, a source copy or a target that it lacked.
fn has_gained(old: &CaptureEntry, new: &CaptureEntry) -> bool {
    let objects = |entry: &CaptureEntry| entry.loaded.as_ref().map(|loaded| loaded.trace.code.objects.len());
    let copies = |entry: &CaptureEntry| entry.summary.files.values().filter(|file| file.text.is_some()).count();
    let has_new_target = new.summary.target.is_some() && old.summary.target.is_none();
    objects(new) > objects(old) || copies(new) > copies(old) || has_new_target
}

fn is_whole(entry: &CaptureEntry) -> bool {
    entry.analysis.as_ref().is_some_and(|analysis| analysis.problems.is_empty())
}

/// By how many cycles the waves miss the instructions' totals.
fn misfit(entry: &CaptureEntry) -> u64 {
    let (Some(loaded), Some(analysis)) = (&entry.loaded, &entry.analysis) else { return u64::MAX };
    let in_waves: Cycles = analysis.waits.iter().flat_map(|waits| &waits.waves).map(|wave| wave.cost).sum();
    in_waves.0.abs_diff(loaded.trace.code.total_cost().0)
}

/// Decoding a large trace takes minutes from the first file to the last.
fn is_fresh(since: Instant) -> bool {
    since.elapsed() < Duration::from_secs(300)
}

/// File systems round their times by up to this.
const ROUNDING: Duration = Duration::from_secs(2);
/// Clocks that are less far ahead are too common to report.
const WORTH_REPORTING: Duration = Duration::from_secs(60);

/// Dates such a capture to the moment when it was `seen`, or else every later run would seem older than it.
/// `earlier` is the last reading of its path.
pub fn correct(summary: &mut CaptureSummary, earlier: Option<&CaptureSummary>, seen: SystemTime) -> Option<Problem> {
    let stated = summary.modified;
    let first_seen = match earlier.filter(|earlier| earlier.future_time == Some(stated)) {
        Some(earlier) => earlier.modified,
        None if stated > SystemTime::now() + ROUNDING => seen,
        None => return None,
    };
    summary.modified = first_seen;
    summary.future_time = Some(stated);
    let message = "Captures here are dated in the future, so they count as made when wavelens first saw them, which can \
                   put runs in the wrong order. Correct the clock that dated them, and `touch` their files.";
    (stated > first_seen + WORTH_REPORTING).then(|| Problem::new(&summary.run.folder, message))
}
