//! What the handlers share: the client, its options, and the latest snapshot.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use serde_json::Value;
use tokio::sync::{Notify, watch};
use tower_lsp_server::Client;
use tower_lsp_server::jsonrpc::Request;
use tower_lsp_server::ls_types::{ConfigurationItem, InitializeParams, MessageType};

use super::buffers::Buffers;
use super::convert::{self, Converter};
use super::encoding::Encoding;
use super::protocol::{Status, Where};
use super::transport::uris;
use crate::view::panels::status;
use crate::view::{Focus, View};
use crate::workspace::Snapshot;
use crate::workspace::service::{Message, Service};
use crate::workspace::settings::Settings;
use crate::workspace::state::SearchRoots;

pub struct Session {
    pub client: Client,
    pub buffers: Buffers,
    pub snapshot: watch::Sender<Arc<Snapshot>>,
    /// Told of every edit.
    pub edited: Notify,
    /// Added to the snapshot's, since an edit changes what is shown too.
    pub revision: AtomicU64,
    /// From the command line.
    base_settings: Settings,
    options: OnceLock<Options>,
    /// The `wavelens` configuration section, as last seen.
    section: Mutex<Value>,
    service: OnceLock<Service>,
    is_shut_down: AtomicBool,
    was_told_to_exit: AtomicBool,
}

/// What the client said of itself.
#[derive(Default)]
pub struct Options {
    pub encoding: Encoding,
    pub inlay_hints: bool,
    pub code_lens: bool,
    pub links: bool,
    pub markdown: bool,
    pub related_information: bool,
    /// It takes code actions that carry an edit, and not only commands.
    pub takes_actions: bool,
    pub takes_preferred: bool,
    pub takes_versioned_edits: bool,
    pub refreshes_hints: bool,
    pub refreshes_lenses: bool,
    pub shows_progress: bool,
    /// It is written for wavelens, and so shows problems itself.
    pub draws_status: bool,
    has_configuration: bool,
    settings: Value,
}

impl Options {
    fn new(params: &InitializeParams) -> Self {
        let capabilities = serde_json::json!(params.capabilities);
        let settings = params.initialization_options.clone().unwrap_or_default();
        let can = |pointer: &str| capabilities.pointer(pointer) == Some(&Value::Bool(true));
        let lists = |pointer: &str, wanted: &str| {
            Some(capabilities.pointer(pointer)?.as_array()?.iter().any(|item| item == wanted))
        };
        // The client lists its favourite first.
        let hover_format = || capabilities.pointer("/textDocument/hover/contentFormat/0");
        let wants = |name: &str| settings["client"][name] != false;
        Self {
            encoding: if lists("/general/positionEncodings", "utf-8") == Some(true) {
                Encoding::Utf8
            } else {
                Encoding::Utf16
            },
            inlay_hints: wants("inlayHints"),
            code_lens: wants("codeLens"),
            links: wants("links"),
            markdown: hover_format().is_none_or(|format| format == "markdown"),
            related_information: can("/textDocument/publishDiagnostics/relatedInformation"),
            takes_actions: capabilities.pointer("/textDocument/codeAction/codeActionLiteralSupport").is_some(),
            takes_preferred: can("/textDocument/codeAction/isPreferredSupport"),
            takes_versioned_edits: can("/workspace/workspaceEdit/documentChanges"),
            refreshes_hints: can("/workspace/inlayHint/refreshSupport") && wants("inlayHints"),
            refreshes_lenses: can("/workspace/codeLens/refreshSupport") && wants("codeLens"),
            shows_progress: can("/window/workDoneProgress"),
            draws_status: settings["client"].is_object(),
            has_configuration: can("/workspace/configuration"),
            settings,
        }
    }
}

#[expect(deprecated, reason = "some editors send nothing newer")]
fn roots(params: &InitializeParams) -> Vec<PathBuf> {
    let folders = params.workspace_folders.iter().flatten().map(|folder| &folder.uri);
    let mut roots: Vec<PathBuf> = folders.filter_map(|uri| uris::to_path(uri.as_str())).collect();
    // This is often just the folder in which the editor started, which may hold a whole disk.
    let started_in = || {
        let path = PathBuf::from(params.root_path.as_ref()?);
        (path.parent().is_some() && !std::env::home_dir().is_some_and(|home| home.starts_with(&path))).then_some(path)
    };
    if roots.is_empty() {
        roots.extend(params.root_uri.as_ref().and_then(|uri| uris::to_path(uri.as_str())).or_else(started_in));
    }
    roots
}

impl Session {
    pub fn new(client: Client, base_settings: Settings) -> Self {
        Self {
            client,
            base_settings,
            buffers: Buffers::default(),
            snapshot: watch::Sender::new(Arc::new(Snapshot { is_loading: true, ..Snapshot::default() })),
            edited: Notify::new(),
            revision: AtomicU64::new(0),
            options: OnceLock::new(),
            section: Mutex::default(),
            service: OnceLock::new(),
            is_shut_down: AtomicBool::new(false),
            was_told_to_exit: AtomicBool::new(false),
        }
    }

    /// Begins to search and load.
    pub fn start(&self, params: &InitializeParams) {
        self.options.get_or_init(|| Options::new(params));
        self.buffers.set_roots(roots(params));
        let snapshots = self.snapshot.clone();
        let publish = move |snapshot| drop(snapshots.send_replace(Arc::new(snapshot)));
        self.service
            .get_or_init(|| Service::start(self.search(), self.settings().0, self.buffers.documents.clone(), publish));
    }

    pub fn options(&self) -> &Options {
        self.options.get_or_init(Options::default)
    }

    pub fn send(&self, message: Message) {
        if let Some(service) = self.service.get() {
            service.send(message);
        }
    }

    pub fn shut_down(&self) {
        self.is_shut_down.store(true, Relaxed);
        self.send(Message::Stop);
    }

    /// The protocol asks for 1 when `exit` comes without `shutdown`.
    pub fn exit_status(&self) -> i32 {
        i32::from(self.was_told_to_exit.load(Relaxed) && !self.is_shut_down.load(Relaxed))
    }

    /// Answers from what is loaded now.
    pub fn with<T>(&self, answer: impl FnOnce(Converter<'_>) -> T) -> T {
        let snapshot = self.snapshot.borrow().clone();
        answer(self.converter(View { snapshot: &snapshot, documents: &self.buffers.documents }))
    }

    pub fn converter<'a>(&'a self, view: View<'a>) -> Converter<'a> {
        let Options { encoding, links, related_information, .. } = *self.options();
        Converter { view, buffers: &self.buffers, encoding, links, related_information }
    }

    pub fn status(&self) -> Status {
        let mut status = self.with(|to| status::status(to.view, |path| to.buffers.spelled(path)));
        status.revision += self.revision.load(Relaxed);
        status
    }

    pub fn focus(&self, at: Where) -> Focus {
        let path = at.text_document.and_then(|document| self.buffers.focus(&document.uri));
        Focus { kernel: at.kernel, path, line: at.line.map(convert::line), preferred: at.focus }
    }

    /// Notes what the framework hides from the handlers: a URI's own spelling, and `exit`.
    pub fn inspect(&self, request: &Request) {
        match request.method() {
            "exit" => self.was_told_to_exit.store(true, Relaxed),
            "textDocument/didOpen" => {
                if let Some(uri) = request.params().and_then(|params| params["textDocument"]["uri"].as_str()) {
                    self.buffers.note_spelling(uri);
                }
            }
            _ => {}
        }
    }

    fn search(&self) -> SearchRoots {
        SearchRoots { roots: self.buffers.roots(), ..SearchRoots::default() }
    }

    /// With a complaint for each that cannot be used.
    fn settings(&self) -> (Settings, Vec<String>) {
        let mut settings = self.base_settings.clone();
        let mut complaints = settings.overlay(&self.options().settings);
        complaints.extend(self.section.lock().iter().flat_map(|section| settings.overlay_section(section)));
        complaints.extend(settings.missing_folders(self.buffers.roots().first().map(|root| root.as_path())));
        complaints.dedup();
        (settings, complaints)
    }

    pub fn reconfigure(&self) -> Vec<String> {
        let (settings, complaints) = self.settings();
        self.send(Message::Configure(self.search(), Box::new(settings)));
        complaints
    }

    /// Takes the section that the client pushed, or else asks for it.
    pub fn update_settings(self: &Arc<Self>, pushed: Value) {
        let session = self.clone();
        let is_given = Settings::are_in(&pushed);
        let is_anothers = !is_given && pushed.as_object().is_some_and(|fields| !fields.is_empty());
        if is_anothers && !self.options().has_configuration {
            return;
        }
        let apply = move |session: &Self, section: Value| {
            for known in session.section.lock().iter_mut() {
                **known = section.clone();
            }
            session.reconfigure()
        };
        let applied = (is_given || !self.options().has_configuration).then(|| apply(self, pushed));
        tokio::spawn(async move {
            let complaints = match applied {
                Some(complaints) => complaints,
                None => {
                    let item = ConfigurationItem { scope_uri: None, section: Some("wavelens".into()) };
                    let section =
                        session.client.configuration(vec![item]).await.ok().and_then(|mut sections| sections.pop());
                    apply(&session, section.unwrap_or_default())
                }
            };
            for complaint in complaints {
                session.client.show_message(MessageType::WARNING, format!("wavelens: {complaint}")).await;
            }
        });
    }
}
