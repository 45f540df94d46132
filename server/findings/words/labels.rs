//! The names of causes, kernels, captures and amounts, so that every view uses the same.

use std::path::Path;
use std::time::SystemTime;

use crate::analysis::lines::cause::{Cause, Split};
use crate::analysis::lines::timing::WaitDistance;
use crate::gpu::Cycles;
use crate::kernel::capture::KernelCapture;
use crate::kernel::profile::KernelProfile;
use crate::select::{CaptureSummary, Telling};
use crate::source::LiveLine;
use crate::text::format::{clip, compact, count, mean, percent, short_name};
use crate::trace::Unit;

pub fn cause(cause: Cause) -> &'static str {
    if cause == Cause::Matrix { "matrix issue" } else { cause.key() }
}

/// What a wave is doing meanwhile.
pub fn activity(cause: Cause) -> &'static str {
    match cause {
        Cause::Vector => "vector arithmetic",
        Cause::Matrix => "issuing matrix instructions",
        Cause::Scalar => "scalar instructions",
        Cause::Global => "issuing global accesses",
        Cause::Scratch => "scratch access",
        Cause::Lds => "issuing LDS accesses",
        Cause::Barrier => "waiting at a barrier",
        Cause::LoadWait => "waiting for global loads",
        Cause::StoreWait => "waiting for global stores",
        Cause::AtomicWait => "waiting for global atomics",
        Cause::ScratchWait => "waiting for scratch memory",
        Cause::LdsWait => "waiting for LDS",
        Cause::ScalarWait => "waiting for scalar loads",
        Cause::OtherWait => "waiting on a counter",
        Cause::Idle => "idle time between instructions",
        Cause::WaveStart => "the wave's start, before its first instruction",
        Cause::WaveEnd => "the wave's end",
        Cause::Sleep => "sleeping",
        Cause::Other => "instructions of no known class",
        Cause::Instrumentation => "instrumentation",
    }
}

/// The operation that a wait of this kind is for.
pub fn operation(wait: Cause) -> &'static str {
    match wait {
        Cause::StoreWait => "global store",
        Cause::LdsWait => "LDS access",
        Cause::ScalarWait => "scalar load",
        Cause::AtomicWait => "global atomic",
        Cause::ScratchWait => "scratch access",
        Cause::LoadWait => "global load",
        _ => "operation",
    }
}

/// The share of the kernel that is spent elsewhere, in waits for some operation.
pub fn waiting_for_it(share: f64) -> String {
    format!("{} waiting for it", percent(share))
}

/// How far a wait lies from its operation.
pub fn distance(distance: WaitDistance) -> String {
    match distance {
        WaitDistance { instructions: 0, .. } => "right after it".to_owned(),
        WaitDistance { instructions, is_mean: false } => format!("{} later", count(instructions, "instruction")),
        WaitDistance { instructions, is_mean: true } => {
            format!("on average {} later", count(instructions, "instruction"))
        }
    }
}

/// `LDS wait 45%, barrier 20%`.
pub fn split(split: &Split, whole: Cycles, most: usize) -> String {
    let ranked = split.ranked().into_iter().take(most).filter(|(_, cost)| cost.share_of(whole) >= 0.015);
    ranked
        .map(|(kind, cost)| format!("{} {}", cause(kind), percent(cost.share_of(whole))))
        .collect::<Vec<_>>()
        .join(", ")
}

/// `1,402 cycles per wave`, or `12 samples`.
pub fn amount(capture: &KernelCapture, cost: Cycles) -> String {
    match capture.summary.unit {
        Unit::Cycles => format!("{} cycles per wave", mean(capture.kernel().per_wave(cost))),
        Unit::Samples => count(cost.0, "sample"),
    }
}

/// `44% 1.4k cyc`.
pub fn figure(capture: &KernelCapture, cost: Cycles) -> String {
    format!("{} {}", percent(capture.kernel().share(cost)), short_amount(capture, cost))
}

/// Says what [`figure`] means.
pub fn figure_meaning(profile: &KernelProfile, cost: Cycles) -> String {
    let capture = &profile.costs;
    format!("{} of the cost of {}: {}.", percent(capture.kernel().share(cost)), kernel(profile), amount(capture, cost))
}

/// `1.4k cyc`.
pub fn short_amount(capture: &KernelCapture, cost: Cycles) -> String {
    let unit = match capture.summary.unit {
        Unit::Cycles => "cyc",
        Unit::Samples if cost.0 == 1 => "sample",
        Unit::Samples => "samples",
    };
    format!("{} {unit}", compact(capture.kernel().per_wave(cost)))
}

/// From 0 to 4.
pub fn heat(share: f64) -> u8 {
    [0.02, 0.05, 0.1, 0.2].into_iter().filter(|&least| share >= least).count() as u8
}

/// Eight cells stand for the whole kernel.
pub fn bar(share: f64) -> String {
    let eighths = ((share * 64.0).round() as usize).clamp(1, 64);
    let part = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8];
    "█".repeat(eighths / 8) + part
}

pub fn kernel(profile: &KernelProfile) -> String {
    let variant = profile.variant.map(|(variant, _)| format!(" #{variant}")).unwrap_or_default();
    let qualifier =
        profile.qualifier.as_ref().map(|qualifier| format!(" ({})", clip(qualifier, 40))).unwrap_or_default();
    kernel_name(&profile.costs.kernel().name, profile.telling_arguments.as_ref()) + &variant + &qualifier
}

/// Where template arguments are too long to show, those that tell it from its siblings stand for them. An overload has its parameters.
pub fn kernel_name(name: &str, telling: Option<&Telling>) -> String {
    let short = short_name(name);
    let name = match short.strip_suffix("<…>").zip(telling.and_then(|it| it.arguments.as_deref())) {
        Some((template, arguments)) => format!("{template}<…, {}>", clip(arguments, 48)),
        None => short,
    };
    match telling.and_then(|it| it.parameters.as_deref()) {
        Some(parameters) => format!("{name}({})", clip(parameters, 56)),
        None => name,
    }
}

fn last_component(path: &Path) -> String {
    clip(&path.file_name().unwrap_or(path.as_os_str()).to_string_lossy(), 80)
}

/// `transpose.hip:39`.
pub fn line(at: &LiveLine) -> String {
    format!("{}:{}", last_component(&at.path), at.line)
}

pub fn run(summary: &CaptureSummary) -> String {
    last_component(&summary.run.folder)
}

/// `timing/ui_output_agent_1_dispatch_2`.
pub fn capture(summary: &CaptureSummary) -> String {
    let folder = summary.path.parent().map(last_component).unwrap_or_default();
    format!("{folder}/{}", last_component(&summary.path))
}

pub fn seconds(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).map_or(0, |since| since.as_secs())
}
