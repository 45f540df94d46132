//! A code object's debug information: inline chains, and checksums of the compiled source.

use std::borrow::Cow;
use std::collections::BTreeMap;

use addr2line::gimli::{self, EndianSlice, LittleEndian};
use object::{Object, ObjectSection};
use rustc_hash::FxHashMap;

use super::object::{Elf, ElfFile};
use crate::gpu::Address;
use crate::source::{Chain, FileName, Line, RecordedLine, path};
use crate::trace::{Problem, limits};

type Reader<'a> = EndianSlice<'a, LittleEndian>;

#[derive(Debug, Default)]
pub struct DebugInfo {
    /// One for each address asked for. An address outside every line range has an empty chain.
    pub chains: Vec<Chain>,
    /// The MD5 of each source file as the compiler read it. Only DWARF 5 has them.
    pub checksums: BTreeMap<FileName, [u8; 16]>,
}

impl DebugInfo {
    pub fn read(file: &ElfFile, addresses: &[Address]) -> Result<Self, Problem> {
        Self::parse(file, addresses)
            .map_err(|error| Problem::garbled(&file.object.path, format!("its debug information: {error}")))
    }

    fn parse(file: &ElfFile, addresses: &[Address]) -> Result<Self, Box<dyn std::error::Error>> {
        let elf = Elf::parse(&*file.bytes)?;
        let sections = gimli::DwarfSections::load(|id| -> Result<Cow<'_, [u8]>, Box<dyn std::error::Error>> {
            let Some(section) = elf.section_by_name(id.name()) else { return Ok(Cow::default()) };
            let data = section.compressed_data()?;
            if data.uncompressed_size > limits::TABLE_BYTES {
                return Err(format!("{} unpacks to more than {} bytes", id.name(), limits::TABLE_BYTES).into());
            }
            Ok(data.decompress()?)
        })?;
        let dwarf = sections.borrow(|section| Reader::new(section, LittleEndian));
        let checksums = checksums(&dwarf)?;
        let context = addr2line::Context::from_dwarf(dwarf)?;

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
        Ok(Self { chains, checksums })
    }
}

fn checksums(dwarf: &gimli::Dwarf<Reader<'_>>) -> gimli::Result<BTreeMap<FileName, [u8; 16]>> {
    let mut found = BTreeMap::new();
    let mut units = dwarf.units();
    while let Some(header) = units.next()? {
        let unit = dwarf.unit(header)?;
        let Some(table) = unit.line_program.as_ref().map(gimli::IncompleteLineProgram::header) else { continue };
        if !table.file_has_md5() {
            continue;
        }
        for file in table.file_names() {
            let mut name = unit.comp_dir.map(|dir| dir.to_string_lossy().into_owned()).unwrap_or_default();
            // Directory 0 is the compilation directory itself.
            let directory = file.directory(table).filter(|_| file.directory_index() != 0);
            for part in directory.into_iter().chain([file.path_name()]) {
                let part = dwarf.attr_string(&unit, part)?.to_string_lossy();
                let absolute = part.starts_with(['/', '\\']) || part.get(1..2) == Some(":");
                name = if absolute || name.is_empty() { part.into_owned() } else { format!("{name}/{part}") };
            }
            if *file.md5() != [0; 16] {
                found.insert(path::fold(&name).into(), *file.md5());
            }
        }
    }
    Ok(found)
}
