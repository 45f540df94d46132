//! Derived addresses of the emulated fixtures, against what the emulator did and what the compiler pass recorded.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::editor::{Editor, Project};
use crate::support::{capture, capture_in, copy, edit_json, files_in, fixture, read_json, report, wavelens};

fn derived(capture: &Value) -> &[Value] {
    capture["derived_accesses"].as_array().unwrap()
}

fn has_conflict(report: &Value) -> bool {
    report["findings"].as_array().unwrap().iter().any(|finding| finding["code"] == "bank-conflict")
}

#[test]
fn plain_builds_get_the_figures_of_the_emulator() {
    let mut checked = 0;
    for project in ["transpose", "transpose-padded"] {
        for kernel in ["naive", "tiled"] {
            let expected = read_json(&fixture(&format!("{project}/expected/timing.transpose_{kernel}.json")));
            let found = report(&fixture(project).join(expected["capture"].as_str().unwrap()));
            let sites = derived(&found["captures"][0]);
            let wanted = expected["accesses"].as_array().unwrap();
            assert_eq!(sites.len(), wanted.len());
            for (site, wanted) in sites.iter().zip(wanted) {
                assert_eq!(
                    json!(["vaddr", "instruction", "width", "executions"].map(|key| &site[key])),
                    json!(["vaddr", "mnemonic", "width", "executions"].map(|key| &wanted[key]))
                );
                let lds = &wanted["lds"];
                let global = &wanted["global"];
                if global.is_null() {
                    assert_eq!(site["lds"], json!({ "degree": lds["degree"], "extra": lds["extra_cycles"] }));
                } else if site["known"] == "exact" {
                    let figures = json!({ "requests": global["requests"], "ideal": global["ideal_requests"] });
                    assert_eq!(site["global"], figures, "{site}");
                } else {
                    // The rows lie an argument apart, so only each row's own requests are known.
                    assert_eq!(site["known"], "symbolic", "{site}");
                    let size = site["runs"]["count"].as_u64().unwrap() * site["runs"]["bytes"].as_u64().unwrap();
                    let lanes = wanted["active_lanes"].as_u64().unwrap() / wanted["executions"].as_u64().unwrap();
                    assert_eq!(size, lanes * wanted["width"].as_u64().unwrap(), "{site}");
                }
                checked += 1;
            }
        }
    }
    assert!(checked > 30, "{checked}");
}

#[test]
fn no_derived_figure_contradicts_a_recorded_one() {
    let mut compared = 0;
    for project in ["access", "transpose", "transpose-padded"] {
        for capture in report(&fixture(project).join("traces/addresses"))["captures"].as_array().unwrap() {
            for site in derived(capture).iter().filter(|site| site["known"] == "exact") {
                let is_same = |other: &&Value| ["chain", "instruction"].iter().all(|key| other[key] == site[key]);
                let recorded: Vec<&Value> = capture["accesses"].as_array().unwrap().iter().filter(is_same).collect();
                // The two count different waves, and an uncertain mask leaves the figures open.
                if recorded.is_empty() || site["assumptions"].to_string().contains("all lanes pass the test") {
                    continue;
                }
                let ratio =
                    |site: &Value| Some(site["global"]["requests"].as_f64()? / site["global"]["ideal"].as_f64()?);
                let agrees = |other: &&Value| {
                    other["lds"]["degree"] == site["lds"]["degree"]
                        && ratio(site) <= ratio(other)
                        && (site["stride"].is_null() || other["stride"].is_null() || other["stride"] == site["stride"])
                };
                assert!(recorded.iter().any(agrees), "{site}\n{recorded:?}");
                compared += 1;
            }
        }
    }
    assert!(compared > 20, "{compared}");
}

#[test]
fn addresses_that_depend_on_loaded_data_are_unknown() {
    let found = report(&fixture("access/traces/addresses"));
    let mut captures = found["captures"].as_array().unwrap().iter();
    let histogram = captures.find(|capture| capture["kernels"][0].as_str().unwrap().contains("histogram")).unwrap();
    let is_increment = |site: &&Value| site["instruction"].as_str().unwrap().starts_with("ds_add");
    let increments: Vec<&Value> = derived(histogram).iter().filter(is_increment).collect();
    assert!(!increments.is_empty());
    for site in increments {
        assert_eq!(json!([site["known"], site["lds"]]), json!(["unknown", null]));
        assert!(site["reason"].as_str().unwrap().contains("load"), "{site}");
    }
}

#[test]
fn a_plain_capture_shows_the_conflict_its_lanes_and_the_padding() {
    let project = Project::new("transpose", &["timing"]);
    let mut editor = Editor::start(&project.root);
    editor.open("transpose.hip");
    editor.until_hint("transpose.hip", 39, "32-way");
    let hover = editor.hover("transpose.hip", 39);
    for part in ["32-way LDS bank conflict", "4 B after every 128 B", "Derived from the code", "0x0080*"] {
        assert!(hover.contains(part), "{part}: {hover}");
    }
}

/// The tiled kernel's plain run, and its capture's folder.
fn scratch_run() -> (TempDir, PathBuf) {
    let run = TempDir::new().unwrap();
    copy(&fixture("transpose/traces/timing"), run.path());
    let capture = capture_in(run.path(), 2);
    (run, capture)
}

fn wave_files(capture: &Path) -> Vec<PathBuf> {
    files_in(capture).into_iter().filter(|file| file.to_string_lossy().contains("_wv")).collect()
}

/// Line costs stay whole, no lane is claimed, and the report says why.
#[track_caller]
fn assert_only_lanes_are_lost(damaged: &Path, why: &str) {
    let found = report(damaged);
    assert_eq!(found["captures"][0]["cost"], 66_072);
    assert!(!has_conflict(&found));
    assert!(derived(&found["captures"][0]).iter().all(|site| site["known"] == "unknown"));
    let text = wavelens(&[&"report", &damaged]).stdout.split_whitespace().collect::<Vec<_>>().join(" ");
    assert!(text.contains(why), "{text}");
}

#[test]
fn a_cut_path_costs_only_the_derived_addresses() {
    let (_run, capture) = scratch_run();
    edit_json(&wave_files(&capture)[0], |file| drop(file["wave"]["instructions"].as_array_mut().unwrap().drain(3..9)));
    assert_only_lanes_are_lost(&capture, "path");
}

#[test]
fn lost_packets_cost_only_the_derived_addresses() {
    let (_run, capture) = scratch_run();
    let loss = json!({ "kind": "event", "time": 0, "type": 6 });
    edit_json(&capture.join("occupancy.json"), |file| file["events"]["0"].as_array_mut().unwrap().push(loss));
    assert_only_lanes_are_lost(&capture, "packets");
}

#[test]
fn the_target_setting_takes_effect_without_a_restart() {
    let project = Project::empty();
    copy(&capture("transpose", "timing", 2), &project.path("lone"));
    let mut editor = Editor::start(&project.root);
    editor.until_captures(1);
    let target = |editor: &mut Editor| editor.request("wavelens/captures", json!({}))["captures"][0]["target"].clone();
    assert_eq!(target(&mut editor), Value::Null);
    editor.notify("workspace/didChangeConfiguration", json!({ "settings": { "wavelens": { "target": "gfx942" } } }));
    editor.until(|editor| target(editor) == "gfx942");
}

#[test]
fn a_kernel_trace_gives_the_shape_of_the_workgroup() {
    let folder = TempDir::new().unwrap();
    let original = capture("transpose", "timing", 2);
    let lone = folder.path().join(original.file_name().unwrap());
    copy(&original, &lone);
    fs::remove_file(lone.join("occupancy.json")).unwrap();
    let table = "Dispatch_Id,Workgroup_Size_X,Workgroup_Size_Y,Workgroup_Size_Z\n1,64,1,1\n2,32,8,1\n";
    fs::write(folder.path().join("7_kernel_trace.csv"), table).unwrap();
    let found = report(&lone);
    assert!(has_conflict(&found));
    let assumptions = derived(&found["captures"][0])[0]["assumptions"].to_string();
    assert!(assumptions.contains("32 × 8"), "{assumptions}");
    assert!(!assumptions.contains("fits"), "{assumptions}");
}
