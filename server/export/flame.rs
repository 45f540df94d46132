//! Sums the stacks of several captures into one flame graph for each kernel.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::PathBuf;

use super::{Exporter, Request};
use crate::analysis::markers::stacks::{self, Frame, KernelStacks, StackSource};
use crate::analysis::open_trace::{OpenTrace, Outcome};
use crate::gpu::Cycles;
use crate::trace::Problem;

/// One kernel, summed over captures.
pub(super) struct Graph {
    pub kernel: Frame,
    pub basis: StackSource,
    /// Outermost first, below the kernel. The empty stack is a wave's time outside every scope.
    pub stacks: BTreeMap<Vec<Frame>, Cycles>,
    pub captures: Vec<PathBuf>,
}

type Writer = fn(&[Graph], &mut dyn Write) -> io::Result<()>;

pub(super) struct Flame<'w> {
    out: &'w mut dyn Write,
    write: Writer,
    /// By mangled name, basis and build.
    graphs: BTreeMap<(String, StackSource, u64), Graph>,
}

impl<'w> Flame<'w> {
    pub fn new(out: &'w mut dyn Write, write: Writer) -> Self {
        Self { out, write, graphs: BTreeMap::new() }
    }
}

impl Exporter for Flame<'_> {
    fn add(
        &mut self,
        open: &mut OpenTrace<'_>,
        request: &Request<'_>,
        problems: &mut Vec<Problem>,
    ) -> io::Result<Outcome> {
        let (kernels, outcome) = stacks::stacks(open, &request.filter, request.announce, problems);
        for KernelStacks { symbol, root, basis, build, stacks } in kernels {
            let graph = Graph { kernel: root, basis, stacks: BTreeMap::new(), captures: Vec::new() };
            let graph = self.graphs.entry((symbol, basis, build)).or_insert(graph);
            for (stack, cost) in stacks {
                *graph.stacks.entry(stack).or_default() += cost;
            }
            graph.captures.push(open.trace.path.clone());
        }
        Ok(outcome)
    }

    fn finish(self: Box<Self>, problems: &mut Vec<Problem>) -> io::Result<()> {
        let has_cycles = self.graphs.values().any(|graph| graph.basis != StackSource::Samples);
        let mut kept: Vec<Graph> = Vec::new();
        // The basis of each of a kernel's graphs, the preferred ones first.
        let mut bases: BTreeMap<String, Vec<StackSource>> = BTreeMap::new();
        for (symbol, basis, _) in self.graphs.keys() {
            bases.entry(symbol.clone()).or_default().push(*basis);
        }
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
            let left_out = is_second || (basis == StackSource::Samples && has_cycles);
            let note = match basis {
                _ if left_out => {
                    "Its figures cannot be added to another capture's, and were left out. Export it alone to see them."
                }
                StackSource::DistortedScopes | StackSource::DistortedChains => {
                    "Address tracing distorts these cycles. For timing, capture a build without SQTT_TRACE_ADDRESSES."
                }
                _ => "",
            };
            problems.extend(graph.captures.iter().filter(|_| !note.is_empty()).map(|path| Problem::new(path, note)));
            if !left_out {
                kept.push(graph);
            }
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
