//! The hover: the verdict, then the evidence, within a screen.

mod accesses;
mod cost;
mod scopes;

use super::format::more;
use super::page::{Page, Span, spans};
use super::{Position, View, advice, labels, lookup, summary};
use crate::select::{Evidence, Shown};
use crate::source::Trust;

const MOST_OTHER_KERNELS: usize = 6;

/// `None` where there is nothing to say, so that other servers' hovers stand alone.
pub fn hover(view: View<'_>, at: &Position) -> Option<Page> {
    let mut page = Page::default();
    let kernels = view.kernels_at(at);
    let is_home = |shown: &&Shown| {
        summary::home(shown).is_some_and(|(evidence, home)| view.line_in(evidence, &home, &at.path) == Some(at.line))
    };
    if let Some(shown) = view.kernels().find(is_home) {
        page.paragraph(
            [vec![Span::Code(summary::title(shown))]]
                .into_iter()
                .chain(summary::lines(view, shown).into_iter().map(|line| spans![line])),
        );
    }
    let Some((&shown, others)) = kernels.split_first() else {
        page.paragraph(unplaceable(view, at).map(|why| spans![why]));
        return Some(page).filter(|page| !page.is_empty());
    };
    let origin = view.origin(&shown.costs, at);
    if origin.is_edited {
        page.paragraph([spans![Span::Strong("Out of date:".into()), " this line was edited after the capture."]]);
    }
    let cured = shown.comparison.iter().flat_map(|comparison| &comparison.cured);
    let cured = cured.filter(|(_, place)| place.as_ref().is_some_and(|place| origin.places.contains(place)));
    page.paragraph(cured.map(|(found, _)| {
        spans![Span::Strong("Cured:".into()), format!(" the baseline's {} is gone.", found.finding.code().name())]
    }));
    let is_recorded = super::accesses::has_current_recording(view, shown, at);
    let derived =
        if is_recorded { Vec::new() } else { super::accesses::derived_among(shown, &origin.rows(&shown.costs)) };
    // An access with an issue is the line's news. A sound one comes after its cost.
    let derived_lead = derived.first().is_some_and(|first| super::accesses::is_notable(*first));
    if is_recorded {
        accesses::write(&mut page, view, shown, at);
    } else if derived_lead {
        accesses::write_derived(&mut page, view, shown, &derived);
    }
    // On a barrier, its cost says more than the point that the compiler put there.
    let is_asked_for = |evidence| lookup::markers_at(view, evidence, at).iter().any(lookup::Marker::is_users);
    let markers_lead = shown.scopes.as_ref().is_some_and(is_asked_for);
    if markers_lead {
        scopes::write(&mut page, view, shown, at);
    }
    cost::write(&mut page, view, shown, &origin);
    if !derived_lead {
        accesses::write_derived(&mut page, view, shown, &derived);
    }
    if !markers_lead {
        scopes::write(&mut page, view, shown, at);
    }
    // Addresses of older text add nothing to exact ones of this text.
    let is_settled = !derived.is_empty() && derived.iter().all(|derived| derived.access.exact().is_some());
    if shown.current(&shown.accesses).is_none() && !is_settled {
        accesses::write_dated(&mut page, view, shown, at);
    }

    let other = |shown: &&Shown| {
        let total = view.origin(&shown.costs, at).total(&shown.costs);
        let flaw = accesses::worst_tag(view, shown, at).map(|tag| format!(" · {tag}")).unwrap_or_default();
        spans![
            "Also in ",
            Span::Code(labels::kernel(shown)),
            format!(": {}{flaw}", labels::figure(&shown.costs, total))
        ]
    };
    let rest = others.len().saturating_sub(MOST_OTHER_KERNELS);
    let others_line = (rest > 0).then(|| spans![format!("And in {}.", more(rest, "kernel"))]);
    page.paragraph(others.iter().take(MOST_OTHER_KERNELS).map(other).chain(others_line));
    // A marker call alone has said where its figures are from.
    let is_named = |evidence: &Evidence| {
        !evidence.is_same_capture(&shown.costs) && !lookup::markers_at(view, evidence, at).is_empty()
    };
    if origin.total(&shown.costs).0 > 0 || !shown.scopes.as_ref().is_some_and(is_named) {
        page.paragraph(provenance(view, shown, at));
    }
    Some(page)
}

/// Explains the absence of a number where one would have been.
fn unplaceable(view: View<'_>, at: &Position) -> Option<&'static str> {
    view.kernels().find_map(|shown| {
        view.sources_at(&shown.costs, &at.path).into_iter().find_map(|(file, source)| {
            let was_traced =
                shown.costs.kernel().lines.keys().any(|place| place.file == *file && place.line == at.line);
            view.unplaceable(source, &at.path).filter(|_| was_traced)
        })
    })
}

fn provenance(view: View<'_>, shown: &Shown, at: &Position) -> Vec<Vec<Span>> {
    let summary = &shown.costs.summary;
    let target = summary.target.as_ref().map(|target| format!(" · {target}")).unwrap_or_default();
    let mut lines =
        vec![spans![Span::Code(labels::capture(summary)), format!("{target} · {}", labels::age(summary.modified))]];
    lines.extend(shown.costs.is_distorted().then(|| spans![advice::DISTORTED]));
    if view.sources_at(&shown.costs, &at.path).iter().any(|(_, source)| source.trust == Trust::Unverified) {
        lines.push(spans![
            "The match with this file is unverified: the capture has neither a copy of it nor a checksum."
        ]);
    }
    lines
}
