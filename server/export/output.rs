//! Writes an export to a file, whole or not at all.

use std::fs::{self, File};
use std::io::{self, Seek};
use std::path::Path;

use super::{Error, Request};
use crate::capture::{Problem, discover};

/// On any failure, a file that was already there stays as it was.
pub fn to_file(request: &Request<'_>, path: &Path, problems: &mut Vec<Problem>) -> Result<(), Error> {
    let named = |error: io::Error| Error::Output(io::Error::new(error.kind(), format!("{}: {error}", path.display())));
    let existing = fs::metadata(path).ok();
    // A pipe or a device must be written to, not replaced.
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return super::write(request, &mut File::create(path).map_err(named)?, problems);
    }
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let folder = target.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let mut captures = request.captures.iter().filter_map(|capture| fs::canonicalize(capture).ok());
    if captures.any(|capture| capture == target || (capture == folder && discover::is_capture_file(&target))) {
        return Err(named(io::Error::other("this file is part of the capture; choose another name")));
    }
    // A file without a name is gone even when the process is killed.
    let bare = |error: io::Error| named(error.kind().into());
    let mut draft = tempfile::tempfile_in(folder).map_err(bare)?;
    super::write(request, &mut draft, problems)?;
    draft.rewind()?;
    let mut builder = tempfile::Builder::new();
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let mut copy = builder.prefix(".wavelens").tempfile_in(folder).map_err(bare)?;
    io::copy(&mut draft, copy.as_file_mut()).map_err(named)?;
    if let Some(metadata) = existing {
        copy.as_file().set_permissions(metadata.permissions()).map_err(named)?;
    }
    copy.persist(&target).map(drop).map_err(|failure| named(failure.error))
}
