//! What lane addresses say about a memory operation, wherever they come from: its pattern, its cost by
//! the hardware's rules, its issues, and a layout that fixes a bank conflict.

pub mod bundle;
mod collision;
mod fix;
mod group;
mod issue;
mod memo;
mod model;
mod pattern;
mod permutation;
pub mod recorded;
mod tally;

pub use collision::Collision;
pub use fix::{LayoutChange, LayoutFix, LdsLayout};
pub use group::{AccessGroup, Derivation};
pub use issue::{AccessIssue, AccessIssueKind};
pub use memo::Memo;
pub use model::{AccessCost, AccessModel, CostRule};
pub use pattern::Pattern;
pub use permutation::Permutation;
pub use tally::{AccessTally, AccessTotals, Execution, ExecutionOrigin, GlobalFigures, LdsFigures};
