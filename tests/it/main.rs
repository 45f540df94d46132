//! Tests of whole features. Those that need captures from hardware or outside tools are ignored by
//! default: `cargo test -- --include-ignored` runs them too.

mod accesses;
mod advice;
mod assembly;
mod broken_streams;
mod cases;
mod commands;
mod comparing;
mod constructed;
mod costs;
mod deny;
mod editor;
mod export;
mod faults;
mod fuzzed;
mod interfaces;
mod launch;
mod listing;
mod loading;
mod markers;
mod mnemonics;
mod passed_on;
mod project;
mod reading;
mod replay;
mod schedule;
mod server;
mod stats;
mod support;
mod timeline;
mod waits;
