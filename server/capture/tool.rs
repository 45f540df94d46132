//! Runs an outside program: with no shell, within limits, and never for longer than wavelens itself runs.

pub mod guard;
pub mod places;

use std::io::{self, Read, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use self::guard::Running;
use crate::trace::{Job, limits};

/// How much of a program's complaints is kept.
const ERROR_BYTES: u64 = 1 << 20;
const POLL: Duration = Duration::from_millis(20);

pub struct Output {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

pub enum Failure {
    NotStarted(io::Error),
    TimedOut,
    /// It printed more than [`limits::TOOL_OUTPUT_BYTES`].
    TooMuchOutput,
    Cancelled,
}

impl Output {
    /// The complaint that best says why it failed, or else how it ended. It has no full stop.
    pub fn reason(&self) -> String {
        let lines = || self.stderr.lines().map(str::trim).filter(|line| !line.is_empty());
        match lines().find(|line| line.to_lowercase().contains("error:")).or_else(|| lines().next()) {
            Some(line) => line.trim_end_matches('.').chars().take(300).collect(),
            None => self.status.to_string(),
        }
    }
}

/// Everything goes through pipes, so that there is no temporary file to leave behind.
pub fn run(mut command: Command, input: Vec<u8>, time_limit: Duration, job: &Job) -> Result<Output, Failure> {
    enum Stream {
        Out(Vec<u8>),
        Error(Vec<u8>),
    }
    let start = Instant::now();
    let check = || match () {
        () if job.is_cancelled() => Err(Failure::Cancelled),
        () if start.elapsed() > time_limit => Err(Failure::TimedOut),
        () => Ok(()),
    };
    check()?;
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut running = Running::start(&mut command).map_err(Failure::NotStarted)?;
    let (stdin, out, error) = (running.child.stdin.take(), running.child.stdout.take(), running.child.stderr.take());
    let (sender, streams) = mpsc::channel();
    let error_sender = sender.clone();
    // A program that stops reading has failed, and says so itself.
    thread::spawn(move || stdin.map(|mut pipe| pipe.write_all(&input)));
    thread::spawn(move || out.map(|pipe| sender.send(Stream::Out(read(pipe, limits::TOOL_OUTPUT_BYTES + 1)))));
    thread::spawn(move || {
        let mut pipe = error?;
        let kept = read(&mut pipe, ERROR_BYTES);
        io::copy(&mut pipe, &mut io::sink()).ok();
        error_sender.send(Stream::Error(kept)).ok()
    });

    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    loop {
        match streams.recv_timeout(POLL) {
            Ok(Stream::Out(bytes)) if bytes.len() as u64 > limits::TOOL_OUTPUT_BYTES => {
                return Err(Failure::TooMuchOutput);
            }
            Ok(Stream::Out(bytes)) => stdout = bytes,
            Ok(Stream::Error(bytes)) => stderr = bytes,
            Err(RecvTimeoutError::Timeout) => check()?,
            Err(RecvTimeoutError::Disconnected) => break,
        }
    }
    loop {
        if let Some(status) = running.child.try_wait().map_err(Failure::NotStarted)? {
            return Ok(Output { status, stdout, stderr: String::from_utf8_lossy(&stderr).into_owned() });
        }
        check()?;
        thread::sleep(Duration::from_millis(1));
    }
}

fn read(pipe: impl Read, limit: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    pipe.take(limit).read_to_end(&mut bytes).ok();
    bytes
}
