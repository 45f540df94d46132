//! Names an instruction by its line where that says something, and else by its address.

use crate::findings::FindingCode;
use crate::kernel::profile::KernelProfile;
use crate::source::{Chain, RecordedLine};
use crate::trace::RowIndex;

/// Whether a line holds so much of the kernel that it locates nothing, as a decorator's does.
pub fn is_coarse(profile: &KernelProfile, place: &RecordedLine) -> bool {
    profile
        .findings
        .iter()
        .any(|finding| finding.code == FindingCode::CoarseLineInfo && finding.place.as_ref() == Some(place))
}

pub fn line(profile: &KernelProfile, row: RowIndex) -> Option<&RecordedLine> {
    let attribution = profile.attributions.of(row).filter(|attribution| !attribution.is_system)?;
    Some(&attribution.place).filter(|place| !is_coarse(profile, place))
}

/// `0x2650`. An assembly file shows no addresses, so there it is `line 648`.
pub fn address(profile: &KernelProfile, row: RowIndex) -> String {
    match profile.costs.placement.in_assembly(row).and_then(Chain::outermost) {
        Some(place) => format!("line {}", place.line),
        None => format!("{:#x}", profile.costs.code().rows[row].vaddr.0),
    }
}

/// `gemm.hip:88`, or `0x2650`.
pub fn name(profile: &KernelProfile, row: RowIndex, name_line: &dyn Fn(&RecordedLine) -> String) -> String {
    line(profile, row).map_or_else(|| address(profile, row), name_line)
}
