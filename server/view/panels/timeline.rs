//! The wave timeline: a window of one shader engine's traced waves, with its words.

mod opening;
pub mod states;
pub mod text;

use std::collections::{BTreeMap, BTreeSet};

pub use self::opening::{Pass, Request, Show};

use strum::VariantArray;

use self::opening::Opening;
use crate::analysis::lines::cause::Cause;
use crate::analysis::lines::costs::LoadedTrace;
use crate::analysis::schedule::chart::{Charts, Engine, Grid, Simd, Span, Strip};
use crate::analysis::window::Window;
use crate::gpu::{Address, Time};
use crate::kernel::profile::KernelProfile;
use crate::source::LiveLine;
use crate::text::format::{clip, count, grouped, percent};
use crate::trace::{Job, RowIndex, Slot, Unit};
use crate::view::reports::summary;
use crate::view::words::labels;
use crate::view::{Missing, View};

/// Bounds the memory and the size of an answer. A chart of many rows gets fewer columns.
const MOST_CELLS: usize = 24_000;

pub struct Timeline {
    /// The kernel and the CU.
    pub title: String,
    /// What the window holds.
    pub detail: String,
    /// What the rows leave out.
    pub notes: Vec<String>,
    pub se: u32,
    /// The shader engines in which the kernel has traced waves, each with the name of its CU.
    pub engines: Vec<(u32, String)>,
    /// From the first launch to the last end of this engine's traced waves.
    pub extent: Window,
    pub grid: Grid,
    pub passes: Vec<Pass>,
    /// The window's causes with their shares of its wave time, the largest first.
    pub shares: Vec<(Cause, f64)>,
    pub rows: Vec<Row>,
    /// Those that the spans name.
    pub instructions: BTreeMap<RowIndex, Instruction>,
}

pub struct Row {
    pub label: String,
    pub simd: u8,
    /// `None` for a matrix pipe.
    pub slot: Option<Slot>,
    /// For a matrix pipe, the share of the window in which it is busy.
    pub busy: Option<f64>,
    pub spans: Vec<Span>,
}

pub struct Instruction {
    pub text: String,
    /// `None` for another kernel's, which this kernel's listing does not have.
    pub vaddr: Option<Address>,
    /// `file:line`.
    pub source: Option<String>,
    pub live_line: Option<LiveLine>,
    /// Every line of its inline chain that is on this computer.
    pub chain: Vec<LiveLine>,
}

impl Timeline {
    /// The part of a span's columns that it fills.
    pub fn share(&self, span: &Span) -> f64 {
        span.filled as f64 / (self.grid.start_of(span.column + span.width) - self.grid.start_of(span.column)) as f64
    }

    /// The row of a pass's wave, if it ran in this shader engine.
    pub fn row_of(&self, pass: &Pass) -> Option<usize> {
        self.rows.iter().position(|row| row.slot == Some(pass.slot))
    }
}

/// What the timelines of each capture's kernels share.
#[derive(Default)]
pub struct Shared<'a>(BTreeMap<*const LoadedTrace, Charts<'a>>);

/// Reads the wave files, so it belongs on a thread of its own.
pub fn timeline(view: View<'_>, profile: &KernelProfile, request: &Request, job: &Job) -> Result<Timeline, Missing> {
    one_of_many(view, profile, request, job, &mut Shared::default())
}

/// The same, without doing again what was done for another kernel.
pub fn one_of_many<'a>(
    view: View<'_>,
    profile: &'a KernelProfile,
    request: &Request,
    job: &Job,
    shared: &mut Shared<'a>,
) -> Result<Timeline, Missing> {
    check(profile)?;
    let timing = profile.costs.timing();
    let loaded: &LoadedTrace = &profile.costs.loaded;
    let charts = shared.0.entry(loaded).or_insert_with(|| Charts::new(&loaded.trace, timing));
    let Opening { se, window, extent, passes, subject } = opening::choose(view, profile, charts, request)?;
    let grid = Grid::new(window, request.columns.min(MOST_CELLS / (charts.engines[&se].slots.len() + 4)));
    let simds = charts.read(se, grid, job).map_err(|problem| Missing::new(problem.to_string()))?;
    let name = |se: u32| unit_name(se, &charts.engines[&se]);

    let shares = shares(&simds);
    let rows = rows(simds, grid);
    let engines: BTreeSet<u32> = timing.waves().map(|wave| wave.slot.se).collect();
    let distorted = if profile.evidence.is_distorted { " · distorted" } else { "" };
    Ok(Timeline {
        title: format!("Timeline of {} · {}{distorted}", summary::title(profile), name(se)),
        detail: subject.unwrap_or_else(|| describe(window)),
        notes: notes(profile, charts, se, window, &rows),
        se,
        engines: engines.into_iter().map(|se| (se, name(se))).collect(),
        extent,
        grid,
        passes,
        shares,
        instructions: instructions(view, profile, &rows),
        rows,
    })
}

fn check(profile: &KernelProfile) -> Result<(), Missing> {
    let capture = &profile.costs;
    let name = labels::capture(&capture.summary);
    let why = if capture.summary.unit == Unit::Samples {
        "PC samples do not follow a wave through time. For a timeline, capture with rocprofv3 --att.".to_owned()
    } else if capture.loaded.trace.waves.is_empty() {
        format!(
            "A timeline needs wave files (se*_sm*_sl*_wv*.json), and {name} has none. Copy the whole ui_output_* \
             folder, or choose a CU that runs the kernel with --att-target-cu."
        )
    } else if capture.analysis.is_none() {
        "The wave files are still being read.".to_owned()
    } else if capture.timing().waves().next().is_none() {
        format!("No usable wave file of {name} holds this kernel. `wavelens doctor` says what is missing.")
    } else if !capture.loaded.trace.streams.is_intact() {
        format!("{name} was overwritten or deleted, and its waves with it. Capture it again, or choose another.")
    } else {
        return Ok(());
    };
    Err(Missing::new(why))
}

/// `SE 0, CU 1`.
fn unit_name(se: u32, engine: &Engine<'_>) -> String {
    let cus: BTreeSet<u8> = engine.slots.keys().map(|slot| slot.cu).collect();
    match cus.first() {
        Some(cu) if cus.len() == 1 => format!("SE {se}, CU {cu}"),
        _ => format!("SE {se}"),
    }
}

/// A moment on the clock, which can lie before its zero.
fn cycle(time: Time) -> String {
    format!("{}{}", if time < 0 { "-" } else { "" }, grouped(time.unsigned_abs()))
}

fn describe(Window { from, to }: Window) -> String {
    format!("{}, from {} to {}", count(to.abs_diff(from), "cycle"), cycle(from), cycle(to))
}

fn shares(simds: &[Simd]) -> Vec<(Cause, f64)> {
    let strips = || simds.iter().flat_map(|simd| &simd.slots).map(|(_, strip)| strip);
    let cycles = |cause: Cause| strips().map(|strip| strip.totals[cause as usize] as f64).sum::<f64>();
    let whole: f64 = Cause::VARIANTS.iter().copied().map(cycles).sum();
    let mut shares: Vec<(Cause, f64)> =
        Cause::VARIANTS.iter().copied().map(|cause| (cause, cycles(cause) / whole)).collect();
    shares.retain(|&(_, share)| share > 0.0);
    shares.sort_by(|a, b| b.1.total_cmp(&a.1));
    shares
}

fn rows(simds: Vec<Simd>, grid: Grid) -> Vec<Row> {
    let cus: BTreeSet<u8> = simds.iter().flat_map(|simd| &simd.slots).map(|(slot, _)| slot.cu).collect();
    let mut rows = Vec::new();
    for Simd { slots, pipe } in simds {
        let Some(&(Slot { cu, simd, .. }, _)) = slots.first() else { continue };
        let name = if cus.len() > 1 { format!("CU {cu} SIMD {simd}") } else { format!("SIMD {simd}") };
        for (slot, Strip { spans, .. }) in slots {
            rows.push(Row { label: format!("{name} slot {}", slot.slot), simd, slot: Some(slot), busy: None, spans });
        }
        if let Some(Strip { spans, totals }) = pipe {
            let busy = totals[Cause::Matrix as usize] as f64 / grid.cycles() as f64;
            rows.push(Row { label: format!("{name} matrix"), simd, slot: None, busy: Some(busy), spans });
        }
    }
    rows
}

fn notes(profile: &KernelProfile, charts: &Charts<'_>, se: u32, window: Window, rows: &[Row]) -> Vec<String> {
    let timing = profile.costs.timing();
    let mut notes = Vec::new();
    let lost = charts.engines[&se].lost.iter();
    let lost = lost.filter(|wave| wave.span.is_none_or(|(begin, end)| window.overlaps(begin, end))).count();
    if lost > 0 {
        let files = count(lost as u64, "wave file");
        notes.push(format!("{files} could not be used, so a slot or a matrix pipe can look free where it was not."));
    }
    if profile.costs.losses().packets > 0 {
        notes.push("The trace lost packets, so instructions may be missing. Raise --att-buffer-size.".to_owned());
    }
    if charts.ran_matrix && rows.iter().all(|row| row.slot.is_some()) {
        let why = if timing.code.families.len() == 1 {
            "the time of a matrix instruction here is unknown."
        } else {
            "their times depend on the GPU, and this one is unknown. Give it with --target or the target setting."
        };
        notes.push(format!("The matrix pipes are not shown: {why}"));
    }
    notes
}

fn instructions(view: View<'_>, profile: &KernelProfile, rows: &[Row]) -> BTreeMap<RowIndex, Instruction> {
    let capture = &profile.costs;
    let mut named = BTreeSet::new();
    for span in rows.iter().flat_map(|row| &row.spans) {
        named.insert(span.piece.row);
        named.extend(span.piece.awaited.map(|awaited| awaited.row));
    }
    let own: BTreeSet<RowIndex> = capture.kernel().rows.iter().copied().filter(|row| named.contains(row)).collect();
    let mut instructions = BTreeMap::new();
    for index in named {
        let row = &capture.code().rows[index];
        let place = profile.attributions.of(index).map(|attribution| &attribution.place).or(row.chain.innermost());
        let written = view.in_assembly(profile, index);
        let instruction = Instruction {
            text: clip(row.instruction.text(), 80),
            vaddr: own.contains(&index).then_some(row.vaddr),
            source: place.map(|place| view.name(capture, place)),
            live_line: written.clone().or_else(|| view.live_line(capture, place?)),
            chain: row.chain.places().filter_map(|place| view.live_line(capture, place)).chain(written).collect(),
        };
        instructions.insert(index, instruction);
    }
    instructions
}

/// A share in a legend, where `0%` would deny what the chart shows.
pub fn legend_share(share: f64) -> String {
    if share > 0.0 && share < 0.005 { "<1%".to_owned() } else { percent(share) }
}
