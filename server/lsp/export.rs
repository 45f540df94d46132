//! `wavelens/export` and its choices, the only requests that wait for the disk.

use std::io::{self, Write};

use tower_lsp_server::jsonrpc::{Error, ErrorCode, Result};
use tower_lsp_server::ls_types::MessageType;

use super::protocol::{Answer, ExportChoices, ExportChoicesParams, ExportParams, Exported, Where};
use super::{Backend, background};
use crate::analysis::filter::Filter;
use crate::analysis::window::Window;
use crate::export::{self, Format, Input, Request};
use crate::kernel::capture::KernelCapture;
use crate::text::format::plain;
use crate::trace::{Job, Problem};
use crate::view::Missing;
use crate::view::panels::export::{Candidate, candidates, other};
use crate::workspace::export::{to_file, with_lines};

fn failed(why: &str) -> Error {
    const REQUEST_FAILED: i64 = -32803;
    Error { code: ErrorCode::ServerError(REQUEST_FAILED), message: plain(why).into(), data: None }
}

/// Refuses every write, which ends an export as soon as it has something to say.
struct Refuse;

impl Write for Refuse {
    fn write(&mut self, _: &[u8]) -> io::Result<usize> {
        Err(io::ErrorKind::BrokenPipe.into())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn write(
    capture: &KernelCapture,
    request: Request<'_>,
    out: &mut dyn Write,
    problems: &mut Vec<Problem>,
) -> std::result::Result<(), export::Error> {
    let is_windowed = request.filter.se.is_some() || request.filter.window.is_bounded();
    let is_timeline = matches!(request.format, Format::Perfetto | Format::Chrome);
    let needs_streams = is_timeline || capture.summary.has_markers || is_windowed;
    if needs_streams && !capture.loaded.trace.streams.is_intact() {
        return Err(export::Error::Nothing(format!(
            "{} was overwritten or deleted after it was loaded, so it cannot be exported. Capture it again, or choose another.",
            capture.summary.path.display()
        )));
    }
    let mut symbols = vec![capture.kernel().symbol.clone()];
    // Waves that nothing names are those of a capture's only kernel.
    if capture.summary.kernels.len() <= 1 {
        symbols.push(String::new());
        symbols.extend(capture.scopes().map(|scopes| scopes.symbol.clone()));
    }
    let variants = capture.loaded.line_costs.kernels.iter().filter(|kernel| kernel.symbol == symbols[0]).count();
    let codeobj = capture.kernel().rows.first().filter(|_| variants > 1).map(|&row| capture.code().rows[row].codeobj);
    let request = Request { filter: Filter { symbols, codeobj, ..request.filter }, ..request };
    let input = Input { loaded: capture.loaded.clone(), sources: capture.sources.clone() };
    export::write(&request, [Ok(input)].into_iter(), out, problems)
}

/// Why a capture has nothing to export in a format.
fn obstacle(capture: &KernelCapture, format: Format, job: &Job) -> Option<String> {
    // Markers can take long to read, and the analysis has already found what they hold.
    let was_found = if format == Format::Addresses { capture.recorded().is_some() } else { capture.scopes().is_some() };
    if was_found && capture.loaded.trace.streams.is_intact() {
        return None;
    }
    match write(capture, Request { job: job.clone(), ..Request::new(format) }, &mut Refuse, &mut Vec::new()) {
        Err(export::Error::Nothing(why)) => Some(why),
        _ => None,
    }
}

impl Backend {
    /// The kernel's captures in use, or else only the one that `id` names, which may be any that is listed.
    async fn candidates(&self, at: Where, id: Option<String>) -> Result<std::result::Result<Vec<Candidate>, Missing>> {
        let focus = self.0.focus(at);
        let work = background::view(&self.0, move |to, job| {
            let profile = to.view.timed(&focus)?;
            let all = candidates(to.view, profile);
            let Some(id) = id else { return Ok(all) };
            if let Some(named) = all.into_iter().find(|(_, choice)| choice.id == id) {
                return Ok(vec![named]);
            }
            let gone = || Missing::new("That capture is gone, or does not hold the kernel. Choose again.");
            let entry = to.view.snapshot.entries.iter().find(|entry| entry.summary.id() == id).ok_or_else(gone)?;
            let entry = with_lines(entry, job).map_err(|problem| Missing::new(plain(&problem.to_string())))?;
            Ok(vec![other(to.view, profile, &entry).ok_or_else(gone)?])
        });
        work.await
    }

    pub(super) async fn export_choices(&self, params: ExportChoicesParams) -> Result<Answer<ExportChoices>> {
        let format: Format = params.format.parse().map_err(Error::invalid_params)?;
        let all = match self.candidates(params.at, params.capture).await? {
            Ok(all) => all,
            Err(missing) => return Ok(Answer::Missing(missing)),
        };
        let work = background::run(move |job| {
            let mut captures = Vec::new();
            let mut first_obstacle = None;
            for (capture, choice) in all {
                match obstacle(&capture, format, job) {
                    Some(why) => first_obstacle = first_obstacle.or(Some(why)),
                    None => captures.push(choice),
                }
            }
            match first_obstacle.filter(|_| captures.is_empty()) {
                Some(why) => Answer::Missing(Missing { missing: plain(&why) }),
                None => Answer::Found(ExportChoices { captures }),
            }
        });
        work.await
    }

    pub(super) async fn export(&self, params: ExportParams) -> Result<Exported> {
        let ExportParams { at, format, output, instructions, se, from, to, capture: id } = params;
        let window = Window::new(from, to).map_err(Error::invalid_params)?;
        let instructions = instructions.unwrap_or(false);
        let format: Format = format.parse().map_err(Error::invalid_params)?;
        if !output.is_absolute() {
            return Err(Error::invalid_params("The output must be an absolute path."));
        }
        let all = self.candidates(at, id).await?.map_err(|why| failed(&why.missing))?;
        let recorded = all.iter().find(|(capture, _)| format == Format::Addresses && capture.is_distorted());
        let (capture, choice) = recorded.unwrap_or(&all[0]).clone();
        let path = output.clone();
        let kept = self.0.with(|to| to.view.snapshot.entries.clone());
        let work = background::run(move |job| {
            let request = Request {
                filter: Filter { se, window, ..Filter::default() },
                instructions,
                job: job.clone(),
                ..Request::new(format)
            };
            let mut problems = Vec::new();
            let write = |out: &mut dyn Write| write(&capture, request, out, &mut problems);
            (to_file(&path, &kept, write), problems)
        });
        let (result, problems) = work.await?;
        for problem in &problems {
            self.0.client.log_message(MessageType::WARNING, plain(&problem.to_string())).await;
        }
        let cause = problems.first().map(|problem| format!(" {problem}")).unwrap_or_default();
        result.map_err(|error| failed(&format!("{error}{cause}")))?;
        Ok(Exported { path: output.to_string_lossy().into_owned(), capture: choice.label })
    }
}
