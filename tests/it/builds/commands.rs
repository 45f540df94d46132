//! `report`, `annotate`, `instructions`, `diff` and `--deny` on builds.

use std::fs;

use serde_json::{Value, json};

use super::{COLUMN_READ, GATHER, project, set_age, variant};
use crate::support::{fixture, report, wavelens, write};

/// What LLVM prints in a comment, such as `; Occupancy: 8`.
fn llvm_says(assembly: &str, name: &str) -> Value {
    let value = assembly.lines().find_map(|line| line.strip_prefix(&format!("; {name}: "))).unwrap();
    json!(value.split(' ').next().unwrap().parse::<u64>().unwrap())
}

fn degrees(kernel: &Value) -> Vec<u64> {
    let accesses = kernel["derived_accesses"].as_array().unwrap();
    accesses.iter().filter_map(|access| access["lds"]["degree"].as_u64()).collect()
}

#[test]
fn a_report_gives_the_compilers_figures_and_the_conflict() {
    let path = fixture("builds/hip/tiled/flip.s");
    let assembly = fs::read_to_string(&path).unwrap();
    let json = wavelens(&[&"report", &path, &"--json", &"--workgroup", &"32,8"]).json();
    let kernel = &json["builds"][0]["kernels"][0];
    assert_eq!((&json["captures"], &json["builds"][0]["target"]), (&json!([]), &json!("gfx942")));
    assert_eq!(kernel["vgprs"], llvm_says(&assembly, "TotalNumVgprs"));
    assert_eq!(kernel["sgprs"], llvm_says(&assembly, "TotalNumSgprs"));
    assert_eq!(kernel["waves_per_simd"], llvm_says(&assembly, "Occupancy"));
    assert_eq!((&kernel["lds_bytes"], &kernel["spills"]), (&json!(32 * 32 * 4), &json!(0)));
    // Rows are written, and columns of 128 B rows are read.
    assert_eq!(degrees(kernel).into_iter().max(), Some(32));
    let [finding] = &json["findings"].as_array().unwrap()[..] else { panic!("{}", json["findings"]) };
    assert_eq!((&finding["code"], &finding["line"]), (&json!("bank-conflict"), &json!(COLUMN_READ)));
}

#[test]
fn a_build_is_never_given_time() {
    let project = project("triton/gemm", 60);
    for command in ["report", "annotate", "instructions"] {
        let ran = wavelens(&[&command, &project.root]);
        assert_eq!((ran.status, &*ran.stderr), (0, ""), "{ran:?}");
        let text = ran.stdout.replace("matrix cycles", "").replace("extra cycles", "");
        for word in ["cyc", "%", "traced", "hits", "capture"] {
            assert!(!text.contains(word), "{word} in {command}:\n{}", ran.stdout);
        }
    }
    for command in [&["timeline"][..], &["schedule"], &["runs"], &["export", "--format", "folded"]] {
        let mut arguments: Vec<&dyn AsRef<std::ffi::OsStr>> = command.iter().map(|it| it as _).collect();
        arguments.push(&project.root);
        let ran = wavelens(&arguments);
        assert!(ran.status == 2 && ran.stderr.contains("facts and no time"), "{ran:?}");
    }
}

#[test]
fn tritons_json_gives_the_workgroup_and_the_lds() {
    let project = project("triton/gemm", 60);
    let json = report(&project.root);
    let kernel = &json["builds"][0]["kernels"][0];
    assert_eq!((&kernel["workgroup"], &kernel["workgroup_source"]), (&json!([256, 1, 1]), &json!("triton")));
    // A 64 x 32 and a 32 x 64 tile of halves.
    assert_eq!(kernel["lds_bytes"], 2 * 64 * 32 * 2);
    let [only] = &kernel["loops"].as_array().unwrap()[..] else { panic!("{}", kernel["loops"]) };
    // Four waves share 64 x 64 x 32 products, and a v_mfma_f32_32x32x8_f16 makes 32 x 32 x 8 of them in 32 cycles.
    assert_eq!((&only["matrix"], &only["matrix_cycles"], &only["line"]), (&json!(4), &json!(128), &json!(15)));

    // 40,000 B leave room for one workgroup of four waves on a CU, whatever LLVM's comment says.
    let description = variant(&project.path("cache"), 4).with_extension("json");
    crate::support::edit_json(&description, |it| it["shared"] = json!(40_000));
    let kernel = &report(&project.root)["builds"][0]["kernels"][0];
    assert_eq!((&kernel["waves_per_simd"], &kernel["limited_by"]), (&json!(1), &json!("lds")));
    let text = wavelens(&[&"report", &project.root]).stdout;
    assert!(text.contains("2 would fit with 32,768 B of LDS (7,232 fewer)"), "{text}");
}

#[test]
fn an_inlined_line_keeps_its_call() {
    let project = project("triton/gemm", 60);
    let json = wavelens(&[&"instructions", &project.root, &"--json", &"--line", &"gemm.py:16"]).json();
    let chain = json!([{ "file": "/src/gemm.py", "line": 7 }, { "file": "/src/gemm.py", "line": 16 }]);
    assert!(json.to_string().contains(&chain.to_string()), "{json}");
}

#[test]
fn the_variants_in_a_cache_are_told_apart() {
    let project = project("triton/gathered", 60);
    let text = wavelens(&[&"annotate", &project.root]).stdout;
    assert!(text.contains("(num_warps=2) · build") && text.contains("(num_warps=4) · build"), "{text}");
    let gather = text.lines().find(|line| line.trim_start().starts_with(&format!("{GATHER} │"))).unwrap();
    assert!(gather.contains("32-way"), "{text}");
}

#[test]
fn a_triton_build_that_is_older_than_its_file_puts_nothing_on_it() {
    let project = project("triton/gathered", 60);
    set_age(&project.path("flip.py"), 0);
    let text = wavelens(&[&"annotate", &project.root]).stdout;
    assert!(!text.contains('│') && text.contains("The source has changed since this build"), "{text}");
}

#[test]
fn spills_are_on_their_lines() {
    let folder = fixture("builds/hip/spills");
    let assembly = fs::read_to_string(folder.join("mix.s")).unwrap();
    let json = report(&folder);
    assert!(assembly.contains(&format!(".vgpr_spill_count: {}\n", json["builds"][0]["kernels"][0]["spills"])));
    let finding = &json["findings"][0];
    assert_eq!((&finding["code"], &finding["severity"]), (&json!("register-spill"), &json!("warning")));
    let marked = assembly.matches("Folded").count();
    assert!(finding["message"].as_str().unwrap().contains(&format!("{marked} scratch instructions")), "{finding}");
    let text = wavelens(&[&"annotate", &folder]).stdout;
    assert!(text.lines().any(|line| line.contains("sums[(i + 5) % 28]") && line.contains("spill")), "{text}");
}

#[test]
fn a_gate_on_a_build_passes_only_what_it_checked() {
    let gate = |name: &str, code: &str, more: &[&str]| {
        let path = fixture("builds").join(name);
        let mut arguments: Vec<&dyn AsRef<std::ffi::OsStr>> = vec![&"report", &path, &"--deny", &code];
        arguments.extend(more.iter().map(|it| it as &dyn AsRef<std::ffi::OsStr>));
        let ran = wavelens(&arguments);
        (ran.status, ran.stderr)
    };
    let shape = ["--workgroup", "32,8"];
    assert_eq!(gate("hip/tiled", "bank-conflict", &shape).0, 1);
    assert_eq!(gate("hip/padded", "bank-conflict,register-spill", &shape), (0, String::new()));
    assert_eq!(gate("hip/spills", "register-spill", &[]).0, 1);
    assert_eq!(gate("triton/gathered/cache", "bank-conflict", &[]).0, 1);
    assert_eq!(gate("triton/swizzled/cache", "bank-conflict", &[]), (0, String::new()));
    for (name, code, why) in [("hip/tiled", "bank-conflict", "--workgroup"), ("hip/padded", "memory-wait", "a capture")]
    {
        let (status, complaint) = gate(name, code, &[]);
        assert!(status == 3 && complaint.contains(why), "{complaint}");
    }
}

#[test]
fn a_diff_of_builds_lists_facts() {
    let [old, new] = ["tiled", "padded"].map(|name| fixture("builds/hip").join(name));
    let text = wavelens(&[&"diff", &old, &new, &"--workgroup", &"32,8"]).stdout;
    // One more float in each of 32 rows.
    assert!(text.contains("conflict gone") && text.contains("128 more bytes of LDS"), "{text}");
    let back = wavelens(&[&"diff", &new, &old, &"--workgroup", &"32,8", &"--json"]).json();
    assert_eq!(back["builds"][0]["figures"]["lds_bytes"], json!([4224, 4096]));
    assert_eq!(back["builds"][0]["appeared"][0]["line"], COLUMN_READ);
    assert_eq!((&back["added"], &back["builds"][0]["gone"]), (&json!([]), &json!([])));
    // Without the shape, neither side shows a conflict or its absence.
    assert!(!wavelens(&[&"diff", &old, &new]).stdout.contains("conflict"));
    assert_eq!(wavelens(&[&"diff", &old, &new, &"--max-regression", &"5"]).status, 2);
}

fn assembly(name: &str) -> String {
    fs::read_to_string(fixture("builds/hip").join(name)).unwrap()
}

fn unwrapped(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_conflict_counts_only_the_instructions_of_its_degree() {
    let project = project("hip/tiled", 60);
    let message = || {
        let json = wavelens(&[&"report", &project.root, &"--json", &"--workgroup", &"32,8"]).json();
        (json["findings"][0]["message"].as_str().unwrap().to_owned(), degrees(&json["builds"][0]["kernels"][0]))
    };
    assert!(message().0.contains("2 instructions like"), "{:?}", message());
    // The second read gets a stride of 8 B.
    let mixed = assembly("tiled/flip.s")
        .replacen("; %bb.0:", "\tv_and_b32_e32 v20, 0x3ff, v0\n\tv_lshlrev_b32_e32 v20, 3, v20\n;", 1)
        .replace("ds_read2_b32 v[10:11], v10 offset0:16 offset1:24", "ds_read_b32 v10, v20");
    write(&project.path("flip.s"), mixed);
    let (message, degrees) = message();
    assert!(degrees.contains(&2) && degrees.contains(&32), "{degrees:?}");
    assert!(message.contains("32-way") && !message.contains("instructions"), "{message}");
}

#[test]
fn scratch_is_in_a_loops_mix_and_a_private_array_is_named() {
    let (project, spilling) = (project("hip/spills", 60), assembly("spills/mix.s"));
    let body = spilling.split(".LBB0_2").find(|part| part.starts_with(':')).unwrap();
    let [all, looped] = [&spilling, body].map(|text| text.matches("\tscratch_").count());
    assert_eq!(report(&project.root)["builds"][0]["kernels"][0]["loops"][0]["scratch"], looped);
    let text = wavelens(&[&"report", &project.root]).stdout;
    assert!(text.contains(&format!("vector, {looped} scratch")) && !text.contains("private array"), "{text}");

    let unmarked = spilling.replace("Folded Spill", "").replace("Folded Reload", "");
    write(&project.path("mix.s"), unmarked.replace(".vgpr_spill_count: 84", ".vgpr_spill_count: 0"));
    let text = unwrapped(&wavelens(&[&"report", &project.root]).stdout);
    assert!(
        text.contains("private array") && text.contains(&format!("{all} instructions, {looped} in loops")),
        "{text}"
    );
}

#[test]
fn the_doctor_is_content_with_a_build() {
    let ran = wavelens(&[&"doctor", &fixture("builds/hip/tiled/flip.s")]);
    assert!(ran.status == 0 && ran.stdout.starts_with("Found 1 build,"), "{ran:?}");
    assert!(ran.stdout.contains("1 kernel for gfx942") && !ran.stdout.contains("No thread trace"), "{ran:?}");
}

#[test]
fn overloads_have_their_parameters() {
    let [old, new] = ["tiled", "padded"].map(|name| {
        let project = project(&format!("hip/{name}"), 60);
        let other = assembly(&format!("{name}/flip.s")).replace("_Z4flipPfPKfi", "_Z4flipPiPKii");
        write(&project.path("other.s"), other);
        project
    });
    for ran in [wavelens(&[&"report", &new.root]), wavelens(&[&"diff", &old.root, &new.root])] {
        for label in ["flip(float*, float const*, int)", "flip(int*, int const*, int)"] {
            assert!(ran.stdout.contains(label), "{ran:?}");
        }
    }
}

#[test]
fn a_shape_is_held_only_against_the_kernels_that_were_asked_for() {
    let project = project("hip/tiled", 60);
    write(&project.path("mix.s"), assembly("spills/mix.s").replace("workgroup_size: 1024", "workgroup_size: 256"));
    let complaint = |kernel: &str| {
        unwrapped(&wavelens(&[&"report", &project.root, &"--workgroup", &"32,32", &"--kernel", &kernel]).stderr)
    };
    assert_eq!(complaint("flip"), "");
    assert!(complaint("mix").contains("at most 256 threads"));
}
