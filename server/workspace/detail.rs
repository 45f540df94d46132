//! The last stage of a load: the wave files and the marker stream, which can be gigabytes.

use std::collections::BTreeMap;
use std::fs;

use super::marked;
use super::sources::Sources;
use super::summary::Loaded;
use crate::capture::funcmap::{Funcmap, Funcmaps};
use crate::capture::index::WaveFile;
use crate::capture::occupancy::{Dispatch, Occupancy};
use crate::capture::waves::{self, RowIds, WaveReader};
use crate::capture::{Capture, Job, Problem};
use crate::gpu::Time;
use crate::profile::accesses::recorded::{AccessCollector, Accesses};
use crate::profile::scopes::Scopes;
use crate::profile::waits::Waits;
use crate::source::FileName;

/// A folder without its wave files would otherwise list thousands.
const MOST_WAVE_PROBLEMS: usize = 3;

#[derive(Debug, Default)]
pub struct Detail {
    pub waits: Option<Waits>,
    pub scopes: Scopes,
    pub accesses: Accesses,
    /// By code object.
    pub funcmaps: BTreeMap<u64, Funcmap>,
    /// One for each kernel, with its mangled name.
    pub dispatches: Vec<(String, Dispatch)>,
    /// By mangled name, which is empty for launches that name no kernel.
    pub interruptions: BTreeMap<String, Interruptions>,
    pub problems: Vec<Problem>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Interruptions {
    pub lost_packets: u64,
    pub unfinished_waves: u64,
}

fn interruptions(occupancy: &Occupancy) -> BTreeMap<String, Interruptions> {
    let mut spans: BTreeMap<u32, (Time, Time, u64)> = BTreeMap::new();
    for launch in &occupancy.launches {
        let (first, last, unfinished) = spans.entry(launch.kernel).or_insert((Time::MAX, Time::MIN, 0));
        (*first, *last) = (launch.begin.min(*first), launch.end.unwrap_or(Time::MAX).max(*last));
        *unfinished += u64::from(launch.end.is_none());
    }
    let mut all: BTreeMap<String, Interruptions> = BTreeMap::new();
    let symbol = |kernel: u32| occupancy.symbol(kernel).unwrap_or("").to_owned();
    spans.iter().for_each(|(&kernel, span)| all.entry(symbol(kernel)).or_default().unfinished_waves += span.2);
    for (_, time) in &occupancy.losses {
        let mut running: Vec<String> = spans
            .iter()
            .filter(|(_, span)| (span.0..=span.1).contains(time))
            .map(|(&kernel, _)| symbol(kernel))
            .collect();
        // Between kernels, whole waves of any of them may have been lost.
        running.extend(running.is_empty().then(String::new));
        running.into_iter().for_each(|symbol| all.entry(symbol).or_default().lost_packets += 1);
    }
    all
}

impl Detail {
    /// After a cancelled job, the result is partial and must be dropped.
    pub fn load(loaded: &Loaded, sources: &Sources, job: &Job) -> Self {
        let mut problems = Vec::new();
        let (occupancy, objects) = loaded.capture.occupancy(&mut problems);
        let funcmaps = Funcmaps::new(&loaded.capture.code, &objects, &mut problems);
        let markers = || read_markers(&loaded.capture, &occupancy, &funcmaps, sources, job, &mut problems);
        let ((waits, wave_problems), (scopes, accesses)) = rayon::join(|| read_waves(loaded, job), markers);
        problems.extend(wave_problems);

        let mut dispatches: Vec<(String, Dispatch)> = Vec::new();
        for dispatch in &occupancy.dispatches {
            let symbol =
                occupancy.symbol(dispatch.kernel).filter(|symbol| dispatches.iter().all(|(known, _)| known != symbol));
            dispatches.extend(symbol.map(|symbol| (symbol.to_owned(), dispatch.clone())));
        }
        Self {
            waits,
            scopes,
            accesses,
            funcmaps: funcmaps.by_object,
            dispatches,
            interruptions: interruptions(&occupancy),
            problems,
        }
    }

    /// How many bytes a load reads.
    pub fn size(capture: &Capture) -> u64 {
        let files =
            capture.index.waves.iter().map(|file| &file.path).chain(capture.index.shaderdata.values().flatten());
        files.filter_map(|path| fs::metadata(path).ok()).map(|metadata| metadata.len()).sum()
    }

    pub fn has_addresses(&self) -> bool {
        !self.accesses.kernels.is_empty()
    }
}

fn read_waves(loaded: &Loaded, job: &Job) -> (Option<Waits>, Vec<Problem>) {
    let Capture { code, index, .. } = &loaded.capture;
    if index.waves.is_empty() || code.cost().0 == 0 {
        return (None, Vec::new());
    }
    let ids = RowIds::new(code);
    fn open<'a>(file: &'a WaveFile, ids: &'a RowIds, job: &Job) -> Result<(i64, WaveReader<'a>), Problem> {
        let (begin, _) = waves::span(file)?;
        Ok((begin, WaveReader::open(file, begin, ids, job)?))
    }
    let (waits, mut problems) = Waits::fold(code, &loaded.costs, &index.waves, |file| open(file, &ids, job));
    problems.sort();
    let others = problems.len().saturating_sub(1);
    if problems.len() > MOST_WAVE_PROBLEMS {
        problems.truncate(1);
        problems[0].message += &format!(" {others} more wave files cannot be used either.");
    }
    let loss = format!("Line costs are whole, but waits rest on {} of {} waves.", waits.waves.len(), index.waves.len());
    (Some(waits), problems.into_iter().map(|problem| problem.costing(&loss)).collect())
}

fn read_markers(
    capture: &Capture,
    occupancy: &Occupancy,
    funcmaps: &Funcmaps,
    sources: &Sources,
    job: &Job,
    problems: &mut Vec<Problem>,
) -> (Scopes, Accesses) {
    let mut accesses = AccessCollector::new(&capture.code, capture.target.as_ref(), funcmaps);
    let text = |file: &FileName| sources.content(file);
    let scopes = marked::load(
        capture,
        occupancy,
        funcmaps,
        &text,
        &mut |symbol, block| accesses.add(symbol, block),
        job,
        problems,
    );
    (scopes, accesses.finish())
}
