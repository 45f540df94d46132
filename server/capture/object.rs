//! Code objects: the ELF files that rocprofv3 dumps beside a capture.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use object::read::elf::{ElfFile64, FileHeader, SectionHeader};
use object::{LittleEndian, Object, ObjectSection, ObjectSymbol, SymbolKind};
use serde::Deserialize;

use super::{Problem, file, limits};
use crate::gpu::{Address, Target};

pub(super) type Elf<'a> = ElfFile64<'a, LittleEndian>;
type Header = object::elf::FileHeader64<LittleEndian>;

#[derive(Debug)]
pub struct CodeObject {
    pub path: PathBuf,
    pub target: Option<Target>,
    /// Each function's addresses, by mangled name.
    pub functions: BTreeMap<String, Range<Address>>,
    pub kernels: Vec<KernelMetadata>,
    /// The `.sqtt_funcmap` section.
    pub funcmap: Option<Vec<u8>>,
    pub has_debug_info: bool,
    bytes: Vec<u8>,
}

/// What the compiler notes of a kernel.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(default)]
pub struct KernelMetadata {
    /// Mangled.
    #[serde(rename = ".name")]
    pub symbol: String,
    #[serde(rename = ".wavefront_size")]
    pub wave_size: Option<u32>,
    /// From gfx90a on, this includes the AGPRs.
    #[serde(rename = ".vgpr_count")]
    pub vgprs: Option<u32>,
    #[serde(rename = ".sgpr_count")]
    pub sgprs: Option<u32>,
    #[serde(rename = ".vgpr_spill_count")]
    pub vgpr_spills: u32,
    #[serde(rename = ".sgpr_spill_count")]
    pub sgpr_spills: u32,
    /// Static LDS only.
    #[serde(rename = ".group_segment_fixed_size")]
    pub lds_bytes: Option<u32>,
    #[serde(rename = ".max_flat_workgroup_size")]
    pub max_threads: Option<u32>,
    #[serde(rename = ".workgroup_processor_mode")]
    pub wgp_mode: Option<Flag>,
    #[serde(rename = ".reqd_workgroup_size")]
    pub required_size: Option<[u32; 3]>,
    #[serde(rename = ".args")]
    pub arguments: Vec<ArgumentMetadata>,
    #[serde(skip)]
    pub descriptor: Option<KernelDescriptor>,
}

/// What the hardware is told to put in a wave's registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KernelDescriptor {
    /// The first of the two scalar registers that point at the arguments.
    pub argument_pointer: Option<u16>,
    /// How many of a work-item's x, y and z.
    pub id_dimensions: u8,
}

#[derive(Clone, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(default)]
pub struct ArgumentMetadata {
    #[serde(rename = ".name")]
    pub name: Option<String>,
    #[serde(rename = ".offset")]
    pub offset: u32,
    #[serde(rename = ".size")]
    pub size: u32,
    #[serde(rename = ".value_kind")]
    pub kind: String,
}

impl ArgumentMetadata {
    /// Whether the runtime adds it, so that it is in no source.
    pub fn is_hidden(&self) -> bool {
        self.kind.starts_with("hidden_")
    }
}

impl KernelMetadata {
    /// Where among the arguments the runtime passes the workgroup's size.
    pub fn group_size_offset(&self) -> Option<u32> {
        self.arguments.iter().find(|argument| argument.kind == "hidden_group_size_x").map(|argument| argument.offset)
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
struct Metadata {
    #[serde(rename = "amdhsa.target")]
    target: String,
    #[serde(rename = "amdhsa.kernels")]
    kernels: Vec<KernelMetadata>,
}

impl CodeObject {
    pub fn read(path: &Path) -> Result<Self, Problem> {
        Self::parse(path, file::read(path, limits::CODE_OBJECT_BYTES)?)
    }

    pub fn parse(path: &Path, bytes: Vec<u8>) -> Result<Self, Problem> {
        const EM_AMDGPU: [u8; 2] = 224u16.to_le_bytes();
        if is_cut(&bytes) {
            return Err(Problem::unfinished(path));
        }
        let elf = Elf::parse(&*bytes).map_err(|error| Problem::garbled(path, error))?;
        // The generic reader has no case for this machine.
        if bytes[18..20] != EM_AMDGPU {
            return Err(Problem::garbled(path, "it is no AMDGPU code object"));
        }
        if elf.symbol_table().or(elf.dynamic_symbol_table()).is_none() {
            return Err(Problem::garbled(path, "it has no symbol table"));
        }
        let functions = elf
            .symbols()
            .chain(elf.dynamic_symbols())
            .filter(|symbol| symbol.kind() == SymbolKind::Text)
            .filter_map(|symbol| {
                let end = symbol.address().checked_add(symbol.size())?;
                Some((symbol.name().ok()?.to_owned(), Address(symbol.address())..Address(end)))
            })
            .collect();
        let mut metadata = metadata(&elf).unwrap_or_default();
        let descriptors = descriptors(&elf);
        for kernel in &mut metadata.kernels {
            kernel.descriptor = descriptors.get(kernel.symbol.as_str()).copied();
        }
        let flags = u32::from_le_bytes([bytes[48], bytes[49], bytes[50], bytes[51]]);
        let funcmap = elf.section_by_name(".sqtt_funcmap").and_then(|section| section.data().ok().map(<[u8]>::to_vec));
        Ok(Self {
            path: path.to_owned(),
            target: Target::from_elf_flags(flags).or_else(|| Target::parse(&metadata.target)),
            functions,
            kernels: metadata.kernels,
            funcmap,
            has_debug_info: elf.section_by_name(".debug_line").is_some(),
            bytes,
        })
    }

    pub fn kernel(&self, symbol: &str) -> Option<&KernelMetadata> {
        self.kernels.iter().find(|kernel| kernel.symbol == symbol)
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.bytes
    }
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
