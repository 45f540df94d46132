//! Finds the workgroups that agree with the recorded branches.
//!
//! Each possible shape is tried. Under it, each distinct path is replayed once for every wave index that
//! it can have had. A shape is dropped when some path contradicts all of its indexes. What remains are
//! scenarios: ways in which the traced waves can have run.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::ids::IdUse;
use super::{LaunchOrder, Workgroup, WorkgroupBasis};
use crate::analysis::addresses::derived::prepared::Prepared;
use crate::analysis::addresses::derived::replay::cache::ReplayCache;
use crate::analysis::addresses::derived::replay::slice::{Sliced, Slicer};
use crate::analysis::addresses::derived::replay::{self, Replay, ReplayEnd, WaveStart};
use crate::analysis::addresses::derived::workgroup;
use crate::analysis::launch::choose::LaunchSource;
use crate::analysis::schedule::wave_paths::{PATH_INSTRUCTIONS, WavePath};
use crate::gpu::Time;
use crate::trace::{RowIndex, Slot, WorkgroupSize};

/// How many instructions are replayed for one kernel, over all paths, shapes and wave indexes.
pub const KERNEL_INSTRUCTIONS: usize = 1_000_000;
/// Each replay keeps a list for each access, so their product is bounded too.
const SITE_LISTS: usize = 500_000;
/// How many instructions trying every shape may take. Shapes seldom agree, so more would only delay an "unknown".
const SHAPE_INSTRUCTIONS: usize = 250_000;

/// Some traced waves that took one path.
pub struct Traveller {
    /// An index into the paths.
    pub path: usize,
    /// `None` for waves that are known only by their number.
    pub launch: Option<(Slot, Time)>,
    pub waves: u64,
}

/// One replay, standing for some of the traced waves.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Part {
    /// An index into [`Search::replays`].
    pub replay: usize,
    pub wave_index: u32,
    pub waves: u64,
}

pub struct Scenario {
    pub size: [u32; 3],
    pub parts: Vec<Part>,
}

pub struct Search<'a> {
    program: &'a Prepared<'a>,
    paths: &'a [&'a WavePath],
    shortcuts: Option<Shortcuts<'a>>,
    uses: IdUse,
    stated: Option<(WorkgroupSize, LaunchSource)>,
    /// The path and the start of each replay.
    pub inputs: Vec<(usize, WaveStart)>,
    pub replays: Vec<Replay>,
    /// How many instructions of each path were replayed at most.
    pub length: usize,
    pub scenarios: Vec<Scenario>,
    knows_size: bool,
}

struct Shortcuts<'a> {
    cache: &'a ReplayCache,
    /// That of the program.
    digest: u64,
    slicer: Slicer<'a>,
}

pub enum SearchError {
    Contradiction(RowIndex),
    TooManyShapes,
}

impl<'a> Search<'a> {
    pub fn run(
        program: &'a Prepared<'a>,
        paths: &'a [&'a WavePath],
        travellers: &[Traveller],
        order: &LaunchOrder,
        stated: Option<(WorkgroupSize, LaunchSource)>,
        cache: Option<&'a ReplayCache>,
    ) -> Result<Self, SearchError> {
        let find_uses = || if stated.is_some() { IdUse::provided(program) } else { IdUse::find(program) };
        let prepare = |cache| {
            let steps = paths.iter().flat_map(|path| path.distinct_steps());
            Shortcuts { cache, digest: program.digest(), slicer: Slicer::new(program, steps) }
        };
        let (uses, shortcuts) = rayon::join(find_uses, || cache.map(prepare));
        let mut search = Self {
            program,
            paths,
            shortcuts,
            uses,
            stated,
            inputs: Vec::new(),
            replays: Vec::new(),
            length: 0,
            scenarios: Vec::new(),
            knows_size: false,
        };
        // The order of launches is only a habit of the hardware, so the branches may overrule it.
        let has_order = order.waves_per_workgroup(program).is_some() || search.stated.is_some();
        match search.try_with(travellers, order) {
            Err(SearchError::Contradiction(_)) if has_order => search.try_with(travellers, &LaunchOrder::default())?,
            result => result?,
        }
        Ok(search)
    }

    fn try_with(&mut self, travellers: &[Traveller], order: &LaunchOrder) -> Result<(), SearchError> {
        let waves = order.waves_per_workgroup(self.program);
        self.knows_size = waves.is_some();
        if let Some((size, _)) = self.stated {
            return self.try_shapes(vec![size.get()], travellers, order);
        }
        let mut shapes = workgroup::shapes(self.program, self.uses, waves);
        if self.uses.y || self.uses.z {
            return self.try_shapes(self.affordable(shapes)?, travellers, order);
        }
        // A shorter row only lacks lanes of the longest, so it is tried only if the branches ask for it.
        let longest = self.try_shapes(shapes.next().into_iter().collect(), travellers, order);
        match (longest, waves) {
            (Err(SearchError::Contradiction(row)), Some(_)) => {
                let shorter = self.affordable(shapes).ok().filter(|shorter| !shorter.is_empty());
                self.try_shapes(shorter.ok_or(SearchError::Contradiction(row))?, travellers, order)
            }
            (result, _) => result,
        }
    }

    fn affordable(&self, shapes: impl Iterator<Item = [u32; 3]>) -> Result<Vec<[u32; 3]>, SearchError> {
        // Setting a wave up costs about as much as this many instructions.
        const START: usize = 30;
        let length = START + self.paths.iter().map(|path| path.length()).max().unwrap_or(0);
        let mut work = 0;
        let within_budget = |size| {
            work += self.waves_in(size) as usize * length;
            if work <= SHAPE_INSTRUCTIONS { Ok(size) } else { Err(SearchError::TooManyShapes) }
        };
        shapes.map(within_budget).collect()
    }

    fn waves_in(&self, size: [u32; 3]) -> u32 {
        size.iter().product::<u32>().div_ceil(self.program.wave_size as u32)
    }

    /// The parts of the first scenario that cannot be a workgroup's last wave, unless its size is known.
    pub fn sure_parts(&self) -> Option<Vec<Part>> {
        let scenario = self.scenarios.first()?;
        // Where nothing tells the number of waves, the first may be the last.
        let whole_waves = if self.knows_size { self.waves_in(scenario.size) - 1 } else { 0 };
        let is_open = self.stated.is_none() && !self.uses.y && !self.uses.z;
        is_open.then(|| scenario.parts.iter().copied().filter(|part| part.wave_index < whole_waves).collect())
    }

    fn try_shapes(
        &mut self,
        shapes: Vec<[u32; 3]>,
        travellers: &[Traveller],
        order: &LaunchOrder,
    ) -> Result<(), SearchError> {
        let mut positions = FxHashMap::default();
        let plans: Vec<Vec<Vec<Part>>> =
            shapes.iter().map(|&size| self.plan(size, travellers, order, &mut positions)).collect();
        if positions.len() * self.program.sites.len() > SITE_LISTS {
            return Err(SearchError::TooManyShapes);
        }
        let mut inputs: Vec<_> = positions.into_iter().collect();
        inputs.sort_by_key(|(_, position)| *position);
        self.inputs = inputs.into_iter().map(|(input, _)| input).collect();
        self.length = self.affordable_length();
        self.replays =
            (0..self.inputs.len()).into_par_iter().with_max_len(1).map(|index| self.replay(index, false)).collect();

        self.scenarios = shapes.into_iter().zip(plans).flat_map(|(size, plan)| self.survivors(size, plan)).collect();
        let contradiction = self.replays.iter().find_map(|replay| match replay.ending {
            ReplayEnd::Contradiction(row) => Some(row),
            _ => None,
        });
        match contradiction {
            Some(row) if self.scenarios.is_empty() => Err(SearchError::Contradiction(row)),
            _ => Ok(()),
        }
    }

    pub fn replay(&self, index: usize, assumes_in_bounds: bool) -> Replay {
        let (path, start) = &self.inputs[index];
        let path = self.paths[*path];
        let run =
            |sliced: Option<&Sliced>| replay::run(self.program, sliced, path, self.length, start, assumes_in_bounds);
        let Some(Shortcuts { cache, digest, slicer }) = &self.shortcuts else { return run(None) };
        cache.get_or((digest, path, self.length, start, assumes_in_bounds), || slicer.run(|sliced| run(Some(sliced))))
    }

    /// For each set of alike waves, the replays that may stand for them.
    fn plan(
        &self,
        size: [u32; 3],
        travellers: &[Traveller],
        order: &LaunchOrder,
        positions: &mut FxHashMap<(usize, WaveStart), usize>,
    ) -> Vec<Vec<Part>> {
        let count = self.waves_in(size);
        let is_ordered = self.stated.is_some() || self.knows_size;
        let mut alike: BTreeMap<(Option<u32>, usize), u64> = BTreeMap::new();
        for traveller in travellers {
            let index =
                traveller.launch.filter(|_| is_ordered).and_then(|(slot, begin)| order.index(slot, begin, count));
            *alike.entry((index, traveller.path)).or_default() += traveller.waves;
        }
        let mut plan = Vec::new();
        for ((index, path), waves) in alike {
            let part = |wave_index: u32| {
                let start = WaveStart::new(self.program, self.uses, size, self.stated.is_some(), wave_index);
                let next = positions.len();
                Part { replay: *positions.entry((path, start)).or_insert(next), wave_index, waves }
            };
            plan.push(index.map_or(0..count, |index| index..index + 1).map(part).collect());
        }
        plan
    }

    fn affordable_length(&self) -> usize {
        let total =
            |length: usize| self.inputs.iter().map(|(path, _)| self.paths[*path].length().min(length)).sum::<usize>();
        if total(PATH_INSTRUCTIONS) <= KERNEL_INSTRUCTIONS {
            PATH_INSTRUCTIONS
        } else {
            KERNEL_INSTRUCTIONS / self.inputs.len()
        }
    }

    /// Whether some path is longer than what was replayed of it.
    pub fn is_capped(&self) -> bool {
        self.paths.iter().any(|path| path.length() > self.length || path.length() == PATH_INSTRUCTIONS)
    }

    /// Where a wave's index is open, each index that fits occurs in some scenario.
    fn survivors(&self, size: [u32; 3], mut plan: Vec<Vec<Part>>) -> Vec<Scenario> {
        for choices in &mut plan {
            choices.retain(|part| !matches!(self.replays[part.replay].ending, ReplayEnd::Contradiction(_)));
        }
        if plan.iter().any(Vec::is_empty) {
            return Vec::new();
        }
        let scenario = |choice: usize| Scenario {
            size,
            parts: plan.iter().map(|choices| choices[choice.min(choices.len() - 1)]).collect(),
        };
        (0..plan.iter().map(Vec::len).max().unwrap_or(0)).map(scenario).collect()
    }

    /// The workgroup of the first scenario, and how sure it is.
    pub fn workgroup(&self) -> Option<Workgroup> {
        let size = self.scenarios.first()?.size;
        let basis = match (self.uses.y || self.uses.z, self.knows_size) {
            _ if matches!(self.stated, Some((_, LaunchSource::User))) => WorkgroupBasis::Given,
            _ if self.stated.is_some() => WorkgroupBasis::Stated,
            (false, true) => WorkgroupBasis::Launches,
            (false, false) => WorkgroupBasis::AnyLength,
            (true, _) if self.scenarios.iter().all(|scenario| scenario.size == size) => WorkgroupBasis::OnlyFit,
            (true, _) => WorkgroupBasis::OneOfSeveral,
        };
        Some(Workgroup { size: WorkgroupSize::new(size)?, basis })
    }
}
