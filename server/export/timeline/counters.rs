//! Hardware counters, by shader engine and CU.

use std::collections::BTreeMap;
use std::path::PathBuf;

use rustc_hash::FxHashSet;

use super::{Event, Pen, Phase, Track};
use crate::capture::perfcounters::{self, Sample};
use crate::capture::{Job, Problem};
use crate::export::input::Input;
use crate::gpu::Time;

pub struct Surveyed {
    pub se: u32,
    pub path: PathBuf,
    pub first: Time,
    /// The least time between two polls of one bank, which no file states.
    period: Option<Time>,
}

pub fn survey(input: &Input<'_>, problems: &mut Vec<Problem>) -> Vec<Surveyed> {
    let mut surveyed = Vec::new();
    for (se, path) in perfcounters::files(&input.capture.path) {
        let (mut first, mut period, mut latest) = (None::<Time>, None::<Time>, BTreeMap::new());
        let read = perfcounters::read(&path, &Job::default(), |Sample { time, cu, bank, .. }| {
            first = Some(first.map_or(time, |first| first.min(time)));
            let gap = latest.insert((cu, bank), time).map(|before| time - before).filter(|&gap| gap > 0);
            period = period.into_iter().chain(gap).min();
        });
        match read {
            Ok(()) => surveyed.extend(first.map(|first| Surveyed { se, path, first, period })),
            Err(problem) => problems.push(problem.costing("Until then, the export lacks these counters.")),
        }
    }
    surveyed
}

pub fn draw(input: &Input<'_>, files: &[Surveyed], pen: &mut Pen<'_>, problems: &mut Vec<Problem>) {
    let names = &input.capture.index.counter_names;
    for &Surveyed { se, ref path, period, .. } in files {
        // A bank's unused places have no name, and count nothing.
        let mut unnamed = FxHashSet::default();
        let mut draw = |sample: Sample| {
            for (index, value) in sample.counters() {
                let (track, phase) = (Track::Counter { se, cu: sample.cu, index }, Phase::Value(value));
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
        let read = perfcounters::read(path, &input.request.job, |sample| {
            if input.request.filter.cu.is_none_or(|cu| cu == sample.cu) {
                let skipped = latest.insert((sample.cu, sample.bank), sample).and_then(silence);
                skipped.filter(|poll| sample.time - poll.time > period.unwrap_or(0) / 2).map(&mut draw);
                draw(sample);
            }
        });
        latest.into_values().filter_map(silence).for_each(draw);
        problems.extend(read.err());
    }
}
