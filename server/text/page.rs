//! Text with a little structure, which can be written as Markdown or plainly. Whatever a capture
//! supplied stays text in both.

use super::format;
use crate::source::LiveLine;

#[derive(Clone, Debug)]
pub enum Span {
    Text(String),
    Strong(String),
    /// A name or an instruction.
    Code(String),
    /// `file:line`, and where a link may lead.
    Link(String, Option<LiveLine>),
}

impl From<String> for Span {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl From<&str> for Span {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

/// One line of spans, from anything that converts to them.
macro_rules! spans {
    ($($part:expr),* $(,)?) => { vec![$($crate::text::page::Span::from($part)),*] };
}
pub(crate) use spans;

#[derive(Clone, Debug)]
pub enum Block {
    Paragraph(Vec<Vec<Span>>),
    Table(Table),
}

/// Columns that need a fixed-width font. Each cell holds its own padding.
#[derive(Clone, Debug, Default)]
pub struct Table {
    pub rows: Vec<Vec<Cell>>,
}

#[derive(Clone, Debug, PartialEq, serde::Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Cell {
    pub text: String,
    pub style: CellStyle,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub enum CellStyle {
    Plain,
    Marked,
    Legend,
}

impl Cell {
    pub fn new(text: impl Into<String>, style: CellStyle) -> Self {
        Self { text: text.into(), style }
    }
}

impl Table {
    pub fn of_lines(lines: Vec<String>) -> Self {
        Self { rows: lines.into_iter().map(|line| vec![Cell::new(line, CellStyle::Plain)]).collect() }
    }

    pub fn lines(&self) -> Vec<String> {
        let line = |row: &Vec<Cell>| row.iter().map(|cell| format::plain(&cell.text)).collect::<String>();
        self.rows.iter().map(|row| line(row).trim_end().to_owned()).collect()
    }
}

/// Gives the URL of a line, or `None` to leave it unlinked.
type Linker<'a> = &'a dyn Fn(&LiveLine) -> Option<String>;

impl Block {
    fn plain(&self) -> String {
        match self {
            Self::Paragraph(lines) => lines.iter().map(|line| plain(line)).collect::<Vec<_>>().join("\n"),
            Self::Table(table) => table.lines().join("\n"),
        }
    }

    pub fn markdown(&self, link: Linker<'_>) -> String {
        let span = |span: &Span| match span {
            Span::Text(text) => escape(text),
            Span::Strong(text) => format!("**{}**", escape(text)),
            Span::Code(text) => code(text),
            Span::Link(name, at) => match at.as_ref().and_then(link) {
                Some(url) => format!("[{}]({url})", code(name)),
                None => code(name),
            },
        };
        match self {
            Self::Paragraph(lines) => {
                lines.iter().map(|line| line.iter().map(span).collect::<String>()).collect::<Vec<_>>().join("  \n")
            }
            Self::Table(_) => {
                let body = self.plain();
                format!("{0}text\n{body}\n{0}", ticks(&body, 3))
            }
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Page(Vec<Block>);

impl Page {
    pub fn paragraph(&mut self, lines: impl IntoIterator<Item = Vec<Span>>) {
        let lines: Vec<Vec<Span>> = lines.into_iter().collect();
        if !lines.is_empty() {
            self.0.push(Block::Paragraph(lines));
        }
    }

    pub fn table(&mut self, table: Table) {
        if !table.rows.is_empty() {
            self.0.push(Block::Table(table));
        }
    }

    pub fn blocks(&self) -> &[Block] {
        &self.0
    }

    pub fn plain(&self) -> String {
        self.0.iter().map(Block::plain).collect::<Vec<_>>().join("\n\n")
    }

    pub fn markdown(&self, link: Linker<'_>) -> String {
        self.0.iter().map(|block| block.markdown(link)).collect::<Vec<_>>().join("\n\n")
    }
}

pub fn plain(line: &[Span]) -> String {
    line.iter()
        .map(|(Span::Text(text) | Span::Strong(text) | Span::Code(text) | Span::Link(text, _))| format::plain(text))
        .collect()
}

/// Joins lists of spans with commas.
pub fn listed(items: impl IntoIterator<Item = Vec<Span>>) -> Vec<Span> {
    items
        .into_iter()
        .enumerate()
        .flat_map(|(index, item)| (index > 0).then(|| ", ".into()).into_iter().chain(item))
        .collect()
}

/// A fence longer than any run of backticks in the text.
fn ticks(text: &str, least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).max().unwrap_or(0).max(least))
}

fn code(text: &str) -> String {
    let (text, pad) = (format::plain(text), if text.contains('`') || text.is_empty() { " " } else { "" });
    format!("{0}{pad}{text}{pad}{0}", ticks(&text, 1))
}

/// Escapes no more than could take effect, since Neovim shows the backslashes.
fn escape(text: &str) -> String {
    let characters: Vec<char> = format::plain(text).chars().collect();
    let mut escaped = String::new();
    for (index, &c) in characters.iter().enumerate() {
        let before = index.checked_sub(1).map(|index| characters[index]);
        let after = characters.get(index + 1).copied();
        let in_word = |c: Option<char>| c.is_some_and(char::is_alphanumeric);
        let is_active = match c {
            '\\' | '`' | '[' | ']' | '~' => true,
            '*' => before != Some(' ') || after != Some(' '),
            '_' => !(in_word(before) && in_word(after)),
            '<' | '&' => after.is_none_or(|after| after.is_alphabetic() || "/!?#".contains(after)),
            _ => false,
        };
        if is_active {
            escaped.push('\\');
        }
        escaped.push(c);
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_strangers_text_cannot_become_markup() {
        let mut page = Page::default();
        page.paragraph([spans!["ds_read_b32 <img> [x](y) _a_ 2 * 3 ", Span::Code("a`b\n# c".into())]]);
        page.table(Table::of_lines(vec!["```".into()]));
        let expected = "ds_read_b32 \\<img> \\[x\\](y) \\_a\\_ 2 * 3 `` a`b\u{fffd}# c ``\n\n````text\n```\n````";
        assert_eq!(page.markdown(&|_| None), expected);
    }
}
