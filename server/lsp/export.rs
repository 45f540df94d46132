//! `wavelens/export`, the one request that waits for the disk.

use std::io::Write;

use tower_lsp_server::jsonrpc::{Error, ErrorCode, Result};
use tower_lsp_server::ls_types::MessageType;

use super::Backend;
use super::protocol::{ExportParams, Exported};
use crate::export::{self, Format, Input, Request};
use crate::profile::filter::Filter;
use crate::profile::window::Window;
use crate::select::{KernelCapture, KernelProfile};
use crate::trace::Job;
use crate::view::format::plain;
use crate::workspace::export::to_file;

/// Stops the work when the request is cancelled.
struct CancelOnDrop(Job);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

fn failed(why: &str) -> Error {
    const REQUEST_FAILED: i64 = -32803;
    Error { code: ErrorCode::ServerError(REQUEST_FAILED), message: plain(why).into(), data: None }
}

fn capture(profile: &KernelProfile, format: Format) -> KernelCapture {
    let best = if format == Format::Addresses { profile.accesses.as_ref() } else { profile.current(&profile.scopes) };
    best.unwrap_or(&profile.costs).clone()
}

impl Backend {
    pub(super) async fn export(&self, params: ExportParams) -> Result<Exported> {
        let ExportParams { at, format, output, instructions, se, from, to } = params;
        let window = Window::new(from, to).map_err(Error::invalid_params)?;
        let instructions = instructions.unwrap_or(false);
        let format: Format = format.parse().map_err(Error::invalid_params)?;
        if !output.is_absolute() {
            return Err(Error::invalid_params("The output must be an absolute path."));
        }
        let focus = self.0.focus(at);
        let capture = self
            .0
            .with(|to| to.view.focus(&focus).map(|profile| capture(profile, format)))
            .map_err(|why| failed(&why.missing))?;
        let needs_streams = format.is_timeline() || capture.summary.has_markers || se.is_some() || window.is_bounded();
        if needs_streams && !capture.loaded.trace.streams.is_intact() {
            let path = capture.summary.path.display();
            return Err(failed(&format!(
                "{path} was overwritten or deleted after it was loaded, so it cannot be exported. Capture it again, or choose another."
            )));
        }
        let stop = CancelOnDrop(Job::default());
        let job = stop.0.clone();
        let path = output.clone();
        let work = tokio::task::spawn_blocking(move || {
            let kernel = (capture.summary.kernels.len() > 1).then(|| capture.kernel().symbol.clone());
            let request = Request {
                filter: Filter { kernel, se, window, ..Filter::default() },
                instructions,
                job,
                ..Request::new(format)
            };
            let input = Input { loaded: capture.loaded, sources: capture.sources };
            let mut problems = Vec::new();
            let write = |out: &mut dyn Write| export::write(&request, [Ok(input)].into_iter(), out, &mut problems);
            (to_file(&path, std::slice::from_ref(&capture.summary.path), write), problems)
        });
        let (result, problems) = work.await.map_err(|_| Error::internal_error())?;
        for problem in &problems {
            self.0.client.log_message(MessageType::WARNING, plain(&problem.to_string())).await;
        }
        let cause = problems.first().map(|problem| format!(" {problem}")).unwrap_or_default();
        result.map_err(|error| failed(&format!("{error}{cause}")))?;
        Ok(Exported { path: output.to_string_lossy().into_owned() })
    }
}
