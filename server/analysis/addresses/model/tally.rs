//! Sums over executions, and the few executions that are kept. Neither grows with their number.

use std::cmp::Reverse;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;

use super::measure::{AccessCost, AccessModel, CostRule};
use super::pattern::Pattern;
use crate::gpu::{Lanes, Space, Time};
use crate::trace::Slot;

/// How many distinct executions are kept for display.
const SHOWN: usize = 3;
/// And for checking a fix. Workgroups repeat their LDS addresses, so these are often all there are.
const CHECKED: usize = 32;
/// Requests may be this many times the ideal before an access is uncoalesced.
const REQUEST_FACTOR: u64 = 2;
/// No trace has more. Garbled counts are cut to this, so that no sum overflows.
const MOST_EXECUTIONS: u64 = 1 << 32;
/// Further patterns count as scattered.
const PATTERNS: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Execution {
    pub origin: ExecutionOrigin,
    pub lanes: Lanes,
    pub cost: AccessCost,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ExecutionOrigin {
    Recorded {
        time: Time,
        slot: Slot,
    },
    /// The wave's index in its workgroup.
    Derived {
        wave: u32,
    },
}

impl Execution {
    /// Orders executions, so that the one shown has the most to show. Among equals, the lowest
    /// addresses are the easiest to read.
    pub(super) fn badness(&self) -> impl Ord + use<> {
        let AccessCost { banks, traffic, lanes_per_address, misaligned, .. } = self.cost;
        let cycles = banks.map_or(0, |cost| cost.extra) + lanes_per_address.saturating_sub(1);
        let excess = u64::from(cycles) + traffic.map_or(0, |traffic| traffic.requests - traffic.ideal);
        (excess, misaligned, self.lanes.mask().count_ones(), Reverse(self.lanes.active().next().map(|(_, at)| at)))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AccessTotals {
    pub executions: u64,
    /// Lanes, summed.
    pub active: u64,
    pub most_active: u32,
    /// Executions whose cost the rules gave.
    pub judged: u64,
    pub degree: u32,
    pub extra: u64,
    /// Executions with a bank conflict.
    pub conflicted: u64,
    /// The worst degree by the other model, where the rule is disputed.
    pub rival_degree: u32,
    /// The two models differed on some execution.
    pub disputed: bool,
    pub requests: u64,
    pub ideal: u64,
    /// Bytes that the lanes asked for.
    pub used: u64,
    /// Executions with a misaligned lane.
    pub misaligned: u64,
    /// Those of them whose cycles are known, and what misalignment adds to these.
    pub misaligned_priced: u64,
    pub misaligned_extra: u64,
    /// Each execution's most lanes on one address, summed. Atomics only.
    pub lanes_per_address: u64,
    pub max_lanes_per_address: u32,
    patterns: Vec<(Pattern, u64)>,
}

impl AccessTotals {
    pub fn add(&mut self, lanes: &Lanes, cost: &AccessCost, count: u64) {
        let count = count.min(MOST_EXECUTIONS);
        let banks = cost.banks.unwrap_or_default();
        let traffic = cost.traffic.unwrap_or_default();
        let count_if = |condition: bool| if condition { count } else { 0 };
        self.absorb(&Self {
            executions: count,
            active: count * u64::from(lanes.mask().count_ones()),
            most_active: lanes.mask().count_ones(),
            judged: count_if(cost.banks.is_some() || cost.traffic.is_some()),
            degree: banks.degree,
            extra: count * u64::from(banks.extra),
            conflicted: count_if(banks.degree > 1),
            rival_degree: cost.rival.map_or(0, |rival| rival.degree),
            disputed: cost.rival.is_some_and(|rival| rival != banks),
            requests: count * traffic.requests,
            ideal: count * traffic.ideal,
            used: count * traffic.used,
            misaligned: count_if(cost.misaligned),
            misaligned_priced: count_if(cost.misaligned_extra.is_some()),
            misaligned_extra: count * u64::from(cost.misaligned_extra.unwrap_or(0)),
            lanes_per_address: count * u64::from(cost.lanes_per_address),
            max_lanes_per_address: cost.lanes_per_address,
            patterns: Vec::new(),
        });
        self.count(cost.pattern, count);
    }

    pub(super) fn absorb(&mut self, other: &Self) {
        self.executions += other.executions;
        self.active += other.active;
        self.most_active = self.most_active.max(other.most_active);
        self.judged += other.judged;
        self.degree = self.degree.max(other.degree);
        self.extra += other.extra;
        self.conflicted += other.conflicted;
        self.rival_degree = self.rival_degree.max(other.rival_degree);
        self.disputed |= other.disputed;
        self.requests += other.requests;
        self.ideal += other.ideal;
        self.used += other.used;
        self.misaligned += other.misaligned;
        self.misaligned_priced += other.misaligned_priced;
        self.misaligned_extra += other.misaligned_extra;
        self.lanes_per_address += other.lanes_per_address;
        self.max_lanes_per_address = self.max_lanes_per_address.max(other.max_lanes_per_address);
        for &(pattern, count) in other.patterns.iter() {
            self.count(pattern, count);
        }
    }

    fn count(&mut self, pattern: Pattern, count: u64) {
        match self.patterns.iter().position(|(known, _)| *known == pattern) {
            Some(index) => self.patterns[index].1 += count,
            None if self.patterns.len() < PATTERNS || pattern == Pattern::Scattered => {
                self.patterns.push((pattern, count))
            }
            None => self.count(Pattern::Scattered, count),
        }
    }

    /// The most common pattern, and how many executions had it. One lane alone shows no pattern.
    pub fn pattern(&self) -> (Pattern, u64) {
        let commonest = self.patterns.iter().rev().max_by_key(|(pattern, count)| (*pattern != Pattern::Single, *count));
        commonest.copied().unwrap_or((Pattern::Single, 0))
    }

    /// What the wording of a verdict depends on: the degree, and whether requests are wasted or twice the ideal.
    pub fn verdict(&self) -> (u32, bool, bool) {
        (self.degree, self.requests > self.ideal, self.is_uncoalesced())
    }

    pub fn is_uncoalesced(&self) -> bool {
        self.requests > self.ideal.saturating_mul(REQUEST_FACTOR)
    }

    /// Extends sums over `measured` executions to `all` of them.
    pub fn scale(&mut self, all: u64, measured: u64) {
        let patterns = self.patterns.iter_mut().map(|(_, count)| count);
        let sums = [
            &mut self.executions,
            &mut self.active,
            &mut self.judged,
            &mut self.extra,
            &mut self.conflicted,
            &mut self.requests,
            &mut self.ideal,
            &mut self.used,
            &mut self.misaligned,
            &mut self.misaligned_priced,
            &mut self.misaligned_extra,
            &mut self.lanes_per_address,
        ];
        for sum in sums.into_iter().chain(patterns) {
            *sum = (u128::from(*sum) * u128::from(all.min(MOST_EXECUTIONS))).div_ceil(measured.max(1).into()) as u64;
        }
    }

    /// In an average execution.
    pub fn mean_active(&self) -> f64 {
        self.active as f64 / self.executions.max(1) as f64
    }
}

/// The executions of one access.
#[derive(Debug)]
pub struct AccessTally {
    pub model: AccessModel,

    pub totals: AccessTotals,
    pub first: Arc<Execution>,
    pub worst: Arc<Execution>,
    pub emptiest: Arc<Execution>,
    /// The distinct executions with the smallest hashes: a fair sample, whatever their order.
    pub sample: Vec<(u64, Arc<Execution>)>,
    /// The sample holds every distinct execution.
    pub complete: bool,
    /// From the lowest address to the end of the highest.
    pub reach: Range<u64>,
}

impl AccessTally {
    pub fn new(model: AccessModel, first: Execution, count: u64) -> Self {
        let first = Arc::new(first);
        let low = first.lanes.active().next().map_or(0, |(_, address)| address);
        let mut tally = Self {
            model,
            totals: AccessTotals::default(),
            worst: first.clone(),
            emptiest: first.clone(),
            first: first.clone(),
            sample: Vec::new(),
            complete: true,
            reach: low..low,
        };
        tally.add(&first, count);
        tally
    }

    /// `count` is how many executions were like this one.
    pub fn add(&mut self, execution: &Execution, count: u64) {
        let Execution { lanes, cost, .. } = execution;
        self.totals.add(lanes, cost, count);
        let (low, high) = lanes.active().fold((u64::MAX, 0), |(low, high), (_, at)| (low.min(at), high.max(at)));
        let end = high.saturating_add(self.model.extent().max(1).into());
        self.reach = self.reach.start.min(low)..self.reach.end.max(end);
        if execution.badness() > self.worst.badness() {
            self.worst = Arc::new(execution.clone());
        }
        if lanes.mask().count_ones() < self.emptiest.lanes.mask().count_ones() {
            self.emptiest = Arc::new(execution.clone());
        }

        let most = if self.model.kind.space == Space::Lds { CHECKED } else { SHOWN };
        let hash = FxBuildHasher.hash_one(lanes);
        match self.sample.binary_search_by_key(&hash, |(hash, _)| *hash) {
            Ok(index) => self.complete &= self.sample[index].1.lanes == *lanes,
            Err(index) => {
                self.complete &= self.sample.len() < most;
                if index < most {
                    self.sample.truncate(most - 1);
                    self.sample.insert(index, (hash, Arc::new(execution.clone())));
                }
            }
        }
    }

    /// The worst and the sample.
    pub fn kept(&self) -> impl Iterator<Item = &Arc<Execution>> {
        let others = self.sample.iter().map(|(_, execution)| execution).filter(|other| other.lanes != self.worst.lanes);
        std::iter::once(&self.worst).chain(others)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct LdsFigures {
    /// The degree of the worst execution.
    pub degree: u32,
    /// Cycles, summed.
    pub extra: u64,
}

/// Sums. On RDNA they count cache lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct GlobalFigures {
    pub requests: u64,
    pub ideal: u64,
}

impl AccessTotals {
    pub fn lds_figures(&self, model: &AccessModel) -> Option<LdsFigures> {
        matches!(model.rule, CostRule::Banks(_)).then_some(LdsFigures { degree: self.degree, extra: self.extra })
    }

    pub fn global_figures(&self, model: &AccessModel) -> Option<GlobalFigures> {
        let is_judged = matches!(model.rule, CostRule::Traffic(_)) && self.judged > 0;
        is_judged.then_some(GlobalFigures { requests: self.requests, ideal: self.ideal })
    }
}
