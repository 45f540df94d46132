//! Reads the editor's messages. One that cannot be parsed is dropped, and bytes that are not Unicode are replaced.

use std::io::{self, BufRead, Read};

use serde_json::Value;
use tower_lsp_server::jsonrpc::{Request, Response};

use crate::source::decode;

pub enum Incoming {
    /// Or a notification.
    Request(Request),
    Response(Response),
}

/// Returns when the editor closes its end.
pub fn read(mut from: impl BufRead, deliver: impl Fn(Incoming)) -> io::Result<()> {
    let mut length = None;
    loop {
        let mut line = Vec::new();
        if from.read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        let line = decode(&line).to_ascii_lowercase();
        if let Some((_, value)) = line.rsplit_once("content-length:") {
            length = value.trim().parse::<u64>().ok();
        } else if let Some(length) = length.take_if(|_| line.trim().is_empty()) {
            let mut body = Vec::new();
            (&mut from).take(length).read_to_end(&mut body)?;
            match parse(&body) {
                Ok(message) => deliver(message),
                Err(error) => tracing::warn!("a message from the editor was dropped: {error}"),
            }
        }
    }
}

fn parse(body: &[u8]) -> serde_json::Result<Incoming> {
    let message: Value = serde_json::from_str(&without_lone_surrogates(&decode(body)))?;
    match message.get("method") {
        Some(_) => serde_json::from_value(message).map(Incoming::Request),
        None => serde_json::from_value(message).map(Incoming::Response),
    }
}

/// JavaScript can write half of a surrogate pair as an escape, which serde_json refuses. Its replacement
/// is as wide in UTF-16, so columns stay right.
fn without_lone_surrogates(mut json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut normalized = String::new();
    while let Some(at) = json.find('\\') {
        normalized += &json[..at];
        let rest = &json[at..];
        let (length, is_lone) = match (unit(rest), rest.get(6..).and_then(unit)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => (12, false),
            (Some(0xd800..0xe000), _) => (6, true),
            _ => (if rest.starts_with("\\\\") { 2 } else { 1 }, false),
        };
        normalized += if is_lone { "\u{fffd}" } else { &rest[..length] };
        json = &rest[length..];
    }
    normalized + json
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_lone_surrogate_is_replaced() {
        assert_eq!(without_lone_surrogates(r"a\ud834\udd1e \ud834b \\ud834 \n\udd1e"), r"a\ud834\udd1e �b \\ud834 \n�");
    }
}
