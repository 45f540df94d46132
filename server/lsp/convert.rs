//! What `view` gives, in the protocol's types.

use std::path::Path;

use serde_json::{Value, json};
use tower_lsp_server::ls_types::{self as lsp, DiagnosticSeverity};

use super::buffers::Buffers;
use super::encoding::Encoding;
use super::protocol;
use super::transport::uris;
use crate::findings::Severity;
use crate::source::{Line, LiveLine};
use crate::text::format::plain;
use crate::text::page::{Block, Cell, Page};
use crate::view::View;
use crate::view::inline::diagnostics::Diagnostic;
use crate::view::panels::hot::{self, Item};
use crate::view::words::labels;

pub fn line(index: u32) -> Line {
    Line::from_index(index as usize)
}

/// A view, and what it takes to speak to this client about it.
#[derive(Clone, Copy)]
pub struct Converter<'a> {
    pub view: View<'a>,
    pub buffers: &'a Buffers,
    pub encoding: Encoding,
    /// Whether hovers link to other lines.
    pub links: bool,
    /// Whether diagnostics may point to other lines.
    pub related_information: bool,
}

impl Converter<'_> {
    /// From the end of a line's indentation to the end of the line.
    pub fn range(self, path: &Path, line: Line) -> lsp::Range {
        let text = self.view.text(path);
        let content = text.as_ref().and_then(|text| text.line(line)).unwrap_or("");
        let at = |before: &str| lsp::Position::new(line.index() as u32, self.encoding.column(before));
        lsp::Range::new(at(&content[..content.len() - content.trim_start().len()]), at(content))
    }

    pub fn location(self, live_line: Option<&LiveLine>) -> Option<protocol::Location> {
        let LiveLine { path, line } = live_line?;
        let lsp::Range { start, end } = self.range(path, *line);
        let convert = |at: lsp::Position| protocol::Position { line: at.line, character: at.character };
        let range = protocol::Range { start: convert(start), end: convert(end) };
        Some(protocol::Location { uri: self.buffers.uri(path), range })
    }

    /// The URL that a hover's link to a line has.
    pub fn link(self, at: &LiveLine) -> Option<String> {
        self.links.then(|| format!("{}#L{}", uris::from_path(&self.buffers.spelled(&at.path)), at.line))
    }

    /// It is JSON, since the standard type takes only valid URIs.
    pub fn diagnostic(self, diagnostic: &Diagnostic<'_>, range: lsp::Range) -> Value {
        let severity = match diagnostic.severity {
            Severity::Warning => DiagnosticSeverity::WARNING,
            Severity::Information => DiagnosticSeverity::INFORMATION,
            Severity::Hint => DiagnosticSeverity::HINT,
        };
        let mut related = Vec::new();
        for other in &diagnostic.related {
            if let Some(location) = self.location(other.live_line.as_ref()) {
                related.push(json!({ "location": location, "message": other.message }));
            }
        }
        let mut converted = json!({
            "range": range,
            "severity": severity,
            "code": diagnostic.code.name(),
            "source": "wavelens",
            "message": diagnostic.message,
        });
        if self.related_information {
            converted["relatedInformation"] = related.into();
        }
        converted
    }

    /// For a finding that sits on its capture's file. Its `data` lets a client lead to the listing instead.
    pub fn diagnostic_without_file(self, diagnostic: &Diagnostic<'_>) -> Value {
        let Diagnostic { profile, capture, .. } = diagnostic;
        let row = diagnostic.row.filter(|_| capture.is_same_capture(&profile.costs));
        let vaddr = row.and_then(|row| hot::listed_address(capture, row)).map(|vaddr| vaddr.0);
        let source = diagnostic.place.as_ref().map(|place| self.view.name(capture, place));
        let at = source.clone().or_else(|| Some(format!("{:#x}", vaddr?)));
        let name = labels::kernel(profile) + &at.map(|at| format!(" at {at}")).unwrap_or_default();
        let mut converted = self.diagnostic(diagnostic, lsp::Range::default());
        if let Some(source) = &source {
            converted["message"] = format!("{source}: {}", diagnostic.message).into();
        }
        converted["data"] =
            json!({ "name": name, "where": { "kernel": profile.id, "vaddr": vaddr, "source": source } });
        converted
    }

    pub fn blocks(self, page: &Page) -> Vec<protocol::HoverBlock> {
        let cell = |cell: &Cell| Cell::new(plain(&cell.text), cell.style);
        let convert = |block: &Block| protocol::HoverBlock {
            markdown: block.markdown(&|at| self.link(at)),
            table: match block {
                Block::Paragraph(_) => None,
                Block::Table(table) => Some(table.rows.iter().map(|row| row.iter().map(cell).collect()).collect()),
            },
        };
        page.blocks().iter().map(convert).collect()
    }

    pub fn item(self, item: Item) -> protocol::Item {
        protocol::Item {
            remark: item.remark(),
            brief: item.brief(),
            label: item.label(),
            detail: item.detail(),
            figures: item.leading_figures().into(),
            heat: labels::heat(item.weight),
            location: self.location(item.live_line.as_ref()),
            name: item.name,
            reason: item.reason,
            explanation: item.explanation,
            vaddr: item.vaddr.map(|vaddr| vaddr.0),
            is_instruction: item.is_instruction,
            source: item.quote,
            kernel: item.kernel,
            kernel_name: item.kernel_name,
            share: item.share,
        }
    }
}
