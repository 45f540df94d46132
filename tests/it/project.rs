//! The project against its own rules.

mod interfaces;
mod layers;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{files_in, read_json, wavelens};
use serde_json::{Value, json};
use wavelens::findings::FindingCode;
use wavelens::workspace::settings::Settings;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn read(path: &str) -> String {
    fs::read_to_string(root().join(path)).unwrap()
}

fn walk(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() { files_in(path).iter().flat_map(|path| walk(path)).collect() } else { vec![path.to_owned()] }
}

#[test]
fn the_settings_the_extension_and_the_docs_agree() {
    // JSON has one kind of number.
    let plain = |value: &Value| value.as_f64().map_or(value.clone(), |number| json!(number));
    let mut server: BTreeMap<String, Value> = serde_json::from_value(json!(Settings::default())).unwrap();
    let findings = server.remove("findings").unwrap();
    server.extend(findings.as_object().unwrap().iter().map(|(code, on)| (format!("findings.{code}"), on.clone())));

    let row = |line: &str| {
        let cells: Vec<&str> = line.strip_prefix("| `")?.split('`').collect();
        Some((cells[0].to_owned(), plain(&serde_json::from_str(cells[2]).unwrap())))
    };
    assert_eq!(read("docs/settings.md").lines().filter_map(row).collect::<BTreeMap<_, _>>(), server);

    let manifest = read_json(&root().join("editors/vscode/package.json"));
    let manual = read("docs/editors/vscode.md");
    let sections = manifest["contributes"]["configuration"].as_array().unwrap();
    let declared = sections.iter().flat_map(|section| section["properties"].as_object().unwrap());
    let mut declared: BTreeMap<String, Value> =
        declared.map(|(name, setting)| (name["wavelens.".len()..].to_owned(), plain(&setting["default"]))).collect();
    // The extension's own settings are in its own manual.
    declared.retain(|name, _| server.contains_key(name) || !manual.contains(&format!("`wavelens.{name}`")));
    assert_eq!(declared, server);
}

#[test]
fn every_finding_command_and_option_is_documented() {
    let numbers = read("docs/numbers.md");
    let commands = read("docs/commands.md") + &read("docs/exports.md");
    for code in FindingCode::ALL.iter() {
        assert!(numbers.contains(&format!("| `{}` |", code.name())), "{code:?}");
    }
    let help = wavelens(&[&"--help"]).stdout;
    let names = help.split("Commands:\n").nth(1).unwrap().lines().map_while(|line| line.split_whitespace().next());
    for name in names.filter(|name| *name != "help") {
        assert!(commands.contains(&format!("wavelens {name}")), "{name}");
        let help = wavelens(&[&name, &"--help"]).stdout;
        for option in help.split_whitespace().filter(|word| word.starts_with("--")) {
            let mut words = commands.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
            assert!(words.any(|word| word == option.trim_end_matches(['.', ','])), "{name} {option}");
        }
    }
}

#[test]
fn links_in_the_docs_lead_somewhere() {
    let mut pages = walk(&root().join("docs"));
    pages.retain(|page| page.extension().is_some_and(|extension| extension == "md"));
    pages.push(root().join("README.md"));
    pages.push(root().join("CONTRIBUTING.md"));
    for page in pages {
        let text = fs::read_to_string(&page).unwrap();
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            assert!(target.exists(), "{} links to {link}", page.display());
            assert!(anchor.is_empty() || has_anchor(&target, anchor), "{} links to {link}", page.display());
        }
    }
}

fn has_anchor(page: &Path, anchor: &str) -> bool {
    let text = fs::read_to_string(page).unwrap();
    text.lines().filter(|line| line.starts_with('#')).any(|heading| {
        let words = heading.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        words.replace(|c: char| !c.is_alphanumeric() && c != '-' && c != '_', "") == anchor
    })
}
