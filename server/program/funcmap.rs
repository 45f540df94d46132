//! What the ids in marker words stand for.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::source::Chain;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum MarkerKind {
    /// An instrumented device function, which may have been inlined.
    Function,
    /// A scope that the user named.
    User,
    /// A point, a data marker or a traced access.
    Point,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Marker {
    pub id: u32,
    pub kind: MarkerKind,
    /// Mangled, for a function.
    pub name: Arc<str>,
    /// A function's definition or an access's chain, with paths as the compiler was given them.
    /// Empty for everything that the user named.
    pub chain: Chain,
    /// The chain as the row spells it.
    pub location: Arc<str>,
    /// How many words follow each use. `None` without an `R` row.
    pub payload: Option<u32>,
}

/// The top `bits` of a marker word hold the shader clock, from bit `shift` up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packing {
    bits: u32,
    shift: u32,
}

impl Packing {
    pub fn new(bits: u32, shift: u32) -> Option<Self> {
        ((1..=29).contains(&bits) && shift <= 32 - bits).then_some(Self { bits, shift })
    }

    pub fn bits(self) -> u32 {
        self.bits
    }

    pub fn shift(self) -> u32 {
        self.shift
    }
}

/// The rows of one LLVM module. Each module numbers its markers from 1.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Module {
    pub markers: BTreeMap<u32, Marker>,
    /// Each kernel's definition, by mangled name.
    pub kernels: BTreeMap<String, Chain>,
    /// Lanes in an address block.
    pub wave_size: Option<u32>,
    pub packing: Option<Packing>,
}

/// The markers of one code object.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Funcmap {
    pub modules: Vec<Module>,
    /// False when the code object is gone. The capture's own table then serves, which has no wave size, no module boundaries and,
    /// from most writers, no payload counts and no clock layout.
    pub complete: bool,
}

/// The plugin's own points. Only these can have a location.
const BUILT_IN: [&str; 5] = ["barrier", "barrier_signal", "barrier_wait", "vmem_load", "vmem_store"];

pub const ACCESS_PREFIX: &str = "addr_trace_";

impl Marker {
    /// Whether the plugin made this point up, so that its name is nowhere in the source.
    pub fn is_built_in(&self) -> bool {
        self.kind == MarkerKind::Point && is_built_in(&self.name)
    }
}

pub fn is_built_in(name: &str) -> bool {
    BUILT_IN.contains(&name) || name.starts_with(ACCESS_PREFIX)
}

impl Funcmap {
    /// Every marker of every module.
    pub fn markers(&self) -> impl Iterator<Item = &Marker> {
        self.modules.iter().flat_map(|module| module.markers.values())
    }

    /// The position of the module that defines a kernel.
    pub fn module_of(&self, kernel: &str) -> Option<usize> {
        self.modules.iter().position(|module| module.kernels.contains_key(kernel))
    }

    /// What an id means in a kernel: the row of the kernel's own module, or else the one that the
    /// other modules agree on.
    pub fn marker(&self, kernel: &str, id: u32) -> Option<&Marker> {
        let own = self.module_of(kernel).and_then(|module| self.modules[module].markers.get(&id));
        own.or_else(|| {
            let mut rows = self.modules.iter().filter_map(|module| module.markers.get(&id));
            rows.next().filter(|first| rows.all(|other| other == *first))
        })
    }

    /// The ids that mean different things in different modules, ascending.
    pub fn clashes(&self) -> Vec<u32> {
        let mut first = BTreeMap::new();
        let differing = self.markers().filter(|&marker| *first.entry(marker.id).or_insert(marker) != marker);
        let mut ids: Vec<u32> = differing.map(|marker| marker.id).collect();
        ids.sort_unstable();
        ids.dedup();
        ids
    }
}
