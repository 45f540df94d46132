//! How to get what is missing.

pub const CAPTURE: &str = "Build with -gline-tables-only, then run: rocprofv3 --att -d traces -- ./app";
pub const LINE_INFO: &str =
    "Rebuild with -gline-tables-only at the usual optimisation level, clear any JIT cache, and capture again.";
pub const MARKERS: &str = "Build with AMD's SQTT pass and capture again: SQTT_INSTRUMENT_FUNCTIONS=20 hipcc -gline-tables-only -O3 \
                           -DAMD_SQTT_MARKER_ENABLE=1 -fpass-plugin=libsqtt-marker.so …";
pub const RECORD: &str = "To record addresses that follow data, capture this build too:";
pub const ADDRESSES: &str =
    "SQTT_TRACE_ADDRESSES=memory,lds hipcc -O3 -gline-tables-only -fpass-plugin=libsqtt-marker.so …";
pub const TARGET: &str = "name it with the target setting, or --target.";
pub const WORKGROUP: &str =
    "To record it, add --kernel-trace --output-format csv to rocprofv3, and copy its whole output folder";
pub const SAMPLING: &str = "rocprofv3 --pc-sampling-beta-enabled --pc-sampling-method stochastic --pc-sampling-unit cycles \
                            --pc-sampling-interval 65536 --output-format csv -d traces -- ./app";
pub const WAVE_FILES: &str = "Waits are not charged to their loads: that needs the wave files (se*_sm*_sl*_wv*.json) of a thread trace's folder.";
pub const DISTORTED: &str = "This timing is distorted by address tracing. Capture a build without it as well.";
pub const LISTING: &str = "The instruction listing still shows where the cost is.";
pub const STALE: &str = "The traced binary was built from other text than this file or the capture's copy of it, so its lines get no numbers. Rebuild and capture again.";
pub const REWRITTEN: &str =
    "This file has been rewritten since the capture, so its lines get no numbers. Rebuild and capture again.";
pub const SHARED_CALLS: &str = "Several kernels in this capture call functions, and a shared function's cost all counts for the \
                                first. Capture them apart to compare them.";

pub const UNDECODED: &str = "rocprofv3 found no instruction at their addresses, so they have no line or cause.";
