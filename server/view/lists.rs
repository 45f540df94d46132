//! Ranked lists and trees: hot lines, hot scopes, and the frames of a flame graph.

use std::collections::BTreeMap;

use super::words::{compact, count, percent, short_name};
use super::{Missing, Position, View, advice, findings, summary, terms};
use crate::capture::RowIndex;
use crate::gpu::Cycles;
use crate::profile::scopes::{KernelScopes, Scope};
use crate::source::Place;
use crate::workspace::settings::Rank;
use crate::workspace::{Evidence, Shown};

#[derive(Clone, Debug)]
pub struct Item {
    pub name: String,
    /// `1.4k cyc`.
    pub amount: String,
    pub reason: String,
    /// The share that it makes other lines wait, when it is ranked by that.
    pub leading_caused: Option<f64>,
    pub kernel: String,
    pub kernel_name: String,
    pub quote: Option<String>,
    pub share: f64,
    /// What it is ranked by.
    pub weight: f64,
    pub position: Option<Position>,
    pub is_kernel: bool,
}

impl Item {
    /// `44% 1.4k cyc`.
    pub fn figure(&self) -> String {
        format!("{} {}", percent(self.share), self.amount)
    }

    /// A line that is ranked by what it causes leads with that, so that a list reads in order.
    pub fn leading_figures(&self) -> [String; 2] {
        match self.leading_caused {
            Some(caused) => ["causes".to_owned(), percent(caused)],
            None => [percent(self.share), self.amount.clone()],
        }
    }

    pub fn label(&self) -> String {
        let lead = if self.leading_caused.is_some() { self.reason.clone() } else { self.figure() };
        format!("{lead} {}", self.name)
    }

    pub fn detail(&self) -> String {
        let mut parts = vec![if self.leading_caused.is_some() { self.figure() } else { self.reason.clone() }];
        parts.push(self.kernel_name.clone());
        parts.extend(self.quote.clone());
        parts.join(" · ")
    }
}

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

fn hottest_first(items: &mut [Item]) {
    items.sort_by(|a, b| b.weight.total_cmp(&a.weight));
}

/// One entry for each inline chain, so that the shares add up. A load is ranked by what it causes
/// when that is more.
pub fn hot_lines_of(view: View<'_>, shown: &Shown) -> Vec<Item> {
    let (evidence, timing) = (&shown.costs, shown.costs.timing());
    let by_exposed = view.snapshot.settings.rank_by == Rank::Exposed && timing.waits.is_some();
    let least = view.snapshot.settings.min_share / 100.0;
    let (tags, mut items) = (findings::tags(view, shown), Vec::new());
    for spot in &shown.spots.spots {
        let tally = timing.tally(&spot.rows);
        let (share, caused) =
            (timing.kernel.share(tally.cost), timing.covered_share(timing.caused_elsewhere(&spot.rows)));
        let Some(&(cause, _)) = tally.split.ranked().first().filter(|_| share.max(caused) >= least) else { continue };
        let is_here = |(other, place, _): &&(&Evidence, &Place, String)| {
            other.sources.translate(place, &evidence.sources, view.documents).as_ref() == Some(&spot.place)
        };
        let mut reason = tags.iter().find(is_here).map_or(terms::cause(cause), |(_, _, tag)| tag).to_owned();
        if caused >= 0.01 && caused >= share / 4.0 {
            reason = if share >= caused {
                format!("{reason}, causes {}", percent(caused))
            } else {
                format!("causes {}", percent(caused))
            };
        }
        let mut weight = share.max(caused);
        if by_exposed {
            weight = timing.exposed_share(&tally).max(caused * (1.0 - tally.caused_hidden.share_of(tally.caused)));
            reason += &format!(", {} exposed", percent(weight));
        }
        items.push(Item {
            name: view.name(evidence, &spot.place),
            amount: terms::short_amount(evidence, tally.cost),
            leading_caused: (caused >= 0.01 && caused > share).then_some(caused),
            kernel: shown.id.clone(),
            kernel_name: terms::kernel(shown),
            quote: view.quote(evidence, &spot.place),
            position: view.position(evidence, &spot.place),
            is_kernel: false,
            reason,
            share,
            weight,
        });
    }
    hottest_first(&mut items);
    items
}

/// The newest run's first.
fn across_kernels(view: View<'_>, of: impl Fn(&Shown) -> Vec<Item>, why_none: &str) -> Result<Vec<Item>, Missing> {
    let mut runs: BTreeMap<usize, Vec<Item>> = BTreeMap::new();
    view.kernels().for_each(|shown| runs.entry(shown.run_rank).or_default().extend(of(shown)));
    runs.values_mut().for_each(|items| hottest_first(items));
    match runs.values().flatten().next() {
        Some(_) => Ok(runs.into_values().flatten().collect()),
        None if runs.is_empty() || view.snapshot.is_loading => Err(view.nothing()),
        None => Err(Missing::new(why_none)),
    }
}

pub fn hot_lines(view: View<'_>) -> Result<Vec<Item>, Missing> {
    let why = format!("No line has a cost. {} {}", advice::LINE_INFO, advice::LISTING);
    across_kernels(view, |shown| hot_lines_of(view, shown), &why)
}

fn scopes_of(shown: &Shown) -> Option<(&Evidence, &KernelScopes)> {
    shown
        .scopes
        .as_ref()
        .and_then(|evidence| Some((evidence, evidence.scopes()?)))
        .filter(|(_, scopes)| !scopes.roots.is_empty())
}

fn scope_figure(scopes: &KernelScopes, scope: &Scope) -> String {
    format!("{} {} cyc", percent(scopes.share(scope)), compact(scope.total.per(scopes.waves)))
}

fn scope_note(shown: &Shown, evidence: &Evidence, scope: &Scope) -> String {
    let caveat = if shown.is_before_edit(evidence) {
        " · before an edit"
    } else if evidence.is_distorted() {
        " · distorted"
    } else {
        ""
    };
    count(scope.entries, "entry") + caveat
}

pub fn hot_scopes(view: View<'_>) -> Result<Vec<Item>, Missing> {
    let of = |shown: &Shown| {
        let Some((evidence, scopes)) = scopes_of(shown) else { return Vec::new() };
        let item = |stack: &Vec<&Scope>| {
            let (scope, outer) = stack.split_last()?;
            let within =
                outer.last().map(|parent| format!(" · in {}", short_name(&parent.label.name))).unwrap_or_default();
            Some(Item {
                name: short_name(&scope.label.name),
                amount: format!("{} cyc", compact(scope.total.per(scopes.waves))),
                leading_caused: None,
                reason: scope_note(shown, evidence, scope) + &within,
                kernel: shown.id.clone(),
                kernel_name: terms::kernel(shown),
                quote: None,
                is_kernel: false,
                share: scopes.share(scope),
                weight: scopes.share(scope),
                position: scope.label.place().and_then(|place| view.position(evidence, place)),
            })
        };
        scopes.stacks().iter().filter_map(item).collect()
    };
    across_kernels(view, of, &format!("No capture holds scopes. {}", advice::MARKERS))
}

/// Kernels and then scopes, each hottest first, whose names hold the query's letters in order.
pub fn symbols(view: View<'_>, query: &str) -> Vec<Item> {
    let kernel = |shown: &Shown| {
        let (node, cost) = (kernel_node(view, shown), shown.costs.kernel().cost);
        vec![Item {
            amount: terms::amount(&shown.costs, cost),
            leading_caused: None,
            reason: String::new(),
            kernel: node.id,
            kernel_name: node.name.clone(),
            name: node.name,
            quote: None,
            share: 1.0,
            weight: node.value,
            position: node.position,
            is_kernel: true,
        }]
    };
    let fits = |item: &Item| {
        let mut letters = item.name.chars().flat_map(char::to_lowercase);
        query.chars().flat_map(char::to_lowercase).all(|wanted| letters.any(|letter| letter == wanted))
    };
    [across_kernels(view, kernel, ""), hot_scopes(view)].into_iter().flatten().flatten().filter(fits).collect()
}

/// A kernel with its scopes.
pub fn scope_tree(view: View<'_>, shown: &Shown) -> Node {
    fn children(view: View<'_>, shown: &Shown, scopes: &[Scope], parent: &str) -> Vec<Node> {
        let Some((evidence, kernel)) = scopes_of(shown) else { return Vec::new() };
        let mut nodes: Vec<Node> = Vec::new();
        for scope in scopes {
            let mut id = format!("{parent}/{}", super::words::plain(&scope.label.symbol));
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

fn kernel_node(view: View<'_>, shown: &Shown) -> Node {
    let (name, kernel) = (terms::kernel(shown), shown.costs.kernel());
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
    type Chains<'a> = Vec<(Vec<&'a Place>, &'a [RowIndex])>;
    fn children(view: View<'_>, evidence: &Evidence, chains: Chains<'_>, parent: &str) -> Vec<Node> {
        let mut frames: BTreeMap<&Place, Chains<'_>> = BTreeMap::new();
        for (mut places, rows) in chains {
            if let Some(outermost) = places.pop() {
                frames.entry(outermost).or_default().push((places, rows));
            }
        }
        let node = |(place, chains): (&Place, Chains<'_>)| {
            let rows: Vec<RowIndex> = chains.iter().flat_map(|(_, rows)| rows.iter().copied()).collect();
            let tally = evidence.timing().tally(&rows);
            let (cause, _) = *tally.split.ranked().first()?;
            let id = super::words::plain(&format!("{parent}/{}:{}", place.file, place.line));
            let quote = view.quote(evidence, place).map(|quote| format!(" · {quote}")).unwrap_or_default();
            Some(Node {
                name: view.name(evidence, place),
                detail: format!("{} · {}{quote}", terms::figure(evidence, tally.cost), terms::cause(cause)),
                value: evidence.kernel().per_wave(tally.cost),
                share: evidence.kernel().share(tally.cost),
                position: view.position(evidence, place),
                children: children(view, evidence, chains, &id),
                id,
            })
        };
        let mut nodes: Vec<Node> = frames.into_iter().filter_map(node).collect();
        nodes.sort_by(|a, b| b.value.total_cmp(&a.value));
        nodes
    }
    let (title, kernel) = (summary::title(shown), shown.costs.kernel());
    if let Some((_, scopes)) =
        scopes_of(shown).filter(|(evidence, _)| !shown.is_before_edit(evidence) || kernel.cost == Cycles::ZERO)
    {
        return (format!("Scopes of {title} · {}", count(scopes.waves, "wave")), scope_tree(view, shown));
    }
    let chains = kernel.chains.iter().map(|(chain, rows)| (chain.places().collect(), &rows[..])).collect();
    (
        format!("Inline chains of {title}"),
        Node { children: children(view, &shown.costs, chains, &shown.id), ..kernel_node(view, shown) },
    )
}
