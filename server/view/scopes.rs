//! A kernel's scopes as a table, and their changes.

use super::change::arrow;
use super::format::{count, grouped, mean, more, percent, short_name};
use crate::gpu::Cycles;
use crate::profile::diff::{Basis, Change};
use crate::profile::scopes::Scope;
use crate::select::KernelProfile;

/// The summed change of some stacks of scopes, and what it is measured by.
pub fn change<'a>(
    profile: &KernelProfile,
    stacks: impl IntoIterator<Item = &'a [&'a Scope]>,
) -> Option<(Change, Basis)> {
    let diff = profile.comparison.as_ref()?.marked.as_ref()?;
    let find = |stack: &[&Scope]| {
        let names = || stack.iter().map(|scope| &*scope.label.name);
        diff.scopes.iter().find(|known| known.stack.iter().map(String::as_str).eq(names()))?.part.cycles
    };
    let sum = stacks.into_iter().filter_map(find).reduce(|a, b| Change { old: a.old + b.old, new: a.new + b.new })?;
    Some((sum, diff.measure?.basis))
}

/// The scope tree as a table, with its heading.
pub fn table(profile: &KernelProfile, most: usize) -> Vec<String> {
    let Some((capture, scopes)) = profile.scopes.as_ref().and_then(|capture| Some((capture, capture.scopes()?))) else {
        return Vec::new();
    };
    let mut stacks = scopes.stacks();
    let mut totals: Vec<Cycles> = stacks.iter().filter_map(|stack| stack.last()).map(|scope| scope.total).collect();
    totals.sort_unstable_by(|a, b| b.cmp(a));
    let left_out = stacks.len().saturating_sub(most);
    stacks.retain(|stack| stack.last().is_some_and(|scope| totals.get(most).is_none_or(|&least| scope.total > least)));
    if stacks.is_empty() {
        return Vec::new();
    }
    let caveat = match (profile.is_before_edit(capture), capture.is_distorted()) {
        (true, _) => ", from before an edit",
        (_, true) => ", distorted by address tracing",
        _ => "",
    };
    let mut lines = vec![
        format!("Scopes, in cycles per wave over {}{caveat}", count(scopes.waves, "wave")),
        "  share     total      self  entries  scope".to_owned(),
    ];
    for stack in &stacks {
        let Some(scope) = stack.last() else { continue };
        let near = if scope.label.sites.approximate { "near " } else { "" };
        let place = scope.label.place().map(|place| format!("  {near}{place}")).unwrap_or_default();
        let open =
            if scope.unclosed > 0 { format!("  ({} left open)", grouped(scope.unclosed)) } else { String::new() };
        let moved = change(profile, [&stack[..]])
            .filter(|(change, _)| !change.is_noise())
            .map(|(change, _)| format!("  {}", arrow(change)));
        lines.push(format!(
            "  {:>5} {:>9} {:>9} {:>8}  {}{}{place}{open}{}",
            percent(scopes.share(scope)),
            mean(scope.total.per(scopes.waves)),
            mean(scope.own.per(scopes.waves)),
            grouped(scope.entries),
            "  ".repeat((stack.len() - 1).min(12)),
            short_name(&scope.label.name),
            moved.unwrap_or_default(),
        ));
    }
    if left_out > 0 {
        lines.push(format!("  … and {}", more(left_out, "scope")));
    }
    lines
}
