//! The text of `wavelens diff`.

use super::change::{arrow, lines};
use super::format::{mean, short_name};
use super::{View, layout, summary};
use crate::profile::diff::{Change, LineChange};
use crate::select::{Comparison, KernelProfile};

/// Everything that changed in one kernel, for `wavelens diff`.
pub fn table(view: View<'_>, profile: &KernelProfile, comparison: &Comparison, most: usize) -> Vec<String> {
    let row = |change: Change, name: String, quote: Option<String>| {
        vec![arrow(change), mean(change.old), mean(change.new), name, quote.unwrap_or_default()]
    };
    let line = |line: &LineChange| match (&line.new, &line.old) {
        (Some(new), _) => Some(row(line.change, view.name(&profile.costs, new), view.quote(&profile.costs, new))),
        (None, Some(old)) => Some(row(line.change, format!("{old} (deleted)"), view.quote(&comparison.baseline, old))),
        (None, None) => None,
    };
    // One line for each inline chain, as in the lists of hot lines.
    let answers = |line: &&LineChange| match &line.new {
        Some(new) if line.change.new > 0.0 => {
            profile.attributions.all.iter().any(|attribution| attribution.place == *new)
        }
        _ => line.old.as_ref().is_some_and(|old| !comparison.baseline.sources.is_system(&old.file)),
    };
    let moved = comparison
        .diff
        .lines
        .iter()
        .filter(|line| line.is_notable)
        .filter(answers)
        .take(most)
        .filter_map(line)
        .collect();
    let scopes = comparison.scopes.iter().filter(|scope| !scope.change.is_noise()).take(most);
    let scopes = scopes
        .map(|scope| {
            row(scope.change, scope.stack.iter().map(|name| short_name(name)).collect::<Vec<_>>().join(" > "), None)
        })
        .collect();

    let mut text = vec![summary::title(profile)];
    text.extend(lines(view, profile).iter().flat_map(|line| layout::wrap(line, "  ", "    ")));
    for (heading, rows) in [("line", moved), ("scope", scopes)] as [(&str, Vec<Vec<String>>); 2] {
        if !rows.is_empty() {
            let rows = [vec![["change", "old", "new", heading].map(str::to_owned).into()], rows].concat();
            text.push(String::new());
            text.extend(layout::columns(&rows, 3).iter().map(|line| format!("  {line}")));
        }
    }
    text
}
