//! How much a bank conflict matters where nothing was measured: its extra cycles against the work of the busiest
//! unit. Each loop counts as 16 passes. That ranks conflicts, and is no share of time.

use crate::analysis::addresses::derived::prepared::Prepared;
use crate::analysis::addresses::derived::{DerivedAccess, DerivedAccesses};
use crate::analysis::schedule::loops::Loops;
use crate::gpu::{self, Class, Space};
use crate::program::RowIndex;

const PASSES: f64 = 16.0;
/// They share the LDS and the way to memory. Each takes as many cycles for a vector instruction.
const SIMDS: f64 = 4.0;

pub fn weigh(derived: &mut DerivedAccesses, program: &Prepared<'_>, loops: &Loops) {
    let times = |row: RowIndex| PASSES.powi(loops.all_around(row).count() as i32);
    // The cycles that a wave spends on an access in any case, and the extra ones.
    let lds_cycles = |site: &DerivedAccess| {
        let Some(group) = site.exact().filter(|group| group.kind().space == Space::Lds) else { return (0.0, 0.0) };
        let extra = group.totals.extra as f64 / group.totals.executions.max(1) as f64;
        (group.model.phases(program.wave_size) as f64 * times(site.rows[0]), extra * times(site.rows[0]))
    };
    let lds: f64 = derived.sites.iter().map(lds_cycles).map(|(least, extra)| least + extra).sum();
    let (mut matrix, mut vector, mut global) = (0.0, 0.0, 0.0);
    for row in program.rows() {
        let instruction = &program.code.rows[row].instruction;
        if matches!(instruction.class, Class::Vector | Class::Matrix) {
            vector += times(row);
            matrix += times(row) * f64::from(gpu::matrix::cycles(instruction, &program.code.families).unwrap_or(0));
        } else if let Some(memory) = instruction.memory.filter(|_| instruction.class == Class::Global) {
            global += times(row) * f64::from(memory.width.unwrap_or(0).max(4));
        }
    }
    let busiest = [matrix / SIMDS, vector, lds, global].into_iter().fold(1.0, f64::max);

    for site in &mut derived.sites {
        site.weight = Some(lds_cycles(site).1 / busiest);
    }
    for index in 0..derived.merged.len() {
        let weight = derived.merged[index].rows.iter().filter_map(|&row| derived.at(row)?.weight).sum();
        derived.merged[index].weight = Some(weight);
    }
}
