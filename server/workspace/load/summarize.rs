//! Boils a capture down to what stays in memory of it.

use std::collections::BTreeMap;
use std::time::SystemTime;

use crate::analysis::lines::costs::Costs;
use crate::capture::Capture;
use crate::capture::discover::Format;
use crate::select::{CaptureSummary, Device, KernelSummary, RecordedFile};
use crate::source::{FileName, RecordedLine, path};
use crate::trace::{Problem, ProblemKind};
use crate::workspace::sources::texts::TextCache;

/// How far a capture is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    Outline,
    /// With the code objects, and the copies of system headers.
    Lines,
}

/// `known` holds the source copies that were read with the capture's outline.
pub fn summarize(
    capture: &Capture,
    costs: &Costs,
    modified: SystemTime,
    depth: Depth,
    known: &BTreeMap<FileName, RecordedFile>,
    texts: &TextCache,
    problems: &mut Vec<Problem>,
) -> CaptureSummary {
    let trace = &capture.trace;
    let mut files = BTreeMap::new();
    for name in file_names(capture, costs) {
        let copy = capture.copies.get(name).filter(|_| depth == Depth::Lines || !path::is_installed(name));
        let earlier = known.get(name).and_then(|recorded| recorded.text.clone());
        let text = earlier.or_else(|| match texts.read(copy?) {
            Ok(text) => Some(text).filter(|text| !text.content().is_empty()),
            // People strip the copies before they share a capture.
            Err(problem) if problem.kind == ProblemKind::Missing => None,
            Err(problem) => {
                problems.push(problem.with_consequence("Until then, the local file is taken on trust."));
                None
            }
        });
        let checksum = trace.checksums.get(name).copied();
        let mut lines = Vec::new();
        if checksum.is_none() && (text.is_none() || name.ends_with(".py")) {
            for kernel in &costs.kernels {
                lines.extend(kernel.compiled.lines.range(RecordedLine::all_of(name)).map(|(place, _)| place.line));
            }
        }
        let copy = copy.filter(|_| text.is_some()).cloned();
        files.insert(name.clone(), RecordedFile { name: name.clone(), copy, text, checksum, lines });
    }
    let kernels = costs.kernels.iter().map(KernelSummary::of);
    CaptureSummary {
        path: trace.path.clone(),
        main_file: capture.main_file(),
        is_stats_csv: capture.format == Format::Stats,
        is_build: false,
        is_raw: capture.format == Format::Raw,
        is_undecoded: capture.format == Format::Raw && depth == Depth::Outline,
        bytes_to_decode: capture.bytes_to_decode(),
        run: capture.run.clone(),
        device: Device { process: capture.run.tag.clone(), agent: trace.origin.map(|origin| origin.agent) },
        activity: capture.activity.clone(),
        dispatch: trace.origin.map(|origin| origin.dispatch),
        modified,
        future_time: None,
        target: trace.code.target.clone(),
        unit: trace.code.unit,
        kernels: kernels.collect(),
        files,
        has_waves: !trace.waves.is_empty() || (depth == Depth::Outline && capture.bytes_to_decode() > 0),
        has_markers: trace.has_markers(),
        digest: capture.digest,
    }
}

/// Each once, in order.
fn file_names<'a>(capture: &'a Capture, costs: &'a Costs) -> Vec<&'a FileName> {
    let trace = &capture.trace;
    let mut names: Vec<&FileName> =
        costs.kernels.iter().flat_map(|kernel| kernel.compiled.lines.keys()).map(|place| &place.file).collect();
    // Marker code has no cost of its own, but its files hold the scopes.
    if trace.has_markers() {
        names.extend(trace.code.rows.iter().flat_map(|row| row.chain.places()).map(|place| &place.file));
        names.extend(capture.copies.keys());
        names.extend(trace.checksums.keys().filter(|name| !path::is_installed(name)));
    }
    names.sort_unstable();
    names.dedup();
    names
}
