//! Tests of whole features. Those that need captures from hardware or outside tools are ignored by
//! default: `cargo test -- --include-ignored` runs them too.

mod analysis;
mod builds;
mod capture;
mod cli;
mod compare;
mod export;
mod project;
mod server;
mod support;
mod view;
