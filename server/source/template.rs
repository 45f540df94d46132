//! The template arguments in a demangled name, and those that tell instantiations apart.

use std::collections::{BTreeMap, BTreeSet};

/// Arguments that are nested more deeply are compared as wholes.
const MOST_DEPTH: usize = 8;

/// `gemm<float, Tile<4, 8>>` gives `gemm` and its two arguments.
pub fn split(name: &str) -> (&str, Vec<&str>) {
    let Some((template, rest)) = name.split_once('<') else { return (name, Vec::new()) };
    let mut arguments = Vec::new();
    let mut depth = 0;
    let mut start = 0;
    for (at, c) in rest.char_indices() {
        if depth == 0 && (c == ',' || c == '>') {
            arguments.push(rest[start..at].trim());
            start = at + 1;
        }
        depth += i32::from("<({".contains(c)) - i32::from(">)}".contains(c));
        if depth < 0 {
            break;
        }
    }
    (template, arguments)
}

/// Without its namespaces.
pub fn unqualified(name: &str) -> &str {
    name.rsplit("::").next().unwrap_or(name)
}

/// For each instantiation of one template, its arguments at the few places that tell them all apart. The
/// places are tried from left to right, and one is kept if it separates names that were alike so far.
pub fn differences<'a>(names: &[&'a str]) -> Vec<Vec<&'a str>> {
    let leaves: Vec<BTreeMap<Vec<usize>, &str>> = names.iter().map(|name| leaves(name, &[])).collect();
    let places: BTreeSet<&Vec<usize>> = leaves.iter().flat_map(BTreeMap::keys).collect();
    let distinct = |lists: &[Vec<&str>]| lists.iter().collect::<BTreeSet<_>>().len();
    let mut shown = vec![Vec::new(); names.len()];
    for place in places {
        let mut longer = shown.clone();
        for (list, leaves) in longer.iter_mut().zip(&leaves) {
            list.extend(leaves.get(place));
        }
        if distinct(&longer) > distinct(&shown) {
            shown = longer;
        }
        if distinct(&shown) == names.len() {
            break;
        }
    }
    shown
}

/// The name of each argument at any depth, by the positions that lead to it.
fn leaves<'a>(name: &'a str, place: &[usize]) -> BTreeMap<Vec<usize>, &'a str> {
    if place.len() == MOST_DEPTH {
        return BTreeMap::from([(place.to_vec(), name)]);
    }
    let (template, arguments) = split(name);
    let mut all = BTreeMap::from([(place.to_vec(), unqualified(template))]);
    for (position, argument) in arguments.into_iter().enumerate() {
        all.extend(leaves(argument, &[place, &[position]].concat()));
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_arguments_that_tell_names_apart_are_kept() {
        let names = [
            "ck::gemm<ck::Grid<ck::Row, 256, ck::Sequence<4, 64>, 2>, true>",
            "ck::gemm<ck::Grid<ck::Row, 128, ck::Sequence<4, 32>, 2>, true>",
            "ck::gemm<ck::Grid<ck::Col, 128, ck::Sequence<4, 32>, 2>, true>",
        ];
        assert_eq!(differences(&names), [["Row", "256"], ["Row", "128"], ["Col", "128"]]);
        assert_eq!(differences(&["f<(Mode)1, 2>", "f<(Mode)1, 3>"]), [["2"], ["3"]]);
    }
}
