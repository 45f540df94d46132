//! One kernel as it is shown: its chosen captures, and what follows from joining them.

use std::collections::BTreeSet;
use std::ops::Deref;
use std::sync::Arc;

use super::builds::BuildChange;
use super::capture::KernelCapture;
use super::compare::diff::Diff;
use super::compare::speed::Doubt;
use super::compare::work::DifferentWork;
use super::evidence::Evidence;
use crate::analysis::addresses::derived::DerivedAccesses;
use crate::analysis::launch::unrepresentative::Unrepresentative;
use crate::analysis::lines::attribution::Attributions;
use crate::findings::{Finding, FindingCode};
use crate::gpu::Cycles;
use crate::select::Telling;
use crate::select::capture_entry::{CaptureSummary, Device};
use crate::select::choose::PassedOver;
use crate::source::RecordedLine;
use crate::trace::UNNAMED_KERNELS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Old,
    New,
}

/// Why the lines of two captures cannot be compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineGap {
    NoLines(Side),
    /// Only this side puts most instructions on one line.
    Coarse(Side),
    /// The instructions are the same, and their lines are not.
    OtherLineTable,
    NothingShared,
    /// Two kernels that have at most a library's lines in common.
    OtherFile,
}

#[derive(Clone)]
pub struct Comparison {
    pub baseline: KernelCapture,
    pub baseline_unrepresentative: Option<Unrepresentative>,
    /// As [`KernelProfile::dispatch_captures`], for a baseline that was given to `diff`.
    pub baseline_dispatches: Vec<KernelCapture>,
    /// The SIMDs that the baseline and the new capture traced, where they differ. `diff` then has no parts.
    pub other_simds: Option<[BTreeSet<u32>; 2]>,
    pub diff: Diff,
    /// Why `diff` has no measure.
    pub doubt: Option<Doubt>,
    /// Why `diff` has no lines.
    pub line_gap: Option<LineGap>,
    pub different_work: Option<DifferentWork>,
    /// Between the captures that give the scopes, which have durations of their own.
    pub marked: Option<Diff>,
    /// Findings of the baseline that the new captures could have repeated and did not, and where
    /// their lines are now.
    pub cured: Vec<(Finding, Option<RecordedLine>)>,
    /// Indexes into [`KernelProfile::findings`].
    pub appeared: Vec<usize>,
}

/// The last dispatch of a kernel in one process and on one GPU.
#[derive(Clone)]
pub struct Peer {
    pub device: Device,
    pub cost: Cycles,
    pub waves: u64,
}

/// A kernel's place among the other kernels and captures. All its profiles share it.
#[derive(Clone, Default)]
pub struct Standing {
    /// Stays the same from run to run.
    pub id: String,
    pub variant: Option<(usize, usize)>,
    /// Its GPU or its file, when another shown kernel has its name.
    pub qualifier: Option<String>,
    /// The template arguments in which it differs from other instantiations.
    pub telling_arguments: Option<Telling>,
    /// The cycles per wave of each dispatch in the run, in the process and on the GPU that are shown.
    pub dispatches: Vec<f64>,
    /// The run's dispatches in all its processes and on all its GPUs, in order, as far as they are loaded.
    pub dispatch_captures: Vec<KernelCapture>,
    /// The processes and GPUs of the run that have this kernel, the shown one among them.
    pub peers: Vec<Peer>,
    /// A newer capture that is not shown.
    pub passed_over: Option<(Arc<CaptureSummary>, PassedOver)>,
    /// Counts up from the newest run. The kernels of one run share it.
    pub run_rank: usize,
    /// A newer capture shows this kernel under another name, or only an assembly file shows this one.
    pub is_superseded: bool,
    /// For a build, which has no [`Comparison`].
    pub build_change: Option<Arc<BuildChange>>,
    /// For a capture: a build of other text and other code stands beside it, so its cycles are out of date.
    pub is_rebuilt: bool,
    /// Indexes of a capture's findings that such a build has ruled out or repeats.
    pub answered: Vec<usize>,
}

/// A kernel on one set of lines, which are those of `costs`.
pub struct KernelProfile {
    pub standing: Arc<Standing>,
    pub costs: KernelCapture,
    pub scopes: Option<KernelCapture>,
    pub accesses: Option<KernelCapture>,
    pub attributions: Attributions,
    pub evidence: Evidence,
    /// The gravest first.
    pub findings: Vec<Finding>,
    pub comparison: Option<Comparison>,
}

impl Deref for KernelProfile {
    type Target = Standing;

    fn deref(&self) -> &Standing {
        &self.standing
    }
}

impl KernelProfile {
    /// Whether its name, mangled or not, holds some text.
    pub fn name_contains(&self, part: &str) -> bool {
        self.costs.kernel().name.contains(part) || self.costs.kernel().symbol.contains(part)
    }

    /// It has facts, and no time.
    pub fn is_build(&self) -> bool {
        self.costs.is_build()
    }

    pub fn has_finding(&self, code: FindingCode) -> bool {
        self.findings.iter().any(|found| found.code == code)
    }

    /// Whether it stands for all the kernels of samples that name none.
    pub fn is_unnamed(&self) -> bool {
        self.costs.kernel().symbol == UNNAMED_KERNELS
    }

    /// Whether some capture was taken from other source text than the costs were.
    pub fn is_before_edit(&self, capture: &KernelCapture) -> bool {
        !capture.sources.agrees_with(&self.costs.sources)
    }

    /// The captures that give findings and tags.
    pub fn current<'a>(&self, capture: &'a Option<KernelCapture>) -> Option<&'a KernelCapture> {
        capture.as_ref().filter(|capture| !self.is_before_edit(capture))
    }

    pub fn current_captures(&self) -> impl Iterator<Item = &KernelCapture> {
        self.captures().into_iter().filter(|capture| !self.is_before_edit(capture))
    }

    /// The derived accesses, unless address tracing has changed the code.
    pub fn derived(&self) -> Option<&DerivedAccesses> {
        self.costs.derived().filter(|_| !self.evidence.is_distorted)
    }

    /// Each capture once.
    pub fn captures(&self) -> Vec<&KernelCapture> {
        let mut all = vec![&self.costs];
        for capture in [&self.scopes, &self.accesses].into_iter().flatten() {
            if !all.iter().any(|known| known.is_same_capture(capture)) {
                all.push(capture);
            }
        }
        all
    }
}
