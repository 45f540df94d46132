//! Protocol conversion, and the only module with LSP types. `docs/protocol.md` describes what it speaks.
//!
//! The framework runs handlers concurrently, so three rules hold here: an edit is applied before the
//! first await, requests to the client come from spawned tasks, and panics are caught.

mod buffers;
mod convert;
mod export;
mod guard;
mod lifetime;
mod publish;
mod session;
mod standard;
mod uris;
mod views;

use std::sync::Arc;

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
    let server = Server::new(lifetime::Stream(tokio::io::stdin()), lifetime::Stream(tokio::io::stdout()), socket);
    runtime.block_on(
        server.concurrency_level(CONCURRENT_REQUESTS).serve(guard::Guard { service, session: session.clone() }),
    );
    // Dropping the runtime would wait for a read of standard input.
    std::process::exit(i32::from(!session.is_shut_down()))
}
