//! One capture, opened for export.

use std::path::Path;
use std::sync::Arc;

use super::Request;
use crate::capture::funcmap::Funcmaps;
use crate::capture::index::WaveFile;
use crate::capture::occupancy::{Launch, Occupancy, Slot};
use crate::capture::waves::{self, RowIds, Step, Steps, WaveReader};
use crate::capture::{Capture, Problem, file, limits};
use crate::gpu::Time;
use crate::markers::{Damage, Stream};
use crate::source::FileName;

pub(super) struct Input<'a> {
    pub request: &'a Request<'a>,
    pub capture: Capture,
    pub occupancy: Occupancy,
    pub funcmaps: Funcmaps,
    /// The shader engines that have markers but no recorded launch.
    pub unlaunched: Vec<u32>,
}

/// A wave whose instructions were traced.
pub(super) struct Traced<'a> {
    pub file: &'a WaveFile,
    pub slot: Slot,
    pub begin: Time,
    pub end: Time,
}

pub(super) fn size(path: &Path) -> u64 {
    path.metadata().map_or(0, |metadata| metadata.len())
}

impl<'a> Input<'a> {
    pub fn read(path: &Path, request: &'a Request<'a>, problems: &mut Vec<Problem>) -> Result<Self, Problem> {
        let capture = Capture::read(path, problems)?;
        let (occupancy, objects) = capture.occupancy(problems);
        let funcmaps = Funcmaps::new(&capture.code, &objects, problems);
        let mut unlaunched: Vec<u32> = capture.index.shaderdata.keys().copied().collect();
        unlaunched.retain(|&se| occupancy.launches.iter().all(|launch| launch.slot.se != se));
        let mut input = Self { request, capture, occupancy, funcmaps, unlaunched };
        if input.occupancy.launches.is_empty() && request.format.is_timeline() {
            let launch =
                |wave: Traced<'_>| Launch { slot: wave.slot, begin: wave.begin, end: Some(wave.end), kernel: 0 };
            input.occupancy.launches = input.traced(problems).into_iter().map(launch).collect();
            input.occupancy.launches.sort_by_key(|launch| (launch.slot.se, launch.begin));
        }
        Ok(input)
    }

    pub fn stream(&self) -> Stream<'_> {
        Stream::new(&self.capture, &self.occupancy, &self.funcmaps)
    }

    pub fn announce(&self, bytes: u64) {
        (self.request.announce)(&self.capture.path, bytes);
    }

    pub fn text(&self, file: &FileName) -> Option<Arc<str>> {
        let copy = self.capture.copies.get(file).and_then(|copy| file::read(copy, limits::SOURCE_BYTES).ok());
        copy.map(|bytes| file::decode(bytes).into()).or_else(|| (self.request.sources)(&self.capture, file))
    }

    /// Opens every wave file, since nothing else tells its CU.
    pub fn traced(&self, problems: &mut Vec<Problem>) -> Vec<Traced<'_>> {
        let mut traced = Vec::new();
        for file in self.capture.index.waves.iter().take_while(|_| !self.request.job.is_cancelled()) {
            let (Ok(simd), Ok(slot)) = (u8::try_from(file.simd), u8::try_from(file.slot)) else { continue };
            match waves::header(file).and_then(|header| Ok((header.cu, waves::span(file)?))) {
                Ok((cu, (begin, end))) => {
                    traced.push(Traced { file, slot: Slot { se: file.se, cu, simd, slot }, begin, end })
                }
                Err(problem) => {
                    problems.push(problem.costing("Until then, the export lacks this wave's instructions."))
                }
            }
        }
        traced
    }

    /// Hands over a wave's instructions in order, for as long as `take` is true.
    pub fn steps(
        &self,
        wave: &Traced<'_>,
        ids: &RowIds,
        problems: &mut Vec<Problem>,
        mut take: impl FnMut(&Step) -> bool,
    ) {
        let mut read = || {
            let mut reader = WaveReader::open(wave.file, wave.begin, ids, &self.request.job)?;
            let mut steps = Vec::new();
            while reader.next_batch(&mut steps)? && steps.iter().all(&mut take) {}
            Ok::<(), Problem>(())
        };
        problems
            .extend(read().err().map(|problem| problem.costing("Until then, the export lacks the rest of this wave.")));
    }

    /// Says what was lost, since most formats have no place for it.
    pub fn report(&self, damage: Damage, problems: &mut Vec<Problem>) {
        let counts = [
            ("waves cut by lost data", damage.lost_waves),
            ("waves that outlast the trace", damage.unfinished_waves),
            ("words with unknown ids", damage.unknown_ids),
            ("unmatched exits", damage.unmatched_exits),
            ("cut payloads", damage.cut_payloads),
            ("payloads of unknown length", damage.unframed_blocks),
            ("words of no wave", damage.stray_words),
            ("entries past the limits", damage.over_limit),
        ];
        let found: Vec<String> =
            counts.iter().filter(|(_, count)| *count > 0).map(|(what, count)| format!("{what}: {count}")).collect();
        if !found.is_empty() {
            let remedy = "If data was lost, raise --att-buffer-size or write fewer markers.";
            let message = format!("The exported markers are incomplete ({}). {remedy}", found.join(", "));
            problems.push(Problem::new(&self.capture.path, message));
        }
    }
}
