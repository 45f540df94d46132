//! Code objects: the ELF files that rocprofv3 dumps beside a capture.

pub(crate) mod cache;
pub mod disassembler;
mod dwarf;
pub mod funcmap;
pub(crate) mod join;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::hash::BuildHasher;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex};

use object::read::elf::{ElfFile64, ElfSection64, FileHeader, SectionHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};
use serde::Deserialize;

use self::dwarf::DebugInfo;
use super::file;
use crate::gpu::{Address, Target};
use crate::program::metadata::{ArgumentMetadata, CodeObject, KernelDescriptor, KernelMetadata};
use crate::source::Chain;
use crate::trace::{Problem, Row, limits};
use rustc_hash::FxBuildHasher;

type Elf<'a> = ElfFile64<'a, LittleEndian>;
type Header = object::elf::FileHeader64<LittleEndian>;

/// All of a code object. It is kept only while captures are being paired with it.
pub struct ElfFile {
    pub object: Arc<CodeObject>,
    /// Equal for copies of one file.
    pub digest: u64,
    pub debug_info: Result<DebugInfo, Problem>,
    /// The functions that raw traces have needed, by symbol.
    pub disassembled: Mutex<BTreeMap<String, Vec<Row>>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct KernelNote {
    #[serde(rename = ".name")]
    symbol: String,
    #[serde(rename = ".wavefront_size")]
    wave_size: Option<u32>,
    #[serde(rename = ".vgpr_count")]
    vgprs: Option<u32>,
    #[serde(rename = ".sgpr_count")]
    sgprs: Option<u32>,
    #[serde(rename = ".vgpr_spill_count")]
    vgpr_spills: u32,
    #[serde(rename = ".sgpr_spill_count")]
    sgpr_spills: u32,
    #[serde(rename = ".private_segment_fixed_size")]
    scratch_bytes: u64,
    #[serde(rename = ".uses_dynamic_stack")]
    dynamic_stack: Option<Flag>,
    #[serde(rename = ".group_segment_fixed_size")]
    lds_bytes: Option<u32>,
    #[serde(rename = ".max_flat_workgroup_size")]
    max_threads: Option<u32>,
    #[serde(rename = ".workgroup_processor_mode")]
    wgp_mode: Option<Flag>,
    #[serde(rename = ".reqd_workgroup_size")]
    required_size: Option<[u32; 3]>,
    #[serde(rename = ".args")]
    arguments: Vec<ArgumentMetadata>,
}

impl KernelNote {
    pub fn convert(self, descriptor: Option<KernelDescriptor>) -> KernelMetadata {
        KernelMetadata {
            symbol: self.symbol,
            wave_size: self.wave_size,
            vgprs: self.vgprs,
            sgprs: self.sgprs,
            vgpr_spills: self.vgpr_spills,
            sgpr_spills: self.sgpr_spills,
            has_scratch: self.scratch_bytes > 0 || self.dynamic_stack.is_some_and(Flag::is_set),
            lds_bytes: self.lds_bytes,
            max_threads: self.max_threads,
            wgp_mode: self.wgp_mode.map(Flag::is_set),
            required_size: self.required_size,
            arguments: self.arguments,
            descriptor,
            triton: None,
        }
    }
}

/// Compilers have written this both ways.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(untagged)]
pub enum Flag {
    Truth(bool),
    Number(u32),
}

impl Flag {
    pub fn is_set(self) -> bool {
        !matches!(self, Self::Truth(false) | Self::Number(0))
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub(crate) struct Metadata {
    #[serde(rename = "amdhsa.target")]
    pub target: String,
    #[serde(rename = "amdhsa.kernels")]
    pub kernels: Vec<KernelNote>,
}

impl ElfFile {
    pub fn read(path: &Path) -> Result<Self, Problem> {
        Self::parse(path, &file::read(path, limits::CODE_OBJECT_BYTES)?)
    }

    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Self, Problem> {
        const EM_AMDGPU: [u8; 2] = 224u16.to_le_bytes();
        if is_cut(bytes) {
            return Err(Problem::unfinished(path));
        }
        let elf = Elf::parse(bytes).map_err(|error| Problem::garbled(path, error))?;
        // The generic reader has no case for this machine.
        if bytes[18..20] != EM_AMDGPU {
            return Err(Problem::garbled(path, "it is no AMDGPU code object"));
        }
        if elf.symbol_table().or(elf.dynamic_symbol_table()).is_none() {
            return Err(Problem::garbled(path, "it has no symbol table"));
        }
        let functions = functions(&elf);
        let metadata = metadata(&elf).unwrap_or_default();
        let descriptors = descriptors(&elf);
        let kernels = metadata.kernels.into_iter().map(|note| {
            let descriptor = descriptors.get(note.symbol.as_str()).copied();
            note.convert(descriptor)
        });
        let mut kernels: Vec<KernelMetadata> = kernels.collect();
        kernels.sort_by(|a, b| a.symbol.cmp(&b.symbol));
        let flags = u32::from_le_bytes([bytes[48], bytes[49], bytes[50], bytes[51]]);
        let funcmap = elf.section_by_name(".sqtt_funcmap").and_then(|section| section.data().ok().map(funcmap::parse));
        let object = CodeObject {
            path: path.to_owned(),
            target: Target::from_elf_flags(flags).or_else(|| Target::parse(&metadata.target)),
            functions,
            kernels,
            funcmap,
            has_debug_info: elf.section_by_name(".debug_line").is_some(),
        };
        let debug_info = DebugInfo::parse(&elf).map_err(|error| bad_debug_info(path, error));
        Ok(Self {
            object: Arc::new(object),
            digest: FxBuildHasher.hash_one(bytes),
            debug_info,
            disassembled: Mutex::default(),
        })
    }

    /// The inline chain of each address.
    pub fn chains(&self, addresses: &[Address]) -> Result<Vec<Chain>, Problem> {
        let debug_info = self.debug_info.as_ref().map_err(Problem::clone)?;
        debug_info.chains(addresses).map_err(|error| bad_debug_info(&self.object.path, error))
    }
}

/// Hand-written assembly often states no size. Such a function reaches to the next, or to the end of its section.
fn functions(elf: &Elf<'_>) -> BTreeMap<String, Range<Address>> {
    let symbols = || elf.symbols().chain(elf.dynamic_symbols()).filter(|symbol| symbol.kind() == SymbolKind::Text);
    let starts: BTreeSet<u64> = symbols().map(|symbol| symbol.address()).collect();
    let range = |symbol: object::read::elf::ElfSymbol64<'_, '_, LittleEndian>| {
        let start = symbol.address();
        let open_end = || {
            let section = elf.section_by_index(symbol.section_index()?).ok()?;
            let next = starts.range(start.checked_add(1)?..).next().copied().unwrap_or(u64::MAX);
            Some(next.min(section.address().checked_add(section.size())?).max(start))
        };
        let end = if symbol.size() == 0 { open_end().unwrap_or(start) } else { start.checked_add(symbol.size())? };
        Some((symbol.name().ok()?.to_owned(), Address(start)..Address(end)))
    };
    symbols().filter_map(range).collect()
}

fn bad_debug_info(path: &Path, error: impl Display) -> Problem {
    Problem::garbled(path, format!("its debug information: {error}"))
}

/// A linker puts the table of sections last.
fn is_cut(bytes: &[u8]) -> bool {
    if bytes.len() < size_of::<Header>() {
        return bytes.iter().zip(b"\x7fELF").all(|(byte, magic)| byte == magic);
    }
    Header::parse(bytes).is_ok_and(|header| {
        let table = u64::from(header.e_shnum(LittleEndian)) * u64::from(header.e_shentsize(LittleEndian));
        header.e_shoff(LittleEndian).saturating_add(table) > bytes.len() as u64
    })
}

fn metadata(elf: &Elf<'_>) -> Option<Metadata> {
    const NT_AMDGPU_METADATA: u32 = 32;
    let sections = elf.elf_header().section_headers(LittleEndian, elf.data()).ok()?;
    for section in sections {
        let Ok(Some(mut notes)) = section.notes(LittleEndian, elf.data()) else { continue };
        while let Ok(Some(note)) = notes.next() {
            if note.name() == b"AMDGPU" && note.n_type(LittleEndian).0 == NT_AMDGPU_METADATA {
                let mut input = rmp_serde::Deserializer::from_read_ref(note.desc());
                input.set_max_depth(32);
                return Metadata::deserialize(&mut input).ok();
            }
        }
    }
    None
}

/// By kernel.
fn descriptors<'a>(elf: &Elf<'a>) -> BTreeMap<&'a str, KernelDescriptor> {
    const SIZE: u64 = 64;
    let read = |symbol: object::read::elf::ElfSymbol64<'a, '_, LittleEndian>| {
        let kernel = symbol.name().ok()?.strip_suffix(".kd")?;
        let bytes = elf.section_by_index(symbol.section_index()?).ok()?.data_range(symbol.address(), SIZE).ok()??;
        // These flags tell which pointers come before the one to the arguments.
        let [stack, dispatch, queue, arguments] = [0, 1, 2, 3].map(|bit| u16::from(bytes[56] >> bit & 1));
        let argument_pointer = (arguments == 1).then_some(4 * stack + 2 * dispatch + 2 * queue);
        // Bits 11 and 12 of COMPUTE_PGM_RSRC2.
        Some((kernel, KernelDescriptor { argument_pointer, id_dimensions: 1 + (bytes[53] >> 3 & 3) }))
    };
    elf.dynamic_symbols().filter_map(read).collect()
}

/// Where each function begins, and its bytes. One without a size, as people write them, reaches to the next.
pub fn machine_code<'a>(object: &CodeObject, bytes: &'a [u8], symbols: &[&str]) -> Vec<(Address, &'a [u8])> {
    let Ok(elf) = Elf::parse(bytes) else { return Vec::new() };
    let sections: Vec<_> = elf.sections().filter(|section| section.kind() == SectionKind::Text).collect();
    let mut starts: Vec<Address> = object.functions.values().map(|range| range.start).collect();
    starts.sort_unstable();
    let code = |range: &Range<Address>| {
        let from_start = |section: &ElfSection64<'a, '_, LittleEndian>| {
            let offset = usize::try_from(range.start.0.checked_sub(section.address())?).ok()?;
            section.data().ok()?.get(offset..).filter(|rest| !rest.is_empty())
        };
        let rest = sections.iter().find_map(from_start).unwrap_or_default();
        let next = starts.get(starts.partition_point(|start| *start <= range.start));
        let end = if range.is_empty() { next.map_or(u64::MAX, |next| next.0) } else { range.end.0 };
        (range.start, &rest[..(end - range.start.0).min(rest.len() as u64) as usize])
    };
    symbols.iter().map(|symbol| object.functions.get(*symbol).map(code).unwrap_or_default()).collect()
}
