//! What is worth acting on, with its evidence. `docs/numbers.md` gives users the thresholds.

use std::collections::BTreeMap;

use serde::Serialize;

use super::accesses::AccessIssueKind;
use super::accesses::recorded::RecordedAccesses;
use super::attribution::{Attribution, Attributions};
use super::cause::Cause;
use super::derived::{self, DerivedAccesses};
use super::scopes::KernelScopes;
use super::timing::{Shares, Tally, Timing, mean_distance};
use crate::gpu::Cycles;
use crate::markers::Damage;
use crate::source::{Chain, FileName, RecordedLine};
use crate::trace::{RowIndex, Unit};

const HOT_SHARE: f64 = 0.2;
const CAUSED_SHARE: f64 = 0.1;
/// Below this, other waves have hidden nearly all that matters.
const EXPOSED_SHARE: f64 = 0.05;
/// From this share of measured cost, a flaw is a warning.
const WARNING_SHARE: f64 = 0.1;
/// Without a measurement, from this many times the ideal's work.
const WARNING_FACTOR: f64 = 4.0;
/// Old decoders add up to 4 cycles of stall or idle to an instruction.
const CYCLES_PER_EXECUTION: f64 = 16.0;
/// A handful of samples prove nothing.
const SAMPLES: u64 = 20;
/// A kernel of fewer instructions can honestly be one statement.
const COARSE_INSTRUCTIONS: usize = 32;

/// In the order in which they explain a line's cost: the most specific first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FindingCode {
    Access(AccessIssueKind),
    RegisterSpill,
    CoarseLineInfo,
    MemoryWait,
    HotLine,
    UnbalancedScope,
    PartialTrace,
    NoLineInfo,
    StaleSource,
}

impl FindingCode {
    pub const ALL: [Self; 13] = [
        Self::HotLine,
        Self::MemoryWait,
        Self::Access(AccessIssueKind::Uncoalesced),
        Self::Access(AccessIssueKind::BankConflict),
        Self::Access(AccessIssueKind::Misaligned),
        Self::Access(AccessIssueKind::IdleLanes),
        Self::Access(AccessIssueKind::AtomicContention),
        Self::RegisterSpill,
        Self::UnbalancedScope,
        Self::PartialTrace,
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
            Self::HotLine => "hot-line",
            Self::UnbalancedScope => "unbalanced-scope",
            Self::PartialTrace => "partial-trace",
            Self::NoLineInfo => "no-line-info",
            Self::StaleSource => "stale-source",
        }
    }

    pub fn is_about_cost(self) -> bool {
        matches!(self, Self::Access(_) | Self::RegisterSpill | Self::CoarseLineInfo | Self::MemoryWait | Self::HotLine)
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
    /// `None` when no line of the user's is known.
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
    Exit,
}

#[derive(Clone, Debug)]
pub enum FindingKind {
    HotLine {
        cost: Cycles,
        cause: Cause,
    },
    MemoryWait {
        share: f64,
        hidden: f64,
        distance: u64,
        cause: Cause,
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
            FindingKind::Access { kind, .. } | FindingKind::DerivedAccess { kind, .. } => FindingCode::Access(kind),
            FindingKind::RegisterSpill { .. } => FindingCode::RegisterSpill,
            FindingKind::CoarseLineInfo { .. } => FindingCode::CoarseLineInfo,
            FindingKind::NoLineInfo { .. } => FindingCode::NoLineInfo,
            FindingKind::UnbalancedScope { .. } => FindingCode::UnbalancedScope,
            FindingKind::PartialTrace(_) => FindingCode::PartialTrace,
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

pub fn of_line_info(timing: Timing<'_>, attributions: &Attributions) -> Option<Finding> {
    let kernel = timing.kernel;
    let mapped = 1.0 - kernel.unattributed.share_of(kernel.cost - kernel.marker_cost);
    if mapped < 0.5 {
        return Some(Finding::new(FindingKind::NoLineInfo { mapped }, Severity::Information, None, 1.0));
    }
    // Sampled rows are not all of a kernel's instructions.
    let of: usize = kernel.chains.iter().map(|(_, rows)| rows.len()).sum();
    let (chain, rows) = kernel
        .chains
        .iter()
        .max_by_key(|(_, rows)| rows.len())
        .filter(|_| of >= COARSE_INSTRUCTIONS && timing.code.has_addresses)?;
    let attribution = attributions.of(rows[0]).filter(|_| rows.len() * 2 > of)?;
    let cost = rows.iter().map(|&row| timing.code.rows[row].cost()).sum();
    let place = Some(&attribution.place).filter(|_| !attribution.is_system);
    Some(
        Finding::new(
            FindingKind::CoarseLineInfo { instructions: rows.len(), of, cost },
            Severity::Information,
            place,
            kernel.share(cost),
        )
        .along(chain),
    )
}

pub fn of_costs(timing: Timing<'_>, attributions: &Attributions, is_system: IsSystem<'_>) -> Vec<Finding> {
    let own = || attributions.all.iter().filter(|attribution| !attribution.is_system);
    let mut findings = Vec::new();
    for attribution in own() {
        let tally = timing.tally(&attribution.rows);
        findings.extend(spill(timing, attribution));
        findings.extend(memory_wait(timing, attributions, attribution, &tally));
        findings.extend(hot_line(timing, attribution, &tally));
    }
    // A helper's line that is hot through many callers, none of them hot alone, answers for itself.
    let mut helpers: BTreeMap<&RecordedLine, Vec<RowIndex>> = BTreeMap::new();
    let is_flagged = |row| {
        attributions.of(row).is_some_and(|attribution| {
            findings.iter().any(|finding| finding.place.as_ref() == Some(&attribution.place))
        })
    };
    for (chain, rows) in timing.kernel.chains.iter().filter(|(_, rows)| !is_flagged(rows[0])) {
        if let Some(place) = chain.places().find(|place| !is_system(&place.file)) {
            helpers.entry(place).or_default().extend(rows);
        }
    }
    for (place, rows) in helpers {
        let attribution = Attribution { place: place.clone(), rows, is_system: false };
        let tally = timing.tally(&attribution.rows);
        findings.extend(
            memory_wait(timing, attributions, &attribution, &tally).or_else(|| hot_line(timing, &attribution, &tally)),
        );
    }
    findings
}

fn is_noise(timing: Timing<'_>, cost: Cycles, executions: u64) -> bool {
    match timing.code.unit {
        Unit::Cycles => cost.per(executions) < CYCLES_PER_EXECUTION,
        Unit::Samples => timing.kernel.cost.0 < SAMPLES,
    }
}

fn hot_line(timing: Timing<'_>, attribution: &Attribution, tally: &Tally) -> Option<Finding> {
    // No edit to a closing brace shortens the wave's end.
    let cost = tally.cost - tally.split.get(Cause::WaveEnd);
    let share = timing.kernel.share(cost);
    if share < HOT_SHARE || timing.exposed_share(tally) < EXPOSED_SHARE || is_noise(timing, cost, tally.executions) {
        return None;
    }
    let (cause, _) = tally.split.ranked().into_iter().find(|(cause, _)| *cause != Cause::WaveEnd)?;
    let finding = Finding::new(FindingKind::HotLine { cost, cause }, Severity::Hint, Some(&attribution.place), share);
    let costliest = attribution.rows.iter().copied().max_by_key(|&row| timing.code.rows[row].cost())?;
    Some(finding.on(costliest).along(&timing.code.rows[costliest].chain))
}

fn memory_wait(
    timing: Timing<'_>,
    attributions: &Attributions,
    attribution: &Attribution,
    tally: &Tally,
) -> Option<Finding> {
    let share = timing.covered_share(tally.caused);
    let waits = timing.retired_by(&attribution.rows).map(|link| link.count).max().unwrap_or(0);
    let exposed = timing.covered_share(tally.caused - tally.caused_hidden);
    if share < CAUSED_SHARE || exposed < EXPOSED_SHARE || is_noise(timing, tally.caused, waits) {
        return None;
    }
    let worst = attribution.rows.iter().copied().max_by_key(|&row| timing.caused(&[row]))?;
    let kind = FindingKind::MemoryWait {
        share,
        hidden: tally.caused_hidden.share_of(tally.caused),
        distance: mean_distance(timing.retired_by(&attribution.rows)),
        cause: Cause::waiting_for(&timing.code.rows[worst].instruction),
    };
    let mut finding = Finding::new(kind, Severity::Information, Some(&attribution.place), share).on(worst);
    let mut waiting: BTreeMap<&RecordedLine, Cycles> = BTreeMap::new();
    for link in timing.retired_by(&attribution.rows).filter(|link| link.charged.0 > 0) {
        if let Some(wait) = attributions.of(link.row) {
            *waiting.entry(&wait.place).or_default() += link.charged;
        }
    }
    let mut waiting: Vec<_> = waiting.into_iter().collect();
    waiting.sort_by_key(|&(_, cost)| std::cmp::Reverse(cost));
    finding.related.extend(waiting.into_iter().take(3).map(|(place, _)| (Relation::Wait, place.clone())));
    Some(finding.along(&timing.code.rows[worst].chain))
}

fn spill(timing: Timing<'_>, attribution: &Attribution) -> Option<Finding> {
    let metadata =
        timing.kernel.metadata.as_ref().filter(|metadata| metadata.vgpr_spills > 0 || metadata.sgpr_spills > 0)?;
    let is_scratch =
        |row: &RowIndex| timing.costs.causes[*row] == Cause::Scratch && timing.code.rows[*row].cost().0 > 0;
    let rows: Vec<RowIndex> = attribution.rows.iter().copied().filter(is_scratch).collect();
    let chain = &timing.code.rows[*rows.first()?].chain;
    let weight = Weight::of(timing, &rows);
    let share = weight.own + weight.caused;
    let severity = if weight.is_grave() { Severity::Warning } else { Severity::Information };
    let kind = FindingKind::RegisterSpill {
        instructions: rows.len(),
        vgprs: metadata.vgpr_spills,
        sgprs: metadata.sgpr_spills,
    };
    Some(Finding::new(kind, severity, Some(&attribution.place), share).on(rows[0]).along(chain))
}

/// `measured` weighs a line in a timing capture of the same source.
pub fn of_accesses(
    accesses: &RecordedAccesses,
    measured: &dyn Fn(&RecordedLine) -> Option<Weight>,
    is_system: IsSystem<'_>,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (index, group) in accesses.groups.iter().enumerate() {
        let place = group.place(is_system);
        let share = place.and_then(measured);
        for (flaw_index, flaw) in group.issues.iter().enumerate() {
            let is_grave = share.map_or(flaw.factor >= WARNING_FACTOR, Weight::is_grave);
            let severity = if is_grave && flaw.kind != AccessIssueKind::IdleLanes {
                Severity::Warning
            } else {
                Severity::Information
            };
            let kind = FindingKind::Access { kind: flaw.kind, group: index, flaw: flaw_index, share };
            let by_excess = flaw.excess as f64 / (flaw.excess as f64 + 1000.0);
            findings.push(
                Finding::new(kind, severity, place, share.map_or(by_excess, |share| share.own + share.caused))
                    .along(&group.chain),
            );
        }
    }
    findings
}

/// Weighs each line's derived issues by what they cost. `is_recorded` tells the lines for which recorded
/// addresses speak.
pub fn of_derived(
    derived: &DerivedAccesses,
    timing: Timing<'_>,
    attributions: &Attributions,
    is_recorded: &dyn Fn(RowIndex) -> bool,
) -> Vec<Finding> {
    // Where there is no line, each access stands alone.
    let mut sets: BTreeMap<(AccessIssueKind, Result<&RecordedLine, usize>), Vec<usize>> = BTreeMap::new();
    for (index, access) in derived.merged.iter().enumerate() {
        let Some(group) = access.exact().filter(|_| access.may_raise_findings() && !is_recorded(access.rows[0])) else {
            continue;
        };
        let place = attributions
            .of(access.rows[0])
            .filter(|attribution| !attribution.is_system)
            .map(|attribution| &attribution.place);
        for issue in &group.issues {
            sets.entry((issue.kind, place.ok_or(index))).or_default().push(index);
        }
    }
    let mut findings = Vec::new();
    for ((kind, place), set) in sets {
        let excess = |index: &usize| {
            let issues = derived.merged[*index].exact().into_iter().flat_map(|group| &group.issues);
            issues.filter(|issue| issue.kind == kind).map(|issue| issue.excess).sum::<u64>()
        };
        let Some(&worst) = set.iter().rev().max_by_key(|index| excess(index)) else { continue };
        let mut rows: Vec<RowIndex> =
            set.iter().flat_map(|&index| derived.merged[index].rows.iter().copied()).collect();
        rows.sort_unstable();
        let weight = Weight::of(timing, &rows);
        let (share, is_grave) = match kind {
            AccessIssueKind::BankConflict => {
                let share = derived.cu_share(set.iter().map(excess).sum()).unwrap_or(0.0);
                (share, share >= WARNING_SHARE)
            }
            _ => (weight.own + weight.caused, weight.is_grave() && kind != AccessIssueKind::IdleLanes),
        };
        if share >= derived::COSTLY_SHARE {
            let severity = if is_grave { Severity::Warning } else { Severity::Information };
            let row = derived.merged[worst].rows[0];
            let kind = FindingKind::DerivedAccess { kind, access: worst, instructions: rows.len(), share };
            findings.push(Finding::new(kind, severity, place.ok(), share).on(row).along(&timing.code.rows[row].chain));
        }
    }
    findings
}

pub fn of_scopes(scopes: &KernelScopes, is_system: IsSystem<'_>) -> Vec<Finding> {
    let mut open: BTreeMap<u32, Finding> = BTreeMap::new();
    for scope in scopes.stacks().iter().filter_map(|stack| stack.last()).filter(|scope| scope.unclosed > 0) {
        let kind = FindingKind::UnbalancedScope { name: scope.label.name.to_string(), unclosed: 0, entries: 0 };
        let place = scope.label.place().filter(|place| !is_system(&place.file));
        let finding =
            open.entry(scope.label.id).or_insert(Finding::new(kind, Severity::Information, place, scopes.share(scope)));
        finding.related = scope.label.sites.exits.iter().map(|exit| (Relation::Exit, exit.clone())).collect();
        if let FindingKind::UnbalancedScope { unclosed, entries, .. } = &mut finding.kind {
            *unclosed += scope.unclosed;
            *entries += scope.entries;
        }
    }
    open.into_values().collect()
}
