//! The log on standard error, which `WAVELENS_LOG` turns up.

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::terminal;
use crate::text::format::plain;

pub fn start() {
    let mut targets = Targets::new().with_default(Level::WARN);
    if let Some(wanted) = std::env::var("WAVELENS_LOG").ok().filter(|wanted| !wanted.is_empty()) {
        match wanted.parse() {
            Ok(parsed) => targets = parsed,
            Err(error) => terminal::complain(&format!("WAVELENS_LOG is ignored: {error}. Try info or debug.")),
        }
    }
    // Messages quote names and paths from captures.
    let fields =
        tracing_subscriber::fmt::format::debug_fn(|out, _, value| write!(out, "{}", plain(&format!("{value:?}"))));
    let layer = tracing_subscriber::fmt::layer().with_writer(std::io::stderr).fmt_fields(fields);
    tracing_subscriber::registry().with(layer).with(targets).init();
}
