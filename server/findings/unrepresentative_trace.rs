//! Traced waves that do not stand for their kernel.

use super::{Finding, Rule, Severity, Subject, Topic};
use crate::analysis::launch::unrepresentative::Unrepresentative;
use crate::kernel::evidence::Gap;
use crate::text::format::{count, grouped, mean};

pub(super) const RULE: Rule = Rule {
    name: "unrepresentative-trace",
    topic: Topic::Capture,
    find,
    gap: |profile, _| {
        let (evidence, duration) = (&profile.evidence, profile.costs.duration());
        let unlisted = duration.traced.is_none().then_some(Gap::NoWaveList);
        evidence.trace.or(evidence.timing).or(unlisted).or(duration.launched.is_none().then_some(Gap::NoLaunches))
    },
    has_fallen: None,
};

fn find(&Subject { code, profile, costs, .. }: &Subject<'_>) -> Vec<Finding> {
    let Some(sign) = profile.evidence.unrepresentative else { return Vec::new() };
    let finding = Finding::new(code, costs, costs.users_home(), move |_| message(sign));
    // Uneven waves can be what the author meant. The priority is above every share.
    vec![Finding { severity: Severity::warning_if(sign.hides_the_kernel()), priority: 2.0, ..finding }]
}

/// For a lens.
pub fn tag(sign: Unrepresentative) -> &'static str {
    match sign {
        Unrepresentative::Undisassembled { .. } => "not disassembled",
        Unrepresentative::NoWork { .. } => "traced waves did no work",
        _ => "unrepresentative waves",
    }
}

/// What was seen, as a sentence that begins with `waves`, such as `The traced waves`.
pub fn evidence(waves: &str, sign: Unrepresentative) -> String {
    match sign {
        Unrepresentative::Undisassembled { first, rows } => format!(
            "{waves} are followed only up to {:#x}: rocprofv3 could not disassemble {} of the kernel's code, and lists each as .long.",
            first.0,
            count(rows as u64, "word"),
        ),
        Unrepresentative::NoWork { executed, instructions, .. } => format!(
            "{waves} did no work: they ran {} of the kernel's {} instructions, and stored nothing to global memory.",
            grouped(executed as u64),
            grouped(instructions as u64),
        ),
        Unrepresentative::TwoPopulations { short, short_most, long, long_least } => format!(
            "{waves} are of two kinds, so their mean describes neither: {} lived at most {} cycles, and {} at least {}.",
            count(short as u64, "wave"),
            grouped(short_most.0),
            grouped(long as u64),
            grouped(long_least.0),
        ),
        Unrepresentative::UnlikeTheRest { traced, launched } => format!(
            "{waves} are unlike the rest: they lived {} cycles on average, and all launched waves {}.",
            mean(traced),
            mean(launched),
        ),
    }
}

/// The evidence and its consequence, with which a summary opens.
pub fn opening(sign: Unrepresentative) -> String {
    format!("{} Findings about cost are held back.", evidence("The traced waves", sign))
}

/// The same with the remedy, for the finding.
fn message(sign: Unrepresentative) -> String {
    let remedy = match sign {
        Unrepresentative::Undisassembled { .. } => {
            "The profiler's disassembler is probably older than the compiler. Capture with a newer ROCm, or build with the compiler of this one."
        }
        Unrepresentative::NoWork { others_ran_longer: Some(false), .. } => {
            "The other launched waves were about as short. Check the input, or trace another dispatch with --kernel-iteration-range."
        }
        Unrepresentative::NoWork { others_ran_longer: Some(true), .. } => {
            "Waves on other CUs ran longer: trace one of those with --att-target-cu."
        }
        Unrepresentative::NoWork { others_ran_longer: None, .. } => {
            "Trace another CU with --att-target-cu, or another dispatch with --kernel-iteration-range."
        }
        Unrepresentative::TwoPopulations { .. } => "Trace a launch in which all waves have work, if there is one.",
        Unrepresentative::UnlikeTheRest { .. } => {
            "Trace another CU with --att-target-cu, or more with --att-shader-engine-mask."
        }
    };
    format!("{} {remedy}", opening(sign))
}
