//! `wavelens report --json`.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::accesses::{DerivedAccess, RecordedAccess};
use super::bound::Speed;
use super::builds::{Build, Peak};
use super::markers::{Point, Scope};
use super::schedule::{Barriers, LoadLatency, Loop, Matrix};
use super::{Location, Map, Problem, SCHEMA, map};
use crate::analysis::launch::choose::LaunchSource;
use crate::findings::Severity;
use crate::gpu::Cycles;
use crate::kernel::capture::KernelCapture;
use crate::select::CaptureEntry;
use crate::trace::{STALL_REASONS, Unit, WorkgroupSize};
use crate::view::View;
use crate::view::inline::diagnostics::{self, Diagnostic};

#[derive(Serialize)]
pub struct Report {
    schema: u32,
    captures: Vec<Capture>,
    builds: Vec<Build>,
    findings: Vec<Finding>,
    problems: Vec<Problem>,
}

#[derive(Serialize)]
struct Capture {
    path: String,
    dispatch: Option<u64>,
    kernels: Vec<String>,
    target: Option<String>,
    unit: Unit,
    waves: Option<u64>,
    marker_waves: Option<u64>,
    cost: Cycles,
    unattributed: Cycles,
    undecoded: Cycles,
    instrumentation: Cycles,
    summaries: Vec<Summary>,
    lines: Vec<Line>,
    scopes: Vec<Scope>,
    points: Vec<Point>,
    accesses: Vec<RecordedAccess>,
    derived_accesses: Vec<DerivedAccess>,
    loops: Vec<Loop>,
}

#[derive(Serialize)]
struct Summary {
    kernel: String,
    waves: Option<u64>,
    waves_read: usize,
    duration: Option<Cycles>,
    cu_span: Option<Cycles>,
    cost: Cycles,
    caused: Option<Cycles>,
    hidden: Option<Cycles>,
    causes: Map,
    vgprs: Option<u32>,
    sgprs: Option<u32>,
    lds_bytes: Option<u32>,
    launch: Launch,
    peak_live: Option<Peak>,
    peak_waves: Option<u32>,
    lds: Option<LdsUse>,
    #[serde(flatten)]
    speed: Speed,
    matrix: Option<Matrix>,
    barriers: Option<Barriers>,
    loads: Option<Vec<LoadLatency>>,
    counters: Option<BTreeMap<String, u64>>,
}

#[derive(Serialize)]
struct Launch {
    workgroup: Option<WorkgroupSize>,
    lds_bytes: Option<u32>,
    vgprs: Option<u32>,
    source: Option<LaunchSource>,
}

#[derive(Serialize)]
struct LdsUse {
    busy: Option<u64>,
    extra: u64,
    cu_time: Option<Cycles>,
    complete: bool,
}

#[derive(Serialize)]
struct Line {
    kernel: String,
    #[serde(rename = "self")]
    own: Cycles,
    total: Cycles,
    stall: Option<Cycles>,
    idle: Option<Cycles>,
    caused: Option<Cycles>,
    hidden: Option<Cycles>,
    delays: Option<Cycles>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    reasons: Map,
    #[serde(flatten)]
    at: Location,
}

#[derive(Serialize)]
struct Finding {
    code: &'static str,
    severity: Severity,
    kernel: String,
    vaddr: Option<u64>,
    message: String,
    related: Vec<Location>,
    #[serde(flatten)]
    at: Location,
}

impl Report {
    /// With `is_filtered`, it holds only captures of the kernels that the view has.
    pub fn new(view: View<'_>, is_filtered: bool) -> Self {
        let shown: BTreeSet<&str> = view.kernels().map(|profile| profile.costs.kernel().name.as_str()).collect();
        let is_wanted = |name: &str| !is_filtered || shown.contains(name);
        // The order does not rest on file times, which copying resets.
        let mut entries: Vec<&CaptureEntry> = view.snapshot.entries.iter().collect();
        entries.retain(|entry| !is_filtered || entry.summary.kernels.iter().any(|kernel| is_wanted(&kernel.name)));
        entries.sort_by_key(|entry| (entry.summary.path.parent(), entry.summary.dispatch, &entry.summary.path));
        Self {
            schema: SCHEMA,
            captures: entries.into_iter().map(|entry| Capture::new(view, entry, &is_wanted)).collect(),
            builds: Build::all(view, &is_wanted),
            findings: diagnostics::diagnostics(view).iter().map(Finding::new).collect(),
            problems: super::problems(&[view]),
        }
    }
}

impl Capture {
    fn new(view: View<'_>, entry: &CaptureEntry, is_wanted: &dyn Fn(&str) -> bool) -> Self {
        let summary = &entry.summary;
        let mut kernels: Vec<KernelCapture> =
            (0..summary.kernels.len()).filter_map(|index| KernelCapture::new(entry, index)).collect();
        kernels.retain(|capture| is_wanted(&capture.kernel().name));
        let waves = kernels.iter().map(|it| it.kernel().traced_waves()).fold(0, u64::saturating_add);
        let mut capture = Self {
            path: summary.path.to_string_lossy().into_owned(),
            dispatch: summary.dispatch,
            kernels: summary.kernels.iter().map(|kernel| kernel.name.clone()).filter(|name| is_wanted(name)).collect(),
            target: summary.target.as_ref().map(ToString::to_string),
            unit: summary.unit,
            waves: (summary.unit == Unit::Cycles && waves > 0).then_some(waves),
            marker_waves: None,
            cost: kernels.iter().map(|it| it.kernel().cost).sum(),
            unattributed: kernels.iter().map(|it| it.placement.unattributed).sum(),
            undecoded: kernels.iter().map(|it| it.kernel().undecoded).sum(),
            instrumentation: kernels.iter().map(|it| it.kernel().marker_cost).sum(),
            summaries: kernels.iter().map(|capture| Summary::new(view, capture)).collect(),
            lines: kernels.iter().flat_map(Line::all).collect(),
            scopes: Vec::new(),
            points: Vec::new(),
            accesses: Vec::new(),
            derived_accesses: kernels.iter().flat_map(DerivedAccess::all).collect(),
            loops: kernels.iter().flat_map(Loop::all).collect(),
        };
        let Some(analysis) = &entry.analysis else { return capture };
        for kernel in
            analysis.scopes.kernels.iter().filter(|kernel| summary.kernels.len() == 1 || is_wanted(&kernel.name))
        {
            *capture.marker_waves.get_or_insert(0) += kernel.waves;
            capture.scopes.extend(Scope::all(kernel));
            capture.points.extend(Point::all(kernel));
            if let Some(accesses) = analysis.accesses.kernels.get(&kernel.symbol) {
                capture.accesses.extend(accesses.sites.iter().map(|site| RecordedAccess::new(&kernel.name, site)));
            }
        }
        capture
    }
}

impl Summary {
    fn new(view: View<'_>, capture: &KernelCapture) -> Self {
        let kernel = capture.kernel();
        let timing = capture.timing();
        let tally = timing.tally(&kernel.rows);
        let resources = capture.resources();
        let launch = capture.launch().cloned().unwrap_or_default();
        let lds = capture.derived().and_then(|derived| {
            let lds = derived.lds?;
            let of_all = |cycles| derived.cu_time.map_or(cycles, |time| time.of_all_waves(cycles));
            let cu_time = derived.cu_time.map(|time| time.cycles);
            Some(LdsUse { busy: lds.busy.map(of_all), extra: of_all(lds.extra), cu_time, complete: lds.is_whole })
        });
        Self {
            kernel: kernel.name.clone(),
            waves: (timing.code.unit == Unit::Cycles).then(|| kernel.traced_waves()),
            waves_read: timing.waves().len(),
            duration: capture.duration().cycles(),
            cu_span: capture.duration().traced.map(|span| span.cycles),
            cost: kernel.cost,
            caused: timing.waits.map(|_| tally.caused),
            hidden: timing.waits.map(|_| tally.hidden),
            causes: map(tally.split.ranked().into_iter().map(|(cause, cost)| (cause.key(), cost))),
            vgprs: resources.vgprs,
            sgprs: resources.sgprs,
            lds_bytes: resources.lds_bytes,
            launch: Launch {
                workgroup: launch.size(),
                lds_bytes: launch.lds_bytes,
                vgprs: launch.vgprs,
                source: launch.workgroup.map(|(_, source)| source),
            },
            peak_live: Peak::of(capture),
            peak_waves: capture.peak_waves(),
            lds,
            speed: Speed::new(view, capture),
            matrix: Matrix::new(capture),
            barriers: Barriers::new(capture),
            loads: LoadLatency::all(capture),
            counters: capture.counters().map(|counters| counters.totals.iter().cloned().collect()),
        }
    }
}

impl Line {
    fn all(capture: &KernelCapture) -> Vec<Self> {
        let timing = capture.timing();
        let mut lines = Vec::new();
        for (place, line) in &capture.placement.lines {
            let tally = timing.tally(&line.rows);
            let reasons = STALL_REASONS.into_iter().zip(tally.reasons).filter(|&(_, samples)| samples > 0);
            lines.push(Self {
                kernel: timing.kernel.name.clone(),
                own: line.own,
                total: line.total,
                stall: timing.code.has_stall.then_some(tally.stall),
                idle: timing.code.has_idle.then_some(tally.idle),
                caused: timing.waits.map(|_| tally.caused),
                hidden: timing.waits.map(|_| tally.hidden),
                delays: timing.waits.map(|_| tally.delays),
                reasons: map(reasons),
                at: Location::of(Some(place)),
            });
        }
        lines
    }
}

impl Finding {
    fn new(diagnostic: &Diagnostic<'_>) -> Self {
        let code = diagnostic.capture.code();
        Self {
            code: diagnostic.code.name(),
            severity: diagnostic.severity,
            kernel: diagnostic.profile.costs.kernel().name.clone(),
            vaddr: diagnostic.row.filter(|_| code.has_addresses).map(|row| code.rows[row].vaddr.0),
            message: diagnostic.message.clone(),
            related: diagnostic.related.iter().map(|related| Location::of(Some(&related.place))).collect(),
            at: Location::of(diagnostic.place.as_ref()),
        }
    }
}
