//! `wavelens check`: compiles a source file, and loads the result as a build.

use std::sync::Arc;
use std::time::Duration;

use super::arguments::{Check, Options};
use super::load::{self, Loaded};
use super::terminal;
use crate::view::Missing;
use crate::workspace::canonical;
use crate::workspace::state::{Load, State};

pub fn compile(arguments: &Check, options: &Options, depth: Load) -> Result<Loaded, Missing> {
    let Check { file, timeout, command, .. } = arguments;
    let search = load::search(file, options, depth)?;
    if !file.is_file() {
        return Err(Missing::new(format!("{} is no source file. For builds, use `wavelens report`.", file.display())));
    }
    let source = canonical(file);
    let mut state = State::new(search, load::settings(options), Arc::default());
    let notes = state.compile_now(&source, command, Duration::from_secs(*timeout)).map_err(|(problem, printed)| {
        terminal::pass_on(&printed);
        Missing::new(problem.to_string())
    })?;
    for note in notes {
        terminal::complain(&format!("{}: {note}", source.display()));
    }
    state.scan(true);
    Ok(load::complete(file, state))
}
