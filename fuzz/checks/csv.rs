//! A stats or sampling CSV gives instructions whose costs add up, or a problem.

use std::path::Path;

use wavelens::analysis::lines::costs::Costs;
use wavelens::capture::tables::{sampling, stats};
use wavelens::gpu::Cycles;

pub fn check(input: &[u8]) {
    let path = Path::new("table.csv");
    for code in [stats::parse(path, input), sampling::parse_csv(path, input, &[(1, "k".to_owned())].into())]
        .into_iter()
        .flatten()
    {
        let covered: Vec<usize> = code.functions.iter().flat_map(|function| function.rows.clone()).collect();
        assert!(covered.into_iter().eq(0..code.rows.len()), "the functions cover the rows, in order");
        assert!(code.totals.iter().flatten().all(|row| row.stall <= row.latency));
        let costs = Costs::of_code(&code);
        assert_eq!(
            costs.kernels.iter().map(|kernel| kernel.cost).sum::<Cycles>(),
            code.total_cost(),
            "every row is in one kernel"
        );
        for kernel in &costs.kernels {
            let on_lines: Cycles = kernel.compiled.lines.values().map(|line| line.own).sum();
            assert_eq!(on_lines + kernel.compiled.unattributed + kernel.marker_cost, kernel.cost);
        }
    }
}
