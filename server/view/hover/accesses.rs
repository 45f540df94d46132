//! The lanes of a line's loads and stores.

use crate::select::{KernelCapture, KernelProfile};
use crate::source::RecordedLine;
use crate::view::format::more;
use crate::view::lanes::derived::Derived;
use crate::view::page::{Page, Span, spans};
use crate::view::{LiveLine, View, accesses, advice, diagnostics, labels, lanes, on_line};

const MOST_IN_FULL: usize = 2;
const MOST_IN_BRIEF: usize = 4;

pub fn worst_tag(view: View<'_>, profile: &KernelProfile, live_line: &LiveLine) -> Option<String> {
    let on_line = |(capture, place, _): &(&KernelCapture, &RecordedLine, String)| {
        view.line_in(capture, place, &live_line.path) == Some(live_line.line)
    };
    diagnostics::tags(view, profile).into_iter().find(on_line).map(|(_, _, tag)| tag)
}

/// What the code alone shows of a line's accesses.
pub fn write_derived(page: &mut Page, view: View<'_>, profile: &KernelProfile, all: &[Derived<'_>]) {
    let line_of = accesses::line_namer(view, profile);
    let is_unknown = |derived: &Derived<'_>| derived.table().rows.is_empty();
    let notable = all.iter().take(MOST_IN_FULL).filter(|derived| accesses::is_notable(**derived)).count();
    let in_full = if all.first().is_none_or(is_unknown) { 0 } else { notable.max(1) };
    if in_full > 0 && view.is_edited(&profile.costs) {
        page.paragraph([spans![Span::Strong("From before an edit:".into()), " these addresses may no longer hold."]]);
    }
    for (index, derived) in all[..in_full].iter().enumerate() {
        let sentences = derived.verdict(&line_of).into_iter().map(|sentence| spans![sentence]);
        page.paragraph([vec![Span::Strong(derived.title())]].into_iter().chain(sentences));
        if index == 0 && (all.len() == 1 || !accesses::is_routine(*derived)) {
            page.table(derived.table());
        }
    }
    page.paragraph(briefs(all[in_full..].iter().map(|derived| format!("{}.", derived.brief(&line_of)))));
    if let Some(command) = all.iter().find_map(|derived| accesses::recording_advice(profile, *derived)) {
        page.paragraph([spans![advice::RECORD], vec![Span::Code(command.into())]]);
    }
}

fn briefs(all: impl ExactSizeIterator<Item = String>) -> Vec<Vec<Span>> {
    let rest = all.len().saturating_sub(MOST_IN_BRIEF);
    let mut lines: Vec<Vec<Span>> = all.take(MOST_IN_BRIEF).map(|brief| spans![brief]).collect();
    if rest > 0 {
        lines.push(spans![format!("And {}.", more(rest, "access"))]);
    }
    lines
}

/// The gist of addresses that a newer capture of other text has overtaken.
pub fn write_stale(page: &mut Page, view: View<'_>, profile: &KernelProfile, live_line: &LiveLine) {
    let Some(capture) = &profile.accesses else { return };
    let briefs: Vec<_> = on_line::recorded_at(view, capture, live_line)
        .into_iter()
        .take(MOST_IN_BRIEF)
        .map(|group| spans![lanes::brief(group)])
        .collect();
    let source = Span::Code(labels::capture(&capture.summary));
    let heading =
        spans![Span::Strong("From before an edit".into()), " (", source, "). Record addresses again to check:"];
    page.paragraph((!briefs.is_empty()).then_some(heading).into_iter().chain(briefs));
}

pub fn write(page: &mut Page, view: View<'_>, profile: &KernelProfile, live_line: &LiveLine) {
    let Some(capture) = &profile.accesses else { return };
    let groups = on_line::recorded_at(view, capture, live_line);
    if !groups.is_empty() && view.is_edited(capture) {
        let source = Span::Code(labels::capture(&capture.summary));
        page.paragraph([spans![
            Span::Strong("From before an edit:".into()),
            " these addresses may no longer hold (",
            source,
            ")."
        ]]);
    }
    let in_full =
        groups.iter().take(MOST_IN_FULL).filter(|group| !lanes::is_routine(group)).count().max(1).min(groups.len());
    for (index, group) in groups[..in_full].iter().enumerate() {
        let sentences = lanes::verdict(group).into_iter().map(|sentence| spans![sentence]);
        page.paragraph([vec![Span::Strong(lanes::title(group))]].into_iter().chain(sentences));
        // Several sound accesses under one call are told well enough in words.
        if index == 0 && (groups.len() == 1 || !lanes::is_routine(group)) {
            page.table(lanes::table(group));
        }
    }
    page.paragraph(briefs(groups[in_full..].iter().map(|group| lanes::brief(group))));
}
