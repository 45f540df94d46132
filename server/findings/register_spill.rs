//! Scratch accesses, unless the kernel's metadata says that none of them is a spill.

use super::words::{places, toolchain::Toolchain};
use super::{Finding, FindingCode, Rule, Severity, Subject, Topic, Weight};
use crate::analysis::lines::cause::Cause;
use crate::analysis::lines::timing::Timing;
use crate::kernel::evidence::Gap;
use crate::source::RecordedLine;
use crate::text::format::count;
use crate::trace::RowIndex;

pub(super) const RULE: Rule = Rule {
    name: "register-spill",
    topic: Topic::Cost,
    find: |subject| subject.sites(|_| Some(0)).iter().filter_map(|(place, rows)| at(subject, *place, rows)).collect(),
    gap: |profile, _| {
        // Samples need not have hit the scratch instructions.
        let may_hide_spills = profile.evidence.trace.is_some() && profile.costs.kernel().metadata.is_none();
        profile.evidence.timing.or(may_hide_spills.then_some(Gap::NoCodeObject))
    },
    has_fallen: Some(|transition, finding, place| {
        let now = scratch_share(transition.to.costs.timing(), transition.rows(place));
        transition.has_left_the_kernel(finding, now, |timing| scratch_share(timing, &timing.kernel.rows))
    }),
};

fn at(
    &Subject { costs, timing, .. }: &Subject<'_>,
    place: Option<&RecordedLine>,
    rows: &[RowIndex],
) -> Option<Finding> {
    let counted = timing.kernel.metadata.as_ref().map(|it| (it.vgpr_spills, it.sgpr_spills));
    // The compiler's count leaves out the functions that the kernel calls.
    let is_called = |row: RowIndex| timing.code.function_of(row).is_some_and(|it| it.symbol != timing.kernel.symbol);
    let may_spill = |row: &RowIndex| counted != Some((0, 0)) || (timing.kernel.makes_calls && is_called(*row));
    let spills = counted.filter(|&counted| counted != (0, 0));
    let is_scratch = |row: &RowIndex| timing.costs.causes[*row] == Cause::Scratch && timing.code.cost(*row).0 > 0;
    let rows: Vec<RowIndex> = rows.iter().copied().filter(is_scratch).filter(may_spill).collect();
    let (first, instructions) = (*rows.first()?, count(rows.len() as u64, "scratch instruction"));
    let finding = Finding::new(FindingCode::RegisterSpill, costs, place, move |words| {
        let at = match words.finding.place {
            None => format!(", the first at {}", places::address(words.profile, first)),
            Some(_) => " here".to_owned(),
        };
        let cure = match Toolchain::of(&words.finding.capture) {
            Toolchain::Clang => "Keep fewer values live, or allow more registers with __launch_bounds__.",
            Toolchain::Triton => "Use smaller tiles, or allow more registers with a lower waves_per_eu.",
            _ => "Keep fewer values live, as with smaller tiles.",
        };
        let what = match spills {
            Some((vgprs, sgprs)) => {
                format!("spills {} and {}", count(vgprs.into(), "VGPR"), count(sgprs.into(), "SGPR"))
            }
            None => "spills registers, or keeps private arrays in memory".to_owned(),
        };
        let arrays =
            if spills.is_none() { " An array stays in registers only if its indexes are constants." } else { "" };
        format!("{instructions}{at}: {} {what}. {cure}{arrays}", words.kernel)
    });
    let weight = Weight::of(timing, &rows);
    let severity = Severity::warning_if(weight.is_grave());
    Some(Finding { severity, weight: Some(weight.own + weight.caused), ..finding }.on(first))
}

/// Of the scratch instructions among `rows`, with the waiting that they cause.
fn scratch_share(timing: Timing<'_>, rows: &[RowIndex]) -> f64 {
    let mut scratch: Vec<RowIndex> = rows.iter().copied().filter(|&row| timing.cause(row) == Cause::Scratch).collect();
    scratch.sort_unstable();
    let weight = Weight::of(timing, &scratch);
    weight.own + weight.caused
}
