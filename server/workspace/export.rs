//! Feeds captures to an export, and writes it to a file whole or not at all.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use atomic_write_file::AtomicWriteFile;

use super::load::summarize::Depth;
use super::load::tasks::{Loader, ReadTask};
use super::state::State;
use crate::capture::discover;
use crate::export::{self, Error, Input, Request};
use crate::select::CaptureEntry;
use crate::source::path;
use crate::trace::{Job, Problem};

/// Exports every capture of a survey, run by run. They are loaded one at a time.
pub fn write_all(
    state: &mut State,
    request: &Request<'_>,
    out: &mut dyn Write,
    problems: &mut Vec<Problem>,
) -> Result<(), Error> {
    let mut entries = state.entries().to_vec();
    entries.sort_by_cached_key(|entry| (entry.summary.run.clone(), entry.summary.dispatch, entry.summary.path.clone()));
    let mut of_loading = state.problems();
    let inputs = entries.into_iter().map(|entry| {
        Ok(Input { loaded: state.load_once(&entry.summary.path, &mut of_loading)?, sources: entry.sources })
    });
    let result = export::write(request, inputs, out, problems);
    problems.extend(of_loading);
    problems.sort();
    problems.dedup();
    result
}

/// A listed capture with its line costs, which are read now if no kernel shows it.
pub fn with_lines(entry: &CaptureEntry, job: &Job) -> Result<CaptureEntry, Problem> {
    if entry.loaded.is_some() {
        return Ok(entry.clone());
    }
    let path = &entry.summary.path;
    let mut loader = Loader::default();
    loader.target = entry.summary.target.clone();
    let task = ReadTask {
        compiled: None,
        is_build: false,
        loan: Default::default(),
        path: path.clone(),
        depth: Depth::Lines,
        outline: None,
        loader,
        job: job.clone(),
        is_slow: false,
    };
    let content = task.run().result?;
    let loaded = content.loaded.filter(|_| content.summary.digest == entry.summary.digest);
    let loaded = loaded.ok_or_else(|| Problem::new(path, "It has been overwritten. Choose again."))?;
    Ok(CaptureEntry { loaded: Some(Arc::new(loaded)), ..entry.clone() })
}

/// On any failure, a file that was already there stays as it was. No source is overwritten, nor any part of
/// `captures` or of any run.
pub fn to_file(
    path: &Path,
    captures: &[CaptureEntry],
    write: impl FnOnce(&mut dyn Write) -> Result<(), Error>,
) -> Result<(), Error> {
    let named = |error: io::Error| Error::Output(io::Error::new(error.kind(), format!("{}: {error}", path.display())));
    // A pipe or a device must be written to, not replaced. So must the file that the shell has opened.
    if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) || is_descriptor(path) {
        return write(&mut File::options().append(true).open(path).map_err(named)?);
    }
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    if !folder.is_dir() {
        return Err(named(io::Error::other(format!(
            "the folder {} does not exist; create it first",
            folder.display()
        ))));
    }
    if target.exists() && [path, &target].into_iter().any(|path| is_source(path, captures)) {
        return Err(named(io::Error::other("this is a source file or a build product; choose another name")));
    }
    let mut captures = captures.iter().filter_map(|capture| fs::canonicalize(&capture.summary.path).ok());
    if captures.any(|capture| capture == target || (capture == folder && discover::is_capture_file(&target)))
        || discover::is_profiler_output(&target)
    {
        return Err(named(io::Error::other("this file is part of the capture or of a run; choose another name")));
    }
    let mut file = AtomicWriteFile::open(&target).map_err(named)?;
    write(&mut file)?;
    file.commit().map_err(named)
}

/// Whether a capture names a file like this one, or its name is that of code. A capture names only the files
/// that gave it instructions, and none without line information.
fn is_source(file: &Path, captures: &[CaptureEntry]) -> bool {
    const CODE: &str = "c cc cpp cxx c++ h hh hpp hxx inc inl ipp tpp hip cu cuh cl py ipynb f f90 jl mojo rs \
                        s asm amdgcn ll llir mlir ttir ttgir hsaco co";
    let extension = file.extension().unwrap_or_default();
    let name = file.file_name().unwrap_or_default();
    let mut recorded = captures.iter().flat_map(|capture| &capture.sources.files);
    CODE.split(' ').any(|code| extension.eq_ignore_ascii_case(code))
        || recorded.any(|(recorded, source)| name == path::file_name(recorded) || source.is_at(file))
}

/// Whether a path stands for an open file of this process, as `/dev/stdout` does through `/dev/fd/1`.
fn is_descriptor(path: &Path) -> bool {
    const MOST_LINKS: usize = 8;
    let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    let Ok(descriptors) = fs::canonicalize("/dev/fd") else { return false };
    let mut steps = std::iter::successors(Some(path.to_owned()), follow).take(MOST_LINKS);
    steps.any(|step| step.parent().and_then(|folder| folder.canonicalize().ok()).as_ref() == Some(&descriptors))
}
