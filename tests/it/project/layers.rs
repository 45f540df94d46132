//! The architecture's rules about who imports whom, checked on the parsed source of `server/`.

mod parse;
mod resolve;
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use self::parse::{Module, Name};
use super::{root, walk};

/// A layer imports only from those before it.
const LAYERS: [&str; 15] = [
    "gpu",
    "source",
    "text",
    "program",
    "trace",
    "capture",
    "analysis",
    "export",
    "select",
    "kernel",
    "findings",
    "workspace",
    "view",
    "lsp",
    "cli",
];

/// In each pair, the first layer imports nothing from the second, although the order would allow it.
const KEPT_APART: [(&str, &str); 9] = [
    ("source", "gpu"),
    ("analysis", "capture"),
    ("kernel", "capture"),
    ("findings", "capture"),
    ("export", "capture"),
    ("select", "capture"),
    ("view", "capture"),
    ("lsp", "capture"),
    ("cli", "capture"),
];

/// These layers touch neither the disk nor the clock.
const PURE_LAYERS: [&str; 9] =
    ["gpu", "source", "text", "program", "trace", "analysis", "select", "kernel", "findings"];

/// These methods of `Path` and `SystemTime` ask the disk or the clock. Types are unknown here, so the name decides.
const IMPURE_METHODS: [&str; 11] = [
    "canonicalize",
    "elapsed",
    "exists",
    "is_dir",
    "is_file",
    "is_symlink",
    "metadata",
    "read_dir",
    "read_link",
    "symlink_metadata",
    "try_exists",
];

#[test]
fn the_server_keeps_to_its_layers() {
    let server = root().join("server");
    let mut files = BTreeMap::new();
    for path in walk(&server) {
        if path.extension().is_some_and(|extension| extension == "rs") {
            let name = path.strip_prefix(&server).unwrap().to_string_lossy().replace('\\', "/");
            files.insert(name, fs::read_to_string(&path).unwrap());
        }
    }
    let violations = violations(&files);
    assert!(violations.is_empty(), "server/ breaks its rules:\n{}", violations.join("\n"));
}

/// Checks the texts of a crate's files, which are keyed by their paths below the source folder.
fn violations(files: &BTreeMap<String, String>) -> Vec<String> {
    let tree = parse::tree(files);
    let mut found = BTreeSet::new();
    for (name, module) in &tree {
        // The crate's root is in no layer.
        let Some(layer) = name.get(1) else { continue };
        if !LAYERS.contains(&layer.as_str()) {
            found.insert(format!("{layer} is not in the list of layers"));
            continue;
        }
        let references = resolve::references(&tree, name);
        check_module(layer, module, &references, &mut found);
    }
    found.into_iter().collect()
}

fn check_module(layer: &str, module: &Module, references: &BTreeSet<Name>, found: &mut BTreeSet<String>) {
    let file = &module.file;
    let is_pure = PURE_LAYERS.contains(&layer);
    for target in references {
        let segments: Vec<&str> = target.iter().map(String::as_str).collect();
        match segments[..] {
            ["crate", other, ..] if !may_import(layer, other) => {
                found.insert(format!("{file} imports from {other}"));
            }
            ["tower_lsp_server", ..] if layer != "lsp" => {
                found.insert(format!("{file} names tower_lsp_server"));
            }
            _ => {}
        }
        if is_pure && let Some(what) = impurity(&segments) {
            found.insert(format!("{file} touches the disk or the clock: {what}"));
        }
    }
    for method in &module.methods {
        if is_pure && IMPURE_METHODS.contains(&method.as_str()) {
            found.insert(format!("{file} touches the disk or the clock: .{method}()"));
        }
    }
}

fn may_import(layer: &str, other: &str) -> bool {
    let rank = |name| LAYERS.iter().position(|layer| *layer == name);
    // A kernel holds its findings, and their rules read the kernel.
    (rank(other) <= rank(layer) || (layer, other) == ("kernel", "findings")) && !KEPT_APART.contains(&(layer, other))
}

/// Names the way in which a resolved path reaches the disk or the clock, if it does.
fn impurity(path: &[&str]) -> Option<String> {
    match path {
        ["crate", ..] => None,
        [library, "fs", ..] | [library, "os", _, "fs", ..] => Some(format!("{library}::fs")),
        // After `use std::time::*`, the type's name comes first.
        [_, "time", "Instant", ..] | ["Instant", _, ..] => Some("Instant".to_owned()),
        [.., "SystemTime", "now"] => Some("SystemTime::now".to_owned()),
        [.., owner @ ("Path" | "SystemTime" | "dunce"), method] if IMPURE_METHODS.contains(method) => {
            Some(format!("{owner}::{method}"))
        }
        _ => None,
    }
}
