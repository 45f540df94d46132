//! How much a kernel did in a capture, in few enough figures to keep for one that is not loaded.

use super::duration::KernelDuration;
use crate::analysis::lines::timing::Timing;
use crate::gpu::Class;

#[derive(Clone, Copy, Debug)]
pub struct Work {
    pub duration: KernelDuration,
    /// In a traced wave.
    pub multiply_adds: f64,
    /// In each lane of a traced wave.
    pub global_bytes: f64,
}

impl Work {
    pub fn new(timing: Timing<'_>, duration: KernelDuration) -> Self {
        let (mut multiply_adds, mut global_bytes) = (0.0, 0.0);
        for &row in &timing.kernel.rows {
            let (instruction, hits) = (&timing.code.rows[row].instruction, timing.code.totals(row).hits as f64);
            match instruction.class {
                Class::Matrix => multiply_adds += instruction.multiply_adds().unwrap_or(0) as f64 * hits,
                Class::Global => {
                    global_bytes += instruction.memory.and_then(|it| it.width).map_or(0.0, f64::from) * hits
                }
                _ => {}
            }
        }
        let waves = timing.kernel.traced_waves().max(1) as f64;
        Self { duration, multiply_adds: multiply_adds / waves, global_bytes: global_bytes / waves }
    }
}
