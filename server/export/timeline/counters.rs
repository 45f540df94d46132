//! Hardware counters, by shader engine and CU.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::time_axis::Pen;
use super::{Event, Phase, Track};
use crate::analysis::filter::Filter;
use crate::analysis::open_trace::OpenTrace;
use crate::gpu::Time;
use crate::trace::{Job, Problem, Sample};

pub struct Surveyed {
    pub se: u32,

    pub first: Time,
    /// The least time between two polls of one bank, which no file states.
    period: Option<Time>,
}

pub fn survey(open: &OpenTrace<'_>, problems: &mut Vec<Problem>) -> Vec<Surveyed> {
    let mut surveyed = Vec::new();
    for se in open.trace.streams.counter_engines() {
        let mut first = None::<Time>;
        let mut period = None::<Time>;
        let mut latest = BTreeMap::new();
        let read = open.trace.streams.read_counters(se, &Job::default(), &mut |Sample { time, cu, bank, .. }| {
            first = Some(first.map_or(time, |first| first.min(time)));
            let gap = latest.insert((cu, bank), time).map(|before| time - before).filter(|&gap| gap > 0);
            period = period.into_iter().chain(gap).min();
        });
        match read {
            Ok(()) => surveyed.extend(first.map(|first| Surveyed { se, first, period })),
            Err(problem) => problems.push(problem.with_consequence("Until then, the export lacks these counters.")),
        }
    }
    surveyed
}

pub fn draw(open: &OpenTrace<'_>, filter: &Filter, files: &[Surveyed], pen: &mut Pen<'_>, problems: &mut Vec<Problem>) {
    let names = &open.trace.counter_names;
    for &Surveyed { se, period, .. } in files.iter().filter(|file| filter.takes_engine(file.se)) {
        // A bank's unused places have no name, and count nothing.
        let mut unnamed = FxHashSet::default();
        let mut draw = |sample: Sample| {
            for (index, value) in sample.counters() {
                let track = Track::Counter { se, cu: sample.cu, index };
                let phase = Phase::Value(value);
                if let Some(name) = names.get(index).filter(|name| !name.is_empty()) {
                    pen.draw(sample.time, Event::new(track, phase, "", name));
                } else if value != 0 || unnamed.contains(&track) {
                    unnamed.insert(track);
                    pen.draw(sample.time, Event::new(track, phase, "", &format!("unnamed counter {index}")));
                }
            }
        };
        // A viewer holds a value until the next, so the first poll that was left out must be drawn.
        let silence = |sample: Sample| Some(Sample { time: sample.time + period?, values: [0; _], ..sample });
        let mut latest = BTreeMap::new();
        let read = open.trace.streams.read_counters(se, open.job, &mut |sample| {
            if filter.cu.is_none_or(|cu| cu == sample.cu) {
                let skipped = latest.insert((sample.cu, sample.bank), sample).and_then(silence);
                skipped.filter(|poll| sample.time - poll.time > period.unwrap_or(0) / 2).map(&mut draw);
                draw(sample);
            }
        });
        latest.into_values().filter_map(silence).for_each(draw);
        problems.extend(read.err());
    }
}
