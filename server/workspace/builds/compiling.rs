//! Which source files are compiled, and what came of it. One compiler runs at a time.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::capture::build::compile::{self, Compiled, Options, Refusal};
use crate::trace::{Job, Problem, ProblemKind};

/// How many closed files keep their builds, for the sake of their headers.
const CLOSED_FILES: usize = 16;

/// What the status says of compiling.
#[derive(Clone, Debug, Default)]
pub struct CompileStatus {
    pub running: Option<PathBuf>,
    /// The first error of each file that does not compile.
    pub errors: Vec<(PathBuf, String)>,
    pub notes: Vec<(PathBuf, String)>,
}

pub struct CompileTask {
    path: PathBuf,
    options: Options,
    job: Job,
    result: Option<Result<Compiled, Refusal>>,
}

#[derive(Default)]
pub struct Compiling {
    /// The last good build of each source file.
    pub builds: BTreeMap<PathBuf, Arc<Compiled>>,
    /// Why each open file's latest compilation gave none.
    refusals: BTreeMap<PathBuf, Refusal>,
    open: BTreeSet<PathBuf>,
    queue: VecDeque<PathBuf>,
    running: Option<(PathBuf, Job)>,
}

impl CompileTask {
    pub fn run(mut self) -> Self {
        let result = Problem::guard(&self.path, || compile::compile(&self.path, None, &self.options, &self.job));
        self.result = Some(result.unwrap_or_else(|problem| Err(problem.into())));
        self
    }
}

impl Compiling {
    /// A file is compiled when it is opened, so that the first save has something to compare with.
    pub fn follow(&mut self, mut open: BTreeSet<PathBuf>) {
        open.retain(|path| compile::is_source(path) || compile::is_header(path));
        let before = std::mem::replace(&mut self.open, open);
        self.refusals.retain(|path, _| self.open.contains(path));
        self.queue.extend(self.open.difference(&before).cloned());
    }

    /// A header that only holds constants is in no build's lines, so it counts for every open source.
    pub fn saved(&mut self, path: &Path) {
        let mut sources: Vec<PathBuf> = self.open.get(path).into_iter().cloned().collect();
        if compile::is_header(path) && !sources.is_empty() {
            let has_errors = |source: &Path| matches!(self.refusals.get(source), Some(Refusal::Errors { .. }));
            let is_running = |source: &Path| self.running.as_ref().is_some_and(|running| running.0 == source);
            let open = self.open.iter().filter(|it| self.builds.contains_key(*it) || has_errors(it) || is_running(it));
            sources.extend(open.chain(self.users_of(path)).cloned());
        }
        for source in sources {
            if let Some((_, job)) = self.running.as_ref().filter(|(running, _)| *running == source) {
                job.cancel();
            }
            self.queue.retain(|queued| *queued != source);
            self.queue.push_front(source);
        }
    }

    /// The sources whose builds name a header.
    fn users_of(&self, header: &Path) -> impl Iterator<Item = &PathBuf> {
        let name = format!("{}\"", header.file_name().unwrap_or_default().to_string_lossy());
        self.builds.iter().filter(move |(_, build)| build.assembly.contains(&name)).map(|(source, _)| source)
    }

    /// Has every open file compiled again.
    pub fn start_over(&mut self) {
        self.cancel();
        self.open.clear();
    }

    pub fn cancel(&mut self) {
        self.queue.clear();
        self.running.iter().for_each(|(_, job)| job.cancel());
    }

    pub fn task(&mut self, options: impl FnOnce() -> Options) -> Option<CompileTask> {
        if self.running.is_some() {
            return None;
        }
        let (path, job) = self.running.insert((self.queue.pop_front()?, Job::default())).clone();
        Some(CompileTask { path, options: options(), job, result: None })
    }

    /// Gives the source if it has a new build. `has_kernels` tells whether an open file looks like GPU code.
    pub fn finish(&mut self, task: CompileTask, has_kernels: impl Fn(&Path) -> bool) -> Option<PathBuf> {
        self.running = None;
        let CompileTask { path, result, job, .. } = task;
        let result = result.filter(|_| !job.is_cancelled())?;
        self.refusals.remove(&path);
        match result {
            Ok(compiled) => {
                self.builds.insert(path.clone(), Arc::new(compiled));
                let closed = self.builds.iter().filter(|(source, _)| !self.open.contains(*source));
                let oldest = closed.clone().min_by_key(|(_, build)| build.started).map(|(source, _)| source.clone());
                if let Some(oldest) = oldest.filter(|_| closed.count() > CLOSED_FILES) {
                    self.builds.remove(&oldest);
                }
                let users =
                    self.refusals.keys().filter(|it| compile::is_header(it) && self.users_of(it).next().is_some());
                for header in users.cloned().collect::<Vec<_>>() {
                    self.refusals.remove(&header);
                }
                return Some(path);
            }
            // Most files of a project are for the host alone.
            Err(Refusal::Problem(Problem { kind: ProblemKind::Foreign, .. }))
                if !has_kernels(&path) || (compile::is_header(&path) && self.users_of(&path).next().is_some()) => {}
            Err(refusal) => drop(self.refusals.insert(path, refusal)),
        }
        None
    }

    pub fn problems(&self) -> impl Iterator<Item = &Problem> {
        self.refusals.values().filter_map(|refusal| match refusal {
            Refusal::Problem(problem) => Some(problem),
            Refusal::Errors { .. } => None,
        })
    }

    pub fn status(&self) -> CompileStatus {
        let errors = self.refusals.iter().filter_map(|(path, refusal)| match refusal {
            Refusal::Errors { first, .. } => Some((path.clone(), first.clone())),
            Refusal::Problem(_) => None,
        });
        let open = self.builds.iter().filter(|(path, _)| self.open.contains(*path));
        let mut awaited = self.running.iter().map(|(path, _)| path).chain(&self.queue);
        CompileStatus {
            running: awaited.find(|path| compile::is_source(path)).cloned(),
            errors: errors.collect(),
            notes: open.flat_map(|(path, build)| build.notes.iter().map(|note| (path.clone(), note.clone()))).collect(),
        }
    }
}
