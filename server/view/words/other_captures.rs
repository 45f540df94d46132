//! The captures of a kernel that are not shown, where the user should know of them.

use super::names;
use crate::gpu::Cycles;
use crate::kernel::profile::{KernelProfile, Peer};
use crate::select::PassedOver;
use crate::source::path;
use crate::text::format::{clip, count, grouped, mean, more};
use crate::trace::Unit;
use crate::view::View;

/// For a summary.
pub fn lines(view: View<'_>, profile: &KernelProfile) -> Vec<String> {
    [peers(profile), passed_over(view, profile)].into_iter().flatten().collect()
}

fn peers(profile: &KernelProfile) -> Option<String> {
    const MOST: usize = 16;
    let peers = &profile.peers;
    if peers.len() < 2 {
        return None;
    }
    let summary = &profile.costs.summary;
    let mut items = Vec::new();
    for peer in peers.iter().take(MOST) {
        let figure = match summary.unit {
            Unit::Cycles => mean(peer.cost.per(peer.waves.max(1))),
            Unit::Samples => grouped(peer.cost.0),
        };
        let shown = if peer.device == summary.device { " (shown)" } else { "" };
        items.push(format!("{figure} {}{shown}", place(peer)));
    }
    if peers.len() > MOST {
        items.push(format!("and {}", more(peers.len() - MOST, "capture")));
    }
    let is_one_process = peers.iter().all(|peer| peer.device.process == peers[0].device.process);
    let figures = match summary.unit {
        Unit::Cycles => "Cycles per wave".to_owned(),
        Unit::Samples => format!("{} in all", count(peers.iter().map(|peer| peer.cost).sum::<Cycles>().0, "sample")),
    };
    let kind = if is_one_process { "GPUs" } else { "GPUs or processes" };
    Some(format!("This run has it on {} {kind}. {figures}: {}.", peers.len(), items.join(", ")))
}

/// As the names of the files have it.
fn place(peer: &Peer) -> String {
    match peer.device.agent {
        Some(agent) => format!("on agent {agent}"),
        None => format!("in {}", clip(path::file_name(&peer.device.process), 60)),
    }
}

fn passed_over(view: View<'_>, profile: &KernelProfile) -> Option<String> {
    let (summary, why) = profile.passed_over.as_ref()?;
    let name = if summary.run.folder == profile.costs.summary.run.folder {
        names::pair(summary, &profile.costs.summary).0
    } else {
        names::folder(view, summary)
    };
    let why = match why {
        PassedOver::NoLines => "it has no lines in this file",
        PassedOver::Elsewhere => "it lies further from this file, and may be another project's",
    };
    Some(format!("The newer capture in {name} is not shown, since {why}. Pin it to see it."))
}
