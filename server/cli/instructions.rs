//! `wavelens instructions`.

use std::path::Path;

use super::arguments::{Instructions, Options};
use super::{Outcome, json, load, terminal};
use crate::text::format::plain;
use crate::view::Missing;
use crate::view::panels::listing::terminal::{Wanted, excerpts, lanes};
use crate::workspace::state::Load;

pub fn run(arguments: Instructions, options: &Options) -> Result<Outcome, Missing> {
    let file = arguments.line.as_ref().map(|(file, _)| Path::new(file));
    let loaded = load::load_for(&arguments.path, options, Load::Chosen, file)?;
    let view = loaded.usable()?;
    if let Some(vaddr) = arguments.lanes {
        return terminal::print(&lanes(view, arguments.kernel.as_deref(), vaddr)?);
    }
    let wanted = Wanted {
        kernel: arguments.kernel,
        line: arguments.line,
        is_hot_only: arguments.hot,
        is_unfolded: arguments.all,
    };
    let excerpts = excerpts(view, &wanted)?;
    if arguments.json {
        return terminal::print_json(&json::instructions::Instructions::new(view, &excerpts));
    }
    terminal::write(|out| {
        for (index, excerpt) in excerpts.iter().enumerate() {
            if index > 0 {
                writeln!(out)?;
            }
            excerpt.print(view, |line| writeln!(out, "{}", plain(line)))?;
        }
        Ok(())
    })
}
