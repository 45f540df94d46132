//! The overview's bars.

use super::links::{Linker, Phrase};
use crate::analysis::lines::cause::{Cause, Split};
use crate::analysis::schedule::outline::StepKind;
use crate::analysis::utilisation::Resource;
use crate::gpu::{Address, Cycles};
use crate::kernel::bound::rules::Rule;
use crate::kernel::profile::KernelProfile;
use crate::text::format::{clip, count, grouped, mean, percent, plain};
use crate::trace::{RowIndex, Unit};
use crate::view::panels::hot::{self, Item};
use crate::view::panels::schedule::{self, ScheduleRow};
use crate::view::panels::timeline::states;
use crate::view::words::{build, labels, loops, utilisation};
use crate::view::{View, results};

const MOST_HOT: usize = 5;
const MOST_SCOPES: usize = 8;
/// Smaller causes are summed up as the rest.
const LEAST_CAUSE: f64 = 0.025;

results! {
    /// A table of bars. Without rows it is not shown.
    #[derive(Default)]
    pub struct Meters {
        pub title: Vec<Phrase>,
        /// What follows the title.
        pub detail: String,
        pub rows: Vec<Meter>,
    }

    pub struct Meter {
        pub name: Phrase,
        /// Of the bar, from 0 to 1.
        pub length: f64,
        pub figure: String,
        /// What the row is, where its name is only a place.
        pub what: String,
        pub note: Vec<Phrase>,
        /// The name of a timeline's state, to choose a colour by.
        pub state: Option<&'static str>,
        pub waiting: bool,
        /// It is what the verdict is about.
        pub marked: bool,
    }
}

impl Meters {
    fn new(title: &str, rows: Vec<Meter>) -> Self {
        Self { title: vec![Phrase::plain(title)], detail: String::new(), rows }
    }

    /// Makes the longest bar full.
    fn stretched(mut self) -> Self {
        let longest = self.rows.iter().map(|row| row.length).fold(f64::MIN_POSITIVE, f64::max);
        self.rows.iter_mut().for_each(|row| row.length /= longest);
        self
    }
}

impl Meter {
    fn new(name: Phrase, length: f64, figure: String, note: Vec<Phrase>) -> Self {
        let length = length.clamp(0.0, 1.0);
        Self { name, length, figure, what: String::new(), note, state: None, waiting: false, marked: false }
    }

    fn coloured(self, cause: Cause) -> Self {
        let state = states::of(cause);
        Self { state: Some(state.name), waiting: state.is_waiting, ..self }
    }
}

pub fn utilisation(profile: &KernelProfile) -> Meters {
    if profile.is_build() {
        return resources(profile);
    }
    let limiting = profile.costs.bound().and_then(|bound| match bound.rule {
        Rule::Grid => Some(Resource::Cus),
        Rule::Bandwidth => Some(Resource::Hbm),
        Rule::Pipe(pipe) => Some(pipe),
        Rule::InFlight => Some(Resource::InFlight),
        _ => None,
    });
    let meter = |bar: utilisation::Bar| Meter {
        marked: limiting.map(utilisation::label) == Some(bar.label),
        ..Meter::new(Phrase::plain(bar.label), bar.share, percent(bar.share), vec![Phrase::plain(&bar.note)])
    };
    Meters::new("Utilisation", utilisation::bars(profile).into_iter().map(meter).collect())
}

/// What a build takes of a SIMD.
fn resources(profile: &KernelProfile) -> Meters {
    let meter = |name: &str, used: u32, of: u32, note: String| {
        let length = f64::from(used) / f64::from(of.max(1));
        Meter::new(Phrase::plain(name), length, used.to_string(), vec![Phrase::plain(&note)])
    };
    let waves = build::Fit::of(&profile.costs).map(|fit| {
        let doubt = if fit.is_at_most { ", at most" } else { "" };
        meter("waves", fit.waves, fit.slots, format!("of a SIMD's {} slots{doubt}", fit.slots))
    });
    let live = profile.costs.live_registers().zip(profile.costs.resources().vgprs).map(|(live, vgprs)| {
        meter("live VGPRs", live.peak.count, vgprs, format!("at their peak, of {vgprs} allocated"))
    });
    Meters::new("Resources", waves.into_iter().chain(live).collect())
}

/// Each cause leads to the instruction that has most of it.
pub fn causes(profile: &KernelProfile, linker: &mut Linker<'_>) -> Meters {
    let timing = profile.costs.timing();
    if timing.kernel.cost == Cycles::ZERO {
        return Meters::default();
    }
    let part = |row: RowIndex, cause: Cause| {
        let mut split = Split::default();
        timing.add_causes(row, &mut split);
        split.get(cause)
    };
    let mut rows = Vec::new();
    for (cause, cost) in timing.tally(&timing.kernel.rows).split.ranked() {
        let share = timing.kernel.share(cost);
        if share >= LEAST_CAUSE {
            let row = timing.kernel.rows.iter().copied().rev().max_by_key(|&row| part(row, cause));
            let name = linker.link(labels::cause(cause).to_owned(), None, row);
            rows.push(Meter::new(name, share, percent(share), Vec::new()).coloured(cause));
        }
    }
    let rest = 1.0 - rows.iter().map(|row| row.length).sum::<f64>();
    if rest >= 0.005 {
        rows.push(Meter::new(Phrase::plain("the rest"), rest, percent(rest), Vec::new()).coloured(Cause::Other));
    }
    Meters::new(if timing.code.unit == Unit::Samples { "Samples by cause" } else { "Wave time by cause" }, rows)
}

fn of_item(item: Item, linker: &mut Linker<'_>) -> Meter {
    let row = item.vaddr.and_then(|vaddr| linker.row_at(vaddr));
    let note = item.change.iter().chain([&item.reason]).map(String::as_str).collect::<Vec<_>>().join(" · ");
    let name = linker.link(item.name, item.live_line.as_ref(), row);
    // A load is ranked by the waiting for it, which its reason would repeat.
    let figure = percent(item.weight);
    let note = if item.leading_caused.is_some() { note.replace(&format!("{figure} waiting"), "waiting") } else { note };
    Meter::new(name, item.weight, figure, linker.sentence(&note))
}

pub fn hottest(view: View<'_>, profile: &KernelProfile, linker: &mut Linker<'_>) -> Meters {
    if profile.is_build() {
        return Meters::default();
    }
    let mut items = [hot::hot_lines_of(view, profile), hot::hot_instructions_of(view, profile)].concat();
    items.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    items.truncate(MOST_HOT);
    let title = if items.iter().all(|item| item.is_instruction) { "Hottest instructions" } else { "Hottest lines" };
    Meters::new(title, items.into_iter().map(|item| of_item(item, linker)).collect()).stretched()
}

/// Its remarks go into `details`.
pub fn schedule(view: View<'_>, profile: &KernelProfile, linker: &mut Linker<'_>, details: &mut Vec<String>) -> Meters {
    let found = (!profile.is_build()).then(|| schedule::schedule(view, profile, &schedule::Aim::default()));
    let Some(Ok(schedule)) = found else { return Meters::default() };
    details.extend(schedule.remarks);
    let (name, detail) = schedule.title.split_once(" · ").unwrap_or((&schedule.title, ""));
    let (title, detail) = (linker.sentence(&format!("Schedule: {name}")), detail.to_owned());
    let timing = profile.costs.timing();
    let meter = |step: ScheduleRow| {
        let row = linker.row_at(Address(step.vaddr));
        let cause = match step.kind {
            StepKind::Lds => Cause::Lds,
            StepKind::Matrix => Cause::Matrix,
            StepKind::Global => Cause::Global,
            StepKind::Barrier => Cause::Barrier,
            StepKind::Wait => {
                row.map(|row| timing.cause(row)).filter(|cause| cause.is_wait()).unwrap_or(Cause::OtherWait)
            }
            StepKind::Other | StepKind::Call | StepKind::Loop => Cause::Other,
        };
        let name = linker.link(format!("{:#x}", step.vaddr), None, row);
        let meter = Meter::new(name, step.share, mean(step.cycles), linker.sentence(&step.note)).coloured(cause);
        Meter { what: plain(&step.label), marked: step.is_flagged, ..meter }
    };
    Meters { title, detail, rows: schedule.rows.into_iter().map(meter).collect() }.stretched()
}

/// The only loop of a kernel without markers has the schedule already.
pub fn scopes(view: View<'_>, profile: &KernelProfile, linker: &mut Linker<'_>) -> Meters {
    if profile.is_build() {
        return built_loops(view, profile, linker);
    }
    let has_markers = hot::scopes_of(profile).is_some();
    let mut items = hot::hot_scopes_of(view, profile);
    if items.len() < 2 && !has_markers {
        return Meters::default();
    }
    items.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    let rows = items.into_iter().take(MOST_SCOPES).map(|item| of_item(item, linker));
    Meters::new(if has_markers { "Scopes" } else { "Loops" }, rows.collect())
}

fn built_loops(view: View<'_>, profile: &KernelProfile, linker: &mut Linker<'_>) -> Meters {
    let mut all = build::loops(profile);
    all.sort_by_key(|(_, mix)| std::cmp::Reverse(mix.instructions));
    let whole = profile.costs.kernel().rows.len();
    let mut rows = Vec::new();
    for (found, mix) in all.into_iter().take(MOST_SCOPES) {
        let line = loops::line(profile, found).and_then(|place| view.live_line(&profile.costs, place));
        let name = linker.link(clip(&loops::name(view, profile, found), 80), line.as_ref(), Some(found.header));
        let note = build::mix(&mix);
        let kinds = Phrase::plain(note.split_once(": ").map_or("", |(_, kinds)| kinds));
        let length = mix.instructions as f64 / whole as f64;
        rows.push(Meter::new(name, length, grouped(mix.instructions as u64), vec![kinds]));
    }
    Meters::new(&format!("Loops, of the kernel's {}", count(whole as u64, "instruction")), rows)
}
