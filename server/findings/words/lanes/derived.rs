//! The words for derived lanes: what is known of an access, what that rests on, and what blocks the rest.

use super::verdict::{self, signed};
use super::{Diagnosis, bytes, capitalised, noun, table};
use crate::analysis::addresses::derived::{
    Argument, Blocker, DerivedAccess, DerivedAccesses, Failure, Flaw, Knowledge, Premise, Runs, Spacing, UnknownCause,
    WorkgroupBasis,
};
use crate::analysis::addresses::model::AccessIssueKind;
use crate::findings::words::advice;
use crate::gpu::Space;
use crate::text::format::{VISIBLE_SHARE, clip, count, grouped, ordinal, percent};
use crate::text::page::Table;
use crate::trace::{Code, RowIndex};

/// Says where an instruction is: by its line as it is now, if it has one.
pub type LineOf<'a> = &'a dyn Fn(RowIndex) -> Option<String>;

#[derive(Clone, Copy)]
pub struct Derived<'a> {
    pub access: &'a DerivedAccess,
    pub kernel: &'a DerivedAccesses,
    pub code: &'a Code,
}

impl Derived<'_> {
    fn row(self) -> RowIndex {
        self.access.rows[0]
    }

    fn noun(self) -> String {
        self.code.rows[self.row()].instruction.memory.map_or_else(|| "access".to_owned(), |memory| noun(memory.kind()))
    }

    pub fn title(self) -> String {
        let instruction = &self.code.rows[self.row()].instruction;
        let heading = match &self.access.lanes {
            Knowledge::Exact(group) => return super::title(group),
            Knowledge::Runs(runs) if runs.is_symbolic() && runs.separates_neighbours() => {
                format!("Strided {}", self.noun())
            }
            Knowledge::Runs(runs) => format!("{} in {}", capitalised(&self.noun()), run_count(runs)),
            Knowledge::Inactive => format!("{} with no active lane", capitalised(&self.noun())),
            Knowledge::Unknown(_) => format!("{} with unknown lanes", capitalised(&self.noun())),
        };
        let mut parts = vec![heading, clip(instruction.mnemonic(), 40)];
        parts.extend(instruction.memory.and_then(|memory| memory.width).map(|width| bytes(width.into())));
        parts.join(" · ")
    }

    /// A few words for a listing.
    pub fn label(self) -> String {
        match &self.access.lanes {
            Knowledge::Exact(group) if self.access.needs_full_wave => format!("{}?", super::label(group)),
            Knowledge::Exact(group) => super::label(group),
            Knowledge::Runs(runs) if runs.is_symbolic() && runs.separates_neighbours() => "strided?".to_owned(),
            Knowledge::Runs(runs) => run_count(runs),
            Knowledge::Inactive => "no active lane".to_owned(),
            Knowledge::Unknown(_) => "lanes unknown".to_owned(),
        }
    }

    /// Whether the workgroup's shape would settle what the lanes do.
    pub fn wants_shape(self) -> bool {
        let depends = matches!(self.access.lanes, Knowledge::Unknown(Blocker::Workgroup));
        self.access.needs_full_wave || (depends && !self.kernel.knows_shape())
    }

    /// A tag for an issue that is likely but hangs on an unknown, and so is no finding.
    pub fn doubtful_tag(self) -> Option<String> {
        match &self.access.lanes {
            Knowledge::Exact(group) if !self.access.may_raise_findings() => {
                let issue = group.issues.first()?;
                let matters = issue.kind != AccessIssueKind::BankConflict || self.kernel.is_costly(group.totals.extra);
                matters.then(|| format!("{}?", super::tag(group, issue)))
            }
            Knowledge::Runs(runs) if runs.is_symbolic() && runs.separates_neighbours() => Some("strided?".to_owned()),
            _ => None,
        }
    }

    /// The label and the one fact that matters most, for a row of a table.
    pub fn gist(self) -> String {
        let fact = match &self.access.lanes {
            Knowledge::Exact(group) => Some(verdict::shortfall(group, &self.label()))
                .filter(|fact| group.totals.judged > 0 && !fact.is_empty()),
            Knowledge::Runs(runs) => {
                matches!(runs.spacing, Spacing::Even { .. }).then(|| self.distance(runs, &|_| None))
            }
            Knowledge::Inactive => None,
            Knowledge::Unknown(Blocker::Value(UnknownCause::Loaded(_))) => {
                Some("they depend on loaded data".to_owned())
            }
            Knowledge::Unknown(Blocker::Workgroup) if self.kernel.knows_shape() => {
                Some("they differ between a workgroup's waves".to_owned())
            }
            Knowledge::Unknown(Blocker::Workgroup) => Some("they depend on the workgroup's shape".to_owned()),
            Knowledge::Unknown(Blocker::Aperture(_)) => Some("the pointer may lead into LDS or scratch".to_owned()),
            Knowledge::Unknown(Blocker::NoWaveFiles) => Some("they need the wave files".to_owned()),
            Knowledge::Unknown(_) => {
                self.access.in_bounds.as_ref().map(|group| format!("{} if in bounds", super::label(group)))
            }
        };
        fact.map_or_else(|| self.label(), |fact| format!("{}: {fact}", self.label()))
    }

    pub fn brief(self, line_of: LineOf<'_>) -> String {
        let gist = match &self.access.lanes {
            Knowledge::Exact(group) => verdict::gist(group),
            Knowledge::Runs(runs) => self.distance(runs, line_of),
            Knowledge::Inactive => return self.title(),
            Knowledge::Unknown(blocker) => self.obstacle(*blocker, line_of),
        };
        format!("{}: {gist}", self.title())
    }

    pub fn verdict(self, line_of: LineOf<'_>) -> Vec<String> {
        [self.statement(line_of), self.notes(line_of)].concat()
    }

    /// What the lanes do and what it costs, then any fix.
    pub fn statement(self, line_of: LineOf<'_>) -> Vec<String> {
        let mut lines = match &self.access.lanes {
            Knowledge::Exact(group) => super::statement(group),
            Knowledge::Runs(runs) => vec![self.describe_runs(runs, line_of)],
            Knowledge::Inactive if self.kernel.is_walked => vec!["Every walk got here with all lanes off.".to_owned()],
            Knowledge::Inactive => vec!["Every traced execution ran with all lanes off or out of range.".to_owned()],
            Knowledge::Unknown(blocker) => vec![format!("{}.", capitalised(&self.obstacle(*blocker, line_of)))],
        };
        if let Some(group) = &self.access.in_bounds {
            lines.push(format!("If every lane passes its bounds check, {}.", verdict::walk(group)));
        }
        lines
    }

    /// A finding's message: one sentence that stands alone. `cured` is how many instructions the cure was checked on,
    /// if the finding covers others too.
    pub fn message(self, flaw: &Flaw<'_>, cured: Option<usize>, line_of: LineOf<'_>) -> String {
        let condition = self.condition(flaw, line_of);
        match (flaw.group, &self.access.lanes) {
            (Some(group), _) => verdict::message(group, flaw.kind, cured, &condition),
            (None, Knowledge::Runs(runs)) => {
                format!("{} (derived){condition}: {}.", self.likely_name(flaw), self.distance(runs, line_of))
            }
            (None, _) => String::new(),
        }
    }

    fn likely_name(self, flaw: &Flaw<'_>) -> String {
        match flaw.kind {
            AccessIssueKind::BankConflict => "LDS bank conflict".to_owned(),
            _ => format!("Uncoalesced {}", self.noun()),
        }
    }

    /// Its flaws, sure or likely, for a hover.
    pub fn diagnoses(self, line_of: LineOf<'_>) -> Vec<Diagnosis> {
        let flaws = self.access.flaws(self.code);
        let of_runs = |name, condition: &str, runs| {
            let fact = format!("{condition}: {}.", self.distance(runs, line_of));
            vec![Diagnosis { name, fact, cure: None }]
        };
        match (&self.access.lanes, flaws.first()) {
            (Knowledge::Runs(runs), Some(flaw @ Flaw { group: None, .. })) => {
                of_runs(self.likely_name(flaw), &self.condition(flaw, line_of), runs)
            }
            (Knowledge::Runs(runs), None) => of_runs(format!("Strided {}", self.noun()), "", runs),
            (Knowledge::Exact(group), None) => {
                let lanes = if self.access.needs_full_wave { "the last wave is full" } else { "all lanes are active" };
                group.issues.iter().map(|issue| super::diagnosis(group, issue.kind, &format!(", if {lanes}"))).collect()
            }
            _ => {
                let tell = |it: &Flaw<'_>| Some(super::diagnosis(it.group?, it.kind, &self.condition(it, line_of)));
                flaws.iter().filter_map(tell).collect()
            }
        }
    }

    /// One line for an access that needs no attention.
    pub fn health(self, line_of: LineOf<'_>) -> String {
        let noun = capitalised(&self.noun());
        match &self.access.lanes {
            Knowledge::Exact(group) if group.issues.is_empty() => super::health(group),
            Knowledge::Exact(group) => format!("{} It costs too little to matter.", super::health(group)),
            Knowledge::Runs(runs) if matches!(runs.spacing, Spacing::Even { .. }) || self.follows_data() => {
                format!("{noun} in {} (derived): {}.", run_count(runs), self.distance(runs, line_of))
            }
            Knowledge::Runs(runs) => format!("{noun} in {} (derived), an unknown distance apart.", run_count(runs)),
            Knowledge::Inactive => format!("{noun} with no active lane."),
            Knowledge::Unknown(blocker) => format!("{noun} with unknown lanes: {}.", self.obstacle(*blocker, line_of)),
        }
    }

    /// `, if all lanes pass the test at k.hip:7 (0x1a40)`.
    fn condition(self, flaw: &Flaw<'_>, line_of: LineOf<'_>) -> String {
        let is_conflict = flaw.kind == AccessIssueKind::BankConflict;
        let clause = |premise: &Premise| match *premise {
            Premise::Test(test) => format!("all lanes pass the test at {}", locate(self.code, test, line_of)),
            Premise::InBounds => "every lane passes its bounds check".to_owned(),
            Premise::BufferIsLarge => "the lanes lie within the buffer".to_owned(),
            Premise::Global => "the pointer leads to global memory".to_owned(),
            Premise::Distance if is_conflict => "its run-time stride is a multiple of 128 B".to_owned(),
            Premise::Distance => "its run-time stride is 64 B or more".to_owned(),
        };
        let clauses: Vec<String> = flaw.premises.iter().map(clause).collect();
        if clauses.is_empty() { String::new() } else { format!(", if {}", clauses.join(" and ")) }
    }

    fn shape_advice(self) -> (&'static str, &'static str) {
        if self.kernel.is_walked { ("build", advice::SHAPE) } else { ("capture", advice::WORKGROUP) }
    }

    /// What the statement rests on.
    pub fn notes(self, line_of: LineOf<'_>) -> Vec<String> {
        let mut lines = self.access.exact().map(verdict::notes).unwrap_or_default();
        if !matches!(self.access.lanes, Knowledge::Unknown(_)) || self.access.in_bounds.is_some() {
            lines.push(basis(self.kernel));
            lines.extend(assuming(&self.caveats(line_of)));
        }
        if self.access.needs_full_wave {
            let (source, remedy) = self.shape_advice();
            lines.push(format!("The {source} does not give the workgroup's size. {remedy}."));
        }
        lines
    }

    /// Everything that the result rests on, as clauses.
    pub fn assumptions(self, line_of: LineOf<'_>) -> Vec<String> {
        if matches!(self.access.lanes, Knowledge::Unknown(_)) {
            return Vec::new();
        }
        let mut all: Vec<String> = workgroup(self.kernel).into_iter().collect();
        if self.code.rows[self.row()]
            .instruction
            .memory
            .is_some_and(|memory| !matches!(memory.space, Space::Lds | Space::Lanes))
        {
            all.push("a wave's lanes lie within 2 GiB of each other".to_owned());
        }
        all.extend(self.caveats(line_of));
        all
    }

    fn caveats(self, line_of: LineOf<'_>) -> Vec<String> {
        let DerivedAccess { caveats, replayed, executions, .. } = *self.access;
        let mut clauses = Vec::new();
        if let Some(test) = caveats.guard {
            clauses.push(format!("all lanes pass the test at {}", locate(self.code, test, line_of)));
        }
        if self.access.needs_full_wave {
            clauses.push("the workgroup's last wave has all of these lanes".to_owned());
        }
        match (caveats.may_be_swizzled, caveats.may_be_out_of_range) {
            (true, true) => clauses.push("the buffer is linear and large enough".to_owned()),
            (true, false) => clauses.push("the buffer is linear".to_owned()),
            (false, true) => clauses.push("the buffer is large enough".to_owned()),
            (false, false) => {}
        }
        if self.code.rows[self.row()].instruction.memory.is_some_and(|memory| memory.space == Space::Flat) {
            clauses.push("the pointer leads to global memory".to_owned());
        }
        if let Some(size) = self.kernel.assumed_wave_size {
            clauses.push(format!("waves have {size} lanes"));
        }
        if replayed < executions {
            let cap =
                self.kernel.cap.map(|cap| format!(" (in the first {} of a wave)", count(cap as u64, "instruction")));
            clauses.push(format!(
                "the {} replayed{} stand for all {}",
                count(replayed, "execution"),
                cap.unwrap_or_default(),
                grouped(executions)
            ));
        }
        clauses
    }

    fn describe_runs(self, runs: &Runs, line_of: LineOf<'_>) -> String {
        let distance = self.distance(runs, line_of);
        let is_lds = self.code.rows[self.row()].instruction.memory.is_some_and(|memory| memory.space == Space::Lds);
        match (runs.is_symbolic() && runs.separates_neighbours(), is_lds) {
            (true, false) => format!("{}. That is uncoalesced unless the distance is small.", capitalised(&distance)),
            (true, true) => format!("{}. Whether they conflict depends on that distance.", capitalised(&distance)),
            (false, _) => {
                let lanes = runs.masks.iter().map(|mask| mask.count_ones()).max().unwrap_or(0);
                let each = if runs.masks.iter().all(|mask| mask.count_ones() == lanes) { "" } else { "up to " };
                let stride =
                    runs.stride.filter(|_| runs.bytes.is_none()).map(|stride| format!(" (stride {})", signed(stride)));
                format!("Each run has {each}{lanes} lanes{}, and {distance}.", stride.unwrap_or_default())
            }
        }
    }

    fn distance(self, runs: &Runs, line_of: LineOf<'_>) -> String {
        let subject = if runs.is_symbolic() && runs.separates_neighbours() { "neighbouring lanes" } else { "the runs" };
        match &runs.spacing {
            Spacing::Even { factor, plus, argument } => {
                let value = argument.as_ref().map_or_else(|| "a run-time value".to_owned(), argument_name);
                let times =
                    if *factor == 1 { String::new() } else { format!("{} × ", grouped(factor.unsigned_abs())) };
                let plus = match plus {
                    0 => String::new(),
                    plus => format!(" {} {}", if *plus < 0 { '-' } else { '+' }, grouped(plus.unsigned_abs())),
                };
                format!("{subject} are {times}({value}){plus} bytes apart")
            }
            Spacing::Runtime => format!("the distance between {subject} is set at run time"),
            Spacing::Unknown(cause) => {
                format!("the distance between {subject} {}", dependence(self.code, *cause, line_of))
            }
        }
    }

    /// Why the lanes are unknown.
    pub fn obstacle(self, blocker: Blocker, line_of: LineOf<'_>) -> String {
        match blocker {
            Blocker::Value(cause) => format!("the address {}", dependence(self.code, cause, line_of)),
            Blocker::UnknownOpcode(row) => {
                format!(
                    "the replay stopped at {}, which wavelens does not model",
                    instruction_at(self.code, row, line_of)
                )
            }
            Blocker::SwizzledBuffer => {
                "its buffer is swizzled or adds the lane number, which wavelens does not model".to_owned()
            }
            Blocker::Aperture(row) => format!(
                "its pointer may lead into LDS or scratch, as with a volatile __shared__ array: the kernel makes such \
                 a pointer at {}",
                locate(self.code, row, line_of)
            ),
            Blocker::UnknownWidth => "the instruction does not tell how many bytes it moves".to_owned(),
            Blocker::Workgroup if self.kernel.knows_shape() => {
                "the result differs between a workgroup's waves, and the launches in occupancy.json do not tell which wave is which"
                    .to_owned()
            }
            Blocker::Workgroup => {
                let (source, remedy) = self.shape_advice();
                format!("the result depends on the workgroup's shape, which the {source} does not give. {remedy}")
            }
            Blocker::NoWaveFiles => {
                "it comes after a loop or a branch, and following those needs the wave files (se*_sm*_sl*_wv*.json)"
                    .to_owned()
            }
            Blocker::NotReplayed => match self.kernel.cap {
                Some(cap) => format!("the replay stops after {} of a wave", count(cap as u64, "instruction")),
                None => "none of the replayed waves reached it with an active lane".to_owned(),
            },
            Blocker::Failure => self.kernel.failure.map(|it| failure(self.code, it)).unwrap_or_default(),
        }
    }

    /// Whether only recording the addresses can show them.
    pub fn follows_data(self) -> bool {
        let cause = match &self.access.lanes {
            Knowledge::Unknown(Blocker::Value(cause)) => cause,
            Knowledge::Runs(runs) => match &runs.spacing {
                Spacing::Unknown(cause) => cause,
                _ => return false,
            },
            _ => return false,
        };
        matches!(cause, UnknownCause::Loaded(_))
    }

    /// The lanes for a fixed-width font. It is empty when there is nothing to draw.
    pub fn table(self) -> Table {
        match (&self.access.lanes, &self.access.in_bounds) {
            (Knowledge::Exact(group), _) => table(group),
            (Knowledge::Runs(runs), _) => table::of_runs(runs),
            (_, Some(group)) => table(group),
            _ => Table::default(),
        }
    }
}

/// `4 runs of 256 B`.
fn run_count(runs: &Runs) -> String {
    let size = runs.bytes.map(|size| format!(" of {}", bytes(size)));
    count(runs.masks.len() as u64, "run") + &size.unwrap_or_default()
}

fn argument_name(argument: &Argument) -> String {
    match argument {
        Argument { name: Some(name), .. } => clip(name, 40),
        Argument { number: Some(number), .. } => format!("the {} argument", ordinal(*number as u64)),
        Argument { offset, .. } => format!("the argument at offset {offset:#x}"),
    }
}

fn locate(code: &Code, row: RowIndex, line_of: LineOf<'_>) -> String {
    let address = format!("{:#x}", code.rows[row].vaddr.0);
    line_of(row).map_or_else(|| address.clone(), |line| format!("{line} ({address})"))
}

fn instruction_at(code: &Code, row: RowIndex, line_of: LineOf<'_>) -> String {
    format!("{} at {}", clip(code.rows[row].instruction.mnemonic(), 40), locate(code, row, line_of))
}

fn dependence(code: &Code, cause: UnknownCause, line_of: LineOf<'_>) -> String {
    match cause {
        UnknownCause::Loaded(row) => format!("depends on data loaded at {}", locate(code, row, line_of)),
        UnknownCause::Computed(row) => {
            format!("depends on arithmetic with a run-time value, from {}", instruction_at(code, row, line_of))
        }
        UnknownCause::Selected(row) => {
            format!("depends on a choice with an unknown outcome at {}", locate(code, row, line_of))
        }
        UnknownCause::CrossLane(row) => {
            format!("depends on {}, which moves values between lanes", instruction_at(code, row, line_of))
        }
        UnknownCause::Unwritten => "depends on a register that the code never set".to_owned(),
        UnknownCause::AtEntry(_) | UnknownCause::Argument(_) | UnknownCause::Runtime => {
            "depends on run-time values".to_owned()
        }
    }
}

/// Why nothing is derived for a kernel, as a clause.
pub fn failure(code: &Code, failure: Failure) -> String {
    let at = |row: RowIndex| format!("{:#x}", code.rows[row].vaddr.0);
    match failure {
        Failure::CutPath(row) => format!("a wave's path is cut at {}", at(row)),
        Failure::LostPackets => "the trace lost packets, so its paths may have holes".to_owned(),
        Failure::Contradiction(row) => format!("the branch at {} went another way than the replay allows", at(row)),
        Failure::UnknownGpu => "wavelens does not model this GPU's instructions".to_owned(),
    }
}

fn workgroup(kernel: &DerivedAccesses) -> Option<String> {
    let workgroup = kernel.workgroup?;
    let size = workgroup.size;
    Some(match workgroup.basis {
        WorkgroupBasis::Stated => format!("a workgroup of {size}"),
        WorkgroupBasis::Given => format!("a workgroup of {size} (as you gave it)"),
        WorkgroupBasis::Captured => format!("a workgroup of {size} (as in the kernel's capture)"),
        WorkgroupBasis::Launches => {
            format!("a workgroup of up to {size} (from wave launches, taken as one-dimensional)")
        }
        WorkgroupBasis::AnyLength => "a one-dimensional workgroup of any size".to_owned(),
        WorkgroupBasis::OnlyFit => format!("a workgroup of {size} (the only shape that fits the trace)"),
        WorkgroupBasis::OneOfSeveral => format!("any workgroup shape that fits the trace (lanes are shown for {size})"),
    })
}

/// `Derived from the code, for a workgroup of 32 × 8.`
pub fn basis(kernel: &DerivedAccesses) -> String {
    workgroup(kernel)
        .map_or_else(|| "Derived from the code.".to_owned(), |it| format!("Derived from the code, for {it}."))
}

fn assuming(clauses: &[String]) -> Option<String> {
    let (last, rest) = clauses.split_last()?;
    let rest: String = rest.iter().map(|clause| format!("{clause}, and that ")).collect();
    Some(format!("It assumes that {rest}{last}."))
}

/// A share that may round to nothing.
pub fn small_percent(share: f64) -> String {
    if share < VISIBLE_SHARE { "under 1%".to_owned() } else { percent(share) }
}

/// The summary's sentence on how busy LDS is.
pub fn lds_use(kernel: &DerivedAccesses) -> Option<String> {
    let lds = kernel.lds?;
    let bound = if lds.is_whole { "" } else { "at least " };
    let condition = if lds.is_conditional { ", if all lanes are active" } else { "" };
    let Some(busy) = lds.busy else {
        let conflicts = match kernel.cu_share(lds.extra) {
            _ if lds.extra == 0 && lds.is_sample => "A sample of the LDS accesses has no bank conflicts".to_owned(),
            _ if lds.extra == 0 => {
                format!("{} LDS accesses have no bank conflicts", if lds.is_whole { "The" } else { "The known" })
            }
            Some(share) => format!("Bank conflicts take {bound}{} of the CU's time{condition}", small_percent(share)),
            None => return None,
        };
        return Some(format!("{conflicts} (derived). How busy LDS is depends on the GPU: {}", advice::TARGET));
    };
    let conflicts = match lds.extra {
        0 if lds.is_sample => "a sample of its accesses has no bank conflicts".to_owned(),
        0 if !lds.is_whole => "the known accesses have no bank conflicts".to_owned(),
        0 => "none of that is bank conflicts".to_owned(),
        extra => format!("{} of that is bank conflicts{condition}", small_percent(extra as f64 / busy as f64)),
    };
    let share = kernel.cu_share(busy)?;
    let share = if share < VISIBLE_SHARE && !lds.is_whole { return None } else { small_percent(share) };
    Some(format!("LDS is busy {bound}{share} of the CU's time, and {conflicts} (derived)."))
}
