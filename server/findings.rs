//! What is worth acting on, with its evidence. `docs/numbers.md` gives users the thresholds.

mod accesses;
mod costs;
pub(crate) mod gather;
mod line_info;
mod scopes;

use serde::Serialize;

pub use self::accesses::{of_accesses, of_derived};
pub use self::costs::of_costs;
pub use self::line_info::of_line_info;
pub use self::scopes::of_scopes;

use crate::analysis::addresses::model::AccessIssueKind;
use crate::analysis::launch::unrepresentative::Unrepresentative;
use crate::analysis::lines::cause::Cause;
use crate::analysis::lines::timing::{Shares, Timing, WaitDistance};
use crate::analysis::markers::decode::Damage;
use crate::gpu::Cycles;
use crate::source::{Chain, FileName, RecordedLine};
use crate::trace::{RowIndex, Unit};

/// Below this, other waves have hidden nearly all that matters.
const EXPOSED_SHARE: f64 = 0.05;
/// From this share of measured cost, a flaw is a warning.
const WARNING_SHARE: f64 = 0.1;
/// Old decoders add up to 4 cycles of stall or idle to an instruction.
const CYCLES_PER_EXECUTION: f64 = 16.0;
/// A handful of samples prove nothing.
const SAMPLES: u64 = 20;

/// In the order in which they explain a line's cost: the most specific first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FindingCode {
    Access(AccessIssueKind),
    RegisterSpill,
    CoarseLineInfo,
    MemoryWait,
    BarrierWait,
    HotLine,
    UnbalancedScope,
    PartialTrace,
    UnrepresentativeTrace,
    NoLineInfo,
    StaleSource,
}

impl FindingCode {
    pub const ALL: [Self; 15] = [
        Self::HotLine,
        Self::MemoryWait,
        Self::BarrierWait,
        Self::Access(AccessIssueKind::Uncoalesced),
        Self::Access(AccessIssueKind::BankConflict),
        Self::Access(AccessIssueKind::Misaligned),
        Self::Access(AccessIssueKind::IdleLanes),
        Self::Access(AccessIssueKind::AtomicContention),
        Self::RegisterSpill,
        Self::UnbalancedScope,
        Self::PartialTrace,
        Self::UnrepresentativeTrace,
        Self::NoLineInfo,
        Self::CoarseLineInfo,
        Self::StaleSource,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Access(kind) => kind.code(),
            Self::RegisterSpill => "register-spill",
            Self::CoarseLineInfo => "coarse-line-info",
            Self::MemoryWait => "memory-wait",
            Self::BarrierWait => "barrier-wait",
            Self::HotLine => "hot-line",
            Self::UnbalancedScope => "unbalanced-scope",
            Self::PartialTrace => "partial-trace",
            Self::UnrepresentativeTrace => "unrepresentative-trace",
            Self::NoLineInfo => "no-line-info",
            Self::StaleSource => "stale-source",
        }
    }

    pub fn is_about_cost(self) -> bool {
        matches!(
            self,
            Self::Access(_)
                | Self::RegisterSpill
                | Self::CoarseLineInfo
                | Self::MemoryWait
                | Self::BarrierWait
                | Self::HotLine
        )
    }

    /// Whether this finding makes `other` redundant on the same line.
    pub fn replaces(self, other: Self) -> bool {
        self < other && other.is_about_cost() && !matches!(other, Self::Access(_))
    }
}

/// Nothing is an error: the program is correct, only slow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Warning,
    Information,
    Hint,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub kind: FindingKind,
    pub severity: Severity,
    /// `None` when no line of the user's is known. The finding then sits on its instruction.
    pub place: Option<RecordedLine>,
    /// The instruction that it is most about.
    pub row: Option<RowIndex>,
    pub related: Vec<(Relation, RecordedLine)>,
    /// Orders findings of one severity. It is a share of the kernel where that was measured.
    pub rank: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Callee,
    Caller,
    Wait,
    Barrier,
    Exit,
}

#[derive(Clone, Debug)]
pub enum FindingKind {
    HotLine {
        cost: Cycles,
        cause: Cause,
        /// The cost of its instructions that no edit of the line shortens, and that `cost` leaves out.
        unavoidable: Cycles,
    },
    MemoryWait {
        share: f64,
        hidden: f64,
        distance: WaitDistance,
        cause: Cause,
        /// How many instructions of that kind the waiting is charged to.
        operations: usize,
        /// The wait that charges the finding's instruction most.
        wait: RowIndex,
    },
    BarrierWait {
        share: f64,
        hidden: f64,
        /// The barrier at which the finding's instructions keep other waves waiting most.
        barrier: RowIndex,
        instructions: usize,
    },
    /// Indexes of the access's group and of its flaw.
    Access {
        kind: AccessIssueKind,
        group: usize,
        flaw: usize,
        share: Option<Weight>,
    },
    /// `access` is an index into the merged derived accesses. For a bank conflict, `share` is that of its
    /// extra cycles in the CU's time, and otherwise that of the instructions and their waits in the kernel.
    DerivedAccess {
        kind: AccessIssueKind,
        access: usize,
        instructions: usize,
        /// The first of those instructions.
        first: RowIndex,
        /// On how many of them the cure of `access` was checked.
        cured: usize,
        share: f64,
    },
    RegisterSpill {
        instructions: usize,
        vgprs: u32,
        sgprs: u32,
    },
    CoarseLineInfo {
        instructions: usize,
        of: usize,
        cost: Cycles,
    },
    NoLineInfo {
        mapped: f64,
    },
    UnbalancedScope {
        name: String,
        unclosed: u64,
        entries: u64,
    },
    PartialTrace(Losses),
    UnrepresentativeTrace(Unrepresentative),
    StaleSource,
}

/// A line's shares of its kernel in a timing capture.
#[derive(Clone, Copy, Debug)]
pub struct Weight {
    pub own: f64,
    /// In waits on other lines.
    pub caused: f64,
    /// The part of both that no other wave covered.
    exposed: f64,
}

impl Weight {
    /// `rows` is sorted.
    pub fn of(timing: Timing<'_>, rows: &[RowIndex]) -> Self {
        let tally = timing.tally(rows);
        let Shares { own, caused } = timing.shares(rows);
        Self { own, caused, exposed: timing.exposed_share(&tally) + caused * tally.exposed_part_of_caused() }
    }

    fn is_grave(self) -> bool {
        self.own + self.caused >= WARNING_SHARE && self.exposed >= EXPOSED_SHARE
    }
}

/// The signs that a capture is incomplete.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Losses {
    pub started: u64,
    pub ended: u64,
    pub packets: u64,
    /// Launches without an end, on any CU.
    pub unfinished: u64,
    pub markers: Damage,
}

impl Losses {
    pub fn any(&self) -> bool {
        self.started > self.ended || self.packets > 0 || self.unfinished > 0 || !self.markers.is_none()
    }
}

impl Finding {
    pub fn new(kind: FindingKind, severity: Severity, place: Option<&RecordedLine>, rank: f64) -> Self {
        Self { kind, severity, place: place.cloned(), row: None, related: Vec::new(), rank }
    }

    pub fn code(&self) -> FindingCode {
        match self.kind {
            FindingKind::HotLine { .. } => FindingCode::HotLine,
            FindingKind::MemoryWait { .. } => FindingCode::MemoryWait,
            FindingKind::BarrierWait { .. } => FindingCode::BarrierWait,
            FindingKind::Access { kind, .. } | FindingKind::DerivedAccess { kind, .. } => FindingCode::Access(kind),
            FindingKind::RegisterSpill { .. } => FindingCode::RegisterSpill,
            FindingKind::CoarseLineInfo { .. } => FindingCode::CoarseLineInfo,
            FindingKind::NoLineInfo { .. } => FindingCode::NoLineInfo,
            FindingKind::UnbalancedScope { .. } => FindingCode::UnbalancedScope,
            FindingKind::PartialTrace(_) => FindingCode::PartialTrace,
            FindingKind::UnrepresentativeTrace(_) => FindingCode::UnrepresentativeTrace,
            FindingKind::StaleSource => FindingCode::StaleSource,
        }
    }

    fn on(self, row: RowIndex) -> Self {
        Self { row: Some(row), ..self }
    }

    /// Adds the other frames of a chain that runs through the finding's line.
    fn along(mut self, chain: &Chain) -> Self {
        let mut relation = Relation::Callee;
        for place in chain.places() {
            if Some(place) == self.place.as_ref() {
                relation = Relation::Caller;
            } else {
                self.related.push((relation, place.clone()));
            }
        }
        self
    }
}

pub type IsSystem<'a> = &'a dyn Fn(&FileName) -> bool;

/// Whether a cost is too small to be told from what the decoder or chance adds.
fn is_noise(timing: Timing<'_>, cost: Cycles, executions: u64) -> bool {
    match timing.code.unit {
        Unit::Cycles => cost.per(executions) < CYCLES_PER_EXECUTION,
        Unit::Samples => timing.kernel.cost.0 < SAMPLES,
    }
}
