//! A code object's debug information: inline chains, and checksums of the compiled source.

use std::collections::BTreeMap;
use std::error::Error;
use std::sync::{Arc, Mutex, PoisonError};

use gimli::{EndianArcSlice, LittleEndian, Reader as _};
use object::read::elf::ElfFile64;
use object::{Object, ObjectSection};
use rustc_hash::FxHashMap;

use crate::gpu::Address;
use crate::source::{Chain, FileName, Line, RecordedLine, decode, path};
use crate::trace::limits;

type Reader = EndianArcSlice<LittleEndian>;

pub struct DebugInfo {
    /// It parses a compilation unit when first asked about it, and remembers that for the run's other captures.
    context: Mutex<addr2line::Context<Reader>>,
    /// The MD5 of each source file as the compiler read it. Only DWARF 5 has them.
    pub checksums: BTreeMap<FileName, [u8; 16]>,
}

impl DebugInfo {
    pub fn parse(elf: &ElfFile64<'_, object::LittleEndian>) -> Result<Self, Box<dyn Error>> {
        let dwarf = gimli::Dwarf::load(|id| -> Result<Reader, Box<dyn Error>> {
            let Some(section) = elf.section_by_name(id.name()) else {
                return Ok(Reader::new(Arc::default(), LittleEndian));
            };
            let data = section.compressed_data()?;
            if data.uncompressed_size > limits::TABLE_BYTES {
                return Err(format!("{} unpacks to more than {} bytes", id.name(), limits::TABLE_BYTES).into());
            }
            Ok(Reader::new(data.decompress()?.into(), LittleEndian))
        })?;
        let checksums = checksums(&dwarf)?;
        Ok(Self { context: Mutex::new(addr2line::Context::from_dwarf(dwarf)?), checksums })
    }

    /// One for each address. An address outside every line range has an empty chain.
    pub fn chains(&self, addresses: &[Address]) -> gimli::Result<Vec<Chain>> {
        let context = self.context.lock().unwrap_or_else(PoisonError::into_inner);
        let mut names: FxHashMap<&str, FileName> = FxHashMap::default();
        let mut chains = Vec::with_capacity(addresses.len());
        for address in addresses {
            // addr2line adds one to it. No code lies up there.
            let mut frames = context.find_frames(address.0.min(u64::MAX - 1)).skip_all_loads()?;
            let mut chain = Vec::new();
            while let Some(frame) = frames.next()? {
                chain.push(frame.location.and_then(|location| {
                    let file = names.entry(location.file?).or_insert_with_key(|file| path::fold(file).into());
                    Some(RecordedLine { file: file.clone(), line: Line::new(location.line?)? })
                }));
            }
            chains.push(chain.into_iter().collect());
        }
        Ok(chains)
    }
}

fn checksums(dwarf: &gimli::Dwarf<Reader>) -> gimli::Result<BTreeMap<FileName, [u8; 16]>> {
    let mut found = BTreeMap::new();
    let mut units = dwarf.units();
    while let Some(header) = units.next()? {
        let unit = dwarf.unit(header)?;
        let Some(table) = unit.line_program.as_ref().map(gimli::IncompleteLineProgram::header) else { continue };
        if !table.file_has_md5() {
            continue;
        }
        for file in table.file_names() {
            let mut name = unit.comp_dir.as_ref().map(|dir| decode(dir).into_owned()).unwrap_or_default();
            // Directory 0 is the compilation directory itself.
            let directory = file.directory(table).filter(|_| file.directory_index() != 0);
            for part in directory.into_iter().chain([file.path_name()]) {
                let part = dwarf.attr_string(&unit, part)?.to_string_lossy()?.into_owned();
                let absolute = part.starts_with(['/', '\\']) || part.get(1..2) == Some(":");
                name = if absolute || name.is_empty() { part } else { format!("{name}/{part}") };
            }
            if *file.md5() != [0; 16] {
                found.insert(path::fold(&name).into(), *file.md5());
            }
        }
    }
    Ok(found)
}
