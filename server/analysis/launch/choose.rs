//! The one rule that chooses a kernel's launch among all that tell of it.

use serde::Serialize;

use crate::analysis::lines::costs::{Kernel, LoadedTrace};
use crate::gpu::{Address, Generation};
use crate::trace::{Code, Dispatch, Launches, Problem, RawDispatch, Trace, WaveLaunch, WorkgroupSize};

/// What holds for all of a kernel's dispatches in a capture.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KernelLaunch {
    pub workgroup: Option<(WorkgroupSize, LaunchSource)>,
    /// The dispatches differ in their shape or their LDS, which is then `None`.
    pub varies: bool,
    /// These three are as allocated, which is in blocks. LDS includes the dynamic part.
    pub vgprs: Option<u32>,
    pub sgprs: Option<u32>,
    pub lds_bytes: Option<u32>,
    /// How many of a work-item's x, y and z the hardware provided.
    pub id_dimensions: Option<u8>,
    /// What a wave's first scalar registers held at its start.
    pub scalars: Vec<Option<u32>>,
}

/// A shape that the user gave, and that a kernel cannot have.
#[derive(Clone, Debug)]
pub struct RefusedShape {
    pub kernel: String,
    pub problem: Problem,
}

/// What gave the workgroup's shape, the surest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum LaunchSource {
    DispatchEvent,
    RawTrace,
    KernelTrace,
    CodeObject,
    Triton,
    User,
    /// For a build.
    Capture,
}

/// What the dispatches of one source say of one figure.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Statement<T> {
    Silent,
    Agreed(T),
    Varies,
}

impl<T: PartialEq> Statement<T> {
    fn of(values: impl IntoIterator<Item = Option<T>>) -> Self {
        let mut values = values.into_iter().flatten();
        match values.next() {
            None => Self::Silent,
            Some(first) if values.all(|value| value == first) => Self::Agreed(first),
            Some(_) => Self::Varies,
        }
    }

    /// A later source is asked only if this one is silent. It cannot settle what truly varies.
    fn or(self, later: Self) -> Self {
        if self == Self::Silent { later } else { self }
    }

    fn agreed(self) -> Option<T> {
        if let Self::Agreed(value) = self { Some(value) } else { None }
    }
}

impl KernelLaunch {
    /// `waves` are the kernel's own launches, in order.
    pub fn choose(
        loaded: &LoadedTrace,
        kernel: &Kernel,
        records: &Launches,
        waves: &[&WaveLaunch],
        refused: &mut Vec<RefusedShape>,
    ) -> Self {
        let LoadedTrace { trace, line_costs: costs } = loaded;
        let is_alone = costs.kernels.len() == 1;
        let log = &records.launch_log;
        // An autotuner's variants share a name, so the address is the surer sign.
        let is_own = |event: &&Dispatch| match (event.entry, log.symbol(event.kernel)) {
            (Some(entry), _) if starts_at(&trace.code, kernel, entry) => true,
            (Some(_), _) if !is_alone => false,
            (_, symbol) => symbol.map_or(is_alone, |symbol| symbol == kernel.symbol),
        };
        let events: Vec<&Dispatch> = log.dispatches.iter().filter(is_own).collect();
        let is_own = |raw: &&RawDispatch| raw.entry.map_or(is_alone, |entry| starts_at(&trace.code, kernel, entry));
        let raw: Vec<&RawDispatch> = records.raw_dispatches.iter().filter(is_own).collect();

        let from = |source| move |size: Option<[u32; 3]>| Some((WorkgroupSize::new(size?)?, source));
        let in_events = events.iter().map(|event| event.workgroup_size).map(from(LaunchSource::DispatchEvent));
        // With several kernels, the listed dispatch is only that of the first.
        let listed = records.listed_workgroup_size.filter(|_| is_alone);
        let required = kernel.metadata.as_ref().and_then(|metadata| metadata.required_size);
        let of_triton = kernel.metadata.as_ref().filter(|it| it.triton.is_some()).and_then(|it| it.max_threads);
        let mut workgroup = Statement::of(in_events)
            .or(Statement::of(raw.iter().map(|raw| Some((raw.workgroup, LaunchSource::RawTrace)))))
            .or(Statement::of([from(LaunchSource::KernelTrace)(listed)]))
            .or(Statement::of([from(LaunchSource::CodeObject)(required)]))
            .or(Statement::of([from(LaunchSource::Triton)(of_triton.map(|threads| [threads, 1, 1]))]));
        if workgroup == Statement::Silent {
            let most = kernel.metadata.as_ref().and_then(|it| it.max_threads).unwrap_or(u32::MAX);
            let captured = trace.captured_workgroups.get(&kernel.symbol).filter(|size| size.threads() <= most);
            workgroup = Statement::of([given(trace, kernel, waves, refused).map(|size| (size, LaunchSource::User))])
                .or(Statement::of([captured.map(|&size| (size, LaunchSource::Capture))]));
        }

        let figure = |of_event: fn(&Dispatch) -> Option<u32>, of_raw: fn(&RawDispatch) -> Option<u32>| {
            Statement::of(events.iter().copied().map(of_event)).or(Statement::of(raw.iter().copied().map(of_raw)))
        };
        let lds_bytes = figure(|event| event.lds_bytes, |raw| raw.lds_bytes);
        let scalar =
            |index: usize| Statement::of(raw.iter().map(|raw| Some(raw.scalars.get(index).copied()))).agreed()?;
        Self {
            varies: workgroup == Statement::Varies || lds_bytes == Statement::Varies,
            workgroup: workgroup.agreed(),
            vgprs: figure(|event| event.vgprs, |raw| raw.vgprs).agreed(),
            sgprs: figure(|event| event.sgprs, |raw| raw.sgprs).agreed(),
            lds_bytes: lds_bytes.agreed(),
            id_dimensions: Statement::of(raw.iter().map(|raw| Some(raw.id_dimensions))).agreed(),
            scalars: (0..raw.first().map_or(0, |raw| raw.scalars.len())).map(scalar).collect(),
        }
    }

    pub fn size(&self) -> Option<WorkgroupSize> {
        self.workgroup.map(|(size, _)| size)
    }
}

/// Whether waves that start at an address in a code object are the kernel's.
pub fn starts_at(code: &Code, kernel: &Kernel, (codeobj, address): (u64, Address)) -> bool {
    let Some(function) = kernel.rows.first().and_then(|&row| code.function_of(row)) else { return false };
    let rows = &code.rows[function.rows.clone()];
    // A kernel with preloaded arguments is entered past its first instruction.
    function.codeobj == codeobj && (function.vaddr == address || rows.iter().any(|row| row.vaddr == address))
}

/// The user's shape, unless the capture shows that it is not this kernel's.
fn given(
    trace: &Trace,
    kernel: &Kernel,
    waves: &[&WaveLaunch],
    refused: &mut Vec<RefusedShape>,
) -> Option<WorkgroupSize> {
    let size = trace.given_workgroups.of(&kernel.symbol, &kernel.name)?;
    let metadata = kernel.metadata.as_ref();
    let lanes = metadata.and_then(|it| it.wave_size).or((trace.code.generation == Generation::Gfx9).then_some(64));
    let needed = size.threads().div_ceil(lanes.unwrap_or(64).max(1)) as usize;
    // A workgroup's waves start one after another on one CU.
    let runs = waves.chunk_by(|a, b| (a.slot.se, a.slot.cu) == (b.slot.se, b.slot.cu));
    let longest = runs.map(<[_]>::len).max();
    let obstacle = match (metadata.and_then(|metadata| metadata.max_threads), longest) {
        (Some(most), _) if size.threads() > most => format!("its code object allows at most {most} threads"),
        (_, Some(longest)) if longest < needed => {
            format!("that takes {needed} waves, and no CU started more than {longest} in a row")
        }
        _ => return Some(size),
    };
    let name = &kernel.name;
    let message = format!("The workgroup of {name} is given as {size}, but {obstacle}. Give the shape of its launch.");
    refused.push(RefusedShape { kernel: name.clone(), problem: Problem::new(&trace.path, message) });
    None
}
