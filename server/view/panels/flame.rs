//! The scope tree and the flame graph.

mod chains;

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use self::chains::Chains;
use super::hot::{listed_address, scope_address, scope_figure, scope_note, scopes_of};
use crate::analysis::markers::scopes::Scope;
use crate::analysis::schedule::loop_figures::LoopFigures;
use crate::analysis::schedule::loops::LoopIndex;
use crate::gpu::Cycles;
use crate::kernel::capture::KernelCapture;
use crate::kernel::profile::KernelProfile;
use crate::source::LiveLine;
use crate::text::format::{count, plain, short_name};
use crate::trace::{Job, RowIndex};
use crate::view::reports::summary;
use crate::view::words::{labels, loops, names};
use crate::view::{View, results};

/// More than a screen can show, even zoomed in.
const MOST_FRAMES: usize = 2000;

results! {
    #[cfg_attr(test, ts(concrete(L = ())))]
    pub struct Node<L> {
        pub id: String,
        pub name: String,
        pub detail: String,
        pub value: f64,
        pub share: f64,
        pub heat: u8,
        #[cfg_attr(test, ts(type = "Location | null"))]
        pub location: L,
        /// Where to open the listing: a loop's header, a scope's start, or a frame's costliest instruction.
        pub vaddr: Option<u64>,
        pub children: Vec<Node<L>>,
    }
}

type Locate<'a, L> = &'a dyn Fn(Option<LiveLine>) -> L;

/// A kernel with its scopes and its loops.
pub fn scope_tree<L>(view: View<'_>, locate: Locate<'_, L>, profile: &KernelProfile) -> Node<L> {
    let mut root = marker_tree(view, locate, profile);
    root.children.extend(loop_nodes(view, locate, profile, &loops::shown(view, profile), &mut |_, _| Vec::new()));
    root
}

/// The outermost of some loops, with those inside them. `fill` gives a loop's other children, from its index and id.
fn loop_nodes<L>(
    view: View<'_>,
    locate: Locate<'_, L>,
    profile: &KernelProfile,
    mut all: &[LoopFigures<'_>],
    fill: &mut dyn FnMut(LoopIndex, &str) -> Vec<Node<L>>,
) -> Vec<Node<L>> {
    let capture = &profile.costs;
    let mut nodes = Vec::new();
    while let Some((figures, rest)) = all.split_first() {
        let inner = rest.iter().take_while(|other| other.found.depth > figures.found.depth).count();
        let header = capture.code().rows[figures.found.header].vaddr;
        let id = format!("{}/loop {}", profile.id, figures.index);
        let mut children = loop_nodes(view, locate, profile, &rest[..inner], fill);
        children.extend(fill(figures.index, &id));
        children.sort_by(|a, b| b.value.total_cmp(&a.value));
        nodes.push(Node {
            name: loops::name(view, profile, figures.found),
            detail: loops::detail(profile, figures),
            // Called functions have frames of their own.
            value: capture.kernel().per_wave(figures.found.cost),
            share: capture.kernel().share(figures.found.cost),
            heat: labels::heat(capture.kernel().share(figures.found.cost)),
            location: locate(loops::live_line(view, profile, figures.found)),
            vaddr: Some(header.0),
            children,
            id,
        });
        all = &rest[inner..];
    }
    nodes.sort_by(|a, b| b.value.total_cmp(&a.value));
    nodes
}

fn marker_tree<L>(view: View<'_>, locate: Locate<'_, L>, profile: &KernelProfile) -> Node<L> {
    fn children<L>(
        view: View<'_>,
        locate: Locate<'_, L>,
        profile: &KernelProfile,
        scopes: &[Scope],
        parent: &str,
    ) -> Vec<Node<L>> {
        let Some((capture, kernel)) = scopes_of(profile) else { return Vec::new() };
        let mut nodes: Vec<Node<L>> = Vec::new();
        let mut ids = FxHashSet::default();
        for scope in scopes {
            let mut id = format!("{parent}/{}", plain(&scope.label.symbol));
            while !ids.insert(id.clone()) {
                id.push('\'');
            }
            nodes.push(Node {
                name: short_name(&scope.label.name),
                detail: format!("{} · {}", scope_figure(kernel, scope), scope_note(profile, capture, scope)),
                value: scope.total.per(kernel.waves),
                share: kernel.share(scope),
                heat: labels::heat(kernel.share(scope)),
                location: locate(scope.label.place().and_then(|place| view.live_line(capture, place))),
                vaddr: scope_address(profile, capture, scope).map(|vaddr| vaddr.0),
                children: children(view, locate, profile, &scope.children, &id),
                id,
            });
        }
        nodes.sort_by(|a, b| b.value.total_cmp(&a.value));
        nodes
    }
    let mut root = kernel_node(view, locate, profile);
    if let Some((_, scopes)) = scopes_of(profile) {
        root.value = scopes.wave_time.per(scopes.waves);
        root.children = children(view, locate, profile, &scopes.roots, &profile.id);
    }
    root
}

pub fn kernel_node<L>(view: View<'_>, locate: Locate<'_, L>, profile: &KernelProfile) -> Node<L> {
    let name = labels::kernel(profile);
    let kernel = profile.costs.kernel();
    Node {
        id: profile.id.clone(),
        detail: summary::key_figures(view, profile),
        value: kernel.per_wave(kernel.cost),
        share: 1.0,
        heat: labels::heat(1.0),
        location: locate(summary::home(profile).and_then(|(capture, home)| view.live_line(capture, &home))),
        vaddr: None,
        children: Vec::new(),
        name,
    }
}

/// A title, and a tree of scopes, or else of loops and inline chains.
pub fn flame<L>(view: View<'_>, locate: Locate<'_, L>, profile: &KernelProfile, job: &Job) -> (String, Node<L>) {
    let title = summary::title(profile);
    let kernel = profile.costs.kernel();
    if let Some((capture, scopes)) = scopes_of(profile)
        && (!profile.is_before_edit(capture) || kernel.cost == Cycles::ZERO)
    {
        let (run, waves) = (names::run(view, &capture.summary), count(scopes.waves, "wave"));
        return (format!("Scopes of {title} · {run} · {waves}"), marker_tree(view, locate, profile));
    }
    let timing = profile.costs.timing();
    let shown = loops::shown(view, profile);
    let by_loop = chains_by_loop(&profile.costs, &shown);
    let mut is_cut = false;
    let mut chain_nodes = |within: Option<LoopIndex>, parent: &str| {
        let Some(chains) = by_loop.get(&within) else { return Vec::new() };
        let cost = chains.iter().flat_map(|(_, rows)| rows).map(|&row| timing.code.cost(row)).sum();
        // The parts share the frames by their cost.
        let most = if shown.is_empty() { MOST_FRAMES } else { (MOST_FRAMES as f64 * kernel.share(cost)) as usize + 16 };
        let frames = chains::costliest(timing, chains, most, job);
        is_cut |= frames.is_cut;
        callees(view, locate, &profile.costs, &frames.all, &frames.outermost, parent)
    };
    let mut children = loop_nodes(view, locate, profile, &shown, &mut |index, id| chain_nodes(Some(index), id));
    children.extend(chain_nodes(None, &profile.id));
    children.sort_by(|a, b| b.value.total_cmp(&a.value));
    let cut =
        if is_cut { format!(" · the {} that cost most", count(MOST_FRAMES as u64, "frame")) } else { String::new() };
    let content = if shown.is_empty() { "Inline chains" } else { "Loops and inline chains" };
    let run = names::run(view, &profile.costs.summary);
    (format!("{content} of {title} · {run}{cut}"), Node { children, ..kernel_node(view, locate, profile) })
}

/// Each instruction goes with the innermost of the shown loops around it.
fn chains_by_loop<'a>(
    capture: &'a KernelCapture,
    shown: &[LoopFigures<'_>],
) -> BTreeMap<Option<LoopIndex>, Chains<'a>> {
    let is_shown = |index: &LoopIndex| shown.binary_search_by_key(index, |figures| figures.index).is_ok();
    let within = |row: RowIndex| capture.loaded.line_costs.loops.all_around(row).find(is_shown);
    let mut by_loop: BTreeMap<_, Chains<'_>> = BTreeMap::new();
    for (chain, rows) in &capture.placement.chains {
        for rows in rows.chunk_by(|&a, &b| within(a) == within(b)) {
            by_loop.entry(within(rows[0])).or_default().push((chain, rows.to_vec()));
        }
    }
    by_loop
}

/// The nodes of the frames `among`, the costliest first.
fn callees<L>(
    view: View<'_>,
    locate: Locate<'_, L>,
    capture: &KernelCapture,
    frames: &[chains::Frame<'_>],
    among: &[usize],
    parent: &str,
) -> Vec<Node<L>> {
    let kernel = capture.kernel();
    let mut nodes = Vec::new();
    for &index in among {
        let chains::Frame { place, cost, cause, costliest, callees: inner } = &frames[index];
        let id = plain(&format!("{parent}/{}:{}", place.file, place.line));
        let quote = view.quote(capture, place).map(|quote| format!(" · {quote}")).unwrap_or_default();
        nodes.push(Node {
            name: view.name(capture, place),
            detail: format!("{} · {}{quote}", labels::figure(capture, *cost), labels::cause(*cause)),
            value: kernel.per_wave(*cost),
            share: kernel.share(*cost),
            heat: labels::heat(kernel.share(*cost)),
            location: locate(view.live_line(capture, place)),
            vaddr: costliest.and_then(|row| listed_address(capture, row)).map(|vaddr| vaddr.0),
            children: callees(view, locate, capture, frames, inner, &id),
            id,
        });
    }
    nodes
}
