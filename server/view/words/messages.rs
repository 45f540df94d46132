//! What each kind of finding says.

use super::lanes::derived::Derived;
use super::toolchain::Toolchain;
use super::{advice, labels, lanes, places};
use crate::analysis::addresses::model::AccessIssueKind;
use crate::analysis::lines::first_use::first_use;
use crate::analysis::markers::decode::Damage;
use crate::findings::{Finding, FindingKind, Losses, Weight};
use crate::kernel::capture::KernelCapture;
use crate::kernel::profile::KernelProfile;
use crate::text::format::{VISIBLE_SHARE, clip, count, grouped, percent, short_name};
use crate::trace::RowIndex;
use crate::view::{View, accesses};

pub fn message(view: View<'_>, profile: &KernelProfile, capture: &KernelCapture, finding: &Finding) -> String {
    // "24% of kernels" would read as a count of kernels.
    let name = if profile.is_unnamed() { "the " } else { "" }.to_owned() + &labels::kernel(profile);
    let kernel = capture.kernel();
    match &finding.kind {
        FindingKind::HotLine { cost, cause, unavoidable } => {
            let share = percent(kernel.share(*cost));
            let amount = labels::amount(capture, *cost);
            let message = format!("{share} of {name} is spent here ({amount}), mostly {}.", labels::activity(*cause));
            // The hint beside the finding shows the line's total.
            let total = finding
                .place
                .as_ref()
                .and_then(|place| capture.placement.lines.get(place))
                .map_or(*cost, |line| line.total);
            let total_share = percent(kernel.share(total));
            if total_share == share {
                message
            } else if *unavoidable >= total - *cost - *unavoidable {
                format!("{message} The line's {total_share} also counts the wave's start or end.")
            } else {
                format!("{message} The line's {total_share} also counts inlined code that is listed under other lines.")
            }
        }
        FindingKind::MemoryWait { share, hidden, distance, cause, operations, wait } => {
            let subject = match finding.row.filter(|_| finding.place.is_none()) {
                Some(row) => instructions_from(profile, row, *operations),
                None if *operations > 1 => {
                    format!("this line's {}", count(*operations as u64, labels::operation(*cause)))
                }
                None => format!("this {}", labels::operation(*cause)),
            };
            let at = places::name(view, profile, *wait);
            let first_use = finding.row.and_then(|row| first_use(capture.code(), row, *wait));
            let first_use = first_use
                .filter(|&row| places::line(profile, row).is_some())
                .map(|row| places::name(view, profile, row));
            let first_use =
                first_use.filter(|place| *place != at).map(|place| format!(", ahead of its first use at {place}"));
            format!(
                "Waiting for {subject} takes {} of {name} (inferred). The wait comes {}, at {at}{}.{}",
                percent(*share),
                labels::distance(*distance),
                first_use.unwrap_or_default(),
                hidden_part(*hidden)
            )
        }
        FindingKind::BarrierWait { share, hidden, barrier, instructions } => {
            let subject = match finding.row.filter(|_| finding.place.is_none()) {
                Some(row) => instructions_from(profile, row, *instructions),
                None => "this line".to_owned(),
            };
            format!(
                "The last wave to reach the barrier at {} is held up by {subject}. The others' waiting for that takes {} of {name} (inferred).{}",
                places::name(view, profile, *barrier),
                percent(*share),
                hidden_part(*hidden)
            )
        }
        FindingKind::DerivedAccess { kind, access, instructions, first, cured, share } => {
            let Some(kernel) = capture.derived() else { return String::new() };
            let access = &kernel.merged[*access];
            let Some(flaw) = access.flaw(capture.code(), *kind) else { return String::new() };
            let subject = match instructions {
                1 => instructions_from(profile, access.rows[0], 1),
                _ => format!(
                    "{} from {} on",
                    count(*instructions as u64, "instruction"),
                    places::address(profile, *first)
                ),
            };
            let weight = match kind {
                AccessIssueKind::BankConflict if flaw.group.is_some() => {
                    let verb = if flaw.premises.is_empty() { "are" } else { "are then" };
                    format!("The extra cycles of {subject} {verb} {} of the CU's time.", percent(*share))
                }
                _ => format!("With the waiting caused, {} of {name} goes to {subject}.", percent(*share)),
            };
            let cured = (cured < instructions).then_some(*cured);
            let derived = Derived { access, kernel, code: capture.code() };
            format!("{} {weight}", derived.message(&flaw, cured, &accesses::line_namer(view, profile)))
        }
        FindingKind::Access { kind, group, share, .. } => {
            let group = capture.recorded().map(|accesses| &accesses.groups[*group]);
            let weight = share.map(|Weight { own, caused, .. }| {
                let more = if caused >= VISIBLE_SHARE {
                    format!(", and causes {} more in waits", percent(caused))
                } else {
                    String::new()
                };
                format!(" The line is {} of {name}{more}.", percent(own))
            });
            group.map(|group| lanes::message(group, *kind, None)).unwrap_or_default() + &weight.unwrap_or_default()
        }
        FindingKind::RegisterSpill { instructions, vgprs, sgprs } => {
            let at = match finding.row.filter(|_| finding.place.is_none()) {
                Some(row) => format!("from {} on", places::address(profile, row)),
                None => "here".to_owned(),
            };
            format!(
                "{} {at}: {name} spills {} and {}. {}",
                count(*instructions as u64, "scratch instruction"),
                count((*vgprs).into(), "VGPR"),
                count((*sgprs).into(), "SGPR"),
                advice::spills(Toolchain::of(capture)),
            )
        }
        FindingKind::CoarseLineInfo { instructions, of, cost } => format!(
            "Line information is coarse: {} of {name}'s {} instructions, and {} of its cost, share one line. {}",
            grouped(*instructions as u64),
            grouped(*of as u64),
            percent(kernel.share(*cost)),
            advice::LISTING,
        ),
        FindingKind::NoLineInfo { mapped } => {
            let lack = if *mapped >= 0.01 {
                format!("Only {} of the cost of {name} has a source line.", percent(*mapped))
            } else if *mapped > 0.0 {
                format!("Less than 1% of the cost of {name} has a source line.")
            } else {
                format!("There are no source lines for {name}.")
            };
            format!("{lack} {} {}", advice::line_info(Toolchain::of(capture)), advice::LISTING)
        }
        FindingKind::UnbalancedScope { name, unclosed, entries } => format!(
            "The scope \"{}\" was left open in {} of {}, as by an early return. Those count until their wave's end.",
            short_name(name),
            grouped(*unclosed),
            count(*entries, "entry"),
        ),
        FindingKind::PartialTrace(losses) => {
            let of_calls = Damage { unmatched_exits: 0, unknown_ids: 0, over_limit: 0, ..losses.markers };
            let remedy = match (Losses { markers: of_calls, ..*losses }).any() {
                true => "Raise --att-buffer-size, or trace a smaller launch, before comparing it.",
                false => "Check that the marker calls are balanced, and that the code object is this run's.",
            };
            format!("The trace of {name} is partial: {}. {remedy}", signs(losses).join(", "))
        }
        FindingKind::UnrepresentativeTrace(sign) => super::unrepresentative::message(*sign),
        FindingKind::StaleSource => advice::STALE.to_owned(),
    }
}

fn hidden_part(hidden: f64) -> String {
    if hidden >= 0.1 { format!(" Other work hides {} of it.", percent(hidden)) } else { String::new() }
}

/// Names what a finding without a line is about: `buffer_load_dwordx4 at 0x247c and 7 other instructions`.
fn instructions_from(profile: &KernelProfile, row: RowIndex, instructions: usize) -> String {
    let mnemonic = clip(profile.costs.code().rows[row].instruction.mnemonic(), 40);
    let named = format!("{mnemonic} at {}", places::address(profile, row));
    match instructions {
        0 | 1 => named,
        _ => format!("{named} and {}", count(instructions as u64 - 1, "other instruction")),
    }
}

fn signs(losses: &Losses) -> Vec<String> {
    let markers = &losses.markers;
    let cut = losses.started.saturating_sub(losses.ended).max(losses.unfinished).max(markers.unfinished_waves);
    let mut counts = vec![(cut, "unfinished wave"), (losses.packets, "packet loss")];
    counts.extend(Damage { unfinished_waves: 0, ..*markers }.counts().map(|(noun, number)| (number, noun)));
    counts.into_iter().filter(|(number, _)| *number > 0).map(|(number, noun)| count(number, noun)).collect()
}
