//! What a hover leads with, and that it fits its box.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::{Value, json};

use crate::support::editor::{Editor, Project};
use crate::support::{files_in, fixture, read_json, shared, write};

const MAIN: &str = "transpose.hip";

fn plain_text() -> Value {
    json!({ "capabilities": { "textDocument": { "hover": { "contentFormat": ["plaintext"] } } } })
}

fn lead(hover: &str) -> &str {
    hover.split("\n\n").next().unwrap()
}

/// In a box of 100 columns.
fn rows(text: &str) -> usize {
    text.lines().map(|line| line.chars().count().div_ceil(100).max(1)).sum()
}

/// Checks every line of a file, and counts those that have a hover.
fn check_file(editor: &mut Editor, file: &str, lines: impl IntoIterator<Item = u64>) -> usize {
    let hints = editor.hints(file);
    let mut hovers = 0;
    for line in lines {
        let hover = editor.hover(file, line);
        let context = format!("{file}:{line}\n{hover}");
        // The editor adds a row of links after the lead.
        assert!(rows(lead(&hover)) < 8 && rows(&hover) < 24, "{context}");
        assert!(!hover.contains(&format!("{file}:")), "{context}");
        let has_flaw = ["conflict", "Uncoalesced", "Strided", "Misaligned", "Mostly idle", "Contended"]
            .iter()
            .any(|name| lead(&hover).contains(name));
        assert!(has_flaw || !hover.contains("\nlane  "), "{context}");
        if let Some(hint) = hints.get(&line) {
            let share = hint.split(' ').nth(1).unwrap();
            assert!(lead(&hover).contains(&format!("{share} of ")), "{hint}: {context}");
            assert!(has_flaw || !["-way", "strided", "scattered"].iter().any(|tag| hint.contains(tag)), "{context}");
        }
        hovers += usize::from(!hover.is_empty());
    }
    hovers
}

#[test]
fn every_hover_of_the_fixtures_fits() {
    for name in ["transpose", "access", "reduce", "looped/gemm"] {
        let runs = files_in(&fixture(name).join("traces"));
        let runs: Vec<&str> = runs.iter().map(|run| run.file_name().unwrap().to_str().unwrap()).collect();
        let project = Project::new(name, &runs);
        let mut editor = Editor::with(&project.root, plain_text());
        editor.until(|editor| editor.status["captures"] != 0);
        let files = files_in(&project.root).into_iter().filter(|file| file.is_file());
        let hovers = files.map(|file| check_file(&mut editor, file.file_name().unwrap().to_str().unwrap(), 1..110));
        assert!(hovers.sum::<usize>() > 5, "{name}");
    }
}

/// The lines that the captures below a folder record in each file.
fn recorded_lines(folder: &Path, lines: &mut BTreeMap<String, BTreeSet<u64>>) {
    for path in files_in(folder) {
        if path.is_dir() {
            recorded_lines(&path, lines);
        } else if path.ends_with("code.json") {
            let code = read_json(&path);
            let places = code["code"].as_array().unwrap().iter().filter_map(|row| row[3].as_str());
            for (file, line) in places.flat_map(|chain| chain.split(' ')).filter_map(|it| it.rsplit_once(':')) {
                let (Some(name), Ok(line)) = (file.rsplit('/').next(), line.parse()) else { continue };
                lines.entry(name.to_owned()).or_default().insert(u64::max(line, 1));
            }
        }
    }
}

#[test]
#[ignore = "needs the hardware captures"]
fn every_hover_of_the_hardware_captures_fits() {
    let mut hovers = 0;
    for set in files_in(&shared("real")).iter().filter(|set| set.is_dir() && !set.ends_with("rocprofv2")) {
        let mut files = BTreeMap::new();
        recorded_lines(set, &mut files);
        if files.is_empty() {
            continue;
        }
        let project = Project::empty();
        for (file, lines) in &files {
            let last = *lines.last().unwrap();
            write(&project.path(file), (1..=last).map(|line| format!("x{line} = {line}\n")).collect::<String>());
        }
        let mut options = plain_text();
        options["initializationOptions"] = json!({ "traceDirs": [set] });
        let mut editor = Editor::with(&project.root, options);
        for file in files.keys() {
            editor.open(file);
        }
        editor.until(|editor| editor.status["captures"] != 0);
        hovers += files.iter().map(|(file, lines)| check_file(&mut editor, file, lines.clone())).sum::<usize>();
    }
    assert!(hovers > 200, "{hovers}");
}

fn transpose() -> (Project, Editor) {
    let project = Project::new("transpose", &["timing"]);
    let mut editor = Editor::with(&project.root, plain_text());
    editor.open(MAIN);
    editor.until_hint(MAIN, 39, "32-way");
    (project, editor)
}

#[test]
fn a_wait_leads_with_its_load_and_its_healthy_access_gets_one_line() {
    let (_project, mut editor) = transpose();
    let hover = editor.hover("matrix.h", 26);
    assert!(hover.starts_with("24% of transpose_tiled") && lead(&hover).contains("Waits for line 25"), "{hover}");
    assert_eq!(hover.matches("LDS write").count(), 1, "{hover}");
    assert!(!lead(&hover).contains("LDS write") && !hover.contains("0x0"), "{hover}");
}

#[test]
fn a_flaw_and_its_cure_lead_whatever_the_editor_draws() {
    let (_project, mut editor) = transpose();
    let params = json!({ "textDocument": editor.document(MAIN), "line": 38, "findings": ["bank-conflict"] });
    let leads = |hover: &Value| {
        let lead = hover["blocks"][0]["markdown"].as_str().unwrap();
        let places = ["**31%** of", "32-way LDS bank conflict", "4 B after every 128 B"].map(|part| lead.find(part));
        assert!(places[0].is_some() && places.is_sorted(), "{lead}");
    };
    let hover = editor.request("wavelens/hover", params.clone());
    leads(&hover);
    assert!(hover["blocks"][1]["table"].is_array());
    assert!(["hasLanes", "hasQuickFix", "hasTimeline"].iter().all(|link| hover[link] == true), "{hover}");

    editor.replace(MAIN, (38, 0), (38, 0), "x = 1;");
    let hover = editor.request("wavelens/hover", params);
    leads(&hover);
    assert!(hover["blocks"][0].to_string().contains("before an edit") && hover["hasQuickFix"] == false, "{hover}");
}

#[test]
fn on_the_hint_it_adds_what_the_tags_mean() {
    let (_project, mut editor) = transpose();
    let document = editor.document(MAIN);
    for on_hint in [true, false] {
        let hover =
            editor.request("wavelens/hover", json!({ "textDocument": document, "line": 38, "onHint": on_hint }));
        assert_eq!(hover.to_string().contains("`32-way`: "), on_hint, "{hover}");
    }
}
