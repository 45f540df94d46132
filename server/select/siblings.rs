//! What tells the instantiations of one kernel template apart, and the overloads of one name.

use std::collections::{BTreeMap, BTreeSet};

use super::capture_entry::CaptureEntry;
use crate::source::template;
use crate::text::format::full_name;

/// A longer list of parameters is cut down to those that differ.
const LONGEST_PARAMETERS: usize = 48;

#[derive(Clone, Debug, Default)]
pub struct Telling {
    /// The template arguments that differ from those of the other instantiations in any capture.
    pub arguments: Option<String>,
    /// Only for an overloaded kernel.
    pub parameters: Option<String>,
}

/// By kernel name.
pub fn telling_arguments(entries: &[CaptureEntry]) -> BTreeMap<&str, Telling> {
    let mut templates: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for kernel in entries.iter().flat_map(|entry| &entry.summary.kernels) {
        if let Some((template, _)) = kernel.name.split_once('<') {
            templates.entry(template).or_default().insert(&kernel.name);
        }
    }
    let mut telling = BTreeMap::new();
    for names in templates.into_values().filter(|names| names.len() > 1).map(Vec::from_iter) {
        let differences = names.iter().zip(template::differences(&names));
        telling.extend(
            differences
                .filter(|(_, own)| !own.is_empty())
                .map(|(&name, own)| (name, Telling { arguments: Some(own.join(", ")), parameters: None })),
        );
    }
    for names in overloads(entries) {
        let lists: Vec<&str> = names.iter().map(|name| parameters(name)).collect();
        let as_arguments: Vec<String> = lists.iter().map(|list| format!("<{list}>")).collect();
        let differences = template::differences(&as_arguments.iter().map(String::as_str).collect::<Vec<_>>());
        for ((name, list), own) in names.into_iter().zip(lists).zip(differences) {
            let shown =
                if list.len() <= LONGEST_PARAMETERS { list.to_owned() } else { [vec!["…"], own].concat().join(", ") };
            telling.entry(name).or_default().parameters = Some(shown);
        }
    }
    telling
}

/// Other parameters in another run are an edit, and no overload.
fn overloads(entries: &[CaptureEntry]) -> impl Iterator<Item = Vec<&str>> {
    let mut alike: BTreeMap<_, BTreeSet<&str>> = BTreeMap::new();
    for summary in entries.iter().filter(|entry| !entry.is_retired).map(|entry| &entry.summary) {
        for kernel in summary.kernels.iter().filter(|kernel| kernel.name.ends_with(')')) {
            let run = (!summary.is_build).then_some(&summary.run);
            alike.entry((run, full_name(&kernel.name))).or_default().insert(&kernel.name);
        }
    }
    alike.into_values().filter(|names| names.len() > 1).map(Vec::from_iter)
}

/// What stands in the parentheses that end a name.
fn parameters(name: &str) -> &str {
    let mut depth = 0;
    let opens = |&(_, c): &(usize, char)| {
        depth += i32::from(c == ')') - i32::from(c == '(');
        depth == 0
    };
    name.char_indices().rev().find(opens).map_or("", |(at, _)| &name[at + 1..name.len() - 1])
}
