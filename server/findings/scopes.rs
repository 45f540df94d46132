//! Findings about marker scopes.

use std::collections::BTreeMap;

use super::{Finding, FindingKind, IsSystem, Relation, Severity};
use crate::analysis::markers::scopes::KernelScopes;

pub fn of_scopes(scopes: &KernelScopes, is_system: IsSystem<'_>) -> Vec<Finding> {
    let mut open: BTreeMap<u32, Finding> = BTreeMap::new();
    for scope in scopes.stacks().iter().filter_map(|stack| stack.last()).filter(|scope| scope.unclosed > 0) {
        let kind = FindingKind::UnbalancedScope { name: scope.label.name.to_string(), unclosed: 0, entries: 0 };
        let place = scope.label.place().filter(|place| !is_system(&place.file));
        let finding =
            open.entry(scope.label.id).or_insert(Finding::new(kind, Severity::Information, place, scopes.share(scope)));
        finding.related = scope.label.sites.exits.iter().map(|exit| (Relation::Exit, exit.clone())).collect();
        if let FindingKind::UnbalancedScope { unclosed, entries, .. } = &mut finding.kind {
            *unclosed += scope.unclosed;
            *entries += scope.entries;
        }
    }
    open.into_values().collect()
}
