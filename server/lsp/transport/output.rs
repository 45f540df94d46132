//! Writes messages to standard output, whose closing ends the process.

use std::io::Write;
use std::marker::PhantomData;

use serde::Serialize;
use tower_lsp_server::jsonrpc::Response;

/// An answer that is JSON text already. The service turns each answer into a tree of JSON values on the request
/// thread, and this one's tree is a single string.
#[derive(Serialize)]
pub struct Encoded<T> {
    #[serde(rename = "$encoded")]
    text: String,
    #[serde(skip)]
    of: PhantomData<fn() -> T>,
}

impl<T: Serialize> Encoded<T> {
    pub fn new(answer: &T) -> Self {
        Self { text: json(answer), of: PhantomData }
    }

    pub fn bytes(&self) -> usize {
        self.text.len()
    }
}

pub fn answer(response: &Response) {
    match response.result().and_then(|result| result["$encoded"].as_str()) {
        Some(text) => write(&[&format!(r#"{{"jsonrpc":"2.0","id":{},"result":"#, json(response.id())), text, "}"]),
        None => send(response),
    }
}

pub fn send(message: &impl Serialize) {
    write(&[&json(message)]);
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("the protocol's maps have text for keys")
}

fn write(parts: &[&str]) {
    let length: usize = parts.iter().map(|part| part.len()).sum();
    let mut output = std::io::stdout().lock();
    let written = write!(output, "Content-Length: {length}\r\n\r\n")
        .and_then(|()| parts.iter().try_for_each(|part| output.write_all(part.as_bytes())))
        .and_then(|()| output.flush());
    if written.is_err() {
        std::process::exit(0);
    }
}
