//! The ranked lists of hot lines and hot scopes.

use std::collections::BTreeMap;

use super::format::{compact, count, percent, short_name};
use super::{LiveLine, Missing, View, advice, diagnostics, labels};
use crate::profile::scopes::{KernelScopes, Scope};
use crate::profile::timing::Shares;
use crate::select::{KernelCapture, KernelProfile};
use crate::source::RecordedLine;
use crate::workspace::settings::Rank;

#[derive(Clone, Debug)]
pub struct Item {
    pub name: String,
    /// `1.4k cyc`.
    pub amount: String,
    pub reason: String,
    /// The share that it makes other lines wait, when it is ranked by that.
    pub leading_caused: Option<f64>,
    pub kernel: String,
    pub kernel_name: String,
    pub quote: Option<String>,
    pub share: f64,
    /// What it is ranked by.
    pub weight: f64,
    pub live_line: Option<LiveLine>,
    pub is_kernel: bool,
}

impl Item {
    /// `44% 1.4k cyc`.
    pub fn figure(&self) -> String {
        format!("{} {}", percent(self.share), self.amount)
    }

    /// A line that is ranked by what it causes leads with that, so that a list reads in order.
    pub fn leading_figures(&self) -> [String; 2] {
        match self.leading_caused {
            Some(caused) => ["causes".to_owned(), percent(caused)],
            None => [percent(self.share), self.amount.clone()],
        }
    }

    pub fn label(&self) -> String {
        let lead = if self.leading_caused.is_some() { self.reason.clone() } else { self.figure() };
        format!("{lead} {}", self.name)
    }

    pub fn detail(&self) -> String {
        let mut parts = vec![if self.leading_caused.is_some() { self.figure() } else { self.reason.clone() }];
        parts.push(self.kernel_name.clone());
        parts.extend(self.quote.clone());
        parts.join(" · ")
    }
}

fn hottest_first(items: &mut [Item]) {
    items.sort_by(|a, b| b.weight.total_cmp(&a.weight));
}

/// One entry for each inline chain, so that the shares add up. A load is ranked by what it causes
/// when that is more.
pub fn hot_lines_of(view: View<'_>, profile: &KernelProfile) -> Vec<Item> {
    let capture = &profile.costs;
    let timing = profile.costs.timing();
    let by_exposed = view.snapshot.settings.rank_by == Rank::Exposed && timing.waits.is_some();
    let least = view.snapshot.settings.min_share / 100.0;
    let tags = diagnostics::tags(view, profile);
    let mut items = Vec::new();
    for attribution in &profile.attributions.all {
        let tally = timing.tally(&attribution.rows);
        let Shares { own: share, caused } = timing.shares(&attribution.rows);
        let Some(&(cause, _)) = tally.split.ranked().first().filter(|_| share.max(caused) >= least) else { continue };
        let is_here = |(other, place, _): &&(&KernelCapture, &RecordedLine, String)| {
            other.sources.translate(place, &capture.sources, &view.documents.alignments).as_ref()
                == Some(&attribution.place)
        };
        let mut reason = tags.iter().find(is_here).map_or(labels::cause(cause), |(_, _, tag)| tag).to_owned();
        if caused >= 0.01 && caused >= share / 4.0 {
            reason = if share >= caused {
                format!("{reason}, causes {}", percent(caused))
            } else {
                format!("causes {}", percent(caused))
            };
        }
        let mut weight = share.max(caused);
        if by_exposed {
            weight = timing.exposed_share(&tally).max(caused * tally.exposed_part_of_caused());
            reason += &format!(", {} exposed", percent(weight));
        }
        items.push(Item {
            name: view.name(capture, &attribution.place),
            amount: labels::short_amount(capture, tally.cost),
            leading_caused: (caused >= 0.01 && caused > share).then_some(caused),
            kernel: profile.id.clone(),
            kernel_name: labels::kernel(profile),
            quote: view.quote(capture, &attribution.place),
            live_line: view.live_line(capture, &attribution.place),
            is_kernel: false,
            reason,
            share,
            weight,
        });
    }
    hottest_first(&mut items);
    items
}

/// The newest run's first.
pub(super) fn across_kernels(
    view: View<'_>,
    of: impl Fn(&KernelProfile) -> Vec<Item>,
    why_none: &str,
) -> Result<Vec<Item>, Missing> {
    let mut runs: BTreeMap<usize, Vec<Item>> = BTreeMap::new();
    for profile in view.kernels() {
        runs.entry(profile.run_rank).or_default().extend(of(profile));
    }
    for items in runs.values_mut() {
        hottest_first(items);
    }
    match runs.values().flatten().next() {
        Some(_) => Ok(runs.into_values().flatten().collect()),
        None if runs.is_empty() || view.snapshot.is_loading => Err(view.nothing()),
        None => Err(Missing::new(why_none)),
    }
}

pub fn hot_lines(view: View<'_>) -> Result<Vec<Item>, Missing> {
    let why = format!("No line has a cost. {} {}", advice::LINE_INFO, advice::LISTING);
    across_kernels(view, |profile| hot_lines_of(view, profile), &why)
}

pub(super) fn scopes_of(profile: &KernelProfile) -> Option<(&KernelCapture, &KernelScopes)> {
    profile
        .scopes
        .as_ref()
        .and_then(|capture| Some((capture, capture.scopes()?)))
        .filter(|(_, scopes)| !scopes.roots.is_empty())
}

pub(super) fn scope_figure(scopes: &KernelScopes, scope: &Scope) -> String {
    format!("{} {} cyc", percent(scopes.share(scope)), compact(scope.total.per(scopes.waves)))
}

pub(super) fn scope_note(profile: &KernelProfile, capture: &KernelCapture, scope: &Scope) -> String {
    let caveat = if profile.is_before_edit(capture) {
        " · before an edit"
    } else if capture.is_distorted() {
        " · distorted"
    } else {
        ""
    };
    count(scope.entries, "entry") + caveat
}

pub fn hot_scopes(view: View<'_>) -> Result<Vec<Item>, Missing> {
    let of = |profile: &KernelProfile| {
        let Some((capture, scopes)) = scopes_of(profile) else { return Vec::new() };
        let item = |stack: &Vec<&Scope>| {
            let (scope, outer) = stack.split_last()?;
            let within =
                outer.last().map(|parent| format!(" · in {}", short_name(&parent.label.name))).unwrap_or_default();
            Some(Item {
                name: short_name(&scope.label.name),
                amount: format!("{} cyc", compact(scope.total.per(scopes.waves))),
                leading_caused: None,
                reason: scope_note(profile, capture, scope) + &within,
                kernel: profile.id.clone(),
                kernel_name: labels::kernel(profile),
                quote: None,
                is_kernel: false,
                share: scopes.share(scope),
                weight: scopes.share(scope),
                live_line: scope.label.place().and_then(|place| view.live_line(capture, place)),
            })
        };
        scopes.stacks().iter().filter_map(item).collect()
    };
    across_kernels(view, of, &format!("No capture holds scopes. {}", advice::MARKERS))
}
