//! One pass of a loop in about 20 rows.

pub(crate) mod difference;
mod rows;

use std::cmp::Reverse;

use self::rows::Wording;
use crate::analysis::schedule::loops::{Loop, LoopIndex};
use crate::analysis::schedule::outline::{Outline, StepKind, Stretch};
use crate::kernel::profile::KernelProfile;
use crate::source::LiveLine;
use crate::text::format::{mean, percent};
use crate::text::layout;
use crate::view::words::{labels, loops, places};
use crate::view::{Missing, View, results};

/// A kernel whose main loop holds less than this is shown whole.
const LEAST_LOOP_SHARE: f64 = 0.1;
/// A longer label pushes its own note to the right, and not those of all rows.
const LABEL_WIDTH: usize = 32;

results! {
    pub struct Schedule {
        pub kernel: String,
        pub title: String,
        /// The address of the loop's header. `None` for a wave's run through the whole kernel.
        pub header: Option<u64>,
        /// Of one pass.
        pub cycles: f64,
        pub rows: Vec<ScheduleRow>,
        pub remarks: Vec<String>,
        /// The rows and the remarks, for a fixed-width font.
        pub text: String,
    }

    pub struct ScheduleRow {
        /// Of its first instruction.
        pub vaddr: u64,
        pub kind: StepKind,
        pub cycles: f64,
        /// Of the pass.
        pub share: f64,
        pub label: String,
        pub note: String,
        /// Its line, such as `gemm.hip:88`.
        pub source: Option<String>,
        /// It is a needless drain.
        pub is_flagged: bool,
    }
}

/// Which loop is meant. The default is the hottest.
#[derive(Default)]
pub struct Aim {
    /// The address of its header. Another build's may be none.
    pub header: Option<u64>,
    /// The line that it is written on, or one inside it.
    pub line: Option<LiveLine>,
}

pub fn schedule(view: View<'_>, profile: &KernelProfile, aim: &Aim) -> Result<Schedule, Missing> {
    let outline = outline(view, profile, aim)?;
    let stretches = outline.stretches();
    let wording = Wording::new(&outline, &stretches, |row| places::address(profile, row));
    let row = |stretch: &Stretch| ScheduleRow {
        vaddr: profile.costs.code().rows[outline.steps[stretch.steps.start].row].vaddr.0,
        kind: stretch.kind,
        cycles: stretch.cycles,
        share: stretch.cycles / outline.cycles.max(1.0),
        label: rows::label(&outline, stretch),
        note: wording.note(stretch),
        source: places::line(profile, rows::main_step(&outline, stretch).row).map(|it| view.name(&profile.costs, it)),
        is_flagged: rows::is_drain(&outline, stretch),
    };
    let rows: Vec<ScheduleRow> = stretches.iter().map(row).collect();
    let remarks = remarks(profile, &outline);
    let remarks_wrapped = remarks.iter().flat_map(|remark| layout::wrap(remark, "", "  "));
    let addresses = stretches.iter().map(|stretch| wording.start(stretch));
    Ok(Schedule {
        kernel: profile.id.clone(),
        title: title(view, profile, &outline),
        header: outline.figures.map(|figures| profile.costs.code().rows[figures.found.header].vaddr.0),
        cycles: outline.cycles,
        text: table(&rows, addresses).into_iter().chain(remarks_wrapped).collect::<Vec<_>>().join("\n"),
        rows,
        remarks,
    })
}

pub fn outline<'a>(view: View<'_>, profile: &'a KernelProfile, aim: &Aim) -> Result<Outline<'a>, Missing> {
    let none = |why: &str| Missing::new(format!("There is no schedule of {}: {why}.", labels::kernel(profile)));
    if let Some(gap) = profile.evidence.trace.or(profile.evidence.timing) {
        return Err(none(gap.reason()));
    }
    Outline::new(profile.costs.timing(), choose(view, profile, aim)).ok_or_else(|| none("none of its instructions ran"))
}

fn choose(view: View<'_>, profile: &KernelProfile, aim: &Aim) -> Option<LoopIndex> {
    let timing = profile.costs.timing();
    let costliest = |fits: &dyn Fn(&Loop) -> bool| {
        let fitting = timing.loops().filter(|(_, found)| fits(found)).map(|(index, _)| index);
        fitting.max_by_key(|&index| (timing.loop_cost(index), Reverse(index)))
    };
    let at_line = |at: &LiveLine| {
        let origin = view.origin(&profile.costs, at);
        let written = costliest(&|found| loops::line(profile, found).is_some_and(|it| origin.places.contains(it)));
        let heaviest = origin.rows(&profile.costs).into_iter().max_by_key(|&row| timing.code.cost(row));
        written.or_else(|| timing.costs.loops.around(heaviest?))
    };
    costliest(&|found| Some(timing.code.rows[found.header].vaddr.0) == aim.header)
        .or_else(|| at_line(aim.line.as_ref()?))
        .or_else(|| {
            timing.main_loop().filter(|&index| timing.kernel.share(timing.loop_cost(index)) >= LEAST_LOOP_SHARE)
        })
}

/// `loop at gemm.py:89 · 85% of the cost · 1,856 cycles a pass (96 idle)`.
fn title(view: View<'_>, profile: &KernelProfile, outline: &Outline<'_>) -> String {
    let cycles = mean(outline.cycles);
    let idle = if outline.idle >= 0.5 { format!(" ({} idle)", mean(outline.idle)) } else { String::new() };
    let Some(figures) = outline.figures else { return format!("the whole kernel · {cycles} cycles a wave{idle}") };
    let pass = if outline.rare_stalls.is_some() { "a typical pass" } else { "a pass" };
    let calls = if figures.lacks_calls { ", without its calls" } else { "" };
    let (name, share) = (loops::name(view, profile, figures.found), percent(figures.share));
    format!("{name} · {share} of the cost · {cycles} cycles {pass}{idle}{calls}")
}

fn remarks(profile: &KernelProfile, outline: &Outline<'_>) -> Vec<String> {
    let mut remarks = Vec::new();
    if let Some(gap) = profile.evidence.waves {
        remarks.push(format!("This may not be the kernel's usual pass: {}.", gap.reason()));
    }
    if let Some((cycles, row)) = outline.rare_stalls {
        remarks.push(format!(
            "Stalls that most passes do not have, mainly at {}, are left out. With them, the mean pass takes {} cycles.",
            places::address(profile, row),
            mean(outline.cycles + cycles)
        ));
    }
    let has_waits = outline.steps.iter().any(|step| step.kind == StepKind::Wait);
    let lacks_waves = profile.costs.analysis.is_some() && outline.timing.waits.is_none();
    if let Some(gap) = profile.evidence.waits.filter(|_| has_waits && lacks_waves) {
        remarks.push(format!("What each wait is for is not known: {}.", gap.reason()));
    }
    remarks
}

fn table(rows: &[ScheduleRow], addresses: impl Iterator<Item = String>) -> Vec<String> {
    let width = rows.iter().map(|row| row.label.len()).filter(|&width| width <= LABEL_WIDTH).max().unwrap_or(0);
    let (lines, key) = line_cells(rows);
    let mut table = vec![["address", "cycles", "line", "instructions"].map(str::to_owned).to_vec()];
    for ((row, address), line) in rows.iter().zip(addresses).zip(lines) {
        let what = format!("{}  {}", layout::pad(&row.label, width), row.note);
        table.push(vec![address, mean(row.cycles.round()), line, what]);
    }
    if rows.iter().all(|row| row.source.is_none()) {
        for row in &mut table {
            row.remove(2);
        }
    }
    layout::columns(&table, 2).into_iter().chain(key.iter().flat_map(|key| layout::wrap(key, "", "  "))).collect()
}

/// Each row's line. Names leave no room for the instructions, so several files get letters, and a key to those.
fn line_cells(rows: &[ScheduleRow]) -> (Vec<String>, Option<String>) {
    let places: Vec<Option<(&str, &str)>> = rows.iter().map(|row| row.source.as_deref()?.rsplit_once(':')).collect();
    let mut files: Vec<(&str, char)> = Vec::new();
    for &(file, _) in places.iter().flatten() {
        if files.iter().all(|&(known, _)| known != file) {
            files.extend(('a'..='z').nth(files.len()).map(|letter| (file, letter)));
        }
    }
    let cell = |&(file, line): &(&str, &str)| match files.iter().find(|&&(known, _)| known == file) {
        Some(_) if files.len() == 1 => line.to_owned(),
        Some((_, letter)) => format!("{letter}:{line}"),
        None => format!("{file}:{line}"),
    };
    let key: Vec<String> = files.iter().map(|(file, letter)| format!("{letter} is {file}")).collect();
    let cells = places.iter().map(|place| place.as_ref().map(cell).unwrap_or_default()).collect();
    (cells, (key.len() > 1).then(|| format!("Files: {}.", key.join(", "))))
}
