//! One kernel as it is shown: its chosen captures, and what follows from joining them.

use std::collections::BTreeSet;

use super::kernel_capture::Evidence;
use crate::profile::diff::{Diff, ScopeChange};
use crate::profile::findings::Finding;
use crate::profile::spots::Spots;
use crate::source::{AlignmentCache, Place};
use crate::trace::UNNAMED_KERNELS;

/// A finding, and the capture in whose terms its places are.
#[derive(Clone)]
pub struct Found {
    pub finding: Finding,
    pub evidence: Evidence,
}

pub struct Comparison {
    pub baseline: Evidence,
    pub diff: Diff,
    pub scopes: Vec<ScopeChange>,
    /// Findings of the baseline that the new evidence could have repeated and did not, and where
    /// their lines are now.
    pub cured: Vec<(Found, Option<Place>)>,
    /// Indexes into [`Shown::findings`].
    pub appeared: Vec<usize>,
}

pub struct Shown {
    /// Stays the same from run to run.
    pub id: String,
    pub variant: Option<(usize, usize)>,
    /// Its GPU or its file, when another shown kernel has its name.
    pub qualifier: Option<String>,
    pub costs: Evidence,
    pub scopes: Option<Evidence>,
    pub accesses: Option<Evidence>,
    /// The cycles per wave of each dispatch in the run.
    pub dispatches: Vec<f64>,
    pub spots: Spots,
    /// The gravest first.
    pub findings: Vec<Found>,
    pub comparison: Option<Comparison>,
    /// Counts up from the newest run. The kernels of one run share it.
    pub run_rank: usize,
    /// A newer capture shows this kernel under another name.
    pub is_superseded: bool,
}

impl Shown {
    /// Whether its name, mangled or not, holds some text.
    pub fn is_named(&self, part: &str) -> bool {
        self.costs.kernel().name.contains(part) || self.costs.kernel().symbol.contains(part)
    }

    /// Whether it stands for all the kernels of samples that name none.
    pub fn is_unnamed(&self) -> bool {
        self.costs.kernel().symbol == UNNAMED_KERNELS
    }

    /// Whether some evidence was captured from other source text than the costs were.
    pub fn is_before_edit(&self, evidence: &Evidence) -> bool {
        !evidence.sources.agrees_with(&self.costs.sources)
    }

    /// The evidence that gives findings and tags.
    pub fn current<'a>(&self, evidence: &'a Option<Evidence>) -> Option<&'a Evidence> {
        evidence.as_ref().filter(|evidence| !self.is_before_edit(evidence))
    }

    /// Each capture once.
    pub fn evidence(&self) -> Vec<&Evidence> {
        let mut all = vec![&self.costs];
        for evidence in [&self.scopes, &self.accesses].into_iter().flatten() {
            if !all.iter().any(|known| known.is_same_capture(evidence)) {
                all.push(evidence);
            }
        }
        all
    }

    /// The kernel's own lines for which addresses of the current text were recorded, in the terms of `costs`.
    pub fn recorded_lines(&self, alignments: &AlignmentCache) -> BTreeSet<Place> {
        let Some(evidence) = self.current(&self.accesses) else { return BTreeSet::new() };
        let groups = evidence.recorded().into_iter().flat_map(|accesses| &accesses.groups);
        groups
            .filter_map(|group| evidence.sources.translate(group.chain.outermost()?, &self.costs.sources, alignments))
            .collect()
    }
}
