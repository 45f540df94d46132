//! The command line's grammar. Its comments are the help text.

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueHint};
use strum::VariantArray;

use crate::export::Format;
use crate::findings::FindingCode;
use crate::gpu::{Address, Target, Time};
use crate::source::Line;
use crate::trace::{WorkgroupSize, limits};
use crate::workspace::settings::Rank;

const EPILOGUE: &str = "PATH is any folder above captures, a capture, or a single file of one.
Exit status: 0 done, even with problems; 1 a denied finding or a regression; 2 bad usage or nothing usable;
3 --deny or --max-regression could not check all that was asked.";

/// Shows AMD GPU thread traces on the source. Without a command, it is the language server.
#[derive(Parser)]
#[command(name = "wavelens", version, after_help = EPILOGUE)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub options: Options,
    /// Accepted for editors that pass it: the server always uses standard input and output
    #[arg(long, global = true, hide = true)]
    stdio: bool,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Common options")]
pub struct Options {
    /// Where the sources are [default: in and above PATH, and the current folder]
    #[arg(long, global = true, value_name = "DIR", value_hint = ValueHint::DirPath)]
    pub source_root: Vec<PathBuf>,
    /// A recorded path prefix, and the local folder that it stands for
    #[arg(long, global = true, value_name = "FROM=TO", value_parser = mapping)]
    pub path_map: Vec<(String, String)>,
    /// The share of its kernel that a line needs to be shown
    #[arg(long, global = true, value_name = "PERCENT", default_value = "1", value_parser = percentage)]
    pub min_share: f64,
    /// Rank hot lines by their cost, or by the part that other waves did not hide
    #[arg(long, global = true, default_value = "cost", value_parser = one_of(Rank::VARIANTS, <&str>::from))]
    pub rank_by: Rank,
    /// The GPU, for captures that do not name theirs
    #[arg(long, global = true, value_name = "GFX", value_parser = target)]
    pub target: Option<Target>,
    /// The workgroup's shape, for kernels whose captures do not record it
    #[arg(long, global = true, value_name = "X[,Y[,Z]]")]
    pub workgroup: Option<WorkgroupSize>,
    /// The command's own `--kernel`.
    #[arg(skip)]
    pub kernels: Vec<String>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run the language server on standard input and output
    Serve,
    /// Print the source with the editor's hints and findings
    Annotate {
        path: PathBuf,
        /// Only this source file, and all of it
        file: Option<PathBuf>,
        /// Only kernels whose name contains this. It can be given several times
        #[arg(long, value_name = "TEXT")]
        kernel: Vec<String>,
    },
    /// Print each kernel's bound, utilisation, hottest lines and findings
    Report {
        path: PathBuf,
        #[command(flatten)]
        report: Reporting,
    },
    /// Compile a source file as its project does, and report on the build. It needs no GPU and writes nothing
    Check(Check),
    /// List instructions with their hits, cycles, stall and source
    Instructions(Instructions),
    /// Chart what the traced waves did, on a typical pass of the hottest loop
    Timeline(Timeline),
    /// Show one pass of the hottest loop: its loads, waits, barriers and matrix runs
    Schedule {
        path: PathBuf,
        /// Only kernels whose name contains this. It can be given several times
        #[arg(long, value_name = "TEXT")]
        kernel: Vec<String>,
        /// Show the loop whose header is at this address instead
        #[arg(long = "loop", value_name = "ADDRESS", value_parser = address)]
        header: Option<Address>,
        /// The rows, for scripts
        #[arg(long)]
        json: bool,
    },
    /// Show what changed between two runs, by kernel, cause, opcode, line and scope
    Diff(Diff),
    /// List every run of each kernel, with its duration, change and bound
    Runs {
        path: PathBuf,
        /// Only kernels whose name contains this. It can be given several times
        #[arg(long, value_name = "TEXT")]
        kernel: Vec<String>,
        /// Every figure, for scripts
        #[arg(long)]
        json: bool,
    },
    /// Write a timeline, a flame graph or lane addresses for another tool
    Export(Export),
    /// Say what was found and paired, what is missing, and how to capture it
    Doctor { path: Option<PathBuf> },
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

impl Command {
    /// What `--kernel` was given.
    pub fn kernels(&self) -> Vec<String> {
        match self {
            Self::Report { report, .. } | Self::Check(Check { report, .. }) => report.kernel.clone(),
            Self::Annotate { kernel, .. } | Self::Diff(Diff { kernel, .. }) => kernel.clone(),
            Self::Instructions(Instructions { kernel, .. }) => kernel.iter().cloned().collect(),
            _ => Vec::new(),
        }
    }
}

#[derive(Args)]
pub struct Reporting {
    /// Every figure of every capture, for scripts
    #[arg(long)]
    pub json: bool,
    /// Exit with status 1 if there is such a finding
    #[arg(long, value_name = "CODE", value_delimiter = ',', value_parser = one_of(&FindingCode::ALL, FindingCode::name))]
    pub deny: Vec<FindingCode>,
    /// Exit with status 0, not 3, if --deny could not check everything
    #[arg(long)]
    pub allow_unchecked: bool,
    /// Every finding, and each kernel's causes, occupancy, loops, instructions, scopes and accesses
    #[arg(long)]
    pub details: bool,
    /// How many hot lines and accesses to list for each kernel [default: what fits, or 10 in the details]
    #[arg(long, value_name = "N")]
    pub top: Option<usize>,
    /// Only kernels whose name contains this. It can be given several times
    #[arg(long, value_name = "TEXT")]
    pub kernel: Vec<String>,
}

#[derive(Args)]
pub struct Check {
    pub file: PathBuf,
    #[command(flatten)]
    pub report: Reporting,
    /// Stop the compiler after this long
    #[arg(long, value_name = "SECONDS", default_value_t = limits::COMPILER_TIME.as_secs())]
    pub timeout: u64,
    /// The compiler and its arguments [default: those in compile_commands.json]
    #[arg(last = true, value_name = "COMPILER ARGS")]
    pub command: Vec<String>,
}

#[derive(Args)]
pub struct Instructions {
    pub path: PathBuf,
    /// Only kernels whose name contains this
    #[arg(long, value_name = "TEXT")]
    pub kernel: Option<String>,
    /// Only this line's instructions and their neighbours
    #[arg(long, value_name = "FILE:LINE", value_parser = place)]
    pub line: Option<(String, Line)>,
    /// Only the hot instructions and their neighbours
    #[arg(long, conflicts_with = "line")]
    pub hot: bool,
    /// Do not fold the code that never ran
    #[arg(long)]
    pub all: bool,
    /// Every figure of each instruction, for scripts
    #[arg(long)]
    pub json: bool,
    /// Show the lanes of the access at this address instead
    #[arg(long, value_name = "ADDRESS", value_parser = address, conflicts_with_all = ["line", "hot", "json"])]
    pub lanes: Option<Address>,
}

#[derive(Args)]
pub struct Diff {
    pub old: PathBuf,
    pub new: PathBuf,
    /// Every change, for scripts
    #[arg(long)]
    pub json: bool,
    /// Exit with status 1 if the duration of any dispatch rose by more than this
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    pub max_regression: Option<f64>,
    /// Exit with status 0, not 3, if --max-regression could not check everything
    #[arg(long)]
    pub allow_unchecked: bool,
    /// Only kernels whose name contains this. If that leaves one on each side, they are compared whatever their names
    #[arg(long, value_name = "TEXT")]
    pub kernel: Vec<String>,
    /// How many causes, opcodes, lines and scopes to list for each kernel
    #[arg(long, value_name = "N", default_value_t = 10)]
    pub top: usize,
}

#[derive(Args)]
pub struct Export {
    pub path: PathBuf,
    #[arg(long, value_parser = one_of(Format::VARIANTS, Format::name))]
    pub format: Format,
    /// Write here, whole or not at all [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// In a timeline, add a slice for every traced instruction
    #[arg(long)]
    pub instructions: bool,
    /// Only kernels whose name contains this
    #[arg(long, value_name = "TEXT")]
    pub kernel: Option<String>,
    /// Only waves in this shader engine
    #[arg(long, value_name = "N")]
    pub se: Option<u32>,
    /// Only waves on this CU
    #[arg(long, value_name = "N")]
    pub cu: Option<u8>,
    /// Only waves on this SIMD
    #[arg(long, value_name = "N")]
    pub simd: Option<u8>,
    /// Only waves in this slot
    #[arg(long, value_name = "N")]
    pub wave: Option<u8>,
    #[command(flatten)]
    pub window: Bounds,
}

#[derive(Args)]
pub struct Timeline {
    pub path: PathBuf,
    /// Only kernels whose name contains this
    #[arg(long, value_name = "TEXT")]
    pub kernel: Option<String>,
    /// Show the loop's slowest pass instead
    #[arg(long, conflicts_with_all = ["all", "from", "to", "se"])]
    pub slowest: bool,
    /// Show all of the CU's traced waves instead
    #[arg(long, conflicts_with_all = ["from", "to"])]
    pub all: bool,
    #[command(flatten)]
    pub window: Bounds,
    /// The shader engine whose traced CU to show [default: that of the typical pass]
    #[arg(long, value_name = "N")]
    pub se: Option<u32>,
    /// How many characters wide the rows are [default: what the terminal has room for, or 100]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    pub columns: Option<u16>,
}

#[derive(Args)]
pub struct Bounds {
    /// Start at this cycle
    #[arg(long, value_name = "T", value_parser = cycle, allow_negative_numbers = true)]
    pub from: Option<Time>,
    /// End before this cycle
    #[arg(long, value_name = "T", value_parser = cycle, allow_negative_numbers = true)]
    pub to: Option<Time>,
}

fn one_of<T: Copy + Send + Sync>(
    choices: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    let find =
        move |given: String| choices.iter().copied().find(|&choice| name(choice) == given).ok_or("no such value");
    PossibleValuesParser::new(choices.iter().copied().map(name)).try_map(find)
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).parse::<f64>().ok();
    number.filter(|number| number.is_finite() && *number >= 0.0).ok_or("expected a percentage, such as 5")
}

/// Takes a cycle as the timeline prints it, with commas.
fn cycle(text: &str) -> Result<Time, &'static str> {
    text.replace(',', "").parse().map_err(|_| "expected a cycle from the timeline, such as 871200")
}

fn mapping(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=')
        .map(|(from, to)| (from.to_owned(), to.to_owned()))
        .ok_or("expected FROM=TO, such as /build/src=kernels")
}

fn place(text: &str) -> Result<(String, Line), &'static str> {
    let place = text.rsplit_once(':').and_then(|(file, line)| Some((file.to_owned(), Line::new(line.parse().ok()?)?)));
    place.ok_or("expected FILE:LINE, such as kernel.hip:39")
}

fn target(text: &str) -> Result<Target, &'static str> {
    Target::parse(text).ok_or("expected a GPU such as gfx942")
}

fn address(text: &str) -> Result<Address, &'static str> {
    let number = text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16));
    number.map(Address).map_err(|_| "expected an address from the listing, such as 0x191c")
}
