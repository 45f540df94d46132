//! The wanted parts of a code object, as a small ELF file for the disassembler's standard input.
//!
//! That needs no temporary file for an object inside a bundle, and the time follows the kernels and not the object.
//! Since it has no symbols, branches are printed as distances, as in a capture.

use std::ops::Range;

use object::{Object, ObjectSection, SectionKind};

use crate::capture::object::Elf;
use crate::gpu::Address;
use crate::program::Row;

const HEADER_BYTES: usize = 64;
/// `s_nop 0` on every GPU.
const NOP: [u8; 4] = 0xbf80_0000u32.to_le_bytes();
/// Between pieces, so that data at the end of one cannot swallow the start of the next.
const GAP_WORDS: usize = 5;

pub struct Excerpt {
    header: [u8; HEADER_BYTES],
    code: Vec<u8>,
    /// Where each piece lies in `code`, and its own address.
    pieces: Vec<(Range<u64>, Address)>,
}

impl Excerpt {
    pub fn new(bytes: &[u8], ranges: impl Iterator<Item = Range<Address>>) -> Result<Self, String> {
        let elf = Elf::parse(bytes).map_err(|error| error.to_string())?;
        let sections: Vec<_> = elf.sections().filter(|section| section.kind() == SectionKind::Text).collect();
        let header = *bytes.first_chunk().ok_or("it has no header")?;
        let mut excerpt = Self { header, code: Vec::new(), pieces: Vec::new() };
        for Range { start, end } in ranges {
            let size = end.0.saturating_sub(start.0) & !3;
            let mut holders = sections.iter().filter_map(|section| section.data_range(start.0, size).ok()?);
            let (Some(code), None) = (holders.next(), holders.next()) else {
                return Err(format!("no one section holds the code at {:#x}", start.0));
            };
            let at = excerpt.code.len() as u64;
            excerpt.pieces.push((at..at + size, start));
            excerpt.code.extend(code);
            excerpt.code.extend(NOP.repeat(GAP_WORDS));
        }
        Ok(excerpt)
    }

    /// The object's own header, which names the GPU, then the code, the sections' names and their table.
    pub fn to_elf(&self) -> Vec<u8> {
        const NAMES: &[u8] = b"\0.text\0.shstrtab\0";
        let names_at = HEADER_BYTES + self.code.len();
        let table_at = (names_at + NAMES.len()).next_multiple_of(8);
        let mut elf = [&self.header, &self.code[..], NAMES].concat();
        elf.resize(table_at + 64, 0);
        // No entry point and no segments.
        elf[24..40].fill(0);
        elf[40..48].copy_from_slice(&(table_at as u64).to_le_bytes());
        elf[52..64].copy_from_slice([64u16, 0, 0, 64, 3, 2].map(u16::to_le_bytes).as_flattened());
        let (program, strings, executable) = (1, 3, 6);
        for (name, kind, flags, at, size) in
            [(1, program, executable, HEADER_BYTES, self.code.len()), (7, strings, 0, names_at, NAMES.len())]
        {
            let fields: [u64; 8] = [name | kind << 32, flags, 0, at as u64, size as u64, 0, 1, 0];
            elf.extend(fields.map(u64::to_le_bytes).as_flattened());
        }
        elf
    }

    /// Each piece's rows, from lines such as `s_nop 0 // 000000001B00: BF800000`. `None` unless they cover the code.
    pub fn rows(&self, listing: &str) -> Option<Vec<Vec<Row>>> {
        let mut rows = vec![Vec::new(); self.pieces.len()];
        let mut next = 0;
        for (text, comment) in listing.lines().filter_map(|line| line.split_once("// ")) {
            let (address, encoding) = comment.split_once(':')?;
            let at = u64::from_str_radix(address, 16).ok().filter(|at| *at == next)?;
            let is_word = |word: &&str| word.len() == 8 && word.bytes().all(|digit| digit.is_ascii_hexdigit());
            next += 4 * encoding.split_whitespace().take_while(is_word).count() as u64;
            let index = self.pieces.partition_point(|(piece, _)| piece.end <= at);
            if let Some((piece, start)) = self.pieces.get(index).filter(|(piece, _)| piece.contains(&at)) {
                rows[index].push(Row::new(text, 0, Address(start.0 + (at - piece.start))));
            }
        }
        (next == self.code.len() as u64).then_some(rows)
    }
}
