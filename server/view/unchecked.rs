//! Why the captures of a kernel could not have shown a finding, so that its absence proves nothing.

use crate::gpu::Class;
use crate::profile::findings::FindingCode;
use crate::select::KernelProfile;
use crate::source::SourceStatus;
use crate::trace::Unit;

/// `None` when the finding would have been raised if it applied.
pub fn reason(profile: &KernelProfile, code: FindingCode) -> Option<&'static str> {
    let capture = &profile.costs;
    let kernel = capture.kernel();
    let is_sampled = capture.summary.unit == Unit::Samples;
    let is_raised = |code| profile.findings.iter().any(|found| found.finding.code() == code);
    if profile.can_tell(code) {
        return None;
    }
    if kernel.cost.0 == 0 && (code.is_about_cost() || code == FindingCode::NoLineInfo) {
        return Some("no instruction was traced");
    }
    if capture.is_distorted() && code.is_about_cost() && code != FindingCode::CoarseLineInfo {
        return Some("the only timing is of a build with address tracing");
    }
    if profile.unrepresentative.is_some() && code.is_about_cost() {
        return Some("its traced waves do not stand for it");
    }
    match code {
        FindingCode::UnrepresentativeTrace if is_sampled => Some("that takes a thread trace, and these are PC samples"),
        FindingCode::UnrepresentativeTrace if capture.is_distorted() => {
            Some("the only timing is of a build with address tracing")
        }
        FindingCode::UnrepresentativeTrace => {
            let duration = capture.duration();
            let has_both = duration.launched.is_some() && duration.traced.is_some();
            (!has_both && !is_raised(code)).then_some("the capture lacks its launches or its list of waves")
        }
        FindingCode::HotLine | FindingCode::CoarseLineInfo if is_raised(FindingCode::NoLineInfo) => {
            Some("most of its cost has no source line")
        }
        FindingCode::HotLine => is_raised(FindingCode::CoarseLineInfo).then_some("its line information is too coarse"),
        FindingCode::CoarseLineInfo => {
            (!capture.code().has_addresses).then_some("PC samples do not list all instructions")
        }
        FindingCode::MemoryWait | FindingCode::BarrierWait | FindingCode::Access(_) | FindingCode::PartialTrace
            if is_sampled =>
        {
            Some("that takes a thread trace, and these are PC samples")
        }
        FindingCode::MemoryWait | FindingCode::BarrierWait => Some("the capture has no wave files"),
        FindingCode::Access(_) => Some("the lane addresses or the GPU's rules are not known for every access"),
        FindingCode::RegisterSpill => {
            let mut rows = kernel.rows.iter().map(|&row| &capture.code().rows[row]);
            let may_spill = is_sampled || rows.any(|row| row.instruction.class == Class::Scratch && row.hits > 0);
            may_spill.then_some("its code object, which counts the spills, is missing")
        }
        FindingCode::UnbalancedScope => Some("the capture has no markers"),
        FindingCode::PartialTrace => {
            capture.loaded.trace.waves.is_empty().then_some("the capture does not list its waves")
        }
        FindingCode::NoLineInfo => None,
        FindingCode::StaleSource => {
            let own: Vec<_> = capture.sources.files.values().filter(|source| !source.is_system).collect();
            if own.is_empty() {
                Some("the capture names no source file")
            } else if own.iter().any(|source| source.local.is_none()) {
                Some("a source file was not found")
            } else if own
                .iter()
                .any(|source| matches!(source.status, SourceStatus::Unverified | SourceStatus::Outdated))
            {
                Some("the capture has no copy or checksum of a source file")
            } else {
                None
            }
        }
    }
}
