//! Input that could not be used.

use std::path::{Path, PathBuf};
use std::{fmt, io};

/// Names the file, the cause and the remedy. It never hides the rest of a capture.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    pub path: PathBuf,
    pub fault: Fault,
    /// The cause, then the remedy, in sentences that do not repeat the path.
    pub message: String,
}

/// What callers tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    Missing,
    /// Empty or cut short, as a file is while it is being written.
    Unfinished,
    /// Has a capture's name but belongs to some other program.
    Foreign,
    Unusable,
    /// The load was superseded. Nobody is told.
    Cancelled,
}

/// What reading gives for a file that was rewritten meanwhile, as NFS does too.
pub(super) const CHANGED: io::ErrorKind = io::ErrorKind::StaleNetworkFileHandle;

const COPY_AGAIN: &str = "Copy it again, or rerun rocprofv3.";

impl Problem {
    pub fn new(path: &Path, message: impl Into<String>) -> Self {
        Self::of(Fault::Unusable, path, message)
    }

    pub fn of(fault: Fault, path: &Path, message: impl Into<String>) -> Self {
        Self { path: path.to_owned(), fault, message: message.into() }
    }

    pub fn garbled(path: &Path, cause: impl fmt::Display) -> Self {
        // A parser's message can quote any amount of the input.
        let cause: String = cause.to_string().chars().take(200).collect();
        Self::new(
            path,
            format!("The file is damaged, or in a layout that wavelens does not know: {cause}. {COPY_AGAIN}"),
        )
    }

    pub fn unfinished(path: &Path) -> Self {
        let cause = "The file is empty or cut short. If it is still being written, wait.";
        Self::of(Fault::Unfinished, path, format!("{cause} Otherwise copy it again, or rerun rocprofv3."))
    }

    pub fn too_large(path: &Path, what: &str, limit: u64) -> Self {
        let remedy = "Trace fewer kernels or a smaller launch.";
        Self::new(path, format!("The file exceeds the limit of {limit} {what}. {remedy}"))
    }

    /// `part` is empty for the whole file, or such as ` in a row`.
    pub fn too_many_bytes(path: &Path, part: &str, limit: u64) -> Self {
        let units = [(30, "GiB"), (20, "MiB"), (10, "KiB")];
        let (shift, unit) =
            units.into_iter().find(|(shift, _)| limit.trailing_zeros() >= *shift).unwrap_or((0, "bytes"));
        Self::too_large(path, &format!("{unit}{part}"), limit >> shift)
    }

    pub fn cancelled(path: &Path) -> Self {
        Self::of(Fault::Cancelled, path, "Reading was cancelled.")
    }

    pub fn io(path: &Path, error: &io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => Self::of(Fault::Missing, path, format!("The file is missing. {COPY_AGAIN}")),
            CHANGED => Self::of(
                Fault::Unfinished,
                path,
                "The file changed while it was being read. Wait until rocprofv3 or the copy has finished.",
            ),
            io::ErrorKind::OutOfMemory => {
                Self::new(path, "The file does not fit in memory. Free some, or raise the process's limit.")
            }
            _ => Self::new(path, format!("It cannot be read: {error}. Check its permissions and links.")),
        }
    }

    pub fn json(path: &Path, error: &serde_json::Error) -> Self {
        match error.io_error_kind() {
            Some(kind) => Self::io(path, &kind.into()),
            None if error.is_eof() => Self::unfinished(path),
            // serde_json has no other way to tell.
            None if error.to_string().starts_with("recursion limit") => {
                Self::garbled(path, "it exceeds the limit of 128 levels of nesting")
            }
            None => Self::garbled(path, error),
        }
    }

    /// Keeps many problems of one kind from burying the others.
    pub fn first_few(mut problems: Vec<Self>) -> Vec<Self> {
        const MOST: usize = 3;
        if problems.len() > MOST + 1 {
            let others = problems.drain(MOST..).count();
            problems[MOST - 1].message += &format!(" {others} more files cannot be used either.");
        }
        problems
    }

    /// Adds what the user goes without.
    pub fn costing(mut self, loss: &str) -> Self {
        self.message = format!("{} {loss}", self.message);
        self
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.path.display(), self.message)
    }
}

impl std::error::Error for Problem {}
