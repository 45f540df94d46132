//! Raw traces from hardware, against what AMD's decoder made of them. For RDNA, the other decoder is tinygrad's.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::json;
use tempfile::TempDir;
use wavelens::trace::Trace;
use wavelens::workspace::batch;
use wavelens::workspace::settings::Settings;
use wavelens::workspace::state::SearchRoots;

use super::*;
use crate::support::{copy, load, read_json, report, shared, write};

/// The runs that have raw files, each with its decoded folder.
fn runs(group: &str) -> Vec<(PathBuf, PathBuf)> {
    let raw = all_files(&shared(group)).into_iter().filter(|path| name(path).ends_with(".att"));
    let decoded = |file: PathBuf| {
        let beside = file.ancestors().skip(1).take(2).flat_map(files_in);
        let folder = beside.into_iter().find(|path| name(path).starts_with("ui_output")).unwrap();
        (folder.parent().unwrap().to_owned(), folder)
    };
    let runs: BTreeSet<_> = raw.map(decoded).collect();
    assert!(runs.len() >= 7);
    runs.into_iter().collect()
}

fn decode_run(run: &Path, folder: &Path) -> (Trace, Decoded) {
    let trace = load(folder, &mut Vec::new()).loaded.trace.clone();
    let engine = |path: &Path| name(path).strip_suffix(".att")?.rsplit('_').nth(1)?.parse().ok();
    let mut files: Vec<(u32, PathBuf)> =
        all_files(run).into_iter().filter_map(|path| Some((engine(&path)?, path))).collect();
    files.sort();
    let (decoded, problems) = decode(&trace.code, |decoder, problems| decoder.files(&files, problems));
    assert_eq!(problems, [], "{}", run.display());
    (trace, decoded)
}

/// Each wave's slot and span, and each of its records' row id, type and issue time.
type Waves = Vec<([i64; 6], Vec<[i64; 3]>)>;

fn their_waves(folder: &Path) -> Waves {
    let read = |path: PathBuf| {
        let wave = read_json(&path)["wave"].take();
        let se = name(&path)[2..].split('_').next().unwrap().parse().unwrap();
        let [cu, simd, slot, begin, end] =
            ["cu", "simd", "slot", "begin", "end"].map(|key| wave[key].as_i64().unwrap());
        let rows: Vec<[i64; 5]> = serde_json::from_value(wave["instructions"].clone()).unwrap();
        (
            [se, simd, slot, begin, end, cu],
            rows.iter().map(|&[time, kind, stall, _, id]| [id, kind, time + stall]).collect(),
        )
    };
    let mut waves: Waves = files_in(folder).into_iter().filter(|path| is_wave_file(name(path))).map(read).collect();
    waves.sort();
    waves
}

fn our_waves(code: &Code, decoded: &Decoded) -> Waves {
    let mut waves = Vec::new();
    for wave in &decoded.waves {
        let slot = wave.slot;
        let records = decoded.records(wave).unwrap().into_iter();
        waves.push((
            [slot.se.into(), slot.simd.into(), slot.slot.into(), wave.begin, wave.end, slot.cu.into()],
            records.map(|(row, it)| [code.rows[row as usize].id.into(), it.kind as i64, it.time + it.stall]).collect(),
        ));
    }
    waves
}

fn assert_same(ours: &Waves, theirs: &Waves, run: &Path) {
    let spans = |waves: &Waves| waves.iter().map(|wave| wave.0).collect::<Vec<_>>();
    assert_eq!(spans(ours), spans(theirs), "{}", run.display());
    for ((span, ours), (_, theirs)) in ours.iter().zip(theirs) {
        let differing = ours.iter().zip(theirs).enumerate().find(|(_, (a, b))| a != b);
        assert_eq!((differing, ours.len()), (None, theirs.len()), "{} {span:?}", run.display());
    }
}

fn assert_near(ours: u64, theirs: u64, run: &Path) {
    assert!(ours.abs_diff(theirs) * 10_000 <= theirs, "{ours} for {theirs} in {}", run.display());
}

#[test]
#[ignore = "needs the hardware captures"]
fn cdna_records_and_totals_are_amds() {
    for (run, folder) in runs("real") {
        let (Trace { code, .. }, decoded) = decode_run(&run, &folder);
        assert_same(&our_waves(&code, &decoded), &their_waves(&folder), &run);
        let rows = || 0..code.rows.len();
        assert!(rows().all(|row| decoded.totals(row).hits == code.totals(row).hits), "{}", run.display());
        // The older layout has no idle time.
        let cost = |row| if code.has_idle { decoded.totals(row).cost().0 } else { decoded.totals(row).latency.0 };
        assert_near(rows().map(cost).sum(), code.total_cost().0, &run);
        let misplaced: u64 = rows().map(|row| cost(row).abs_diff(code.cost(row).0)).sum();
        assert_near(code.total_cost().0 + misplaced / 2, code.total_cost().0, &run);
    }
}

#[test]
#[ignore = "needs the hardware captures"]
fn cdna_launches_counters_and_clocks_are_amds() {
    let (mut samples, mut clocks) = (0, 0);
    for (run, folder) in runs("real") {
        let (trace, decoded) = decode_run(&run, &folder);
        let theirs = trace.streams.launches(&trace, &mut Vec::new()).launch_log;
        // The older layout rounds times down to 8 cycles.
        let unit = if trace.code.has_idle { 1 } else { 8 };
        let [ours, theirs] = [&decoded.launch_log, &theirs].map(|log| {
            log.launches
                .iter()
                .map(|it| (it.slot, it.begin / unit, it.end.map(|end| end / unit)))
                .collect::<BTreeSet<_>>()
        });
        assert!(!ours.is_empty() && ours == theirs, "{}", run.display());
        let symbols: Vec<&String> = decoded.launch_log.kernels.values().collect();
        assert_eq!(symbols, [&trace.code.functions[0].symbol]);

        for se in trace.streams.counter_engines().into_iter().chain(decoded.counter_engines()) {
            let (mut ours, mut theirs) = (Vec::new(), Vec::new());
            decoded.read_counters(se, &Job::default(), &mut |sample| ours.push(sample)).unwrap();
            trace.streams.read_counters(se, &Job::default(), &mut |sample| theirs.push(sample)).unwrap();
            assert_eq!(ours, theirs, "{}", run.display());
            samples += ours.len();
        }
        if folder.join("realtime.json").exists() {
            let theirs = read_json(&folder.join("realtime.json"));
            assert_eq!(
                json!([decoded.clocks[&0], decoded.hertz]),
                json!([theirs["SE0"], theirs["metadata"]["frequency"]])
            );
            clocks += 1;
        }
    }
    assert!(samples > 600 && clocks >= 2, "{samples} {clocks}");
}

#[test]
#[ignore = "needs the hardware captures"]
fn rdna_waves_end_on_their_last_instruction_at_the_given_times() {
    for (run, folder) in runs("rdna") {
        let (Trace { code, .. }, decoded) = decode_run(&run, &folder);
        for wave in &decoded.waves {
            let (last, _) = decoded.records(wave).unwrap().pop().unwrap();
            assert_eq!((code.rows[last as usize].instruction.text(), &wave.stop), ("s_endpgm", &None));
        }
        // The types in these wave files are not AMD's.
        let [mut ours, mut theirs] = [our_waves(&code, &decoded), their_waves(&folder)];
        ours.iter_mut().chain(&mut theirs).flat_map(|wave| &mut wave.1).for_each(|record| record[1] = 0);
        // `s_endpgm` sends no token, and so has no issue time. The wave's end is compared.
        ours.iter_mut().chain(&mut theirs).for_each(|wave| wave.1.last_mut().unwrap()[2] = 0);
        assert_same(&ours, &theirs, &run);
    }
}

#[test]
#[ignore = "needs the hardware captures"]
fn a_capture_without_its_wave_files_reports_what_the_whole_one_does() {
    for set in ["counters", "asm-no-source", "triton-tiles/bn128"] {
        let run = TempDir::new().unwrap();
        copy(&shared("real").join(set), run.path());
        let whole = report(run.path());
        for is_gone in [is_wave_file, |name: &str| name.ends_with(".json") && name != "code.json"] {
            remove(run.path(), is_gone);
            let found = report(run.path());
            assert_eq!(found["problems"], json!([]), "{set}");
            let [found, whole] = [&found, &whole].map(only_capture);
            for key in ["derived_accesses", "loops"] {
                assert_eq!(found[key], whole[key], "{key} of {set}");
            }
            for key in ["cost", "waves", "launch"] {
                assert_eq!(found["summaries"][0].get(key).unwrap(), &whole["summaries"][0][key], "{key} of {set}");
            }
            // The older `occupancy.json` rounds times down to 8 cycles.
            let [ours, theirs] = [found, whole].map(|capture| capture["summaries"][0]["duration"].as_i64().unwrap());
            assert!((ours - theirs).abs() < 8, "{set}");
            let caused = |capture: &Value| -> Vec<Value> {
                capture["lines"].as_array().unwrap().iter().map(|line| line["caused"].clone()).collect()
            };
            assert_eq!(caused(found), caused(whole), "{set}");
        }
    }
}

/// A code object with the rows' instructions at the rows' addresses, and with their lines. It states no size.
fn assemble(code: &Code, target: &str, object: &Path) {
    let [function] = &code.functions[..] else { panic!() };
    let mut text = format!(".text\n.globl {0}\n.type {0},@function\n.file 1 \"k.py\"\n{0}:\n", function.symbol);
    for row in &code.rows {
        let line = row.chain.innermost().map_or(0, |place| place.line.get());
        text += &format!(".loc 1 {line}\n{}\n", row.instruction);
    }
    // A line table counts only if a compilation unit names it.
    text += &format!(
        ".Lend:\n.section .debug_abbrev\n.byte 1, 0x11, 0, 0x10, 0x17, 0x11, 1, 0x12, 1, 0, 0, 0\n\
         .section .debug_info\n.long 28\n.short 4\n.long 0\n.byte 8, 1\n.long 0\n.quad {}, .Lend\n",
        function.symbol
    );
    let (source, unlinked) = (object.with_extension("txt"), object.with_extension("tmp"));
    write(&source, text);
    let run = |command: &mut Command| assert!(command.status().unwrap().success(), "{command:?}");
    let options = ["-triple=amdgcn-amd-amdhsa", "-filetype=obj", &format!("-mcpu={target}"), "-o"];
    run(Command::new("llvm-mc-22").args(options).args([&unlinked, &source]));
    let start = format!("--section-start=.text={:#x}", function.vaddr.0);
    run(Command::new("ld.lld-22").args(["-shared", &start, "-o"]).args([object, &unlinked]));
}

/// Each wave's addresses and issue times.
fn steps(trace: &Trace) -> Vec<Vec<(u64, i64)>> {
    let read = |wave: &wavelens::trace::WaveInfo| {
        let mut reader = trace.streams.open_wave(wave.id, &Job::default()).unwrap();
        let (mut all, mut steps) = (Vec::new(), Vec::new());
        while reader.next_batch(&mut steps).unwrap() {
            all.extend(steps.iter().map(|step| (trace.code.rows[step.row].vaddr.0, step.issued)));
        }
        if trace.code.generation != wavelens::gpu::Generation::Gfx9 {
            all.last_mut().unwrap().1 = 0;
        }
        all
    };
    trace.waves.iter().map(read).collect()
}

#[test]
#[ignore = "needs the hardware captures and LLVM 22"]
fn a_code_object_serves_in_place_of_all_decoded_files() {
    for (run, folder) in [runs("real"), runs("rdna")].concat() {
        let theirs = &load(&folder, &mut Vec::new()).loaded.trace;
        let copied = TempDir::new().unwrap();
        let raw: Vec<PathBuf> = all_files(&run).into_iter().filter(|path| name(path).ends_with(".att")).collect();
        raw.iter().for_each(|path| copy(path, &copied.path().join(name(path))));
        let target = match name(&run) {
            "asm-no-source" | "dword-loads" => "gfx942",
            set => set.split('-').next().filter(|start| start.starts_with("gfx")).unwrap_or("gfx950"),
        };
        let (prefix, id) = (name(&raw[0]).split('_').next().unwrap(), theirs.code.rows[0].codeobj);
        assemble(&theirs.code, target, &copied.path().join(format!("{prefix}_{target}_code_object_id_{id}.out")));

        let search = SearchRoots { roots: vec![copied.path().into()], ..SearchRoots::default() };
        let state = batch::survey(search, Settings::default());
        let ours = &state.entries()[0].loaded.as_ref().unwrap().trace;
        assert_eq!((state.problems(), ours.code.target.as_ref().unwrap().name()), (vec![], target));
        assert_eq!(ours.waves.len(), theirs.waves.len());
        for (ours, theirs) in steps(ours).iter().zip(steps(theirs)) {
            let differing = ours.iter().zip(&theirs).find(|(a, b)| a != b);
            assert_eq!((differing, ours.len()), (None, theirs.len()), "{}", run.display());
        }
        let rows = |code: &Code| -> Vec<_> {
            let line = |row: usize| code.rows[row].chain.innermost().map(|place| place.line);
            let ran = (0..code.rows.len()).filter(|&row| code.ran(row));
            ran.map(|row| (code.rows[row].vaddr, code.totals(row).hits, line(row))).collect()
        };
        assert!(rows(&ours.code) == rows(&theirs.code), "{}", run.display());
        if target.starts_with("gfx9") {
            let latency = (0..ours.code.rows.len()).map(|row| ours.code.totals(row).latency.0).sum();
            assert_near(
                if theirs.code.has_idle { ours.code.total_cost().0 } else { latency },
                theirs.code.total_cost().0,
                &run,
            );
        }
    }
}
