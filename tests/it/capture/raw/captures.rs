//! The emulated transposes with raw files that are written from their wave files, through the commands.

use serde_json::json;
use tempfile::TempDir;
use wavelens::capture::raw::Kind;
use wavelens::gpu::Traced;

use super::writer::{self, Event, Place};
use super::*;
use crate::support::{capture_in, copy, fixture, load, read_json, report, wavelens, write};

/// One dispatch of a fixture, in its project.
pub struct Run {
    pub root: TempDir,
    pub folder: PathBuf,
    pub raw: PathBuf,
    pub events: Vec<(i64, Event)>,
}

impl Run {
    /// The tiled transpose.
    pub fn new(run: &str) -> Self {
        let root = TempDir::new().unwrap();
        copy(&fixture("transpose/traces").join(run), &root.path().join("out"));
        for source in files_in(&fixture("transpose")).iter().filter(|path| path.is_file()) {
            copy(source, &root.path().join(name(source)));
        }
        fs::remove_dir_all(capture_in(&root.path().join("out"), 1)).unwrap();
        remove(root.path(), |name| name.starts_with("stats_") || name.ends_with("_1.att"));
        let folder = capture_in(&root.path().join("out"), 2);
        let raw = all_files(root.path()).into_iter().find(|path| name(path).ends_with("_0_2.att")).unwrap();
        let run = Self { events: events(&folder), root, folder, raw };
        run.write();
        run
    }

    pub fn path(&self) -> &Path {
        self.root.path()
    }

    pub fn write(&self) {
        write(&self.raw, writer::write(9, &self.events));
    }

    pub fn problems(&self) -> String {
        wavelens(&[&"report", &self.path()]).stderr
    }

    /// What became of the dispatch.
    fn listed(&self, path: &Path) -> PathBuf {
        let found = report(path);
        assert_eq!(found["problems"], json!([]));
        self.path().join(only_capture(&found)["path"].as_str().unwrap())
    }
}

/// The tokens from which AMD's decoder would have made a folder.
fn events(folder: &Path) -> Vec<(i64, Event)> {
    let trace = &load(folder, &mut Vec::new()).loaded.trace;
    let (code, mut events) = (&trace.code, Vec::new());
    let row = |id: i64| code.rows.iter().find(|row| i64::from(row.id) == id).unwrap();
    for path in files_in(folder).iter().filter(|path| is_wave_file(name(path))) {
        let wave = &read_json(path)["wave"];
        let [cu, simd, slot] = ["cu", "simd", "slot"].map(|key| wave[key].as_u64().unwrap() as u8);
        let (place, mut last) = (Place { cu, simd, slot }, None);
        let records: Vec<[i64; 5]> = serde_json::from_value(wave["instructions"].clone()).unwrap();
        for &[time, kind, stall, duration, id] in &records {
            let is_entry =
                row(id).instruction.traced() == Traced::Barrier && last.replace(id) != Some(id) && kind == 11;
            match Kind::from_repr(kind as u8).unwrap() {
                _ if row(id).instruction.traced() == Traced::End => {
                    events.push((time, Event::Issue(place, Kind::Message)))
                }
                Kind::Internal | Kind::Message if !is_entry => {
                    events.push((time + duration - 4, Event::Issue(place, Kind::Internal)));
                }
                kind => {
                    events.extend((stall > 0).then_some((time, Event::Stall(place))));
                    events.push((time + stall, Event::Issue(place, kind)));
                }
            }
        }
    }
    let launches = trace.streams.launches(trace, &mut Vec::new()).launch_log;
    let dispatch = &launches.dispatches[0];
    let [x, y, z] = dispatch.workgroup_size.unwrap();
    // It has ids in x and y.
    let resources = [dispatch.vgprs.unwrap() / 8 - 1, dispatch.lds_bytes.unwrap().div_ceil(512) << 15 | 1 << 11];
    let registers = [(7, x), (8, y), (9, z), (0x12, resources[0]), (0x13, resources[1])];
    events.extend(registers.map(|(address, value)| (0, Event::Register(address, value))));
    for launch in &launches.launches {
        let place = Place { cu: launch.slot.cu, simd: launch.slot.simd, slot: launch.slot.slot };
        events.insert(0, (launch.begin, Event::Start(place, code.functions[0].vaddr.0)));
        events.push((launch.end.unwrap(), Event::End(place)));
    }
    trace.streams.read_markers(0, &Job::default(), &mut |batch| {
        let event = |it: wavelens::trace::Record| {
            (it.time, Event::Marker(Place { cu: it.cu, simd: it.simd, slot: it.slot }, it.word))
        };
        events.extend(batch.unwrap().into_iter().map(event));
        true
    });
    events
}

/// What a report knows from the waves alone.
pub fn waits(report: &Value) -> Vec<Value> {
    let lines = only_capture(report)["lines"].as_array().unwrap().iter();
    let waits: Vec<Value> = lines
        .filter(|line| line["caused"].as_u64() > Some(0))
        .map(|line| json!([line["line"], line["caused"]]))
        .collect();
    assert!(!waits.is_empty());
    waits
}

#[test]
fn wave_files_that_are_gone_or_cut_short_come_back() {
    let run = Run::new("timing");
    let whole = report(run.path());
    let timeline = || wavelens(&[&"timeline", &run.path()]);
    let check = || {
        let found = report(run.path());
        assert_eq!((waits(&found), &found["problems"]), (waits(&whole), &json!([])));
        assert_alike(&only_capture(&found)["derived_accesses"], &only_capture(&whole)["derived_accesses"], "lanes");
        assert_eq!(timeline().status, 0);
    };
    write(&run.folder.join("se0_sm0_sl0_wv0.json"), "{\"wave\":");
    check();
    remove(run.path(), is_wave_file);
    check();
    remove(run.path(), |name| name == "filenames.json" || name == "occupancy.json");
    check();
    write(&run.raw, "");
    assert_ne!(timeline().status, 0);
}

#[test]
fn marker_files_that_are_gone_come_back() {
    let run = Run::new("markers");
    let whole = report(run.path());
    assert_ne!(only_capture(&whole)["scopes"], json!([]));
    for start in ["shaderdata", "filenames"] {
        remove(run.path(), |name| name.starts_with(start));
        let found = report(run.path());
        assert_eq!(found["problems"], json!([]));
        assert_alike(&only_capture(&found)["scopes"], &only_capture(&whole)["scopes"], "scopes");
    }
}

#[test]
fn whole_decoded_files_stay_the_source() {
    let run = Run::new("timing");
    write(&run.raw, [0xff; 64]);
    assert_eq!(run.listed(run.path()), run.folder);
    remove(run.path(), is_wave_file);
    assert!(run.problems().contains("_0_2.att: The file is damaged"), "{}", run.problems());
}

#[test]
fn a_dispatch_is_listed_once_however_it_is_named() {
    let run = Run::new("timing");
    for path in [run.path(), &run.raw, run.raw.parent().unwrap()] {
        assert_eq!(run.listed(path), run.folder);
    }
    let whole = report(run.path());
    let renamed = run.folder.with_file_name("before");
    fs::rename(&run.folder, &renamed).unwrap();
    remove(run.path(), is_wave_file);
    assert_eq!((run.listed(run.path()), waits(&report(run.path()))), (renamed.clone(), waits(&whole)));

    fs::rename(&run.raw, renamed.join("trace.att")).unwrap();
    remove(run.path(), |name| name.ends_with(".json") && name != "code.json");
    assert_eq!((run.listed(run.path()), waits(&report(run.path()))), (renamed, waits(&whole)));
}

#[test]
fn a_cut_raw_file_costs_only_its_waves() {
    let run = Run::new("timing");
    let cost = |report: Value| only_capture(&report)["summaries"][0]["cost"].clone();
    let whole = cost(report(run.path()));
    let bytes = fs::read(&run.raw).unwrap();
    write(&run.raw, &bytes[..bytes.len() - 40]);
    remove(run.path(), is_wave_file);
    assert!(run.problems().contains("Line costs are whole, but waits rest on"), "{}", run.problems());
    remove(run.path(), |name| name == "filenames.json");
    assert!(run.problems().contains("its .att files hold only"), "{}", run.problems());
    assert_eq!(cost(report(run.path())), whole);
}

#[test]
fn another_runs_raw_file_replaces_nothing() {
    let mut run = Run::new("timing");
    run.events.iter_mut().for_each(|(time, _)| *time += 4);
    run.write();
    remove(run.path(), is_wave_file);
    assert!(run.problems().contains("it is of another run"), "{}", run.problems());
}

#[test]
fn raw_files_that_cannot_be_used_say_why() {
    let run = Run::new("timing");
    remove(run.path(), |name| is_decoded(name) || name.ends_with(".out"));
    fs::remove_dir(&run.folder).unwrap();
    let refused = |words: &str| {
        let ran = wavelens(&[&"report", &run.path()]);
        assert!(ran.status == 2 && ran.stderr.contains(name(&run.raw)) && ran.stderr.contains(words), "{ran:?}");
    };
    refused("Copy the run's `*_code_object_id_2.out` file");
    write(&run.raw, writer::write(12, &[]));
    refused("No wave was decoded");
    write(&run.raw, (0x11_u64 | 5 << 7).to_le_bytes());
    refused("from gfx1250");
    write(&run.raw, "movl %eax, %ebx");
    refused("does not start as a raw thread trace");
    // Under another name, it is another program's.
    fs::rename(&run.raw, run.raw.with_file_name("start.att")).unwrap();
    assert!(run.problems().contains("No capture was found"), "{}", run.problems());
}
