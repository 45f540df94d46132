//! Opening files that may be anything.

use std::collections::VecDeque;
use std::fs::{self, File, Metadata};
use std::io::{self, BufReader, Read, Seek};
use std::path::{Path, PathBuf};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};

use super::packed;
use super::problems::{CANCELLED, CHANGED};
use crate::trace::{Job, Problem, limits};

const BUFFER_BYTES: usize = 32 * 1024;

/// A file that fails to read when it is rewritten meanwhile. A rerun's output has the same shape as
/// the run's before it, so half of each could parse.
pub struct Input {
    file: File,
    path: PathBuf,
    opened: Metadata,
    /// What was read to tell the file's kind, and has not been handed out yet.
    start: VecDeque<u8>,
    read: u64,
    job: Job,
}

/// A text file, in UTF-8 whatever its byte-order mark says.
pub type TextInput = BufReader<DecodeReaderBytes<Input, Vec<u8>>>;

/// The same, but invalid UTF-8 is not replaced, which spares a copy of each byte.
pub type UncheckedText = DecodeReaderBytes<Input, Vec<u8>>;

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.job.is_cancelled() {
            return Err(CANCELLED.into());
        }
        let count = if self.start.is_empty() { self.file.read(buffer)? } else { self.start.read(buffer)? };
        self.read += count as u64;
        let stamp = |metadata: &Metadata| (metadata.len(), metadata.modified().ok());
        let changed = || self.path.metadata().is_ok_and(|now| stamp(&now) != stamp(&self.opened));
        if self.read > self.opened.len() || (count == 0 && changed()) {
            return Err(CHANGED.into());
        }
        Ok(count)
    }
}

impl Seek for Input {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        if !self.start.is_empty() {
            self.start.clear();
            self.file.seek(io::SeekFrom::Start(self.read))?;
        }
        self.read = self.file.seek(to)?;
        Ok(self.read)
    }
}

/// Opens a regular file of at most `limit` bytes, and gives its size.
pub fn open(path: &Path, limit: u64) -> Result<(Input, u64), Problem> {
    let io = |error| Problem::io(path, &error);
    let mut options = File::options();
    // Opening a pipe would otherwise wait for a writer.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, rustix::fs::OFlags::NONBLOCK.bits().cast_signed());
    let file =
        options.read(true).open(path).map_err(|error| packed::compressed_twin(path).unwrap_or_else(|| io(error)))?;
    let metadata = file.metadata().map_err(io)?;
    if !metadata.is_file() {
        return Err(Problem::new(path, "This is a folder, a pipe or a device. Put the real file in its place."));
    }
    let mut start = Vec::with_capacity(packed::START_BYTES as usize);
    (&file).take(packed::START_BYTES).read_to_end(&mut start).map_err(io)?;
    if let Some(problem) = packed::refusal(path, &start) {
        return Err(problem);
    }
    let size = metadata.len();
    if size > limit {
        return Err(Problem::too_many_bytes(path, "", limit));
    }
    let start = start.into();
    Ok((Input { file, path: path.to_owned(), opened: metadata, start, read: 0, job: Job::default() }, size))
}

/// The same for a read that fails once `job` is cancelled.
pub fn open_for(path: &Path, limit: u64, job: &Job) -> Result<Input, Problem> {
    Ok(Input { job: job.clone(), ..open(path, limit)?.0 })
}

/// Whether a JSON file is there and closes its object, as one that was cut short does not.
pub fn ends_as_json(path: &Path) -> bool {
    const TAIL_BYTES: u64 = 16;
    let Ok((Input { mut file, .. }, size)) = open(path, u64::MAX) else { return false };
    let mut tail = Vec::new();
    let start = io::SeekFrom::Start(size.saturating_sub(TAIL_BYTES));
    file.seek(start).and_then(|_| file.take(TAIL_BYTES).read_to_end(&mut tail)).ok();
    // UTF-16 has zeros among the characters.
    tail.into_iter().rfind(|&byte| byte > b' ') == Some(b'}')
}

/// Reads into memory rather than mapping, since a rerun may overwrite the file.
pub fn read(path: &Path, limit: u64) -> Result<Vec<u8>, Problem> {
    let (input, size) = open(path, limit)?;
    read_rest(input, size).map_err(|error| Problem::io(path, &error))
}

fn read_rest(mut input: impl Read, size: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size as usize)?;
    input.read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Opens a text file at its first character, and gives its size.
pub fn open_text(path: &Path, limit: u64) -> Result<(TextInput, u64), Problem> {
    open_text_for(path, limit, &Job::default())
}

/// The same for a read that fails once `job` is cancelled.
pub fn open_text_for(path: &Path, limit: u64, job: &Job) -> Result<(TextInput, u64), Problem> {
    let (file, size) = open(path, limit)?;
    let input = Input { job: job.clone(), ..file };
    let decoded = DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding_rs::UTF_8))
        .bom_override(true)
        .strip_bom(true)
        .build_with_buffer(input, vec![0; BUFFER_BYTES]);
    Ok((BufReader::new(decoded.map_err(|error| Problem::io(path, &error))?), size))
}

/// For a reader that has a buffer of its own.
pub fn open_unchecked_text(path: &Path, limit: u64) -> Result<(UncheckedText, u64), Problem> {
    // Only UTF-16 goes through it.
    const DECODER_BYTES: usize = 2048;
    let (input, size) = open(path, limit)?;
    let decoded = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build_with_buffer(input, vec![0; DECODER_BYTES]);
    Ok((decoded.map_err(|error| Problem::io(path, &error))?, size))
}

pub fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, Problem> {
    read_json_up_to(path, limits::TABLE_BYTES, &Job::default())
}

pub fn read_json_up_to<T: DeserializeOwned>(path: &Path, limit: u64, job: &Job) -> Result<T, Problem> {
    // Parsing from memory is several times faster, and streaming keeps a huge file out of memory.
    const STREAM_FROM: u64 = 16 << 20;
    let (reader, size) = open_text_for(path, limit, job)?;
    let parsed = if size < STREAM_FROM {
        serde_json::from_slice(&read_rest(reader, size).map_err(|error| Problem::io(path, &error))?)
    } else {
        serde_json::from_reader(reader)
    };
    parsed.map_err(|error| Problem::json(path, &error))
}

/// The file that an index names. A stranger's index must not reach outside its folder.
pub fn inside(folder: &Path, name: &str) -> Result<PathBuf, Problem> {
    find_inside(folder, name, true)
}

/// The same for many names. One listing spares a look at each file, unless the folder has links.
pub fn all_inside(folder: &Path) -> impl Fn(&str) -> Result<PathBuf, Problem> {
    let is_no_link =
        |entry: io::Result<fs::DirEntry>| entry.and_then(|it| it.file_type()).is_ok_and(|it| !it.is_symlink());
    let has_links = !fs::read_dir(folder).is_ok_and(|mut entries| entries.all(is_no_link));
    move |name| find_inside(folder, name, has_links)
}

fn find_inside(folder: &Path, name: &str, may_be_link: bool) -> Result<PathBuf, Problem> {
    let path = folder.join(name);
    let plain = !name.is_empty() && name != ".." && !name.contains(['/', '\\', ':', '\0']);
    let escapes = || match (fs::canonicalize(&path), fs::canonicalize(folder)) {
        (Ok(target), Ok(folder)) => !target.starts_with(folder),
        _ => false,
    };
    if plain && !(may_be_link && path.is_symlink() && escapes()) {
        return Ok(path);
    }
    let name: String = name.chars().take(200).collect();
    let remedy = "Put the file itself in the capture's folder.";
    Err(Problem::new(
        folder,
        format!("The capture names {name:?}, which lies outside its folder and was not read. {remedy}"),
    ))
}

/// The names in a folder, sorted. A folder that cannot be listed has none.
pub fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<String> = entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    names.retain(|name| !packed::is_macos_side_file(name));
    names.sort();
    names
}

/// For `#[serde(default, deserialize_with)]`: rocprofv3 writes `null` for most empty collections.
pub fn or_empty<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(input: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(input)?.unwrap_or_default())
}
