//! What tells the instantiations of one kernel template apart.

use std::collections::{BTreeMap, BTreeSet};

use super::capture_entry::CaptureEntry;
use crate::source::template;

/// By kernel name, the arguments that differ from those of the template's other instantiations in any capture.
pub fn telling_arguments(entries: &[CaptureEntry]) -> BTreeMap<&str, String> {
    let mut templates: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for kernel in entries.iter().flat_map(|entry| &entry.summary.kernels) {
        if let Some((template, _)) = kernel.name.split_once('<') {
            templates.entry(template).or_default().insert(&kernel.name);
        }
    }
    let mut telling = BTreeMap::new();
    for names in templates.into_values().filter(|names| names.len() > 1).map(Vec::from_iter) {
        let differences = names.iter().zip(template::differences(&names));
        telling.extend(differences.filter(|(_, own)| !own.is_empty()).map(|(&name, own)| (name, own.join(", "))));
    }
    telling
}
