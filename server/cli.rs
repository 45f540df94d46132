//! Arguments and printing. Results go to standard output, problems and progress to standard error.

mod arguments;
mod build_diff;
mod check;
mod deny;
mod diff;
mod export;
mod gate;
mod heap;
mod instructions;
mod json;
mod load;
mod log;
mod regression;
mod runs;
mod schedule;
mod terminal;
mod timeline;

use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use self::arguments::{Arguments, Command, Reporting};
use crate::view::Missing;
use crate::view::reports::{annotate, doctor, report};
use crate::workspace;
use crate::workspace::installation::Computer;
use crate::workspace::state::Load;

/// How a command ended.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Outcome {
    /// Even with problems.
    Done = 0,
    /// A denied finding, or a regression past the limit.
    Denied = 1,
    /// Bad usage, or nothing usable.
    Failed = 2,
    /// A gate could not check all that it was asked to.
    Unchecked = 3,
}

pub fn main() -> ExitCode {
    let arguments = Arguments::parse();
    log::start();
    let threads = rayon::ThreadPoolBuilder::new().num_threads(workspace::thread_count());
    // A command's own thread would otherwise sleep through each parallel step, and have to be woken after it.
    let is_server = matches!(arguments.command, None | Some(Command::Serve));
    if is_server { threads } else { threads.use_current_thread() }.build_global().ok();
    if !is_server {
        heap::prepare();
    }
    let outcome = run(arguments).unwrap_or_else(|why| {
        terminal::complain(&why.missing);
        Outcome::Failed
    });
    ExitCode::from(outcome as u8)
}

fn run(mut arguments: Arguments) -> Result<Outcome, Missing> {
    arguments.options.kernels = arguments.command.as_ref().map(Command::kernels).unwrap_or_default();
    let options = &arguments.options;
    match arguments.command.unwrap_or(Command::Serve) {
        Command::Serve => {
            Err(Missing::new(format!("The server could not start: {}.", crate::lsp::serve(load::settings(options)))))
        }
        Command::Annotate { path, file, kernel } => {
            let mut loaded = match &file {
                Some(file) => load::load_for(&path, options, Load::ChosenForSource, Some(file))?,
                None => load::load_with_assembly(&path, options)?,
            };
            loaded.keep_kernels(&kernel)?;
            terminal::print(&annotate::annotate(loaded.usable()?, file.as_deref())?)
        }
        Command::Report { path, report } => print_report(load::load(&path, options, depth(&report))?, &report),
        Command::Check(check) => print_report(check::compile(&check, options, depth(&check.report))?, &check.report),
        Command::Instructions(arguments) => instructions::run(arguments, options),
        Command::Timeline(arguments) => timeline::run(&arguments, options),
        Command::Schedule { path, kernel, header, json } => schedule::run(&path, &kernel, header, json, options),
        Command::Diff(arguments) => diff::run(&arguments, options),
        Command::Runs { path, kernel, json } => runs::run(&path, &kernel, json, options),
        Command::Export(arguments) => export::run(&arguments, options),
        Command::Doctor { path } => {
            let loaded = load::load(path.as_deref().unwrap_or(Path::new(".")), options, Load::Everything)?;
            terminal::print(&doctor::doctor(loaded.view(), &Computer::inspect()))?;
            let is_empty = loaded.snapshot.entries.is_empty() && loaded.snapshot.builds.is_empty();
            Ok(if path.is_some() && is_empty { Outcome::Failed } else { Outcome::Done })
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Arguments::command(), "wavelens", &mut script);
            terminal::write(|out| out.write_all(&script))
        }
    }
}

fn depth(report: &Reporting) -> Load {
    if report.json { Load::Everything } else { Load::Chosen }
}

fn print_report(mut loaded: load::Loaded, arguments: &Reporting) -> Result<Outcome, Missing> {
    let Reporting { json, deny, allow_unchecked, top, details, kernel } = arguments;
    loaded.report_also(deny);
    loaded.keep_kernels(kernel)?;
    if *json {
        terminal::print_json(&json::report::Report::new(loaded.view(), !kernel.is_empty()))?;
    } else {
        terminal::print(&report::report(loaded.usable()?, *top, *details))?;
    }
    Ok(deny::check(loaded.usable()?, deny).outcome(*allow_unchecked))
}
