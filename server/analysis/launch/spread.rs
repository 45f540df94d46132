//! How a kernel's waves were spread over the CUs of the traced shader engines.

use std::collections::BTreeMap;

use crate::analysis::lines::timing::Timing;
use crate::gpu::{Cycles, Time};
use crate::trace::{LaunchLog, WaveLaunch};

#[derive(Clone, Debug, Default)]
pub struct Spread {
    /// The traced engines, those without a wave too.
    pub engines: u32,
    /// For each engine that had a wave, how many of its CUs had one.
    pub used: Vec<u32>,
    /// The time for which each CU held a wave, summed over them.
    pub resident: Cycles,
    /// The fewest and the most waves that a used CU got.
    pub waves: (u64, u64),
    /// Some CU got a wave after all of its earlier ones had ended.
    pub has_refilled: bool,
    /// A CU whose instructions were traced ran waves on a SIMD that was not.
    pub has_untraced_simds: bool,
}

#[derive(Default)]
struct Cu {
    waves: u64,
    busy_until: Option<Time>,
    simds: u64,
}

impl Spread {
    /// `launches` are ordered by engine and time.
    pub fn new(log: &LaunchLog, launches: &[&WaveLaunch], timing: Timing<'_>) -> Option<Self> {
        let bit = |simd: u8| 1 << (simd % 64);
        let mut traced_simds: BTreeMap<(u32, u8), u64> = BTreeMap::new();
        for wave in timing.waves().filter(|_| timing.has_all_waves()) {
            *traced_simds.entry((wave.slot.se, wave.slot.cu)).or_default() |= bit(wave.slot.simd);
        }
        let mut spread = Self { waves: (u64::MAX, 0), ..Self::default() };
        for of_engine in launches.chunk_by(|a, b| a.slot.se == b.slot.se) {
            let mut cus: [Cu; 256] = std::array::from_fn(|_| Cu::default());
            for launch in of_engine {
                let cu = &mut cus[usize::from(launch.slot.cu)];
                let (end, until) = (launch.end.unwrap_or(launch.begin), cu.busy_until.unwrap_or(launch.begin));
                spread.resident += Cycles::between(launch.begin.max(until), end);
                spread.has_refilled |= launch.begin > until;
                *cu = Cu {
                    waves: cu.waves + 1,
                    busy_until: Some(until.max(end)),
                    simds: cu.simds | bit(launch.slot.simd),
                };
            }
            let used = || (0..=u8::MAX).zip(&cus).filter(|(_, cu)| cu.waves > 0);
            for (number, cu) in used() {
                spread.waves = (spread.waves.0.min(cu.waves), spread.waves.1.max(cu.waves));
                let traced = traced_simds.get(&(of_engine[0].slot.se, number));
                spread.has_untraced_simds |= traced.is_some_and(|traced| cu.simds & !traced != 0);
            }
            spread.used.push(used().count() as u32);
        }
        spread.engines = log.engines.len().max(spread.used.len()) as u32;
        (spread.resident.0 > 0).then_some(spread)
    }

    pub fn used_cus(&self) -> u32 {
        self.used.iter().sum()
    }

    /// The CUs of the traced engines, if each has at least `per_engine`.
    pub fn cus(&self, per_engine: u32) -> u32 {
        let unused_engines = self.engines - self.used.len() as u32;
        self.used.iter().map(|&used| used.max(per_engine)).sum::<u32>() + unused_engines * per_engine
    }

    /// Whether no CU got two workgroups. Without their size in waves, one burst of equal size on each CU stands for it.
    pub fn has_one_workgroup_each(&self, size: Option<u64>) -> bool {
        const MOST_WAVES: u64 = 16;
        let (fewest, most) = self.waves;
        size.map_or(fewest == most && most <= MOST_WAVES && !self.has_refilled, |size| most <= size)
    }
}
