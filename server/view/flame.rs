//! The scope tree and the flame graph.

use super::format::{count, plain, short_name};
use super::hot::{scope_figure, scope_note, scopes_of};
use super::{Position, View, labels, summary};
use crate::gpu::Cycles;
use crate::profile::cause::Split;
use crate::profile::scopes::Scope;
use crate::profile::stacks::ChainTree;
use crate::profile::timing::Timing;
use crate::select::{Evidence, Shown};

#[derive(Clone, Debug)]
pub struct Node {
    pub id: String,
    pub name: String,
    pub detail: String,
    pub value: f64,
    pub share: f64,
    pub position: Option<Position>,
    pub children: Vec<Node>,
}

/// A kernel with its scopes.
pub fn scope_tree(view: View<'_>, shown: &Shown) -> Node {
    fn children(view: View<'_>, shown: &Shown, scopes: &[Scope], parent: &str) -> Vec<Node> {
        let Some((evidence, kernel)) = scopes_of(shown) else { return Vec::new() };
        let mut nodes: Vec<Node> = Vec::new();
        for scope in scopes {
            let mut id = format!("{parent}/{}", plain(&scope.label.symbol));
            while nodes.iter().any(|node| node.id == id) {
                id.push('\'');
            }
            nodes.push(Node {
                name: short_name(&scope.label.name),
                detail: format!("{} · {}", scope_figure(kernel, scope), scope_note(shown, evidence, scope)),
                value: scope.total.per(kernel.waves),
                share: kernel.share(scope),
                position: scope.label.place().and_then(|place| view.position(evidence, place)),
                children: children(view, shown, &scope.children, &id),
                id,
            });
        }
        nodes.sort_by(|a, b| b.value.total_cmp(&a.value));
        nodes
    }
    let mut root = kernel_node(view, shown);
    if let Some((_, scopes)) = scopes_of(shown) {
        (root.value, root.children) =
            (scopes.wave_time.per(scopes.waves), children(view, shown, &scopes.roots, &shown.id));
    }
    root
}

pub(super) fn kernel_node(view: View<'_>, shown: &Shown) -> Node {
    let (name, kernel) = (labels::kernel(shown), shown.costs.kernel());
    Node {
        id: shown.id.clone(),
        detail: summary::key_figures(view, shown),
        value: kernel.per_wave(kernel.cost),
        share: 1.0,
        position: summary::home(shown).and_then(|(evidence, home)| view.position(evidence, &home)),
        children: Vec::new(),
        name,
    }
}

/// A title, and a tree of scopes or else of inline chains.
pub fn flame(view: View<'_>, shown: &Shown) -> (String, Node) {
    let title = summary::title(shown);
    let kernel = shown.costs.kernel();
    if let Some((evidence, scopes)) = scopes_of(shown)
        && (!shown.is_before_edit(evidence) || kernel.cost == Cycles::ZERO)
    {
        return (format!("Scopes of {title} · {}", count(scopes.waves, "wave")), scope_tree(view, shown));
    }
    let (children, _) = callees(view, &shown.costs, shown.costs.timing(), &ChainTree::new(kernel), &shown.id);
    (format!("Inline chains of {title}"), Node { children, ..kernel_node(view, shown) })
}

/// The nodes below a frame, and the cost of all that lies in or below it.
fn callees(
    view: View<'_>,
    evidence: &Evidence,
    timing: Timing<'_>,
    tree: &ChainTree<'_>,
    parent: &str,
) -> (Vec<Node>, Split) {
    let mut whole = timing.tally(&tree.rows).split;
    let mut nodes = Vec::new();
    for (&place, callee) in &tree.callees {
        let id = plain(&format!("{parent}/{}:{}", place.file, place.line));
        let (children, split) = callees(view, evidence, timing, callee, &id);
        whole.absorb(&split);
        let Some(&(cause, _)) = split.ranked().first() else { continue };
        let cost = split.total();
        let quote = view.quote(evidence, place).map(|quote| format!(" · {quote}")).unwrap_or_default();
        nodes.push(Node {
            id,
            name: view.name(evidence, place),
            detail: format!("{} · {}{quote}", labels::figure(evidence, cost), labels::cause(cause)),
            value: timing.kernel.per_wave(cost),
            share: timing.kernel.share(cost),
            position: view.position(evidence, place),
            children,
        });
    }
    nodes.sort_by(|a, b| b.value.total_cmp(&a.value));
    (nodes, whole)
}
