//! `--max-regression` passes only when it has checked every dispatch of every kernel.

use std::fs;
use std::path::Path;

use super::{diff, says, waiting};
use crate::support::editor::Project;
use crate::support::sketch::Sketch;
use crate::support::{Ran, write};

/// A kernel that runs for `cycles`.
fn kernel(name: &str, cycles: u64) -> Sketch {
    let sketch = waiting(3, cycles - 112, 100);
    Sketch { name: name.into(), file: format!("/w/{name}.hip"), launches: vec![(0, cycles)], ..sketch }
}

/// One process's dispatches, on each of its GPUs.
fn run(folder: &Path, process: u32, gpus: &[&[Sketch]]) {
    for (agent, dispatches) in (1..).zip(gpus) {
        for (dispatch, sketch) in (1..).zip(*dispatches) {
            sketch.write(folder, agent, dispatch);
            write(&folder.join(format!("{process}_{agent}_shader_engine_0_{dispatch}.att")), "");
        }
    }
}

fn runs(old: &[&[Sketch]], new: &[&[Sketch]]) -> Project {
    let project = Project::empty();
    run(&project.path("old"), 10, old);
    run(&project.path("new"), 20, new);
    project
}

/// Holds the gate to its status, and to that with `--allow-unchecked`.
#[track_caller]
fn gate(project: &Project, status: i32) -> Ran {
    let (old, new) = (project.path("old"), project.path("new"));
    let ran = diff(&old, &new, &["--max-regression", "5"]);
    assert_eq!(ran.status, status, "{ran:?}");
    let allowed = diff(&old, &new, &["--max-regression", "5", "--allow-unchecked"]);
    assert_eq!(allowed.status, if status == 3 { 0 } else { status }, "{allowed:?}");
    ran
}

#[test]
fn a_kernel_that_is_unreadable_or_on_one_side_is_not_checked() {
    let before = [kernel("fill", 500), kernel("gemm", 1000)];
    gate(&runs(&[&before], &[&before]), 0);

    let cut = runs(&[&before], &[&[kernel("fill", 500), kernel("gemm", 3000)]]);
    gate(&cut, 1);
    write(&cut.path("new/ui_output_agent_1_dispatch_2/code.json"), "{\"code\": [[");
    says(&gate(&cut, 3).stderr, &["Nothing was checked in", "only in OLD or measured otherwise: gemm"]);
    assert_eq!(diff(&cut.path("old"), &cut.path("new"), &[]).status, 0);

    let renamed = runs(&[&before], &[&[kernel("fill", 500), kernel("gemm_v2", 3000)]]);
    says(&gate(&renamed, 3).stderr, &["only in NEW or measured otherwise: gemm_v2"]);
    let narrowed = diff(&renamed.path("old"), &renamed.path("new"), &["--max-regression", "5", "--kernel", "fill"]);
    assert_eq!((narrowed.status, &*narrowed.stderr), (0, ""));
}

#[test]
fn every_dispatch_is_checked_against_its_own_counterpart() {
    let sizes = |cycles: &[u64]| Vec::from_iter(cycles.iter().map(|&cycles| kernel("gemm", cycles)));
    let before = sizes(&[1000, 9000, 2000]);
    gate(&runs(&[&before], &[&sizes(&[1050, 9000, 2000])]), 0);
    let ran = gate(&runs(&[&before], &[&sizes(&[1500, 9000, 2000])]), 1);
    says(&ran.stderr, &["gemm rose by 50.0% in duration", "dispatch_1 against"]);
    let ran = gate(&runs(&[&before], &[&sizes(&[1000, 9000])]), 3);
    says(&ran.stderr, &["3 dispatches in OLD and 2 in NEW"]);
}

#[test]
fn every_gpu_is_checked() {
    let [fast, slow] = [1000, 2000].map(|cycles| [kernel("gemm", cycles)]);
    gate(&runs(&[&fast, &slow], &[&fast, &slow]), 0);
    gate(&runs(&[&fast, &fast], &[&fast, &slow]), 1);
    gate(&runs(&[&fast, &fast], &[&slow, &fast]), 1);
    gate(&runs(&[&fast, &fast], &[&fast]), 3);
}

#[test]
fn a_trace_that_was_cut_short_does_not_pass_for_a_faster_kernel() {
    let cut = |cycles| {
        let project = runs(&[&[kernel("gemm", 1000)]], &[&[kernel("gemm", cycles)]]);
        // A second wave starts and never ends.
        let launches = project.path("new/ui_output_agent_1_dispatch_1/occupancy.json");
        write(&launches, fs::read_to_string(&launches).unwrap().replacen("[[", "[[0,9,0,0,1,1],[", 1));
        project
    };
    says(&gate(&cut(500), 3).stderr, &["gemm was not checked: a trace is partial"]);
    gate(&cut(2000), 1);
}
