//! Quick fixes, as standard code actions.

use std::collections::HashMap;
use std::path::Path;

use tower_lsp_server::ls_types::{
    CodeAction, CodeActionKind, CodeActionOrCommand, CodeActionParams, Diagnostic, NumberOrString, Position, Range,
    TextEdit, WorkspaceEdit,
};

use super::convert::{self, Converter};
use super::transport::uris;
use crate::profile::accesses::AccessIssueKind;
use crate::profile::findings::FindingCode;
use crate::view::quick_fix::{self, QuickFix};

pub fn code_actions(to: Converter<'_>, path: &Path, params: &CodeActionParams) -> Vec<CodeActionOrCommand> {
    if params.context.only.as_ref().is_some_and(|kinds| !kinds.contains(&CodeActionKind::QUICKFIX)) {
        return Vec::new();
    }
    let code = NumberOrString::String(FindingCode::Access(AccessIssueKind::BankConflict).name().to_owned());
    let mut conflicts = params.context.diagnostics.clone();
    conflicts.retain(|diagnostic| diagnostic.code.as_ref() == Some(&code));
    let lines = convert::line(params.range.start.line)..=convert::line(params.range.end.line);
    let fixes = quick_fix::on_lines(to.view, path, &lines);
    fixes.into_iter().filter_map(|fix| action(to, fix, &conflicts)).map(CodeActionOrCommand::CodeAction).collect()
}

fn action(to: Converter<'_>, fix: QuickFix, conflicts: &[Diagnostic]) -> Option<CodeAction> {
    let position = |byte: usize| {
        let line = fix.text.line_at(byte);
        Position::new(line.index() as u32, to.encoding.column(&fix.text.content()[fix.text.start(line)..byte]))
    };
    let edit = TextEdit::new(Range::new(position(fix.bytes.start), position(fix.bytes.end)), fix.replacement);
    let uri = uris::normalize(&to.buffers.uri(&fix.path)).parse().ok()?;
    Some(CodeAction {
        title: fix.title,
        kind: Some(CodeActionKind::QUICKFIX),
        diagnostics: Some(conflicts.to_vec()),
        edit: Some(WorkspaceEdit::new(HashMap::from([(uri, vec![edit])]))),
        is_preferred: Some(true),
        ..CodeAction::default()
    })
}
