//! Standard output and error. Either may be closed, and neither may be steered by a capture's text.

use std::io::{self, BufWriter, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde::Serialize;

use super::Outcome;
use crate::capture::{Job, Problem};
use crate::view::Missing;
use crate::view::words::plain;

pub fn complain(message: &str) {
    writeln!(io::stderr(), "wavelens: {}", plain(message)).ok();
}

pub fn problems(problems: &[Problem]) {
    problems.iter().for_each(|problem| complain(&problem.to_string()));
}

pub fn write(content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<Outcome, Missing> {
    let mut out = BufWriter::new(io::stdout().lock());
    match content(&mut out).and_then(|()| out.flush()) {
        // A reader such as `head` has seen enough.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Missing::new(format!("Standard output could not be written: {error}.")))
        }
        _ => Ok(Outcome::Done),
    }
}

pub fn print(lines: &[String]) -> Result<Outcome, Missing> {
    write(|out| lines.iter().try_for_each(|line| writeln!(out, "{}", plain(line))))
}

pub fn print_json(value: &impl Serialize) -> Result<Outcome, Missing> {
    write(|out| serde_json::to_writer_pretty(&mut *out, value).map_err(io::Error::from).and_then(|()| writeln!(out)))
}

/// Runs `work`, which announces bytes before its job reads them. Long work gets a bar on a terminal.
pub fn with_progress<T>(work: impl FnOnce(&Job, &dyn Fn(u64)) -> T) -> T {
    const DELAY: Duration = Duration::from_millis(250);
    const TICK: Duration = Duration::from_millis(80);
    let style = ProgressStyle::with_template("reading {wide_bar} {bytes} of {total_bytes}, {eta} left");
    let bar = ProgressBar::with_draw_target(Some(0), ProgressDrawTarget::hidden())
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    let (job, (running, finished)) = (Job::default(), mpsc::channel::<()>());
    std::thread::scope(|threads| {
        let (bar, job) = (&bar, &job);
        threads.spawn(move || {
            let goes_on = |wait| finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
            if goes_on(DELAY) {
                bar.set_draw_target(ProgressDrawTarget::stderr());
                while goes_on(TICK) {
                    bar.set_position(job.bytes_read().min(bar.length().unwrap_or(0)));
                }
                bar.finish_and_clear();
            }
        });
        let _running = running;
        work(job, &|bytes| bar.inc_length(bytes))
    })
}
