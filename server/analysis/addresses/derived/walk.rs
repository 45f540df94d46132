//! Lane addresses of code that nothing traced.
//!
//! Each wave of the workgroup is walked from the entry, on the machine that replays traces. A known branch is followed.
//! An unknown one goes another way in each walk, until no way is left (`map`). So a flaw is real on some path.
//!
//! A loop is left after a few passes (`walker`). Further walks then run it with all that it changes made unknown,
//! which stands for any pass. An access whose lanes keep their pattern there is known for all passes. Of any other,
//! the passes that were walked are a sample.

mod map;
mod walker;
mod weight;

use rayon::prelude::*;

use self::map::Map;
use self::walker::Walker;
use super::merge::{self, ReplayedSite, Replays};
use super::prepared::{self, Prepared};
use super::replay::slice::Slicer;
use super::replay::{Replay, WaveStart};
use super::workgroup::ids::IdUse;
use super::workgroup::search::{Part, Scenario};
use super::workgroup::{self, Workgroup, WorkgroupBasis};
use super::{Blocker, DerivedAccesses, Failure};
use crate::analysis::lines::costs::Kernel;
use crate::analysis::schedule::loops::Loops;
use crate::trace::{Code, WorkgroupSize};

/// How many instructions are walked for one kernel, over all its waves.
const WALK_INSTRUCTIONS: usize = 4_000_000;

impl DerivedAccesses {
    /// For code without totals. `workgroup` serves unless the kernel requires a size.
    pub fn walk(code: &Code, loops: &Loops, kernel: &Kernel, workgroup: Option<Workgroup>) -> Self {
        let rows = prepared::sites(code, kernel);
        let mut derived = Self { is_walked: true, ..Self::default() };
        if rows.is_empty() {
            return derived;
        }
        let program =
            Prepared::new(code, kernel, &kernel.rows.iter().copied().filter(|&it| code.can_run(it)).collect());
        let sites = if code.families.is_empty() {
            derived.failure = Some(Failure::UnknownGpu);
            Err(Blocker::Failure)
        } else {
            derived.walk_waves(&program, loops, workgroup).ok_or(Blocker::Workgroup)
        };
        let unknown = |blocker| rows.iter().map(|&row| ReplayedSite::unknown(code, row, blocker)).collect();
        derived.assemble(code, code.target.as_ref(), &sites.unwrap_or_else(unknown), program.wave_size);
        weight::weigh(&mut derived, &program, loops);
        derived
    }

    /// `None` when the code reads y or z, and nothing gives the shape.
    fn walk_waves(
        &mut self,
        program: &Prepared<'_>,
        loops: &Loops,
        given: Option<Workgroup>,
    ) -> Option<Vec<ReplayedSite>> {
        let required = program.metadata.and_then(|metadata| WorkgroupSize::new(metadata.required_size?));
        let stated = required.map(|size| Workgroup { size, basis: WorkgroupBasis::Stated }).or(given);
        let uses = if stated.is_some() { IdUse::provided(program) } else { IdUse::find(program) };
        let longest = WorkgroupSize::new([workgroup::most_threads(program), 1, 1]).filter(|_| !uses.y && !uses.z);
        let workgroup = stated.or(longest.map(|size| Workgroup { size, basis: WorkgroupBasis::AnyLength }))?;

        let map = Map::new(program, loops)?;
        let slicer = Slicer::new(program, map.steps());
        let waves = workgroup.size.threads().div_ceil(program.wave_size as u32);
        let budget = WALK_INSTRUCTIONS / waves as usize;
        let walk = |wave: usize, assumes_in_bounds| {
            let start = WaveStart::new(program, uses, workgroup.size.get(), stated.is_some(), wave as u32);
            slicer.run(|sliced| Walker::run(program, sliced, &map, &start, budget, assumes_in_bounds))
        };
        let (replays, were_capped): (Vec<Replay>, Vec<bool>) =
            (0..waves as usize).into_par_iter().map(|wave| walk(wave, false)).unzip();
        self.workgroup = Some(workgroup);
        self.assumed_wave_size = program.wave_size_is_assumed.then_some(program.wave_size);
        self.cap = were_capped.contains(&true).then_some(budget);

        let parts: Vec<Part> = (0..waves).map(|it| Part { replay: it as usize, wave_index: it, waves: 1 }).collect();
        let replays = Replays {
            sure_parts: stated.is_none().then(|| parts[..parts.len() - 1].to_vec()),
            scenarios: &[Scenario { size: workgroup.size.get(), parts }],
            replays: &replays,
            in_bounds: &|wave| walk(wave, true).0,
            unreached: Blocker::NotReplayed,
        };
        Some(merge::measure_sites(program, &replays))
    }
}
