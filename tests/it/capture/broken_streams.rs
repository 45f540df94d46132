//! Marker streams that are incomplete in ways that no event announces, seen through the binary.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::support::editor::Project;
use crate::support::marker_capture::{Constructed, EXIT, enter, slot};
use crate::support::{capture_in, edit_json, files_in, report, shared, wavelens};

fn tiled(run: &str) -> (Project, PathBuf) {
    let project = Project::new("transpose", &[run]);
    let capture = capture_in(&project.path("out").join(run), 2);
    (project, capture)
}

fn findings(report: &Value) -> Vec<String> {
    let all = report["findings"].as_array().unwrap().iter();
    all.map(|finding| format!("{} {}", finding["code"].as_str().unwrap(), finding["line"])).collect()
}

/// As the writer of August 2025 left it: one frame for each row, and no tables.
fn as_old_writer(project: &Project, run: &str) {
    for file in files_in(&project.path("out").join(run).join("node7")).iter() {
        fs::remove_file(file).unwrap();
    }
    edit_json(&capture_in(&project.path("out").join(run), 2).join("code.json"), |code| {
        for row in code["code"].as_array_mut().unwrap() {
            row[3] = row[3].as_str().unwrap().split(" -> ").next().into();
        }
    });
}

#[test]
fn a_missing_file_is_noticed_without_the_index_too() {
    let (_project, capture) = tiled("addresses");
    fs::remove_file(capture.join("shaderdata_0_1.json")).unwrap();
    let indexed = report(&capture);
    fs::remove_file(capture.join("filenames.json")).unwrap();
    assert_eq!(report(&capture), indexed);
    assert!(indexed["problems"].to_string().contains("shaderdata_0_1.json"));
}

#[test]
fn a_block_that_silently_lost_words_is_dropped() {
    let (_project, capture) = tiled("addresses");
    edit_json(&capture.join("shaderdata_0_0.json"), |file| {
        let records = file["records"].as_array_mut().unwrap();
        let first = records[0].clone();
        let mut seen = 0;
        records.retain(|record| {
            let is_first_wave = (2..5).all(|column| record[column] == first[column]);
            seen += usize::from(is_first_wave);
            !is_first_wave || !(20..30).contains(&seen)
        });
    });
    let found = report(&capture);
    assert_eq!(findings(&found), ["bank-conflict 39", "partial-trace 23"]);
    let sites = found["captures"][0]["accesses"].as_array().unwrap();
    assert!(sites.len() == 16, "{sites:?}");
    assert!(sites.iter().all(|site| site["executions"] == 11), "{sites:?}");
}

#[test]
fn without_any_funcmap_addresses_do_not_become_scopes() {
    let (project, capture) = tiled("addresses");
    as_old_writer(&project, "addresses");
    edit_json(&capture.join("code.json"), |code| {
        code.as_object_mut().unwrap().retain(|key, _| !key.starts_with("sqtt"))
    });
    let found = report(&capture);
    assert!(found["captures"][0]["scopes"].as_array().unwrap().iter().all(|scope| scope["entries"] == 12), "{found}");
    assert!(found["problems"].to_string().contains("code_object_id"));
}

#[test]
fn without_chains_scopes_are_found_in_the_source_and_not_in_the_marker_header() {
    let (project, capture) = tiled("markers");
    as_old_writer(&project, "markers");
    let scopes = report(&capture)["captures"][0]["scopes"].clone();
    assert_eq!(
        scopes.as_array().unwrap().iter().map(|scope| scope["line"].as_u64().unwrap()).collect::<Vec<_>>(),
        [26, 20, 30, 37]
    );
}

#[test]
fn a_kernel_with_markers_alone_shows_beside_a_traced_one_and_only_the_damaged_one_is_partial() {
    let mut capture = Constructed::default();
    capture
        .funcmap(1, "K:traced\nK:small\nU:1:a\n")
        .kernel(1, "traced")
        .code("s_mov_b32 m0, s4\ns_ttracedata\ns_endpgm")
        .kernel(1, "small");
    capture.launch(slot(0, 1, 0, 0), 1, 0, Some(100)).words(slot(0, 1, 0, 0), &[(10, enter(7)), (60, EXIT)]);
    capture.launch(slot(0, 0, 0, 0), 2, 200, Some(300)).words(slot(0, 0, 0, 0), &[(210, enter(1)), (240, EXIT)]);
    let written = capture.packet_loss(0, 280).write();
    let found = report(&written.path);
    assert_eq!(found["captures"][0]["kernels"], json!(["traced", "small"]));
    let partial = found["findings"].as_array().unwrap().iter().filter(|finding| finding["code"] == "partial-trace");
    assert_eq!(partial.map(|finding| &finding["kernel"]).collect::<Vec<_>>(), ["small"]);
}

#[test]
fn flame_graphs_keep_two_builds_apart() {
    let project = Project::new("transpose", &["timing"]);
    project.put_run("transpose-padded", "timing", "out/padded", 0);
    let folded = wavelens(&[&"export", &project.root, &"--format", &"folded", &"--kernel", &"tiled"]).stdout;
    let sum = |run: &str| {
        folded
            .lines()
            .filter(|line| line.contains(run))
            .map(|line| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap())
            .sum::<u64>()
    };
    assert_eq!((sum(" in timing/"), sum(" in padded/")), (66_072, 33_792));
}

#[test]
#[ignore = "needs the hardware captures"]
fn timelines_name_a_kernel_that_the_launches_give_by_address() {
    for set in ["real/triton-gemm", "real/counters"] {
        let ran = wavelens(&[&"export", &shared(set), &"--format", &"chrome", &"--kernel", &"gemm"]);
        assert!(ran.status == 0, "{set}: {}", ran.stderr);
        assert!(!ran.stdout.contains("unnamed"), "{set}: {}", ran.stderr);
    }
}
