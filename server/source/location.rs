//! Source locations as a capture records them.

use std::fmt;
use std::num::NonZeroU32;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use super::path;

/// A recorded path, with `.` and `..` folded. It need not exist on this computer.
pub type FileName = Arc<str>;

/// A line number that counts from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Line(NonZeroU32);

impl Line {
    pub const FIRST: Self = Self(NonZeroU32::MIN);

    /// `None` for 0, which debug information uses for "no line".
    pub fn new(number: u32) -> Option<Self> {
        NonZeroU32::new(number).map(Self)
    }

    pub fn from_index(index: usize) -> Self {
        Self(NonZeroU32::MIN.saturating_add(u32::try_from(index).unwrap_or(u32::MAX)))
    }

    pub fn get(self) -> u32 {
        self.0.get()
    }

    /// Counted from 0.
    pub fn index(self) -> usize {
        self.get() as usize - 1
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A line of a recorded file, as it was when captured.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct RecordedLine {
    pub file: FileName,
    pub line: Line,
}

impl RecordedLine {
    /// Every place in a file.
    pub fn all_of(file: &FileName) -> RangeInclusive<Self> {
        Self { file: file.clone(), line: Line::FIRST }..=Self { file: file.clone(), line: Line(NonZeroU32::MAX) }
    }
}

impl fmt::Display for RecordedLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", path::file_name(&self.file), self.line)
    }
}

/// One step of a chain. `None` is a frame without a line, whose file name means nothing.
pub type Frame = Option<RecordedLine>;

/// An instruction's location, then each call site that it was inlined into.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Chain(Arc<[Frame]>);

impl Chain {
    /// Compilers inline far less deeply than this. Frames past it are dropped.
    pub const MAX_DEPTH: usize = 256;

    /// Reads `inner.h:12 -> outer.hip:31`. Anything that is no `path:line` is a frame without a line.
    pub fn parse(text: &str) -> Self {
        if text.trim().is_empty() {
            return Self::default();
        }
        let frame = |frame: &str| {
            let (file, line) = frame.trim().rsplit_once(':')?;
            let line = Line::new(line.parse().ok()?)?;
            let file = path::fold(file);
            (!file.is_empty()).then(|| RecordedLine { file: file.into(), line })
        };
        text.split(" -> ").map(frame).collect()
    }

    /// Innermost first.
    pub fn frames(&self) -> &[Frame] {
        &self.0
    }

    /// Each distinct place once, innermost first.
    pub fn places(&self) -> impl DoubleEndedIterator<Item = &RecordedLine> {
        let is_first = |(index, frame): &(usize, &Frame)| !self.0[..*index].contains(frame);
        self.0.iter().enumerate().filter(is_first).filter_map(|(_, frame)| frame.as_ref())
    }

    /// The place whose self cost this is.
    pub fn innermost(&self) -> Option<&RecordedLine> {
        self.0.iter().flatten().next()
    }

    pub fn outermost(&self) -> Option<&RecordedLine> {
        self.0.iter().flatten().next_back()
    }
}

impl FromIterator<Frame> for Chain {
    fn from_iter<I: IntoIterator<Item = Frame>>(frames: I) -> Self {
        Self(frames.into_iter().take(Self::MAX_DEPTH).collect())
    }
}

/// A line of a file on this computer, as it is now.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LiveLine {
    pub path: PathBuf,
    pub line: Line,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn places(text: &str) -> Vec<String> {
        Chain::parse(text).places().map(|place| format!("{}:{}", place.file, place.line)).collect()
    }

    #[test]
    fn frames_without_a_line_are_passed_over() {
        assert_eq!(places("/w/./m.h:? -> /w/a.h:0 ->  -> /w/x/../k.hip:31"), ["/w/k.hip:31"]);
        assert_eq!(places(""), [""; 0]);
        assert_eq!(places("ns::kernel(float*)"), [""; 0]);
    }

    #[test]
    fn a_line_that_recurs_counts_once() {
        assert_eq!(places("r.h:3 -> r.h:5 -> r.h:5 -> k.hip:9"), ["r.h:3", "r.h:5", "k.hip:9"]);
    }

    #[test]
    fn a_frame_is_split_at_its_last_colon() {
        assert_eq!(places(r"C:\w\a:b.hip:7"), ["C:/w/a:b.hip:7"]);
    }
}
