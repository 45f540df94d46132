//! What is worth acting on. Each finding is a file with a [`Rule`]. `docs/numbers.md` gives users the thresholds.

mod accesses;
mod atomic_contention;
mod bank_conflict;
mod barrier_wait;
pub(crate) mod builds;
mod coarse_line_info;
pub(crate) mod gather;
mod hot_line;
mod idle_lanes;
mod memory_wait;
mod misaligned;
mod needless_wait;
mod no_line_info;
pub(crate) mod partial_trace;
mod register_spill;
mod stale_source;
mod unbalanced_scope;
mod uncoalesced;
pub(crate) mod unrepresentative_trace;
pub mod words;

use std::sync::Arc;

use serde::Serialize;

pub(crate) use self::accesses::Access;
use self::gather::Subject;
use self::words::Words;
use crate::analysis::lines::timing::{Shares, Timing};
use crate::gpu::Cycles;
use crate::kernel::capture::KernelCapture;
use crate::kernel::compare::cures::Transition;
use crate::kernel::evidence::Gap;
use crate::kernel::profile::KernelProfile;
use crate::source::{Chain, RecordedLine};
use crate::trace::{RowIndex, Unit};

macro_rules! codes {
    ($($code:ident = $precedence:literal in $file:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum FindingCode { $($code = $precedence,)* }

        impl FindingCode {
            pub const ALL: [Self; [$($precedence),*].len()] = [$(Self::$code),*];

            fn rule(self) -> &'static Rule {
                match self { $(Self::$code => &$file::RULE,)* }
            }
        }
    };
}

// In the manual's order. A lower number explains a line's cost more specifically, and its rule runs earlier.
codes! {
    HotLine = 100 in hot_line,
    MemoryWait = 80 in memory_wait,
    BarrierWait = 90 in barrier_wait,
    NeedlessWait = 65 in needless_wait,
    Uncoalesced = 20 in uncoalesced,
    BankConflict = 40 in bank_conflict,
    Misaligned = 30 in misaligned,
    IdleLanes = 50 in idle_lanes,
    AtomicContention = 10 in atomic_contention,
    RegisterSpill = 60 in register_spill,
    UnbalancedScope = 110 in unbalanced_scope,
    PartialTrace = 120 in partial_trace,
    UnrepresentativeTrace = 130 in unrepresentative_trace,
    NoLineInfo = 140 in no_line_info,
    CoarseLineInfo = 70 in coarse_line_info,
    StaleSource = 150 in stale_source,
}

/// Below this, other waves have hidden nearly all that matters.
const EXPOSED_SHARE: f64 = 0.05;
/// From this share of the kernel, the waiting that some instructions cause is a finding.
const CAUSED_SHARE: f64 = 0.1;
/// From this share of measured cost, a flaw is a warning.
const WARNING_SHARE: f64 = 0.1;
/// Old decoders add up to 4 cycles of stall or idle to an instruction.
const CYCLES_PER_EXECUTION: f64 = 16.0;
/// A handful of samples prove nothing.
const SAMPLES: u64 = 20;

struct Rule {
    name: &'static str,
    topic: Topic,
    find: fn(&Subject<'_>) -> Vec<Finding>,
    /// The first piece of evidence that the rule needs and the kernel lacks.
    gap: fn(&KernelProfile, FindingCode) -> Option<Gap>,
    /// Whether a finding's own cost fell, given its line afterwards. Without this it is never called cured.
    has_fallen: Option<HasFallen>,
}

type HasFallen = fn(&Transition<'_>, &Finding, Option<&RecordedLine>) -> bool;

enum Topic {
    /// A flaw in lane addresses. A line shows all that it has.
    Access(&'static accesses::Issue),
    /// Where the cycles go. A line shows only the most specific.
    Cost,
    Capture,
}

impl FindingCode {
    pub fn name(self) -> &'static str {
        self.rule().name
    }

    /// A hot line's hint says all that its finding does.
    pub fn is_on_by_default(self) -> bool {
        self != Self::HotLine
    }

    pub fn is_about_cost(self) -> bool {
        !matches!(self.rule().topic, Topic::Capture)
    }

    /// Whether this finding makes `other` redundant on the same line.
    pub fn replaces(self, other: Self) -> bool {
        self < other && matches!(other.rule().topic, Topic::Cost)
    }

    /// `None` when the finding would have been raised if it applied.
    pub(crate) fn gap(self, profile: &KernelProfile) -> Option<Gap> {
        if profile.is_build() {
            return builds::gap(profile, self);
        }
        profile.evidence.waves.filter(|_| self.is_about_cost()).or_else(|| (self.rule().gap)(profile, self))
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

#[derive(Clone)]
pub struct Finding {
    pub code: FindingCode,
    /// The capture in whose terms its places and rows are.
    pub capture: KernelCapture,
    pub severity: Severity,
    /// `None` when no line of the user's is known. The finding then sits on its instruction.
    pub place: Option<RecordedLine>,
    /// The instruction that it is most about.
    pub row: Option<RowIndex>,
    pub access: Option<Access>,
    /// Other lines, each with what happens there.
    pub related: Vec<(&'static str, RecordedLine)>,
    /// Its share of the kernel, where that was measured.
    pub weight: Option<f64>,
    /// Stands in for the weight in ordering findings of one severity.
    priority: f64,
    /// It is worded when it is shown, since edits move the lines that it names.
    message: Arc<dyn Fn(&Words<'_>) -> String + Send + Sync>,
}

impl Finding {
    fn new(
        code: FindingCode,
        capture: &KernelCapture,
        place: Option<&RecordedLine>,
        message: impl Fn(&Words<'_>) -> String + Send + Sync + 'static,
    ) -> Self {
        let (capture, place, message) = (capture.clone(), place.cloned(), Arc::new(message));
        let (severity, related) = (Severity::Information, Vec::new());
        Self { code, capture, severity, place, row: None, access: None, related, weight: None, priority: 0.0, message }
    }

    fn on(self, row: RowIndex) -> Self {
        let chain = self.capture.code().rows[row].chain.clone();
        Self { row: Some(row), ..self }.along(&chain)
    }

    /// Adds the other frames of a chain that runs through the finding's line.
    fn along(mut self, chain: &Chain) -> Self {
        let mut relation = "inlined from here";
        for place in chain.places() {
            if Some(place) == self.place.as_ref() {
                relation = "called from here";
            } else {
                self.related.push((relation, place.clone()));
            }
        }
        self
    }

    pub fn rank(&self) -> f64 {
        self.weight.unwrap_or(self.priority)
    }

    /// `name_line` names a line of the profile's costs as it is now.
    pub fn message(&self, profile: &KernelProfile, name_line: &dyn Fn(&RecordedLine) -> String) -> String {
        // "24% of kernels" would read as a count of kernels.
        let kernel = if profile.is_unnamed() { "the " } else { "" }.to_owned() + &words::labels::kernel(profile);
        (self.message)(&Words { profile, finding: self, kernel, name_line })
    }

    /// Whether the later captures could have shown it on `place`, and its own cost fell.
    pub fn is_cured(&self, transition: &Transition<'_>, place: Option<&RecordedLine>) -> bool {
        let rule = self.code.rule();
        let is_ruled_out = match rule.topic {
            Topic::Access(issue) => accesses::rules_out(transition.to, issue.kind, place),
            _ => self.code.gap(transition.to).is_none(),
        };
        is_ruled_out && rule.has_fallen.is_some_and(|has_fallen| has_fallen(transition, self, place))
    }
}

impl Severity {
    fn warning_if(is_grave: bool) -> Self {
        if is_grave { Self::Warning } else { Self::Information }
    }
}

/// A line's shares of its kernel in a timing capture.
#[derive(Clone, Copy)]
struct Weight {
    own: f64,
    /// In waits on other lines.
    caused: f64,
    /// The part of both that no other wave covered.
    exposed: f64,
}

impl Weight {
    /// `rows` is sorted.
    fn of(timing: Timing<'_>, rows: &[RowIndex]) -> Self {
        let tally = timing.tally(rows);
        let Shares { own, caused } = timing.shares(rows);
        Self { own, caused, exposed: timing.exposed_share(&tally) + caused * tally.exposed_part_of_caused() }
    }

    fn is_grave(self) -> bool {
        self.own + self.caused >= WARNING_SHARE && self.exposed >= EXPOSED_SHARE
    }
}

/// Whether a cost is too small to be told from what the decoder or chance adds.
fn is_noise(timing: Timing<'_>, cost: Cycles, executions: u64) -> bool {
    match timing.code.unit {
        Unit::Cycles => cost.per(executions) < CYCLES_PER_EXECUTION,
        Unit::Samples => timing.kernel.cost.0 < SAMPLES,
    }
}
