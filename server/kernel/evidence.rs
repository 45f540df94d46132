//! What a kernel's captures can tell, and why not the rest. Findings, gates, cures and views all ask here.

use std::collections::BTreeSet;

use super::capture::KernelCapture;
use crate::analysis::launch::unrepresentative::Unrepresentative;
use crate::gpu::{AccessKind, Direction, Space};
use crate::source::{AlignmentCache, RecordedLine};
use crate::trace::{Row, Unit};

/// Each `Option<Gap>` is `None` where the kernel has that evidence, and else the first reason why it does not.
pub struct Evidence {
    /// A thread trace, and not samples.
    pub trace: Option<Gap>,
    /// Instructions with a cost.
    pub instructions: Option<Gap>,
    /// Such costs, of a build without address tracing.
    pub timing: Option<Gap>,
    /// Whole waves that stand for the kernel. Every finding about cost needs them.
    pub waves: Option<Gap>,
    /// Waits that are charged to what they wait for.
    pub waits: Option<Gap>,
    pub markers: Option<Gap>,
    /// Usable files in the capture of the costs, and in that of the recorded addresses as well.
    pub files: Option<Gap>,
    pub address_files: Option<Gap>,
    pub recorded: RecordedSites,
    pub is_distorted: bool,
    /// Why the traced waves do not stand for the kernel. Findings about cost are then held back.
    pub unrepresentative: Option<Unrepresentative>,
}

impl Evidence {
    pub fn new(
        costs: &KernelCapture,
        scopes: Option<&KernelCapture>,
        accesses: Option<&KernelCapture>,
        alignments: &AlignmentCache,
    ) -> Self {
        let [scopes, accesses] = [scopes, accesses].map(|it| it.filter(|it| it.sources.agrees_with(&costs.sources)));
        let damage = |capture: &KernelCapture| capture.has_damaged_streams().then_some(Gap::DamagedFiles);
        let (is_distorted, unrepresentative, files) = (costs.is_distorted(), costs.unrepresentative(), damage(costs));
        let trace = (costs.summary.unit == Unit::Samples).then_some(Gap::Sampled);
        let instructions = (costs.kernel().cost.0 == 0).then_some(Gap::NoInstructions);
        let timing = instructions.or(is_distorted.then_some(Gap::Distorted));
        let cut = costs.lacks_instructions().then_some(Gap::CutShort);
        Self {
            trace,
            instructions,
            timing,
            waves: unrepresentative.map(|_| Gap::Unrepresentative).or(cut),
            waits: trace.or(timing).or(files).or(costs.timing().waits.is_none().then_some(Gap::NoWaveFiles)),
            markers: scopes.filter(|it| it.scopes().is_some()).map_or(Some(Gap::NoMarkers), damage),
            files,
            address_files: files.or(accesses.and_then(damage)),
            recorded: accesses.map(|it| RecordedSites::new(it, costs, alignments)).unwrap_or_default(),
            is_distorted,
            unrepresentative,
        }
    }

    /// Whether shares of the cost say something about the kernel as it is built to run.
    pub fn trusts_timing(&self) -> bool {
        !self.is_distorted && self.unrepresentative.is_none()
    }
}

macro_rules! gaps {
    ($($gap:ident: $reason:literal,)*) => {
        /// Why the absence of a finding proves nothing.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Gap { $($gap,)* }

        impl Gap {
            /// The cause, then the remedy.
            pub fn reason(self) -> &'static str {
                match self { $(Self::$gap => $reason,)* }
            }
        }
    };
}

gaps! {
    NoInstructions: "no instruction was traced. Trace another CU with --att-target-cu",
    Distorted: "the only timing is of a build with address tracing. Capture a build without it as well",
    Unrepresentative: "its trace does not stand for it. Its unrepresentative-trace finding has the remedy",
    CutShort: "its trace is partial. Raise --att-buffer-size",
    DamagedFiles: "some of its capture's files could not be used. Copy them again",
    Sampled: "that takes a thread trace, and these are PC samples. Capture with rocprofv3 --att",
    NoLaunches: "the capture lacks its launches. Copy its occupancy.json too",
    NoWaveList: "the capture does not list its waves. Copy its whole folder",
    NoWaveFiles: "the capture has no wave files. Copy its whole folder",
    NoLines: "most of its cost has no source line. wavelens doctor says how to get lines",
    CoarseLines: "its line information is too coarse",
    UnknownLanes: "the lane addresses or the GPU's rules are not known for every access. wavelens doctor says what is missing",
    SomeExecutions: "only some executions were replayed. Keep every wave file, and trace a smaller problem",
    PartlyReplayed: "its waves ran too long to derive all their addresses. Trace a smaller problem",
    Build: "that takes a capture, and this is a build. Capture with rocprofv3 --att",
    NotDisassembled: "its instructions were not read, for the reason given above",
    Calls: "it calls functions, which a build does not follow. Inline them, or take a capture",
    NoWorkgroup: "its lanes depend on the workgroup's shape. Give it with --workgroup",
    SomePasses: "its addresses change from pass to pass, and only some passes were walked. Take a capture",
    LanesNotInCode: "some of its addresses depend on run-time values. wavelens report lists them",
    NoCodeObject: "its code object, which counts the spills, is missing. Copy the whole run",
    NoMarkers: "the capture has no markers. wavelens doctor says how to build with them",
    NoSourceNamed: "the capture names no source file. wavelens doctor says how to get lines",
    SourceNotFound: "a source file was not found. Say where it is with --source-root",
    SourceUnverified: "the capture has no copy or checksum of a source file. Copy the whole run",
}

/// The accesses for which recorded addresses speak, in the terms of the costs. The plugin can record LDS or global
/// memory alone, and one line can access both.
#[derive(Default)]
pub struct RecordedSites(BTreeSet<(Option<RecordedLine>, bool, Direction)>);

impl RecordedSites {
    fn new(capture: &KernelCapture, costs: &KernelCapture, alignments: &AlignmentCache) -> Self {
        let follow = |place| capture.sources.translate(place, &costs.sources, alignments);
        let groups = capture.recorded().into_iter().flat_map(|accesses| &accesses.groups);
        let judged = groups.filter(|group| group.totals.judged > 0 && !group.is_sample());
        Self(judged.map(|group| Self::key(group.chain.outermost().and_then(follow), group.kind())).collect())
    }

    fn key(place: Option<RecordedLine>, kind: AccessKind) -> (Option<RecordedLine>, bool, Direction) {
        (place, kind.space == Space::Lds, kind.direction)
    }

    pub fn cover(&self, row: &Row) -> bool {
        let key = |kind| Self::key(row.chain.outermost().cloned(), kind);
        row.instruction.memory.is_some_and(|memory| self.0.contains(&key(memory.kind())))
    }
}
