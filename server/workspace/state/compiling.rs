//! The state's part in compiling. A compiled build goes by the path of its source file.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::State;
use crate::capture::build::compile::{self, Invocation, Options, Refusal};
use crate::trace::{Job, Problem, limits};
use crate::workspace::builds::compiling::CompileTask;
use crate::workspace::installation;

impl State {
    fn compile_options(&self, time_limit: Duration) -> Options {
        let local_gpu = installation::gpus(Path::new("/")).into_iter().next();
        Options { target: self.loader.target.clone(), local_gpu, time_limit }
    }

    /// For a command: compiles with `words`, or else as the project does. It gives the build's notes, or a problem
    /// and what the compiler printed.
    pub fn compile_now(
        &mut self,
        source: &Path,
        words: &[String],
        time_limit: Duration,
    ) -> Result<Vec<String>, (Problem, String)> {
        let directory = std::env::current_dir().unwrap_or_default();
        let given = (!words.is_empty()).then(|| Invocation { directory, words: words.to_vec() });
        match compile::compile(source, given, &self.compile_options(time_limit), &Job::default()) {
            Ok(compiled) => {
                let notes = compiled.notes.clone();
                self.builds.compiling.builds.insert(source.to_owned(), Arc::new(compiled));
                Ok(notes)
            }
            Err(Refusal::Problem(problem)) => Err((problem, String::new())),
            Err(Refusal::Errors { all, .. }) => {
                Err((Problem::new(source, "It does not compile. Fix the errors above."), all))
            }
        }
    }

    pub fn saved(&mut self, path: &Path) {
        self.builds.compiling.saved(path);
    }

    /// This is the only way by which the server comes to run a compiler.
    pub fn compile_task(&mut self) -> Option<CompileTask> {
        if !self.settings.compile_on_save {
            return None;
        }
        // The user's word covers this workspace, and not whatever else they come to look at.
        let is_inside = |path: &PathBuf| self.search.roots.iter().any(|root| path.starts_with(root));
        let mut compiling = std::mem::take(&mut self.builds.compiling);
        let problems = compiling.problems().count() + compiling.status().errors.len();
        compiling.follow(self.documents.paths().into_iter().filter(is_inside).collect());
        let task = compiling.task(|| self.compile_options(limits::COMPILER_TIME));
        self.has_news |= task.is_some() || problems != compiling.problems().count() + compiling.status().errors.len();
        self.builds.compiling = compiling;
        task
    }

    pub fn finish_compiling(&mut self, task: CompileTask) {
        let has_kernels =
            |path: &Path| self.documents.get(path).is_some_and(|it| it.text.content().contains("__global__"));
        let built = self.builds.compiling.finish(task, has_kernels);
        if let Some(tracked) = built.and_then(|source| self.tracked.get_mut(&source)) {
            tracked.cancel_reading();
            tracked.is_changed = true;
        }
        self.has_news = true;
    }
}
