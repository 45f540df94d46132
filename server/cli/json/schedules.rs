//! `wavelens schedule --json`, and the schedules' difference in `wavelens diff --json`.

use serde::Serialize;

use super::{Problem, SCHEMA};
use crate::analysis::schedule::outline::StepKind;
use crate::kernel::profile::KernelProfile;
use crate::view::View;
use crate::view::panels::schedule::{Schedule, ScheduleRow, difference};

#[derive(Serialize)]
pub struct Schedules {
    schema: u32,
    kernels: Vec<Kernel>,
    problems: Vec<Problem>,
}

#[derive(Serialize)]
struct Kernel {
    kernel: String,
    path: String,
    header: Option<u64>,
    cycles: f64,
    rows: Vec<Row>,
    remarks: Vec<String>,
}

#[derive(Serialize)]
struct Row {
    vaddr: u64,
    kind: StepKind,
    cycles: f64,
    label: String,
    note: String,
    source: Option<String>,
    drain: bool,
}

#[derive(Serialize)]
pub struct Difference {
    old_cycles: f64,
    cycles: f64,
    rows: Vec<ChangedRow>,
}

#[derive(Serialize)]
struct ChangedRow {
    change: &'static str,
    kind: StepKind,
    old_vaddr: Option<u64>,
    vaddr: Option<u64>,
    old_cycles: Option<f64>,
    cycles: Option<f64>,
    label: String,
    note: String,
}

impl Schedules {
    pub fn new(view: View<'_>, found: Vec<(&KernelProfile, Schedule)>) -> Self {
        let row = |ScheduleRow { vaddr, kind, cycles, label, note, source, is_flagged: drain, .. }| Row {
            vaddr,
            kind,
            cycles,
            label,
            note,
            source,
            drain,
        };
        let kernel = |(profile, schedule): (&KernelProfile, Schedule)| Kernel {
            kernel: profile.costs.kernel().name.clone(),
            path: profile.costs.summary.path.to_string_lossy().into_owned(),
            header: schedule.header,
            cycles: schedule.cycles,
            rows: schedule.rows.into_iter().map(row).collect(),
            remarks: schedule.remarks,
        };
        Self { schema: SCHEMA, kernels: found.into_iter().map(kernel).collect(), problems: super::problems(&[view]) }
    }
}

impl From<difference::Difference> for Difference {
    fn from(difference: difference::Difference) -> Self {
        let row = |difference::Row { change, kind, vaddrs, cycles, label, note, .. }| {
            let ([old_vaddr, vaddr], [old_cycles, cycles]) = (vaddrs, cycles);
            ChangedRow { change, kind, old_vaddr, vaddr, old_cycles, cycles, label, note }
        };
        let [old_cycles, cycles] = difference.cycles;
        Self { old_cycles, cycles, rows: difference.rows.into_iter().map(row).collect() }
    }
}
