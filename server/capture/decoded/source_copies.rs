//! `snapshots.json`: the copies of the source that the decoder left in a capture.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::capture::file;
use crate::source::{FileName, path};
use crate::trace::{Job, Problem, ProblemKind, limits};

/// Each recorded file's copy. The copy itself may be absent, as it is from most shared captures.
pub fn read(folder: &Path, problems: &mut Vec<Problem>) -> BTreeMap<FileName, PathBuf> {
    let mut copies = BTreeMap::new();
    let mut refused = Vec::new();
    match file::read_json_up_to(&folder.join("snapshots.json"), limits::SOURCE_BYTES, &Job::default()) {
        Ok(tree) => collect(&tree, "", &mut |recorded, name| match file::inside(folder, name) {
            Ok(copy) => drop(copies.insert(path::fold(recorded).into(), copy)),
            Err(problem) => refused.push(problem),
        }),
        // It comes last, and may never come.
        Err(problem) if problem.kind == ProblemKind::Missing => {}
        Err(problem) => {
            problems.push(problem.with_consequence("Until then, the capture's source copies are not used."))
        }
    }
    problems.extend(Problem::first_few(refused));
    copies
}

fn collect(node: &Value, recorded: &str, found: &mut impl FnMut(&str, &str)) {
    match node {
        Value::String(name) => found(recorded, name),
        // Each child repeats the path so far.
        Value::Object(children) if recorded.len() <= limits::PATH_BYTES => {
            for (part, child) in children {
                collect(child, &if recorded.is_empty() { part.clone() } else { format!("{recorded}/{part}") }, found);
            }
        }
        _ => {}
    }
}
