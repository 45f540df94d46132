//! The builds of `report --json` and `diff --json`.

use serde::Serialize;

use super::accesses::DerivedAccess;
use super::{Location, Map};
use crate::analysis::launch::choose::LaunchSource;
use crate::analysis::schedule::loop_mix::LoopMix;
use crate::gpu::occupancy::Limit;
use crate::kernel::capture::KernelCapture;
use crate::kernel::profile::KernelProfile;
use crate::source::RecordedLine;
use crate::trace::WorkgroupSize;
use crate::view::View;
use crate::view::words::build::{self, Fit, change};

#[derive(Serialize)]
pub struct Build {
    path: String,
    target: Option<String>,
    kernels: Vec<Kernel>,
}

#[derive(Serialize)]
struct Kernel {
    kernel: String,
    vgprs: Option<u32>,
    sgprs: Option<u32>,
    spills: Option<u32>,
    lds_bytes: Option<u32>,
    waves_per_simd: Option<u32>,
    limited_by: Option<&'static str>,
    workgroup: Option<WorkgroupSize>,
    workgroup_source: Option<LaunchSource>,
    peak_live: Option<Peak>,
    loops: Vec<Loop>,
    derived_accesses: Vec<DerivedAccess>,
}

#[derive(Serialize)]
pub struct Peak {
    count: u32,
    #[serde(flatten)]
    at: Location,
}

#[derive(Serialize)]
struct Loop {
    instructions: usize,
    matrix: usize,
    vector: usize,
    lds: usize,
    global: usize,
    scratch: usize,
    matrix_cycles: Option<u64>,
    depth: usize,
    #[serde(flatten)]
    at: Location,
}

/// What changed in one kernel between two builds.
#[derive(Serialize)]
pub struct Change {
    kernel: String,
    old_path: String,
    new_path: String,
    figures: Map,
    gone: Vec<Finding>,
    appeared: Vec<Finding>,
}

#[derive(Serialize)]
struct Finding {
    code: &'static str,
    #[serde(flatten)]
    at: Location,
}

impl Build {
    /// In the order of their paths.
    pub fn all(view: View<'_>, is_wanted: &dyn Fn(&str) -> bool) -> Vec<Self> {
        let mut builds = Vec::new();
        for entry in &view.snapshot.builds {
            let all = (0..entry.summary.kernels.len()).filter_map(|index| KernelCapture::new(entry, index));
            let kernels: Vec<Kernel> =
                all.filter(|it| is_wanted(&it.kernel().name)).map(|it| Kernel::new(&it)).collect();
            let target = entry.summary.target.as_ref().map(ToString::to_string);
            builds.extend((!kernels.is_empty()).then(|| Self { path: path(&entry.summary.path), target, kernels }));
        }
        builds.sort_by(|a, b| a.path.cmp(&b.path));
        builds
    }
}

fn path(path: &std::path::Path) -> String {
    path.to_string_lossy().into_owned()
}

impl Kernel {
    fn new(build: &KernelCapture) -> Self {
        let (asked, fit) = (build.resources(), Fit::of(build));
        let workgroup = build.launch().and_then(|launch| launch.workgroup);
        let mut loops = Vec::new();
        for (_, found) in build.timing().loops() {
            let LoopMix { instructions, matrix, vector, lds, global, scratch, matrix_cycles } =
                LoopMix::new(build.code(), found);
            let (matrix_cycles, at) = (matrix_cycles.map(|it| *it.start()), Location::of(build.loop_line(found)));
            loops.push(Loop {
                instructions,
                matrix,
                vector,
                lds,
                global,
                scratch,
                matrix_cycles,
                depth: found.depth,
                at,
            });
        }
        Self {
            kernel: build.kernel().name.clone(),
            vgprs: asked.vgprs,
            sgprs: asked.sgprs,
            spills: build::spills(build),
            lds_bytes: asked.lds_bytes,
            waves_per_simd: fit.map(|fit| fit.waves),
            limited_by: fit.map(|fit| match fit.limit {
                Limit::Slots => "slots",
                Limit::Vgprs => "vgprs",
                Limit::Sgprs => "sgprs",
                Limit::Lds => "lds",
                Limit::WorkgroupSize => "workgroup",
            }),
            workgroup: workgroup.map(|(size, _)| size),
            workgroup_source: workgroup.map(|(_, source)| source),
            peak_live: Peak::of(build),
            loops,
            derived_accesses: DerivedAccess::all(build),
        }
    }
}

impl Peak {
    /// A capture has one too.
    pub fn of(kernel: &KernelCapture) -> Option<Self> {
        let peak = kernel.live_registers()?.peak;
        let place = kernel.chain(peak.row).places().find(|place| !kernel.sources.is_system(&place.file));
        Some(Self { count: peak.count, at: Location::of(place) })
    }
}

impl Change {
    pub fn of(view: View<'_>, profile: &KernelProfile) -> Option<Self> {
        let (old, new) = (&profile.build_change.as_ref()?.baseline, &profile.costs);
        let finding = |found: &crate::findings::Finding, place: Option<&RecordedLine>| Finding {
            code: found.code.name(),
            at: Location::of(place),
        };
        Some(Self {
            kernel: new.kernel().name.clone(),
            old_path: path(&old.summary.path),
            new_path: path(&new.summary.path),
            figures: super::map(change::FIGURES.into_iter().map(|(key, figure, ..)| (key, [figure(old), figure(new)]))),
            gone: change::gone(view, profile).map(|(found, _)| finding(found, found.place.as_ref())).collect(),
            appeared: change::appeared(view, profile).map(|found| finding(found, found.place.as_ref())).collect(),
        })
    }
}
