//! What to do about a bound: one step, and only one that is possible for this kernel.

use std::collections::BTreeMap;

use crate::analysis::addresses::derived::DerivedAccess;
use crate::analysis::addresses::model::{AccessIssueKind, LayoutChange, Pattern};
use crate::analysis::lines::cause::Cause;
use crate::analysis::schedule::drains::Drain;
use crate::analysis::schedule::late_load::LateLoad;
use crate::analysis::schedule::loops::Loop;
use crate::gpu::{Class, lds, throughput};
use crate::kernel::capture::KernelCapture;
use crate::trace::RowIndex;

/// A load that is this many passes ahead of its wait cannot move up within its pass.
const FULL_LEAD: f64 = 0.75;
/// The share of the CUs' time for a conflict's extra cycles, and of the kernel for an uncoalesced access with its waits.
const FLAW_SHARE: f64 = 0.1;
const LEAST_NARROW: usize = 4;

#[derive(Clone, Copy, Debug)]
pub enum Step {
    /// The one that goes with the rule.
    Usual,
    /// None is known to help.
    None,
    /// Cure an access that loads the limiter. It is not sure if it rests on a premise.
    Conflict {
        row: RowIndex,
        degree: Option<u32>,
        cure: Option<LayoutChange>,
        is_sure: bool,
    },
    Coalesce {
        row: RowIndex,
        is_sure: bool,
    },
    Widen,
    Remove(Drain),
    /// Spread the instructions of this kind.
    Spread(Cause),
    Load(LateLoad, LoadStep),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoadStep {
    /// Its address comes from this load.
    FetchIndex(RowIndex),
    /// Its address comes from its own previous result.
    Chained,
    /// All loads are issued before the first wait.
    UpFront,
    BeforeWait(RowIndex),
    Earlier,
    AddStage,
    SmallerStages,
    PrefetchDeeper,
}

/// The costliest access with an issue of this kind, if those on its line cost enough together.
pub fn cure(capture: &KernelCapture, kind: AccessIssueKind) -> Option<Step> {
    let (derived, timing) = (capture.derived()?, capture.timing());
    let weigh = |access: &DerivedAccess| {
        let flaw = access.flaw(timing.code, kind)?;
        let shares = timing.shares(&access.rows);
        let extra = flaw.excess().filter(|_| kind == AccessIssueKind::BankConflict);
        let share = extra.map_or(Some(shares.own + shares.caused), |extra| derived.cu_share(extra))?;
        let (row, is_sure) = (access.rows[0], flaw.premises.is_empty());
        let step = match kind {
            AccessIssueKind::BankConflict => {
                let degree = flaw.group.map(|group| group.totals.degree);
                Step::Conflict { row, degree, cure: access.exact().and_then(|it| Some(it.fix?.change)), is_sure }
            }
            _ => Step::Coalesce { row, is_sure },
        };
        Some((capture.code().rows[row].chain.outermost(), share, step))
    };
    let flawed: Vec<_> = derived.merged.iter().filter_map(weigh).collect();
    let &(line, _, step) = flawed.iter().max_by(|a, b| a.1.total_cmp(&b.1))?;
    let share: f64 = flawed.iter().filter(|other| other.0 == line).map(|other| other.1).sum();
    (share >= FLAW_SHARE).then_some(step)
}

/// Several narrow and contiguous accesses from one base make half of all the global ones.
pub fn widen(capture: &KernelCapture) -> Option<Step> {
    let (derived, code) = (capture.derived()?, capture.code());
    let mut all = 0.0;
    let mut sets: BTreeMap<_, usize> = BTreeMap::new();
    for &row in capture.kernel().rows.iter().filter(|&&row| code.rows[row].instruction.class == Class::Global) {
        let (instruction, hits) = (&code.rows[row].instruction, code.totals(row).hits);
        all += hits as f64;
        let is_narrow = instruction.memory.and_then(|memory| memory.width).is_some_and(|width| width <= 4);
        let pattern = derived.at(row).and_then(DerivedAccess::exact).map(|group| group.pattern);
        if is_narrow && matches!(pattern, Some(Pattern::Contiguous { .. })) {
            let base = instruction.address_operands().iter().find_map(|operand| operand.scalar());
            *sets.entry((instruction.mnemonic(), base, hits)).or_default() += 1;
        }
    }
    let large = sets.into_iter().filter(|&(_, size)| size >= LEAST_NARROW);
    let narrow: f64 = large.map(|((.., hits), size)| hits as f64 * size as f64).sum();
    (narrow > 0.0 && 2.0 * narrow >= all).then_some(Step::Widen)
}

/// For the costliest wait for a global load.
pub fn load(capture: &KernelCapture, wait: RowIndex) -> Option<Step> {
    let timing = capture.timing();
    let late = LateLoad::of(timing, wait)?;
    let loops = &timing.costs.loops;
    let shared = loops.all_around(wait).find(|&index| loops.all_around(late.load).any(|other| other == index));
    let found = shared.map(|index| &loops.all[index]);
    let step = match (found, late.index(timing, found)) {
        (Some(found), _) if late.lead(timing, found) >= FULL_LEAD => deeper(capture, found),
        (_, Some(index)) if index == late.load => LoadStep::Chained,
        (_, Some(index)) => LoadStep::FetchIndex(index),
        (Some(_), None) => LoadStep::Earlier,
        (None, None) => late.previous_wait(timing, None).map_or(LoadStep::UpFront, LoadStep::BeforeWait),
    };
    Some(Step::Load(late, step))
}

/// Whether LDS has room for what a workgroup loads straight into it in one more pass.
fn deeper(capture: &KernelCapture, found: &Loop) -> LoadStep {
    let (code, asked) = (capture.code(), capture.resources());
    let fills = found.rows.iter().filter(|&&row| code.rows[row].instruction.memory.is_some_and(|it| it.fills_lds));
    let bytes =
        |&row: &RowIndex| throughput::global_bytes(&code.rows[row].instruction) as f64 * code.totals(row).hits as f64;
    let per_wave = fills.map(bytes).sum::<f64>() / found.passes.max(1) as f64;
    let allocated = asked.lds_bytes.filter(|_| !asked.may_have_more_lds && per_wave > 0.0);
    match (allocated, super::workgroup_waves(capture), &code.families[..]) {
        (Some(allocated), Some(waves), &[family]) => {
            let fits = f64::from(allocated) + per_wave * waves as f64 <= lds::capacity(family) as f64;
            if fits { LoadStep::AddStage } else { LoadStep::SmallerStages }
        }
        _ => LoadStep::PrefetchDeeper,
    }
}
