//! `wavelens diff`.

use super::arguments::{Diff, Options};
use super::{Outcome, json, load, terminal};
use crate::select;
use crate::view::{Missing, diff, labels, summary};
use crate::workspace::state::Load;

pub fn run(arguments: &Diff, options: &Options) -> Result<Outcome, Missing> {
    let old = load::load(&arguments.old, options, Load::Chosen)?;
    let mut new = load::load(&arguments.new, options, Load::Chosen)?;
    old.usable().and(new.usable())?;
    let removed = select::attach_baselines(&old.snapshot.kernels, &mut new.snapshot.kernels, &new.documents.alignments);
    let view = new.view();
    let compared = || view.kernels().filter_map(|profile| Some((profile, profile.comparison.as_ref()?)));

    if arguments.json {
        terminal::print_json(&json::diff::Diff::new(old.view(), view, &removed))?;
    } else {
        let mut parts: Vec<Vec<String>> =
            compared().map(|(profile, comparison)| diff::table(view, profile, comparison, arguments.top)).collect();
        let added = view
            .kernels()
            .filter(|profile| profile.comparison.is_none())
            .map(|profile| format!("Only in NEW, or measured otherwise: {}", summary::title(profile)));
        parts.push(
            removed
                .iter()
                .map(|profile| format!("Only in OLD, or measured otherwise: {}", summary::title(profile)))
                .chain(added)
                .collect(),
        );
        parts.retain(|part| !part.is_empty());
        terminal::print(&parts.join(&String::new()))?;
    }
    if compared().next().is_none() {
        return Err(Missing::new(
            "No kernel could be compared. That needs the same kind of thread trace in both, and for variants of one name, the same code or as many variants.",
        ));
    }
    let mut outcome = Outcome::Done;
    for (profile, comparison) in compared() {
        let rise = comparison.diff.kernel.ratio().unwrap_or(0.0) * 100.0;
        if let Some(limit) = arguments.max_regression.filter(|&limit| rise > limit) {
            terminal::complain(&format!("{} rose by {rise:.1}%, past the limit of {limit}%.", labels::kernel(profile)));
            outcome = Outcome::Denied;
        }
    }
    Ok(outcome)
}
