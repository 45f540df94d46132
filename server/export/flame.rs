//! Stacks with their self cost, for flame graphs: from scopes, or else from inline chains.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::io::{self, Write};
use std::path::PathBuf;

use rustc_hash::FxHasher;

use super::filter::Filtered;
use super::input::{self, Input};
use super::{Exporter, Outcome};
use crate::capture::waves::RowIds;
use crate::capture::{Code, Problem, Row, Unit};
use crate::gpu::Cycles;
use crate::markers::Block;
use crate::profile::cause::Cause;
use crate::profile::costs::{Costs, Instrumentation};
use crate::profile::scopes::{Fold, Placer, Scope};
use crate::source::Place;

const NO_WAVE_FILES: &str = "Without markers, --cu, --simd and --wave need the capture's wave files \
                             (se*_sm*_sl*_wv*.json). Copy the whole capture folder, or leave those filters out.";
const NO_COSTS: &str = "The capture has neither marked scopes nor instruction costs. Add sqtt_marker_enter and \
                        sqtt_marker_exit calls, or choose a CU that runs the kernel with --att-target-cu.";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Frame {
    pub name: String,
    pub place: Option<Place>,
}

/// What a kernel's stacks are made from, the best first. Different kinds are never added up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Basis {
    Scopes,
    DistortedScopes,
    Chains,
    DistortedChains,
    Samples,
}

/// One kernel, summed over captures.
pub(super) struct Graph {
    pub kernel: Frame,
    pub basis: Basis,
    /// Outermost first, below the kernel. The empty stack is a wave's time outside every scope.
    pub stacks: BTreeMap<Vec<Frame>, Cycles>,
    captures: Vec<PathBuf>,
}

type Writer = fn(&[Graph], &mut dyn Write) -> io::Result<()>;

pub(super) struct Flame<'w> {
    out: &'w mut dyn Write,
    write: Writer,
    /// By mangled name, basis and build.
    graphs: BTreeMap<(String, Basis, u64), Graph>,
}

impl<'w> Flame<'w> {
    pub fn new(out: &'w mut dyn Write, write: Writer) -> Self {
        Self { out, write, graphs: BTreeMap::new() }
    }

    /// False when the stacks have no cost.
    fn merge(
        &mut self,
        input: &Input<'_>,
        symbol: &str,
        kernel: Frame,
        basis: Basis,
        mut stacks: Vec<(Vec<Frame>, Cycles)>,
    ) -> bool {
        stacks.retain(|(_, cost)| *cost > Cycles::ZERO);
        if stacks.is_empty() {
            return false;
        }
        let graph = Graph { kernel, basis, stacks: BTreeMap::new(), captures: Vec::new() };
        let graph = self.graphs.entry((symbol.to_owned(), basis, build(&input.capture.code, symbol))).or_insert(graph);
        stacks.into_iter().for_each(|(stack, cost)| *graph.stacks.entry(stack).or_default() += cost);
        graph.captures.push(input.capture.path.clone());
        true
    }

    /// Gives the mangled names of the kernels that had scopes, and whether the filter refused a wave.
    fn add_scopes(&mut self, input: &Input<'_>, problems: &mut Vec<Problem>) -> (Vec<String>, bool) {
        let Input { request, capture, .. } = input;
        let stream = input.stream();
        input.announce(stream.bytes());
        let mut has_blocks = false;
        let mut on_block = |_: &str, _: &Block| has_blocks = true;
        let mut fold = Fold::new(&stream.kernels, &mut on_block);
        let mut filtered = Filtered::new(&request.filter, &stream.kernels, &mut fold);
        let stray_words = stream.decode(&mut filtered, &request.job, problems);
        let refused = filtered.refused > 0;
        let scopes =
            fold.finish(&Placer::new(&capture.code, capture.copies.keys(), &|file| input.text(file)), stray_words);
        input.report(scopes.damage, problems);

        let mut scoped = Vec::new();
        for kernel in scopes.kernels.iter().filter(|kernel| !kernel.roots.is_empty()) {
            let frame =
                |scope: &&Scope| Frame { name: scope.label.name.to_string(), place: scope.label.place().cloned() };
            let weighed = |stack: Vec<&Scope>| (stack.iter().map(frame).collect(), stack[stack.len() - 1].own);
            let outside = (Vec::new(), kernel.wave_time - kernel.roots.iter().map(|root| root.total).sum());
            let stacks = kernel.stacks().into_iter().map(weighed).chain([outside]).collect();
            let root = Frame { name: super::kernel_name(&kernel.symbol), place: kernel.place.clone() };
            if self.merge(
                input,
                &kernel.symbol,
                root,
                if has_blocks { Basis::DistortedScopes } else { Basis::Scopes },
                stacks,
            ) {
                scoped.push(kernel.symbol.clone());
            }
        }
        (scoped, refused)
    }

    fn add_chains(&mut self, input: &Input<'_>, scoped: &[String], problems: &mut Vec<Problem>) -> Outcome {
        let Input { request, capture, .. } = input;
        let costs = Costs::new(capture, &[]);
        let mut kernels: Vec<_> = costs.kernels.iter().filter(|kernel| !scoped.contains(&kernel.symbol)).collect();
        if kernels.is_empty() || capture.code.cost() == Cycles::ZERO {
            return Outcome::Lacks(NO_COSTS);
        }
        kernels.retain(|kernel| request.filter.takes_kernel(&kernel.symbol));
        let by_row = match (request.filter.picks_slots() && !kernels.is_empty(), capture.index.waves.is_empty()) {
            (false, _) => capture.code.rows.iter().map(Row::cost).collect(),
            (true, false) => costs_of_taken_waves(input, problems),
            (true, true) => return Outcome::Lacks(NO_WAVE_FILES),
        };
        let mut outcome = Outcome::FilteredOut;
        for kernel in kernels {
            let pseudo = |name: &str| vec![Frame { name: name.to_owned(), place: None }];
            let frame = |place: &Place| Frame { name: place.to_string(), place: Some(place.clone()) };
            let chains = kernel.chains.iter().map(|(chain, rows)| {
                let stack: Vec<Frame> = chain.places().rev().map(frame).collect();
                (
                    if stack.is_empty() { pseudo("[no source line]") } else { stack },
                    rows.iter().map(|&row| by_row[row]).sum(),
                )
            });
            let markers = kernel.rows.iter().filter(|&&row| costs.causes[row] == Cause::Instrumentation);
            let stacks = chains.chain([(pseudo("[instrumentation]"), markers.map(|&row| by_row[row]).sum())]).collect();
            let basis = match (capture.code.unit, kernel.instrumentation) {
                (Unit::Samples, _) => Basis::Samples,
                (_, Instrumentation::Addresses) => Basis::DistortedChains,
                _ => Basis::Chains,
            };
            if self.merge(
                input,
                &kernel.symbol,
                Frame { name: kernel.name.clone(), place: kernel.home.clone() },
                basis,
                stacks,
            ) {
                outcome = Outcome::Exported;
            }
        }
        outcome
    }
}

/// Differs when a kernel's instructions or their lines do, so that its figures must not be added up.
fn build(code: &Code, symbol: &str) -> u64 {
    let mut hasher = FxHasher::default();
    let own = code.functions.iter().filter(|function| function.symbol == symbol);
    own.flat_map(|function| &code.rows[function.rows.clone()])
        .for_each(|row| (row.instruction.text(), &row.chain).hash(&mut hasher));
    hasher.finish()
}

/// Each row's latency and idle time, as `code.json` would give them for these waves alone.
fn costs_of_taken_waves(input: &Input<'_>, problems: &mut Vec<Problem>) -> Vec<Cycles> {
    let code = &input.capture.code;
    let (ids, mut costs) = (RowIds::new(code), vec![Cycles::ZERO; code.rows.len()]);
    let mut waves = input.traced(problems);
    waves.retain(|wave| input.request.filter.takes_slot(wave.slot));
    input.announce(waves.iter().map(|wave| input::size(&wave.file.path)).sum());
    for wave in waves {
        let mut busy_until = wave.begin;
        input.steps(&wave, &ids, problems, |step| {
            let idle = if code.has_idle { Cycles::between(busy_until, step.time) } else { Cycles::ZERO };
            costs[step.row] += idle + Cycles::between(step.time, step.done);
            busy_until = busy_until.max(step.done);
            true
        });
    }
    costs
}

impl Exporter for Flame<'_> {
    fn add(&mut self, input: &Input<'_>, problems: &mut Vec<Problem>) -> io::Result<Outcome> {
        let (scoped, refused) = self.add_scopes(input, problems);
        let chains = self.add_chains(input, &scoped, problems);
        Ok(match (scoped.is_empty(), refused) {
            (false, _) => Outcome::Exported,
            (true, true) => chains.max(Outcome::FilteredOut),
            (true, false) => chains,
        })
    }

    fn finish(self: Box<Self>, problems: &mut Vec<Problem>) -> io::Result<()> {
        let has_cycles = self.graphs.values().any(|graph| graph.basis != Basis::Samples);
        let mut kept: Vec<Graph> = Vec::new();
        // The basis of each of a kernel's graphs, the preferred ones first.
        let mut bases: BTreeMap<String, Vec<Basis>> = BTreeMap::new();
        self.graphs.keys().for_each(|(symbol, basis, _)| bases.entry(symbol.clone()).or_default().push(*basis));
        for ((symbol, basis, _), mut graph) in self.graphs {
            let bases = &bases[&symbol];
            let is_second = bases[0] != basis;
            let has_other_build = bases.get(1) == Some(&basis);
            if has_other_build {
                let path = &graph.captures[0];
                let run = path.parent().and_then(|run| run.parent());
                graph.kernel.name +=
                    &format!(" in {}", run.and_then(|run| path.strip_prefix(run).ok()).unwrap_or(path).display());
            }
            let left_out = is_second || (basis == Basis::Samples && has_cycles);
            let note = match basis {
                _ if left_out => {
                    "Its figures cannot be added to another capture's, and were left out. Export it alone to see them."
                }
                Basis::DistortedScopes | Basis::DistortedChains => {
                    "Address tracing distorts these cycles. For timing, capture a build without SQTT_TRACE_ADDRESSES."
                }
                _ => "",
            };
            problems.extend(graph.captures.iter().filter(|_| !note.is_empty()).map(|path| Problem::new(path, note)));
            kept.extend((!left_out).then_some(graph));
        }
        kept.sort_by_key(|graph| std::cmp::Reverse(graph.total()));
        (self.write)(&kept, self.out)
    }
}

impl Graph {
    pub fn total(&self) -> Cycles {
        self.stacks.values().copied().sum()
    }
}
