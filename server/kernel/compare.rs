//! What changed between a kernel and its baseline, as far as the two captures can tell.

pub mod cures;
pub mod diff;
mod loop_pairs;
pub(crate) mod schedules;
pub mod speed;
pub(crate) mod work;

use self::cures::Transition;
use self::diff::{Basis, Change, Diff};
use self::loop_pairs::Follow;
use self::work::DifferentWork;
use super::capture::KernelCapture;
use super::profile::{Comparison, KernelProfile, LineGap, Side};
use crate::analysis::launch::unrepresentative::Unrepresentative;
use crate::analysis::lines::cause::Cause;
use crate::findings::FindingCode;
use crate::gpu::Cycles;
use crate::source::{AlignmentCache, RecordedLine};

/// From this share of the cost on other lines, equal instructions have different line tables.
const MOVED_SHARE: f64 = 0.1;

/// `None` when the two were measured in ways that cannot be compared, and while either is loading.
pub fn compare(old: &KernelProfile, new: &KernelProfile, alignments: &AlignmentCache) -> Option<Comparison> {
    if !speed::are_comparable(&old.costs, &new.costs) {
        return None;
    }
    let measure = speed::measure(&old.costs, &new.costs);
    let mut comparison = Comparison {
        baseline: old.costs.clone(),
        baseline_unrepresentative: old.evidence.unrepresentative,
        baseline_dispatches: old.dispatch_captures.clone(),
        other_simds: speed::other_simds(&old.costs, &new.costs),
        diff: Diff { measure: measure.ok(), ..Diff::new(&old.costs.length(), &new.costs.length()) },
        doubt: measure.err(),
        line_gap: None,
        different_work: None,
        marked: compare_scopes(old, new),
        cured: Vec::new(),
        appeared: Vec::new(),
    };
    let signs = [old.evidence.unrepresentative, new.evidence.unrepresentative];
    if comparison.other_simds.is_some() || signs.into_iter().flatten().any(Unrepresentative::hides_the_kernel) {
        return Some(comparison);
    }
    if new.costs.kernel().cost.0 > 0 {
        add_parts(&mut comparison, old, new, alignments);
    }
    // What one kernel lacks is no cure of another, which still has it.
    if have_one_name(old, new) || old.costs.is_defined_with(&new.costs, alignments) {
        add_findings(&mut comparison, old, new, alignments);
    }
    Some(comparison)
}

impl Comparison {
    /// Both durations as time. Clocks differ from run to run, so it need not change as the cycles do.
    pub fn seconds(&self, new: &KernelCapture) -> Option<Change> {
        self.diff.measure.filter(|measure| measure.basis == Basis::Duration)?;
        Some(Change { old: self.baseline.seconds()?, new: new.seconds()? })
    }
}

fn have_one_name(old: &KernelProfile, new: &KernelProfile) -> bool {
    old.costs.kernel().name == new.costs.kernel().name
}

fn add_parts(comparison: &mut Comparison, old: &KernelProfile, new: &KernelProfile, alignments: &AlignmentCache) {
    let before = old.costs.timing();
    let after = new.costs.timing();
    comparison.different_work = DifferentWork::between(old.costs.work(), new.costs.work());
    comparison.diff.add_causes_and_opcodes(before, after);
    // Cycles that one capture does not record have neither come nor gone.
    if old.costs.code().has_idle != new.costs.code().has_idle {
        comparison.diff.causes.retain(|(cause, _)| !matches!(cause, Cause::Idle | Cause::WaveStart));
    }
    let follow = |place: &RecordedLine| old.costs.sources.translate(place, &new.costs.sources, alignments);
    comparison.diff.add_loops(before, after, &loop_pairs::pairs(&old.costs, &new.costs, &follow));
    comparison.line_gap = line_gap(old, new, &follow);
    if comparison.line_gap.is_none() {
        comparison.diff.add_lines(before.kernel, after.kernel, &follow);
    }
}

fn add_findings(comparison: &mut Comparison, old: &KernelProfile, new: &KernelProfile, alignments: &AlignmentCache) {
    let Some(measure) = comparison.diff.measure else { return };
    // Findings are matched by their lines, or by their kind where neither capture has any.
    let lack_lines = old.has_finding(FindingCode::NoLineInfo) && new.has_finding(FindingCode::NoLineInfo);
    if comparison.line_gap.is_some() && !lack_lines {
        return;
    }
    let forwards = Transition { from: old, to: new, cycles: measure.cycles, alignments };
    comparison.cured = forwards.gone().into_iter().map(|(index, now)| (old.findings[index].clone(), now)).collect();
    let backwards = Transition { from: new, to: old, cycles: measure.cycles.reversed(), alignments };
    comparison.appeared = backwards.gone().into_iter().map(|(index, _)| index).collect();
}

fn line_gap(old: &KernelProfile, new: &KernelProfile, follow: Follow<'_>) -> Option<LineGap> {
    for (profile, side) in [(new, Side::New), (old, Side::Old)] {
        if profile.has_finding(FindingCode::NoLineInfo) {
            return Some(LineGap::NoLines(side));
        }
    }
    let mut own = old.costs.placement.lines.keys().filter(|place| !old.costs.sources.is_system(&place.file)).peekable();
    if own.peek().is_some() && own.all(|place| follow(place).is_none()) {
        return Some(LineGap::NothingShared);
    }
    let is_absent = |home: &RecordedLine| old.costs.sources.counterpart(&home.file, &new.costs.sources).is_none();
    if !have_one_name(old, new) && old.costs.home().is_some_and(is_absent) {
        return Some(LineGap::OtherFile);
    }
    if has_other_line_table(&old.costs, &new.costs, follow) {
        return Some(LineGap::OtherLineTable);
    }
    match (old.has_finding(FindingCode::CoarseLineInfo), new.has_finding(FindingCode::CoarseLineInfo)) {
        (true, false) => Some(LineGap::Coarse(Side::Old)),
        (false, true) => Some(LineGap::Coarse(Side::New)),
        _ => None,
    }
}

fn has_other_line_table(old: &KernelCapture, new: &KernelCapture, follow: Follow<'_>) -> bool {
    let before = old.kernel();
    let after = new.kernel();
    if before.fingerprint != after.fingerprint || before.rows.len() != after.rows.len() {
        return false;
    }
    let mut moved = Cycles::ZERO;
    for (chain, rows) in &old.placement.chains {
        let expected = chain.innermost().and_then(follow);
        for position in rows.iter().filter_map(|row| before.rows.binary_search(row).ok()) {
            let row = &new.code().rows[after.rows[position]];
            if row.chain.innermost() != expected.as_ref() {
                moved += new.code().cost(after.rows[position]);
            }
        }
    }
    after.share(moved) >= MOVED_SHARE
}

fn compare_scopes(old: &KernelProfile, new: &KernelProfile) -> Option<Diff> {
    let before = old.current(&old.scopes)?;
    let after = new.current(&new.scopes)?;
    if before.is_same_capture(after) || before.kernel().instrumentation != after.kernel().instrumentation {
        return None;
    }
    let mut diff = Diff::new(&before.length(), &after.length());
    if [before, after].iter().any(|capture| capture.unrepresentative().is_some_and(Unrepresentative::did_no_work)) {
        diff.measure = None;
    }
    diff.add_scopes(before.scopes()?, after.scopes()?);
    Some(diff)
}
