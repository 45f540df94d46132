//! Assembly that is written from the instructions of hardware captures, and held against what those measured.

use std::fmt::Write;

use serde_json::Value;
use wavelens::capture::build::assembly;
use wavelens::trace::{Code, Function};

use crate::support::editor::Project;
use crate::support::{load, report, shared, wavelens, write};

/// With their workgroups, and whether a conflict took 9% of the CU's time or more. The others' took under 1.5%.
const CAPTURES: [(&str, &str, bool); 7] = [
    ("triton-gemm", "512", true),
    ("flydsl-attention", "256", true),
    ("counters", "256,2", true),
    ("triton-tiles/bn64", "256", false),
    ("triton-tiles/bn128", "256", false),
    ("kittens-gemm", "512", false),
    ("flydsl-hgemm", "256", false),
];

/// Branches keep their distances, so they lead to the right rows only if every length is counted right.
fn assembly_of(code: &Code, function: &Function) -> String {
    let target = code.target.as_ref().map_or("gfx942", |target| target.name());
    let mut text = format!(".amdgcn_target \"amdgcn-amd-amdhsa--{target}\"\n{}:\n", function.symbol);
    for row in &code.rows[function.rows.clone()] {
        writeln!(text, "\t{}", row.instruction).unwrap();
    }
    text + &format!(
        ".amdgpu_metadata\namdhsa.kernels:\n  - .name: {}\n    .vgpr_count: 123\n.end_amdgpu_metadata\n",
        function.symbol
    )
}

#[test]
#[ignore = "needs the hardware captures"]
fn counted_offsets_are_the_traced_addresses() {
    let mut wrong = std::collections::BTreeSet::new();
    let mut checked = 0;
    for folder in CAPTURES.iter().map(|(name, ..)| format!("real/{name}")).chain(["rdna".to_owned()]) {
        let mut state = crate::support::survey(&shared(&folder));
        for path in state.entries().iter().map(|entry| entry.summary.path.clone()).collect::<Vec<_>>() {
            let code = &state.load_once(&path, &mut Vec::new()).unwrap().trace.code;
            for function in code.functions.iter().filter(|it| code.target.is_some() && !it.symbol.is_empty()) {
                let built = assembly::parse(&path, &assembly_of(code, function)).unwrap().program;
                for (traced, built) in code.rows[function.rows.clone()].windows(2).zip(built.rows.windows(2)) {
                    checked += 1;
                    if traced[1].vaddr.0 - traced[0].vaddr.0 != built[1].vaddr.0 - built[0].vaddr.0 {
                        wrong.insert(traced[0].instruction.text().to_owned());
                    }
                }
            }
        }
    }
    assert!(
        checked > 5000 && wrong.is_empty(),
        "{} of {checked}: {:#?}",
        wrong.len(),
        Vec::from_iter(wrong.iter().take(40))
    );
}

#[test]
#[ignore = "needs the hardware captures"]
fn a_build_raises_the_conflicts_that_cost_on_hardware_and_no_others() {
    for (name, workgroup, is_costly) in CAPTURES {
        let loaded = load(&shared("real").join(name), &mut Vec::new()).loaded;
        let project = Project::empty();
        write(&project.path("k.s"), assembly_of(&loaded.trace.code, &loaded.trace.code.functions[0]));
        let json = wavelens(&[&"report", &project.root, &"--json", &"--workgroup", &workgroup]).json();
        let is_conflict = |finding: &Value| finding["code"] == "bank-conflict";
        assert_eq!(json["findings"].as_array().unwrap().iter().any(is_conflict), is_costly, "{name}");
    }
}

#[test]
#[ignore = "needs the hardware captures"]
fn a_hardware_capture_borrows_its_registers() {
    let loaded = load(&shared("real/flydsl-attention"), &mut Vec::new()).loaded;
    let project = Project::empty();
    crate::support::copy(&loaded.trace.path.join("code.json"), &project.path("ui_output_agent_1_dispatch_1/code.json"));
    let vgprs = || report(&project.root)["captures"][0]["summaries"][0]["vgprs"].clone();
    assert_eq!(vgprs(), Value::Null);
    write(&project.path("k.s"), assembly_of(&loaded.trace.code, &loaded.trace.code.functions[0]));
    assert_eq!(vgprs(), 123);
}
