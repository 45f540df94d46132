//! PC sampling, from rocprofv3's CSV or its results JSON. Samples fold into the same rows as a
//! thread trace has.

use std::collections::BTreeMap;
use std::fmt;
use std::io::{BufRead, Read};
use std::path::Path;

use serde::de::{IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::csv::CsvTable;
use crate::capture::file::{self, or_empty};
use crate::gpu::{Address, Cycles};
use crate::source::path;
use crate::trace::{
    Builder, Code, Job, Problem, ProblemKind, Row, STALL_REASONS, Totals, UNDECODED, UNNAMED_KERNELS, Unit, limits,
};

/// The ends of AMD's names, in the order of [`STALL_REASONS`].
const REASON_NAMES: [&str; STALL_REASONS.len()] = [
    "_NONE",
    "_NO_INSTRUCTION_AVAILABLE",
    "_ALU_DEPENDENCY",
    "_WAITCNT",
    "_INTERNAL_INSTRUCTION",
    "_BARRIER_WAIT",
    "_ARBITER_NOT_WIN",
    "_ARBITER_WIN_EX_STALL",
    "_OTHER_WAIT",
    "_SLEEP_WAIT",
];

#[derive(Clone, Default)]
struct SampleCount {
    samples: u64,
    reasons: [u64; STALL_REASONS.len()],
}

impl SampleCount {
    /// The reason is filled in even for a wave that issued, and means nothing then.
    fn add(&mut self, issued: bool, reason: &str) {
        self.samples += 1;
        if !issued {
            self.reasons[REASON_NAMES.iter().position(|name| reason.ends_with(name)).unwrap_or(0)] += 1;
        }
    }

    fn merge(&mut self, other: &Self) {
        self.samples += other.samples;
        for (sum, count) in self.reasons.iter_mut().zip(other.reasons) {
            *sum += count;
        }
    }
}

/// Kernel, code object, address, instruction and location.
type Key = (String, u64, Address, String, String);

fn build(
    path: &Path,
    tallies: impl IntoIterator<Item = (Key, SampleCount)>,
    stochastic: bool,
    has_addresses: bool,
) -> Result<Code, Problem> {
    let mut builder = Builder::default();
    let mut push =
        |row, totals, source: &str| builder.push(row, totals, source).map_err(|cause| Problem::garbled(path, cause));
    let mut open = None;
    for ((kernel, codeobj, vaddr, text, source), tally) in tallies {
        if open.as_ref() != Some(&kernel) {
            push(Row::new(&format!("; {kernel}"), codeobj, vaddr), Totals::default(), "")?;
            open = Some(kernel);
        }
        // A sample that could not be decoded has an English message in place of a location.
        let (text, source) = if text.is_empty() { (UNDECODED, "") } else { (text.trim_start_matches(';'), &*source) };
        let latency = Cycles(tally.samples);
        let stall = Cycles(tally.reasons.iter().sum());
        let reasons = stochastic.then(|| Box::new(tally.reasons));
        push(Row::new(text, codeobj, vaddr), Totals { latency, stall, reasons, ..Totals::default() }, source)?;
    }
    let mut code = Code { unit: Unit::Samples, has_stall: stochastic, ..builder.finish() };
    for index in 0..code.functions.len() {
        // Under one name, the samples of two programs would replace each other.
        let name = main_file(&code, index).map(|file| format!("kernels in {}", path::file_name(file)));
        let function = &mut code.program_mut().functions[index];
        function.is_dispatch = true;
        if let Some(name) = name {
            function.name = name;
        }
    }
    code.program_mut().has_addresses = has_addresses;
    Ok(code)
}

/// The user's file with the most samples, for a function of samples that name no kernel.
fn main_file(code: &Code, function: usize) -> Option<&str> {
    let function = Some(&code.functions[function]).filter(|function| function.symbol == UNNAMED_KERNELS)?;
    let mut samples: BTreeMap<&str, Cycles> = BTreeMap::new();
    for row in function.rows.clone() {
        if let Some(place) = code.rows[row].chain.outermost().filter(|place| !path::is_installed(&place.file)) {
            *samples.entry(&place.file).or_default() += code.cost(row);
        }
    }
    samples.into_iter().max_by_key(|&(_, samples)| samples).map(|(file, _)| file)
}

/// The kernel of each dispatch, from the table that `--kernel-trace` writes beside the samples.
pub fn kernel_names(samples: &Path, problems: &mut Vec<Problem>) -> BTreeMap<u64, String> {
    let name = samples.file_name().unwrap_or_default().to_string_lossy();
    let path = samples.with_file_name(format!("{}kernel_trace.csv", name.split("pc_sampling").next().unwrap_or("")));
    let read = || {
        let mut table = CsvTable::new(&path, file::open_text(&path, limits::TABLE_BYTES)?.0, "Kernel_Name")?;
        let dispatch = table.required("Dispatch_Id")?;
        let kernel = table.required("Kernel_Name")?;
        let mut names = BTreeMap::new();
        while table.advance()? {
            names.insert(table.number(dispatch)?, table.cell(kernel).trim_end_matches(".kd").to_owned());
        }
        Ok(names)
    };
    read().unwrap_or_else(|problem: Problem| {
        if problem.kind != ProblemKind::Missing {
            problems.push(problem.with_consequence("Until then, samples are not told apart by kernel."));
        }
        BTreeMap::new()
    })
}

pub fn parse_csv(path: &Path, input: impl BufRead, kernels: &BTreeMap<u64, String>) -> Result<Code, Problem> {
    let mut table = CsvTable::new(path, input, "Instruction_Comment")?;
    let text = table.required("Instruction")?;
    let source = table.required("Instruction_Comment")?;
    let stalls = table.column("Wave_Issued_Instruction").zip(table.column("Stall_Reason"));
    let dispatch = table.column("Dispatch_Id");
    let mut tallies: BTreeMap<(&str, String, String), SampleCount> = BTreeMap::new();
    while table.advance()? {
        if tallies.len() >= limits::INSTRUCTIONS {
            return Err(Problem::too_large(path, "instructions", limits::INSTRUCTIONS as u64));
        }
        // Reading the number also refuses a row that is no sample, such as a spreadsheet's total.
        let id = dispatch.map(|column| table.number(column)).transpose()?;
        let kernel = id.and_then(|id| kernels.get(&id)).map_or(UNNAMED_KERNELS, String::as_str);
        let tally = tallies.entry((kernel, table.cell(source).into(), table.cell(text).into())).or_default();
        match stalls {
            Some((issued, reason)) => tally.add(table.number(issued)? != 0, &table.cell(reason)),
            None => tally.add(true, ""),
        }
    }
    let keyed = tallies
        .into_iter()
        .map(|((kernel, source, text), tally)| ((kernel.into(), 0, Address(0), text, source), tally));
    build(path, keyed, stalls.is_some(), false)
}

pub fn read_results(path: &Path, job: &Job) -> Result<Code, Problem> {
    if is_large_without_samples(path, job)? {
        return Err(no_samples(path));
    }
    let document: Results = file::read_json_up_to(path, limits::STREAM_BYTES, job)?;
    let mut tallies: BTreeMap<Key, SampleCount> = BTreeMap::new();
    let mut stochastic = false;
    for process in document.processes {
        let records = &process.buffer_records;
        stochastic |= !records.pc_sample_stochastic.0.is_empty();
        let names: BTreeMap<u64, &str> =
            process.kernel_symbols.iter().map(|kernel| (kernel.kernel_id, kernel.name())).collect();
        let dispatches = records.kernel_dispatch.iter().map(|record| &record.dispatch_info);
        let kernels: BTreeMap<u64, &str> =
            dispatches.filter_map(|info| Some((info.dispatch_id, *names.get(&info.kernel_id)?))).collect();
        for (&(dispatch, pc, index), tally) in
            records.pc_sample_host_trap.0.iter().chain(&records.pc_sample_stochastic.0)
        {
            let string = |list: &[String]| {
                usize::try_from(index).ok().and_then(|index| list.get(index)).cloned().unwrap_or_default()
            };
            let kernel = kernels.get(&dispatch).map_or(UNNAMED_KERNELS, |name| name.trim_end_matches(".kd"));
            let text = string(&process.strings.pc_sample_instructions);
            let source = string(&process.strings.pc_sample_comments);
            let key = (kernel.to_owned(), pc.code_object_id, Address(pc.code_object_offset), text, source);
            tallies.entry(key).or_default().merge(tally);
        }
    }
    if tallies.is_empty() {
        return Err(no_samples(path));
    }
    build(path, tallies, stochastic, true)
}

fn no_samples(path: &Path) -> Problem {
    let message = "These results hold no PC samples. `wavelens doctor` gives the commands that capture some.";
    Problem::of(ProblemKind::Foreign, path, message)
}

/// Most results come from API tracing and can be huge. Searching for a sample's key is far quicker than parsing.
fn is_large_without_samples(path: &Path, job: &Job) -> Result<bool, Problem> {
    const KEY: &[u8] = b"\"inst_index\"";
    const CHUNK_BYTES: u64 = 64 << 10;
    let (mut input, size) = file::open_text_for(path, limits::STREAM_BYTES, job)?;
    if size < 1 << 20 {
        return Ok(false);
    }
    let mut window = Vec::new();
    while (&mut input).take(CHUNK_BYTES).read_to_end(&mut window).map_err(|error| Problem::io(path, &error))? > 0 {
        if memchr::memmem::find(&window, KEY).is_some() {
            return Ok(false);
        }
        // The key can lie across two chunks.
        window.drain(..window.len().saturating_sub(KEY.len()));
    }
    Ok(true)
}

#[derive(Deserialize)]
struct Results {
    #[serde(rename = "rocprofiler-sdk-tool")]
    processes: Vec<Process>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Process {
    buffer_records: Records,
    strings: Strings,
    #[serde(deserialize_with = "or_empty")]
    kernel_symbols: Vec<KernelSymbol>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Records {
    #[serde(deserialize_with = "or_empty")]
    pc_sample_host_trap: Samples,
    #[serde(deserialize_with = "or_empty")]
    pc_sample_stochastic: Samples,
    #[serde(deserialize_with = "or_empty")]
    kernel_dispatch: Vec<DispatchRecord>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Strings {
    #[serde(deserialize_with = "or_empty")]
    pc_sample_instructions: Vec<String>,
    #[serde(deserialize_with = "or_empty")]
    pc_sample_comments: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct KernelSymbol {
    kernel_id: u64,
    kernel_name: String,
    formatted_kernel_name: String,
}

impl KernelSymbol {
    fn name(&self) -> &str {
        if self.kernel_name.is_empty() { &self.formatted_kernel_name } else { &self.kernel_name }
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DispatchRecord {
    dispatch_info: DispatchInfo,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct DispatchInfo {
    dispatch_id: u64,
    kernel_id: u64,
}

#[derive(Deserialize)]
struct Sample {
    record: SampleRecord,
    inst_index: i64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SampleRecord {
    pc: Pc,
    dispatch_id: u64,
    wave_issued: Option<crate::capture::object::Flag>,
    snapshot: Snapshot,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq, Eq, PartialOrd, Ord)]
#[serde(default)]
struct Pc {
    code_object_id: u64,
    code_object_offset: u64,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Snapshot {
    stall_reason: Option<Reason>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Reason {
    Named(String),
    Numbered(usize),
    Other(IgnoredAny),
}

/// Counted while they are parsed, by dispatch, address and string index.
#[derive(Default)]
struct Samples(BTreeMap<(u64, Pc, i64), SampleCount>);

impl<'de> Deserialize<'de> for Samples {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_seq(Self::default())
    }
}

impl<'de> Visitor<'de> for Samples {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of PC samples")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut samples: A) -> Result<Self, A::Error> {
        while let Some(Sample { record, inst_index }) = samples.next_element()? {
            let reason = match &record.snapshot.stall_reason {
                Some(Reason::Named(name)) => name,
                Some(Reason::Numbered(number)) => REASON_NAMES.get(*number).copied().unwrap_or(""),
                _ => "",
            };
            let issued = record.wave_issued.is_none_or(crate::capture::object::Flag::is_set);
            self.0.entry((record.dispatch_id, record.pc, inst_index)).or_default().add(issued, reason);
        }
        Ok(self)
    }
}
