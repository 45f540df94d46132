//! Arguments and printing. Results go to standard output, problems and progress to standard error.

mod arguments;
mod diff;
mod export;
mod json;
mod load;
mod terminal;

use std::path::Path;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};

use crate::profile::findings::FindingCode;
use crate::source::Line;
use crate::view::{Missing, Position, View, annotate, doctor, findings, listing, report, terms};
use crate::workspace::state::Load;
use crate::workspace::{self, Shown};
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
        Command::Serve => {
            tracing_subscriber::fmt().with_writer(std::io::stderr).with_max_level(tracing::Level::WARN).init();
            Err(Missing::new(format!("The server could not start: {}.", crate::lsp::serve())))
        }
        Command::Annotate { path, file } => {
            let loaded = load::load(&path, options, Load::Chosen)?;
            terminal::print(&annotate::annotate(loaded.usable()?, file.as_deref())?)
        }
        Command::Report { path, json, deny, top } => {
            let loaded = load::load(&path, options, if json { Load::Everything } else { Load::Chosen })?;
            if json {
                terminal::print_json(&json::report(loaded.view()))?;
            } else {
                terminal::print(&report::report(loaded.usable()?, top))?;
            }
            Ok(denials(loaded.usable()?, &deny))
        }
        Command::Instructions { path, kernel, line } => {
            let loaded = load::load(&path, options, Load::Chosen)?;
            terminal::print(&instructions(loaded.usable()?, kernel.as_deref(), line)?)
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
    for notice in findings::notices(view).iter().filter(|notice| denied.contains(&notice.code)) {
        let place =
            notice.place.as_ref().map(|place| format!(" on {}", view.name(notice.evidence, place))).unwrap_or_default();
        terminal::complain(&format!("denied: {}{place} in {}", notice.code.name(), terms::kernel(notice.shown)));
        outcome = Outcome::Denied;
    }
    for code in denied
        .iter()
        .filter(|&&code| code.is_about_cost() && code != FindingCode::HotLine && code != FindingCode::CoarseLineInfo)
    {
        if !view.kernels().any(|shown| shown.can_tell(*code)) {
            terminal::complain(&format!(
                "{} was not checked: no capture holds its evidence. See wavelens doctor.",
                code.name()
            ));
        }
    }
    outcome
}

/// With a line, only its instructions and their neighbours.
fn instructions(view: View<'_>, kernel: Option<&str>, line: Option<(String, Line)>) -> Result<Vec<String>, Missing> {
    const CONTEXT: usize = 3;
    const HEADINGS: usize = 2;
    let at = line
        .map(|(file, line)| annotate::find(view, Path::new(&file)).map(|path| Position { path, line }))
        .transpose()?;
    let is_named = |shown: &&Shown| {
        kernel.is_none_or(|part| shown.costs.kernel().name.contains(part) || shown.costs.kernel().symbol.contains(part))
    };
    let kernels: Vec<&Shown> = at.as_ref().map_or_else(|| view.kernels().collect(), |at| view.kernels_at(at));
    let mut lines = Vec::new();
    for shown in kernels.into_iter().filter(is_named) {
        let rows = listing::listing(view, shown, at.as_ref()).rows;
        let is_near = |index: usize| {
            rows[index.saturating_sub(CONTEXT)..rows.len().min(index + CONTEXT + 1)].iter().any(|row| row.is_current)
        };
        lines.extend((!lines.is_empty()).then(String::new));
        for (index, row) in rows.iter().enumerate() {
            if at.is_none() || index < HEADINGS || is_near(index) {
                lines.push(format!("{} {}", if row.is_current { '>' } else { ' ' }, row.text));
            } else if lines.last().is_some_and(|last| last != "  …") {
                lines.push("  …".to_owned());
            }
        }
    }
    if lines.is_empty() {
        let names: Vec<String> = view.kernels().take(8).map(terms::kernel).collect();
        return Err(Missing::new(format!(
            "No traced instruction fits. Leave out --kernel or --line. The kernels are: {}.",
            names.join(", ")
        )));
    }
    Ok(lines)
}
