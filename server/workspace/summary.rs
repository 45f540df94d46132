//! The first two stages of a load: enough to choose among captures, then line costs.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use rustc_hash::FxHasher;

use super::stamp;
use super::texts::Texts;
use crate::capture::discover::Format;
use crate::capture::funcmap::Funcmaps;
use crate::capture::occupancy::Occupancy;
use crate::capture::pairing::{Neighbours, Run};
use crate::capture::{Capture, Fault, Problem, Unit};
use crate::gpu::{Cycles, Target};
use crate::profile::costs::{Costs, Instrumentation};
use crate::source::{FileName, Line, Place, Text, path};

/// What stays in memory of every capture.
#[derive(Clone, Debug)]
pub struct Summary {
    pub path: PathBuf,
    pub format: Format,
    pub run: Run,
    pub dispatch: Option<u64>,
    pub modified: SystemTime,
    pub target: Option<Target>,
    pub unit: Unit,
    pub kernels: Vec<KernelSummary>,
    pub files: BTreeMap<FileName, Recorded>,
    pub has_waves: bool,
    pub has_markers: bool,
    /// Of the instructions and their counts. It tells a rerun from a file that was only touched.
    pub digest: u64,
}

#[derive(Clone, Debug)]
pub struct KernelSummary {
    pub name: String,
    pub cost: Cycles,
    pub waves: u64,
    pub instrumentation: Instrumentation,
    pub fingerprint: u64,
    pub home: Option<Place>,
}

/// What a capture holds of one source file.
#[derive(Clone, Debug)]
pub struct Recorded {
    pub name: FileName,
    pub copy: Option<PathBuf>,
    /// The copy's.
    pub text: Option<Arc<Text>>,
    pub checksum: Option<[u8; 16]>,
    /// The lines with instructions, when nothing else can vouch for a text.
    pub lines: Vec<Line>,
}

/// A capture with its line costs.
#[derive(Debug)]
pub struct Loaded {
    pub capture: Capture,
    pub costs: Costs,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    Outline,
    /// With the code objects, and the copies of system headers.
    Lines,
}

pub fn load(
    path: &Path,
    depth: Depth,
    neighbours: &Neighbours,
    texts: &Texts,
    target: Option<&Target>,
    problems: &mut Vec<Problem>,
) -> Result<(Summary, Loaded), Problem> {
    let modified = stamp::modified(path);
    let mut capture = Capture::outline(path, neighbours, problems)?;
    // Before pairing changes any chain, so that both depths give the same.
    let mut digest = FxHasher::default();
    for row in &capture.code.rows {
        (row.instruction.text(), row.hits, row.latency, row.stall, row.idle, row.chain.innermost()).hash(&mut digest);
    }
    capture.code.functions.iter().for_each(|function| function.symbol.hash(&mut digest));
    if depth == Depth::Lines {
        capture.pair(neighbours, problems);
    }
    capture.settle_target(target, problems);
    let marked =
        if capture.code.rows.is_empty() { marked_kernels(&capture, &mut digest) } else { untraced_kernels(&capture) };
    let costs = Costs::new(&capture, &marked);

    let mut names: Vec<&FileName> =
        costs.kernels.iter().flat_map(|kernel| kernel.lines.keys()).map(|place| &place.file).collect();
    // Marker code has no cost of its own, but its files hold the scopes.
    if !capture.index.shaderdata.is_empty() {
        names.extend(capture.code.rows.iter().flat_map(|row| row.chain.places()).map(|place| &place.file));
        names.extend(capture.copies.keys());
        names.extend(capture.checksums.keys().filter(|name| !path::is_installed(name)));
    }
    names.sort_unstable();
    names.dedup();
    let recorded = |name: &FileName| {
        let copy = capture.copies.get(name).filter(|_| depth == Depth::Lines || !path::is_installed(name));
        let text = copy.and_then(|copy| match texts.read(copy) {
            Ok(text) => Some(text).filter(|text| !text.content().is_empty()),
            // People strip the copies before they share a capture.
            Err(problem) if problem.fault == Fault::Missing => None,
            Err(problem) => {
                problems.push(problem.costing("Until then, the local file is taken on trust."));
                None
            }
        });
        let copy = copy.filter(|_| text.is_some()).cloned();
        let checksum = capture.checksums.get(name).copied();
        let places = costs
            .kernels
            .iter()
            .filter(|_| text.is_none() && checksum.is_none())
            .flat_map(|kernel| kernel.lines.keys());
        let lines = places.filter(|place| place.file == *name).map(|place| place.line).collect();
        (name.clone(), Recorded { name: name.clone(), copy, text, checksum, lines })
    };
    let kernels = costs.kernels.iter().map(|kernel| KernelSummary {
        name: kernel.name.clone(),
        cost: kernel.cost,
        waves: kernel.traced_waves(),
        instrumentation: kernel.instrumentation,
        fingerprint: kernel.fingerprint,
        home: kernel.home.clone(),
    });
    let summary = Summary {
        path: path.to_owned(),
        format: capture.format,
        run: capture.run.clone(),
        dispatch: capture.dispatch,
        modified,
        target: capture.target.clone(),
        unit: capture.code.unit,
        kernels: kernels.collect(),
        files: names.into_iter().map(recorded).collect(),
        has_waves: !capture.index.waves.is_empty(),
        has_markers: !capture.index.shaderdata.is_empty(),
        digest: digest.finish(),
    };
    Ok((summary, Loaded { capture, costs }))
}

/// The kernels of a capture that holds markers and no instructions. Only its launches tell it from a rerun.
fn marked_kernels(capture: &Capture, digest: &mut FxHasher) -> Vec<String> {
    let occupancy = Occupancy::read(&capture.path).unwrap_or_default();
    occupancy
        .launches
        .iter()
        .for_each(|launch| (launch.begin, launch.end, occupancy.symbol(launch.kernel)).hash(digest));
    let mut symbols: Vec<&str> =
        occupancy.launches.iter().map(|launch| occupancy.symbol(launch.kernel).unwrap_or("")).collect();
    symbols.sort_unstable();
    symbols.dedup();
    if symbols.is_empty() { vec![String::new()] } else { symbols.into_iter().map(str::to_owned).collect() }
}

/// Instrumented kernels that were launched beside a traced one, and missed the traced CU.
fn untraced_kernels(capture: &Capture) -> Vec<String> {
    // First hints wait for this, and a launch that can miss a CU is small.
    const MOST_BYTES: u64 = 4 << 20;
    let is_small = || capture.path.join("occupancy.json").metadata().is_ok_and(|file| file.len() <= MOST_BYTES);
    if capture.index.shaderdata.is_empty() || !is_small() {
        return Vec::new();
    }
    let occupancy = Occupancy::read(&capture.path).unwrap_or_default();
    let launched: BTreeSet<&str> =
        occupancy.launches.iter().filter_map(|launch| occupancy.symbol(launch.kernel)).collect();
    let funcmaps = Funcmaps::new(&capture.code, &capture.objects, &mut Vec::new());
    let is_instrumented =
        |symbol: &&str| funcmaps.by_object.values().any(|funcmap| funcmap.module_of(symbol).is_some());
    launched.into_iter().filter(is_instrumented).map(str::to_owned).collect()
}

impl Summary {
    /// Later is greater.
    pub fn age(&self) -> (SystemTime, Option<u64>, &Path) {
        (self.modified, self.dispatch, &self.path)
    }

    /// Names this capture even after another has taken its folder.
    pub fn id(&self) -> String {
        format!("{}#{:08x}", self.path.display(), self.digest as u32)
    }
}
