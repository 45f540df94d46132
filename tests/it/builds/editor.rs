//! Builds in the language server, with no capture.

use std::fs;
use std::path::Path;

use serde_json::json;

use super::{COLUMN_READ, GATHER, project, set_age};
use crate::support::editor::{Editor, Project};
use crate::support::{command, copy, files_in, fixture, write};

fn until_lens(editor: &mut Editor, file: &str, part: &str) {
    editor.until(|editor| editor.lenses(file).values().any(|title| title.contains(part)));
}

fn with_cache(project: &Project, cache: &Path) -> Editor {
    let mut serve = command();
    serve.env("TRITON_CACHE_DIR", cache);
    Editor::spawn(serve, &project.root, json!({}))
}

/// Saves a fixture's text over the open file.
fn save(editor: &mut Editor, from: &str, file: &str) {
    let text = fs::read_to_string(fixture("builds").join(from).join(file)).unwrap();
    write(&editor.root.join(file), &text);
    editor.change(file, json!({ "text": text }));
    editor.notify("textDocument/didSave", json!({ "textDocument": editor.document(file) }));
}

#[test]
fn a_rebuild_alone_confirms_the_quick_fix() {
    let project = project("hip/tiled", 60);
    let capabilities = json!({ "textDocument": { "codeAction": { "codeActionLiteralSupport": { "codeActionKind": { "valueSet": [] } } } } });
    let mut editor = Editor::with(&project.root, json!({ "capabilities": capabilities }));
    editor.open("flip.hip");
    until_lens(&mut editor, "flip.hip", "needs the workgroup's shape");
    assert!(editor.finding("flip.hip", "bank-conflict").is_none());

    let settings = json!({ "wavelens": { "workgroups": { "flip": [32, 8] } } });
    editor.notify("workspace/didChangeConfiguration", json!({ "settings": settings }));
    editor.until_hint("flip.hip", COLUMN_READ, "32-way");
    editor.until(|editor| editor.finding("flip.hip", "bank-conflict").is_some());
    assert!(editor.hover("flip.hip", COLUMN_READ).contains("32-way"));
    let at = json!({ "line": COLUMN_READ - 1, "character": 0 });
    let params = json!({ "textDocument": editor.document("flip.hip"), "range": { "start": at, "end": at }, "context": { "diagnostics": [] } });
    let actions = editor.request("textDocument/codeAction", params);
    assert!(actions[0]["title"].as_str().unwrap().contains("tile[32][32 + 1]"), "{actions}");
    let lanes = editor
        .request("wavelens/lanes", json!({ "textDocument": editor.document("flip.hip"), "line": COLUMN_READ - 1 }));
    assert!(lanes.to_string().contains("32-way"), "{lanes}");

    save(&mut editor, "hip/padded", "flip.hip");
    until_lens(&mut editor, "flip.hip", "edited since");
    copy(&fixture("builds/hip/padded/flip.s"), &project.path("flip.s"));
    until_lens(&mut editor, "flip.hip", "conflict gone");
    editor.until(|editor| editor.finding("flip.hip", "bank-conflict").is_none());
    assert!(editor.hints("flip.hip").values().all(|label| !label.contains("32-way")));
    assert!(editor.hover("flip.hip", COLUMN_READ).contains("is gone"));
}

#[test]
fn tritons_cache_is_watched_for_an_open_file() {
    let project = project("triton/gathered", 60);
    let cache = project.root.with_file_name("cache");
    fs::rename(project.path("cache"), &cache).unwrap();
    let mut editor = with_cache(&project, &cache);
    editor.open("flip.py");
    editor.until_hint("flip.py", GATHER, "32-way");

    save(&mut editor, "triton/swizzled", "flip.py");
    editor.until_hint("flip.py", GATHER, "out of date");
    copy(&fixture("builds/triton/swizzled/cache"), &cache);
    until_lens(&mut editor, "flip.py", "conflict gone");
    editor.until(|editor| editor.finding("flip.py", "bank-conflict").is_none());
    assert_eq!(editor.lenses("flip.py").len(), 1);

    // A new server knows only the text of the last build, and still compares the facts.
    let mut fresh = with_cache(&project, &cache);
    fresh.open("flip.py");
    until_lens(&mut fresh, "flip.py", "conflict gone");
}

#[test]
fn a_build_is_found_behind_many_newer_ones_of_other_files() {
    let project = project("triton/gathered", 60);
    let cache = project.root.with_file_name("cache");
    fs::rename(project.path("cache"), &cache).unwrap();
    for number in 0..400 {
        let folder = cache.join(format!("{number:052}"));
        write(
            &folder.join("other.amdgcn"),
            ".amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"\n.file 1 \"/src\" \"other.py\"\n",
        );
        write(&folder.join("other.json"), "{}");
    }
    let mut editor = with_cache(&project, &cache);
    editor.open("flip.py");
    editor.until_hint("flip.py", GATHER, "32-way");
    assert_eq!(editor.status["problems"], json!([]));
}

#[test]
fn an_old_folder_that_triton_writes_anew_counts_again() {
    let project = project("triton/swizzled", 7200);
    let cache = project.root.with_file_name("cache");
    fs::rename(project.path("cache"), &cache).unwrap();
    for number in 0..300 {
        fs::create_dir(cache.join(format!("{number:052}"))).unwrap();
        set_age(&cache.join(format!("{number:052}")), 5000);
    }
    let mut editor = with_cache(&project, &cache);
    editor.open("flip.py");
    editor.until(|editor| editor.lenses("flip.py").is_empty());
    set_age(super::variant(&cache, 4).parent().unwrap(), 0);
    until_lens(&mut editor, "flip.py", "flip · build");
}

#[test]
fn another_projects_file_of_the_same_name_gives_nothing() {
    let (own, other) = (project("triton/swizzled", 120), project("triton/gathered", 60));
    let cache = own.root.with_file_name("cache");
    fs::rename(own.path("cache"), &cache).unwrap();
    for folder in files_in(&other.path("cache")) {
        let text = fs::read_to_string(folder.join("flip.amdgcn")).unwrap();
        write(&folder.join("flip.amdgcn"), text.replace("\"/src\"", &format!("{:?}", other.root)));
    }
    copy(&other.path("cache"), &cache);
    let mut editor = with_cache(&own, &cache);
    editor.open("flip.py");
    until_lens(&mut editor, "flip.py", "flip · build");
    assert!(editor.hints("flip.py").values().all(|label| !label.contains("32-way")));
}

#[test]
fn the_setting_names_builds_outside_the_workspace() {
    let project = project("hip/spills", 60);
    let outside = project.root.with_file_name("build");
    copy(&project.path("mix.s"), &outside.join("deep/mix.s"));
    fs::remove_file(project.path("mix.s")).unwrap();
    set_age(&outside, 60);
    let mut editor = Editor::with(&project.root, json!({ "initializationOptions": { "builds": ["../build"] } }));
    editor.open("mix.hip");
    editor.until_hint("mix.hip", 11, "spill");
    until_lens(&mut editor, "mix.hip", "loop · ");
}

#[test]
fn no_view_of_time_answers_for_a_build() {
    let project = project("hip/spills", 60);
    let mut editor = Editor::start(&project.root);
    editor.open("mix.hip");
    editor.until_hint("mix.hip", 11, "spill");
    let at = json!({ "textDocument": editor.document("mix.hip"), "line": 10, "format": "folded" });
    for view in ["hotLines", "hotScopes", "flame", "timeline", "schedule", "exportChoices"] {
        let answer = editor.request(&format!("wavelens/{view}"), at.clone());
        assert!(answer["missing"].as_str().is_some_and(|why| why.contains("facts and no time")), "{view}: {answer}");
    }
    for view in ["instructions", "summary", "hover"] {
        let answer = editor.request(&format!("wavelens/{view}"), at.clone()).to_string();
        assert!(answer.contains("VGPRs") && !answer.contains("cyc"), "{view}: {answer}");
    }
}

#[test]
fn an_open_build_has_tags_on_its_own_lines() {
    let project = project("hip/spills", 60);
    let mut editor = Editor::start(&project.root);
    editor.open("mix.s");
    let text = fs::read_to_string(project.path("mix.s")).unwrap();
    let first = text.lines().position(|line| line.ends_with("Folded Spill")).unwrap();
    editor.until_hint("mix.s", first as u64 + 1, "spill");
}
