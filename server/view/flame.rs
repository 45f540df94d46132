//! The scope tree and the flame graph.

mod chains;

use rustc_hash::FxHashSet;

use super::format::{count, plain, short_name};
use super::hot::{scope_figure, scope_note, scopes_of};
use super::{LiveLine, View, labels, summary};
use crate::gpu::Cycles;
use crate::profile::scopes::Scope;
use crate::select::{KernelCapture, KernelProfile};
use crate::trace::Job;

/// More than a screen can show, even zoomed in.
const MOST_FRAMES: usize = 2000;

#[derive(Clone, Debug)]
pub struct Node {
    pub id: String,
    pub name: String,
    pub detail: String,
    pub value: f64,
    pub share: f64,
    pub live_line: Option<LiveLine>,
    pub children: Vec<Node>,
}

/// A kernel with its scopes.
pub fn scope_tree(view: View<'_>, profile: &KernelProfile) -> Node {
    fn children(view: View<'_>, profile: &KernelProfile, scopes: &[Scope], parent: &str) -> Vec<Node> {
        let Some((capture, kernel)) = scopes_of(profile) else { return Vec::new() };
        let mut nodes: Vec<Node> = Vec::new();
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
                live_line: scope.label.place().and_then(|place| view.live_line(capture, place)),
                children: children(view, profile, &scope.children, &id),
                id,
            });
        }
        nodes.sort_by(|a, b| b.value.total_cmp(&a.value));
        nodes
    }
    let mut root = kernel_node(view, profile);
    if let Some((_, scopes)) = scopes_of(profile) {
        root.value = scopes.wave_time.per(scopes.waves);
        root.children = children(view, profile, &scopes.roots, &profile.id);
    }
    root
}

pub(super) fn kernel_node(view: View<'_>, profile: &KernelProfile) -> Node {
    let name = labels::kernel(profile);
    let kernel = profile.costs.kernel();
    Node {
        id: profile.id.clone(),
        detail: summary::key_figures(view, profile),
        value: kernel.per_wave(kernel.cost),
        share: 1.0,
        live_line: summary::home(profile).and_then(|(capture, home)| view.live_line(capture, &home)),
        children: Vec::new(),
        name,
    }
}

/// A title, and a tree of scopes or else of inline chains.
pub fn flame(view: View<'_>, profile: &KernelProfile, job: &Job) -> (String, Node) {
    let title = summary::title(profile);
    let kernel = profile.costs.kernel();
    if let Some((capture, scopes)) = scopes_of(profile)
        && (!profile.is_before_edit(capture) || kernel.cost == Cycles::ZERO)
    {
        return (format!("Scopes of {title} · {}", count(scopes.waves, "wave")), scope_tree(view, profile));
    }
    let frames = chains::costliest(profile.costs.timing(), MOST_FRAMES, job);
    let children = callees(view, &profile.costs, &frames.all, &frames.outermost, &profile.id);
    let cut = if frames.is_cut {
        format!(" · the {} that cost most", count(MOST_FRAMES as u64, "frame"))
    } else {
        String::new()
    };
    (format!("Inline chains of {title}{cut}"), Node { children, ..kernel_node(view, profile) })
}

/// The nodes of the frames `among`, the costliest first.
fn callees(
    view: View<'_>,
    capture: &KernelCapture,
    frames: &[chains::Frame<'_>],
    among: &[usize],
    parent: &str,
) -> Vec<Node> {
    let kernel = capture.kernel();
    let mut nodes = Vec::new();
    for &index in among {
        let chains::Frame { place, cost, cause, callees: inner } = &frames[index];
        let id = plain(&format!("{parent}/{}:{}", place.file, place.line));
        let quote = view.quote(capture, place).map(|quote| format!(" · {quote}")).unwrap_or_default();
        nodes.push(Node {
            name: view.name(capture, place),
            detail: format!("{} · {}{quote}", labels::figure(capture, *cost), labels::cause(*cause)),
            value: kernel.per_wave(*cost),
            share: kernel.share(*cost),
            live_line: view.live_line(capture, place),
            children: callees(view, capture, frames, inner, &id),
            id,
        });
    }
    nodes
}
