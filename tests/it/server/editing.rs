use std::fs;

use serde_json::json;

use super::{ALL_RUNS, LDS_READ, MAIN};
use crate::support::editor::{Editor, Project, line_of};

fn opened() -> (Project, Editor, String) {
    let project = Project::new("transpose", ALL_RUNS);
    let mut editor = Editor::start(&project.root);
    editor.open(MAIN);
    editor.until_captures(6);
    let text = fs::read_to_string(project.path(MAIN)).unwrap();
    (project, editor, text)
}

#[test]
fn everything_follows_its_line_and_comes_back_after_undo() {
    let (_project, mut editor, _) = opened();
    let before = editor.hints(MAIN);
    editor.replace(MAIN, (1, 0), (1, 0), "// one\n// two\n");
    assert_eq!(editor.hints(MAIN), before.iter().map(|(line, label)| (line + 2, label.clone())).collect());
    assert!(editor.lenses(MAIN)[&32].starts_with("sync"));
    assert!(editor.hover(MAIN, 41).contains("32-way"));
    assert_eq!(line_of(&editor.request("wavelens/hotScopes", json!({}))["items"][0]["location"]), 15);
    editor.until(|editor| {
        editor.finding(MAIN, "bank-conflict").is_some_and(|found| line_of(found) == 41 && found["severity"] == 2)
    });

    editor.replace(MAIN, (41, 10), (41, 15), "double");
    assert!(editor.hints(MAIN)[&41].ends_with("out of date"));
    assert!(editor.hover(MAIN, 41).contains("Out of date"));
    editor.replace(MAIN, (41, 0), (42, 0), "");
    assert!(!editor.hints(MAIN).values().any(|label| label.contains("32-way") || label.contains("out of date")));
    assert_eq!(editor.hints(MAIN)[&41], before[&40]);

    editor.replace(MAIN, (41, 0), (41, 0), "    const float value = tile[threadIdx.x][threadIdx.y + i];\n");
    editor.replace(MAIN, (1, 0), (3, 0), "");
    assert_eq!(editor.hints(MAIN), before);
}

#[test]
fn reindenting_and_new_line_endings_invalidate_nothing() {
    let (_project, mut editor, text) = opened();
    let before = (editor.hints(MAIN), editor.lenses(MAIN), editor.hover(MAIN, 39));
    editor
        .change(MAIN, json!({ "text": text.lines().map(|line| format!("\t{}\r\n", line.trim())).collect::<String>() }));
    assert_eq!((editor.hints(MAIN), editor.lenses(MAIN), editor.hover(MAIN, 39)), before);
}

#[test]
fn an_edit_in_one_kernel_dates_its_findings_and_not_the_others() {
    let (_project, mut editor, text) = opened();
    editor.change(MAIN, json!({ "text": text.replace("tile[TILE][TILE]", "tile[TILE][TILE + 1]") }));
    editor.until(|editor| {
        editor.finding(MAIN, "bank-conflict").unwrap()["message"].as_str().unwrap().starts_with("Out of date")
    });
    assert_eq!(
        (
            &editor.finding(MAIN, "bank-conflict").unwrap()["severity"],
            &editor.finding(MAIN, "uncoalesced").unwrap()["severity"]
        ),
        (&json!(4), &json!(2))
    );
    assert!(editor.hints(MAIN)[&39].contains(LDS_READ));
}

#[test]
fn a_rewritten_file_shows_no_numbers_and_says_why() {
    let (_project, mut editor, _) = opened();
    editor.change(MAIN, json!({ "text": (0..60).map(|line| format!("int other_{line};\n}}\n")).collect::<String>() }));
    assert!(editor.hints(MAIN).is_empty());
    assert!(editor.lenses(MAIN).is_empty());
    editor.until(|editor| {
        editor
            .finding(MAIN, "stale-source")
            .is_some_and(|found| found["message"].as_str().unwrap().contains("rewritten"))
    });
    assert!(editor.finding(MAIN, "bank-conflict").is_none());
}

#[test]
fn a_file_that_changed_before_the_server_started_is_aligned_with_the_copy() {
    let project = Project::new("transpose", &["timing"]);
    project.put_sources("transpose-padded", "");
    let mut editor = Editor::start(&project.root);
    editor.until_hint(MAIN, 43, LDS_READ);
    assert!(editor.finding(MAIN, "stale-source").is_none());
}

#[test]
fn random_edits_over_the_protocol_never_leave_a_current_number_on_other_text() {
    let (_project, mut editor, text) = opened();
    let traced: Vec<&str> = text.lines().collect();
    let before = editor.hints(MAIN);
    let mut rng = fastrand::Rng::with_seed(6);
    for _ in 0..30 {
        editor.change(MAIN, json!({ "text": text }));
        // Each line, and the traced line that it still is.
        let mut lines: Vec<(String, Option<u64>)> =
            traced.iter().zip(1..).map(|(line, number)| (line.to_string(), Some(number))).collect();
        for _ in 0..6 {
            let at = rng.usize(..lines.len());
            let line = at as u64 + 1;
            let added = rng.choice(["}", "  __syncthreads();", "// größe 𝄞", ""]).unwrap();
            match rng.u8(..3) {
                0 => {
                    editor.replace(
                        MAIN,
                        (line, 0),
                        (line, 0),
                        &format!("{added}{}", rng.choice(["\n", "\r\n"]).unwrap()),
                    );
                    lines.insert(at, (added.to_owned(), None));
                }
                1 => {
                    editor.replace(MAIN, (line, 0), (line + 1, 0), "");
                    lines.remove(at);
                }
                _ => {
                    let end = lines[at].0.encode_utf16().count() as u64;
                    editor.replace(MAIN, (line, end), (line, end), "é𝄞");
                    lines[at] = (format!("{}é𝄞", lines[at].0), None);
                }
            }
            let hints = editor.hints(MAIN);
            for (line, label) in hints.iter().filter(|(_, label)| !label.ends_with("out of date")) {
                let is_its_own = |(old, was): (&u64, &String)| {
                    was == label && traced[*old as usize - 1].trim() == lines[*line as usize - 1].0.trim()
                };
                assert!(before.iter().any(is_its_own), "{label} on {:?}", lines[*line as usize - 1]);
            }
            for ((text, origin), line) in lines.iter().zip(1..) {
                let is_unique = traced.iter().filter(|other| other.trim() == text.trim()).count() == 1
                    && lines.iter().filter(|other| other.0.trim() == text.trim()).count() == 1;
                if let Some(origin) = origin.filter(|_| is_unique) {
                    assert_eq!(hints.get(&line), before.get(&origin), "{text}");
                }
            }
        }
    }
}

#[test]
fn a_changed_declaration_or_constant_dates_the_findings_and_an_unused_one_does_not() {
    let (project, mut editor, text) = opened();
    let header = fs::read_to_string(project.path("matrix.h")).unwrap();
    editor.open("matrix.h");
    let is_dated = |editor: &mut Editor| editor.lenses(MAIN)[&22].contains("edited since");
    editor.change(
        MAIN,
        json!({ "text": text.replace("void transpose_tiled", "void __launch_bounds__(256) transpose_tiled") }),
    );
    assert!(is_dated(&mut editor));
    editor.change(MAIN, json!({ "text": text.replace("width = 128", "width = 256") }));
    assert!(!is_dated(&mut editor));
    editor.change("matrix.h", json!({ "text": header.replace("ROWS = 8", "ROWS = 4") }));
    assert!(is_dated(&mut editor));
}
