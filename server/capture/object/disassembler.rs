//! Turns a code object's functions into rows, with the user's `llvm-objdump`.

mod excerpt;
mod find;

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

pub use self::excerpt::Excerpt;
use super::ElfFile;
use crate::capture::tool::{self, Failure};
use crate::gpu::{Address, Generation, Target};
use crate::program::Row;
use crate::trace::{Job, Problem, limits};

const INSTALL: &str = "Install ROCm or a recent LLVM, or name its llvm-objdump in the setting `objdump` or in \
                       WAVELENS_OBJDUMP.";

/// Making one costs nothing: the program is looked for when it is first needed.
#[derive(Clone, Debug, Default)]
pub struct Disassembler {
    setting: String,
    /// In the order in which they are tried.
    programs: Arc<OnceLock<Result<Vec<PathBuf>, String>>>,
    /// Replaces the limit that follows from the size of the code.
    pub time_limit: Option<Duration>,
}

/// The rows of each piece of an excerpt.
type Listing = Vec<Vec<Row>>;

impl Disassembler {
    /// `setting` is the setting `objdump`, and may be empty.
    pub fn new(setting: &str) -> Self {
        Self { setting: setting.to_owned(), ..Self::default() }
    }

    /// The programs that would be tried, or why there is none.
    pub fn programs(&self) -> Result<&[PathBuf], &str> {
        let find = || find::programs(&self.setting, Path::new("/"), &|name| std::env::var_os(name));
        self.programs.get_or_init(find).as_deref().map_err(String::as_str)
    }

    /// The rows of each function, with addresses and inline chains. `bytes` are those that `file` was parsed from.
    /// What only costs lines, or single instructions, goes to `problems`.
    pub fn functions(
        &self,
        file: &ElfFile,
        bytes: &[u8],
        symbols: &[&str],
        job: &Job,
        problems: &mut Vec<Problem>,
    ) -> Result<Vec<Vec<Row>>, Problem> {
        let object = &file.object;
        let range = |symbol: &&str| {
            let missing = || Problem::garbled(&object.path, format!("it has no code for {symbol}"));
            object.functions.get(*symbol).cloned().ok_or_else(missing)
        };
        self.ranges(file, bytes, &symbols.iter().map(range).collect::<Result<Vec<_>, _>>()?, job, problems)
    }

    /// The same for any stretches of code that begin with an instruction.
    pub fn ranges(
        &self,
        file: &ElfFile,
        bytes: &[u8],
        ranges: &[Range<Address>],
        job: &Job,
        problems: &mut Vec<Problem>,
    ) -> Result<Vec<Vec<Row>>, Problem> {
        let object = &file.object;
        let size = ranges.iter().fold(0u64, |sum, range| sum.saturating_add(range.end.0.saturating_sub(range.start.0)));
        if size > limits::DISASSEMBLED_BYTES {
            let limit = limits::DISASSEMBLED_BYTES >> 20;
            let message = format!("The code to disassemble exceeds the limit of {limit} MiB. Ask for fewer kernels.");
            return Err(Problem::new(&object.path, message));
        }
        // The encoding does not tell whether a mask has 32 bits or 64. A function that is no kernel goes with the first.
        let is_wide = |size: Option<u32>| size == Some(64) && is_rdna(object.target.as_ref());
        let usual = is_wide(object.kernels.first().and_then(|kernel| kernel.wave_size));
        let unusual = object.kernels.iter().filter(|kernel| is_wide(kernel.wave_size) != usual);
        let mut unusual: Vec<Address> =
            unusual.filter_map(|it| Some(object.functions.get(&it.symbol)?.start)).collect();
        unusual.sort_unstable();

        let mut functions = vec![Vec::new(); ranges.len()];
        for wide in [false, true] {
            let belongs = |index: &usize| (usual != unusual.binary_search(&ranges[*index].start).is_ok()) == wide;
            let indexes: Vec<usize> = (0..ranges.len()).filter(belongs).collect();
            if indexes.is_empty() {
                continue;
            }
            let excerpt = Excerpt::new(bytes, indexes.iter().map(|&index| ranges[index].clone()))
                .map_err(|cause| Problem::garbled(&object.path, cause))?;
            let task = Task { path: &object.path, target: object.target.as_ref(), excerpt, wide, job };
            for (index, rows) in indexes.into_iter().zip(self.best_listing(&task, problems)?) {
                functions[index] = rows;
            }
        }
        if object.has_debug_info {
            let addresses: Vec<Address> = functions.iter().flatten().map(|row| row.vaddr).collect();
            match file.chains(&addresses) {
                Ok(chains) => functions.iter_mut().flatten().zip(chains).for_each(|(row, chain)| row.chain = chain),
                Err(problem) => problems.push(problem.with_consequence("Until then, instructions have no lines.")),
            }
        }
        Ok(functions)
    }

    /// The first listing in which every word is an instruction, or else the one that comes nearest.
    fn best_listing(&self, task: &Task<'_>, problems: &mut Vec<Problem>) -> Result<Listing, Problem> {
        let programs = self.programs().map_err(|why| Problem::new(task.path, why))?;
        let (mut best, mut refusal) = (None::<(usize, &Path, Listing)>, None);
        for program in programs {
            // From gfx11 on, some instructions on halves of registers are only decoded on request.
            let has_halves = task.target.and_then(Target::generation) >= Some(Generation::Gfx11);
            for halves in [false, true].into_iter().filter(|halves| has_halves || !halves) {
                let listing = match task.run(program, halves, self.time_limit) {
                    Ok(listing) => listing,
                    Err(Refusal::Final(problem)) if best.is_none() || problem.is_cancelled() => return Err(problem),
                    Err(Refusal::Final(problem) | Refusal::TryAnother(problem)) => {
                        refusal.get_or_insert(problem);
                        break;
                    }
                };
                let undecoded = listing.iter().flatten().filter(|row| row.instruction.is_data()).count();
                if undecoded == 0 {
                    return Ok(listing);
                } else if best.as_ref().is_none_or(|(fewest, ..)| undecoded < *fewest) {
                    best = Some((undecoded, program, listing));
                }
            }
        }
        let Some((undecoded, program, listing)) = best else {
            let missing = || Problem::new(task.path, format!("Its instructions need llvm-objdump. {INSTALL}"));
            return Err(refusal.unwrap_or_else(missing));
        };
        let cause = format!(
            "{} cannot decode {undecoded} of its words, and may be older than its compiler.",
            program.display()
        );
        problems.push(Problem::new(task.path, format!("{cause} {INSTALL}")));
        Ok(listing)
    }
}

fn is_rdna(target: Option<&Target>) -> bool {
    target.and_then(Target::generation) > Some(Generation::Gfx9)
}

struct Task<'a> {
    path: &'a Path,
    target: Option<&'a Target>,
    excerpt: Excerpt,
    /// The code is for waves of 64 on a GPU that also has waves of 32.
    wide: bool,
    job: &'a Job,
}

enum Refusal {
    TryAnother(Problem),
    Final(Problem),
}

impl Task<'_> {
    fn run(&self, program: &Path, halves: bool, time_limit: Option<Duration>) -> Result<Listing, Refusal> {
        let mut command = Command::new(program);
        command.args(["--disassemble", "--disassemble-zeroes"]);
        // Left to itself, an LLVM that has not heard of the GPU may take it for another.
        command.args(self.target.map(|target| format!("--mcpu={target}")));
        let features = [(self.wide, "+wavefrontsize64"), (halves, "+real-true16")];
        let features: Vec<&str> = features.iter().filter(|(is_on, _)| *is_on).map(|(_, name)| *name).collect();
        command.args((!features.is_empty()).then(|| format!("--mattr={}", features.join(","))));
        command.arg("-");

        let input = self.excerpt.to_elf();
        let time_limit = time_limit.unwrap_or(limits::DISASSEMBLER_TIME * (1 + (input.len() >> 20) as u32));
        let problem = |cause: String| Problem::new(self.path, format!("{} {cause}. {INSTALL}", program.display()));
        let output = tool::run(command, input, time_limit, self.job).map_err(|failure| match failure {
            Failure::Cancelled => Refusal::Final(Problem::cancelled(self.path)),
            Failure::TimedOut => Refusal::Final(problem(format!(
                "had not finished after {} s, and was stopped",
                time_limit.as_secs_f32()
            ))),
            Failure::TooMuchOutput => Refusal::Final(problem("printed without end, and was stopped".into())),
            Failure::NotStarted(error) => Refusal::TryAnother(problem(format!("cannot be run: {error}"))),
        })?;
        let unheard_of = ["not a recognized processor", "can't find target", "not yet supported for subtarget"];
        let cause = if unheard_of.iter().any(|words| output.stderr.contains(words)) {
            format!("is too old for {}, or was built without AMD GPUs", self.target.map_or("its GPU", Target::name))
        } else if !output.status.success() {
            format!("failed on it: {}", output.reason())
        } else if let Some(listing) = self.excerpt.rows(&String::from_utf8_lossy(&output.stdout)) {
            return Ok(listing);
        } else {
            "did not list its instructions as llvm-objdump does".to_owned()
        };
        Err(Refusal::TryAnother(problem(cause)))
    }
}
