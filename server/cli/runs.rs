//! `wavelens runs`.

use std::path::Path;

use super::arguments::Options;
use super::{Outcome, json, load, terminal};
use crate::kernel::runs::runs;
use crate::view::Missing;
use crate::view::reports::runs::table;
use crate::workspace::state::Load;

pub fn run(path: &Path, wanted: &[String], as_json: bool, options: &Options) -> Result<Outcome, Missing> {
    let mut loaded = load::load(path, options, Load::Runs)?;
    loaded.keep_kernels(wanted)?;
    let view = loaded.usable()?;
    let mut kernels = runs(&view.snapshot.entries, &view.documents.alignments);
    kernels.retain(|runs| {
        view.snapshot.kernels.iter().any(|profile| profile.costs.kernel().name == runs[0].capture.kernel().name)
    });
    if kernels.is_empty() {
        return Err(Missing::no_time());
    }
    if as_json {
        terminal::print_json(&json::runs::Runs::new(view, &kernels))
    } else {
        terminal::print(&table(view, &kernels))
    }
}
