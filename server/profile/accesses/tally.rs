//! Sums over executions, and the few executions that are kept. Neither grows with their number.

use std::cmp::Reverse;
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;

use super::{Measure, Pattern, Ruler};
use crate::capture::occupancy::Slot;
use crate::gpu::Space;
use crate::gpu::{Lanes, Time};

/// How many distinct executions are kept for display.
const SHOWN: usize = 3;
/// And for checking a cure. Workgroups repeat their LDS addresses, so these are often all there are.
const CHECKED: usize = 32;
/// Further patterns count as scattered.
const PATTERNS: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Execution {
    pub slot: Slot,
    pub time: Time,
    pub lanes: Lanes,
    pub measure: Measure,
}

impl Execution {
    /// Orders executions, so that the one shown has the most to show. Among equals, the lowest
    /// addresses are the easiest to read.
    pub(super) fn badness(&self) -> impl Ord + use<> {
        let Measure { banks, traffic, crowd, misaligned, .. } = self.measure;
        let cycles = banks.map_or(0, |cost| cost.extra) + crowd.saturating_sub(1);
        let excess = u64::from(cycles) + traffic.map_or(0, |traffic| traffic.requests - traffic.ideal);
        (excess, misaligned, self.lanes.mask().count_ones(), Reverse(self.lanes.active().next().map(|(_, at)| at)))
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Totals {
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
    /// Each execution's most lanes on one address, summed. Atomics only.
    pub crowd: u64,
    pub largest_crowd: u32,
    patterns: Vec<(Pattern, u64)>,
}

impl Totals {
    pub(super) fn add(&mut self, lanes: &Lanes, measure: &Measure) {
        let (banks, traffic) = (measure.banks.unwrap_or_default(), measure.traffic.unwrap_or_default());
        self.absorb(&Self {
            executions: 1,
            active: lanes.mask().count_ones().into(),
            most_active: lanes.mask().count_ones(),
            judged: (measure.banks.is_some() || measure.traffic.is_some()).into(),
            degree: banks.degree,
            extra: banks.extra.into(),
            conflicted: (banks.degree > 1).into(),
            rival_degree: measure.rival.map_or(0, |rival| rival.degree),
            disputed: measure.rival.is_some_and(|rival| rival != banks),
            requests: traffic.requests,
            ideal: traffic.ideal,
            used: traffic.used,
            misaligned: measure.misaligned.into(),
            crowd: measure.crowd.into(),
            largest_crowd: measure.crowd,
            patterns: Vec::new(),
        });
        self.count(measure.pattern, 1);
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
        self.crowd += other.crowd;
        self.largest_crowd = self.largest_crowd.max(other.largest_crowd);
        other.patterns.iter().for_each(|&(pattern, count)| self.count(pattern, count));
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

    /// In an average execution.
    pub fn mean_active(&self) -> f64 {
        self.active as f64 / self.executions.max(1) as f64
    }
}

/// The executions of one site, or of neighbouring sites taken as one access.
#[derive(Debug)]
pub struct Tally {
    pub ruler: Ruler,
    /// Indexes into the kernel's sites, the one with the lowest address first.
    pub sites: Vec<usize>,
    pub totals: Totals,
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

impl Tally {
    pub fn new(ruler: Ruler, sites: Vec<usize>, first: Execution) -> Self {
        let first = Arc::new(first);
        let low = first.lanes.active().next().map_or(0, |(_, address)| address);
        let mut tally = Self {
            ruler,
            sites,
            totals: Totals::default(),
            worst: first.clone(),
            emptiest: first.clone(),
            first: first.clone(),
            sample: Vec::new(),
            complete: true,
            reach: low..low,
        };
        tally.add(&first);
        tally
    }

    pub fn add(&mut self, execution: &Execution) {
        let Execution { lanes, measure, .. } = execution;
        self.totals.add(lanes, measure);
        let (low, high) = lanes.active().fold((u64::MAX, 0), |(low, high), (_, at)| (low.min(at), high.max(at)));
        let end = high.saturating_add(self.ruler.extent().max(1).into());
        self.reach = self.reach.start.min(low)..self.reach.end.max(end);
        if execution.badness() > self.worst.badness() {
            self.worst = Arc::new(execution.clone());
        }
        if lanes.mask().count_ones() < self.emptiest.lanes.mask().count_ones() {
            self.emptiest = Arc::new(execution.clone());
        }

        let most = if self.ruler.kind.space == Space::Lds { CHECKED } else { SHOWN };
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
