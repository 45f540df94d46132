//! The words for a kernel's registers, its LDS, and how many of its waves share a SIMD.

use crate::gpu::occupancy::{Limit, Residency, Resources};
use crate::kernel::capture::KernelCapture;
use crate::text::format::{count, grouped};

/// `2 of 8 slots (VGPRs)`, where a resource is known to keep waves out.
pub fn figure(capture: &KernelCapture) -> Option<String> {
    let Residency { waves, slots, limit } = capture.residency()?;
    let limit = limit.filter(|&limit| limit != Limit::Slots)?;
    Some(format!("{waves} of {slots} slots ({})", limit_name(limit)))
}

/// What was seen, what the kernel asks for, and what that allows.
pub fn line(capture: &KernelCapture) -> Option<String> {
    let asked = capture.resources();
    let mut sentences = Vec::new();
    if let Some(peak) = capture.peak_waves() {
        sentences.push(format!("A SIMD held at most {} at a time.", count(peak.into(), "wave")));
    }
    match capture.launch() {
        Some(launch) if launch.varies => {
            sentences.push("Its dispatches differ in their workgroups or their LDS.".to_owned())
        }
        launch => {
            sentences.extend(launch.and_then(|it| it.size()).map(|size| format!("Workgroups of {size} threads.")))
        }
    }
    if let Some(vgprs) = asked.vgprs {
        sentences.push(requests(capture, &asked, vgprs));
        let is_open = |residency: &Residency| residency.limit.is_none() && capture.launch().is_some_and(|it| it.varies);
        sentences.extend(capture.residency().filter(|it| !is_open(it)).map(|residency| room(residency, &asked)));
    }
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

fn requests(capture: &KernelCapture, asked: &Resources, vgprs: u32) -> String {
    let mut parts = vec![count(vgprs.into(), "VGPR")];
    parts.extend(asked.sgprs.map(|sgprs| count(sgprs.into(), "SGPR")));
    match (asked.lds_bytes, asked.may_have_more_lds) {
        (Some(bytes), false) => parts.push(format!("{} B of LDS", grouped(bytes.into()))),
        (Some(bytes), true) => parts.push(format!("{} B of static LDS", grouped(bytes.into()))),
        (None, true) => parts.push("no static LDS".to_owned()),
        (None, false) => {}
    }
    let metadata = capture.kernel().metadata.as_ref();
    let spills = metadata.map_or(0, |metadata| u64::from(metadata.vgpr_spills) + u64::from(metadata.sgpr_spills));
    if spills > 0 {
        parts.push(count(spills, "spilled register"));
    }
    // The launch counts in blocks, and only the compiler knows how much of the last is used.
    parts.join(", ") + if metadata.is_some() { "." } else { ", as allocated." }
}

fn room(Residency { waves, slots, limit }: Residency, asked: &Resources) -> String {
    match limit {
        Some(Limit::Slots) => format!("All {slots} wave slots of a SIMD can be filled."),
        Some(limit) => format!("Up to {waves} of {slots} waves fit on a SIMD, limited by {}.", limit_name(limit)),
        None if asked.may_have_more_lds => {
            "How many waves fit depends on the launch's dynamic LDS, which the run's .att files record.".to_owned()
        }
        None => "How many waves fit depends on the workgroup's size, which the run's .att files record.".to_owned(),
    }
}

pub fn limit_name(limit: Limit) -> &'static str {
    match limit {
        Limit::Slots => "wave slots",
        Limit::Vgprs => "VGPRs",
        Limit::Sgprs => "SGPRs",
        Limit::Lds => "LDS",
        Limit::WorkgroupSize => "workgroup size",
    }
}
