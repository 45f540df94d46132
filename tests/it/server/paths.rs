use std::fs;

use serde_json::json;

use super::{LDS_READ, MAIN};
use crate::support::editor::{Editor, Project, line_of, uri};
use crate::support::{capture_in, files_in, write};

fn strip_copies(project: &Project) {
    for file in
        files_in(&project.path("out/timing")).iter().filter(|path| path.is_dir()).flat_map(|folder| files_in(folder))
    {
        let name = file.file_name().unwrap().to_string_lossy();
        if name.starts_with("source_") || name == "snapshots.json" || name.ends_with(".out") {
            fs::remove_file(&file).unwrap();
        }
    }
}

#[test]
fn of_two_files_with_one_name_the_longer_suffix_wins() {
    let project = Project::empty();
    project.put_sources("transpose", "backup");
    project.put_sources("transpose", "transpose");
    project.put_run("transpose", "timing", "out/timing", 0);
    let mut editor = Editor::start(&project.root);
    editor.open("backup/transpose.hip");
    editor.until_hint("transpose/transpose.hip", 39, LDS_READ);
    assert!(editor.hints("backup/transpose.hip").is_empty());
}

#[test]
fn with_equal_suffixes_the_source_copy_decides() {
    let project = Project::empty();
    project.put_sources("transpose-padded", "a");
    project.put_sources("transpose", "b");
    fs::remove_file(project.path("a/matrix.h")).unwrap();
    project.put_run("transpose", "timing", "out/timing", 0);
    let mut editor = Editor::start(&project.root);
    editor.until_hint("b/transpose.hip", 39, LDS_READ);
    assert!(editor.hints("a/transpose.hip").is_empty());
}

#[test]
fn a_tie_is_reported_and_path_map_settles_it() {
    let project = Project::empty();
    project.put_sources("transpose", "a");
    project.put_sources("transpose", "b");
    project.put_run("transpose", "timing", "out/timing", 0);
    let mut editor = Editor::start(&project.root);
    editor.until(|editor| editor.has_problem(&["a/transpose.hip", "b/transpose.hip", "pathMap"]));
    assert!(editor.hints("a/transpose.hip").is_empty());
    assert!(editor.hints("b/transpose.hip").is_empty());

    editor.notify(
        "workspace/didChangeConfiguration",
        json!({ "settings": { "wavelens": { "pathMap": { "/home/dev/transpose": "b" } } } }),
    );
    editor.until_hint("b/transpose.hip", 39, LDS_READ);
    assert!(editor.hints("a/transpose.hip").is_empty());
    assert!(editor.status["problems"] == json!([]));
}

#[test]
fn an_unrelated_file_of_the_same_name_gets_no_numbers_and_the_copy_stands_in() {
    let project = Project::empty();
    write(&project.path("lib/transpose.hip"), (0..60).map(|line| format!("int other_{line};\n")).collect::<String>());
    project.put_run("transpose", "timing", "out/timing", 0);
    let mut editor = Editor::start(&project.root);
    editor.until_captures(2);
    assert!(editor.hints("lib/transpose.hip").is_empty());

    let items = editor.request("wavelens/hotLines", json!({}))["items"].clone();
    let location =
        &items.as_array().unwrap().iter().find(|item| item["name"] == "transpose.hip:39").unwrap()["location"];
    let copy = location["uri"].as_str().unwrap().strip_prefix("file://").unwrap();
    assert!(copy.ends_with("source_1_transpose.hip"));
    assert!(editor.status["files"].as_array().unwrap().contains(&json!(copy)));
    editor.open(copy);
    let hints = editor.hints(copy);
    assert!(hints[&line_of(location)].contains(LDS_READ), "both kernels: {hints:?}");
    assert!(hints.contains_key(&16), "both kernels: {hints:?}");
}

#[test]
fn without_copy_or_checksum_the_text_first_seen_is_kept_and_called_unverified() {
    let project = Project::new("transpose", &["timing"]);
    strip_copies(&project);
    let mut editor = Editor::start(&project.root);
    editor.until_hint(MAIN, 39, LDS_READ);
    assert!(editor.hover(MAIN, 39).contains("unverified"));
    project.put_sources("transpose-padded", "");
    editor.until_hint(MAIN, 43, LDS_READ);
}

#[test]
fn a_copy_newer_than_the_binary_gives_no_numbers_until_the_compiled_text_turns_up() {
    let project = Project::new("transpose", &["timing"]);
    let compiled = fs::read_to_string(project.path(MAIN)).unwrap();
    project.put_sources("transpose-padded", "");
    for dispatch in [1, 2] {
        fs::copy(project.path(MAIN), capture_in(&project.path("out/timing"), dispatch).join("source_1_transpose.hip"))
            .unwrap();
    }
    let mut editor = Editor::start(&project.root);
    editor.open(MAIN);
    editor.until(|editor| editor.finding(MAIN, "stale-source").is_some());
    assert!(editor.hints(MAIN).is_empty());
    assert!(editor.hints("matrix.h").contains_key(&26));
    assert!(editor.hover(MAIN, 39).contains("Rebuild"));

    editor.change(MAIN, json!({ "text": compiled }));
    editor.until_hint(MAIN, 39, LDS_READ);
    editor.until(|editor| editor.finding(MAIN, "stale-source").is_none());
}

#[test]
#[cfg(unix)]
fn answers_use_the_clients_own_spelling_of_a_linked_workspace() {
    let project = Project::new("transpose", &["timing"]);
    let link = project.root.with_file_name("link");
    std::os::unix::fs::symlink(&project.root, &link).unwrap();
    let mut editor = Editor::start(&link);
    editor.open(MAIN);
    editor.until_hint(MAIN, 39, LDS_READ);
    assert!(editor.finding("matrix.h", "memory-wait").is_some());
    assert_eq!(editor.request("wavelens/hotLines", json!({}))["items"][0]["location"]["uri"], uri(&link.join(MAIN)));
    assert!(editor.status["files"].as_array().unwrap().contains(&json!(link.join(MAIN))));
}

#[test]
fn every_editors_spelling_of_an_awkward_path_works_and_is_echoed() {
    let project = Project::empty();
    project.put_sources("transpose", "my [é] c++ 50%");
    project.put_run("transpose", "timing", "my [é] c++ 50%/out", 0);
    let text = format!("// moved down\n{}", fs::read_to_string(project.path("my [é] c++ 50%").join(MAIN)).unwrap());
    for folder in ["my [é] c++ 50%", "my%20[%c3%a9]%20c++%2050%25", "my%20%5B%C3%A9%5D%20c%2B%2B%2050%25"] {
        let mut editor = Editor::start(&project.path(folder));
        editor.notify("textDocument/didOpen", json!({ "textDocument": { "uri": editor.document(MAIN)["uri"], "languageId": "hip", "version": 1, "text": text } }));
        editor.until_hint(MAIN, 40, LDS_READ);
        editor.until(|editor| editor.finding(MAIN, "uncoalesced").is_some_and(|found| line_of(found) == 17));
    }
}

#[test]
fn with_no_workspace_only_trace_dirs_are_searched_and_an_open_file_is_matched() {
    let project = Project::new("transpose", &["timing"]);
    let mut editor = Editor::with(&project.root, json!({ "rootUri": null }));
    editor.open(MAIN);
    editor.until_captures(0);
    editor.notify("workspace/didChangeConfiguration", json!({ "settings": { "traceDirs": [project.path("out")] } }));
    editor.until_hint(MAIN, 39, LDS_READ);
}

#[test]
fn without_a_copy_the_checksum_decides_and_a_twin_header_follows_its_neighbour() {
    let project = Project::empty();
    project.put_sources("transpose-padded", "v1");
    project.put_sources("transpose", "v2");
    project.put_run("transpose", "timing", "out/timing", 0);
    let object = project.path("out/timing/node7/41207_gfx942_code_object_id_2.out");
    let bytes = fs::read(&object).unwrap();
    strip_copies(&project);
    write(&object, bytes);
    let mut editor = Editor::start(&project.root);
    editor.until_hint("v2/transpose.hip", 39, LDS_READ);
    assert!(editor.hints("v2/matrix.h").contains_key(&26));
    assert!(editor.hints("v1/matrix.h").is_empty());
    assert_eq!(editor.status["problems"], json!([]));
}

#[test]
fn a_file_in_the_workspace_is_no_system_header_wherever_it_was_built() {
    let project = Project::empty();
    project.put_sources("transpose", "include/hip");
    project.put_run("transpose", "timing", "out/timing", 0);
    strip_copies(&project);
    for code in [1, 2].map(|dispatch| capture_in(&project.path("out/timing"), dispatch).join("code.json")) {
        write(&code, fs::read_to_string(&code).unwrap().replace("/home/dev/transpose", "/opt/rocm-dev/include/hip"));
    }
    let mut editor = Editor::start(&project.root);
    editor.until(|editor| editor.finding("include/hip/transpose.hip", "uncoalesced").is_some());
}
