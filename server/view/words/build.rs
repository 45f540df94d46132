//! The words for a build. It gives facts and no time, and so does a comparison of two.

pub mod change;

use std::collections::BTreeSet;

use super::lanes::derived::{self, Derived};
use super::{advice, labels, occupancy, places};
use crate::analysis::launch::choose::LaunchSource;
use crate::analysis::schedule::loop_mix::LoopMix;
use crate::analysis::schedule::loops::Loop;
use crate::findings::builds::{spill_rows, uncounted_spills};
use crate::gpu::Class;
use crate::gpu::occupancy::{Limit, NextWave, Residency, Resources};
use crate::kernel::capture::KernelCapture;
use crate::kernel::profile::KernelProfile;
use crate::source::SourceFile;
use crate::text::format::{clip, count, grouped, more};
use crate::text::layout::columns;
use crate::view::{Focus, Missing, View};

impl<'a> View<'a> {
    /// The kernel for a view of time.
    pub fn timed(self, focus: &Focus) -> Result<&'a KernelProfile, Missing> {
        let profile = self.focus(focus)?;
        let is_capture = |it: &&KernelProfile| !it.is_build() && it.costs.kernel().name == profile.costs.kernel().name;
        if profile.is_build() { self.kernels().find(is_capture).ok_or_else(Missing::no_time) } else { Ok(profile) }
    }
}

impl Missing {
    pub fn no_time() -> Self {
        Self::new(format!("{} {}", advice::NO_TIME, advice::trace()))
    }
}

/// How many waves of a build fit on a SIMD.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Fit {
    pub waves: u32,
    pub slots: u32,
    pub limit: Limit,
    /// The launch can lower it, by dynamic LDS or a smaller workgroup.
    pub is_at_most: bool,
}

impl Fit {
    pub fn of(build: &KernelCapture) -> Option<Self> {
        let Residency { waves, slots, limit } = build.residency()?;
        let best = || {
            let asked = Resources { may_have_more_lds: false, ..build.resources() };
            Residency::of(build.summary.target.as_ref()?, &asked, Some(waves))?.limit
        };
        Some(Self { waves, slots, limit: limit.or_else(best)?, is_at_most: limit.is_none() })
    }

    /// `2 waves/SIMD, limited by VGPRs`.
    fn figure(self, change: &str) -> String {
        let limit = match self.limit {
            Limit::Slots => String::new(),
            limit => format!(", limited by {}", occupancy::limit_name(limit)),
        };
        format!(
            "{}{}/SIMD{change}{limit}",
            if self.is_at_most { "at most " } else { "" },
            count(self.waves.into(), "wave")
        )
    }
}

pub fn spills(build: &KernelCapture) -> Option<u32> {
    build.kernel().metadata.as_ref().map(|metadata| metadata.vgpr_spills.saturating_add(metadata.sgpr_spills))
}

fn spill_figure(build: &KernelCapture) -> Option<String> {
    Some(match spills(build)? {
        0 if uncounted_spills(build).is_some() => "no spills of its own".to_owned(),
        0 => "no spills".to_owned(),
        spills => count(spills.into(), "spill"),
    })
}

/// What follows the kernel's name in its lens.
pub fn key_figures(view: View<'_>, profile: &KernelProfile) -> String {
    let build = &profile.costs;
    let arrow = |figure| change::arrow(profile, figure);
    let mut parts = vec!["build".to_owned()];
    parts.extend(build.summary.target.as_ref().map(ToString::to_string));
    parts.extend(change::findings(view, profile));
    parts.extend(build.resources().vgprs.map(|vgprs| count(vgprs.into(), "VGPR") + &arrow(change::vgprs)));
    parts.extend(spill_figure(build).map(|figure| figure + &arrow(spills)));
    parts.extend(Fit::of(build).map(|fit| fit.figure(&arrow(change::waves))));
    parts.extend((wanting_shape(profile) > 0).then(|| "needs the workgroup's shape".to_owned()));
    parts.extend(view.is_edited(build).then(|| "edited since".to_owned()));
    parts.join(" · ")
}

/// `build/gemm.s`. Triton's long folders are told apart by how they begin.
pub fn name(build: &KernelCapture) -> String {
    let name = labels::capture(&build.summary);
    match name.split_once('/') {
        Some((folder, file)) if folder.len() > 40 => format!("{}…/{file}", folder.chars().take(8).collect::<String>()),
        _ => name,
    }
}

/// For a capture: the builds that made up for what it lacks.
pub fn loan(capture: &KernelCapture) -> Option<String> {
    let lenders = &capture.loaded.trace.lenders;
    let names: Vec<String> =
        lenders.iter().filter_map(|path| Some(clip(&path.file_name()?.to_string_lossy(), 80))).collect();
    (!names.is_empty())
        .then(|| format!("What the capture lacks is from a build of the same code: {}.", names.join(", ")))
}

/// The whole summary, a sentence or two to a line.
pub fn lines(view: View<'_>, profile: &KernelProfile) -> Vec<String> {
    let build = &profile.costs;
    let mut lines: Vec<String> = change::line(view, profile).into_iter().collect();
    lines.extend(
        [requests(build), private_memory(view, profile), room(build), registers(view, profile), workgroup(profile)]
            .into_iter()
            .flatten(),
    );
    if let Some(failure) = profile.derived().and_then(|derived| derived.failure) {
        lines.push(format!("Lane addresses were not derived: {}.", derived::failure(build.code(), failure)));
    }
    if build.kernel().makes_calls {
        lines.push(
            "It calls functions that were not inlined. Their instructions are not counted or checked.".to_owned(),
        );
    }
    if build.sources.files.values().filter(|source| !source.is_system).any(SourceFile::is_lost) {
        lines.push("The source has changed since this build, so its lines are as they were. Build again.".to_owned());
    } else if view.is_edited(build) {
        lines.push("The kernel has been edited since this build.".to_owned());
    }
    lines
}

fn requests(build: &KernelCapture) -> Option<String> {
    let asked = build.resources();
    let mut parts = vec![count(asked.vgprs?.into(), "VGPR")];
    parts.extend(asked.sgprs.map(|sgprs| count(sgprs.into(), "SGPR")));
    parts.extend(spill_figure(build));
    parts.push(match (asked.lds_bytes.unwrap_or(0), asked.may_have_more_lds) {
        (0, false) => "no LDS".to_owned(),
        (0, true) => "no static LDS".to_owned(),
        (bytes, is_static) => format!("{} B of {}LDS", grouped(bytes.into()), if is_static { "static " } else { "" }),
    });
    Some(parts.join(", ") + ".")
}

/// Scratch accesses that are no spills.
fn private_memory(view: View<'_>, profile: &KernelProfile) -> Option<String> {
    let (build, code) = (&profile.costs, profile.costs.code());
    let spills: BTreeSet<_> = spill_rows(build).into_iter().collect();
    let mut rows = build.kernel().rows.clone();
    rows.retain(|row| {
        code.rows[*row].instruction.class == Class::Scratch && code.can_run(*row) && !spills.contains(row)
    });
    let looped: Vec<_> = rows.iter().filter(|&&row| build.loaded.line_costs.loops.around(row).is_some()).collect();
    let example = *looped.first().copied().or(rows.first())?;
    Some(format!(
        "A private array or other local data lives in scratch memory: {}, {} in loops, as at {}.",
        count(rows.len() as u64, "instruction"),
        if looped.is_empty() { "none".to_owned() } else { grouped(looped.len() as u64) },
        places::name(profile, example, &|place: &_| view.name(build, place))
    ))
}

fn room(build: &KernelCapture) -> Option<String> {
    let Fit { waves, slots, limit, is_at_most } = Fit::of(build)?;
    let asked = build.resources();
    let condition = match (is_at_most, asked.may_have_fewer_threads) {
        (false, _) => "",
        (true, false) => ", unless the launch adds LDS",
        (true, true) => ", unless the launch adds LDS or has smaller workgroups",
    };
    if limit == Limit::Slots {
        return Some(format!("All {slots} wave slots of a SIMD can be filled{condition}."));
    }
    let mut line =
        format!("{waves} of {slots} waves fit on a SIMD, limited by {}{condition}.", occupancy::limit_name(limit));
    if let Some(next) = NextWave::of(build.summary.target.as_ref()?, &asked) {
        let cuts = [
            (next.vgprs, asked.vgprs, "VGPRs"),
            (next.sgprs, asked.sgprs, "SGPRs"),
            (next.lds_bytes, asked.lds_bytes, "B of LDS"),
        ];
        let cut = |(most, now, unit): (Option<u32>, Option<u32>, &str)| {
            Some(format!("{} {unit} ({} fewer)", grouped(most?.into()), grouped(now?.checked_sub(most?)?.into())))
        };
        let cuts: Vec<String> = cuts.into_iter().filter_map(cut).collect();
        if !cuts.is_empty() {
            line += &format!(" {} would fit with {}.", next.waves, cuts.join(" and "));
        }
    }
    Some(line)
}

/// Where the live registers peak, and which lines hold them there. A capture has this too.
pub fn registers(view: View<'_>, profile: &KernelProfile) -> Option<String> {
    const MOST_HOLDERS: usize = 3;
    let live = profile.costs.live_registers()?;
    let name = |place: &_| view.name(&profile.costs, place);
    let mut line =
        format!("Live VGPRs peak at {}, at {}.", live.peak.count, places::name(profile, live.peak.row, &name));
    let holders = live.holders(|row| places::line(profile, row));
    let held = holders.iter().filter_map(|(place, held)| Some(format!("{held} from {}", name((*place)??))));
    let held: Vec<String> = held.take(MOST_HOLDERS).collect();
    if !held.is_empty() {
        line += &format!(" Held there: {}.", held.join(", "));
    }
    Some(line)
}

/// How many LDS instructions cannot be judged without the workgroup's shape, or else how many others.
pub fn wanting_shape(profile: &KernelProfile) -> usize {
    let Some(kernel) = profile.derived() else { return 0 };
    kernel.sites.iter().filter(|access| Derived { access, kernel, code: profile.costs.code() }.wants_shape()).count()
}

fn workgroup(profile: &KernelProfile) -> Option<String> {
    let Some((size, source)) = profile.costs.launch()?.workgroup else {
        let wanting = wanting_shape(profile) as u64;
        let lack = format!("Judging the lanes of {} takes the workgroup's shape", count(wanting, "instruction"));
        return (wanting > 0).then(|| format!("{lack}, which no build gives. {}.", advice::SHAPE));
    };
    let source = match source {
        LaunchSource::Triton => "by Triton's metadata",
        LaunchSource::User => "as you gave it",
        LaunchSource::Capture => "as in the kernel's capture",
        _ => "as the kernel requires",
    };
    Some(format!("Workgroups of {size} threads, {source}."))
}

/// Each comes right before those inside it.
pub fn loops(profile: &KernelProfile) -> Vec<(&Loop, LoopMix)> {
    profile.costs.timing().loops().map(|(_, found)| (found, LoopMix::new(profile.costs.code(), found))).collect()
}

/// Where there are too many, those with the most instructions stay.
pub fn loop_table(view: View<'_>, profile: &KernelProfile, most: usize) -> Vec<String> {
    let mut all = loops(profile);
    let mut sizes: Vec<usize> = all.iter().map(|(_, mix)| mix.instructions).collect();
    sizes.sort_unstable_by(|a, b| b.cmp(a));
    all.retain(|(_, mix)| sizes.get(most).is_none_or(|&left_out| mix.instructions > left_out));
    let row = |(found, own): &(&Loop, LoopMix)| {
        vec!["  ".repeat(found.depth - 1) + &super::loops::place(view, profile, found), mix(own)]
    };
    let mut lines = columns(&all.iter().map(row).collect::<Vec<_>>(), 0);
    lines.extend((sizes.len() > all.len()).then(|| format!("… and {}", more(sizes.len() - all.len(), "loop"))));
    lines
}

/// `177 instructions: 64 matrix, 34 vector, 44 LDS, 6 global · 1,024 matrix cycles`.
pub fn mix(mix: &LoopMix) -> String {
    let kinds = [
        (mix.matrix, "matrix"),
        (mix.vector, "vector"),
        (mix.lds, "LDS"),
        (mix.global, "global"),
        (mix.scratch, "scratch"),
    ];
    let present = kinds.into_iter().filter(|&(number, _)| number > 0);
    let kinds: Vec<String> = present.map(|(number, kind)| format!("{} {kind}", grouped(number as u64))).collect();
    let mut text = count(mix.instructions as u64, "instruction");
    if !kinds.is_empty() {
        text += &format!(": {}", kinds.join(", "));
    }
    match mix.matrix_cycles.as_ref().map(|cycles| (*cycles.start(), *cycles.end())) {
        None | Some((_, 0)) => text,
        Some((least, most)) if least == most => format!("{text} · {} matrix cycles", grouped(most)),
        Some((least, most)) => format!("{text} · {} to {} matrix cycles", grouped(least), grouped(most)),
    }
}
