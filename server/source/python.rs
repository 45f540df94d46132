//! Which lines of a Python file can have instructions.

use super::location::Line;
use super::text::Text;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineKind {
    Code,
    /// Blank, or a comment.
    Empty,
    /// Part of a string that is a statement of its own.
    Docstring,
}

/// One for each line. A long string that is an argument, such as inline assembly, counts as code.
pub fn line_kinds(text: &Text) -> Vec<LineKind> {
    let mut kinds = Vec::new();
    // The quotes that end the open string, and the kind of its lines.
    let mut open: Option<(&str, LineKind)> = None;
    let mut depth = 0_usize;
    for line in (0..).map_while(|index| text.line(Line::from_index(index))) {
        let mut rest = line.trim();
        let kind = match open {
            Some((_, kind)) => kind,
            None if rest.is_empty() || rest.starts_with('#') => LineKind::Empty,
            None if depth == 0 && long_quotes(rest.trim_start_matches('r')).is_some() => LineKind::Docstring,
            None => LineKind::Code,
        };
        kinds.push(kind);
        while let Some(c) = rest.chars().next() {
            let mut length = c.len_utf8();
            match (open, c) {
                (_, '\\') => length += rest[1..].chars().next().map_or(0, char::len_utf8),
                (Some((quotes, _)), _) if rest.starts_with(quotes) => (open, length) = (None, quotes.len()),
                (Some(_), _) => {}
                (None, '#') => break,
                (None, '"' | '\'') => {
                    let quotes = long_quotes(rest).unwrap_or(&rest[..1]);
                    (open, length) = (Some((quotes, kind)), quotes.len());
                }
                (None, '(' | '[' | '{') => depth += 1,
                (None, ')' | ']' | '}') => depth = depth.saturating_sub(1),
                _ => {}
            }
            rest = &rest[length..];
        }
        open = open.filter(|(quotes, _)| quotes.len() == 3);
    }
    kinds
}

fn long_quotes(code: &str) -> Option<&'static str> {
    ["\"\"\"", "'''"].into_iter().find(|quotes| code.starts_with(quotes))
}
