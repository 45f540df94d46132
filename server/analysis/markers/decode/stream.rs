//! Drives the decoder over a trace's marker words.

use rustc_hash::FxHashSet;

use super::clock::Clocks;
use super::{Decoder, KernelResolver, MarkedKernels, Sink};
use crate::trace::{Funcmaps, Function, Job, LaunchLog, Launches, Problem, ProblemKind, Slot, Stream, Trace};

/// A capture's markers, ready to be read any number of times.
pub struct MarkerStream<'a> {
    trace: &'a Trace,
    launch_log: &'a LaunchLog,
    funcmaps: &'a Funcmaps,
    pub kernels: MarkedKernels,
}

impl<'a> MarkerStream<'a> {
    pub fn new(trace: &'a Trace, launches: &'a Launches) -> Self {
        let Launches { launch_log, funcmaps, .. } = launches;
        let kernels = MarkedKernels::new(KernelResolver {
            code: &trace.code,
            launch_log,
            funcmaps,
            generation: trace.generation.or_else(|| trace.code.target.as_ref()?.generation()),
            executed: &|kernel| executed(trace, launch_log, kernel),
        });
        Self { trace, launch_log, funcmaps, kernels }
    }

    /// By how much [`Self::decode`] advances its job.
    pub fn bytes(&self) -> u64 {
        let passes = 1 + u64::from(self.kernels.are_packed());
        passes * self.trace.streams.size(Stream::Markers)
    }

    /// Feeds every shader engine to the sink. Gives the number of words that belonged to no wave.
    pub fn decode<'k>(&'k self, sink: &mut impl Sink<'k>, job: &Job, problems: &mut Vec<Problem>) -> u64 {
        if self.trace.has_markers() {
            problems.extend(self.shortcomings().map(|message| Problem::new(&self.trace.path, message)));
        }
        let mut stray_words = 0;
        for &se in &self.trace.marker_engines {
            let mut clocks = Clocks::default();
            if self.kernels.are_packed() {
                let mut nobody = ();
                let mut survey = Decoder::survey(se, self.launch_log, &self.kernels, &mut nobody);
                feed(&mut survey, self.trace, se, job, &mut Vec::new());
                clocks = survey.into_clocks();
            }
            let mut decoder = Decoder::new(se, self.launch_log, &self.kernels, clocks, sink);
            feed(&mut decoder, self.trace, se, job, problems);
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
        let unlaunched = self.launch_log.launches.is_empty().then(|| {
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

fn feed<'a>(
    decoder: &mut Decoder<'a, '_, impl Sink<'a>>,
    trace: &Trace,
    se: u32,
    job: &Job,
    problems: &mut Vec<Problem>,
) {
    let mut bad = Vec::new();
    trace.streams.read_markers(se, job, &mut |batch| {
        match batch {
            Ok(records) => decoder.feed(&records),
            Err(problem) if problem.kind == ProblemKind::Cancelled => return false,
            Err(problem) => {
                decoder.gap();
                bad.push(
                    problem
                        .with_consequence("Until then, the markers of the waves running at that point are cut short."),
                );
            }
        }
        !decoder.is_done()
    });
    problems.extend(Problem::first_few(bad));
}

/// The function in which a traced wave of this kernel id began.
fn executed<'a>(trace: &'a Trace, launch_log: &LaunchLog, kernel: u32) -> Option<&'a Function> {
    // One file decides. A few more allow for damage, and for waves of other CUs with equal times.
    const TRIES: usize = 4;
    let launches = launch_log.launches.iter().filter(|launch| launch.kernel == kernel);
    let begun: FxHashSet<_> = launches.map(|launch| (launch.slot, launch.begin)).collect();
    let times: FxHashSet<_> = begun.iter().map(|&(_, begin)| begin).collect();

    let likely = trace.waves.iter().filter(|wave| wave.span.is_none_or(|(begin, _)| times.contains(&begin)));
    likely.take(TRIES).find_map(|wave| {
        let header = trace.streams.wave_header(wave.id).ok()?;
        let simd = u8::try_from(wave.simd).ok()?;
        let slot = u8::try_from(wave.slot).ok()?;
        begun.get(&(Slot { se: wave.se, cu: header.cu, simd, slot }, header.begin))?;
        let mut steps = Vec::new();
        trace.streams.open_wave(wave.id, &Job::default()).ok()?.next_batch(&mut steps).ok()?;
        trace.code.function_of(steps.first()?.row)
    })
}
