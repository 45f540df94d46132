//! One kernel as it is shown: its chosen evidence, and what follows from joining that.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::choose::{Choice, Pick};
use super::documents::Documents;
use super::sources::{Sources, Trust};
use super::summary::{Loaded, Summary};
use super::{Detail, Entry};
use crate::capture::{Code, RowIndex};
use crate::capture::{Unit, sampling};
use crate::gpu::Space;
use crate::markers::Damage;
use crate::profile::accesses::AccessIssueKind;
use crate::profile::accesses::recorded::RecordedAccesses;
use crate::profile::costs::{Instrumentation, Kernel};
use crate::profile::derived::{DerivedAccess, DerivedAccesses, Knowledge};
use crate::profile::diff::{self, Diff, ScopeChange};
use crate::profile::findings::{self, Finding, FindingCode, IsSystem, Kind, Losses, Severity, Weight};
use crate::profile::scopes::KernelScopes;
use crate::profile::spots::{Callers, Spots};
use crate::profile::timing::Timing;
use crate::source::{Line, Place};

type CallersOf<'a, 'c> = &'a dyn Fn(&Evidence) -> &'c Callers<'c>;

/// One kernel in one loaded capture.
#[derive(Clone)]
pub struct Evidence {
    pub summary: Arc<Summary>,
    pub sources: Arc<Sources>,
    pub loaded: Arc<Loaded>,
    pub detail: Option<Arc<Detail>>,
    index: usize,
}

impl Evidence {
    pub fn new(entry: &Entry, kernel: usize) -> Option<Self> {
        let loaded = entry.loaded.clone().filter(|loaded| kernel < loaded.costs.kernels.len())?;
        Some(Self {
            summary: entry.summary.clone(),
            sources: entry.sources.clone(),
            loaded,
            detail: entry.detail.clone(),
            index: kernel,
        })
    }

    pub fn kernel(&self) -> &Kernel {
        &self.loaded.costs.kernels[self.index]
    }

    pub fn code(&self) -> &Code {
        &self.loaded.capture.code
    }

    pub fn timing(&self) -> Timing<'_> {
        let waits = self.detail.as_ref().and_then(|detail| detail.waits.as_ref());
        Timing::new(&self.loaded.capture.code, &self.loaded.costs, self.kernel(), waits)
    }

    pub fn scopes(&self) -> Option<&KernelScopes> {
        let scopes = &self.detail.as_ref()?.scopes;
        // Without launches, nothing names the markers' kernel.
        let only =
            || scopes.kernels.first().filter(|_| scopes.kernels.len() == 1 && self.loaded.costs.kernels.len() == 1);
        scopes.kernel(&self.kernel().symbol).or_else(only)
    }

    pub fn recorded(&self) -> Option<&RecordedAccesses> {
        self.detail.as_ref()?.accesses.kernels.get(&self.scopes()?.symbol)
    }

    /// `None` until the wave files are read, for PC samples, and for a kernel without traced instructions.
    pub fn derived(&self) -> Option<&DerivedAccesses> {
        self.detail.as_ref()?.derived.get(self.index).filter(|_| self.kernel().cost.0 > 0)
    }

    /// Address tracing adds hundreds of instructions to each access.
    pub fn is_distorted(&self) -> bool {
        self.kernel().instrumentation == Instrumentation::Addresses || self.recorded().is_some()
    }

    pub fn losses(&self) -> Losses {
        let mut losses = Losses { started: self.kernel().started, ended: self.kernel().waves, ..Losses::default() };
        let Some(detail) = &self.detail else { return losses };
        for (_, own) in
            detail.interruptions.iter().filter(|(symbol, _)| symbol.is_empty() || **symbol == self.kernel().symbol)
        {
            losses.packets += own.lost_packets;
            losses.unfinished += own.unfinished_waves;
        }
        losses.markers = match self.scopes() {
            _ if detail.scopes.kernels.len() < 2 => detail.scopes.damage,
            own => Damage {
                stray_words: detail.scopes.damage.stray_words,
                ..own.map(|own| own.damage).unwrap_or_default()
            },
        };
        losses
    }

    /// The kernel's first line.
    pub fn home(&self) -> Option<&Place> {
        self.kernel().home.as_ref().or_else(|| self.scopes()?.place.as_ref())
    }

    pub fn is_same_capture(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.loaded, &other.loaded)
    }
}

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
    /// The cycles a wave of each dispatch in the run.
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
    /// `None` until the capture with the costs is loaded.
    pub fn new<'c>(
        choice: &Choice,
        entries: &[Entry],
        callers: CallersOf<'_, 'c>,
        documents: &Documents,
    ) -> Option<Self> {
        let evidence = |pick: Option<Pick>| pick.and_then(|pick| Evidence::new(&entries[pick.entry], pick.kernel));
        let mut shown = Self::of(
            evidence(Some(choice.costs))?,
            evidence(choice.scopes),
            evidence(choice.accesses),
            callers,
            documents,
        );
        let per_wave = |pick: &Pick| {
            let kernel = &entries[pick.entry].summary.kernels[pick.kernel];
            kernel.cost.per(kernel.waves.max(1))
        };
        shown.dispatches = choice.dispatches.iter().map(per_wave).collect();
        shown.variant = choice.variant;
        shown.id += &choice.variant.map(|(variant, _)| format!(" #{variant}")).unwrap_or_default();
        if let Some(costs) = evidence(choice.baseline) {
            let baseline = Self::of(
                costs,
                evidence(choice.baseline_scopes),
                evidence(choice.baseline_accesses),
                callers,
                documents,
            );
            shown.compare(&baseline, documents);
        }
        Some(shown)
    }

    fn of<'c>(
        costs: Evidence,
        scopes: Option<Evidence>,
        accesses: Option<Evidence>,
        callers: CallersOf<'_, 'c>,
        documents: &Documents,
    ) -> Self {
        let spots = Spots::new(costs.kernel(), callers(&costs), &|file| costs.sources.is_system(file));
        let target = costs.summary.target.as_ref().map_or("", |target| target.name());
        let mut shown = Self {
            id: format!("{} {target}", costs.kernel().name).trim_end().to_owned(),
            variant: None,
            qualifier: None,
            dispatches: Vec::new(),
            findings: Vec::new(),
            comparison: None,
            run_rank: 0,
            is_superseded: false,
            costs,
            scopes,
            accesses,
            spots,
        };
        shown.findings = shown.find(documents);
        shown
    }

    /// Whether its name, mangled or not, holds some text.
    pub fn is_named(&self, part: &str) -> bool {
        self.costs.kernel().name.contains(part) || self.costs.kernel().symbol.contains(part)
    }

    /// Whether it stands for all the kernels of samples that name none.
    pub fn is_unnamed(&self) -> bool {
        self.costs.kernel().symbol == sampling::UNNAMED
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

    fn find(&self, documents: &Documents) -> Vec<Found> {
        let mut all: Vec<Found> = Vec::new();
        let mut add = |evidence: &Evidence, find: &dyn Fn(IsSystem<'_>) -> Vec<Finding>| {
            let findings = find(&|file| evidence.sources.is_system(file));
            all.extend(findings.into_iter().map(|finding| Found { finding, evidence: evidence.clone() }));
        };
        let timing = self.costs.timing();
        let line_info = findings::of_line_info(timing, &self.spots);
        add(&self.costs, &|is_system| {
            let is_coarse = line_info.as_ref().is_some_and(|finding| finding.code() == FindingCode::CoarseLineInfo);
            let mut findings =
                if self.costs.is_distorted() { Vec::new() } else { findings::of_costs(timing, &self.spots, is_system) };
            findings.retain(|finding| !is_coarse || finding.code() != FindingCode::HotLine);
            findings.into_iter().chain(line_info.clone()).collect()
        });
        if let Some((evidence, accesses)) =
            self.current(&self.accesses).and_then(|evidence| Some((evidence, evidence.recorded()?)))
        {
            let measured = |place: &Place| {
                let place = evidence.sources.translate(place, &self.costs.sources, documents);
                let line = timing.kernel.lines.get(&place.filter(|_| !self.costs.is_distorted())?)?;
                Some(Weight::of(timing, &line.rows))
            };
            add(evidence, &|is_system| findings::of_accesses(accesses, &measured, is_system));
        }
        if let Some(derived) = self.costs.derived().filter(|_| !self.costs.is_distorted()) {
            let recorded = self.recorded_lines(documents);
            let is_recorded =
                |row: RowIndex| timing.code.rows[row].chain.outermost().is_some_and(|place| recorded.contains(place));
            add(&self.costs, &|_| findings::of_derived(derived, timing, &self.spots, &is_recorded));
        }
        if let Some((evidence, scopes)) =
            self.current(&self.scopes).and_then(|evidence| Some((evidence, evidence.scopes()?)))
        {
            add(evidence, &|is_system| findings::of_scopes(scopes, is_system));
        }
        for evidence in self.evidence().into_iter().filter(|evidence| !self.is_before_edit(evidence)) {
            add(evidence, &|is_system| {
                let (losses, home) = (evidence.losses(), evidence.home().filter(|home| !is_system(&home.file)));
                let partial =
                    losses.any().then(|| Finding::new(Kind::PartialTrace(losses), Severity::Warning, home, 0.0));
                let stale = evidence
                    .sources
                    .files
                    .iter()
                    .filter(|(_, source)| source.trust == Trust::Stale && !source.is_system);
                let tops = stale.map(|(file, _)| Place { file: file.clone(), line: Line::FIRST });
                tops.map(|top| Finding::new(Kind::StaleSource, Severity::Warning, Some(&top), 1.0))
                    .chain(partial)
                    .collect()
            });
        }
        all.sort_by(|a, b| a.finding.severity.cmp(&b.finding.severity).then(b.finding.rank.total_cmp(&a.finding.rank)));
        all
    }

    /// The kernel's own lines for which addresses of the current text were recorded, in the terms of `costs`.
    pub fn recorded_lines(&self, documents: &Documents) -> BTreeSet<Place> {
        let Some(evidence) = self.current(&self.accesses) else { return BTreeSet::new() };
        let groups = evidence.recorded().into_iter().flat_map(|accesses| &accesses.groups);
        groups
            .filter_map(|group| evidence.sources.translate(group.chain.outermost()?, &self.costs.sources, documents))
            .collect()
    }

    /// The derived accesses that could have an issue of this kind: on a line, or else in the whole kernel.
    fn derived_candidates<'a>(
        &'a self,
        kind: AccessIssueKind,
        place: Option<&'a Place>,
    ) -> impl Iterator<Item = &'a DerivedAccess> {
        let code = &self.costs.loaded.capture.code;
        let merged =
            self.costs.derived().filter(|_| !self.costs.is_distorted()).into_iter().flat_map(|derived| &derived.merged);
        merged.filter(move |access| {
            let row = &code.rows[access.rows[0]];
            row.instruction.memory.is_some_and(|memory| kind.applies_to(memory.kind()))
                && place.is_none_or(|place| row.chain.places().any(|own| own == place))
        })
    }

    fn has_judged_recording(&self) -> bool {
        let recorded = self.current(&self.accesses).and_then(Evidence::recorded);
        recorded.is_some_and(|accesses| accesses.groups.iter().any(|group| group.totals.judged > 0))
    }

    /// Whether the evidence shows that a line is free of something. An issue that is merely cheap, or that
    /// hides behind unknown lanes, is not gone.
    fn rules_out(&self, code: FindingCode, place: Option<&Place>) -> bool {
        let FindingCode::Access(kind) = code else { return self.can_tell(code) };
        let is_clean = |access: &DerivedAccess| match &access.lanes {
            Knowledge::Exact(group) => {
                group.totals.judged > 0
                    && !group.has(kind)
                    && (kind != AccessIssueKind::Misaligned || group.kind().space == Space::Lds)
            }
            Knowledge::Inactive => true,
            Knowledge::Runs(_) | Knowledge::Unknown(_) => false,
        };
        // An access that has left its line may have moved anywhere.
        let place = place.filter(|&place| self.derived_candidates(kind, Some(place)).next().is_some());
        self.has_judged_recording()
            || (self.costs.derived().is_some()
                && !self.costs.is_distorted()
                && self.derived_candidates(kind, place).all(is_clean))
    }

    /// A finding's line in the terms of `costs`.
    fn place_of(&self, found: &Found, documents: &Documents) -> Option<Place> {
        found.evidence.sources.translate(found.finding.place.as_ref()?, &self.costs.sources, documents)
    }

    /// Whether the evidence is at hand on which such a finding rests.
    pub fn can_tell(&self, code: FindingCode) -> bool {
        match code {
            FindingCode::Access(kind) => {
                let is_judged = |access: &DerivedAccess| {
                    access.may_raise_findings() && access.exact().is_some_and(|group| group.totals.judged > 0)
                };
                let is_weighed =
                    |derived: &DerivedAccesses| kind != AccessIssueKind::BankConflict || derived.cu_time.is_some();
                let mut candidates = self.derived_candidates(kind, None).peekable();
                let has_none = candidates.peek().is_none();
                self.has_judged_recording()
                    || self
                        .costs
                        .derived()
                        .is_some_and(|derived| has_none || (is_weighed(derived) && candidates.all(is_judged)))
            }
            FindingCode::UnbalancedScope => {
                self.current(&self.scopes).is_some_and(|evidence| evidence.scopes().is_some())
            }
            FindingCode::MemoryWait => !self.costs.is_distorted() && self.costs.timing().waits.is_some(),
            FindingCode::RegisterSpill => !self.costs.is_distorted() && self.costs.kernel().metadata.is_some(),
            // A share rises when other lines get faster, so a hot line coming or going is no news.
            _ => false,
        }
    }

    /// Whether both were measured in a way that can be compared. Sample counts cannot: they follow the
    /// sampling interval and the length of the run.
    pub fn is_comparable(&self, other: &Self) -> bool {
        let kind = |shown: &Self| (shown.costs.summary.unit, shown.costs.kernel().cost.0 > 0);
        kind(self) == kind(other) && kind(self).0 == Unit::Cycles
    }

    pub fn compare(&mut self, baseline: &Self, documents: &Documents) {
        if !self.is_comparable(baseline) {
            return;
        }
        let follow = |place: &Place| baseline.costs.sources.translate(place, &self.costs.sources, documents);
        let key = |found: &Found| (found.finding.code(), self.place_of(found, documents));
        let is_gone = |found: &&Found| self.rules_out(found.finding.code(), self.place_of(found, documents).as_ref());
        let was_absent =
            |found: &Found| baseline.rules_out(found.finding.code(), baseline.place_of(found, documents).as_ref());
        let has = |findings: &[Found], wanted: &Found| findings.iter().any(|found| key(found) == key(wanted));

        let cured = baseline.findings.iter().filter(is_gone).filter(|found| !has(&self.findings, found));
        let mut cured: Vec<(Found, Option<Place>)> =
            cured.map(|found| (found.clone(), self.place_of(found, documents))).collect();
        let all = cured.clone();
        cured.retain(|(found, place)| {
            !all.iter().any(|(other, at)| at == place && other.finding.code().replaces(found.finding.code()))
        });
        let is_new = |(_, found): &(usize, &Found)| was_absent(found) && !has(&baseline.findings, found);

        let scopes = self.current(&self.scopes).zip(baseline.current(&baseline.scopes));
        let alike = |(new, old): &(&Evidence, &Evidence)| {
            !new.is_same_capture(old) && new.kernel().instrumentation == old.kernel().instrumentation
        };
        let scopes = scopes.filter(alike).and_then(|(new, old)| Some(diff::scopes(old.scopes()?, new.scopes()?)));
        let mut diff = Diff::new(baseline.costs.kernel(), self.costs.kernel(), &follow);
        // Without instructions, the lifetimes of the marked waves stand for the cost.
        if let Some((old, new)) =
            baseline.costs.scopes().zip(self.costs.scopes()).filter(|_| self.costs.kernel().cost.0 == 0)
        {
            diff.kernel = diff::Change { old: old.wave_time.per(old.waves), new: new.wave_time.per(new.waves) };
        }
        self.comparison = Some(Comparison {
            diff,
            scopes: scopes.unwrap_or_default(),
            appeared: self.findings.iter().enumerate().filter(is_new).map(|(index, _)| index).collect(),
            cured,
            baseline: baseline.costs.clone(),
        });
    }
}
