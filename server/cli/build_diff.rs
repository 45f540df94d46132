//! `wavelens diff` where a side is a build. It lists the facts that changed, and calls nothing faster.

use super::arguments::Diff;
use super::load::Loaded;
use super::{Outcome, json, terminal};
use crate::kernel::builds;
use crate::kernel::profile::KernelProfile;
use crate::text::format::grouped;
use crate::text::layout::{columns, wrap};
use crate::view::reports::summary;
use crate::view::words::{advice, build, labels};
use crate::view::{Missing, View};

pub fn applies(old: &Loaded, new: &Loaded) -> bool {
    [old, new].iter().any(|side| side.view().kernels().any(KernelProfile::is_build))
}

pub fn run(arguments: &Diff, old: &Loaded, new: &mut Loaded) -> Result<Outcome, Missing> {
    if arguments.max_regression.is_some() {
        let remedy = "Compare two captures, or gate the build with report --deny.";
        return Err(Missing::new(format!("--max-regression compares durations. {} {remedy}", advice::NO_TIME)));
    }
    let removed = builds::attach_baselines(&old.snapshot.kernels, &mut new.snapshot.kernels, &new.documents.alignments);
    let view = new.view();
    let (compared, added): (Vec<_>, Vec<_>) = view.kernels().partition(|profile| profile.build_change.is_some());
    if arguments.json {
        terminal::print_json(&json::diff::Diff::new(old.view(), view, &removed))?;
    } else {
        let mut parts: Vec<Vec<String>> = compared.iter().map(|profile| table(view, profile)).collect();
        let only = |side: &'static str| move |it: &&KernelProfile| format!("Only in {side}: {}", summary::title(it));
        parts.push(removed.iter().map(only("OLD")).chain(added.iter().map(only("NEW"))).collect());
        parts.retain(|part| !part.is_empty());
        terminal::print(&parts.join(&String::new()))?;
    }
    if compared.is_empty() {
        return Err(Missing::new(
            "No kernel could be compared. Give one build of each, or name two kernels of different names with --kernel.",
        ));
    }
    Ok(Outcome::Done)
}

fn table(view: View<'_>, profile: &KernelProfile) -> Vec<String> {
    let Some(change) = &profile.build_change else { return Vec::new() };
    let (old, new) = (&change.baseline, &profile.costs);
    let facts = build::change::facts(view, profile);
    let verdict = match facts.is_empty() {
        false => format!("Changed: {}.", facts.join(", ")),
        true if [old, new].iter().any(|side| side.kernel().rows.is_empty()) => {
            "None of these facts differs. The instructions were not read.".to_owned()
        }
        true if builds::have_same_code(old, new) => "The instructions are the same.".to_owned(),
        true => "The instructions differ, and none of these facts does.".to_owned(),
    };
    let mut lines = vec![format!("{} ({} against {})", summary::title(profile), build::name(new), build::name(old))];
    lines.extend(wrap(&verdict, "  ", "    "));
    if let Some((before, after)) = old.summary.target.as_ref().zip(new.summary.target.as_ref()).filter(|(a, b)| a != b)
    {
        lines.push(format!("  The targets differ: {before}, then {after}."));
    }
    let mut rows = vec![vec!["old".to_owned(), "new".to_owned(), String::new()]];
    for (_, figure, _, unit) in build::change::FIGURES {
        if let Some((old, new)) = figure(old).zip(figure(new)) {
            rows.push(vec![grouped(old.into()), grouped(new.into()), unit.to_owned()]);
        }
    }
    lines.extend(columns(&rows, 2).into_iter().filter(|_| rows.len() > 1).map(|row| format!("  {row}")));
    let gone = build::change::gone(view, profile).map(|(found, _)| ("Gone", found));
    for (fate, found) in gone.chain(build::change::appeared(view, profile).map(|found| ("New", found))) {
        let place = found.place.as_ref().map(|place| format!(" on {place}")).unwrap_or_default();
        lines.push(format!("  {fate}: {}{place}", found.code.name()));
    }
    if old.kernel().name != new.kernel().name {
        lines.push(format!("  The old kernel has another name: {}.", labels::kernel_name(&old.kernel().name, None)));
    }
    lines
}
