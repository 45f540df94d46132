//! Lane addresses derived from an ordinary capture.
//!
//! A capture holds the code and each wave's exact path, and the work-item ids are known. So each distinct
//! path is replayed on a `machine` whose registers hold what can be known of 64 lanes (`value`, `mask`),
//! with kernel arguments and loaded data left as unknowns. Each access leaves a `footprint`. The recorded
//! branches check the replay, and rule out workgroup shapes (`search`). Footprints with exact lanes are then
//! measured like recorded addresses (`measure`), and merged into what a reader sees (`assemble`).
//!
//! Code without a trace is walked instead (`walk`), on the same machine and with the same results.
//!
//! The replay is sound: whatever it does not model becomes an unknown, and is never guessed.

mod flaws;
mod footprint;
mod lane_groups;
mod measure;
mod merge;
mod neighbours;
mod prepared;
mod replay;
mod route;
mod symbolic;
mod walk;
mod workgroup;

use std::collections::{BTreeMap, BTreeSet};

pub use self::flaws::{Flaw, Premise};
pub use self::footprint::{Blocker, Caveats};
pub use self::lane_groups::{Argument, Runs, Spacing};
use self::merge::{Assembler, ReplayedSite, Replays};
use self::prepared::Prepared;
pub use self::replay::cache::ReplayCache;
pub use self::symbolic::value::SymbolKind as UnknownCause;
pub use self::workgroup::search::KERNEL_INSTRUCTIONS;
use self::workgroup::search::{Search, SearchError, Traveller};
pub use self::workgroup::{LaunchOrder, Workgroup, WorkgroupBasis};
use super::model::AccessGroup;
use crate::analysis::launch::choose::KernelLaunch;
use crate::analysis::launch::duration::CuTime;
use crate::analysis::lines::costs::Kernel;
use crate::analysis::schedule::wave_pass::Wave;
use crate::analysis::schedule::wave_paths::{Paths, WavePath};
use crate::gpu::{Cycles, Space, Target};
use crate::trace::{Code, RowIndex};

/// An issue that costs less than this share stays in the hover.
pub const COSTLY_SHARE: f64 = 0.02;
/// So do a walked kernel's conflicts, if they weigh less than this.
pub const COSTLY_WEIGHT: f64 = 0.1;

/// All that is derived for one kernel.
#[derive(Debug, Default)]
pub struct DerivedAccesses {
    /// One for each executed instruction, in listing order.
    pub sites: Vec<DerivedAccess>,
    /// The same with the copies on each line merged.
    pub merged: Vec<DerivedAccess>,
    pub workgroup: Option<Workgroup>,
    /// The wave size, if nothing told it and it was assumed.
    pub assumed_wave_size: Option<usize>,
    /// How many instructions of each path were replayed, if that was not all of them.
    pub cap: Option<usize>,
    pub failure: Option<Failure>,
    pub lds: Option<LdsUse>,
    pub cu_time: Option<CuTime>,
    /// Nothing traced the kernel, so executions and their sums are only those of the walks.
    pub is_walked: bool,
}

#[derive(Debug)]
pub struct DerivedAccess {
    /// The instruction and its copies, in listing order.
    pub rows: Vec<RowIndex>,
    pub executions: u64,
    /// How many of those were replayed. Sums are scaled up to all.
    pub replayed: u64,
    pub lanes: Knowledge,
    pub caveats: Caveats,
    /// What the lanes do if all bounds checks pass, when they are not exact otherwise.
    pub in_bounds: Option<Box<AccessGroup>>,
    /// It is false when the possible workgroups agree on the cost alone.
    pub has_one_pattern: bool,
    /// It has a flaw that only a workgroup's last wave shows, and that wave may lack the lanes for it.
    pub needs_full_wave: bool,
    /// In a walked kernel: its conflicts' extra cycles, against the work of the busiest unit. It is no share of time.
    pub weight: Option<f64>,
}

#[derive(Debug)]
pub enum Knowledge {
    Exact(Box<AccessGroup>),
    Runs(Box<Runs>),
    Inactive,
    Unknown(Blocker),
}

/// Why nothing is derived for a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// A wave's records stop at this instruction, or skip what follows it.
    CutPath(RowIndex),
    LostPackets,
    Contradiction(RowIndex),
    /// The GPU's instructions are not modelled.
    UnknownGpu,
}

/// Cycles of LDS, summed over the traced waves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LdsUse {
    /// Conflicts included. `None` when it differs between the possible GPUs.
    pub busy: Option<u64>,
    pub extra: u64,
    /// It is false when some accesses are left out, so that both figures are lower bounds.
    pub is_whole: bool,
    /// Some conflicts need lanes that may be inactive.
    pub is_conditional: bool,
    /// Some executions were not replayed, and may conflict more.
    pub is_sample: bool,
}

/// What the replay of one kernel starts from.
pub struct ReplayInput<'a> {
    pub code: &'a Code,
    pub kernel: &'a Kernel,
    pub target: Option<&'a Target>,
    /// The kernel's waves that were read, and their paths.
    pub waves: &'a [&'a Wave],
    pub paths: &'a Paths,
    pub order: &'a LaunchOrder,
    pub launch: &'a KernelLaunch,
    pub has_lost_packets: bool,
    pub cu_time: Option<CuTime>,
    /// Without it, every instruction of every replay runs. Tests hold the shortcuts against that.
    pub cache: Option<&'a ReplayCache>,
}

impl DerivedAccess {
    /// A finding must hold whatever the unknowns are. A flat pointer may lead into LDS, and lanes under an
    /// unknown test may be off.
    pub fn may_raise_findings(&self) -> bool {
        !self.needs_full_wave
            && self.caveats.test.is_none()
            && self.exact().is_some_and(|group| group.kind().space != Space::Flat)
    }

    pub fn exact(&self) -> Option<&AccessGroup> {
        if let Knowledge::Exact(group) = &self.lanes { Some(group) } else { None }
    }
}

impl DerivedAccesses {
    pub fn new(input: &ReplayInput<'_>) -> Self {
        let sites = prepared::sites(input.code, input.kernel);
        if sites.is_empty() {
            return Self::default();
        }
        let mut derived = Self { cu_time: input.cu_time, ..Self::default() };
        let unknown =
            |blocker| Vec::from_iter(sites.iter().map(|&row| ReplayedSite::unknown(input.code, row, blocker)));
        let (sites, wave_size) = match derived.replay(input) {
            Ok(Some(replayed)) => replayed,
            Ok(None) => (unknown(Blocker::Workgroup), 0),
            Err(failure) => {
                derived.failure = Some(failure);
                (unknown(Blocker::Failure), 0)
            }
        };
        derived.assemble(input.code, input.target, &sites, wave_size);
        if let Some(lds) = &mut derived.lds {
            lds.is_whole &= input.cu_time.is_none_or(|time| time.waves.is_some());
        }
        derived
    }

    fn assemble(&mut self, code: &Code, target: Option<&Target>, sites: &[ReplayedSite], wave_size: usize) {
        let assembler = Assembler { code, target, sites };
        (self.sites, self.merged) = assembler.accesses();
        self.lds = assembler.lds_use(wave_size);
    }

    /// Gives each access and the wave size, or `None` when there are too many workgroups to try.
    fn replay(&mut self, input: &ReplayInput<'_>) -> Result<Option<(Vec<ReplayedSite>, usize)>, Failure> {
        let ReplayInput { code, kernel, waves, .. } = *input;
        if code.families.is_empty() {
            return Err(Failure::UnknownGpu);
        }
        if input.has_lost_packets {
            return Err(Failure::LostPackets);
        }
        if let Some(wave) = waves.iter().find(|wave| !wave.reached_end(code)) {
            return Err(Failure::CutPath(wave.last_row));
        }
        let common_start = route::common_start(code, &kernel.rows);
        let (paths, travellers) = match travellers(input) {
            (paths, _) if paths.is_empty() => {
                let waves = common_start.rows().next().map_or(0, |row| code.totals(row).hits);
                (vec![&common_start], vec![Traveller { path: 0, launch: None, waves }])
            }
            recorded => recorded,
        };
        if let Some(row) = paths.iter().find_map(|path| route::find_gap(code, path)) {
            return Err(Failure::CutPath(row));
        }
        let program =
            Prepared::new(code, kernel, &paths.iter().flat_map(|path| path.distinct_rows()).collect::<BTreeSet<_>>())
                .launched(input.launch);
        let search = match Search::run(&program, &paths, &travellers, input.order, input.launch.workgroup, input.cache)
        {
            Ok(search) => search,
            Err(SearchError::Contradiction(row)) => return Err(Failure::Contradiction(row)),
            Err(SearchError::TooManyShapes) => return Ok(None),
        };
        self.workgroup = search.workgroup();
        self.assumed_wave_size = program.wave_size_is_assumed.then_some(program.wave_size);
        self.cap = search.is_capped().then_some(search.length);
        let replays = Replays {
            scenarios: &search.scenarios,
            replays: &search.replays,
            sure_parts: search.sure_parts(),
            in_bounds: &|index| search.replay(index, true),
            unreached: if waves.is_empty() { Blocker::NoWaveFiles } else { Blocker::NotReplayed },
        };
        Ok(Some((merge::measure_sites(&program, &replays), program.wave_size)))
    }

    /// Whether the workgroup's shape was recorded or given.
    pub fn knows_shape(&self) -> bool {
        use WorkgroupBasis::{Captured, Given, Stated};
        self.workgroup.is_some_and(|it| matches!(it.basis, Stated | Given | Captured))
    }

    /// The weight of all of a walked kernel's conflicts.
    pub fn conflict_weight(&self) -> f64 {
        self.sites.iter().filter_map(|site| site.weight).fold(0.0, |sum, weight| sum + weight)
    }

    /// What is known of one instruction.
    pub fn at(&self, row: RowIndex) -> Option<&DerivedAccess> {
        self.sites.binary_search_by_key(&row, |site| site.rows[0]).ok().map(|index| &self.sites[index])
    }

    /// Whether a conflict's extra cycles are worth a finding.
    pub fn is_costly(&self, extra: u64) -> bool {
        self.cu_share(extra).is_some_and(|share| share >= COSTLY_SHARE)
    }

    /// Some LDS cycles of the traced waves, and as many for the others that share their LDS, as a share of the CUs' time.
    pub fn cu_share(&self, cycles: u64) -> Option<f64> {
        self.cu_time.map(|time| Cycles(time.of_all_waves(cycles)).share_of(time.cycles))
    }
}

/// The distinct paths that were kept, and the waves that took them.
fn travellers<'a>(input: &ReplayInput<'a>) -> (Vec<&'a WavePath>, Vec<Traveller>) {
    let kept = input.waves.iter().filter_map(|wave| Some((wave.path, input.paths.get(wave.path)?)));
    let paths: BTreeMap<_, &WavePath> = kept.collect();
    let traveller = |wave: &&Wave| {
        let path = paths.keys().position(|id| *id == wave.path)?;
        Some(Traveller { path, launch: Some((wave.slot, wave.begin)), waves: 1 })
    };
    let travellers = input.waves.iter().filter_map(traveller).collect();
    (paths.into_values().collect(), travellers)
}

#[cfg(test)]
mod tests;
