//! What a build puts on its lines: tags on flawed accesses, on spills and on the register peak.

use std::collections::BTreeMap;
use std::path::Path;

use super::tags::{self, Tag};
use crate::findings::{FindingCode, builds};
use crate::kernel::profile::KernelProfile;
use crate::source::{Line, LiveLine};
use crate::text::format::count;
use crate::trace::RowIndex;
use crate::view::words::{build, labels, loops, places};
use crate::view::{View, accesses};

/// The tags of one line.
#[derive(Default)]
pub struct Tagged {
    pub tags: Vec<Tag>,
    /// One of them is a finding's.
    pub is_flawed: bool,
    pub is_edited: bool,
}

/// Of several builds with something on a line, the newest speaks.
pub fn tags(view: View<'_>, path: &Path) -> BTreeMap<Line, Tagged> {
    let mut all: BTreeMap<Line, Tagged> = BTreeMap::new();
    for profile in view.kernels_in(path).filter(|profile| profile.is_build()) {
        for (line, tagged) in of_kernel(view, profile, path) {
            let known = all.entry(line).or_default();
            if known.tags.is_empty() || (tagged.is_flawed && !known.is_flawed) {
                *known = tagged;
            }
        }
    }
    all
}

fn of_kernel(view: View<'_>, profile: &KernelProfile, path: &Path) -> BTreeMap<Line, Tagged> {
    let build = &profile.costs;
    let mut lines: BTreeMap<Line, Tagged> = BTreeMap::new();
    if view.sources_at(build, path).is_empty() {
        return lines;
    }
    let of_variant = profile.variant.map(|_| format!(", in {}", labels::kernel(profile))).unwrap_or_default();
    let mut add = |line: Option<Line>, mut tag: Tag, is_flawed: bool| {
        let Some(line) = line else { return };
        let tagged = lines.entry(line).or_default();
        tag.meaning += &of_variant;
        if tagged.tags.iter().all(|known| known.text != tag.text) {
            tagged.tags.push(tag);
        }
        tagged.is_flawed |= is_flawed;
    };
    let line_of = |row: RowIndex| view.line_in(build, places::line(profile, row)?, path);

    for (_, place, flaw) in tags::flaws(view, profile).into_iter().filter(|(.., flaw)| flaw.tag.text != "spill") {
        add(view.line_in(build, place, path), flaw.tag, true);
    }
    if view.snapshot.settings.reports(FindingCode::Uncoalesced) {
        for derived in accesses::derived_among(profile, &build.kernel().rows) {
            if let Some(tag) = tags::of_global_access(derived) {
                add(line_of(derived.access.rows[0]), tag, false);
            }
        }
    }
    let mut spills: BTreeMap<Option<Line>, u64> = BTreeMap::new();
    for row in
        builds::spill_rows(build).into_iter().filter(|_| view.snapshot.settings.reports(FindingCode::RegisterSpill))
    {
        *spills.entry(line_of(row)).or_default() += 1;
    }
    for (line, number) in spills {
        let meaning = format!("registers go to or come from scratch memory here, in {}", count(number, "instruction"));
        add(line, Tag::new("spill", meaning), true);
    }
    if let Some(peak) = build.live_registers().map(|live| live.peak) {
        let tag =
            Tag::new(format!("peak: {} live VGPRs", peak.count), "no instruction of the kernel needs more at once");
        add(line_of(peak.row), tag, false);
    }
    let origins = view.origins_among(build, path, &lines.keys().copied().collect());
    for (line, tagged) in &mut lines {
        tagged.is_edited = origins.get(line).is_some_and(|origin| origin.is_edited);
    }
    lines
}

/// A lens's line and title for each loop.
pub fn loop_lenses(view: View<'_>, profile: &KernelProfile, path: &Path) -> Vec<(Option<Line>, String)> {
    let name = profile.variant.map(|(number, _)| format!(" #{number}")).unwrap_or_default();
    let lens = |(found, mix)| {
        let line = loops::line(profile, found).and_then(|place| view.line_in(&profile.costs, place, path));
        (line, format!("loop{name} · {}", build::mix(&mix)))
    };
    build::loops(profile).into_iter().map(lens).collect()
}

/// The kernels that speak for a line. A build goes before the capture that it has put out of date.
pub fn kernels_at<'a>(view: View<'a>, at: &LiveLine) -> Vec<&'a KernelProfile> {
    let is_here = |it: &&KernelProfile| it.is_build() && !view.origin(&it.costs, at).rows(&it.costs).is_empty();
    let mut all = view.kernels_at(at);
    all.extend(view.kernels_in(&at.path).filter(is_here));
    all.sort_by_key(|profile| profile.is_rebuilt);
    all
}
