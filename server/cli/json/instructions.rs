//! `wavelens instructions --json`. Instructions are written one at a time, since a kernel can have a million.

use serde::{Serialize, Serializer};

use super::accesses::DerivedAccess;
use super::schedule::{Loop, Ready};
use super::{Delay, Location, Map, Problem, SCHEMA, map};
use crate::analysis::schedule::wave_pass;
use crate::gpu::Cycles;
use crate::trace::{RowIndex, STALL_REASONS, Unit};
use crate::view::panels::listing::facts::Facts;
use crate::view::panels::listing::terminal::Excerpt;
use crate::view::{View, accesses};

#[derive(Serialize)]
pub struct Instructions<'a> {
    schema: u32,
    kernels: Vec<Kernel<'a>>,
    problems: Vec<Problem>,
}

#[derive(Serialize)]
struct Kernel<'a> {
    kernel: &'a str,
    symbol: &'a str,
    path: String,
    dispatch: Option<u64>,
    target: Option<String>,
    unit: Option<Unit>,
    waves: Option<u64>,
    waves_read: usize,
    cost: Option<Cycles>,
    /// Addresses, the hottest first.
    hot: Vec<u64>,
    loops: Vec<Loop>,
    instructions: Rows<'a>,
}

struct Rows<'a>(&'a Excerpt<'a>);

#[derive(Serialize)]
struct Instruction<'a> {
    vaddr: Option<u64>,
    instruction: &'a str,
    /// The called function that it lies in.
    function: Option<&'a str>,
    label: Option<String>,
    branch_target: Option<u64>,
    /// The header of the innermost loop that it lies in.
    #[serde(rename = "loop")]
    in_loop: Option<u64>,
    #[serde(flatten)]
    at: Location,
    chain: Vec<Location>,
    live: Option<u32>,
    cause: &'static str,
    hits: Option<u64>,
    executions: Option<u64>,
    cost: Option<Cycles>,
    stall: Option<Cycles>,
    idle: Option<Cycles>,
    caused: Option<Cycles>,
    hidden: Option<Cycles>,
    waits_for: Option<Vec<Link>>,
    waited_at: Option<Vec<Link>>,
    ready: Option<Vec<Ready>>,
    delays: Option<Cycles>,
    delays_at: Option<Vec<Delay>>,
    delayed_by: Option<Vec<Delay>>,
    matrix_gap: Option<Cycles>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    reasons: Map,
    access: Option<DerivedAccess>,
}

#[derive(Serialize)]
struct Link {
    vaddr: u64,
    cycles: Cycles,
    count: u64,
}

impl<'a> Instructions<'a> {
    pub fn new(view: View<'_>, excerpts: &'a [Excerpt<'a>]) -> Self {
        Self { schema: SCHEMA, kernels: excerpts.iter().map(Kernel::new).collect(), problems: super::problems(&[view]) }
    }
}

impl<'a> Kernel<'a> {
    fn new(excerpt: &'a Excerpt<'a>) -> Self {
        let facts = &excerpt.facts;
        let summary = &facts.profile.costs.summary;
        let (kernel, is_measured) = (facts.timing.kernel, !summary.is_build);
        Self {
            kernel: &kernel.name,
            symbol: &kernel.symbol,
            path: summary.path.to_string_lossy().into_owned(),
            dispatch: summary.dispatch,
            target: summary.target.as_ref().map(ToString::to_string),
            unit: is_measured.then_some(summary.unit),
            waves: (is_measured && !facts.is_sampled()).then(|| kernel.traced_waves()),
            waves_read: facts.timing.waves().len(),
            cost: is_measured.then_some(kernel.cost),
            hot: facts.hot().into_iter().filter_map(|row| Some(facts.vaddr(row)?.0)).collect(),
            loops: if is_measured { Loop::all(&facts.profile.costs) } else { Vec::new() },
            instructions: Rows(excerpt),
        }
    }
}

impl Serialize for Rows<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.rows().map(|row| Instruction::new(&self.0.facts, row)))
    }
}

impl<'a> Instruction<'a> {
    fn new(facts: &Facts<'a>, index: RowIndex) -> Self {
        let timing = facts.timing;
        let code = timing.code;
        let row = facts.row(index);
        let is_recorded = facts.is_recorded(index) && !facts.profile.is_build();
        let links = |links: &[wave_pass::Link]| {
            let link = |link: &wave_pass::Link| Link {
                vaddr: facts.row(link.row).vaddr.0,
                cycles: link.charged,
                count: link.count,
            };
            timing.waits.map(|_| links.iter().map(link).collect())
        };
        let delays = |delays: &[wave_pass::Delay]| {
            let delay = |delay: &wave_pass::Delay| Delay { vaddr: facts.row(delay.row).vaddr.0, cycles: delay.charged };
            timing.waits.map(|_| delays.iter().map(delay).collect())
        };
        let ready = |&ready| Ready::new(&facts.profile.costs, ready);
        let callee = code.function_of(index).filter(|function| !function.rows.contains(&facts.rows()[0]));
        let totals = code.totals(index);
        let reasons = STALL_REASONS.into_iter().zip(totals.reasons.iter().flat_map(|reasons| **reasons));
        Self {
            vaddr: facts.vaddr(index).map(|vaddr| vaddr.0),
            instruction: row.instruction.text(),
            function: callee.map(|function| function.name.as_str()),
            label: facts.label(index),
            branch_target: facts.branch_target(index).map(|target| facts.row(target).vaddr.0),
            in_loop: facts.loop_around(index).map(|(_, found)| facts.row(found.header).vaddr.0),
            at: Location::of(facts.profile.attributions.of(index).map(|attribution| &attribution.place)),
            chain: Location::chain(&row.chain),
            live: facts.profile.costs.live_registers().and_then(|live| live.at(index)),
            cause: timing.cause(index).key(),
            hits: (is_recorded && !facts.is_sampled()).then_some(totals.hits),
            executions: facts.executions(index).filter(|_| is_recorded),
            cost: is_recorded.then(|| totals.cost()),
            stall: (is_recorded && code.has_stall).then_some(totals.stall),
            idle: (is_recorded && code.has_idle && !facts.is_sampled()).then_some(totals.idle),
            caused: timing.waits.map(|_| facts.caused(index)),
            hidden: timing.waits.map(|waits| waits.rows[index].hidden),
            waits_for: links(facts.waits_for(index)),
            waited_at: links(facts.waited_at(index)),
            ready: timing.waits.map(|_| facts.readiness(index).iter().map(ready).collect()),
            delays: timing.waits.map(|_| facts.delayed(index)),
            delays_at: delays(facts.delays(index)),
            delayed_by: delays(facts.delayed_by(index)),
            matrix_gap: facts.matrix_gap(index).map(|(cycles, _)| cycles),
            reasons: map(reasons.filter(|(_, samples)| *samples > 0)),
            access: accesses::derived_at(facts.profile, index)
                .map(|derived| DerivedAccess::new(&timing.kernel.name, derived)),
        }
    }
}
