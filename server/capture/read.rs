//! Reads one capture, of any layout, into a trace.
//!
//! It takes two steps. The outline is enough to choose among captures, and needs no code object. Only a
//! chosen capture is completed.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHasher;

use super::decoded::index::Index;
use super::decoded::streams::FileStreams;
use super::decoded::{code_json, source_copies};
use super::discover::{self, Format};
use super::object::disassembler::Disassembler;
use super::object::join;
use super::raw::object_code::ObjectCode;
use super::run_files::{self, RunFiles};
use super::tables::{agents, sampling, stats};
use super::{file, raw};
use crate::gpu::Target;
use crate::source::FileName;
use crate::trace::{
    Code, Funcmaps, GivenWorkgroups, Job, LaunchLog, Problem, ProblemKind, ProcessTimes, Run, Trace, Unit, limits,
};

#[derive(Clone, Debug)]
pub struct Capture {
    pub trace: Trace,
    pub format: Format,
    pub run: Run,
    pub activity: Option<ProcessTimes>,
    /// Where each recorded file's copy should be.
    pub copies: BTreeMap<FileName, PathBuf>,
    /// It covers the instructions and their counts, and so tells a rerun from a file that was only touched.
    pub digest: u64,
    streams: Arc<FileStreams>,
}

impl Capture {
    /// An error means that nothing of the capture can be used.
    pub fn outline(
        path: &Path,
        run_files: &Arc<RunFiles>,
        disassembler: &Disassembler,
        job: &Job,
        problems: &mut Vec<Problem>,
    ) -> Result<Self, Problem> {
        let format = if path.is_dir() { Some(Format::Folder) } else { Format::of_file(path) };
        let format = format.ok_or_else(|| unknown_file(path))?;
        let text = |limit| file::open_text_for(path, limit, job).map(|(input, _)| input);
        let mut index = Index::default();
        let mut copies = BTreeMap::new();
        let mut raw_digest = None;
        let mut code = match format {
            Format::Raw => {
                let source = ObjectCode::new(path, run_files, disassembler, job);
                let outline = raw::outline::read(path, &run_files.raw_traces(path), source, job)?;
                (index.generation, raw_digest) = (Some(outline.generation), Some(outline.digest));
                outline.code
            }
            Format::Stats => stats::parse(path, text(limits::TABLE_BYTES)?)?,
            Format::SamplingCsv => {
                sampling::parse_csv(path, text(limits::STREAM_BYTES)?, &sampling::kernel_names(path, problems))?
            }
            Format::SamplingJson => sampling::read_results(path, job)?,
            Format::Folder => {
                let code =
                    code_json::read(&discover::main_file(path), job).map_err(|problem| judge_folder(path, problem))?;
                index = Index::read(path, problems);
                copies = source_copies::read(path, problems);
                code
            }
        };
        let has_run = (0..code.rows.len()).any(|row| code.was_seen(row));
        if !has_run && index.shaderdata.is_empty() && format != Format::Raw {
            return Err(match code.unit {
                Unit::Samples => {
                    Problem::new(path, "No PC sample was taken. Sample a longer run, or lower --pc-sampling-interval.")
                }
                Unit::Cycles => discover::no_waves(path),
            });
        }
        let agrees =
            |target: &Target| index.generation.is_none_or(|generation| target.generation() == Some(generation));
        let target = run_files.target(path, &code.codeobjs()).filter(agrees);
        code.set_target(target.as_ref(), index.generation);
        let mut streams = FileStreams::new(path, format, index, &code, run_files);
        // The digest comes first, since it must not change when the wave files arrive.
        let digest = raw_digest.unwrap_or_else(|| digest(&code, &streams));
        streams.separate_callees(&mut code, job)?;
        let streams = Arc::new(streams);
        let trace = Trace {
            path: path.to_owned(),
            origin: run_files::origin(path),
            generation: streams.index.generation,
            code,
            waves: streams.waves(),
            marker_engines: streams.index.shaderdata.keys().copied().collect(),
            marked_kernels: Vec::new(),
            counter_names: streams.index.counter_names.clone(),
            copied_files: copies.keys().cloned().collect(),
            checksums: BTreeMap::new(),
            given_workgroups: GivenWorkgroups::default(),
            agent: None,
            captured_workgroups: BTreeMap::new(),
            lenders: BTreeSet::new(),
            streams: streams.clone(),
        };
        let activity = run_files.activity(path);
        let mut capture = Self { trace, format, run: run_files.run(path), activity, copies, digest, streams };
        capture.trace.marked_kernels = capture.find_marked_kernels();
        if format == Format::Raw {
            // Only the code objects know its source files, and whether it can have markers.
            let has_markers = capture.trace.code.instructions().any(|instruction| instruction.writes_trace());
            capture.trace.marker_engines.extend(has_markers.then_some(0));
            join::add_code_objects(&mut capture.trace, run_files, &mut Vec::new());
            join::forget_other_functions(&mut capture.trace, &LaunchLog::default());
        }
        Ok(capture)
    }

    /// Decodes the raw files, where AMD's decoder has left nothing or not all. It comes before [`Self::complete`].
    pub fn decode(
        &mut self,
        run_files: &RunFiles,
        disassembler: &Disassembler,
        job: &Job,
        problems: &mut Vec<Problem>,
    ) -> Result<(), Problem> {
        let Self { trace, streams, .. } = self;
        if self.format == Format::Raw {
            let path = trace.path.clone();
            return raw::streams::decode(
                trace,
                streams,
                ObjectCode::new(&path, run_files, disassembler, job),
                job,
                problems,
            );
        }
        if streams.needs_raw_traces(&trace.code) {
            match raw::streams::recover(trace, streams, job, problems) {
                Err(problem) if problem.is_cancelled() => return Err(problem),
                Err(problem) => {
                    problems.push(problem.with_consequence("Until then, it replaces no missing wave file."))
                }
                Ok(()) => {}
            }
        }
        Ok(())
    }

    /// How much [`Self::decode`] is likely to read.
    pub fn bytes_to_decode(&self) -> u64 {
        let files = self.streams.raw_traces().iter();
        let decodes = self.format == Format::Raw || self.streams.lacks_waves(&self.trace.code);
        files.filter(|_| decodes).filter_map(|(_, path)| Some(path.metadata().ok()?.len())).sum()
    }

    /// Adds what the code objects know. `fallback` is the user's target, for a capture that names none.
    pub fn complete(&mut self, run_files: &RunFiles, fallback: Option<&Target>, problems: &mut Vec<Problem>) {
        if self.trace.code.unit == Unit::Cycles || self.format == Format::Folder {
            join::add_code_objects(&mut self.trace, run_files, problems);
        }
        if self.trace.code.rows.is_empty() {
            join::add_launched_objects(&mut self.trace, &self.streams.peek_occupancy(), run_files);
        }
        if !self.trace.has_markers() {
            join::forget_other_functions(&mut self.trace, &LaunchLog::default());
        } else if self.streams.has_few_launches() {
            join::forget_other_functions(&mut self.trace, &self.streams.peek_occupancy());
        }
        if let Some(target) = self.inferred_target(fallback) {
            self.trace.code.set_target(Some(&target), self.trace.generation);
        }
        let tables = run_files.tables(&self.trace.path);
        self.trace.agent = self.trace.code.target.as_ref().and_then(|target| agents::agent(tables, target));
        problems.extend(fallback.and_then(|given| self.refusal_of(given)));
        self.trace.marked_kernels = self.find_marked_kernels();
    }

    /// Where no file names the target, the opcodes may, and otherwise the user's `fallback` does.
    pub fn inferred_target(&self, fallback: Option<&Target>) -> Option<Target> {
        let (code, target) = (&self.trace.code, &self.trace.code.target);
        if target.as_ref().is_some_and(|target| !target.is_generic()) {
            return None;
        }
        let by_opcodes = match code.families[..] {
            [only] => only.only_target(),
            _ => None,
        };
        let fits = |target: &Target| match target.family() {
            Some(family) => code.families.contains(&family),
            None => target.is_known() && target.generation() == Some(code.generation),
        };
        by_opcodes.or_else(|| fallback.cloned()).filter(fits)
    }

    /// Why the target that the user gave was not taken.
    fn refusal_of(&self, given: &Target) -> Option<Problem> {
        let Trace { code, path, .. } = &self.trace;
        let target = &code.target;
        let possible: Vec<&str> = code.families.iter().map(|family| family.name()).collect();
        let fault = if given.is_known() { "cannot run this code" } else { "wavelens does not know" };
        let cause = match target {
            Some(target) if target == given => return None,
            Some(target) if !target.is_generic() => {
                format!("but this capture is from {target}, which is used instead. Leave the target out for it.")
            }
            _ if possible.is_empty() => format!("which {fault}, so it is not used here."),
            _ => format!("which {fault}, so it is not used here. Give one of: {}.", possible.join(", ")),
        };
        Some(Problem::new(path, format!("The target is given as {given}, {cause}")))
    }

    /// The launches, if they are quickly read.
    pub fn few_launches(&self) -> Option<Arc<LaunchLog>> {
        self.streams.has_few_launches().then(|| self.streams.peek_occupancy())
    }

    /// The file that stands for the capture where an editor needs one.
    pub fn main_file(&self) -> PathBuf {
        if self.format == Format::Folder { discover::main_file(&self.trace.path) } else { self.trace.path.clone() }
    }

    /// These are all kernels of a capture without instructions, and otherwise the instrumented ones, which
    /// may have missed the traced CU.
    fn find_marked_kernels(&self) -> Vec<String> {
        let trace = &self.trace;
        let has_instructions = !trace.code.rows.is_empty();
        // The first hints wait for this, and a launch that can miss a CU is small.
        if has_instructions && !(trace.has_markers() && self.streams.has_few_launches()) {
            return Vec::new();
        }
        let launch_log = self.streams.peek_occupancy();
        let launched = launch_log.launches.iter().map(|launch| launch_log.symbol(launch.kernel).unwrap_or(""));
        let mut symbols: BTreeSet<&str> = launched.collect();
        if has_instructions {
            let funcmaps = Funcmaps::new(&trace.code, &trace.code.objects, &mut Vec::new());
            symbols.retain(|symbol| funcmaps.by_object.values().any(|funcmap| funcmap.module_of(symbol).is_some()));
        } else if symbols.is_empty() {
            symbols.insert("");
        }
        symbols.into_iter().map(str::to_owned).collect()
    }
}

fn digest(code: &Code, streams: &FileStreams) -> u64 {
    let mut digest = FxHasher::default();
    for (row, it) in code.rows.iter().zip(code.totals.iter().flatten()) {
        (row.instruction.text(), it.hits, it.latency, it.stall, it.idle, row.chain.innermost()).hash(&mut digest);
    }
    for function in &code.functions {
        function.symbol.hash(&mut digest);
    }
    // Without instructions, only the launches tell a capture from a rerun.
    if code.rows.is_empty() {
        let launch_log = streams.peek_occupancy();
        for launch in &launch_log.launches {
            (launch.begin, launch.end, launch_log.symbol(launch.kernel)).hash(&mut digest);
        }
    }
    digest.finish()
}

fn unknown_file(path: &Path) -> Problem {
    file::open(path, u64::MAX).err().unwrap_or_else(|| {
        let expected =
            "This is no capture. Give a folder that `rocprofv3 --att` wrote, a stats CSV, or a PC-sampling file.";
        Problem::new(path, expected)
    })
}

/// Other programs write files called `code.json` too. In a folder that is plainly a capture, though,
/// a strange one is damage.
fn judge_folder(folder: &Path, mut problem: Problem) -> Problem {
    let named = folder.file_name().is_some_and(|name| name.to_string_lossy().starts_with("ui_output"));
    let indexed = || {
        let index = file::read(&folder.join("filenames.json"), limits::TABLE_BYTES).unwrap_or_default();
        memchr::memmem::find(&index, b"\"wave_filenames\"").is_some()
    };
    match problem.kind {
        ProblemKind::Foreign if named || indexed() => problem.kind = ProblemKind::Unusable,
        ProblemKind::Missing if named || indexed() => {
            problem.message = "The file is missing. If rocprofv3 or a copy is still running, wait. Otherwise copy it again, or rerun rocprofv3.".into();
        }
        ProblemKind::Missing => problem.kind = ProblemKind::Foreign,
        _ => {}
    }
    problem
}
