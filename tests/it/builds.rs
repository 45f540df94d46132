//! Feedback from a build alone. The products in `fixtures/builds` are real compilers' output, and never ran.

mod commands;
mod editor;
mod faults;
mod gates;
mod hardware;
mod lending;

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use crate::support::editor::Project;
use crate::support::{copy, files_in, fixture};

/// The lines of the column read in `flip.hip`, and of the gather in `flip.py`.
const COLUMN_READ: u64 = 11;
const GATHER: u64 = 11;

fn set_age(path: &Path, seconds: u64) {
    if path.is_dir() {
        files_in(path).iter().for_each(|inner| set_age(inner, seconds));
    }
    File::open(path).unwrap().set_modified(SystemTime::now() - Duration::from_secs(seconds)).unwrap();
}

/// A fixture's source, saved an hour ago, and its products, made `age` seconds ago.
fn project(name: &str, age: u64) -> Project {
    let project = Project::empty();
    copy(&fixture("builds").join(name), &project.root);
    for path in files_in(&project.root) {
        let is_source = path.extension().is_some_and(|end| end == "py" || end == "hip");
        set_age(&path, if is_source { 3600 } else { age });
    }
    project
}

/// The assembly in a cache that Triton launches with this many waves.
fn variant(cache: &Path, warps: u32) -> PathBuf {
    let files = files_in(cache).into_iter().flat_map(|folder| files_in(&folder));
    let fits = |json: &PathBuf| fs::read_to_string(json).unwrap().contains(&format!("\"num_warps\": {warps},"));
    files.into_iter().find(fits).unwrap().with_extension("amdgcn")
}
