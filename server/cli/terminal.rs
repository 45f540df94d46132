//! Standard output and error. Either may be closed, and neither may be steered by a capture's text.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde::Serialize;

use super::Outcome;
use crate::text::format::{is_control_or_bidi, plain};
use crate::trace::{Job, Problem};
use crate::view::Missing;

pub fn complain(message: &str) {
    writeln!(io::stderr(), "wavelens: {}", plain(message)).ok();
}

/// What another program has printed.
pub fn pass_on(text: &str) {
    for line in text.lines() {
        writeln!(io::stderr(), "{}", plain(line)).ok();
    }
}

pub fn problems(problems: &[Problem]) {
    for problem in problems.iter() {
        complain(&problem.to_string());
    }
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
    write(|out| {
        serde_json::to_writer_pretty(Escaped(&mut *out), value).map_err(io::Error::from).and_then(|()| writeln!(out))
    })
}

/// Escapes what JSON lets pass and a terminal obeys. Each write must hold whole characters.
pub struct Escaped<W>(pub W);

impl<W: Write> Write for Escaped<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut written = 0;
        let text = if bytes.is_ascii() { "" } else { str::from_utf8(bytes).unwrap_or_default() };
        for (at, c) in text.char_indices().filter(|&(_, c)| !c.is_ascii() && is_control_or_bidi(c)) {
            self.0.write_all(&bytes[written..at])?;
            write!(self.0, "\\u{:04x}", u32::from(c))?;
            written = at + c.len_utf8();
        }
        self.0.write_all(&bytes[written..]).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Runs `work`, which announces bytes before its job reads them. Long work gets a bar on a terminal.
pub fn with_progress<T>(work: impl FnOnce(&Job, &(dyn Fn(u64) + Sync)) -> T) -> T {
    const DELAY: Duration = Duration::from_millis(250);
    const TICK: Duration = Duration::from_millis(80);
    let job = Job::default();
    if !io::stderr().is_terminal() {
        return work(&job, &|bytes| job.expect(bytes));
    }
    let style = ProgressStyle::with_template("reading {wide_bar} {bytes} of {total_bytes}, {eta} left");
    let bar = ProgressBar::with_draw_target(Some(0), ProgressDrawTarget::hidden())
        .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    let (running, finished) = mpsc::channel::<()>();
    std::thread::scope(|threads| {
        let bar = &bar;
        let job = &job;
        threads.spawn(move || {
            let goes_on = |wait| finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
            if goes_on(DELAY) {
                bar.set_draw_target(ProgressDrawTarget::stderr());
                while goes_on(TICK) {
                    bar.set_length(job.bytes_expected());
                    bar.set_position(job.bytes_read().min(job.bytes_expected()));
                }
                bar.finish_and_clear();
            }
        });
        let _running = running;
        work(job, &|bytes| job.expect(bytes))
    })
}
