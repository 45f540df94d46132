//! `wavelens timeline`.

use console::{Style, Term};

use super::arguments::{self, Options};
use super::{Outcome, load, terminal};
use crate::analysis::lines::cause::Cause;
use crate::kernel::profile::KernelProfile;
use crate::text::format::plain;
use crate::trace::Job;
use crate::view::Missing;
use crate::view::panels::timeline::{Request, Shared, Show, one_of_many, text};
use crate::view::words::labels;

const COLUMNS_IN_A_PIPE: usize = 100;
const FEWEST_COLUMNS: usize = 20;

pub fn run(arguments: &arguments::Timeline, options: &Options) -> Result<Outcome, Missing> {
    let loaded = load::load_waves(&arguments.path, options)?;
    let view = loaded.measured()?;
    let request = request(arguments);
    let is_named = |profile: &&KernelProfile| arguments.kernel.as_ref().is_none_or(|part| profile.name_contains(part));
    let mut lines: Vec<text::Painted> = Vec::new();
    let mut failures = Vec::new();
    let mut shared = Shared::default();
    for profile in view.kernels().filter(is_named) {
        match one_of_many(view, profile, &request, &Job::default(), &mut shared) {
            Ok(chart) => {
                lines.extend((!lines.is_empty()).then(Vec::new));
                lines.extend(text::chart(&chart));
            }
            Err(why) => failures.push(format!("{}: {}", labels::kernel(profile), why.missing)),
        }
    }
    for failure in &failures {
        terminal::complain(failure);
    }
    if lines.is_empty() && failures.is_empty() {
        let names: Vec<String> = view.kernels().take(8).map(labels::kernel).collect();
        return Err(Missing::new(format!("No kernel has that name. The kernels are: {}.", names.join(", "))));
    }
    if lines.is_empty() {
        return Ok(Outcome::Failed);
    }
    terminal::write(|out| {
        for line in &lines {
            for (text, cause) in line {
                write!(out, "{}", style(*cause).apply_to(plain(text)))?;
            }
            writeln!(out)?;
        }
        Ok(())
    })
}

fn request(arguments: &arguments::Timeline) -> Request {
    let show = match (arguments.slowest, arguments.all) {
        (true, _) => Show::Slowest,
        (_, true) => Show::All,
        _ => Show::Typical,
    };
    let room = Term::stdout().size_checked().map(|(_, width)| usize::from(width).saturating_sub(text::MARGINS));
    let columns = arguments.columns.map(usize::from).or(room.map(|room| room.max(FEWEST_COLUMNS)));
    let arguments::Bounds { from, to } = arguments.window;
    Request { show, se: arguments.se, from, to, columns: columns.unwrap_or(COLUMNS_IN_A_PIPE) }
}

/// A style has no effect unless standard output is a terminal that takes colours.
fn style(cause: Option<Cause>) -> Style {
    let style = Style::new();
    match cause {
        None => style,
        Some(Cause::Matrix) => style.cyan(),
        Some(Cause::Vector) => style.green(),
        Some(Cause::Lds | Cause::LdsWait) => style.magenta(),
        Some(Cause::Global | Cause::Scratch | Cause::LoadWait | Cause::StoreWait) => style.red(),
        Some(Cause::Barrier) => style.yellow(),
        Some(_) => style.dim(),
    }
}
