//! The one owner of what is known about captures. The server drives it from a thread, and the
//! command line runs it to the end.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Detail;
use super::choose::{self, Choice, Pins};
use super::documents::Documents;
use super::locate::{Locator, Places};
use super::roster::roster;
use super::settings::{self, Settings};
use super::snapshot::{self, Files, Snapshot};
use super::sources::Sources;
use super::stamp::{self, Stamp};
use super::summary::{Depth, Loaded};
use super::texts::Texts;
use super::tracked::{Entry, Reading, Tracked, guarded};
use super::tree::{self, Tree, canonical};
use crate::capture::discover;
use crate::capture::pairing::Neighbours;
use crate::capture::{Job, Problem};
use crate::gpu::Target;

/// How many captures are summarised before the newest of them are shown.
const BATCH: usize = 128;
/// The newest kernels are loaded even when none of their files is open, for the lists.
const RECENT_KERNELS: usize = 16;
/// A shared header can name every kernel of a library.
const OPEN_KERNELS: usize = 48;

/// Where to look.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    /// Searched for both captures and source.
    pub roots: Vec<PathBuf>,
    /// When not empty, only captures in these folders count, or these very files.
    pub only: Vec<PathBuf>,
    /// Folders that recorded paths are tried against, without a search.
    pub bases: Vec<PathBuf>,
    pub load: Load,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Load {
    /// What an editor is likely to show.
    #[default]
    Visible,
    Chosen,
    Everything,
}

/// The work of the last stage for one capture.
#[derive(Clone)]
pub struct DetailTask {
    pub loaded: Arc<Loaded>,
    pub sources: Arc<Sources>,
}

#[derive(Default)]
pub struct State {
    scope: Scope,
    settings: Settings,
    pub pins: Pins,
    pub tree: Tree,
    documents: Arc<Documents>,
    locator: Locator,
    texts: Texts,
    tracked: BTreeMap<PathBuf, Tracked>,
    retired: Vec<Entry>,
    /// The result of the last choice.
    entries: Vec<Entry>,
    choices: Vec<Choice>,
    /// The most urgent first, and the same as a set.
    wanted: Vec<PathBuf>,
    is_wanted: FxHashSet<OsString>,
    generation: u64,
    revision: u64,
    needs_resolving: bool,
    /// Something has changed since the last snapshot.
    pub is_dirty: bool,
}

impl State {
    pub fn new(scope: Scope, settings: Settings, documents: Arc<Documents>) -> Self {
        let mut state = Self { documents, ..Self::default() };
        state.configure(scope, settings);
        state
    }

    pub fn configure(&mut self, mut scope: Scope, settings: Settings) {
        scope.roots.iter_mut().chain(&mut scope.only).for_each(|path| *path = canonical(path));
        let base = scope.roots.first().map(PathBuf::as_path);
        self.locator.path_map =
            settings.path_map.iter().map(|(from, to)| (from.clone(), settings::expand(to, base))).collect();
        (self.locator.roots, self.locator.bases) = (scope.roots.clone(), scope.bases.clone());
        if settings.target != self.settings.target {
            for tracked in self.tracked.values_mut() {
                tracked.stamps = None;
            }
        }
        (self.scope, self.settings, self.is_dirty) = (scope, settings, true);
        self.reconsider();
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Call when a document has opened, changed or closed.
    pub fn reconsider(&mut self) {
        self.locator.forget();
        self.needs_resolving = true;
    }

    fn roots(&self) -> Vec<PathBuf> {
        let base = self.scope.roots.first().map(PathBuf::as_path);
        let trace_dirs = self.settings.trace_dirs.iter().map(|dir| settings::expand(dir, base));
        trace_dirs.chain(self.scope.only.iter().chain(&self.scope.roots).cloned()).collect()
    }

    /// The folders in which a change is likely, the likeliest first.
    pub fn active_folders(&self) -> Vec<PathBuf> {
        let mut captures: Vec<(&PathBuf, &Tracked)> =
            self.tracked.iter().filter(|(path, _)| path.extension().is_none_or(|end| end != "csv")).collect();
        captures.sort_by_cached_key(|(path, tracked)| {
            (
                tracked.entry.is_some(),
                !self.is_wanted.contains(path.as_os_str()),
                Reverse(tracked.entry.as_ref().map(|entry| entry.summary.modified)),
            )
        });
        let (unfinished, rest) = captures.split_at(captures.len().min(64));
        let paths =
            |captures: &[(&PathBuf, &Tracked)]| captures.iter().map(|(path, _)| (*path).clone()).collect::<Vec<_>>();
        [paths(unfinished), self.tree.nurseries(), paths(rest)].concat()
    }

    /// Looks for changes: everywhere, or only where they are likely.
    pub fn scan(&mut self, everywhere: bool) {
        if everywhere {
            self.tree.refresh(&self.roots());
        } else {
            self.tree.refresh_only(self.active_folders());
        }
        let counts =
            |path: &&PathBuf| self.scope.only.is_empty() || self.scope.only.iter().any(|only| path.starts_with(only));
        let named = self.scope.only.iter().filter(|path| !path.is_dir()).map(|path| discover::owner(path));
        let found: FxHashSet<PathBuf> =
            self.tree.captures().filter(counts).cloned().chain(named).chain(self.stand_ins()).collect();
        for (path, mut gone) in self.tracked.extract_if(.., |path, _| !found.contains(path)) {
            // A stats CSV that is still there has been joined by its folder.
            self.retired.extend(gone.retire().filter(|_| !path.is_file()));
            self.is_dirty = true;
        }
        let mut neighbours = Neighbourhoods::default();
        for path in found {
            let is_wanted = self.is_wanted.contains(path.as_os_str());
            let tracked = self.tracked.entry(path.clone()).or_default();
            let is_young = || {
                tracked
                    .entry
                    .as_ref()
                    .is_some_and(|entry| tree::is_within(entry.summary.modified, Duration::from_secs(30)))
            };
            let looks_deep = is_wanted || tracked.problems(false).next().is_some() || is_young();
            let mut is_same = |(shallow, deep)| {
                shallow == Stamp::shallow(&path)
                    && (!looks_deep || deep == Stamp::deep(&path, neighbours.around(&path)))
            };
            tracked.stamps = tracked.stamps.filter(|&stamps| is_same(stamps));
        }
        if self.locator.disk.refresh() {
            self.is_dirty = true;
            self.reconsider();
        }
        if std::mem::replace(&mut self.generation, self.tree.generation) != self.tree.generation {
            self.reconsider();
        }
    }

    /// The stats CSVs beside folders whose own `code.json` has never been usable.
    fn stand_ins(&self) -> Vec<PathBuf> {
        let is_broken = |tracked: &Tracked| {
            tracked.entry.is_none() && tracked.problems(false).any(|problem| problem.path.ends_with("code.json"))
        };
        let tables = self
            .tracked
            .iter()
            .filter(|(_, tracked)| is_broken(tracked))
            .filter_map(|(path, _)| discover::stats_beside(path));
        tables
            .filter(|path| self.scope.only.is_empty() || self.scope.only.iter().any(|only| path.starts_with(only)))
            .collect()
    }

    pub fn has_unread(&self) -> bool {
        self.tracked.values().any(|tracked| tracked.stamps.is_none())
    }

    /// Reads one batch of what has changed, chooses again, and loads the line costs of what is chosen.
    pub fn advance(&mut self) {
        let mut neighbours = Neighbourhoods::default();
        let mut unread: Vec<PathBuf> =
            self.tracked.iter().filter(|(_, tracked)| tracked.stamps.is_none()).map(|(path, _)| path.clone()).collect();
        unread.sort_by_cached_key(|path| Reverse(stamp::modified(path)));
        unread.truncate(BATCH);
        let depth = |path: &PathBuf| {
            if self.scope.load == Load::Everything || self.is_wanted.contains(path.as_os_str()) {
                Depth::Lines
            } else {
                Depth::Outline
            }
        };
        let mut work: Vec<(PathBuf, Depth)> = unread.into_iter().map(|path| (path.clone(), depth(&path))).collect();
        // Checksums come with the line costs and can change the choice, so it may take several rounds.
        while self.needs_resolving || self.is_dirty || !work.is_empty() {
            self.read(&work, &mut neighbours);
            self.resolve();
            self.choose();
            let lacks_lines = |path: &&PathBuf| {
                self.tracked.get(*path).is_some_and(|tracked| {
                    !tracked.is_outdated && tracked.entry.as_ref().is_some_and(|entry| entry.loaded.is_none())
                })
            };
            work = self.wanted.iter().filter(lacks_lines).map(|path| (path.clone(), Depth::Lines)).collect();
            if work.is_empty() {
                self.tracked
                    .iter_mut()
                    .filter(|(path, _)| !self.is_wanted.contains(path.as_os_str()))
                    .for_each(|(_, tracked)| tracked.unload());
                self.texts.forget_unused();
                break;
            }
        }
    }

    fn read(&mut self, work: &[(PathBuf, Depth)], neighbours: &mut Neighbourhoods) {
        work.iter().for_each(|(path, _)| _ = neighbours.around(path));
        let target = Target::parse(&self.settings.target);
        let take = |(path, depth): &(PathBuf, Depth)| {
            Reading::take(path, *depth, neighbours.known(path), &self.texts, target.as_ref())
        };
        let readings: Vec<Reading> = work.par_iter().map(take).collect();
        for ((path, _), reading) in work.iter().zip(readings) {
            self.retired.extend(self.tracked.get_mut(path).and_then(|tracked| tracked.update(reading)));
            (self.is_dirty, self.needs_resolving) = (true, true);
        }
        self.stand_ins().into_iter().for_each(|path| _ = self.tracked.entry(path).or_default());
    }

    fn resolve(&mut self) {
        if !std::mem::take(&mut self.needs_resolving) {
            return;
        }
        let places = Places { tree: &self.tree, documents: &self.documents, texts: &self.texts };
        let entries = self.tracked.values_mut().filter_map(|tracked| tracked.entry.as_mut()).chain(&mut self.retired);
        let resolved: Vec<_> = entries
            .map(|entry| (Sources::resolve(&entry.summary, &entry.sources, &mut self.locator, places), entry))
            .collect();
        let vouched: FxHashSet<&PathBuf> = resolved.iter().flat_map(|(sources, _)| sources.vouched()).collect();
        let vouched = vouched.into_iter().cloned().collect();
        for (mut sources, entry) in resolved {
            sources.doubt(&entry.summary, &vouched);
            if sources != *entry.sources {
                (entry.sources, self.is_dirty) = (Arc::new(sources), true);
            }
        }
    }

    fn choose(&mut self) {
        let live = self.tracked.values().filter_map(|tracked| tracked.entry.as_ref()).collect();
        let entries = roster(live, &mut self.retired, &self.pins);
        let mut choices = choose::choose(&entries, &self.pins, &self.documents);
        if self.scope.load == Load::Visible {
            let open = self.documents.paths();
            let is_open = |choice: &Choice| {
                let mut files = entries[choice.costs.entry].sources.files.values();
                files.any(|source| open.iter().any(|path| source.is_at(path)))
            };
            let (mut position, mut opened) = (0, 0);
            choices.retain(|choice| {
                position += 1;
                let wanted_for_file = position > RECENT_KERNELS && opened < OPEN_KERNELS && is_open(choice);
                opened += usize::from(wanted_for_file);
                position <= RECENT_KERNELS || wanted_for_file
            });
        }
        let picked = choices.iter().flat_map(Choice::picks).map(|pick| &entries[pick.entry]);
        let others = entries.iter().filter(|entry| self.scope.load == Load::Everything || self.pins.holds(entry));
        self.is_wanted.clear();
        let wanted = picked.chain(others).filter(|entry| !entry.is_retired).map(|entry| &entry.summary.path);
        let wanted: Vec<PathBuf> = wanted.filter(|path| self.is_wanted.insert(path.into())).cloned().collect();
        self.is_dirty |= wanted != self.wanted;
        (self.entries, self.choices, self.wanted) = (entries, choices, wanted);
    }

    /// The captures whose last stage is still to come, the most urgent first.
    pub fn detail_tasks(&self) -> impl Iterator<Item = DetailTask> {
        let readable =
            self.wanted.iter().filter_map(|path| self.tracked.get(path)).filter(|tracked| !tracked.is_outdated);
        let entries = readable.filter_map(|tracked| tracked.entry.as_ref()).filter(|entry| entry.detail.is_none());
        entries.filter_map(|entry| Some(DetailTask { loaded: entry.loaded.clone()?, sources: entry.sources.clone() }))
    }

    /// Whether a running task is no longer wanted, or has become a mere baseline that holds up what is shown.
    pub fn is_superseded(&self, running: &DetailTask) -> bool {
        let is_shown = |task: &DetailTask| {
            let path = task.loaded.capture.path.as_os_str();
            let mut picks = self.choices.iter().flat_map(|choice| [Some(choice.costs), choice.accesses, choice.scopes]);
            picks.any(|pick| pick.is_some_and(|pick| self.entries[pick.entry].summary.path.as_os_str() == path))
        };
        !self.detail_tasks().any(|task| Arc::ptr_eq(&task.loaded, &running.loaded))
            || (!is_shown(running) && self.detail_tasks().next().is_some_and(|next| is_shown(&next)))
    }

    /// The result is dropped if the capture has been read again since the task began.
    pub fn finish(&mut self, task: &DetailTask, detail: Detail) {
        let entry = self.tracked.get_mut(&task.loaded.capture.path).and_then(|tracked| tracked.entry.as_mut());
        if let Some(entry) =
            entry.filter(|entry| entry.loaded.as_ref().is_some_and(|loaded| Arc::ptr_eq(loaded, &task.loaded)))
        {
            (entry.detail, self.is_dirty) = (Some(Arc::new(detail)), true);
        }
    }

    pub fn problems_of_tree(&self) -> Vec<Problem> {
        let mut problems = self.tree.problems();
        let gone = self.scope.roots.iter().filter(|root| !root.exists());
        problems.extend(
            gone.map(|root| Problem::new(root, "This folder is gone. It is searched again when it comes back.")),
        );
        problems.retain(|problem| {
            self.scope.only.is_empty() || self.scope.only.iter().any(|only| problem.path.starts_with(only))
        });
        problems
    }

    /// Call after [`Self::advance`].
    pub fn snapshot(&mut self) -> Snapshot {
        (self.revision, self.is_dirty) = (self.revision + 1, false);
        let kernels = snapshot::show(&self.choices, &self.entries, &self.documents);
        let mut problems = self.problems_of_tree();
        for (path, tracked) in &self.tracked {
            problems.extend(tracked.problems(self.scope.only.iter().any(|only| only.starts_with(path))).cloned());
        }
        problems.sort();
        problems.dedup();
        let files = Files::new(&kernels, |path| self.locator.disk.get(path, &self.texts));
        Snapshot {
            revision: self.revision,
            is_loading: self.has_unread() || self.detail_tasks().next().is_some(),
            entries: self.entries.clone(),
            pins: self.pins.clone(),
            settings: self.settings.clone(),
            roots: self.roots(),
            kernels,
            problems,
            files,
        }
    }
}

/// Lists each run folder at most once, so that its captures also share their code objects.
#[derive(Default)]
struct Neighbourhoods {
    folders: FxHashMap<PathBuf, Arc<Neighbours>>,
    captures: FxHashMap<PathBuf, Arc<Neighbours>>,
}

impl Neighbourhoods {
    fn around(&mut self, capture: &Path) -> &Neighbours {
        self.captures.entry(capture.to_owned()).or_insert_with(|| {
            let folder = Neighbours::folder_of(capture);
            self.folders.entry(folder.to_owned()).or_insert_with(|| Arc::new(Neighbours::list(folder))).clone()
        })
    }

    fn known(&self, capture: &Path) -> &Neighbours {
        &self.captures[capture]
    }
}

impl DetailTask {
    pub fn run(&self, job: &Job) -> Detail {
        let detail = guarded(&self.loaded.capture.path, || Detail::load(&self.loaded, &self.sources, job));
        detail.unwrap_or_else(|problem| Detail { problems: vec![problem], ..Detail::default() })
    }
}
