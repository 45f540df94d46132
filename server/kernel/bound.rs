//! The one thing that limits a kernel, with its next step, and the table and the time that it is judged by.

pub mod rules;
pub mod steps;

use std::collections::BTreeMap;

use strum::VariantArray;

use self::rules::{BUSY, FULL, Figures, Rule};
use self::steps::Step;
use super::capture::KernelCapture;
use crate::analysis::addresses::model::AccessIssueKind;
use crate::analysis::lines::cause::Cause;
use crate::analysis::schedule::drains::Drain;
use crate::analysis::schedule::matrix;
use crate::analysis::utilisation::wave_time::{Part, WaveTime};
use crate::analysis::utilisation::{Inputs, Resource, Utilisation};
use crate::gpu::throughput::ISSUE_CYCLES;
use crate::gpu::{Class, Cycles, Generation, Opcode};
use crate::trace::{Code, RowIndex, Unit};

const PIPES: [Resource; 5] = [Resource::Matrix, Resource::Valu, Resource::Salu, Resource::Lds, Resource::L1];
const LATE_KINDS: [Cause; 4] = [Cause::Global, Cause::Lds, Cause::Matrix, Cause::Vector];

#[derive(Clone, Debug)]
pub struct Bound {
    pub rule: Rule,
    /// The utilisation or the share of wave time that the rule holds by.
    pub figure: f64,
    /// The figure is that of the main loop's typical pass, since rare stalls hide it in the whole kernel's.
    pub is_of_typical_pass: bool,
    /// The instruction that has most of the figure.
    pub place: Option<RowIndex>,
    pub step: Step,
    /// The most that a better schedule of the same work can gain, as a fraction of today's speed.
    pub ceiling: Option<f64>,
    pub table: Utilisation,
}

impl KernelCapture {
    /// `None` unless the capture records it.
    pub fn clock_hz(&self) -> Option<f64> {
        self.analysis.as_ref()?.clock_hz
    }

    /// The duration as time.
    pub fn seconds(&self) -> Option<f64> {
        Some(self.duration().cycles()?.0 as f64 / self.clock_hz()?)
    }

    /// Empty wherever there is no bound.
    pub fn utilisation(&self) -> Utilisation {
        self.bound().map(|bound| bound.table).unwrap_or_default()
    }

    /// `None` until the streams are read, for RDNA and PC samples, and where the timing does not stand for the kernel.
    pub fn bound(&self) -> Option<Bound> {
        if !self.has_cdna_timing() {
            return None;
        }
        let find = || match self.unrepresentative() {
            Some(sign) if sign.did_no_work() => Some(Bound::bare(Rule::NoWork, 0.0, Utilisation::default())),
            Some(sign) if !sign.allows_verdict() => None,
            _ => Some(Bound::new(self)),
        };
        self.bound.get_or_init(find).clone()
    }

    fn has_cdna_timing(&self) -> bool {
        let code = self.code();
        (code.generation, code.unit) == (Generation::Gfx9, Unit::Cycles)
            && self.kernel().cost.0 > 0
            && self.kernel_analysis().is_some()
            // The LDS's figure needs its conflicts.
            && !self.analysis.as_ref().is_some_and(|analysis| analysis.awaits_replay())
            && !self.is_distorted()
    }

    fn table(&self, time: &WaveTime<'_>) -> Utilisation {
        let Some(analysis) = self.kernel_analysis() else {
            return Utilisation::default();
        };
        // A trace that was cut short has only part of the work, or of the duration.
        let seconds = self.seconds().filter(|_| !self.is_cut());
        let (listed, agent) = (&self.loaded.trace.waves, self.loaded.trace.agent.as_ref());
        Utilisation::new(&Inputs { time, listed, analysis, derived: self.derived(), agent, seconds })
    }
}

impl Bound {
    pub fn id(&self) -> &'static str {
        self.rule.id()
    }

    /// The instruction that its step is about.
    pub fn row(&self) -> Option<RowIndex> {
        match self.step {
            Step::Conflict { row, .. } | Step::Coalesce { row, .. } => Some(row),
            Step::Load(late, _) => Some(late.load),
            _ => self.place,
        }
    }

    fn bare(rule: Rule, figure: f64, table: Utilisation) -> Self {
        Self { rule, figure, is_of_typical_pass: false, place: None, step: Step::None, ceiling: None, table }
    }

    fn new(capture: &KernelCapture) -> Self {
        let timing = capture.timing();
        let time = WaveTime::new(timing);
        let table = capture.table(&time);
        let drains = Drain::all(timing);
        let runs_once = |row: RowIndex| timing.code.totals(row).hits <= timing.kernel.started;
        let scratch = time.of(&[Cause::Scratch, Cause::ScratchWait]);
        let startup = time.among(&[Cause::ScalarWait], runs_once);
        let (latency, lds_latency) = (time.of(&[Cause::LoadWait]), time.of(&[Cause::LdsWait]));
        let late = LATE_KINDS.map(|kind| (kind, time.delays(Some(kind))));
        let (late_kind, late) = late.into_iter().max_by(|a, b| a.1.share.total_cmp(&b.1.share)).unwrap_or(late[0]);
        let issue = issue(&time);
        let least = |resource| table.least(resource).unwrap_or(0.0);
        let typical_matrix = typical_matrix(&time).filter(|_| least(Resource::Matrix) < BUSY);
        let pipes =
            PIPES.map(|pipe| (pipe, typical_matrix.filter(|_| pipe == Resource::Matrix).unwrap_or(least(pipe))));
        let spread = capture.kernel_analysis().and_then(|analysis| analysis.spread.as_ref());
        // A trace that was cut short may have lost the other launches.
        let is_small =
            !capture.is_cut() && spread.is_some_and(|it| it.has_one_workgroup_each(workgroup_waves(capture)));
        let (rule, figure) = Rule::of(&Figures {
            cus: table.cus.filter(|_| is_small),
            scratch: (scratch.share + time.delays(Some(Cause::Scratch)).share).min(1.0),
            hbm: least(Resource::Hbm),
            pipe: pipes.into_iter().rev().max_by(|a, b| a.1.total_cmp(&b.1)),
            has_wave_files: timing.waits.is_some(),
            drains: drains.iter().map(|drain| drain.share).sum(),
            in_flight: least(Resource::InFlight),
            issue: issue.share,
            startup: startup.share,
            latency: latency.share,
            lds_latency: lds_latency.share,
            barrier: time.delays(None).share,
            barrier_kind: late.share,
        });

        let is_of_typical_pass = rule == Rule::Pipe(Resource::Matrix) && typical_matrix.is_some();
        let conflict = || steps::cure(capture, AccessIssueKind::BankConflict);
        let coalesce = || steps::cure(capture, AccessIssueKind::Uncoalesced);
        let (place, step) = match rule {
            Rule::NoWork | Rule::None => {
                let cure = match time.largest_cause().filter(|_| time.rare().share < rules::COSTLY) {
                    Some((Cause::Lds | Cause::LdsWait, _)) => conflict(),
                    Some((Cause::Global | Cause::LoadWait | Cause::StoreWait, _)) => coalesce(),
                    _ => None,
                };
                (None, cure.or(Some(Step::None)))
            }
            Rule::Grid => (None, None),
            Rule::Spill => (scratch.row, None),
            Rule::Bandwidth | Rule::InFlight => (None, coalesce().or_else(|| steps::widen(capture))),
            Rule::Pipe(Resource::Matrix) if figure >= FULL || is_of_typical_pass => (None, Some(Step::None)),
            Rule::Pipe(Resource::Matrix) => (matrix::gaps(timing).first().map(|gap| gap.row), None),
            Rule::Pipe(pipe @ Resource::Lds) => (busiest(capture, pipe), conflict()),
            Rule::Pipe(pipe @ Resource::L1) => (busiest(capture, pipe), coalesce()),
            Rule::Pipe(pipe) => (busiest(capture, pipe), None),
            Rule::Drain => (Some(drains[0].wait), Some(Step::Remove(drains[0]))),
            Rule::Issue => (issue.row, None),
            Rule::Startup => (startup.row, None),
            Rule::Latency => {
                let step = coalesce().or_else(|| steps::load(capture, latency.row?));
                (latency.row, step.or(Some(Step::None)))
            }
            Rule::LdsLatency => (lds_latency.row, conflict()),
            Rule::Barrier => {
                let cure = match late_kind {
                    Cause::Lds => conflict(),
                    Cause::Global => coalesce(),
                    _ => None,
                };
                (late.row, cure.or(Some(Step::Spread(late_kind))))
            }
        };
        // More workgroups, fewer spills and a cured access change the work, and no ceiling covers that.
        let changes_work = matches!(rule, Rule::Grid | Rule::Spill)
            || matches!(step, Some(Step::Conflict { .. } | Step::Coalesce { .. }));
        let units = Resource::VARIANTS.iter().filter(|&&resource| resource != Resource::Cus);
        let highest = units.map(|&unit| least(unit)).reduce(f64::max).filter(|&share| share >= BUSY && !changes_work);
        let ceiling = highest.map(|share| 1.0 / share - 1.0);
        Self {
            is_of_typical_pass,
            place,
            step: step.unwrap_or(Step::Usual),
            ceiling,
            ..Self::bare(rule, figure, table)
        }
    }
}

/// As recorded, or else as the barriers show it.
fn workgroup_waves(capture: &KernelCapture) -> Option<u64> {
    let recorded = capture.launch()?.size().map(|size| u64::from(size.threads().div_ceil(64)));
    let is_alone = capture.loaded.line_costs.kernels.len() == 1;
    let timing = capture.timing();
    let at_barriers = timing.waits.filter(|_| is_alone && timing.has_all_waves()).map(|it| &it.barriers.workgroups);
    recorded.or_else(|| Some(*at_barriers?.keys().next_back()? as u64))
}

/// How busy the matrix pipe is in a typical pass, where rare stalls make that differ from the mean.
fn typical_matrix(time: &WaveTime<'_>) -> Option<f64> {
    let main = time.main_loop.filter(|main| main.share >= BUSY && time.rare().share >= rules::COSTLY)?;
    Some((main.floor? / main.percentile(50)?.0.max(1) as f64).min(1.0))
}

/// The time that waves take only to issue their arithmetic and their branches.
fn issue(time: &WaveTime<'_>) -> Part {
    let timing = time.timing;
    let cycles = |&row: &RowIndex| {
        let (instruction, totals) = (&timing.code.rows[row].instruction, timing.code.totals(row));
        match instruction.class {
            _ if timing.costs.causes[row] == Cause::Instrumentation => Cycles::ZERO,
            Class::Scalar if instruction.opcode == Opcode::Nop => totals.latency,
            Class::Vector | Class::Matrix | Class::Scalar => Cycles(totals.hits.saturating_mul(ISSUE_CYCLES)),
            _ => Cycles::ZERO,
        }
    };
    let share = time.share(timing.kernel.rows.iter().map(cycles).sum());
    Part { share, row: on_heaviest_line(timing.kernel.rows.iter().map(|row| (*row, cycles(row))), time.timing.code) }
}

/// The first instruction of the line that takes most of a pipe.
fn busiest(capture: &KernelCapture, pipe: Resource) -> Option<RowIndex> {
    let code = capture.code();
    let family = *code.families.last()?;
    let cycles = |row: RowIndex| pipe.cycles(&code.rows[row].instruction, family).saturating_mul(code.totals(row).hits);
    on_heaviest_line(capture.kernel().rows.iter().map(|&row| (row, Cycles(cycles(row)))), code)
}

/// The heaviest instruction of the heaviest line. Instructions without a line count as one.
fn on_heaviest_line(rows: impl Iterator<Item = (RowIndex, Cycles)>, code: &Code) -> Option<RowIndex> {
    let mut lines = BTreeMap::new();
    for (row, cycles) in rows.filter(|(_, cycles)| cycles.0 > 0) {
        let (sum, heaviest) = lines.entry(code.rows[row].chain.outermost()).or_insert((Cycles::ZERO, (cycles, row)));
        *sum += cycles;
        if cycles > heaviest.0 {
            *heaviest = (cycles, row);
        }
    }
    lines.into_values().max().map(|(_, (_, row))| row)
}
