//! The assembly files that are open, or that a command names, and which traced kernels they hold.
//!
//! A file is matched as it is saved: against the shown captures, then against others of its kernels. A kernel that
//! fits none stays on the last text that did fit, whose edits are followed like those of any source.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::analysis::lines::assembly::{Mismatch, place};
use crate::analysis::lines::placement::Placement;
use crate::kernel::assembly::{in_assembly, set_aside};
use crate::kernel::capture::KernelCapture;
use crate::kernel::profile::KernelProfile;
use crate::program::assembly::Assembly;
use crate::select::{CaptureEntry, grouping::Pick};
use crate::source::{Alignment, FileName, Line, SourceFile, SourceFiles, SourceStatus, Text};
use crate::trace::{Problem, demangle};

/// Each is loaded while a file with its kernel is open.
const MOST_OTHER_CAPTURES: usize = 16;

pub const EXTENSIONS: [&str; 4] = ["s", "S", "amdgcn", "asm"];

pub fn is_assembly(path: &Path) -> bool {
    path.extension().is_some_and(|extension| EXTENSIONS.iter().any(|known| extension == *known))
}

#[derive(Default)]
pub struct Assemblies {
    /// Files that count although they are not open.
    pub named: Vec<PathBuf>,
    files: BTreeMap<PathBuf, Parsed>,
    /// For a file that has changed since, the last text that matched.
    earlier: BTreeMap<PathBuf, Parsed>,
}

struct Parsed {
    text: Arc<Text>,
    assembly: Assembly,
    /// Its labels as kernels would be named.
    names: BTreeSet<String>,
    /// Every snapshot asks again, so a kernel's match is kept while it is shown. Its compiled lines stand for it.
    matches: Vec<(Arc<Placement>, Match)>,
    /// It holds a traced kernel, and lacks none that an earlier text has.
    is_matched: bool,
}

type Match = Result<Option<Arc<Placement>>, Mismatch>;

/// What one file holds of the shown kernels.
pub struct AssemblyFile {
    pub text: Arc<Text>,
    /// On the lines of this file.
    pub kernels: Vec<KernelProfile>,
    /// The ids of the kernels whose symbol it has, but not their instructions.
    pub mismatches: Vec<(String, Mismatch)>,
}

impl Assemblies {
    /// Tells whether any file has come, gone or changed.
    pub fn refresh(&mut self, open: Vec<PathBuf>, mut read: impl FnMut(&Path) -> Option<Arc<Text>>) -> bool {
        let mut before = std::mem::take(&mut self.files);
        let mut has_news = false;
        let paths: BTreeSet<PathBuf> =
            open.into_iter().chain(self.named.clone()).filter(|path| is_assembly(path)).collect();
        for path in paths {
            let Some(text) = read(&path) else { continue };
            let is_same = before.get(&path).is_some_and(|known| known.text.digest() == text.digest());
            let known = if is_same { before.remove(&path) } else { None };
            has_news |= !is_same;
            self.files.insert(path, known.unwrap_or_else(|| Parsed::new(text)));
        }
        has_news |= !before.is_empty();
        self.earlier.extend(before.into_iter().filter(|(_, file)| file.is_matched));
        has_news
    }

    /// Whether some file has a kernel of this name.
    pub fn defines(&self, name: &str) -> bool {
        self.files.values().any(|file| file.names.contains(name))
    }

    /// The newest capture of each other code that the files' kernels have had.
    pub fn other_captures(&self, entries: &[CaptureEntry], shown: impl Iterator<Item = Pick>) -> Vec<Pick> {
        let kernel = |pick: Pick| &entries[pick.entry].summary.kernels[pick.kernel];
        let code = |pick: Pick| (&kernel(pick).name, kernel(pick).fingerprint);
        let mut seen: BTreeSet<_> = shown.map(code).collect();
        let picks = |(entry, it): (usize, &CaptureEntry)| {
            (0..it.summary.kernels.len()).map(move |kernel| Pick { entry, kernel })
        };
        let defined = entries.iter().enumerate().flat_map(picks).filter(|&pick| self.defines(&kernel(pick).name));
        defined.filter(|&pick| kernel(pick).cost.0 > 0 && seen.insert(code(pick))).take(MOST_OTHER_CAPTURES).collect()
    }

    /// A file that a capture's own lines name is an ordinary source, and is left out. Those of `others` that a file
    /// holds join `kernels`, though no list shows them.
    pub fn holdings(
        &mut self,
        kernels: &mut Vec<KernelProfile>,
        others: &[KernelCapture],
        failures: &mut Vec<Problem>,
    ) -> BTreeMap<PathBuf, AssemblyFile> {
        let is_source = |path: &Path| {
            kernels.iter().flat_map(|profile| profile.costs.sources.files.values()).any(|source| source.is_at(path))
        };
        let mut all = BTreeMap::new();
        let mut aside = Vec::new();
        for (path, file) in self.files.iter_mut().filter(|(path, _)| !is_source(path)) {
            let held = Problem::guard(path, || {
                let mut held = file.holdings(path, kernels, others, &mut aside);
                file.is_matched = held.kernels.iter().any(|profile| !profile.is_build());
                let earlier =
                    self.earlier.get_mut(path).filter(|it| !Alignment::new(&it.text, &file.text).is_rewritten());
                if earlier.is_some_and(|it| held.add_lacking(it.holdings(path, kernels, others, &mut aside), kernels)) {
                    file.is_matched = false;
                } else if file.is_matched {
                    self.earlier.remove(path);
                }
                held
            });
            all.extend(held.map_err(|failure| failures.push(failure)).ok().map(|held| (path.clone(), held)));
        }
        kernels.extend(aside);
        all.retain(|_, file| !file.kernels.is_empty() || !file.mismatches.is_empty());
        all
    }
}

impl AssemblyFile {
    /// Takes the traced kernels that only an earlier text holds, and tells whether there were any.
    fn add_lacking(&mut self, earlier: Self, shown: &[KernelProfile]) -> bool {
        let count = self.kernels.len();
        for profile in earlier.kernels.into_iter().filter(|profile| !profile.is_build()) {
            let is_same = |other: &KernelProfile| {
                !other.is_build() && other.costs.kernel().symbol == profile.costs.kernel().symbol
            };
            if !self.kernels[..count].iter().any(is_same) {
                self.mismatches.retain(|(id, _)| !shown.iter().any(|other| other.id == *id && is_same(other)));
                self.kernels.push(profile);
            }
        }
        self.kernels.len() > count
    }
}

impl Parsed {
    fn new(text: Arc<Text>) -> Self {
        let assembly = Assembly::parse((0..).map_while(|index| text.line(Line::from_index(index))));
        let names =
            assembly.labels.keys().filter(|label| !label.starts_with(".L")).map(|label| demangle(label)).collect();
        Self { text, assembly, names, matches: Vec::new(), is_matched: false }
    }

    fn holdings(
        &mut self,
        path: &Path,
        kernels: &[KernelProfile],
        others: &[KernelCapture],
        aside: &mut Vec<KernelProfile>,
    ) -> AssemblyFile {
        let name: FileName = path.to_string_lossy().into();
        let source = SourceFile {
            local: Some(path.to_owned()),
            copy: None,
            text: Some(self.text.clone()),
            status: SourceStatus::Verified,
            is_system: false,
            checksum: None,
        };
        let mut sources = SourceFiles::default();
        sources.files.insert(name.clone(), source);
        let sources = Arc::new(sources);

        let mut known = std::mem::take(&mut self.matches);
        let mut find = |costs: &KernelCapture| {
            let found = match known.iter().position(|(compiled, _)| Arc::ptr_eq(compiled, &costs.placement)) {
                Some(index) => known.swap_remove(index).1,
                None => place(&costs.loaded, costs.kernel(), &self.assembly, &name).map(|found| found.map(Arc::new)),
            };
            self.matches.push((costs.placement.clone(), found.clone()));
            found
        };
        let mut holdings = AssemblyFile { text: self.text.clone(), kernels: Vec::new(), mismatches: Vec::new() };
        for profile in kernels.iter().filter(|profile| !profile.is_superseded) {
            let costs = &profile.costs;
            if profile.is_build() && costs.summary.path != path {
                continue;
            }
            match find(costs) {
                Ok(Some(found)) => holdings.kernels.push(in_assembly(profile, costs.placed(found, sources.clone()))),
                Ok(None) => {}
                Err(_) if profile.is_build() => {}
                Err(mismatch) => holdings.mismatches.push((profile.id.clone(), mismatch)),
            }
        }
        // The variants of an autotuned kernel share a symbol. One is the file's, or else one speaks for all.
        let symbol_of =
            |id: &str| kernels.iter().find(|profile| profile.id == id).map(|profile| &profile.costs.kernel().symbol);
        let mut settled: BTreeSet<_> = holdings.kernels.iter().map(|profile| symbol_of(&profile.id)).collect();
        holdings.mismatches.retain(|(id, _)| settled.insert(symbol_of(id)));
        holdings.mismatches.retain(|(id, _)| {
            let mut alike = others.iter().filter(|other| Some(&other.kernel().symbol) == symbol_of(id));
            let Some((other, found)) = alike.find_map(|other| Some((other, find(other).ok()??))) else { return true };
            let profile = set_aside(other.clone());
            holdings.kernels.push(in_assembly(&profile, other.placed(found, sources.clone())));
            aside.push(profile);
            false
        });
        holdings
    }
}
