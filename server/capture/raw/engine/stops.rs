//! Says why waves could not be followed to their ends.

use std::collections::BTreeSet;
use std::mem::discriminant;
use std::path::Path;

use super::StoredWave;
use super::listing::Place;
use super::stitch::Stop;
use crate::text::format::count;
use crate::trace::{Problem, limits};

/// One for each cause. A cut file and lost packets need none, since the `partial-trace` finding tells of them.
pub fn problems(capture: &Path, waves: &[StoredWave]) -> Vec<Problem> {
    let explained = |wave: &&StoredWave| wave.follows_loss && matches!(wave.stop, Some(Stop::Misfit(_)));
    let mut stops: Vec<&Stop> =
        waves.iter().filter(|wave| !explained(wave)).filter_map(|wave| wave.stop.as_ref()).collect();
    stops.sort();
    let mut problems = BTreeSet::new();
    let is_alike =
        |a: &&Stop, b: &&Stop| a == b || (discriminant(*a) == discriminant(*b) && !matches!(a, Stop::NoCode(_)));
    for alike in stops.chunk_by(is_alike) {
        let some = format!("{} of {}", alike.len(), count(waves.len() as u64, "traced wave"));
        match alike[0] {
            Stop::Cut => false,
            Stop::NoCode(problem) => problems.insert(problem.clone().with_consequence(&cause(alike[0], &some))),
            stop => problems.insert(Problem::new(capture, cause(stop, &some))),
        };
    }
    Problem::first_few(problems.into_iter().collect())
}

/// `some` names the waves.
pub fn cause(stop: &Stop, some: &str) -> String {
    match stop {
        Stop::Cut | Stop::NoCode(_) => format!("Until then, {some} cannot be followed."),
        Stop::Misfit(place) => format!(
            "The trace does not fit the code: {some} ran something else by {}, and what may be wrong is left out. \
                 The code is probably another build's, or the file is damaged. Copy this run's code objects and .att \
                 files again, and give each run its own folder.",
            name(*place)
        ),
        Stop::UnknownStart(Some(place)) => format!(
            "There is no instruction at {}, the start of {some}. The code is probably another build's. Copy this \
                 run's code objects, and give each run its own folder.",
            name(*place)
        ),
        Stop::UnknownStart(None) => format!(
            "The trace does not say which code object holds the start of {some}. Tell the tracer of each code \
                 object as it is loaded, as rocprofv3 does, or keep only the traced one beside the trace."
        ),
        Stop::LeftCode(place) => format!(
            "The path of {some} leaves the known code at {}, and is followed no further. Copy all of the run's \
                 code objects.",
            name(*place)
        ),
        Stop::UnknownInstruction(place) => format!(
            "The instruction at {} is not known, so the path of {some} is followed no further. Use a disassembler \
                 that is as new as the compiler.",
            name(*place)
        ),
        Stop::Suspended => format!(
            "A trap or a context save interrupted {some}, and wavelens follows no wave past one. Trace again \
                 while nothing else uses the GPU, or decode the files with AMD's tools."
        ),
        Stop::TooLong => {
            format!("The limit of {} cycles in a wave ends {some}. Trace a smaller launch.", limits::WAVE_CYCLES)
        }
    }
}

fn name((codeobj, address): Place) -> String {
    format!("{:#x} in code object {codeobj}", address.0)
}
