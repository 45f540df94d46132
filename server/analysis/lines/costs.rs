//! Kernels, and the cost of their lines. The instructions' totals are enough for this.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};
use std::ops::RangeInclusive;

use rustc_hash::{FxHashMap, FxHasher};

use super::cause::Cause;
use crate::analysis::markers::decode::code::MarkerCode;
use crate::analysis::schedule::loops::Loops;
use crate::gpu::{Cycles, Flow};
use crate::program::metadata::KernelMetadata;
use crate::source::{Chain, FileName, Line, RecordedLine, path};
use crate::trace::{Code, Function, RowIndex, Trace, Unit, demangle};

/// How much a build's own timing is disturbed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Instrumentation {
    None,
    Markers,
    Addresses,
}

/// A trace with its line costs, which is enough for hints.
#[derive(Debug)]
pub struct LoadedTrace {
    pub trace: Trace,
    pub costs: Costs,
}

#[derive(Debug)]
pub struct Costs {
    pub kernels: Vec<Kernel>,

    /// By row.
    pub causes: Vec<Cause>,
    pub loops: Loops,
}

#[derive(Debug)]
pub struct Kernel {
    pub symbol: String,
    pub name: String,
    /// Its own instructions and those of the functions that it calls, in listing order.
    pub rows: Vec<RowIndex>,
    /// The first of them that ran.
    pub first_run: Option<RowIndex>,
    /// The waves that reached their end.
    pub waves: u64,
    /// The waves that began. More than `waves` means that the trace was cut short.
    pub started: u64,
    pub cost: Cycles,
    pub unattributed: Cycles,
    /// The samples among `unattributed` that have no instruction either.
    pub undecoded: Cycles,
    pub marker_cost: Cycles,
    pub instrumentation: Instrumentation,
    /// Marker instructions are in neither of these.
    pub lines: BTreeMap<RecordedLine, LineCost>,
    pub chains: Vec<(Chain, Vec<RowIndex>)>,
    /// Its first line.
    pub home: Option<RecordedLine>,
    /// The lines that each of its functions spans, inlined ones included.
    pub extent: Vec<(FileName, RangeInclusive<Line>)>,
    /// Tells kernels of one name but different code apart.
    pub fingerprint: u64,
    pub metadata: Option<KernelMetadata>,
    /// It can run a call to a function that was not inlined.
    pub makes_calls: bool,
}

#[derive(Debug, Default)]
pub struct LineCost {
    /// Every instruction that has the line in its chain.
    pub rows: Vec<RowIndex>,
    pub total: Cycles,
    /// The cost of the instructions whose innermost line this is.
    pub own: Cycles,
}

impl Costs {
    /// Whether a called function's cost may have gone to the wrong kernel.
    pub fn has_guessed_callers(&self, code: &Code) -> bool {
        let callers = self.kernels.iter().filter(|kernel| kernel.makes_calls).count();
        callers > 1 && !code.functions.iter().any(|function| function.is_callee)
    }

    pub fn new(trace: &Trace) -> Self {
        let mut costs = Self::of_code(&trace.code);
        let listed = trace.waves.len() as u64;
        if let [only] = &mut costs.kernels[..] {
            only.started = only.started.max(listed);
        }
        for symbol in &trace.marked_kernels {
            if !costs.kernels.iter().any(|kernel| kernel.symbol == *symbol) {
                let function = Function { symbol: symbol.clone(), name: demangle(symbol), ..Function::default() };
                costs.kernels.push(Kernel::new(&trace.code, &[&function], &costs.causes, &MarkerCode::default()));
            }
        }
        for kernel in &mut costs.kernels {
            let codeobj = kernel.rows.first().map(|&row| trace.code.rows[row].codeobj);
            kernel.metadata = codeobj.and_then(|id| trace.objects.get(&id)?.kernel(&kernel.symbol)).cloned();
            if kernel.rows.is_empty() {
                kernel.instrumentation = Instrumentation::Markers;
            }
        }
        costs
    }

    pub fn of_code(code: &Code) -> Self {
        let markers = MarkerCode::find(&code.rows);
        let cause = |row| {
            if markers.is_instrumentation[row] { Cause::Instrumentation } else { Cause::of(code, row) }
        };
        let causes: Vec<Cause> = (0..code.rows.len()).map(cause).collect();
        let mut loops = Loops::find(code, &causes);
        let mut kernels = Vec::new();
        for functions in group(code) {
            loops.add_calls(code, &functions);
            kernels.push(Kernel::new(code, &functions, &causes, &markers));
        }
        Self { kernels, loops, causes }
    }
}

/// Whether a function has an instruction of this kind, or one that can run.
fn has(code: &Code, function: &Function, flow: Flow, must_run: bool) -> bool {
    code.with_flow(function, flow).any(|row| code.can_run(row) || !must_run)
}

fn calls(code: &Code, function: &Function) -> bool {
    has(code, function, Flow::Call, true)
}

/// Each kernel, followed by the device functions that go with it. Unless the wave files have told,
/// a function goes with the last calling kernel listed before it: rocprofv3 lists them as they first ran.
fn group(code: &Code) -> Vec<Vec<&Function>> {
    let is_kernel = |function: &Function| match code.unit {
        _ if function.is_dispatch => true,
        Unit::Samples => has(code, function, Flow::End, false) || !has(code, function, Flow::Return, false),
        // A device function can hold an end that it never reaches.
        Unit::Cycles => has(code, function, Flow::End, has(code, function, Flow::Return, true)),
    };
    let ran = |function: &Function| function.rows.clone().any(|row| code.was_seen(row));
    let any_ran = code.functions.iter().any(ran);

    let mut groups: Vec<Vec<&Function>> = Vec::new();
    let mut early = Vec::new();
    let mut caller = None;
    for function in code.functions.iter().filter(|function| ran(function) || !any_ran) {
        if function.is_callee
            && let Some(group) = groups.last_mut()
        {
            group.push(function);
        } else if is_kernel(function) {
            caller = calls(code, function).then_some(groups.len()).or(caller);
            groups.push([function].into_iter().chain(early.drain(..)).collect());
        } else {
            caller.or(groups.len().checked_sub(1)).map_or(&mut early, |index| &mut groups[index]).push(function);
        }
    }
    if !early.is_empty() {
        groups.push(early);
    }
    groups
}

impl Kernel {
    fn new(code: &Code, functions: &[&Function], causes: &[Cause], markers: &MarkerCode) -> Self {
        let entry = functions[0];
        let rows: Vec<RowIndex> = functions.iter().flat_map(|function| function.rows.clone()).collect();
        let mut chains: Vec<(Chain, Vec<RowIndex>)> = Vec::new();
        let mut positions: FxHashMap<&Chain, usize> = FxHashMap::default();
        let mut fingerprint = FxHasher::default();
        let mut marker_cost = Cycles::ZERO;
        for &index in &rows {
            let row = &code.rows[index];
            // Sampled rows are whichever happened to be hit.
            if code.unit == Unit::Cycles && entry.rows.contains(&index) {
                row.instruction.text().hash(&mut fingerprint);
            }
            if causes[index] == Cause::Instrumentation {
                marker_cost += code.cost(index);
                continue;
            }
            let position = *positions.entry(&row.chain).or_insert_with(|| {
                chains.push((row.chain.clone(), Vec::new()));
                chains.len() - 1
            });
            chains[position].1.push(index);
        }

        let mut lines: BTreeMap<RecordedLine, LineCost> = BTreeMap::new();
        let mut unattributed = Cycles::ZERO;
        for (chain, rows) in &chains {
            let cost: Cycles = rows.iter().map(|&row| code.cost(row)).sum();
            if chain.innermost().is_none() {
                unattributed += cost;
            }
            for (depth, place) in chain.places().enumerate() {
                let line = lines.entry(place.clone()).or_default();
                line.rows.extend(rows);
                line.total += cost;
                line.own += if depth == 0 { cost } else { Cycles::ZERO };
            }
        }
        for line in lines.values_mut() {
            line.rows.sort_unstable();
        }

        let all = || rows.iter().copied();
        let ends = functions.iter().flat_map(|function| code.with_flow(function, Flow::End));
        let waves = ends.map(|row| code.totals(row).hits).fold(0, u64::saturating_add);
        let first_run = all().find(|&row| code.ran(row));
        let is_own = |row: RowIndex| functions.iter().any(|function| function.rows.contains(&row));
        let instrumentation = if markers.blocks.iter().any(|block| is_own(block.rows.start)) {
            Instrumentation::Addresses
        } else if markers.writes.iter().any(|write| is_own(write.row)) {
            Instrumentation::Markers
        } else {
            Instrumentation::None
        };
        Self {
            symbol: entry.symbol.clone(),
            name: if entry.name.is_empty() { "unnamed kernel".into() } else { entry.name.clone() },
            waves,
            // Without a single end, the first instruction that ran tells how many waves there were.
            started: if waves > 0 { waves } else { first_run.map_or(0, |row| code.totals(row).hits) },
            first_run,
            cost: all().map(|row| code.cost(row)).sum(),
            unattributed,
            undecoded: all().filter(|&row| code.is_undecoded(row)).map(|row| code.cost(row)).sum(),
            marker_cost,
            instrumentation,
            home: home(code, entry),
            extent: extent(&chains),
            fingerprint: fingerprint.finish(),
            metadata: None,
            makes_calls: calls(code, entry),
            lines,
            chains,
            rows,
        }
    }

    /// What cost is divided by. It is 0 for samples, and for a kernel that left only markers.
    pub fn traced_waves(&self) -> u64 {
        if self.waves > 0 { self.waves } else { self.started }
    }

    /// Cycles per wave, or samples.
    pub fn per_wave(&self, cost: Cycles) -> f64 {
        cost.per(self.traced_waves().max(1))
    }

    pub fn share(&self, cost: Cycles) -> f64 {
        cost.share_of(self.cost)
    }

    /// The part of the cost that has a source line, of that which a build with line tables could give one.
    pub fn mapped_share(&self) -> f64 {
        1.0 - (self.unattributed - self.undecoded).share_of(self.cost - self.marker_cost - self.undecoded)
    }
}

fn home(code: &Code, entry: &Function) -> Option<RecordedLine> {
    let rows = &code.rows[entry.rows.clone()];
    let outermost = || rows.iter().filter_map(|row| row.chain.frames().last()?.as_ref());
    let first = outermost().find(|place| !path::is_installed(&place.file)).or_else(|| outermost().next())?;
    // Without chains, an earlier line of the file may be a helper's.
    let has_chains = rows.iter().any(|row| row.chain.frames().len() > 1);
    outermost().filter(|place| has_chains && place.file == first.file).min().or(Some(first)).cloned()
}

/// The frames that share a caller and a file lie in one function.
fn extent(chains: &[(Chain, Vec<RowIndex>)]) -> Vec<(FileName, RangeInclusive<Line>)> {
    let mut spans: BTreeMap<(&FileName, Option<&RecordedLine>), (Line, Line)> = BTreeMap::new();
    for (chain, _) in chains {
        let places: Vec<&RecordedLine> = chain.places().collect();
        for (depth, place) in places.iter().enumerate() {
            let span = spans.entry((&place.file, places.get(depth + 1).copied())).or_insert((place.line, place.line));
            *span = (span.0.min(place.line), span.1.max(place.line));
        }
    }
    let mut spans: Vec<_> = spans.into_iter().map(|((file, _), (first, last))| (file.clone(), first, last)).collect();
    spans.sort();
    spans.dedup();
    spans.into_iter().map(|(file, first, last)| (file, first..=last)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(kernel: &Kernel) -> Vec<(String, u64, u64)> {
        kernel.lines.iter().map(|(place, line)| (place.to_string(), line.own.0, line.total.0)).collect()
    }

    #[test]
    fn cost_is_self_once_and_total_once_for_each_line() {
        let code = Code::sketch(
            "; k
             v_add | r.h:3 -> r.h:5 -> r.h:5 -> k.hip:9 | 2 100 60 10
             v_mul | r.h:? -> k.hip:9                   | 2 8 0 0
             s_nop 0 |                                  | 2 5 0 2
             s_ttracedata_imm 1 | k.hip:9               | 2 20 0 0
             s_endpgm | k.hip:10                        | 2 4 0 0",
        );
        let kernel = &Costs::of_code(&code).kernels[0];
        let expected = [("k.hip:9", 8, 118), ("k.hip:10", 4, 4), ("r.h:3", 110, 110), ("r.h:5", 0, 110)];
        assert_eq!(lines(kernel), expected.map(|(place, own, total)| (place.to_owned(), own, total)));
        assert_eq!((kernel.cost.0, kernel.unattributed.0, kernel.marker_cost.0, kernel.waves), (149, 7, 20, 2));
    }

    #[test]
    fn a_function_that_returns_goes_with_the_kernel_that_calls() {
        let code = Code::sketch(
            "; caller
             s_swappc_b64 s[30:31], s[0:1] | | 1 4 0 0
             s_endpgm | | 1 4 0 0
             ; leaf
             s_endpgm | | 1 4 0 0
             ; helper
             s_endpgm | | 0
             s_setpc_b64 s[30:31] | | 1 40 0 0",
        );
        assert_eq!(Costs::of_code(&code).kernels.iter().map(|kernel| kernel.cost.0).collect::<Vec<_>>(), [48, 4]);
    }

    #[test]
    fn a_called_function_goes_with_its_kernel() {
        let code = Code::sketch(
            "; first
             s_endpgm | k.hip:2 | 4 16 0 0
             ; helper
             s_setpc_b64 s[30:31] | k.hip:20 | 4 40 0 0
             ; unused
             s_endpgm | k.hip:30 | 0
             ; second
             s_endpgm | k.hip:8 | 1 4 0 0",
        );
        let kernels = Costs::of_code(&code).kernels;
        let summary: Vec<_> =
            kernels.iter().map(|kernel| (kernel.name.as_str(), kernel.cost.0, kernel.waves)).collect();
        assert_eq!(summary, [("first", 56, 4), ("second", 4, 1)]);
    }
}
