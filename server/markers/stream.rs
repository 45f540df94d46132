//! Drives the decoder over a capture's files.

use std::path::PathBuf;

use rustc_hash::FxHashSet;

use super::clock::Clocks;
use super::{Clues, Decoder, Kernels, Sink};
use crate::capture::funcmap::Funcmaps;
use crate::capture::occupancy::{Occupancy, Slot};
use crate::capture::waves::{self, RowIds, Steps, WaveReader};
use crate::capture::{Capture, Fault, Function, Job, Problem, shaderdata};

/// A capture's markers, ready to be read any number of times.
pub struct Stream<'a> {
    capture: &'a Capture,
    occupancy: &'a Occupancy,
    funcmaps: &'a Funcmaps,
    pub kernels: Kernels,
}

impl<'a> Stream<'a> {
    pub fn new(capture: &'a Capture, occupancy: &'a Occupancy, funcmaps: &'a Funcmaps) -> Self {
        let kernels = Kernels::new(Clues {
            code: &capture.code,
            occupancy,
            funcmaps,
            generation: capture.index.generation.or_else(|| capture.target.as_ref()?.generation()),
            executed: &|kernel| executed(capture, occupancy, kernel),
        });
        Self { capture, occupancy, funcmaps, kernels }
    }

    /// By how much [`Self::decode`] advances its job.
    pub fn bytes(&self) -> u64 {
        let size = |path: &PathBuf| path.metadata().map_or(0, |metadata| metadata.len());
        let passes = 1 + u64::from(self.kernels.are_packed());
        passes * self.capture.index.shaderdata.values().flatten().map(size).sum::<u64>()
    }

    /// Feeds every shader engine to the sink. Gives the number of words that belonged to no wave.
    pub fn decode<'k>(&'k self, sink: &mut impl Sink<'k>, job: &Job, problems: &mut Vec<Problem>) -> u64 {
        if !self.capture.index.shaderdata.is_empty() {
            problems.extend(self.shortcomings().map(|message| Problem::new(&self.capture.path, message)));
        }
        let mut stray_words = 0;
        for (&se, files) in &self.capture.index.shaderdata {
            let mut clocks = Clocks::default();
            if self.kernels.are_packed() {
                let mut nobody = ();
                let mut survey = Decoder::survey(se, self.occupancy, &self.kernels, &mut nobody);
                feed(&mut survey, files, job, &mut Vec::new());
                clocks = survey.into_clocks();
            }
            let mut decoder = Decoder::new(se, self.occupancy, &self.kernels, clocks, sink);
            feed(&mut decoder, files, job, problems);
            stray_words += decoder.finish();
        }
        stray_words
    }

    /// What missing files cost the markers.
    fn shortcomings(&self) -> impl Iterator<Item = String> {
        let mut codeobjs: Vec<u64> = self.kernels.all().iter().filter_map(|kernel| kernel.codeobj).collect();
        codeobjs.sort_unstable();
        codeobjs.dedup();
        codeobjs.retain(|&codeobj| self.funcmaps.get(codeobj).is_some_and(|funcmap| !funcmap.complete));
        let gone = codeobjs.into_iter().map(|codeobj| {
            format!(
                "The funcmap of code object {codeobj} is missing, so marker names come from code.json. That loses \
                 the wave size, and usually payload counts and clock packing. They are inferred from the \
                 instructions, so data markers and packed times may be misread. Copy the run's `*_code_object_id_\
                 {codeobj}.out` file along with the capture."
            )
        });
        let unlaunched = self.occupancy.launches.is_empty().then(|| {
            "Without the launches in occupancy.json, waves are told apart by their first marker alone. Wave counts, \
             shares and unclosed scopes are estimates. Copy the whole capture folder."
                .to_owned()
        });
        let unnamed = self.kernels.all().iter().any(|kernel| kernel.table.has_unnamed_blocks()).then(|| {
            "The kernel records addresses, but no funcmap describes them, so each wave's markers end at its first access. \
             Copy the run's `*_code_object_id_*.out` files along with the capture.".to_owned()
        });
        gone.chain(unlaunched).chain(unnamed)
    }
}

fn feed<'a>(decoder: &mut Decoder<'a, '_, impl Sink<'a>>, files: &[PathBuf], job: &Job, problems: &mut Vec<Problem>) {
    let mut bad = Vec::new();
    shaderdata::read(files, job, |batch| {
        match batch {
            Ok(records) => decoder.feed(&records),
            Err(problem) if problem.fault == Fault::Cancelled => return false,
            Err(problem) => {
                decoder.gap();
                bad.push(problem.costing("Until then, the markers of the waves running at that point are cut short."));
            }
        }
        !decoder.is_done()
    });
    problems.extend(Problem::first_few(bad));
}

/// The function in which a traced wave of this kernel id began.
fn executed<'a>(capture: &'a Capture, occupancy: &Occupancy, kernel: u32) -> Option<&'a Function> {
    // One file decides. A few more allow for damage, and for waves of other CUs with equal times.
    const TRIES: usize = 4;
    let launches = occupancy.launches.iter().filter(|launch| launch.kernel == kernel);
    let begun: FxHashSet<_> = launches.map(|launch| (launch.slot, launch.begin)).collect();
    let times: FxHashSet<_> = begun.iter().map(|&(_, begin)| begin).collect();
    let ids = RowIds::new(&capture.code);
    let likely = capture.index.waves.iter().filter(|file| file.span.is_none_or(|(begin, _)| times.contains(&begin)));
    likely.take(TRIES).find_map(|file| {
        let header = waves::header(file).ok()?;
        let (simd, slot) = (u8::try_from(file.simd).ok()?, u8::try_from(file.slot).ok()?);
        begun.get(&(Slot { se: file.se, cu: header.cu, simd, slot }, header.begin))?;
        let mut steps = Vec::new();
        WaveReader::open(file, header.begin, &ids, &Job::default()).ok()?.next_batch(&mut steps).ok()?;
        capture.code.function_of(steps.first()?.row)
    })
}
