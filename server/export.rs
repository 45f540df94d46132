//! Traces in other tools' formats. Captures are taken one at a time and written as their streams are read.
//! Nothing is written before there is something to export.

mod addresses;
mod chrome;
mod flame;
mod folded;
pub mod perfetto;
mod speedscope;
mod timeline;

use std::fmt;
use std::io::{self, BufWriter, Write};
use std::str::FromStr;
use std::sync::Arc;

use strum::{IntoStaticStr, VariantArray};

use self::timeline::Timeline;
use crate::analysis::filter::Filter;
use crate::analysis::lines::costs::LoadedTrace;
use crate::analysis::open_trace::{OpenTrace, Outcome};
use crate::source::SourceFiles;
use crate::trace::{Job, Problem};

#[derive(Clone, Copy, Debug, PartialEq, Eq, IntoStaticStr, VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Format {
    Perfetto,
    Chrome,
    Folded,
    Speedscope,
    Addresses,
}

impl Format {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl FromStr for Format {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let names: Vec<&str> = Self::VARIANTS.iter().map(<&str>::from).collect();
        let known = Self::VARIANTS.iter().copied().find(|format| format.name() == name);
        known.ok_or_else(|| format!("There is no format {name:?}. Use one of: {}.", names.join(", ")))
    }
}

/// One capture to export.
pub struct Input {
    pub loaded: Arc<LoadedTrace>,
    pub sources: Arc<SourceFiles>,
}

#[derive(Clone)]
pub struct Request<'a> {
    pub format: Format,
    pub filter: Filter,
    /// Whether a timeline has a slice for every traced instruction.
    pub instructions: bool,
    pub job: Job,
    /// It is told of bytes before the job reads them.
    pub announce: &'a dyn Fn(u64),
}

impl Request<'_> {
    pub fn new(format: Format) -> Self {
        Self { format, filter: Filter::default(), instructions: false, job: Job::default(), announce: &|_| {} }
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

trait Exporter {
    fn add(
        &mut self,
        open: &mut OpenTrace<'_>,
        request: &Request<'_>,
        problems: &mut Vec<Problem>,
    ) -> io::Result<Outcome>;
    /// It is called only after something was exported.
    fn finish(self: Box<Self>, problems: &mut Vec<Problem>) -> io::Result<()>;
}

/// A timeline shows `inputs` in their order. What cannot be used goes to `problems`, and the rest is still
/// exported.
pub fn write(
    request: &Request<'_>,
    inputs: impl Iterator<Item = Result<Input, Problem>>,
    out: &mut dyn Write,
    problems: &mut Vec<Problem>,
) -> Result<(), Error> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    let mut exporter: Box<dyn Exporter> = match request.format {
        Format::Perfetto => Box::new(Timeline::new(perfetto::Perfetto::new(&mut out))),
        Format::Chrome => Box::new(Timeline::new(chrome::Chrome::new(&mut out))),
        Format::Folded => Box::new(flame::Flame::new(&mut out, folded::write)),
        Format::Speedscope => Box::new(flame::Flame::new(&mut out, speedscope::write)),
        Format::Addresses => Box::new(addresses::Addresses { out: &mut out, written: 0 }),
    };
    let mut best = None;
    let mut lacking = Vec::new();
    for input in inputs {
        match input {
            Ok(Input { loaded, sources }) => {
                let texts = |file: &_| sources.content(file);
                let mut open = OpenTrace::new(&loaded, &texts, &request.job, problems);
                let outcome = exporter.add(&mut open, request, problems)?;
                if let Outcome::Lacks(reason) = outcome {
                    lacking.push(Problem::new(&loaded.trace.path, format!("Left out of the export. {reason}")));
                }
                best = best.max(Some(outcome));
            }
            Err(problem) => problems.push(problem),
        }
        if request.job.is_cancelled() {
            return Err(Error::Cancelled);
        }
    }
    let reason = match best {
        Some(Outcome::Found) => {
            problems.extend(lacking);
            exporter.finish(problems)?;
            return Ok(out.flush()?);
        }
        Some(Outcome::FilteredOut) => {
            format!("No wave matches {}. Leave the filter out to see what there is.", request.filter)
        }
        Some(Outcome::Lacks(reason)) => reason.to_owned(),
        None => "No capture could be read.".to_owned(),
    };
    Err(Error::Nothing(format!("Nothing to export as {}. {reason}", request.format.name())))
}
