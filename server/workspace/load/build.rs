//! Reads a build in one step, since its code is all that it has.

use std::collections::BTreeMap;

use super::tasks::{Content, ReadTask};
use crate::analysis::lines::costs::{Costs, LoadedTrace};
use crate::capture::build;
use crate::capture::build::lend::{self, Lender};
use crate::select::{CaptureEntry, CaptureSummary, Device, KernelSummary, RecordedFile};
use crate::source::{FileName, RecordedLine};
use crate::trace::{Problem, Run, Trace, WorkgroupSize};
use crate::workspace::watch::stamp;

/// What others give a capture or a build.
#[derive(Clone, Default)]
pub struct Loan {
    /// For a capture: the builds of its code. They stay when their files are overwritten.
    pub builds: Vec<CaptureEntry>,
    /// For a build: the shapes that captures record, by symbol.
    pub workgroups: BTreeMap<String, WorkgroupSize>,
}

impl Loan {
    pub fn give_to(&self, capture: &mut Trace) {
        let mut lenders = Vec::new();
        for build in &self.builds {
            let mut own = build.sources.files.values().filter(|source| !source.is_system && source.local.is_some());
            let has_usable_lines = build.sources.is_current || own.all(|source| source.checksum.is_some());
            let lender = build.loaded.as_ref().map(|loaded| Lender { build: &loaded.trace, has_usable_lines });
            lenders.splice(if build.sources.is_current { 0..0 } else { lenders.len()..lenders.len() }, lender);
        }
        lend::lend(capture, &lenders);
    }
}

pub fn read(
    ReadTask { path, loader, job, loan, compiled, .. }: &ReadTask,
    problems: &mut Vec<Problem>,
) -> Result<Content, Problem> {
    let (modified, build) = match compiled {
        Some(compiled) => (compiled.started, build::read_compiled(path, compiled, problems)?),
        None => (stamp::modified(path), build::read(path, &loader.builds, &loader.disassembler, job, problems)?),
    };
    let digest = build.digest();
    let mut trace = build.into_trace(path);
    trace.given_workgroups = loader.workgroups.clone();
    trace.captured_workgroups = loan.workgroups.clone();
    let costs = Costs::new(&trace);

    let mut files: BTreeMap<FileName, RecordedFile> = BTreeMap::new();
    for RecordedLine { file, line } in costs.kernels.iter().flat_map(|kernel| kernel.compiled.lines.keys()) {
        let checksum = trace.checksums.get(file).copied();
        let new = || RecordedFile { name: file.clone(), copy: None, text: None, checksum, lines: Vec::new() };
        files.entry(file.clone()).or_insert_with(new).lines.extend(checksum.is_none().then_some(line));
    }
    let tag = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let summary = CaptureSummary {
        path: path.to_owned(),
        main_file: path.to_owned(),
        is_stats_csv: false,
        is_build: true,
        is_raw: false,
        is_undecoded: false,
        bytes_to_decode: 0,
        run: Run { folder: path.parent().unwrap_or(path).to_owned(), tag },
        device: Device::default(),
        activity: None,
        dispatch: None,
        modified,
        future_time: None,
        target: trace.code.target.clone(),
        unit: trace.code.unit,
        kernels: costs.kernels.iter().map(KernelSummary::of).collect(),
        files,
        has_waves: false,
        has_markers: false,
        digest,
    };
    Ok(Content { summary, outline: None, loaded: Some(LoadedTrace { trace, line_costs: costs }) })
}
