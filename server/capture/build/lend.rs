//! Gives a capture what it lacks, from builds that have the very instructions that it traced.

use std::sync::Arc;

use crate::program::metadata::{CodeObject, KernelMetadata};
use crate::program::{Function, Program, RowIndex, same_code};
use crate::trace::Trace;

pub struct Lender<'a> {
    pub build: &'a Trace,
    /// Its lines can be checked against a text, or are those of the files as they are now.
    pub has_usable_lines: bool,
}

struct Match<'a> {
    lender: &'a Lender<'a>,
    metadata: &'a KernelMetadata,
    pairs: Vec<(RowIndex, RowIndex)>,
}

/// Whether a build has the code of a traced function, and something of it that the capture has not.
pub fn has_something_for(build: &Trace, trace: &Trace) -> bool {
    let lender = Lender { build, has_usable_lines: true };
    let lacks = |function: &Function| {
        let Some((built, theirs)) = counterpart(&build.code, function) else { return false };
        metadata(&trace.code, function).is_none_or(|own| own.triton.is_none() && theirs.triton.is_some())
            || (!has_lines(&trace.code, function) && has_lines(&build.code, built))
    };
    trace.code.functions.iter().any(|function| lacks(function) && Match::find(&lender, trace, function).is_some())
}

/// Where several builds match, the first gives the lines.
pub fn lend(trace: &mut Trace, lenders: &[Lender<'_>]) {
    for function in trace.code.functions.clone() {
        let matches: Vec<Match<'_>> = lenders.iter().filter_map(|it| Match::find(it, trace, &function)).collect();
        let Some(first) = matches.first() else { continue };
        let target = |it: &Match<'_>| it.lender.build.code.target.clone();
        let mut used = Vec::new();
        // The same instructions can be built for two GPUs, or launched in two ways.
        if matches.iter().all(|other| other.metadata == first.metadata && target(other) == target(first)) {
            used.extend(first.lend_metadata(trace, &function).then_some(first));
        }
        let has_own =
            |it: &&Match<'_>| it.pairs.iter().any(|pair| it.lender.build.code.rows[pair.1].chain.innermost().is_some());
        if let Some(found) = matches.iter().filter(|it| it.lender.has_usable_lines).find(has_own)
            && !has_lines(&trace.code, &function)
        {
            found.lend_lines(trace);
            used.push(found);
        }
        trace.lenders.extend(used.into_iter().map(|it| it.lender.build.path.clone()));
    }
}

impl<'a> Match<'a> {
    fn find(lender: &'a Lender<'a>, trace: &Trace, function: &Function) -> Option<Self> {
        let (built, metadata) = counterpart(&lender.build.code, function)?;
        Some(Self { lender, metadata, pairs: same_code::pairs((&trace.code, function), (&lender.build.code, built))? })
    }

    /// Tells whether the capture lacked any of it.
    fn lend_metadata(&self, trace: &mut Trace, function: &Function) -> bool {
        let build = self.lender.build;
        let lent = match metadata(&trace.code, function) {
            None => self.metadata.clone(),
            Some(own) if own.triton == self.metadata.triton || own.triton.is_some() => return false,
            Some(own) => KernelMetadata { triton: self.metadata.triton.clone(), ..own.clone() },
        };
        if trace.code.target.is_none() && build.code.target.is_some() {
            trace.code.set_target(build.code.target.as_ref(), trace.generation);
        }
        let stand_in = || CodeObject {
            path: build.path.clone(),
            target: build.code.target.clone(),
            functions: Default::default(),
            kernels: Vec::new(),
            funcmap: None,
            has_debug_info: build.code.objects.values().any(|object| object.has_debug_info),
        };
        let object = trace.code.program_mut().objects.entry(function.codeobj).or_insert_with(|| Arc::new(stand_in()));
        let kernels = &mut Arc::make_mut(object).kernels;
        kernels.retain(|kernel| kernel.symbol != lent.symbol);
        kernels.insert(kernels.partition_point(|kernel| kernel.symbol < lent.symbol), lent);
        true
    }

    fn lend_lines(&self, trace: &mut Trace) {
        let build = self.lender.build;
        let rows = &mut trace.code.program_mut().rows;
        for &(own, theirs) in &self.pairs {
            rows[own].chain = build.code.rows[theirs].chain.clone();
        }
        // The no-ops between instructions belong with the one that needs them.
        for pair in self.pairs.windows(2).filter(|pair| pair[1].0 - pair[0].0 == pair[1].1 - pair[0].1) {
            for (own, theirs) in (pair[0].0..pair[1].0).zip(pair[0].1..).skip(1) {
                rows[own].chain = build.code.rows[theirs].chain.clone();
            }
        }
        for (file, checksum) in &build.checksums {
            trace.checksums.entry(file.clone()).or_insert(*checksum);
        }
    }
}

fn counterpart<'a>(build: &'a Program, traced: &Function) -> Option<(&'a Function, &'a KernelMetadata)> {
    let function = build.functions.iter().find(|function| function.symbol == traced.symbol)?;
    Some((function, metadata(build, function)?))
}

fn metadata<'a>(program: &'a Program, function: &Function) -> Option<&'a KernelMetadata> {
    program.objects.get(&function.codeobj)?.kernel(&function.symbol)
}

fn has_lines(program: &Program, function: &Function) -> bool {
    program.rows[function.rows.clone()].iter().any(|row| row.chain.innermost().is_some())
}
