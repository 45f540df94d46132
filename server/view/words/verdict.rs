//! The sentences that open a kernel's summary: what bounds it, the evidence, and where to look.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::{labels, loops, places};
use crate::analysis::lines::cause::Cause;
use crate::analysis::lines::timing::Timing;
use crate::analysis::schedule::wave_pass::Readiness;
use crate::gpu::{Class, Cycles, Generation};
use crate::kernel::profile::KernelProfile;
use crate::kernel::verdict::{LateLoad, Verdict};
use crate::text::format::{clip, count, grouped, mean, percent};
use crate::trace::{RowIndex, Unit};
use crate::view::View;

struct Subject<'a> {
    view: View<'a>,
    profile: &'a KernelProfile,
    timing: Timing<'a>,
    verdict: Verdict<'a>,
}

/// `None` where the timing does not stand for the kernel.
pub fn verdict(view: View<'_>, profile: &KernelProfile) -> Option<String> {
    if !profile.evidence.trusts_timing() {
        return None;
    }
    let timing = profile.costs.timing();
    let subject = Subject { view, profile, timing, verdict: Verdict::new(timing, profile.costs.matrix_use()) };
    let cause = subject.verdict.cause()?;
    let sentences = [subject.speed(), Some(subject.bound(cause)), subject.lead(cause)];
    Some(sentences.into_iter().flatten().collect::<Vec<_>>().join(" "))
}

/// `ready after 1,472 cycles`, or `ready within 1,112 cycles, late 44% of the time`.
pub fn readiness(readiness: Readiness) -> String {
    let cycles = grouped(readiness.median.0);
    match readiness.stalled {
        _ if readiness.is_exact() => format!("ready after {cycles} cycles"),
        0 => format!("ready within {cycles} cycles, before the wait"),
        _ => format!("ready within {cycles} cycles, late {} of the time", percent(readiness.stalled_share())),
    }
}

/// Says which figures rest on rules that only CDNA captures have confirmed.
pub fn unchecked_rules(profile: &KernelProfile) -> Option<String> {
    let timing = profile.costs.timing();
    if timing.code.generation == Generation::Gfx9 {
        return None;
    }
    let rules = [
        (profile.costs.matrix_use().is_some(), "the matrix pipe"),
        (timing.barrier_waiting(&timing.kernel.rows).is_some_and(|it| it.charged.0 > 0), "barrier delays"),
        (timing.loops().any(|(index, _)| timing.passes(index).is_some()), "pass times"),
    ];
    let used: Vec<&str> = rules.into_iter().filter(|(is_used, _)| *is_used).map(|(_, rule)| rule).collect();
    (!used.is_empty()).then(|| format!("Not checked on RDNA hardware: the rules for {}.", used.join(", ")))
}

/// The usual ratios of the hardware counters, and the totals of those that give none.
pub fn counters(profile: &KernelProfile) -> Option<String> {
    let counters = profile.costs.counters()?;
    let cus = if counters.is_of_traced_cus { "traced" } else { "polled" };
    let cus = count(counters.cus as u64, &format!("{cus} CU"));
    let totals = counters
        .totals
        .iter()
        .map(|(name, total)| format!("{} {}", clip(name.trim_start_matches("SQ_"), 40), grouped(*total)));
    let mut text = format!("Hardware counters of {cus}: {}.", totals.collect::<Vec<_>>().join(", "));
    let ratios: Vec<String> =
        counters.ratios().iter().map(|(unit, ratio)| format!("{unit} {}", percent(*ratio))).collect();
    if !ratios.is_empty() {
        text += &format!(" Of their busy time: {}.", ratios.join(", "));
    }
    Some(text)
}

impl Subject<'_> {
    fn at(&self, row: RowIndex) -> String {
        places::name(self.profile, row, &|place| self.view.name(&self.profile.costs, place))
    }

    fn speed(&self) -> Option<String> {
        let main_loop = self.verdict.main_loop.map(|main| {
            let floor = main.floor.map(|floor| format!(", where its matrix work needs {}", mean(floor)));
            format!(
                "{} ({} of the cost) takes {} cycles per pass{}",
                loops::name(self.view, self.profile, main.found),
                percent(main.share),
                mean(main.mean),
                floor.unwrap_or_default()
            )
        });
        let matrix = self.verdict.matrix.map(|used| {
            let share = if used.utilisation() < 0.005 { "under 1%".to_owned() } else { percent(used.utilisation()) };
            format!("The matrix pipe is busy {share} of the time")
        });
        match (matrix, main_loop) {
            (Some(matrix), Some(main_loop)) => Some(format!("{matrix}: the {main_loop}.")),
            (Some(matrix), None) => Some(format!("{matrix}.")),
            (None, main_loop) => main_loop.map(|main_loop| format!("The {main_loop}.")),
        }
    }

    fn bound(&self, cause: Cause) -> String {
        let split = &self.verdict.split;
        let share = percent(split.get(cause).share_of(split.total()));
        let activity = labels::activity(cause);
        if self.verdict.is_matrix_bound {
            return "That bounds the kernel, so only less matrix work or a narrower type gains much.".to_owned();
        }
        if self.verdict.gaps.is_empty() {
            let whole = if self.verdict.main_loop.is_some() { "a pass" } else { "the cost" };
            return format!("The largest part of {whole} is {activity} ({share}).");
        }
        let gaps: Vec<_> = self.verdict.gaps.iter().map(|gap| (gap.row, gap.split.get(cause))).collect();
        let place = self.heaviest(&gaps).filter(|(_, part)| *part > 0.5);
        let place = place.map(|(row, _)| format!(", mostly before {}", self.at(row))).unwrap_or_default();
        format!("The largest part of the pipe's gaps is {activity} ({share}){place}.")
    }

    /// The line, or else the instruction, with the most cycles: its first row in the list, and its part of them all.
    fn heaviest(&self, rows: &[(RowIndex, Cycles)]) -> Option<(RowIndex, f64)> {
        let whole: Cycles = rows.iter().map(|&(_, cycles)| cycles).sum();
        let mut by_place = BTreeMap::new();
        for &(row, cycles) in rows {
            let place = places::line(self.profile, row).ok_or(row);
            by_place.entry(place).or_insert((Cycles::ZERO, row)).0 += cycles;
        }
        let (cycles, row) = by_place.into_values().max_by_key(|&(cycles, row)| (cycles, Reverse(row)))?;
        Some((row, cycles.share_of(whole)))
    }

    /// Where to look, and what to try where the trace supports that.
    fn lead(&self, cause: Cause) -> Option<String> {
        if self.verdict.is_matrix_bound || matches!(cause, Cause::WaveStart | Cause::WaveEnd) {
            return None;
        }
        let rows = self.verdict.rows_with_most(self.timing, cause);
        let &(worst, _) = rows.first()?;
        let particular = match cause {
            Cause::Barrier => self.late_waves(),
            Cause::LoadWait => LateLoad::of(self.timing, worst).and_then(|late| self.late_load(late)),
            Cause::Vector if !self.verdict.gaps.is_empty() => self.arithmetic_beside_matrix(&rows),
            _ => None,
        };
        particular.or_else(|| {
            let sentences = [self.costliest_place(&rows), self.saturation(cause, &rows)];
            sentences.into_iter().flatten().reduce(|first, second| format!("{first} {second}"))
        })
    }

    /// An access stalls at issue when the queue before it is full.
    fn saturation(&self, cause: Cause, rows: &[(RowIndex, Cycles)]) -> Option<String> {
        let unit = match cause {
            Cause::Global => "the path to memory",
            Cause::Lds => "LDS",
            _ => return None,
        };
        let tally = self.timing.tally(&rows.iter().map(|&(row, _)| row).collect::<Vec<_>>());
        let is_stalled = self.timing.code.has_stall && tally.stall.share_of(tally.cost) > 0.5;
        is_stalled.then(|| format!("Most of it is stall, which suggests that {unit} is saturated."))
    }

    fn late_waves(&self) -> Option<String> {
        let waiting = self.timing.barrier_waiting(&self.verdict.rows)?;
        if waiting.unseen > waiting.charged {
            return Some("The waves that come last were not traced, so what delays them is unknown.".to_owned());
        }
        let mut by_cause: BTreeMap<Cause, Vec<(RowIndex, Cycles)>> = BTreeMap::new();
        for (row, cycles) in self.verdict.delays(self.timing) {
            by_cause.entry(self.timing.cause(row)).or_default().push((row, cycles));
        }
        let sum = |rows: &[(RowIndex, Cycles)]| rows.iter().map(|&(_, cycles)| cycles).sum::<Cycles>();
        let mut by_cause: Vec<_> = by_cause.into_iter().collect();
        by_cause.sort_by_key(|(_, rows)| Reverse(sum(rows)));
        let mut reasons = Vec::new();
        for (cause, rows) in by_cause.iter().take(2) {
            let (row, _) = self.heaviest(rows)?;
            let share = percent(sum(rows).share_of(waiting.charged));
            reasons.push(format!("{} ({share}, led by {})", labels::activity(*cause), self.at(row)));
        }
        let (_, worst) = by_cause.first()?;
        let remedy = match LateLoad::of(self.timing, worst[0].0).filter(|late| late.readiness.stalled > 0) {
            Some(late) => format!("issue the load at {} earlier", self.at(late.load)),
            None => "cut that work, or spread it evenly between the barriers".to_owned(),
        };
        Some(format!("The last wave to arrive is held up by {}: {remedy}.", reasons.join(" and ")))
    }

    fn late_load(&self, late: LateLoad) -> Option<String> {
        if late.readiness.stalled == 0 {
            return None;
        }
        let is_in_loop = self.timing.costs.loops.around(late.load).is_some();
        let remedy = if is_in_loop { "issue it earlier" } else { "put more work between the two" };
        let mut wait = self.at(late.readiness.wait);
        let mut load = self.at(late.load);
        if load == wait {
            wait = places::address(self.profile, late.readiness.wait);
            load = format!("{load} ({})", places::address(self.profile, late.load));
        }
        Some(format!(
            "The load at {load} comes too late for the wait at {wait}: it is {}. Unless bandwidth is the limit, {remedy}{}.",
            readiness(late.readiness),
            if self.has_one_wave_per_simd() { ", or run more than 1 wave per SIMD" } else { "" }
        ))
    }

    fn has_one_wave_per_simd(&self) -> bool {
        self.profile.costs.kernel_analysis().is_some_and(|analysis| analysis.peak_waves == Some(1))
    }

    fn arithmetic_beside_matrix(&self, rows: &[(RowIndex, Cycles)]) -> Option<String> {
        let mut opcodes: BTreeMap<&str, Cycles> = BTreeMap::new();
        for &(row, cycles) in rows {
            *opcodes.entry(self.timing.code.rows[row].instruction.mnemonic()).or_default() += cycles;
        }
        let mut opcodes: Vec<_> = opcodes.into_iter().collect();
        opcodes.sort_by_key(|&(_, cycles)| Reverse(cycles));
        let names: Vec<String> = opcodes.iter().take(2).map(|(name, _)| clip(name, 40)).collect();
        let other_wave =
            if self.has_one_wave_per_simd() { ", or run more than 1 wave per SIMD to overlap them" } else { "" };
        (!names.is_empty()).then(|| {
            format!(
                "Cut that arithmetic ({} cost most) or interleave it with the matrix instructions{other_wave}.",
                names.join(" and ")
            )
        })
    }

    fn costliest_place(&self, rows: &[(RowIndex, Cycles)]) -> Option<String> {
        let (row, share) = self.heaviest(rows)?;
        let has_address =
            self.timing.code.has_addresses && self.timing.code.rows[row].instruction.class != Class::Other;
        if places::line(self.profile, row).is_none() && !has_address {
            return None;
        }
        Some(match share {
            _ if share >= 0.995 => format!("All of that is at {}.", self.at(row)),
            _ if share >= 0.2 || self.timing.code.unit == Unit::Samples => {
                format!("Of that, {} is at {}.", percent(share), self.at(row))
            }
            _ => format!(
                "It is spread widely: the largest part, at {}, is {} of it.",
                self.at(row),
                percent(share.max(0.01))
            ),
        })
    }
}
