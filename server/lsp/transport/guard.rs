//! Wraps the framework's service. Without this, a panic in one handler would end the server, and a message
//! would be dropped for a loosely spelled URI, for the wrong way of sending no parameters, or for a newer trace
//! level. An unknown `$/` request would never be answered.

use std::panic::AssertUnwindSafe;

use futures_util::FutureExt;
use serde_json::Value;
use tower_lsp_server::jsonrpc::{Error, Id, Request, Response};
use tower_lsp_server::{ExitedError, LanguageServer, LspService};
use tower_service::Service;

use super::uris;

/// The service is always ready here, since `initialize` is answered before the next message is looked at.
pub fn call<S: LanguageServer>(
    service: &mut LspService<S>,
    request: Request,
) -> impl Future<Output = Option<Response>> + use<S> {
    let (method, id, mut params) = request.into_parts();
    if let Some(params) = &mut params {
        normalize_uris(params);
    }
    // The framework knows fewer trace levels than clients do, and wavelens uses none.
    if let Some(Value::Object(fields)) = params.as_mut().filter(|_| method == "initialize") {
        fields.remove("trace");
    }
    let unanswered = id.clone().filter(|_| method.starts_with("$/"));
    // Clients differ on how to send no parameters, and the framework takes one way for each method.
    let params = match params {
        _ if method == "shutdown" || method == "exit" => None,
        Some(params) if !params.is_null() && params != serde_json::json!([]) => Some(params),
        _ => Some(serde_json::json!({})),
    };
    let mut builder = Request::build(method);
    if let Some(params) = params {
        builder = builder.params(params);
    }
    if let Some(id) = id.clone() {
        builder = builder.id(id);
    }
    let not_found = unanswered.map(|id| Response::from_error(id, Error::method_not_found()));
    catch_panic(id, service.call(builder.finish())).map(|response| response.or(not_found))
}

/// The answer to a request whose handler panicked.
pub fn internal_error() -> Error {
    Error {
        message: "wavelens failed on this request. Please report it, with the server's log.".into(),
        ..Error::internal_error()
    }
}

async fn catch_panic(
    id: Option<Id>,
    handler: impl Future<Output = Result<Option<Response>, ExitedError>>,
) -> Option<Response> {
    match AssertUnwindSafe(handler).catch_unwind().await {
        Ok(outcome) => outcome.ok()?,
        Err(_) => id.map(|id| Response::from_error(id, internal_error())),
    }
}

fn normalize_uris(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(normalize_uris),
        Value::Object(fields) => {
            for (key, field) in fields {
                match field {
                    Value::String(uri) if key == "uri" || key == "rootUri" => *uri = uris::normalize(uri),
                    _ => normalize_uris(field),
                }
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_in_a_handler_becomes_that_requests_error() {
        let outcome = catch_panic(Some(Id::Number(7)), async { panic!("on purpose") }).now_or_never();
        let response = outcome.unwrap().unwrap();
        assert_eq!((response.id(), response.is_error()), (&Id::Number(7), true));
    }
}
