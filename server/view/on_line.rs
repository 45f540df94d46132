//! The markers and the recorded accesses that lie on a live line.

use super::View;
use super::words::lanes;
use crate::analysis::addresses::model::AccessGroup;
use crate::analysis::markers::scopes::{Kind, Label, Point, Scope};
use crate::kernel::capture::KernelCapture;
use crate::source::LiveLine;

pub enum Marker<'a> {
    /// With the scopes around it.
    Scope(Vec<&'a Scope>),
    Point(&'a Point),
}

impl Marker<'_> {
    pub fn is_users(&self) -> bool {
        !matches!(self, Self::Point(point) if point.label.kind == Kind::BuiltIn)
    }
}

/// The markers that a line enters, leaves or sets, the costliest first.
pub fn markers_at<'e>(view: View<'_>, capture: &'e KernelCapture, at: &LiveLine) -> Vec<Marker<'e>> {
    let Some(scopes) = capture.scopes() else { return Vec::new() };
    let origin = view.origin(capture, at);
    let is_here =
        |label: &Label| label.sites.places.iter().chain(&label.sites.exits).any(|place| origin.places.contains(place));
    let mut stacks = if origin.places.is_empty() { Vec::new() } else { scopes.stacks() };
    stacks.retain(|stack| stack.last().is_some_and(|scope| is_here(&scope.label)));
    stacks.sort_by_key(|stack| std::cmp::Reverse(stack.last().map(|scope| scope.total)));
    stacks
        .into_iter()
        .map(Marker::Scope)
        .chain(scopes.points.iter().filter(|point| is_here(&point.label)).map(Marker::Point))
        .collect()
}

/// The recorded accesses on a line or inlined into it, those with an issue first.
pub fn recorded_at<'e>(view: View<'_>, capture: &'e KernelCapture, at: &LiveLine) -> Vec<&'e AccessGroup> {
    let Some(accesses) = capture.recorded() else { return Vec::new() };
    let origin = view.origin(capture, at);
    let is_here = |group: &&AccessGroup| group.chain.places().any(|place| origin.places.contains(place));
    let mut groups: Vec<&AccessGroup> = accesses.groups.iter().filter(is_here).collect();
    groups.sort_by_key(|group| (group.issues.is_empty(), lanes::is_routine(group)));
    groups
}
