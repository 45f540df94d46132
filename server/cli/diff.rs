//! `wavelens diff`.

use super::arguments::{Diff, Options};
use super::load::{self, Loaded};
use super::{Outcome, json, regression, terminal};
use crate::trace::Unit;
use crate::view::Missing;
use crate::view::reports::{diff, summary};
use crate::workspace::state::Load;

pub fn run(arguments: &Diff, options: &Options) -> Result<Outcome, Missing> {
    let depth = if arguments.max_regression.is_some() { Load::Dispatches } else { Load::Chosen };
    let mut old = load::load(&arguments.old, options, depth)?;
    let mut new = load::load(&arguments.new, options, depth)?;
    old.usable().and(new.usable())?;
    choose_kernels(&mut old, &mut new, &arguments.kernel)?;
    if super::build_diff::applies(&old, &new) {
        return super::build_diff::run(arguments, &old, &mut new);
    }
    let removed = crate::kernel::join::attach_baselines(
        &old.snapshot.kernels,
        &mut new.snapshot.kernels,
        &new.documents.alignments,
    );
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
        for (side, path) in [(old.view(), &arguments.old), (view, &arguments.new)] {
            if side.kernels().all(|profile| profile.costs.summary.unit == Unit::Samples) {
                return Err(Missing::new(format!(
                    "No kernel could be compared: {} has only PC samples, whose counts follow the sampling interval. Compare two thread traces, from rocprofv3 --att.",
                    path.display()
                )));
            }
        }
        return Err(Missing::new(
            "No kernel could be compared. That needs the same kind of thread trace in both, and for variants of one name, the same code or as many variants. To compare two kernels of different names, give each with --kernel.",
        ));
    }
    match arguments.max_regression {
        Some(limit) => Ok(regression::check(old.view(), view, &removed, limit)?.outcome(arguments.allow_unchecked)),
        None => Ok(Outcome::Done),
    }
}

/// A side with only one kernel keeps it, so that naming one of a library's kernels is enough.
fn choose_kernels(old: &mut Loaded, new: &mut Loaded, wanted: &[String]) -> Result<(), Missing> {
    let is_alone = |side: &Loaded| side.view().kernels().count() == 1;
    match (old.keep_kernels(wanted), new.keep_kernels(wanted)) {
        (Err(_), Ok(())) | (Ok(()), Err(_)) if is_alone(old) && is_alone(new) => Ok(()),
        (of_old, of_new) => of_old.and(of_new),
    }
}
