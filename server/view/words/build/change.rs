//! What a build has changed since the last one, or since the capture. Nothing here is called faster or better.

use super::{Fit, name, spills};
use crate::findings::{Finding, FindingCode};
use crate::kernel::capture::KernelCapture;
use crate::kernel::profile::KernelProfile;
use crate::source::RecordedLine;
use crate::text::format::grouped;
use crate::view::View;

/// One of a kernel's figures, where a build or a capture gives it exactly.
pub type Figure = fn(&KernelCapture) -> Option<u32>;

/// Each with its key in JSON, and its unit for one and for many.
pub const FIGURES: [(&str, Figure, &str, &str); 7] = [
    ("vgprs", vgprs, "VGPR", "VGPRs"),
    ("sgprs", |it| it.kernel().metadata.as_ref()?.sgprs, "SGPR", "SGPRs"),
    ("spills", spills, "spill", "spills"),
    ("lds_bytes", lds_bytes, "B of LDS", "B of LDS"),
    ("waves_per_simd", waves, "wave/SIMD", "waves/SIMD"),
    ("peak_live", |it| Some(it.live_registers()?.peak.count), "live VGPR at the peak", "live VGPRs at the peak"),
    ("loop_instructions", loop_instructions, "instruction in loops", "instructions in loops"),
];

/// A launch counts in blocks, so only the compiler's figure is compared.
pub fn vgprs(kernel: &KernelCapture) -> Option<u32> {
    kernel.kernel().metadata.as_ref()?.vgprs
}

fn lds_bytes(kernel: &KernelCapture) -> Option<u32> {
    let metadata = kernel.kernel().metadata.as_ref()?;
    match &metadata.triton {
        Some(triton) => Some(metadata.lds_bytes.unwrap_or(0).saturating_add(triton.lds_bytes)),
        // Nothing at all is no figure for a kernel whose LDS comes at launch.
        None => metadata.lds_bytes.filter(|&bytes| bytes > 0 || kernel.resources().lds_bytes == Some(0)),
    }
}

pub fn waves(kernel: &KernelCapture) -> Option<u32> {
    // A capture knows its launch, and a build may not.
    Fit::of(kernel).filter(|_| kernel.is_build()).map(|fit| fit.waves)
}

/// A capture knows only the loops that ran.
fn loop_instructions(kernel: &KernelCapture) -> Option<u32> {
    let outermost = kernel.timing().loops().filter(|(_, found)| found.parent.is_none());
    let is_known = kernel.is_build() && !kernel.kernel().rows.is_empty();
    is_known.then(|| outermost.map(|(_, found)| found.rows.len() as u32).sum())
}

/// Before and after, if they differ.
pub fn of(profile: &KernelProfile, figure: Figure) -> Option<(u32, u32)> {
    figure(&profile.build_change.as_ref()?.baseline).zip(figure(&profile.costs)).filter(|(old, new)| old != new)
}

/// ` (▲12)`, or nothing.
pub fn arrow(profile: &KernelProfile, figure: Figure) -> String {
    let arrow = |(old, new): (u32, u32)| {
        format!(" ({}{})", if new > old { '▲' } else { '▼' }, grouped(old.abs_diff(new).into()))
    };
    of(profile, figure).map(arrow).unwrap_or_default()
}

/// The findings that are gone and that the user's settings would have shown, with their lines as they are now.
pub fn gone<'a>(
    view: View<'a>,
    profile: &'a KernelProfile,
) -> impl Iterator<Item = &'a (Finding, Option<RecordedLine>)> {
    let all = profile.build_change.iter().flat_map(|change| &change.gone);
    all.filter(move |(found, _)| view.snapshot.settings.reports(found.code))
}

pub fn appeared<'a>(view: View<'a>, profile: &'a KernelProfile) -> impl Iterator<Item = &'a Finding> {
    let all = profile.build_change.iter().flat_map(|change| &change.appeared).map(|&index| &profile.findings[index]);
    all.filter(move |found| view.snapshot.settings.reports(found.code))
}

/// `conflict gone`. Spills have a figure of their own.
pub fn findings(view: View<'_>, profile: &KernelProfile) -> Vec<String> {
    let is_conflict = |found: &Finding| found.code == FindingCode::BankConflict;
    let gone = gone(view, profile).filter(|(found, _)| is_conflict(found)).count();
    let appeared = appeared(view, profile).filter(|found| is_conflict(found)).count();
    // "Conflict gone" would read as all of them.
    let remains = profile.findings.iter().filter(|found| is_conflict(found)).count() > appeared;
    let gone = match gone {
        0 => None,
        1 if !remains => Some("conflict gone".to_owned()),
        1 => Some("1 conflict gone".to_owned()),
        many => Some(format!("{many} conflicts gone")),
    };
    let appeared = match appeared {
        0 => None,
        1 => Some("new conflict".to_owned()),
        many => Some(format!("{many} new conflicts")),
    };
    gone.into_iter().chain(appeared).collect()
}

/// `conflict gone`, `12 more VGPRs`.
pub fn facts(view: View<'_>, profile: &KernelProfile) -> Vec<String> {
    let figure = |(_, figure, one, many): (&str, Figure, &str, &str)| {
        let (old, new) = of(profile, figure)?;
        let (by, way) = (old.abs_diff(new), if new > old { "more" } else { "fewer" });
        let unit = if by == 1 { one } else { many };
        Some(match unit.strip_prefix("B ") {
            Some(what) => format!("{} {way} bytes {what}", grouped(by.into())),
            None => format!("{} {way} {unit}", grouped(by.into())),
        })
    };
    findings(view, profile).into_iter().chain(FIGURES.into_iter().filter_map(figure)).collect()
}

pub fn line(view: View<'_>, profile: &KernelProfile) -> Option<String> {
    let baseline = &profile.build_change.as_ref()?.baseline;
    let since = match baseline {
        _ if !baseline.is_build() => "the capture".to_owned(),
        _ if baseline.is_retired => "the last build".to_owned(),
        _ => format!("the build {}", name(baseline)),
    };
    let facts = facts(view, profile);
    let is_same = baseline.kernel().fingerprint == profile.costs.kernel().fingerprint;
    match facts.is_empty() {
        true if is_same => None,
        true => Some(format!("Since {since}: other instructions, and no other change in these facts.")),
        false => Some(format!("Since {since}: {}.", facts.join(", "))),
    }
}
