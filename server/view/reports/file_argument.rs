//! Finds the file that a user names on the command line.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::source::path;
use crate::text::format::clip;
use crate::view::{Missing, View};
use crate::workspace::assemblies::is_assembly;

/// By its local path, or by the end of its recorded one.
pub fn find(view: View<'_>, wanted: &Path) -> Result<PathBuf, Missing> {
    let sources = || view.kernels().flat_map(|profile| profile.captures()).flat_map(|capture| &capture.sources.files);
    let real = crate::workspace::canonical(wanted);
    if view.snapshot.assemblies.contains_key(&real)
        || sources().any(|(_, source)| view.snapshot.files.holds(&real, source))
    {
        return Ok(real);
    }
    if is_assembly(&real) && real.is_file() {
        let symbols: BTreeSet<String> =
            view.kernels().take(8).map(|profile| clip(&profile.costs.kernel().symbol, 120)).collect();
        return Err(Missing::new(format!(
            "{} defines no traced kernel. Their symbols are: {}.",
            wanted.display(),
            Vec::from_iter(symbols).join(", ")
        )));
    }
    let tail = path::fold(&wanted.to_string_lossy());
    let is_wanted = |name: &str| *name == *tail || name.ends_with(&format!("/{tail}"));
    let named: Vec<_> = sources().filter(|(name, _)| is_wanted(name)).collect();
    let paths: BTreeSet<&Path> = named.iter().filter_map(|(_, source)| view.snapshot.files.path(source)).collect();
    // A capture that is not shown may name it too.
    let is_recorded = || {
        view.snapshot
            .entries
            .iter()
            .flat_map(|entry| entry.sources.files.iter())
            .any(|(name, source)| is_wanted(name) && view.snapshot.files.path(source).is_none())
    };
    let names = |names: BTreeSet<&str>| names.into_iter().take(8).collect::<Vec<_>>().join(", ");
    match (paths.first(), paths.len()) {
        (Some(only), 1) => Ok(only.to_path_buf()),
        (Some(_), _) => Err(Missing::new(format!(
            "{tail} fits several files. Give more of its path: {}.",
            names(named.iter().map(|(name, _)| &***name).collect())
        ))),
        _ if !named.is_empty() || is_recorded() => Err(Missing::new(format!(
            "{tail} was not found on this computer, or lies outside your project. Say where it is with --source-root."
        ))),
        _ => {
            let own = names(sources().filter(|(_, source)| !source.is_system).map(|(name, _)| &**name).collect());
            Err(Missing::new(format!(
                "No capture names {tail}. They name: {}.",
                if own.is_empty() { "no file" } else { &own }
            )))
        }
    }
}
