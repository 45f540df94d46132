//! What a compiled code object tells of its kernels.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use super::funcmap::Funcmap;
use crate::gpu::{Address, Target};

/// By id.
pub type Objects = BTreeMap<u64, Arc<CodeObject>>;

#[derive(Clone, Debug)]
pub struct CodeObject {
    /// What messages call it.
    pub path: PathBuf,
    pub target: Option<Target>,
    /// Each function's addresses, by mangled name.
    pub functions: BTreeMap<String, Range<Address>>,
    /// Sorted by symbol.
    pub kernels: Vec<KernelMetadata>,
    pub funcmap: Option<Funcmap>,
    pub has_debug_info: bool,
}

impl CodeObject {
    pub fn kernel(&self, symbol: &str) -> Option<&KernelMetadata> {
        let first = self.kernels.partition_point(|kernel| kernel.symbol.as_str() < symbol);
        self.kernels.get(first).filter(|kernel| kernel.symbol == symbol)
    }

    /// A copy that knows only these functions.
    pub fn with_only(&self, symbols: &BTreeSet<&str>) -> Self {
        let functions = symbols.iter().filter_map(|&symbol| self.functions.get_key_value(symbol));
        Self {
            path: self.path.clone(),
            target: self.target.clone(),
            functions: functions.map(|(symbol, range)| (symbol.clone(), range.clone())).collect(),
            kernels: symbols.iter().filter_map(|symbol| self.kernel(symbol)).cloned().collect(),
            funcmap: self.funcmap.clone(),
            has_debug_info: self.has_debug_info,
        }
    }
}

/// What the compiler notes of a kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KernelMetadata {
    /// Mangled.
    pub symbol: String,
    pub wave_size: Option<u32>,
    /// From gfx90a on, this includes the AGPRs.
    pub vgprs: Option<u32>,
    pub sgprs: Option<u32>,
    pub vgpr_spills: u32,
    pub sgpr_spills: u32,
    /// Unlike the spills, this covers the functions that it calls.
    pub has_scratch: bool,
    /// Static LDS only.
    pub lds_bytes: Option<u32>,
    pub max_threads: Option<u32>,
    pub wgp_mode: Option<bool>,
    pub required_size: Option<[u32; 3]>,
    pub arguments: Vec<ArgumentMetadata>,
    pub descriptor: Option<KernelDescriptor>,
    pub triton: Option<TritonLaunch>,
}

/// How Triton launches a kernel. Its workgroups are one-dimensional, and as long as the kernel allows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TritonLaunch {
    /// It is dynamic, and so in no other metadata.
    pub lds_bytes: u32,
    /// Such as `num_warps`, which tell variants apart.
    pub options: Vec<(&'static str, u32)>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Deserialize)]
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

/// What the hardware is told to put in a wave's registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct KernelDescriptor {
    /// The first of the two scalar registers that point at the arguments.
    pub argument_pointer: Option<u16>,
    /// How many of a work-item's x, y and z.
    pub id_dimensions: u8,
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
