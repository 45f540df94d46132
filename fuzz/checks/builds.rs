//! A compiler's assembly, through to the analysis of its kernels.

use std::path::Path;

use wavelens::analysis::analyze;
use wavelens::analysis::lines::costs::{Costs, LoadedTrace};
use wavelens::capture::build::assembly;
use wavelens::program::same_code;
use wavelens::trace::Job;

pub fn check(input: &[u8]) {
    let path = Path::new("k.s");
    let Ok(build) = assembly::parse(path, &String::from_utf8_lossy(input)) else { return };
    let program = &build.program;
    assert!(program.rows.is_sorted_by(|a, b| a.vaddr < b.vaddr));
    let mut next = 0;
    for function in &program.functions {
        assert!(function.rows.start == next && !function.rows.is_empty());
        next = function.rows.end;
        if let Some(pairs) = same_code::pairs((program, function), (program, function)) {
            assert!(pairs.iter().all(|(a, b)| a == b));
        }
    }
    assert_eq!(next, program.rows.len());

    let kernels = program.functions.len();
    let trace = build.into_trace(path);
    let loaded = LoadedTrace { line_costs: Costs::new(&trace), trace };
    assert_eq!(analyze(&loaded, &|_| None, &Job::default(), &|_| {}).kernels.len(), kernels);
    for kernel in &loaded.line_costs.kernels {
        assert!(kernel.live_registers(&loaded.trace.code).is_none_or(|live| kernel.rows.contains(&live.peak.row)));
    }
}
