//! A stretch of one shader engine's clock.

use crate::gpu::{Cycles, Time};

/// The cycles from `from` up to, but without, `to`. The default is all time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    pub from: Time,
    pub to: Time,
}

impl Default for Window {
    fn default() -> Self {
        Self { from: Time::MIN, to: Time::MAX }
    }
}

impl Window {
    /// An end that is not given is open. The error says what to change.
    pub fn new(from: Option<Time>, to: Option<Time>) -> Result<Self, String> {
        let window = Self { from: from.unwrap_or(Time::MIN), to: to.unwrap_or(Time::MAX) };
        if window.from >= window.to {
            return Err(format!("The window from {} to {} is empty. Its end must be later.", window.from, window.to));
        }
        Ok(window)
    }

    pub fn is_bounded(self) -> bool {
        self != Self::default()
    }

    pub fn contains(self, time: Time) -> bool {
        (self.from..self.to).contains(&time)
    }

    pub fn overlaps(self, begin: Time, end: Time) -> bool {
        self.contains(begin) || (begin < self.from && end > self.from)
    }

    pub fn clamp(self, time: Time) -> Time {
        time.max(self.from).min(self.to)
    }

    /// How much of the time from `begin` to `end` lies inside.
    pub fn overlap(self, begin: Time, end: Time) -> Cycles {
        Cycles::between(self.clamp(begin), self.clamp(end))
    }
}
