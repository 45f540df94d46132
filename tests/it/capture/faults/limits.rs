//! Input past each limit of `docs/limits.md`, with memory and processor time capped.
#![cfg(unix)]

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use wavelens::program::names;

use super::{BINARY, Project, Ran, Report};
use crate::support::marker_capture::{Constructed, EXIT, enter, point, slot};
use crate::support::{edit_json, write};
use serde_json::json;
use wavelens::trace::{Builder, Row, Totals, limits};

const WAVE: &str = "se0_sm0_sl1_wv0.json";
const MARKERS: &str = "shaderdata_0_0.json";

/// Past 128 MiB or 20 s of processor time, the system ends the process.
fn capped(folder: &Path) -> Report {
    let script = "ulimit -d 131072 && ulimit -t 20 && exec \"$0\" report . --json";
    // Each thread's stack counts, so their number must not depend on the machine.
    Ran::of(Command::new("sh").args(["-c", script, BINARY]).env("RAYON_NUM_THREADS", "2").current_dir(folder)).report()
}

#[track_caller]
fn refused(ending: &str, cause: &str, spoil: impl Fn(&Path)) {
    let project = if ending.ends_with(".csv") { Project::with_lone_csv() } else { Project::new("markers") };
    let path = project.file(ending);
    spoil(&path);
    let report = capped(&project.root);
    report.assert_says(&path, cause);
    assert!(report.naive()["cost"].as_u64().unwrap() > 0);
}

/// The file is sparse, and takes no room.
fn grown_to(bytes: u64) -> impl Fn(&Path) {
    move |path| File::options().write(true).open(path).unwrap().set_len(bytes).unwrap()
}

#[test]
fn a_file_past_its_size_is_not_read() {
    for ending in ["code.json", "filenames.json", "occupancy.json", "dispatch_2.csv"] {
        refused(ending, "limit of 1 GiB", grown_to(limits::TABLE_BYTES + 1));
    }
    for ending in [WAVE, MARKERS] {
        refused(ending, "limit of 256 GiB", grown_to(limits::STREAM_BYTES + 1));
    }
    for ending in ["snapshots.json", "source_2_transpose.hip"] {
        refused(ending, "limit of 32 MiB", grown_to(limits::SOURCE_BYTES + 1));
    }
    refused(".out", "limit of 2 GiB", grown_to(limits::CODE_OBJECT_BYTES + 1));
}

#[test]
fn junk_of_the_largest_allowed_size_is_given_up_early() {
    for ending in ["code.json", "filenames.json", "occupancy.json"] {
        refused(ending, "damaged", grown_to(limits::TABLE_BYTES));
    }
    for ending in [WAVE, MARKERS] {
        refused(ending, "limit of 4 MiB outside its table", grown_to(limits::STREAM_BYTES));
    }
    refused("dispatch_2.csv", "limit of 1 MiB in a row", grown_to(limits::TABLE_BYTES));
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_that_does_not_fit_in_memory_is_named() {
    refused(".out", "does not fit in memory", grown_to(limits::CODE_OBJECT_BYTES));
}

#[test]
fn deep_nesting_is_refused() {
    let lists = "[".repeat(100_000) + &"]".repeat(100_000);
    let maps = "{\"a\":".repeat(100_000) + "1" + &"}".repeat(100_000);
    for (ending, text) in [
        ("code.json", format!("{{\"code\":[],\"sqtt_funcmap\":{lists}}}")),
        ("snapshots.json", maps),
        (WAVE, format!("{{\"wave\":{{\"instructions\":{lists}}}}}")),
        (MARKERS, format!("{{\"records\":{lists}}}")),
    ] {
        refused(ending, "limit of 128 levels of nesting", |path| write(path, &text));
    }
}

#[test]
fn an_endless_row_is_refused() {
    let row = format!("[[1{}]]", ",0".repeat(limits::ROW_BYTES));
    refused(MARKERS, "limit of 16 KiB in a row", |path| write(path, format!("{{\"records\":{row}}}")));
}

#[test]
fn numbers_past_any_real_count_are_refused() {
    refused("code.json", "a count exceeds the limit", |path| {
        edit_json(path, |code| code["code"][1][7] = (limits::COUNT + 1).into());
    });
    refused(WAVE, "cycles in a wave", |path| {
        edit_json(path, |wave| wave["wave"]["instructions"][0][3] = limits::WAVE_CYCLES.into());
    });
}

#[test]
fn the_highest_address_costs_nothing_but_its_inline_chain() {
    let project = Project::new("timing");
    let clean = project.report();
    edit_json(&project.file("code.json"), |code| code["code"][2][5] = u64::MAX.into());
    assert_eq!(capped(&project.root).tiled()["cost"], clean.tiled()["cost"]);
}

/// Every reader collects its rows here. A debug build would take too long to parse as many.
#[test]
fn too_many_instructions_are_refused() {
    let mut builder = Builder::default();
    let mut push = || builder.push(Row::default(), Totals { hits: 1, ..Totals::default() }, "");
    assert!((0..limits::INSTRUCTIONS).all(|_| push().is_ok()));
    assert_eq!(push().unwrap_err(), "it exceeds the limit of 2000000 instructions");
}

#[test]
fn a_long_path_does_not_multiply_by_its_files() {
    let project = Project::new("markers");
    let files: serde_json::Map<_, _> = (0..10_000).map(|n| (n.to_string(), json!("source_0_matrix.h"))).collect();
    edit_json(&project.file("snapshots.json"), |tree| tree["x".repeat(1 << 20)] = files.into());
    assert_eq!(capped(&project.root).problems(), [""; 0]);
}

/// The scopes of a constructed capture, and what its `partial-trace` finding says.
fn scopes_and_losses(capture: &mut Constructed) -> (Vec<serde_json::Value>, String) {
    let written = capture.code("s_nop 0 | /w/k.hip:2\ns_endpgm | /w/k.hip:3").write();
    let Report(report) = capped(written.run.path());
    let partial = report["findings"].as_array().unwrap().iter().find(|finding| finding["code"] == "partial-trace");
    (report["captures"][0]["scopes"].as_array().unwrap().clone(), partial.unwrap()["message"].as_str().unwrap().into())
}

#[test]
fn scopes_past_the_depth_limit_are_counted_and_left_out() {
    let at = slot(0, 1, 0, 0);
    let mut capture = Constructed::with("U:1:a");
    capture.wave(at, 0, 99, &[]).burst(at, 10, &[enter(1); 20_128]).burst(at, 20, &[EXIT; 20_128]);
    let (scopes, losses) = scopes_and_losses(&mut capture);
    assert_eq!(scopes.len(), limits::SCOPE_DEPTH);
    assert!(losses.contains("20,000 over-deep scopes"), "{losses}");
}

#[test]
fn a_payload_past_its_limit_ends_only_its_wave() {
    let at = slot(0, 1, 0, 0);
    let words = limits::PAYLOAD_WORDS + 1;
    let mut capture = Constructed::with(&format!("U:1:a\nP:2:data\nR:2:extra_payload_count={words}"));
    capture.wave(at, 0, 50, &[(10, point(2))]).burst(at, 11, &vec![enter(1); words]);
    let (scopes, losses) = scopes_and_losses(capture.wave(at, 60, 99, &[(70, enter(1)), (75, EXIT)]));
    assert_eq!(json!([scopes.len(), scopes[0]["entries"], scopes[0]["total"]]), json!([1, 1, 5]));
    assert!(losses.contains("1 unframed block"), "{losses}");
}

#[test]
fn the_manual_gives_each_limit() {
    let manual = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/limits.md")).unwrap();
    let grouped = |count: usize| wavelens::text::format::grouped(count as u64);
    let limits = [
        ("A wave, marker or PC-sampling file", format!("{} GiB", limits::STREAM_BYTES >> 30)),
        ("`code.json`", format!("{} GiB", limits::TABLE_BYTES >> 30)),
        ("A code object", format!("{} GiB", limits::CODE_OBJECT_BYTES >> 30)),
        ("One section of debug information", format!("{} GiB", limits::TABLE_BYTES >> 30)),
        ("A source file", format!("{} MiB", limits::SOURCE_BYTES >> 20)),
        ("What a wave or marker file holds", format!("{} MiB", limits::ENVELOPE_BYTES >> 20)),
        ("One row of a wave", format!("{} KiB", limits::ROW_BYTES >> 10)),
        ("One row of a CSV", format!("{} MiB", limits::CSV_ROW_BYTES >> 20)),
        (
            "Nesting",
            (1..)
                .find(|&depth| {
                    serde_json::from_str::<serde_json::Value>(&("[".repeat(depth) + &"]".repeat(depth))).is_err()
                })
                .unwrap()
                .to_string(),
        ),
        ("Instructions", grouped(limits::INSTRUCTIONS)),
        ("A count or a time", format!("2^{}", limits::COUNT.ilog2())),
        ("One wave's lifetime", format!("2^{} cycles", limits::WAVE_CYCLES.ilog2())),
        ("Loops inside each other", grouped(wavelens::program::loops::MOST_DEPTH)),
        ("Scopes open", grouped(limits::SCOPE_DEPTH)),
        ("Distinct stacks", grouped(limits::SCOPE_STACKS)),
        ("Payload words", grouped(limits::PAYLOAD_WORDS)),
        ("Frames in an inline chain", grouped(wavelens::source::Chain::MAX_DEPTH)),
        ("A C++ name", format!("{} KiB mangled, {} KiB demangled", names::SYMBOL_BYTES >> 10, names::NAME_BYTES >> 10)),
        ("A source copy's recorded folder", format!("{} bytes", grouped(limits::PATH_BYTES))),
        ("Folders searched", grouped(limits::FOLDERS)),
    ];
    for (what, limit) in [
        ("Waves launched", grouped(limits::LAUNCHES)),
        ("Packet losses", grouped(limits::EVENTS)),
        ("A build's assembly", format!("{} MiB", limits::ASSEMBLY_BYTES >> 20)),
        ("Builds that an editor finds", format!("The newest {},", limits::FOUND_BUILDS)),
        ("A compressed offload bundle", format!("{} GiB", limits::BUNDLE_BYTES >> 30)),
        ("Code to disassemble", format!("{} MiB", limits::DISASSEMBLED_BYTES >> 20)),
        ("The disassembler's time", format!("{} s", limits::DISASSEMBLER_TIME.as_secs())),
        ("The compiler's time", format!("{} s", limits::COMPILER_TIME.as_secs())),
        ("What either prints", format!("{} MiB", limits::TOOL_OUTPUT_BYTES >> 20)),
    ] {
        let row = manual.lines().find(|row| row.starts_with(&format!("| {what}"))).expect(what);
        assert!(row.contains(&format!("| {limit}")), "{limit}: {row}");
    }
    let table = manual.split_once("| What | Limit |").unwrap().1.lines().skip(2);
    let rows: Vec<&str> = table.take_while(|line| line.starts_with('|')).collect();
    assert_eq!(rows.len(), limits.len());
    for (row, (what, limit)) in rows.iter().zip(limits) {
        assert!(row.starts_with(&format!("| {what}")), "{what}: {row}");
        assert!(row.contains(&format!("| {limit} |")), "{limit}: {row}");
    }
}
