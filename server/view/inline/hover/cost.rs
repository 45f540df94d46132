//! A line's cost, and the reasons for it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::analysis::lines::cause::{Cause, Split};
use crate::analysis::lines::timing::{Tally, Timing, WaitDistance};
use crate::analysis::schedule::loop_figures::LoopFigures;
use crate::analysis::schedule::matrix;
use crate::analysis::schedule::wave_pass::{Delay, Link};
use crate::gpu::{Class, Cycles};
use crate::kernel::profile::KernelProfile;
use crate::kernel::verdict::LateLoad;
use crate::source::RecordedLine;
use crate::text::format::{VISIBLE_SHARE, clip, count, grouped, mean, percent};
use crate::text::page::{Page, Span, Table, listed, spans};
use crate::trace::{RowIndex, STALL_REASONS, Unit};
use crate::view::View;
use crate::view::live::RecordedOrigin;
use crate::view::words::{advice, change, labels, loops, verdict};

const MOST_PLACES: usize = 3;
const MOST_INSTRUCTIONS: usize = 3;

/// One line in one kernel.
struct Subject<'a> {
    view: View<'a>,
    profile: &'a KernelProfile,
    timing: Timing<'a>,
    places: &'a [RecordedLine],
    rows: &'a [RowIndex],
    tally: Tally,
}

pub fn write(page: &mut Page, view: View<'_>, profile: &KernelProfile, origin: &RecordedOrigin) {
    let timing = profile.costs.timing();
    let rows = origin.rows(&profile.costs);
    let subject = Subject { view, profile, timing, places: &origin.places, rows: &rows, tally: timing.tally(&rows) };
    if subject.tally.cost.0 == 0 {
        return page.paragraph(subject.change());
    }
    page.paragraph(
        [
            subject.amount(),
            subject.change(),
            subject.reasons(),
            subject.waits(),
            subject.barriers(),
            subject.matrix_gaps(),
            subject.breakdown(),
            subject.calls(),
        ]
        .concat(),
    );
    page.table(Table::of_lines(subject.instructions()));
}

impl Subject<'_> {
    fn share(&self, cost: Cycles) -> String {
        percent(self.timing.kernel.share(cost))
    }

    fn per_wave(&self, cost: Cycles) -> String {
        mean(self.timing.kernel.per_wave(cost))
    }

    /// The places with the most weight, each with a note on it.
    fn ranked<'p>(
        &self,
        weights: impl Iterator<Item = (Option<&'p RecordedLine>, Cycles)>,
        note: impl Fn(Cycles) -> String,
    ) -> Vec<Span> {
        let mut sums: BTreeMap<Option<&RecordedLine>, Cycles> = BTreeMap::new();
        for (place, weight) in weights.filter(|(_, weight)| weight.0 > 0) {
            *sums.entry(place).or_default() += weight;
        }
        let mut sums: Vec<_> = sums.into_iter().collect();
        sums.sort_by_key(|&(_, weight)| Reverse(weight));
        let largest = sums.first().map_or(0, |(_, weight)| weight.0);
        listed(sums.into_iter().take(MOST_PLACES).filter(|(_, weight)| weight.0 >= largest / 50).map(
            |(place, weight)| {
                let place = match place {
                    Some(place) if self.places.contains(place) => "this line".into(),
                    Some(place) => {
                        let capture = &self.profile.costs;
                        Span::Link(self.view.name(capture, place), self.view.live_line(capture, place))
                    }
                    None => "code without a line".into(),
                };
                spans![place, note(weight)]
            },
        ))
    }

    fn ends<'l>(&self, links: impl Iterator<Item = &'l Link>) -> Vec<Span> {
        let weights = links
            .map(|link| (self.profile.attributions.of(link.row).map(|attribution| &attribution.place), link.charged));
        self.ranked(weights, |charged| format!(" ({})", percent(self.timing.covered_share(charged))))
    }

    fn amount(&self) -> Vec<Vec<Span>> {
        let capture = &self.profile.costs;
        let tally = &self.tally;
        let code = self.timing.code;
        let mut amount = labels::amount(capture, tally.cost);
        amount += &match code.unit {
            Unit::Cycles => format!(" over {}", count(self.timing.kernel.traced_waves(), "wave")),
            Unit::Samples => format!(" of {}", grouped(self.timing.kernel.cost.0)),
        };
        if code.has_stall {
            let idle = if code.has_idle { format!(", idle {}", self.per_wave(tally.idle)) } else { String::new() };
            amount += &format!(
                " (issue {}, stall {}{idle})",
                self.per_wave(tally.cost - tally.stall - tally.idle),
                self.per_wave(tally.stall)
            );
        }
        let mut lines = vec![spans![
            Span::Strong(self.share(tally.cost)),
            " of ",
            Span::Code(labels::kernel(self.profile)),
            format!(": {amount}")
        ]];
        lines.extend(self.per_pass().map(|text| spans![text]));
        lines
    }

    fn reasons(&self) -> Vec<Vec<Span>> {
        let tally = &self.tally;
        let mut lines = Vec::new();
        let mut reason = match &tally.split.ranked()[..] {
            [(cause, cost), ..] if cost.share_of(tally.cost) >= 0.9 => {
                format!("Nearly all of it is {}.", labels::activity(*cause))
            }
            _ => format!("It splits into {}.", labels::split(&tally.split, tally.cost, 3)),
        };
        let is_access = matches!(tally.split.ranked().first(), Some((Cause::Global | Cause::Lds, cost)) if cost.share_of(tally.cost) >= 0.9);
        if is_access && tally.stall.share_of(tally.cost) >= 0.5 {
            reason = format!("{}, stalled behind earlier ones.", reason.trim_end_matches('.'));
        }
        lines.push(spans![reason]);
        if self.timing.waits.is_some() && self.timing.kernel.share(tally.cost) >= VISIBLE_SHARE {
            let exposed = self.timing.exposed_share(tally);
            let hidden = 1.0 - exposed / self.timing.kernel.share(tally.cost);
            lines.push(spans![format!(
                "Other work hides {} of it, leaving {} of the kernel exposed.",
                percent(hidden),
                percent(exposed)
            )]);
        }

        let mut reasons: Vec<(u64, &str)> =
            tally.reasons.into_iter().zip(STALL_REASONS).filter(|(samples, _)| *samples > 0).collect();
        reasons.sort_by_key(|&(samples, _)| Reverse(samples));
        let reasons: Vec<String> =
            reasons.iter().map(|(samples, name)| format!("{name} {}", grouped(*samples))).collect();
        if !reasons.is_empty() {
            lines.push(spans![format!("Stall reasons: {}.", reasons.join(", "))]);
        }
        lines
    }

    fn waits(&self) -> Vec<Vec<Span>> {
        let timing = self.timing;
        let tally = &self.tally;
        let mut lines = Vec::new();
        let sources = self.ends(timing.retires(self.rows));
        if !sources.is_empty() {
            lines.push([spans!["Waits for "], sources, spans!["."]].concat());
        }
        if timing.covered_share(tally.caused) >= VISIBLE_SHARE {
            let distance = labels::distance(WaitDistance::of(timing.retired_by(self.rows)));
            let causes = format!(
                "Causes {} of the kernel (inferred): the wait {distance}, at ",
                percent(timing.covered_share(tally.caused))
            );
            let mut waits = self.ends(timing.retired_by(self.rows));
            // A lone wait's share has just been given.
            waits.truncate(if waits.len() == 2 { 1 } else { waits.len() });
            lines.push([spans![causes], waits, spans!["."]].concat());
        }
        lines.extend(self.readiness());
        if tally.split.get(Cause::WaveEnd).share_of(tally.cost) >= 0.5 {
            let outstanding = |&row: &RowIndex| {
                Some((
                    self.profile.attributions.of(row).map(|attribution| &attribution.place),
                    Cycles(timing.waits?.rows[row].outstanding_at_end),
                ))
            };
            let stores = self.ranked(timing.kernel.rows.iter().filter_map(outstanding), |_| String::new());
            if !stores.is_empty() {
                lines.push(
                    [spans!["A wave ends only when its stores are done. The likely cause is at "], stores, spans!["."]]
                        .concat(),
                );
            }
        }
        let read = timing.waves().len() as u64;
        let waves = timing.kernel.traced_waves();
        let is_waiting = tally.split.ranked().first().is_some_and(|(cause, _)| cause.is_wait());
        match timing.waits {
            Some(_) if read < waves => {
                lines.push(spans![format!("Waits and hidden cost rest on {read} of {waves} waves.")])
            }
            None if is_waiting && self.profile.costs.analysis.is_some() => lines.push(spans![advice::WAVE_FILES]),
            _ => {}
        }
        lines
    }

    /// Of the line's loads and waits, the pair that stalls most often.
    fn readiness(&self) -> Option<Vec<Span>> {
        let waits = self.timing.waits?;
        let of_loads = self.rows.iter().flat_map(|&row| &waits.rows[row].readiness).map(|&it| (true, it));
        let of_waits =
            self.rows.iter().filter_map(|&row| LateLoad::of(self.timing, row)).map(|late| (false, late.readiness));
        let (is_own, readiness) =
            of_loads.chain(of_waits).max_by_key(|&(is_own, it)| (it.stalled, it.executions, is_own))?;
        let subject = if is_own { "Its data is" } else { "The newest load is" };
        Some(spans![format!("{subject} {} (median, with queueing).", verdict::readiness(readiness))])
    }

    fn delay_ends<'l>(&self, delays: impl Iterator<Item = &'l Delay>) -> Vec<Span> {
        let weights = delays.map(|delay| (self.profile.attributions.of(delay.row).map(|it| &it.place), delay.charged));
        self.ranked(weights, |charged| format!(" ({})", percent(self.timing.covered_share(charged))))
    }

    fn barriers(&self) -> Vec<Vec<Span>> {
        let timing = self.timing;
        let is_visible = |cycles: Cycles| timing.covered_share(cycles) >= VISIBLE_SHARE;
        let mut lines = Vec::new();
        let waiting = timing.barrier_waiting(self.rows).unwrap_or_default();
        if is_visible(waiting.charged) {
            let late = self.delay_ends(timing.delayed_by(self.rows));
            lines.push(
                [spans!["By inference, the last wave to reach the barrier is held up at "], late, spans!["."]].concat(),
            );
        }
        if is_visible(waiting.unseen) {
            let share = percent(waiting.unseen.share_of(waiting.waiting));
            lines.push(spans![format!("{share} of the waiting at the barrier is for waves that were not traced.")]);
        }
        if is_visible(self.tally.delays) {
            let share = percent(timing.covered_share(self.tally.delays));
            let mut barriers = self.delay_ends(timing.delays(self.rows));
            // A lone barrier's share has just been given.
            barriers.truncate(if barriers.len() == 2 { 1 } else { barriers.len() });
            let opening =
                format!("Delays {share} of the kernel (inferred): other waves wait for it at the barrier on ");
            lines.push([spans![opening], barriers, spans!["."]].concat());
        }
        lines
    }

    fn matrix_gaps(&self) -> Vec<Vec<Span>> {
        let is_matrix = |&row: &RowIndex| self.timing.code.rows[row].instruction.class == Class::Matrix;
        let Some(used) = self.rows.iter().any(is_matrix).then(|| self.profile.costs.matrix_use()).flatten() else {
            return Vec::new();
        };
        let mut text = format!("The kernel keeps the matrix pipe busy {} of the time.", percent(used.utilisation()));
        let mut split = Split::default();
        for gap in matrix::gaps(self.timing).iter().filter(|gap| self.rows.contains(&gap.row)) {
            split.absorb(&gap.split);
        }
        let share = split.total().share_of(used.resident);
        if share >= VISIBLE_SHARE {
            let causes = labels::split(&split, split.total(), 3);
            text += &format!(" For {} it stands free before this line, whose wave is in: {causes}.", percent(share));
        }
        vec![spans![text]]
    }

    /// Inside a loop, one pass is the unit that a reader can count in.
    fn per_pass(&self) -> Option<String> {
        let loops = &self.timing.costs.loops;
        let cost = |&row: &RowIndex| self.timing.code.cost(row);
        let in_loops = self.rows.iter().copied().filter(|&row| loops.around(row).is_some());
        let index = loops.around(in_loops.max_by_key(cost)?)?;
        let inside: Cycles =
            self.rows.iter().filter(|&&row| loops.all_around(row).any(|it| it == index)).map(cost).sum();
        let figures = LoopFigures::new(self.timing, index);
        let name = loops::name(self.view, self.profile, figures.found);
        (inside.0 > 0 && !self.profile.evidence.is_distorted).then(|| {
            format!("{} of the {} cycles per pass of the {name}.", mean(inside.per(figures.passes)), mean(figures.mean))
        })
    }

    fn change(&self) -> Vec<Vec<Span>> {
        let Some(comparison) = &self.profile.comparison else { return Vec::new() };
        let mut lines = Vec::new();
        let cycles = self.places.iter().find_map(|place| comparison.diff.at(place)?.part.cycles);
        if let Some((cycles, measure)) = cycles.zip(comparison.diff.measure) {
            let baseline = Span::Code(change::folder_names(self.profile, comparison).1);
            let figures = change::figures(cycles, measure.basis);
            lines.push(spans!["Against the baseline (", baseline, format!("): {figures}.")]);
            lines.extend(change::warnings(self.profile, comparison).into_iter().map(|warning| spans![warning]));
        }
        lines
    }

    fn breakdown(&self) -> Vec<Vec<Span>> {
        let lines = &self.profile.costs.placement.lines;
        let own: Cycles = self.places.iter().filter_map(|place| lines.get(place)).map(|line| line.own).sum();
        let mut text = format!("Self {}, total {}.", self.per_wave(own), self.per_wave(self.tally.cost));
        let executions = self.tally.executions;
        if executions > 0 && executions == self.timing.kernel.traced_waves() {
            text += &format!(" {}, one in each wave.", count(executions, "execution"));
        } else if executions > 0 {
            let stalled = if self.timing.code.has_stall {
                format!(", {} of them stalled", mean(self.tally.stall.per(executions)))
            } else {
                String::new()
            };
            text += &format!(
                " {} of {} cycles each{stalled}.",
                count(executions, "execution"),
                mean(self.tally.cost.per(executions))
            );
        }
        vec![spans![text]]
    }

    fn calls(&self) -> Vec<Vec<Span>> {
        let neighbours = |step: isize| {
            let weights = self.rows.iter().filter_map(move |&row| {
                let chain: Vec<&RecordedLine> = self.profile.costs.chain(row).places().collect();
                let depth = chain.iter().position(|place| self.places.contains(place))?;
                Some((Some(*chain.get(depth.checked_add_signed(step)?)?), self.timing.code.cost(row)))
            });
            self.ranked(weights, |cost| format!(" ({})", self.share(cost)))
        };
        let sides = [("Calls ", neighbours(-1)), ("Called from ", neighbours(1))];
        sides
            .into_iter()
            .filter(|(_, places)| !places.is_empty())
            .map(|(heading, places)| [spans![heading], places, spans!["."]].concat())
            .collect()
    }

    fn instructions(&self) -> Vec<String> {
        let weight = |row: RowIndex| self.timing.code.cost(row) + self.timing.caused(&[row]);
        let mut rows = self.rows.to_vec();
        rows.sort_by_key(|&row| Reverse(weight(row)));
        let line = |&index: &RowIndex| {
            let code = self.timing.code;
            let caused = self.timing.covered_share(self.timing.caused(&[index]));
            let causes =
                if caused >= VISIBLE_SHARE { format!("  ; causes {}", percent(caused)) } else { String::new() };
            let unit = if code.unit == Unit::Cycles { "cyc" } else { "samples" };
            format!(
                "{:>7} {unit}  {}{causes}",
                self.per_wave(code.cost(index)),
                clip(code.rows[index].instruction.text(), 56)
            )
        };
        rows.iter().take(MOST_INSTRUCTIONS).filter(|&&row| weight(row).0 > 0).map(line).collect()
    }
}
