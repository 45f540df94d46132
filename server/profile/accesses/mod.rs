//! What the recorded lane addresses say about each traced memory operation.
//!
//! A *site* is one operation as the marker pass numbered it. A *group* is what a reader takes for one
//! access on a line: neighbouring sites combined, and unrolled copies merged.

mod bundle;
mod cure;
mod flaw;
mod folder;
mod group;
mod instruction;
mod memo;
mod pattern;
mod ruler;
mod tally;

use std::collections::BTreeMap;

use serde::Serialize;

pub use cure::{Change, Cure};
pub use flaw::{Flaw, FlawKind};
pub use folder::AccessFolder;
pub use group::Group;
pub use instruction::Disassembly;
pub use pattern::Pattern;
pub use ruler::{Measure, Model, Ruler};
pub use tally::{Execution, Totals};

use crate::gpu::AccessKind;
use crate::source::Chain;

#[derive(Debug, Default)]
pub struct Accesses {
    /// By mangled name. Only kernels that recorded a block are here.
    pub kernels: BTreeMap<String, KernelAccesses>,
}

#[derive(Debug, Default)]
pub struct KernelAccesses {
    /// By code object, then id.
    pub sites: Vec<Site>,
    /// In the order of their first sites.
    pub groups: Vec<Group>,
}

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
    /// Bytes a lane.
    pub width: Option<u32>,
    /// Bytes from one lane to the next, within a row, in the most common pattern.
    pub stride: Option<i64>,
    pub lds: Option<LdsFigures>,
    pub global: Option<GlobalFigures>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct LdsFigures {
    /// Of the worst execution.
    pub degree: u32,
    /// Cycles, summed.
    pub extra: u64,
}

/// Sums. On RDNA they count cache lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct GlobalFigures {
    pub requests: u64,
    pub ideal: u64,
}

#[cfg(test)]
pub(crate) mod sketch;
#[cfg(test)]
mod tests;
