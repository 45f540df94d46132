//! Input that could not be used.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

/// Names the file, the cause and the remedy. It never hides the rest of a capture.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    pub path: PathBuf,
    pub kind: ProblemKind,
    /// The cause, then the remedy, in sentences that do not repeat the path.
    pub message: String,
}

/// What callers tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ProblemKind {
    Missing,
    /// Empty or cut short, as a file is while it is being written.
    Unfinished,
    /// Has a capture's name but belongs to some other program.
    Foreign,
    Unusable,
    /// The load was superseded. Nobody is told.
    Cancelled,
}

impl Problem {
    pub fn is_cancelled(&self) -> bool {
        self.kind == ProblemKind::Cancelled
    }

    pub fn new(path: &Path, message: impl Into<String>) -> Self {
        Self::of(ProblemKind::Unusable, path, message)
    }

    pub fn of(kind: ProblemKind, path: &Path, message: impl Into<String>) -> Self {
        Self { path: path.to_owned(), kind, message: message.into() }
    }

    /// Turns a panic into a problem, so that one capture cannot take the others with it.
    pub fn guard<T>(path: &Path, work: impl FnOnce() -> T) -> Result<T, Self> {
        catch_unwind(AssertUnwindSafe(work)).map_err(|_| {
            Self::new(path, "wavelens failed while reading this. Please report it, with the capture if you can.")
        })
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
    pub fn with_consequence(mut self, loss: &str) -> Self {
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
