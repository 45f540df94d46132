//! What a marker call measured.

use super::draft::{Draft, Need, Section};
use crate::analysis::markers::scopes::{KernelScopes, Label, Point, Scope};
use crate::kernel::profile::KernelProfile;
use crate::source::LiveLine;
use crate::text::format::{count, grouped, mean, percent, short_name};
use crate::text::page::{Span, listed, spans};
use crate::view::View;
use crate::view::on_line::{Marker, markers_at};
use crate::view::reports::scopes;
use crate::view::words::{change, labels};

const MOST_MARKERS: usize = 3;
const MOST_CHILDREN: usize = 5;
const MOST_VALUES: usize = 8;

pub fn write(draft: &mut Draft, section: Section, view: View<'_>, profile: &KernelProfile, live_line: &LiveLine) {
    let Some((capture, scopes)) = profile.scopes.as_ref().and_then(|capture| Some((capture, capture.scopes()?))) else {
        return;
    };
    let markers = markers_at(view, capture, live_line);
    for (index, marker) in markers.iter().take(MOST_MARKERS).enumerate() {
        let lines = match marker {
            Marker::Scope(stack) => scope(profile, scopes, stack),
            Marker::Point(marked) => point(scopes, marked),
        };
        // The first marker is told in full, and the others by their share.
        let (need, most) = if index == 0 { (Need::High, lines.len()) } else { (Need::Medium, 1) };
        draft.add(section, need, lines.into_iter().take(most));
    }
    if !markers.is_empty() && (!capture.is_same_capture(&profile.costs) || profile.is_before_edit(capture)) {
        let edit = if profile.is_before_edit(capture) { ", from before an edit" } else { "" };
        let distorted = if capture.is_distorted() { ", distorted by address tracing" } else { "" };
        let source = Span::Code(labels::capture(&capture.summary));
        draft.add(Section::Origin, Need::Must, [spans!["Markers from ", source, format!("{edit}{distorted}.")]]);
    }
}

fn name(label: &Label) -> Span {
    Span::Code(short_name(&label.name))
}

fn scope(profile: &KernelProfile, scopes: &KernelScopes, stack: &[&Scope]) -> Vec<Vec<Span>> {
    let Some((scope, outer)) = stack.split_last() else { return Vec::new() };
    let mut first = spans![Span::Strong("Scope".into()), " ", name(&scope.label)];
    first.extend(outer.last().into_iter().flat_map(|parent| spans![" in ", name(&parent.label)]));
    first.extend(spans![
        format!(": {} of wave time in ", percent(scopes.share(scope))),
        Span::Code(labels::kernel(profile))
    ]);
    let total = mean(scope.total.per(scopes.waves));
    let mut lines = vec![first, spans![format!("{total} cycles per wave over {}.", count(scopes.waves, "wave"))]];

    let spread = scope.spread.map(|spread| {
        let about = if spread.exact { "" } else { "about " };
        format!(
            ": min {}, median {about}{}, max {} cycles",
            grouped(spread.min.0),
            grouped(spread.median.0),
            grouped(spread.max.0)
        )
    });
    lines.push(spans![format!("{}{}.", count(scope.entries, "entry"), spread.unwrap_or_default())]);
    if scope.unclosed > 0 {
        lines.push(spans![format!("{} were left open, and count until their wave's end.", grouped(scope.unclosed))]);
    }
    lines.extend(
        scopes::change(profile, [stack])
            .map(|(change, basis)| spans![format!("Against the baseline: {}.", change::figures(change, basis))]),
    );

    let mut children: Vec<&Scope> = scope.children.iter().collect();
    children.sort_by_key(|child| std::cmp::Reverse(child.total));
    let children = listed(
        children
            .iter()
            .take(MOST_CHILDREN)
            .map(|child| spans![name(&child.label), format!(" {}", percent(scopes.share(child)))]),
    );
    if !children.is_empty() {
        lines.push([spans!["Children: "], children].concat());
    }
    if scope.label.sites.approximate {
        lines.push(spans!["The scope's line is approximate: its call left no instruction."]);
    }
    lines
}

fn point(scopes: &KernelScopes, point: &Point) -> Vec<Vec<Span>> {
    let kind = if point.values.is_some() { "Data marker" } else { "Point" };
    let times = format!(": {} in {}.", count(point.count, "time"), count(scopes.waves, "wave"));
    let mut lines = vec![spans![Span::Strong(kind.into()), " ", name(&point.label), times]];
    if let Some(values) = &point.values {
        let seen = values.seen();
        let first: Vec<String> =
            seen.iter().take(MOST_VALUES).map(|(value, times)| format!("{value} (×{})", grouped(*times))).collect();
        let more = if seen.len() > MOST_VALUES || values.others > 0 { ", …" } else { "" };
        lines.push(spans![format!("Values from {} to {}: {}{more}", values.min, values.max, first.join(", "))]);
    }
    lines
}
