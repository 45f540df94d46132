//! Raw thread traces: the `.att` files that rocprofv3 leaves beside a capture, one for each shader engine.
//!
//! A file is a stream of tokens with no index, length or end mark, so it is read from its start. `tokens` reads them,
//! and times each wave's records: when it issued what kind of instruction. `engine` walks the code to tell which
//! instruction that was, and `store` keeps the result for `streams` to read.
//!
//! `outline` and `launch` read only as far as the register writes that set up a dispatch.

mod decode;
mod decoded;
mod engine;
pub(crate) mod files;
mod launch;
pub(super) mod object_code;
mod objects;
pub(super) mod outline;
mod store;
pub(super) mod streams;
mod tokens;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use rustc_hash::FxHashMap;

pub use self::decode::Decoder;
pub use self::decoded::Decoded;
pub use self::engine::listing::Listed;
pub use self::engine::record::{Kind, Record};
use self::tokens::event::Fault;
use super::file;
use crate::gpu::Time;
use crate::trace::{LaunchLog, Problem, RawDispatch, Trace, limits};

fn refusal(path: &Path, fault: &Fault) -> Problem {
    match fault {
        Fault::Io(error) => Problem::io(path, error),
        Fault::Empty => Problem::unfinished(path),
        Fault::UnknownHeader => Problem::garbled(path, "it does not start as a raw thread trace of gfx9 to gfx12 does"),
        Fault::Gfx1250 => Problem::new(
            path,
            "This raw trace is from gfx1250, whose tokens wavelens cannot read. Decode it with AMD's tools, and open \
             the folder that they write.",
        ),
        Fault::Garbled => Problem::garbled(path, "it holds an impossible token"),
        Fault::TooManyLaunches => Problem::too_large(path, "waves", limits::LAUNCHES as u64),
    }
}

/// The distinct dispatches in a capture's files, which are given with their shader engines. A file that is empty,
/// cut or of an unknown kind gives none, and that is no problem: the launch has other sources.
pub fn dispatches(files: &[(u32, PathBuf)], trace: &Trace, launch_log: &LaunchLog) -> Vec<RawDispatch> {
    let read = |(se, path): &(u32, PathBuf)| {
        let (input, _) = file::open(path, u64::MAX).ok()?;
        launch::read(input, waves_to_read(launch_log, *se)).filter(|found| !found.is_empty())
    };
    // A small dispatch can miss an engine, so every engine with traced waves is asked.
    let traced: BTreeSet<u32> = trace.waves.iter().map(|wave| wave.se).collect();
    let (own, others): (Vec<_>, Vec<_>) = files.iter().partition(|(se, _)| traced.contains(se));
    let mut found: BTreeSet<_> = own.into_iter().filter_map(read).flatten().collect();
    if found.is_empty() {
        found = others.into_iter().find_map(read).unwrap_or_default();
    }
    found.iter().map(|registers| registers.interpret(trace)).collect()
}

/// How many of an engine's waves must be seen to start, so that no dispatch is missed. A wave can be the first of a
/// dispatch if it follows a dispatch event, or if no other of its kernel is running. `None` means all.
fn waves_to_read(launch_log: &LaunchLog, se: u32) -> Option<usize> {
    let events = launch_log.dispatches.iter().filter(|dispatch| dispatch.se == se);
    let mut last_event = events.map(|dispatch| dispatch.time).max();
    let mut busy_until: FxHashMap<u32, Time> = FxHashMap::default();
    let mut needed = None;
    for (index, launch) in launch_log.launches.iter().filter(|launch| launch.slot.se == se).enumerate() {
        let until = busy_until.entry(launch.kernel).or_insert(Time::MIN);
        if last_event.take_if(|time| *time <= launch.begin).is_some() || *until <= launch.begin {
            needed = Some(index + 1);
        }
        *until = launch.end.unwrap_or(launch.begin).max(*until);
    }
    needed
}

#[cfg(test)]
mod tests;
