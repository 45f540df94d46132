//! The sentences of a verdict.

use super::{bytes, capitalised, issue_name};
use crate::analysis::addresses::model::{AccessGroup, AccessIssueKind, CostRule, Pattern, Permutation};
use crate::findings::accesses::Issue;
use crate::findings::words::advice;
use crate::gpu::{Direction, Grade, Lanes};
use crate::text::format::{count, grouped, mean};

/// A finding's message: one sentence that stands alone. `cured` is how many instructions the group's cure was
/// checked on, if the finding covers others too. `condition` follows the name of the issue.
pub fn message(group: &AccessGroup, kind: AccessIssueKind, cured: Option<usize>, condition: &str) -> String {
    let details = (Issue::of(kind).details)(group, cured);
    let mut doubts = Vec::new();
    if group.derivation.is_some() {
        doubts.push("derived");
    }
    match group.grade().filter(|_| matches!(kind, AccessIssueKind::BankConflict | AccessIssueKind::Uncoalesced)) {
        Some(Grade::Inferred) => doubts.push("by an inferred hardware rule"),
        Some(Grade::Disputed) => doubts.push("by a disputed hardware rule"),
        _ => {}
    }
    let doubts = if doubts.is_empty() { String::new() } else { format!(" ({})", doubts.join(", ")) };
    format!("{}{doubts}{condition}: {details}.", issue_name(group, kind))
}

/// For an access whose pattern no issue has described.
pub fn plain(group: &AccessGroup) -> String {
    let walk = capitalised(&walk(group));
    match &group.model.rule {
        CostRule::Permute { .. } => format!("{}.", capitalised(&permutation(group))),
        _ if group.totals.judged == 0 => format!("{walk}, {}.", in_all(group)),
        CostRule::Banks(_) if group.has(AccessIssueKind::Misaligned) => format!("{walk}."),
        CostRule::Banks(_) if group.is_sample() => {
            format!("{walk}: no bank is asked for two words at once in the sample, which does not rule out a conflict.")
        }
        CostRule::Banks(_) => format!("{walk}: no bank is asked for two words at once, {}.", in_all(group)),
        _ if !has_figures(group) => format!("{walk}: {}.", requests(group)),
        _ if is_relative(group) => format!("{walk}: {} {}, if the base is aligned.", requests(group), in_all(group)),
        _ => format!("{walk}: {} {}.", requests(group), in_all(group)),
    }
}

/// What follows the title in a verdict of one line.
pub fn gist(group: &AccessGroup) -> String {
    let mut parts = vec![match group.model.rule {
        CostRule::Permute { .. } => permutation(group),
        _ => shape(group),
    }];
    if is_sparse(group) {
        parts.push(activity(group));
    }
    let sample = if group.is_sample() { "a sample of the " } else { "" };
    let executions = executions(group);
    parts.push(match group.model.rule {
        CostRule::Traffic(_) if is_walked(group) && group.totals.judged > 0 => requests(group),
        CostRule::Traffic(_) if !has_figures(group) => requests(group),
        CostRule::Traffic(_) if group.totals.judged > 0 => format!("{} over {executions}", requests(group)),
        CostRule::Banks(_) if group.totals.extra > 0 => {
            format!("{} over {executions}", count(group.totals.extra, "extra cycle"))
        }
        _ => format!("in {sample}{executions}"),
    });
    parts.join(", ") + doubt(group)
}

pub fn doubt(group: &AccessGroup) -> &'static str {
    match group.grade() {
        Some(Grade::Inferred) => " (inferred rule)",
        Some(Grade::Disputed) => " (disputed rule)",
        _ => "",
    }
}

/// What keeps an access from being routine, after its `label`, in a few words.
pub fn shortfall(group: &AccessGroup, label: &str) -> String {
    let mut parts = vec![shape(group)];
    parts.retain(|shape| shape != label);
    if is_sparse(group) && group.pattern != Pattern::Single {
        parts.push(activity(group));
    }
    if group.totals.requests > group.totals.ideal {
        parts.push(requests(group));
    }
    parts.join(", ")
}

/// A few idle lanes at the edge of a grid are not worth a word.
pub fn is_sparse(group: &AccessGroup) -> bool {
    group.totals.mean_active() <= 0.75 * group.lanes() as f64
}

const NO_TARGET: &str =
    "The target is unknown, so there is no verdict. Keep the code object beside the capture, or set the target.";

fn needs_target(what_depends: &str) -> String {
    format!("{what_depends} on the GPU, which the capture does not name: {}", advice::TARGET)
}

pub fn notes(group: &AccessGroup) -> Vec<String> {
    let totals = &group.totals;
    let mut notes = Vec::new();
    let (_, usual) = totals.pattern();
    if usual * 10 < totals.executions * 9 {
        notes.push(format!("That is the most common pattern, seen {}.", among(usual, group)));
    }
    if is_sparse(group) && !group.has(AccessIssueKind::IdleLanes) && group.pattern != Pattern::Single {
        notes.push(format!("{}.", activity(group)));
    }
    if group.elected {
        notes.push("The address is uniform, so the compiler has one lane act for the wave.".to_owned());
    } else if totals.max_lanes_per_address > 1 && !group.has(AccessIssueKind::AtomicContention) {
        notes.push(format!("Up to {} lanes update one address, and take turns.", totals.max_lanes_per_address));
    }
    if group.combined > 1 {
        let reason = match group.derivation {
            Some(_) => "each lane's bytes lie side by side",
            None => "only tracing keeps them apart",
        };
        notes.push(format!("{} adjacent accesses are judged as one, since {reason}.", group.combined));
    }
    if group.half_recorded {
        notes.push("This is a wave64 build, of which the marker pass records lanes 0-31 only.".to_owned());
    }
    notes.extend(rule_note(group));
    notes
}

/// Why there is no verdict, or how sure its rule is.
pub fn rule_note(group: &AccessGroup) -> Option<String> {
    let totals = &group.totals;
    let target = group.target.as_ref().map_or("this GPU", |target| target.name());
    match (&group.model.rule, group.grade()) {
        (CostRule::UnknownTarget, _) if group.derivation.is_some() => Some(needs_target("The verdict depends")),
        _ if !has_figures(group) => Some(needs_target("The counts depend")),
        (CostRule::UnknownTarget, _) if group.target.is_none() => Some(NO_TARGET.to_owned()),
        (CostRule::UnknownTarget, _) => {
            Some(format!("The memory rules of {target} are unknown, so there is no verdict."))
        }
        (CostRule::UnknownWidth, _) => {
            Some("The width is unknown, so there is no verdict on banks or requests.".to_owned())
        }
        (CostRule::Traffic(_), None) => {
            Some("These flat addresses point into LDS or scratch, so there is no verdict.".to_owned())
        }
        (CostRule::Traffic(_), Some(Grade::Inferred)) => {
            Some(format!("The line size of {target} is inferred, not documented."))
        }
        (_, Some(Grade::Inferred)) => {
            Some(format!("The bank rule for this instruction on {target} is inferred, not measured."))
        }
        (_, Some(Grade::Disputed)) => {
            let rival = match totals.rival_degree {
                0 | 1 => "no conflict".to_owned(),
                degree if degree == totals.degree => "the same degree at another cost".to_owned(),
                degree => format!("a {degree}-way conflict"),
            };
            Some(format!("The rule for {target} is disputed: this takes 32 banks, and 64 would give {rival}."))
        }
        _ => None,
    }
}

pub fn is_walked(group: &AccessGroup) -> bool {
    group.derivation.as_ref().is_some_and(|derivation| derivation.is_walked)
}

fn executions(group: &AccessGroup) -> String {
    count(group.totals.executions, if is_walked(group) { "walked execution" } else { "execution" })
}

pub fn in_all(group: &AccessGroup) -> String {
    if is_walked(group) { "in an execution".to_owned() } else { format!("over {}{}", executions(group), copies(group)) }
}

pub fn among(some: u64, group: &AccessGroup) -> String {
    format!("in {} of {}{}", grouped(some), executions(group), copies(group))
}

fn copies(group: &AccessGroup) -> String {
    match group.copies {
        1 => String::new(),
        // Without lines, alike instructions need not come from one statement.
        copies if group.derivation.is_some() => {
            format!(" of {}", count(copies as u64, if group.combined > 1 { "access" } else { "instruction" }))
        }
        copies => format!(" (unrolled {copies}×)"),
    }
}

/// It is false when the possible GPUs agree on the verdict alone.
pub fn has_figures(group: &AccessGroup) -> bool {
    group.derivation.as_ref().is_none_or(|derivation| derivation.has_figures)
}

/// Whether the base is unknown, so that the costs are the least that any base gives.
pub fn is_relative(group: &AccessGroup) -> bool {
    group.derivation.as_ref().is_some_and(|derivation| !derivation.is_absolute)
}

pub fn signed(distance: i64) -> String {
    format!("{}{}", if distance < 0 { "-" } else { "" }, bytes(distance.unsigned_abs()))
}

fn is_dense(group: &AccessGroup, stride: i64) -> bool {
    group.model.width().map(u64::from) == Some(stride.unsigned_abs())
}

/// Whether inactive lanes lie between the active ones of the execution shown.
fn has_gaps(group: &AccessGroup) -> bool {
    let active: Vec<usize> = group.executions[0].lanes.active().map(|(lane, _)| lane).collect();
    active.windows(2).any(|pair| pair[1] > pair[0] + 1)
}

/// The pattern in a word or three.
pub fn shape(group: &AccessGroup) -> String {
    match group.pattern {
        Pattern::Single => "one lane".to_owned(),
        Pattern::Broadcast => "one address".to_owned(),
        Pattern::Contiguous { .. } if has_gaps(group) => "in order, with gaps".to_owned(),
        Pattern::Contiguous { .. } => "contiguous".to_owned(),
        Pattern::Rows { lanes, stride, pitch: 0 } => {
            format!("stride {}, repeating every {lanes} lanes", signed(stride))
        }
        Pattern::Rows { lanes, stride: 0, pitch } => format!("{lanes} lanes an address, {} apart", signed(pitch)),
        Pattern::Rows { lanes, stride, pitch } if is_dense(group, stride) => {
            format!("rows of {lanes} lanes, {} apart", signed(pitch))
        }
        Pattern::Strided { stride } | Pattern::Rows { stride, .. } => format!("stride {}", signed(stride)),
        Pattern::Scattered => "scattered".to_owned(),
    }
}

/// The pattern as a clause.
pub fn walk(group: &AccessGroup) -> String {
    // A step past a whole cache line is a matrix row, and a shorter one a struct.
    const LINE: u64 = 128;
    let step = |stride: i64| match group.model.width().map(u64::from) {
        _ if stride.unsigned_abs() >= LINE => format!("lanes walk down a column (stride {})", signed(stride)),
        Some(width) if width < stride.unsigned_abs() => {
            format!(
                "lanes take {} and skip {} (stride {})",
                bytes(width),
                bytes(stride.unsigned_abs() - width),
                signed(stride)
            )
        }
        _ => format!("lanes step by {}", signed(stride)),
    };
    match group.pattern {
        Pattern::Single => "one lane is active".to_owned(),
        Pattern::Broadcast => "all lanes share one address".to_owned(),
        Pattern::Contiguous { stride: ..0 } => "lanes are contiguous, walking backward".to_owned(),
        Pattern::Contiguous { .. } if has_gaps(group) => {
            "lanes are in order, but the inactive ones leave gaps".to_owned()
        }
        Pattern::Contiguous { .. } => "lanes are contiguous".to_owned(),
        Pattern::Strided { stride } => step(stride),
        Pattern::Rows { lanes, stride, pitch: 0 } => format!("{}, repeating every {lanes} lanes", step(stride)),
        Pattern::Rows { lanes, stride: 0, pitch } => {
            format!("each run of {lanes} lanes shares an address, {} from the last", signed(pitch))
        }
        Pattern::Rows { lanes, stride, pitch } if is_dense(group, stride) => {
            format!("lanes walk along rows, {lanes} to a row, and the rows are {} apart", signed(pitch))
        }
        Pattern::Rows { lanes, stride, pitch } => {
            format!("{}, and start again every {lanes} lanes, shifted by {}", step(stride), signed(pitch))
        }
        Pattern::Scattered => {
            let addresses = || group.executions[0].lanes.active().map(|(_, address)| address);
            let spread = addresses().max().unwrap_or(0) - addresses().min().unwrap_or(0);
            format!("lanes are scattered over {}", bytes(spread.saturating_add(group.model.extent().into())))
        }
    }
}

/// `48 requests against an ideal 12`.
pub fn requests(group: &AccessGroup) -> String {
    let lines = matches!(group.model.rule, CostRule::Traffic(rule) if rule.counts_lines);
    // A walk's sums say nothing of a run, so a build gives the mean of one execution.
    let each = |sum: u64| if is_walked(group) { sum.div_ceil(group.totals.executions.max(1)) } else { sum };
    let (made, ideal) = (each(group.totals.requests), grouped(each(group.totals.ideal)));
    let made = count(made, if lines { "cache line" } else { "request" });
    if !has_figures(group) {
        let amount = match group.totals.verdict() {
            (_, _, true) => "over twice the ideal",
            (_, true, _) => "up to twice the ideal",
            _ => "the ideal",
        };
        format!("{amount} number of requests")
    } else if group.totals.requests == group.totals.ideal {
        format!("{made} (ideal)")
    } else if is_relative(group) && group.totals.is_uncoalesced() {
        format!("at least {made} against an ideal {ideal}")
    } else {
        format!("{made} against an ideal {ideal}")
    }
}

pub fn activity(group: &AccessGroup) -> String {
    let on_average = if group.totals.active == u64::from(group.totals.most_active) * group.totals.executions {
        ""
    } else {
        " on average"
    };
    let active = mean(group.totals.mean_active());
    format!("{active} of {} lanes {} active{on_average}", group.lanes(), if active == "1" { "is" } else { "are" })
}

pub fn permutation(group: &AccessGroup) -> String {
    let verb = if group.kind().direction == Direction::Load { "reads" } else { "writes to" };
    let describe = |lanes: &Lanes| {
        Some(match Permutation::of(group, lanes)? {
            Permutation::Broadcast(other) => format!("every lane {verb} lane {other}"),
            Permutation::Xor(0) => format!("every lane {verb} itself"),
            Permutation::Xor(mask) => format!("lane n {verb} lane n ^ {mask}"),
            Permutation::Rotation(by) => {
                let size = lanes.count();
                let offset = if 2 * by > size { format!("- {}", size - by) } else { format!("+ {by}") };
                format!("lane n {verb} lane n {offset}, wrapping at {size}")
            }
        })
    };
    let first = describe(&group.executions[0].lanes);
    let varies = group.executions.iter().any(|execution| describe(&execution.lanes) != first);
    match first {
        Some(rule) if varies => format!("{rule} in the execution shown, and others differ"),
        Some(rule) => rule,
        None => format!("each lane {verb} a lane of its own choosing"),
    }
}
