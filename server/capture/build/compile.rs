//! Runs the user's compiler on one source file, for its GPU's assembly. That comes through a pipe: nothing is written.

mod arguments;
mod database;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime};

use self::arguments::Rewritten;
use crate::capture::tool::{self, Failure, places};
use crate::gpu::Target;
use crate::trace::{Job, Problem, ProblemKind, limits};

const SOURCES: [&str; 9] = ["hip", "cu", "cpp", "cc", "cxx", "c++", "C", "c", "cl"];
const HEADERS: [&str; 9] = ["h", "hh", "hpp", "hxx", "cuh", "inc", "inl", "ipp", "tpp"];

/// How the project compiles a file.
pub struct Invocation {
    pub directory: PathBuf,
    /// The compiler, then its arguments.
    pub words: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Options {
    /// The user's choice, which goes before the command's.
    pub target: Option<Target>,
    /// This computer's, for a command that names none.
    pub local_gpu: Option<Target>,
    pub time_limit: Duration,
}

#[derive(Debug)]
pub struct Compiled {
    pub assembly: String,
    pub started: SystemTime,
    /// How it may differ from the project's own build.
    pub notes: Vec<String>,
    /// The command's other GPUs, where the user has chosen none.
    pub other_targets: BTreeSet<String>,
}

pub enum Refusal {
    /// The compiler's first error, and all that it printed.
    Errors { first: String, all: String },
    /// One that is `Foreign` says that the file may be no GPU code.
    Problem(Problem),
}

impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        Self::Problem(problem)
    }
}

fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|extension| extensions.iter().any(|known| extension == *known))
}

pub fn is_source(path: &Path) -> bool {
    has_extension(path, &SOURCES)
}

pub fn is_header(path: &Path) -> bool {
    has_extension(path, &HEADERS)
}

/// `file` is canonical. Without a `given` command, that of `compile_commands.json` is run.
pub fn compile(file: &Path, given: Option<Invocation>, options: &Options, job: &Job) -> Result<Compiled, Refusal> {
    let started = SystemTime::now();
    if is_header(file) {
        let message = "A header has no code of its own. Compile a source file that includes it and uses its kernels.";
        return Err(Problem::of(ProblemKind::Foreign, file, message).into());
    }
    let invocation = given.map_or_else(|| database::find(file, job), Ok)?;
    let Rewritten { compiler, arguments, notes, other_targets } = arguments::rewrite(file, &invocation, options)?;
    let problem = |message: String| Refusal::Problem(Problem::new(file, message));
    let cannot_run = |why: &dyn std::fmt::Display| {
        problem(format!(
            "Its compiler, {compiler}, cannot be run: {why}. Install it, or configure the build on this computer."
        ))
    };
    if !invocation.directory.is_dir() {
        return Err(cannot_run(&format!("its folder {} does not exist", invocation.directory.display())));
    }
    let program = if compiler.contains(['/', '\\']) {
        invocation.directory.join(&compiler)
    } else {
        places::on_path(&|name| std::env::var_os(name), &compiler).ok_or_else(|| cannot_run(&"it is not on PATH"))?
    };
    let mut command = Command::new(program);
    command.args(arguments).current_dir(&invocation.directory);
    // Each of these makes a compiler write a file.
    for variable in ["DEPENDENCIES_OUTPUT", "SUNPRO_DEPENDENCIES", "CC_PRINT_OPTIONS", "CC_PRINT_HEADERS"] {
        command.env_remove(variable);
    }
    let output = tool::run(command, Vec::new(), options.time_limit, job).map_err(|failure| match failure {
        Failure::Cancelled => Problem::cancelled(file).into(),
        Failure::NotStarted(error) => cannot_run(&error),
        Failure::TimedOut => problem(format!(
            "{compiler} had not finished after {} s, and was stopped. Move the kernel to a smaller file, or run \
             `wavelens check` with a longer --timeout.",
            options.time_limit.as_secs()
        )),
        Failure::TooMuchOutput => problem(format!(
            "Its assembly exceeds the limit of {} MiB. Build fewer kernels in it.",
            limits::TOOL_OUTPUT_BYTES >> 20
        )),
    })?;
    if !output.status.success() {
        // An error in the source has a place, as in `k.hip:3:7: error:`. Any other is not clangd's to show.
        let first = output.reason();
        let place = first
            .split_once("error:")
            .map(|(before, _)| before.trim_end_matches("fatal ").trim_end_matches([':', ' ', ')']));
        return Err(
            if place
                .is_some_and(|place| place.ends_with(|last: char| last.is_ascii_digit()) && place.contains([':', '(']))
            {
                Refusal::Errors { first, all: output.stderr }
            } else {
                problem(format!(
                    "{compiler} failed: {first}. Check that the project's own build works on this computer."
                ))
            },
        );
    }
    let assembly = String::from_utf8_lossy(&output.stdout).into_owned();
    if !assembly.contains(".amdgcn_target") {
        let remedy = "The command must be that of clang, amdclang or hipcc, for an AMD GPU.";
        return Err(problem(format!("{compiler} gave no assembly for an AMD GPU. {remedy}")));
    }
    Ok(Compiled { assembly, started, notes, other_targets })
}
