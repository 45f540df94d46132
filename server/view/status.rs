//! What a status bar shows.

use std::collections::BTreeSet;

use serde::Serialize;

use super::words::{more, plain};
use super::{View, advice, summary, terms};
use crate::capture::Problem;
use crate::profile::findings::FindingCode;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Status {
    pub state: &'static str,
    pub revision: u64,
    pub text: String,
    pub detail: Vec<String>,
    pub captures: usize,
    pub modified: Option<u64>,
    pub problems: Vec<ProblemText>,
    pub files: BTreeSet<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ProblemText {
    pub path: String,
    pub message: String,
}

impl From<&Problem> for ProblemText {
    fn from(problem: &Problem) -> Self {
        Self { path: plain(&problem.path.to_string_lossy()), message: plain(&problem.message) }
    }
}

pub fn status(view: View<'_>) -> Status {
    const MOST_KERNELS: usize = 6;
    let snapshot = view.snapshot;
    let text = match (view.kernels().next(), view.kernels().count()) {
        (None, _) if snapshot.is_loading => "loading".to_owned(),
        (None, _) => "no capture".to_owned(),
        (Some(first), 1) => terms::kernel(first),
        (Some(first), kernels) => format!("{} +{}", terms::kernel(first), kernels - 1),
    };
    let mut detail: Vec<String> =
        view.kernels().take(MOST_KERNELS).map(|shown| summary::headline(view, shown)).collect();
    let rest = view.kernels().count().saturating_sub(MOST_KERNELS);
    detail.extend((rest > 0).then(|| format!("And {}.", more(rest, "kernel"))));
    detail.extend(detail.is_empty().then(|| view.nothing().missing));
    if view.kernels().flat_map(|shown| &shown.findings).any(|found| found.finding.code() == FindingCode::NoLineInfo) {
        detail.push(format!("A capture has no line information. {}", advice::LINE_INFO));
    }
    let evidence = || view.kernels().flat_map(|shown| shown.evidence());
    let unfound = evidence()
        .flat_map(|evidence| &evidence.sources.files)
        .filter(|(_, source)| !source.is_system && snapshot.files.path(source).is_none());
    let unfound: BTreeSet<&str> = unfound.map(|(name, _)| &**name).collect();
    detail.extend(
        unfound
            .into_iter()
            .take(3)
            .map(|name| plain(&format!("{name} was not found. Open its project, or set pathMap."))),
    );

    let paths = evidence()
        .flat_map(|evidence| evidence.sources.files.values())
        .flat_map(|source| [snapshot.files.path(source), source.copy.as_deref().filter(|_| source.local.is_none())]);
    Status {
        state: if snapshot.is_loading { "loading" } else { "ready" },
        revision: snapshot.revision,
        text: if snapshot.pins.shown.is_empty() { text } else { format!("{text} (pinned)") },
        captures: snapshot.entries.iter().filter(|entry| !entry.is_retired).count(),
        modified: evidence().map(|evidence| terms::seconds(evidence.summary.modified)).max(),
        problems: snapshot.problems.iter().map(ProblemText::from).collect(),
        files: paths.flatten().map(|path| path.to_string_lossy().into_owned()).collect(),
        detail,
    }
}
