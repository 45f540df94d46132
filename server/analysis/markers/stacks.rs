//! Stacks with their own cost, for flame graphs: from scopes, or else from inline chains.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};

use rustc_hash::FxHasher;

use super::scopes::{KernelScopes, Scope};
use crate::analysis::filter::Filter;
use crate::analysis::lines::cause::Cause;
use crate::analysis::lines::costs::{Instrumentation, Kernel};
use crate::analysis::open_trace::{OpenTrace, Outcome, kernel_name};
use crate::gpu::Cycles;
use crate::source::RecordedLine;
use crate::trace::{Code, Problem, RowIndex, Stream, Unit};

const NO_WAVE_FILES: &str = "Without markers, a filter by place or time needs the capture's wave files \
                             (se*_sm*_sl*_wv*.json). Copy the whole capture folder, or leave those filters out.";
const NO_COSTS: &str = "The capture has neither marked scopes nor instruction costs. Add sqtt_marker_enter and \
                        sqtt_marker_exit calls, or choose a CU that runs the kernel with --att-target-cu.";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Frame {
    pub name: String,
    pub place: Option<RecordedLine>,
}

/// What a kernel's stacks are made from, the best first. Different kinds are never added up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum StackSource {
    Scopes,
    DistortedScopes,
    Chains,
    DistortedChains,
    Samples,
}

/// One kernel of one capture.
pub struct KernelStacks {
    pub symbol: String,
    pub root: Frame,
    pub basis: StackSource,
    /// It differs when the kernel's instructions or their lines do, so that figures must not be added up.
    pub build: u64,
    /// Outermost first, below the kernel. The empty stack is a wave's time outside every scope.
    pub stacks: Vec<(Vec<Frame>, Cycles)>,
}

/// A kernel's inline chains, merged where their callers are the same.
#[derive(Default)]
pub struct ChainTree<'a> {
    /// The instructions whose chain ends here. At the root, they are those without a line.
    pub rows: Vec<RowIndex>,
    pub callees: BTreeMap<&'a RecordedLine, ChainTree<'a>>,
}

impl<'a> ChainTree<'a> {
    pub fn new(kernel: &'a Kernel) -> Self {
        let mut root = Self::default();
        for (chain, rows) in &kernel.compiled.chains {
            let mut node = &mut root;
            for place in chain.places().rev() {
                node = node.callees.entry(place).or_default();
            }
            node.rows.extend(rows);
        }
        root
    }

    /// Adds the stacks below this node, which `stack` leads to.
    fn flatten(&self, stack: &mut Vec<Frame>, costs: &[Cycles], stacks: &mut Vec<(Vec<Frame>, Cycles)>) {
        for (&place, callee) in &self.callees {
            stack.push(Frame { name: place.to_string(), place: Some(place.clone()) });
            if !callee.rows.is_empty() {
                stacks.push((stack.clone(), callee.rows.iter().map(|&row| costs[row]).sum()));
            }
            callee.flatten(stack, costs, stacks);
            stack.pop();
        }
    }
}

/// The stacks of each kernel that the filter takes. `announce` is told of bytes before they are read.
pub fn stacks(
    open: &OpenTrace<'_>,
    filter: &Filter,
    announce: &dyn Fn(u64),
    problems: &mut Vec<Problem>,
) -> (Vec<KernelStacks>, Outcome) {
    let code = &open.trace.code;
    let mut has_addresses = false;
    let (scopes, has_refused) = open.fold_markers(filter, announce, &mut |_, _| has_addresses = true, problems);
    open.report(scopes.damage, problems);
    let basis = if has_addresses { StackSource::DistortedScopes } else { StackSource::Scopes };
    let scoped = scopes.kernels.iter().filter(|kernel| !kernel.roots.is_empty());
    let mut all: Vec<KernelStacks> = scoped.filter_map(|kernel| of_scopes(code, kernel, basis)).collect();

    let is_unscoped = |kernel: &&Kernel| kernel.cost.0 > 0 && all.iter().all(|known| known.symbol != kernel.symbol);
    let mut kernels: Vec<&Kernel> = open.costs.kernels.iter().filter(is_unscoped).collect();
    let mut why_none = if kernels.is_empty() { Outcome::Lacks(NO_COSTS) } else { Outcome::FilteredOut };
    kernels.retain(|kernel| filter.takes_kernel(code, kernel));
    if !kernels.is_empty() {
        match row_costs(open, filter, announce, problems) {
            Some(costs) => all.extend(kernels.iter().filter_map(|kernel| of_chains(open, kernel, &costs))),
            None => why_none = Outcome::Lacks(NO_WAVE_FILES),
        }
    }
    if has_refused || (filter.window.is_bounded() && !scopes.kernels.is_empty()) {
        why_none = Outcome::FilteredOut;
    }
    let outcome = if all.is_empty() { why_none } else { Outcome::Found };
    (all, outcome)
}

fn of_scopes(code: &Code, kernel: &KernelScopes, basis: StackSource) -> Option<KernelStacks> {
    let frame = |scope: &&Scope| Frame { name: scope.label.name.to_string(), place: scope.label.place().cloned() };
    let mut stacks = vec![(Vec::new(), kernel.wave_time - kernel.roots.iter().map(|root| root.total).sum())];
    for stack in kernel.stacks() {
        stacks.push((stack.iter().map(frame).collect(), stack.last()?.own));
    }
    let root = Frame { name: kernel_name(&kernel.symbol), place: kernel.place.clone() };
    KernelStacks::new(code, &kernel.symbol, root, basis, stacks)
}

fn of_chains(open: &OpenTrace<'_>, kernel: &Kernel, costs: &[Cycles]) -> Option<KernelStacks> {
    let tree = ChainTree::new(kernel);
    let pseudo = |name: &str| vec![Frame { name: name.to_owned(), place: None }];
    let markers = kernel.rows.iter().filter(|&&row| open.costs.causes[row] == Cause::Instrumentation);
    let mut stacks = vec![
        (pseudo("[no source line]"), tree.rows.iter().map(|&row| costs[row]).sum()),
        (pseudo("[instrumentation]"), markers.map(|&row| costs[row]).sum()),
    ];
    tree.flatten(&mut Vec::new(), costs, &mut stacks);
    let basis = match (open.trace.code.unit, kernel.instrumentation) {
        (Unit::Samples, _) => StackSource::Samples,
        (_, Instrumentation::Addresses) => StackSource::DistortedChains,
        _ => StackSource::Chains,
    };
    let root = Frame { name: kernel.name.clone(), place: kernel.compiled.home.clone() };
    KernelStacks::new(&open.trace.code, &kernel.symbol, root, basis, stacks)
}

impl KernelStacks {
    /// `None` when no stack has a cost.
    fn new(
        code: &Code,
        symbol: &str,
        root: Frame,
        basis: StackSource,
        mut stacks: Vec<(Vec<Frame>, Cycles)>,
    ) -> Option<Self> {
        stacks.retain(|(_, cost)| *cost > Cycles::ZERO);
        let mut build = FxHasher::default();
        for function in code.functions.iter().filter(|function| function.symbol == symbol) {
            for row in &code.rows[function.rows.clone()] {
                (row.instruction.text(), &row.chain).hash(&mut build);
            }
        }
        (!stacks.is_empty()).then(|| Self { symbol: symbol.to_owned(), root, basis, build: build.finish(), stacks })
    }
}

/// Each row's cost in the waves that the filter takes. It is `None` if that needs waves and there are none.
fn row_costs(
    open: &OpenTrace<'_>,
    filter: &Filter,
    announce: &dyn Fn(u64),
    problems: &mut Vec<Problem>,
) -> Option<Vec<Cycles>> {
    let code = &open.trace.code;
    if !filter.needs_waves() {
        return Some((0..code.rows.len()).map(|row| code.cost(row)).collect());
    }
    if open.trace.waves.is_empty() {
        return None;
    }
    let mut waves = open.traced_waves(problems);
    waves.retain(|wave| filter.takes_slot(wave.slot) && filter.window.overlaps(wave.begin, wave.end));
    announce(waves.iter().map(|wave| open.trace.streams.size(Stream::Wave(wave.id))).sum());
    let mut costs = vec![Cycles::ZERO; code.rows.len()];
    for wave in waves {
        let mut busy_until = wave.begin;
        open.steps(wave.id, problems, |step| {
            let idle = if code.has_idle { filter.window.overlap(busy_until, step.time) } else { Cycles::ZERO };
            costs[step.row] += idle + filter.window.overlap(step.time, step.done);
            busy_until = busy_until.max(step.done);
            step.time < filter.window.to
        });
    }
    Some(costs)
}
