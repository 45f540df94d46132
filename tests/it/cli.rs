//! The command line.

mod commands;
mod deny;
mod first_screen;
