//! Turns the project's command into one that prints one GPU's assembly, with lines, and writes no file.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Invocation, Options, is_source};
use crate::capture::file;
use crate::gpu::Target;
use crate::source::decode;
use crate::trace::{Problem, ProblemKind, limits};

/// They would keep files, and do not follow output to a pipe.
const LAUNCHERS: [&str; 5] = ["ccache", "sccache", "distcc", "icecc", "buildcache"];
/// Options that write a file or choose another kind of output. These take the next word too.
const DROPPED_WITH_VALUE: [&str; 11] = [
    "-o",
    "--output",
    "-MF",
    "-MT",
    "-MQ",
    "-MJ",
    "-dependency-file",
    "-dumpdir",
    "-serialize-diagnostics",
    "--serialize-diagnostics",
    "-Xarch_host",
];
const DROPPED: [&str; 17] = [
    "-c",
    "-S",
    "-E",
    "-M",
    "-MM",
    "-MD",
    "-MMD",
    "-MP",
    "-MG",
    "--",
    "-emit-llvm",
    "-fsyntax-only",
    "--genco",
    "--coverage",
    "-coverage",
    "-ftest-coverage",
    "-fstack-usage",
];
const DROPPED_STARTS: [&str; 21] = [
    "--output=",
    "-MF",
    "-MT",
    "-MQ",
    "-MJ",
    "-Wp,-M",
    "-save-temps",
    "--save-temps",
    "-save-stats",
    "--save-stats",
    "--write-dependencies",
    "--write-user-dependencies",
    "-ftime-trace",
    "-fsave-optimization-record",
    "-foptimization-record-",
    "-fproc-stat-report",
    "-gsplit-dwarf",
    "-fmodule-output",
    "-fmodules-cache-path",
    "-fcrash-diagnostics",
    "--gpu-bundle-output",
];
/// The next word is theirs, whatever it looks like.
const KEPT_WITH_VALUE: [&str; 5] = ["-include", "-imacros", "-mllvm", "-Xclang", "-Xlinker"];
const ARCHITECTURES: [&str; 3] = ["--offload-arch=", "--cuda-gpu-arch=", "--amdgpu-target="];
const PRODUCTS: [&str; 4] = [".o", ".obj", ".a", ".so"];

pub struct Rewritten {
    pub compiler: String,
    pub arguments: Vec<String>,
    pub notes: Vec<String>,
    pub other_targets: BTreeSet<String>,
}

pub fn is_same_file(path: &Path, canonical: &Path) -> bool {
    dunce::canonicalize(path).is_ok_and(|real| real == canonical)
}

fn program_name(word: &str) -> &str {
    Path::new(word).file_stem().and_then(|name| name.to_str()).unwrap_or(word)
}

/// As for OpenCL, where there is no host side.
fn is_gpu_only(words: &[String]) -> bool {
    words.iter().any(|word| word.trim_start_matches("--target=").starts_with("amdgcn-"))
}

pub fn is_for_a_gpu(source: &Path, words: &[String]) -> bool {
    let tells = |word: &String| {
        ["hip", "-xhip"].contains(&word.as_str())
            || program_name(word) == "hipcc"
            || (ARCHITECTURES.iter().any(|option| word.starts_with(option)) && !word.contains("sm_"))
    };
    source.extension().is_some_and(|extension| extension == "hip") || words.iter().any(tells) || is_gpu_only(words)
}

/// With the content of each `@file` in its place, since that may name outputs too.
fn expand(words: &[String], directory: &Path, depth: usize, expanded: &mut Vec<String>) -> Result<(), Problem> {
    const MOST_WORDS: usize = 100_000;
    for word in words {
        let Some(path) = word.strip_prefix('@').map(|name| directory.join(name)) else {
            expanded.push(word.clone());
            continue;
        };
        let bytes = file::read(&path, limits::SOURCE_BYTES).ok().filter(|_| depth < 4 && expanded.len() < MOST_WORDS);
        let Some(inner) = bytes.and_then(|bytes| shlex::split(&decode(&bytes))) else {
            let message = "The compiler's arguments cannot be read from this file. Configure the build again.";
            return Err(Problem::new(&path, message));
        };
        expand(&inner, directory, depth + 1, expanded)?;
    }
    Ok(())
}

pub fn rewrite(source: &Path, invocation: &Invocation, options: &Options) -> Result<Rewritten, Problem> {
    let mut all = Vec::new();
    expand(&invocation.words, &invocation.directory, 0, &mut all)?;
    let mut words = all.iter().skip_while(|word| LAUNCHERS.contains(&program_name(word))).cloned().peekable();
    let Some(compiler) = words.next().filter(|word| !word.starts_with('-')) else {
        return Err(Problem::new(source, "Its command names no compiler. Begin it with one, such as hipcc."));
    };
    if !is_for_a_gpu(source, &all) {
        let message = "Its command does not compile for an AMD GPU. Build it with hipcc, or with clang and `-x hip`.";
        return Err(Problem::of(ProblemKind::Foreign, source, message));
    }

    let (mut arguments, mut architectures, mut level, mut has_source) = (Vec::new(), Vec::new(), None, false);
    while let Some(word) = words.next() {
        let is_file = !word.starts_with('-');
        if let Some(list) = ARCHITECTURES.iter().find_map(|option| word.strip_prefix(option)) {
            architectures.extend(list.split(',').map(str::to_owned));
        } else if DROPPED_WITH_VALUE.contains(&word.as_str()) {
            words.next();
        } else if KEPT_WITH_VALUE.contains(&word.as_str()) {
            arguments.extend([word].into_iter().chain(words.next()));
        } else if is_file && is_same_file(&invocation.directory.join(&word), source) {
            has_source = true;
            arguments.push(word);
        } else if word == "-Xarch_device" || is_dropped(&word, is_file) {
            // Only the device is compiled for, so what follows `-Xarch_device` stands alone.
        } else {
            level = word.strip_prefix("-O").map(str::to_owned).or(level);
            arguments.push(word);
        }
    }
    if !has_source {
        arguments.push(source.to_string_lossy().into_owned());
    }
    // With no level at all, compilers differ, and the code itself tells.
    if level.is_some_and(|level| level == "0") {
        let cause = "Its command has -O0, and such code is nothing like what will run.";
        return Err(Problem::new(source, format!("{cause} Use -O3, as CMake does with -DCMAKE_BUILD_TYPE=Release.")));
    }

    let (mut notes, mut other_targets) = (Vec::new(), BTreeSet::new());
    if is_gpu_only(&all) {
        arguments.extend(options.target.iter().map(|target| format!("-mcpu={target}")));
    } else {
        let architecture = architecture(source, &architectures, options, &mut notes, &mut other_targets)?;
        arguments.extend(["--no-offload-arch=all".to_owned(), format!("--offload-arch={architecture}")]);
        // With either of the first two left on, `-S` gives LLVM IR.
        arguments.extend(["-fno-gpu-rdc", "-fno-offload-lto", "--offload-device-only"].map(str::to_owned));
        if let Some(option) = all.iter().find(|word| *word == "-fgpu-rdc" || word.starts_with("-foffload-lto")) {
            notes.push(format!("It was compiled without {option}, so the linked program's code may differ."));
        }
    }
    // DWARF 5 has the sources' checksums.
    let fixed =
        ["-gdwarf-5", "-gline-tables-only", "-w", "-fno-color-diagnostics", "-fno-crash-diagnostics", "-S", "-o", "-"];
    arguments.extend(fixed.map(str::to_owned));
    Ok(Rewritten { compiler, arguments, notes, other_targets })
}

fn is_dropped(word: &str, is_file: bool) -> bool {
    if is_file {
        return is_source(Path::new(word)) || PRODUCTS.iter().any(|end| word.ends_with(end));
    }
    let is_joined_output = word.starts_with("-o") && !word.starts_with("-obj") && !word.starts_with("-offload");
    is_joined_output || DROPPED.contains(&word) || DROPPED_STARTS.iter().any(|start| word.starts_with(start))
}

/// One of the command's, with its features as in `gfx90a:xnack-`. `native` would fail without a GPU.
fn architecture(
    source: &Path,
    listed: &[String],
    options: &Options,
    notes: &mut Vec<String>,
    others: &mut BTreeSet<String>,
) -> Result<String, Problem> {
    let listed: Vec<(Target, &String)> = listed.iter().filter_map(|id| Some((Target::parse(id)?, id))).collect();
    let find = |wanted: &Target| listed.iter().find(|(target, _)| target == wanted);
    if let Some(wanted) = &options.target {
        return Ok(find(wanted).map_or_else(|| wanted.to_string(), |(_, id)| (*id).clone()));
    }
    const CHOOSE: &str = "with --target, or with the setting `target`.";
    let Some((target, id)) = options.local_gpu.as_ref().and_then(find).or(listed.first()) else {
        let unknown =
            || Problem::new(source, format!("Its command names no GPU, and this computer has none. Name one {CHOOSE}"));
        return options.local_gpu.as_ref().map(Target::to_string).ok_or_else(unknown);
    };
    others.extend(listed.iter().filter(|(other, _)| other != target).map(|(other, _)| other.to_string()));
    if !others.is_empty() {
        notes
            .push(format!("Its command names several GPUs, and it was compiled for {target}. Choose another {CHOOSE}"));
    }
    Ok((*id).clone())
}
