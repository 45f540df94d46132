use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use super::{Request, attempt, exported, filtered, json, list};
use crate::support::marker_capture::{Constructed, EXIT, enter, slot};
use crate::support::{capture, capture_in, copy, files_in, fixture, read_json, shared, write};
use prost::Message;
use serde_json::{Map, Value, json};
use tempfile::TempDir;
use wavelens::analysis::filter::Filter;
use wavelens::export::Format;
use wavelens::export::perfetto::proto::{Trace, TrackEvent};

/// A span or an instant.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Slice {
    pub name: String,
    pub category: String,
    pub begin: u64,
    pub end: u64,
    pub depth: usize,
    pub notes: Map<String, Value>,
    pub flows_out: Vec<u64>,
    pub flows_in: Vec<u64>,
}

/// Each event's track, kind and content.
fn chrome_events(bytes: &[u8]) -> Vec<(u64, i32, Slice)> {
    let read = |event: &Value| {
        let kind = ["B", "E", "i"].iter().position(|&phase| event["ph"] == phase)? as i32 + 1;
        let text = |key: &str| event[key].as_str().unwrap_or("").to_owned();
        let notes = event["args"].as_object().cloned().unwrap_or_default();
        assert_eq!(
            notes.get("line").map(|line| format!("{}:{line}", notes["file"].as_str().unwrap())).unwrap_or_default(),
            text("loc")
        );
        let begin = (event["ts"].as_f64().unwrap() * 1000.0).round() as u64;
        let track = (event["pid"].as_u64().unwrap() << 32) | event["tid"].as_u64().unwrap();
        Some((track, kind, Slice { name: text("name"), category: text("cat"), begin, notes, ..Slice::default() }))
    };
    list(&json(bytes)["traceEvents"]).iter().filter_map(read).collect()
}

fn perfetto_events(bytes: &[u8]) -> Vec<(u64, i32, Slice)> {
    let mut strings = BTreeMap::new();
    let mut events = Vec::new();
    for packet in Trace::decode(bytes).unwrap().packets {
        let new = packet.interned.unwrap_or_default();
        for (table, entries) in
            [new.names, new.categories, new.annotation_names, new.annotation_texts].into_iter().enumerate()
        {
            strings.extend(entries.into_iter().map(|entry| ((table, entry.id), entry.text)));
        }
        let Some(event) = packet.event.filter(|event| event.kind != TrackEvent::COUNTER) else { continue };
        let text = |table, id| strings.get(&(table, id)).cloned().unwrap_or_default();
        let notes = event.annotations.iter().map(|note| {
            let value =
                note.text.map(|id| json!(text(3, id))).or(note.flag.map(Value::from)).unwrap_or(json!(note.number));
            (text(2, note.name), value)
        });
        let name = text(0, event.name);
        let category = text(1, event.categories.first().copied().unwrap_or(0));
        let begin = packet.timestamp.unwrap();
        let notes = notes.collect();
        let flows_out = event.flows_out;
        let flows_in = event.flows_in;
        events.push((
            event.track,
            event.kind,
            Slice { name, category, begin, notes, flows_out, flows_in, ..Slice::default() },
        ));
    }
    events
}

/// Checks that each track's events are in time order, and that its spans are balanced.
pub fn slices(format: Format, bytes: &[u8]) -> Vec<Slice> {
    let mut tracks: BTreeMap<u64, (u64, Vec<usize>)> = BTreeMap::new();
    let mut slices: Vec<Slice> = Vec::new();
    for (track, kind, slice) in if format == Format::Chrome { chrome_events(bytes) } else { perfetto_events(bytes) } {
        let (latest, open) = tracks.entry(track).or_default();
        assert!(std::mem::replace(latest, slice.begin) <= slice.begin, "{slice:?}");
        if kind == TrackEvent::END {
            let opened = &mut slices[open.pop().unwrap()];
            opened.end = slice.begin;
            opened.notes.extend(slice.notes);
        } else {
            slices.push(Slice { end: slice.begin, depth: open.len(), ..slice });
            if kind == TrackEvent::BEGIN {
                open.push(slices.len() - 1);
            }
        }
    }
    assert!(tracks.values().all(|(_, open)| open.is_empty()));
    slices
}

fn of<'a>(slices: &'a [Slice], category: &str) -> Vec<&'a Slice> {
    slices.iter().filter(|slice| slice.category == category).collect()
}

fn timeline(path: &Path) -> Vec<Slice> {
    slices(Format::Perfetto, &exported(path, Format::Perfetto))
}

/// From each arrow's start to its end. No id may start twice or end twice.
fn arrows(slices: &[Slice]) -> Vec<(&Slice, &Slice)> {
    let mut starts = BTreeMap::new();
    for slice in slices {
        assert!(slice.flows_out.iter().all(|id| starts.insert(id, slice).is_none()));
    }
    let ends = slices.iter().flat_map(|slice| slice.flows_in.iter().map(move |id| (id, slice)));
    ends.map(|(id, slice)| (starts.remove(id).unwrap(), slice)).collect()
}

/// Each counter's times and values.
fn counters(path: &Path, filter: Filter) -> BTreeMap<String, Vec<(i64, i64)>> {
    let mut counters: BTreeMap<String, Vec<(i64, i64)>> = BTreeMap::new();
    let file = json(&filtered(&[path.to_owned()], Format::Chrome, filter));
    for event in list(&file["traceEvents"]).iter().filter(|event| event["ph"] == "C") {
        let (name, value) = event["args"].as_object().unwrap().iter().next().unwrap();
        let time = (event["ts"].as_f64().unwrap() * 1000.0).round() as i64;
        counters.entry(name.clone()).or_default().push((time, value.as_i64().unwrap()));
    }
    counters
}

#[test]
fn both_formats_hold_the_same_balanced_spans_with_the_emulators_figures() {
    let path = capture("reduce", "markers", 1);
    let expected = read_json(&fixture("reduce/expected/markers.reduce_sum.json"));
    let ours = slices(Format::Chrome, &exported(&path, Format::Chrome));
    let without_flows = |slice| Slice { flows_out: Vec::new(), flows_in: Vec::new(), ..slice };
    assert!(timeline(&path).into_iter().map(without_flows).eq(ours.clone()));
    assert_eq!(expected["waves"]["launched"], of(&ours, "wave").len());
    for scope in list(&expected["scopes"]) {
        let stack = list(&scope["stack"]);
        let found = || ours.iter().filter(|slice| slice.depth == stack.len() && stack[stack.len() - 1] == slice.name);
        let cycles: u64 = found().map(|slice| slice.notes["cycles"].as_u64().unwrap()).sum();
        let unclosed = found().filter(|slice| slice.notes.contains_key("unclosed")).count();
        assert_eq!(
            json!([found().count(), cycles, unclosed]),
            json!([scope["entries"], scope["inclusive"], scope["left_open"]])
        );
        assert!(found().all(|slice| scope["enter"] == format!("reduce.hip:{}", slice.notes["line"])));
    }
    let payloads: Vec<&Value> = of(&ours, "data").iter().map(|slice| &slice.notes["payload"]).collect();
    assert_eq!(json!([payloads, of(&ours, "point").len()]), json!([expected["data"][0]["values"], 32]));
}

#[test]
fn time_is_real_where_the_clock_is_known_and_otherwise_labelled_cycles() {
    let run = TempDir::new().unwrap();
    copy(&fixture("reduce/traces/packed"), run.path());
    let path = capture_in(run.path(), 1);
    let title = || json(&exported(&path, Format::Chrome))["traceEvents"][0]["args"]["name"].clone();
    // 20,580 cycles from cycle 6,000 on take 980 ticks of 10 ns, and the dispatch is at 11,800.
    assert_eq!(of(&timeline(&path), "dispatch")[0].begin, (5800.0 * 9800.0 / 20580.0_f64).round() as u64);
    assert_eq!(title(), "gfx1201 agent 45319, dispatch 1 (real time)");
    fs::remove_file(path.join("realtime.json")).unwrap();
    assert_eq!(of(&timeline(&path), "dispatch")[0].begin, 11800);
    assert_eq!(title(), "gfx1201 agent 45319, dispatch 1 (cycles, shown as ns)");
}

#[test]
fn captures_follow_each_other_and_no_arrow_joins_two_of_them() {
    let captures =
        [capture("reduce", "packed", 1), capture("transpose", "timing", 1), capture("transpose", "markers", 2)];
    let (_, bytes, problems) = attempt(&Request { instructions: true, ..Request::new(&captures, Format::Perfetto) });
    let all = slices(Format::Perfetto, &bytes);
    assert_eq!(problems, []);
    let by_capture: Vec<&[Slice]> = all.chunk_by(|a, b| a.notes["kernel"] == b.notes["kernel"]).collect();
    assert_eq!(by_capture.len(), 3);
    for pair in by_capture.windows(2) {
        assert!(pair[0].iter().map(|slice| slice.end).max() < pair[1].iter().map(|slice| slice.begin).min());
    }
    let arrows = arrows(&all);
    assert!(arrows.iter().all(|(from, to)| from.notes["kernel"] == to.notes["kernel"] && from.begin <= to.begin));
    assert_eq!(
        arrows.iter().filter(|(from, to)| from.category == "dispatch" && to.category == "wave").count(),
        48 + 32 + 32
    );
}

/// Against the wave files' own instructions and stored wait links.
fn check_instructions(path: &Path) {
    let code = read_json(&path.join("code.json"));
    let text = |id: &Value| list(&code["code"]).iter().find(|row| row[2] == *id).unwrap()[0].to_string();
    let mut cycles = 0;
    let mut count = 0;
    let mut links = BTreeSet::new();
    for file in files_in(path).iter().filter(|file| file.file_name().unwrap().to_string_lossy().contains("_wv")) {
        let wave = &read_json(file)["wave"];
        count += list(&wave["instructions"]).len();
        cycles += list(&wave["instructions"]).iter().map(|step| step[3].as_u64().unwrap()).sum::<u64>();
        for wait in list(&wave["waitcnt"]) {
            links.extend(list(&wait[1]).iter().map(|source| (text(&source[0]), text(&wait[0]))));
        }
    }
    let (_, bytes, _) = attempt(&Request { instructions: true, ..Request::new(&[path.to_owned()], Format::Perfetto) });
    let all = slices(Format::Perfetto, &bytes);
    let steps = of(&all, "instruction");
    assert_eq!((steps.len(), steps.iter().map(|step| step.notes["cycles"].as_u64().unwrap()).sum()), (count, cycles));
    let ours = arrows(&all).into_iter().filter(|(from, _)| from.category == "instruction");
    let ours = ours.map(|(from, to)| (from.notes["instruction"].to_string(), to.notes["instruction"].to_string()));
    assert!(!links.is_empty());
    assert_eq!(ours.collect::<BTreeSet<_>>(), links);
}

#[test]
fn each_memory_operation_has_an_arrow_to_the_wait_that_retired_it() {
    check_instructions(&capture("transpose", "timing", 2));
}

#[test]
#[ignore = "needs the hardware captures"]
fn hardware_waits_are_linked_as_rocprofv3_linked_them() {
    check_instructions(&shared("real/flydsl-hgemm/ui_output_agent_4716_dispatch_319"));
}

#[test]
fn each_filter_keeps_exactly_its_waves() {
    let captures = [1, 2].map(|dispatch| capture("transpose", "markers", dispatch));
    let shown = |filter| {
        let (_, bytes, _) =
            attempt(&Request { filter, instructions: true, ..Request::new(&captures, Format::Perfetto) });
        let all = slices(Format::Perfetto, &bytes);
        let ends = all.iter().filter(|slice| slice.name == "s_endpgm").count();
        [of(&all, "wave").len(), all.iter().filter(|slice| slice.name == "copy").count(), ends]
    };
    // Each kernel has 32 waves on CUs 0 and 1, in two slots of each SIMD. CU 1 has wave files.
    assert_eq!(shown(Filter::default()), [64, 32, 32]);
    assert_eq!(shown(Filter { kernel: Some("tiled".into()), ..Filter::default() }), [32, 0, 16]);
    assert_eq!(shown(Filter { cu: Some(0), ..Filter::default() }), [32, 16, 0]);
    assert_eq!(shown(Filter { simd: Some(3), ..Filter::default() }), [16, 8, 8]);
    assert_eq!(shown(Filter { wave: Some(1), ..Filter::default() }), [32, 16, 16]);
}

#[test]
fn lost_data_is_marked_and_waves_without_markers_keep_their_turn() {
    let at = slot(0, 1, 0, 0);
    let mut capture = Constructed::with("U:1:a");
    capture.wave(at, -20, 10, &[]).wave(at, 10, 50, &[(20, enter(1)), (45, EXIT)]).packet_loss(0, 30);
    let written = capture.wave(at, 50, 60, &[]).launch(at, 1, 60, None).words(at, &[(70, enter(1))]).write();
    let all = timeline(&written.path);
    let spans = |category| of(&all, category).iter().map(|slice| (slice.begin, slice.end)).collect::<Vec<_>>();
    // The first launch was at -20.
    assert_eq!(spans("wave"), [(0, 30), (30, 70), (70, 80), (80, 90)]);
    assert_eq!(spans("lost"), [(40, 40), (50, 50)]);
    assert!(of(&all, "scope").iter().all(|scope| scope.notes["cut"] == true));
    assert!(of(&all, "wave")[3].notes["unfinished"] == true);
    assert!(
        attempt(&Request::new(&[written.path], Format::Chrome)).2[0].message.contains("interrupted marker stream: 1")
    );
}

#[test]
fn without_occupancy_waves_come_from_wave_files_and_markers() {
    let run = TempDir::new().unwrap();
    copy(&fixture("transpose/traces/markers"), run.path());
    let path = capture_in(run.path(), 1);
    fs::remove_file(path.join("occupancy.json")).unwrap();
    let all = timeline(&path);
    let guessed = of(&all, "wave").iter().filter(|wave| wave.notes.contains_key("inferred")).count();
    assert_eq!([of(&all, "wave").len(), guessed, of(&all, "scope").len()], [32, 16, 32]);
}

#[test]
fn counters_are_named_by_bank_and_fall_to_zero_between_polls() {
    let mut capture = Constructed::with("");
    let written =
        capture.code("s_endpgm").wave(slot(0, 1, 0, 0), 0, 90, &[]).wave(slot(0, 2, 0, 0), 40, 60, &[]).write();
    write(&written.path.join("filenames.json"), r#"{"counter_names": ["A", "B", "C", "D", "E"]}"#);
    let data = "[10,1,2,3,4,1,0], [15,5,0,0,7,1,1], [20,6,2,3,4,1,0], [50,8,2,3,4,1,0], [10,9,9,9,9,2,0]";
    write(&written.path.join("se0_perfcounter.json"), format!(r#"{{"data": [{data}]}}"#));
    let all = counters(&written.path, Filter::default());
    assert_eq!(all["SE0 resident waves"], [(0, 1), (40, 2), (60, 1), (90, 0)]);
    assert_eq!(all["SE0 CU1 A"], [(10, 1), (20, 6), (30, 0), (50, 8), (60, 0)]);
    assert_eq!([&all["SE0 CU1 E"], &all["SE0 CU1 unnamed counter 7"]], [&[(15, 5), (25, 0)], &[(15, 7), (25, 0)]]);
    assert_eq!([all.len(), counters(&written.path, Filter { cu: Some(2), ..Filter::default() }).len()], [11, 5]);
}
