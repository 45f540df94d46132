//! The ordered rules that name a bound. Every threshold is fitted to hardware captures, as `docs/bounds.md` says.

use crate::analysis::utilisation::Resource;

/// From this utilisation, a unit limits the kernel, and a ceiling is worth stating.
pub const BUSY: f64 = 0.7;
/// From this utilisation, the matrix pipe's gaps are not worth closing, and no more loads fit in flight.
pub const FULL: f64 = 0.85;
/// From this share of wave time, a cause can be the bound.
pub const COSTLY: f64 = 0.1;
const ISSUING: f64 = 0.5;
/// The share of the barrier waiting that one kind of instruction must cause.
const ONE_KIND: f64 = 0.5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    NoWork,
    Grid,
    Spill,
    Bandwidth,
    Pipe(Resource),
    Drain,
    InFlight,
    Issue,
    Startup,
    Latency,
    LdsLatency,
    Barrier,
    None,
}

/// Utilisations, and shares of wave time. What the capture cannot tell is 0.
#[derive(Clone, Copy, Debug, Default)]
pub struct Figures {
    /// The CUs that got a wave and all CUs, if none got two workgroups.
    pub cus: Option<(u32, u32)>,
    pub scratch: f64,
    pub hbm: f64,
    /// The busiest of the five.
    pub pipe: Option<(Resource, f64)>,
    pub has_wave_files: bool,
    pub drains: f64,
    pub in_flight: f64,
    pub issue: f64,
    pub startup: f64,
    pub latency: f64,
    pub lds_latency: f64,
    pub barrier: f64,
    /// The largest part of `barrier` that one kind of instruction causes.
    pub barrier_kind: f64,
}

impl Rule {
    /// Its name in JSON documents.
    pub fn id(self) -> &'static str {
        match self {
            Self::NoWork => "no-work",
            Self::Grid => "grid",
            Self::Spill => "spill",
            Self::Bandwidth => "bandwidth",
            Self::Pipe(_) => "pipe",
            Self::Drain => "drain",
            Self::InFlight => "in-flight",
            Self::Issue => "issue",
            Self::Startup => "startup",
            Self::Latency => "latency",
            Self::LdsLatency => "lds-latency",
            Self::Barrier => "barrier",
            Self::None => "none",
        }
    }

    /// The first that holds, with the figure that it holds by.
    pub fn of(figures: &Figures) -> (Self, f64) {
        let (used, cus) = figures.cus.unwrap_or((1, 1));
        let (pipe, busy) = figures.pipe.unwrap_or((Resource::Valu, 0.0));
        let barrier = if figures.barrier_kind >= ONE_KIND * figures.barrier { figures.barrier } else { 0.0 };
        let waits = [
            (Self::Startup, figures.startup),
            (Self::Latency, figures.latency),
            (Self::LdsLatency, figures.lds_latency),
            (Self::Barrier, barrier),
        ];
        let (wait, waiting) = waits.into_iter().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or((Self::None, 0.0));
        let ordered = [
            (Self::Grid, f64::from(used) / f64::from(cus), 3 * used <= 2 * cus),
            (Self::Spill, figures.scratch, figures.scratch >= COSTLY),
            (Self::Bandwidth, figures.hbm, figures.hbm >= BUSY),
            (Self::Pipe(pipe), busy, busy >= BUSY),
            (Self::None, 0.0, !figures.has_wave_files),
            (Self::Drain, figures.drains, figures.drains >= COSTLY),
            (Self::InFlight, figures.in_flight, figures.in_flight >= FULL),
            (Self::Issue, figures.issue, figures.issue >= ISSUING),
            (wait, waiting, waiting >= COSTLY),
        ];
        ordered.into_iter().find(|&(.., holds)| holds).map_or((Self::None, 0.0), |(rule, figure, _)| (rule, figure))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Set = fn(&mut Figures, f64);

    /// In the rules' order, each with its threshold.
    const RULES: [(&str, f64, Set); 10] = [
        ("spill", 0.1, |it, share| it.scratch = share),
        ("bandwidth", 0.7, |it, share| it.hbm = share),
        ("pipe", 0.7, |it, share| it.pipe = Some((Resource::Lds, share))),
        ("drain", 0.1, |it, share| it.drains = share),
        ("in-flight", 0.85, |it, share| it.in_flight = share),
        ("issue", 0.5, |it, share| it.issue = share),
        ("startup", 0.1, |it, share| it.startup = share),
        ("latency", 0.1, |it, share| it.latency = share),
        ("lds-latency", 0.1, |it, share| it.lds_latency = share),
        ("barrier", 0.1, |it, share| (it.barrier, it.barrier_kind) = (share, share)),
    ];

    fn id(change: impl FnOnce(&mut Figures)) -> &'static str {
        let mut figures = Figures { has_wave_files: true, ..Figures::default() };
        change(&mut figures);
        Rule::of(&figures).0.id()
    }

    #[test]
    fn each_rule_holds_from_its_threshold() {
        for (name, threshold, set) in RULES {
            assert_eq!([threshold - 0.001, threshold].map(|share| id(|it| set(it, share))), ["none", name]);
        }
        assert_eq!([17, 16].map(|used| id(|it| it.cus = Some((used, 24)))), ["none", "grid"]);
        assert_eq!([0.199, 0.2].map(|kind| id(|it| (it.barrier, it.barrier_kind) = (0.4, kind))), ["none", "barrier"]);
    }

    #[test]
    fn an_earlier_rule_goes_first_and_the_last_four_by_their_size() {
        for (index, (name, threshold, set)) in RULES.into_iter().enumerate() {
            let later = if index < 6 { 1.0 } else { 0.1 };
            let found = id(|it| {
                RULES[(index + 1).min(6)..].iter().for_each(|(.., set)| set(it, later));
                set(it, threshold + 0.01);
            });
            assert_eq!(found, name);
        }
        assert_eq!(id(|it| (it.cus, it.scratch) = (Some((1, 8)), 1.0)), "grid");
    }

    #[test]
    fn without_wave_files_no_rule_after_the_pipes_holds() {
        for (index, (name, _, set)) in RULES.into_iter().enumerate() {
            let found = id(|it| {
                it.has_wave_files = false;
                set(it, 1.0);
            });
            assert_eq!(found, if index < 3 { name } else { "none" });
        }
    }
}
