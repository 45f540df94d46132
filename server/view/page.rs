//! Text with a little structure, which can be written as Markdown or plainly. Whatever a capture
//! supplied stays text in both.

use super::{Position, words};

#[derive(Clone, Debug)]
pub enum Span {
    Text(String),
    Strong(String),
    /// A name or an instruction.
    Code(String),
    /// `file:line`, and where a link may lead.
    Place(String, Option<Position>),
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
    ($($part:expr),* $(,)?) => { vec![$($crate::view::page::Span::from($part)),*] };
}
pub(super) use spans;

#[derive(Clone, Debug)]
enum Block {
    Paragraph(Vec<Vec<Span>>),
    /// Columns that need a fixed-width font.
    Fixed(Vec<String>),
}

#[derive(Clone, Debug, Default)]
pub struct Page(Vec<Block>);

impl Page {
    pub fn paragraph(&mut self, lines: impl IntoIterator<Item = Vec<Span>>) {
        let lines: Vec<Vec<Span>> = lines.into_iter().collect();
        self.0.extend((!lines.is_empty()).then_some(Block::Paragraph(lines)));
    }

    pub fn fixed(&mut self, lines: Vec<String>) {
        self.0.extend((!lines.is_empty()).then_some(Block::Fixed(lines)));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn plain(&self) -> String {
        let block = |block: &Block| match block {
            Block::Paragraph(lines) => lines.iter().map(|line| plain(line)).collect::<Vec<_>>().join("\n"),
            Block::Fixed(lines) => lines.iter().map(|line| words::plain(line)).collect::<Vec<_>>().join("\n"),
        };
        self.0.iter().map(block).collect::<Vec<_>>().join("\n\n")
    }

    /// `link` gives the URL of a position, or `None` to leave it unlinked.
    pub fn markdown(&self, link: &dyn Fn(&Position) -> Option<String>) -> String {
        let span = |span: &Span| match span {
            Span::Text(text) => escape(text),
            Span::Strong(text) => format!("**{}**", escape(text)),
            Span::Code(text) => code(text),
            Span::Place(name, at) => match at.as_ref().and_then(link) {
                Some(url) => format!("[{}]({url})", code(name)),
                None => code(name),
            },
        };
        let block = |block: &Block| match block {
            Block::Paragraph(lines) => {
                lines.iter().map(|line| line.iter().map(span).collect::<String>()).collect::<Vec<_>>().join("  \n")
            }
            Block::Fixed(lines) => {
                let body = lines.iter().map(|line| words::plain(line)).collect::<Vec<_>>().join("\n");
                format!("{0}text\n{body}\n{0}", ticks(&body, 3))
            }
        };
        self.0.iter().map(block).collect::<Vec<_>>().join("\n\n")
    }
}

pub fn plain(line: &[Span]) -> String {
    line.iter()
        .map(|(Span::Text(text) | Span::Strong(text) | Span::Code(text) | Span::Place(text, _))| words::plain(text))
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
    let (text, pad) = (words::plain(text), if text.contains('`') || text.is_empty() { " " } else { "" });
    format!("{0}{pad}{text}{pad}{0}", ticks(&text, 1))
}

/// Escapes no more than could take effect, since Neovim shows the backslashes.
fn escape(text: &str) -> String {
    let characters: Vec<char> = words::plain(text).chars().collect();
    let mut escaped = String::new();
    for (index, &c) in characters.iter().enumerate() {
        let (before, after) = (index.checked_sub(1).map(|index| characters[index]), characters.get(index + 1).copied());
        let in_word = |c: Option<char>| c.is_some_and(char::is_alphanumeric);
        let is_active = match c {
            '\\' | '`' | '[' | ']' | '~' => true,
            '*' => before != Some(' ') || after != Some(' '),
            '_' => !(in_word(before) && in_word(after)),
            '<' | '&' => after.is_none_or(|after| after.is_alphabetic() || "/!?#".contains(after)),
            _ => false,
        };
        escaped.extend(is_active.then_some('\\').into_iter().chain([c]));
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
        page.fixed(vec!["```".into()]);
        let expected = "ds_read_b32 \\<img> \\[x\\](y) \\_a\\_ 2 * 3 `` a`b\u{fffd}# c ``\n\n````text\n```\n````";
        assert_eq!(page.markdown(&|_| None), expected);
    }
}
