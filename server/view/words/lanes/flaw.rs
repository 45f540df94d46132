//! The words for a derived flaw, with the condition that it rests on.

use super::derived::{Derived, LineOf, locate};
use super::verdict;
use crate::analysis::addresses::derived::{Flaw, Knowledge, Premise};
use crate::analysis::addresses::model::AccessIssueKind;

impl Derived<'_> {
    /// A finding's message: one sentence that stands alone. `cured` is how many instructions the cure was checked on,
    /// if the finding covers others too.
    pub fn message(self, flaw: &Flaw<'_>, cured: Option<usize>, line_of: LineOf<'_>) -> String {
        let is_conflict = flaw.kind == AccessIssueKind::BankConflict;
        let clause = |premise: &Premise| match *premise {
            Premise::Test(test) => format!("all lanes pass the test at {}", locate(self.code, test, line_of)),
            Premise::InBounds => "every lane passes its bounds check".to_owned(),
            Premise::BufferIsLarge => "the lanes lie within the buffer".to_owned(),
            Premise::Global => "the pointer leads to global memory".to_owned(),
            Premise::Distance if is_conflict => "its run-time stride is a multiple of 128 B".to_owned(),
            Premise::Distance => "its run-time stride is 64 B or more".to_owned(),
        };
        let clauses: Vec<String> = flaw.premises.iter().map(clause).collect();
        let condition = if clauses.is_empty() { String::new() } else { format!(", if {}", clauses.join(" and ")) };
        match (flaw.group, &self.access.lanes) {
            (Some(group), _) => verdict::message(group, flaw.kind, cured, &condition),
            (None, Knowledge::Runs(runs)) => {
                let name =
                    if is_conflict { "LDS bank conflict".to_owned() } else { format!("Uncoalesced {}", self.noun()) };
                format!("{name} (derived){condition}: {}.", self.distance(runs, line_of))
            }
            (None, _) => String::new(),
        }
    }
}
