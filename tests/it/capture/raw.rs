//! Raw thread traces: from hardware against AMD's decoded files, and constructed ones against what was written.

mod captures;
mod hardware;
mod objects;
mod properties;
mod writer;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use wavelens::capture::raw::{Decoded, Decoder, Listed};
use wavelens::trace::{Code, Job, Problem};

use crate::support::files_in;

fn name(path: &Path) -> &str {
    path.file_name().unwrap().to_str().unwrap()
}

/// Every file below a folder.
fn all_files(folder: &Path) -> Vec<PathBuf> {
    files_in(folder).into_iter().flat_map(|path| if path.is_dir() { all_files(&path) } else { vec![path] }).collect()
}

fn remove(folder: &Path, is_gone: impl Fn(&str) -> bool) {
    let gone: Vec<PathBuf> = all_files(folder).into_iter().filter(|path| is_gone(name(path))).collect();
    assert!(!gone.is_empty());
    gone.into_iter().for_each(|path| fs::remove_file(path).unwrap());
}

fn is_wave_file(name: &str) -> bool {
    name.contains("_wv")
}

fn is_decoded(name: &str) -> bool {
    name.ends_with(".json") || name.contains("ui_output") || name.starts_with("source_") || name == "att_output.csv"
}

fn decode(
    code: &Code,
    read: impl FnOnce(Decoder<'_>, &mut Vec<Problem>) -> Result<Decoded, Problem>,
) -> (Decoded, Vec<Problem>) {
    let decoder = Decoder {
        path: Path::new("raw.att"),
        source: &Listed::new(code),
        splits_barriers: false,
        job: &Job::default(),
    };
    let mut problems = Vec::new();
    (read(decoder, &mut problems).unwrap(), problems)
}

/// Names the first place at which two documents differ.
fn assert_alike(ours: &Value, theirs: &Value, place: &str) {
    match (ours, theirs) {
        (Value::Object(a), Value::Object(b)) if a.len() == b.len() => {
            a.iter().for_each(|(key, value)| assert_alike(value, &theirs[key], &format!("{place}.{key}")));
        }
        (Value::Array(a), Value::Array(b)) if a.len() == b.len() => {
            a.iter().zip(b).zip(0..).for_each(|((a, b), index)| assert_alike(a, b, &format!("{place}[{index}]")));
        }
        _ => assert_eq!(ours, theirs, "{place}"),
    }
}

/// The one capture of a report.
fn only_capture(report: &Value) -> &Value {
    let [capture] = &report["captures"].as_array().unwrap()[..] else { panic!("{}", report["captures"]) };
    capture
}
