//! Builds beside captures. The captures here are constructed from the builds' instructions.

use std::fs;

use serde_json::json;

use super::{COLUMN_READ, project, set_age};
use crate::support::editor::{Editor, Project};
use crate::support::sketch::Sketch;
use crate::support::{copy, fixture, report, wavelens};

const SYMBOL: &str = "_Z4flipPfPKfi";

/// A capture of the project's `flip.s` with no lines and no code object, in which each LDS read takes 400 cycles.
fn capture(project: &Project, edit: impl Fn(&str) -> String) {
    let assembly = fs::read_to_string(project.path("flip.s")).unwrap();
    let is_instruction =
        |line: &&str| line.starts_with('\t') && line[1..].starts_with(|c: char| c.is_ascii_lowercase());
    let mut sketch = Sketch::new(SYMBOL);
    sketch.file.clear();
    for text in assembly.lines().filter(is_instruction).map(str::trim).take_while(|text| *text != "s_endpgm") {
        sketch.row(&edit(text), 0, if text.starts_with("ds_read") { 400 } else { 4 });
    }
    sketch.write(&project.path("out"), 1, 1);
    set_age(&project.path("out"), 30);
}

#[test]
fn a_build_of_the_traced_code_lends_what_the_capture_lacks() {
    let project = project("hip/tiled", 60);
    capture(&project, str::to_owned);
    let json = report(&project.root);
    let traced = &json["captures"][0];
    assert_eq!((&traced["target"], &traced["summaries"][0]["lds_bytes"]), (&json!("gfx942"), &json!(4096)));
    assert_eq!(traced["summaries"][0]["vgprs"], json["builds"][0]["kernels"][0]["vgprs"]);
    let reads = fs::read_to_string(project.path("flip.s")).unwrap().matches("\tds_read").count();
    let line = traced["lines"].as_array().unwrap().iter().find(|line| line["line"] == COLUMN_READ).unwrap();
    assert_eq!(line["self"].as_u64().unwrap() / 400, reads as u64);
    let text = wavelens(&[&"report", &project.root]).stdout;
    assert!(!text.contains("no-line-info") && !text.contains("· build") && text.contains("flip.s"), "{text}");
}

#[test]
fn a_build_with_one_other_instruction_lends_nothing() {
    let project = project("hip/tiled", 60);
    capture(&project, |text| text.replace("s_barrier", "s_sleep 1"));
    let traced = &report(&project.root)["captures"][0];
    assert_eq!((&traced["lines"], &traced["summaries"][0]["vgprs"]), (&json!([]), &json!(null)));
}

#[test]
fn a_kernels_count_of_no_spills_does_not_clear_the_function_that_it_calls() {
    let project = Project::empty();
    copy(&fixture("cases/loop-with-call/cap"), &project.path("cap"));
    let store = json!("scratch_store_dword off, v1, s32");
    crate::support::edit_json(&project.path("cap/code.json"), |it| it["code"][6][0] = store.clone());
    let assembly = r#".amdgcn_target "amdgcn-amd-amdhsa--gfx942"
k:
  v_add_f32_e32 v1, v1, v2
again:
  s_swappc_b64 s[30:31], s[4:5]
  s_cbranch_scc0 again
  s_endpgm
.amdgpu_metadata
---
amdhsa.kernels:
  - { .name: k, .vgpr_count: 8, .vgpr_spill_count: 0, .private_segment_fixed_size: 4 }
...
.end_amdgpu_metadata
"#;
    fs::write(project.path("k.s"), assembly).unwrap();
    assert_eq!(report(&project.root)["captures"][0]["summaries"][0]["vgprs"], 8);
    let ran = wavelens(&[&"report", &project.root, &"--deny", &"register-spill"]);
    assert!(ran.status == 1 && ran.stderr.contains("denied: register-spill on k.hip:10"), "{ran:?}");
}

#[test]
fn after_an_edit_the_new_build_gives_facts_and_the_cycles_stay_out_of_date() {
    let project = project("hip/tiled", 60);
    capture(&project, str::to_owned);
    let options = json!({ "initializationOptions": { "workgroups": { "flip": [32, 8] } } });
    let mut editor = Editor::with(&project.root, options);
    editor.open("flip.hip");
    editor.until_hint("flip.hip", COLUMN_READ, "cyc");
    editor.until(|editor| editor.finding("flip.hip", "bank-conflict").is_some());
    assert!(editor.lenses("flip.hip").values().all(|title| !title.contains("· build")));

    copy(&fixture("builds/hip/padded"), &project.root);
    editor.change("flip.hip", json!({ "text": fs::read_to_string(project.path("flip.hip")).unwrap() }));
    editor.until(|editor| editor.lenses("flip.hip").values().any(|title| title.contains("conflict gone")));
    let hint = &editor.hints("flip.hip")[&COLUMN_READ];
    assert!(hint.contains("cyc · out of date") && !hint.contains("32-way"), "{hint}");
    editor.until(|editor| editor.finding("flip.hip", "bank-conflict").is_none());
}

#[test]
fn a_build_takes_its_shape_from_a_capture_of_the_kernel() {
    let project = Project::new("transpose", &["timing"]);
    let mut editor = Editor::start(&project.root);
    editor.open("transpose.hip");
    editor.until_captures(2);
    let assembly = fs::read_to_string(fixture("builds/hip/padded/flip.s")).unwrap();
    let renamed = assembly.replace(SYMBOL, "_Z15transpose_tiledPfPKfii").replace("flip.hip", "other.hip");
    fs::write(project.path("other.s"), renamed).unwrap();
    copy(&fixture("builds/hip/padded/flip.hip"), &project.path("other.hip"));
    editor.open("other.hip");
    editor.until(|editor| editor.hover("other.hip", 4).contains("32 × 8 threads, as in the kernel's capture"));
}
