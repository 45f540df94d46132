//! A kernel's scopes as a table, and their changes.

use crate::analysis::markers::scopes::Scope;
use crate::gpu::Cycles;
use crate::kernel::compare::diff::{Basis, Change};
use crate::kernel::profile::KernelProfile;
use crate::text::format::{clip, count, grouped, mean, more, percent, short_name};
use crate::view::View;
use crate::view::panels::hot::scopes_of;
use crate::view::words::change::arrow;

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

/// The scope tree as a table, with its heading. What would make a row longer than `width` goes below its name.
pub fn table(view: View<'_>, profile: &KernelProfile, most: usize, width: usize) -> Vec<String> {
    let Some((capture, scopes)) = scopes_of(profile) else { return Vec::new() };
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
    let figures = |scope: &Scope| {
        let per_wave = |cycles: Cycles| mean(cycles.per(scopes.waves));
        [percent(scopes.share(scope)), per_wave(scope.total), per_wave(scope.own), grouped(scope.entries)]
    };
    let heading = ["share", "total", "self", "entries"].map(str::to_owned);
    let mut widths = heading.each_ref().map(String::len);
    for row in stacks.iter().filter_map(|stack| stack.last()).map(|scope| figures(scope)) {
        widths = std::array::from_fn(|column| widths[column].max(row[column].len()));
    }
    let align = |row: [String; 4]| -> String {
        row.iter().zip(widths).map(|(cell, width)| format!("{cell:>width$}  ")).collect()
    };
    let mut lines = vec![
        format!("Scopes, in cycles per wave over {}{caveat}", count(scopes.waves, "wave")),
        align(heading) + "scope",
    ];
    for stack in &stacks {
        let Some(scope) = stack.last() else { continue };
        let near = if scope.label.sites.approximate { "near " } else { "" };
        let place = scope.label.place().map(|place| format!("{near}{}", view.name(capture, place)));
        let open = (scope.unclosed > 0).then(|| format!("({} left open)", grouped(scope.unclosed)));
        let moved =
            change(profile, [&stack[..]]).filter(|(change, _)| !change.is_noise()).map(|(change, _)| arrow(change));
        let start = align(figures(scope)) + &"  ".repeat((stack.len() - 1).min(12));
        let mut row = start.clone() + &clip(&short_name(&scope.label.name), width.saturating_sub(start.len()).max(12));
        for remark in [place, open, moved].into_iter().flatten() {
            if row.chars().count() + 2 + remark.chars().count() > width {
                let indent = start.len().min(width.saturating_sub(2 + remark.chars().count()));
                lines.push(std::mem::replace(&mut row, " ".repeat(indent)));
            }
            row += &format!("  {remark}");
        }
        lines.push(row);
    }
    if left_out > 0 {
        lines.push(format!("  … and {}", more(left_out, "scope")));
    }
    lines
}
