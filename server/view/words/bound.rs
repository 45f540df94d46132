//! The verdict that opens a kernel's summary: its bound and the next step, in at most 35 words.

mod cause;

use super::utilisation::{ceiling, rough};
use super::{lanes, places};
use crate::analysis::addresses::model::LayoutChange;
use crate::analysis::lines::cause::Cause;
use crate::analysis::schedule::late_load::LateLoad;
use crate::analysis::utilisation::Resource;
use crate::analysis::utilisation::wave_time::WaveTime;
use crate::gpu::{Class, Direction};
use crate::kernel::bound::Bound;
use crate::kernel::bound::rules::Rule;
use crate::kernel::bound::steps::{LoadStep, Step};
use crate::kernel::capture::KernelCapture;
use crate::kernel::profile::KernelProfile;
use crate::text::format::{clip, count, mean, percent};
use crate::trace::RowIndex;
use crate::view::View;

/// Names an instruction's place, if it has one.
type Namer<'a> = &'a dyn Fn(RowIndex) -> Option<String>;

/// For a column, or a change of bound.
pub fn name(bound: &Bound) -> &'static str {
    match bound.rule {
        Rule::NoWork => "no work",
        Rule::Grid => "too few workgroups",
        Rule::Spill => "scratch",
        Rule::Bandwidth => "bandwidth",
        Rule::Pipe(Resource::Matrix) => "matrix pipe",
        Rule::Pipe(pipe) => super::utilisation::label(pipe),
        Rule::Drain => "needless drain",
        Rule::InFlight => "bytes in flight",
        Rule::Issue => "instruction issue",
        Rule::Startup => "start-up",
        Rule::Latency => "load latency",
        Rule::LdsLatency => "LDS latency",
        Rule::Barrier => "barriers",
        Rule::None => "none",
    }
}

/// `None` while the streams load, and where the timing does not stand for the kernel.
pub fn verdict(view: View<'_>, profile: &KernelProfile) -> Option<String> {
    let capture = &profile.costs;
    let name = |row: RowIndex| {
        let has_place = capture.code().has_addresses || places::line(profile, row).is_some();
        has_place.then(|| places::name(profile, row, &|place| view.name(capture, place)))
    };
    match capture.bound() {
        Some(bound) => Some(Subject { capture, bound: &bound, name: &name }.verdict()),
        None if capture.analysis.is_none() || profile.evidence.is_distorted => None,
        None if profile.evidence.unrepresentative.is_some_and(|sign| !sign.allows_verdict()) => None,
        None => cause::largest(&WaveTime::new(capture.timing()), &name),
    }
}

/// The verdict of any capture. Unless it is one that is shown, it names instructions by their addresses.
pub fn of_capture(view: View<'_>, capture: &KernelCapture, bound: &Bound) -> String {
    let shown = view
        .kernels()
        .find(|it| it.costs.is_same_capture(capture) && std::ptr::eq(it.costs.kernel(), capture.kernel()));
    let name = |row: RowIndex| match shown {
        Some(profile) => Some(places::name(profile, row, &|place| view.name(capture, place))),
        None => Some(format!("{:#x}", capture.code().rows[row].vaddr.0)),
    };
    Subject { capture, bound, name: &name }.verdict()
}

struct Subject<'a> {
    capture: &'a KernelCapture,
    bound: &'a Bound,
    name: Namer<'a>,
}

impl Subject<'_> {
    fn verdict(&self) -> String {
        let step = self.cure().or_else(|| self.step());
        [self.limit()].into_iter().chain(step).collect::<Vec<_>>().join(" ")
    }

    fn at(&self, row: RowIndex) -> String {
        (self.name)(row).unwrap_or_else(|| "an unknown place".to_owned())
    }

    /// `k.py:89 (0x2230)`, for an instruction that its line does not single out.
    fn exactly_at(&self, row: RowIndex) -> String {
        let (name, address) = (self.at(row), format!("{:#x}", self.capture.code().rows[row].vaddr.0));
        let is_exact = name == address || self.capture.placement.in_assembly(row).is_some();
        if is_exact { name } else { format!("{name} ({address})") }
    }

    /// `, most at k.hip:9`.
    fn most_at(&self) -> String {
        self.bound.place.map(|row| format!(", most at {}", self.at(row))).unwrap_or_default()
    }

    fn ran(&self, class: Class) -> impl Iterator<Item = RowIndex> {
        let code = self.capture.code();
        self.capture
            .kernel()
            .rows
            .iter()
            .copied()
            .filter(move |&row| code.ran(row) && code.rows[row].instruction.class == class)
    }

    fn limit(&self) -> String {
        let Bound { rule, figure, ref table, step, .. } = *self.bound;
        let share = percent(figure);
        match rule {
            Rule::NoWork => {
                "No work: the traced waves left early, so nothing here shows what limits the kernel.".to_owned()
            }
            Rule::Grid => {
                let (used, all) = table.cus.unwrap_or_default();
                format!("Too few workgroups: {used} of the traced engines' {all} CUs got one.")
            }
            Rule::Spill => self.scratch(&share),
            Rule::Bandwidth => {
                let requested = table.gb_per_s.map(|rate| format!("about {} GB/s requested, ", rough(rate)));
                match requested {
                    Some(requested) if table.is_above_hbm() => format!("Bandwidth-bound: {requested}above HBM's peak."),
                    Some(requested) => format!("Bandwidth-bound: {requested}{share} of HBM's peak."),
                    None => {
                        format!("Bandwidth-bound: it requests at least {share} of HBM's peak, whichever GPU it ran on.")
                    }
                }
            }
            Rule::Pipe(_) if self.bound.is_of_typical_pass => {
                format!("Matrix-bound: a typical pass keeps the pipe busy {share}.")
            }
            Rule::Pipe(pipe) => {
                let (name, unit) = match pipe {
                    Resource::Matrix => ("Matrix", "the pipe"),
                    Resource::Valu => ("VALU", "the vector ALU"),
                    Resource::Salu => ("SALU", "the scalar unit"),
                    Resource::Lds => ("LDS", "LDS"),
                    _ => ("L1", "the L1 path"),
                };
                let least = if table.needs_target(pipe) { "at least " } else { "" };
                let ceiling = self.bound.ceiling.map(|gain| format!(", so {}", ceiling(gain))).unwrap_or_default();
                format!("{name}-bound: {unit} is busy {least}{share}{ceiling}.")
            }
            Rule::Drain => {
                let Step::Remove(drain) = step else { return String::new() };
                format!(
                    "Needless drain: {} at {} takes {} of wave time, waiting for {} that the next LDS read should not need.",
                    clip(self.capture.code().rows[drain.wait].instruction.awaited(), 40),
                    self.exactly_at(drain.wait),
                    percent(drain.share),
                    count(drain.loads, "prefetch")
                )
            }
            Rule::InFlight => {
                format!(
                    "Memory-bound: loads in flight average {share} of a CU's limit, so deeper prefetch will not help."
                )
            }
            Rule::Issue => format!("Issue-bound: issuing arithmetic and branches takes {share} of wave time."),
            Rule::Startup => {
                format!(
                    "Start-up: waiting for arguments and other scalar loads takes {share} of wave time{}.",
                    self.most_at()
                )
            }
            Rule::Latency => format!("Latency-bound: waiting for global loads takes {share} of wave time."),
            Rule::LdsLatency => format!("LDS latency: waiting for LDS takes {share} of wave time."),
            Rule::Barrier => format!("Barrier-bound: waiting for late waves takes {share} of wave time."),
            Rule::None => self.nothing(),
        }
    }

    fn nothing(&self) -> String {
        let time = WaveTime::new(self.capture.timing());
        if let Some(stalls) = cause::rare_stalls(&time, self.name).filter(|_| self.cure().is_none()) {
            return format!("Nothing stands out in a typical pass. {stalls}");
        }
        let largest = cause::largest(&time, self.name).unwrap_or_default();
        // Without wave files most rules were not tried, and a flawed access does stand out.
        if time.timing.waits.is_none() || self.cure().is_some() {
            return largest;
        }
        format!("Nothing stands out. {largest}")
    }

    /// Whether the compiler counted spills. `None` without its metadata.
    fn has_spills(&self) -> Option<bool> {
        self.capture.kernel().metadata.as_ref().map(|it| it.vgpr_spills > 0 || it.sgpr_spills > 0)
    }

    fn scratch(&self, share: &str) -> String {
        let timing = self.capture.timing();
        let main = timing.main_loop().map(|index| &timing.costs.loops.all[index]).filter(|main| main.passes > 0);
        let reloads = main.map_or(0.0, |main| {
            let is_reload = |&row: &RowIndex| {
                let direction = timing.code.rows[row].instruction.memory.map(|memory| memory.direction);
                direction == Some(Direction::Load) && main.rows.binary_search(&row).is_ok()
            };
            let hits = self.ran(Class::Scratch).filter(is_reload).map(|row| timing.code.totals(row).hits as f64);
            hits.sum::<f64>() / main.passes as f64
        });
        let reloads = match reloads.round() as u64 {
            0 => self.most_at(),
            reloads => format!(", with {} a pass", count(reloads, "reload")),
        };
        let what = match self.has_spills() {
            Some(true) => "Spills",
            Some(false) => "Private arrays",
            None => "Spills or private arrays",
        };
        format!("{what}: scratch takes {share} of wave time{reloads}.")
    }

    /// The step for a flawed access.
    fn cure(&self) -> Option<String> {
        Some(match self.bound.step {
            Step::Conflict { row, degree, cure, is_sure } => {
                let ways = degree.map(|degree| format!("{degree}-way ")).unwrap_or_default();
                let likely = if is_sure { "" } else { "likely " };
                let cure = match cure {
                    Some(LayoutChange::Padding { row, pad }) => {
                        format!("pad {} after every {}", lanes::bytes(pad), lanes::bytes(row))
                    }
                    Some(LayoutChange::Swizzle { .. }) => "XOR-swizzle its columns".to_owned(),
                    None => "pad or swizzle its layout".to_owned(),
                };
                format!("Remove the {likely}{ways}bank conflict at {}: {cure}.", self.at(row))
            }
            Step::Coalesce { row, is_sure } => {
                let verb = if is_sure { "is" } else { "looks" };
                format!(
                    "The access at {} {verb} uncoalesced: give neighbouring lanes neighbouring addresses.",
                    self.at(row)
                )
            }
            Step::Widen => "Its accesses are narrow: use 16 B a lane.".to_owned(),
            _ => return None,
        })
    }

    fn step(&self) -> Option<String> {
        let Bound { rule, step, place, .. } = *self.bound;
        let has_matrix = self.ran(Class::Matrix).next().is_some();
        let text = match (rule, step) {
            (Rule::Pipe(_), _) if self.bound.is_of_typical_pass => {
                return cause::rare_stalls(&WaveTime::new(self.capture.timing()), self.name);
            }
            (_, Step::None) | (Rule::NoWork | Rule::None, _) => return None,
            (_, Step::Load(late, step)) => return Some(self.load_step(late, step)),
            (Rule::Grid, _) if has_matrix => "Launch more, with smaller tiles or split K.",
            (Rule::Grid, _) => "Launch more, with less work in each.",
            (Rule::Spill, _) if self.has_spills() == Some(false) => "Index them with constants, or move them to LDS.",
            (Rule::Spill, _) if has_matrix => "Keep fewer values live, as with a smaller tile.",
            (Rule::Spill, _) if self.has_spills().is_none() => {
                "Keep fewer values live, and index arrays with constants."
            }
            (Rule::Spill, _) => "Keep fewer values live, as with less unrolling.",
            (Rule::Bandwidth, _) => "Only moving fewer bytes can gain much.",
            (Rule::Pipe(Resource::Matrix), _) => &format!("Its largest gap is before {}.", self.exactly_at(place?)),
            (Rule::Pipe(pipe), _) => {
                let what = match pipe {
                    Resource::Valu => "vector instructions",
                    Resource::Salu => "scalar instructions",
                    Resource::Lds => "LDS accesses",
                    _ => "global accesses",
                };
                &format!("Only fewer {what} gain more{}.", self.start_at())
            }
            (Rule::Drain, _) => "Remove that wait.",
            (Rule::InFlight, _) if has_matrix => {
                "Load fewer bytes for each result, as with a larger tile, or hit the caches more."
            }
            (Rule::InFlight, _) => "Load fewer bytes for each result, or hit the caches more.",
            (Rule::Issue, _) => &format!("Use fewer instructions{}.", self.start_at()),
            (Rule::Startup, _) if self.scalar_waits() > 1 => "Load the arguments together at entry, or preload them.",
            (Rule::Startup, _) => "Preload the arguments, or give each wave more work.",
            (Rule::LdsLatency, _) => &format!("Read LDS a step ahead of the wait at {}.", self.exactly_at(place?)),
            (Rule::Barrier, Step::Spread(kind)) => {
                let what = match kind {
                    Cause::Global => "issuing global accesses",
                    Cause::Lds => "LDS accesses",
                    Cause::Matrix => "matrix instructions",
                    _ => "vector arithmetic",
                };
                &format!(
                    "They are held up by {what}{}. Spread that work between the barriers, or stagger the waves.",
                    self.most_at()
                )
            }
            (Rule::Barrier | Rule::Latency, _) => return None,
        };
        Some(text.to_owned())
    }

    /// One instruction among many like it is no place to start, so this needs a line.
    fn start_at(&self) -> String {
        let line = self.bound.place.map(|row| self.at(row)).filter(|name| !name.starts_with("0x"));
        line.map(|line| format!(": start at {line}")).unwrap_or_default()
    }

    fn scalar_waits(&self) -> usize {
        let timing = self.capture.timing();
        self.ran(Class::Wait).filter(|&row| timing.cause(row) == Cause::ScalarWait).count()
    }

    fn load_step(&self, late: LateLoad, step: LoadStep) -> String {
        let load = self.at(late.load);
        let apart = |other: RowIndex| if self.at(other) == load { self.exactly_at(other) } else { self.at(other) };
        let ahead = format!("The load at {load} is already a pass ahead");
        match step {
            LoadStep::FetchIndex(index) => {
                format!("The load at {load} needs an index from the one at {}: fetch that index earlier.", apart(index))
            }
            LoadStep::Chained => format!("The load at {load} takes its address from its previous result."),
            LoadStep::UpFront => {
                format!(
                    "The loads are already issued up front, and take {} cycles.",
                    mean(late.readiness.median.0 as f64)
                )
            }
            LoadStep::BeforeWait(wait) => {
                format!("Issue the load at {load} earlier, before the wait at {}.", apart(wait))
            }
            LoadStep::Earlier => format!("Issue the load at {} earlier.", self.exactly_at(late.load)),
            LoadStep::AddStage => format!("{ahead}. Add a stage: LDS has room."),
            LoadStep::SmallerStages => format!("{ahead}, and LDS is full. Use more, smaller stages."),
            LoadStep::PrefetchDeeper => format!("{ahead}. Prefetch deeper if LDS and registers allow."),
        }
    }
}
