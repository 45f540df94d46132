//! What a compiler made, read into a trace that has code and no measurement.

pub mod assembly;
pub mod binary;
pub mod compile;
pub mod lend;
mod locations;
pub mod triton;

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHasher;

use self::binary::Wanted;
use self::compile::Compiled;
use super::file;
use super::object::disassembler::Disassembler;
use crate::gpu::{Target, inference};
use crate::program::Program;
use crate::source::FileName;
use crate::trace::{Code, Job, NoStreams, Problem, ProblemKind, Trace};

const ASSEMBLY: [&str; 4] = ["s", "S", "amdgcn", "asm"];
const CODE_OBJECTS: [&str; 2] = ["co", "hsaco"];
/// A compiler says what a file is within this many bytes. A person may put a licence first.
const START_BYTES: u64 = 8 * 1024;

pub struct Build {
    /// A function is a kernel if its code object has metadata for it. One without rows was not disassembled.
    pub program: Program,
    /// The MD5 of each source file as it was compiled.
    pub checksums: BTreeMap<FileName, [u8; 16]>,
}

/// What the user's settings say about reading builds.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request {
    /// The one to take, of a product that holds several.
    pub target: Option<Target>,
    /// The kernels to take from a binary.
    pub wanted: Wanted,
    /// A command answers for every product that it finds. An editor passes over assembly that is no whole build.
    pub is_for_command: bool,
}

/// Whether a search of folders should look into a file of this name.
pub fn is_named_like_one(name: &str) -> bool {
    name.rsplit_once('.')
        .is_some_and(|(_, extension)| ASSEMBLY.contains(&extension) || CODE_OBJECTS.contains(&extension))
}

/// Whether a file begins as a compiler's product for an AMD GPU does.
pub fn is_product(path: &Path) -> bool {
    let start = start_of(path);
    assembly::is_for_amd_gpus(&start) || assembly::is_llvm_ir(&start) || binary::is_binary(path)
}

/// Whether it is a code object that Triton made from the assembly beside it, which needs no disassembler.
pub fn is_duplicate(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "hsaco") && path.with_extension("amdgcn").is_file()
}

fn start_of(path: &Path) -> String {
    let mut start = Vec::new();
    if let Ok((input, _)) = file::open_text(path, u64::MAX) {
        input.take(START_BYTES).read_to_end(&mut start).ok();
    }
    String::from_utf8_lossy(&start).into_owned()
}

/// An error means that nothing of the build can be used.
pub fn read(
    path: &Path,
    request: &Request,
    disassembler: &Disassembler,
    job: &Job,
    problems: &mut Vec<Problem>,
) -> Result<Build, Problem> {
    let mut build = if binary::is_binary(path) {
        binary::read(path, request, disassembler, job, problems)?
    } else {
        assembly::read(path, job).map_err(|problem| match problem.kind {
            ProblemKind::Foreign if request.is_for_command => Problem { kind: ProblemKind::Unusable, ..problem },
            _ => problem,
        })?
    };
    triton::add_launch(path, &mut build.program, problems)?;
    build.check(path, problems)?;
    Ok(build)
}

/// The same for what the compiler printed for a source file.
pub fn read_compiled(source: &Path, compiled: &Compiled, problems: &mut Vec<Problem>) -> Result<Build, Problem> {
    let mut build = assembly::parse(source, &compiled.assembly)?;
    build.program.other_targets.clone_from(&compiled.other_targets);
    build.check(source, problems)?;
    Ok(build)
}

impl Build {
    fn check(&self, path: &Path, problems: &mut Vec<Problem>) -> Result<(), Problem> {
        let program = &self.program;
        if program.functions.is_empty() {
            let message = "This build holds no kernel. Give one that defines a kernel, or instantiates its template.";
            return Err(Problem::of(ProblemKind::Foreign, path, message));
        }
        let mut bodies = program.functions.iter().map(|function| &program.rows[function.rows.clone()]);
        if bodies.any(|rows| inference::is_unoptimised(rows.iter().map(|row| &row.instruction))) {
            let message = "This build is not optimised, so its code is nothing like what will run. Build with -O3.";
            return Err(Problem::new(path, message));
        }
        if let Some(target) = program.target.as_ref().filter(|target| !target.is_known() || program.families.is_empty())
        {
            let message = format!(
                "wavelens does not know the rules of {target}, so lanes and occupancy may be missing. Update wavelens, \
                 or build for another GPU."
            );
            problems.push(Problem::new(path, message));
        }
        Ok(())
    }

    /// It covers all that is shown, and so tells another build from a file that was only touched.
    pub fn digest(&self) -> u64 {
        let mut digest = FxHasher::default();
        for row in &self.program.rows {
            (row.instruction.text(), &row.chain).hash(&mut digest);
        }
        for object in self.program.objects.values() {
            format!("{:?}{:?}", object.target, object.kernels).hash(&mut digest);
        }
        self.checksums.hash(&mut digest);
        digest.finish()
    }

    pub fn into_trace(self, path: &Path) -> Trace {
        Trace {
            path: path.to_owned(),
            origin: None,
            generation: Some(self.program.generation),
            code: Code::unmeasured(self.program),
            waves: Vec::new(),
            marker_engines: Vec::new(),
            marked_kernels: Vec::new(),
            counter_names: Vec::new(),
            copied_files: Default::default(),
            checksums: self.checksums,
            given_workgroups: Default::default(),
            agent: None,
            captured_workgroups: BTreeMap::new(),
            lenders: Default::default(),
            streams: Arc::new(NoStreams),
        }
    }
}
