//! The sink that sums marker events.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::spread::Durations;
use super::{KernelScopes, Label, Placer, Point, Scope, Scopes, Values};
use crate::analysis::markers::decode::{
    Block, Damage, Ending, Exit, Mark, MarkedKernel, MarkedKernels, MarkedWave, Sink,
};
use crate::gpu::{Cycles, Time};
use crate::program::funcmap::Marker;
use crate::trace::{demangle, limits};

/// Stands for a stack that no longer fitted.
const UNCOUNTED: usize = usize::MAX;

pub struct Fold<'a, 'b> {
    kernels: &'a MarkedKernels,
    /// By kernel.
    sums: Vec<Sums>,
    /// First one root for each kernel, then the scopes.
    nodes: Vec<ScopeNode<'a>>,
    /// From a parent and a marker's key to the child.
    edges: FxHashMap<(usize, u32), usize>,
    /// By kernel and marker key.
    points: FxHashMap<(usize, u32), (Mark<'a>, u64, Option<Values>)>,
    on_block: &'b mut dyn FnMut(&str, &Block),
}

#[derive(Clone, Default)]
struct Sums {
    waves: u64,
    wave_time: Cycles,
    estimated: bool,
    damage: Damage,
}

#[derive(Default)]
struct ScopeNode<'a> {
    mark: Option<Mark<'a>>,
    /// Each child's key and node.
    children: Vec<(u32, usize)>,
    entries: u64,
    total: Cycles,
    unclosed: u64,
    cut: u64,
    durations: Durations,
}

pub struct OpenScope<'a> {
    wave: MarkedWave<'a>,
    /// Each open scope's node and time of entry.
    stack: Vec<(usize, Time)>,
}

impl<'a, 'b> Fold<'a, 'b> {
    /// Address blocks go to `on_block`, with their kernel's mangled name.
    pub fn new(kernels: &'a MarkedKernels, on_block: &'b mut dyn FnMut(&str, &Block)) -> Self {
        let count = kernels.all().len();
        Self {
            kernels,
            sums: vec![Sums::default(); count],
            nodes: (0..count).map(|_| ScopeNode::default()).collect(),
            edges: FxHashMap::default(),
            points: FxHashMap::default(),
            on_block,
        }
    }

    #[inline]
    fn child(&mut self, parent: usize, mark: Mark<'a>) -> Option<usize> {
        // Nearly every scope has so few children that scanning them beats hashing.
        let known = self.nodes.get(parent)?.children.iter().take(8).find(|child| child.0 == mark.key());
        known.map(|child| child.1).or_else(|| self.rare_child(parent, mark))
    }

    fn rare_child(&mut self, parent: usize, mark: Mark<'a>) -> Option<usize> {
        if let Some(&node) = self.edges.get(&(parent, mark.key())) {
            return Some(node);
        }
        let node = (self.edges.len() < limits::SCOPE_STACKS).then_some(self.nodes.len())?;
        self.nodes.push(ScopeNode { mark: Some(mark), ..ScopeNode::default() });
        self.nodes[parent].children.push((mark.key(), node));
        self.edges.insert((parent, mark.key()), node);
        Some(node)
    }

    /// `stray_words` is what the decoder gave.
    pub fn finish(mut self, placer: &Placer<'_>, stray_words: u64) -> Scopes {
        let mut scopes = Scopes { damage: Damage { stray_words, ..Damage::default() }, ..Scopes::default() };
        for (kernel, sums) in self.kernels.all().iter().zip(std::mem::take(&mut self.sums)) {
            scopes.damage += sums.damage;
            if sums.waves == 0 && sums.damage.is_none() {
                continue;
            }
            let mut labels = Labels { kernel, placer, known: FxHashMap::default() };
            let points = self.points.extract_if(|key, _| key.0 == kernel.index);
            let mut points: Vec<Point> = points
                .map(|(_, (mark, count, values))| Point { label: labels.get(mark, false), count, values })
                .collect();
            points.sort_by_key(|point| (point.label.id, point.label.kind));
            scopes.kernels.push(KernelScopes {
                symbol: kernel.symbol.clone(),
                name: demangle(&kernel.symbol),
                codeobj: kernel.codeobj,
                place: placer.definition(kernel),
                waves: sums.waves,
                wave_time: sums.wave_time,
                estimated: sums.estimated,
                roots: self.take_children(kernel.index, &mut labels),
                points,
                damage: sums.damage,
            });
        }
        scopes.kernels.sort_by_key(|kernel| std::cmp::Reverse(kernel.wave_time));
        scopes
    }

    fn take_children(&mut self, parent: usize, labels: &mut Labels<'_>) -> Vec<Scope> {
        let children = std::mem::take(&mut self.nodes[parent].children);
        let scope = |(_, node): (u32, usize)| {
            let children = self.take_children(node, labels);
            let ScopeNode { mark, entries, total, unclosed, cut, durations, .. } =
                std::mem::take(&mut self.nodes[node]);
            let own = total - children.iter().map(|child| child.total).sum();
            let label = labels.get(mark?, true);
            Some(Scope { label, entries, total, own, unclosed, cut, spread: durations.finish(), children })
        };
        children.into_iter().filter_map(scope).collect()
    }
}

impl<'a> Sink<'a> for Fold<'a, '_> {
    type State = OpenScope<'a>;

    fn begin(&mut self, wave: MarkedWave<'a>) -> OpenScope<'a> {
        OpenScope { wave, stack: Vec::new() }
    }

    #[inline]
    fn enter(&mut self, open: &mut OpenScope<'a>, mark: Mark<'a>, time: Time) {
        let kernel = open.wave.kernel.index;
        let node = self.child(open.stack.last().map_or(kernel, |top| top.0), mark);
        if node.is_none() {
            self.sums[kernel].damage.over_limit += 1;
        }
        open.stack.push((node.unwrap_or(UNCOUNTED), time));
    }

    #[inline]
    fn exit(&mut self, open: &mut OpenScope<'a>, exit: Exit, time: Time) {
        let Some((node, entered)) = open.stack.pop() else { return };
        let Some(node) = self.nodes.get_mut(node) else { return };
        let cycles = Cycles::between(entered, time);
        node.entries += 1;
        node.total += cycles;
        node.unclosed += u64::from(exit == Exit::Unclosed);
        if exit == Exit::Cut { node.cut += 1 } else { node.durations.add(cycles) }
    }

    fn point(&mut self, open: &mut OpenScope<'a>, mark: Mark<'a>, time: Time) {
        self.data(open, mark, time, &[]);
    }

    fn data(&mut self, open: &mut OpenScope<'a>, mark: Mark<'a>, _: Time, carried: &[u32]) {
        let key = (open.wave.kernel.index, mark.key());
        if self.points.len() >= limits::SCOPE_STACKS && !self.points.contains_key(&key) {
            self.sums[key.0].damage.over_limit += 1;
            return;
        }
        let (_, count, values) = self.points.entry(key).or_insert((mark, 0, None));
        *count += 1;
        for &value in carried.iter() {
            values.get_or_insert_default().add(value);
        }
    }

    fn block(&mut self, open: &mut OpenScope<'a>, _: &'a Marker, block: &Block) {
        (self.on_block)(&open.wave.kernel.symbol, block);
    }

    fn end(&mut self, OpenScope { wave, .. }: OpenScope<'a>, ending: Ending) {
        let sums = &mut self.sums[wave.kernel.index];
        sums.damage += ending.damage;
        if ending.decoded {
            sums.waves += 1;
            sums.wave_time += Cycles::between(wave.begin, ending.time);
            sums.estimated |= wave.launch.is_none();
        }
    }
}

/// Places each marker of a kernel once, however many stacks it is in.
struct Labels<'a> {
    kernel: &'a MarkedKernel,
    placer: &'a Placer<'a>,
    known: FxHashMap<(u32, bool), Arc<Label>>,
}

impl Labels<'_> {
    fn get(&mut self, mark: Mark<'_>, is_scope: bool) -> Arc<Label> {
        let label = || Arc::new(self.placer.label(self.kernel, mark, is_scope));
        self.known.entry((mark.key(), is_scope)).or_insert_with(label).clone()
    }
}
