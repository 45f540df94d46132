//! `wavelens export`.

use std::io::{self, IsTerminal, Write};

use super::arguments::{Export, Options};
use super::{Outcome, load, terminal};
use crate::analysis::filter::Filter;
use crate::analysis::window::Window;
use crate::export::{Error, Format, Request};
use crate::view::Missing;
use crate::workspace::export::{to_file, write_all};
use crate::workspace::state::Load;

pub fn run(arguments: &Export, options: &Options) -> Result<Outcome, Missing> {
    let output = arguments.output.as_ref().filter(|path| path.as_os_str() != "-");
    if output.is_none() && arguments.format == Format::Perfetto && io::stdout().is_terminal() {
        return Err(Missing::new("A Perfetto trace is binary. Name a file with -o."));
    }
    let window = Window::new(arguments.window.from, arguments.window.to).map_err(Missing::new)?;
    let mut state = load::survey(&arguments.path, options, Load::Visible)?;
    let captures = state.entries().to_vec();
    if captures.is_empty() && !state.builds().is_empty() {
        return Err(Missing::no_time());
    }
    if captures.is_empty() {
        let problems = state.problems();
        terminal::problems(&problems);
        return Err(load::nothing_in(&arguments.path, &problems));
    }
    let mut problems = Vec::new();
    let result = terminal::with_progress(|job, announce| {
        state.count_reads_in(job);
        let Export { se, cu, simd, wave, .. } = *arguments;
        let filter = Filter { kernel: arguments.kernel.clone(), se, cu, simd, wave, window, ..Filter::default() };
        let request = Request {
            format: arguments.format,
            filter,
            instructions: arguments.instructions,
            job: job.clone(),
            announce,
        };
        let mut write = |out: &mut dyn Write| write_all(&mut state, &request, out, &mut problems);
        match output {
            Some(path) => to_file(path, &captures, write),
            None if arguments.format == Format::Perfetto => write(&mut io::stdout().lock()),
            None => write(&mut terminal::Escaped(io::stdout().lock())),
        }
    });
    terminal::problems(&problems);
    match result {
        Err(Error::Output(error)) if error.kind() == io::ErrorKind::BrokenPipe => Ok(Outcome::Done),
        result => result.map(|()| Outcome::Done).map_err(|error| Missing::new(error.to_string())),
    }
}
