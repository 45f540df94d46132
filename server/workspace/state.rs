//! The one owner of what is known about captures. It reads no capture itself.
//!
//! `scan` notes which captures have changed. `read_tasks` and `analysis_tasks` hand out the work that this
//! calls for, and `finish_reading` and `finish_analysis` take the results. `settle` then matches sources and
//! chooses again, which may call for more work.

mod builds;
mod compiling;
mod lending;
mod loading;
mod scanning;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::assemblies::{Assemblies, EXTENSIONS};
use super::builds::Builds;
use super::documents::Documents;
use super::load::tasks::Loader;
use super::load::tracked_capture::Tracked;
use super::settings::{self, Settings};
use super::snapshot::{NamedFiles, Snapshot};
use super::sources::locate::{Locator, SearchContext};
use super::sources::resolve;
use super::watch::folders::{FolderTree, canonical};
use crate::capture::object::disassembler::Disassembler;
use crate::gpu::Target;
use crate::kernel::capture::KernelCapture;
use crate::select::builds::BuildChoice;
use crate::select::grouping::Pick;
use crate::select::{self, CaptureEntry, Choice, PinKind, Pins, Purpose};
use crate::source::{SourceFiles, path};

/// The newest kernels are loaded even when none of their files is open, for the lists.
const RECENT_KERNELS: usize = 16;
/// A shared header can name every kernel of a library.
const OPEN_KERNELS: usize = 48;

/// Where to look.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SearchRoots {
    /// Searched for both captures and source.
    pub roots: Vec<PathBuf>,
    /// When not empty, only captures in these folders count, or these very files.
    pub only: Vec<PathBuf>,
    /// Folders that recorded paths are tried against, without a search.
    pub bases: Vec<PathBuf>,
    /// A folder that is not searched, but whose files are the user's own like those of the roots.
    pub project: Option<PathBuf>,
    pub load: Load,
    /// When not empty, a command takes from a binary only the kernels whose names hold one of these.
    pub kernels: Vec<String>,
}

impl SearchRoots {
    /// With its links followed.
    fn followed(mut self) -> Self {
        for path in self.roots.iter_mut().chain(&mut self.only).chain(&mut self.project) {
            *path = canonical(path);
        }
        self
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Load {
    /// What an editor is likely to show.
    #[default]
    Visible,
    /// Every kernel's captures and baseline.
    Chosen,
    /// Those, and every other dispatch of their runs.
    Dispatches,
    /// The same as `Chosen`, but chosen as in an editor, where captures with lines go first.
    ChosenForSource,
    /// The same as `Chosen`, and the last dispatch of each kernel in every other run.
    Runs,
    Everything,
}

#[derive(Default)]
pub struct State {
    /// Its links can come to lead elsewhere.
    given_search: SearchRoots,
    search: SearchRoots,
    settings: Settings,
    pins: Pins,
    tree: FolderTree,
    documents: Arc<Documents>,
    locator: Locator,
    assemblies: Assemblies,
    builds: Builds,
    loader: Loader,
    tracked: BTreeMap<PathBuf, Tracked>,
    retired: Vec<CaptureEntry>,
    selection: Chosen,
    revision: u64,
    has_scanned: bool,
    needs_resolving: bool,
    /// A folder has left the search since the last scan of everything.
    has_lost_root: bool,
    /// Something has changed since the last snapshot.
    has_news: bool,
}

/// The result of the last choice.
#[derive(Default)]
struct Chosen {
    entries: Vec<CaptureEntry>,
    choices: Vec<Choice>,
    /// Other captures that an open assembly file may hold.
    for_assembly: Vec<Pick>,
    builds: Vec<CaptureEntry>,
    build_choices: Vec<BuildChoice>,
    /// The captures that are to be loaded, the most urgent first.
    wanted: Vec<PathBuf>,
    wanted_set: FxHashSet<OsString>,
}

impl Chosen {
    fn wants(&self, path: &Path) -> bool {
        self.wanted_set.contains(path.as_os_str())
    }
}

impl State {
    pub fn new(search: SearchRoots, settings: Settings, documents: Arc<Documents>) -> Self {
        let mut state = Self { documents, ..Self::default() };
        state.configure(search, settings);
        state
    }

    pub fn configure(&mut self, search: SearchRoots, settings: Settings) {
        self.given_search = search.clone();
        let search = search.followed();
        let base = search.roots.first().map(PathBuf::as_path);
        self.locator.path_map =
            settings.path_map.iter().map(|(from, to)| (from.clone(), settings::expand(to, base))).collect();
        self.locator.named =
            self.locator.path_map.values().map(|to| canonical(to)).chain(search.project.clone()).collect();
        self.loader.lists_durations = search.load == Load::Visible;
        self.locator.roots = search.roots.clone();
        self.locator.bases = search.bases.clone();
        let has_new_objdump = settings.objdump != self.settings.objdump;
        if settings.target != self.settings.target || settings.workgroups != self.settings.workgroups || has_new_objdump
        {
            self.loader.disassembler = Disassembler::new(&settings.objdump);
            self.loader.target = Target::parse(&settings.target);
            self.loader.builds.target = self.loader.target.clone();
            self.loader.workgroups = settings.workgroups.clone();
            for tracked in self.tracked.values_mut() {
                tracked.cancel_reading();
                tracked.is_changed = true;
            }
        }
        if settings.target != self.settings.target {
            self.builds.compiling.start_over();
        }
        let roots = self.roots();
        self.search = search;
        self.settings = settings;
        self.forget_lost_roots(&roots);
        self.has_news = true;
        self.reconsider();
    }

    pub fn search(&self) -> &SearchRoots {
        &self.search
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Call this when a document has opened, changed or closed.
    pub fn reconsider(&mut self) {
        self.locator.forget();
        self.needs_resolving = true;
        self.want_kernels();
    }

    /// Pins the capture with this id.
    pub fn pin(&mut self, kind: PinKind, id: String) {
        self.pins.add(kind, id, &self.selection.entries);
        self.has_news = true;
    }

    /// `None` drops all pins of this kind.
    pub fn unpin(&mut self, kind: PinKind, id: Option<&str>) {
        self.pins.remove(kind, id);
        self.has_news = true;
    }

    /// Has the next snapshot published even if it is the same as the last.
    pub fn republish(&mut self) {
        self.has_news = true;
    }

    /// Matches sources and chooses again, if anything has changed.
    pub fn settle(&mut self) {
        if !self.needs_resolving && !self.has_news {
            return;
        }
        if std::mem::take(&mut self.needs_resolving) {
            self.resolve_sources();
        }
        self.choose();
        self.lend();
        // Checksums come with the line costs and can change the choice, so nothing is let go before that.
        if !self.awaits_lines() {
            for (_, tracked) in self.tracked.iter_mut().filter(|(path, _)| !self.selection.wants(path)) {
                tracked.unload();
            }
            self.loader.texts.forget_unused();
        }
    }

    /// Whether a snapshot would say anything new, and would lack no kernel for want of its line costs.
    pub fn can_publish(&self) -> bool {
        self.has_news && !self.awaits_lines()
    }

    /// Has an assembly file matched although it is not open. `None` stands for all that lie among the sources.
    pub fn match_assembly(&mut self, file: Option<PathBuf>) {
        let among_sources = || {
            let found = self.tree.with_extensions(&EXTENSIONS).into_iter();
            found.filter(|path| self.locator.is_users(&canonical(path))).collect()
        };
        self.assemblies.named = file.map_or_else(among_sources, |file| vec![file]);
        self.reconsider();
    }

    fn resolve_sources(&mut self) {
        let entries = self.tracked.values().filter_map(|tracked| tracked.entry.as_ref()).chain(&self.retired);
        self.tree.seek(entries.flat_map(|entry| entry.summary.files.keys()).map(|name| path::file_name(name)));
        let saved = |path: &Path| self.locator.disk.get(path, &self.loader.texts);
        self.has_news |= self.assemblies.refresh(self.documents.paths(), saved);
        let context = SearchContext { tree: &self.tree, documents: &self.documents, texts: &self.loader.texts };
        let mut resolved: Vec<(&mut CaptureEntry, SourceFiles)> = Vec::new();
        for Tracked { entry, source_problems, .. } in self.tracked.values_mut() {
            let Some(entry) = entry else { continue };
            let mut problems = Vec::new();
            let sources = resolve::resolve(&entry.summary, &entry.sources, &mut self.locator, context, &mut problems);
            self.has_news |= problems != *source_problems;
            *source_problems = problems;
            resolved.push((entry, sources));
        }
        for entry in &mut self.retired {
            let sources = resolve::resolve(&entry.summary, &entry.sources, &mut self.locator, context, &mut Vec::new());
            resolved.push((entry, sources));
        }
        let verified: FxHashSet<&PathBuf> =
            resolved.iter().flat_map(|(_, sources)| resolve::verified_files(sources)).collect();
        let verified = verified.into_iter().cloned().collect();
        for (entry, mut sources) in resolved {
            resolve::drop_mismatched_texts(&mut sources, &entry.summary, &verified);
            if sources != *entry.sources {
                log_sources(entry, &sources);
                if !entry.is_retired && loading::needs_new_analysis(entry, &sources) {
                    entry.analysis = None;
                }
                entry.sources = Arc::new(sources);
                self.has_news = true;
            }
        }
    }

    fn choose(&mut self) {
        let live = self.tracked.values().filter(|it| !it.is_build).filter_map(|it| it.entry.as_ref()).collect();
        let retired_builds: Vec<CaptureEntry> = self.retired.extract_if(.., |entry| entry.summary.is_build).collect();
        let entries = select::history(live, &mut self.retired, &self.pins);
        let (builds, build_choices) = self.choose_builds(retired_builds);
        let purpose = match self.search.load {
            Load::Visible | Load::ChosenForSource => Purpose::Source,
            Load::Chosen | Load::Dispatches | Load::Runs | Load::Everything => Purpose::Report,
        };
        let mut choices = select::choose(&entries, &self.pins, purpose, &self.documents.alignments);
        if self.search.load == Load::Visible {
            self.keep_visible(&mut choices, &entries);
        }
        let for_assembly = self.assemblies.other_captures(&entries, choices.iter().map(|choice| choice.shown.costs));
        let whole_runs = choices.iter().filter(|_| self.search.load == Load::Dispatches);
        let dispatches = whole_runs.flat_map(|choice| choice.dispatches.iter().copied());
        let all_runs = || select::grouping::Grouping::new(&entries, &self.documents.alignments).run_leads();
        let dispatches = dispatches.chain((self.search.load == Load::Runs).then(all_runs).into_iter().flatten());
        let picked = choices.iter().flat_map(Choice::picks).chain(dispatches).chain(for_assembly.iter().copied());
        let picked = picked.map(|pick| &entries[pick.entry]);
        let others = entries.iter().filter(|entry| self.search.load == Load::Everything || self.pins.holds(entry));
        let built = build_choices.iter().map(|it| it.shown).chain(build_choices.iter().filter_map(|it| it.baseline));
        let other_builds = builds.iter().filter(|_| self.search.load == Load::Everything);
        let others = built.map(|pick| &builds[pick.entry]).chain(others).chain(other_builds);
        let mut wanted = Vec::new();
        let mut wanted_set = FxHashSet::default();
        for entry in picked.chain(others).filter(|entry| !entry.is_retired) {
            if wanted_set.insert(OsString::from(&entry.summary.path)) {
                wanted.push(entry.summary.path.clone());
            }
        }
        if wanted != self.selection.wanted {
            log_choices(&choices, &entries);
            self.has_news = true;
        }
        self.selection = Chosen { entries, choices, for_assembly, builds, build_choices, wanted, wanted_set };
    }

    /// Keeps the newest kernels, and some more of those whose files are open.
    fn keep_visible(&self, choices: &mut Vec<Choice>, entries: &[CaptureEntry]) {
        let open = self.documents.paths();
        let is_open = |choice: &Choice| {
            let mut files = entries[choice.shown.costs.entry].sources.files.values();
            let kernel = &entries[choice.shown.costs.entry].summary.kernels[choice.shown.costs.kernel];
            files.any(|source| open.iter().any(|path| source.is_at(path))) || self.assemblies.defines(&kernel.name)
        };
        let older = choices.split_off(choices.len().min(RECENT_KERNELS));
        choices.extend(older.into_iter().filter(is_open).take(OPEN_KERNELS));
    }

    /// Every capture, the newest first.
    pub fn entries(&self) -> &[CaptureEntry] {
        &self.selection.entries
    }

    /// Every build, the newest first.
    pub fn builds(&self) -> &[CaptureEntry] {
        &self.selection.builds
    }

    /// The captures that give the shown kernels their costs, as far as they are loaded.
    pub fn shown(&self) -> Vec<KernelCapture> {
        let picks = self.selection.choices.iter().map(|choice| choice.shown.costs);
        picks.filter_map(|pick| KernelCapture::new(&self.selection.entries[pick.entry], pick.kernel)).collect()
    }

    /// Call this after [`Self::settle`].
    pub fn snapshot(&mut self) -> Snapshot {
        self.revision += 1;
        self.has_news = false;
        let Chosen { choices, entries, builds, build_choices, .. } = &self.selection;
        let mut failures = Vec::new();
        let mut kernels = crate::kernel::join::profiles(choices, entries, &self.documents.alignments, &mut failures);
        crate::kernel::builds::add(&mut kernels, build_choices, builds, &self.documents.alignments, &mut failures);
        let unread = self.unread().chain(failures.iter().map(|failure| failure.path.clone())).collect();
        let files = NamedFiles::new(&kernels, |path| self.locator.disk.get(path, &self.loader.texts));
        let other = |pick: &Pick| KernelCapture::new(&entries[pick.entry], pick.kernel);
        let others: Vec<KernelCapture> = self.selection.for_assembly.iter().filter_map(other).collect();
        let assemblies = self.assemblies.holdings(&mut kernels, &others, &mut failures);
        Snapshot {
            assemblies,
            revision: self.revision,
            is_loading: self.is_reading() || self.is_analysing(),
            entries: self.selection.entries.clone(),
            builds: self.selection.builds.clone(),
            compiling: self.builds.compiling.status(),
            pins: self.pins.clone(),
            settings: self.settings.clone(),
            problems: [self.problems(), failures].concat(),
            unread,
            kernels,
            files,
        }
    }
}

fn log_sources(entry: &CaptureEntry, sources: &SourceFiles) {
    for (name, source) in sources.files.iter().filter(|(name, source)| entry.sources.files.get(*name) != Some(source)) {
        let capture = entry.summary.path.display();
        match &source.local {
            Some(local) => tracing::debug!("{capture}: {name} is matched to {} ({:?})", local.display(), source.status),
            None => tracing::debug!("{capture}: {name} is matched to no local file"),
        }
    }
}

fn log_choices(choices: &[Choice], entries: &[CaptureEntry]) {
    for choice in choices {
        let summary = &entries[choice.shown.costs.entry].summary;
        let name = &summary.kernels[choice.shown.costs.kernel].name;
        tracing::info!("{name}: chose {}, since {}", summary.path.display(), choice.reason);
        if let Some(baseline) = choice.baseline {
            tracing::info!("{name}: the baseline is {}", entries[baseline.costs.entry].summary.path.display());
        }
    }
}
