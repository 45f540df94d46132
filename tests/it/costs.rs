//! Line costs against figures that were summed from AMD's rows by other means.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use crate::support::{copy, edit_json, files_in, fixture, read_json, report, shared};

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

#[test]
fn chains_cut_to_their_first_frame_come_back_from_dwarf() {
    let mut checked = 0;
    for project in files_in(&fixture("")).into_iter().filter(|project| project.join("traces/timing").is_dir()) {
        let scratch = tempfile::tempdir().unwrap();
        copy(&project.join("traces/timing"), scratch.path());
        for folder in files_in(scratch.path()).into_iter().filter(|folder| folder.join("code.json").exists()) {
            let whole = lines(&only_capture(&folder));
            let mut cut = 0;
            edit_json(&folder.join("code.json"), |code| {
                for row in code["code"].as_array_mut().unwrap() {
                    if let Some((first, _)) = row[3].clone().as_str().unwrap().split_once(" -> ") {
                        (row[3], cut) = (first.into(), cut + 1);
                    }
                }
            });
            assert_eq!(lines(&only_capture(&folder)), whole, "{}", project.display());
            checked += usize::from(cut > 0);
        }
    }
    assert!(checked >= 5, "{checked}");
}
