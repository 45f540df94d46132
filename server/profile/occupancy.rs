//! What a kernel asks of a SIMD, as far as the capture tells.

use super::costs::Kernel;
use crate::gpu::occupancy::Resources;
use crate::trace::Dispatch;

/// The dispatch knows the launch's size and its dynamic LDS, and the compiler the exact registers.
pub fn resources(kernel: &Kernel, dispatch: Option<&Dispatch>) -> Resources {
    let metadata = kernel.metadata.clone().unwrap_or_default();
    Resources {
        vgprs: metadata.vgprs.or(dispatch.and_then(|dispatch| dispatch.vgprs)),
        sgprs: metadata.sgprs.or(dispatch.and_then(|dispatch| dispatch.sgprs)),
        lds_bytes: metadata.lds_bytes.max(dispatch.and_then(|dispatch| dispatch.lds_bytes)),
        threads: dispatch.and_then(|dispatch| dispatch.threads()).or(metadata.max_threads),
        wave_size: metadata.wave_size,
        wgp_mode: metadata.wgp_mode,
    }
}
