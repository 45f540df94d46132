//! What a reader takes for one access: its copies merged, its issues found, and a fix looked for.
//! Recorded and derived addresses both end up in this form.

use std::cmp::Reverse;
use std::sync::Arc;

use super::fix::{self, LayoutFix};
use super::issue::{self, AccessIssue, AccessIssueKind};
use super::measure::{AccessModel, CostRule};
use super::pattern::Pattern;
use super::tally::{AccessTally, AccessTotals, Execution, GlobalFigures};
use crate::gpu::{AccessKind, Family, Grade, Target};
use crate::source::{Chain, FileName, RecordedLine};

const MOST_EXECUTIONS: usize = 6;

#[derive(Clone, Debug)]
pub struct AccessGroup {
    /// In the spelling of `code.json`.
    pub chain: Chain,
    pub target: Option<Target>,
    /// It is taken from the traced build.
    pub mnemonic: Option<String>,
    pub model: AccessModel,
    /// Which this is, from 1, of how many groups that share a chain and a kind.
    pub ordinal: (usize, usize),
    /// How many copies the compiler made, usually by unrolling.
    pub copies: usize,
    /// How many neighbouring sites were taken as one access. 1 for a site alone.
    pub combined: usize,
    /// The most common one.
    pub pattern: Pattern,
    pub totals: AccessTotals,
    /// Never empty. The one that best shows the first issue leads, and no two have the same addresses.
    pub executions: Vec<Arc<Execution>>,
    /// The most telling first.
    pub issues: Vec<AccessIssue>,
    pub fix: Option<LayoutFix>,
    /// A wave64 build for RDNA, of which only lanes 0 to 31 are recorded.
    pub half_recorded: bool,
    /// An atomic that one lane makes for the whole wave.
    pub elected: bool,
    /// `None` for recorded addresses.
    pub derivation: Option<Derivation>,
    /// For each frame, whether the traced accesses reach it through one caller only.
    pub sole_caller: Vec<bool>,
}

/// What limits the claims about derived addresses.
#[derive(Clone, Debug)]
pub struct Derivation {
    /// The GPUs that the code may have run on.
    pub families: Vec<Family>,
    /// It is false when those agree on the verdict but not on the counts, or on neither.
    pub has_figures: bool,
    /// It is false when the addresses count from an unknown base. Costs are then the least that any base gives.
    pub is_absolute: bool,
    /// A test with an unknown outcome may switch lanes off. All that can be active are taken to be.
    pub is_conditional: bool,
    /// Some executions were not replayed, and the sums are scaled up from the others.
    pub is_sample: bool,
    /// The executions are those of a walk through a build, so their number says nothing of a run.
    pub is_walked: bool,
    /// The lanes shown as inactive include some that lie past a buffer's end.
    pub has_dropped_lanes: bool,
    /// The first instruction's own figures, where it is judged together with its neighbours.
    pub alone: Option<GlobalFigures>,
}

impl AccessGroup {
    /// Merges the copies of one access, of which there is at least one. Call [`Self::judge`] next.
    pub fn new(chain: Chain, target: Option<&Target>, mnemonic: Option<&str>, copies: &[&AccessTally]) -> Self {
        let mut totals = AccessTotals::default();
        for copy in copies {
            totals.absorb(&copy.totals);
        }
        Self {
            chain,
            target: target.cloned(),
            mnemonic: mnemonic.map(str::to_owned),
            model: copies[0].model.clone(),
            ordinal: (1, 1),
            copies: copies.len(),
            combined: 1,
            pattern: totals.pattern().0,
            totals,
            executions: vec![copies[0].first.clone()],
            issues: Vec::new(),
            fix: None,
            half_recorded: false,
            elected: false,
            derivation: None,
            sole_caller: Vec::new(),
        }
    }

    /// Finds the issues, and picks the executions that show them.
    pub fn judge(&mut self, copies: &[&AccessTally]) {
        let is_conditional = self.derivation.as_ref().is_some_and(|derivation| derivation.is_conditional);
        let known = issue::Circumstances {
            lanes: self.lanes(),
            elected: self.elected,
            mask_is_uncertain: self.half_recorded || is_conditional,
        };
        self.issues = issue::find(&self.model, &self.totals, &known);
        let is_idle = self.issues.first().is_some_and(|issue| issue.kind == AccessIssueKind::IdleLanes);
        self.executions = shown(copies, is_idle);
    }

    /// Looks for a layout without the bank conflict, if there is one.
    pub fn find_fix(&mut self, copies: &[&AccessTally], layout: &fix::LdsLayout<'_>) {
        if self.has(AccessIssueKind::BankConflict) {
            self.fix = fix::find(self.pattern, copies, layout);
        }
    }

    pub fn kind(&self) -> AccessKind {
        self.model.kind
    }

    /// 32 or 64.
    pub fn lanes(&self) -> usize {
        self.executions[0].lanes.count()
    }

    pub fn has(&self, kind: AccessIssueKind) -> bool {
        self.issues.iter().any(|issue| issue.kind == kind)
    }

    /// Whether some executions or lanes were not seen. A sample can show an issue, but never its absence.
    pub fn is_sample(&self) -> bool {
        self.half_recorded || self.derivation.as_ref().is_some_and(|derivation| derivation.is_sample)
    }

    /// Of the weakest rule that the costs rest on. A dispute counts only where the models differ.
    pub fn grade(&self) -> Option<Grade> {
        let grade = match &self.model.rule {
            CostRule::Banks(rules) => match rules.iter().map(|rule| rule.grade).max()? {
                Grade::Disputed if !self.totals.disputed => Grade::Documented,
                grade if self.half_recorded || self.is_wave64_on_rdna() => grade.max(Grade::Inferred),
                grade => grade,
            },
            CostRule::Traffic(rule) => rule.grade,
            _ => return None,
        };
        (self.totals.judged > 0).then_some(grade)
    }

    fn is_wave64_on_rdna(&self) -> bool {
        let is_rdna = |family: &Family| matches!(family, Family::Gfx103 | Family::Gfx11 | Family::Gfx12);
        self.lanes() == 64 && self.derivation.as_ref().is_some_and(|derivation| derivation.families.iter().any(is_rdna))
    }

    /// The line that a finding sits on. That is the kernel's own line, since a helper may be fine
    /// for callers that this capture never saw, unless the helper is in the same file and has no
    /// other caller. `None` when every frame is in a system header.
    pub fn place(&self, is_system: &dyn Fn(&FileName) -> bool) -> Option<&RecordedLine> {
        let frames = self.chain.frames().iter().enumerate().rev();
        let mut own =
            frames.filter_map(|(depth, frame)| Some((depth, frame.as_ref().filter(|at| !is_system(&at.file))?)));
        let (_, outermost) = own.next()?;
        let private = |(depth, place): &(usize, &RecordedLine)| {
            place.file == outermost.file && self.sole_caller.get(*depth) == Some(&true)
        };
        Some(own.take_while(private).last().map_or(outermost, |(_, place)| place))
    }
}

fn shown(tallies: &[&AccessTally], idle: bool) -> Vec<Arc<Execution>> {
    let worst = tallies.iter().map(|tally| &tally.worst).min_by_key(|worst| Reverse(worst.badness()));
    let emptiest =
        tallies.iter().map(|tally| &tally.emptiest).min_by_key(|emptiest| emptiest.lanes.mask().count_ones());
    let first = [emptiest.filter(|_| idle), worst, Some(&tallies[0].first)].into_iter().flatten();
    let mut shown: Vec<Arc<Execution>> = Vec::new();
    for execution in first.chain(tallies.iter().flat_map(|tally| tally.kept())) {
        if shown.len() < MOST_EXECUTIONS && shown.iter().all(|other| other.lanes != execution.lanes) {
            shown.push(execution.clone());
        }
    }
    shown
}
