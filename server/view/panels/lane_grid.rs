//! An access as `wavelens/lanes` sends it: lanes against banks, cache lines or other lanes.

use std::collections::BTreeSet;

use crate::analysis::addresses::model::{AccessGroup, CostRule};
use crate::gpu::{Lanes, Space};
use crate::view::results;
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

    pub struct Lane {
        pub lane: usize,
        pub address: Option<String>,
        pub columns: Vec<usize>,
        pub phase: Option<usize>,
        pub collides: bool,
    }
}

impl Lane {
    pub fn inactive(lane: usize) -> Self {
        Self { lane, address: None, columns: Vec::new(), phase: None, collides: false }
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
