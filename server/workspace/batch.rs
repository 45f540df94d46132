//! Runs the state to the end, for commands that answer once.

use std::sync::Arc;

use rayon::prelude::*;

use super::documents::Documents;
use super::settings::Settings;
use super::state::{DetailTask, Scope, State};
use super::{Detail, Shown, Snapshot};
use crate::capture::Job;

/// Summaries and line costs, without the big streams.
pub fn survey(scope: Scope, settings: Settings) -> State {
    let mut state = State::new(scope, settings, Arc::default());
    state.scan(true);
    state.advance();
    while state.has_unread() {
        state.advance();
    }
    state
}

/// `announce` is told by how many bytes the job is going to advance.
pub fn complete(mut state: State, job: &Job, announce: &dyn Fn(u64)) -> Snapshot {
    loop {
        let tasks: Vec<DetailTask> = state.detail_tasks().collect();
        if tasks.is_empty() {
            return state.snapshot();
        }
        announce(tasks.iter().map(|task| Detail::size(&task.loaded.capture)).sum());
        let details: Vec<Detail> = tasks.par_iter().map(|task| task.run(job)).collect();
        tasks.iter().zip(details).for_each(|(task, detail)| state.finish(task, detail));
        state.advance();
    }
}

/// Makes each kernel of `old` the baseline of its counterpart in `new`, and gives those that have none.
pub fn compare<'a>(old: &'a Snapshot, new: &mut Snapshot, documents: &Documents) -> Vec<&'a Shown> {
    type Rule<'r> = &'r dyn Fn(&Shown, &Shown) -> bool;
    let same_home = |old: &Shown, new: &Shown| {
        let followed =
            old.costs.home().and_then(|home| old.costs.sources.translate(home, &new.costs.sources, documents));
        followed.is_some() && followed.as_ref() == new.costs.home()
    };
    let same_name = |old: &Shown, new: &Shown| old.costs.kernel().name == new.costs.kernel().name;
    let same_code = |old: &Shown, new: &Shown| {
        same_name(old, new) && old.costs.kernel().fingerprint == new.costs.kernel().fingerprint
    };
    // Variants whose code changed can only be told apart by their order.
    let same_variant = |old: &Shown, new: &Shown| old.id == new.id && old.variant == new.variant;
    let is_single = |old: &Shown, new: &Shown| old.variant.is_none() && new.variant.is_none();
    let rules: [Rule<'_>; 4] =
        [&same_code, &same_variant, &|old, new| is_single(old, new) && same_name(old, new), &|old, new| {
            is_single(old, new) && same_home(old, new)
        }];

    let mut left: Vec<&Shown> = old.kernels.iter().filter(|shown| !shown.is_superseded).collect();
    new.kernels.iter_mut().for_each(|shown| shown.comparison = None);
    for rule in rules {
        for shown in new.kernels.iter_mut().filter(|shown| shown.comparison.is_none() && !shown.is_superseded) {
            let fitting: Vec<usize> =
                (0..left.len()).filter(|&index| shown.is_comparable(left[index]) && rule(left[index], shown)).collect();
            if let [only] = fitting[..] {
                shown.compare(left.remove(only), documents);
            }
        }
    }
    left
}
