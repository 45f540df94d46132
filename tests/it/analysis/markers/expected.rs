//! The emulated captures against the emulator's own state.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use super::{Loaded, load, path_of};
use crate::support::{capture, copy, files_in, fixture, read_json};
use serde_json::{Value, json};
use tempfile::TempDir;
use wavelens::analysis::markers::decode::{Mark, MarkedWave, MarkerStream, Sink};
use wavelens::analysis::markers::scopes::{Kind, Scope};
use wavelens::gpu::Time;
use wavelens::trace::Job;

/// Each capture with markers, and what is expected of it.
pub fn runs() -> Vec<(PathBuf, Value)> {
    let of_project = |project: &str| {
        let expected = files_in(&fixture(project).join("expected")).into_iter().map(|path| read_json(&path));
        expected.map(|it| (fixture(project).join(it["capture"].as_str().unwrap()), it)).collect::<Vec<_>>()
    };
    let all = ["transpose", "transpose-padded", "reduce", "access"].into_iter().flat_map(of_project);
    all.filter(|(_, expected)| expected["words"].as_u64().unwrap_or(0) > 0).collect()
}

fn list<'a>(expected: &'a Value, key: &str) -> &'a [Value] {
    expected[key].as_array().unwrap()
}

fn check(loaded: &Loaded, expected: &Value) {
    let kernel = loaded.kernel();
    let context = &expected["capture"];
    assert_eq!(json!([kernel.symbol, kernel.waves]), json!([expected["kernel"], expected["waves"]["with_markers"]]));
    assert!(loaded.scopes.damage.is_none(), "{context}: {:?}", loaded.scopes.damage);
    assert_eq!(kernel.stacks().len(), list(expected, "scopes").len(), "{context}");
    let slack = if expected["scopes_as_recorded"].is_array() { 16 } else { 0 };
    for wanted in list(expected, "scopes") {
        let stack: Vec<&str> = list(wanted, "stack").iter().map(|name| name.as_str().unwrap()).collect();
        let scope = loaded.scope(&stack.join("/"));
        let kind = if scope.label.kind == Kind::Function { "function" } else { "user" };
        assert_eq!(
            json!([kind, scope.label.id, scope.label.place().unwrap().to_string(), scope.entries, scope.unclosed]),
            json!([wanted["kind"], wanted["marker_id"], wanted["enter"], wanted["entries"], wanted["left_open"]]),
            "{context} {stack:?}"
        );
        assert!(!scope.label.sites.approximate);
        assert!(scope.label.place().unwrap().file.starts_with("/home/dev/"));
        let words = |scope: &Scope| 2 * scope.entries - scope.unclosed;
        let own_words = words(scope) + scope.children.iter().map(words).sum::<u64>();
        let off = |cycles: u64, key: &str| cycles.abs_diff(wanted[key].as_u64().unwrap());
        assert!(off(scope.total.0, "inclusive") <= slack * words(scope), "{context} {scope:?}");
        assert!(off(scope.own.0, "exclusive") <= slack * own_words, "{context} {scope:?}");
    }
    assert_eq!(kernel.points.len(), list(expected, "points").len() + list(expected, "data").len(), "{context}");
    for wanted in list(expected, "points").iter().chain(list(expected, "data")) {
        let point = kernel.points.iter().find(|point| wanted["marker_id"] == point.label.id).unwrap();
        assert_eq!(wanted["name"], *point.label.name);
        assert!(wanted["call"].is_null() || wanted["call"] == point.label.place().unwrap().to_string());
        let mut counts: BTreeMap<u32, u64> = BTreeMap::new();
        for value in wanted["values"].as_array().into_iter().flatten() {
            *counts.entry(value.as_u64().unwrap() as u32).or_default() += 1;
        }
        assert_eq!(point.count, wanted["count"].as_u64().unwrap_or(counts.values().sum()));
        assert_eq!(point.values.iter().flat_map(|values| values.seen()).collect::<BTreeMap<_, _>>(), counts);
    }
    for site in list(expected, "sites") {
        let blocks = loaded.blocks.iter().filter(|block| site["marker_id"] == block.id);
        let lanes: usize = blocks.clone().map(|block| block.active().count()).sum();
        assert_eq!(json!([blocks.count(), lanes]), json!([site["executions"], site["active_lanes"]]), "{context}");
    }
}

#[test]
fn every_scope_point_value_and_block_is_as_the_emulator_ran_it() {
    let runs = runs();
    assert!(runs.len() >= 9);
    for (path, expected) in runs {
        let loaded = load(&path);
        assert_eq!(loaded.problems, []);
        check(&loaded, &expected);
    }
}

#[test]
fn without_code_objects_the_figures_stay_and_the_loss_is_named() {
    for (path, expected) in runs() {
        let alone = TempDir::new().unwrap();
        copy(&path, alone.path());
        let loaded = load(alone.path());
        assert!(loaded.mentions("marker names come from code.json"), "{:?}", loaded.problems);
        check(&loaded, &expected);
    }
}

#[test]
fn data_values_come_in_stream_order() {
    struct Carried(Vec<u32>);
    impl Sink<'_> for Carried {
        type State = ();
        fn begin(&mut self, _: MarkedWave<'_>) {}
        fn data(&mut self, (): &mut (), _: Mark<'_>, _: Time, values: &[u32]) {
            self.0.extend(values);
        }
    }
    let mut problems = Vec::new();
    let mut carried = Carried(Vec::new());
    let input = crate::support::load(&capture("reduce", "markers", 1), &mut problems);
    let trace = &input.loaded.trace;
    let launches = trace.streams.launches(trace, &mut problems);
    let stream = MarkerStream::new(trace, &launches);
    let job = Job::default();
    stream.decode(&mut carried, &job, &mut problems);
    let expected = read_json(&fixture("reduce/expected/markers.reduce_sum.json"));
    assert_eq!(json!(carried.0), expected["data"][0]["values"]);
    assert_eq!(job.bytes_read(), stream.bytes());
}

/// The emulator's notes give 2547 cycles for `load` after correction, and 9050 as recorded.
#[test]
fn packed_times_are_corrected_by_the_published_rule() {
    assert_eq!(load(&capture("reduce", "packed", 1)).scope("accumulate/load").total.0, 2547);
}

#[test]
fn without_occupancy_an_early_return_does_not_swallow_the_next_wave() {
    let run = TempDir::new().unwrap();
    copy(&fixture("reduce/traces/markers"), run.path());
    let path = crate::support::capture_in(run.path(), 1);
    fs::remove_file(path.join("occupancy.json")).unwrap();
    let loaded = load(&path);
    let whole = load(&capture("reduce", "markers", 1));
    let shape = |loaded: &Loaded| {
        let line = |stack: &Vec<&Scope>| (path_of(stack), stack[stack.len() - 1].entries);
        loaded.kernel().stacks().iter().map(line).collect::<Vec<_>>()
    };
    assert_eq!(shape(&loaded), shape(&whole));
    assert_eq!((loaded.scope("accumulate").total.0, loaded.scope("combine").unclosed), (90936, 24));
    assert!(loaded.kernel().estimated);
    assert!(!whole.kernel().estimated);
    assert!(loaded.mentions("are estimates"));
}
