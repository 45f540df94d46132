//! How many waves of a kernel fit on a SIMD at once, and what keeps out the next one.

use super::{Generation, Target};

/// What a kernel asks for. A resource that is `None` limits nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Resources {
    /// AGPRs included, as the compiler counts them.
    pub vgprs: Option<u32>,
    pub sgprs: Option<u32>,
    /// For one workgroup.
    pub lds_bytes: Option<u32>,
    /// The launch may have added dynamic LDS to `lds_bytes`.
    pub may_have_more_lds: bool,
    /// In one workgroup. Without it, LDS limits nothing.
    pub threads: Option<u32>,
    /// `threads` is only the most that the kernel allows.
    pub may_have_fewer_threads: bool,
    /// 32 by default on RDNA.
    pub wave_size: Option<u32>,
    /// On by default on RDNA.
    pub wgp_mode: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// Every slot can be filled.
    Slots,
    Vgprs,
    Sgprs,
    Lds,
    /// The slots that are left cannot hold a whole workgroup.
    WorkgroupSize,
}

/// An upper bound: a small launch fills fewer slots.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Residency {
    /// For each SIMD.
    pub waves: u32,
    pub slots: u32,
    /// `None` when figures that only the launch knows could lower `waves`.
    pub limit: Option<Limit>,
}

/// For wave32 and WGP mode on RDNA.
struct Capacity {
    slots: u32,
    vgprs: u32,
    vgpr_granule: u32,
    /// Shared by four SIMDs.
    lds_bytes: u32,
    lds_granule: u32,
}

fn capacity(target: &Target) -> Option<Capacity> {
    let (slots, vgprs, vgpr_granule, lds_kib, lds_granule) = match target.name() {
        "gfx908" => (10, 256, 4, 64, 512),
        "gfx90a" | "gfx942" => (8, 512, 8, 64, 512),
        "gfx950" => (8, 512, 8, 160, 1280),
        "gfx1100" | "gfx1101" | "gfx1151" | "gfx1200" | "gfx1201" => (16, 1536, 24, 128, 1024),
        "gfx1102" | "gfx1103" | "gfx1150" | "gfx1152" | "gfx1153" => (16, 1024, 16, 128, 1024),
        name if name.starts_with("gfx103") && target.is_known() => (16, 1024, 16, 128, 1024),
        "gfx1250" => (16, 1024, 16, 320, 2048),
        _ => return None,
    };
    Some(Capacity { slots, vgprs, vgpr_granule, lds_bytes: lds_kib * 1024, lds_granule })
}

/// What one CU, or one WGP, can hold of a kernel.
struct Room {
    slots: u32,
    simds: u32,
    /// The waves of one workgroup.
    group: Option<u32>,
    /// In waves, for all the SIMDs together.
    waves: u32,
    limit: Limit,
}

impl Room {
    fn of(target: &Target, asked: &Resources) -> Option<Self> {
        const SGPRS: u32 = 800;
        const SGPR_GRANULE: u32 = 16;
        let has = capacity(target)?;
        let gfx9 = target.generation() == Some(Generation::Gfx9);
        let wave_size = if gfx9 || asked.wave_size == Some(64) { 64 } else { 32 };
        // gfx1250 has no CU mode.
        let cu_mode = !gfx9 && target.name() != "gfx1250" && asked.wgp_mode == Some(false);
        let (pool, simds) = if cu_mode { (has.lds_bytes / 2, 2) } else { (has.lds_bytes, 4) };
        let group = asked.threads.map(|threads| threads.div_ceil(wave_size).max(1));

        let by_vgprs = asked.vgprs.map(|used| {
            let halved = if gfx9 { 1 } else { wave_size / 32 };
            (has.vgprs / has.vgpr_granule) / used.max(1).div_ceil(has.vgpr_granule / halved) * simds
        });
        // Each wave gets one more granule, for the trap handler.
        let by_sgprs =
            asked.sgprs.filter(|_| gfx9).map(|used| SGPRS / SGPR_GRANULE / (used.div_ceil(SGPR_GRANULE) + 1) * simds);
        let by_lds = asked
            .lds_bytes
            .filter(|&used| used > 0)
            .zip(group)
            .map(|(used, group)| ((pool / has.lds_granule) / used.div_ceil(has.lds_granule)).saturating_mul(group));

        // A workgroup starts whole or not at all. A smaller one than the most allowed may leave nothing over.
        let unit = group.filter(|&waves| !asked.may_have_fewer_threads && waves <= has.slots * simds).unwrap_or(1);
        let whole = |waves: u32| waves - waves % unit;
        let mut room = Self { slots: has.slots, simds, group, waves: whole(has.slots * simds), limit: Limit::Slots };
        for (waves, limit) in [(by_vgprs, Limit::Vgprs), (by_lds, Limit::Lds), (by_sgprs, Limit::Sgprs)] {
            if let Some(waves) = waves.map(whole).filter(|&waves| waves < room.waves) {
                room = Self { waves, limit, ..room };
            }
        }
        Some(room)
    }
}

/// How many workgroups fit on a CU at once, or on a WGP.
pub fn workgroups(target: &Target, asked: &Resources) -> Option<u32> {
    let room = Room::of(target, asked)?;
    Some(room.waves / room.group?)
}

impl Residency {
    /// `None` for a target whose capacity is unknown. `peak` is the most waves that a SIMD was seen to hold.
    pub fn of(target: &Target, asked: &Resources, peak: Option<u32>) -> Option<Self> {
        let room = Room::of(target, asked)?;
        // Waves that do not divide evenly leave some SIMDs with one more.
        let waves = room.waves.div_ceil(room.simds);
        let limit = match room.limit {
            _ if waves == room.slots => Limit::Slots,
            Limit::Slots => Limit::WorkgroupSize,
            limit => limit,
        };
        // The kernel ran, so some SIMD held a wave.
        let waves = waves.max(1);
        if peak.is_some_and(|peak| peak > waves) {
            return None;
        }
        // More LDS or a smaller workgroup can only lower LDS's bound. That changes nothing if it is the lowest
        // already, or if the waves were seen to reach the bound.
        let uses_lds = asked.may_have_more_lds || asked.lds_bytes.is_some_and(|bytes| bytes > 0);
        let is_launch_known = !asked.may_have_more_lds && asked.threads.is_some() && !asked.may_have_fewer_threads;
        let is_certain = !uses_lds || is_launch_known || limit == Limit::Lds || peak == Some(waves);
        Some(Self { waves, slots: room.slots, limit: is_certain.then_some(limit) })
    }
}

/// What it takes to fit more waves on a SIMD. Each resource that must fall has the most that it may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NextWave {
    /// Workgroups start whole, so this can be several more than now.
    pub waves: u32,
    pub vgprs: Option<u32>,
    pub sgprs: Option<u32>,
    pub lds_bytes: Option<u32>,
}

impl NextWave {
    /// `None` when no more would fit, however little they asked for.
    pub fn of(target: &Target, asked: &Resources) -> Option<Self> {
        let waves = |asked: Resources| Residency::of(target, &asked, None).map_or(0, |residency| residency.waves);
        let now = waves(*asked);
        let bare = Resources { vgprs: None, sgprs: None, lds_bytes: None, ..*asked };
        if waves(bare) <= now {
            return None;
        }
        let most = |used: Option<u32>, alone: &dyn Fn(Option<u32>) -> Resources| {
            let (mut enough, mut too_much) = (0, used.filter(|_| waves(alone(used)) <= now)?);
            while too_much - enough > 1 {
                let middle = u32::midpoint(enough, too_much);
                if waves(alone(Some(middle))) > now { enough = middle } else { too_much = middle }
            }
            Some(enough)
        };
        let vgprs = most(asked.vgprs, &|vgprs| Resources { vgprs, ..bare });
        let sgprs = most(asked.sgprs, &|sgprs| Resources { sgprs, ..bare });
        let lds_bytes = most(asked.lds_bytes, &|lds_bytes| Resources { lds_bytes, ..bare });
        let waves = waves(Resources {
            vgprs: vgprs.or(asked.vgprs),
            sgprs: sgprs.or(asked.sgprs),
            lds_bytes: lds_bytes.or(asked.lds_bytes),
            ..bare
        });
        Some(Self { waves, vgprs, sgprs, lds_bytes })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_wave_needs_all_that_keeps_it_out_to_fall() {
        let next = |asked| {
            let next = NextWave::of(&Target::parse("gfx942").unwrap(), &asked)?;
            Some((next.waves, next.vgprs, next.sgprs, next.lds_bytes))
        };
        // 512 / 3 is 170, and registers come in eights.
        assert_eq!(next(vgprs(207)), Some((3, Some(168), None, None)));
        // A second workgroup of 8 waves makes 4 on a SIMD.
        assert_eq!(
            next(Resources { vgprs: Some(207), ..lds(48 << 10, 512) }),
            Some((4, Some(128), None, Some(32 << 10)))
        );
        // 64 KiB / 3 is 21,845, and LDS comes in blocks of 512 B.
        assert_eq!(next(Resources { vgprs: Some(100), ..lds(32 << 10, 256) }), Some((3, None, None, Some(21_504))));
        assert_eq!(next(Resources { sgprs: Some(90), ..vgprs(8) }), Some((8, None, Some(80), None)));
        assert_eq!(next(vgprs(64)), None);
        assert_eq!(next(Resources { threads: Some(768), ..vgprs(8) }), None);
    }

    fn fit(target: &str, asked: Resources) -> (u32, Limit) {
        let residency = Residency::of(&Target::parse(target).unwrap(), &asked, None).unwrap();
        (residency.waves, residency.limit.unwrap())
    }

    fn vgprs(count: u32) -> Resources {
        Resources { vgprs: Some(count), ..Resources::default() }
    }

    fn lds(bytes: u32, threads: u32) -> Resources {
        Resources { lds_bytes: Some(bytes), threads: Some(threads), ..Resources::default() }
    }

    /// The counts are those that LLVM 22 prints as `; Occupancy`.
    #[test]
    fn registers_are_handed_out_in_granules() {
        assert_eq!(fit("gfx942", vgprs(64)), (8, Limit::Slots));
        assert_eq!(fit("gfx942", vgprs(65)), (7, Limit::Vgprs));
        assert_eq!(fit("gfx908", vgprs(65)), (3, Limit::Vgprs));
        assert_eq!(fit("gfx1100", vgprs(97)), (12, Limit::Vgprs));
        assert_eq!(fit("gfx1030", vgprs(97)), (9, Limit::Vgprs));
        assert_eq!(fit("gfx1100", Resources { wave_size: Some(64), ..vgprs(97) }), (7, Limit::Vgprs));
    }

    /// 800 / (80 + 16) is 8, 800 / (96 + 16) is 7, and 800 / (112 + 16) is 6.
    #[test]
    fn sgprs_limit_only_gfx9() {
        let sgprs = |count| Resources { sgprs: Some(count), ..vgprs(8) };
        assert_eq!(fit("gfx942", sgprs(80)), (8, Limit::Slots));
        assert_eq!(fit("gfx942", sgprs(81)), (7, Limit::Sgprs));
        assert_eq!(fit("gfx942", sgprs(102)), (6, Limit::Sgprs));
        assert_eq!(fit("gfx908", sgprs(65)), (8, Limit::Sgprs));
        assert_eq!(fit("gfx1100", sgprs(102)), (16, Limit::Slots));
    }

    #[test]
    fn every_limit_rounds_down_to_whole_workgroups() {
        let launched = |threads, asked| Resources { threads: Some(threads), ..asked };
        // The registers hold 12 waves on a CU, which is one workgroup of 8.
        assert_eq!(fit("gfx942", launched(512, vgprs(168))), (2, Limit::Vgprs));
        assert_eq!(fit("gfx942", launched(1024, Resources { sgprs: Some(90), ..vgprs(8) })), (4, Limit::Sgprs));
        // 32 slots hold two workgroups of 12.
        assert_eq!(fit("gfx942", launched(768, vgprs(8))), (6, Limit::WorkgroupSize));
        let at_most = Resources { may_have_fewer_threads: true, ..launched(512, vgprs(168)) };
        assert_eq!(fit("gfx942", at_most), (3, Limit::Vgprs));
    }

    #[test]
    fn lds_is_shared_by_whole_workgroups() {
        assert_eq!(fit("gfx942", lds(16 << 10, 256)), (4, Limit::Lds));
        // 32 KiB rounds up to 33,280 B, so a fifth workgroup does not fit in 160 KiB.
        assert_eq!(fit("gfx950", lds(32 << 10, 256)), (4, Limit::Lds));
        assert_eq!(fit("gfx1100", lds(40 << 10, 256)), (6, Limit::Lds));
        assert_eq!(fit("gfx1100", Resources { wgp_mode: Some(false), ..lds(40 << 10, 256) }), (4, Limit::Lds));
        assert_eq!(fit("gfx942", lds(64 << 10, 64)), (1, Limit::Lds));
    }

    #[test]
    fn no_limit_is_named_that_the_launch_could_undercut() {
        let limit = |asked, peak| Residency::of(&Target::parse("gfx942").unwrap(), &asked, peak).unwrap().limit;
        let dynamic = Resources { may_have_more_lds: true, ..vgprs(200) };
        assert_eq!(limit(dynamic, None), None);
        assert_eq!(limit(dynamic, Some(1)), None);
        assert_eq!(limit(dynamic, Some(2)), Some(Limit::Vgprs));
        // At 1,024 threads all slots fill, and at 128 only two.
        assert_eq!(limit(Resources { may_have_fewer_threads: true, ..lds(20_000, 1024) }, None), None);
        assert_eq!(limit(Resources { may_have_fewer_threads: true, ..lds(20_000, 128) }, None), Some(Limit::Lds));
    }

    #[test]
    fn absurd_requests_and_unknown_targets_are_survived() {
        assert_eq!(fit("gfx942", Resources { vgprs: Some(u32::MAX), ..lds(1, u32::MAX) }), (1, Limit::Vgprs));
        assert_eq!(Residency::of(&Target::parse("gfx11-generic").unwrap(), &vgprs(8), None), None);
    }
}
