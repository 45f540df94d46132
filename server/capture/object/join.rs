//! Joins a trace with its code objects, which give it inline chains, registers and checksums.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::ElfFile;
use crate::capture::run_files::RunFiles;
use crate::gpu::{Address, Target};
use crate::program::metadata::CodeObject;
use crate::source::{Chain, FileName};
use crate::trace::{Function, LaunchLog, Problem, RowIndex, Trace};

/// How many files of one id are tried when the capture's run is unknown.
const MOST_CANDIDATES: usize = 64;

/// Finds the code objects that hold the traced instructions.
pub fn add_code_objects(trace: &mut Trace, run_files: &RunFiles, problems: &mut Vec<Problem>) {
    const LOSS: &str = "Until then, what the code object adds is missing: inline chains, registers and checksums.";
    for id in trace.code.codeobjs() {
        let mut matches: Vec<(Arc<ElfFile>, Vec<Chain>)> = Vec::new();
        let mut refusals = Vec::new();
        for file in run_files.candidates(&trace.path).filter(|file| file.id == id).take(MOST_CANDIDATES) {
            match run_files.object(file).and_then(|file| Ok((confirm(trace, id, &file, problems)?, file))) {
                Ok((chains, file)) => matches.push((file, chains)),
                Err(problem) => refusals.push(problem.with_consequence(LOSS)),
            }
        }
        matches.dedup_by(|a, b| a.0.digest == b.0.digest);
        match matches.pop() {
            Some((file, chains)) if matches.is_empty() => adopt(trace, id, &file, chains),
            Some(_) => {
                let cause = format!("Several different code objects with id {id} fit this capture, so none is used.");
                let remedy = "Keep the run's .att files, or give each run its own folder.";
                problems.push(Problem::new(&trace.path, format!("{cause} {remedy}")));
            }
            None if run_files.knows(&trace.path) => problems.extend(refusals),
            // Other runs' objects are expected not to fit.
            None => {}
        }
    }
}

/// Without instructions, only the launches name the code objects, and only those name the sources.
pub fn add_launched_objects(trace: &mut Trace, launch_log: &LaunchLog, run_files: &RunFiles) {
    for (id, file) in launched_objects(trace, launch_log, run_files) {
        add_checksums(trace, &file);
        adopt(trace, id, &file, Vec::new());
    }
}

/// Keeps of each code object only the functions that were traced or launched. A library's object describes
/// thousands, and a day's captures each come from another build of it.
pub fn forget_other_functions(trace: &mut Trace, launch_log: &LaunchLog) {
    let kernels = launch_log.launched_kernels();
    let program = trace.code.program_mut();
    for (&id, object) in &mut program.objects {
        let mut symbols: BTreeSet<&str> = program.functions.iter().map(|function| &*function.symbol).collect();
        for &kernel in &kernels {
            match (launch_log.symbol(kernel), launch_log.entry(kernel)) {
                (Some(symbol), _) => symbols.extend([symbol]),
                (None, Some((codeobj, address))) if codeobj == id => {
                    let around = object.functions.iter().filter(|(_, range)| range.contains(&address));
                    symbols.extend(around.map(|(symbol, _)| symbol.as_str()));
                }
                _ => {}
            }
        }
        *object = Arc::new(object.with_only(&symbols));
    }
}

/// The further code objects that the launches need: markers also come from waves without instructions.
pub fn launched_objects(trace: &Trace, launch_log: &LaunchLog, run_files: &RunFiles) -> BTreeMap<u64, Arc<ElfFile>> {
    let mut found: BTreeMap<u64, Arc<ElfFile>> = BTreeMap::new();
    let kernels = launch_log.launched_kernels();
    for kernel in kernels {
        let entry = launch_log.entry(kernel);
        let symbol = launch_log.symbol(kernel);
        let holds = |id: u64, object: &CodeObject| match entry {
            Some((wanted, address)) => {
                let mut functions =
                    object.functions.iter().filter(|(name, _)| symbol.is_none_or(|symbol| symbol == *name));
                id == wanted && functions.any(|(_, range)| range.contains(&address))
            }
            None => symbol.is_some_and(|symbol| object.functions.contains_key(symbol)),
        };
        let mut known = trace.code.objects.iter().chain(found.iter().map(|(id, file)| (id, &file.object)));
        if known.any(|(&id, object)| holds(id, object)) {
            continue;
        }
        // An id of the instructions that is still unpaired was refused for a reason.
        let is_open = |id: u64| {
            !found.contains_key(&id) && !trace.code.objects.contains_key(&id) && !trace.code.codeobjs().contains(&id)
        };
        let files = run_files
            .candidates(&trace.path)
            .filter(|file| is_open(file.id) && entry.is_none_or(|entry| entry.0 == file.id));
        let read = files.take(MOST_CANDIDATES).filter_map(|file| Some((file.id, run_files.object(file).ok()?)));
        let mut fitting: Vec<_> = read.filter(|(id, file)| holds(*id, &file.object)).collect();
        fitting.dedup_by(|a, b| a.1.digest == b.1.digest);
        if fitting.len() == 1 {
            found.extend(fitting);
        }
    }
    found
}

fn rows_of(trace: &Trace, id: u64) -> impl Iterator<Item = RowIndex> {
    let functions = trace.code.functions.iter().filter(move |function| function.codeobj == id);
    functions.flat_map(|function| function.rows.clone())
}

/// Checks that `file` holds the traced code, and gives the chain of each instruction if it can.
fn confirm(trace: &Trace, id: u64, file: &ElfFile, problems: &mut Vec<Problem>) -> Result<Vec<Chain>, Problem> {
    let object = &file.object;
    let other_build = || {
        let cause = "This code object does not hold the traced code. A later run has probably overwritten it.";
        Problem::new(&object.path, format!("{cause} Give each run its own folder."))
    };
    let placed = |function: &Function| {
        let unprefixed = function.symbol.strip_prefix('_').unwrap_or("");
        let range = object.functions.get(&function.symbol).or_else(|| object.functions.get(unprefixed));
        range.is_some_and(|range| range.start == function.vaddr)
    };
    let mut named =
        trace.code.functions.iter().filter(|function| function.codeobj == id && !function.symbol.is_empty());
    if !named.all(placed) {
        return Err(other_build());
    }
    if !object.has_debug_info {
        return Ok(Vec::new());
    }
    let addresses: Vec<Address> = rows_of(trace, id).map(|row| trace.code.rows[row].vaddr).collect();
    let chains = match file.chains(&addresses) {
        Ok(chains) => chains,
        Err(problem) => {
            problems.push(problem.with_consequence("Until then, inline chains are not rebuilt."));
            return Ok(Vec::new());
        }
    };
    // An edit often leaves a function where it was, but it moves the lines.
    let line = |chain: &Chain| chain.frames().first()?.as_ref().map(|place| place.line);
    let pairs =
        rows_of(trace, id).zip(&chains).filter_map(|(row, chain)| line(&trace.code.rows[row].chain).zip(line(chain)));
    let (same, all) = pairs.fold((0, 0), |(same, all), (a, b)| (same + usize::from(a == b), all + 1));
    if same * 10 < all * 9 { Err(other_build()) } else { Ok(chains) }
}

fn adopt(trace: &mut Trace, id: u64, file: &ElfFile, chains: Vec<Chain>) {
    // A generic target says less than the GPU in the file's name.
    let is_better = |target: &&Target| !target.is_generic() || trace.code.target.is_none();
    if let Some(target) = file.object.target.as_ref().filter(is_better)
        && trace.code.target.as_ref() != Some(target)
    {
        trace.code.set_target(Some(target), trace.generation);
    }
    trace.code.program_mut().objects.insert(id, file.object.clone());
    if chains.iter().all(|chain| chain.innermost().is_none()) {
        return;
    }
    let rows: Vec<RowIndex> = rows_of(trace, id).collect();
    for (row, chain) in rows.into_iter().zip(chains) {
        // Older writers record one frame, and give an address without a line the line before it.
        if trace.code.rows[row].chain.frames().len() <= 1 {
            trace.code.program_mut().rows[row].chain = chain;
        }
    }
    add_checksums(trace, file);
}

/// Those of the files with instructions. Scopes can lie in any file, so markers need all.
fn add_checksums(trace: &mut Trace, file: &ElfFile) {
    let Ok(debug_info) = &file.debug_info else { return };
    if trace.has_markers() {
        trace.checksums.extend(debug_info.checksums.clone());
        return;
    }
    let frames = trace.code.rows.iter().flat_map(|row| row.chain.frames());
    let names: FxHashSet<&FileName> = frames.flatten().map(|place| &place.file).collect();
    for name in names {
        trace.checksums.extend(debug_info.checksums.get(name).map(|&checksum| (name.clone(), checksum)));
    }
}
