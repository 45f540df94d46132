//! Settles, for each file that a capture names, where it is now and which text was compiled.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use rustc_hash::{FxHashMap, FxHashSet};

use super::locate::{Location, Locator, Match, SearchContext};
use crate::capture::file;
use crate::select::{CaptureSummary, RecordedFile};
use crate::source::{FileName, SourceFile, SourceFiles, SourceStatus, Text, path, python, scan};
use crate::trace::{Problem, limits};
use crate::workspace::watch::folders::canonical;

/// The recorded files that were matched to each local one.
type Claims<'a> = FxHashMap<&'a Path, Vec<(&'a RecordedFile, &'a Match)>>;

/// `before` holds the texts that were settled earlier, which the files may no longer have.
pub fn resolve(
    summary: &CaptureSummary,
    before: &SourceFiles,
    locator: &mut Locator,
    context: SearchContext<'_>,
    problems: &mut Vec<Problem>,
) -> SourceFiles {
    let locations = locate_all(summary, before, locator, context);
    let mut claims = Claims::default();
    for (recorded, location) in summary.files.values().zip(&locations) {
        if let Location::Found(found) = location {
            claims.entry(&found.spelled).or_default().push((recorded, found));
        }
    }
    let mut sources = SourceFiles::default();
    let mut are_current = Vec::new();
    for ((name, recorded), location) in summary.files.iter().zip(&locations) {
        let local = claim(summary, &claims, recorded, location, problems);
        let is_packaged = |inner: &Path| path::is_packaged(&inner.to_string_lossy());
        let is_system = path::is_installed(name)
            && local.as_ref().and_then(|local| locator.within_root(local)).is_none_or(is_packaged);
        let live = local.as_ref().and_then(|local| locator.live(local, context));
        let saved = local.as_ref().and_then(|local| locator.disk.get(local, context.texts));
        let (text, status) = match local.as_ref().zip(saved.as_ref()) {
            Some(file) if summary.is_build && recorded.checksum.is_none() => {
                dated(recorded, before.files.get(name), file, summary.modified, locator)
            }
            _ => compiled(recorded, before.files.get(name), [saved.as_ref(), live.as_ref()]),
        };
        let is_misfit = text.as_ref().is_some_and(|text| !is_system && has_other_numbering(recorded, text, status));
        let (text, status) = if is_misfit { (None, SourceStatus::OtherNumbering) } else { (text, status) };
        if !is_system && local.is_some() && !matches!(status, SourceStatus::Unverified | SourceStatus::OtherNumbering) {
            let digest = text.as_ref().map(|text| text.digest());
            are_current.push([saved, live].iter().flatten().any(|now| Some(now.digest()) == digest));
        }
        let source =
            SourceFile { local, copy: recorded.copy.clone(), text, status, is_system, checksum: recorded.checksum };
        sources.files.insert(name.clone(), source);
    }
    sources.is_current = !are_current.is_empty() && are_current.iter().all(|&is_current| is_current);
    sources
}

/// In the order of the summary's files. A tie goes to the file nearest to the capture or to its other files.
fn locate_all(
    summary: &CaptureSummary,
    before: &SourceFiles,
    locator: &mut Locator,
    context: SearchContext<'_>,
) -> Vec<Location> {
    let mut locations = Vec::new();
    let mut anchors = BTreeSet::from([summary.path.clone()]);
    for (name, recorded) in &summary.files {
        let earlier = before.files.get(name).filter(|source| source.status != SourceStatus::Stale);
        let text = recorded.text.as_deref().or_else(|| earlier?.text.as_deref());
        let location = locator.locate(recorded, text, context);
        if let Location::Found(found) = &location {
            anchors.insert(found.path.clone());
        }
        locations.push(location);
    }
    // This comes last, so that no worse match stands in for a file that may not be shown.
    let settle = |(location, recorded): (Location, &RecordedFile)| match location.near(&anchors) {
        Location::Found(found) if !locator.may_show(&found.path, recorded, context) => Location::Absent,
        settled => settled,
    };
    locations.into_iter().zip(summary.files.values()).map(settle).collect()
}

/// The local file, unless another recorded file has as good a claim to it.
fn claim(
    summary: &CaptureSummary,
    claims: &Claims<'_>,
    recorded: &RecordedFile,
    location: &Location,
    problems: &mut Vec<Problem>,
) -> Option<PathBuf> {
    let name: &FileName = &recorded.name;
    let found = match location {
        Location::Found(found) => found,
        Location::Absent => return None,
        Location::Tie(tied) => {
            let paths: Vec<String> = tied.iter().take(4).map(|found| found.path.display().to_string()).collect();
            let cause =
                format!("{name} fits several files equally well, so it is shown on none: {}.", paths.join(", "));
            problems.push(ambiguous(&summary.path, &cause));
            return None;
        }
    };
    let mut rivals = claims.get(&*found.spelled)?.iter().filter(|(other, _)| other.name != *name);
    let Some((rival, theirs)) = rivals.find(|(other, theirs)| outranks(other, theirs, recorded, found)) else {
        return Some(found.path.clone());
    };
    // The first of two equals reports for both.
    if theirs.suffix == found.suffix && *name < rival.name {
        let cause =
            format!("{name} and {} fit {} equally well, so neither is shown there.", rival.name, found.path.display());
        problems.push(ambiguous(&summary.path, &cause));
    }
    None
}

/// The local files whose compiled text is known, and not just assumed.
pub fn verified_files(sources: &SourceFiles) -> impl Iterator<Item = &PathBuf> {
    let verified =
        sources.files.values().filter(|source| matches!(source.status, SourceStatus::Verified | SourceStatus::Copied));
    verified.filter_map(|source| source.local.as_ref())
}

/// Gives up an unverified text that has no code where the capture has instructions, if another capture knows
/// the file. With no such capture, a doubtful match is still the best there is.
pub fn drop_mismatched_texts(sources: &mut SourceFiles, summary: &CaptureSummary, verified: &FxHashSet<PathBuf>) {
    for (source, recorded) in sources.files.values_mut().zip(summary.files.values()) {
        let is_mismatched =
            |text: &Arc<Text>| recorded.lines.iter().any(|&line| !text.line(line).is_some_and(scan::is_code));
        if source.status == SourceStatus::Unverified
            && source.local.as_ref().is_some_and(|local| verified.contains(local))
            && source.text.as_ref().is_some_and(is_mismatched)
        {
            source.text = None;
            source.status = SourceStatus::Outdated;
        }
    }
}

/// Triton keeps the line numbers of an overriding `.ttgir`, so even the capture's own copy of a Python file may not
/// be the text that they count in. Without a copy, only a docstring is proof enough.
fn has_other_numbering(recorded: &RecordedFile, text: &Text, status: SourceStatus) -> bool {
    if !recorded.name.ends_with(".py") || recorded.lines.is_empty() {
        return false;
    }
    let kinds = python::line_kinds(text);
    recorded.lines.iter().any(|line| match kinds.get(line.index()) {
        Some(python::LineKind::Code) => false,
        Some(python::LineKind::Docstring) => true,
        Some(python::LineKind::Empty) | None => status == SourceStatus::Copied,
    })
}

fn ambiguous(capture: &Path, cause: &str) -> Problem {
    Problem::new(capture, format!("{cause} Say which is meant with the pathMap setting, or --source-root."))
}

/// Whether a different recorded file has as good a claim to the same local one. Two spellings of one
/// file are no rivals: they have equal copies, or reach it through different links.
fn outranks(other: &RecordedFile, theirs: &Match, own: &RecordedFile, found: &Match) -> bool {
    let digest = |recorded: &RecordedFile| recorded.text.as_ref().map(|text| text.digest());
    let same = (digest(own).is_some() && digest(own) == digest(other))
        || (own.checksum.is_some() && own.checksum == other.checksum);
    let is_tail = |a: &RecordedFile, b: &RecordedFile| {
        !a.name.starts_with('/') && b.name.ends_with(&format!("/{}", a.name.trim_start_matches("../")))
    };
    let is_respelling = digest(own).zip(digest(other)).is_none() && (is_tail(own, other) || is_tail(other, own));
    !same && !is_respelling && theirs.suffix >= found.suffix && found.suffix != usize::MAX
}

/// A build without checksums is of a file's text only if the file has not changed since.
fn dated(
    recorded: &RecordedFile,
    before: Option<&SourceFile>,
    (local, saved): (&PathBuf, &Arc<Text>),
    built: SystemTime,
    locator: &Locator,
) -> (Option<Arc<Text>>, SourceStatus) {
    if let Some(known) = before.filter(|source| source.status == SourceStatus::Dated) {
        return (known.text.clone(), SourceStatus::Dated);
    }
    // Of the same file in another checkout, this one's time says nothing.
    let original = Some(Path::new(&*recorded.name)).filter(|path| path.is_absolute() && path.is_file());
    let is_mapped = locator.path_map.keys().any(|prefix| path::strip_prefix(&recorded.name, prefix).is_some());
    let is_twin = |original: &Path| {
        file::read(original, limits::SOURCE_BYTES).is_ok_and(|bytes| Text::from_bytes(bytes).digest() == saved.digest())
    };
    let judged = match original.filter(|original| !is_mapped && canonical(original) != *local) {
        Some(original) => Some(original).filter(|original| is_twin(original)),
        None => Some(local.as_path()),
    };
    let is_older = judged.and_then(|path| path.metadata().ok()?.modified().ok()).is_some_and(|time| time <= built);
    if is_older && recorded.lines.iter().all(|&line| saved.line(line).is_some_and(scan::is_code)) {
        (Some(saved.clone()), SourceStatus::Dated)
    } else {
        (None, SourceStatus::Outdated)
    }
}

/// A copy is taken when the trace is decoded, so it can be newer than the binary.
fn compiled(
    recorded: &RecordedFile,
    before: Option<&SourceFile>,
    now: [Option<&Arc<Text>>; 2],
) -> (Option<Arc<Text>>, SourceStatus) {
    let earlier = before.and_then(|source| source.text.as_ref());
    match (recorded.checksum, &recorded.text) {
        (Some(_), _)
            if before.is_some_and(|source| {
                source.status == SourceStatus::Verified && source.checksum == recorded.checksum
            }) =>
        {
            (earlier.cloned(), SourceStatus::Verified)
        }
        (Some(checksum), copy) => {
            let mut texts = [copy.as_ref(), earlier].into_iter().chain(now).flatten().peekable();
            let nothing_to_check = texts.peek().is_none();
            match texts.find(|text| text.has_checksum(&checksum)) {
                Some(text) => (Some(text.clone()), SourceStatus::Verified),
                None => (None, if nothing_to_check { SourceStatus::Unverified } else { SourceStatus::Stale }),
            }
        }
        (None, Some(copy)) => (Some(copy.clone()), SourceStatus::Copied),
        (None, None) => (earlier.or(now[0]).or(now[1]).cloned(), SourceStatus::Unverified),
    }
}
