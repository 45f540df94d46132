//! The words for the table of utilisations, and for time and rates.

use strum::VariantArray;

use super::{advice, occupancy};
use crate::analysis::schedule::loop_figures::LoopFigures;
use crate::analysis::utilisation::{Resource, Utilisation};
use crate::gpu::occupancy::Limit;
use crate::kernel::bound::Bound;
use crate::kernel::bound::rules::Rule;
use crate::kernel::capture::KernelCapture;
use crate::kernel::profile::KernelProfile;
use crate::text::format::{count, grouped, mean, percent};
use crate::text::layout::pad;

/// A lower row is left to the details. This one prints as 10%.
const LEAST_SHARE: f64 = 0.095;
const BAR_CELLS: usize = 10;

pub struct Bar {
    pub label: &'static str,
    pub share: f64,
    /// Its peak, or what explains it.
    pub note: String,
}

pub fn label(resource: Resource) -> &'static str {
    match resource {
        Resource::Cus => "CUs busy",
        Resource::Matrix => "matrix",
        Resource::Valu => "VALU",
        Resource::Salu => "SALU",
        Resource::Lds => "LDS",
        Resource::L1 => "L1 path",
        Resource::InFlight => "in flight",
        Resource::Hbm => "HBM",
    }
}

/// The CUs, then the rows that matter, the highest first.
pub fn bars(profile: &KernelProfile) -> Vec<Bar> {
    let Some(bound) = profile.costs.bound() else { return Vec::new() };
    let (mut shown, rest) = split(&bound.table);
    if shown.iter().all(|&(resource, _)| resource == Resource::Cus) {
        shown.extend(rest.into_iter().filter(|&(resource, _)| resource == Resource::Matrix));
    }
    let bar = |(resource, share)| Bar { label: label(resource), share, note: note(&profile.costs, &bound, resource) };
    shown.into_iter().map(bar).collect()
}

type Rows = Vec<(Resource, f64)>;

/// The rows that get a bar, and the others that are not zero.
fn split(table: &Utilisation) -> (Rows, Rows) {
    let mut rows: Vec<_> = Resource::VARIANTS.iter().filter_map(|&it| Some((it, table.get(it)?))).collect();
    rows.retain(|&(_, share)| share > 0.0);
    rows.sort_by(|a, b| (b.0 == Resource::Cus).cmp(&(a.0 == Resource::Cus)).then(b.1.total_cmp(&a.1)));
    rows.into_iter().partition(|&(resource, share)| resource == Resource::Cus || share >= LEAST_SHARE)
}

/// `in flight  ██████▌    66%  of 32 KiB a CU`.
pub fn table(profile: &KernelProfile) -> Vec<String> {
    let line = |bar: &Bar| {
        let halves = ((bar.share * 2.0 * BAR_CELLS as f64).round() as usize).max(1);
        let cells = "█".repeat(halves / 2) + if halves % 2 == 1 { "▌" } else { "" };
        let line = format!("{:<9}  {} {:>4}  {}", bar.label, pad(&cells, BAR_CELLS), percent(bar.share), bar.note);
        line.trim_end().to_owned()
    };
    bars(profile).iter().map(line).collect()
}

/// The bars for a place without a fixed font.
pub fn sentence(profile: &KernelProfile) -> Option<String> {
    let rows: Vec<String> = bars(profile).iter().map(|bar| format!("{} {}", bar.label, percent(bar.share))).collect();
    (!rows.is_empty()).then(|| format!("Utilisation: {}.", rows.join(", ")))
}

/// The rows that are too low for a bar.
pub fn low_rows(table: &Utilisation) -> Option<String> {
    let visible = split(table).1.into_iter().filter(|&(_, share)| share >= 0.005);
    let rows: Vec<String> =
        visible.map(|(resource, share)| format!("{} {}", label(resource), percent(share))).collect();
    (!rows.is_empty()).then(|| format!("Utilisation under 10%: {}.", rows.join(", ")))
}

/// Says which rows that could matter differ between the possible GPUs.
pub fn missing_target(table: &Utilisation) -> Option<String> {
    let matters = |&&resource: &&Resource| table.needs_target(resource) && table.least(resource) >= Some(LEAST_SHARE);
    let rows: Vec<&str> = Resource::VARIANTS.iter().filter(matters).map(|&resource| label(resource)).collect();
    (!rows.is_empty()).then(|| format!("How busy {} is depends on the GPU: {}", rows.join(" or "), advice::TARGET))
}

fn note(capture: &KernelCapture, bound: &Bound, resource: Resource) -> String {
    let table = &bound.table;
    let own = match resource {
        Resource::Cus => {
            let has_rows = split(table).0.len() > 1 || table.get(Resource::Matrix) > Some(0.0);
            let is_thin = table.get(resource).is_some_and(|share| share < 0.75) && has_rows;
            let parts = [waves(capture), is_thin.then(|| "rows below are of busy CUs".to_owned())];
            return parts.into_iter().flatten().collect::<Vec<_>>().join("; ");
        }
        Resource::Matrix => {
            let timing = capture.timing();
            let main = timing.main_loop().map(|index| LoopFigures::new(timing, index)).filter(|main| main.share >= 0.5);
            main.and_then(|main| Some(format!("{} of {} cycles a pass", mean(main.floor?), mean(main.mean))))
        }
        Resource::Valu | Resource::Salu => None,
        Resource::Lds => conflicts(capture, table),
        Resource::L1 => Some("of 64 B/cycle".to_owned()),
        Resource::InFlight => Some("of 32 KiB a CU".to_owned()),
        Resource::Hbm => table.part.map(|(part, is_assumed)| {
            let of = if table.is_above_hbm() { "requests are above the peak of" } else { "of" };
            let assumed = if is_assumed { format!(", if it is an {}", part.name) } else { String::new() };
            format!("{of} {} GB/s{assumed}", grouped(part.hbm_gb_per_s as u64))
        }),
    };
    // These verdicts hold the ceiling themselves.
    let is_told = matches!(bound.rule, Rule::Pipe(_) | Rule::Bandwidth);
    let is_highest = table.highest().is_some_and(|(highest, _)| highest == resource);
    let parts = [own, bound.ceiling.filter(|_| is_highest && !is_told).map(ceiling)];
    parts.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

/// `1 wave/SIMD, limited by LDS (120 KiB)`: the most that ran, and the limit if they reached it.
fn waves(capture: &KernelCapture) -> Option<String> {
    let (peak, asked) = (capture.peak_waves()?, capture.resources());
    let limit = capture.residency().filter(|it| it.waves <= peak).and_then(|it| it.limit);
    let amount = match limit {
        Some(Limit::Vgprs) => asked.vgprs.map(|vgprs| format!(" ({vgprs})")),
        Some(Limit::Lds) => asked.lds_bytes.map(|bytes| format!(" ({} KiB)", mean(f64::from(bytes) / 1024.0))),
        _ => None,
    };
    let limit = limit.filter(|&limit| limit != Limit::Slots).map(occupancy::limit_name);
    let limit = limit.map(|name| format!(", limited by {name}{}", amount.unwrap_or_default()));
    Some(format!("{}/SIMD{}", count(peak.into(), "wave"), limit.unwrap_or_default()))
}

pub fn ceiling(gain: f64) -> String {
    if gain < 0.005 {
        "a better schedule gains nothing".to_owned()
    } else {
        format!("a better schedule gains at most {}", percent(gain))
    }
}

fn conflicts(capture: &KernelCapture, table: &Utilisation) -> Option<String> {
    let derived = capture.derived()?;
    let lds = derived.lds?;
    let share = (derived.cu_share(lds.extra)? / table.get(Resource::Lds)?).min(1.0);
    let condition = if lds.is_conditional { ", if all lanes are active" } else { "" };
    match lds.extra {
        0 if lds.is_whole && !lds.is_sample => Some("no bank conflicts".to_owned()),
        _ if share < 0.05 => None,
        _ => Some(format!("{} of that is bank conflicts{condition}", percent(share))),
    }
}

/// Three digits: `14.8 µs`.
pub fn time(seconds: f64) -> String {
    let units = [(1e9, "ns"), (1e6, "µs"), (1e3, "ms")];
    let (scale, unit) = units.into_iter().find(|(scale, _)| seconds * scale < 999.5).unwrap_or((1.0, "s"));
    let value = seconds * scale;
    let decimals = usize::from(value < 99.95) + usize::from(value < 9.995);
    format!("{value:.decimals$} {unit}")
}

/// `14.8 µs at 2.20 GHz`.
pub fn timed(capture: &KernelCapture) -> Option<String> {
    Some(format!("{} at {:.2} GHz", time(capture.seconds()?), capture.clock_hz()? / 1e9))
}

/// Two digits, since a rate is an estimate: `6,900`.
pub fn rough(rate: f64) -> String {
    let unit = 10f64.powi((rate.max(1.0).log10().floor() as i32 - 1).max(0));
    if rate < 9.95 { format!("{rate:.1}") } else { mean((rate / unit).round() * unit) }
}

/// `about 6,900 GB/s requested and 610 TFLOP/s issued`.
pub fn rates(capture: &KernelCapture) -> Option<String> {
    let table = capture.utilisation();
    let flops = table.tflop_per_s.map(|rate| format!(" and {} TFLOP/s issued", rough(rate)));
    let assumed =
        table.part.filter(|&(_, is_assumed)| is_assumed).map(|(part, _)| format!(", if it is an {}", part.name));
    let (flops, assumed) = (flops.unwrap_or_default(), assumed.unwrap_or_default());
    Some(format!("about {} GB/s requested{flops}{assumed}", rough(table.gb_per_s?)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_have_three_digits_and_rates_two() {
        assert_eq!(
            [8.1e-7, 9.996e-7, 14.83e-6, 0.1234, 12.0].map(time),
            ["810 ns", "1.00 µs", "14.8 µs", "123 ms", "12.0 s"]
        );
        assert_eq!([0.34, 61.4, 761.0, 6893.0].map(rough), ["0.3", "61", "760", "6,900"]);
    }
}
