//! Tables of captures, and what is chosen among them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::*;
use crate::gpu::{Cycles, Target};
use crate::profile::costs::Instrumentation;
use crate::source::{AlignmentCache, Line, RecordedLine, SourceFile, SourceFiles, SourceStatus, Text};
use crate::trace::{Run, Unit};

/// A capture from words such as `a/1 gemm code=2 markers`: its run and dispatch, its kernel, and its traits.
fn entry(position: usize, words: &str) -> CaptureEntry {
    let words: Vec<&str> = words.split(' ').collect();
    let has = |word: &str| words.contains(&word);
    let value = |key: &str| words.iter().find_map(|word| word.strip_prefix(key)?.strip_prefix('='));
    let number = |key: &str| value(key).map_or(1, |number| number.parse::<u32>().unwrap());
    let (run, dispatch) = words[0].split_once('/').unwrap();
    let instrumentation = match (has("markers"), has("addresses")) {
        (_, true) => Instrumentation::Addresses,
        (true, _) => Instrumentation::Markers,
        _ => Instrumentation::None,
    };
    let kernel = KernelSummary {
        name: words[1].to_owned(),
        cost: Cycles(100),
        waves: 1,
        instrumentation,
        fingerprint: number("code").into(),
        home: Some(RecordedLine { file: "k.hip".into(), line: Line::new(number("line")).unwrap() }),
    };
    let source = SourceFile {
        local: Some(PathBuf::from(value("file").unwrap_or("k.hip"))),
        copy: None,
        text: Some(Arc::new(Text::new(format!("first\nsecond\nversion {}", number("text"))))),
        status: SourceStatus::Copied,
        is_system: false,
        checksum: None,
    };
    let summary = CaptureSummary {
        path: PathBuf::from(words[0]),
        main_file: PathBuf::new(),
        is_stats_csv: false,
        run: Run { folder: run.into(), tag: String::new() },
        dispatch: dispatch.parse().ok(),
        modified: SystemTime::UNIX_EPOCH + Duration::from_secs(position as u64 * 1000),
        target: Target::parse(value("gpu").unwrap_or("gfx942")),
        unit: if has("samples") { Unit::Samples } else { Unit::Cycles },
        kernels: vec![kernel],
        files: BTreeMap::new(),
        has_waves: true,
        has_markers: instrumentation != Instrumentation::None,
        digest: value("digest").map_or(100 + position as u64, |digest| digest.parse().unwrap()),
    };
    let sources = SourceFiles { files: [("k.hip".into(), source)].into(), is_current: has("current") };
    CaptureEntry {
        summary: Arc::new(summary),
        sources: Arc::new(sources),
        loaded: None,
        analysis: None,
        is_retired: false,
        since: 0,
    }
}

/// `captures` come oldest first. Each choice reads `costs [+scopes] [@addresses] [< baseline]`.
fn chosen(captures: &[&str]) -> String {
    let live: Vec<CaptureEntry> = captures.iter().enumerate().map(|(position, words)| entry(position, words)).collect();
    let ids = |word: &str| {
        let marked = captures.iter().zip(&live).filter(|(words, _)| words.split(' ').any(|own| own == word));
        marked.map(|(_, entry)| entry.summary.id()).collect()
    };
    let pins = Pins { shown: ids("pinned"), baselines: ids("baseline") };
    let entries = history(live.iter().collect(), &mut Vec::new(), &pins);
    let mut texts = Vec::new();
    for choice in choose(&entries, &pins, &AlignmentCache::default()) {
        let Choice { shown, baseline, .. } = choice;
        let roles = [
            ("", Some(shown.costs)),
            (" +", shown.scopes),
            (" @", shown.accesses),
            (" < ", baseline.map(|it| it.costs)),
        ];
        let name = |(sign, pick): (&str, Option<grouping::Pick>)| {
            Some(format!("{sign}{}", entries[pick?.entry].summary.path.display()))
        };
        texts.push(roles.into_iter().filter_map(name).collect::<String>());
    }
    texts.join(", ")
}

#[track_caller]
fn check(table: &[(&[&str], &str)]) {
    for (captures, expected) in table {
        assert_eq!(chosen(captures), *expected, "{captures:?}");
    }
}

#[test]
fn the_newest_plain_capture_of_the_present_source_is_shown() {
    check(&[
        (&["a/1 k", "a/2 k"], "a/2"),
        (&["a/1 k", "b/1 k markers", "c/1 k addresses"], "a/1 +b/1 @c/1"),
        (&["a/1 k current", "b/1 k text=2"], "a/1"),
        (&["a/1 k markers", "b/1 k text=2"], "b/1 +a/1"),
        (&["a/1 k", "b/1 k samples"], "a/1"),
        (&["a/1 k pinned", "b/1 k"], "a/1"),
        (&["a/1 k", "b/1 k gpu=gfx950"], "b/1, a/1"),
        (&["a/1 k", "b/1 k file=other.hip"], "b/1, a/1"),
    ]);
}

#[test]
fn the_baseline_is_the_previous_run_that_was_measured_alike() {
    check(&[
        (&["a/1 k", "b/1 k", "c/1 k"], "c/1 < b/1"),
        (&["a/1 k", "b/1 k markers text=2", "c/1 k text=3"], "c/1 +b/1 < a/1"),
        (&["a/1 k baseline", "b/1 k", "c/1 k"], "c/1 < a/1"),
        (&["a/1 k", "copy/1 k digest=7", "c/1 k digest=7"], "c/1 < a/1"),
        (&["copy/1 k digest=7", "c/1 k digest=7"], "c/1 < copy/1"),
    ]);
}

#[test]
fn variants_are_matched_by_their_code_and_then_by_their_order() {
    check(&[
        (&["a/1 k code=1", "a/2 k code=2", "b/1 k code=2", "b/2 k code=1"], "b/2 < a/1, b/1 < a/2"),
        (&["a/1 k code=1", "a/2 k code=2", "b/1 k code=3", "b/2 k code=4"], "b/2 < a/2, b/1 < a/1"),
        (&["a/1 k code=1", "a/2 k code=2", "b/1 k code=3"], "b/1"),
    ]);
}

#[test]
fn a_renamed_kernel_is_matched_by_its_place_unless_that_is_in_doubt() {
    check(&[
        (&["a/1 k<1>", "b/1 k<2> code=2"], "b/1 < a/1, a/1"),
        (&["a/1 k<1>", "b/1 k<2> line=2"], "b/1, a/1"),
        (&["a/1 k<1>", "b/1 k<1>", "b/2 k<2>"], "b/2, b/1 < a/1"),
        (&["a/1 k<1>", "a/2 k<2>", "b/1 k<3>"], "b/1, a/2, a/1"),
    ]);
}
