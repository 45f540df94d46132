//! Most of a kernel's cost has no source line.

use super::words::{Words, advice, toolchain::Toolchain};
use super::{Finding, Rule, Subject, Topic};
use crate::kernel::capture::KernelCapture;
use crate::text::format::percent;

pub(super) const RULE: Rule = Rule {
    name: "no-line-info",
    topic: Topic::Capture,
    find,
    gap: |profile, _| profile.evidence.instructions,
    has_fallen: None,
};

/// The share of the cost that has a line, if it is too little.
pub fn too_few_lines(costs: &KernelCapture) -> Option<f64> {
    Some(costs.placement.mapped_share(costs.kernel())).filter(|&mapped| mapped < 0.5)
}

fn find(subject: &Subject<'_>) -> Vec<Finding> {
    let Some(mapped) = too_few_lines(subject.costs) else { return Vec::new() };
    let finding = Finding::new(subject.code, subject.costs, None, move |Words { kernel, finding, .. }| {
        let lack = match mapped {
            0.01.. => format!("Only {} of the cost of {kernel} has a source line.", percent(mapped)),
            0.0 => format!("There are no source lines for {kernel}."),
            _ => format!("Less than 1% of the cost of {kernel} has a source line."),
        };
        format!("{lack} {} {}", advice::line_info(Toolchain::of(&finding.capture)), advice::LISTING)
    });
    vec![Finding { priority: 1.0, ..finding }]
}
