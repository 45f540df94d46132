//! The problems that reading a file can give, in words.

use std::path::Path;
use std::{fmt, io};

use crate::trace::{Problem, ProblemKind};

/// What reading gives for a file that was rewritten meanwhile, as NFS does too.
pub(super) const CHANGED: io::ErrorKind = io::ErrorKind::StaleNetworkFileHandle;

const COPY_AGAIN: &str = "Copy it again, or rerun rocprofv3.";

/// What reading gives once its job is cancelled.
pub(super) const CANCELLED: io::ErrorKind = io::ErrorKind::ConnectionAborted;

impl Problem {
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
        Self::of(ProblemKind::Unfinished, path, format!("{cause} Otherwise copy it again, or rerun rocprofv3."))
    }

    /// The same problem, with the remedy for a compiler's product in the place of that for a capture.
    pub fn about_a_build(mut self) -> Self {
        self.message = match self.kind {
            ProblemKind::Unfinished => {
                "The file is empty or cut short. If it is still being built, wait. Otherwise build it again.".into()
            }
            _ => self.message.replace(COPY_AGAIN, "Build it again."),
        };
        self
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
        Self::of(ProblemKind::Cancelled, path, "Reading was cancelled.")
    }

    pub fn io(path: &Path, error: &io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::NotFound => {
                Self::of(ProblemKind::Missing, path, format!("The file is missing. {COPY_AGAIN}"))
            }
            CANCELLED => Self::cancelled(path),
            CHANGED => Self::of(
                ProblemKind::Unfinished,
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
}
