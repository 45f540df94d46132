//! The text of `wavelens runs`.

use std::collections::BTreeMap;

use crate::analysis::lines::costs::Instrumentation;
use crate::kernel::runs::KernelRun;
use crate::text::format::{grouped, percent, short_name};
use crate::text::layout;
use crate::trace::{Run, Unit};
use crate::view::View;
use crate::view::words::{bound, change, names, utilisation};

const HEADINGS: [&str; 8] = ["run", "cycles", "change", "time", "VGPRs", "bound", "busiest", ""];
/// The columns that hold figures.
const FIGURES: std::ops::Range<usize> = 1..5;

pub fn table(view: View<'_>, kernels: &[Vec<KernelRun>]) -> Vec<String> {
    let names = names::runs(&names::listed(view));
    let tables = kernels.iter().filter_map(|runs| Some(layout::headed(&title(runs)?, rows(&names, runs))));
    tables.collect::<Vec<_>>().join(&String::new())
}

fn title(runs: &[KernelRun]) -> Option<String> {
    let name = short_name(&runs.last()?.capture.kernel().name);
    let target = runs.iter().find_map(|run| run.capture.summary.target.as_ref());
    Some(target.map_or_else(|| name.clone(), |target| format!("{name} · {target}")))
}

fn rows(names: &BTreeMap<&Run, String>, runs: &[KernelRun]) -> Vec<String> {
    let cells: Vec<[String; 8]> = runs.iter().map(|run| cells(names, run)).collect();
    let mut table = vec![Vec::new(); cells.len() + 1];
    for column in (0..HEADINGS.len()).filter(|&column| cells.iter().any(|row| !row[column].is_empty())) {
        let own = [HEADINGS[column]].into_iter().chain(cells.iter().map(|row| row[column].as_str()));
        let width = own.clone().map(|cell| cell.chars().count()).max().filter(|_| FIGURES.contains(&column));
        for (row, cell) in table.iter_mut().zip(own) {
            row.push(format!("{cell:>0$}", width.unwrap_or(0)));
        }
    }
    layout::columns(&table, 0)
}

fn cells(names: &BTreeMap<&Run, String>, run: &KernelRun) -> [String; 8] {
    let capture = &run.capture;
    let name = names.get(&capture.summary.run).cloned();
    let duration = capture.duration();
    let busiest = capture.utilisation().highest();
    let remarks = [
        (capture.summary.unit == Unit::Samples, "PC samples"),
        (duration.launched.is_none() && duration.traced.is_some(), "on the traced CU"),
        (capture.kernel().instrumentation == Instrumentation::Markers, "with markers"),
        (capture.is_distorted(), "with address tracing"),
        (capture.is_cut(), "partial trace"),
        (run.did_other_work, "another amount of work"),
    ];
    let remarks: Vec<&str> = remarks.into_iter().filter(|(holds, _)| *holds).map(|(_, remark)| remark).collect();
    [
        name.map(|name| run.variant.map_or_else(|| name.clone(), |variant| format!("{name} #{variant}"))),
        duration.launched.or(duration.traced).map(|span| grouped(span.cycles.0)),
        run.change.map(change::arrow),
        capture.seconds().map(utilisation::time),
        capture.resources().vgprs.map(|vgprs| vgprs.to_string()),
        capture.bound().map(|it| bound::name(&it).to_owned()),
        busiest.map(|(resource, share)| format!("{} {}", utilisation::label(resource), percent(share))),
        Some(remarks.join(", ")),
    ]
    .map(Option::unwrap_or_default)
}
