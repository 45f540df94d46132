//! Protocol conversion, and the only module with LSP types. `docs/protocol.md` describes what it speaks.
//!
//! The framework runs handlers concurrently, so three rules hold here: an edit is applied before the
//! first await, requests to the client come from spawned tasks, and panics are caught.

mod buffers;
mod convert;
mod export;
mod guard;
mod input;
mod lifetime;
mod publish;
mod session;
mod standard;
mod uris;
mod views;

use std::sync::Arc;
use std::time::Duration;

use tower_lsp_server::{LspService, Server};

use session::Session;

struct Backend(Arc<Session>);

/// Serves one editor on standard input and output, and ends the process with it.
pub fn serve() -> std::io::Error {
    // Exports wait in their handlers, and must leave room for hints.
    const CONCURRENT_REQUESTS: usize = 64;
    let runtime = match tokio::runtime::Builder::new_current_thread().enable_time().build() {
        Ok(runtime) => runtime,
        Err(error) => return error,
    };
    let (service, socket) =
        views::register(LspService::build(|client| Backend(Arc::new(Session::new(client))))).finish();
    let session = service.inner().0.clone();
    let (relayed, relay) = tokio::io::duplex(1 << 16);
    let server =
        Server::new(relayed, lifetime::Output(tokio::io::stdout()), socket).concurrency_level(CONCURRENT_REQUESTS);
    runtime.spawn(async {
        input::relay(tokio::io::stdin(), relay).await.ok();
        // A script can close its end at once, and still wants its answers. An export is not waited for.
        tokio::time::sleep(Duration::from_secs(2)).await;
        std::process::exit(0)
    });
    runtime.block_on(server.serve(guard::Guard { service, session: session.clone() }));
    // Dropping the runtime would wait for a read of standard input.
    std::process::exit(session.exit_status())
}
