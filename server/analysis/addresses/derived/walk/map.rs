//! A kernel's control flow, and which way a walk should go to see more of it.

use std::collections::VecDeque;

use crate::analysis::addresses::derived::prepared::Prepared;
use crate::analysis::schedule::loops::{LoopIndex, Loops};
use crate::gpu::{BranchCondition, Flow};
use crate::program::RowIndex;
use crate::program::graph::Graph;

pub struct Map<'a> {
    pub graph: Graph,
    pub loops: &'a Loops,
    /// By block: whether it holds an access, or some path from it does.
    pub leads_to_site: Vec<bool>,
    /// By edge: it is taken when no lane is active. The other way shows all that this one would, under a mask.
    is_skip: Vec<bool>,
}

impl<'a> Map<'a> {
    pub fn new(program: &Prepared<'_>, loops: &'a Loops) -> Option<Self> {
        let code = program.code;
        let graph = code.graph(code.function_of(*program.rows().first()?)?);
        let is_skip = graph.edges.iter().map(|edge| {
            let Some(last) = edge.from.map(|from| graph.blocks[from].rows.end - 1) else { return false };
            let is_taken = graph.blocks[edge.to].rows.start != last + 1;
            code.rows[last].instruction.flow == Flow::Branch { condition: BranchCondition::Exec(!is_taken) }
        });
        let mut map = Self { is_skip: is_skip.collect(), leads_to_site: Vec::new(), graph, loops };
        // A call or a long branch may lead to one too, and is then the reason why that is unknown.
        let may_reach_site = |row: RowIndex| {
            program.sites.binary_search(&row).is_ok()
                || matches!(code.rows[row].instruction.flow, Flow::Call | Flow::Return)
        };
        let blocks = &map.graph.blocks;
        let holders = (0..blocks.len()).filter(|&block| blocks[block].rows.clone().any(may_reach_site));
        map.leads_to_site = map.distances_to(holders).iter().map(Option::is_some).collect();
        Some(map)
    }

    /// By block: how many edges lie between it and the nearest goal.
    fn distances_to(&self, goals: impl Iterator<Item = usize>) -> Vec<Option<u32>> {
        let mut distances = vec![None; self.graph.blocks.len()];
        let mut open: VecDeque<(usize, u32)> = goals.map(|block| (block, 0)).collect();
        while let Some((block, distance)) = open.pop_front() {
            if distances[block].is_none() {
                distances[block] = Some(distance);
                let before = self.graph.blocks[block].incoming.iter().filter_map(|&edge| self.graph.edges[edge].from);
                open.extend(before.map(|from| (from, distance + 1)));
            }
        }
        distances
    }

    /// By block: whether a path leads there from the end of one of these.
    pub fn after(&self, blocks: impl Iterator<Item = usize>) -> Vec<bool> {
        let mut is_after = vec![false; self.graph.blocks.len()];
        let mut open: Vec<usize> = blocks.collect();
        while let Some(block) = open.pop() {
            let next = self.graph.blocks[block].outgoing.iter().map(|&edge| self.graph.edges[edge].to);
            open.extend(next.filter(|&to| !std::mem::replace(&mut is_after[to], true)));
        }
        is_after
    }

    /// The pairs of rows that can follow each other.
    pub fn steps(&self) -> impl Iterator<Item = (RowIndex, RowIndex)> {
        self.graph.blocks.iter().flat_map(|block| {
            let within = (block.rows.start + 1..block.rows.end).map(|row| (row - 1, row));
            within.chain(block.outgoing.iter().map(|&edge| (block.rows.end - 1, self.end_of(edge))))
        })
    }

    /// The edge from a block to a row.
    pub fn edge(&self, block: usize, to: RowIndex) -> Option<usize> {
        self.graph.blocks[block].outgoing.iter().copied().find(|&edge| self.end_of(edge) == to)
    }

    pub fn end_of(&self, edge: usize) -> RowIndex {
        self.graph.blocks[self.graph.edges[edge].to].rows.start
    }

    pub fn is_in(&self, index: LoopIndex, row: RowIndex) -> bool {
        self.loops.all_around(row).any(|around| around == index)
    }
}

/// Where some walks of one wave have been.
pub struct Coverage<'a> {
    map: &'a Map<'a>,
    /// By edge.
    taken: Vec<u32>,
    /// By edge: a walk could have taken it.
    was_open: Vec<bool>,
    /// By edge: it was wanted when this walk began.
    was_wanted: Vec<bool>,
    /// By block: how far it is from such an edge.
    distances: Vec<Option<u32>>,
    /// By block: this walk has made a choice there.
    has_chosen: Vec<bool>,
    is_visited: Vec<bool>,
    /// How many walks in a row have taken no new edge.
    fruitless: u32,
}

impl<'a> Coverage<'a> {
    pub fn new(map: &'a Map<'a>) -> Self {
        let (edges, blocks) = (map.graph.edges.len(), map.graph.blocks.len());
        Self {
            map,
            taken: vec![0; edges],
            was_open: (0..edges).map(|edge| edge == 0).collect(),
            was_wanted: Vec::new(),
            distances: Vec::new(),
            has_chosen: vec![false; blocks],
            is_visited: vec![false; blocks],
            fruitless: 0,
        }
    }

    /// Plans the next walk. It is false when none would show more.
    pub fn begin_walk(&mut self) -> bool {
        let edges = &self.map.graph.edges;
        self.was_wanted = (0..edges.len()).map(|edge| self.is_wanted(edge)).collect();
        let wanted = edges.iter().zip(&self.was_wanted).filter(|(_, is_wanted)| **is_wanted);
        self.distances = self.map.distances_to(wanted.filter_map(|(edge, _)| edge.from));
        self.has_chosen.fill(false);
        self.fruitless += 1;
        self.fruitless <= 2 && self.was_wanted.contains(&true)
    }

    fn is_wanted(&self, edge: usize) -> bool {
        let to = self.map.graph.edges[edge].to;
        self.was_open[edge]
            && self.taken[edge] == 0
            && self.map.leads_to_site[to]
            && !(self.map.is_skip[edge] && self.is_visited[to])
    }

    /// Whether an earlier walk could have taken the edge, and none has.
    pub fn is_overdue(&self, edge: usize) -> bool {
        self.was_wanted[edge] && self.is_wanted(edge)
    }

    pub fn take(&mut self, edge: usize) {
        if self.taken[edge] == 0 {
            self.fruitless = 0;
        }
        self.taken[edge] += 1;
        self.is_visited[self.map.graph.edges[edge].to] = true;
    }

    pub fn offer(&mut self, edges: [usize; 2]) {
        edges.into_iter().for_each(|edge| self.was_open[edge] = true);
    }

    /// The better of a block's two edges. In later passes of a loop they take turns.
    pub fn choose(&mut self, block: usize, edges: [usize; 2]) -> usize {
        let is_first = !std::mem::replace(&mut self.has_chosen[block], true);
        let drawbacks = |edge: usize| {
            let to = self.map.graph.edges[edge].to;
            let distance = self.distances[to].filter(|_| is_first);
            let is_idle = !self.map.leads_to_site[to];
            (is_idle, !self.is_wanted(edge), distance.is_none(), self.map.is_skip[edge], distance, self.taken[edge])
        };
        std::cmp::min_by_key(edges[0], edges[1], |&edge| drawbacks(edge))
    }
}
