//! The standard methods, which give any editor the core.

use serde_json::{Value, json};
use tower_lsp_server::LanguageServer;
use tower_lsp_server::jsonrpc::{Error, Result};
use tower_lsp_server::ls_types::*;

use super::encoding::Encoding;
use super::protocol::{PinParams, Where};
use super::transport::{lifetime, uris};
use super::{Backend, code_actions, convert, publish};
use crate::source::LiveLine;
use crate::view::inline::{hints, hover, lenses, symbols};
use crate::view::panels::hot;
use crate::view::reports::summary;
use crate::workspace::service::Message;

const SUMMARY: &str = "wavelens.server.summary";
const PIN: &str = "wavelens.server.pin";
const PIN_BASELINE: &str = "wavelens.server.pinBaseline";
const RESCAN: &str = "wavelens.server.rescan";

impl Backend {
    fn tell(&self, message: Message) {
        self.0.send(message);
        self.0.edited.notify_one();
    }
}

impl LanguageServer for Backend {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        self.0.start(&params);
        if let Some(editor) = params.process_id {
            lifetime::follow(editor);
        }
        let options = self.0.options();
        let sync = TextDocumentSyncOptions {
            open_close: Some(true),
            change: Some(TextDocumentSyncKind::INCREMENTAL),
            save: Some(TextDocumentSyncSaveOptions::Supported(true)),
            ..Default::default()
        };
        let folders =
            WorkspaceFoldersServerCapabilities { supported: Some(true), change_notifications: Some(OneOf::Left(true)) };
        let commands = [SUMMARY, PIN, PIN_BASELINE, RESCAN].map(str::to_owned).into();
        let capabilities = ServerCapabilities {
            position_encoding: Some(if options.encoding == Encoding::Utf8 {
                PositionEncodingKind::UTF8
            } else {
                PositionEncodingKind::UTF16
            }),
            text_document_sync: Some(sync.into()),
            hover_provider: Some(true.into()),
            code_action_provider: options.takes_actions.then_some(CodeActionProviderCapability::Options(
                CodeActionOptions { code_action_kinds: Some(vec![CodeActionKind::QUICKFIX]), ..Default::default() },
            )),
            inlay_hint_provider: options.inlay_hints.then_some(OneOf::Left(true)),
            code_lens_provider: options.code_lens.then_some(CodeLensOptions { resolve_provider: Some(false) }),
            workspace_symbol_provider: Some(OneOf::Left(true)),
            execute_command_provider: Some(ExecuteCommandOptions { commands, ..Default::default() }),
            workspace: Some(WorkspaceServerCapabilities { workspace_folders: Some(folders), ..Default::default() }),
            ..Default::default()
        };
        let server_info = Some(ServerInfo { name: "wavelens".into(), version: Some(env!("CARGO_PKG_VERSION").into()) });
        Ok(InitializeResult { capabilities, server_info, ..Default::default() })
    }

    async fn initialized(&self, _: InitializedParams) {
        self.0.update_settings(Value::Null);
        tokio::spawn(publish::changes(self.0.clone()));
        if self.0.options().shows_progress {
            tokio::spawn(publish::progress(self.0.clone()));
        }
    }

    async fn shutdown(&self) -> Result<()> {
        self.0.shut_down();
        Ok(())
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        let document = params.text_document;
        self.0.buffers.open(&document.uri, document.text, document.version);
        self.tell(Message::Documents);
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        let document = params.text_document;
        self.0.buffers.change(&document.uri, params.content_changes, document.version, self.0.options().encoding);
        self.tell(Message::Edited);
    }

    async fn did_save(&self, params: DidSaveTextDocumentParams) {
        if let Some(path) = self.0.buffers.focus(params.text_document.uri.as_str()) {
            self.0.send(Message::Saved(path));
        }
        self.tell(Message::Documents);
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        self.0.buffers.close(params.text_document.uri.as_str());
        self.tell(Message::Documents);
    }

    async fn did_change_configuration(&self, params: DidChangeConfigurationParams) {
        self.0.update_settings(params.settings);
    }

    async fn did_change_workspace_folders(&self, params: DidChangeWorkspaceFoldersParams) {
        let paths = |folders: &[WorkspaceFolder]| {
            folders.iter().filter_map(|folder| uris::to_path(folder.uri.as_str())).collect::<Vec<_>>()
        };
        let mut roots = self.0.buffers.roots();
        let removed = paths(&params.event.removed);
        roots.retain(|root| !removed.contains(root));
        roots.extend(paths(&params.event.added));
        self.0.buffers.set_roots(roots);
        self.0.reconfigure();
    }

    async fn did_change_watched_files(&self, _: DidChangeWatchedFilesParams) {}

    async fn inlay_hint(&self, params: InlayHintParams) -> Result<Option<Vec<InlayHint>>> {
        let Some(path) = self.0.buffers.focus(params.text_document.uri.as_str()) else { return Ok(None) };
        let Range { start, end } = params.range;
        Ok(Some(self.0.with(|to| {
            let hint = |hint: hints::Hint| InlayHint {
                position: to.range(&path, hint.line).end,
                label: InlayHintLabel::String(hint.label),
                padding_left: Some(true),
                padding_right: None,
                kind: None,
                text_edits: None,
                tooltip: Some(InlayHintTooltip::String(hint.explanation.join("\n"))),
                data: None,
            };
            // A hint trails its line's last character, so it is asked for if that lies before the exclusive end.
            let is_asked_for = |hint: &InlayHint| start <= hint.position && hint.position <= end;
            hints::hints(to.view, &path).into_iter().map(hint).filter(is_asked_for).collect()
        })))
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        let asked = params.text_document_position_params;
        let options = self.0.options();
        let Some(path) = self.0.buffers.focus(asked.text_document.uri.as_str()) else { return Ok(None) };
        Ok(self.0.with(|to| {
            let at = LiveLine { path, line: convert::line(asked.position.line) };
            let page = hover::hover(to.view, &at, false)?;
            let (kind, value) = if options.markdown {
                (MarkupKind::Markdown, page.markdown(&|at| to.link(at)))
            } else {
                (MarkupKind::PlainText, page.plain())
            };
            Some(Hover { contents: HoverContents::Markup(MarkupContent { kind, value }), range: None })
        }))
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        let Some(path) = self.0.buffers.focus(params.text_document.uri.as_str()) else { return Ok(None) };
        Ok(Some(self.0.with(|to| code_actions::code_actions(to, self.0.options(), &path, &params))))
    }

    async fn code_lens(&self, params: CodeLensParams) -> Result<Option<Vec<CodeLens>>> {
        let Some(path) = self.0.buffers.focus(params.text_document.uri.as_str()) else { return Ok(None) };
        Ok(Some(self.0.with(|to| {
            let lens = |lens: lenses::Lens| {
                let command = Command::new(lens.title, SUMMARY.into(), Some(vec![json!({ "kernel": lens.kernel })]));
                CodeLens { range: to.range(&path, lens.line), command: Some(command), data: None }
            };
            lenses::lenses(to.view, &path).into_iter().map(lens).collect()
        })))
    }

    #[expect(deprecated, reason = "the field must be given")]
    async fn symbol(&self, params: WorkspaceSymbolParams) -> Result<Option<WorkspaceSymbolResponse>> {
        Ok(Some(WorkspaceSymbolResponse::Flat(self.0.with(|to| {
            let symbol = |item: hot::Item| {
                let at = item.live_line.as_ref()?;
                Some(SymbolInformation {
                    kind: if item.is_kernel { SymbolKind::FUNCTION } else { SymbolKind::NAMESPACE },
                    location: Location::new(
                        uris::normalize(&to.buffers.uri(&at.path)).parse().ok()?,
                        to.range(&at.path, at.line),
                    ),
                    container_name: Some(if item.is_kernel {
                        item.amount.clone()
                    } else {
                        format!("{} of {}", item.figure(), item.kernel_name)
                    }),
                    name: item.name,
                    tags: None,
                    deprecated: None,
                })
            };
            symbols::symbols(to.view, &params.query).into_iter().filter_map(symbol).collect()
        }))))
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        let argument = params.arguments.into_iter().next().unwrap_or_default();
        let pin = || PinParams { capture: argument.as_str().map(str::to_owned), remove: None };
        match params.command.as_str() {
            SUMMARY => {
                let focus = self.0.focus(serde_json::from_value::<Where>(argument).unwrap_or_default());
                let text = self.0.with(|to| {
                    to.view
                        .focus(&focus)
                        .map(|profile| format!("{}\n{}", summary::title(profile), summary::text(to.view, profile)))
                });
                self.0.client.show_message(MessageType::INFO, text.unwrap_or_else(|missing| missing.missing)).await;
            }
            PIN => self.pin(pin()).await?,
            PIN_BASELINE => self.pin_baseline(pin()).await?,
            RESCAN => self.0.send(Message::Rescan),
            other => return Err(Error::invalid_params(format!("wavelens has no command {other:?}."))),
        }
        Ok(None)
    }
}
