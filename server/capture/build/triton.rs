//! Triton's cache: a folder for each variant of a kernel, in which a JSON file tells how its assembly is launched.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;

use super::locations::File;
use crate::capture::file;
use crate::program::Program;
use crate::program::metadata::TritonLaunch;
use crate::trace::{Job, Problem, ProblemKind};

const JSON_BYTES: u64 = 1 << 20;
/// The options that autotuners vary, as far as the JSON has them.
const OPTIONS: [&str; 5] = ["num_warps", "num_stages", "waves_per_eu", "matrix_instr_nonkdim", "kpack"];

#[derive(Deserialize)]
struct Description {
    name: String,
    shared: u32,
    #[serde(flatten)]
    rest: serde_json::Map<String, serde_json::Value>,
}

/// One folder's build.
#[derive(Clone, Debug)]
pub struct Cached {
    pub assembly: PathBuf,
    pub kernel: String,
    /// The file that defines it. `None` without line information.
    pub source: Option<String>,
}

/// The cache that Triton would use in this environment.
pub fn default_cache() -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    variable("TRITON_CACHE_DIR")
        .or_else(|| Some(variable("TRITON_HOME").or_else(std::env::home_dir)?.join(".triton/cache")))
}

/// Whether a folder holds others that are named by a hash of 256 bits, as Triton's are.
pub fn is_cache(folder: &Path) -> bool {
    let is_hash = |name: &str| name.len() >= 43 && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    let first = folder.read_dir().into_iter().flatten().flatten().take(8);
    first.filter(|entry| entry.path().is_dir()).any(|entry| entry.file_name().to_str().is_some_and(is_hash))
}

/// The file that tells how an assembly file is launched, if Triton made it.
pub fn description_of(assembly: &Path) -> Option<PathBuf> {
    (assembly.extension().is_some_and(|extension| extension == "amdgcn") || super::is_duplicate(assembly))
        .then(|| assembly.with_extension("json"))
}

impl Cached {
    /// `None` until the folder is complete, and for one that holds a launcher or another GPU's code.
    pub fn in_folder(folder: &Path) -> Option<Self> {
        let names = file::names(folder);
        let kernel = names.iter().find_map(|name| name.strip_suffix(".amdgcn"))?;
        names.contains(&format!("{kernel}.json")).then_some(())?;
        let assembly = folder.join(format!("{kernel}.amdgcn"));
        let source = super::start_of(&assembly).lines().find_map(|line| File::parse(line.trim())).map(|it| it.path(""));
        Some(Self { assembly, kernel: kernel.to_owned(), source })
    }
}

/// Triton's LDS is dynamic, so the assembly alone overstates how many waves fit.
pub fn add_launch(assembly: &Path, program: &mut Program, problems: &mut Vec<Problem>) -> Result<(), Problem> {
    let Some(path) = description_of(assembly) else { return Ok(()) };
    let description: Description = match file::read_json_up_to(&path, JSON_BYTES, &Job::default()) {
        Ok(description) => description,
        Err(problem) if problem.is_cancelled() => return Err(problem),
        Err(problem) => {
            let cause = if problem.kind == ProblemKind::Missing { "is missing" } else { "cannot be read" };
            let message = format!("The file {cause}, so the kernel's LDS is unknown. Copy Triton's whole folder.");
            problems.push(Problem::new(&path, message));
            return Ok(());
        }
    };
    let option = |name: &'static str| Some((name, u32::try_from(description.rest.get(name)?.as_u64()?).ok()?));
    let launch =
        TritonLaunch { lds_bytes: description.shared, options: OPTIONS.into_iter().filter_map(option).collect() };
    for object in program.objects.values_mut().filter_map(Arc::get_mut) {
        for kernel in object.kernels.iter_mut().filter(|kernel| kernel.symbol == description.name) {
            kernel.triton = Some(launch.clone());
        }
    }
    Ok(())
}
