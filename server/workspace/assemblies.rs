//! The assembly files that are open, or that a command names, and which traced kernels they hold.
//!
//! A file is matched as it is saved. Unsaved edits are then followed like those of any source, while a rebuild that
//! overwrites the file is matched afresh.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::analysis::lines::assembly::{Mismatch, place};
use crate::analysis::lines::placement::Placement;
use crate::kernel::assembly::in_assembly;
use crate::kernel::profile::KernelProfile;
use crate::program::assembly::Assembly;
use crate::source::{FileName, Line, SourceFile, SourceFiles, SourceStatus, Text};
use crate::trace::{Problem, demangle};

pub const EXTENSIONS: [&str; 4] = ["s", "S", "amdgcn", "asm"];

pub fn is_assembly(path: &Path) -> bool {
    path.extension().is_some_and(|extension| EXTENSIONS.iter().any(|known| extension == *known))
}

#[derive(Default)]
pub struct Assemblies {
    /// Files that count although they are not open.
    pub named: Vec<PathBuf>,
    files: BTreeMap<PathBuf, Parsed>,
}

struct Parsed {
    text: Arc<Text>,
    assembly: Assembly,
    /// Its labels as kernels would be named.
    names: BTreeSet<String>,
    /// Every snapshot asks again, so a kernel's match is kept while it is shown. Its compiled lines stand for it.
    matches: Vec<(Arc<Placement>, Match)>,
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
            let known = before.remove(&path).filter(|known| known.text.digest() == text.digest());
            has_news |= known.is_none();
            self.files.insert(path, known.unwrap_or_else(|| Parsed::new(text)));
        }
        has_news || !before.is_empty()
    }

    /// Whether some file has a kernel of this name.
    pub fn defines(&self, name: &str) -> bool {
        self.files.values().any(|file| file.names.contains(name))
    }

    /// A file that a capture's own lines name is an ordinary source, and is left out.
    pub fn holdings(
        &mut self,
        kernels: &[KernelProfile],
        failures: &mut Vec<Problem>,
    ) -> BTreeMap<PathBuf, AssemblyFile> {
        let is_source = |path: &Path| {
            kernels.iter().flat_map(|profile| profile.costs.sources.files.values()).any(|source| source.is_at(path))
        };
        let files = self.files.iter_mut().filter(|(path, _)| !is_source(path));
        let all = files.filter_map(|(path, file)| {
            let held = Problem::guard(path, || (path.clone(), file.holdings(path, kernels)));
            held.map_err(|failure| failures.push(failure)).ok()
        });
        all.filter(|(_, file)| !file.kernels.is_empty() || !file.mismatches.is_empty()).collect()
    }
}

impl Parsed {
    fn new(text: Arc<Text>) -> Self {
        let assembly = Assembly::parse((0..).map_while(|index| text.line(Line::from_index(index))));
        let names =
            assembly.labels.keys().filter(|label| !label.starts_with(".L")).map(|label| demangle(label)).collect();
        Self { text, assembly, names, matches: Vec::new() }
    }

    fn holdings(&mut self, path: &Path, kernels: &[KernelProfile]) -> AssemblyFile {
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
        let mut holdings = AssemblyFile { text: self.text.clone(), kernels: Vec::new(), mismatches: Vec::new() };
        for profile in kernels.iter().filter(|profile| !profile.is_superseded) {
            let costs = &profile.costs;
            if profile.is_build() && costs.summary.path != path {
                continue;
            }
            let found = match known.iter().position(|(compiled, _)| Arc::ptr_eq(compiled, &costs.placement)) {
                Some(index) => known.swap_remove(index).1,
                None => place(&costs.loaded, costs.kernel(), &self.assembly, &name).map(|found| found.map(Arc::new)),
            };
            self.matches.push((costs.placement.clone(), found.clone()));
            match found {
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
        holdings
    }
}
