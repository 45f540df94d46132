//! Finds the captures that have come, changed or gone.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use rustc_hash::FxHashSet;

use super::State;
use crate::capture::build::triton;
use crate::capture::{discover, raw};
use crate::trace::Problem;
use crate::workspace::load::tracked_capture::Tracked;
use crate::workspace::settings;
use crate::workspace::watch::folders;
use crate::workspace::watch::stamp::Stamp;

impl State {
    pub(super) fn roots(&self) -> Vec<PathBuf> {
        let base = self.search.roots.first().map(PathBuf::as_path);
        let trace_dirs = self.settings.trace_dirs.iter().map(|dir| settings::expand(dir, base));
        // Triton's cache is too large to be searched like other folders.
        let builds = self.given_builds().filter(|path| path.is_dir() && !triton::is_cache(path));
        trace_dirs.chain(builds).chain(self.search.only.iter().chain(&self.search.roots).cloned()).collect()
    }

    /// Forgets the baselines from folders that were searched `before`, and are no longer.
    pub(super) fn forget_lost_roots(&mut self, before: &[PathBuf]) {
        let real = |roots: &[PathBuf]| roots.iter().map(|root| folders::canonical(root)).collect::<Vec<_>>();
        let kept = real(&self.roots());
        let mut lost = real(before);
        lost.retain(|root| !kept.contains(root));
        let is_in = |roots: &[PathBuf], path: &Path| roots.iter().any(|root| path.starts_with(root));
        self.retired.retain(|entry| !is_in(&lost, &entry.summary.path) || is_in(&kept, &entry.summary.path));
        self.has_lost_root |= !lost.is_empty();
    }

    pub(super) fn counts(&self, path: &Path) -> bool {
        self.search.only.is_empty() || self.search.only.iter().any(|only| path.starts_with(only))
    }

    /// Has a folder listed again in the next scan, even if its time has not changed.
    pub fn invalidate(&mut self, folder: &Path) {
        self.tree.invalidate(folder);
        if let Some(tracked) = self.tracked.get_mut(folder) {
            tracked.stirred = Some(Instant::now());
        }
    }

    /// Has the next full scan look at every folder, and at every file of every capture.
    pub fn distrust_everything(&mut self) {
        self.tree.invalidate_all();
        for tracked in self.tracked.values_mut() {
            tracked.stirred = Some(Instant::now());
        }
        self.reconsider();
        self.republish();
    }

    /// The folders in which a change is likely, the likeliest first.
    pub fn active_folders(&self) -> Vec<PathBuf> {
        const MOST_URGENT: usize = 64;
        let mut captures: Vec<_> =
            self.tracked.iter().filter(|(path, it)| !it.is_build && !discover::is_lone_file(path)).collect();
        captures.sort_by_cached_key(|(path, tracked)| {
            let modified = tracked.entry.as_ref().map(|entry| entry.summary.modified);
            (tracked.entry.is_some(), !self.selection.wants(path), Reverse(modified))
        });
        let mut folders: Vec<PathBuf> = captures.into_iter().map(|(path, _)| path.clone()).collect();
        let rest = folders.split_off(folders.len().min(MOST_URGENT));
        [folders, self.tree.likely_capture_dirs(), self.builds.folders(), rest].concat()
    }

    /// Those, and the ones in Triton's cache, which is no part of the tree.
    pub fn watched_folders(&self) -> Vec<PathBuf> {
        self.builds.triton.active_folders().cloned().chain(self.active_folders()).collect()
    }

    /// Looks for changes: everywhere, or only where they are likely.
    pub fn scan(&mut self, everywhere: bool) {
        let given = self.given_search.clone();
        let has_moved = given.clone().followed() != self.search;
        if has_moved {
            self.configure(given, self.settings.clone());
        }
        if everywhere || has_moved {
            self.tree.refresh(&self.roots());
        } else {
            self.tree.refresh_only(self.active_folders());
        }
        let changes = self.tree.take_changes();
        let is_first = !std::mem::replace(&mut self.has_scanned, true);
        self.loader.run_files = Arc::default();
        self.find_builds(everywhere || has_moved || changes.has_moved_builds);
        let builds: FxHashSet<PathBuf> = self.builds.paths().cloned().collect();
        let named = self.search.only.iter().filter(|path| !path.is_dir() && !builds.contains(*path));
        let raw = self.tree.raw_captures().into_iter().filter(|path| self.counts(path));
        let named = named.chain(raw).map(|path| self.loader.run_files.owner(path)).chain(builds.iter().cloned());
        let listed = self.tree.captures().filter(|path| self.counts(path)).cloned();
        let found: FxHashSet<PathBuf> = listed.chain(named).chain(self.stand_ins()).collect();
        for (path, mut gone) in self.tracked.extract_if(.., |path, _| !found.contains(path)) {
            tracing::info!("{} is gone", path.display());
            gone.cancel_reading();
            // A table that is still on disk stood in for its folder, which has now arrived. It is no earlier run.
            // Nor is a capture that has only left the search, which is another project's.
            let has_left = self.has_lost_root && path.exists();
            if !path.is_file() && !has_left {
                self.retired.extend(gone.retire());
            }
            self.has_news = true;
        }
        self.has_lost_root &= !everywhere;
        let now = SystemTime::now();
        // A run's files lie beside its captures, or in a folder beside them.
        let runs: FxHashSet<&Path> = changes.run_folders.iter().flat_map(|folder| folder.ancestors().take(2)).collect();
        for path in found {
            let is_stirred = !self.tracked.contains_key(&path) || path.parent().is_some_and(|run| runs.contains(run));
            if is_stirred && !is_first {
                self.tracked.entry(path.clone()).or_default().stirred = Some(Instant::now());
            }
            let has_changed = self.tracked.get(&path).is_some_and(|tracked| self.has_changed(&path, tracked));
            if has_changed {
                tracing::info!("{} is read again, since its files have changed", path.display());
            }
            let is_build = builds.contains(&path);
            let tracked = self.tracked.entry(path).or_default();
            tracked.is_build = is_build;
            tracked.is_changed |= has_changed;
            if has_changed || tracked.seen.is_none() {
                tracked.seen = Some(now);
            }
            tracked.stirred = has_changed.then(Instant::now).or(tracked.stirred);
        }
        if self.locator.disk.refresh() {
            self.has_news = true;
            self.reconsider();
        }
        if changes.has_moved_sources {
            self.reconsider();
        }
    }

    fn has_changed(&self, path: &Path, tracked: &Tracked) -> bool {
        const YOUNG: Duration = Duration::from_secs(30);
        let Some(stamps) = tracked.stamps.filter(|_| !tracked.is_changed) else { return false };
        if tracked.is_build {
            return !self.builds.compiling.builds.contains_key(path) && stamps.shallow != Stamp::of_build(path);
        }
        // Looking at every file of every capture would cost too much.
        let is_worth_a_deep_look = self.selection.wants(path)
            || tracked.problems(false).next().is_some()
            // Copying tools keep old times.
            || tracked.stirred.is_some_and(|stirred| stirred.elapsed() < YOUNG)
            || tracked.entry.as_ref().is_some_and(|entry| folders::is_within(entry.summary.modified, YOUNG));
        stamps.shallow != Stamp::shallow(path)
            || (is_worth_a_deep_look && stamps.deep != Stamp::deep(path, &self.loader.run_files.around(path)))
    }

    /// The tables of totals, or else the raw traces, beside folders whose own instructions have never been usable.
    pub(super) fn stand_ins(&self) -> Vec<PathBuf> {
        let is_broken = |(path, tracked): &(&PathBuf, &Tracked)| {
            tracked.entry.is_none() && tracked.problems(false).any(|problem| problem.path == discover::main_file(path))
        };
        let first_raw = |path: &Path| {
            let run_files = self.loader.run_files.around(path);
            let files = run_files.raw_traces(path);
            let is_usable = raw::files::hold_tokens(&files) && run_files.candidates(path).next().is_some();
            is_usable.then(|| files[0].1.clone())
        };
        let broken = self.tracked.iter().filter(is_broken);
        let others = broken.filter_map(|(path, _)| discover::stats_beside(path).or_else(|| first_raw(path)));
        others.filter(|path| self.counts(path)).collect()
    }

    /// The problems that belong to no capture.
    pub fn problems_of_folders(&self) -> Vec<Problem> {
        let mut problems = self.tree.problems();
        for root in self.search.roots.iter().filter(|root| !root.exists()) {
            problems.push(Problem::new(root, "This folder is gone. It is searched again when it comes back."));
        }
        problems.retain(|problem| self.counts(&problem.path));
        problems
    }

    fn is_named(&self, capture: &Path) -> bool {
        self.search.only.iter().any(|only| only.starts_with(capture)) || self.builds.is_named(capture)
    }

    /// A build that could only have lent something is not missed.
    fn answerable(&self) -> impl Iterator<Item = (&PathBuf, &Tracked)> {
        let are_only_lenders = self.are_builds_only_lenders();
        self.tracked.iter().filter(move |(_, tracked)| !tracked.is_build || !are_only_lenders)
    }

    /// The captures and folders that a problem keeps out altogether.
    pub(super) fn unread(&self) -> impl Iterator<Item = PathBuf> {
        let failed = self
            .answerable()
            .filter(|(path, tracked)| tracked.is_outdated && tracked.problems(self.is_named(path)).next().is_some());
        failed.map(|(path, _)| path.clone()).chain(self.problems_of_folders().into_iter().map(|problem| problem.path))
    }

    pub fn problems(&self) -> Vec<Problem> {
        let mut problems = self.problems_of_folders();
        problems.extend(self.builds.compiling.problems().cloned());
        for (path, tracked) in self.answerable() {
            problems.extend(tracked.problems(self.is_named(path)).cloned());
        }
        problems.sort();
        problems.dedup();
        problems
    }
}
