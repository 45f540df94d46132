//! The kernels of code objects, alone or inside a host's binary. Only those that are asked for are disassembled.

mod bundle;
pub mod container;

use std::collections::{BTreeMap, BTreeSet};
use std::hash::BuildHasher;
use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::{Build, Request};
use crate::capture::file;
use crate::capture::object::disassembler::Disassembler;
use crate::capture::object::{self, ElfFile};
use crate::gpu::{Address, Target};
use crate::program::metadata::Objects;
use crate::program::names::demangle;
use crate::program::{Program, Row};
use crate::source::{FileName, path};
use crate::trace::{Job, Problem, ProblemKind, limits};

/// How many kernels of one file an editor gets besides those of its open files, and how many of those.
const UNASKED_KERNELS: usize = 16;
const OPEN_KERNELS: usize = 48;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Wanted {
    /// The kernels whose names hold any of these. All, if there are none.
    Named(Vec<String>),
    /// Those that are written in files of these names, and a few others.
    InFiles(BTreeSet<String>),
}

impl Default for Wanted {
    fn default() -> Self {
        Self::Named(Vec::new())
    }
}

pub fn is_binary(path: &Path) -> bool {
    let mut start = Vec::new();
    let read = file::open(path, u64::MAX).map(|(input, _)| input.take(container::START_BYTES).read_to_end(&mut start));
    read.is_ok() && container::is_binary(&start)
}

pub fn read(
    path: &Path,
    request: &Request,
    disassembler: &Disassembler,
    job: &Job,
    problems: &mut Vec<Problem>,
) -> Result<Build, Problem> {
    let mut reader = Reader { path, wanted: &request.wanted, disassembler, job, found: Found::default() };
    let mut visit = |target: Option<&Target>| {
        let (input, _) = file::open(path, u64::MAX)?;
        container::code_objects(path, input, target, job, &mut |bytes| reader.add(bytes))
            .map_err(Problem::about_a_build)
    };
    let targets = visit(request.target.as_ref())?;
    let names = targets.iter().map(Target::name).collect::<Vec<_>>().join(", ");
    const CHOOSE: &str = "Choose one with --target, or with the setting `target`.";
    match request.target.as_ref().filter(|wanted| !targets.is_empty() && !targets.contains(wanted)) {
        Some(_) if targets.len() == 1 => drop(visit(None)?),
        Some(wanted) => {
            return Err(Problem::new(path, format!("It has no code for {wanted}, only for {names}. {CHOOSE}")));
        }
        None => {}
    }
    let mut found = reader.found;
    if let Some(shown) = found.target.as_ref().filter(|_| targets.len() > 1 && request.target.is_none()) {
        problems.push(Problem::new(path, format!("It has code for {names}, and that for {shown} is shown. {CHOOSE}")));
        found.other_targets = targets.iter().filter(|target| *target != shown).map(Target::to_string).collect();
    }
    if let Some(refusal) = found.refusal.take() {
        problems.push(refusal.with_consequence("Until then, only registers, spills and occupancy are shown."));
    }
    found.problems.dedup();
    problems.append(&mut found.problems);
    match &request.wanted {
        Wanted::Named(texts) if found.kernels.is_empty() && !found.passed_over.is_empty() => {
            let names = found.passed_over.join(", ");
            let message = format!("No kernel has {} in its name. Its first are: {names}.", texts.join(" or "));
            Err(Problem::of(ProblemKind::Foreign, path, message))
        }
        _ => Ok(found.into_build()),
    }
}

struct Reader<'a> {
    path: &'a Path,
    wanted: &'a Wanted,
    disassembler: &'a Disassembler,
    job: &'a Job,
    found: Found,
}

#[derive(Default)]
struct Found {
    target: Option<Target>,
    other_targets: BTreeSet<String>,
    objects: Objects,
    kernels: Vec<Kernel>,
    checksums: BTreeMap<FileName, [u8; 16]>,
    /// A template's instance is in the bundle of each source file that uses it.
    digests: FxHashSet<u64>,
    /// The first few names that were not asked for.
    passed_over: Vec<String>,
    unread_files: BTreeSet<String>,
    /// How many were taken that are not in an open file, and how many that are.
    counts: [usize; 2],
    code_bytes: u64,
    /// Why no more is disassembled.
    refusal: Option<Problem>,
    problems: Vec<Problem>,
}

struct Kernel {
    symbol: String,
    codeobj: u64,
    range: Range<Address>,
    rows: Vec<Row>,
}

impl Reader<'_> {
    fn add(&mut self, bytes: &[u8]) -> Result<(), Problem> {
        let file = ElfFile::parse(self.path, bytes)?;
        let object = &file.object;
        // An archive can hold bare code objects for several GPUs.
        if self.found.target.is_some() && self.found.target != object.target {
            return Ok(());
        }
        self.found.target.clone_from(&object.target);
        let codeobj = self.found.objects.len() as u64 + 1;
        let symbols = self.choose(&file);
        let mut kernels = Vec::new();
        for (symbol, (start, code)) in symbols.iter().zip(object::machine_code(object, bytes, &symbols)) {
            if self.found.digests.insert(FxBuildHasher.hash_one((symbol, code))) {
                let range = start..Address(start.0.saturating_add(code.len() as u64));
                kernels.push(Kernel { symbol: (*symbol).to_owned(), codeobj, range, rows: Vec::new() });
            }
        }
        if kernels.is_empty() {
            return Ok(());
        }
        kernels.sort_by_key(|kernel| kernel.range.start);
        if self.found.refusal.is_none() {
            match self.disassemble(&file, bytes, &kernels) {
                Ok(rows) => kernels.iter_mut().zip(rows).for_each(|(kernel, rows)| kernel.rows = rows),
                Err(problem) if problem.is_cancelled() => return Err(problem),
                Err(problem) => self.found.refusal = Some(problem.about_a_build()),
            }
        }
        let kept = object.with_only(&kernels.iter().map(|kernel| kernel.symbol.as_str()).collect());
        self.found.objects.insert(codeobj, Arc::new(kept));
        self.found.checksums.extend(file.debug_info.iter().flat_map(|info| info.checksums.clone()));
        self.found.kernels.append(&mut kernels);
        Ok(())
    }

    fn choose<'a>(&mut self, file: &'a ElfFile) -> Vec<&'a str> {
        const MOST_NAMES: usize = 12;
        let found = &mut self.found;
        let symbols = file.object.kernels.iter().map(|kernel| kernel.symbol.as_str());
        let mut symbols: Vec<&str> = symbols.filter(|symbol| file.object.functions.contains_key(*symbol)).collect();
        match self.wanted {
            Wanted::Named(texts) if texts.is_empty() => symbols,
            Wanted::Named(texts) => {
                let room = MOST_NAMES.saturating_sub(found.passed_over.len());
                found.passed_over.extend(symbols.iter().take(room).map(|symbol| short_name(symbol)));
                let holds_one = |name: &str| texts.iter().any(|text| name.contains(text));
                symbols.into_par_iter().filter(|symbol| holds_one(symbol) || holds_one(&demangle(symbol))).collect()
            }
            Wanted::InFiles(open) => {
                let entries: Vec<Address> = symbols.iter().map(|symbol| file.object.functions[*symbol].start).collect();
                let mut chains = file.chains(&entries).unwrap_or_default().into_iter();
                symbols.retain(|_| {
                    let chain = chains.next().unwrap_or_default();
                    let home = chain.frames().iter().flatten().last().map(|place| path::file_name(&place.file));
                    let is_open = home.is_some_and(|home| open.contains(home));
                    let count = &mut found.counts[usize::from(is_open)];
                    *count += 1;
                    let is_taken = *count <= if is_open { OPEN_KERNELS } else { UNASKED_KERNELS };
                    found.unread_files.extend(home.filter(|_| !is_taken && !is_open).map(str::to_owned));
                    is_taken
                });
                symbols
            }
        }
    }

    fn disassemble(&mut self, file: &ElfFile, bytes: &[u8], kernels: &[Kernel]) -> Result<Vec<Vec<Row>>, Problem> {
        // Its sections all begin at 0, and its lines and calls are still blank.
        const ET_REL: [u8; 2] = [1, 0];
        if bytes[16..18] == ET_REL {
            return Err(Problem::new(self.path, "This code object is not linked. Link it with `ld.lld -shared`."));
        }
        let ranges: Vec<Range<Address>> = kernels.iter().map(|kernel| kernel.range.clone()).collect();
        self.found.code_bytes += ranges.iter().map(|range| range.end.0 - range.start.0).sum::<u64>();
        if self.found.code_bytes > limits::DISASSEMBLED_BYTES {
            let cause = format!("Its kernels exceed the limit of {} MiB of code.", limits::DISASSEMBLED_BYTES >> 20);
            return Err(Problem::new(self.path, format!("{cause} Ask for fewer with --kernel.")));
        }
        self.disassembler.ranges(file, bytes, &ranges, self.job, &mut self.found.problems)
    }
}

fn short_name(symbol: &str) -> String {
    demangle(symbol).split('(').next().unwrap_or_default().chars().take(100).collect()
}

impl Found {
    fn into_build(mut self) -> Build {
        let functions = self.kernels.iter_mut().map(|Kernel { symbol, codeobj, rows, .. }| {
            rows.iter_mut().for_each(|row| row.codeobj = *codeobj);
            (symbol.as_str(), std::mem::take(rows))
        });
        let mut program = Program::new(functions, |_| None);
        // One without rows cannot tell these.
        for (function, kernel) in program.functions.iter_mut().zip(&self.kernels) {
            (function.codeobj, function.vaddr) = (kernel.codeobj, kernel.range.start);
        }
        program.has_addresses = true;
        program.set_target(self.target.as_ref(), None);
        program.other_targets = self.other_targets;
        program.objects = self.objects;
        program.unread_files = self.unread_files;
        Build { program, checksums: self.checksums }
    }
}
