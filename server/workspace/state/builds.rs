//! The state's part in finding builds and choosing among them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{Load, OPEN_KERNELS, RECENT_KERNELS, State};
use crate::capture::build::binary::Wanted;
use crate::capture::build::triton;
use crate::select::CaptureEntry;
use crate::select::builds::{self, BuildChoice};
use crate::source::SourceFile;
use crate::workspace::builds::cache::{CacheTask, Source};
use crate::workspace::watch::folders::canonical;
use crate::workspace::{builds::is_build, settings};

/// An autotuner can leave hundreds, and a line has room for few.
const MOST_VARIANTS: usize = 8;

impl State {
    pub fn cache_task(&mut self) -> Option<CacheTask> {
        self.builds.triton.task()
    }

    /// Tells whether a scan has something new to act on.
    pub fn finish_cache_task(&mut self, task: CacheTask) -> bool {
        self.builds.triton.finish(task)
    }

    /// What the `builds` setting names.
    pub(super) fn given_builds(&self) -> impl Iterator<Item = PathBuf> {
        let base = self.search.roots.first().map(PathBuf::as_path);
        self.settings.builds.iter().map(move |path| canonical(&settings::expand(path, base)))
    }

    pub(super) fn find_builds(&mut self, must_search: bool) {
        let is_for_editor = self.search.load == Load::Visible;
        let mut builds = std::mem::take(&mut self.builds);
        builds.named = self.search.only.iter().filter(|path| is_build(path)).cloned().collect();
        builds.named.extend(self.given_builds().filter(|path| path.is_file()));
        if must_search || builds.has_doubts() {
            builds.search(&self.tree, |path| self.counts(path), is_for_editor);
        }
        if is_for_editor {
            let given = self.given_builds().filter(|path| triton::is_cache(path));
            let mut roots: Vec<PathBuf> =
                triton::default_cache().map(|it| canonical(&it)).into_iter().chain(given).collect();
            roots.sort();
            roots.dedup();
            builds.triton.look(roots, self.triton_sources());
        }
        self.builds = builds;
    }

    /// Says which kernels binaries are to give, and has one read again if it left out those of a file that is now open.
    pub(super) fn want_kernels(&mut self) {
        self.loader.builds.is_for_command = self.search.load != Load::Visible;
        if self.loader.builds.is_for_command {
            self.loader.builds.wanted = Wanted::Named(self.search.kernels.clone());
            return;
        }
        let name = |path: &PathBuf| Some(path.file_name()?.to_str()?.to_owned());
        let open: BTreeSet<String> = self.documents.paths().iter().filter_map(name).collect();
        for tracked in self.tracked.values_mut().filter(|tracked| tracked.is_build && !tracked.is_outdated) {
            let is_asked_for = tracked.unread_files().any(|file| open.contains(file));
            tracked.is_changed |= is_asked_for;
        }
        self.loader.builds.wanted = Wanted::InFiles(open);
    }

    fn triton_sources(&self) -> Vec<Source> {
        let source = |path: PathBuf| {
            let text = self.documents.get(&path)?.text;
            (path.extension()? == "py" && text.content().contains("triton")).then_some(Source { path, text })
        };
        self.documents.paths().into_iter().filter_map(source).collect()
    }

    /// Every build, the newest first, and those of their kernels that are shown.
    pub(super) fn choose_builds(&mut self, mut retired: Vec<CaptureEntry>) -> (Vec<CaptureEntry>, Vec<BuildChoice>) {
        let live = self.tracked.values().filter(|tracked| tracked.is_build).filter_map(|it| it.entry.as_ref());
        let entries = builds::history(live.collect(), &mut retired);
        self.retired.extend(retired);
        let mut choices = if self.are_builds_only_lenders() { Vec::new() } else { builds::choose(&entries) };
        if self.search.load == Load::Visible {
            self.keep_visible_builds(&mut choices, &entries);
        }
        (entries, choices)
    }

    /// A command on a folder with captures is about those.
    pub(super) fn are_builds_only_lenders(&self) -> bool {
        let mut captures = self.tracked.values().filter(|tracked| !tracked.is_build);
        self.search.load != Load::Visible
            && captures.any(|it| it.entry.is_some() || it.problems(false).next().is_some())
    }

    /// Keeps the newest kernels and those whose files are open, unless they are of text that is gone.
    fn keep_visible_builds(&self, choices: &mut Vec<BuildChoice>, entries: &[CaptureEntry]) {
        let open = self.documents.paths();
        let is_open = |path: &Path| open.iter().any(|open| open == path);
        let mut room = [RECENT_KERNELS, OPEN_KERNELS];
        choices.retain(|choice| {
            let entry = &entries[choice.shown.entry];
            let home = entry.summary.kernels[choice.shown.kernel].home.as_ref();
            let is_lost = home.and_then(|home| entry.sources.files.get(&home.file)).is_some_and(SourceFile::is_lost);
            let is_surplus = choice.variant.is_some_and(|(number, all)| number + MOST_VARIANTS <= all);
            let is_read = is_open(&entry.summary.path);
            if (is_lost || is_surplus) && !is_read {
                return false;
            }
            let mut locals = entry.sources.files.values().filter_map(|source| source.local.as_deref());
            let room = &mut room[usize::from(is_read || locals.any(is_open))];
            room.checked_sub(1).map(|left| *room = left).is_some()
        });
    }
}
