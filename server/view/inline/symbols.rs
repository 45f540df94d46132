//! Workspace symbols: kernels and scopes by name.

use crate::kernel::profile::KernelProfile;
use crate::view::View;
use crate::view::panels::flame::kernel_node;
use crate::view::panels::hot::{Item, across_kernels, hot_scopes};
use crate::view::words::labels;

/// Kernels and then scopes, each hottest first, whose names hold the query's letters in order.
pub fn symbols(view: View<'_>, query: &str) -> Vec<Item> {
    let kernel = |profile: &KernelProfile| {
        let node = kernel_node(view, &|at| at, profile);
        let cost = profile.costs.kernel().cost;
        vec![Item {
            amount: labels::amount(&profile.costs, cost),
            kernel: node.id,
            kernel_name: node.name.clone(),
            name: node.name,
            share: 1.0,
            weight: node.value,
            live_line: node.location,
            is_kernel: true,
            ..Item::default()
        }]
    };
    let fits = |item: &Item| {
        let mut letters = item.name.chars().flat_map(char::to_lowercase);
        query.chars().flat_map(char::to_lowercase).all(|wanted| letters.any(|letter| letter == wanted))
    };
    [across_kernels(view, kernel, ""), hot_scopes(view)].into_iter().flatten().flatten().filter(fits).collect()
}
