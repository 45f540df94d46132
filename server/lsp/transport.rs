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

use std::time::Duration;

use futures_util::stream::FuturesUnordered;
use futures_util::{SinkExt, StreamExt};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep_until};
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
    let (sender, mut incoming) = mpsc::unbounded_channel();
    std::thread::spawn(move || input::read(std::io::stdin().lock(), |message| drop(sender.send(message))));
    let (mut to_client, mut from_client) = socket.split();
    let mut handlers = FuturesUnordered::new();
    let mut deadline = None;
    loop {
        // In this order, a handler has started before the next message is looked at.
        tokio::select! {
            biased;
            Some(request) = to_client.next() => output::send(&request),
            Some(response) = handlers.next() => {
                if let Some(response) = response {
                    output::answer(&response);
                }
            }
            message = incoming.recv(), if deadline.is_none() => match message {
                Some(Incoming::Response(response)) => drop(from_client.send(response).await),
                Some(Incoming::Request(request)) => {
                    deadline = (request.method() == "exit").then(|| Instant::now() + LAST_ANSWERS);
                    inspect(&request);
                    handlers.push(guard::call(&mut service, request));
                }
                None => deadline = Some(Instant::now() + LAST_ANSWERS),
            },
            () = async { sleep_until(deadline.unwrap_or_else(Instant::now)).await }, if deadline.is_some() => return,
        }
        if deadline.is_some() && handlers.is_empty() {
            return;
        }
    }
}
