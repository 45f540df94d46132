//! The lanes of a line's loads and stores.

use crate::analysis::addresses::model::{AccessGroup, AccessIssueKind};
use crate::findings::FindingCode;
use crate::kernel::profile::KernelProfile;
use crate::source::LiveLine;
use crate::text::format::more;
use crate::text::page::{Page, Span, Table, spans};
use crate::view::inline::{quick_fix, tags};
use crate::view::words::lanes::derived::Derived;
use crate::view::words::{advice, labels, lanes};
use crate::view::{View, accesses, on_line};

const MOST_IN_FULL: usize = 2;
const MOST_IN_BRIEF: usize = 4;

pub fn worst_tag(view: View<'_>, profile: &KernelProfile, live_line: &LiveLine) -> Option<String> {
    let mut flaws = tags::flaws(view, profile).into_iter();
    let found = flaws.find(|(capture, place, _)| view.line_in(capture, place, &live_line.path) == Some(live_line.line));
    found.map(|(_, _, flaw)| flaw.tag.text)
}

/// Whether the editor shows the bank conflict's finding in the same window. That has the verdict and the fix.
fn is_told(group: &AccessGroup, findings: &[String]) -> bool {
    let is_conflict = matches!(&group.issues[..], [only] if only.kind == AccessIssueKind::BankConflict);
    is_conflict && findings.iter().any(|code| code == FindingCode::BankConflict.name())
}

/// An access in full. The table comes early, since an editor may show only a dozen lines at once.
struct Account {
    /// The title and the verdict. They are empty when a finding has given them.
    lead: Vec<Vec<Span>>,
    table: Table,
    quick_fix: Option<Vec<Span>>,
    notes: Vec<String>,
}

impl Account {
    fn write(self, page: &mut Page) {
        let rest = self.quick_fix.into_iter().chain(self.notes.into_iter().map(|note| spans![note]));
        if self.table.rows.is_empty() {
            return page.paragraph(self.lead.into_iter().chain(rest));
        }
        page.paragraph(self.lead);
        page.table(self.table);
        page.paragraph(rest);
    }
}

fn lead(title: String, sentences: Vec<String>) -> Vec<Vec<Span>> {
    [vec![Span::Strong(title)]].into_iter().chain(sentences.into_iter().map(|sentence| spans![sentence])).collect()
}

/// What the code alone shows of a line's accesses.
pub fn write_derived(
    page: &mut Page,
    view: View<'_>,
    profile: &KernelProfile,
    all: &[Derived<'_>],
    findings: &[String],
) {
    let line_of = accesses::line_namer(view, profile);
    let is_unknown = |derived: &Derived<'_>| derived.table().rows.is_empty();
    let notable = all.iter().take(MOST_IN_FULL).filter(|derived| accesses::is_notable(**derived)).count();
    let in_full = if all.first().is_none_or(is_unknown) { 0 } else { notable.max(1) };
    if in_full > 0 && view.is_edited(&profile.costs) {
        page.paragraph([spans![Span::Strong("From before an edit:".into()), " these addresses may no longer hold."]]);
    }
    for (index, derived) in all[..in_full].iter().enumerate() {
        let group = derived.access.exact();
        let has_table = index == 0 && (all.len() == 1 || !accesses::is_routine(*derived));
        let mut account = Account {
            lead: lead(derived.title(), derived.statement(&line_of)),
            table: if has_table { derived.table() } else { Table::default() },
            quick_fix: group.and_then(|group| quick_fix::advice(view, &profile.costs, group)),
            notes: derived.notes(&line_of),
        };
        if let Some(group) = group.filter(|group| index == 0 && is_told(group, findings)) {
            account.lead.clear();
            account.notes.insert(0, lanes::conflict_cost(group));
        }
        account.write(page);
    }
    page.paragraph(briefs(all[in_full..].iter().map(|derived| format!("{}.", derived.brief(&line_of)))));
    if let Some(command) = all.iter().find_map(|derived| accesses::recording_advice(profile, *derived)) {
        page.paragraph([spans![advice::RECORD], vec![Span::Code(command.into())]]);
    }
}

fn briefs(all: impl ExactSizeIterator<Item = String>) -> Vec<Vec<Span>> {
    let rest = all.len().saturating_sub(MOST_IN_BRIEF);
    let mut lines: Vec<Vec<Span>> = all.take(MOST_IN_BRIEF).map(|brief| spans![brief]).collect();
    if rest > 0 {
        lines.push(spans![format!("And {}.", more(rest, "access"))]);
    }
    lines
}

/// The gist of addresses that a newer capture of other text has overtaken.
pub fn write_stale(page: &mut Page, view: View<'_>, profile: &KernelProfile, live_line: &LiveLine) {
    let Some(capture) = &profile.accesses else { return };
    let briefs: Vec<_> = on_line::recorded_at(view, capture, live_line)
        .into_iter()
        .take(MOST_IN_BRIEF)
        .map(|group| spans![lanes::brief(group)])
        .collect();
    let source = Span::Code(labels::capture(&capture.summary));
    let heading =
        spans![Span::Strong("From before an edit".into()), " (", source, "). Record addresses again to check:"];
    page.paragraph((!briefs.is_empty()).then_some(heading).into_iter().chain(briefs));
}

pub fn write(page: &mut Page, view: View<'_>, profile: &KernelProfile, live_line: &LiveLine, findings: &[String]) {
    let Some(capture) = &profile.accesses else { return };
    let groups = on_line::recorded_at(view, capture, live_line);
    if !groups.is_empty() && view.is_edited(capture) {
        let source = Span::Code(labels::capture(&capture.summary));
        page.paragraph([spans![
            Span::Strong("From before an edit:".into()),
            " these addresses may no longer hold (",
            source,
            ")."
        ]]);
    }
    let in_full =
        groups.iter().take(MOST_IN_FULL).filter(|group| !lanes::is_routine(group)).count().max(1).min(groups.len());
    for (index, group) in groups[..in_full].iter().enumerate() {
        // Several sound accesses under one call are told well enough in words.
        let has_table = index == 0 && (groups.len() == 1 || !lanes::is_routine(group));
        let mut account = Account {
            lead: lead(lanes::title(group), lanes::statement(group, None)),
            table: if has_table { lanes::table(group) } else { Table::default() },
            quick_fix: quick_fix::advice(view, capture, group),
            notes: lanes::notes(group),
        };
        if index == 0 && is_told(group, findings) {
            account.lead.clear();
            account.notes.insert(0, lanes::conflict_cost(group));
        }
        account.write(page);
    }
    page.paragraph(briefs(groups[in_full..].iter().map(|group| lanes::brief(group))));
}
