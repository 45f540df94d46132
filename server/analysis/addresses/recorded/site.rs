//! One traced operation, while its blocks come in and afterwards.

use super::disassembly::Recovered;
use crate::analysis::addresses::model::{
    AccessModel, AccessTally, AccessTotals, Execution, GlobalFigures, LdsFigures, Memo,
};
use crate::analysis::markers::decode::Block;
use crate::gpu::{AccessKind, Family, Memory, Space};
use crate::source::Chain;

/// One site's own figures, before any combining. What the capture cannot give is `None`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Site {
    pub codeobj: u64,
    pub id: u32,
    pub kind: AccessKind,
    /// In the spelling of `code.json`.
    pub chain: Chain,
    pub mnemonic: Option<String>,
    pub executions: u64,
    /// Bytes per lane.
    pub width: Option<u32>,
    /// Bytes from one lane to the next, within a row, in the most common pattern.
    pub stride: Option<i64>,
    pub lds: Option<LdsFigures>,
    pub global: Option<GlobalFigures>,
}

pub(super) struct OpenSite {
    pub codeobj: u64,
    pub id: u32,
    pub found: Recovered,
    pub model: AccessModel,
    /// Its mask showed lanes that have no address.
    pub half_recorded: bool,
    /// The accesses in which this site has the lowest address.
    pub tallies: Vec<SiteTally>,
    pub totals: AccessTotals,
    pub memo: Memo,
}

/// The executions of one site, or of neighbouring sites taken as one access.
pub(super) struct SiteTally {
    /// Indexes into the kernel's sites, the one with the lowest address first.
    pub sites: Vec<usize>,
    pub tally: AccessTally,
}

impl OpenSite {
    pub fn new(block: &Block, found: Recovered, family: Option<Family>) -> Self {
        let memory = found.instruction.as_ref().and_then(|known| known.memory);
        let pieces = found.instruction.as_ref().map(|known| known.pieces.clone()).unwrap_or_default();
        Self {
            codeobj: block.codeobj,
            id: block.id,
            model: AccessModel::new(family, block.kind, memory, pieces),
            found,
            half_recorded: false,
            tallies: Vec::new(),
            totals: AccessTotals::default(),
            memo: Memo::default(),
        }
    }

    pub fn memory(&self) -> Option<Memory> {
        self.found.instruction.as_ref()?.memory
    }

    pub fn mnemonic(&self) -> Option<&str> {
        self.found.instruction.as_ref().map(|instruction| instruction.mnemonic.as_str())
    }

    /// A struct's fields are often read on a line each, and merge all the same.
    pub fn may_merge_with(&self, other: &Self) -> bool {
        let stretch = |site: &Self| site.found.instruction.as_ref().map(|instruction| instruction.stretch);
        stretch(self) == stretch(other) || self.found.chain == other.found.chain
    }

    pub fn tally_alone(&mut self, index: usize, execution: Execution) {
        match self.tallies.iter_mut().find(|tally| tally.sites.len() == 1) {
            Some(known) => known.tally.add(&execution, 1),
            None => self
                .tallies
                .push(SiteTally { sites: vec![index], tally: AccessTally::new(self.model.clone(), execution, 1) }),
        }
    }

    pub fn figures(&self) -> Site {
        let totals = &self.totals;
        Site {
            codeobj: self.codeobj,
            id: self.id,
            kind: self.model.kind,
            chain: self.found.chain.clone(),
            mnemonic: self.mnemonic().map(str::to_owned),
            executions: totals.executions,
            width: self.model.width(),
            stride: totals.pattern().0.stride().filter(|_| self.model.kind.space != Space::Lanes),
            lds: totals.lds_figures(&self.model),
            global: totals.global_figures(&self.model),
        }
    }
}
