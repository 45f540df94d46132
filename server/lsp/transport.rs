//! Workarounds for tower-lsp-server 0.23. Each module names the fault that it serves, and can go once
//! that is mended.
//!
//! - `input`: the server stops reading at the first message that it cannot parse.
//! - `guard`: a panic in a handler ends the server, "no parameters" is accepted in one spelling only, the trace
//!   level `compact` is refused, and an unknown `$/` request gets no answer.
//! - `uris`: a message with a loosely spelled URI is dropped, and a valid URI is required on the way out.
//! - `lifetime`: the server lives on when its editor is gone.

mod guard;
mod input;
pub mod lifetime;
pub mod uris;

use std::time::Duration;

pub use self::guard::internal_error;
use tokio::runtime::Runtime;
use tower_lsp_server::jsonrpc::Request;
use tower_lsp_server::{ClientSocket, LanguageServer, LspService, Server};

/// Serves standard input and output until the editor says `exit`. `inspect` sees each message as the
/// editor spelled it.
pub fn serve<S: LanguageServer>(
    runtime: &Runtime,
    service: LspService<S>,
    socket: ClientSocket,
    inspect: impl Fn(&Request) + Send + 'static,
) {
    // Exports wait in their handlers, and must leave room for hints.
    const CONCURRENT_REQUESTS: usize = 64;
    let (relayed, relay) = tokio::io::duplex(1 << 16);
    let output = lifetime::Output(tokio::io::stdout());
    let server = Server::new(relayed, output, socket).concurrency_level(CONCURRENT_REQUESTS);
    runtime.spawn(async {
        input::relay(tokio::io::stdin(), relay).await.ok();
        // A script can close its end at once, and still wants its answers. An export is not waited for.
        tokio::time::sleep(Duration::from_secs(2)).await;
        std::process::exit(0)
    });
    runtime.block_on(server.serve(guard::Guard { service, inspect }));
}
