//! When each wave held its slot, on every CU of the traced shader engines.

use std::collections::{BTreeMap, BTreeSet};

use super::workgroup::WorkgroupSize;
use crate::gpu::{Address, Time};

/// A hardware wave position. On gfx10 and later, `cu` is a WGP with the shader array in bit 7.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot {
    pub se: u32,
    pub cu: u8,
    pub simd: u8,
    pub slot: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WaveLaunch {
    pub slot: Slot,
    pub begin: Time,
    /// `None` when the trace stops first, or lost the event.
    pub end: Option<Time>,
    /// A key of [`LaunchLog::kernels`]. It names an entry point, which repeated dispatches share.
    pub kernel: u32,
}

/// A dispatch event. Older captures have none.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dispatch {
    pub se: u32,
    pub time: Time,
    pub kernel: u32,
    /// The code object's id, and the address in it.
    pub entry: Option<(u64, Address)>,
    pub vgprs: Option<u32>,
    pub sgprs: Option<u32>,
    pub lds_bytes: Option<u32>,
    pub workgroup_size: Option<[u32; 3]>,
}

impl Dispatch {
    /// Threads in a workgroup.
    pub fn threads(&self) -> Option<u32> {
        self.workgroup_size?.into_iter().try_fold(1u32, u32::checked_mul)
    }
}

/// A dispatch as the raw trace shows it being set up.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RawDispatch {
    /// The code object's id, and the address in it.
    pub entry: Option<(u64, Address)>,
    pub workgroup: WorkgroupSize,
    /// These three are as allocated, and `None` where the possible GPUs count them differently.
    pub vgprs: Option<u32>,
    pub sgprs: Option<u32>,
    pub lds_bytes: Option<u32>,
    /// How many of a work-item's x, y and z.
    pub id_dimensions: u8,
    /// What a wave's first scalar registers hold. Preloaded arguments are among them.
    pub scalars: Vec<u32>,
}

/// The size of the GPU, as the run's table of agents gives it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Agent {
    pub cus: u32,
    pub engines: Option<u32>,
    pub product: String,
}

impl Agent {
    /// Some engines can have one more.
    pub fn cus_per_engine(&self) -> Option<u32> {
        self.cus.checked_div(self.engines?).filter(|&cus| cus > 0)
    }
}

#[derive(Clone, Debug, Default)]
pub struct LaunchLog {
    /// The shader engines that were traced, whether or not they had a wave.
    pub engines: BTreeSet<u32>,
    /// In launch order within each shader engine.
    pub launches: Vec<WaveLaunch>,
    /// The mangled name of each kernel that has one. It can name kernels of earlier captures too.
    pub kernels: BTreeMap<u32, String>,
    /// The code object and address of each kernel that has no name.
    pub entries: BTreeMap<u32, (u64, Address)>,
    pub dispatches: Vec<Dispatch>,
    /// The shader engine and time of each packet loss.
    pub losses: Vec<(u32, Time)>,
    /// The same for each context save, after which a slot can hold another wave.
    pub context_saves: Vec<(u32, Time)>,
}

impl LaunchLog {
    /// The keys of the kernels that have a launch.
    pub fn launched_kernels(&self) -> BTreeSet<u32> {
        self.launches.chunk_by(|a, b| a.kernel == b.kernel).map(|run| run[0].kernel).collect()
    }

    /// The code object and address at which a kernel starts, where the capture gives them.
    pub fn entry(&self, kernel: u32) -> Option<(u64, Address)> {
        let event = self.dispatches.iter().find(|dispatch| dispatch.kernel == kernel);
        event.and_then(|dispatch| dispatch.entry).or_else(|| self.entries.get(&kernel).copied())
    }

    /// A kernel's mangled name, where the capture gives it.
    pub fn symbol(&self, kernel: u32) -> Option<&str> {
        self.kernels.get(&kernel).map(String::as_str)
    }
}
