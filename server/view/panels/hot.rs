//! The ranked lists of hot lines and hot scopes.

use std::collections::BTreeMap;

use super::listing::facts::leading_row;
use crate::analysis::lines::timing::Shares;
use crate::analysis::markers::scopes::{KernelScopes, Scope};
use crate::analysis::schedule::loop_figures::LoopFigures;
use crate::gpu::Address;
use crate::kernel::capture::KernelCapture;
use crate::kernel::profile::KernelProfile;
use crate::source::LiveLine;
use crate::text::format::{clip, compact, count, percent, short_name};
use crate::trace::RowIndex;
use crate::view::inline::tags::{self, Flaw, Tag};
use crate::view::reports::summary;
use crate::view::words::toolchain::Toolchain;
use crate::view::words::{advice, change, labels, loops};
use crate::view::{Missing, View, results};
use crate::workspace::settings::Rank;

/// How many instructions without a line are listed for each kernel.
const MOST_INSTRUCTIONS: usize = 10;

#[derive(Clone, Debug, Default)]
pub struct Item {
    pub name: String,
    /// `1.4k cyc`.
    pub amount: String,
    pub reason: String,
    /// The tags of `reason` that are not about what it causes.
    pub own_reason: Vec<String>,
    /// A sentence for its figure and for each part of its reason.
    pub explanation: Vec<String>,
    /// `▼12%`, if it moved notably against the baseline.
    pub change: Option<String>,
    /// The share that it makes other lines wait, when it is ranked by that.
    pub leading_caused: Option<f64>,
    pub kernel: String,
    pub kernel_name: String,
    pub quote: Option<String>,
    pub share: f64,
    /// What it is ranked by.
    pub weight: f64,
    pub live_line: Option<LiveLine>,
    /// Its costliest instruction, at which a listing opens.
    pub vaddr: Option<Address>,
    pub is_kernel: bool,
    pub is_instruction: bool,
}

impl Item {
    /// `44% 1.4k cyc`.
    pub fn figure(&self) -> String {
        format!("{} {}", percent(self.share), self.amount)
    }

    /// A line that is ranked by what it causes leads with that, so that a list reads in order.
    pub fn leading_figures(&self) -> [String; 2] {
        match self.leading_caused {
            Some(caused) => [percent(caused), "waiting for".to_owned()],
            None => [percent(self.share), self.amount.clone()],
        }
    }

    pub fn label(&self) -> String {
        format!("{} {}", self.leading_figures().join(" "), self.name)
    }

    pub fn detail(&self) -> String {
        let mut parts = vec![self.remark(), self.kernel_name.clone()];
        parts.extend(self.quote.clone());
        parts.retain(|part| !part.is_empty());
        parts.join(" · ")
    }

    /// What the leading figures leave unsaid.
    pub fn remark(&self) -> String {
        match self.leading_caused {
            Some(_) => self.own_reason.join(" · "),
            None => self.change.as_ref().map(|change| format!("{change} · ")).unwrap_or_default() + &self.reason,
        }
    }

    /// For a narrow row that already shows the name: the share, the change and the reason.
    pub fn brief(&self) -> String {
        match self.leading_caused {
            Some(caused) => [&[labels::waiting_for_it(caused)], &self.own_reason[..]].concat().join(" · "),
            None => {
                format!("{}{}{}", percent(self.share), if self.change.is_some() { " " } else { " · " }, self.remark())
            }
        }
    }
}

fn hottest_first(items: &mut [Item]) {
    items.sort_by(|a, b| b.weight.total_cmp(&a.weight));
}

/// One entry for each inline chain, so that the shares add up. A load is ranked by what it causes
/// when that is more.
pub fn hot_lines_of(view: View<'_>, profile: &KernelProfile) -> Vec<Item> {
    let capture = &profile.costs;
    let mut flaws = Vec::new();
    for (other, place, flaw) in tags::flaws(view, profile) {
        flaws.extend(other.sources.translate(place, &capture.sources, &view.documents.alignments).zip(Some(flaw)));
    }
    let mut items = Vec::new();
    for attribution in profile.attributions.all.iter().filter(|attribution| is_hot(view, profile, &attribution.rows)) {
        let place = &attribution.place;
        let flaw = flaws.iter().find(|(flawed, _)| flawed == place).map(|(_, flaw)| flaw.clone());
        let moved = profile.comparison.as_ref().and_then(|comparison| comparison.diff.at(place));
        let item = item(view, profile, &attribution.rows, flaw);
        items.push(Item {
            name: view.name(capture, place),
            change: moved.filter(|line| line.part.is_notable).and_then(|line| line.part.cycles).map(change::arrow),
            quote: view.quote(capture, place),
            live_line: view.live_line(capture, place).or(item.live_line),
            ..item
        });
    }
    hottest_first(&mut items);
    items
}

/// The instructions that have no line, and would otherwise be in no list.
pub fn hot_instructions_of(view: View<'_>, profile: &KernelProfile) -> Vec<Item> {
    let timing = profile.costs.timing();
    let mut rows = timing.kernel.rows.clone();
    rows.retain(|&row| profile.attributions.of(row).is_none() && timing.code.cost(row).0 > 0);
    rows.sort_by_cached_key(|&row| std::cmp::Reverse(timing.code.cost(row).max(timing.caused(&[row]))));
    rows.truncate(MOST_INSTRUCTIONS);
    // In a long kernel without lines, no single instruction may reach the least share.
    rows.retain(|&row| profile.attributions.all.is_empty() || is_hot(view, profile, &[row]));
    let instruction = |row: RowIndex| {
        let item = item(view, profile, &[row], tags::flaw_of_row(view, profile, row));
        let instruction = &timing.code.rows[row].instruction;
        let address = item.vaddr.map(|vaddr| format!("{:#x} ", vaddr.0)).unwrap_or_default();
        let quote = (instruction.text() != instruction.mnemonic()).then(|| clip(instruction.text(), 72));
        Item { name: address + &clip(instruction.mnemonic(), 40), quote, is_instruction: true, ..item }
    };
    rows.into_iter().map(instruction).collect()
}

fn is_hot(view: View<'_>, profile: &KernelProfile, rows: &[RowIndex]) -> bool {
    let Shares { own, caused } = profile.costs.timing().shares(rows);
    own > 0.0 && own.max(caused) >= view.snapshot.settings.min_share / 100.0
}

/// The figures and the reason of some sorted rows.
fn item(view: View<'_>, profile: &KernelProfile, rows: &[RowIndex], flaw: Option<Flaw>) -> Item {
    let timing = profile.costs.timing();
    let tally = timing.tally(rows);
    let Shares { own: share, caused } = timing.shares(rows);
    let mut tags = tags::of_rows(view, profile, rows, flaw);
    let mut weight = share.max(caused);
    if view.snapshot.settings.rank_by == Rank::Exposed && timing.waits.is_some() {
        weight = timing.exposed_share(&tally).max(caused * tally.exposed_part_of_caused());
        tags.push(Tag::exposed(weight));
    }
    let mut explanation = vec![labels::figure_meaning(profile, tally.cost)];
    explanation.extend(tags.iter().map(Tag::explanation));
    let leading = leading_row(timing, rows);
    Item {
        amount: labels::short_amount(&profile.costs, tally.cost),
        reason: tags.iter().map(|tag| tag.text.as_str()).collect::<Vec<_>>().join(", "),
        own_reason: tags.iter().filter(|tag| !tag.is_caused).map(|tag| tag.text.clone()).collect(),
        leading_caused: (caused > share && tags.iter().any(|tag| tag.is_caused)).then_some(caused),
        kernel: profile.id.clone(),
        kernel_name: labels::kernel(profile),
        vaddr: leading.and_then(|row| listed_address(&profile.costs, row)),
        live_line: leading.and_then(|row| view.in_assembly(profile, row)),
        explanation,
        share,
        weight,
        ..Item::default()
    }
}

results! {
    pub struct KernelHeading {
        pub id: String,
        pub name: String,
        /// The kernel's key figures.
        pub detail: String,
    }
}

/// Sorts items by kernel, since shares of different kernels cannot be compared. Each kernel takes the place of its
/// first item.
pub fn by_kernel(view: View<'_>, items: &mut [Item]) -> Vec<KernelHeading> {
    let mut kernels: Vec<KernelHeading> = Vec::new();
    for item in &*items {
        if kernels.iter().all(|kernel| kernel.id != item.kernel) {
            let detail =
                view.snapshot.kernel(&item.kernel).map_or_else(String::new, |it| summary::key_figures(view, it));
            kernels.push(KernelHeading { id: item.kernel.clone(), name: item.kernel_name.clone(), detail });
        }
    }
    items.sort_by_cached_key(|item| kernels.iter().position(|kernel| kernel.id == item.kernel));
    kernels
}

/// The newest run's first.
pub fn across_kernels(
    view: View<'_>,
    of: impl Fn(&KernelProfile) -> Vec<Item>,
    why_none: &str,
) -> Result<Vec<Item>, Missing> {
    let mut runs: BTreeMap<usize, Vec<Item>> = BTreeMap::new();
    for profile in view.kernels().filter(|profile| !profile.is_build()) {
        runs.entry(profile.run_rank).or_default().extend(of(profile));
    }
    for items in runs.values_mut() {
        hottest_first(items);
    }
    match runs.values().flatten().next() {
        Some(_) => Ok(runs.into_values().flatten().collect()),
        None if runs.is_empty() && view.kernels().next().is_some() => Err(Missing::no_time()),
        None if runs.is_empty() || view.snapshot.is_loading => Err(view.nothing()),
        None => Err(Missing::new(why_none)),
    }
}

pub fn hot_lines(view: View<'_>) -> Result<Vec<Item>, Missing> {
    let why =
        format!("No line has a cost. {} {}", advice::line_info(Toolchain::of_all(view.kernels())), advice::LISTING);
    across_kernels(view, |profile| [hot_lines_of(view, profile), hot_instructions_of(view, profile)].concat(), &why)
}

pub fn scopes_of(profile: &KernelProfile) -> Option<(&KernelCapture, &KernelScopes)> {
    profile
        .scopes
        .as_ref()
        .and_then(|capture| Some((capture, capture.scopes()?)))
        .filter(|(_, scopes)| !scopes.roots.is_empty())
}

pub fn scope_figure(scopes: &KernelScopes, scope: &Scope) -> String {
    format!("{} {} cyc", percent(scopes.share(scope)), compact(scope.total.per(scopes.waves)))
}

/// The caveat comes first, since a narrow row cuts off the end.
pub fn scope_note(profile: &KernelProfile, capture: &KernelCapture, scope: &Scope) -> String {
    let caveat = if profile.is_before_edit(capture) {
        "before an edit · "
    } else if capture.is_distorted() {
        "distorted · "
    } else {
        ""
    };
    format!("{caveat}{}", count(scope.entries, "entry"))
}

/// Where a scope is entered, if the listing is of the same capture.
pub fn scope_address(profile: &KernelProfile, capture: &KernelCapture, scope: &Scope) -> Option<Address> {
    listed_address(capture, scope.label.row.filter(|_| capture.is_same_capture(&profile.costs))?)
}

pub fn listed_address(capture: &KernelCapture, row: RowIndex) -> Option<Address> {
    let code = capture.code();
    code.has_addresses.then(|| code.rows[row].vaddr)
}

fn hot_loops_of(view: View<'_>, profile: &KernelProfile) -> Vec<Item> {
    let capture = &profile.costs;
    let item = |figures: LoopFigures<'_>| Item {
        name: loops::name(view, profile, figures.found),
        amount: labels::short_amount(capture, figures.cost),
        reason: loops::passes(&figures),
        explanation: loops::sentences(profile, &figures),
        change: loops::arrow(profile, &figures),
        kernel: profile.id.clone(),
        kernel_name: labels::kernel(profile),
        share: figures.share,
        weight: figures.share,
        live_line: loops::live_line(view, profile, figures.found),
        vaddr: Some(capture.code().rows[figures.found.header].vaddr),
        ..Item::default()
    };
    loops::shown(view, profile).into_iter().map(item).collect()
}

/// Marker scopes and loops.
pub fn hot_scopes(view: View<'_>) -> Result<Vec<Item>, Missing> {
    let why_none = format!("No capture holds loops or scopes. {}", advice::markers(Toolchain::of_all(view.kernels())));
    across_kernels(view, |profile| hot_scopes_of(view, profile), &why_none)
}

pub fn hot_scopes_of(view: View<'_>, profile: &KernelProfile) -> Vec<Item> {
    let marked = || {
        let Some((capture, scopes)) = scopes_of(profile) else { return Vec::new() };
        let item = |stack: &Vec<&Scope>| {
            let (scope, outer) = stack.split_last()?;
            let within =
                outer.last().map(|parent| format!(" · in {}", short_name(&parent.label.name))).unwrap_or_default();
            Some(Item {
                name: short_name(&scope.label.name),
                amount: format!("{} cyc", compact(scope.total.per(scopes.waves))),
                reason: scope_note(profile, capture, scope) + &within,
                kernel: profile.id.clone(),
                kernel_name: labels::kernel(profile),
                share: scopes.share(scope),
                weight: scopes.share(scope),
                live_line: scope.label.place().and_then(|place| view.live_line(capture, place)),
                vaddr: scope_address(profile, capture, scope),
                ..Item::default()
            })
        };
        scopes.stacks().iter().filter_map(item).collect()
    };
    [marked(), hot_loops_of(view, profile)].concat()
}
