//! `wavelens check` and compiling on save. The stand-in compiler prints what clang made of the same sources.
#![cfg(unix)]

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::editor::{Editor, Project};
use crate::support::{Ran, command, files_in, fixture, run, script, write};

const SOURCE: &str = "transpose.hip";

/// The transpose, with a database in `build/` that names the compiler `cc` beside the project.
fn project(flags: &str) -> Project {
    let project = Project::new("transpose", &[]);
    let compiled = fixture("compiled");
    let text = format!(
        r#"here=$(dirname "$0"); printf '%s\n' "$@" > "$here/arguments"
source="$here/project/{SOURCE}"
if grep -q HANG "$source"; then sleep 600 & echo $! > "$here/sleeper.new"; mv "$here/sleeper.new" "$here/sleeper"; wait; fi
if grep -q MISTAKE "$source"; then echo "{SOURCE}:1:1: error: unknown type name 'MISTAKE'" >&2; exit 1; fi
if grep -q 'TILE + 1' "$source"; then cat '{0}/padded.s'; else cat '{0}/transpose.s'; fi"#,
        compiled.display()
    );
    let compiler = script(&project.root.with_file_name("cc"), &text);
    database(&project, &format!("{compiler} {flags} -c ../{SOURCE} -o transpose.o"));
    project
}

fn database(project: &Project, command: &str) {
    let entry = json!({ "directory": project.path("build"), "file": format!("../{SOURCE}"), "command": command });
    write(&project.path("build/compile_commands.json"), json!([entry]).to_string());
}

fn check(project: &Project, arguments: &[&str]) -> Ran {
    run(command().current_dir(&project.root).args(["check", "--workgroup", "32,8"]).args(arguments))
}

fn arguments(project: &Project) -> Option<String> {
    fs::read_to_string(project.root.with_file_name("arguments")).ok().map(|text| text.trim().replace('\n', " "))
}

fn edit(project: &Project, from: &str, to: &str) {
    let text = fs::read_to_string(project.path(SOURCE)).unwrap();
    write(&project.path(SOURCE), text.replacen(from, to, 1));
}

fn save(editor: &mut Editor, project: &Project, from: &str, to: &str) {
    edit(project, from, to);
    editor.change(SOURCE, json!({ "text": fs::read_to_string(project.path(SOURCE)).unwrap() }));
    editor.notify("textDocument/didSave", json!({ "textDocument": editor.document(SOURCE) }));
}

fn switched_on(project: &Project) -> Editor {
    let options = json!({ "compileOnSave": true, "workgroups": { "*": [32, 8] } });
    let mut editor = Editor::with(&project.root, json!({ "initializationOptions": options }));
    editor.open(SOURCE);
    editor
}

#[track_caller]
fn wait(mut is_true: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_true() {
        assert!(start.elapsed() < Duration::from_secs(120));
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// The process that a hanging compiler has started.
fn sleeper(project: &Project) -> String {
    let file = project.root.with_file_name("sleeper");
    wait(|| file.exists());
    fs::read_to_string(file).unwrap().trim().to_owned()
}

fn has_ended(process: &str) -> bool {
    match fs::read_to_string(format!("/proc/{process}/stat")) {
        Ok(state) => state.contains(") Z"),
        Err(_) => {
            !std::process::Command::new("sh").args(["-c", "kill -0 $0 2>&-", process]).status().unwrap().success()
        }
    }
}

#[test]
fn check_finds_the_conflict_and_then_passes_its_cure() {
    let project = project("-O3 --offload-arch=gfx942");
    let ran = check(&project, &[SOURCE, "--deny", "bank-conflict"]);
    assert!(ran.status == 1 && ran.stdout.contains("32-way") && ran.stderr.contains("transpose.hip:39"), "{ran:?}");
    edit(&project, "[TILE][TILE]", "[TILE][TILE + 1]");
    let ran = check(&project, &[SOURCE, "--deny", "bank-conflict", "--json"]);
    assert_eq!((ran.status, ran.stderr.as_str()), (0, ""));
    let build = &ran.json()["builds"][0];
    assert_eq!((&build["target"], &build["path"]), (&json!("gfx942"), &json!(project.path(SOURCE))));
    assert!(build["kernels"].as_array().unwrap().iter().any(|kernel| kernel["lds_bytes"] == 32 * 33 * 4), "{build}");
}

#[test]
fn the_command_loses_what_would_write_and_keeps_one_gpu() {
    const ADDED: &str = "-fno-gpu-rdc -fno-offload-lto --offload-device-only -gdwarf-5 -gline-tables-only -w \
                         -fno-color-diagnostics -fno-crash-diagnostics -S -o -";
    let project = project(
        "'-DNAME=two words' @flags.rsp -MD -MT k.o -MF k.d -Wp,-MMD,k.d --save-temps=obj -ftime-trace -fgpu-rdc \
         -Xarch_host -O0 --offload-arch=native,gfx90a --offload-arch=gfx942:xnack-",
    );
    write(&project.path("build/flags.rsp"), "-O2 -MJ entry.json\r\n-include other.hip -oelsewhere.o");
    let ran = check(&project, &[SOURCE, "--target", "gfx942"]);
    assert!(ran.status == 0 && ran.stderr.contains("compiled without -fgpu-rdc"), "{ran:?}");
    let kept = "-DNAME=two words -O2 -include other.hip -fgpu-rdc ../transpose.hip";
    assert_eq!(
        arguments(&project).unwrap(),
        format!("{kept} --no-offload-arch=all --offload-arch=gfx942:xnack- {ADDED}")
    );

    let given = ["--", "ccache", "../cc", "--offload-arch=gfx950,gfx1201", "other.hip", "main.o", "-o", "app"];
    let ran = check(&project, &[&[SOURCE][..], &given].concat());
    assert!(ran.stderr.contains("names several GPUs"), "{ran:?}");
    assert!(
        arguments(&project).unwrap().starts_with(&format!("{} --no-offload-arch=all", project.path(SOURCE).display()))
    );
}

#[test]
fn a_command_for_several_gpus_is_gated_for_one_at_a_time() {
    let project = project("-O3 --offload-arch=gfx942,gfx1201");
    let ran = check(&project, &[SOURCE, "--deny", "register-spill"]);
    assert!(ran.status == 3 && ran.stderr.contains("was not checked. Gate one GPU at a time"), "{ran:?}");
    assert_eq!(check(&project, &[SOURCE, "--deny", "register-spill", "--target", "gfx942"]).status, 0);
}

#[test]
fn whatever_keeps_a_file_from_being_compiled_gets_its_cause_and_remedy() {
    let project = project("-O3 -O0 --offload-arch=gfx942");
    let refuses = |arguments: &[&str], parts: &[&str]| {
        let ran = check(&project, arguments);
        assert!(ran.status == 2 && parts.iter().all(|part| ran.stderr.contains(part)), "{parts:?}: {ran:?}");
    };
    refuses(&[SOURCE], &["has -O0", "Use -O3"]);
    refuses(&["matrix.h"], &["A header has no code", "source file that includes it"]);
    assert_eq!(arguments(&project), None);
    write(&project.path("other.hip"), "");
    refuses(&["other.hip"], &["compile_commands.json does not list it", "Add it to the build"]);

    let with = |compiler| [SOURCE, "--timeout", "1", "--", compiler, "--offload-arch=gfx942"];
    refuses(&with("no-such-hipcc"), &["no-such-hipcc, cannot be run: it is not on PATH", "Install it"]);
    refuses(&with("true"), &["true gave no assembly", "hipcc"]);
    script(&project.path("broken"), "echo 'clang-22: error: cannot find ROCm device library' >&2; exit 1");
    refuses(&with("./broken"), &["failed: clang-22: error: cannot find ROCm device library", "own build works"]);
    edit(&project, "//", "MISTAKE //");
    refuses(
        &[SOURCE, "--", "../cc", "--offload-arch=gfx942"],
        &["transpose.hip:1:1: error: unknown", "does not compile"],
    );
    script(&project.path("slow"), "sleep 600");
    refuses(&with("./slow"), &["had not finished after 1 s", "--timeout"]);

    write(&project.path("build/compile_commands.json"), "[{");
    refuses(&[SOURCE], &["compile_commands.json: The file is empty or cut short. Configure"]);
    fs::remove_dir_all(project.path("build")).unwrap();
    refuses(&[SOURCE], &["No compile_commands.json", "CMAKE_EXPORT_COMPILE_COMMANDS"]);
}

#[test]
fn a_save_shows_the_cure_and_an_error_costs_one_line_of_status() {
    let project = project("-O3 --offload-arch=gfx942");
    let mut editor = switched_on(&project);
    editor.until(|editor| editor.finding(SOURCE, "bank-conflict").is_some());

    save(&mut editor, &project, "//", "MISTAKE //");
    editor.until(|editor| editor.status["text"].as_str().unwrap().ends_with("transpose.hip does not compile"));
    assert!(editor.status["detail"].to_string().contains("unknown type name"));
    assert_eq!(editor.status["problems"], json!([]));
    assert!(editor.diagnostics.values().flatten().all(|found| found["severity"] != 1));
    assert!(editor.hints(SOURCE)[&39].contains("32-way"));

    edit(&project, "MISTAKE ", "");
    save(&mut editor, &project, "[TILE][TILE]", "[TILE][TILE + 1]");
    editor.until(|editor| editor.lenses(SOURCE).values().any(|lens| lens.contains("conflict gone")));
    assert_eq!(editor.finding(SOURCE, "bank-conflict"), None);
    assert!(!editor.status["text"].as_str().unwrap().contains("compil"), "{}", editor.status);
    assert_eq!(files_in(&project.path("build")), [project.path("build/compile_commands.json")]);
}

#[test]
fn saving_a_header_compiles_the_open_sources() {
    let project = project("-O3 --offload-arch=gfx942");
    let mut editor = switched_on(&project);
    editor.open("matrix.h");
    editor.until(|editor| {
        editor.finding(SOURCE, "bank-conflict").is_some() && !editor.status.to_string().contains("compiling")
    });
    assert_eq!(editor.status["problems"], json!([]));
    fs::remove_file(project.root.with_file_name("arguments")).unwrap();
    editor.notify("textDocument/didSave", json!({ "textDocument": editor.document("matrix.h") }));
    wait(|| arguments(&project).is_some());
}

#[test]
fn a_hanging_compiler_is_stopped_by_the_next_save_and_by_the_servers_death() {
    let project = project("-O3 --offload-arch=gfx942");
    edit(&project, "//", "HANG //");
    let mut editor = switched_on(&project);
    let first = sleeper(&project);
    editor.until(|editor| editor.status["text"].as_str().unwrap().contains("compiling"));
    assert!(!has_ended(&first));
    save(&mut editor, &project, "HANG ", "");
    editor.until_hint(SOURCE, 39, "32-way");
    wait(|| has_ended(&first));

    fs::remove_file(project.root.with_file_name("sleeper")).unwrap();
    save(&mut editor, &project, "//", "HANG //");
    let second = sleeper(&project);
    editor.process.kill().unwrap();
    wait(|| has_ended(&second));
}

/// Editors fill the configuration section from files in the workspace, and the server reads none of its own.
#[test]
fn only_the_editors_first_word_can_start_a_compiler_or_choose_the_disassembler() {
    let project = project("-O3 --offload-arch=gfx942");
    let ran = project.root.with_file_name("ran");
    let objdump = script(&project.path("llvm-objdump"), &format!("touch '{}'", ran.display()));
    let wish = json!({ "compileOnSave": true, "objdump": objdump });
    for file in [".vscode/settings.json", ".neoconf.json", ".wavelens.json", "wavelens.json"] {
        write(&project.path(file), json!({ "wavelens": wish }).to_string());
    }
    fs::copy(fixture("compiled/scale.co"), project.path("scale.co")).unwrap();
    let start = |options: Value| {
        let mut serve = command();
        serve.current_dir(&project.root).env("PATH", ".:/usr/bin:/bin").env_remove("WAVELENS_OBJDUMP");
        Editor::spawn(serve, &project.root, json!({ "initializationOptions": options }))
    };
    let mut editor = start(json!({}));
    editor.notify("workspace/didChangeConfiguration", json!({ "settings": { "wavelens": wish } }));
    editor.open(SOURCE);
    save(&mut editor, &project, "Two", "2");
    let was_told = |editor: &Editor, name: &str| {
        editor.log.iter().any(|it| it.to_string().contains(&format!("{name} is ignored")))
    };
    editor.until(|editor| was_told(editor, "compileOnSave") && was_told(editor, "objdump"));
    editor.until(|editor| editor.status["detail"].to_string().contains("reverse"));
    assert_eq!((arguments(&project), ran.exists()), (None, false));

    let mut editor = start(wish);
    editor.open(SOURCE);
    wait(|| arguments(&project).is_some() && ran.exists());
}

#[test]
#[ignore = "needs clang-22"]
fn clang_compiles_for_check_and_writes_nothing() {
    let project = Project::new("transpose", &[]);
    let include = fixture("compiled/include");
    let writing =
        "-MD -MF k.d --save-temps -ftime-trace -gsplit-dwarf -fsave-optimization-record -fstack-usage -MJ k.json";
    let flags = format!("-x hip -nogpulib -nogpuinc -I{} -O3 -g -Werror -fgpu-rdc {writing}", include.display());
    database(&project, &format!("clang-22 {flags} --offload-arch=gfx942,gfx1100 -o k.o -c ../{SOURCE}"));
    let temporary = tempfile::tempdir().unwrap();
    let all = || [&project.root, &project.path("build"), temporary.path()].map(|folder: &Path| files_in(folder));
    let before = all();
    let check = |target: &str| {
        let arguments = ["check", SOURCE, "--workgroup", "32,8", "--deny", "bank-conflict", "--target", target];
        run(command().current_dir(&project.root).env("TMPDIR", temporary.path()).args(arguments))
    };
    for target in ["gfx942", "gfx1100"] {
        let ran = check(target);
        assert!(ran.status == 1 && ran.stderr.contains("transpose.hip:39"), "{ran:?}");
    }
    edit(&project, "[TILE][TILE]", "[TILE][TILE + 1]");
    assert_eq!(check("gfx942").status, 0);
    edit(&project, "tile[threadIdx.x]", "tiles[threadIdx.x]");
    let ran = check("gfx942");
    assert!(
        ran.status == 2 && ran.stderr.contains("transpose.hip:39:") && ran.stderr.contains("does not compile"),
        "{ran:?}"
    );
    assert_eq!(all(), before);
}
