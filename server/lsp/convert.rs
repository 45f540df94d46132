//! Our positions and findings in the protocol's terms.

use std::path::Path;

use serde_json::{Value, json};
use tower_lsp_server::ls_types::{self as lsp, DiagnosticSeverity, Range};

use super::buffers::Buffers;
use crate::profile::findings::Severity;
use crate::source::{Line, Text};
use crate::view::findings::Notice;
use crate::view::{Position, View};

/// What a column counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Encoding {
    Utf8,
    #[default]
    Utf16,
}

impl Encoding {
    fn width(self, c: char) -> usize {
        if self == Self::Utf8 { c.len_utf8() } else { c.len_utf16() }
    }

    fn column(self, before: &str) -> u32 {
        before.chars().map(|c| self.width(c)).sum::<usize>() as u32
    }

    /// The byte at a position, or the nearest before it.
    pub fn offset(self, text: &Text, position: lsp::Position) -> usize {
        let (line, mut column) = (line(position.line), 0);
        let before = text.line(line).unwrap_or("").chars().take_while(|&c| {
            column += self.width(c);
            column <= position.character as usize
        });
        text.start(line) + before.map(char::len_utf8).sum::<usize>()
    }
}

pub fn line(index: u32) -> Line {
    Line::from_index(index as usize)
}

/// A view, and what it takes to speak to this client about it.
#[derive(Clone, Copy)]
pub struct Converter<'a> {
    pub view: View<'a>,
    pub buffers: &'a Buffers,
    pub encoding: Encoding,
}

impl Converter<'_> {
    /// From the end of a line's indentation to the end of the line.
    pub fn range(self, path: &Path, line: Line) -> Range {
        let text = self.view.text(path);
        let content = text.as_ref().and_then(|text| text.line(line)).unwrap_or("");
        let at = |before: &str| lsp::Position::new(line.index() as u32, self.encoding.column(before));
        Range::new(at(&content[..content.len() - content.trim_start().len()]), at(content))
    }

    /// As JSON, since the client's spelling of a URI may not be a valid one.
    pub fn location(self, position: Option<&Position>) -> Value {
        position.map_or(
            Value::Null,
            |at| json!({ "uri": self.buffers.uri(&at.path), "range": self.range(&at.path, at.line) }),
        )
    }

    pub fn diagnostic(self, notice: &Notice<'_>, range: Range) -> Value {
        let severity = match notice.severity {
            Severity::Warning => DiagnosticSeverity::WARNING,
            Severity::Information => DiagnosticSeverity::INFORMATION,
            Severity::Hint => DiagnosticSeverity::HINT,
        };
        let related = notice.related.iter().filter(|related| related.position.is_some());
        let related: Vec<Value> = related
            .map(|related| json!({ "location": self.location(related.position.as_ref()), "message": related.message }))
            .collect();
        json!({
            "range": range,
            "severity": severity,
            "code": notice.code.name(),
            "source": "wavelens",
            "message": notice.message,
            "relatedInformation": related,
        })
    }
}
