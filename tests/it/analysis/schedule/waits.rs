//! Waits charged to their loads, against the links that rocprofv3 stored.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use crate::support::{capture, capture_in, copy, edit_json, files_in, fixture, read_json, report, shared, wavelens};
use serde_json::{Value, json};
use wavelens::analysis::lines::costs::LoadedTrace;
use wavelens::analysis::schedule::waitcnt_replay::WaitcntReplay;
use wavelens::analysis::schedule::wave_pass::Waits;
use wavelens::gpu::Cycles;
use wavelens::trace::Job;

/// Gives the number of waves.
fn check_links(path: &Path) -> usize {
    let input = crate::support::load(path, &mut Vec::new());
    let LoadedTrace { trace, line_costs: costs } = &*input.loaded;
    let code = &trace.code;
    let job = Job::default();
    let open = |id| trace.streams.open_wave(id, &job);
    let index = read_json(&path.join("filenames.json"));
    for wave in &trace.waves {
        let of_slot = &index["wave_filenames"][wave.se.to_string()][wave.simd.to_string()][wave.slot.to_string()];
        let listed = of_slot.as_object().unwrap().values().find(|listed| listed[1] == wave.span.unwrap().0).unwrap();
        let file = path.join(listed[0].as_str().unwrap());
        let mut stored = BTreeSet::new();
        for entry in read_json(&file)["wave"]["waitcnt"].as_array().unwrap() {
            stored.extend(
                entry[1]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|source| (entry[0].as_u64().unwrap(), source[0].as_u64().unwrap())),
            );
        }
        let mut reader = open(wave.id).unwrap();
        let mut replay = WaitcntReplay::new(code);
        let mut steps = Vec::new();
        let mut replayed = BTreeSet::new();
        let id = |row: usize| u64::from(code.rows[row].id);
        while reader.next_batch(&mut steps).unwrap() {
            for step in steps.iter() {
                replayed.extend(replay.step(step).iter().map(|source| (id(step.row), id(source.row))));
            }
        }
        assert!(!stored.is_empty());
        assert_eq!(replayed, stored, "{}", file.display());
    }
    let (waits, problems) = Waits::fold(code, costs, &trace.waves, &open);
    let charged: Cycles = waits.rows.iter().map(|row| row.caused()).sum();
    let waiting: Cycles = (0..code.rows.len())
        .filter(|&row| code.rows[row].instruction.text().starts_with("s_wait"))
        .map(|row| code.cost(row))
        .sum();
    assert_eq!((charged + waits.uncharged, problems), (waiting, Vec::new()), "{}", path.display());
    assert!(waits.rows.iter().enumerate().all(|(row, found)| found.hidden <= code.cost(row)));
    trace.waves.len()
}

#[test]
#[ignore = "needs the hardware captures"]
fn the_replay_gives_the_stored_links_of_every_hardware_wave() {
    for (name, waves) in
        [("triton-gemm", 48), ("flydsl-hgemm", 8), ("flydsl-attention", 8), ("asm-no-source", 4), ("counters", 16)]
    {
        let folder = files_in(&shared("real").join(name)).into_iter().find(|path| path.join("code.json").exists());
        assert_eq!(check_links(&folder.unwrap()), waves);
    }
}

#[test]
fn the_replay_gives_the_stored_links_on_gfx12() {
    assert!(["markers", "packed"].into_iter().all(|run| check_links(&capture("reduce", run, 1)) > 0));
}

fn caused(capture: &Value, file: &str, line: u64) -> Value {
    let is_it = |found: &&Value| found["file"].as_str().unwrap().ends_with(file) && found["line"] == line;
    capture["lines"].as_array().unwrap().iter().find(is_it).unwrap()["caused"].clone()
}

#[test]
fn waits_go_to_their_loads_even_when_no_link_is_stored() {
    let run = tempfile::tempdir().unwrap();
    copy(&fixture("transpose/traces/timing"), run.path());
    let tiled = capture_in(run.path(), 2);
    for wave in files_in(&tiled).iter().filter(|path| path.to_string_lossy().contains("_wv")) {
        edit_json(wave, |wave| wave["wave"]["waitcnt"] = json!([]));
    }
    let code = read_json(&tiled.join("code.json"));
    let waiting = |place: &str, counter: &str| {
        let rows = code["code"].as_array().unwrap().iter();
        let waits = rows.filter(|row| {
            row[0].as_str().unwrap().starts_with(&format!("s_waitcnt {counter}"))
                && row[3].as_str().unwrap().contains(place)
        });
        waits.map(|row| row[7].as_u64().unwrap() + row[9].as_u64().unwrap()).sum::<u64>()
    };
    let found = &report(&tiled)["captures"][0];
    assert!(waiting("transpose.hip:40", "lgkmcnt") > 0);
    assert!(waiting("matrix.h:26", "vmcnt") > 0);
    assert_eq!(caused(found, "transpose.hip", 39), waiting("transpose.hip:40", "lgkmcnt"));
    assert_eq!(caused(found, "matrix.h", 25), waiting("matrix.h:26", "vmcnt"));
}

#[test]
fn missing_wave_files_leave_line_costs_whole_and_the_rest_says_how_many_it_rests_on() {
    let run = tempfile::tempdir().unwrap();
    copy(&fixture("transpose/traces/timing"), run.path());
    let tiled = capture_in(run.path(), 2);
    let whole = crate::analysis::line_costs::lines(&report(&tiled)["captures"][0]);
    let waves: Vec<_> = files_in(&tiled).into_iter().filter(|path| path.to_string_lossy().contains("_wv")).collect();
    for wave in waves[..5].iter() {
        fs::remove_file(wave).unwrap();
    }
    assert!(wavelens(&[&"report", &tiled]).stdout.contains("11 of 16 waves"));
    for wave in waves[5..].iter() {
        fs::remove_file(wave).unwrap();
    }
    let found = &report(&tiled)["captures"][0];
    assert_eq!((crate::analysis::line_costs::lines(found), caused(found, "transpose.hip", 39)), (whole, Value::Null));
}

#[test]
fn scratch_traffic_is_a_spill_only_when_the_metadata_counts_spills() {
    let run = tempfile::tempdir().unwrap();
    copy(&fixture("transpose/traces/timing"), run.path());
    let naive = capture_in(run.path(), 1);
    let code = fs::read_to_string(naive.join("code.json")).unwrap();
    fs::write(naive.join("code.json"), code.replace("global_store_dword", "scratch_store_dword")).unwrap();
    let ran = wavelens(&[&"annotate", &naive]);
    assert!(ran.stdout.contains("70% 5.2k cyc · scratch access"), "{ran:?}");
    assert!(!ran.stdout.contains("spill"), "{ran:?}");

    let object = run.path().join("node7/41207_gfx942_code_object_id_2.out");
    let mut bytes = fs::read(&object).unwrap();
    let key = b".vgpr_spill_count";
    // In MessagePack, a small count is the one byte after its key.
    for at in memchr::memmem::find_iter(&bytes.clone(), key) {
        bytes[at + key.len()] = 9;
    }
    fs::write(object, bytes).unwrap();
    let findings = report(&naive)["findings"].clone();
    assert_eq!(findings.as_array().unwrap().len(), 1);
    assert_eq!((&findings[0]["code"], &findings[0]["line"]), (&json!("register-spill"), &json!(16)));
    assert!(findings[0]["message"].as_str().unwrap().contains("9 VGPRs"));
}

#[test]
fn the_waves_end_raises_no_hot_line() {
    // A third of the padded kernel's cost is on its closing brace, line 47.
    let ran = wavelens(&[&"annotate", &capture("transpose-padded", "timing", 2), &"transpose.hip"]);
    assert!(ran.stdout.contains("33% 707 cyc · wave end"), "{ran:?}");
    assert!(!ran.stdout.contains("hot-line"), "{ran:?}");
}
