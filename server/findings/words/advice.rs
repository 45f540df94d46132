//! How to get what is missing. The commands that wavelens suggests are all here, and a test holds the manual to them.

use super::toolchain::Toolchain;
use crate::gpu::Target;

const TRACE: &str = "rocprofv3 --att -d traces -- ./app";
const CLANG_LINES: &str = "-gline-tables-only";
/// The second variable of each pair bypasses the compiler's cache, which may hold a build without lines.
const TRITON_LINES: &str = "TRITON_DISABLE_LINE_INFO=0 TRITON_ALWAYS_COMPILE=1";
const FLYDSL_LINES: &str = "FLYDSL_DEBUG_ENABLE_DEBUG_INFO=1 FLYDSL_RUNTIME_ENABLE_CACHE=0";
/// The interval is the default of AMD's rocprof-compute.
const HOST_TRAP: &str = "--pc-sampling-method host_trap --pc-sampling-unit time --pc-sampling-interval 512";
const STOCHASTIC: &str = "--pc-sampling-method stochastic --pc-sampling-unit cycles --pc-sampling-interval 65536";
const MARKER_BUILD: &str = "hipcc -O3 -gline-tables-only -DAMD_SQTT_MARKER_ENABLE=1 -I/opt/rocm/llvm/include \
                            -fpass-plugin=/opt/rocm/llvm/lib/libsqtt-marker.so";
pub const ADDRESSES: &str = "SQTT_TRACE_ADDRESSES=memory,lds hipcc -O3 -gline-tables-only \
                             -fpass-plugin=/opt/rocm/llvm/lib/libsqtt-marker.so …";

pub const PREREQUISITES: &str =
    "A thread trace needs ROCm 7 or later on Linux, and an MI200, MI300 or MI350, or a Radeon from gfx1030 on.";
pub const DECODER: &str = "Before ROCm 7.13 it is a separate download, from github.com/ROCm/rocprof-trace-decoder. \
                           Put it in ROCm's lib folder, or give rocprofv3 its folder with --att-library-path.";
pub const PLUGIN: &str =
    "It comes with ROCm from 10.2. Before that, build amd/sqtt-marker from github.com/ROCm/llvm-project.";
pub const ONE_SIMD: &str =
    "Radeon traces the waves of one SIMD only. If it gets none, choose another with --att-simd-select.";

/// For someone who has no capture yet.
pub fn capture() -> String {
    format!("Build with {CLANG_LINES}, then run: {TRACE} (ROCm 7 or later; wavelens doctor checks the set-up)")
}

pub fn trace() -> String {
    format!("Run: {TRACE}")
}

/// How each compiler is made to record lines.
pub fn line_switches() -> [String; 3] {
    [
        format!("HIP: build with {CLANG_LINES}"),
        format!("Triton: set {TRITON_LINES}"),
        format!("FlyDSL: set {FLYDSL_LINES}"),
    ]
}

pub fn line_info(toolchain: Toolchain) -> String {
    match toolchain {
        Toolchain::Clang => {
            format!(
                "Rebuild with {CLANG_LINES} at the usual optimisation level, clear any JIT cache, and capture again."
            )
        }
        Toolchain::Triton => format!("Capture again with {TRITON_LINES} in the environment."),
        Toolchain::FlyDsl => format!("Capture again with {FLYDSL_LINES} in the environment."),
        Toolchain::Python => format!("Capture again with lines. {}.", line_switches()[1..].join(". ")),
        Toolchain::Unknown => format!("Capture again with lines. {}.", line_switches().join(". ")),
    }
}

pub fn build_with_lines(toolchain: Toolchain) -> String {
    match toolchain {
        Toolchain::Clang => format!("Build with {CLANG_LINES}, which changes no instruction."),
        Toolchain::Triton => format!("Build again with {TRITON_LINES} in the environment."),
        _ => format!("Build again with lines. {}.", line_switches().join(". ")),
    }
}

pub fn markers(toolchain: Toolchain) -> String {
    if toolchain.may_take_plugin() {
        format!(
            "In HIP, build with AMD's marker plugin, which comes with ROCm 10.2 and later, and capture again: SQTT_INSTRUMENT_FUNCTIONS=20 {MARKER_BUILD} …"
        )
    } else {
        "Scopes come from AMD's marker plugin, which is for HIP builds.".to_owned()
    }
}

/// AMD has deprecated CSV output, but its default is a database, from which samples are not read.
/// Every GPU that can sample has `host_trap`. MI300 and MI350 have the more exact `stochastic` too.
pub fn sampling(target: Option<&Target>) -> String {
    let is_stochastic = target.is_some_and(|target| matches!(target.name(), "gfx942" | "gfx950"));
    let method = if is_stochastic { STOCHASTIC } else { HOST_TRAP };
    format!("rocprofv3 --pc-sampling-beta-enabled {method} --kernel-trace --output-format csv -d traces -- ./app")
}

pub const RECORD: &str = "To record addresses that follow data, capture this build too:";
pub const TARGET: &str = "name it with the target setting, or --target.";
pub const WORKGROUP: &str = "Copy the run's .att files too, or give it with --workgroup or the workgroups setting";
pub const SHAPE: &str = "Give it with --workgroup, the workgroups setting or the kernel's code action";
pub const NO_TIME: &str = "This is a build, which gives facts and no time.";
pub const WAVE_FILES: &str = "Waits are not charged to their loads: that needs the wave files (se*_sm*_sl*_wv*.json) of a thread trace's folder.";
pub const DISTORTED: &str = "This timing is distorted by address tracing. Capture a build without it as well.";
pub const LISTING: &str = "The instruction listing still shows where the cost is.";
pub const STALE: &str = "The traced binary was built from other text than this file or the capture's copy of it, so its lines get no numbers. Rebuild and capture again.";
pub const OTHER_NUMBERING: &str = "The match with this file is unverified, so its lines get no numbers: the capture \
    puts instructions on a docstring, comment or blank line. Its line numbers may be those of a .ttgir that overrode \
    the kernel. The instruction listing still shows where the cost is.";
pub const REWRITTEN: &str =
    "This file has been rewritten since the capture, so its lines get no numbers. Rebuild and capture again.";
pub const SHARED_CALLS: &str = "Several kernels here call functions, and a function's cost may count for the wrong one. \
                                Telling whose it is takes all of the capture's wave files.";
pub const UNDECODED: &str = "rocprofv3 found no instruction at their addresses, so they have no line or cause.";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_gives_the_same_commands() {
        let capturing = include_str!("../../../docs/capturing.md");
        for (page, commands) in [
            (capturing, &[CLANG_LINES, TRITON_LINES, FLYDSL_LINES, HOST_TRAP, STOCHASTIC][..]),
            (include_str!("../../../docs/markers.md"), &[MARKER_BUILD]),
            (include_str!("../../../docs/addresses.md"), &[ADDRESSES.trim_end_matches('…')]),
        ] {
            let words: Vec<&str> = page.split_whitespace().filter(|word| *word != "\\").collect();
            for command in commands {
                assert!(words.join(" ").contains(command), "{command}");
            }
        }
    }

    #[test]
    fn mi200_is_offered_only_the_sampling_that_it_has() {
        assert!(sampling(Target::parse("gfx90a").as_ref()).contains("host_trap"));
        assert!(sampling(Target::parse("gfx942").as_ref()).contains("stochastic"));
    }
}
