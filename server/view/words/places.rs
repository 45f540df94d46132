//! Names an instruction by its line where that says something, and else by its address.

use crate::findings::FindingCode;
use crate::kernel::profile::KernelProfile;
use crate::source::RecordedLine;
use crate::trace::RowIndex;
use crate::view::View;
use crate::view::inline::assembly;

/// Whether a line holds so much of the kernel that it locates nothing, as a decorator's does.
pub fn is_coarse(profile: &KernelProfile, place: &RecordedLine) -> bool {
    let mut findings = profile.findings.iter().map(|found| &found.finding);
    findings.any(|finding| finding.code() == FindingCode::CoarseLineInfo && finding.place.as_ref() == Some(place))
}

pub fn line(profile: &KernelProfile, row: RowIndex) -> Option<&RecordedLine> {
    let attribution = profile.attributions.of(row).filter(|attribution| !attribution.is_system)?;
    Some(&attribution.place).filter(|place| !is_coarse(profile, place))
}

/// `0x2650`. An assembly file shows no addresses, so there it is `line 648`.
pub fn address(profile: &KernelProfile, row: RowIndex) -> String {
    match assembly::line_of(profile, row) {
        Some(place) => format!("line {}", place.line),
        None => format!("{:#x}", profile.costs.code().rows[row].vaddr.0),
    }
}

/// `gemm.hip:88`, or `0x2650`.
pub fn name(view: View<'_>, profile: &KernelProfile, row: RowIndex) -> String {
    match line(profile, row) {
        Some(place) => view.name(&profile.costs, place),
        None => address(profile, row),
    }
}
