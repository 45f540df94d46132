//! One capture's path over time, as it is written, completed, overwritten and deleted.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Detail;
use super::sources::Sources;
use super::stamp::Stamp;
use super::summary::{self, Depth, Loaded, Summary};
use super::texts::Texts;
use crate::capture::pairing::Neighbours;
use crate::capture::{Fault, Problem};
use crate::gpu::Target;

/// A capture, as far as it is loaded.
#[derive(Clone)]
pub struct Entry {
    pub summary: Arc<Summary>,
    pub sources: Arc<Sources>,
    pub loaded: Option<Arc<Loaded>>,
    pub detail: Option<Arc<Detail>>,
    /// Its files are gone or overwritten. It remains as a baseline or a pin.
    pub is_retired: bool,
    /// When it appeared, or else when it was retired.
    pub since: Instant,
}

#[derive(Default)]
pub struct Tracked {
    /// The last good reading. An empty or half-written capture never replaces it.
    pub entry: Option<Entry>,
    pub problems: Vec<Problem>,
    /// The shallow and the deep stamp at the last reading. `None` asks for another.
    pub stamps: Option<(Stamp, Stamp)>,
    /// The files no longer hold `entry`, so no more of it can be loaded.
    pub is_outdated: bool,
    index: Stamp,
    /// The entry before its side files last changed, which is how a rerun can begin.
    settled: Option<(Entry, Instant)>,
}

pub struct Reading {
    stamps: (Stamp, Stamp),
    index: Stamp,
    depth: Depth,
    result: Result<(Summary, Option<Loaded>), Problem>,
    problems: Vec<Problem>,
}

/// Turns a panic into a problem, so that one capture cannot end the server.
pub fn guarded<T>(path: &Path, work: impl FnOnce() -> T) -> Result<T, Problem> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|_| {
        Problem::new(path, "wavelens failed while reading this. Please report it, with the capture if you can.")
    })
}

impl Reading {
    pub fn take(path: &Path, depth: Depth, neighbours: &Neighbours, texts: &Texts, target: Option<&Target>) -> Self {
        // Stamped first, so that a change during the read brings another.
        let stamps = (Stamp::shallow(path), Stamp::deep(path, neighbours));
        let index = Stamp::of_file(&path.join("filenames.json"));
        let mut problems = Vec::new();
        let result = guarded(path, || summary::load(path, depth, neighbours, texts, target, &mut problems)).flatten();
        let result = result.map(|(summary, loaded)| (summary, (depth == Depth::Lines).then_some(loaded)));
        Self { stamps, index, depth, result, problems }
    }
}

impl Tracked {
    /// Gives the entry that the reading has displaced, if it is of another run.
    pub fn update(&mut self, reading: Reading) -> Option<Entry> {
        let is_unchanged = self.stamps == Some(reading.stamps);
        (self.stamps, self.problems) = (Some(reading.stamps), reading.problems);
        self.is_outdated = reading.result.is_err();
        let (summary, loaded) = reading.result.map_err(|problem| self.problems = vec![problem]).ok()?;
        let mut entry = Entry {
            summary: Arc::new(summary),
            sources: Arc::default(),
            loaded: loaded.map(Arc::new),
            detail: None,
            is_retired: false,
            since: Instant::now(),
        };
        let index = std::mem::replace(&mut self.index, reading.index);

        let Some(old) = self.entry.take_if(|old| old.summary.digest == entry.summary.digest) else {
            let displaced = self.retire();
            self.entry = Some(Entry { since: Instant::now(), ..entry });
            return displaced;
        };
        (entry.sources, entry.since) = (old.sources.clone(), old.since);
        let is_whole = |entry: &Entry| entry.detail.as_ref().is_some_and(|detail| detail.problems.is_empty());
        let objects = |entry: &Entry| entry.loaded.as_ref().map(|loaded| loaded.capture.objects.len());
        let copies = |entry: &Entry| entry.summary.files.values().filter(|file| file.text.is_some()).count();
        // A rerun writes its wave files first, and they must not be read with the old instructions.
        let gained = objects(&entry) > objects(&old)
            || copies(&entry) > copies(&old)
            || entry.summary.target != old.summary.target;
        if is_whole(&old) && index == self.index && !gained && reading.depth == Depth::Lines {
            entry.detail = old.detail.clone();
        }
        if gained {
            self.settled = None;
        } else if !is_unchanged && is_whole(&old) && self.settled.as_ref().is_none_or(|(_, since)| !is_fresh(*since)) {
            self.settled = Some((old, Instant::now()));
        }
        self.entry = Some(entry);
        None
    }

    /// Takes the entry out, as it was before its files began to be overwritten.
    pub fn retire(&mut self) -> Option<Entry> {
        let (settled, last) = (self.settled.take(), self.entry.take());
        let entry = settled.filter(|(_, since)| is_fresh(*since)).map(|(entry, _)| entry).or(last)?;
        entry.loaded.is_some().then_some(Entry { is_retired: true, since: Instant::now(), ..entry })
    }

    pub fn unload(&mut self) {
        self.settled = None;
        if let Some(entry) = self.entry.as_mut().filter(|_| !self.is_outdated) {
            (entry.loaded, entry.detail) = (None, None);
        }
    }

    /// What is wrong with it. Another program's `code.json` is no news unless the user named it.
    pub fn problems(&self, is_named: bool) -> impl Iterator<Item = &Problem> {
        let later = self.entry.iter().filter(|_| !self.is_outdated).flat_map(|entry| {
            entry.sources.problems.iter().chain(entry.detail.iter().flat_map(|detail| &detail.problems))
        });
        self.problems.iter().chain(later).filter(move |problem| problem.fault != Fault::Foreign || is_named)
    }
}

/// Decoding a large trace takes minutes from the first file to the last.
fn is_fresh(since: Instant) -> bool {
    since.elapsed() < Duration::from_secs(300)
}
