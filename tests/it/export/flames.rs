use std::collections::BTreeMap;
use std::path::PathBuf;

use super::{Request, attempt, exported, filtered, json, list};
use crate::analysis::markers::runs;
use crate::support::{capture, read_json, shared};
use wavelens::analysis::filter::Filter;
use wavelens::export::Format;
use wavelens::trace::demangle;

fn stacks(bytes: &[u8]) -> BTreeMap<String, u64> {
    let line = |line: &str| line.rsplit_once(' ').map(|(stack, cycles)| (stack.to_owned(), cycles.parse().unwrap()));
    str::from_utf8(bytes).unwrap().lines().map(|text| line(text).unwrap()).collect()
}

fn total(captures: &[PathBuf], filter: Filter) -> u64 {
    stacks(&filtered(captures, Format::Folded, filter)).values().sum()
}

#[test]
fn folded_cycles_are_the_emulators_exclusive_ones() {
    let mut checked = 0;
    for (path, expected) in runs() {
        let ours = stacks(&exported(&path, Format::Folded));
        let scopes = list(&expected["scopes"]);
        for scope in scopes {
            let names = [&expected["kernel"]].into_iter().chain(list(&scope["stack"]));
            let stack = names.map(|name| demangle(name.as_str().unwrap())).collect::<Vec<_>>().join(";");
            let depth = list(&scope["stack"]).len();
            let packed = expected["scopes_as_recorded"].is_array();
            let near = scopes.iter().filter(|other| {
                list(&other["stack"]).starts_with(list(&scope["stack"])) && list(&other["stack"]).len() <= depth + 1
            });
            let words: u64 = near.map(|other| 2 * other["entries"].as_u64().unwrap()).sum();
            assert!(ours[&stack].abs_diff(scope["exclusive"].as_u64().unwrap()) <= if packed { 16 * words } else { 0 });
            checked += 1;
        }
        assert!(scopes.is_empty() || ours.len() == scopes.len() + 1, "{ours:?}");
    }
    assert_eq!(checked, 25);
}

#[test]
fn without_markers_inline_chains_add_up_to_the_captures_cost() {
    let path = capture("transpose", "timing", 1);
    let mut wanted: BTreeMap<String, u64> = BTreeMap::new();
    let code = read_json(&path.join("code.json"));
    for row in list(&code["code"]) {
        *wanted.entry(row[3].as_str().unwrap().to_owned()).or_default() +=
            row[7].as_u64().unwrap() + row[9].as_u64().unwrap();
    }
    let ours = stacks(&exported(&path, Format::Folded));
    assert_eq!(ours.values().sum::<u64>(), wanted.values().sum::<u64>());
    assert_eq!(
        ours["transpose_naive(float*, float const*, int, int);transpose.hip:16;matrix.h:15"],
        wanted["/home/dev/transpose/./matrix.h:15 -> /home/dev/transpose/transpose.hip:16"]
    );
}

#[test]
fn filters_split_scopes_and_chains_without_loss() {
    for run in ["markers", "timing"] {
        let captures = [1, 2].map(|dispatch| capture("transpose", run, dispatch));
        let all = total(&captures, Filter::default());
        let by_simd = (0..4).map(|simd| total(&captures, Filter { simd: Some(simd), ..Filter::default() }));
        let by_kernel =
            ["naive", "tiled"].map(|name| total(&captures, Filter { kernel: Some(name.into()), ..Filter::default() }));
        assert_eq!([by_simd.sum::<u64>(), by_kernel.iter().sum()], [all; 2]);
    }
}

#[test]
fn captures_of_one_kernel_add_up_only_when_they_measure_the_same_thing() {
    let both = [capture("reduce", "markers", 1), capture("reduce", "packed", 1)];
    let sum = |captures: &[PathBuf]| total(captures, Filter::default());
    assert_eq!(sum(&both), sum(&both[..1]) + sum(&both[1..]));

    let mixed = ["addresses", "markers", "timing"].map(|run| capture("transpose", run, 1));
    let (_, bytes, problems) = attempt(&Request::new(&mixed, Format::Folded));
    assert_eq!(bytes, exported(&mixed[1], Format::Folded));
    assert_eq!(problems.iter().map(|problem| &problem.path).collect::<Vec<_>>(), [&mixed[0], &mixed[2]]);
}

#[test]
fn speedscope_has_the_folded_stacks_with_their_places() {
    let path = capture("transpose", "markers", 2);
    let file = json(&exported(&path, Format::Speedscope));
    let frames = list(&file["shared"]["frames"]);
    let profile = &file["profiles"][0];
    let name = |index: &serde_json::Value| frames[index.as_u64().unwrap() as usize]["name"].as_str().unwrap();
    let samples =
        list(&profile["samples"]).iter().map(|stack| list(stack).iter().map(name).collect::<Vec<_>>().join(";"));
    let ours: BTreeMap<String, u64> =
        samples.zip(list(&profile["weights"]).iter().map(|it| it.as_u64().unwrap())).collect();
    assert_eq!(ours, stacks(&exported(&path, Format::Folded)));
    assert_eq!(profile["endValue"], ours.values().sum::<u64>());
    assert!(
        frames
            .contains(&serde_json::json!({ "name": "sync", "file": "/home/dev/transpose/transpose.hip", "line": 30 }))
    );
}

#[test]
#[ignore = "needs the hardware captures"]
fn hardware_chains_add_up_from_wave_files_too() {
    let captures = [shared("real/flydsl-hgemm/ui_output_agent_4716_dispatch_319")];
    let code = read_json(&captures[0].join("code.json"));
    let cost: u64 = list(&code["code"]).iter().map(|row| row[7].as_u64().unwrap() + row[9].as_u64().unwrap()).sum();
    assert_eq!(total(&captures, Filter::default()), cost);
    assert_eq!(total(&captures, Filter { cu: Some(1), ..Filter::default() }), cost);
}
