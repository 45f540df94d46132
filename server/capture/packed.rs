//! Captures as people pass them on: compressed, in archives, as Git LFS pointers, pasted, or with macOS's side files.
//! wavelens unpacks nothing, and says how to.

use std::path::{Path, PathBuf};

use crate::trace::Problem;

/// How much of a file's start [`refusal`] needs.
pub const START_BYTES: u64 = 265;

/// Each format's extension, its first bytes, and the command that unpacks it.
const COMPRESSED: [(&str, &[u8], &str); 4] = [
    ("gz", b"\x1f\x8b", "gunzip"),
    ("zst", b"\x28\xb5\x2f\xfd", "unzstd"),
    ("xz", b"\xfd7zXZ\0", "unxz"),
    ("bz2", b"BZh9", "bunzip2"),
];

const ARCHIVES: [&str; 8] = [".zip", ".7z", ".tar", ".tgz", ".tar.gz", ".tar.zst", ".tar.xz", ".tar.bz2"];

/// macOS keeps a file's attributes in one such beside it, in archives and on foreign disks.
pub fn is_macos_side_file(name: &str) -> bool {
    name.starts_with("._")
}

pub const DATABASE: &str = "This is a rocpd database, rocprofv3's default output, which wavelens does not read. For a \
                            thread trace, capture with --att. For PC samples, add --output-format csv.";

pub fn is_archive(name: &str) -> bool {
    ARCHIVES.iter().any(|end| name.ends_with(end)) && !is_macos_side_file(name)
}

pub fn is_workbook(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "xlsx" || extension == "ods")
}

/// `code.json` for `code.json.gz`.
pub fn uncompressed_name(name: &str) -> Option<&str> {
    let (stem, extension) = name.rsplit_once('.')?;
    COMPRESSED.iter().any(|(known, ..)| *known == extension).then_some(stem)
}

pub fn archive_in(folder: &Path) -> Option<PathBuf> {
    let entries = folder.read_dir().ok()?.flatten();
    entries.filter(|entry| is_archive(&entry.file_name().to_string_lossy())).map(|entry| entry.path()).min()
}

/// Why a file that starts like this cannot be read as it is.
pub fn refusal(path: &Path, start: &[u8]) -> Option<Problem> {
    let compressor = COMPRESSED.iter().find(|(_, magic, _)| start.starts_with(magic));
    let text = start.trim_ascii_start().to_ascii_lowercase();
    let message = if start.starts_with(b"version https://git-lfs.") {
        "This is a Git LFS pointer, and not the file itself. Run `git lfs pull` in its repository.".to_owned()
    } else if [b"<!doctype html", &b"<html"[..]].iter().any(|tag| text.starts_with(tag)) {
        "This is a web page, and not the file itself. Download the raw file.".to_owned()
    } else if text.starts_with(b"```") {
        "The file was pasted with its Markdown fence. Delete the lines that begin with ```.".to_owned()
    } else if start.starts_with(b"PK\x03\x04") && is_workbook(path) {
        "This is a spreadsheet's workbook. Use the original CSV file, or save the sheet as one.".to_owned()
    } else if start.starts_with(b"PK\x03\x04") {
        "This is a zip archive. Unpack it with `unzip`, and open the folder.".to_owned()
    } else if start.starts_with(b"SQLite format 3\0") {
        DATABASE.to_owned()
    } else if start.starts_with(b"7z\xbc\xaf") {
        "This is a 7-Zip archive. Unpack it with `7z x`, and open the folder.".to_owned()
    } else if start.get(257..263).is_some_and(|magic| magic == b"ustar\0" || magic == b"ustar ")
        || (compressor.is_some() && is_archive(&path.file_name()?.to_string_lossy()))
    {
        "This is a tar archive. Unpack it with `tar -xf`, and open the folder.".to_owned()
    } else {
        format!("The file is compressed. Unpack it with `{}`.", compressor?.2)
    };
    Some(Problem::new(path, message))
}

/// For a missing file that is there in compressed form.
pub fn compressed_twin(missing: &Path) -> Option<Problem> {
    COMPRESSED.iter().find_map(|(extension, _, command)| {
        let twin = Some(missing.with_added_extension(extension)).filter(|twin| twin.is_file())?;
        Some(Problem::new(&twin, format!("The file is compressed. Unpack the capture's files with `{command}`.")))
    })
}
