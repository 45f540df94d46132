//! Which shader engine and which cycles a timeline shows.

use std::collections::BTreeSet;

use crate::analysis::schedule::chart::Charts;
use crate::analysis::schedule::loops::Loop;
use crate::analysis::schedule::wave_pass;
use crate::analysis::window::Window;
use crate::findings::FindingCode;
use crate::gpu::Time;
use crate::kernel::profile::KernelProfile;
use crate::text::format::{count, grouped};
use crate::trace::{Slot, limits};
use crate::view::{Missing, View};

/// A window that has a name.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Deserialize, serde::Serialize)]
#[cfg_attr(test, derive(ts_rs::TS), ts(rename = "TimelineShow"))]
#[serde(rename_all = "camelCase")]
pub enum Show {
    #[default]
    Typical,
    Slowest,
    All,
}

pub struct Request {
    /// It counts only when neither `from` nor `to` is given.
    pub show: Show,
    pub se: Option<u32>,
    pub from: Option<Time>,
    pub to: Option<Time>,
    pub columns: usize,
}

/// One wave's trip round the hottest loop.
#[derive(Clone)]
pub struct Pass {
    pub kind: Show,
    pub slot: Slot,
    pub window: Window,
    /// `typical pass, 2,664 cycles`.
    pub label: String,
    subject: String,
}

pub struct Opening {
    pub se: u32,
    pub window: Window,
    pub extent: Window,
    pub passes: Vec<Pass>,
    /// What a window that has a name holds.
    pub subject: Option<String>,
}

pub fn choose(
    view: View<'_>,
    profile: &KernelProfile,
    charts: &Charts<'_>,
    request: &Request,
) -> Result<Opening, Missing> {
    let timing = profile.costs.timing();
    let passes = passes(view, profile);
    let engines: BTreeSet<u32> = timing.waves().map(|wave| wave.slot.se).collect();
    // A window without an engine was most likely read off the chart that the timeline opens with.
    let wanted = passes.iter().find(|pass| pass.kind == request.show);
    let se = request.se.or(wanted.or(passes.first()).map(|pass| pass.slot.se)).or(engines.first().copied());
    let Some(se) = se.filter(|se| engines.contains(se)) else {
        let names: Vec<String> = engines.iter().map(u32::to_string).collect();
        let why = format!("The kernel has no traced wave in that shader engine. Choose one of: {}.", names.join(", "));
        return Err(Missing::new(why));
    };
    let engine = &charts.engines[&se];
    let extent = engine.extent;

    let (window, subject) = if request.from.is_some() || request.to.is_some() {
        (asked(request, se, extent)?, None)
    } else if let Some(pass) = wanted.filter(|pass| pass.slot.se == se) {
        // The margin shows what leads into the pass and what follows it.
        let margin = ((pass.window.to - pass.window.from) / 8).max(16);
        let window =
            Window { from: extent.clamp(pass.window.from - margin), to: extent.clamp(pass.window.to + margin) };
        (if window.from < window.to { window } else { extent }, Some(pass.subject.clone()))
    } else {
        let waves = count(engine.slots.values().map(Vec::len).sum::<usize>() as u64, "traced wave");
        let why = match wanted {
            Some(pass) => format!("The {}, is in SE {}. ", pass.label, pass.slot.se),
            None if request.show == Show::All => String::new(),
            None => "No loop was timed. ".to_owned(),
        };
        (extent, Some(format!("{why}The CU's {waves}, over {}", count(extent.to.abs_diff(extent.from), "cycle"))))
    };
    Ok(Opening { se, window, extent, passes, subject })
}

/// An end that is left out is that of the waves.
fn asked(request: &Request, se: u32, extent: Window) -> Result<Window, Missing> {
    let window = Window::new(request.from, request.to).map_err(Missing::new)?;
    if !window.overlaps(extent.from, extent.to) {
        let Window { from, to } = extent;
        return Err(Missing::new(format!(
            "That window is empty: the traced waves of SE {se} run from {from} to {to}."
        )));
    }
    // No wave lies further out than this, and differences within it cannot overflow.
    let farthest = 2 * limits::COUNT as Time;
    Ok(Window {
        from: request.from.unwrap_or(extent.from).max(-farthest),
        to: request.to.unwrap_or(extent.to).min(farthest),
    })
}

/// The typical and the slowest pass of the hottest loop.
fn passes(view: View<'_>, profile: &KernelProfile) -> Vec<Pass> {
    let timing = profile.costs.timing();
    let Some((index, timed)) = timing.main_loop().and_then(|index| Some((index, timing.passes(index)?))) else {
        return Vec::new();
    };
    let (Some(typical), Some(slowest)) = (timed.typical(), timed.slowest) else { return Vec::new() };
    let name = loop_name(view, profile, &timing.costs.loops.all[index]);
    let describe = |pass: wave_pass::Pass| count(pass.cycles().0, "cycle");
    let among = count(timed.count, "pass");
    // It finds the caches cold and no load under way, so it tells little about the others.
    let first = if slowest.is_first && timed.most_trips > 1 { ", a wave's first," } else { "" };
    let typical_subject = format!(
        "A typical pass of {name}: {}. The slowest of {among}{first} takes {}",
        describe(typical),
        grouped(slowest.cycles().0)
    );
    let slowest_subject = format!(
        "The slowest pass of {name}{}: {}. A typical one of {among} takes {}",
        first.trim_end_matches(','),
        describe(slowest),
        grouped(typical.cycles().0)
    );
    let mut passes = Vec::new();
    for (kind, word, pass, subject) in
        [(Show::Typical, "typical", typical, typical_subject), (Show::Slowest, "slowest", slowest, slowest_subject)]
    {
        let Some(wave) = timing.waits.iter().flat_map(|waits| &waits.waves).find(|wave| wave.id == pass.wave) else {
            continue;
        };
        let window = Window { from: pass.begin, to: pass.end.max(pass.begin + 1) };
        let label = format!(
            "{word} pass,{} {}",
            if kind == Show::Slowest { first.trim_start_matches(',') } else { "" },
            describe(pass)
        );
        passes.push(Pass { kind, slot: wave.slot, window, label, subject });
    }
    passes
}

/// A line that holds most of the kernel, such as a decorator's, would not tell its loops apart.
fn loop_name(view: View<'_>, profile: &KernelProfile, found: &Loop) -> String {
    let is_coarse = profile.has_finding(FindingCode::CoarseLineInfo);
    match profile.attributions.of(found.branch).filter(|_| !is_coarse) {
        Some(attribution) => format!("the loop at {}", view.name(&profile.costs, &attribution.place)),
        None => format!("the loop at {:#x}", profile.costs.code().rows[found.header].vaddr.0),
    }
}
