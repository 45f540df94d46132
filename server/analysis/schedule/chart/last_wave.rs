//! Which wave came last to each barrier of a chart. Waves of one CU that are released together waited for each other.

use super::Simd;
use crate::analysis::lines::cause::Cause;
use crate::analysis::schedule::wave_pass::{LONGEST_RELEASE, RELEASE_SPREAD};
use crate::analysis::window::Window;
use crate::gpu::Time;
use crate::trace::{RowIndex, Slot};

/// One wave's time at one barrier.
#[derive(Clone, Copy, Debug)]
pub struct Stay {
    pub row: RowIndex,
    pub arrived: Time,
    pub released: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LastWave {
    Traced { slot: Slot, arrived: Time },
    Untraced,
}

/// `stays` holds each slot's in order. No workgroup has more waves than `most_waves`.
pub fn mark(chart: &mut [Simd], stays: &[(Slot, Vec<Stay>)], window: Window, most_waves: usize) {
    for (slot, strip) in chart.iter_mut().flat_map(|simd| &mut simd.slots) {
        let Some((_, own)) = stays.iter().find(|(other, _)| other == slot) else { continue };
        for span in strip.spans.iter_mut().filter(|span| span.piece.cause == Cause::Barrier) {
            let Some(stay) = first_released(own, span.piece.end) else { continue };
            // The waves were not read past the window, so a later arrival could be missing.
            if stay.released > window.to {
                continue;
            }
            let of_cu = stays.iter().filter(|(other, _)| other.cu == slot.cu);
            let peers = of_cu.filter_map(|(other, stays)| {
                let peer = first_released(stays, stay.released - RELEASE_SPREAD)?;
                (peer.released <= stay.released + RELEASE_SPREAD).then_some((peer.arrived, *other))
            });
            let peers: Vec<(Time, Slot)> = peers.collect();
            // Chance can release two workgroups together.
            let last = peers.iter().max().filter(|_| peers.len() <= most_waves);
            span.last_wave = last.map(|&(arrived, slot)| match stay.released - arrived {
                ..=LONGEST_RELEASE => LastWave::Traced { slot, arrived },
                _ => LastWave::Untraced,
            });
        }
    }
}

fn first_released(stays: &[Stay], from: Time) -> Option<Stay> {
    stays.get(stays.partition_point(|stay| stay.released < from)).copied()
}
