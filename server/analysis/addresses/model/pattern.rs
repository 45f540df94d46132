//! The way that lanes walk through memory.

use crate::gpu::Lanes;

/// Distances are in bytes and count inactive lanes too, so a sparse mask does not change them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pattern {
    /// At most one lane is active.
    Single,
    Broadcast,
    /// Each lane's bytes adjoin its neighbour's. The stride is negative when they walk backward.
    Contiguous {
        stride: i64,
    },
    Strided {
        stride: i64,
    },
    /// Runs of `lanes` lanes, as a two-dimensional workgroup makes them. `pitch` leads from one run's
    /// start to the next.
    Rows {
        lanes: usize,
        stride: i64,
        pitch: i64,
    },
    Scattered,
}

impl Pattern {
    pub fn of(lanes: &Lanes, width: Option<u32>) -> Self {
        if lanes.mask().count_ones() < 2 {
            return Self::Single;
        }
        match fit(lanes, 64, 0) {
            Some((0, _)) => return Self::Broadcast,
            Some((stride, _)) if Some(stride.unsigned_abs()) == width.map(u64::from) => {
                return Self::Contiguous { stride };
            }
            Some((stride, _)) => return Self::Strided { stride },
            None => {}
        }
        // Any three addresses would fit some rows.
        let mut shapes =
            [32, 16, 8, 4, 2].map(|run| (run, 0)).into_iter().chain(std::iter::once_with(|| breaks(lanes)).flatten());
        let rows =
            |(run, shift)| fit(lanes, run, shift).map(|(stride, pitch)| Self::Rows { lanes: run, stride, pitch });
        if lanes.mask().count_ones() > 3 { shapes.find_map(rows).unwrap_or(Self::Scattered) } else { Self::Scattered }
    }

    pub fn stride(self) -> Option<i64> {
        match self {
            Self::Broadcast => Some(0),
            Self::Contiguous { stride } | Self::Strided { stride } | Self::Rows { stride, .. } => Some(stride),
            Self::Single | Self::Scattered => None,
        }
    }
}

/// The stride and pitch with which runs of `run` lanes give every address. Lane 0 is `shift` lanes
/// into its run.
fn fit(lanes: &Lanes, run: usize, shift: usize) -> Option<(i64, i64)> {
    // No run is longer than a wave, so a byte holds these, and dividing bytes is quick.
    let position =
        |lane: usize| (i64::from((lane + shift) as u8 / run as u8), i64::from((lane + shift) as u8 % run as u8));
    let steps = lanes.active().zip(lanes.active().skip(1)).map(|((from, a), (to, b))| {
        let from = position(from);
        let to = position(to);
        (to.0 - from.0, to.1 - from.1, b.wrapping_sub(a).cast_signed())
    });
    let (_, columns, bytes) = steps.clone().find(|(rows, ..)| *rows == 0)?;
    let stride = bytes / columns;
    let mut pitch = None;
    for (rows, columns, bytes) in steps {
        let rest = bytes.checked_sub(stride.checked_mul(columns)?)?;
        let expected = if rows == 0 { 0 } else { pitch.get_or_insert(rest / rows).checked_mul(rows)? };
        if rest != expected {
            return None;
        }
    }
    Some((stride, pitch.unwrap_or(0)))
}

/// The run length and shift of rows that are no power of two long, from where the stride breaks.
fn breaks(lanes: &Lanes) -> Option<(usize, usize)> {
    let step = |lane: usize| Some(lanes.get(lane)?.wrapping_sub(lanes.get(lane - 1)?));
    let stride = (2..lanes.count()).find_map(|lane| step(lane).filter(|&bytes| step(lane - 1) == Some(bytes)))?;
    let mut starts = (1..lanes.count()).filter(|&lane| step(lane).is_some_and(|bytes| bytes != stride));
    let first = starts.next()?;
    let run = starts.next().map_or(first.max(lanes.count() - first), |second| second - first);
    Some((run, (run - first % run) % run))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(mask: u64, address: impl Fn(u64) -> u64) -> Pattern {
        Pattern::of(&Lanes::new(64, mask, |lane| 0x1000 + address(lane as u64)), Some(4))
    }

    #[test]
    fn a_sparse_mask_does_not_stretch_the_stride() {
        assert_eq!(of(0b10101, |l| 4 * l), Pattern::Contiguous { stride: 4 });
        assert_eq!(of(0b10101, |_| 0), Pattern::Broadcast);
        assert_eq!(of(0b100, |l| 4 * l), Pattern::Single);
        assert_eq!(of(u64::MAX, |l| 1024 - 16 * l), Pattern::Strided { stride: -16 });
    }

    #[test]
    fn rows_are_found_at_any_length() {
        assert_eq!(of(u64::MAX, |l| 128 * (l % 32) + 4 * (l / 32)), Pattern::Rows { lanes: 32, stride: 128, pitch: 4 });
        assert_eq!(of(0x7777_7777, |l| 64 * (l / 16)), Pattern::Rows { lanes: 16, stride: 0, pitch: 64 });
        let mid_row = |l: u64| 4 * ((l + 4) % 10) + 400 * ((l + 4) / 10);
        assert_eq!(of(u64::MAX, mid_row), Pattern::Rows { lanes: 10, stride: 4, pitch: 400 });
    }

    #[test]
    fn one_stray_lane_makes_a_pattern_scattered() {
        assert_eq!(of(u64::MAX, |l| if l == 40 { 0 } else { 4 * l }), Pattern::Scattered);
        assert_eq!(of(u64::MAX, |l| l * l * 4), Pattern::Scattered);
        assert_eq!(of(0b111, |l| l * l * 4), Pattern::Scattered);
    }
}
