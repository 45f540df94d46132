//! The protocol, against the real binary.

mod choosing;
mod compiling;
mod editing;
mod files;
mod focus;
mod heavy;
mod lifetime;
mod lists;
mod loading;
mod paths;
mod protocol;
mod quick_fix;
mod specification;
mod tuning;
mod watching;

const MAIN: &str = "transpose.hip";
/// Line 39 of the tiled kernel: 20,320 of 66,072 cycles in `line-costs.json`, over 16 waves.
const LDS_READ: &str = "31% 1.3k cyc";
const ALL_RUNS: &[&str] = &["timing", "markers", "addresses"];
