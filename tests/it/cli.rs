//! The command line.

mod commands;
mod deny;
