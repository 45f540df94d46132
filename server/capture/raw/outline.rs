//! What the start of a raw trace tells: enough to list it and to choose among captures, with nothing decoded.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::io::Read;
use std::path::{Path, PathBuf};

use rustc_hash::FxBuildHasher;

use super::engine::listing::{CodeSource, Place};
use super::engine::stitch::Stop;
use super::engine::stops;
use super::launch::Starts;
use super::object_code::ObjectCode;
use super::refusal;
use super::tokens::Stream;
use super::tokens::event::Fault;
use crate::capture::{discover, file};
use crate::gpu::Generation;
use crate::trace::{Code, Job, Problem, limits};

/// The first waves start well within this.
const HEAD_BYTES: u64 = 16 << 10;

pub struct Outline {
    /// The kernels that start first, with no totals.
    pub code: Code,
    pub generation: Generation,
    /// Of the first file's start, whose times differ in every run. It stays while the files grow.
    pub digest: u64,
}

pub fn read(capture: &Path, files: &[(u32, PathBuf)], source: ObjectCode<'_>, job: &Job) -> Result<Outline, Problem> {
    let mut refused = None;
    for (_, path) in files {
        let (generation, digest, places) = match starts(path, &source, job) {
            Ok((.., places)) if places.is_empty() => continue,
            Ok(found) => found,
            Err(problem) if problem.is_cancelled() => return Err(problem),
            Err(problem) => {
                refused.get_or_insert(problem);
                continue;
            }
        };
        let find = |&place: &Option<Place>| {
            let listing = place.map(|place| source.listing(place)).transpose()?.flatten();
            let unknown = || Problem::new(capture, stops::cause(&Stop::UnknownStart(place), "the first wave"));
            listing.zip(place).and_then(|(listing, place)| listing.row_at(place)).ok_or_else(unknown)
        };
        let found: Vec<_> = places.iter().map(find).collect();
        found.into_iter().reduce(|first, next| first.or(next)).transpose()?;
        return Ok(Outline { code: source.outline(), generation, digest });
    }
    Err(refused.unwrap_or_else(|| discover::no_waves(capture)))
}

/// Where the waves in a file's head start, or else its first wave.
fn starts(
    path: &Path,
    source: &dyn CodeSource,
    job: &Job,
) -> Result<(Generation, u64, BTreeSet<Option<Place>>), Problem> {
    let mut input = file::open_for(path, limits::STREAM_BYTES, job)?;
    let mut head = Vec::new();
    let mut read = || -> Result<_, Fault> {
        input.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        let stream = Stream::open(&head[..])?;
        let generation = stream.generation();
        let mut places = Starts::read(stream, usize::MAX, source)?;
        if places.is_empty() {
            places = Starts::read(Stream::open(head.chain(&mut input))?, 1, source)?;
        }
        Ok((generation, FxBuildHasher.hash_one(&head), places))
    };
    read().map_err(|fault| refusal(path, &fault))
}
