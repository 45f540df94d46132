//! The inside of the `wavelens` binary. This library is **not an API**: it changes freely between
//! releases. The stable interfaces are the command line and the protocol.
//!
//! `docs/architecture.md` gives the order in which data flows through the modules.
//! A module is public only if the tests or the fuzz targets reach into it.

pub mod analysis;
pub mod capture;
pub mod cli;
pub mod export;
pub mod findings;
pub mod gpu;
mod kernel;
mod lsp;
pub mod program;
mod select;
pub mod source;
pub mod text;
pub mod trace;
pub mod view;
pub mod workspace;
