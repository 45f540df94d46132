//! Tells the client what has changed: status, diagnostics, progress, and when to ask again.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::task::spawn_blocking;
use tower_lsp_server::ls_types::notification::Notification;
use tower_lsp_server::ls_types::{MessageType, ProgressToken};

use super::convert::Converter;
use super::protocol::Status;
use super::session::Session;
use crate::source::Line;
use crate::trace::ProblemKind;
use crate::view::inline::diagnostics;
use crate::workspace::service::Message;

/// Lets a burst of keystrokes cost one update.
const EDIT_PAUSE: Duration = Duration::from_millis(40);

enum StatusChanged {}

impl Notification for StatusChanged {
    type Params = Value;
    const METHOD: &str = "wavelens/status";
}

/// The standard notification, with the URI in the client's own spelling.
enum Diagnostics {}

impl Notification for Diagnostics {
    type Params = Value;
    const METHOD: &str = "textDocument/publishDiagnostics";
}

/// By URI.
type Published = BTreeMap<String, Vec<Value>>;

pub async fn changes(session: Arc<Session>) {
    let mut snapshots = session.snapshot.subscribe();
    let (mut published, mut last): (Published, Option<Status>) = Default::default();
    let mut is_new = true;
    loop {
        snapshots.mark_unchanged();
        if is_new && session.buffers.follow_links() {
            session.send(Message::Documents);
        }
        // Off this thread, which answers requests. The status goes first, so that it is never the newer.
        let shared = session.clone();
        if let Ok((mut status, diagnostics)) = spawn_blocking(move || (shared.status(), shared.with(diagnostics))).await
        {
            send_diagnostics(&session, &published, &diagnostics).await;
            published = diagnostics;
            if is_new || last.as_ref() != Some(&status) {
                // An editor without a client of ours has nowhere else to say why it shows nothing.
                let is_final = |to: Converter<'_>| {
                    to.view.snapshot.problems.iter().all(|problem| problem.kind == ProblemKind::Unusable)
                };
                let mut is_blank = !session.options().draws_status && status.captures == 0 && session.with(is_final);
                for problem in status
                    .problems
                    .iter()
                    .filter(|problem| last.as_ref().is_none_or(|last| !last.problems.contains(problem)))
                {
                    let text = format!("{}: {}", problem.path, problem.message);
                    session.client.log_message(MessageType::WARNING, &text).await;
                    if std::mem::take(&mut is_blank) {
                        session.client.show_message(MessageType::WARNING, format!("wavelens: {text}")).await;
                    }
                }
                session.revision.fetch_add(1, Relaxed);
                status.revision += 1;
                session.client.send_notification::<StatusChanged>(json!(status)).await;
                ask_to_refresh(&session);
                last = Some(status);
            }
        }
        is_new = tokio::select! {
            _ = snapshots.changed() => true,
            () = session.edited.notified() => {
                tokio::time::sleep(EDIT_PAUSE).await;
                snapshots.has_changed().unwrap_or(false)
            }
        };
    }
}

fn diagnostics(to: Converter<'_>) -> Published {
    let open = to.view.documents.paths();
    let mut all = Published::new();
    for diagnostic in diagnostics::diagnostics(to.view).into_iter().chain(diagnostics::in_assembly(to.view)) {
        let own = diagnostic.live_line.iter().map(|at| (at.path.clone(), at.line));
        let copies = open.iter().filter_map(|path| Some((path.clone(), diagnostic.line_in(to.view, path)?)));
        let places: BTreeMap<PathBuf, Line> = own.chain(copies).collect();
        if let Some(path) = diagnostic.fallback(to.view).filter(|_| places.is_empty()) {
            all.entry(to.buffers.uri(&path)).or_default().push(to.diagnostic_without_file(&diagnostic));
        }
        for (path, line) in places {
            all.entry(to.buffers.uri(&path)).or_default().push(to.diagnostic(&diagnostic, to.range(&path, line)));
        }
    }
    all
}

async fn send_diagnostics(session: &Session, old: &Published, new: &Published) {
    let none = Vec::new();
    // Cleared first, since two spellings can be one file to the client.
    let cleared = old.keys().filter(|uri| !new.contains_key(*uri)).map(|uri| (uri, &none));
    let changed: Vec<_> =
        cleared.chain(new.iter().filter(|(uri, diagnostics)| old.get(*uri) != Some(diagnostics))).collect();
    for (uri, diagnostics) in changed {
        session.client.send_notification::<Diagnostics>(json!({ "uri": uri, "diagnostics": diagnostics })).await;
    }
}

fn ask_to_refresh(session: &Session) {
    let options = session.options();
    let hints = session.client.clone();
    let lenses = session.client.clone();
    if options.refreshes_hints {
        tokio::spawn(async move { hints.inlay_hint_refresh().await });
    }
    if options.refreshes_lenses {
        tokio::spawn(async move { lenses.code_lens_refresh().await });
    }
}

/// Shows one bar for each spell of loading.
pub async fn progress(session: Arc<Session>) {
    let mut snapshots = session.snapshot.subscribe();
    for spell in 0_u64.. {
        let token = ProgressToken::String(format!("wavelens/load/{spell}"));
        if session.client.create_work_done_progress(token.clone()).await.is_err() {
            return;
        }
        let bar = session.client.progress(token, "wavelens").with_message("reading captures").begin().await;
        snapshots.wait_for(|snapshot| !snapshot.is_loading).await.map(drop).ok();
        bar.finish().await;
        snapshots.wait_for(|snapshot| snapshot.is_loading).await.map(drop).ok();
    }
}
