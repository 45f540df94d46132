//! The hover: why a line costs what it does, then any flaw with its cure, then as much evidence as fits.

mod accesses;
mod build;
mod cost;
mod draft;
mod scopes;

use self::draft::{Draft, Need, Section};
use super::{assembly, hints};
use crate::findings::{Finding, FindingCode};
use crate::kernel::capture::KernelCapture;
use crate::kernel::profile::KernelProfile;
use crate::source::{FileName, LiveLine, SourceStatus, path};
use crate::text::format::{count, more, percent};
use crate::text::page::{Page, Span, listed, spans};
use crate::trace::Unit;
use crate::view::live::RecordedOrigin;
use crate::view::reports::summary;
use crate::view::words::{advice, age, change, labels, loops};
use crate::view::{View, on_line};

const MOST_OTHER_KERNELS: usize = 3;

/// The first block is the lead, after which an editor puts its links. `is_on_hint` adds the meanings of the hint's
/// tags. `None` where there is nothing to say, so that other servers' hovers stand alone.
pub fn hover(view: View<'_>, at: &LiveLine, is_on_hint: bool) -> Option<Page> {
    let kernels = super::build::kernels_at(view, at);
    let home = view.kernels_in(&at.path).find(|profile| {
        summary::home(profile).is_some_and(|(capture, home)| view.line_in(capture, &home, &at.path) == Some(at.line))
    });
    let mut draft = Draft::new(kernels.first().copied().or(home).and_then(|it| own_file(view, &it.costs, at)));
    for refusal in assembly::refusals(view, &at.path).into_iter().filter(|refusal| refusal.start == at.line) {
        draft.lead(Need::Must, spans![refusal.message]);
    }
    match kernels.split_first() {
        Some((profile, others)) => {
            line(&mut draft, view, profile, at, is_on_hint);
            other_kernels(&mut draft, view, others, at);
        }
        None => draft.add(Section::Lead, Need::Must, unplaceable(view, at).map(|why| spans![why])),
    }
    if let Some(profile) = home {
        kernel(&mut draft, view, profile, kernels.first().is_some_and(|first| !first.is_build()));
    }
    draft.finish()
}

/// The name of the hovered file, unless the capture has another of that name.
fn own_file(view: View<'_>, capture: &KernelCapture, at: &LiveLine) -> Option<String> {
    let here = view.sources_at(capture, &at.path);
    let name = path::file_name(here.first()?.0);
    let is_namesake = |file: &FileName| path::file_name(file) == name && here.iter().all(|(own, _)| *own != file);
    (!capture.sources.files.keys().any(is_namesake)).then(|| name.to_owned())
}

/// The kernel's summary, on the line that names it. A cost of the line's own goes first.
fn kernel(draft: &mut Draft, view: View<'_>, profile: &KernelProfile, has_cost: bool) {
    let mut lines = summary::lines(view, profile).into_iter().map(|line| spans![line]);
    let opening = [vec![Span::Code(summary::title(profile))]].into_iter().chain(lines.next());
    if has_cost {
        return draft.add(Section::Facts, Need::Medium, opening);
    }
    for line in opening {
        draft.lead(Need::Must, line);
    }
    for line in lines {
        draft.fact(Need::Medium, line);
    }
}

fn line(draft: &mut Draft, view: View<'_>, profile: &KernelProfile, at: &LiveLine, is_on_hint: bool) {
    if profile.is_build() {
        return build::write(draft, view, profile, at);
    }
    let origin = view.origin(&profile.costs, at);
    let has_cost = origin.total(&profile.costs).0 > 0;
    if origin.is_edited {
        draft.lead(Need::Must, spans![Span::Strong("Out of date:".into()), " this line was edited after the capture."]);
    }
    // On a barrier, its cost says more than the point that the compiler put there.
    let is_asked_for = |capture| on_line::markers_at(view, capture, at).iter().any(on_line::Marker::is_users);
    let markers_lead = profile.scopes.as_ref().is_some_and(is_asked_for);
    if markers_lead {
        scopes::write(draft, Section::Lead, view, profile, at);
    }
    let tags = if has_cost && !origin.is_edited { hints::tags_at(view, profile, at) } else { Vec::new() };
    cost::write(draft, view, profile, &origin, &tags);
    if profile.evidence.is_distorted && has_cost {
        draft.lead(Need::High, spans![advice::DISTORTED]);
    }
    let cured = profile.comparison.iter().flat_map(|comparison| change::cured(view, comparison));
    for (found, _) in cured.filter(|(_, place)| place.as_ref().is_some_and(|place| origin.places.contains(place))) {
        let gone = format!(" the baseline's {} is gone.", found.code.name());
        draft.lead(Need::Must, spans![Span::Strong("Cured:".into()), gone]);
    }
    accesses::write(draft, view, profile, at, &origin);
    other_flaws(draft, view, profile, &origin);
    loops_at(draft, view, profile, &origin);
    build::write_registers(draft, view, profile, &origin.rows(&profile.costs));
    if !markers_lead {
        scopes::write(draft, Section::Facts, view, profile, at);
    }
    for tag in tags.into_iter().filter(|tag| is_on_hint && !tag.is_plain) {
        draft.fact(Need::Must, spans![Span::Code(tag.text), format!(": {}.", tag.meaning)]);
    }
    // A marker call alone has said where its figures are from.
    let is_named = |capture: &KernelCapture| {
        !capture.is_same_capture(&profile.costs) && !on_line::markers_at(view, capture, at).is_empty()
    };
    if has_cost || !profile.scopes.as_ref().is_some_and(is_named) {
        provenance(draft, view, profile, at);
    }
}

fn loops_at(draft: &mut Draft, view: View<'_>, profile: &KernelProfile, origin: &RecordedOrigin) {
    for figures in loops::shown(view, profile) {
        if loops::line(profile, figures.found).is_some_and(|place| origin.places.contains(place)) {
            let share = format!(" {} of the kernel, with all that it holds.", percent(figures.share));
            let sentences = loops::sentences(profile, &figures).into_iter().map(|line| spans![line]);
            let opening = spans![Span::Strong("Loop:".into()), share];
            draft.add(Section::Lead, Need::High, [opening].into_iter().chain(sentences));
        }
    }
}

/// The findings that neither the cost nor the lanes have told, such as a spill.
fn other_flaws(draft: &mut Draft, view: View<'_>, profile: &KernelProfile, origin: &RecordedOrigin) {
    use FindingCode::{BarrierWait, CoarseLineInfo, HotLine, MemoryWait};
    let is_flaw = |found: &&Finding| {
        let is_told =
            found.access.is_some() || matches!(found.code, HotLine | MemoryWait | BarrierWait | CoarseLineInfo);
        found.code.is_about_cost() && !is_told && view.snapshot.settings.reports(found.code)
    };
    for found in profile.findings.iter().filter(is_flaw) {
        let place = found.place.as_ref().or_else(|| assembly::line_of(profile, found.row?));
        if place.is_some_and(|place| origin.places.contains(place)) {
            draft.lead(Need::Must, spans![found.message(profile, &|place| view.name(&profile.costs, place))]);
        }
    }
}

fn other_kernels(draft: &mut Draft, view: View<'_>, others: &[&KernelProfile], at: &LiveLine) {
    let other = |profile: &&KernelProfile| {
        let share = profile.costs.kernel().share(view.origin(&profile.costs, at).total(&profile.costs));
        let flaw = accesses::worst_tag(view, profile, at).map(|tag| format!(" ({tag})")).unwrap_or_default();
        let flaw = if profile.is_rebuilt { " in its capture (out of date)".to_owned() } else { flaw };
        let part = if profile.is_build() { "in a build of ".to_owned() } else { format!("{} of ", percent(share)) };
        spans![part, Span::Code(labels::kernel(profile)), flaw]
    };
    let rest = others.len().saturating_sub(MOST_OTHER_KERNELS);
    let end = if rest > 0 { format!(", and in {}.", more(rest, "kernel")) } else { ".".to_owned() };
    if !others.is_empty() {
        let shares = listed(others.iter().take(MOST_OTHER_KERNELS).map(other));
        draft.add(Section::Origin, Need::High, [[spans!["Also "], shares, spans![end]].concat()]);
    }
}

/// Explains the absence of a number where one would have been.
fn unplaceable(view: View<'_>, at: &LiveLine) -> Option<&'static str> {
    view.kernels_in(&at.path).filter(|profile| !profile.is_build()).find_map(|profile| {
        view.sources_at(&profile.costs, &at.path).into_iter().find_map(|(file, source)| {
            let was_traced =
                profile.costs.placement.lines.keys().any(|place| place.file == *file && place.line == at.line);
            view.unplaceable(source, &at.path).filter(|_| was_traced)
        })
    })
}

fn provenance(draft: &mut Draft, view: View<'_>, profile: &KernelProfile, at: &LiveLine) {
    let summary = &profile.costs.summary;
    let waves = (summary.unit == Unit::Cycles).then(|| count(profile.costs.kernel().traced_waves(), "wave"));
    let facts = [waves, summary.target.as_ref().map(ToString::to_string), Some(age(summary.modified))];
    let facts: String = facts.into_iter().flatten().map(|fact| format!(" · {fact}")).collect();
    draft.add(Section::Origin, Need::High, assembly::provenance(view, profile, at));
    draft.add(Section::Origin, Need::Must, [spans![Span::Code(labels::capture(summary)), facts]]);
    if view.sources_at(&profile.costs, &at.path).iter().any(|(_, source)| source.status == SourceStatus::Unverified) {
        let doubt = "The match with this file is unverified: the capture has neither a copy of it nor a checksum.";
        draft.add(Section::Origin, Need::Must, [spans![doubt]]);
    }
}
