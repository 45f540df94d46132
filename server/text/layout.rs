//! Lays text out for a terminal.

use unicode_width::UnicodeWidthStr;

const WIDTH: usize = 116;

/// Indents some lines under a heading. Without lines, there is no heading either.
pub fn headed(heading: &str, lines: Vec<String>) -> Vec<String> {
    if lines.is_empty() {
        return lines;
    }
    let mut all = vec![heading.to_owned()];
    all.extend(lines.iter().map(|line| format!("  {line}")));
    all
}

/// Text with spaces after it, up to a width in columns.
pub fn pad(text: &str, width: usize) -> String {
    format!("{text}{}", " ".repeat(width.saturating_sub(text.width())))
}

/// Breaks a sentence at spaces.
pub fn wrap(text: &str, first: &str, rest: &str) -> Vec<String> {
    let mut lines = Vec::new();
    let mut line = first.to_owned();
    let mut is_bare = true;
    let words: Vec<&str> = text.split(' ').collect();
    // A unit stays with its number.
    for together in words.chunk_by(|_, next| next.trim_end_matches(|c: char| c.is_ascii_punctuation()) == "B") {
        let word = &together.join(" ");
        if !is_bare && line.width() + word.width() >= WIDTH {
            lines.push(std::mem::replace(&mut line, rest.to_owned()));
        } else if !is_bare {
            line.push(' ');
        }
        line += word;
        is_bare = false;
    }
    lines.push(line);
    lines
}

/// Pads each column to its widest cell. The first `right` columns are figures.
pub fn columns(rows: &[Vec<String>], right: usize) -> Vec<String> {
    let width =
        |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.width()).max().unwrap_or(0);
    let widths: Vec<usize> = (0..rows.iter().map(Vec::len).max().unwrap_or(0)).map(width).collect();
    let cell = |(column, (cell, &width)): (usize, (&String, &usize))| {
        if column < right { " ".repeat(width - cell.width()) + cell } else { pad(cell, width) }
    };
    rows.iter()
        .map(|row| row.iter().zip(&widths).enumerate().map(cell).collect::<Vec<_>>().join("  ").trim_end().to_owned())
        .collect()
}
