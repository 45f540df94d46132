//! For each file that a capture names: where it is now, and which text was compiled.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::documents::Documents;
use super::locate::{Location, Locator, Match, Places};
use super::summary::{Recorded, Summary};
use crate::capture::Problem;
use crate::source::{FileName, Place, Text, path};

/// How sure it is that [`Source::text`] is what the compiler read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trust {
    /// It has the compiler's checksum.
    Verified,
    /// It is the capture's copy, taken when the trace was decoded.
    Copied,
    /// It is the file as first seen after the capture.
    Unverified,
    /// The file cannot be the compiled text, and other captures know it better.
    Overtaken,
    /// No text at hand has the compiler's checksum.
    Stale,
}

#[derive(Clone, Debug)]
pub struct Source {
    /// The user's own file.
    pub local: Option<PathBuf>,
    pub copy: Option<PathBuf>,
    pub text: Option<Arc<Text>>,
    pub trust: Trust,
    pub is_system: bool,
    checksum: Option<[u8; 16]>,
}

impl Source {
    pub fn is_at(&self, path: &Path) -> bool {
        [&self.local, &self.copy].into_iter().flatten().any(|known| known.as_os_str() == path.as_os_str())
    }

    fn digest(&self) -> Option<u64> {
        self.text.as_ref().map(|text| text.digest())
    }

    fn is_lost(&self) -> bool {
        matches!(self.trust, Trust::Overtaken | Trust::Stale)
    }

    fn differs_from(&self, other: &Self) -> bool {
        match (self.digest().zip(other.digest()), self.checksum.zip(other.checksum)) {
            (Some((a, b)), _) => a != b,
            (None, Some((a, b))) => a != b,
            (None, None) => self.is_lost() != other.is_lost(),
        }
    }
}

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        (&self.local, &self.copy, self.digest(), self.trust) == (&other.local, &other.copy, other.digest(), other.trust)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sources {
    pub files: BTreeMap<FileName, Source>,
    /// The user's files are known to be as they were traced.
    pub is_current: bool,
    pub problems: Vec<Problem>,
}

impl Sources {
    /// `before` holds the texts that were settled earlier, which the files may no longer have.
    pub fn resolve(summary: &Summary, before: &Self, locator: &mut Locator, places: Places<'_>) -> Self {
        let mut sources = Self::default();
        let locate = |(name, recorded): (&FileName, &Recorded)| {
            let known = before
                .files
                .get(name)
                .filter(|source| source.trust != Trust::Stale)
                .and_then(|source| source.text.as_ref());
            locator.locate(recorded, recorded.text.as_ref().or(known).map(|text| &**text), places)
        };
        let locations: Vec<Location> = summary.files.iter().map(locate).collect();
        let settled = locations
            .iter()
            .filter_map(|location| if let Location::Found(found) = location { Some(found.path.clone()) } else { None });
        let anchors: Vec<PathBuf> = settled.chain([summary.path.clone()]).collect();
        let locations: Vec<Location> = locations.into_iter().map(|location| location.near(&anchors)).collect();
        let mut compared = Vec::new();
        for ((name, recorded), location) in summary.files.iter().zip(&locations) {
            let rivals = || summary.files.iter().zip(&locations).filter(|((other, _), _)| *other != name);
            let local = match location {
                Location::Found(found) => {
                    match rivals().find(|((_, other), theirs)| outranks(other, theirs, recorded, found)) {
                        Some(((other, _), Location::Found(theirs))) if theirs.suffix == found.suffix => {
                            let cause = format!(
                                "{name} and {other} fit {} equally well, so neither is shown there.",
                                found.path.display()
                            );
                            sources.problems.extend((name < other).then(|| ambiguous(&summary.path, &cause)));
                            None
                        }
                        Some(_) => None,
                        None => Some(found.path.clone()),
                    }
                }
                Location::Tie(paths) => {
                    let paths: Vec<String> =
                        paths.iter().take(4).map(|found| found.path.display().to_string()).collect();
                    let cause = format!(
                        "{name} fits several files equally well, so it is shown on none: {}.",
                        paths.join(", ")
                    );
                    sources.problems.push(ambiguous(&summary.path, &cause));
                    None
                }
                Location::Absent => None,
            };
            let is_system = path::is_installed(name)
                && local
                    .as_ref()
                    .and_then(|local| locator.within_root(local))
                    .is_none_or(|inner| path::is_packaged(&inner.to_string_lossy()));
            let live = local.as_ref().and_then(|local| locator.live(local, places));
            let saved = local.as_ref().and_then(|local| locator.disk.get(local, places.texts));
            let (text, trust) = compiled(recorded, before.files.get(name), [saved.as_ref(), live.as_ref()]);
            if !is_system && local.is_some() && trust != Trust::Unverified {
                let is = |now: &Option<Arc<Text>>| {
                    text.as_ref().zip(now.as_ref()).is_some_and(|(a, b)| a.digest() == b.digest())
                };
                compared.push(is(&saved) || is(&live));
            }
            let source =
                Source { local, copy: recorded.copy.clone(), text, trust, is_system, checksum: recorded.checksum };
            sources.files.insert(name.clone(), source);
        }
        sources.is_current = !compared.is_empty() && compared.iter().all(|&equal| equal);
        sources
    }

    /// The local files whose compiled text is known, and not just assumed.
    pub fn vouched(&self) -> impl Iterator<Item = &PathBuf> {
        let sure = self.files.values().filter(|source| matches!(source.trust, Trust::Verified | Trust::Copied));
        sure.filter_map(|source| source.local.as_ref())
    }

    /// Gives up a text taken on trust that has no code where the capture has instructions, if another
    /// capture vouches for the file. With no other, a doubtful match is still the best there is.
    pub fn doubt(&mut self, summary: &Summary, vouched: &FxHashSet<PathBuf>) {
        for (source, recorded) in self.files.values_mut().zip(summary.files.values()) {
            let is_code = |text: &Text, line| {
                text.line(line).map(str::trim).is_some_and(|code| !code.is_empty() && !code.starts_with("//"))
            };
            let misfits = |text: &Arc<Text>| recorded.lines.iter().any(|&line| !is_code(text, line));
            if source.trust == Trust::Unverified
                && source.local.as_ref().is_some_and(|local| vouched.contains(local))
                && source.text.as_ref().is_some_and(misfits)
            {
                (source.text, source.trust) = (None, Trust::Overtaken);
            }
        }
    }

    pub fn is_system(&self, file: &FileName) -> bool {
        self.files.get(file).map_or_else(|| path::is_installed(file), |source| source.is_system)
    }

    /// A file's text as it was compiled.
    pub fn content(&self, file: &FileName) -> Option<Arc<str>> {
        Some(self.files.get(file)?.text.as_ref()?.content().into())
    }

    /// What another capture calls one of this capture's files.
    pub fn counterpart<'a>(&self, file: &FileName, other: &'a Self) -> Option<(&'a FileName, &'a Source)> {
        let local = self.files.get(file).and_then(|source| source.local.as_ref());
        let same_file = || other.files.iter().find(|(_, source)| local.is_some() && source.local.as_ref() == local);
        let same_suffix = || {
            let name = path::best_match(file, other.files.keys())?;
            // Each must be the other's best match, or a file that one capture lacks would take another's place.
            other.files.get_key_value(name).filter(|_| path::best_match(name, self.files.keys()) == Some(file))
        };
        other.files.get_key_value(file).or_else(same_file).or_else(same_suffix)
    }

    /// Where one of this capture's lines stands in another capture, across the edit between them.
    pub fn translate(&self, place: &Place, other: &Self, documents: &Documents) -> Option<Place> {
        let (own, (file, theirs)) = (self.files.get(&place.file)?, self.counterpart(&place.file, other)?);
        let line = match (&own.text, &theirs.text) {
            (Some(old), Some(new)) if old.digest() != new.digest() => {
                documents.align(old, new).fate(place.line).line()?
            }
            _ if own.differs_from(theirs) => return None,
            _ => place.line,
        };
        Some(Place { file: file.clone(), line })
    }

    /// Whether nothing shows that the two captures were built from different source.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let mut own = self.files.iter().filter(|(_, source)| !source.is_system);
        own.all(|(name, source)| self.counterpart(name, other).is_none_or(|(_, theirs)| !source.differs_from(theirs)))
    }
}

fn ambiguous(capture: &Path, cause: &str) -> Problem {
    Problem::new(capture, format!("{cause} Say which is meant with the pathMap setting, or --source-root."))
}

/// Whether a different recorded file has as good a claim to the same local one. Two spellings of one
/// file are no rivals: they have equal copies, or reach it through different links.
fn outranks(other: &Recorded, theirs: &Location, own: &Recorded, found: &Match) -> bool {
    let digest = |recorded: &Recorded| recorded.text.as_ref().map(|text| text.digest());
    let same = (digest(own).is_some() && digest(own) == digest(other))
        || (own.checksum.is_some() && own.checksum == other.checksum);
    let is_tail = |a: &Recorded, b: &Recorded| {
        !a.name.starts_with('/') && b.name.ends_with(&format!("/{}", a.name.trim_start_matches("../")))
    };
    let is_respelling = digest(own).zip(digest(other)).is_none() && (is_tail(own, other) || is_tail(other, own));
    !same
        && !is_respelling
        && matches!(theirs, Location::Found(theirs) if theirs.spelled == found.spelled && theirs.suffix >= found.suffix && found.suffix != usize::MAX)
}

/// A copy is taken when the trace is decoded, so it can be newer than the binary.
fn compiled(recorded: &Recorded, before: Option<&Source>, now: [Option<&Arc<Text>>; 2]) -> (Option<Arc<Text>>, Trust) {
    let earlier = before.and_then(|source| source.text.as_ref());
    match (recorded.checksum, &recorded.text) {
        (Some(_), _)
            if before.is_some_and(|source| source.trust == Trust::Verified && source.checksum == recorded.checksum) =>
        {
            (earlier.cloned(), Trust::Verified)
        }
        (Some(checksum), copy) => {
            let mut texts = [copy.as_ref(), earlier].into_iter().chain(now).flatten().peekable();
            let nothing_to_check = texts.peek().is_none();
            match texts.find(|text| text.has_checksum(&checksum)) {
                Some(text) => (Some(text.clone()), Trust::Verified),
                None => (None, if nothing_to_check { Trust::Unverified } else { Trust::Stale }),
            }
        }
        (None, Some(copy)) => (Some(copy.clone()), Trust::Copied),
        (None, None) => (earlier.or(now[0]).or(now[1]).cloned(), Trust::Unverified),
    }
}
