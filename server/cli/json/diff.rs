//! `wavelens diff --json`.

use serde::Serialize;

use super::{Location, Problem, SCHEMA};
use crate::profile::diff::Change;
use crate::select::{Comparison, KernelProfile, LocatedFinding};
use crate::source::{FileName, RecordedLine};
use crate::view::{View, change};

#[derive(Serialize)]
pub struct Diff {
    schema: u32,
    kernels: Vec<Kernel>,
    added: Vec<String>,
    removed: Vec<String>,
    problems: Vec<Problem>,
}

#[derive(Serialize)]
struct Kernel {
    kernel: String,
    old_kernel: String,
    path: String,
    old_path: String,
    unchanged: bool,
    lines: Vec<Line>,
    scopes: Vec<Scope>,
    cured: Vec<Finding>,
    appeared: Vec<Finding>,
    warnings: Vec<String>,
    #[serde(flatten)]
    per_wave: Figures,
}

/// In cycles per wave.
#[derive(Serialize)]
struct Figures {
    old: f64,
    new: f64,
    change: Option<f64>,
}

#[derive(Serialize)]
struct Line {
    old_file: Option<FileName>,
    old_line: Option<u32>,
    #[serde(flatten)]
    per_wave: Figures,
    #[serde(flatten)]
    at: Location,
}

#[derive(Serialize)]
struct Scope {
    stack: Vec<String>,
    #[serde(flatten)]
    per_wave: Figures,
}

#[derive(Serialize)]
struct Finding {
    code: &'static str,
    #[serde(flatten)]
    at: Location,
}

impl From<Change> for Figures {
    fn from(change: Change) -> Self {
        Self { old: change.old, new: change.new, change: change.ratio() }
    }
}

impl Diff {
    pub fn new(old: View<'_>, new: View<'_>, removed: &[&KernelProfile]) -> Self {
        let name = |profile: &KernelProfile| profile.costs.kernel().name.clone();
        Self {
            schema: SCHEMA,
            kernels: new
                .kernels()
                .filter_map(|profile| Some(Kernel::new(profile, profile.comparison.as_ref()?)))
                .collect(),
            added: new.kernels().filter(|profile| profile.comparison.is_none()).map(name).collect(),
            removed: removed.iter().copied().map(name).collect(),
            problems: super::problems(&[old, new]),
        }
    }
}

impl Kernel {
    fn new(profile: &KernelProfile, comparison: &Comparison) -> Self {
        let lines = comparison.diff.lines.iter().map(|line| Line {
            old_file: line.old.as_ref().map(|old| old.file.clone()),
            old_line: line.old.as_ref().map(|old| old.line.get()),
            per_wave: line.change.into(),
            at: Location::of(line.new.as_ref()),
        });
        let scopes = comparison.scopes.iter().map(|it| Scope { stack: it.stack.clone(), per_wave: it.change.into() });
        let finding = |found: &LocatedFinding, place: Option<&RecordedLine>| Finding {
            code: found.finding.code().name(),
            at: Location::of(place),
        };
        let appeared = comparison.appeared.iter().map(|&index| &profile.findings[index]);
        Self {
            kernel: profile.costs.kernel().name.clone(),
            old_kernel: comparison.baseline.kernel().name.clone(),
            path: profile.costs.summary.path.to_string_lossy().into_owned(),
            old_path: comparison.baseline.summary.path.to_string_lossy().into_owned(),
            unchanged: comparison.diff.kernel.is_noise(),
            lines: lines.collect(),
            scopes: scopes.collect(),
            cured: comparison.cured.iter().map(|(cured, now)| finding(cured, now.as_ref())).collect(),
            appeared: appeared.map(|new| finding(new, new.finding.place.as_ref())).collect(),
            warnings: change::warnings(profile, comparison),
            per_wave: comparison.diff.kernel.into(),
        }
    }
}
