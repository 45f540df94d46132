//! Hints on assembly files. The captures are constructed from what LLVM's disassembler makes of each file.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use expect_test::expect;
use serde_json::{Value, json};

use crate::support::editor::{Editor, Project, line_of};
use crate::support::{capture, command, fixture, read_json, shared, wavelens, write};

/// A capture of the output of `llvm-objdump -d`. One wave ran each instruction once, the nth in `cycles(n)`.
fn traced(disassembly: &str, cycles: impl Fn(usize) -> usize) -> Project {
    let mut code = Vec::new();
    let mut ran = 0;
    for line in disassembly.lines() {
        let hexadecimal = |text: &str| u64::from_str_radix(text.trim(), 16).unwrap();
        if let Some((address, name)) = line.strip_suffix(">:").and_then(|line| line.split_once('<')) {
            code.push(json!([format!("; {name}"), 0, code.len(), "", 1, hexadecimal(address), 0, 0, 0, 0]));
        } else if let Some((text, comment)) = line.split_once("//") {
            ran += 1;
            let address = hexadecimal(comment.split(':').next().unwrap());
            code.push(json!([text.trim(), 0, code.len(), "", 1, address, 1, cycles(ran), 0, 0]));
        }
    }
    let project = Project::empty();
    let content = json!({ "version": "3.0.0", "code": code }).to_string();
    write(&project.path("ui_output_agent_1_dispatch_1/code.json"), content);
    project
}

fn read(name: &str) -> String {
    fs::read_to_string(fixture("assembly").join(name)).unwrap()
}

/// The nth instruction costs 10 n cycles.
fn by_hand() -> Project {
    let project = traced(&read("by-hand.txt"), |nth| 10 * nth);
    write(&project.path("k.s"), read("by-hand.s"));
    project
}

fn annotated(project: &Project, file: Option<&str>) -> String {
    let output = command().current_dir(&project.root).args(["annotate", "."]).args(file).output().unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

/// The cycles in each line's hint.
fn cycles(editor: &mut Editor, file: &str) -> BTreeMap<u64, usize> {
    let figure = |label: &str| label.split(" cyc").next().unwrap().rsplit(' ').next().unwrap().to_owned();
    editor
        .hints(file)
        .into_iter()
        .map(|(line, label)| (line, figure(&label).parse::<f64>().unwrap() as usize))
        .collect()
}

fn showing_all(project: &Project, file: &str) -> Editor {
    let mut editor = Editor::with(&project.root, json!({ "initializationOptions": { "minShare": 0 } }));
    editor.until_captures(1);
    editor.open(file);
    editor.until(|editor| !editor.lenses(file).is_empty());
    editor
}

#[test]
fn handwritten_assembly_gets_each_instruction_on_its_line() {
    let project = by_hand();
    let mut editor = showing_all(&project, "k.s");
    // Line 8 is the macro that lines 21 and 22 call, and line 27 is repeated.
    let lines = [8, 15, 16, 17, 18, 19, 21, 22, 23, 24, 25, 27, 29, 30, 32, 36, 37, 38];
    let costs = [130, 10, 20, 30, 40, 50, 60, 70, 80, 90, 100, 230, 130, 140, 150, 160, 170, 180];
    assert_eq!(cycles(&mut editor, "k.s"), lines.into_iter().zip(costs).collect());
    assert!(editor.hover("k.s", 30).contains("At 0x44"), "{}", editor.hover("k.s", 30));

    editor.replace("k.s", (14, 0), (14, 0), "; A note.\n");
    editor.until_hint("k.s", 39, "180 cyc");
    let listing =
        editor.request("wavelens/instructions", json!({ "textDocument": editor.document("k.s"), "line": 30 }));
    assert_eq!(listing["rows"][listing["focus"].as_u64().unwrap() as usize]["vaddr"], 0x44);
}

#[test]
fn the_command_finds_the_file_among_the_sources() {
    let project = by_hand();
    write(&project.path("cache/older.amdgcn"), read("by-hand.s").replace("ROWS, 16", "ROWS, 8"));
    write(&project.path("host.s"), "main:\n  movl $0, %eax\n  retq\n");
    expect![[r#"
        k.s
           ┊
         2 │ .set ROWS, 16
         3 │ .set v_sum, 2
         4 │ .set v_item, 4
         5 │ s_count = 6
         6 │
         7 │ .macro load slot, step=256
         8 │   global_load_dword v[v_item + \slot], v1, s[2:3] offset:\slot * \step  ▋ 8% 130 cyc · global memory
         9 │ .endm
        10 │
        11 │ .text
        12 │ .globl k
        13 │ .p2align 8
           │ ▸ k · 1,710 cyc/wave · 1 wave · vector ALU 39%, scalar 24%
        14 │ k:
        15 │   s_load_dwordx4 s[0:3], s[0:1], 0
        16 │   V_LSHLREV_B32 v1, 2, v0           ; bytes                             ▏ 1% 20 cyc · vector ALU
        17 │   v_mov_b32 v[v_sum], 0.0                                               ▏ 2% 30 cyc · vector ALU
        18 │   s_movk_i32 s[s_count], -ROWS                                          ▏ 2% 40 cyc · scalar
        19 │   s_waitcnt 0                                                           ▎ 3% 50 cyc · load wait
        20 │ .Lnext_rows: /* two at a time */
        21 │   load 0                                                                ▎ 4% 60 cyc · global memory
        22 │   load 1                                                                ▍ 4% 70 cyc · global memory
        23 │   v_add_u32 v1, 2*256, v1                                               ▍ 5% 80 cyc · vector ALU
        24 │   s_addk_i32 s[s_count], 2                                              ▍ 5% 90 cyc · scalar
        25 │   s_waitcnt vmcnt(0) & lgkmcnt(0)                                       ▌ 6% 100 cyc · load wait
        26 │ .irp slot, 0, 1
        27 │   v_add_f32 v[v_sum], v[v_sum], v[v_item+\slot]                         █▏ 13% 230 cyc · vector ALU
        28 │ .endr
        29 │   s_cmp_lt_i32 s[s_count], 0                                            ▋ 8% 130 cyc · scalar
        30 │   s_cbranch_scc1 .Lnext_rows                                            ▋ 8% 140 cyc · scalar
        31 │ .if ROWS > 1
        32 │   v_mul_f32 v[v_sum], 0.0625, v[v_sum]                                  ▊ 9% 150 cyc · vector ALU
        33 │ .else
        34 │   s_nop 0
        35 │ .endif
        36 │   v_lshlrev_b32 v0, 2, v0                                               ▊ 9% 160 cyc · vector ALU
        37 │   global_store_dword v0, v[v_sum], s[0:1] offset:0                      ▊ 10% 170 cyc · global memory
        38 │   s_endpgm                                                              ▉ 11% 180 cyc · wave end
    "#]]
    .assert_eq(&annotated(&project, None));
    assert!(annotated(&project, Some("host.s")).contains("host.s defines no traced kernel. Their symbols are: k."));
}

#[test]
fn another_build_gets_no_numbers_and_says_why() {
    let moved = read("by-hand.s").replace(".Lnext_rows: ", "").replace("  load 1", ".Lnext_rows: load 1");
    let changed = |from: &str, to: &str| read("by-hand.s").replace(from, to);
    let project = by_hand();
    for (text, why) in [
        (
            changed("ROWS, 16", "ROWS, 8"),
            r#"Line 18 has "s_movk_i32 s[6], -8" where the trace has "s_movk_i32 s6, 0xfff0""#,
        ),
        (changed("step=256", "step=128"), "Line 22 has"),
        (changed("0.0625", "0.125"), "Line 32 has"),
        (changed("  s_endpgm\n", ""), r#"It ends on line 37, and the trace goes on with "s_endpgm" at 0x5c"#),
        (moved, "The branch on line 30 leads elsewhere"),
        (changed("  load 1", ".include \"more.inc\""), "The cause may be line 22"),
    ] {
        write(&project.path("k.s"), text);
        let shown = annotated(&project, Some("k.s"));
        let words: Vec<&str> = shown.split_whitespace().filter(|word| *word != "│").collect();
        assert!(words.join(" ").contains(why) && !shown.contains(" cyc"), "{why}\n{shown}");
    }
}

#[test]
fn a_changed_modifier_or_constant_is_another_build() {
    for case in ["constant", "nontemporal"] {
        let folder = fixture("cases/assembly-other-build").join(case);
        let shown = |file: &str| wavelens(&[&"annotate", &folder.join("cap"), &folder.join(file)]).stdout;
        assert!(shown("traced.s").contains(" cyc"), "{case}");
        assert!(shown("edited.s").contains("another build") && !shown("edited.s").contains(" cyc"), "{case}");
    }
}

#[test]
fn a_row_listed_as_data_matches_an_instruction_of_its_length() {
    let folder = fixture("cases/assembly-undecoded-row");
    let shown = wavelens(&[&"annotate", &folder.join("cap"), &folder.join("k.s")]).stdout;
    assert!(shown.lines().any(|line| line.contains("v_mov_b16_e32") && line.contains("10 cyc")), "{shown}");

    let project = Project::empty();
    write(&project.path("k.s"), "k:\ns_mov_b32 s0, 1\nv_mov_b16_e32 v1.l, 0x1234\ns_endpgm\n");
    let longer = wavelens(&[&"annotate", &folder.join("cap"), &project.path("k.s")]).stdout;
    assert!(!longer.contains("10 cyc"), "{longer}");
}

#[test]
fn a_rewrite_takes_the_numbers_away_until_the_file_fits_again() {
    let project = by_hand();
    let mut editor = showing_all(&project, "k.s");
    let other = format!("k:\n{}  s_endpgm\n", "  s_sleep 1\n".repeat(20));
    for (text, fits) in [(other, false), (read("by-hand.s"), true)] {
        write(&project.path("k.s"), &text);
        editor.change("k.s", json!({ "text": text }));
        editor.until(|editor| editor.finding("k.s", "stale-source").map(line_of) == (!fits).then_some(2));
        assert_eq!(editor.hints("k.s").is_empty(), !fits);
    }
}

/// A capture's rows as a file, with the row at each address on the line that the map gives.
fn spelled_out(folder: &Path) -> (String, BTreeMap<u64, u64>) {
    let mut text = String::new();
    let mut lines = BTreeMap::new();
    for (row, line) in read_json(&folder.join("code.json"))["code"].as_array().unwrap().iter().zip(1..) {
        let written = row[0].as_str().unwrap();
        text += &written.strip_prefix("; ").map_or(format!("\t{written}\n"), |symbol| format!("{symbol}:\n"));
        lines.insert(row[5].as_u64().unwrap(), line);
    }
    (text, lines)
}

#[test]
fn source_and_assembly_are_annotated_side_by_side() {
    let project = Project::new("transpose", &["timing"]);
    let (text, _) = spelled_out(&capture("transpose", "timing", 2));
    let read = text.lines().position(|line| line.contains("ds_read")).unwrap() as u64 + 1;
    write(&project.path("k.s"), text);
    let mut editor = Editor::start(&project.root);
    editor.open("k.s");
    editor.until_hint("k.s", read, "32-way");
    editor.until(|editor| editor.finding("k.s", "bank-conflict").map(line_of) == Some(read));
    assert!(editor.hover("k.s", read).contains("compiled from [`transpose.hip:39`]"), "{}", editor.hover("k.s", read));
    let lanes = editor.request("wavelens/lanes", json!({ "textDocument": editor.document("k.s"), "line": read - 1 }));
    assert_eq!(lanes["missing"], Value::Null);
    editor.until_hint("transpose.hip", 39, "31% 1.3k cyc");
}

#[test]
#[ignore = "needs the hardware captures"]
fn a_finding_without_a_source_line_names_lines_of_the_assembly() {
    let run = shared("real/triton-tiles/bn128-no-lines");
    let (text, lines) = spelled_out(&run.join("ui_output_agent_1573_dispatch_20"));
    let project = Project::empty();
    write(&project.path("gemm.amdgcn"), text);
    let shown = wavelens(&[&"annotate", &run, &project.path("gemm.amdgcn")]).stdout;
    // An independent script finds the loop's header at 0x2244, and the wait for the load at 0x247c at 0x2338.
    let after_lens = shown.lines().skip_while(|row| !row.contains("▸ loop · 9")).nth(1).unwrap();
    assert!(after_lens.starts_with(&format!("{} │", lines[&0x2244])), "{after_lens}");
    let finding = shown.lines().skip_while(|row| !row.contains("[memory-wait]")).take(3);
    let finding = finding.flat_map(str::split_whitespace).filter(|word| *word != "│").collect::<Vec<_>>().join(" ");
    assert!(finding.contains(&format!("buffer_load_dwordx4 at line {}", lines[&0x247c])), "{finding}");
    assert!(finding.contains(&format!("at gemm.amdgcn:{}", lines[&0x2338])), "{finding}");
}

fn output(program: &str, arguments: &[&str]) -> String {
    let output = Command::new(program).args(arguments).output().unwrap_or_else(|error| panic!("{program}: {error}"));
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
#[ignore = "needs clang-22 and llvm-objdump-22"]
fn the_compilers_assembly_matches_its_own_object() {
    let folder = tempfile::tempdir().unwrap();
    let object = folder.path().join("k.o").display().to_string();
    let source = fixture("assembly/kernel.c").display().to_string();
    let optimised = ["gfx908", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1201", "gfx1250"];
    for (target, level) in optimised.map(|target| (target, "-O2")).into_iter().chain([("gfx942", "-O0")]) {
        let compile = |level: &str, kind: &str, to: &str| {
            let cpu = format!("-mcpu={target}");
            output("clang-22", &["--target=amdgcn-amd-amdhsa", &cpu, "-nogpulib", "-g", level, kind, &source, "-o", to])
        };
        compile(level, "-c", &object);
        let disassembly = output("llvm-objdump-22", &["-d", &object]);
        let cost = |nth: usize| 1 + nth % 900;
        let project = traced(&disassembly, cost);
        let text = compile(level, "-S", "-");
        write(&project.path("k.s"), &text);

        // The nth instruction of the file is the nth of the object, once the padding is left out of both.
        let is_padding = |line: &str| ["\ts_nop", "\ts_code_end"].iter().any(|padding| line.starts_with(padding));
        let is_instruction = |line: &str| line.strip_prefix('\t').is_some_and(|it| it.starts_with(char::is_lowercase));
        let written = text.lines().zip(1..).filter(|(line, _)| is_instruction(line) && !is_padding(line));
        let listed = disassembly.lines().filter(|line| line.contains("//")).zip(1..).filter(|(it, _)| !is_padding(it));
        let shown = cycles(&mut showing_all(&project, "k.s"), "k.s");
        assert!(shown.len() > 300, "{target} {level}: {}", annotated(&project, None));
        for ((instruction, line), (_, nth)) in written.zip(listed) {
            assert_eq!(shown.get(&line), Some(&cost(nth)), "{target} {level}: {instruction}");
        }

        write(&project.path("k.s"), compile("-O1", "-S", "-"));
        assert!(annotated(&project, Some("k.s")).contains("from another build"), "{target} {level}");
    }
}
