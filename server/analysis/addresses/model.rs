//! What lane addresses say about a memory operation, wherever they come from: its pattern, its cost by
//! the hardware's rules, its issues, and a layout that fixes a bank conflict.

pub mod bundle;
mod collision;
mod fix;
pub(crate) mod group;
mod issue;
mod measure;
mod memo;
mod pattern;
mod permutation;
mod tally;

pub use self::collision::Collision;
pub use self::fix::{LayoutChange, LayoutFix, LdsLayout};
pub use self::group::{AccessGroup, Derivation};
pub use self::issue::{AccessIssue, AccessIssueKind};
pub use self::measure::{AccessCost, AccessModel, CostRule};
pub use self::memo::Memo;
pub use self::pattern::Pattern;
pub use self::permutation::Permutation;
pub use self::tally::{AccessTally, AccessTotals, Execution, ExecutionOrigin, GlobalFigures, LdsFigures};
