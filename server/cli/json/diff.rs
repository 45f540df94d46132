//! `wavelens diff --json`.

use serde::Serialize;

use super::{Location, Problem, SCHEMA, builds};
use crate::kernel::capture::KernelCapture;
use crate::kernel::compare::diff::{self, Basis, Change};
use crate::kernel::profile::{Comparison, KernelProfile};
use crate::source::{FileName, RecordedLine};
use crate::view::View;
use crate::view::panels::schedule::difference::difference;
use crate::view::words::change;

#[derive(Serialize)]
pub struct Diff {
    schema: u32,
    kernels: Vec<Kernel>,
    builds: Vec<builds::Change>,
    added: Vec<String>,
    removed: Vec<String>,
    problems: Vec<Problem>,
}

#[derive(Serialize)]
struct Kernel {
    kernel: String,
    old_kernel: String,
    path: String,
    old_path: String,
    unchanged: bool,
    basis: Option<Basis>,
    #[serde(flatten)]
    duration: Durations,
    old_seconds: Option<f64>,
    new_seconds: Option<f64>,
    waves: u64,
    old_waves: u64,
    launches: Option<u64>,
    old_launches: Option<u64>,
    causes: Vec<Cause>,
    opcodes: Vec<Opcode>,
    lines: Vec<Line>,
    loops: Vec<Loop>,
    schedule: Option<super::schedules::Difference>,
    scopes: Vec<Scope>,
    cured: Vec<Finding>,
    appeared: Vec<Finding>,
    warnings: Vec<String>,
    #[serde(flatten)]
    per_wave: Figures,
}

/// In cycles per wave.
#[derive(Serialize)]
struct Figures {
    old: f64,
    new: f64,
    change: Option<f64>,
}

/// In cycles of the duration or of the traced CU's span.
#[derive(Serialize)]
struct Durations {
    old_duration: Option<f64>,
    new_duration: Option<f64>,
    duration_change: Option<f64>,
}

#[derive(Serialize)]
struct Part {
    #[serde(flatten)]
    per_wave: Figures,
    old_share: f64,
    new_share: f64,
    #[serde(flatten)]
    duration: Durations,
}

#[derive(Serialize)]
struct Cause {
    cause: &'static str,
    #[serde(flatten)]
    part: Part,
}

#[derive(Serialize)]
struct Opcode {
    opcode: String,
    #[serde(flatten)]
    part: Part,
}

#[derive(Serialize)]
struct Line {
    old_file: Option<FileName>,
    old_line: Option<u32>,
    #[serde(flatten)]
    part: Part,
    #[serde(flatten)]
    at: Location,
}

#[derive(Serialize)]
struct Loop {
    header: u64,
    old_header: u64,
    mean: f64,
    old_mean: f64,
    #[serde(flatten)]
    part: Part,
    #[serde(flatten)]
    at: Location,
}

#[derive(Serialize)]
struct Scope {
    stack: Vec<String>,
    #[serde(flatten)]
    part: Part,
}

#[derive(Serialize)]
struct Finding {
    code: &'static str,
    #[serde(flatten)]
    at: Location,
}

impl From<Change> for Figures {
    fn from(change: Change) -> Self {
        Self { old: change.old, new: change.new, change: change.ratio() }
    }
}

impl Durations {
    /// `cycles` are those of `diff`'s measure, or of a part of it.
    fn new(diff: &diff::Diff, cycles: Option<Change>) -> Self {
        let cycles = cycles.filter(|_| diff.measure.is_some_and(|measure| measure.basis != Basis::PerWave));
        Self {
            old_duration: cycles.map(|cycles| cycles.old),
            new_duration: cycles.map(|cycles| cycles.new),
            duration_change: cycles.and_then(Change::ratio),
        }
    }
}

impl Part {
    fn new(diff: &diff::Diff, part: &diff::Part) -> Self {
        Self {
            per_wave: part.per_wave.into(),
            old_share: part.share.old,
            new_share: part.share.new,
            duration: Durations::new(diff, part.cycles),
        }
    }
}

impl Diff {
    pub fn new(old: View<'_>, new: View<'_>, removed: &[&KernelProfile]) -> Self {
        let name = |profile: &KernelProfile| profile.costs.kernel().name.clone();
        Self {
            schema: SCHEMA,
            kernels: new
                .kernels()
                .filter_map(|profile| Some(Kernel::new(new, profile, profile.comparison.as_ref()?)))
                .collect(),
            builds: new.kernels().filter_map(|profile| builds::Change::of(new, profile)).collect(),
            added: new.kernels().filter(|it| it.comparison.is_none() && it.build_change.is_none()).map(name).collect(),
            removed: removed.iter().copied().map(name).collect(),
            problems: super::problems(&[old, new]),
        }
    }
}

impl Kernel {
    fn new(view: View<'_>, profile: &KernelProfile, comparison: &Comparison) -> Self {
        let diff = &comparison.diff;
        let old = comparison.baseline.length();
        let new = profile.costs.length();
        let causes = diff.causes.iter().map(|(cause, part)| Cause { cause: cause.key(), part: Part::new(diff, part) });
        let opcodes =
            diff.opcodes.iter().map(|(name, part)| Opcode { opcode: name.clone(), part: Part::new(diff, part) });
        let lines = diff.lines.iter().map(|line| Line {
            old_file: line.old.as_ref().map(|old| old.file.clone()),
            old_line: line.old.as_ref().map(|old| old.line.get()),
            part: Part::new(diff, &line.part),
            at: Location::of(line.new.as_ref()),
        });
        let header = |capture: &KernelCapture, index: usize| {
            capture.code().rows[capture.loaded.line_costs.loops.all[index].header].vaddr.0
        };
        let loops = diff.loops.iter().map(|change| Loop {
            header: header(&profile.costs, change.new),
            old_header: header(&comparison.baseline, change.old),
            mean: change.per_pass.new,
            old_mean: change.per_pass.old,
            part: Part::new(diff, &change.part),
            at: Location::of(profile.costs.loop_line(&profile.costs.loaded.line_costs.loops.all[change.new])),
        });
        let scopes = comparison.marked.iter().flat_map(|marked| {
            marked.scopes.iter().map(|scope| Scope { stack: scope.stack.clone(), part: Part::new(marked, &scope.part) })
        });
        let finding = |found: &crate::findings::Finding, place: Option<&RecordedLine>| Finding {
            code: found.code.name(),
            at: Location::of(place),
        };
        let appeared = comparison.appeared.iter().map(|&index| &profile.findings[index]);
        let mut warnings = change::warnings(profile, comparison);
        if let Some(doubt) = comparison.doubt {
            warnings.push(format!("There is no verdict, since {}.", doubt.reason()));
        }
        warnings.extend(comparison.line_gap.map(change::line_gap));
        Self {
            kernel: profile.costs.kernel().name.clone(),
            old_kernel: comparison.baseline.kernel().name.clone(),
            path: profile.costs.summary.path.to_string_lossy().into_owned(),
            old_path: comparison.baseline.summary.path.to_string_lossy().into_owned(),
            unchanged: diff.measure.is_some_and(|measure| measure.cycles.is_noise()),
            basis: diff.measure.map(|measure| measure.basis),
            duration: Durations::new(diff, diff.measure.map(|measure| measure.cycles)),
            old_seconds: comparison.seconds(&profile.costs).map(|seconds| seconds.old),
            new_seconds: comparison.seconds(&profile.costs).map(|seconds| seconds.new),
            waves: new.waves,
            old_waves: old.waves,
            launches: new.duration.launched.map(|span| span.waves),
            old_launches: old.duration.launched.map(|span| span.waves),
            causes: causes.collect(),
            opcodes: opcodes.collect(),
            lines: lines.collect(),
            loops: loops.collect(),
            schedule: difference(view, profile, comparison).map(Into::into),
            scopes: scopes.collect(),
            cured: comparison.cured.iter().map(|(cured, now)| finding(cured, now.as_ref())).collect(),
            appeared: appeared.map(|new| finding(new, new.place.as_ref())).collect(),
            warnings,
            per_wave: diff.per_wave.into(),
        }
    }
}
