//! The lanes of a line's loads and stores.

use crate::profile::accesses::AccessGroup;
use crate::view::page::{Page, Span, spans};
use crate::view::words::more;
use crate::view::{Missing, Position, View, advice, lanes, terms};
use crate::workspace::{Evidence, Shown};

const MOST_IN_FULL: usize = 2;
const MOST_IN_BRIEF: usize = 4;

/// The accesses on a line or inlined into it, those with a issue first.
pub fn at<'e>(view: View<'_>, evidence: &'e Evidence, at: &Position) -> Vec<&'e AccessGroup> {
    let Some(accesses) = evidence.recorded() else { return Vec::new() };
    let origin = view.origin(evidence, at);
    let mut groups: Vec<&AccessGroup> = accesses
        .groups
        .iter()
        .filter(|group| group.chain.places().any(|place| origin.places.contains(place)))
        .collect();
    groups.sort_by_key(|group| (group.issues.is_empty(), lanes::is_routine(group)));
    groups
}

pub fn worst_tag(view: View<'_>, shown: &Shown, position: &Position) -> Option<String> {
    let group = *at(view, shown.current(&shown.accesses)?, position).first()?;
    Some(lanes::tag(group, group.issues.first()?))
}

/// The gist of addresses that a newer capture of other text has overtaken.
pub fn write_dated(page: &mut Page, view: View<'_>, shown: &Shown, position: &Position) {
    let Some(evidence) = &shown.accesses else { return };
    let briefs: Vec<_> =
        at(view, evidence, position).into_iter().take(MOST_IN_BRIEF).map(|group| spans![lanes::brief(group)]).collect();
    let source = Span::Code(terms::capture(&evidence.summary));
    let heading =
        spans![Span::Strong("From before an edit".into()), " (", source, "). Record addresses again to check:"];
    page.paragraph((!briefs.is_empty()).then_some(heading).into_iter().chain(briefs));
}

pub fn write(page: &mut Page, view: View<'_>, shown: &Shown, position: &Position) {
    let Some(evidence) = &shown.accesses else { return };
    let groups = at(view, evidence, position);
    if !groups.is_empty() && view.is_edited(evidence) {
        let source = Span::Code(terms::capture(&evidence.summary));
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
            page.fixed(lanes::table(group));
        }
    }
    let rest = (groups.len() - in_full).saturating_sub(MOST_IN_BRIEF);
    let others_line = (rest > 0).then(|| spans![format!("And {}.", more(rest, "access"))]);
    page.paragraph(
        groups[in_full..].iter().take(MOST_IN_BRIEF).map(|group| spans![lanes::brief(group)]).chain(others_line),
    );
}

/// Every access of a line, for the lane view.
pub fn grids(view: View<'_>, position: &Position) -> Result<Vec<lanes::Access>, Missing> {
    const MOST: usize = 16;
    let mut grids = Vec::new();
    for shown in view.kernels_at(position) {
        let Some(evidence) = &shown.accesses else { continue };
        for group in at(view, evidence, position).into_iter().take(MOST - grids.len()) {
            let mut grid = lanes::grid(group);
            grid.verdict.extend(
                (shown.is_before_edit(evidence) || view.is_edited(evidence))
                    .then(|| "These addresses are from before an edit.".to_owned()),
            );
            grids.push(grid);
        }
    }
    match view.kernels().any(|shown| shown.accesses.is_some()) {
        _ if !grids.is_empty() => Ok(grids),
        true => Err(Missing::new("No lane addresses were recorded on this line.")),
        false => Err(Missing::new(format!(
            "No capture holds lane addresses. To record them, build with: {}",
            advice::ADDRESSES
        ))),
    }
}
