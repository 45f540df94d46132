//! A line of a build: its flaws and lanes as for a capture, then its registers and its loop.

use super::draft::{Draft, Need, Section};
use super::{accesses, other_flaws};
use crate::findings::builds;
use crate::kernel::profile::KernelProfile;
use crate::source::LiveLine;
use crate::text::format::count;
use crate::text::page::{Span, spans};
use crate::trace::RowIndex;
use crate::view::View;
use crate::view::words::{age, build, labels, loops};

pub fn write(draft: &mut Draft, view: View<'_>, profile: &KernelProfile, at: &LiveLine) {
    let origin = view.origin(&profile.costs, at);
    let rows = origin.rows(&profile.costs);
    if origin.is_edited {
        draft.lead(Need::Must, spans![Span::Strong("Out of date:".into()), " this line was edited after the build."]);
    }
    for (found, now) in build::change::gone(view, profile) {
        if now.as_ref().is_some_and(|place| origin.places.contains(place)) {
            draft.lead(
                Need::Must,
                spans![format!("The {} is gone in this build.", found.code.name().replace('-', " "))],
            );
        }
    }
    let mut facts = vec![format!("{} of {}", count(rows.len() as u64, "instruction"), labels::kernel(profile))];
    facts.extend(live_registers(profile, &rows));
    let spills = builds::spill_rows(&profile.costs).into_iter().filter(|row| rows.binary_search(row).is_ok()).count();
    facts.extend(
        (spills > 0).then(|| count(spills as u64, "spill") + if spills > 1 { " and reloads" } else { " or reload" }),
    );
    draft.lead(Need::Must, spans![facts.join(" · ")]);
    accesses::write(draft, view, profile, at, &origin);
    other_flaws(draft, view, profile, &origin);
    for (found, mix) in build::loops(profile) {
        if loops::line(profile, found).is_some_and(|place| origin.places.contains(place)) {
            draft.lead(Need::High, spans![Span::Strong("Loop:".into()), format!(" {}.", build::mix(&mix))]);
        }
    }
    draft.add(Section::Lead, Need::High, peak(view, profile, &rows));
    let summary = &profile.costs.summary;
    let target = summary.target.as_ref().map(|target| format!(" · {target}")).unwrap_or_default();
    let facts = format!(" · build{target} · {}", age(summary.modified));
    draft.add(Section::Origin, Need::Must, [spans![Span::Code(build::name(&profile.costs)), facts]]);
}

/// The same registers for a line of a capture, where they take only room that is left.
pub fn write_registers(draft: &mut Draft, view: View<'_>, profile: &KernelProfile, rows: &[RowIndex]) {
    match peak(view, profile, rows) {
        Some(peak) => draft.fact(Need::Medium, peak),
        None => draft.add(Section::Facts, Need::Low, live_registers(profile, rows).map(|it| spans![it + "."])),
    }
}

fn live_registers(profile: &KernelProfile, rows: &[RowIndex]) -> Option<String> {
    Some(count(profile.costs.live_registers()?.highest(rows).filter(|&live| live > 0)?.into(), "live VGPR"))
}

/// Who holds the registers, if they peak among these sorted rows.
fn peak(view: View<'_>, profile: &KernelProfile, rows: &[RowIndex]) -> Option<Vec<Span>> {
    rows.binary_search(&profile.costs.live_registers()?.peak.row).ok()?;
    Some(spans![build::registers(view, profile)?])
}
