//! The words for a traced access. All of it is plain text, for the caller to escape.

pub mod derived;
pub(crate) mod table;
pub(crate) mod verdict;

pub use self::table::table;
pub use self::verdict::{message, notes};

use crate::analysis::addresses::model::{AccessGroup, AccessIssue, AccessIssueKind, CostRule, Pattern};
use crate::findings::{accesses::Issue, bank_conflict};
use crate::gpu::{AccessKind, Direction, Space};
use crate::text::format;

/// `32-way LDS bank conflict · ds_read_b32 · 4 B · gfx942`.
pub fn title(group: &AccessGroup) -> String {
    let mut parts = vec![heading(group)];
    if let Some(mnemonic) = &group.mnemonic {
        let mnemonic = format::clip(mnemonic, 40);
        parts.push(match (group.combined, &group.derivation) {
            (1, _) => mnemonic,
            (count, None) => format!("{count} × {mnemonic}"),
            // The compiler's pieces can differ in width.
            (count, Some(_)) => format!("{mnemonic} and {} more", count - 1),
        });
    }
    parts.push(group.model.width().map_or_else(|| "width unknown".to_owned(), |width| bytes(width.into())));
    parts.push(target(group));
    parts.join(" · ")
}

/// What the lanes do and what it costs, then any fix, then what the verdict rests on.
pub fn verdict(group: &AccessGroup) -> Vec<String> {
    [statement(group), notes(group)].concat()
}

/// The verdict without its notes.
pub fn statement(group: &AccessGroup) -> Vec<String> {
    let mut all: Vec<String> = group.issues.iter().flat_map(|issue| (Issue::of(issue.kind).statement)(group)).collect();
    if !group.has(AccessIssueKind::Uncoalesced) && !group.has(AccessIssueKind::BankConflict) {
        all.push(verdict::plain(group));
    }
    all
}

/// A flaw as a hover tells it.
pub struct Diagnosis {
    pub name: String,
    /// The rest of the name's sentence.
    pub fact: String,
    pub cure: Option<String>,
}

/// `condition` follows the name of the issue.
pub fn diagnosis(group: &AccessGroup, kind: AccessIssueKind, condition: &str) -> Diagnosis {
    let (fact, cure) = (Issue::of(kind).diagnosis)(group);
    let doubt = match kind {
        AccessIssueKind::BankConflict | AccessIssueKind::Uncoalesced => verdict::doubt(group),
        _ => "",
    };
    Diagnosis { name: issue_name(group, kind), fact: format!("{doubt}{condition}: {fact}."), cure }
}

/// One line for an access that needs no attention: `Coalesced global load (derived): contiguous.`
pub fn health(group: &AccessGroup) -> String {
    let fact = if group.is_permute() { verdict::permutation(group) } else { verdict::shortfall(group, "") };
    let basis = if group.derivation.is_some() { " (derived)" } else { "" };
    let unjudged = verdict::rule_note(group).filter(|_| group.totals.judged == 0 && !group.is_permute());
    let unjudged = unjudged.map(|note| format!(" {note}")).unwrap_or_default();
    format!("{}{basis}: {fact}{}.{unjudged}", heading(group), verdict::doubt(group))
}

/// What a bank conflict's diagnosis leaves unsaid: the instruction, and its extra cycles.
pub fn conflict_cost(group: &AccessGroup) -> String {
    let instruction = group.mnemonic.as_ref().map_or_else(|| "The access".to_owned(), |name| format::clip(name, 40));
    format!("{instruction} takes {}.", bank_conflict::extra_cycles(group))
}

/// Whether [`brief`] says all that matters, so that a hover can leave out the rest.
pub fn is_routine(group: &AccessGroup) -> bool {
    let as_ideal = group.totals.requests == group.totals.ideal && group.totals.rival_degree <= 1;
    group.issues.is_empty() && group.totals.judged > 0 && as_ideal && !verdict::is_sparse(group)
}

/// The verdict in one line, to stand for the title and the sentences.
pub fn brief(group: &AccessGroup) -> String {
    format!("{}: {}", title(group), verdict::gist(group))
}

/// The verdict in a word or two.
fn label(group: &AccessGroup) -> String {
    let doubt = if is_conditional(group) { "?" } else { "" };
    match (group.issues.first(), &group.model.rule) {
        (Some(issue), _) if issue.kind == AccessIssueKind::BankConflict => {
            format!("{} conflict{doubt}", tag(group, issue))
        }
        (Some(issue), _) => tag(group, issue) + doubt,
        (None, CostRule::Permute { .. }) => "permute".to_owned(),
        (None, _) if group.totals.judged == 0 => verdict::shape(group),
        (None, CostRule::Banks(_)) if group.is_sample() => "no conflict seen".to_owned(),
        (None, _) if group.is_sample() && group.totals.requests > group.totals.ideal => "some waste seen".to_owned(),
        (None, _) if group.is_sample() => "no waste seen".to_owned(),
        (None, CostRule::Banks(_)) => "conflict-free".to_owned(),
        (None, _) if group.totals.requests > group.totals.ideal => "partly coalesced".to_owned(),
        (None, _) => "coalesced".to_owned(),
    }
}

fn is_conditional(group: &AccessGroup) -> bool {
    group.derivation.as_ref().is_some_and(|derivation| derivation.is_conditional)
}

fn target(group: &AccessGroup) -> String {
    match (&group.target, group.derivation.as_ref().map_or(&[][..], |derivation| &derivation.families)) {
        (Some(target), _) => target.to_string(),
        (None, [only]) => only.name().to_owned(),
        (None, [first, second]) => format!("{} or {}", first.name(), second.name()),
        (None, _) => "target unknown".to_owned(),
    }
}

/// At most ten characters, for a line's hint.
pub fn tag(group: &AccessGroup, issue: &AccessIssue) -> String {
    (Issue::of(issue.kind).tag)(group)
}

fn heading(group: &AccessGroup) -> String {
    let noun = noun(group.kind());
    let totals = &group.totals;
    let heading = match (group.issues.first(), &group.model.rule) {
        (Some(issue), _) if is_conditional(group) => {
            format!("{}, if all lanes are active", issue_name(group, issue.kind))
        }
        (Some(issue), _) => issue_name(group, issue.kind),
        (None, CostRule::Permute { .. }) => capitalised(&noun),
        (None, _)
            if group.pattern == Pattern::Broadcast
                && group.kind().direction == Direction::Load
                && !group.is_sample() =>
        {
            format!("Broadcast {noun}")
        }
        (None, _) if totals.judged == 0 => capitalised(&noun),
        (None, CostRule::Banks(_)) if group.is_sample() => format!("{noun} with no conflict in a sample"),
        (None, _) if group.is_sample() => {
            let waste = if totals.requests > totals.ideal { "some" } else { "no" };
            format!("{} with {waste} waste in a sample", capitalised(&noun))
        }
        (None, CostRule::Banks(_)) => format!("Conflict-free {noun}"),
        (None, _) if totals.requests > totals.ideal => format!("Partly coalesced {noun}"),
        (None, _) => format!("Coalesced {noun}"),
    };
    match group.ordinal {
        (_, 1) => heading,
        (which, of) => format!("{heading} ({which} of {of})"),
    }
}

fn issue_name(group: &AccessGroup, kind: AccessIssueKind) -> String {
    (Issue::of(kind).name)(group, &noun(group.kind()))
}

/// `global load`, `LDS write`.
pub fn noun(kind: AccessKind) -> String {
    let space = match kind.space {
        Space::Buffer | Space::StructBuffer => "buffer",
        Space::Lds => "LDS",
        Space::Lanes => return "lane permute".to_owned(),
        Space::Flat => "flat",
        _ => "global",
    };
    let action = match (kind.direction, kind.space) {
        (Direction::Atomic, _) => "atomic",
        (Direction::Load, Space::Lds) => "read",
        (Direction::Store, Space::Lds) => "write",
        (Direction::Load, _) => "load",
        (Direction::Store, _) => "store",
    };
    format!("{space} {action}")
}

pub(crate) fn capitalised(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(characters).collect()
}

pub(crate) fn bytes(count: u64) -> String {
    format!("{} B", format::grouped(count))
}

#[cfg(test)]
pub(crate) mod tests;
