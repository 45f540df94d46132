//! Loads a capture's markers.

use crate::capture::funcmap::Funcmaps;
use crate::capture::occupancy::Occupancy;
use crate::capture::{Capture, Job, Problem};
use crate::markers::{Block, Stream};
use crate::profile::scopes::{Fold, Placer, Scopes, Texts};

/// Reads the marker stream into scopes, and hands each address block to `on_block` with its
/// kernel's mangled name. After a cancelled job, the result is partial.
pub fn load(
    capture: &Capture,
    occupancy: &Occupancy,
    funcmaps: &Funcmaps,
    text: Texts<'_>,
    on_block: &mut dyn FnMut(&str, &Block),
    job: &Job,
    problems: &mut Vec<Problem>,
) -> Scopes {
    if capture.index.shaderdata.is_empty() {
        return Scopes::default();
    }
    let stream = Stream::new(capture, occupancy, funcmaps);
    let mut fold = Fold::new(&stream.kernels, on_block);
    let stray_words = stream.decode(&mut fold, job, problems);
    fold.finish(&Placer::new(&capture.code, capture.copies.keys().chain(capture.checksums.keys()), text), stray_words)
}
