//! `code.json`, from rocprofv3 or from att_tool. `version` does not identify a layout, so the keys
//! and the row length decide.

use std::borrow::Cow;
use std::fmt;
use std::path::Path;

use serde::de::{self, IgnoredAny, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::capture::file::{self, or_empty};
use crate::capture::object::funcmap::{self, FuncmapTables};
use crate::gpu::{Address, Cycles, Instruction};
use crate::trace::{Builder, Code, Function, Job, Problem, ProblemKind, Row, Totals, Unit, demangle, limits};

const COLUMNS: [&str; 10] = ["ISA", "_", "LineNumber", "Source", "Codeobj", "Vaddr", "Hit", "Latency", "Stall", "Idle"];

pub const FILE: &str = "code.json";

pub fn read(path: &Path, job: &Job) -> Result<Code, Problem> {
    let document: Document =
        file::read_json_up_to(path, limits::TABLE_BYTES, job).map_err(|problem| explain(path, problem))?;
    if document.top_n.is_some() {
        return Err(retired(path));
    }
    let Some(Rows(mut code, labels)) = document.code else { return Err(foreign(path)) };
    if let Some(header) = document.header {
        check_columns(path, header)?;
    }
    // Only att_tool writes rows for labels, and it lists its functions.
    let is_listed =
        |label: &Function| document.kernels.iter().any(|it| (it.codeobj, it.address) == (label.codeobj, label.vaddr.0));
    code.program_mut().split_at(labels.into_iter().filter(|label| document.kernels.is_empty() || is_listed(label)));
    for function in &mut code.program_mut().functions {
        let same = |kernel: &&KernelRow| (kernel.codeobj, kernel.address) == (function.codeobj, function.vaddr.0);
        // att_tool writes `; _foo` for the plain symbol `foo`, and only this table tells.
        if let Some(kernel) = document.kernels.iter().find(same) {
            function.symbol.clone_from(&kernel.name);
            function.name = demangle(&kernel.name);
        }
    }
    code.funcmaps = funcmap::from_tables(&FuncmapTables {
        rows: lenient(document.sqtt_funcmap),
        payloads: lenient(document.sqtt_funcmap_payloads),
        layouts: lenient(document.sqtt_funcmap_layout),
    });
    Ok(code)
}

/// An odd row of an optional table must not cost the instructions.
fn lenient<T: de::DeserializeOwned>(rows: Vec<serde_json::Value>) -> Vec<T> {
    rows.into_iter().filter_map(|row| serde_json::from_value(row).ok()).collect()
}

fn check_columns(path: &Path, header: Header) -> Result<(), Problem> {
    let names = match header {
        Header::Joined(names) => names.split(',').map(str::to_owned).collect(),
        Header::Listed(names) => names,
    };
    match names.iter().zip(COLUMNS).find(|(name, known)| !name.trim().eq_ignore_ascii_case(known)) {
        None => Ok(()),
        Some((name, known)) => Err(Problem::new(
            path,
            format!(
                "The column {:?} stands where {known:?} is expected. Update wavelens, or open the stats CSV alone.",
                name.trim()
            ),
        )),
    }
}

/// Tells damage from a file that is sound but not ours.
fn explain(path: &Path, problem: Problem) -> Problem {
    #[derive(Deserialize)]
    struct Keys {
        top_n: Option<IgnoredAny>,
        code: Option<Vec<IgnoredAny>>,
    }
    if problem.kind != ProblemKind::Unusable {
        return problem;
    }
    match file::read_json::<Keys>(path) {
        Ok(Keys { top_n: Some(_), .. }) => retired(path),
        Ok(Keys { code: None, .. }) => foreign(path),
        _ => problem,
    }
}

fn retired(path: &Path) -> Problem {
    Problem::new(
        path,
        "This comes from rocprofv2, whose columns mean other things. Capture again with `rocprofv3 --att`.",
    )
}

fn foreign(path: &Path) -> Problem {
    Problem::of(
        ProblemKind::Foreign,
        path,
        "The file has no `code` table, so it is no thread trace. Capture with `rocprofv3 --att`.",
    )
}

#[derive(Deserialize)]
struct Document {
    #[serde(default, deserialize_with = "present")]
    code: Option<Rows>,
    header: Option<Header>,
    #[serde(default, deserialize_with = "present")]
    top_n: Option<IgnoredAny>,
    #[serde(default, deserialize_with = "or_empty")]
    kernels: Vec<KernelRow>,
    #[serde(default, deserialize_with = "or_empty")]
    sqtt_funcmap: Vec<serde_json::Value>,
    #[serde(default, deserialize_with = "or_empty")]
    sqtt_funcmap_payloads: Vec<serde_json::Value>,
    #[serde(default, deserialize_with = "or_empty")]
    sqtt_funcmap_layout: Vec<serde_json::Value>,
}

/// `Some` for a key that is there, even when its value is `null`.
fn present<'de, D: Deserializer<'de>, T: Deserialize<'de>>(input: D) -> Result<Option<T>, D::Error> {
    T::deserialize(input).map(Some)
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Header {
    Joined(String),
    Listed(Vec<String>),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct KernelRow {
    address: u64,
    codeobj: u64,
    #[serde(deserialize_with = "or_empty")]
    name: String,
}

/// The code, and the header rows in it that may be labels.
struct Rows(Code, Vec<Function>);

impl<'de> Deserialize<'de> for Rows {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_any(RowsVisitor)
    }
}

struct RowsVisitor;

impl<'de> Visitor<'de> for RowsVisitor {
    type Value = Rows;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list of instruction rows")
    }

    fn visit_unit<E>(self) -> Result<Rows, E> {
        Ok(Rows(Code::default(), Vec::new()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut rows: A) -> Result<Rows, A::Error> {
        let mut builder = Builder::default();
        let mut has_stall = false;
        let mut sampled = false;
        while let Some(RawRow { row, totals, source, columns }) = rows.next_element()? {
            has_stall |= columns >= 10;
            sampled |= totals.reasons.is_some();
            builder.push(row, totals, &source).map_err(de::Error::custom)?;
        }
        let (code, labels) = builder.finish_with_labels();
        let mut code = Code { has_stall, has_idle: has_stall, ..code };
        if (0..code.rows.len()).any(|row| code.ran(row)) {
            // A folder can hold both kinds of data. Samples must not be added to cycles.
            for totals in code.totals.iter_mut().flatten().filter(|totals| totals.reasons.is_some()) {
                *totals = Totals { idle: totals.idle, ..Totals::default() };
            }
        } else if sampled {
            code.unit = Unit::Samples;
            code.has_idle = false;
        }
        Ok(Rows(code, labels))
    }
}

struct RawRow<'a> {
    row: Row,
    totals: Totals,
    source: Cow<'a, str>,
    columns: usize,
}

impl<'de> Deserialize<'de> for RawRow<'de> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_seq(RowVisitor)
    }
}

struct RowVisitor;

#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Visitor<'de> for RowVisitor {
    type Value = RawRow<'de>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a row of 8, 10 or 13 columns")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut cells: A) -> Result<Self::Value, A::Error> {
        let mut columns = 0;
        macro_rules! cell {
            ($kind:ty) => {{
                columns += 1;
                cells.next_element::<$kind>()?.ok_or_else(|| de::Error::invalid_length(columns - 1, &self))?
            }};
        }
        let instruction = Instruction::parse(&cell!(Text).0);
        cell!(IgnoredAny);
        let id = cell!(u32);
        let source = cell!(Option<Text>).map_or(Cow::Borrowed(""), |text| text.0);
        let codeobj = cell!(u64);
        let vaddr = Address(cell!(u64));
        let hits = cell!(u64);
        let latency = Cycles(cell!(u64));
        let row = Row { id, instruction, codeobj, vaddr, ..Row::default() };
        let mut totals = Totals { hits, latency, ..Totals::default() };
        if let Some(stall) = cells.next_element()? {
            columns += 1;
            totals.stall = Cycles(stall);
            totals.idle = Cycles(cell!(u64));
            let mut extra = Vec::new();
            while let Some(value) = cells.next_element::<serde_json::Value>()? {
                extra.push(value);
            }
            if !extra.is_empty()
                && let Ok((issued, stalled, reasons)) = serde_json::from_value::<(u64, u64, Vec<u64>)>(extra.into())
                && hits == 0
                && issued.saturating_add(stalled) > 0
            {
                totals.latency = Cycles(issued) + Cycles(stalled);
                totals.stall = Cycles(stalled);
                totals.reasons = Some(Box::new(std::array::from_fn(|index| reasons.get(index).copied().unwrap_or(0))));
            }
        }
        Ok(RawRow { row, totals, source, columns })
    }
}
