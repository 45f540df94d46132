//! The inside of the `wavelens` binary. This library is **not an API**: it changes freely between
//! releases. The stable interfaces are the command line and the protocol.
//!
//! Data flows down this list, and a module imports only from those before it:
//! `gpu`, `source`, `trace`, `capture`, `markers`, `profile`, `export`, `select`, `workspace`, `view`, `lsp`,
//! `cli`. A module is public only if the tests or the fuzz targets reach into it.

pub mod capture;
pub mod cli;
pub mod export;
pub mod gpu;
mod lsp;
pub mod markers;
pub mod profile;
mod select;
pub mod source;
pub mod trace;
pub mod view;
pub mod workspace;
