//! A file's text, split into lines the way editors split it.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::ops::Range;

use md5::{Digest, Md5};
use rustc_hash::FxBuildHasher;

use super::Line;

/// Bytes as text. A byte-order mark names their encoding, which is otherwise UTF-8, and whatever is invalid
/// becomes U+FFFD.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

#[derive(Debug)]
pub struct Text {
    content: String,
    starts: Vec<usize>,
    /// Each line without its indentation and line ending. A keystroke asks for all of them several times.
    trimmed_ranges: Vec<Range<usize>>,
    /// A hash of each trimmed line.
    hashes: Vec<u64>,
    digest: u64,
    /// The digest of the text that this one was edited from, through any number of edits.
    ancestor: Option<u64>,
    /// The file's bytes, where they are not `content`. The compiler's checksum is of those.
    raw: Option<Vec<u8>>,
}

impl Text {
    pub fn new(content: String) -> Self {
        let mut text = Self::unsplit(content);
        text.split(0..text.content.len());
        text.with_digest()
    }

    /// With `bytes` replaced. Only the lines around them are read again.
    pub fn edited(&self, bytes: Range<usize>, replacement: &str) -> Self {
        let content = [&self.content[..bytes.start], replacement, &self.content[bytes.end..]].concat();
        let moved = |at: usize| at - bytes.len() + replacement.len();
        // From the byte before, since an edit can make or break a CRLF.
        let first = self.starts.partition_point(|&start| start < bytes.start).saturating_sub(1);
        let rest = self.starts.partition_point(|&start| start <= bytes.end);
        let mut text = Self { ancestor: Some(self.lineage()), ..Self::unsplit(content) };
        // Growing these by halves would copy them several times.
        let lines = self.len() + 8;
        text.starts.reserve(lines);
        text.trimmed_ranges.reserve(lines);
        text.hashes.reserve(lines);
        text.starts.extend(&self.starts[..first]);
        text.trimmed_ranges.extend_from_slice(&self.trimmed_ranges[..first]);
        text.hashes.extend(&self.hashes[..first]);
        text.split(self.starts[first]..moved(self.start(Line::from_index(rest))));
        if rest < self.len() {
            // What follows the stretch's last line ending is the first of the rest.
            text.starts.pop();
            text.trimmed_ranges.pop();
            text.hashes.pop();
        }
        text.starts.extend(self.starts[rest..].iter().copied().map(moved));
        text.trimmed_ranges.extend(
            self.trimmed_ranges[rest..]
                .iter()
                .map(|trimmed_range| moved(trimmed_range.start)..moved(trimmed_range.end)),
        );
        text.hashes.extend(&self.hashes[rest..]);
        text.with_digest()
    }

    fn unsplit(content: String) -> Self {
        Self {
            content,
            starts: Vec::new(),
            trimmed_ranges: Vec::new(),
            hashes: Vec::new(),
            digest: 0,
            ancestor: None,
            raw: None,
        }
    }

    /// Adds the lines of a stretch of the content.
    fn split(&mut self, stretch: Range<usize>) {
        let bytes = &self.content.as_bytes()[stretch.clone()];
        let endings = memchr::memchr2_iter(b'\n', b'\r', bytes).filter(|&at| !bytes[at..].starts_with(b"\r\n"));
        let mut start = stretch.start;
        for end in endings.map(|at| stretch.start + at + 1).chain([stretch.end]) {
            let trimmed_range = trimmed_range(&self.content[start..end], start);
            self.starts.push(start);
            self.hashes.push(line_hash(&self.content[trimmed_range.clone()]));
            self.trimmed_ranges.push(trimmed_range);
            start = end;
        }
    }

    fn with_digest(self) -> Self {
        let used =
            self.trimmed_ranges.iter().rposition(|trimmed_range| !trimmed_range.is_empty()).map_or(0, |last| last + 1);
        Self { digest: FxBuildHasher.hash_one(&self.hashes[..used]), ..self }
    }

    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        let text = Self::new(decode(&bytes).into_owned());
        Self { raw: (text.content.as_bytes() != bytes).then_some(bytes), ..text }
    }

    pub fn content(&self) -> &str {
        &self.content
    }

    /// The number of lines. Even an empty text has one.
    pub(super) fn len(&self) -> usize {
        self.starts.len()
    }

    pub fn last_line(&self) -> Line {
        Line::from_index(self.len() - 1)
    }

    /// Without its line ending. `None` past the end.
    pub fn line(&self, line: Line) -> Option<&str> {
        let end = self.starts.get(line.index() + 1).copied().unwrap_or(self.content.len());
        Some(self.content[*self.starts.get(line.index())?..end].trim_end_matches(['\r', '\n']))
    }

    /// The byte at which a line starts, or the end of the text.
    pub fn start(&self, line: Line) -> usize {
        self.starts.get(line.index()).copied().unwrap_or(self.content.len())
    }

    /// The line that holds a byte.
    pub fn line_at(&self, byte: usize) -> Line {
        Line::from_index(self.starts.partition_point(|&start| start <= byte).saturating_sub(1))
    }

    /// Equal for texts that differ only in indentation and line endings.
    pub fn digest(&self) -> u64 {
        self.digest
    }

    /// The same for a text and for all that were edited from it.
    pub(super) fn lineage(&self) -> u64 {
        self.ancestor.unwrap_or(self.digest)
    }

    /// Whether a compiler that noted this MD5 read this text, with either kind of line ending.
    pub fn has_checksum(&self, checksum: &[u8; 16]) -> bool {
        let matches = |bytes: &[u8]| Md5::digest(bytes)[..] == checksum[..];
        let bytes = self.raw.as_deref().unwrap_or(self.content.as_bytes());
        if matches(bytes) {
            return true;
        }
        // A checkout on another system can have added a byte-order mark as well.
        let lines: Vec<&[u8]> =
            bytes.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line)).collect();
        let unix = self.content.replace("\r\n", "\n");
        matches(unix.as_bytes()) || matches(&lines.join(&b'\n')) || matches(&lines.join(&b"\r\n"[..]))
    }

    #[inline]
    pub(super) fn trimmed(&self, index: usize) -> &str {
        self.trimmed_ranges.get(index).map_or("", |trimmed_range| &self.content[trimmed_range.clone()])
    }

    pub(super) fn hashes(&self) -> &[u64] {
        &self.hashes
    }
}

/// Where a line that begins at `start` lies once it is trimmed.
fn trimmed_range(line: &str, start: usize) -> Range<usize> {
    // Some editors leave a file's byte-order mark in its first line.
    let is_blank = |c: char| c.is_ascii_whitespace() || c == '\u{feff}';
    let start = start + line.len() - line.trim_start_matches(is_blank).len();
    start..start + line.trim_matches(is_blank).len()
}

/// An editor can show a letter where we have U+FFFD, so all characters outside ASCII count as the same one.
fn line_hash(line: &str) -> u64 {
    if line.is_ascii() {
        return FxBuildHasher.hash_one(line);
    }
    FxBuildHasher.hash_one(line.replace(|c: char| !c.is_ascii(), "\u{fffd}").as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn indentation_and_line_endings_do_not_change_the_digest() {
        let digest = |text: &str| Text::new(text.into()).digest();
        assert_eq!(digest("a {\n  b;\n}\n"), digest("a {\r\n\tb; \r\n}"));
        assert_eq!(digest("é\n\nb"), digest("\u{feff} é\n \u{feff}\nb \u{feff}\n"));
        assert_ne!(digest("a {\nb;\n}"), digest("a {\n\nb;\n}"));
    }

    #[test]
    fn an_edited_text_is_the_same_as_one_read_afresh() {
        let mut rng = fastrand::Rng::with_seed(9);
        let random = |rng: &mut fastrand::Rng, most: usize| -> String {
            (0..rng.usize(..=most)).filter_map(|_| rng.choice(['a', '波', ' ', '\r', '\n', '\u{feff}'])).collect()
        };
        for _ in 0..5000 {
            let head = random(&mut rng, 8);
            let cut = random(&mut rng, 3);
            let typed = random(&mut rng, 3);
            let tail = random(&mut rng, 8);
            let edited = Text::new(format!("{head}{cut}{tail}")).edited(head.len()..head.len() + cut.len(), &typed);
            assert_eq!(
                format!("{:?}", Text { ancestor: None, ..edited }),
                format!("{:?}", Text::new(format!("{head}{typed}{tail}")))
            );
        }
    }

    #[test]
    fn a_checksum_survives_a_checkout_with_crlf() {
        // From `printf 'a\n' | md5sum`.
        let checksum = 0x60b725f10c9c85c70d97880dfe8191b3_u128.to_be_bytes();
        assert!(Text::from_bytes(b"a\r\n".into()).has_checksum(&checksum));
        assert!(!Text::from_bytes(b" a\n".into()).has_checksum(&checksum));
    }
}
