//! One kernel in one loaded capture.

use std::sync::{Arc, OnceLock};

use super::bound::Bound;
use super::compare::diff::Length;
use crate::analysis::addresses::derived::DerivedAccesses;
use crate::analysis::addresses::recorded::RecordedAccesses;
use crate::analysis::launch::choose::KernelLaunch;
use crate::analysis::launch::counters::Counters;
use crate::analysis::launch::duration::{self, KernelDuration};
use crate::analysis::launch::occupancy;
use crate::analysis::launch::unrepresentative::{self, Unrepresentative};
use crate::analysis::launch::work::Work;
use crate::analysis::lines::costs::{Instrumentation, Kernel, LoadedTrace};
use crate::analysis::lines::placement::{LineCost, Placement};
use crate::analysis::lines::timing::Timing;
use crate::analysis::markers::decode::Damage;
use crate::analysis::markers::scopes::KernelScopes;
use crate::analysis::registers::LiveRegisters;
use crate::analysis::schedule::loops::Loop;
use crate::analysis::schedule::matrix::MatrixUse;
use crate::analysis::{Analysis, KernelAnalysis};
use crate::findings::partial_trace::Losses;
use crate::gpu::occupancy::{Residency, Resources};
use crate::select::capture_entry::{CaptureEntry, CaptureSummary};
use crate::source::{AlignmentCache, Chain, RecordedLine, SourceFiles};
use crate::trace::{Code, RowIndex};

#[derive(Clone)]
pub struct KernelCapture {
    pub summary: Arc<CaptureSummary>,
    /// Where its instructions lie: on the lines that it was compiled from, or on those of an assembly file.
    pub placement: Arc<Placement>,
    /// The files of `placement`.
    pub sources: Arc<SourceFiles>,
    pub loaded: Arc<LoadedTrace>,
    pub analysis: Option<Arc<Analysis>>,
    /// Its files are gone or overwritten, so nothing more of it will be loaded.
    pub is_retired: bool,
    index: usize,
    /// A screen asks for it many times.
    pub(super) bound: Arc<OnceLock<Option<Bound>>>,
    /// Each keystroke asks for it.
    lines_by_weight: Arc<OnceLock<Vec<(f64, RecordedLine)>>>,
}

impl KernelCapture {
    pub fn new(entry: &CaptureEntry, kernel: usize) -> Option<Self> {
        let loaded = entry.loaded.clone().filter(|loaded| kernel < loaded.line_costs.kernels.len())?;
        Some(Self {
            summary: entry.summary.clone(),
            placement: loaded.line_costs.kernels[kernel].compiled.clone(),
            sources: entry.sources.clone(),
            loaded,
            analysis: entry.analysis.clone(),
            is_retired: entry.is_retired,
            index: kernel,
            bound: Arc::default(),
            lines_by_weight: Arc::default(),
        })
    }

    /// The same measurements on other lines.
    pub fn placed(&self, placement: Arc<Placement>, sources: Arc<SourceFiles>) -> Self {
        Self { placement, sources, bound: Arc::default(), lines_by_weight: Arc::default(), ..self.clone() }
    }

    /// The heaviest first. A line weighs its share of the kernel, or what it makes waits last if that is more.
    pub fn lines_by_weight(&self) -> &[(f64, RecordedLine)] {
        self.lines_by_weight.get_or_init(|| {
            let timing = self.timing();
            let weight =
                |line: &LineCost| timing.kernel.share(line.total).max(timing.covered_share(timing.caused(&line.rows)));
            let mut lines =
                Vec::from_iter(self.placement.lines.iter().map(|(place, line)| (weight(line), place.clone())));
            lines.sort_by(|a, b| b.0.total_cmp(&a.0));
            lines
        })
    }

    pub fn chain(&self, row: RowIndex) -> &Chain {
        self.placement.in_assembly(row).unwrap_or(&self.code().rows[row].chain)
    }

    pub fn kernel(&self) -> &Kernel {
        &self.loaded.line_costs.kernels[self.index]
    }

    /// Nothing of it was measured.
    pub fn is_build(&self) -> bool {
        self.summary.is_build
    }

    pub fn live_registers(&self) -> Option<&LiveRegisters> {
        self.kernel().live_registers(self.code())
    }

    pub fn code(&self) -> &Code {
        &self.loaded.trace.code
    }

    pub fn timing(&self) -> Timing<'_> {
        let waits = self.analysis.as_ref().and_then(|analysis| analysis.waits.as_ref());
        Timing::new(&self.loaded.trace.code, &self.loaded.line_costs, self.kernel(), waits)
    }

    pub fn scopes(&self) -> Option<&KernelScopes> {
        let scopes = &self.analysis.as_ref()?.scopes;
        // Without launches, nothing names the markers' kernel.
        let only = || {
            scopes.kernels.first().filter(|_| scopes.kernels.len() == 1 && self.loaded.line_costs.kernels.len() == 1)
        };
        scopes.kernel(&self.kernel().symbol).or_else(only)
    }

    pub fn recorded(&self) -> Option<&RecordedAccesses> {
        self.analysis.as_ref()?.accesses.kernels.get(&self.scopes()?.symbol)
    }

    /// `None` until the waves are replayed, for PC samples, and for a kernel without traced instructions.
    pub fn derived(&self) -> Option<&DerivedAccesses> {
        self.analysis.as_ref()?.derived(self.index)
    }

    /// `None` until the streams are read.
    pub fn kernel_analysis(&self) -> Option<&KernelAnalysis> {
        self.analysis.as_ref()?.kernels.get(self.index)
    }

    /// Until the launches are read, only the span of the traced CUs is known.
    pub fn duration(&self) -> KernelDuration {
        match self.kernel_analysis() {
            Some(analysis) => analysis.duration,
            None => KernelDuration::new(&self.loaded, self.kernel(), &[], None),
        }
    }

    pub fn work(&self) -> Work {
        Work::new(self.timing(), self.duration())
    }

    pub fn length(&self) -> Length {
        let kernel = self.kernel();
        let duration = self.duration();
        match self.scopes() {
            // Without instructions, the lifetimes of the marked waves stand for the cost.
            Some(scopes) if kernel.cost.0 == 0 => {
                Length { duration, waves: scopes.waves, per_wave: scopes.wave_time.per(scopes.waves) }
            }
            _ => Length { duration, waves: kernel.traced_waves(), per_wave: kernel.per_wave(kernel.cost) },
        }
    }

    /// Why the traced waves do not stand for the kernel. Address tracing distorts their lifetimes too much to tell.
    pub fn unrepresentative(&self) -> Option<Unrepresentative> {
        if self.is_distorted() || self.is_build() {
            return None;
        }
        let lifetimes =
            duration::traced_lifetimes(&self.loaded.trace, &self.loaded.line_costs, self.kernel(), self.timing().waits);
        Unrepresentative::find(self.code(), self.kernel(), self.duration(), &lifetimes)
    }

    /// `None` where [`MatrixUse::new`] cannot tell.
    pub fn matrix_use(&self) -> Option<MatrixUse> {
        MatrixUse::new(self.timing(), &self.loaded.trace.waves)
    }

    /// Counters are polled for whole CUs, so they are a kernel's only when it is alone in its capture.
    pub fn counters(&self) -> Option<&Counters> {
        self.analysis.as_ref()?.counters.as_ref().filter(|_| self.loaded.line_costs.kernels.len() == 1)
    }

    /// The user's line that a loop is written on.
    pub fn loop_line(&self, found: &Loop) -> Option<&RecordedLine> {
        let users_line = |row: usize| self.chain(row).places().find(|it| !self.sources.is_system(&it.file));
        users_line(found.branch).or_else(|| users_line(found.header))
    }

    /// `None` until the streams are read.
    pub fn launch(&self) -> Option<&KernelLaunch> {
        Some(&self.kernel_analysis()?.launch)
    }

    pub fn resources(&self) -> Resources {
        occupancy::resources(self.code(), self.kernel(), self.kernel_analysis())
    }

    /// The most of its waves that a SIMD held at once.
    pub fn peak_waves(&self) -> Option<u32> {
        self.kernel_analysis()?.peak_waves
    }

    /// How many of its waves fit on a SIMD.
    pub fn residency(&self) -> Option<Residency> {
        let resources = self.resources();
        Residency::of(
            self.summary.target.as_ref().filter(|_| resources.vgprs.is_some())?,
            &resources,
            self.peak_waves(),
        )
    }

    /// Address tracing adds hundreds of instructions to each access.
    pub fn is_distorted(&self) -> bool {
        self.kernel().instrumentation == Instrumentation::Addresses || self.recorded().is_some()
    }

    /// Whether a file of waves, markers or launches could not be used.
    pub fn has_damaged_streams(&self) -> bool {
        self.analysis.as_ref().is_some_and(|analysis| !analysis.problems.is_empty())
    }

    /// Whether some of what the traced waves ran is missing.
    pub fn lacks_instructions(&self) -> bool {
        let losses = self.losses();
        losses.started > losses.ended || losses.packets > 0
    }

    /// Whether the kernel may have run for longer than its trace shows.
    pub fn is_cut(&self) -> bool {
        self.lacks_instructions() || self.losses().unfinished > 0
    }

    pub fn losses(&self) -> Losses {
        let mut losses = Losses { started: self.kernel().started, ended: self.kernel().waves, ..Losses::default() };
        // Such waves ran to their end. The profiler only could not follow them.
        if losses.started > losses.ended && unrepresentative::undisassembled(self.code(), self.kernel()).is_some() {
            losses.ended = losses.started;
        }
        let Some(analysis) = &self.analysis else { return losses };
        if let Some(analysis) = self.kernel_analysis() {
            losses.packets = analysis.interruptions.lost_packets;
            losses.unfinished = analysis.interruptions.unfinished_waves;
        }
        losses.markers = match self.scopes() {
            _ if analysis.scopes.kernels.len() < 2 => analysis.scopes.damage,
            own => Damage {
                stray_words: analysis.scopes.damage.stray_words,
                ..own.map(|own| own.damage).unwrap_or_default()
            },
        };
        losses
    }

    /// The kernel's first line.
    pub fn home(&self) -> Option<&RecordedLine> {
        self.placement.home.as_ref().or_else(|| self.scopes()?.place.as_ref())
    }

    pub fn users_home(&self) -> Option<&RecordedLine> {
        self.home().filter(|home| !self.sources.is_system(&home.file))
    }

    /// Whether a later capture's kernel is defined on the same line, allowing for the edit between them.
    pub fn is_defined_with(&self, later: &Self, alignments: &AlignmentCache) -> bool {
        let followed = self.home().and_then(|home| self.sources.translate(home, &later.sources, alignments));
        followed.is_some() && followed.as_ref() == later.home()
    }

    pub fn is_same_capture(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.loaded, &other.loaded)
    }
}
