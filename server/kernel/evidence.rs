//! Which findings a kernel's captures could have shown, and why not the others. Gates and cures both ask here.

use std::collections::BTreeSet;

use super::capture::KernelCapture;
use super::profile::KernelProfile;
use crate::analysis::addresses::derived::{Blocker, DerivedAccess, Knowledge};
use crate::analysis::addresses::model::AccessIssueKind;
use crate::findings::FindingCode;
use crate::gpu::{AccessKind, Class, Direction, Space};
use crate::source::{AlignmentCache, RecordedLine, SourceStatus};
use crate::trace::{Row, Unit};

/// Why the absence of a finding proves nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    NoInstructions,
    Distorted,
    Unrepresentative,
    CutShort,
    DamagedFiles,
    Sampled,
    NoLaunches,
    NoWaveList,
    NoWaveFiles,
    NoLines,
    CoarseLines,
    UnknownLanes,
    SomeExecutions,
    PartlyReplayed,
    NoCodeObject,
    NoMarkers,
    NoSourceNamed,
    SourceNotFound,
    SourceUnverified,
}

/// The accesses for which recorded addresses speak, in the terms of the costs. The plugin can record LDS or global
/// memory alone, and one line can access both.
pub struct RecordedSites(BTreeSet<(Option<RecordedLine>, bool, Direction)>);

impl RecordedSites {
    fn key(place: Option<RecordedLine>, kind: AccessKind) -> (Option<RecordedLine>, bool, Direction) {
        (place, kind.space == Space::Lds, kind.direction)
    }

    pub fn cover(&self, row: &Row) -> bool {
        let key = |kind| Self::key(row.chain.outermost().cloned(), kind);
        row.instruction.memory.is_some_and(|memory| self.0.contains(&key(memory.kind())))
    }
}

impl KernelProfile {
    pub fn recorded_sites(&self, alignments: &AlignmentCache) -> RecordedSites {
        let mut sites = BTreeSet::new();
        if let Some(capture) = self.current(&self.accesses) {
            let groups = capture.recorded().into_iter().flat_map(|accesses| &accesses.groups);
            for group in groups.filter(|group| group.totals.judged > 0 && !group.is_sample()) {
                let follow = |place| capture.sources.translate(place, &self.costs.sources, alignments);
                sites.insert(RecordedSites::key(group.chain.outermost().and_then(follow), group.kind()));
            }
        }
        RecordedSites(sites)
    }

    /// The accesses that could have an issue of this kind, each with its first instruction.
    fn candidates(&self, kind: AccessIssueKind) -> impl Iterator<Item = (&DerivedAccess, &Row)> {
        let merged = self.costs.derived().into_iter().flat_map(|derived| &derived.merged);
        merged.map(|access| (access, &self.costs.code().rows[access.rows[0]])).filter(move |(access, row)| {
            let may_be_in_lds = matches!(access.lanes, Knowledge::Unknown(Blocker::Aperture(_)));
            row.instruction.memory.is_some_and(|memory| {
                kind.applies_to(memory.kind())
                    || (may_be_in_lds && kind.applies_to(AccessKind { space: Space::Lds, ..memory.kind() }))
            })
        })
    }

    fn has_recording_for(&self, kind: AccessIssueKind) -> bool {
        let recorded = self.current(&self.accesses).and_then(KernelCapture::recorded);
        let mut groups = recorded.into_iter().flat_map(|accesses| &accesses.groups);
        groups.any(|group| group.totals.judged > 0 && !group.is_sample() && kind.applies_to(group.kind()))
    }

    /// Whether the captures show that a line is free of something. An issue that is merely cheap, or that
    /// hides behind unknown lanes, is not gone.
    pub fn rules_out(&self, code: FindingCode, place: Option<&RecordedLine>, alignments: &AlignmentCache) -> bool {
        let FindingCode::Access(kind) = code else { return self.gap(code, alignments).is_none() };
        if self.unrepresentative.is_some() {
            return false;
        }
        if self.costs.derived().is_none() {
            return self.has_recording_for(kind);
        }
        let is_clean = |access: &DerivedAccess| match &access.lanes {
            Knowledge::Exact(group) => {
                group.totals.judged > 0
                    && !group.is_sample()
                    && !group.has(kind)
                    && (kind != AccessIssueKind::Misaligned || group.kind().space == Space::Lds)
            }
            Knowledge::Inactive => true,
            Knowledge::Runs(_) | Knowledge::Unknown(_) => false,
        };
        let is_there = |row: &Row| row.chain.places().any(|own| Some(own) == place);
        // An access that has left its line may have moved anywhere.
        let has_left = !self.candidates(kind).any(|(_, row)| is_there(row));
        let recorded = self.recorded_sites(alignments);
        self.candidates(kind)
            .filter(|(_, row)| has_left || is_there(row))
            .all(|(access, row)| recorded.cover(row) || (!self.costs.is_distorted() && is_clean(access)))
    }

    /// `None` when the finding would have been raised if it applied.
    pub fn gap(&self, code: FindingCode, alignments: &AlignmentCache) -> Option<Gap> {
        let capture = &self.costs;
        let is_sampled = capture.summary.unit == Unit::Samples;
        let has_costs = capture.kernel().cost.0 > 0;
        if code.is_about_cost() && self.unrepresentative.is_some() {
            return Some(Gap::Unrepresentative);
        }
        if code.is_about_cost() && capture.lacks_instructions() {
            return Some(Gap::CutShort);
        }
        match code {
            FindingCode::Access(kind) => self.access_gap(kind, alignments),
            FindingCode::UnbalancedScope => match self.current(&self.scopes).filter(|it| it.scopes().is_some()) {
                Some(marked) => damage(marked),
                None => Some(Gap::NoMarkers),
            },
            FindingCode::StaleSource => source_gap(capture),
            FindingCode::PartialTrace
            | FindingCode::UnrepresentativeTrace
            | FindingCode::MemoryWait
            | FindingCode::BarrierWait
            | FindingCode::CoarseLineInfo
                if is_sampled && (code != FindingCode::CoarseLineInfo || !capture.code().has_addresses) =>
            {
                Some(Gap::Sampled)
            }
            FindingCode::PartialTrace if capture.loaded.trace.waves.is_empty() => Some(Gap::NoWaveList),
            FindingCode::PartialTrace => damage(capture),
            _ if !has_costs => Some(Gap::NoInstructions),
            FindingCode::NoLineInfo => None,
            FindingCode::CoarseLineInfo => self.has_finding(FindingCode::NoLineInfo).then_some(Gap::NoLines),
            _ if capture.is_distorted() => Some(Gap::Distorted),
            FindingCode::UnrepresentativeTrace if capture.duration().traced.is_none() => Some(Gap::NoWaveList),
            FindingCode::UnrepresentativeTrace => capture.duration().launched.is_none().then_some(Gap::NoLaunches),
            FindingCode::HotLine if self.has_finding(FindingCode::NoLineInfo) => Some(Gap::NoLines),
            FindingCode::HotLine => self.has_finding(FindingCode::CoarseLineInfo).then_some(Gap::CoarseLines),
            FindingCode::MemoryWait | FindingCode::BarrierWait => {
                damage(capture).or(capture.timing().waits.is_none().then_some(Gap::NoWaveFiles))
            }
            FindingCode::RegisterSpill => {
                let mut rows = capture.kernel().rows.iter().filter(|&&row| capture.code().can_run(row));
                let may_spill =
                    is_sampled || rows.any(|&row| capture.code().rows[row].instruction.class == Class::Scratch);
                (may_spill && capture.kernel().metadata.is_none()).then_some(Gap::NoCodeObject)
            }
        }
    }

    /// Every access must be judged, by its recorded addresses or by its derived ones.
    fn access_gap(&self, kind: AccessIssueKind, alignments: &AlignmentCache) -> Option<Gap> {
        let capture = &self.costs;
        if let Some(gap) = damage(capture).or_else(|| damage(self.current(&self.accesses)?)) {
            return Some(gap);
        }
        let Some(derived) = capture.derived() else {
            let gap = match capture.summary.unit {
                Unit::Samples => Gap::Sampled,
                Unit::Cycles if capture.kernel().cost.0 == 0 => Gap::NoInstructions,
                Unit::Cycles => Gap::UnknownLanes,
            };
            return (!self.has_recording_for(kind)).then_some(gap);
        };
        let recorded = self.recorded_sites(alignments);
        let mut open = self.candidates(kind).filter(|(_, row)| !recorded.cover(row)).map(|(access, _)| access);
        if capture.is_distorted() {
            return open.next().map(|_| Gap::Distorted);
        }
        open.find_map(|access| {
            let Some(group) = access.exact().filter(|group| group.totals.judged > 0) else {
                return (!matches!(access.lanes, Knowledge::Inactive)).then_some(Gap::UnknownLanes);
            };
            if derived.cap.is_some() && access.replayed < access.executions {
                return Some(Gap::PartlyReplayed);
            }
            // Switching lanes off can leave gaps between the others, but cannot make them collide.
            let is_free_for_any_lanes = !group.has(kind)
                && group.kind().space != Space::Flat
                && !matches!(kind, AccessIssueKind::Uncoalesced | AccessIssueKind::IdleLanes);
            let is_conditional = access.flaw(capture.code(), kind).is_some_and(|flaw| !flaw.premises.is_empty());
            if group.is_sample() {
                Some(Gap::SomeExecutions)
            } else if is_free_for_any_lanes {
                None
            } else if is_conditional || !access.may_raise_findings() {
                Some(Gap::UnknownLanes)
            } else {
                (kind == AccessIssueKind::BankConflict && derived.cu_time.is_none()).then_some(Gap::NoWaveList)
            }
        })
    }
}

fn damage(capture: &KernelCapture) -> Option<Gap> {
    capture.has_damaged_streams().then_some(Gap::DamagedFiles)
}

fn source_gap(capture: &KernelCapture) -> Option<Gap> {
    let own: Vec<_> = capture.sources.files.values().filter(|source| !source.is_system).collect();
    if own.is_empty() {
        Some(Gap::NoSourceNamed)
    } else if own.iter().any(|source| source.local.is_none()) {
        Some(Gap::SourceNotFound)
    } else {
        let is_unverified = |status| matches!(status, SourceStatus::Unverified | SourceStatus::Outdated);
        own.iter().any(|source| is_unverified(source.status)).then_some(Gap::SourceUnverified)
    }
}
