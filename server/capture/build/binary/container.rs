//! Finds the code objects in a file: itself, a bundle, or an executable, library, object or archive with bundles.
//! Only the tables and the wanted objects are read, since a library can have gigabytes.

use std::collections::BTreeSet;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;

use object::read::archive::ArchiveFile;
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian, ReadCache, ReadRef};

use super::bundle;
use crate::gpu::Target;
use crate::trace::{Job, Problem, ProblemKind, limits};

const ELF: &[u8] = b"\x7fELF";
const ARCHIVE: &[u8] = b"!<arch>\n";
const BITCODE: &[u8] = b"BC\xc0\xde";
const WINDOWS: &[u8] = b"MZ\x90\0";
/// How much of a file [`is_binary`] needs.
pub const START_BYTES: u64 = 64;

const ONLY_BITCODE: &str = "Its GPU code is LLVM bitcode, as with -fgpu-rdc or link-time optimisation, and has no \
                            instructions yet. Give the linked program or library, or run `wavelens check` on the source.";
const SPLIT: &str = "This is a split ROCm library: its GPU code is in .kpack archives, which wavelens does not read. \
                     Give a build that was not split, or the code objects that rocprofv3 --att saves.";

pub fn is_binary(start: &[u8]) -> bool {
    [ELF, ARCHIVE, BITCODE, WINDOWS, bundle::PLAIN, bundle::COMPRESSED].iter().any(|magic| start.starts_with(magic))
}

fn is_code_object(start: &[u8]) -> bool {
    const EM_AMDGPU: [u8; 2] = 224u16.to_le_bytes();
    start.starts_with(ELF) && start.get(18..20) == Some(&EM_AMDGPU)
}

/// Where in a file GPU code lies.
#[derive(Default)]
struct Layout {
    objects: Vec<Range<u64>>,
    bundles: Vec<Range<u64>>,
    has_bitcode: bool,
    is_split: bool,
}

/// Gives each code object for one GPU to `take`: `wanted`, or else the first that a bundle names. An object outside any
/// bundle is given whatever its GPU. Returns all the GPUs of the bundles.
pub fn code_objects(
    path: &Path,
    input: impl Read + Seek,
    wanted: Option<&Target>,
    job: &Job,
    take: &mut dyn FnMut(&[u8]) -> Result<(), Problem>,
) -> Result<BTreeSet<Target>, Problem> {
    let mut input = BufReader::new(input);
    let failed = |error: io::Error| match error.kind() {
        io::ErrorKind::UnexpectedEof => Problem::unfinished(path),
        io::ErrorKind::InvalidData | io::ErrorKind::InvalidInput | io::ErrorKind::Other => {
            Problem::garbled(path, error)
        }
        io::ErrorKind::Unsupported => Problem::new(path, error.to_string()),
        _ => Problem::io(path, &error),
    };
    let size = input.seek(SeekFrom::End(0)).map_err(failed)?;
    let mut layout = Layout::default();
    layout.add(&ReadCache::new(&mut input), 0..size, false).map_err(failed)?;

    let (mut targets, mut wanted, mut found) = (BTreeSet::new(), wanted.cloned(), 0);
    for range in layout.objects {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        input.seek(SeekFrom::Start(range.start)).and_then(|_| input.read_exact(&mut bytes)).map_err(failed)?;
        found += 1;
        take(&bytes)?;
    }
    for mut rest in layout.bundles {
        while let Some(bundle) = bundle::next(&mut input, &mut rest, wanted.as_ref()).map_err(failed)? {
            if job.is_cancelled() {
                return Err(Problem::cancelled(path));
            }
            wanted = wanted.or_else(|| bundle.targets.first().cloned());
            targets.extend(bundle.targets);
            match bundle.object {
                Some(bytes) if bytes.starts_with(BITCODE) => layout.has_bitcode = true,
                Some(bytes) => {
                    found += 1;
                    take(&bytes)?;
                }
                None => {}
            }
        }
    }
    // Reading at the end is what notices a file that was rewritten meanwhile.
    input.seek(SeekFrom::End(0)).and_then(|_| input.read(&mut [0])).map_err(failed)?;
    match found {
        0 if layout.has_bitcode => Err(Problem::new(path, ONLY_BITCODE)),
        0 if layout.is_split => Err(Problem::new(path, SPLIT)),
        0 if targets.is_empty() => {
            let message = "It holds no code for an AMD GPU. Give the program or library that holds the kernels.";
            Err(Problem::of(ProblemKind::Foreign, path, message))
        }
        _ => Ok(targets),
    }
}

impl Layout {
    fn add(&mut self, file: &ReadCache<impl Read + Seek>, range: Range<u64>, is_member: bool) -> io::Result<()> {
        let cut = || io::Error::from(io::ErrorKind::UnexpectedEof);
        let garbled = |error: object::Error| io::Error::other(error.to_string());
        let size = range.end - range.start;
        let data = file.range(range.start, size);
        let start = data.read_bytes_at(0, size.min(START_BYTES)).map_err(|()| cut())?;
        if is_code_object(start) {
            if size > limits::CODE_OBJECT_BYTES {
                return Err(io::Error::other(format!(
                    "it exceeds the limit of {} GiB",
                    limits::CODE_OBJECT_BYTES >> 30
                )));
            }
            self.objects.push(range);
        } else if start.starts_with(bundle::PLAIN) || start.starts_with(bundle::COMPRESSED) {
            self.bundles.push(range);
        } else if start.starts_with(BITCODE) {
            self.has_bitcode = true;
        } else if start.starts_with(WINDOWS) {
            let remedy = "Build the kernels with --offload-device-only, and give that file.";
            let message = format!("wavelens does not read Windows programs. {remedy}");
            return Err(io::Error::new(io::ErrorKind::Unsupported, message));
        } else if start.starts_with(ARCHIVE) && !is_member {
            for member in ArchiveFile::parse(data).map_err(garbled)?.members() {
                let (offset, size) = member.map_err(garbled)?.file_range();
                let end = offset.checked_add(size).filter(|end| *end <= range.end).ok_or_else(cut)?;
                self.add(file, offset..end, true)?;
            }
        } else if size < START_BYTES && !is_member {
            return Err(cut());
        } else if start.starts_with(b"\x7fELF\x02\x01") {
            let header = object::elf::FileHeader64::<LittleEndian>::parse(data).map_err(garbled)?;
            // A linker puts the table of sections last.
            header.section_headers(LittleEndian, data).map_err(|_| cut())?;
            let sections = header.sections(LittleEndian, data).map_err(garbled)?;
            for section in sections.iter() {
                match sections.section_name(LittleEndian, section).unwrap_or_default() {
                    b".hip_fatbin" => {
                        let Some((offset, length)) = section.file_range(LittleEndian) else { continue };
                        let end = offset.checked_add(length).filter(|end| *end <= size).ok_or_else(cut)?;
                        self.bundles.push(range.start + offset..range.start + end);
                    }
                    b".rocm_kpack_ref" => self.is_split = true,
                    name => self.has_bitcode |= name == b".llvm.offloading" || name.starts_with(bundle::PLAIN),
                }
            }
        }
        Ok(())
    }
}
