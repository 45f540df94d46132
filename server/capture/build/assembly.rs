//! The kernels of an assembly file, with what its directives and its metadata say of them.
//!
//! Assembly has no addresses. Its rows get their offsets in the file's code, counted from each instruction's length.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Build;
use super::locations::Locations;
use crate::capture::file;
use crate::capture::object::Metadata;
use crate::gpu::spelling::encoded_bytes;
use crate::gpu::{Address, Generation, Target, inference};
use crate::program::assembly::{Assembly, Content};
use crate::program::metadata::{CodeObject, KernelDescriptor, KernelMetadata};
use crate::program::{Program, Row, RowIndex};
use crate::trace::{Job, Problem, ProblemKind, limits};

const OBJECT: u64 = 1;
/// More data than this in one directive is padding, and less may be an instruction.
const INSTRUCTION_BYTES: u64 = 16;

pub fn is_for_amd_gpus(start: &str) -> bool {
    start.lines().any(|line| [".amdgcn_target", ".amdhsa_"].iter().any(|word| line.trim_start().starts_with(word)))
}

pub fn is_llvm_ir(start: &str) -> bool {
    start.lines().any(|line| line.starts_with("target triple = \"amdg"))
}

pub fn read(path: &Path, job: &Job) -> Result<Build, Problem> {
    let (mut input, size) = file::open_text_for(path, u64::MAX, job)?;
    if size > limits::ASSEMBLY_BYTES {
        let limit = limits::ASSEMBLY_BYTES >> 20;
        return Err(Problem::new(
            path,
            format!("The file exceeds the limit of {limit} MiB. Build fewer kernels in it."),
        ));
    }
    let mut text = String::new();
    input.read_to_string(&mut text).map_err(|error| Problem::io(path, &error))?;
    parse(path, &text)
}

pub fn parse(path: &Path, text: &str) -> Result<Build, Problem> {
    let lines: Vec<&str> = text.lines().map(str::trim).collect();
    let (target, mut kernels) = describe(path, text, &lines)?;
    kernels.sort_by(|a, b| a.symbol.cmp(&b.symbol));
    kernels.dedup_by(|a, b| a.symbol == b.symbol);
    let assembly = Assembly::parse(lines.iter().copied());
    if let Some(line) = assembly.unfollowed {
        let cause = format!("wavelens cannot work out line {}, so instructions may be missing.", line + 1);
        return Err(Problem::of(ProblemKind::Foreign, path, format!("{cause} Assemble it, and give the code object.")));
    }
    if assembly.statements.len() > limits::INSTRUCTIONS {
        let cause = format!("The file exceeds the limit of {} instructions.", limits::INSTRUCTIONS);
        return Err(Problem::new(path, format!("{cause} Build fewer kernels in it.")));
    }
    let locations = Locations::read(&lines);
    let generation = target.as_ref().and_then(Target::generation);
    let layout = Layout::new(&assembly, &kernels, &lines, &locations, generation);
    let label = |name: &str| {
        // A number is a distance, even where a local label has that name.
        let label = assembly.labels.get(name).filter(|it| it.is_unique && name.parse::<i64>().is_err())?;
        layout.first_rows.get(label.statement).copied()
    };
    let mut program = Program::new(layout.functions, label);
    program.has_addresses = true;
    // Only a compiler says which accesses are spills.
    program.spills = is_compiled(text).then_some(layout.spills);
    program.set_target(target.as_ref(), None);
    let object = CodeObject {
        path: path.to_owned(),
        target,
        functions: layout.extents,
        kernels,
        funcmap: None,
        has_debug_info: !locations.is_empty(),
    };
    program.objects.insert(OBJECT, Arc::new(object));
    Ok(Build { program, checksums: locations.checksums })
}

fn is_compiled(text: &str) -> bool {
    text.contains("; -- Begin function")
}

/// The target and the kernels, from the metadata that ends the file.
fn describe(path: &Path, text: &str, lines: &[&str]) -> Result<(Option<Target>, Vec<KernelMetadata>), Problem> {
    let yaml = text.split_once(".amdgpu_metadata").and_then(|(_, rest)| rest.split_once(".end_amdgpu_metadata"));
    let Some((yaml, _)) = yaml else { return Err(without_metadata(path, text)) };
    let yaml = yaml.split_once('\n').map_or("", |(_, yaml)| yaml).trim_end();
    let damaged = |cause: String| {
        let cause: String = cause.lines().next().unwrap_or("").chars().take(200).collect();
        Problem::new(path, format!("Its .amdgpu_metadata cannot be read: {cause}. Build it again."))
    };
    let metadata: Metadata =
        serde_saphyr::from_str_with_options(yaml, yaml_options()).map_err(|it| damaged(it.to_string()))?;
    let stated = lines.iter().find_map(|line| line.strip_prefix(".amdgcn_target")?.split('"').nth(1));
    let target = stated.and_then(Target::parse).or_else(|| Target::parse(&metadata.target));
    let descriptors = descriptors(lines);
    let kernels = metadata.kernels.into_iter().map(|note| {
        let mut kernel = note.convert(None);
        kernel.descriptor = descriptors.get(kernel.symbol.as_str()).copied().flatten();
        kernel
    });
    Ok((target, kernels.collect()))
}

/// The default budget ends at a few hundred kernels.
fn yaml_options() -> serde_saphyr::Options {
    serde_saphyr::options! {
        budget: serde_saphyr::budget! { max_events: 20_000_000, max_nodes: 10_000_000 },
    }
}

fn without_metadata(path: &Path, text: &str) -> Problem {
    if is_llvm_ir(text) {
        let remedy = "Build with -fno-gpu-rdc -fno-offload-lto, and without -emit-llvm.";
        Problem::new(path, format!("This is LLVM IR, which has no instructions or registers yet. {remedy}"))
    } else if text.trim().is_empty() || (is_for_amd_gpus(text) && is_compiled(text)) {
        let message =
            "The file ends before its metadata. If the compiler is still running, wait. Otherwise build again.";
        Problem::of(ProblemKind::Unfinished, path, message)
    } else {
        let message = "This is no whole assembly for an AMD GPU: it has no .amdgpu_metadata. Give what \
                       `--offload-device-only -S` or `--save-temps` writes for the GPU.";
        Problem::of(ProblemKind::Foreign, path, message)
    }
}

/// By kernel. It is `None` where a value that matters is no plain number.
fn descriptors<'a>(lines: &[&'a str]) -> FxHashMap<&'a str, Option<KernelDescriptor>> {
    let mut found = FxHashMap::default();
    let mut open: Option<(&str, FxHashMap<&str, &str>)> = None;
    for line in lines.iter().filter(|line| line.starts_with(".amdhsa_") || line.starts_with(".end_amdhsa_kernel")) {
        let mut words = line.split_whitespace();
        match (words.next().unwrap_or(""), words.next().unwrap_or("")) {
            (".amdhsa_kernel", symbol) => open = Some((symbol.trim_matches('"'), FxHashMap::default())),
            (".end_amdhsa_kernel", _) => {
                found.extend(open.take().map(|(symbol, values)| (symbol, descriptor(&values))))
            }
            (name, value) => open.iter_mut().for_each(|(_, values)| _ = values.insert(name, value)),
        }
    }
    found
}

fn descriptor(values: &FxHashMap<&str, &str>) -> Option<KernelDescriptor> {
    let number = |name: &str| values.get(name).map_or(Some(0), |value| value.parse::<u8>().ok().filter(|&it| it <= 2));
    let [stack, dispatch, queue, arguments] =
        ["private_segment_buffer", "dispatch_ptr", "queue_ptr", "kernarg_segment_ptr"]
            .map(|name| number(&format!(".amdhsa_user_sgpr_{name}")).map(u16::from));
    Some(KernelDescriptor {
        argument_pointer: (arguments? == 1).then_some(4 * stack? + 2 * dispatch? + 2 * queue?),
        id_dimensions: 1 + number(".amdhsa_system_vgpr_workitem_id")?,
    })
}

/// The kernels' rows, in the order of the file.
#[derive(Default)]
struct Layout<'a> {
    functions: Vec<(&'a str, Vec<Row>)>,
    extents: BTreeMap<String, Range<Address>>,
    /// By statement: the row that it is, or else the next.
    first_rows: Vec<RowIndex>,
    spills: BTreeSet<RowIndex>,
}

impl<'a> Layout<'a> {
    fn new(
        assembly: &'a Assembly,
        kernels: &[KernelMetadata],
        lines: &[&str],
        locations: &Locations,
        generation: Option<Generation>,
    ) -> Self {
        let labels = kernels.iter().filter_map(|kernel| assembly.labels.get_key_value(&kernel.symbol));
        let starts: BTreeMap<usize, (&str, usize)> =
            labels.map(|(symbol, label)| (label.statement, (symbol.as_str(), label.line))).collect();
        let mut layout = Self::default();
        let (mut address, mut count, mut open) = (0u64, 0, None);
        for (index, statement) in assembly.statements.iter().enumerate() {
            if let Some(&(symbol, line)) = starts.get(&index) {
                layout.functions.push((symbol, Vec::new()));
                open = Some(line);
            }
            layout.first_rows.push(count);
            let (text, bytes) = match &statement.content {
                Content::Instruction(text) => (Some(text.as_str()), 0),
                Content::Bytes(bytes) => ((1..=INSTRUCTION_BYTES).contains(bytes).then_some(".long"), *bytes),
                Content::Align(bytes) => (None, address.wrapping_neg() % bytes),
                Content::End => {
                    open = None;
                    (None, 0)
                }
            };
            let row = text.map(|text| Row::new(text, OBJECT, Address(address)));
            let length = row.as_ref().filter(|_| bytes == 0).map_or(bytes, |row| {
                let generation =
                    generation.unwrap_or_else(|| inference::guess_generation([&row.instruction].into_iter()));
                encoded_bytes(&row.instruction, generation)
            });
            // Absurd padding must not make addresses wrap.
            let next = address + length.min(u32::MAX.into());
            if let (Some(mut row), Some(start), Some((symbol, rows))) = (row, open, layout.functions.last_mut()) {
                let line = statement.lines.last().copied().unwrap_or(0);
                (row.id, row.chain) = (count as u32, locations.chain(start..line));
                if lines[line].ends_with("Folded Spill") || lines[line].ends_with("Folded Reload") {
                    layout.spills.insert(count);
                }
                match layout.extents.get_mut(*symbol) {
                    Some(extent) => extent.end = Address(next),
                    None => _ = layout.extents.insert((*symbol).to_owned(), row.vaddr..Address(next)),
                }
                rows.push(row);
                count += 1;
            }
            address = next;
        }
        layout.functions.retain(|(_, rows)| !rows.is_empty());
        layout
    }
}
