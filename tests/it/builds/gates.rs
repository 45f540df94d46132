//! A gate on builds passes only what it has checked, and all that it has.

use std::fs;

use crate::support::editor::Project;
use crate::support::{Ran, command, fixture, run, write};

fn text(name: &str) -> String {
    fs::read_to_string(fixture(name)).unwrap()
}

fn gate(files: &[(&str, &str)], arguments: &[&str]) -> Ran {
    let project = Project::empty();
    for (name, content) in files {
        write(&project.path(name), content);
    }
    run(command().arg("report").arg(&project.root).args(arguments))
}

#[test]
fn a_called_function_may_spill_if_the_kernel_has_scratch() {
    let calling = text("builds/hip/padded/flip.s").replace("s_barrier", "s_swappc_b64 s[30:31], s[4:5]");
    let ran = gate(&[("k.s", &calling)], &["--deny", "register-spill"]);
    assert!(ran.status == 0 && ran.stdout.contains("no spills,"), "{ran:?}");
    for (from, to) in [
        (".private_segment_fixed_size: 0", ".private_segment_fixed_size: 64"),
        (".uses_dynamic_stack: false", ".uses_dynamic_stack: true"),
    ] {
        let ran = gate(&[("k.s", &calling.replace(from, to))], &["--deny", "register-spill"]);
        assert!(ran.status == 3 && ran.stderr.contains("it calls functions"), "{ran:?}");
        assert!(ran.stdout.contains("no spills of its own"), "{ran:?}");
    }
}

#[test]
fn a_product_that_cannot_be_read_is_not_passed_over() {
    let (clean, spilling) = (text("builds/hip/padded/flip.s"), text("builds/hip/spills/mix.s"));
    let including = spilling.replacen("\t.text", ".include \"m.inc\"", 1);
    let bare = spilling.split("\t.amdgpu_metadata").next().unwrap().replace("; -- Begin function", ";");
    for (name, content) in [("mix.s", &*including), ("mix.s", &bare), ("mix.s", ""), ("mix.hsaco", "")] {
        let ran = gate(&[("flip.s", &clean), (name, content)], &["--deny", "register-spill"]);
        assert!(ran.status == 3 && ran.stderr.contains(name), "{ran:?}");
    }
}

#[test]
fn a_library_for_several_gpus_is_gated_for_one_at_a_time() {
    let gate = |more: &[&str]| {
        let mut command = command();
        command.env("WAVELENS_OBJDUMP", "/nowhere/llvm-objdump").arg("report").arg(fixture("compiled/libkernels.so"));
        run(command.args(["--deny", "register-spill"]).args(more))
    };
    let ran = gate(&[]);
    assert!(ran.status == 3 && ran.stderr.contains("The code for gfx942 was not checked"), "{ran:?}");
    assert_eq!(gate(&["--target", "gfx942"]).status, 0);
}

#[test]
fn a_shape_that_does_not_fit_one_kernel_leaves_the_others_checked() {
    let both = text("compiled/padded.s").replacen(".max_flat_workgroup_size: 1024", ".max_flat_workgroup_size: 64", 1);
    let ran = gate(&[("k.s", &both)], &["--workgroup", "32,8", "--deny", "bank-conflict"]);
    assert!(ran.status == 0 && ran.stderr.contains("transpose_naive") && ran.stderr.contains("at most 64"), "{ran:?}");
}
