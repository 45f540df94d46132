//! `wavelens schedule`.

use std::path::Path;

use super::arguments::Options;
use super::{Outcome, json, load, terminal};
use crate::gpu::Address;
use crate::text::layout;
use crate::view::Missing;
use crate::view::panels::schedule::{Aim, schedule};
use crate::view::reports::summary;
use crate::workspace::state::Load;

pub fn run(
    path: &Path,
    kernels: &[String],
    header: Option<Address>,
    as_json: bool,
    options: &Options,
) -> Result<Outcome, Missing> {
    let mut loaded = load::load(path, options, Load::Chosen)?;
    loaded.keep_kernels(kernels)?;
    let view = loaded.measured()?;
    let aim = Aim { header: header.map(|address| address.0), line: None };
    let mut found = Vec::new();
    for profile in view.kernels() {
        match schedule(view, profile, &aim) {
            Ok(schedule) if aim.header.is_none() || schedule.header == aim.header => found.push((profile, schedule)),
            Ok(_) => {}
            Err(why) => terminal::complain(&why.missing),
        }
    }
    if found.is_empty() {
        let no_loop = |header| format!("No loop has its header at {header:#x}. wavelens instructions shows the loops.");
        return aim.header.map_or(Ok(Outcome::Failed), |header| Err(Missing::new(no_loop(header))));
    }
    if as_json {
        return terminal::print_json(&json::schedules::Schedules::new(view, found));
    }
    let mut parts = Vec::new();
    for (profile, schedule) in found {
        let lines = [schedule.title.as_str()].into_iter().chain(schedule.text.lines()).map(str::to_owned);
        parts.push(layout::headed(&summary::heading(view, profile), lines.collect()));
    }
    terminal::print(&parts.join(&String::new()))
}
