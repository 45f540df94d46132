//! What `--deny` and `--max-regression` have in common: they pass only if they checked all that was asked.

use super::{Outcome, terminal};
use crate::text::format::more;
use crate::workspace::Snapshot;

const MOST_NAMES: usize = 8;

#[derive(Default)]
pub struct Gate {
    is_denied: bool,
    is_incomplete: bool,
}

impl Gate {
    pub fn deny(&mut self, message: &str) {
        terminal::complain(message);
        self.is_denied = true;
    }

    pub fn leave_unchecked(&mut self, message: &str) {
        terminal::complain(message);
        self.is_incomplete = true;
    }

    /// What could not be read may hold any kernel, so `--kernel` does not excuse it.
    pub fn require_all_read(&mut self, snapshot: &Snapshot) {
        if !snapshot.unread.is_empty() {
            let paths = listed(snapshot.unread.iter().map(|path| path.display().to_string()).collect(), "capture");
            self.leave_unchecked(&format!("Nothing was checked in {paths}, for the reason given above."));
        }
    }

    pub fn outcome(self, allow_unchecked: bool) -> Outcome {
        if self.is_denied {
            Outcome::Denied
        } else if self.is_incomplete && !allow_unchecked {
            terminal::complain("Not all was checked. To pass in spite of that, add --allow-unchecked.");
            Outcome::Unchecked
        } else {
            Outcome::Done
        }
    }
}

/// The first few names, and a count of the others.
pub fn listed(mut names: Vec<String>, noun: &str) -> String {
    if names.len() > MOST_NAMES {
        let others = names.drain(MOST_NAMES..).count();
        names.push(format!("and {}", more(others, noun)));
    }
    names.join(", ")
}
