//! Raw thread traces: the `.att` files that rocprofv3 leaves beside a capture, one for each shader engine.
//!
//! A file is a stream of tokens with no index, length or end mark, so it is read from its start. `gfx9` and `rdna`
//! cut it into tokens, and `launch` follows the register writes that set up each dispatch.

mod bits;
mod event;
mod gfx9;
mod launch;
mod objects;
mod rdna;
mod stream;

use std::collections::BTreeSet;
use std::path::PathBuf;

use rustc_hash::FxHashMap;

use super::file;
use crate::gpu::Time;
use crate::trace::{LaunchLog, RawDispatch, Trace};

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
