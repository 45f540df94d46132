//! Drives the state from a thread of its own, and publishes a snapshot after each step.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use super::documents::Documents;
use super::events::Events;
use super::settings::Settings;
use super::state::{DetailTask, Scope, State};
use super::{Detail, Snapshot};
use crate::capture::{Job, Problem};

/// Each kind of polling takes at most one part in this many of a core.
const IDLE_PARTS: u32 = 300;
const NEAR_POLL: (Duration, Duration) = (Duration::from_millis(400), Duration::from_secs(15));
const FULL_POLL: (Duration, Duration) = (Duration::from_secs(2), Duration::from_secs(27));
/// The pause between scans while events keep coming.
const EVENT_PAUSE: (Duration, Duration) = (Duration::from_millis(20), Duration::from_millis(120));
/// The longest pause between snapshots while captures load.
const STEP_PAUSE: Duration = Duration::from_millis(50);
/// Typing seldom changes which capture is shown, so it is looked at this much later.
const EDIT_PAUSE: Duration = Duration::from_millis(250);

pub enum Message {
    Configure(Scope, Settings),
    /// A document was opened, saved or closed.
    Documents,
    Edited,
    Rescan,
    /// A capture's id, or `None` to follow the newest again.
    Pin(Option<String>),
    PinBaseline(Option<String>),
    Changed(PathBuf),
    Finished(DetailTask, Option<Box<Detail>>),
    Stop,
}

/// The handle through which the state is told things. Dropping it ends the thread.
pub struct Service(Sender<Message>);

impl Service {
    pub fn start(
        scope: Scope,
        settings: Settings,
        documents: Arc<Documents>,
        publish: impl Fn(Snapshot) + Send + 'static,
    ) -> Self {
        let (sender, messages) = mpsc::channel();
        let own = sender.clone();
        thread::spawn(move || {
            let now = Instant::now();
            let mut driver = Driver {
                state: State::new(scope, settings, documents),
                sender: own,
                events: None,
                loading: None,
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
    loading: Option<(DetailTask, Job)>,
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
            // Choosing among a thousand captures costs more than loading a small one, so while loads
            // follow each other, several are published together.
            self.start_loading();
            let is_held = self.loading.is_some() && Instant::now() < self.earliest_step;
            if !is_held {
                self.step(publish);
            }
            let due = match self.next_near.min(self.next_full).min(self.next_edit.unwrap_or(self.next_full)) {
                due if is_held => due.min(self.earliest_step),
                _ if self.state.has_unread() => Instant::now(),
                due => due,
            };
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

    fn step(&mut self, publish: &impl Fn(Snapshot)) {
        let start = Instant::now();
        self.state.advance();
        if let Some((_, job)) = self.loading.as_ref().filter(|(running, _)| self.state.is_superseded(running)) {
            job.cancel();
        }
        self.start_loading();
        if self.state.is_dirty {
            let mut snapshot = self.state.snapshot();
            snapshot.problems.extend(self.events.as_ref().and_then(|events| events.problem.clone()));
            publish(snapshot);
            self.earliest_step = Instant::now() + (start.elapsed() * 2).min(STEP_PAUSE);
        }
    }

    /// False to stop.
    fn handle(&mut self, message: Message) -> bool {
        let now = Instant::now();
        let pin = |pins: &mut Vec<String>, id: Option<String>| {
            pins.retain(|known| id.as_ref().is_some_and(|id| id != known));
            pins.extend(id);
            true
        };
        match message {
            Message::Configure(scope, settings) => {
                self.state.configure(scope, settings);
                self.next_full = now;
            }
            Message::Documents => {
                self.state.reconsider();
                self.next_near = self.next_near.min(self.earliest_scan);
            }
            Message::Edited => self.next_edit = Some(now + EDIT_PAUSE),
            Message::Rescan => (self.next_full, self.state.is_dirty) = (now, true),
            Message::Pin(id) => self.state.is_dirty = pin(&mut self.state.pins.shown, id),
            Message::PinBaseline(id) => self.state.is_dirty = pin(&mut self.state.pins.baselines, id),
            Message::Changed(folder) => {
                self.state.tree.distrust(&folder);
                self.next_near = self.next_near.min(self.earliest_scan);
            }
            Message::Finished(task, detail) => {
                self.loading = None;
                detail.into_iter().for_each(|detail| self.state.finish(&task, *detail));
            }
            Message::Stop => {
                self.loading.iter().for_each(|(_, job)| job.cancel());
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
        let has_new_watches = self.watch();
        let outside: Vec<Problem> = self
            .state
            .problems_of_tree()
            .into_iter()
            .chain(self.events.iter().filter_map(|events| events.problem.clone()))
            .collect();
        self.state.is_dirty |=
            outside.len() != self.outside.len() || outside.iter().any(|problem| !self.outside.contains(problem));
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
        events.watch(&self.state.active_folders())
    }

    /// Keeps one load of the last stage going.
    fn start_loading(&mut self) {
        if self.loading.is_none()
            && let Some(task) = self.state.detail_tasks().next()
        {
            let (job, sender) = (Job::default(), self.sender.clone());
            self.loading = Some((task.clone(), job.clone()));
            super::in_background(move || {
                let detail = task.run(&job);
                sender.send(Message::Finished(task, (!job.is_cancelled()).then(|| Box::new(detail)))).ok();
            });
        }
    }
}
