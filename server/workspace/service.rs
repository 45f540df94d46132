//! Drives the state from a thread of its own, and publishes a snapshot after each step.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use super::builds::cache::CacheTask;
use super::builds::compiling::CompileTask;
use super::documents::Documents;
use super::load::replay::ReplayTask;
use super::load::summarize::Depth;
use super::load::tasks::{AnalysisTask, Reading};
use super::settings::Settings;
use super::snapshot::Snapshot;
use super::state::{SearchRoots, State};
use super::watch::events::Events;
use crate::analysis::Analysis;
use crate::analysis::addresses::derived::ReplayCache;
use crate::analysis::replays::Replayed;
use crate::select::PinKind;
use crate::trace::{Job, Problem};

/// Each kind of polling takes at most one part in this many of a core.
const IDLE_PARTS: u32 = 300;
const NEAR_POLL: (Duration, Duration) = (Duration::from_millis(400), Duration::from_secs(15));
const FULL_POLL: (Duration, Duration) = (Duration::from_secs(2), Duration::from_secs(27));
/// The pause between scans while events keep coming.
const EVENT_PAUSE: (Duration, Duration) = (Duration::from_millis(20), Duration::from_millis(120));
/// The longest pause between snapshots while captures load.
const STEP_PAUSE: Duration = Duration::from_millis(50);
/// How long a batch of reads is waited for. After that, one slow capture does not hold up the others.
const READ_PAUSE: Duration = Duration::from_millis(150);
/// Typing seldom changes which capture is shown, so it is looked at this much later.
const EDIT_PAUSE: Duration = Duration::from_millis(250);

pub enum Message {
    Configure(SearchRoots, Box<Settings>),
    /// A document was opened, saved or closed.
    Documents,
    Saved(PathBuf),
    Edited,
    Rescan,
    Pin(PinKind, String),
    /// A capture's id, or `None` for all.
    Unpin(PinKind, Option<String>),
    Changed(PathBuf),
    Read(Box<Reading>),
    CacheRead(Box<CacheTask>),
    Compiled(Box<CompileTask>),
    /// The analysis is `None` if it was cancelled.
    Analysed(AnalysisTask, Option<Box<Analysis>>),
    Replayed(ReplayTask, Option<Replayed>),
    Stop,
}

/// The handle through which the state is told things. Dropping it ends the thread.
pub struct Service(Sender<Message>);

impl Service {
    pub fn start(
        search: SearchRoots,
        settings: Settings,
        documents: Arc<Documents>,
        publish: impl Fn(Snapshot) + Send + 'static,
    ) -> Self {
        let (sender, messages) = mpsc::channel();
        let own = sender.clone();
        thread::spawn(move || {
            let now = Instant::now();
            let mut driver = Driver {
                state: State::new(search, settings, documents),
                sender: own,
                events: None,
                analysis: None,
                replay: None,
                replay_cache: Arc::default(),
                reads_awaited_until: now,
                has_scanned_during_read: false,
                next_near: now,
                next_full: now,
                earliest_scan: now,
                earliest_step: now,
                next_edit: None,
                costs: Default::default(),
                outside: Vec::new(),
            };
            // The state may be at odds after a panic, but the next scan mends it.
            while catch_unwind(AssertUnwindSafe(|| driver.run(&messages, &publish))).is_err() {
                thread::sleep(FULL_POLL.0);
            }
        });
        Self(sender)
    }

    pub fn send(&self, message: Message) {
        self.0.send(message).ok();
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.send(Message::Stop);
    }
}

struct Driver {
    state: State,
    sender: Sender<Message>,
    events: Option<Events>,
    /// The one analysis that runs at a time.
    analysis: Option<(AnalysisTask, Job)>,
    /// And the one replay.
    replay: Option<(ReplayTask, Job)>,
    replay_cache: Arc<ReplayCache>,
    reads_awaited_until: Instant,
    has_scanned_during_read: bool,
    next_near: Instant,
    next_full: Instant,
    earliest_scan: Instant,
    earliest_step: Instant,
    next_edit: Option<Instant>,
    /// How long the last scan of each kind took, near and then full.
    costs: [Duration; 2],
    /// The problems that belong to no capture, as last published.
    outside: Vec<Problem>,
}

impl Driver {
    fn run(&mut self, messages: &Receiver<Message>, publish: &impl Fn(Snapshot)) {
        loop {
            self.scan_if_due();
            if self.next_edit.take_if(|due| *due <= Instant::now()).is_some() {
                self.state.reconsider();
            }
            self.start_analysis();
            if let Some(task) = self.state.cache_task() {
                let sender = self.sender.clone();
                thread::spawn(move || drop(sender.send(Message::CacheRead(Box::new(task.run())))));
            }
            if let Some(task) = self.state.compile_task() {
                let sender = self.sender.clone();
                thread::spawn(move || {
                    // The compiler inherits this.
                    super::yield_to_others();
                    sender.send(Message::Compiled(Box::new(task.run()))).ok();
                });
            }
            if self.held_until().is_none() {
                self.step(publish);
            }
            let mut due = self.next_near.min(self.next_full).min(self.next_edit.unwrap_or(self.next_full));
            if let Some(held_until) = self.held_until() {
                due = due.min(held_until);
            }
            let wait = due.saturating_duration_since(Instant::now());
            let first = match messages.recv_timeout(wait) {
                Ok(message) => Some(message),
                Err(RecvTimeoutError::Timeout) => None,
                Err(RecvTimeoutError::Disconnected) => return,
            };
            if !first.into_iter().chain(messages.try_iter().take(100_000)).all(|message| self.handle(message)) {
                return;
            }
        }
    }

    /// Choosing among a thousand captures costs more than loading a small one, so while loads follow each
    /// other, several are taken together.
    fn held_until(&self) -> Option<Instant> {
        let for_analysis = (self.analysis.is_some() || self.replay.is_some()).then_some(self.earliest_step);
        let for_reads = (self.state.quick_reads_under_way() > 0).then_some(self.reads_awaited_until);
        for_analysis.max(for_reads).filter(|&until| Instant::now() < until)
    }

    fn step(&mut self, publish: &impl Fn(Snapshot)) {
        let start = Instant::now();
        self.state.settle();
        if let Some((running, job)) = &self.analysis
            && self.state.is_superseded(running)
        {
            job.cancel();
        }
        if let Some((running, job)) = &self.replay
            && !self.state.replay_tasks().any(|task| Arc::ptr_eq(&task.analysis, &running.analysis))
        {
            job.cancel();
        }
        self.start_reads();
        self.start_analysis();
        if self.state.can_publish() {
            // Hints do not need the live registers, and the first hover should not wait for them.
            let shown = self.state.shown();
            thread::spawn(move || shown.iter().for_each(|kernel| _ = kernel.live_registers()));
            let mut snapshot = self.state.snapshot();
            snapshot.kernels.iter().for_each(|profile| _ = profile.costs.lines_by_weight());
            snapshot.problems.extend(self.events.as_ref().and_then(|events| events.problem.clone()));
            publish(snapshot);
            self.earliest_step = Instant::now() + (start.elapsed() * 2).min(STEP_PAUSE);
        }
        if !self.state.is_reading() {
            self.state.release_caches();
        }
        if !self.state.is_analysing() {
            self.replay_cache = Arc::default();
        }
    }

    fn start_reads(&mut self) {
        for task in self.state.read_tasks() {
            let sender = self.sender.clone();
            let (is_slow, depth) = (task.is_slow, task.depth);
            let read = move || drop(sender.send(Message::Read(Box::new(task.run()))));
            if is_slow && depth == Depth::Lines {
                super::DECODING.run(read);
            } else if is_slow {
                super::SLOW_READS.run(read);
            } else {
                rayon::spawn_fifo(read);
            }
        }
        self.reads_awaited_until = Instant::now() + READ_PAUSE;
    }

    /// False to stop.
    fn handle(&mut self, message: Message) -> bool {
        let now = Instant::now();
        match message {
            Message::Configure(search, settings) => {
                self.state.configure(search, *settings);
                self.next_full = now;
            }
            Message::Documents => {
                self.state.reconsider();
                self.next_near = self.next_near.min(self.earliest_scan);
            }
            Message::Saved(path) => self.state.saved(&path),
            Message::Compiled(task) => {
                self.state.finish_compiling(*task);
                self.next_near = now;
            }
            Message::Edited => self.next_edit = Some(now + EDIT_PAUSE),
            Message::Rescan => {
                self.state.distrust_everything();
                self.next_full = now;
            }
            Message::Pin(kind, id) => self.state.pin(kind, id),
            Message::Unpin(kind, id) => self.state.unpin(kind, id.as_deref()),
            Message::Changed(folder) => {
                self.state.invalidate(&folder);
                self.next_near = self.next_near.min(self.earliest_scan);
            }
            Message::Read(reading) => {
                // A scan passes over a capture that is being read, and so may have missed a change to it.
                if std::mem::take(&mut self.has_scanned_during_read) {
                    self.next_near = self.next_near.min(self.earliest_scan);
                }
                self.state.finish_reading(*reading);
            }
            Message::CacheRead(task) => {
                if self.state.finish_cache_task(*task) {
                    self.next_near = now;
                }
            }
            Message::Analysed(task, analysis) => {
                self.analysis = None;
                if let Some(analysis) = analysis {
                    self.state.finish_analysis(&task, *analysis);
                }
            }
            Message::Replayed(task, replayed) => {
                self.replay = None;
                if let Some(replayed) = replayed {
                    self.state.finish_replay(&task, replayed);
                }
            }
            Message::Stop => {
                self.state.cancel_reads();
                self.analysis.iter().for_each(|(_, job)| job.cancel());
                self.replay.iter().for_each(|(_, job)| job.cancel());
                return false;
            }
        }
        true
    }

    fn scan_if_due(&mut self) {
        let start = Instant::now();
        let everywhere = self.next_full <= start;
        if !everywhere && self.next_near > start {
            return;
        }
        self.state.scan(everywhere);
        self.has_scanned_during_read |= self.state.reads_under_way() > 0;
        let has_new_watches = self.watch();
        let outside: Vec<Problem> = self
            .state
            .problems_of_folders()
            .into_iter()
            .chain(self.events.iter().filter_map(|events| events.problem.clone()))
            .collect();
        if outside.len() != self.outside.len() || outside.iter().any(|problem| !self.outside.contains(problem)) {
            self.state.republish();
        }
        self.outside = outside;

        // The lesser of two, so that a first walk or a busy moment does not put off the next scan.
        let now = Instant::now();
        let cost = (now - start).min(std::mem::replace(&mut self.costs[usize::from(everywhere)], now - start));
        let after = |parts: u32, (least, most): (Duration, Duration)| now + (cost * parts).clamp(least, most);
        self.earliest_scan = after(8, EVENT_PAUSE);
        if everywhere {
            self.next_full = after(IDLE_PARTS, FULL_POLL);
            self.next_near = self.next_near.max(now + NEAR_POLL.0);
        } else {
            self.next_near = after(IDLE_PARTS, NEAR_POLL);
        }
        if has_new_watches {
            self.next_near = self.earliest_scan;
        }
    }

    fn watch(&mut self) -> bool {
        if !self.state.settings().file_events {
            self.events = None;
            return false;
        }
        let sender = self.sender.clone();
        let events =
            self.events.get_or_insert_with(|| Events::new(move |folder| _ = sender.send(Message::Changed(folder))));
        events.watch(&self.state.watched_folders())
    }

    fn start_replay(&mut self) {
        if self.replay.is_some() {
            return;
        }
        let Some(task) = self.state.replay_tasks().next() else { return };
        let (job, sender, cache) = (Job::default(), self.sender.clone(), self.replay_cache.clone());
        self.replay = Some((task.clone(), job.clone()));
        super::ANALYSES.run(move || {
            let replayed = task.run(&cache, &job);
            sender.send(Message::Replayed(task, (!job.is_cancelled()).then_some(replayed))).ok();
        });
    }

    fn start_analysis(&mut self) {
        // The lanes of what is shown come before the waves of its baseline.
        self.start_replay();
        if self.analysis.is_some() {
            return;
        }
        let Some(task) = self.state.analysis_tasks().next() else { return };
        let job = Job::default();
        let sender = self.sender.clone();
        self.analysis = Some((task.clone(), job.clone()));
        super::ANALYSES.run(move || {
            let analysis = task.run(&job, &|_| {});
            sender.send(Message::Analysed(task, (!job.is_cancelled()).then(|| Box::new(analysis)))).ok();
        });
    }
}
