//! The largest cause of a kernel's cost, for captures that the rules of a bound were not checked on. It gives no advice.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::Namer;
use crate::analysis::lines::cause::Cause;
use crate::analysis::utilisation::wave_time::WaveTime;
use crate::gpu::Cycles;
use crate::kernel::bound::rules::COSTLY;
use crate::text::format::{mean, percent};
use crate::trace::Unit;
use crate::view::words::labels;

/// `The largest cause is waiting for LDS (45% of the cost), mostly at k.hip:9.`
pub fn largest(time: &WaveTime<'_>, name: Namer<'_>) -> Option<String> {
    let timing = time.timing;
    let (cause, rows) = time.largest_cause()?;
    let cycles: Cycles = rows.iter().map(|&(_, cycles)| cycles).sum();
    let activity = labels::activity(cause);
    if let Some(stalls) = rare_stalls(time, name) {
        let median = mean(time.main_loop?.percentile(50)?.0 as f64);
        return Some(format!("A typical pass takes {median} cycles, and the largest cause is {activity}. {stalls}"));
    }
    let mut places: BTreeMap<String, Cycles> = BTreeMap::new();
    for &(row, cycles) in rows.iter().filter(|_| !matches!(cause, Cause::WaveStart | Cause::WaveEnd)) {
        if let Some(place) = name(row) {
            *places.entry(place).or_default() += cycles;
        }
    }
    let place = places.into_iter().min_by_key(|&(_, own)| Reverse(own)).filter(|(_, own)| own.share_of(cycles) > 0.5);
    let place = place.map(|(place, _)| format!(", mostly at {place}")).unwrap_or_default();
    let whole = if timing.code.unit == Unit::Samples { "the samples" } else { "the cost" };
    Some(format!("The largest cause is {activity} ({} of {whole}){place}.", percent(timing.kernel.share(cycles))))
}

/// What a few passes of the main loop lose, if that matters.
pub fn rare_stalls(time: &WaveTime<'_>, name: Namer<'_>) -> Option<String> {
    let rare = Some(time.rare()).filter(|rare| rare.share >= COSTLY)?;
    let totals = time.timing.code.totals(rare.row?);
    let (what, at) = if totals.idle > totals.latency { ("Idle gaps", "before") } else { ("Stalls", "at") };
    Some(format!(
        "{what} in few passes take {} of wave time, the longest {at} {}.",
        percent(rare.share),
        name(rare.row?)?
    ))
}
