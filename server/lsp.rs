//! Protocol conversion, and the only module with LSP types. `docs/protocol.md` describes what it speaks.
//!
//! The framework runs handlers concurrently, so three rules hold here: an edit is applied before the
//! first await, requests to the client come from spawned tasks, and panics are caught.

mod background;
mod buffers;
mod code_actions;
mod convert;
mod encoding;
mod export;
mod extensions;
mod focus;
mod protocol;
mod publish;
mod schedule;
mod session;
mod standard;
mod timeline;
mod transport;

use std::sync::Arc;

use tokio::runtime::Builder;
use tower_lsp_server::LspService;

use self::session::Session;
use crate::workspace::settings::Settings;
use crate::workspace::yield_to_others;

struct Backend(Arc<Session>);

/// Serves one editor on standard input and output, and ends the process with it. The editor's settings go
/// on top of `settings`.
pub fn serve(settings: Settings) -> std::io::Error {
    // Its other threads work out diagnostics, which can wait.
    let runtime = match Builder::new_current_thread().enable_time().on_thread_start(yield_to_others).build() {
        Ok(runtime) => runtime,
        Err(error) => return error,
    };
    let builder = LspService::build(|client| Backend(Arc::new(Session::new(client, settings))));
    let (service, socket) = extensions::register(builder).finish();
    let session = service.inner().0.clone();
    runtime.block_on(transport::serve(service, socket, |request| session.inspect(request)));
    // Dropping the runtime would wait for the work on its other threads.
    std::process::exit(session.exit_status())
}
