use std::path::Path;
use std::sync::Arc;

use super::SearchRoots;
use crate::analysis::lines::costs::{Costs, LoadedTrace};
use crate::workspace::batch;
use crate::workspace::settings::Settings;

#[test]
fn a_panic_in_one_kernel_is_a_problem_and_spares_the_others() {
    let run = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/transpose/traces/timing");
    let mut state = batch::survey(SearchRoots { only: vec![run], ..SearchRoots::default() }, Settings::default());
    assert_eq!(state.snapshot().kernels.len(), 2);

    let entry = &mut state.selection.entries[0];
    let mut trace = entry.loaded.as_ref().unwrap().trace.clone();
    let costs = Costs::new(&trace);
    trace.code.program_mut().rows.clear();
    entry.loaded = Some(Arc::new(LoadedTrace { trace, line_costs: costs }));
    let path = entry.summary.path.clone();

    let snapshot = state.snapshot();
    assert_eq!(snapshot.kernels.len(), 1);
    assert!(snapshot.problems.iter().any(|problem| problem.path == path && problem.message.contains("report it")));
    assert_eq!(snapshot.unread, [path]);
}
