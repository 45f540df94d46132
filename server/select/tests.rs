//! Tables of captures, and what is chosen among them.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use super::*;
use crate::analysis::lines::costs::Instrumentation;
use crate::gpu::{Cycles, Target};
use crate::source::{AlignmentCache, Line, RecordedLine, SourceFile, SourceFiles, SourceStatus, Text};
use crate::trace::{ProcessTimes, Run, Unit};

/// A capture from words such as `a/1 gemm code=2 markers`: its run and dispatch, its kernel, and its traits.
fn entry(position: usize, words: &str) -> CaptureEntry {
    let words: Vec<&str> = words.split(' ').collect();
    let has = |word: &str| words.contains(&word);
    let value = |key: &str| words.iter().find_map(|word| word.strip_prefix(key)?.strip_prefix('='));
    let number = |key: &str| value(key).map_or(1, |number| number.parse::<u32>().unwrap());
    let (run, dispatch) = words[0].rsplit_once('/').unwrap();
    let instrumentation = match (has("markers"), has("addresses")) {
        (_, true) => Instrumentation::Addresses,
        (true, _) => Instrumentation::Markers,
        _ => Instrumentation::None,
    };
    let file = value("file").unwrap_or("k.hip");
    let kernel = KernelSummary {
        name: words[1].to_owned(),
        cost: Cycles(100),
        waves: 1,
        work: None,
        is_cut: false,
        instrumentation,
        fingerprint: number("code").into(),
        home: Some(RecordedLine { file: "/build/k.hip".into(), line: Line::new(number("line")).unwrap() })
            .filter(|_| !has("no-lines")),
    };
    let source = SourceFile {
        local: Some(PathBuf::from(file)),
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
        is_build: false,
        is_raw: false,
        is_undecoded: false,
        bytes_to_decode: 0,
        run: Run { folder: run.into(), tag: value("pid").unwrap_or("").to_owned() },
        device: Device {
            process: value("pid").unwrap_or("").to_owned(),
            agent: value("agent").map(|agent| agent.parse().unwrap()),
        },
        activity: value("busy").map(|span| {
            let (first, last) = span.split_once('-').unwrap();
            ProcessTimes {
                host: value("host").unwrap_or("").into(),
                first: first.parse().unwrap(),
                last: last.parse().unwrap(),
            }
        }),
        dispatch: dispatch.parse().ok(),
        future_time: None,
        modified: SystemTime::UNIX_EPOCH + Duration::from_secs(position as u64 * 1000),
        target: Target::parse(value("gpu").unwrap_or("gfx942")),
        unit: if has("samples") { Unit::Samples } else { Unit::Cycles },
        kernels: vec![kernel],
        files: BTreeMap::new(),
        has_waves: true,
        has_markers: instrumentation != Instrumentation::None,
        digest: value("digest").map_or(100 + position as u64, |digest| digest.parse().unwrap()),
    };
    let mut sources = SourceFiles::default();
    sources.files.insert("/build/k.hip".into(), source);
    sources.is_current = has("current");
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
    for choice in choose(&entries, &pins, Purpose::Source, &AlignmentCache::default()) {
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
        (&["a/1 k", "c/1 k addresses"], "a/1 @c/1"),
        (&["c/1 k addresses"], "c/1 +c/1 @c/1"),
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

#[test]
fn within_a_run_dispatch_numbers_decide_and_file_times_do_not() {
    check(&[
        (&["a/10 k", "a/2 k", "a/9 k"], "a/10"),
        (&["a/2 k", "b/2 k", "a/1 k", "b/1 k"], "b/2 < a/2"),
        // A rerun of other source into the same folder leaves a dispatch of the run before.
        (&["a/3 k", "a/1 k text=2"], "a/1 < a/3"),
    ]);
}

#[test]
fn processes_are_peers_if_they_overlap_on_one_clock() {
    check(&[
        (&["a/1 k pid=7 busy=10-50", "a/2 k pid=8 busy=40-90"], "a/2"),
        (&["a/1 k pid=7 busy=10-50", "a/2 k pid=8 busy=60-90"], "a/2 < a/1"),
        (&["a/1 k pid=7 busy=10-50", "a/2 k pid=8 busy=60-90", "a/3 k pid=9 busy=40-70"], "a/3"),
        (&["a/1 k pid=7 busy=10-50", "a/2 k pid=8 busy=40-90 host=other"], "a/2 < a/1"),
        (&["a/1 k pid=7 busy=10-50", "b/1 k pid=8 busy=40-90"], "b/1 < a/1"),
    ]);
}

#[test]
fn for_a_file_lines_go_first_and_then_its_own_folder() {
    check(&[
        (&["a/1 k", "b/1 k", "c/1 k no-lines"], "b/1 < a/1"),
        (&["a/1 k", "c/1 k no-lines pinned"], "c/1 < a/1"),
        (&["x/a/1 k file=x/k.hip", "y/b/1 k file=x/k.hip"], "x/a/1"),
        (&["x/a/1 k file=x/k.hip", "y/b/1 k file=x/k.hip", "x/c/1 k file=x/k.hip"], "x/c/1 < x/a/1"),
        (&["x/a/1 k file=x/k.hip", "y/b/1 k file=x/k.hip text=2 current"], "y/b/1 < x/a/1"),
        // Both were built from this very file.
        (&["/build/a/1 k file=/build/k.hip", "/scratch/b/1 k file=/build/k.hip"], "/scratch/b/1 < /build/a/1"),
        // A capture without lines belongs with the nearer of two files.
        (&["x/a/1 k no-lines", "x/b/1 k file=x/k.hip", "y/c/1 k file=y/k.hip"], "y/c/1, x/b/1 < x/a/1"),
    ]);
}

#[test]
fn a_pinned_library_kernel_is_the_baseline_of_the_newest_runs_only_kernel() {
    check(&[
        (&["lib/1 blas line=2 baseline", "a/1 k"], "a/1 < lib/1, lib/1"),
        (&["a/1 k", "lib/1 blas line=2 baseline"], "lib/1, a/1 < lib/1"),
        (&["lib/1 blas line=2 baseline", "a/1 k", "a/2 j line=3"], "a/2, a/1, lib/1"),
    ]);
}
