//! The assembly files that are open, or that a command names, and which traced kernels they hold.
//!
//! A file is matched as it is saved. Unsaved edits are then followed like those of any source, while a rebuild that
//! overwrites the file is matched afresh.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use crate::analysis::lines::assembly::{Mismatch, relocate};
use crate::analysis::lines::costs::LoadedTrace;
use crate::kernel::assembly::on_assembly;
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
    /// Every snapshot asks again, so each capture's match is kept while the capture is shown.
    matches: Vec<Match>,
}

#[derive(Clone)]
struct Match {
    original: Weak<LoadedTrace>,
    relocated: Option<Arc<LoadedTrace>>,
    kernels: Vec<Option<Result<Line, Mismatch>>>,
}

/// What one file holds of the shown kernels.
pub struct Holdings {
    pub path: PathBuf,
    pub text: Arc<Text>,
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
    pub fn holdings(&mut self, kernels: &[KernelProfile], failures: &mut Vec<Problem>) -> Vec<Holdings> {
        let is_source = |path: &Path| {
            kernels.iter().flat_map(|profile| profile.costs.sources.files.values()).any(|source| source.is_at(path))
        };
        let files = self.files.iter_mut().filter(|(path, _)| !is_source(path));
        let all = files.filter_map(|(path, file)| {
            Problem::guard(path, || file.holdings(path, kernels)).map_err(|failure| failures.push(failure)).ok()
        });
        all.filter(|holdings| !holdings.kernels.is_empty() || !holdings.mismatches.is_empty()).collect()
    }
}

impl Parsed {
    fn new(text: Arc<Text>) -> Self {
        let assembly = Assembly::parse((0..).map_while(|index| text.line(Line::from_index(index))));
        let names =
            assembly.labels.keys().filter(|label| !label.starts_with(".L")).map(|label| demangle(label)).collect();
        Self { text, assembly, names, matches: Vec::new() }
    }

    fn holdings(&mut self, path: &Path, kernels: &[KernelProfile]) -> Holdings {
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
        self.matches.retain(|known| kernels.iter().any(|profile| known.is_of(&profile.costs.loaded)));

        let mut holdings =
            Holdings { path: path.to_owned(), text: self.text.clone(), kernels: Vec::new(), mismatches: Vec::new() };
        for profile in kernels.iter().filter(|profile| !profile.is_superseded) {
            let capture = &profile.costs;
            let found = self.match_with(&capture.loaded, &name);
            let index = capture.loaded.costs.kernels.iter().position(|kernel| std::ptr::eq(kernel, capture.kernel()));
            match (index.and_then(|index| found.kernels[index].clone()), found.relocated) {
                (Some(Ok(_)), Some(relocated)) => {
                    holdings.kernels.push(on_assembly(profile, relocated, sources.clone()))
                }
                (Some(Err(mismatch)), _) => holdings.mismatches.push((profile.id.clone(), mismatch)),
                _ => {}
            }
        }
        // The variants of an autotuned kernel share a symbol. One is the file's, or else one speaks for all.
        let symbol_of =
            |id: &str| kernels.iter().find(|profile| profile.id == id).map(|profile| &profile.costs.kernel().symbol);
        let mut settled: BTreeSet<_> = holdings.kernels.iter().map(|profile| symbol_of(&profile.id)).collect();
        holdings.mismatches.retain(|(id, _)| settled.insert(symbol_of(id)));
        holdings
    }

    fn match_with(&mut self, loaded: &Arc<LoadedTrace>, name: &FileName) -> Match {
        if let Some(known) = self.matches.iter().find(|known| known.is_of(loaded)) {
            return known.clone();
        }
        let found = relocate(loaded, &self.assembly, name);
        let found =
            Match { original: Arc::downgrade(loaded), relocated: found.loaded.map(Arc::new), kernels: found.kernels };
        self.matches.push(found.clone());
        found
    }
}

impl Match {
    fn is_of(&self, loaded: &Arc<LoadedTrace>) -> bool {
        self.original.as_ptr() == Arc::as_ptr(loaded)
    }
}
