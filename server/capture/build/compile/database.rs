//! A file's entry in `compile_commands.json`.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{Invocation, arguments};
use crate::capture::file;
use crate::trace::{Job, Problem, ProblemKind, limits};

const NAME: &str = "compile_commands.json";
const MAKE: &str =
    "CMake writes one with -DCMAKE_EXPORT_COMPILE_COMMANDS=ON, and `bear -- make` does for other builds.";

#[derive(Deserialize)]
struct Entry {
    directory: PathBuf,
    file: PathBuf,
    arguments: Option<Vec<String>>,
    #[serde(default)]
    command: String,
}

/// From the nearest database that lists the file.
pub fn find(source: &Path, job: &Job) -> Result<Invocation, Problem> {
    let (mut nearest, mut damaged) = (None, None);
    for database in source.ancestors().skip(1).flat_map(databases_in).filter(|path| is_ours(path, source)) {
        match entry(&database, source, job) {
            Ok(Some(invocation)) => return Ok(invocation),
            Ok(None) => drop(nearest.get_or_insert(database)),
            Err(problem) => drop(damaged.get_or_insert(problem)),
        }
    }
    let message = match nearest {
        Some(database) => {
            format!("{} does not list it. Add it to the build, and configure that again.", database.display())
        }
        None => format!("No {NAME} of yours is in its folder, above it, or in a build folder there. {MAKE}"),
    };
    Err(damaged.unwrap_or_else(|| Problem::of(ProblemKind::Foreign, source, message)))
}

/// The folder's own, then those of its build folders, the newest first.
fn databases_in(folder: &Path) -> Vec<PathBuf> {
    let is_for_builds = |name: &String| name.contains("build") || name == "out";
    let mut folders: Vec<PathBuf> =
        file::names(folder).into_iter().filter(is_for_builds).map(|it| folder.join(it)).collect();
    // CMake's presets go one deeper, as in build/release.
    let presets = ["build", "out/build"].map(|name| folder.join(name));
    folders.extend(presets.iter().flat_map(|parent| file::names(parent).into_iter().map(|name| parent.join(name))));
    let mut found: Vec<PathBuf> = folders.iter().map(|folder| folder.join(NAME)).collect();
    found.sort_by_cached_key(|path| Reverse(path.metadata().and_then(|metadata| metadata.modified()).ok()));
    found.insert(0, folder.join(NAME));
    found.retain(|path| path.is_file());
    found
}

/// On a shared computer, anyone can leave a database in a folder above the project.
#[cfg(unix)]
fn is_ours(database: &Path, source: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    let owner = |path: &Path| path.metadata().ok().map(|metadata| metadata.uid());
    [Some(0), Some(rustix::process::geteuid().as_raw()), owner(source)].contains(&owner(database))
}

#[cfg(not(unix))]
fn is_ours(_: &Path, _: &Path) -> bool {
    true
}

fn entry(database: &Path, source: &Path, job: &Job) -> Result<Option<Invocation>, Problem> {
    let damaged = |cause: &str| Problem::new(database, format!("{cause} Configure the build again."));
    let entries: Vec<Entry> =
        file::read_json_up_to(database, limits::TABLE_BYTES, job).map_err(|problem| match problem.kind {
            ProblemKind::Cancelled => problem,
            ProblemKind::Unfinished => damaged("The file is empty or cut short."),
            _ => damaged("The file cannot be read as a list of commands, each with a directory and a file."),
        })?;
    let mut found = Vec::new();
    for entry in entries.into_iter().filter(|entry| entry.file.file_name() == source.file_name()) {
        let directory = database.with_file_name("").join(entry.directory);
        if arguments::is_same_file(&directory.join(entry.file), source) {
            let words = entry.arguments.or_else(|| shlex::split(&entry.command));
            found.push(Invocation {
                directory,
                words: words.ok_or_else(|| damaged("A command has an unclosed quote."))?,
            });
        }
    }
    // A file can be built both for the host alone and for a GPU.
    Ok(found.into_iter().min_by_key(|invocation| !arguments::is_for_a_gpu(source, &invocation.words)))
}
