//! The source lines of an assembly file. `.loc` gives an instruction's own line, and only the comment after it gives
//! the calls that it was inlined into: `.loc 1 6 12 ; k.py:6:12 @[ k.py:16:15 ]`.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;

use crate::source::{Chain, FileName, Frame, Line, RecordedLine, path};
use crate::trace::limits;

#[derive(Default)]
pub struct Locations {
    /// Each with the index of its line in the assembly.
    chains: Vec<(usize, Chain)>,
    pub checksums: BTreeMap<FileName, [u8; 16]>,
}

/// A `.file` directive.
pub struct File {
    number: u32,
    directory: String,
    name: String,
    checksum: Option<[u8; 16]>,
}

/// A `.loc` directive.
struct Location<'a> {
    file: u32,
    line: u32,
    /// The comment's file and line for each frame, the innermost first.
    frames: Vec<(&'a str, u32)>,
}

impl Locations {
    /// `lines` are trimmed.
    pub fn read(lines: &[&str]) -> Self {
        let declared: Vec<File> = lines.iter().filter_map(|line| File::parse(line)).collect();
        let base = declared.iter().find(|file| file.number == 0).map_or("", |file| &file.directory);
        let files: FxHashMap<u32, FileName> =
            declared.iter().map(|file| (file.number, file.path(base).into())).collect();
        let checksums =
            declared.iter().filter_map(|file| Some((files[&file.number].clone(), file.checksum?))).collect();
        let locations: Vec<(usize, Location<'_>)> =
            lines.iter().enumerate().filter_map(|(index, line)| Some((index, Location::parse(line)?))).collect();

        // A comment spells a file in its own way. Triton's have no folder, and so can stand for several files.
        let mut spellings: FxHashMap<&str, Option<FileName>> = FxHashMap::default();
        for (_, location) in &locations {
            if let Some((&(spelling, _), file)) = location.frames.first().zip(files.get(&location.file)) {
                let known = spellings.entry(spelling).or_insert_with(|| Some(file.clone()));
                known.take_if(|known| known != file);
            }
        }
        let mut caller = |&(spelling, line): &(_, u32)| -> Frame {
            // A header that only calls has no `.file`. Without a folder, a Python module could be anyone's.
            let unlisted = || (!str::ends_with(spelling, ".py")).then(|| path::fold(spelling).into());
            let file = spellings.entry(spelling).or_insert_with(unlisted).clone().filter(|file| !file.is_empty())?;
            Some(RecordedLine { file, line: Line::new(line)? })
        };
        let mut chains = Vec::new();
        for (index, location) in &locations {
            let own = files.get(&location.file).zip(Line::new(location.line));
            let own = own.map(|(file, line)| RecordedLine { file: file.clone(), line });
            chains.push((*index, [own].into_iter().chain(location.frames.iter().skip(1).map(&mut caller)).collect()));
        }
        Self { chains, checksums }
    }

    pub fn is_empty(&self) -> bool {
        self.chains.is_empty()
    }

    /// That of the last `.loc` in some lines of the assembly.
    pub fn chain(&self, lines: Range<usize>) -> Chain {
        let before = &self.chains[..self.chains.partition_point(|(line, _)| *line < lines.end)];
        before.last().filter(|(line, _)| lines.contains(line)).map(|(_, chain)| chain.clone()).unwrap_or_default()
    }
}

impl File {
    /// `.file 1 "folder" "name" md5 0x…`. The folder and the checksum are optional.
    pub fn parse(line: &str) -> Option<Self> {
        let rest = line.strip_prefix(".file").filter(|rest| rest.len() <= 4 * limits::PATH_BYTES)?.trim_start();
        let (number, rest) = rest.split_once(char::is_whitespace)?;
        let (first, rest) = quoted(rest)?;
        let (directory, (name, rest)) = match quoted(rest) {
            Some(second) => (first, second),
            None => (String::new(), (first, rest)),
        };
        let digits = rest.trim_start().strip_prefix("md5 0x").and_then(|rest| rest.split_whitespace().next());
        let checksum = digits.and_then(|digits| u128::from_str_radix(digits, 16).ok()).filter(|&sum| sum != 0);
        Some(Self { number: number.parse().ok()?, directory, name, checksum: checksum.map(u128::to_be_bytes) })
    }

    /// `base` is the folder that the compiler ran in.
    pub fn path(&self, base: &str) -> String {
        let directory = if self.number == 0 { "" } else { &self.directory };
        let join = |folder: String, part: &str| {
            let is_absolute = part.starts_with(['/', '\\']) || part.get(1..2) == Some(":");
            if is_absolute || folder.is_empty() { part.to_owned() } else { format!("{folder}/{part}") }
        };
        path::fold(&[directory, &self.name].into_iter().fold(base.to_owned(), join))
    }
}

/// A string at the start of a text, and the rest. Bytes beyond ASCII are written in octal.
fn quoted(text: &str) -> Option<(String, &str)> {
    let mut rest = text.trim_start().strip_prefix('"')?;
    let mut bytes = Vec::new();
    loop {
        let (plain, special) = rest.split_at(rest.find(['"', '\\'])?);
        bytes.extend(plain.bytes());
        let Some(escaped) = special.strip_prefix('\\') else {
            return Some((String::from_utf8_lossy(&bytes).into_owned(), &special[1..]));
        };
        let octal = escaped.get(..3).and_then(|digits| u8::from_str_radix(digits, 8).ok());
        bytes.push(octal.or(escaped.bytes().next())?);
        rest = escaped.get(if octal.is_some() { 3 } else { 1 }..)?;
    }
}

impl<'a> Location<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let rest = line.strip_prefix(".loc").filter(|rest| rest.starts_with(char::is_whitespace))?;
        let (operands, comment) = rest.split_once(';').unwrap_or((rest, ""));
        let mut numbers = operands.split_whitespace().map(str::parse);
        let frames = comment.split(" @[ ").take(Chain::MAX_DEPTH).map(frame).collect();
        Some(Self { file: numbers.next()?.ok()?, line: numbers.next()?.ok()?, frames })
    }
}

/// `k.py:6:12 ] ]`. A column of 0 is left out.
fn frame(text: &str) -> (&str, u32) {
    fn numbered(text: &str) -> Option<(&str, u32)> {
        let (rest, number) = text.rsplit_once(':')?;
        Some((rest, number.parse().ok()?))
    }
    let last = numbered(text.trim_end_matches([' ', ']']).trim_start());
    last.and_then(|(rest, _)| numbered(rest)).or(last).unwrap_or(("", 0))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chain(text: &str) -> Vec<String> {
        let lines: Vec<&str> = text.lines().map(str::trim).collect();
        let chain = Locations::read(&lines).chain(0..lines.len());
        chain.places().map(|place| format!("{}:{}", place.file, place.line)).collect()
    }

    #[test]
    fn a_caller_is_found_by_how_the_comments_spell_its_file() {
        let text = r#".file 0 "/w" "caf\303\251.hip" md5 0x01
            .file 1 "." "m.h"
            .loc 0 8 0 ; café.hip:8:0
            .loc 1 11 29 ; ./m.h:11:29 @[ /opt/rocm/only_calls.h:3 @[ café.hip:13:25 ] ]"#;
        assert_eq!(chain(text), ["/w/m.h:11", "/opt/rocm/only_calls.h:3", "/w/café.hip:13"]);
    }

    #[test]
    fn a_name_that_stands_for_two_files_gives_no_line() {
        let text = r#".file 1 "/w" "core.py"
            .file 2 "/triton" "core.py"
            .loc 1 5 0 ; core.py:5:0
            .loc 2 90 1 ; core.py:90:1 @[ core.py:7:4 ]"#;
        assert_eq!(chain(text), ["/triton/core.py:90"]);
    }
}
