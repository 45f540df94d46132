//! A line's cost, and the reasons for it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::draft::{Draft, Need, Section};
use crate::analysis::lines::cause::{Cause, Split};
use crate::analysis::lines::timing::{Tally, Timing, WaitDistance};
use crate::analysis::schedule::late_load::LateLoad;
use crate::analysis::schedule::loop_figures::LoopFigures;
use crate::analysis::schedule::matrix;
use crate::gpu::{Class, Cycles};
use crate::kernel::profile::KernelProfile;
use crate::source::RecordedLine;
use crate::text::format::{VISIBLE_SHARE, clip, grouped, mean, percent};
use crate::text::page::{Span, Table, listed, spans};
use crate::trace::{RowIndex, STALL_REASONS, Unit};
use crate::view::View;
use crate::view::inline::tags::Tag;
use crate::view::live::RecordedOrigin;
use crate::view::words::{advice, change, labels, loops, verdict};

const MOST_PLACES: usize = 3;
const MOST_INSTRUCTIONS: usize = 3;
/// From this part of a line's cost, a reason belongs in the lead.
const LEADING_PART: f64 = 0.25;
/// A smaller part of a line's cost is not worth a sentence.
const NOTABLE_PART: f64 = 0.1;

/// One line in one kernel.
struct Subject<'a> {
    view: View<'a>,
    profile: &'a KernelProfile,
    timing: Timing<'a>,
    places: &'a [RecordedLine],
    rows: &'a [RowIndex],
    tally: Tally,
}

/// `tags` are those of the line's hint.
pub fn write(draft: &mut Draft, view: View<'_>, profile: &KernelProfile, origin: &RecordedOrigin, tags: &[Tag]) {
    let timing = profile.costs.timing();
    let rows = origin.rows(&profile.costs);
    let subject = Subject { view, profile, timing, places: &origin.places, rows: &rows, tally: timing.tally(&rows) };
    if subject.tally.cost.0 == 0 {
        return subject.change(draft);
    }
    draft.add(Section::Lead, Need::Must, [subject.amount(), spans![subject.reason()]]);
    subject.waits(draft);
    subject.waited_for(draft, tags.iter().any(|tag| tag.is_caused));
    subject.barriers(draft);
    subject.change(draft);
    let facts =
        [subject.stall_reasons(), subject.per_pass(), subject.readiness(), subject.matrix_gaps(), subject.hidden()];
    for fact in facts.into_iter().flatten() {
        draft.fact(Need::Medium, spans![fact]);
    }
    draft.add(Section::Facts, Need::Medium, subject.calls());
    draft.add(Section::Origin, Need::High, subject.missing_waves().map(|note| spans![note]));
    if rows.len() > 1 || profile.costs.placement.assembly.is_none() {
        draft.table(Section::Instructions, Need::Low, Table::of_lines(subject.instructions()));
    }
}

impl Subject<'_> {
    /// The places with the most weight.
    fn ranked<'p>(&self, weights: impl Iterator<Item = (Option<&'p RecordedLine>, Cycles)>) -> Vec<Span> {
        let mut sums: BTreeMap<Option<&RecordedLine>, Cycles> = BTreeMap::new();
        for (place, weight) in weights.filter(|(_, weight)| weight.0 > 0) {
            *sums.entry(place).or_default() += weight;
        }
        let mut sums: Vec<_> = sums.into_iter().collect();
        sums.sort_by_key(|&(_, weight)| Reverse(weight));
        let largest = sums.first().map_or(Cycles::ZERO, |&(_, weight)| weight);
        let capture = &self.profile.costs;
        let mut last_file = None;
        let name = |(place, _): (Option<&'p RecordedLine>, Cycles)| {
            let is_same_file = std::mem::replace(&mut last_file, place.map(|it| &it.file)) == place.map(|it| &it.file);
            let Some(place) = place else { return spans!["code without a line"] };
            match self.view.live_line(capture, place) {
                _ if self.places.contains(place) => spans!["this line"],
                Some(at) if is_same_file => spans![Span::Link(at.line.to_string(), Some(at))],
                at => spans![Span::Link(self.view.name(capture, place), at)],
            }
        };
        listed(sums.into_iter().take(MOST_PLACES).filter(|(_, weight)| weight.share_of(largest) >= 0.2).map(name))
    }

    fn lines_of(&self, weights: impl Iterator<Item = (RowIndex, Cycles)>) -> Vec<Span> {
        self.ranked(weights.map(|(row, weight)| (self.profile.attributions.of(row).map(|it| &it.place), weight)))
    }

    /// Adds a sentence that ends in places, where its share of the kernel earns it a line.
    fn tell(&self, draft: &mut Draft, share: f64, opening: String, places: Vec<Span>, end: &str) {
        let part = share / self.timing.kernel.share(self.tally.cost);
        let section = if part >= LEADING_PART { Section::Lead } else { Section::Facts };
        let is_notable = part >= LEADING_PART || (part >= NOTABLE_PART && share >= VISIBLE_SHARE);
        if is_notable && !places.is_empty() {
            draft.add(section, Need::High, [[spans![opening], places, spans![end]].concat()]);
        }
    }

    fn amount(&self) -> Vec<Span> {
        spans![
            Span::Strong(percent(self.timing.kernel.share(self.tally.cost))),
            " of ",
            Span::Code(labels::kernel(self.profile)),
            format!(" · {}", labels::amount(&self.profile.costs, self.tally.cost))
        ]
    }

    fn reason(&self) -> String {
        let tally = &self.tally;
        match tally.split.ranked().first() {
            Some(&(cause, cost)) if cost.share_of(tally.cost) >= 0.9 => {
                let is_queued = matches!(cause, Cause::Global | Cause::Lds) && tally.stall.share_of(tally.cost) >= 0.5;
                let queue = if is_queued { ", stalled behind earlier ones" } else { "" };
                format!("Nearly all of it is {}{queue}.", labels::activity(cause))
            }
            _ => format!("Of that: {}.", labels::split(&tally.split, tally.cost, 3)),
        }
    }

    fn stall_reasons(&self) -> Option<String> {
        let mut reasons: Vec<(u64, &str)> =
            self.tally.reasons.into_iter().zip(STALL_REASONS).filter(|(samples, _)| *samples > 0).collect();
        reasons.sort_by_key(|&(samples, _)| Reverse(samples));
        let reasons: Vec<String> =
            reasons.iter().map(|(samples, name)| format!("{name} {}", grouped(*samples))).collect();
        (!reasons.is_empty()).then(|| format!("Stall reasons: {}.", reasons.join(", ")))
    }

    fn hidden(&self) -> Option<String> {
        let share = self.timing.kernel.share(self.tally.cost);
        let hidden = 1.0 - self.timing.exposed_share(&self.tally) / share;
        (share >= VISIBLE_SHARE && hidden >= LEADING_PART)
            .then(|| format!("Other work on the SIMD overlaps {} of this line's cycles.", percent(hidden)))
    }

    fn waits(&self, draft: &mut Draft) {
        let timing = self.timing;
        let links = || timing.retires(self.rows).map(|link| (link.row, link.charged));
        let share = timing.covered_share(links().map(|(_, charged)| charged).sum());
        self.tell(draft, share, "Waits for ".into(), self.lines_of(links()), ".");

        let outstanding = |&row: &RowIndex| Some((row, Cycles(timing.waits?.rows[row].outstanding_at_end)));
        let ending = self.tally.split.get(Cause::WaveEnd);
        if ending.share_of(self.tally.cost) >= 0.5 {
            let stores = self.lines_of(timing.kernel.rows.iter().filter_map(outstanding));
            let opening = "A wave ends only when its stores are done, most likely those at ".into();
            self.tell(draft, timing.kernel.share(ending), opening, stores, ".");
        }
    }

    /// Where other lines wait for this one's memory accesses. It has a figure where the hint has.
    fn waited_for(&self, draft: &mut Draft, has_figure: bool) {
        let timing = self.timing;
        let links = || timing.retired_by(self.rows).filter(|link| self.rows.binary_search(&link.row).is_err());
        let share = timing.shares(self.rows).caused;
        if share < VISIBLE_SHARE {
            return;
        }
        let (opening, end) = if has_figure {
            ("Waiting for it at ", format!(" takes another {} of the kernel (inferred).", percent(share)))
        } else {
            ("It is waited for at ", format!(", {}.", labels::distance(WaitDistance::of(links()))))
        };
        self.tell(draft, share, opening.into(), self.lines_of(links().map(|link| (link.row, link.charged))), &end);
    }

    fn missing_waves(&self) -> Option<String> {
        let (read, waves) = (self.timing.waves().len() as u64, self.timing.kernel.traced_waves());
        let is_waiting = self.tally.split.ranked().first().is_some_and(|(cause, _)| cause.is_wait());
        match self.timing.waits {
            Some(_) => (read < waves).then(|| format!("Waits and overlap rest on {read} of {waves} waves.")),
            None => (is_waiting && self.profile.costs.analysis.is_some()).then(|| advice::WAVE_FILES.to_owned()),
        }
    }

    /// Of the line's loads and waits, the pair that stalls most often.
    fn readiness(&self) -> Option<String> {
        let waits = self.timing.waits?;
        let of_loads = self.rows.iter().flat_map(|&row| &waits.rows[row].readiness).map(|&it| (true, it));
        let of_waits =
            self.rows.iter().filter_map(|&row| LateLoad::of(self.timing, row)).map(|late| (false, late.readiness));
        let (is_own, readiness) =
            of_loads.chain(of_waits).max_by_key(|&(is_own, it)| (it.stalled, it.executions, is_own))?;
        let subject = if is_own { "Its data is" } else { "The last load that it waits for is" };
        let matters = is_own || self.tally.split.get(Cause::LoadWait).share_of(self.tally.cost) >= NOTABLE_PART;
        matters.then(|| format!("{subject} typically {}.", verdict::readiness(readiness)))
    }

    fn barriers(&self, draft: &mut Draft) {
        let timing = self.timing;
        let waiting = timing.barrier_waiting(self.rows).unwrap_or_default();
        let late = self.lines_of(timing.delayed_by(self.rows).map(|delay| (delay.row, delay.charged)));
        let opening = "The last wave to reach the barrier is held up at ".into();
        self.tell(draft, timing.covered_share(waiting.charged), opening, late, " (inferred).");
        if timing.covered_share(waiting.unseen) >= VISIBLE_SHARE {
            let share = percent(waiting.unseen.share_of(waiting.waiting));
            let unseen = format!("{share} of the waiting at the barrier is for waves that were not traced.");
            draft.fact(Need::High, spans![unseen]);
        }
        let share = timing.covered_share(self.tally.delays);
        // Some wave is always the last, so a small delay is no news.
        if share >= 4.0 * VISIBLE_SHARE {
            let barriers = self.lines_of(timing.delays(self.rows).map(|delay| (delay.row, delay.charged)));
            let opening =
                format!("Other waves spend {} of the kernel waiting for it at the barrier on ", percent(share));
            self.tell(draft, share, opening, barriers, " (inferred).");
        }
    }

    fn matrix_gaps(&self) -> Option<String> {
        let is_matrix = |&row: &RowIndex| self.timing.code.rows[row].instruction.class == Class::Matrix;
        let used = self.rows.iter().any(is_matrix).then(|| self.profile.costs.matrix_use()).flatten()?;
        let mut split = Split::default();
        for gap in matrix::gaps(self.timing).iter().filter(|gap| self.rows.contains(&gap.row)) {
            split.absorb(&gap.split);
        }
        let share = split.total().share_of(used.resident);
        let &(cause, _) = split.ranked().first().filter(|_| share >= VISIBLE_SHARE)?;
        let (share, cause) = (percent(share), labels::cause(cause));
        Some(format!("The matrix pipe is idle before this line {share} of the time. Largest cause: {cause}."))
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

    /// The figure never stands without the reasons to doubt it.
    fn change(&self, draft: &mut Draft) {
        let Some(comparison) = &self.profile.comparison else { return };
        let cycles = self.places.iter().find_map(|place| comparison.diff.at(place)?.part.cycles);
        let Some((cycles, measure)) = cycles.zip(comparison.diff.measure) else { return };
        let baseline = Span::Code(change::folder_names(self.profile, comparison).1);
        let figures = spans!["Against ", baseline, format!(": {}.", change::figures(cycles, measure.basis))];
        let warnings = change::warnings(self.profile, comparison).into_iter().map(|warning| spans![warning]);
        let section = if cycles.is_noise() { Section::Facts } else { Section::Lead };
        draft.add(section, Need::High, [figures].into_iter().chain(warnings));
    }

    fn calls(&self) -> Option<Vec<Span>> {
        let neighbours = |step: isize| {
            self.ranked(self.rows.iter().filter_map(move |&row| {
                let chain: Vec<&RecordedLine> = self.profile.costs.chain(row).places().collect();
                let depth = chain.iter().position(|place| self.places.contains(place))?;
                Some((Some(*chain.get(depth.checked_add_signed(step)?)?), self.timing.code.cost(row)))
            }))
        };
        let sides = [("Includes the inlined ", neighbours(-1)), ("Called from ", neighbours(1))];
        let sides = sides.into_iter().filter(|(_, places)| !places.is_empty());
        let sentences = sides.map(|(opening, places)| [spans![opening], places, spans!["."]].concat());
        sentences.reduce(|first, second| [first, spans![" "], second].concat())
    }

    fn instructions(&self) -> Vec<String> {
        let code = self.timing.code;
        let weight = |row: RowIndex| code.cost(row) + self.timing.caused(&[row]);
        let mut rows = self.rows.to_vec();
        rows.sort_by_key(|&row| Reverse(weight(row)));
        let largest = rows.first().map_or(Cycles::ZERO, |&row| weight(row));
        rows.retain(|&row| weight(row).share_of(largest) >= NOTABLE_PART);
        let line = |&row: &RowIndex| {
            let note = if self.timing.caused(&[row]) > code.cost(row) { "  ; waited for" } else { "" };
            let unit = if code.unit == Unit::Cycles { "cyc" } else { "samples" };
            let cost = mean(self.timing.kernel.per_wave(code.cost(row)));
            format!("{cost:>7} {unit}  {}{note}", clip(code.rows[row].instruction.text(), 56))
        };
        rows.iter().take(MOST_INSTRUCTIONS).map(line).collect()
    }
}
