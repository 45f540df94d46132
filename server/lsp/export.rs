//! `wavelens/export`, the one request that waits for the disk.

use tower_lsp_server::jsonrpc::{Error, ErrorCode, Result};
use tower_lsp_server::ls_types::MessageType;

use super::Backend;
use super::protocol::{ExportParams, Exported};
use crate::capture::{Capture, Job};
use crate::export::{self, Filter, Format, Request};
use crate::source::FileName;
use crate::view::words::plain;
use crate::workspace::{Evidence, Shown};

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

fn evidence(shown: &Shown, format: Format) -> Evidence {
    let best = if format == Format::Addresses { shown.accesses.as_ref() } else { shown.current(&shown.scopes) };
    best.unwrap_or(&shown.costs).clone()
}

impl Backend {
    pub(super) async fn export(&self, params: ExportParams) -> Result<Exported> {
        let ExportParams { at, format, output, instructions } = params;
        let instructions = instructions.unwrap_or(false);
        let format: Format = format.parse().map_err(Error::invalid_params)?;
        if !output.is_absolute() {
            return Err(Error::invalid_params("The output must be an absolute path."));
        }
        let focus = self.0.focus(at);
        let evidence = self
            .0
            .with(|to| to.view.focus(&focus).map(|shown| evidence(shown, format)))
            .map_err(|why| failed(&why.missing))?;
        let (stop, path) = (CancelOnDrop(Job::default()), output.clone());
        let job = stop.0.clone();
        let work = tokio::task::spawn_blocking(move || {
            let (captures, mut problems) = ([evidence.summary.path.clone()], Vec::new());
            let sources = |_: &Capture, file: &FileName| evidence.sources.content(file);
            let kernel = (evidence.summary.kernels.len() > 1).then(|| evidence.kernel().symbol.clone());
            let filter = Filter { kernel, ..Filter::default() };
            let request = Request { filter, instructions, sources: &sources, job, ..Request::new(&captures, format) };
            (export::to_file(&request, &path, &mut problems), problems)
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
