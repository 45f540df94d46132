//! Where programs are installed.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

/// Looks up an environment variable.
pub type Environment<'a> = &'a dyn Fn(&str) -> Option<OsString>;

/// The folders in a variable such as `PATH`. A relative one would let the current folder choose a program.
pub fn folders(environment: Environment<'_>, name: &str) -> Vec<PathBuf> {
    let list = environment(name).unwrap_or_default();
    std::env::split_paths(&list).filter(|folder| folder.is_absolute()).collect()
}

/// The prefixes under which ROCm may be, the likeliest first.
pub fn rocm_prefixes(root: &Path, environment: Environment<'_>) -> Vec<PathBuf> {
    let mut usual = ["ROCM_PATH", "VIRTUAL_ENV", "CONDA_PREFIX"].map(|name| folders(environment, name)).concat();
    usual.push(root.join("opt/rocm"));
    usual.extend(starting_with(&root.join("opt/rocm"), "core-"));
    usual
}

/// The folders of the ROCm under `prefix`. With pip, `prefix/bin` has only launchers, and ROCm itself lies among
/// Python's packages.
pub fn installation(prefix: &Path) -> Vec<PathBuf> {
    let pythons = starting_with(&prefix.join("lib"), "python3");
    let mut sites: Vec<PathBuf> =
        pythons.iter().flat_map(|python| ["site-packages", "dist-packages"].map(|name| python.join(name))).collect();
    // The launcher can be passed over for the program in the package.
    sites.extend(prefix.parent().filter(|_| prefix.ends_with("_rocm_sdk_core")).map(Path::to_owned));
    let packages = sites.iter().flat_map(|site| ["_rocm_sdk_core", "_rocm_sdk_devel"].map(|name| site.join(name)));
    [prefix.to_owned(), prefix.join("core")].into_iter().chain(packages).collect()
}

/// What a folder holds whose name is `start` and then perhaps a version, the latest version first.
pub fn starting_with(folder: &Path, start: &str) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if let Some(version) = entry.file_name().to_string_lossy().strip_prefix(start) {
            let numbers: Vec<u32> = version.split('.').filter_map(|number| number.parse().ok()).collect();
            found.push((numbers, entry.path()));
        }
    }
    found.sort();
    found.into_iter().rev().map(|(_, path)| path).collect()
}

/// A program's file name on this system.
pub fn executable(name: &str) -> String {
    let suffix = std::env::consts::EXE_SUFFIX;
    format!("{}{suffix}", name.strip_suffix(suffix).unwrap_or(name))
}

pub fn on_path(environment: Environment<'_>, name: &str) -> Option<PathBuf> {
    folders(environment, "PATH").iter().map(|folder| folder.join(executable(name))).find(|path| path.is_file())
}
