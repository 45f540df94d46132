//! How a timeline tells the causes apart.

use crate::analysis::lines::cause::Cause;

pub struct State {
    /// For clients to choose a colour by. These names are released.
    pub name: &'static str,
    /// Work is a capital and waiting is a light mark, so that a chart reads without colours.
    pub glyph: char,
    pub is_waiting: bool,
}

pub fn of(cause: Cause) -> State {
    let (name, glyph) = match cause {
        Cause::Matrix => ("matrix", 'M'),
        Cause::Vector => ("vector", 'V'),
        Cause::Scalar => ("scalar", 'S'),
        Cause::Global => ("global", 'G'),
        Cause::Scratch => ("scratch", 'X'),
        Cause::Lds => ("lds", 'L'),
        Cause::Instrumentation => ("instrumentation", 'I'),
        Cause::Other => ("other", 'O'),
        Cause::Barrier => ("barrier", '·'),
        Cause::LoadWait => ("load-wait", '-'),
        Cause::StoreWait => ("store-wait", '='),
        Cause::AtomicWait => ("atomic-wait", '+'),
        Cause::ScratchWait => ("scratch-wait", '^'),
        Cause::LdsWait => ("lds-wait", '~'),
        Cause::ScalarWait => ("scalar-wait", ','),
        Cause::OtherWait => ("wait", ':'),
        Cause::Idle => ("idle", '_'),
        Cause::WaveStart => ("wave-start", '<'),
        Cause::WaveEnd => ("wave-end", '>'),
        Cause::Sleep => ("sleep", 'z'),
    };
    State { name, glyph, is_waiting: !glyph.is_ascii_uppercase() }
}
