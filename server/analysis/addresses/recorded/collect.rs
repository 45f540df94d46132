//! Takes address blocks as they come.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::disassembly::Disassembly;
use super::site::{OpenSite, Site, SiteTally};
use super::{Accesses, RecordedAccesses, gather};
use crate::analysis::addresses::model::bundle::{self, Bundle, Member};
use crate::analysis::addresses::model::{AccessModel, AccessTally, Execution, ExecutionOrigin, Pattern};
use crate::analysis::markers::decode::Block;
use crate::gpu::{AccessKind, Direction, Family, Lanes, Space, Target, global};
use crate::trace::{Code, Funcmaps, Slot};

/// How many blocks of one wave wait for a neighbour, and how many waves do.
const OPEN_BUNDLES: usize = 8;
const OPEN_SLOTS: usize = 4096;
/// How many ways of combining one site are told apart.
const SHAPES: usize = 8;

pub struct AccessCollector<'a> {
    code: &'a Code,
    target: Option<Target>,
    funcmaps: &'a Funcmaps,
    /// Made at the first block, since most captures have none.
    disassembly: Option<Disassembly<'a>>,
    kernels: FxHashMap<String, Kernel>,
}

#[derive(Default)]
struct Kernel {
    family: Option<Family>,
    index: FxHashMap<(u64, u32, AccessKind), usize>,
    sites: Vec<OpenSite>,
    open: FxHashMap<Slot, Vec<Bundle>>,
}

impl<'a> AccessCollector<'a> {
    pub fn new(code: &'a Code, target: Option<&Target>, funcmaps: &'a Funcmaps) -> Self {
        Self { code, target: target.cloned(), funcmaps, disassembly: None, kernels: FxHashMap::default() }
    }

    /// Each wave's blocks must come in order. Waves may be interleaved.
    pub fn add(&mut self, symbol: &str, block: &Block) {
        // Where a swizzled buffer's lanes lie depends on a word of the descriptor that is not recorded.
        if block.descriptor & global::swizzle_bits(self.code.generation) != 0 {
            return;
        }
        let kernel = match self.kernels.get_mut(symbol) {
            Some(kernel) => kernel,
            None => {
                let family = self.target.as_ref().and_then(Target::family);
                self.kernels.entry(symbol.to_owned()).or_insert(Kernel { family, ..Kernel::default() })
            }
        };
        let site = *kernel.index.entry((block.codeobj, block.id, block.kind)).or_insert_with(|| {
            let disassembly = self.disassembly.get_or_insert_with(|| Disassembly::new(self.code, self.funcmaps));
            let found = disassembly.recover(symbol, block.codeobj, block.id, block.kind);
            kernel.sites.push(OpenSite::new(block, found, kernel.family));
            kernel.sites.len() - 1
        });
        kernel.add(site, block);
    }

    pub fn finish(self) -> Accesses {
        let finish = |(symbol, mut kernel): (String, Kernel)| {
            kernel.close_all();
            let mut sites: Vec<Site> = kernel.sites.iter().map(OpenSite::figures).collect();
            sites.sort_by_key(|site| (site.codeobj, site.id));
            (symbol, RecordedAccesses { sites, groups: gather::gather(&kernel.sites, self.target.as_ref()) })
        };
        Accesses { kernels: self.kernels.into_iter().map(finish).collect() }
    }
}

impl Kernel {
    fn add(&mut self, index: usize, block: &Block) {
        let site = &mut self.sites[index];
        let active = block.exec & !block.out_of_bounds;
        let lanes = Lanes::new(block.lanes, active, |lane| block.addresses[lane].0);
        let cost = site.memo.measure(&site.model, &lanes);
        site.totals.add(&lanes, &cost, 1);
        site.half_recorded |= lanes.mask() != active;
        if lanes.mask() == 0 {
            return;
        }
        let execution =
            Execution { origin: ExecutionOrigin::Recorded { time: block.time, slot: block.slot }, lanes, cost };
        let gains = !matches!(cost.pattern, Pattern::Broadcast | Pattern::Contiguous { .. });
        let merges = block.kind.direction != Direction::Atomic && block.kind.space != Space::Lanes;
        match site.model.width().filter(|_| gains && merges) {
            Some(width) => self.hold(block.slot, index, width, execution),
            None => site.tally_alone(index, execution),
        }
    }

    fn hold(&mut self, slot: Slot, index: usize, width: u32, execution: Execution) {
        if self.open.len() >= OPEN_SLOTS {
            self.close_all();
        }
        let sites = &mut self.sites;
        let bundles = self.open.entry(slot).or_default();
        // A site that comes round again begins a loop's next turn, or the slot's next wave.
        if bundles.iter().flat_map(|bundle| &bundle.members).any(|member| member.site == index) {
            for bundle in bundles.drain(..) {
                close(sites, self.family, bundle);
            }
        }
        let kind = sites[index].model.kind;
        let mut candidates = bundles.iter_mut().rev().filter(|bundle| bundle.kind == kind);
        let may_join = |bundle: &Bundle| sites[bundle.members[0].site].may_merge_with(&sites[index]);
        if !candidates.any(|bundle| may_join(bundle) && bundle.admit(index, width, &execution)) {
            if bundles.len() == OPEN_BUNDLES {
                close(sites, self.family, bundles.remove(0));
            }
            bundles.push(Bundle::new(kind, index, width, execution));
        }
    }

    fn close_all(&mut self) {
        let mut slots: Vec<(Slot, Vec<Bundle>)> = self.open.drain().collect();
        slots.sort_by_key(|(slot, _)| *slot);
        let mut bundles: Vec<Bundle> = slots.into_iter().flat_map(|(_, bundles)| bundles).collect();
        bundles.sort_by_key(|bundle| bundle.first.origin);
        for bundle in bundles {
            close(&mut self.sites, self.family, bundle);
        }
    }
}

fn close(sites: &mut [OpenSite], family: Option<Family>, mut bundle: Bundle) {
    if let [only] = bundle.members[..] {
        return sites[only.site].tally_alone(only.site, bundle.first);
    }
    let lengths = bundle.split();
    let execution = |member: &Member| Execution {
        lanes: bundle.first.lanes.map(|address| address.wrapping_add_signed(member.start)),
        cost: member.cost,
        ..bundle.first
    };
    let mut rest = &bundle.members[..];
    for length in lengths {
        let run;
        (run, rest) = rest.split_at(length);
        if length == 1 || !tally_together(sites, family, run, execution(&run[0])) {
            for member in run.iter() {
                sites[member.site].tally_alone(member.site, execution(member));
            }
        }
    }
}

/// False when the run has to be counted apart after all.
fn tally_together(sites: &mut [OpenSite], family: Option<Family>, run: &[Member], mut execution: Execution) -> bool {
    let members = || run.iter().map(|member| member.site);
    let kind = sites[run[0].site].model.kind;
    let pieces: Vec<Range<u32>> = if kind.space == Space::Lds {
        std::iter::once(0..bundle::span(run) as u32).collect()
    } else {
        let moved = |member: &Member| {
            let by = (member.start - run[0].start) as u32;
            sites[member.site].model.pieces.iter().map(move |piece| piece.start + by..piece.end + by)
        };
        run.iter().flat_map(moved).collect()
    };
    let lead = &mut sites[run[0].site];
    let same = |known: &&mut SiteTally| known.tally.model.pieces == pieces && known.sites.iter().copied().eq(members());
    if let Some(SiteTally { tally, .. }) = lead.tallies.iter_mut().find(same) {
        execution.cost = tally.model.measure(&execution.lanes);
        tally.add(&execution, 1);
    } else if lead.tallies.len() < SHAPES && execution.cost.pattern != Pattern::Single {
        // In a lone lane, any two addresses differ by a constant.
        let memory = lead.memory().filter(|_| kind.space != Space::Lds);
        let model = AccessModel::new(family, kind, memory, pieces);
        execution.cost = model.measure(&execution.lanes);
        lead.tallies.push(SiteTally { sites: members().collect(), tally: AccessTally::new(model, execution, 1) });
    } else {
        return false;
    }
    true
}
