//! The instruction listing, as text, as JSON and through the protocol.

use expect_test::expect;
use serde_json::{Value, json};

use crate::support::editor::{Editor, Project};
use crate::support::{capture, read_json, shared, wavelens, write};

/// A constructed capture of one kernel, from lines of `INSTRUCTION | HITS LATENCY STALL IDLE`, four bytes each.
/// With only two counts it has the layout of 8 columns.
pub fn sketched(listing: &str) -> Project {
    let mut code = Vec::new();
    for (index, line) in listing.trim().lines().enumerate() {
        let (text, counts) = line.split_once('|').unwrap();
        let counts: Vec<u64> = counts.split_whitespace().map(|count| count.parse().unwrap()).collect();
        let row = |text: &str, id: usize, counts: &[u64]| {
            let head = [json!(text), json!(0), json!(id), json!(""), json!(1), json!(0x100 + 4 * index)];
            Value::from_iter(head.into_iter().chain(counts.iter().map(|&count| json!(count))))
        };
        if index == 0 {
            code.push(row("; k", 0, &vec![0; counts.len()]));
        }
        code.push(row(text.trim(), index + 1, &counts));
    }
    let project = Project::empty();
    write(
        &project.path("ui_output_agent_1_dispatch_1/code.json"),
        json!({ "version": "3.0.0", "code": code }).to_string(),
    );
    project
}

const SKIPPING: &str = "
    s_cbranch_scc1 5       | 2 8 0 0
    v_mov_b32_e32 v0, 0    | 0 0 0 0
    v_mov_b32_e32 v1, 0    | 0 0 0 0
    v_mov_b32_e32 v2, 0    | 0 0 0 0
    v_mov_b32_e32 v3, 0    | 0 0 0 0
    v_mov_b32_e32 v4, 0    | 0 0 0 0
    s_barrier              | 4 1900 1800 20
    v_mov_b32_e32 v5, 0    | 2 8 0 0
    s_delay_alu 1          | 0 0 0 0
    s_cbranch_scc0 1       | 2 8 0 0
    s_waitcnt vmcnt(0)     | 0 0 0 0
    s_endpgm               | 2 56 0 0";

/// All but the kernel's headline, and without the margin, which a snapshot cannot hold.
fn printed(project: &Project, flags: &[&str]) -> String {
    let output = crate::support::command().arg("instructions").arg(&project.root).args(flags).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    text.split_inclusive('\n').skip(1).map(|line| line.strip_prefix("  ").unwrap()).collect()
}

#[test]
fn branches_get_labels_and_zero_is_told_from_unrecorded() {
    expect![[r#"
          Hottest: 0x118 96%, 0x12c 3%.
          Stall and idle are parts of cyc/wave. "each" is cycles per execution. · is unrecorded.
          address share cyc/wave each stall idle hits  instruction
            0x100              4    4     0    0    2  s_cbranch_scc1 L_118
            0x104                                      ⋯ 5 instructions that no traced wave ran
          L_118:
            0x118   96%      960  960   900   10    4  s_barrier
            0x11c              4    4     0    0    2  v_mov_b32_e32 v5, 0
            0x120              ·    ·     ·    ·    ·  s_delay_alu 1
            0x124              4    4     0    0    2  s_cbranch_scc0 L_12c
            0x128              0          0    0    0  s_waitcnt vmcnt(0)
          L_12c:
            0x12c    3%       28   28     0    0    2  s_endpgm
    "#]]
    .assert_eq(&printed(&sketched(SKIPPING), &[]));
    assert_eq!(printed(&sketched(SKIPPING), &["--all"]).matches("v_mov_b32").count(), 6);
}

#[test]
fn a_figure_that_the_capture_lacks_has_no_column_and_is_null() {
    let project = sketched("v_mov_b32_e32 v0, 0 | 2 8\n s_endpgm | 2 24");
    expect![[r#"
          Hottest: 0x104 75%, 0x100 25%.
          "each" is cycles per execution. This capture does not record stall or idle.
          address share cyc/wave each hits  instruction
            0x100   25%        4    4    2  v_mov_b32_e32 v0, 0
            0x104   75%       12   12    2  s_endpgm
    "#]]
    .assert_eq(&printed(&project, &[]));
    let first = &wavelens(&[&"instructions", &project.root, &"--json"]).json()["kernels"][0]["instructions"][0];
    assert_eq!(
        [&first["cost"], &first["stall"], &first["idle"], &first["caused"]],
        [&json!(8), &Value::Null, &Value::Null, &Value::Null]
    );
}

#[test]
fn the_json_repeats_every_row_of_the_capture() {
    let folder = capture("transpose", "timing", 2);
    let listed = wavelens(&[&"instructions", &folder.parent().unwrap(), &"--kernel", &"tiled", &"--json"]).json();
    assert_eq!(listed["kernels"].as_array().unwrap().len(), 1);
    let listed = listed["kernels"][0]["instructions"].as_array().unwrap();
    let code = read_json(&folder.join("code.json"));
    let rows = code["code"].as_array().unwrap().iter().filter(|row| row[6] != 0);
    let expected: Vec<Value> = rows
        .map(|row| json!([row[0], row[5], row[6], row[7].as_u64().unwrap() + row[9].as_u64().unwrap(), row[8], row[9]]))
        .collect();
    let keys = ["instruction", "vaddr", "hits", "cost", "stall", "idle"];
    let found: Vec<Value> = listed.iter().map(|row| keys.iter().map(|key| row[key].clone()).collect()).collect();
    assert_eq!(found, expected);

    let sum = |key: &str| -> u64 {
        listed.iter().flat_map(|row| row[key].as_array().unwrap()).map(|link| link["cycles"].as_u64().unwrap()).sum()
    };
    assert!(sum("waits_for") > 0);
    assert_eq!(sum("waits_for"), sum("waited_at"));
}

fn opened(editor: &mut Editor, aim: Value) -> (Vec<Value>, Value, Value) {
    let listing = editor.request("wavelens/instructions", aim);
    let rows = listing["rows"].as_array().unwrap().clone();
    let focus = rows[listing["focus"].as_u64().unwrap() as usize].clone();
    (rows, focus, listing["hot"].clone())
}

#[test]
fn a_branch_leads_to_its_target_and_a_fold_opens() {
    let project = sketched(SKIPPING);
    let mut editor = Editor::start(&project.root);
    editor.until_captures(1);
    let (rows, focus, hot) = opened(&mut editor, json!({}));
    assert_eq!((&focus["instruction"], &hot), (&json!("s_barrier"), &json!([6, 11])));
    assert_eq!(rows.iter().find(|row| row["index"] == 0).unwrap()["target"], 6);
    let fold = rows.iter().find(|row| row["text"].as_str().unwrap().contains("⋯ 5 instructions")).unwrap();
    let (rows, focus, _) = opened(&mut editor, json!({ "index": fold["target"] }));
    assert_eq!(focus["vaddr"], 0x104);
    assert_eq!(rows.iter().filter(|row| !row["index"].is_null()).count(), 12);
}

#[test]
fn a_long_kernel_comes_in_parts_that_lead_to_each_other() {
    let plain = |count: usize| "v_mov_b32_e32 v0, 0 | 1 4 0 0\n".repeat(count);
    let project = sketched(&format!("{}s_sleep 9 | 1 9000 0 0\n{}s_endpgm | 1 4000 0 0", plain(6000), plain(5999)));
    let mut editor = Editor::start(&project.root);
    editor.until_captures(1);
    let (rows, focus, hot) = opened(&mut editor, json!({}));
    assert_eq!((&focus["index"], hot), (&json!(6000), json!([6000, 12_000])));
    assert_eq!(rows.iter().filter(|row| !row["index"].is_null()).count(), 5000);
    assert_eq!((&rows[3]["text"], &rows[3]["target"]), (&json!("⋯ 3,500 earlier instructions"), &json!(3499)));
    let last = rows.last().unwrap();
    assert_eq!((&last["text"], &last["target"]), (&json!("⋯ 3,501 later instructions"), &json!(8500)));
    let (rows, focus, _) = opened(&mut editor, json!({ "index": 12_000 }));
    assert_eq!((&focus["instruction"], rows.last()), (&json!("s_endpgm"), Some(&focus)));
}

#[test]
#[ignore = "needs the hardware captures"]
fn a_kernel_that_exits_early_fits_on_a_screen() {
    let folder = shared("real/flydsl-idle-waves");
    let text = wavelens(&[&"instructions", &folder]).stdout;
    // 17 of its 4,948 instructions ran.
    assert!(text.contains("⋯ 4,931 instructions that no traced wave ran"), "{text}");
    assert_eq!(text.lines().filter(|row| row.trim_start().starts_with("0x")).count(), 18);
}

#[test]
fn a_loop_is_marked_from_its_hits_alone() {
    // Two waves take the outer loop 3 times each, and the inner one 4 times in each pass.
    let project = sketched(
        "s_mov_b32 s0, 0     | 2 8
         s_mov_b32 s1, 0     | 6 24
         s_sleep 1           | 24 1704
         s_cbranch_scc1 65534 | 24 96
         s_cbranch_scc0 65532 | 6 24
         s_endpgm            | 2 144",
    );
    expect![[r#"
          Hottest: 0x108 85%, 0x114 7%, 0x10c 5%, 0x104 1%, 0x110 1%.
          "each" is cycles per execution. This capture does not record stall or idle. │ marks a loop.
          address share cyc/wave each hits    instruction
            0x100              4    4    2    s_mov_b32 s0, 0
          L_104:  ; loop · 92% · 3 passes of 308 cyc
            0x104    1%       12    4    6 │  s_mov_b32 s1, 0
          L_108:  ; loop · 90% · 4 passes of 75 cyc
            0x108   85%      852   71   24 ││ s_sleep 1
            0x10c    5%       48    4   24 ││ s_cbranch_scc1 L_108
            0x110    1%       12    4    6 │  s_cbranch_scc0 L_104
            0x114    7%       72   72    2    s_endpgm
    "#]]
    .assert_eq(&printed(&project, &[]));
    let kernel = &wavelens(&[&"instructions", &project.root, &"--json"]).json()["kernels"][0];
    let loops: Vec<&Value> = kernel["instructions"].as_array().unwrap().iter().map(|row| &row["loop"]).collect();
    assert_eq!(json!(loops), json!([null, 0x104, 0x108, 0x108, 0x104, null]));
    assert_eq!((&kernel["loops"][0]["passes"], &kernel["loops"][1]["passes"]), (&json!(6), &json!(24)));
}

/// The figures are those of an independent script over the same wave files.
#[test]
#[ignore = "needs the hardware captures"]
fn the_listing_explains_a_tuned_kernel_that_has_no_lines() {
    let folder = shared("real/kittens-gemm");
    let text = wavelens(&[&"instructions", &folder]).stdout;
    let row = |start: &str| text.lines().find(|row| row.trim_start().starts_with(start)).unwrap();
    assert!(row("L_245c:").ends_with("loop · 96% · 128 passes of 2,753 cyc · matrix pipe 74%"), "{}", row("L_245c:"));
    assert_eq!(text.lines().filter(|row| row.contains(" │ ") && row.contains("0x")).count(), 177);
    assert!(row("0x2760").contains("4% waiting for it at barrier"), "{}", row("0x2760"));
    assert!(row("0x2650").contains("ends a matrix gap of 19%"), "{}", row("0x2650"));
    assert!(row("0x2540").contains("late 44% of the time"), "{}", row("0x2540"));

    let listed = wavelens(&[&"instructions", &folder, &"--kernel", &"micro_tk", &"--json"]).json();
    let rows = listed["kernels"][0]["instructions"].as_array().unwrap();
    let at = |vaddr: u64| rows.iter().find(|row| row["vaddr"] == vaddr).unwrap();
    let ends = |key: &str| -> u64 {
        rows.iter().flat_map(|row| row[key].as_array().unwrap()).map(|end| end["cycles"].as_u64().unwrap()).sum()
    };
    let delays: u64 = rows.iter().map(|row| row["delays"].as_u64().unwrap()).sum();
    assert_eq!([delays, ends("delays_at"), ends("delayed_by")], [3_902_512; 3]);
    assert_eq!(at(0x2650)["matrix_gap"], 1_912_680);
    let ready = at(0x2540)["ready"].as_array().unwrap().iter().find(|ready| ready["wait"] == 0x2760).unwrap();
    assert_eq!((&ready["stalled"], &ready["executions"]), (&json!(3121), &json!(7112)));
    assert!(ready["median"].as_u64().unwrap().abs_diff(1112) <= 22, "{ready}");
}

#[test]
fn an_editor_gets_the_share_its_bar_and_the_instruction_before_the_other_figures() {
    let project = sketched("v_mov_b32_e32 v0, 0 | 2 50 0 0\n s_sleep 9 | 2 100 0 0\n s_endpgm | 2 50 0 0");
    let mut editor = Editor::start(&project.root);
    editor.until_captures(1);
    let (rows, ..) = opened(&mut editor, json!({}));
    let text: String = rows[2..].iter().map(|row| format!("{}\n", row["text"].as_str().unwrap())).collect();
    expect![[r#"
        address share       instruction           cyc/wave each stall idle hits live
          0x100   25% ██    v_mov_b32_e32 v0, 0         25   25     0    0    2    1
          0x104   50% ████  s_sleep 9                   50   50     0    0    2    0
          0x108   25% ██    s_endpgm                    25   25     0    0    2    0
    "#]]
    .assert_eq(&text);
}

#[test]
fn a_hot_line_leads_to_the_costliest_row_of_the_cause_that_it_names() {
    // Vector work takes 70% of the line, in rows that each cost less than the wave's end.
    let project = sketched(
        "v_mov_b32_e32 v0, 0 | 1 200 0 0\n v_mov_b32_e32 v1, 0 | 1 250 0 0\n v_mov_b32_e32 v2, 0 | 1 250 0 0\n s_endpgm | 1 300 0 0",
    );
    crate::support::edit_json(&project.path("ui_output_agent_1_dispatch_1/code.json"), |json| {
        json["code"].as_array_mut().unwrap().iter_mut().skip(1).for_each(|row| row[3] = json!("/src/k.hip:7"));
    });
    let mut editor = Editor::start(&project.root);
    editor.until_captures(1);
    let line = editor.request("wavelens/hotLines", json!({}))["items"][0].clone();
    assert_eq!((&line["reason"], &line["vaddr"]), (&json!("vector ALU"), &json!(0x104)));
    assert_eq!(opened(&mut editor, json!({ "source": line["name"] })).1["vaddr"], 0x104);
}
