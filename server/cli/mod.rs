//! Arguments and printing. Results go to standard output, problems and progress to standard error.

mod arguments;
mod diff;
mod export;
mod json;
mod load;
mod log;
mod terminal;

use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::profile::findings::FindingCode;
use crate::view::{Missing, View, annotate, diagnostics, doctor, labels, listing, report};
use crate::workspace;
use crate::workspace::state::Load;
use arguments::{Arguments, Command};

/// How a command ended.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    /// Even with problems.
    Done = 0,
    /// A denied finding, or a regression past the limit.
    Denied = 1,
    /// Bad usage, or nothing usable.
    Failed = 2,
}

pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    log::start();
    rayon::ThreadPoolBuilder::new().num_threads(workspace::thread_count()).build_global().ok();
    let outcome = run(arguments).unwrap_or_else(|why| {
        terminal::complain(&why.missing);
        Outcome::Failed
    });
    ExitCode::from(outcome as u8)
}

fn run(arguments: Arguments) -> Result<Outcome, Missing> {
    let options = &arguments.options;
    match arguments.command.unwrap_or(Command::Serve) {
        Command::Serve => Err(Missing::new(format!("The server could not start: {}.", crate::lsp::serve()))),
        Command::Annotate { path, file } => {
            let loaded = load::load_for(&path, options, file.as_deref())?;
            terminal::print(&annotate::annotate(loaded.usable()?, file.as_deref())?)
        }
        Command::Report { path, json, deny, top } => {
            let loaded = load::load(&path, options, if json { Load::Everything } else { Load::Chosen })?;
            if json {
                terminal::print_json(&json::report::Report::new(loaded.view()))?;
            } else {
                terminal::print(&report::report(loaded.usable()?, top))?;
            }
            Ok(denials(loaded.usable()?, &deny))
        }
        Command::Instructions { path, kernel, line, lanes } => {
            let loaded = load::load_for(&path, options, line.as_ref().map(|(file, _)| Path::new(file)))?;
            terminal::print(&match lanes {
                Some(vaddr) => listing::lanes(loaded.usable()?, kernel.as_deref(), vaddr)?,
                None => listing::excerpt(loaded.usable()?, kernel.as_deref(), line)?,
            })
        }
        Command::Diff(arguments) => diff::run(&arguments, options),
        Command::Export(arguments) => export::run(&arguments, options),
        Command::Doctor { path } => {
            let loaded = load::load(path.as_deref().unwrap_or(Path::new(".")), options, Load::Everything)?;
            terminal::print(&doctor::doctor(loaded.view()))?;
            Ok(if path.is_some() && loaded.snapshot.entries.is_empty() { Outcome::Failed } else { Outcome::Done })
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "wavelens", &mut script);
            terminal::write(|out| out.write_all(&script))
        }
    }
}

fn denials(view: View<'_>, denied: &[FindingCode]) -> Outcome {
    let mut outcome = Outcome::Done;
    // These are all of the findings. A line displays only its most specific one.
    for (profile, found) in
        view.kernels().flat_map(|profile| profile.findings.iter().map(move |found| (profile, found)))
    {
        let code = found.finding.code();
        if !denied.contains(&code) {
            continue;
        }
        let place = found.finding.place.as_ref().map(|place| format!(" on {}", view.name(&found.capture, place)));
        terminal::complain(&format!(
            "denied: {}{} in {}",
            code.name(),
            place.unwrap_or_default(),
            labels::kernel(profile)
        ));
        outcome = Outcome::Denied;
    }
    // That a file was rewritten shows only against its present text.
    for profile in view.kernels().filter(|_| denied.contains(&FindingCode::StaleSource)) {
        for diagnostic in diagnostics::rewritten(view, profile) {
            terminal::complain(&format!("denied: stale-source in {}: {}", labels::kernel(profile), diagnostic.message));
            outcome = Outcome::Denied;
        }
    }
    for code in denied
        .iter()
        .filter(|&&code| code.is_about_cost() && code != FindingCode::HotLine && code != FindingCode::CoarseLineInfo)
    {
        let unchecked: Vec<String> =
            view.kernels().filter(|profile| !profile.can_tell(*code)).take(8).map(labels::kernel).collect();
        if !unchecked.is_empty() {
            let kernels = unchecked.join(", ");
            terminal::complain(&format!(
                "{} was not checked in {kernels}: no capture holds its evidence. See wavelens doctor.",
                code.name()
            ));
        }
    }
    outcome
}
