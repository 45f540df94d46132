//! The words after a line's figure, each with its meaning. Hints, hot lists and hovers all take them from here.

use super::assembly;
use crate::analysis::addresses::model::{AccessGroup, AccessIssue, AccessIssueKind, Pattern};
use crate::analysis::lines::cause::Cause;
use crate::analysis::lines::timing::Shares;
use crate::findings::{Access, Finding, FindingCode};
use crate::gpu::Space;
use crate::kernel::capture::KernelCapture;
use crate::kernel::profile::KernelProfile;
use crate::source::RecordedLine;
use crate::text::format::{VISIBLE_SHARE, percent};
use crate::trace::RowIndex;
use crate::view::words::lanes::derived::Derived;
use crate::view::words::{advice, labels, lanes};
use crate::view::{View, accesses};

#[derive(Clone, Debug)]
pub struct Tag {
    pub text: String,
    /// A clause that can follow the text and a colon.
    pub meaning: String,
    /// It is about what other lines wait, and not about the line's own cost.
    pub is_caused: bool,
    /// Its text says nearly as much as its meaning.
    pub is_plain: bool,
}

impl Tag {
    pub(super) fn new(text: impl Into<String>, meaning: impl Into<String>) -> Self {
        Self { text: text.into(), meaning: meaning.into(), is_caused: false, is_plain: false }
    }

    pub fn out_of_date() -> Self {
        Self::new("out of date", "the line was edited after the capture")
    }

    pub fn exposed(share: f64) -> Self {
        Self::new(format!("{} exposed", percent(share)), "the share of the kernel that no other work on the SIMD hid")
    }

    /// `spill: registers are kept in scratch memory.`
    pub fn explanation(&self) -> String {
        format!("{}: {}.", self.text, self.meaning)
    }
}

#[derive(Clone, Debug)]
pub struct Flaw {
    pub tag: Tag,
    /// The cause that goes without saying beside this flaw.
    implies: Option<Cause>,
}

/// The flaws that a kernel's findings report, the gravest first, each in the terms of its own capture.
pub fn flaws<'a>(view: View<'_>, profile: &'a KernelProfile) -> Vec<(&'a KernelCapture, &'a RecordedLine, Flaw)> {
    let mut all = Vec::new();
    for found in &profile.findings {
        let Some(flaw) = flaw(view, found) else { continue };
        // In assembly, each copy of an access has a line of its own.
        let rows = match (found.access, found.capture.derived()) {
            (Some(Access::Derived { access, .. }), Some(derived)) => &derived.merged[access].rows,
            _ => found.row.as_slice(),
        };
        let places = found.place.iter().chain(rows.iter().filter_map(|&row| assembly::line_of(profile, row)));
        all.extend(places.map(|place| (&found.capture, place, flaw.clone())));
    }
    all
}

/// The flaw of one instruction, which needs no line.
pub fn flaw_of_row(view: View<'_>, profile: &KernelProfile, row: RowIndex) -> Option<Flaw> {
    let is_about_row = |found: &&Finding| match found.access {
        Some(Access::Derived { access, .. }) => {
            found.capture.derived().is_some_and(|derived| derived.merged[access].rows.contains(&row))
        }
        _ => found.row == Some(row),
    };
    let own = profile.findings.iter().filter(|found| found.capture.is_same_capture(&profile.costs));
    own.filter(is_about_row).find_map(|found| flaw(view, found))
}

fn flaw(view: View<'_>, finding: &Finding) -> Option<Flaw> {
    let capture = &finding.capture;
    if !view.snapshot.settings.reports(finding.code) {
        return None;
    }
    match finding.access {
        Some(Access::Recorded { group, flaw }) => {
            let group = &capture.recorded()?.groups[group];
            Some(of_access(group, &group.issues[flaw]))
        }
        Some(Access::Derived { kind, access }) => {
            let access = &capture.derived()?.merged[access];
            let flaw = access.flaw(capture.code(), kind)?;
            let space = capture.code().rows[access.rows[0]].instruction.memory?.space;
            let Some(group) = flaw.group else { return Some(likely("strided?".to_owned(), space)) };
            let sure = of_access(group, group.issues.iter().find(|issue| issue.kind == kind)?);
            Some(if flaw.premises.is_empty() { sure } else { likely(sure.tag.text + "?", space) })
        }
        None if finding.code == FindingCode::RegisterSpill => {
            Some(Flaw { tag: Tag::new("spill", "registers are kept in scratch memory"), implies: Some(Cause::Scratch) })
        }
        _ => None,
    }
}

/// What some sorted rows spend their cycles on, then any flaw, then what they make others wait.
pub fn of_rows(view: View<'_>, profile: &KernelProfile, rows: &[RowIndex], flaw: Option<Flaw>) -> Vec<Tag> {
    let timing = profile.costs.timing();
    let least = (view.snapshot.settings.min_share / 100.0).max(VISIBLE_SHARE);
    let Shares { own, caused } = timing.shares(rows);
    let flaw = flaw.or_else(|| doubtful(profile, rows));
    if profile.evidence.is_distorted {
        let distorted = Tag::new("distorted", "address tracing slowed this capture down");
        return flaw.map(|flaw| flaw.tag).into_iter().chain([distorted]).collect();
    }
    let largest = timing.tally(rows).split.ranked().first().map(|&(cause, _)| cause);
    let is_implied = flaw.as_ref().is_some_and(|flaw| flaw.implies == largest);
    // A flaw has one figure, unless the waiting for it is the larger.
    let causes_waits = caused >= least && caused >= if is_implied { own } else { own / 4.0 };
    let mut tags = Vec::new();
    if let Some(cause) = largest {
        let is_slight = causes_waits && own < least.max(caused / 4.0);
        if !is_implied && !is_slight {
            let is_plain = !matches!(
                cause,
                Cause::WaveStart | Cause::WaveEnd | Cause::Matrix | Cause::Global | Cause::Lds | Cause::Idle
            );
            tags.push(Tag { is_plain, ..Tag::new(labels::cause(cause), meaning(cause)) });
        }
    }
    tags.extend(flaw.map(|flaw| flaw.tag));
    if causes_waits {
        let meaning = "that much of the kernel is spent on other lines, waiting for this one's memory accesses";
        tags.push(Tag { is_caused: true, is_plain: true, ..Tag::new(labels::waiting_for_it(caused), meaning) });
    }
    // Some wave is always the last, so a small delay is no news.
    let delays = timing.covered_share(timing.delays(rows).map(|delay| delay.charged).sum());
    if delays >= 5.0 * least && delays >= own / 4.0 {
        let meaning =
            format!("other waves spend {} of the kernel waiting for the wave that it holds up", percent(delays));
        tags.push(Tag { is_plain: true, ..Tag::new("late for barrier", meaning) });
    }
    tags
}

fn of_access(group: &AccessGroup, issue: &AccessIssue) -> Flaw {
    let meaning = match issue.kind {
        AccessIssueKind::BankConflict => "an LDS bank conflict, in which lanes take that many turns at one bank",
        AccessIssueKind::Uncoalesced if group.pattern == Pattern::Scattered => {
            "the lanes' addresses lie far apart, and need many requests"
        }
        AccessIssueKind::Uncoalesced => "neighbouring lanes skip bytes, and need many requests",
        AccessIssueKind::Misaligned => "the addresses are no multiple of the access's width",
        AccessIssueKind::IdleLanes => "few lanes take part in the access",
        AccessIssueKind::AtomicContention => "lanes take turns to update one address",
    };
    Flaw { tag: Tag::new(lanes::tag(group, issue), meaning), implies: Some(access_cause(group.kind().space)) }
}

/// In a build, nothing tells how often a global access runs, so its flaw is a tag and no finding.
pub fn of_global_access(derived: Derived<'_>) -> Option<Tag> {
    let space = derived.code.rows[derived.access.rows[0]].instruction.memory?.space;
    let flaw = derived.access.flaw(derived.code, AccessIssueKind::Uncoalesced)?;
    let Some(group) = flaw.group else { return Some(likely("strided?".to_owned(), space).tag) };
    let sure = of_access(group, group.issues.iter().find(|issue| issue.kind == flaw.kind)?).tag;
    Some(if flaw.premises.is_empty() { sure } else { likely(sure.text + "?", space).tag })
}

/// An issue that is likely but hangs on an unknown, where no recorded addresses settle it.
fn doubtful(profile: &KernelProfile, rows: &[RowIndex]) -> Option<Flaw> {
    if profile.current(&profile.accesses).is_some() {
        return None;
    }
    let all = accesses::derived_among(profile, rows);
    let derived = *all.first()?;
    let memory = derived.code.rows[derived.access.rows[0]].instruction.memory?;
    match derived.doubtful_tag() {
        Some(text) if derived.wants_shape() => {
            let tag = Tag::new(text, "a flaw if the workgroup's last wave is full, which the capture does not tell");
            Some(Flaw { tag, implies: Some(access_cause(memory.space)) })
        }
        Some(text) => Some(likely(text, memory.space)),
        None => all.iter().any(|it| it.wants_shape() && it.access.exact().is_none()).then(|| {
            let meaning = format!("the lanes depend on it, and the capture does not give it. {}", advice::WORKGROUP);
            Flaw { tag: Tag::new("needs the workgroup's shape", meaning), implies: None }
        }),
    }
}

fn likely(text: String, space: Space) -> Flaw {
    let tag = Tag::new(text, "a likely flaw of the addresses, which depends on a run-time value");
    Flaw { tag, implies: Some(access_cause(space)) }
}

fn access_cause(space: Space) -> Cause {
    if space == Space::Lds { Cause::Lds } else { Cause::Global }
}

fn meaning(cause: Cause) -> String {
    let activity = match cause {
        Cause::WaveEnd => "spent ending the wave, which must first finish its stores",
        Cause::Matrix => "spent issuing matrix instructions, which is not how busy their pipe is",
        Cause::Global => "spent issuing global loads and stores, not waiting for their data",
        Cause::Lds => "spent issuing LDS instructions, not waiting for their data",
        _ => labels::activity(cause),
    };
    format!("the largest part of the cost is {activity}")
}
