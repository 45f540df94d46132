//! Carries messages between the editor and tower-lsp-server 0.23's service. That library's own loop stops reading
//! at the first message that it cannot parse, ignores a failed write, and changes threads for each read and write,
//! which a busy machine makes slow.
//!
//! - `input` and `output` frame the messages.
//! - `guard`: in the service, a panic in a handler ends the server, "no parameters" is accepted in one spelling only,
//!   the trace level `compact` is refused, and an unknown `$/` request gets no answer.
//! - `uris`: it drops a message with a loosely spelled URI, and requires a valid URI on the way out.
//! - `lifetime`: it lives on when its editor is gone.

mod guard;
mod input;
pub mod lifetime;
mod output;
pub mod uris;

use std::thread;
use std::time::Duration;

use futures_util::stream::FuturesUnordered;
use futures_util::{SinkExt, StreamExt};
use tokio::sync::mpsc;
use tower_lsp_server::jsonrpc::Request;
use tower_lsp_server::{ClientSocket, LanguageServer, LspService};

pub use self::guard::internal_error;
use self::input::Incoming;
pub use self::output::Encoded;

/// A script can close its end at once, and still wants its answers. An export is not waited for.
const LAST_ANSWERS: Duration = Duration::from_secs(2);

/// Serves standard input and output until the editor says `exit` or closes its end. `inspect` sees each message as
/// the editor spelled it.
pub async fn serve<S: LanguageServer>(mut service: LspService<S>, socket: ClientSocket, inspect: impl Fn(&Request)) {
    // It has no bound, so that a client can finish writing before it reads.
    let (sender, mut incoming) = mpsc::unbounded_channel();
    thread::spawn(move || {
        input::read(std::io::stdin().lock(), move |message| drop(sender.send(message))).ok();
        // This also ends a write that nobody reads.
        thread::sleep(LAST_ANSWERS);
        std::process::exit(0)
    });
    let (mut to_client, mut from_client) = socket.split();
    let mut handlers = FuturesUnordered::new();
    let mut is_open = true;
    while is_open || !handlers.is_empty() {
        // In this order, a handler has started before the next message is looked at.
        tokio::select! {
            biased;
            Some(request) = to_client.next() => output::send(&request),
            response = handlers.next(), if !handlers.is_empty() => response.flatten().iter().for_each(output::answer),
            message = incoming.recv(), if is_open => match message {
                Some(Incoming::Response(response)) => drop(from_client.send(response).await),
                Some(Incoming::Request(request)) => {
                    is_open = request.method() != "exit";
                    inspect(&request);
                    handlers.push(guard::call(&mut service, request));
                }
                None => is_open = false,
            },
        }
    }
}
