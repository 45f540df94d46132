//! Kernels and their costs. The instructions' totals are enough for this.

use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use rustc_hash::FxHasher;

use super::cause::Cause;
use super::placement::Placement;
use crate::analysis::markers::decode::code::MarkerCode;
use crate::analysis::registers::LiveRegisters;
use crate::analysis::schedule::loops::Loops;
use crate::gpu::{Cycles, Flow, Opcode};
use crate::program::metadata::KernelMetadata;
use crate::source::{RecordedLine, path};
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
    pub line_costs: Costs,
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
    /// The samples that have no instruction.
    pub undecoded: Cycles,
    pub marker_cost: Cycles,
    pub instrumentation: Instrumentation,
    /// On the lines that it was compiled from.
    pub compiled: Arc<Placement>,
    /// Tells kernels of one name but different code apart.
    pub fingerprint: u64,
    pub metadata: Option<KernelMetadata>,
    /// It can run a call to a function that was not inlined.
    pub makes_calls: bool,
    pub ran_barrier: bool,
    live_registers: OnceLock<Option<LiveRegisters>>,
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
            if kernel.rows.is_empty() && trace.code.totals.is_some() {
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

fn metadata<'a>(code: &'a Code, function: &Function) -> Option<&'a KernelMetadata> {
    let codeobj = code.rows[function.rows.clone()].first().map_or(function.codeobj, |row| row.codeobj);
    code.objects.get(&codeobj)?.kernel(&function.symbol)
}

fn calls(code: &Code, function: &Function) -> bool {
    has(code, function, Flow::Call, true)
}

/// Each kernel, followed by the device functions that go with it. Unless the wave files have told,
/// a function goes with the last calling kernel listed before it: rocprofv3 lists them as they first ran.
fn group(code: &Code) -> Vec<Vec<&Function>> {
    if code.totals.is_none() && !code.objects.is_empty() {
        // A build does not tell which function a call leads to.
        let is_described = |it: &&Function| it.is_dispatch || metadata(code, it).is_some();
        return code.functions.iter().filter(is_described).map(|function| vec![function]).collect();
    }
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
        let mut fingerprint = FxHasher::default();
        // Sampled rows are whichever happened to be hit.
        if code.unit == Unit::Cycles {
            code.rows[entry.rows.clone()].iter().for_each(|row| row.instruction.text().hash(&mut fingerprint));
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
            undecoded: all().filter(|&row| code.is_undecoded(row)).map(|row| code.cost(row)).sum(),
            marker_cost: all().filter(|&row| causes[row] == Cause::Instrumentation).map(|row| code.cost(row)).sum(),
            instrumentation,
            compiled: Arc::new(Placement::new(code, &rows, causes, home(code, entry), None)),
            fingerprint: fingerprint.finish(),
            metadata: metadata(code, entry).filter(|_| !rows.is_empty() || code.totals.is_none()).cloned(),
            makes_calls: calls(code, entry),
            ran_barrier: all().any(|row| code.ran(row) && code.rows[row].instruction.opcode == Opcode::BarrierWait),
            live_registers: OnceLock::new(),
            rows,
        }
    }

    /// `code` is its own.
    pub fn live_registers(&self, code: &Code) -> Option<&LiveRegisters> {
        self.live_registers.get_or_init(|| LiveRegisters::new(code, self)).as_ref()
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
}

fn home(code: &Code, entry: &Function) -> Option<RecordedLine> {
    let rows = &code.rows[entry.rows.clone()];
    let outermost = || rows.iter().filter_map(|row| row.chain.frames().last()?.as_ref());
    let first = outermost().find(|place| !path::is_installed(&place.file)).or_else(|| outermost().next())?;
    // Without chains, an earlier line of the file may be a helper's.
    let has_chains = rows.iter().any(|row| row.chain.frames().len() > 1);
    outermost().filter(|place| has_chains && place.file == first.file).min().or(Some(first)).cloned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines(kernel: &Kernel) -> Vec<(String, u64, u64)> {
        kernel.compiled.lines.iter().map(|(place, line)| (place.to_string(), line.own.0, line.total.0)).collect()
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
        assert_eq!(
            (kernel.cost.0, kernel.compiled.unattributed.0, kernel.marker_cost.0, kernel.waves),
            (149, 7, 20, 2)
        );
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
