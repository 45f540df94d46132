//! The same streams, in other tools' formats. Captures are read one at a time and written as they
//! are read. Nothing is written before there is something to export.

mod addresses;
mod chrome;
mod filter;
mod flame;
mod folded;
mod input;
mod output;
pub mod perfetto;
mod speedscope;
mod timeline;

use std::fmt;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;

pub use filter::Filter;
use input::Input;
pub use output::to_file;

use crate::capture::code::demangle;
use crate::capture::{Capture, Fault, Job, Problem};
use crate::source::FileName;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Perfetto,
    Chrome,
    Folded,
    Speedscope,
    Addresses,
}

impl Format {
    pub const ALL: [Self; 5] = [Self::Perfetto, Self::Chrome, Self::Folded, Self::Speedscope, Self::Addresses];

    pub fn name(self) -> &'static str {
        match self {
            Self::Perfetto => "perfetto",
            Self::Chrome => "chrome",
            Self::Folded => "folded",
            Self::Speedscope => "speedscope",
            Self::Addresses => "addresses",
        }
    }

    pub fn is_timeline(self) -> bool {
        matches!(self, Self::Perfetto | Self::Chrome)
    }
}

impl FromStr for Format {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let known = Self::ALL.into_iter().find(|format| format.name() == name);
        known.ok_or_else(|| {
            format!("There is no format {name:?}. Use one of: {}.", Self::ALL.map(Self::name).join(", "))
        })
    }
}

/// Finds the captured text of a file of which the capture has no copy.
pub type Sources<'a> = &'a dyn Fn(&Capture, &FileName) -> Option<Arc<str>>;

#[derive(Clone)]
pub struct Request<'a> {
    /// A timeline shows them in this order.
    pub captures: &'a [PathBuf],
    pub format: Format,
    pub filter: Filter,
    /// Whether a timeline has a slice for every traced instruction.
    pub instructions: bool,
    pub sources: Sources<'a>,
    pub job: Job,
    /// Is told of each capture, and by how many bytes it will advance the job.
    pub announce: &'a dyn Fn(&Path, u64),
}

impl<'a> Request<'a> {
    pub fn new(captures: &'a [PathBuf], format: Format) -> Self {
        let (filter, job) = Default::default();
        Self { captures, format, filter, instructions: false, sources: &|_, _| None, job, announce: &|_, _| {} }
    }
}

#[derive(Debug)]
pub enum Error {
    /// Says which input is missing, and how to get it.
    Nothing(String),
    Output(io::Error),
    Cancelled,
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nothing(reason) => f.write_str(reason),
            Self::Output(error) => write!(f, "The export could not be written: {error}."),
            Self::Cancelled => f.write_str("The export was cancelled."),
        }
    }
}

impl std::error::Error for Error {}

/// What one capture gave. Of several, the last in this order explains the outcome best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    Unreadable,
    /// The capture lacks what the format needs. The text says what that is.
    Lacks(&'static str),
    FilteredOut,
    Exported,
}

trait Exporter {
    fn add(&mut self, input: &Input<'_>, problems: &mut Vec<Problem>) -> io::Result<Outcome>;

    /// Is called only after something was exported.
    fn finish(self: Box<Self>, problems: &mut Vec<Problem>) -> io::Result<()>;
}

/// Input that cannot be used goes to `problems`, and the rest is still exported.
pub fn write(request: &Request<'_>, out: &mut dyn Write, problems: &mut Vec<Problem>) -> Result<(), Error> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    let mut exporter: Box<dyn Exporter> = match request.format {
        Format::Perfetto => Box::new(timeline::Timeline::new(perfetto::Perfetto::new(&mut out))),
        Format::Chrome => Box::new(timeline::Timeline::new(chrome::Chrome::new(&mut out))),
        Format::Folded => Box::new(flame::Flame::new(&mut out, folded::write)),
        Format::Speedscope => Box::new(flame::Flame::new(&mut out, speedscope::write)),
        Format::Addresses => Box::new(addresses::Addresses::new(&mut out)),
    };
    let mut best = Outcome::Unreadable;
    let mut lacking = Vec::new();
    for path in request.captures {
        match Input::read(path, request, problems) {
            Ok(input) => {
                let outcome = exporter.add(&input, problems)?;
                if let Outcome::Lacks(reason) = outcome {
                    lacking.push(Problem::new(path, format!("Left out of the export. {reason}")));
                }
                best = best.max(outcome);
            }
            Err(problem) => problems.extend(Some(problem).filter(|problem| problem.fault != Fault::Foreign)),
        }
        if request.job.is_cancelled() {
            return Err(Error::Cancelled);
        }
    }
    let reason = match best {
        Outcome::Exported => {
            problems.extend(lacking);
            exporter.finish(problems)?;
            return Ok(out.flush()?);
        }
        Outcome::FilteredOut => {
            format!("No wave matches {}. Leave the filter out to see what there is.", request.filter)
        }
        Outcome::Lacks(reason) => reason.to_owned(),
        Outcome::Unreadable => "No capture could be read.".to_owned(),
    };
    Err(Error::Nothing(format!("Nothing to export as {}. {reason}", request.format.name())))
}

/// The first failure to write, for sinks that cannot return one.
#[derive(Default)]
struct Failure(Option<io::Error>);

impl Failure {
    fn guard(&mut self, write: impl FnOnce() -> io::Result<()>) {
        if self.0.is_none() {
            self.0 = write().err();
        }
    }

    fn has_happened(&self) -> bool {
        self.0.is_some()
    }

    fn into_result(self) -> io::Result<()> {
        self.0.map_or(Ok(()), Err)
    }
}

fn kernel_name(symbol: &str) -> String {
    if symbol.is_empty() { "unnamed kernel".to_owned() } else { demangle(symbol) }
}
