//! `wavelens runs --json`.

use serde::Serialize;

use super::{Problem, SCHEMA};
use crate::gpu::Cycles;
use crate::kernel::compare::diff::Change;
use crate::kernel::runs::KernelRun;
use crate::view::View;
use crate::view::words::bound;

#[derive(Serialize)]
pub struct Runs {
    schema: u32,
    kernels: Vec<Kernel>,
    problems: Vec<Problem>,
}

#[derive(Serialize)]
struct Kernel {
    kernel: String,
    target: Option<String>,
    runs: Vec<Run>,
}

#[derive(Serialize)]
struct Run {
    path: String,
    variant: Option<usize>,
    duration: Option<Cycles>,
    cu_span: Option<Cycles>,
    seconds: Option<f64>,
    change: Option<f64>,
    other_work: bool,
    bound: Option<&'static str>,
    verdict: Option<String>,
    vgprs: Option<u32>,
    busiest: Option<Busiest>,
}

#[derive(Serialize)]
struct Busiest {
    unit: &'static str,
    utilization: f64,
}

impl Runs {
    pub fn new(view: View<'_>, kernels: &[Vec<KernelRun>]) -> Self {
        let kernel = |runs: &Vec<KernelRun>| Kernel {
            kernel: runs[0].capture.kernel().name.clone(),
            target: runs.iter().find_map(|run| run.capture.summary.target.as_ref()).map(ToString::to_string),
            runs: runs.iter().map(|run| Run::new(view, run)).collect(),
        };
        Self { schema: SCHEMA, kernels: kernels.iter().map(kernel).collect(), problems: super::problems(&[view]) }
    }
}

impl Run {
    fn new(view: View<'_>, run: &KernelRun) -> Self {
        let capture = &run.capture;
        let (duration, found) = (capture.duration(), capture.bound());
        let busiest = capture.utilisation().highest();
        Self {
            path: capture.summary.path.to_string_lossy().into_owned(),
            variant: run.variant,
            duration: duration.launched.map(|span| span.cycles),
            cu_span: duration.traced.map(|span| span.cycles),
            seconds: capture.seconds(),
            change: run.change.and_then(Change::ratio),
            other_work: run.did_other_work,
            bound: found.as_ref().map(|it| it.id()),
            verdict: found.as_ref().map(|it| bound::of_capture(view, capture, it)),
            vgprs: capture.resources().vgprs,
            busiest: busiest.map(|(resource, utilization)| Busiest { unit: resource.key(), utilization }),
        }
    }
}
