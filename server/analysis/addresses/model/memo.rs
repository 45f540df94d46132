//! Waves mostly repeat each other's addresses, moved by a constant. That need not be measured again.

use super::measure::{AccessCost, AccessModel};
use crate::gpu::Lanes;

/// The latest pattern of one site, and its measures so far.
#[derive(Default)]
pub struct Memo {
    lanes: Option<Lanes>,
    /// By the lowest byte of the distance from `lanes`. Banks, requests and alignments all repeat
    /// after 256 bytes.
    measures: Vec<(u8, AccessCost)>,
}

impl Memo {
    /// The model must always be the same.
    pub fn measure(&mut self, model: &AccessModel, lanes: &Lanes) -> AccessCost {
        // Up there, addresses wrap around or leave global memory.
        if lanes.bits() >> 48 != 0 {
            return model.measure(lanes);
        }
        let distance = self.lanes.as_ref().and_then(|known| known.distance_to(lanes)).unwrap_or_else(|| {
            self.lanes = Some(lanes.clone());
            self.measures.clear();
            0
        }) as u8;
        let known = self.measures.iter().find(|known| known.0 == distance).map(|known| known.1);
        known.unwrap_or_else(|| {
            let measure = model.measure(lanes);
            self.measures.push((distance, measure));
            measure
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::{AccessKind, Family, Instruction};

    #[test]
    fn a_remembered_measure_is_the_one_that_the_ruler_gives() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..200 {
            let family = *random.choice(&[Family::Gfx90a, Family::Gfx942, Family::Gfx950, Family::Gfx12]).unwrap();
            let kind = random.choice(["load", "store", "atomic", "lds_load", "lds_store"]).unwrap();
            let kind = AccessKind::from_marker(&format!("addr_trace_{kind}")).unwrap();
            let pieces = std::iter::once(0..1 << random.u32(..5)).collect();
            let model =
                AccessModel::new(Some(family), kind, Instruction::parse("flat_load_dword v0, v[0:1]").memory, pieces);
            let mut memo = Memo::default();
            let stride = random.u64(..140);
            let sparse = random.u64(..);
            let mask = if random.bool() { u64::MAX } else { sparse };
            for _ in 0..40 {
                let base = 4 * random.u64(..4) + 64 * random.u64(..16) + (u64::from(random.u8(..9) == 0) << 48);
                let stray = random.usize(..640);
                let lanes = Lanes::new(64, mask, |lane| base + stride * if lane == stray { 77 } else { lane as u64 });
                assert_eq!(memo.measure(&model, &lanes), model.measure(&lanes));
            }
        }
    }
}
