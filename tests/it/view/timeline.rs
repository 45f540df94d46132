//! The wave timeline, by command and by request.

mod hardware;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use expect_test::expect;
use serde_json::{Value, json};
use wavelens::analysis::analyze;
use wavelens::analysis::lines::timing::Timing;
use wavelens::analysis::schedule::chart::{Charts, Grid};
use wavelens::analysis::window::Window;
use wavelens::trace::Job;

use crate::support::editor::{Editor, Project};
use crate::support::{fixture, load, wavelens, write};

/// A constructed gfx942 capture, built wave by wave. Nothing here ran on a GPU.
struct Waves {
    /// Instructions of four bytes, each with its line of `k.hip`.
    code: Vec<(String, usize)>,
    waves: Vec<Wave>,
}

struct Wave {
    se: u32,
    slot: usize,
    begin: i64,
    /// Each step's row and duration. One begins when the one before is done.
    steps: Vec<(usize, i64)>,
}

/// Its matrix instruction holds the pipe for 32 cycles.
const LOOP: [(&str, usize); 6] = [
    ("s_mov_b32 s0, 0", 1),
    ("global_load_dword v0, v1, s[2:3]", 3),
    ("s_waitcnt vmcnt(0)", 4),
    ("v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], a[0:15]", 5),
    ("s_cbranch_scc1 65532", 2),
    ("s_endpgm", 6),
];

/// A pass for each wait, which takes 12 cycles more than that.
fn looping(se: u32, slot: usize, begin: i64, waits: &[i64]) -> Wave {
    let passes = waits.iter().flat_map(|&wait| [(1, 4), (2, wait), (3, 4), (4, 4)]);
    Wave { se, slot, begin, steps: [(0, 4)].into_iter().chain(passes).chain([(5, 4)]).collect() }
}

impl Waves {
    fn of_loop(waves: Vec<Wave>) -> Self {
        Self { code: LOOP.map(|(text, line)| (text.to_owned(), line)).into(), waves }
    }

    /// Of the nine passes, the median one takes 100 cycles from 1,004, and the slowest is in another shader engine.
    fn ordinary() -> Self {
        let first = looping(0, 0, 1000, &[88, 48, 148]);
        Self::of_loop(vec![first, looping(0, 1, 1000, &[96, 68, 108]), looping(2, 0, 5000, &[28, 388, 38])])
    }

    fn write(&self, project: &Project) -> PathBuf {
        let folder = project.path("out/ui_output_agent_1_dispatch_1");
        let mut totals = vec![(0, 0); self.code.len()];
        let mut index: BTreeMap<u32, Value> = BTreeMap::new();
        for &Wave { se, slot, begin, ref steps } in &self.waves {
            let mut end = begin;
            let mut rows = Vec::new();
            for &(row, duration) in steps {
                rows.push(json!([end, 0, 0, duration, row + 1]));
                totals[row] = (totals[row].0 + 1, totals[row].1 + duration);
                end += duration;
            }
            let name = format!("se{se}_sm0_sl{slot}_wv0.json");
            let wave = json!({ "cu": 1, "begin": begin, "end": end, "instructions": rows });
            write(&folder.join(&name), json!({ "wave": wave }).to_string());
            index.entry(se).or_default()["0"][slot.to_string()]["0"] = json!([name, begin, end]);
        }
        let mut code = vec![json!(["; k", 0, 0, "", 1, 0x1000, 0, 0, 0, 0])];
        for (row, ((text, line), (hits, latency))) in self.code.iter().zip(totals).enumerate() {
            let place = format!("{}:{line}", project.path("k.hip").display());
            code.push(json!([text, 0, row + 1, place, 1, 0x1000 + 4 * row, hits, latency, 0, 0]));
        }
        let lines = self.code.iter().map(|(_, line)| *line).max().unwrap();
        write(&project.path("k.hip"), (1..=lines).map(|line| format!("step_{line}();\n")).collect::<String>());
        write(&folder.join("filenames.json"), json!({ "gfxip": 9, "wave_filenames": index }).to_string());
        write(&folder.join("code.json"), json!({ "code": code }).to_string());
        folder
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn int(value: &Value) -> i64 {
    value.as_i64().unwrap()
}

fn start(project: &Project) -> Editor {
    let mut editor = Editor::start(&project.root);
    editor.until_captures(1);
    editor
}

/// A row's spans as `state from-to`.
fn outline(row: &Value) -> Vec<String> {
    list(&row["spans"])
        .iter()
        .map(|it| format!("{} {}-{}", it["state"].as_str().unwrap(), it["from"], it["to"]))
        .collect()
}

#[test]
fn the_command_charts_a_typical_pass() {
    let project = Project::empty();
    Waves::ordinary().write(&project);
    let ran = wavelens(&[&"timeline", &project.root, &"--columns=60"]);
    expect![[r#"
        Timeline of k · SE 0, CU 1
        A typical pass of the loop at k.hip:2: 100 cycles. The slowest of 9 passes takes 400

                      ╷1,000    ╷1,020    ╷1,040    ╷1,060    ╷1,080    ╷1,100
                        ├── typical pass, 100 cycles, in SIMD 0 slot 0 ──┤
        SIMD 0 slot 0 SSGG--------------------------------------------MMSSGG------
        SIMD 0 slot 1 SSGG------------------------------------------------MMSSGG--
        SIMD 0 matrix                                                 ████████████  20%

        Wave time:  - load wait 83%  S scalar 7%  G global memory 7%  M matrix issue 3%
        A column is 2 cycles, and shows what took most of them.
        A matrix row is as high as its pipe is busy, and ends with its busy share of the window.

        Longest in this window
          96 cycles  from 1,008  SIMD 0 slot 1  load wait: s_waitcnt vmcnt(0) at 0x1008 (k.hip:4)
                                                  for global_load_dword v0, v1, s[2:3] at 0x1004 (k.hip:3), issued 100 cycles before the wait ended
           4 cycles  from 1,000  SIMD 0 slot 0  scalar: s_mov_b32 s0, 0 at 0x1000 (k.hip:1)
           4 cycles  from 1,004  SIMD 0 slot 0  global memory: global_load_dword v0, v1, s[2:3] at 0x1004 (k.hip:3)
           4 cycles  from 1,096  SIMD 0 slot 0  matrix issue: v_mfma_f32_32x32x8_f16 at 0x100c (k.hip:5)
           4 cycles  from 1,100  SIMD 0 slot 0  scalar: s_cbranch_scc1 65532 at 0x1010 (k.hip:2)

        This window: --se 0 --from 1000 --to 1120
    "#]].assert_eq(&ran.stdout);
}

#[test]
fn one_flag_goes_to_the_slowest_pass_wherever_it_ran() {
    let project = Project::empty();
    Waves::ordinary().write(&project);
    let text = wavelens(&[&"timeline", &project.root, &"--slowest"]).stdout;
    assert!(text.contains("slowest pass, 400 cycles"), "{text}");
    // The pass runs from 5,044 to 5,444, and the wave from 5,000 to 5,498.
    assert!(text.contains("--se 2 --from 5000 --to 5494"), "{text}");

    let text = wavelens(&[&"timeline", &project.root, &"--se=2"]).stdout;
    assert!(text.contains("The typical pass, 100 cycles, is in SE 0. The CU's 1 traced wave,"), "{text}");
}

#[test]
fn the_matrix_pipe_queues_the_instructions_of_both_waves() {
    let project = Project::empty();
    Waves::ordinary().write(&project);
    let answer =
        start(&project).request("wavelens/timeline", json!({ "se": 0, "from": 1000, "to": 1200, "columns": 200 }));
    let rows = list(&answer["rows"]);
    let labels: Vec<_> = rows.iter().map(|row| row["label"].as_str().unwrap()).collect();
    assert_eq!(labels, ["SIMD 0 slot 0", "SIMD 0 slot 1", "SIMD 0 matrix"]);
    // They are issued at 1,096, 1,104, 1,156 and 1,184.
    assert_eq!(outline(&rows[2]), ["matrix 1096-1128", "matrix 1128-1160", "matrix 1160-1192", "matrix 1192-1224"]);
    assert_eq!(rows[2]["busy"], 104.0 / 200.0);
}

#[test]
fn a_wait_names_its_load_even_from_before_the_window() {
    let project = Project::empty();
    Waves::ordinary().write(&project);
    let mut editor = start(&project);
    let params = json!({ "se": 2, "from": 5200, "to": 5300 });
    let answer = editor.request("wavelens/timeline", params.clone());
    assert_eq!(outline(&answer["rows"][0]), ["load-wait 5048-5436"]);
    assert_eq!(answer["rows"][0]["spans"][0]["waitsFor"]["issued"], 5044);
    let load_line = |answer: &Value| {
        let load = &answer["instructions"][int(&answer["rows"][0]["spans"][0]["waitsFor"]["instruction"]) as usize];
        assert_eq!(load["vaddr"], 0x1004);
        int(&answer["locations"][int(&load["location"]) as usize]["range"]["start"]["line"])
    };
    assert_eq!(load_line(&answer), 2);

    editor.open("k.hip");
    editor.replace("k.hip", (1, 0), (1, 0), "// One.\n// Two.\n");
    assert_eq!(load_line(&editor.request("wavelens/timeline", params)), 4);
}

#[test]
fn a_kernel_without_a_loop_opens_on_all_of_its_waves() {
    let ran = wavelens(&[&"timeline", &fixture("transpose/traces/timing"), &"--kernel=tiled"]);
    assert!(ran.stdout.contains("No loop was timed. The CU's 16 traced waves"), "{ran:?}");
    assert_eq!(ran.stdout.lines().filter(|line| line.starts_with("SIMD")).count(), 8);
}

#[test]
fn what_cannot_be_charted_names_the_remedy() {
    let project = Project::empty();
    let folder = Waves::ordinary().write(&project);
    let refuses = |flag: &str, remedy: &str| {
        let ran = wavelens(&[&"timeline", &project.root, &flag]);
        assert!(ran.status == 2 && ran.stdout.is_empty() && ran.stderr.contains(remedy), "{ran:?}");
    };
    refuses("--from=9000", "run from 1000 to 1328");
    refuses("--se=1", "one of: 0, 2");
    refuses("--kernel=other", "The kernels are: k.");
    for end in ["--to=1100", "--to=1050"] {
        let ran = wavelens(&[&"timeline", &project.root, &"--from=1100", &end]);
        assert!(ran.status == 2 && ran.stderr.contains("is empty. Its end must be later."), "{ran:?}");
    }

    write(&folder.join("se0_sm0_sl1_wv0.json"), "{\"wave\":");
    let ran = wavelens(&[&"timeline", &project.root, &"--se=0"]);
    assert!(ran.stdout.contains("1 wave file could not be used"), "{ran:?}");

    for name in ["filenames.json", "se0_sm0_sl0_wv0.json", "se0_sm0_sl1_wv0.json", "se2_sm0_sl0_wv0.json"] {
        fs::remove_file(folder.join(name)).unwrap();
    }
    refuses("--all", "needs wave files");
}

#[test]
fn a_pipe_whose_times_depend_on_the_gpu_is_left_out_until_that_is_named() {
    let project = Project::empty();
    let mut waves = Waves::ordinary();
    // This takes 32 cycles on gfx942, and 64 on gfx950.
    waves.code[3].0 = "v_mfma_f64_16x16x4_f64 a[0:7], v[0:1], v[2:3], a[0:7]".to_owned();
    waves.write(&project);
    let text = wavelens(&[&"timeline", &project.root]).stdout;
    assert!(text.contains("Give it with --target") && !text.contains("SIMD 0 matrix"), "{text}");
    // The first is issued at 1,096 and the next at 1,104, so the pipe is busy for the last 24 of these 120 cycles.
    let text = wavelens(&[&"timeline", &project.root, &"--target=gfx950"]).stdout;
    assert!(text.lines().any(|line| line.starts_with("SIMD 0 matrix") && line.ends_with(" 20%")), "{text}");
}

#[test]
fn any_window_gets_an_answer() {
    let project = Project::empty();
    let folder = Waves::ordinary().write(&project);
    let mut editor = start(&project);
    let times = [i64::MIN, -1, 1003, 1004, 1104, 1327, 1 << 60, i64::MAX];
    for (from, to) in times.into_iter().flat_map(|from| times.map(|to| (from, to))) {
        for columns in [0, 1, 77, u32::MAX] {
            let answer = editor.request("wavelens/timeline", json!({ "from": from, "to": to, "columns": columns }));
            assert_eq!(answer["rows"].is_array(), from < to && from < 1328 && to > 1000, "{from} {to}: {answer}");
        }
    }
    fs::remove_file(folder.join("se0_sm0_sl0_wv0.json")).unwrap();
    let answer = editor.request("wavelens/timeline", json!({}));
    assert!(answer["missing"].is_string() || !list(&answer["notes"]).is_empty(), "{answer}");
}

#[test]
fn only_the_waves_of_the_window_are_read() {
    let project = Project::empty();
    let folder = Waves::of_loop(vec![looping(0, 0, 0, &[100]), looping(0, 1, 9000, &[100])]).write(&project);
    // Without a server, which would notice the damage and load the capture again.
    let loaded = load(&folder, &mut Vec::new()).loaded;
    let waits = analyze(&loaded, &|_| None, &Job::default(), &|_| ()).waits;
    let timing = Timing::new(&loaded.trace.code, &loaded.line_costs, &loaded.line_costs.kernels[0], waits.as_ref());
    write(&folder.join("se0_sm0_sl0_wv0.json"), "x");
    let read = |from| {
        Charts::new(&loaded.trace, timing).read(0, Grid::new(Window { from, to: 10_000 }, 1000), &Job::default())
    };
    let simds = read(9000).unwrap();
    assert_eq!(Vec::from_iter(simds[0].slots.iter().map(|(_, strip)| strip.spans.len())), [0, 6]);
    assert!(read(0).err().unwrap().to_string().contains("se0_sm0_sl0_wv0.json"));
}

#[test]
fn an_answer_stays_under_four_megabytes_when_every_span_has_its_own_line() {
    const ROWS: usize = 5000;
    let mut project = Project::empty();
    project.root.extend(vec!["long".repeat(40); 5]);
    let mut code: Vec<_> = (1..ROWS).map(|line| ("v_add_f32 v0, v1, v2".to_owned(), line)).collect();
    code.push(("s_endpgm".to_owned(), ROWS));
    let wave = Wave { se: 0, slot: 0, begin: 0, steps: (0..ROWS).map(|row| (row, 4)).collect() };
    Waves { code, waves: vec![wave] }.write(&project);
    let answer = start(&project).request("wavelens/timeline", json!({ "columns": 100_000 }));
    assert!(list(&answer["locations"]).len() > 1000);
    assert!(answer.to_string().len() < 4_000_000);
}

#[test]
fn a_barrier_names_the_wave_that_came_last() {
    let code = ["v_mov_b32_e32 v0, 0", "s_barrier", "s_endpgm"].map(|text| (text.to_owned(), 1)).into();
    let wave = |se, slot, work, waiting| Wave { se, slot, begin: 0, steps: vec![(0, work), (1, waiting), (2, 4)] };
    // The second engine's wave waits for one that has no file.
    let waves = vec![wave(0, 0, 20, 284), wave(0, 1, 300, 4), wave(0, 2, 100, 204), wave(1, 0, 20, 284)];
    let project = Project::empty();
    Waves { code, waves }.write(&project);
    let mut editor = start(&project);
    let mut last_waves = |params: Value| -> Vec<Value> {
        let timeline = editor.request("wavelens/timeline", params);
        let spans = list(&timeline["rows"]).iter().flat_map(|row| list(&row["spans"]));
        spans.filter(|span| span["state"] == "barrier").map(|span| span["lastWave"].clone()).collect()
    };
    assert_eq!(last_waves(json!({ "se": 0 })), vec![json!({ "row": 1, "arrived": 300 }); 3]);
    assert_eq!(last_waves(json!({ "se": 1 })), [json!({ "row": null, "arrived": null })]);
    assert_eq!(last_waves(json!({ "se": 0, "from": 0, "to": 200 })), [Value::Null, Value::Null]);
}

#[test]
fn a_slowest_pass_that_is_a_waves_first_says_so() {
    let project = Project::empty();
    Waves::of_loop(vec![looping(0, 0, 0, &[388, 88, 88])]).write(&project);
    let slowest = start(&project).request("wavelens/timeline", json!({ "show": "slowest" }));
    assert_eq!(
        slowest["detail"],
        "The slowest pass of the loop at k.hip:2, a wave's first: 400 cycles. A typical one of 3 passes takes 100"
    );
    assert_eq!(slowest["passes"][1]["label"], "slowest pass, a wave's first, 400 cycles");
}

#[test]
fn each_kernel_of_a_capture_gets_the_chart_that_it_gets_alone() {
    let project = Project::empty();
    let code = ["v_add_f32 v0, v1, v2", "s_endpgm", "s_mov_b32 s0, 0", "s_endpgm"];
    let wave = |slot, row| Wave { se: 0, slot, begin: 0, steps: vec![(row, 16), (row + 1, 4)] };
    let code = code.into_iter().map(str::to_owned).zip(1..).collect();
    let folder = Waves { code, waves: vec![wave(0, 0), wave(1, 2)] }.write(&project);
    let edit = |name: &str, change: &dyn Fn(&mut Value)| {
        let mut document = serde_json::from_slice(&fs::read(folder.join(name)).unwrap()).unwrap();
        change(&mut document);
        write(&folder.join(name), document.to_string());
    };
    edit("code.json", &|it| {
        it["code"].as_array_mut().unwrap().insert(3, json!(["; q", 0, 9, "", 1, 0x1008, 0, 0, 0, 0]))
    });
    edit("filenames.json", &|it| {
        for slot in ["0", "1"] {
            it["wave_filenames"]["0"]["0"][slot]["0"][1] = json!(-20);
        }
    });
    let chart =
        |kernel: &str| wavelens(&[&"timeline", &project.root, &"--all", &"--columns=20", &"--kernel", &kernel]).stdout;
    let both = wavelens(&[&"timeline", &project.root, &"--all", &"--columns=20"]).stdout;
    assert_eq!(both, format!("{}\n{}", chart("k"), chart("q")));
    // Both waves start for 20 cycles, work for 16 and end for 4.
    assert_eq!(both.matches("slot 0 <<<<<<<<<<VVVVVVVV>>\nSIMD 0 slot 1 <<<<<<<<<<SSSSSSSS>>\n").count(), 2, "{both}");
}
