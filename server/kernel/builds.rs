//! Joins the chosen builds to the captured kernels, and finds what each build has changed.
//!
//! A capture of the same code says all that a build could, so that build is not shown. A later build of other code
//! stands beside the capture, and is compared with it.

use std::sync::Arc;

use super::capture::KernelCapture;
use super::evidence::Evidence;
use super::join;
use super::profile::{KernelProfile, Standing};
use crate::analysis::lines::attribution::{Attributions, Callers};
use crate::analysis::lines::costs::Instrumentation;
use crate::findings::{Finding, builds, gather};
use crate::program::same_code;
use crate::select::builds::BuildChoice;
use crate::select::capture_entry::CaptureEntry;
use crate::select::grouping::Pick;
use crate::select::siblings;
use crate::source::{AlignmentCache, RecordedLine};
use crate::text::format::grouped;
use crate::trace::{Problem, Unit};

/// What a build has changed. Its figures are compared by whoever shows them.
pub struct BuildChange {
    /// The last build, or the capture.
    pub baseline: KernelCapture,
    /// The baseline's findings that this build rules out, and where their lines are now.
    pub gone: Vec<(Finding, Option<RecordedLine>)>,
    /// Indexes into the build's findings.
    pub appeared: Vec<usize>,
}

impl BuildChange {
    /// It also gives the indexes of the findings of `old` that the build has ruled out or repeats.
    pub fn between(old: &KernelProfile, new: &KernelProfile, alignments: &AlignmentCache) -> (Self, Vec<usize>) {
        let follow = |found: &Finding, to: &KernelProfile| {
            found.capture.sources.translate(found.place.as_ref()?, &to.costs.sources, alignments)
        };
        let mut change = Self { baseline: old.costs.clone(), gone: Vec::new(), appeared: Vec::new() };
        let mut answered = Vec::new();
        for (index, found) in old.findings.iter().enumerate() {
            let now = follow(found, new);
            if builds::rules_out(new, found.code, now.as_ref()) {
                change.gone.push((found.clone(), now));
                answered.push(index);
            } else if new.findings.iter().any(|other| other.code == found.code && other.place == now) {
                answered.push(index);
            }
        }
        let is_new = |found: &Finding| builds::rules_out(old, found.code, follow(found, old).as_ref());
        change.appeared = (0..new.findings.len()).filter(|&index| is_new(&new.findings[index])).collect();
        (change, answered)
    }
}

/// `kernels` are those of the captures.
pub fn add(
    kernels: &mut Vec<KernelProfile>,
    choices: &[BuildChoice],
    entries: &[CaptureEntry],
    alignments: &AlignmentCache,
    failures: &mut Vec<Problem>,
) {
    let capture = |pick: Pick| KernelCapture::new(&entries[pick.entry], pick.kernel);
    let shown: Vec<KernelCapture> = choices.iter().filter_map(|choice| capture(choice.shown)).collect();
    let callers = Callers::new(shown.iter().map(|build| &*build.placement));
    let telling = siblings::telling_arguments(entries);
    let rank = kernels.iter().map(|profile| profile.run_rank + 1).max().unwrap_or(0);
    let mut added = Vec::new();
    for choice in choices {
        let mut join = || {
            let build = capture(choice.shown)?;
            let captured: Vec<usize> = (0..kernels.len()).filter(|&it| is_capture_of(&kernels[it], &build)).collect();
            if captured.iter().any(|&it| have_same_code(&kernels[it].costs, &build))
                || captured.first().is_some_and(|&it| !is_news(&build, choice, &kernels[it].costs))
            {
                return None;
            }
            let mut standing = Standing {
                id: id(&build, choice),
                variant: choice.variant,
                qualifier: qualifier(&build, &shown),
                telling_arguments: telling.get(build.kernel().name.as_str()).cloned(),
                run_rank: captured.first().map_or(rank, |&it| kernels[it].run_rank),
                ..Standing::default()
            };
            let mut profile = profile(build, &callers, alignments);
            // Of several variants, none is known to be the captured one's successor.
            let predecessor = captured.first().filter(|_| captured.len() == 1 && choice.variant.is_none());
            if let Some(&index) = predecessor {
                let (change, answered) = BuildChange::between(&kernels[index], &profile, alignments);
                standing.build_change = Some(Arc::new(change));
                Arc::make_mut(&mut kernels[index].standing).answered = answered;
            } else if let Some(old) = choice.baseline.and_then(capture) {
                let old = self::profile(old, &Callers::default(), alignments);
                standing.build_change = Some(Arc::new(BuildChange::between(&old, &profile, alignments).0));
            }
            for index in captured {
                let is_of_other_text = !kernels[index].costs.sources.agrees_with(&profile.costs.sources);
                Arc::make_mut(&mut kernels[index].standing).is_rebuilt |= is_of_other_text;
            }
            profile.standing = Arc::new(standing);
            Some(profile)
        };
        match Problem::guard(&entries[choice.shown.entry].summary.path, &mut join) {
            Ok(profile) => added.extend(profile),
            Err(failure) => failures.push(failure),
        }
    }
    kernels.extend(added);
}

/// Compares each kernel of `new` with its counterpart in `old`, and gives those of `old` that have none.
pub fn attach_baselines<'a>(
    old: &'a [KernelProfile],
    new: &mut [KernelProfile],
    alignments: &AlignmentCache,
) -> Vec<&'a KernelProfile> {
    join::pair(old, new, alignments, |old, new| {
        let change = old.map(|old| Arc::new(BuildChange::between(old, new, alignments).0));
        (new.comparison, Arc::make_mut(&mut new.standing).build_change) = (None, change);
        old.is_some()
    })
}

fn profile(build: KernelCapture, callers: &Callers<'_>, alignments: &AlignmentCache) -> KernelProfile {
    let mut profile = KernelProfile {
        standing: Arc::default(),
        evidence: Evidence::new(&build, None, None, alignments),
        attributions: Attributions::new(&build.placement, callers, &|file| build.sources.is_system(file)),
        costs: build,
        scopes: None,
        accesses: None,
        findings: Vec::new(),
        comparison: None,
    };
    profile.findings = gather::gather(&profile, alignments);
    profile
}

fn is_capture_of(profile: &KernelProfile, build: &KernelCapture) -> bool {
    fn fits<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
        a.is_none() || b.is_none() || a == b
    }
    let capture = &profile.costs;
    let file = |it: &KernelCapture| it.sources.files.get(&it.home()?.file)?.local.clone();
    !profile.is_superseded
        && capture.kernel().name == build.kernel().name
        && fits(capture.summary.target.as_ref(), build.summary.target.as_ref())
        && fits(file(capture), file(build))
}

pub fn have_same_code(one: &KernelCapture, other: &KernelCapture) -> bool {
    // Only the second may be spelt as a person would.
    let both = if other.is_build() { [one, other] } else { [other, one] };
    let [traced, built] =
        both.map(|it| Some((&*it.code().program, it.code().function_of(*it.kernel().rows.first()?)?)));
    traced.zip(built).is_some_and(|(traced, built)| same_code::pairs(traced, built).is_some())
}

/// Whether a build tells of a later state of the kernel than its capture does.
fn is_news(build: &KernelCapture, choice: &BuildChoice, capture: &KernelCapture) -> bool {
    let is_newer = build.summary.modified > capture.summary.modified;
    if build.sources.agrees_with(&capture.sources) {
        // Other flags, unless those are only the markers' or the capture's code is not whole.
        let is_plain =
            capture.kernel().instrumentation == Instrumentation::None && capture.summary.unit == Unit::Cycles;
        return is_newer && is_plain && choice.variant.is_none();
    }
    build.sources.is_current || (is_newer && !capture.sources.is_current)
}

fn id(build: &KernelCapture, choice: &BuildChoice) -> String {
    let target = build.summary.target.as_ref().map(|target| format!(" {target}")).unwrap_or_default();
    let variant = choice.variant.map(|(number, _)| format!(" #{number}")).unwrap_or_default();
    let recorded = || Some(build.home()?.file.to_string());
    let file = choice.file.as_ref().map(|file| file.display().to_string()).or_else(recorded);
    format!(
        "{}{target}{variant} built{}",
        build.kernel().name,
        file.map(|it| format!(" from {it}")).unwrap_or_default()
    )
}

/// What tells a build from the others of its name: Triton's options, its LDS, or else its file.
fn qualifier(build: &KernelCapture, shown: &[KernelCapture]) -> Option<String> {
    let is_alike =
        |it: &&KernelCapture| it.kernel().name == build.kernel().name && it.summary.target == build.summary.target;
    let alike: Vec<&KernelCapture> = shown.iter().filter(is_alike).collect();
    let traits = |it: &KernelCapture| -> Vec<String> {
        match it.kernel().metadata.as_ref().and_then(|metadata| metadata.triton.as_ref()) {
            Some(triton) => {
                let options = triton.options.iter().map(|(name, value)| format!("{name}={value}"));
                options.chain([format!("{} B of LDS", grouped(triton.lds_bytes.into()))]).collect()
            }
            None => it.summary.path.iter().rev().map(|part| part.to_string_lossy().into_owned()).collect(),
        }
    };
    let others: Vec<Vec<String>> = alike.iter().map(|it| traits(it)).collect();
    let differs = |(index, own): &(usize, String)| others.iter().any(|other| other.get(*index) != Some(own));
    let telling: Vec<String> =
        traits(build).into_iter().enumerate().filter(differs).map(|(_, own)| own).take(2).collect();
    (!telling.is_empty()).then(|| telling.join(", "))
}
