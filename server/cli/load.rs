//! Loads what a PATH argument names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::arguments::Options;
use super::terminal;
use crate::findings::FindingCode;
use crate::kernel::profile::KernelProfile;
use crate::source::path::best_match;
use crate::trace::{GivenWorkgroups, Problem};
use crate::view::words::{advice, labels};
use crate::view::{Missing, View};
use crate::workspace::documents::Documents;
use crate::workspace::settings::{self, Settings};
use crate::workspace::state::{Load, SearchRoots, State};
use crate::workspace::{self, Snapshot, batch, canonical};

pub struct Loaded {
    pub snapshot: Snapshot,
    pub documents: Documents,
    path: PathBuf,
}

pub fn load(path: &Path, options: &Options, load: Load) -> Result<Loaded, Missing> {
    Ok(complete(path, survey(path, options, load)?))
}

/// Loads the chosen captures, taking `file` for the recorded file whose path ends most like it.
pub fn load_for(path: &Path, options: &Options, load: Load, file: Option<&Path>) -> Result<Loaded, Missing> {
    let mut state = survey(path, options, if file.is_some() { Load::ChosenForSource } else { load })?;
    if let Some(file) = file.filter(|file| file.is_file()).map(canonical) {
        let local = file.to_string_lossy();
        let mut settings = state.settings().clone();
        let all = || state.entries().iter().chain(state.builds()).map(|entry| &entry.sources.files);
        let is_named = all().flat_map(|sources| sources.values()).any(|source| source.is_at(&file));
        for sources in all() {
            // If the file has captures of its own, those of another file of its name stay with that one.
            if !sources.values().any(|source| source.is_at(&file))
                && let Some(name) = best_match(&local, sources.keys())
                && (!is_named || sources[name].local.is_none())
            {
                settings.path_map.insert(name.to_string(), local.to_string());
            }
        }
        state.configure(state.search().clone(), settings);
        state.match_assembly(Some(file));
    }
    Ok(complete(path, state))
}

/// Loads the chosen captures, and matches the assembly files that lie among the sources.
pub fn load_with_assembly(path: &Path, options: &Options) -> Result<Loaded, Missing> {
    let mut state = survey(path, options, Load::ChosenForSource)?;
    state.match_assembly(None);
    Ok(complete(path, state))
}

/// Loads the chosen captures, without their lane addresses.
pub fn load_waves(path: &Path, options: &Options) -> Result<Loaded, Missing> {
    let mut state = survey(path, options, Load::Chosen)?;
    let snapshot = terminal::with_progress(|job, announce| batch::complete_without_replays(&mut state, job, announce));
    Ok(loaded(path, snapshot, &state.search().kernels))
}

pub fn complete(path: &Path, mut state: State) -> Loaded {
    let snapshot = terminal::with_progress(|job, announce| batch::complete(&mut state, job, announce));
    loaded(path, snapshot, &state.search().kernels)
}

/// Prints the problems. A shape that comes with `--kernel` is not meant for the other kernels.
fn loaded(path: &Path, mut snapshot: Snapshot, wanted: &[String]) -> Loaded {
    if !wanted.is_empty() {
        let asked = snapshot.kernels.iter().filter(|profile| is_named(profile, wanted));
        let asked: BTreeSet<&String> = asked.map(|profile| &profile.costs.kernel().name).collect();
        let analyses = snapshot.entries.iter().chain(&snapshot.builds).filter_map(|entry| entry.analysis.as_ref());
        let others = analyses.flat_map(|it| &it.refused_shapes).filter(|shape| !asked.contains(&shape.kernel));
        let others: BTreeSet<&Problem> = others.map(|shape| &shape.problem).collect();
        snapshot.problems.retain(|problem| !others.contains(problem));
    }
    terminal::problems(&snapshot.problems);
    // The process ends soon, and frees them faster than their destructors do.
    std::mem::forget(snapshot.entries.clone());
    Loaded { snapshot, documents: Documents::default(), path: path.to_owned() }
}

fn is_named(profile: &KernelProfile, wanted: &[String]) -> bool {
    wanted.iter().any(|text| profile.name_contains(text) || labels::kernel(profile) == *text)
}

pub fn survey(path: &Path, options: &Options, load: Load) -> Result<State, Missing> {
    let search = search(path, options, load)?;
    Ok(terminal::with_progress(|job, _| batch::survey_for(search, settings(options), job)))
}

pub fn search(path: &Path, options: &Options, load: Load) -> Result<SearchRoots, Missing> {
    for path in options.source_root.iter().map(PathBuf::as_path).chain([path]) {
        let opened = if path.is_dir() { path.read_dir().map(drop) } else { path.metadata().map(drop) };
        opened.map_err(|error| Missing::new(format!("{}: {error}. Check the path.", path.display())))?;
    }
    let real = canonical(path);
    let here = std::env::current_dir().ok();
    for (from, to) in options.path_map.iter().filter(|(_, to)| !settings::expand(to, here.as_deref()).exists()) {
        terminal::complain(&format!("--path-map leads {from} to {to}, which does not exist. Check the path."));
    }
    let mut search =
        SearchRoots { roots: options.source_root.clone(), only: vec![real.clone()], load, ..SearchRoots::default() };
    if search.roots.is_empty() {
        // Captures usually lie inside their project. Its folder may be huge, so it is tried and not searched.
        if real.is_dir() {
            search.roots.push(real.clone());
        }
        search.bases = real
            .ancestors()
            .skip(1)
            .filter(|folder| folder.parent().is_some())
            .map(Path::to_owned)
            .chain(here.clone())
            .collect();
        // A home folder, or one above it, holds much that is no source.
        let is_project = |folder: &PathBuf| {
            folder.parent().is_some() && !std::env::home_dir().is_some_and(|home| canonical(&home).starts_with(folder))
        };
        search.project = here.clone().filter(is_project);
    }
    search.kernels.clone_from(&options.kernels);
    Ok(search)
}

pub fn settings(options: &Options) -> Settings {
    let here = std::env::current_dir().ok();
    let from_here = |to: &String| settings::expand(to, here.as_deref()).to_string_lossy().into_owned();
    Settings {
        path_map: options.path_map.iter().map(|(from, to)| (from.clone(), from_here(to))).collect(),
        min_share: options.min_share,
        rank_by: options.rank_by,
        target: options.target.as_ref().map(ToString::to_string).unwrap_or_default(),
        workgroups: options.workgroup.map(GivenWorkgroups::for_all).unwrap_or_default(),
        ..Settings::default()
    }
}

pub fn nothing_in(path: &Path, problems: &[Problem]) -> Missing {
    let folder = path.display();
    Missing::new(match workspace::archive_in(path) {
        _ if workspace::builds::is_build(path) => format!("No usable build in {folder}."),
        _ if !problems.is_empty() => format!("No usable capture in {folder}."),
        Some(archive) => {
            format!("No capture was found in {folder}. If {} holds one, unpack it first.", archive.display())
        }
        None => format!("No capture was found in {folder}. {}", advice::capture()),
    })
}

impl Loaded {
    pub fn view(&self) -> View<'_> {
        View { snapshot: &self.snapshot, documents: &self.documents }
    }

    /// Shows these findings even if they are off by default.
    pub fn report_also(&mut self, codes: &[FindingCode]) {
        self.snapshot.settings.findings.extend(codes.iter().map(|code| (code.name().to_owned(), true)));
    }

    /// Applies `--kernel`: a kernel stays if its name holds any of `wanted`. After an error, all stay.
    pub fn keep_kernels(&mut self, wanted: &[String]) -> Result<(), Missing> {
        let is_wanted = |profile: &KernelProfile| is_named(profile, wanted);
        if wanted.is_empty() || self.snapshot.kernels.is_empty() {
            return Ok(());
        }
        if !self.snapshot.kernels.iter().any(is_wanted) {
            const MOST_NAMES: usize = 12;
            let names: Vec<String> = self.view().kernels().take(MOST_NAMES).map(labels::kernel).collect();
            let rest = if self.view().kernels().count() > MOST_NAMES { ", …" } else { "" };
            return Err(Missing::new(format!(
                "No kernel in {} has {} in its name. It holds: {}{rest}.",
                self.path.display(),
                wanted.join(" or "),
                names.join(", ")
            )));
        }
        let kernels = &mut self.snapshot.kernels;
        kernels.retain(is_wanted);
        for file in self.snapshot.assemblies.values_mut() {
            file.kernels.retain(is_wanted);
            file.mismatches.retain(|(id, _)| kernels.iter().any(|profile| profile.id == *id));
        }
        // A kernel can be asked for by a name that it no longer has.
        if kernels.iter().all(|profile| profile.is_superseded) {
            kernels.iter_mut().for_each(|profile| Arc::make_mut(&mut profile.standing).is_superseded = false);
        }
        Ok(())
    }

    /// For a command about time.
    pub fn measured(&self) -> Result<View<'_>, Missing> {
        if self.snapshot.kernels.iter().any(KernelProfile::is_build) { Err(Missing::no_time()) } else { self.usable() }
    }

    pub fn usable(&self) -> Result<View<'_>, Missing> {
        if self.snapshot.kernels.is_empty() {
            Err(nothing_in(&self.path, &self.snapshot.problems))
        } else {
            Ok(self.view())
        }
    }
}
