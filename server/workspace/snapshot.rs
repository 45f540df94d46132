//! Everything that is known at one moment. Requests are answered from this, and never wait for a load.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::choose::{Choice, Pins};
use super::documents::Documents;
use super::settings::Settings;
use super::shown::Shown;
use super::sources::Source;
use super::{Entry, Evidence};
use crate::capture::Problem;
use crate::profile::spots::Callers;
use crate::source::Text;

#[derive(Default)]
pub struct Snapshot {
    pub revision: u64,
    pub is_loading: bool,
    /// The pinned and the newest first.
    pub kernels: Vec<Shown>,
    /// Every capture, newest first.
    pub entries: Vec<Entry>,
    pub problems: Vec<Problem>,
    pub pins: Pins,
    pub settings: Settings,
    /// The folders that were searched.
    pub roots: Vec<PathBuf>,
    pub files: Files,
}

/// The files that the shown captures name.
#[derive(Default)]
pub struct Files {
    /// As they are on disk, source copies included.
    pub saved: FxHashMap<PathBuf, Arc<Text>>,
    /// The digest of each source copy.
    copies: FxHashMap<PathBuf, u64>,
    /// One copy of each text, so that a run's kernels meet in one file.
    stand_ins: FxHashMap<u64, PathBuf>,
}

impl Files {
    pub fn new(kernels: &[Shown], mut read: impl FnMut(&Path) -> Option<Arc<Text>>) -> Self {
        let mut files = Self::default();
        for evidence in kernels.iter().flat_map(Shown::evidence) {
            for local in evidence.sources.files.values().filter_map(|source| source.local.as_ref()) {
                files.saved.extend(read(local).map(|text| (local.clone(), text)));
            }
            for (copy, text) in
                evidence.summary.files.values().filter_map(|file| file.copy.as_ref().zip(file.text.as_ref()))
            {
                files.saved.insert(copy.clone(), text.clone());
                files.copies.insert(copy.clone(), text.digest());
                files.stand_ins.entry(text.digest()).or_insert_with(|| copy.clone());
            }
        }
        files
    }

    /// The file to open: the user's own, or else a capture's copy of it.
    pub fn path<'a>(&'a self, source: &'a Source) -> Option<&'a Path> {
        let stand_in = || self.stand_ins.get(self.copies.get(source.copy.as_ref()?)?);
        source.local.as_ref().or_else(stand_in).map(PathBuf::as_path)
    }

    pub fn holds(&self, path: &Path, source: &Source) -> bool {
        let is_twin = |digest| source.copy.as_ref().is_some_and(|copy| self.copies.get(copy) == Some(digest));
        source.is_at(path) || self.copies.get(path).is_some_and(is_twin)
    }
}

impl Snapshot {
    pub fn kernel(&self, id: &str) -> Option<&Shown> {
        self.kernels.iter().find(|shown| shown.id == id)
    }

    /// The id of the capture that has this id or path.
    pub fn capture_id(&self, name: &str) -> Option<String> {
        let path = crate::capture::discover::owner(&super::canonical(Path::new(name)));
        let by_id = self.entries.iter().find(|entry| entry.summary.id() == name);
        by_id
            .or_else(|| self.entries.iter().find(|entry| !entry.is_retired && entry.summary.path == path))
            .map(|entry| entry.summary.id())
    }
}

/// Joins the evidence of each choice that is loaded.
pub fn show(choices: &[Choice], entries: &[Entry], documents: &Documents) -> Vec<Shown> {
    let picks = choices.iter().flat_map(|choice| [Some(choice.costs), choice.baseline]).flatten();
    let timed: Vec<Evidence> = picks.filter_map(|pick| Evidence::new(&entries[pick.entry], pick.kernel)).collect();
    // A line's number differs from text to text, so only the kernels of one text are callers together.
    let mut callers: Vec<(&Evidence, Callers<'_>)> = Vec::new();
    for evidence in &timed {
        if !callers.iter().any(|(known, _)| known.sources.agrees_with(&evidence.sources)) {
            let alike = timed.iter().filter(|other| other.sources.agrees_with(&evidence.sources));
            callers.push((evidence, Callers::new(alike.map(Evidence::kernel))));
        }
    }
    let none = Callers::default();
    let callers_of = |evidence: &Evidence| {
        callers
            .iter()
            .find(|(known, _)| known.sources.agrees_with(&evidence.sources))
            .map_or(&none, |(_, callers)| callers)
    };

    let mut runs = Vec::new();
    let mut kernels: Vec<Shown> = Vec::new();
    for choice in choices {
        let Some(mut shown) = Shown::new(choice, entries, &callers_of, documents) else { continue };
        let run = &entries[choice.newest].summary.run;
        shown.run_rank = runs.iter().position(|known| *known == run).unwrap_or(runs.len());
        runs.extend((shown.run_rank == runs.len()).then_some(run));
        // Shares of a whole program must not displace those of its kernels.
        shown.run_rank += if shown.is_unnamed() { choices.len() } else { 0 };
        shown.is_superseded =
            choices.iter().any(|other| other.baseline == Some(choice.costs) && other.newest < choice.newest);
        while kernels.iter().any(|known| known.id == shown.id) {
            shown.id.push('\'');
        }
        kernels.push(shown);
    }
    qualify(&mut kernels);
    kernels
}

/// Tells apart kernels of one name on two GPUs, or in two files.
fn qualify(kernels: &mut [Shown]) {
    let target = |shown: &Shown| shown.costs.summary.target.as_ref().map(ToString::to_string);
    let file = |shown: &Shown| {
        let local = shown.costs.sources.files.get(&shown.costs.home()?.file)?.local.as_ref()?;
        Some(local.strip_prefix(local.parent()?.parent()?).ok()?.to_string_lossy().into_owned())
    };
    let mut named: FxHashMap<String, Vec<&mut Shown>> = FxHashMap::default();
    kernels
        .iter_mut()
        .filter(|shown| !shown.is_superseded)
        .for_each(|shown| named.entry(shown.costs.kernel().name.clone()).or_default().push(shown));
    for alike in named.into_values() {
        let mut traits = ([target, file] as [fn(&Shown) -> Option<String>; 2]).into_iter();
        if let Some(telling) = traits.find(|of| {
            alike.iter().all(|shown| of(shown).is_some()) && alike.iter().any(|shown| of(shown) != of(alike[0]))
        }) {
            alike.into_iter().for_each(|shown| shown.qualifier = telling(shown));
        }
    }
}
