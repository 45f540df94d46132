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
use crate::capture::{Capture, Job, Problem, Unit, kernel_trace};
use crate::gpu::Time;
use crate::profile::accesses::recorded::{AccessCollector, Accesses};
use crate::profile::costs::Kernel;
use crate::profile::derived::{self, DerivedAccesses};
use crate::profile::paths::Paths;
use crate::profile::residence;
use crate::profile::scopes::Scopes;
use crate::profile::timing::Timing;
use crate::profile::waits::{Waits, Wave};
use crate::source::FileName;

/// A folder without its wave files would otherwise list thousands.
const MOST_WAVE_PROBLEMS: usize = 3;

#[derive(Debug, Default)]
pub struct Detail {
    pub waits: Option<Waits>,
    pub scopes: Scopes,
    pub accesses: Accesses,
    /// By kernel. It is empty for PC samples.
    pub derived: Vec<DerivedAccesses>,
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
        let interruptions = interruptions(&occupancy);
        let derived = if job.is_cancelled() {
            Vec::new()
        } else {
            derive(loaded, waits.as_ref(), &occupancy, &interruptions, &mut problems)
        };
        Self { waits, scopes, accesses, derived, funcmaps: funcmaps.by_object, dispatches, interruptions, problems }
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

fn derive(
    loaded: &Loaded,
    waits: Option<&Waits>,
    occupancy: &Occupancy,
    interruptions: &BTreeMap<String, Interruptions>,
    problems: &mut Vec<Problem>,
) -> Vec<DerivedAccesses> {
    let Loaded { capture, costs } = loaded;
    if capture.code.unit != Unit::Cycles {
        return Vec::new();
    }
    // With several kernels, the capture's dispatch number is only that of the first.
    let is_alone = costs.kernels.len() == 1;
    let listed_size = match (&capture.kernel_trace, capture.dispatch) {
        (Some(table), Some(dispatch)) if is_alone => {
            kernel_trace::workgroup_size(table, dispatch).unwrap_or_else(|problem| {
                problems.push(problem.costing("Until then, the workgroup's shape is inferred from the trace."));
                None
            })
        }
        _ => None,
    };
    let no_paths = Paths::default();
    let derive = |kernel: &Kernel| {
        let waves: Vec<&Wave> = Timing::new(&capture.code, costs, kernel, waits).waves().collect();
        let is_own = |id: u32| occupancy.symbol(id).map_or(is_alone, |symbol| symbol == kernel.symbol);
        let mut sizes = occupancy
            .dispatches
            .iter()
            .filter(|dispatch| is_own(dispatch.kernel))
            .map(|dispatch| dispatch.workgroup_size);
        let stated_size = sizes.next().filter(|first| sizes.all(|size| size == *first)).flatten();
        // The index also lists the waves whose files are gone.
        let listed: Option<Vec<_>> =
            capture.index.waves.iter().map(|file| file.span.map(|(begin, end)| (file.se, begin, end))).collect();
        let lifetimes = listed
            .filter(|_| is_alone)
            .unwrap_or_else(|| waves.iter().map(|wave| (wave.slot.se, wave.begin, wave.end)).collect());
        let has_losses = |symbol: &str| interruptions.get(symbol).is_some_and(|own| own.lost_packets > 0);
        DerivedAccesses::new(&derived::Evidence {
            code: &capture.code,
            kernel,
            target: capture.target.as_ref(),
            waves: &waves,
            paths: waits.map_or(&no_paths, |waits| &waits.paths),
            launches: &occupancy.launches,
            workgroup_size: stated_size.or(listed_size),
            has_lost_packets: has_losses("") || has_losses(&kernel.symbol),
            cu_time: Some(residence::occupied_time(lifetimes)).filter(|time| time.0 > 0),
        })
    };
    costs.kernels.iter().map(derive).collect()
}
