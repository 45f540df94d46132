//! Quick fixes, as standard code actions.

use std::collections::HashMap;
use std::path::Path;

use serde_json::json;
use tower_lsp_server::ls_types::{
    CodeAction, CodeActionKind, CodeActionOrCommand, CodeActionParams, Command, Diagnostic, DocumentChanges,
    NumberOrString, OneOf, OptionalVersionedTextDocumentIdentifier, Position, Range, TextDocumentEdit, TextEdit,
    WorkspaceEdit,
};

use super::convert::{self, Converter};
use super::session::Options;
use crate::findings::FindingCode;
use crate::text::format::{clip, plain};
use crate::view::inline::quick_fix::{self, QuickFix};
use crate::view::inline::workgroup;

pub fn code_actions(
    to: Converter<'_>,
    client: &Options,
    path: &Path,
    params: &CodeActionParams,
) -> Vec<CodeActionOrCommand> {
    let is_wanted = |kind: &CodeActionKind| [CodeActionKind::QUICKFIX, CodeActionKind::EMPTY].contains(kind);
    if !client.takes_actions || params.context.only.as_ref().is_some_and(|kinds| !kinds.iter().any(is_wanted)) {
        return Vec::new();
    }
    let code = NumberOrString::String(FindingCode::BankConflict.name().to_owned());
    let mut conflicts = params.context.diagnostics.clone();
    conflicts.retain(|diagnostic| diagnostic.code.as_ref() == Some(&code));
    let lines = convert::line(params.range.start.line)..=convert::line(params.range.end.line);
    let fixes = quick_fix::on_lines(to.view, path, &lines);
    let shapes = if client.draws_status { workgroup::wanted_on(to.view, path, &lines) } else { Vec::new() };
    fixes
        .into_iter()
        .filter_map(|fix| action(to, client, fix, &conflicts))
        .chain(shapes.iter().map(|kernel| set_workgroup(kernel)))
        .map(CodeActionOrCommand::CodeAction)
        .collect()
}

/// Only the client can ask the user, and keep a setting.
fn set_workgroup(kernel: &str) -> CodeAction {
    let title = plain(&format!("Set the workgroup's shape of {}…", clip(kernel, 80)));
    let command = Command::new(title.clone(), "wavelens.setWorkgroup".into(), Some(vec![json!({ "kernel": kernel })]));
    CodeAction { title, kind: Some(CodeActionKind::QUICKFIX), command: Some(command), ..CodeAction::default() }
}

fn action(to: Converter<'_>, client: &Options, fix: QuickFix, conflicts: &[Diagnostic]) -> Option<CodeAction> {
    let position = |byte: usize| {
        let line = fix.text.line_at(byte);
        Position::new(line.index() as u32, to.encoding.column(&fix.text.content()[fix.text.start(line)..byte]))
    };
    let edit = TextEdit::new(Range::new(position(fix.bytes.start), position(fix.bytes.end)), fix.replacement);
    let (uri, version) = to.buffers.holding(&fix.path, &fix.text)?;
    let uri = uri.parse().ok()?;
    let edit = if client.takes_versioned_edits {
        let text_document = OptionalVersionedTextDocumentIdentifier { uri, version };
        let edits = vec![TextDocumentEdit { text_document, edits: vec![OneOf::Left(edit)] }];
        WorkspaceEdit { document_changes: Some(DocumentChanges::Edits(edits)), ..WorkspaceEdit::default() }
    } else {
        WorkspaceEdit::new(HashMap::from([(uri, vec![edit])]))
    };
    Some(CodeAction {
        title: fix.title,
        kind: Some(CodeActionKind::QUICKFIX),
        diagnostics: Some(conflicts.to_vec()),
        edit: Some(edit),
        is_preferred: client.takes_preferred.then_some(true),
        ..CodeAction::default()
    })
}
