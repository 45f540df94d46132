//! Writes an export to a file, whole or not at all.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use atomic_write_file::AtomicWriteFile;

use super::{Error, Request};
use crate::capture::{Problem, discover};

/// On any failure, a file that was already there stays as it was.
pub fn to_file(request: &Request<'_>, path: &Path, problems: &mut Vec<Problem>) -> Result<(), Error> {
    let named = |error: io::Error| Error::Output(io::Error::new(error.kind(), format!("{}: {error}", path.display())));
    // A pipe or a device must be written to, not replaced.
    if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return super::write(request, &mut File::create(path).map_err(named)?, problems);
    }
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut captures = request.captures.iter().filter_map(|capture| fs::canonicalize(capture).ok());
    if captures.any(|capture| capture == target || (capture == folder && discover::is_capture_file(&target))) {
        return Err(named(io::Error::other("this file is part of the capture; choose another name")));
    }
    let mut file = AtomicWriteFile::open(&target).map_err(named)?;
    super::write(request, &mut file, problems)?;
    file.commit().map_err(named)
}
