//! The words for what a gate could not check: the cause, then the remedy.

use crate::kernel::compare::speed::Doubt;
use crate::kernel::evidence::Gap;

pub fn gap(gap: Gap) -> &'static str {
    match gap {
        Gap::NoInstructions => "no instruction was traced. Trace another CU with --att-target-cu",
        Gap::Distorted => "the only timing is of a build with address tracing. Capture a build without it as well",
        Gap::Unrepresentative => "its trace does not stand for it. Its unrepresentative-trace finding has the remedy",
        Gap::CutShort => "its trace is partial. Raise --att-buffer-size",
        Gap::DamagedFiles => "some of its capture's files could not be used. Copy them again",
        Gap::Sampled => "that takes a thread trace, and these are PC samples. Capture with rocprofv3 --att",
        Gap::NoLaunches => "the capture lacks its launches. Copy its occupancy.json too",
        Gap::NoWaveList => "the capture does not list its waves. Copy its whole folder",
        Gap::NoWaveFiles => "the capture has no wave files. Copy its whole folder",
        Gap::NoLines => "most of its cost has no source line. wavelens doctor says how to get lines",
        Gap::CoarseLines => "its line information is too coarse",
        Gap::UnknownLanes => {
            "the lane addresses or the GPU's rules are not known for every access. wavelens doctor says what is missing"
        }
        Gap::PartlyReplayed => "its waves ran too long to derive all their addresses. Trace a smaller problem",
        Gap::SomeExecutions => "only some executions were replayed. Keep every wave file, and trace a smaller problem",
        Gap::NoCodeObject => "its code object, which counts the spills, is missing. Copy the whole run",
        Gap::NoMarkers => "the capture has no markers. wavelens doctor says how to build with them",
        Gap::NoSourceNamed => "the capture names no source file. wavelens doctor says how to get lines",
        Gap::SourceNotFound => "a source file was not found. Say where it is with --source-root",
        Gap::SourceUnverified => "the capture has no copy or checksum of a source file. Copy the whole run",
    }
}

pub fn doubt(doubt: Doubt) -> &'static str {
    match doubt {
        Doubt::NoWork => "waves that did no work say nothing of the kernel's speed",
        Doubt::UnlikeWaves => "the traced waves are not alike, and a duration needs occupancy.json in both captures",
        Doubt::WaveCounts => {
            "the wave counts differ, and a duration needs occupancy.json or filenames.json in both captures"
        }
        Doubt::Incomparable => "one of the captures has no instructions",
        Doubt::CutShort => "a trace is partial, so its kernel may have run longer. Raise --att-buffer-size",
        Doubt::DamagedFiles => "some of a capture's files could not be used. Copy them again",
        Doubt::Instrumentation => "the builds differ in instrumentation",
        Doubt::Target => "the runs are from different kinds of GPU",
    }
}
