//! An access as `wavelens/lanes` sends it: lanes against banks, cache lines or other lanes.

use std::collections::BTreeSet;

use crate::analysis::addresses::derived::{Knowledge, Runs};
use crate::analysis::addresses::model::{AccessGroup, CostRule};
use crate::gpu::{Lanes, Space, members};
use crate::view::results;
use crate::view::words::lanes::derived::{Derived, LineOf};
use crate::view::words::lanes::{table, title, verdict};

results! {
    #[serde(rename = "Access")]
    pub struct AccessGrid {
        pub title: String,
        pub verdict: Vec<String>,
        pub axis: Axis,
        /// What each of an execution's `columns` is, such as `bank` or `run`.
        pub column_title: &'static str,
        pub executions: Vec<Grid>,
    }

    #[derive(Copy, Eq)]
    pub enum Axis {
        Bank,
        Line,
        Lane,
    }

    #[serde(rename = "Execution")]
    pub struct Grid {
        pub label: String,
        /// What `collides` means here.
        pub legend: String,
        pub columns: Vec<String>,
        pub lanes: Vec<Lane>,
    }

    #[derive(Default)]
    pub struct Lane {
        pub lane: usize,
        pub address: Option<String>,
        pub columns: Vec<usize>,
        pub phase: Option<usize>,
        pub collides: bool,
    }
}

pub fn grid(group: &AccessGroup) -> AccessGrid {
    let (axis, column_title) = match group.kind().space {
        Space::Lds => (Axis::Bank, "bank"),
        Space::Lanes => (Axis::Lane, "lane"),
        _ => (Axis::Line, "line"),
    };
    let executions = (0..group.executions.len()).map(|index| execution(group, index)).collect();
    AccessGrid { title: title(group), verdict: verdict(group), axis, column_title, executions }
}

fn execution(group: &AccessGroup, index: usize) -> Grid {
    let lanes = &group.executions[index].lanes;
    let touched: Vec<BTreeSet<u64>> = (0..lanes.count()).map(|lane| touched(group, lanes, lane)).collect();
    // Without a rule there are no banks or lines to draw, only addresses.
    let fixed = match &group.model.rule {
        CostRule::Banks(rules) => rules.iter().map(|rule| rule.banks).max().unwrap_or(0),
        CostRule::Permute { .. } => lanes.count() as u64,
        _ => 0,
    };
    let keys: Vec<u64> = Vec::from_iter((0..fixed).chain(touched.iter().flatten().copied()).collect::<BTreeSet<u64>>());
    let (marked, legend) = table::marks(group, lanes);
    let rule = group.model.passes(lanes).next().map(|(rule, _)| rule);
    let lane = |(lane, touched): (usize, &BTreeSet<u64>)| Lane {
        lane,
        address: lanes.get(lane).map(|address| format!("{address:#06x}")),
        columns: touched.iter().filter_map(|key| keys.binary_search(key).ok()).collect(),
        phase: rule.and_then(|rule| rule.phases(lanes.count()).position(|phase| (phase >> lane) & 1 == 1)),
        collides: (marked >> lane) & 1 == 1,
    };
    Grid {
        label: table::label(group, index),
        legend,
        columns: keys.iter().map(|key| if fixed > 0 { key.to_string() } else { format!("{key:#x}") }).collect(),
        lanes: touched.iter().enumerate().map(lane).collect(),
    }
}

/// The banks, the addresses of the blocks, or the other lane.
fn touched(group: &AccessGroup, lanes: &Lanes, lane: usize) -> BTreeSet<u64> {
    let Some(address) = lanes.get(lane) else { return BTreeSet::new() };
    let at = |offset: u32| address.saturating_add(offset.into());
    let pieces = group.model.pieces.iter();
    match &group.model.rule {
        CostRule::Banks(rules) => pieces
            .zip(rules)
            .flat_map(|(piece, rule)| rule.words(at(piece.start)).map(|word| word % rule.banks))
            .collect(),
        CostRule::Traffic(rule) => {
            let blocks = pieces.flat_map(|piece| at(piece.start) / rule.bytes..=at(piece.end - 1) / rule.bytes);
            blocks.map(|block| block * rule.bytes).collect()
        }
        CostRule::Permute { .. } => [group.partner(lane, address) as u64].into(),
        CostRule::UnknownTarget | CostRule::UnknownWidth => BTreeSet::new(),
    }
}

pub(crate) fn of_derived(derived: Derived<'_>, line_of: LineOf<'_>) -> Option<AccessGrid> {
    let drawn = match (&derived.access.lanes, &derived.access.in_bounds) {
        (Knowledge::Exact(group), _) => grid(group),
        (Knowledge::Runs(runs), _) => runs_grid(runs),
        (_, Some(group)) => grid(group),
        _ => return None,
    };
    Some(AccessGrid { title: derived.title(), verdict: derived.verdict(line_of), ..drawn })
}

fn runs_grid(runs: &Runs) -> AccessGrid {
    let mut lanes: Vec<Lane> = (0..runs.offsets.count()).map(|lane| Lane { lane, ..Lane::default() }).collect();
    for (run, &mask) in runs.masks.iter().enumerate() {
        for lane in members(mask) {
            lanes[lane].address = runs.offsets.get(lane).map(|offset| format!("{offset:#06x}"));
            lanes[lane].columns = vec![run];
        }
    }
    let execution = Grid {
        label: format!("offsets within each run: wave {} of its workgroup", runs.wave),
        legend: String::new(),
        columns: (0..runs.masks.len()).map(|run| format!("run {}", table::run_name(run))).collect(),
        lanes,
    };
    AccessGrid {
        title: String::new(),
        verdict: Vec::new(),
        axis: Axis::Line,
        column_title: "run",
        executions: vec![execution],
    }
}

#[cfg(test)]
mod tests {
    use expect_test::expect;

    use super::*;
    use crate::findings::words::lanes::tests::{HEAP, LOAD, one};
    use crate::findings::words::lanes::{message, tag};

    #[test]
    fn the_grid_gives_each_lane_its_banks_and_phase() {
        let access = grid(&one("gfx942", 1 | 1 << 20, "lds_load", "ds_read_b128 v[4:7], v1", |l| 128 * l + 16));
        let execution = &access.executions[0];
        assert_eq!((access.axis, execution.columns[31].as_str()), (Axis::Bank, "31"));
        expect![[
            r#"Lane { lane: 20, address: Some("0x0a10"), columns: [4, 5, 6, 7], phase: Some(0), collides: true }"#
        ]]
        .assert_eq(&format!("{:?}", execution.lanes[20]));
        expect!["Lane { lane: 4, address: None, columns: [], phase: Some(1), collides: false }"]
            .assert_eq(&format!("{:?}", execution.lanes[4]));

        let access = grid(&one("gfx942", 0b11, "load", LOAD, |l| HEAP + 254 * l));
        assert_eq!(access.executions[0].columns, ["0x7f0000000000", "0x7f0000000080", "0x7f0000000100"]);
        assert_eq!(access.executions[0].lanes[1].columns, [1, 2]);
    }

    #[test]
    fn any_addresses_fit_the_table_and_the_tag() {
        let sites = [
            ("load", LOAD),
            ("lds_store", "ds_write_b96 v1, v[4:6]"),
            ("atomic", "global_atomic_add_x2 v[2:3], v[0:1], off"),
            ("ds_permute", "ds_permute_b32 v0, v1, v2"),
            ("buffer_load", "s_nop 0"),
        ];
        let mut random = fastrand::Rng::with_seed(7);
        for _ in 0..400 {
            let (kind, text) = sites[random.usize(..sites.len())];
            let base = random.u64(..) >> random.u32(..64);
            let bits = random.u32(1..=64);
            let addresses: Vec<u64> = (0..64).map(|_| base.wrapping_add(random.u64(..) >> (64 - bits))).collect();
            let target = ["gfx950", "gfx1030", "gfx1250"][random.usize(..3)];
            let group = one(target, random.u64(..) | 1, kind, text, |lane| addresses[lane as usize]);
            let lines = table(&group).lines();
            assert!(lines.len() <= 10, "{}", lines.join("\n"));
            assert!(lines.iter().all(|line| line.chars().count() <= 80), "{}", lines.join("\n"));
            assert!(
                group
                    .issues
                    .iter()
                    .all(|issue| tag(&group, issue).len() <= 10 && message(&group, issue.kind, None, "").ends_with('.'))
            );
            assert_eq!(grid(&group).executions[0].lanes.len(), group.lanes());
        }
    }
}
