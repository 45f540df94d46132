//! The hover: the verdict, then the evidence, within a screen.

mod accesses;
mod cost;
mod scopes;

use super::tags::Tag;
use super::{assembly, hints};
use crate::kernel::capture::KernelCapture;
use crate::kernel::profile::KernelProfile;
use crate::source::{LiveLine, SourceStatus};
use crate::text::format::{more, percent};
use crate::text::page::{Page, Span, spans};
use crate::view::reports::summary;
use crate::view::words::{advice, age, labels, loops};
use crate::view::{View, on_line};

const MOST_OTHER_KERNELS: usize = 6;

/// What the editor knows of where a hover appears.
#[derive(Default)]
pub struct Context {
    /// The codes of the findings that it shows in the same window. Their verdicts are not repeated.
    pub findings: Vec<String>,
    /// The pointer rests on the line's hint, so the meanings of its tags come first.
    pub is_on_hint: bool,
}

/// `None` where there is nothing to say, so that other servers' hovers stand alone.
pub fn hover(view: View<'_>, at: &LiveLine, context: &Context) -> Option<Page> {
    let mut page = Page::default();
    let refusals = assembly::refusals(view, &at.path).into_iter();
    page.paragraph(refusals.filter(|refusal| refusal.start == at.line).map(|refusal| spans![refusal.message]));
    let kernels = view.kernels_at(at);
    let is_home = |profile: &&KernelProfile| {
        summary::home(profile).is_some_and(|(capture, home)| view.line_in(capture, &home, &at.path) == Some(at.line))
    };
    if let Some(profile) = view.kernels_in(&at.path).find(is_home) {
        page.paragraph(
            [vec![Span::Code(summary::title(profile))]]
                .into_iter()
                .chain(summary::lines(view, profile).into_iter().map(|line| spans![line])),
        );
    }
    let Some((&profile, others)) = kernels.split_first() else {
        page.paragraph(unplaceable(view, at).map(|why| spans![why]));
        return Some(page).filter(|page| !page.is_empty());
    };
    let origin = view.origin(&profile.costs, at);
    if origin.is_edited {
        page.paragraph([spans![Span::Strong("Out of date:".into()), " this line was edited after the capture."]]);
    }
    let has_tags = !origin.is_edited && origin.total(&profile.costs).0 > 0;
    let tags = if has_tags { hints::tags_at(view, profile, at) } else { Vec::new() };
    let explain = |tag: &Tag| spans![Span::Code(tag.text.clone()), format!(": {}.", tag.meaning)];
    if context.is_on_hint {
        page.paragraph(tags.iter().map(explain));
    }
    let cured = profile.comparison.iter().flat_map(|comparison| crate::view::words::change::cured(view, comparison));
    let cured = cured.filter(|(_, place)| place.as_ref().is_some_and(|place| origin.places.contains(place)));
    page.paragraph(cured.map(|(found, _)| {
        spans![Span::Strong("Cured:".into()), format!(" the baseline's {} is gone.", found.code.name())]
    }));
    let is_recorded = crate::view::accesses::has_current_recording(view, profile, at);
    let derived = if is_recorded {
        Vec::new()
    } else {
        crate::view::accesses::derived_among(profile, &origin.rows(&profile.costs))
    };
    // An access with an issue is the line's news. A sound one comes after its cost.
    let derived_lead = derived.first().is_some_and(|first| crate::view::accesses::is_notable(*first));
    if is_recorded {
        accesses::write(&mut page, view, profile, at, &context.findings);
    } else if derived_lead {
        accesses::write_derived(&mut page, view, profile, &derived, &context.findings);
    }
    // On a barrier, its cost says more than the point that the compiler put there.
    let is_asked_for = |capture| on_line::markers_at(view, capture, at).iter().any(on_line::Marker::is_users);
    let markers_lead = profile.scopes.as_ref().is_some_and(is_asked_for);
    if markers_lead {
        scopes::write(&mut page, view, profile, at);
    }
    for figures in loops::shown(view, profile) {
        if loops::line(profile, figures.found).is_some_and(|place| origin.places.contains(place)) {
            let share = spans![
                Span::Strong("Loop:".into()),
                format!(" {} of the kernel, with all that it holds.", percent(figures.share))
            ];
            page.paragraph(
                [share].into_iter().chain(loops::sentences(profile, &figures).into_iter().map(|line| spans![line])),
            );
        }
    }
    cost::write(&mut page, view, profile, &origin);
    if !derived_lead {
        accesses::write_derived(&mut page, view, profile, &derived, &context.findings);
    }
    if !markers_lead {
        scopes::write(&mut page, view, profile, at);
    }
    // Addresses of older text add nothing to exact ones of this text.
    let is_settled = !derived.is_empty() && derived.iter().all(|derived| derived.access.exact().is_some());
    if profile.current(&profile.accesses).is_none() && !is_settled {
        accesses::write_stale(&mut page, view, profile, at);
    }

    if !context.is_on_hint {
        page.paragraph(tags.iter().filter(|tag| !tag.is_plain).map(explain));
    }

    let other = |profile: &&KernelProfile| {
        let total = view.origin(&profile.costs, at).total(&profile.costs);
        let flaw = accesses::worst_tag(view, profile, at).map(|tag| format!(" · {tag}")).unwrap_or_default();
        spans![
            "Also in ",
            Span::Code(labels::kernel(profile)),
            format!(": {}{flaw}", labels::figure(&profile.costs, total))
        ]
    };
    let rest = others.len().saturating_sub(MOST_OTHER_KERNELS);
    let others_line = (rest > 0).then(|| spans![format!("And in {}.", more(rest, "kernel"))]);
    page.paragraph(others.iter().take(MOST_OTHER_KERNELS).map(other).chain(others_line));
    // A marker call alone has said where its figures are from.
    let is_named = |capture: &KernelCapture| {
        !capture.is_same_capture(&profile.costs) && !on_line::markers_at(view, capture, at).is_empty()
    };
    if origin.total(&profile.costs).0 > 0 || !profile.scopes.as_ref().is_some_and(is_named) {
        page.paragraph(assembly::provenance(view, profile, at).into_iter().chain(provenance(view, profile, at)));
    }
    Some(page)
}

/// Explains the absence of a number where one would have been.
fn unplaceable(view: View<'_>, at: &LiveLine) -> Option<&'static str> {
    view.kernels_in(&at.path).find_map(|profile| {
        view.sources_at(&profile.costs, &at.path).into_iter().find_map(|(file, source)| {
            let was_traced =
                profile.costs.placement.lines.keys().any(|place| place.file == *file && place.line == at.line);
            view.unplaceable(source, &at.path).filter(|_| was_traced)
        })
    })
}

fn provenance(view: View<'_>, profile: &KernelProfile, at: &LiveLine) -> Vec<Vec<Span>> {
    let summary = &profile.costs.summary;
    let target = summary.target.as_ref().map(|target| format!(" · {target}")).unwrap_or_default();
    let mut lines = vec![spans![Span::Code(labels::capture(summary)), format!("{target} · {}", age(summary.modified))]];
    if profile.evidence.is_distorted {
        lines.push(spans![advice::DISTORTED]);
    }
    if view.sources_at(&profile.costs, &at.path).iter().any(|(_, source)| source.status == SourceStatus::Unverified) {
        lines.push(spans![
            "The match with this file is unverified: the capture has neither a copy of it nor a checksum."
        ]);
    }
    lines
}
