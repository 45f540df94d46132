//! What a kernel asks of a SIMD, as far as the capture tells.

use crate::analysis::KernelAnalysis;
use crate::analysis::lines::costs::Kernel;
use crate::gpu::Space;
use crate::gpu::occupancy::Resources;
use crate::trace::{Code, Unit};

/// The compiler knows the exact registers. Only the launch knows the workgroup's size and its dynamic LDS.
pub fn resources(code: &Code, kernel: &Kernel, analysis: Option<&KernelAnalysis>) -> Resources {
    let metadata = kernel.metadata.clone().unwrap_or_default();
    let launch = analysis.map(|analysis| &analysis.launch);
    let of_triton = metadata.triton.as_ref().map(|it| it.lds_bytes.saturating_add(metadata.lds_bytes.unwrap_or(0)));
    let launched_lds = launch.and_then(|launch| launch.lds_bytes).or(of_triton);
    let threads = launch.and_then(|launch| launch.size()).map(|size| size.threads());
    let threads = threads.or(of_triton.and(metadata.max_threads));

    let may_have_more_lds = launched_lds.is_none() && may_use_lds(code, kernel);
    // A kernel that uses LDS and declares none gets all of it at launch.
    let lds_bytes = metadata.lds_bytes.max(launched_lds).filter(|&bytes| bytes > 0 || !may_have_more_lds);
    Resources {
        vgprs: metadata.vgprs.or(launch.and_then(|launch| launch.vgprs)),
        sgprs: metadata.sgprs.or(launch.and_then(|launch| launch.sgprs)),
        lds_bytes,
        may_have_more_lds,
        threads: threads.or(metadata.max_threads),
        may_have_fewer_threads: threads.is_none(),
        wave_size: metadata.wave_size,
        wgp_mode: metadata.wgp_mode,
    }
}

fn may_use_lds(code: &Code, kernel: &Kernel) -> bool {
    let mut accesses = kernel.rows.iter().filter_map(|&row| code.rows[row].instruction.memory);
    // Samples need not have hit the instructions that do.
    code.unit == Unit::Samples
        || (code.totals.is_none() && (kernel.rows.is_empty() || kernel.makes_calls))
        || accesses.any(|memory| matches!(memory.space, Space::Lds | Space::Flat) || memory.fills_lds)
}
