//! What a column counts, which each client chooses.

use tower_lsp_server::ls_types::Position;

use crate::source::{Line, Text};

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

    /// The column that follows some text at the start of a line.
    pub fn column(self, before: &str) -> u32 {
        before.chars().map(|c| self.width(c)).sum::<usize>() as u32
    }

    /// The byte at a position, or the nearest before it.
    pub fn offset(self, text: &Text, position: Position) -> usize {
        let line = Line::from_index(position.line as usize);
        let mut offset = text.start(line);
        let mut column = 0;
        for c in text.line(line).unwrap_or("").chars() {
            column += self.width(c);
            if column > position.character as usize {
                break;
            }
            offset += c.len_utf8();
        }
        offset
    }
}
