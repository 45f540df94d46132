//! Dispatches, waves, and the markers inside them.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::time_axis::Pen;
use super::{Event, Note, Phase, Track};
use crate::analysis::filter::Filter;
use crate::analysis::markers::decode::{
    Block, Damage, Ending, Exit, Mark, MarkedKernel, MarkedKernels, MarkedWave, Sink,
};
use crate::analysis::markers::scopes::{Kind, Label, Placer};
use crate::analysis::open_trace::kernel_name;
use crate::gpu::Time;
use crate::program::funcmap::Marker;
use crate::source::RecordedLine;
use crate::trace::{Dispatch, LaunchLog, Slot, limits};

/// The launches that the filter takes.
pub struct Plan<'a> {
    launch_log: &'a LaunchLog,
    kernels: &'a MarkedKernels,
    /// By kernel.
    names: Vec<String>,
    /// Indexes of launches, by shader engine and then by time.
    taken: Vec<usize>,
    /// By launch. One that never ended lasts until its slot's next, or else to the trace's end.
    ends: Vec<Time>,
    /// Added to a launch's index, it gives the flow from its dispatch.
    first_flow: u64,
}

impl<'a> Plan<'a> {
    pub fn new(launch_log: &'a LaunchLog, filter: &Filter, kernels: &'a MarkedKernels) -> Self {
        let launches = &launch_log.launches;
        let mut taken: Vec<usize> = (0..launches.len()).collect();
        taken.sort_by_key(|&index| (launches[index].slot.se, launches[index].begin));
        let mut last: BTreeMap<u32, Time> = BTreeMap::new();
        for launch in launches {
            let last = last.entry(launch.slot.se).or_insert(Time::MIN);
            *last = launch.end.unwrap_or(launch.begin).max(*last);
        }
        let mut ends = vec![0; launches.len()];
        let mut next = FxHashMap::default();
        for &index in taken.iter().rev() {
            let launch = &launches[index];
            let limit = next.insert(launch.slot, launch.begin).unwrap_or(last[&launch.slot.se]);
            ends[index] = launch.end.unwrap_or(limit).min(limit).max(launch.begin);
        }
        let by_kernel = filter.taken(kernels);
        let is_taken = |slot, kernel| filter.takes_slot(slot) && by_kernel[kernels.get(Some(kernel)).index];
        taken.retain(|&index| is_taken(launches[index].slot, launches[index].kernel));
        let names = kernels.all().iter().map(|kernel| kernel_name(&kernel.symbol)).collect();
        Self { launch_log, kernels, names, taken, ends, first_flow: 0 }
    }

    pub fn is_empty(&self) -> bool {
        self.taken.is_empty()
    }

    /// A wave comes from the latest dispatch of its kernel in its shader engine. Format 3.0.0
    /// records none, so each run of one kernel's launches stands for one.
    pub fn draw_dispatches(&mut self, pen: &mut Pen<'_>) {
        let LaunchLog { launches, dispatches, .. } = self.launch_log;
        self.first_flow = pen.reserve_flows(launches.len() as u64);
        let recorded: BTreeMap<(u32, u32, Time), &Dispatch> =
            dispatches.iter().map(|it| ((it.se, it.kernel, it.time), it)).collect();
        let mut flows: BTreeMap<(u32, Time, u32), Vec<u64>> = BTreeMap::new();
        let same_run = |&a: &usize, &b: &usize| {
            (launches[a].slot.se, launches[a].kernel) == (launches[b].slot.se, launches[b].kernel)
        };
        for run in self.taken.chunk_by(same_run) {
            let se = launches[run[0]].slot.se;
            let kernel = launches[run[0]].kernel;
            let first = launches[run[0]].begin;
            for &index in run {
                let latest = recorded.range((se, kernel, Time::MIN)..=(se, kernel, launches[index].begin)).next_back();
                let time = latest.map_or(first, |(_, dispatch)| dispatch.time);
                flows.entry((se, time, kernel)).or_default().push(self.first_flow + index as u64);
            }
        }
        for ((se, time, kernel), flows) in flows {
            let name = &self.names[self.kernels.get(Some(kernel)).index];
            let dispatch = recorded.get(&(se, kernel, time));
            let mut notes = vec![("kernel", Note::Text(name.as_str())), ("inferred", Note::Flag(dispatch.is_none()))];
            if let Some(it) = dispatch {
                let sizes =
                    [("vgprs", it.vgprs), ("sgprs", it.sgprs), ("lds_bytes", it.lds_bytes), ("threads", it.threads())];
                notes.extend(sizes.into_iter().filter_map(|(key, size)| Some((key, Note::Number(size?.into())))));
            }
            let event = Event::new(Track::Dispatches(se), Phase::Instant, "dispatch", "dispatch");
            pen.draw(time, Event { notes: &notes, flows_out: &flows, ..event });
        }
    }

    pub fn draw_residents(&self, pen: &mut Pen<'_>) {
        let launches = &self.launch_log.launches;
        for engine in self.taken.chunk_by(|&a, &b| launches[a].slot.se == launches[b].slot.se) {
            let changes = engine.iter().flat_map(|&index| [(launches[index].begin, 1), (self.ends[index], -1)]);
            let mut changes: Vec<(Time, i64)> = changes.collect();
            changes.sort_unstable();
            let track = Track::Residents(launches[engine[0]].slot.se);
            let mut resident = 0;
            for together in changes.chunk_by(|a, b| a.0 == b.0) {
                resident += together.iter().map(|change| change.1).sum::<i64>();
                pen.draw(together[0].0, Event::new(track, Phase::Value(resident), "", "resident waves"));
            }
        }
    }
}

/// Draws the waves that wrote markers as they are decoded, and the others in between.
pub struct Drawing<'a, 'p, 'c> {
    plan: &'p Plan<'a>,
    placer: &'p Placer<'p>,
    pen: &'p mut Pen<'c>,
    slots: BTreeMap<Slot, SlotTrack>,
    /// By kernel.
    definitions: Vec<Option<RecordedLine>>,
    /// By kernel, marker key, and whether it is a scope.
    labels: FxHashMap<(usize, u32, bool), Arc<Label>>,
    damage: Damage,
}

struct SlotTrack {
    /// The slot's launches that are not drawn yet.
    waiting: VecDeque<usize>,
    /// The latest time drawn. A late word can carry a wave past the slot's next launch.
    floor: Time,
}

pub struct OpenSlice<'a> {
    wave: MarkedWave<'a>,
    /// When each open scope was entered.
    entered: Vec<Time>,
}

impl<'a, 'p, 'c> Drawing<'a, 'p, 'c> {
    pub fn new(plan: &'p Plan<'a>, placer: &'p Placer<'p>, pen: &'p mut Pen<'c>) -> Self {
        let definitions = plan.kernels.all().iter().map(|kernel| placer.definition(kernel)).collect();
        let (slots, labels, damage) = Default::default();
        let mut drawing = Self { plan, placer, pen, slots, definitions, labels, damage };
        for &index in plan.taken.iter() {
            drawing.row(plan.launch_log.launches[index].slot).waiting.push_back(index);
        }
        drawing
    }

    fn row(&mut self, slot: Slot) -> &mut SlotTrack {
        self.slots.entry(slot).or_insert(SlotTrack { waiting: VecDeque::new(), floor: Time::MIN })
    }

    /// Draws the waves that wrote no marker, and gives the damage of the others.
    pub fn finish(mut self) -> Damage {
        let slots: Vec<Slot> = self.slots.keys().copied().collect();
        for slot in slots {
            self.catch_up(slot, None);
        }
        self.damage
    }

    /// Draws a slot's launches that come before `until`.
    fn catch_up(&mut self, slot: Slot, until: Option<usize>) {
        while let Some(index) = self.row(slot).waiting.pop_front().filter(|&index| Some(index) != until) {
            let launch = &self.plan.launch_log.launches[index];
            let kernel = self.plan.kernels.get(Some(launch.kernel));
            let wave = self.begin_wave(MarkedWave { slot, kernel, launch: Some(index), begin: launch.begin });
            self.end_wave(wave, wave.begin);
        }
    }

    fn begin_wave(&mut self, wave: MarkedWave<'a>) -> MarkedWave<'a> {
        let MarkedWave { slot, kernel, launch, .. } = wave;
        let begin = wave.begin.max(self.row(slot).floor);
        let name = &self.plan.names[kernel.index];
        let numbers = [("se", slot.se), ("cu", slot.cu.into()), ("simd", slot.simd.into()), ("slot", slot.slot.into())];
        let mut notes = vec![("kernel", Note::Text(name.as_str())), ("cycle", Note::Number(begin))];
        notes.extend(numbers.map(|(key, number)| (key, Note::Number(number.into()))));
        match launch {
            None => notes.push(("inferred", Note::Flag(true))),
            Some(index) if self.plan.launch_log.launches[index].end.is_none() => {
                notes.push(("unfinished", Note::Flag(true)))
            }
            Some(_) => {}
        }
        let flow = launch.map(|index| self.plan.first_flow + index as u64);
        let event = Event::new(Track::Waves(slot), Phase::Begin, "wave", name);
        let place = self.definitions[kernel.index].as_ref();
        self.pen.draw(begin, Event { place, notes: &notes, flows_in: flow.as_slice(), ..event });
        MarkedWave { begin, ..wave }
    }

    fn end_wave(&mut self, wave: MarkedWave<'a>, latest: Time) {
        let end = wave.launch.map_or(latest, |index| self.plan.ends[index].max(latest)).max(wave.begin);
        self.row(wave.slot).floor = end;
        let notes = [("cycles", Note::Number(end.saturating_sub(wave.begin)))];
        self.pen.draw(end, Event { notes: &notes, ..Event::end(Track::Waves(wave.slot)) });
    }

    fn label(&mut self, kernel: &MarkedKernel, mark: Mark<'_>, is_scope: bool) -> Arc<Label> {
        if self.labels.len() >= limits::SCOPE_STACKS {
            self.labels.clear();
        }
        let entry = self.labels.entry((kernel.index, mark.key(), is_scope));
        entry.or_insert_with(|| Arc::new(self.placer.label(kernel, mark, is_scope))).clone()
    }

    fn draw_mark(
        &mut self,
        wave: MarkedWave<'a>,
        mark: Mark<'_>,
        time: Time,
        category: &'static str,
        more: &[(&'static str, Note<&str>)],
    ) {
        let phase = if category == "scope" { Phase::Begin } else { Phase::Instant };
        let label = self.label(wave.kernel, mark, phase == Phase::Begin);
        let mut notes = vec![
            ("kernel", Note::Text(self.plan.names[wave.kernel.index].as_str())),
            ("marker_id", Note::Number(mark.id.into())),
        ];
        notes.extend(more);
        // A built-in point's id serves every barrier or load alike.
        let is_sure = !label.sites.approximate && label.sites.places.len() <= 1;
        let place = label.place().filter(|_| is_sure || label.kind != Kind::BuiltIn);
        if place.is_some() && !is_sure {
            notes.push(("approximate", Note::Flag(true)));
        }
        let event = Event::new(Track::Waves(wave.slot), phase, category, &label.name);
        self.pen.draw(time.max(wave.begin), Event { place, notes: &notes, ..event });
    }
}

impl<'a> Sink<'a> for Drawing<'a, '_, '_> {
    type State = OpenSlice<'a>;

    fn begin(&mut self, wave: MarkedWave<'a>) -> OpenSlice<'a> {
        self.catch_up(wave.slot, wave.launch);
        OpenSlice { wave: self.begin_wave(wave), entered: Vec::new() }
    }

    fn enter(&mut self, open: &mut OpenSlice<'a>, mark: Mark<'a>, time: Time) {
        open.entered.push(time);
        self.draw_mark(open.wave, mark, time, "scope", &[]);
    }

    fn exit(&mut self, open: &mut OpenSlice<'a>, exit: Exit, time: Time) {
        let cycles = time.saturating_sub(open.entered.pop().unwrap_or(time));
        let notes =
            [("cycles", Note::Number(cycles)), (if exit == Exit::Cut { "cut" } else { "unclosed" }, Note::Flag(true))];
        let notes = &notes[..if exit == Exit::Marked { 1 } else { 2 }];
        self.pen.draw(time.max(open.wave.begin), Event { notes, ..Event::end(Track::Waves(open.wave.slot)) });
    }

    fn point(&mut self, open: &mut OpenSlice<'a>, mark: Mark<'a>, time: Time) {
        self.draw_mark(open.wave, mark, time, "point", &[]);
    }

    fn data(&mut self, open: &mut OpenSlice<'a>, mark: Mark<'a>, time: Time, values: &[u32]) {
        let several = if values.len() > 1 { format!("{values:?}") } else { String::new() };
        let payload = if let [value] = values { Note::Number((*value).into()) } else { Note::Text(several.as_str()) };
        self.draw_mark(open.wave, mark, time, "data", &[("payload", payload)]);
    }

    fn block(&mut self, open: &mut OpenSlice<'a>, site: &'a Marker, block: &Block) {
        let notes = [("active_lanes", Note::Number(block.active().count() as i64))];
        self.draw_mark(open.wave, Mark { id: site.id, row: Some(site) }, block.time, "access", &notes);
    }

    fn end(&mut self, OpenSlice { wave, .. }: OpenSlice<'a>, Ending { time, damage, .. }: Ending) {
        self.damage += damage;
        if damage.lost_waves + damage.cut_payloads + damage.unframed_blocks > 0 {
            self.pen.draw(
                time.max(wave.begin),
                Event::new(Track::Waves(wave.slot), Phase::Instant, "lost", "markers lost"),
            );
        }
        self.end_wave(wave, time);
    }

    fn is_done(&self) -> bool {
        self.pen.has_failed()
    }
}
