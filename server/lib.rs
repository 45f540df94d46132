//! The inside of the `wavelens` binary. This library is **not an API**: it changes freely between
//! releases. The stable interfaces are the command line and the protocol.
//!
//! Data flows down this list, and a module imports only from those before it:
//! `gpu`, `source`, `capture`, `markers`, `profile`, `export`, `workspace`, `view`, `lsp`, `cli`.

pub mod capture;
pub mod cli;
pub mod export;
pub mod gpu;
pub mod lsp;
pub mod markers;
pub mod profile;
pub mod source;
pub mod view;
pub mod workspace;
