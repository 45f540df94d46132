//! Code lenses: a line of figures above each kernel, loop and scope.

use std::path::Path;

use super::{assembly, build};
use crate::analysis::markers::scopes::{KernelScopes, Label, Scope};
use crate::gpu::Cycles;
use crate::kernel::capture::KernelCapture;
use crate::kernel::profile::KernelProfile;
use crate::source::Line;
use crate::text::format::{compact, count, percent, short_name};
use crate::view::reports::{scopes, summary};
use crate::view::words::{change, labels, loops};
use crate::view::{View, results};

/// A template can have dozens of instances on one line.
const MOST_ON_A_LINE: usize = 3;

results! {
    pub struct Lens {
        #[serde(with = "crate::view::line_index")]
        #[cfg_attr(test, ts(as = "usize"))]
        pub line: Line,
        pub title: String,
        pub kernel: String,
        /// The address of a traced loop's header, by which to ask for its schedule.
        pub header: Option<u64>,
    }
}

/// In line order.
pub fn lenses(view: View<'_>, path: &Path) -> Vec<Lens> {
    let refused = |refusal: assembly::Unmatched<'_>| Lens {
        line: refusal.start,
        title: format!(
            "{} · no numbers: line {} does not match the trace",
            labels::kernel(refusal.profile),
            refusal.line
        ),
        kernel: refusal.profile.id.clone(),
        header: None,
    };
    let mut lenses: Vec<Lens> = assembly::refusals(view, path).into_iter().map(refused).collect();
    let mut add = |line: Option<Line>, profile: &KernelProfile, header: Option<u64>, title: &dyn Fn() -> String| {
        let Some(line) = line else { return };
        let title = match lenses.iter().filter(|lens| lens.line == line).count() {
            ..MOST_ON_A_LINE => title(),
            MOST_ON_A_LINE => "more in the list of captures".to_owned(),
            _ => return,
        };
        lenses.push(Lens { line, title, kernel: profile.id.clone(), header });
    };
    for profile in view.kernels_in(path) {
        let home = summary::home(profile).and_then(|(capture, home)| view.line_in(capture, &home, path));
        add(home.filter(|_| !profile.is_unnamed()), profile, None, &|| summary::headline(view, profile));

        if profile.is_build() {
            for (line, title) in build::loop_lenses(view, profile, path) {
                add(line, profile, None, &|| title.clone());
            }
            continue;
        }
        for figures in loops::shown(view, profile) {
            let line = loops::line(profile, figures.found).and_then(|place| view.line_in(&profile.costs, place, path));
            let header = profile.costs.code().rows[figures.found.header].vaddr.0;
            add(line, profile, Some(header), &|| format!("loop · {}", loops::detail(profile, &figures)));
        }

        let Some(capture) = profile.current(&profile.scopes) else { continue };
        let Some(scopes) = capture.scopes() else { continue };
        let stacks = scopes.stacks();
        let mut seen = Vec::new();
        for label in stacks.iter().filter_map(|stack| stack.last()).map(|scope| &scope.label) {
            if seen.contains(&label.id) {
                continue;
            }
            seen.push(label.id);
            for place in &label.sites.places {
                add(view.line_in(capture, place, path), profile, None, &|| {
                    scope_title(profile, capture, scopes, &stacks, label)
                });
            }
        }
    }
    lenses.sort_by_key(|lens| lens.line);
    lenses
}

fn scope_title(
    profile: &KernelProfile,
    capture: &KernelCapture,
    scopes: &KernelScopes,
    stacks: &[Vec<&Scope>],
    label: &Label,
) -> String {
    // A recursive scope's inner entries are in the outer one's total already.
    let is_outermost =
        |stack: &&Vec<&Scope>| stack.iter().position(|scope| scope.label.id == label.id) == Some(stack.len() - 1);
    let own: Vec<&[&Scope]> = stacks.iter().filter(is_outermost).map(Vec::as_slice).collect();
    let total: Cycles = own.iter().filter_map(|stack| stack.last()).map(|scope| scope.total).sum();
    let entries = own.iter().filter_map(|stack| stack.last()).map(|scope| scope.entries).sum();
    let share = percent(total.share_of(scopes.wave_time));
    let mut title = format!("{} · {share} {} cyc", short_name(&label.name), compact(total.per(scopes.waves)));
    if let Some((change, _)) = scopes::change(profile, own).filter(|(change, _)| !change.is_noise()) {
        title += &format!(" {}", change::arrow(change));
    }
    title += &format!(" · {}", count(entries, "entry"));
    if capture.is_distorted() {
        title += " · distorted";
    }
    title
}
