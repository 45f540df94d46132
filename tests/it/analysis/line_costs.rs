//! Line costs against figures that were summed from AMD's rows by other means.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{copy, edit_json, files_in, fixture, read_json, report, shared};
use serde_json::Value;
use wavelens::capture::object::ElfFile;
use wavelens::gpu::Address;
use wavelens::source::path;

/// Self and total by file and line, summed over a capture's kernels.
pub fn lines(capture: &Value) -> BTreeMap<(String, u64), (u64, u64)> {
    let mut lines: BTreeMap<_, (u64, u64)> = BTreeMap::new();
    for line in capture["lines"].as_array().unwrap() {
        let sums =
            lines.entry((line["file"].as_str().unwrap().to_owned(), line["line"].as_u64().unwrap())).or_default();
        *sums = (sums.0 + line["self"].as_u64().unwrap(), sums.1 + line["total"].as_u64().unwrap());
    }
    lines
}

fn only_capture(path: &Path) -> Value {
    let report = report(path);
    assert_eq!(report["captures"].as_array().unwrap().len(), 1, "{}", path.display());
    report["captures"][0].clone()
}

#[test]
#[ignore = "needs the hardware captures"]
fn every_published_line_cost_matches() {
    let expected = read_json(&shared("line-costs.json"));
    assert!(expected.as_object().unwrap().len() >= 15);
    for (path, expected) in expected.as_object().unwrap() {
        let capture = only_capture(&shared(path));
        assert_eq!(
            (&capture["cost"], &capture["unattributed"]),
            (&expected["cost"], &expected["unattributed"]),
            "{path}"
        );
        let found = lines(&capture);
        for (place, costs) in lines(expected) {
            assert_eq!(found.get(&place).copied().unwrap_or_default(), costs, "{path} {place:?}");
        }
        let own: u64 = found.values().map(|(own, _)| own).sum();
        let parts = own + capture["unattributed"].as_u64().unwrap() + capture["instrumentation"].as_u64().unwrap();
        assert_eq!(parts, capture["cost"], "{path}");
    }
}

/// Every run of every fixture.
fn runs() -> Vec<PathBuf> {
    let projects = files_in(&fixture("")).into_iter().filter(|project| project.join("traces").is_dir());
    projects.flat_map(|project| files_in(&project.join("traces"))).collect()
}

#[test]
fn chains_cut_to_their_first_frame_come_back_from_dwarf() {
    for run in runs() {
        let scratch = tempfile::tempdir().unwrap();
        copy(&run, scratch.path());
        let all = || report(scratch.path())["captures"].as_array().unwrap().iter().map(lines).collect::<Vec<_>>();
        let whole = all();
        let mut cut = 0;
        for code in files_in(scratch.path()).iter().map(|folder| folder.join("code.json")).filter(|code| code.exists())
        {
            edit_json(&code, |code| {
                for row in code["code"].as_array_mut().unwrap() {
                    if let Some((first, _)) = row[3].clone().as_str().unwrap().split_once(" -> ") {
                        row[3] = first.into();
                        cut += 1;
                    }
                }
            });
        }
        assert!(cut > 0, "{}", run.display());
        assert_eq!(all(), whole, "{}", run.display());
    }
}

#[test]
#[ignore = "needs llvm-symbolizer-22"]
fn dwarf_chains_agree_with_llvm_symbolizer_at_every_instruction() {
    let hosts = runs().into_iter().flat_map(|run| files_in(&run)).filter(|folder| folder.is_dir());
    let objects: Vec<PathBuf> = hosts
        .flat_map(|host| files_in(&host))
        .filter(|file| file.extension().is_some_and(|end| end == "out"))
        .collect();
    assert_eq!(objects.len(), runs().len());
    for file in objects {
        let elf = ElfFile::read(&file).unwrap();
        let object = &elf.object;
        // Every instruction starts on a multiple of four.
        let addresses: Vec<Address> =
            object.functions.values().flat_map(|range| (range.start.0..range.end.0).step_by(4)).map(Address).collect();
        let mut oracle = Command::new("llvm-symbolizer-22");
        oracle
            .args(["--output-style=JSON", "--obj"])
            .arg(&file)
            .args(addresses.iter().map(|address| format!("{:#x}", address.0)));
        let answers: Vec<Value> = serde_json::from_slice(&oracle.output().unwrap().stdout).unwrap();
        assert!(answers.len() == addresses.len());
        assert!(answers.len() > 50);
        for (chain, answer) in elf.chains(&addresses).unwrap().iter().zip(answers) {
            let frames = answer["Symbol"].as_array().unwrap().iter().filter(|frame| frame["Line"] != 0);
            let expected: Vec<String> = frames
                .map(|frame| format!("{}:{}", path::fold(frame["FileName"].as_str().unwrap()), frame["Line"]))
                .collect();
            let found: Vec<String> = chain.places().map(|place| format!("{}:{}", place.file, place.line)).collect();
            assert_eq!(found, expected, "{} at {}", file.display(), answer["Address"]);
        }
    }
}
