//! The edit that pads an array against a bank conflict, or else what the user must change.

use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::analysis::addresses::model::{AccessGroup, LayoutChange};
use crate::analysis::launch::choose::LaunchSource;
use crate::gpu::lds;
use crate::gpu::occupancy::{self, Resources};
use crate::kernel::capture::KernelCapture;
use crate::kernel::profile::KernelProfile;
use crate::source::cpp::{self, Hazard, Padding, PaddingRequest, Refusal};
use crate::source::{Line, LiveLine, Text, path};
use crate::text::format::{clip, full_name, grouped};
use crate::text::page::{Span, spans};
use crate::view::View;

pub struct QuickFix {
    pub title: String,
    pub path: PathBuf,
    /// The text that `bytes` count in.
    pub text: Arc<Text>,
    pub bytes: Range<usize>,
    pub replacement: String,
}

/// The fixes of the accesses on some lines, and of the arrays that are declared there.
pub fn on_lines(view: View<'_>, path: &Path, lines: &RangeInclusive<Line>) -> Vec<QuickFix> {
    let Some(text) = view.text(path) else { return Vec::new() };
    let bytes = text.start(*lines.start())..text.start(Line::from_index(lines.end().index() + 1));
    let may_declare = text.content().get(bytes).is_some_and(|code| code.contains("__shared__"));
    let mut fixes: Vec<QuickFix> = Vec::new();
    for (capture, group) in view.kernels().flat_map(paddable) {
        let mut own_lines = group.chain.places().filter_map(|place| view.line_in(capture, place, path));
        let is_here = own_lines.any(|line| lines.contains(&line));
        // An editor asks whenever its cursor moves, so the source is read only where there may be a fix.
        if !is_here && !may_declare {
            continue;
        }
        let Some(fix) = Attempt::new(view, capture, group).and_then(Attempt::into_fix) else { continue };
        let is_declared_here = fix.path == path && lines.contains(&fix.text.line_at(fix.bytes.start));
        let is_known = fixes.iter().any(|known| known.path == fix.path && known.bytes == fix.bytes);
        if (is_here || is_declared_here) && !is_known {
            fixes.push(fix);
        }
    }
    fixes
}

/// For a hover: the quick fix, or what to change and why that is left to the user.
pub fn advice(view: View<'_>, capture: &KernelCapture, group: &AccessGroup) -> Option<Vec<Span>> {
    let attempt = Attempt::new(view, capture, group)?;
    let declare = |padding: &Padding| {
        let line = attempt.files[padding.file].1.line_at(padding.bytes.start);
        spans!["declare ", Span::Code(declarator(padding)), " at ", attempt.link(padding.file, line)]
    };
    let named = |name: &str| Span::Code(clip(name, 40));
    let unless = |why: Vec<Span>, padding| [why, spans![". Check that, then "], declare(padding), spans!["."]].concat();
    let why = match &attempt.result {
        Ok(padding) => match &attempt.shortage {
            None => {
                return Some([spans![Span::Strong("Quick fix:".into()), " "], declare(padding), spans!["."]].concat());
            }
            Some(shortage) => [spans![format!("{shortage} if you ")], declare(padding), spans!["."]].concat(),
        },
        Err(Refusal::Use(padding, hazard, file, line)) => {
            unless([spans![attempt.link(*file, *line), " "], describe(hazard)].concat(), padding)
        }
        Err(Refusal::UnknownWorkgroup(padding)) => {
            unless(spans!["without the workgroup's shape, an index may run past its row"], padding)
        }
        Err(Refusal::Template) => {
            spans!["the kernel is a template, and another instantiation may have no room for longer rows."]
        }
        Err(Refusal::NoArray) => spans![
            "this names no ",
            named("__shared__"),
            " array that could be read in the kernel itself. Add the padding where its rows are laid out."
        ],
        Err(Refusal::SeveralArrays) => {
            spans!["several arrays could be meant. Add the padding to the last dimension of the one that conflicts."]
        }
        Err(Refusal::OneDimension(name)) => {
            spans![named(name), " is indexed flat. Add the padding to its size and to the row length in each index."]
        }
        Err(Refusal::UnknownSize(name)) => {
            spans![
                "the size of ",
                named(name),
                " is unknown. If its rows agree, add the padding to its last dimension."
            ]
        }
        Err(Refusal::OtherRow(name, bytes)) => {
            spans![
                named(name),
                format!(" is declared with rows of {} B. Change its shape or its indexes.", grouped(*bytes))
            ]
        }
        Err(Refusal::PartOfElement(name)) => {
            spans!["the padding is not a whole element of ", named(name), ". Give each member an array of its own."]
        }
    };
    Some([spans!["No quick fix: "], why].concat())
}

fn describe(hazard: &Hazard) -> Vec<Span> {
    let code = |text: &str| Span::Code(clip(text, 40));
    match hazard {
        Hazard::Address => spans!["takes an address in the array"],
        Hazard::Whole => spans!["uses the array other than by one element"],
        Hazard::Column(Some(most)) => spans![format!("may index past the end of a row, up to {most}")],
        Hazard::Column(None) => spans!["has a last index that is not known to stay in its row"],
        Hazard::Passed => spans!["passes the array to code that may rely on its layout"],
        Hazard::OtherArray(name) => spans!["may let this access reach ", code(name), " instead"],
        Hazard::DynamicLds => spans!["declares dynamic LDS, with which a launch may leave no room"],
        Hazard::Unknown(token) => spans!["has ", code(token), ", whose effect on the array is unknown"],
    }
}

/// Why LDS may not take some more bytes at no cost.
fn shortage(capture: &KernelCapture, group: &AccessGroup, growth: u64) -> Option<String> {
    let now = capture.resources();
    let grown = now.lds_bytes.map(|bytes| u64::from(bytes).saturating_add(growth));
    let target = group.target.as_ref().or(capture.summary.target.as_ref());
    let fit = |asked: &Resources| occupancy::workgroups(target?, asked);
    let (Some(grown), Some(family), Some(before)) = (grown, target.and_then(|target| target.family()), fit(&now))
    else {
        return Some("without the code object, it is unknown whether LDS has room".to_owned());
    };
    if grown > lds::capacity(family) {
        return Some("LDS overflows".to_owned());
    }
    let after = fit(&Resources { lds_bytes: Some(grown as u32), ..now }).unwrap_or(0);
    (after < before).then(|| format!("the workgroups that fit at once fall from {before} to {after}"))
}

fn declarator(padding: &Padding) -> String {
    clip(&padding.declarator.split_whitespace().collect::<Vec<_>>().join(" "), 80)
}

/// The accesses that have a checked fix, recorded ones first.
fn paddable(profile: &KernelProfile) -> Vec<(&KernelCapture, &AccessGroup)> {
    let mut groups = Vec::new();
    if let Some(capture) = profile.current(&profile.accesses) {
        groups.extend(capture.recorded().iter().flat_map(|recorded| &recorded.groups).map(|group| (capture, group)));
    }
    let derived = profile.costs.derived().into_iter().flat_map(|derived| &derived.merged);
    groups.extend(derived.filter_map(|access| Some((&profile.costs, access.exact()?))));
    groups.retain(|(_, group)| group.fix.is_some());
    groups
}

/// The outcome of looking for one access's array in the user's files as they are now.
struct Attempt {
    files: Vec<(PathBuf, Arc<Text>)>,
    result: Result<Padding, Refusal>,
    shortage: Option<String>,
}

impl Attempt {
    /// `None` unless the fix is padding, and the access lies in local C++ that is still as it was traced.
    fn new(view: View<'_>, capture: &KernelCapture, group: &AccessGroup) -> Option<Self> {
        let LayoutChange::Padding { row, pad } = group.fix?.change else { return None };
        let own = capture.sources.files.iter().filter(|(name, source)| !source.is_system && !name.ends_with(".py"));
        let mut files: Vec<(PathBuf, Arc<Text>)> = Vec::new();
        for local in own.filter_map(|(_, source)| source.local.as_ref()) {
            // A capture can spell one file in several ways.
            if files.iter().all(|(known, _)| known != local) {
                files.extend(view.text(local).map(|text| (local.clone(), text)));
            }
        }
        let at = view.live_line(capture, group.chain.outermost()?).filter(|_| !view.is_edited(capture))?;
        let line = (files.iter().position(|(path, _)| *path == at.path)?, at.line);
        let result = cpp::pad(&PaddingRequest {
            texts: files.iter().map(|(_, text)| &**text).collect(),
            line,
            workgroup: workgroup(capture),
            kernel: &full_name(&capture.kernel().name),
            row_bytes: row,
            pad_bytes: pad,
        });
        let shortage = result.as_ref().ok().and_then(|padding| shortage(capture, group, padding.growth));
        Some(Self { files, result, shortage })
    }

    fn link(&self, file: usize, line: Line) -> Span {
        let path = self.files[file].0.clone();
        Span::Link(format!("{}:{line}", path::file_name(&path.to_string_lossy())), Some(LiveLine { path, line }))
    }

    fn into_fix(self) -> Option<QuickFix> {
        let padding = self.result.as_ref().ok().filter(|_| self.shortage.is_none())?;
        let (path, text) = self.files[padding.file].clone();
        Some(QuickFix {
            title: format!("Pad the rows against bank conflicts: {}", declarator(padding)),
            path,
            text,
            bytes: padding.bytes.clone(),
            replacement: padding.replacement.clone(),
        })
    }
}

/// A shape that was only inferred proves nothing, and neither does one from a setting, which may be meant for another kernel.
fn workgroup(capture: &KernelCapture) -> Option<[u32; 3]> {
    let (size, source) = capture.launch()?.workgroup?;
    // A build has no other source, so there a setting counts if it names the kernel.
    let kernel = capture.kernel();
    let is_named = capture.is_build() && capture.loaded.trace.given_workgroups.names(&kernel.symbol, &kernel.name);
    (source != LaunchSource::User || is_named).then(|| size.get())
}
