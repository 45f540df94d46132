//! A dispatch as a whole: its shape, duration, occupancy and counters, and whether its traced waves stand for it.

pub mod choose;
pub(crate) mod counters;
pub mod duration;
pub(crate) mod interruptions;
pub(crate) mod occupancy;
pub(crate) mod peak_waves;
pub mod spread;
pub(crate) mod unrepresentative;
pub mod work;
