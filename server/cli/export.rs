//! `wavelens export`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use super::arguments::{Export, Options};
use super::{Outcome, load, terminal};
use crate::capture::Capture;
use crate::export::{self, Error, Filter, Format, Request};
use crate::source::FileName;
use crate::view::Missing;
use crate::workspace::state::Load;

pub fn run(arguments: &Export, options: &Options) -> Result<Outcome, Missing> {
    let output = arguments.output.as_ref().filter(|path| path.as_os_str() != "-");
    if output.is_none() && arguments.format == Format::Perfetto && io::stdout().is_terminal() {
        return Err(Missing::new("A Perfetto trace is binary. Name a file with -o."));
    }
    let mut snapshot = load::survey(&arguments.path, options, Load::Visible)?.snapshot();
    if snapshot.entries.is_empty() {
        terminal::problems(&snapshot.problems);
        return Err(load::nothing_in(&arguments.path, &snapshot));
    }
    snapshot.entries.sort_by_cached_key(|entry| {
        (
            entry.summary.run.folder.clone(),
            entry.summary.run.tag.clone(),
            entry.summary.dispatch,
            entry.summary.path.clone(),
        )
    });
    let captures: Vec<PathBuf> = snapshot.entries.iter().map(|entry| entry.summary.path.clone()).collect();
    let sources = |capture: &Capture, file: &FileName| {
        snapshot.entries.iter().find(|entry| entry.summary.path == capture.path)?.sources.content(file)
    };
    let mut problems = snapshot.problems.clone();
    let result = terminal::with_progress(|job, announce| {
        let request = Request {
            captures: &captures,
            format: arguments.format,
            filter: Filter {
                kernel: arguments.kernel.clone(),
                cu: arguments.cu,
                simd: arguments.simd,
                wave: arguments.wave,
            },
            instructions: arguments.instructions,
            sources: &sources,
            job: job.clone(),
            announce: &|_, bytes| announce(bytes),
        };
        match output {
            Some(path) => export::to_file(&request, path, &mut problems),
            None if arguments.format == Format::Perfetto => {
                export::write(&request, &mut io::stdout().lock(), &mut problems)
            }
            None => export::write(&request, &mut terminal::Escaped(io::stdout().lock()), &mut problems),
        }
    });
    problems.sort();
    problems.dedup();
    terminal::problems(&problems);
    match result {
        Err(Error::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => Ok(Outcome::Done),
        result => result.map(|()| Outcome::Done).map_err(|error| Missing::new(error.to_string())),
    }
}
