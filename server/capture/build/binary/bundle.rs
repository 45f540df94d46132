//! Clang's offload bundles: one source file's code objects, one for each GPU, plain or compressed.

use std::io::{self, BufRead, Read, Seek, SeekFrom};
use std::ops::Range;

use crate::gpu::Target;
use crate::trace::limits;

pub const PLAIN: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
pub const COMPRESSED: &[u8] = b"CCOB";

/// Real ones have a few dozen entries, with names of some 50 bytes.
const MOST_ENTRIES: u64 = 1024;
const NAME_BYTES: u64 = 1024;

pub struct Bundle {
    /// In the bundle's order. Those of other vendors are left out.
    pub targets: Vec<Target>,
    /// For the wanted target, or for the first.
    pub object: Option<Vec<u8>>,
}

fn invalid(cause: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.into())
}

fn number(input: &mut impl Read, size: usize) -> io::Result<u64> {
    let mut bytes = [0; 8];
    input.read_exact(&mut bytes[..size])?;
    Ok(u64::from_le_bytes(bytes))
}

fn bytes(input: &mut impl Read, size: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    bytes.try_reserve_exact(size as usize)?;
    input.take(size).read_to_end(&mut bytes)?;
    if bytes.len() as u64 == size { Ok(bytes) } else { Err(io::ErrorKind::UnexpectedEof.into()) }
}

/// Reads the first bundle in `rest`, and takes it out of that. `None` when only padding is left.
pub fn next(
    input: &mut (impl BufRead + Seek),
    rest: &mut Range<u64>,
    wanted: Option<&Target>,
) -> io::Result<Option<Bundle>> {
    input.seek(SeekFrom::Start(rest.start))?;
    let mut section = input.take(rest.end.saturating_sub(rest.start));
    let Some(first) = section.by_ref().bytes().find(|byte| !matches!(byte, Ok(0))).transpose()? else {
        return Ok(None);
    };
    let start = rest.end - section.limit() - 1;
    let room = rest.end - start;
    input.seek(SeekFrom::Start(start))?;
    let (bundle, size) = if first == COMPRESSED[0] {
        compressed(&mut input.take(room), wanted)?
    } else {
        let index = Index::read(&mut input.take(room), room)?;
        let object = index.pick(wanted)?.map(|range| {
            input.seek(SeekFrom::Start(start + range.start))?;
            bytes(input, range.end - range.start)
        });
        (Bundle { object: object.transpose()?, targets: index.targets() }, index.end)
    };
    rest.start = start + size;
    Ok(Some(bundle))
}

/// With its size in the file.
fn compressed(input: &mut io::Take<impl BufRead>, wanted: Option<&Target>) -> io::Result<(Bundle, u64)> {
    let room = input.limit();
    if bytes(input, 4)? != COMPRESSED {
        return Err(invalid("it has something other than an offload bundle among its GPU code"));
    }
    let (version, method) = (number(input, 2)?, number(input, 2)?);
    let (packed, unpacked) = match version {
        1 => (None, number(input, 4)?),
        2 => (Some(number(input, 4)?), number(input, 4)?),
        3 => (Some(number(input, 8)?), number(input, 8)?),
        _ => return Err(invalid(format!("a bundle is compressed in the unknown version {version}"))),
    };
    let _hash = number(input, 8)?;
    if packed.is_some_and(|packed| packed < room - input.limit()) {
        return Err(invalid("a bundle is shorter than its own header"));
    } else if packed > Some(room) {
        return Err(io::ErrorKind::UnexpectedEof.into());
    } else if unpacked > limits::BUNDLE_BYTES {
        return Err(invalid(format!("a bundle unpacks to more than the limit of {} GiB", limits::BUNDLE_BYTES >> 30)));
    }
    let decoder: Box<dyn Read + '_> = match method {
        0 => Box::new(flate2::bufread::ZlibDecoder::new(&mut *input)),
        1 => Box::new(ruzstd::decoding::StreamingDecoder::new(&mut *input).map_err(|it| invalid(it.to_string()))?),
        _ => return Err(invalid(format!("a bundle is compressed by the unknown method {method}"))),
    };
    // One more, so that the decoder gets to read its stream's end.
    let mut content = decoder.take(unpacked + 1);
    let index = Index::read(&mut content, unpacked)?;
    let object = index.pick(wanted)?.map(|range| {
        io::copy(&mut content.by_ref().take(range.start - index.bytes), &mut io::sink())?;
        bytes(&mut content, range.end - range.start)
    });
    let bundle = Bundle { object: object.transpose()?, targets: index.targets() };
    // The first version does not say where it ends.
    if packed.is_none() {
        io::copy(&mut content, &mut io::sink())?;
    }
    drop(content);
    Ok((bundle, packed.unwrap_or(room - input.limit())))
}

struct Index {
    entries: Vec<(Target, Range<u64>)>,
    /// Its own size.
    bytes: u64,
    /// The whole bundle's size.
    end: u64,
}

impl Index {
    fn read(input: &mut impl Read, room: u64) -> io::Result<Self> {
        if bytes(input, PLAIN.len() as u64)? != PLAIN {
            return Err(invalid("it has something other than an offload bundle among its GPU code"));
        }
        let count = number(input, 8)?;
        if count > MOST_ENTRIES {
            return Err(invalid(format!("a bundle has more than the limit of {MOST_ENTRIES} entries")));
        }
        let mut index = Self { entries: Vec::new(), bytes: PLAIN.len() as u64 + 8, end: 0 };
        for _ in 0..count {
            let (offset, size, name_bytes) = (number(input, 8)?, number(input, 8)?, number(input, 8)?);
            if name_bytes > NAME_BYTES {
                return Err(invalid("a bundle's entry has no name"));
            }
            let target = Target::parse(&String::from_utf8_lossy(&bytes(input, name_bytes)?));
            let end = offset.checked_add(size).filter(|end| *end <= room).ok_or(io::ErrorKind::UnexpectedEof)?;
            index.bytes += 24 + name_bytes;
            index.end = index.end.max(end);
            index.entries.extend(target.filter(|_| size > 0).map(|target| (target, offset..end)));
        }
        index.end = index.end.max(index.bytes);
        Ok(index)
    }

    fn targets(&self) -> Vec<Target> {
        self.entries.iter().map(|(target, _)| target.clone()).collect()
    }

    fn pick(&self, wanted: Option<&Target>) -> io::Result<Option<Range<u64>>> {
        match self.entries.iter().find(|(target, _)| wanted.is_none_or(|wanted| wanted == target)) {
            Some((_, range)) if range.start < self.bytes => Err(invalid("a bundle's entry lies in its index")),
            Some((_, range)) if range.end - range.start > limits::CODE_OBJECT_BYTES => {
                Err(invalid(format!("a code object exceeds the limit of {} GiB", limits::CODE_OBJECT_BYTES >> 30)))
            }
            found => Ok(found.map(|(_, range)| range.clone())),
        }
    }
}
