//! The figures, against independent sources.

mod addresses;
mod bound;
mod launch;
pub mod line_costs;
pub mod markers;
mod mnemonics;
mod program;
mod replay;
mod schedule;
mod stats_tables;
mod untraced;
