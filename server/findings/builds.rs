//! The findings that a build can have. They state facts, and never a share of time.

use std::collections::BTreeMap;

use super::words::lanes::derived::Derived;
use super::words::{Words, advice, places, toolchain::Toolchain};
use super::{Access, Finding, FindingCode, Severity, Subject, accesses};
use crate::analysis::addresses::derived::COSTLY_WEIGHT;
use crate::analysis::addresses::model::AccessIssueKind::BankConflict;
use crate::gpu::Class;
use crate::kernel::capture::KernelCapture;
use crate::kernel::evidence::Gap;
use crate::kernel::profile::KernelProfile;
use crate::source::RecordedLine;
use crate::text::format::count;
use crate::trace::RowIndex;

pub(super) fn find(subject: &Subject<'_>) -> Vec<Finding> {
    match subject.code {
        FindingCode::BankConflict => conflicts(subject),
        FindingCode::RegisterSpill => spills(subject),
        FindingCode::NoLineInfo => no_lines(subject.costs).into_iter().collect(),
        _ => Vec::new(),
    }
}

/// `None` when the build would have had the finding if it applied.
pub(super) fn gap(profile: &KernelProfile, code: FindingCode) -> Option<Gap> {
    let kernel = profile.costs.kernel();
    let undisassembled = kernel.rows.is_empty().then_some(Gap::NotDisassembled);
    match code {
        FindingCode::BankConflict => {
            let derived = profile.costs.derived();
            let lacks_shape = derived.is_some_and(|it| it.failure.is_none() && it.workgroup.is_none());
            let unknown = (code.rule().gap)(profile, code).map(|gap| match gap {
                _ if lacks_shape => Gap::NoWorkgroup,
                Gap::SomeExecutions | Gap::PartlyReplayed => Gap::SomePasses,
                _ => Gap::LanesNotInCode,
            });
            undisassembled.or(kernel.makes_calls.then_some(Gap::Calls)).or(unknown)
        }
        FindingCode::RegisterSpill => {
            kernel.metadata.is_none().then_some(Gap::NoCodeObject).or(uncounted_spills(&profile.costs))
        }
        FindingCode::NoLineInfo => undisassembled,
        _ => Some(Gap::Build),
    }
}

/// Why there may be more spills than the compiler's count, which leaves out those of called functions.
pub fn uncounted_spills(build: &KernelCapture) -> Option<Gap> {
    let kernel = build.kernel();
    let gap = kernel.rows.is_empty().then_some(Gap::NotDisassembled).or(kernel.makes_calls.then_some(Gap::Calls));
    gap.filter(|_| kernel.metadata.as_ref().is_some_and(|it| it.has_scratch))
}

/// Whether a build, or the capture that it is compared with, shows that a line is free of a finding.
pub fn rules_out(profile: &KernelProfile, code: FindingCode, place: Option<&RecordedLine>) -> bool {
    let kernel = profile.costs.kernel();
    match code {
        FindingCode::BankConflict => {
            let is_there = |found: &Finding| found.code == code && (place.is_none() || found.place.as_ref() == place);
            profile.costs.derived().is_some()
                && !kernel.makes_calls
                && !profile.findings.iter().any(is_there)
                && accesses::rules_out(profile, BankConflict, place)
        }
        FindingCode::RegisterSpill => {
            kernel.metadata.as_ref().is_some_and(|it| (it.vgpr_spills, it.sgpr_spills) == (0, 0))
                && uncounted_spills(&profile.costs).is_none()
        }
        _ => false,
    }
}

/// The threshold is for the kernel's conflicts together, since unrolling spreads one over many lines.
fn conflicts(&Subject { code, profile, costs, .. }: &Subject<'_>) -> Vec<Finding> {
    let Some(derived) = profile.derived().filter(|it| it.conflict_weight() >= COSTLY_WEIGHT) else { return Vec::new() };
    // Where there is no line, each access stands alone.
    let mut sets: BTreeMap<_, Vec<(usize, f64)>> = BTreeMap::new();
    for (index, access) in derived.merged.iter().enumerate() {
        if let Some(flaw) = access.flaw(costs.code(), BankConflict).filter(|flaw| flaw.group.is_some()) {
            let key = (places::line(profile, access.rows[0]).ok_or(index), flaw.premises.is_empty());
            sets.entry(key).or_default().push((index, access.weight.unwrap_or(0.0)));
        }
    }
    let weigh = |set: &[(usize, f64)]| set.iter().map(|(_, weight)| weight).sum::<f64>();
    let heaviest = sets.values().map(|set| weigh(set)).fold(0.0, f64::max);
    let mut findings = Vec::new();
    for ((place, is_sure), set) in sets.iter().filter(|(_, set)| weigh(set) >= heaviest.min(COSTLY_WEIGHT) / 4.0) {
        let Some(&(worst, _)) = set.iter().rev().max_by(|a, b| a.1.total_cmp(&b.1)) else { continue };
        let rows = |index: usize| derived.merged[index].rows.len();
        let cure = |index: usize| derived.merged[index].exact()?.fix.map(|fix| fix.change);
        let is_looped = |index: usize| costs.loaded.line_costs.loops.around(derived.merged[index].rows[0]).is_some();
        let degree = |index: usize| Some(derived.merged[index].flaw(costs.code(), BankConflict)?.group?.totals.degree);
        // The sentence counts only those that it is true of.
        let claim = |index: usize| (degree(index), is_looped(index));
        let alike = || set.iter().map(|&(index, _)| index).filter(|&index| claim(index) == claim(worst));
        let all: usize = alike().map(rows).sum();
        let cured: usize = alike().filter(|&index| cure(index) == cure(worst)).map(rows).sum();
        let is_looped = is_looped(worst);
        let first = derived.merged[worst].rows[0];
        let finding = Finding::new(code, costs, place.ok(), move |words| {
            let flaw = describe(words, worst, (cured < all).then_some(cured));
            let what = words.instructions(first, all);
            format!(
                "{} From the build: {what}{}.",
                flaw.unwrap_or_default(),
                if is_looped { ", in a loop" } else { "" }
            )
        });
        findings.push(Finding {
            severity: Severity::warning_if(*is_sure),
            access: Some(Access::Derived { kind: BankConflict, access: worst }),
            priority: weigh(set),
            ..finding.on(first)
        });
    }
    findings
}

fn describe(words: &Words<'_>, access: usize, cured: Option<usize>) -> Option<String> {
    let (kernel, code) = (words.finding.capture.derived()?, words.finding.capture.code());
    let access = &kernel.merged[access];
    let line_of = |row| places::line(words.profile, row).map(words.name_line);
    Some(Derived { access, kernel, code }.message(&access.flaw(code, BankConflict)?, cured, &line_of))
}

/// The instructions that spill or reload. Without the compiler's word, a local array's accesses look the same.
pub fn spill_rows(build: &KernelCapture) -> Vec<RowIndex> {
    let (code, kernel) = (build.code(), build.kernel());
    let has_spills = kernel.metadata.as_ref().is_some_and(|it| it.vgpr_spills > 0 || it.sgpr_spills > 0);
    let is_spill = |row: &RowIndex| match &code.spills {
        Some(spills) => spills.contains(row),
        None => has_spills && code.rows[*row].instruction.class == Class::Scratch,
    };
    kernel.rows.iter().copied().filter(|&row| code.can_run(row)).filter(is_spill).collect()
}

/// One for the kernel, on the line with most of them in loops. Tags mark the other lines.
fn spills(&Subject { code, profile, costs, .. }: &Subject<'_>) -> Vec<Finding> {
    let Some(metadata) = &costs.kernel().metadata else { return Vec::new() };
    let rows = spill_rows(costs);
    // Registers that are spilled to other registers cost no memory access.
    if rows.is_empty() && (!costs.kernel().rows.is_empty() || metadata.vgpr_spills == 0) {
        return Vec::new();
    }
    let is_looped = |row: &&RowIndex| costs.loaded.line_costs.loops.around(**row).is_some();
    let mut lines: BTreeMap<Option<&RecordedLine>, Vec<RowIndex>> = BTreeMap::new();
    for &row in &rows {
        lines.entry(places::line(profile, row)).or_default().push(row);
    }
    let worst =
        lines.iter().max_by_key(|(place, rows)| (place.is_some(), rows.iter().filter(is_looped).count(), rows.len()));
    let (all, looped) = (rows.len() as u64, rows.iter().filter(is_looped).count());
    let spilled =
        format!("{} and {}", count(metadata.vgpr_spills.into(), "VGPR"), count(metadata.sgpr_spills.into(), "SGPR"));
    let place =
        worst.and_then(|(place, _)| *place).or(costs.users_home().filter(|_| costs.placement.assembly.is_none()));
    let finding = Finding::new(code, costs, place, move |words| {
        let instructions = match (all, looped) {
            (0, _) => String::new(),
            (_, 0) => format!(", in {} outside its loops", count(all, "scratch instruction")),
            _ => format!(", in {}, {looped} of them in loops", count(all, "scratch instruction")),
        };
        let cure = match Toolchain::of(&words.finding.capture) {
            Toolchain::Clang => "Keep fewer values live, or allow more registers with __launch_bounds__.",
            Toolchain::Triton => "Use smaller tiles, or allow more registers with a lower waves_per_eu.",
            _ => "Keep fewer values live, as with smaller tiles.",
        };
        format!("{} spills {spilled}{instructions}. {cure}", words.kernel)
    });
    let finding = Finding { severity: Severity::warning_if(looped > 0), priority: 1.0, ..finding };
    vec![match worst {
        Some((_, rows)) => finding.on(rows[0]),
        None => finding,
    }]
}

fn no_lines(build: &KernelCapture) -> Option<Finding> {
    // Assembly that a person wrote is its own source.
    let is_compiled = build.code().spills.is_some() || Toolchain::of(build) != Toolchain::Unknown;
    (is_compiled && !build.kernel().rows.is_empty() && build.placement.lines.is_empty()).then(|| {
        Finding::new(FindingCode::NoLineInfo, build, None, |words| {
            let remedy = advice::build_with_lines(Toolchain::of(&words.finding.capture));
            format!("There are no source lines for {}. {remedy}", words.kernel)
        })
    })
}
