//! A C++ file as tokens, with its brackets paired and its macros set apart.

use std::ops::Range;

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub text: &'a str,
    /// Its first byte in the file.
    pub start: usize,
}

pub struct Macro<'a> {
    pub name: &'a str,
    /// It starts with the parameter list, if there is one.
    pub body: Vec<Token<'a>>,
}

/// Methods take and give indexes into `tokens`.
pub struct File<'a> {
    /// Without comments and preprocessor lines.
    pub tokens: Vec<Token<'a>>,
    pub macros: Vec<Macro<'a>>,
    /// It is false when the branches of an `#if` each open a bracket, for example.
    pub is_balanced: bool,
    partners: Vec<Option<usize>>,
    parents: Vec<Option<usize>>,
}

impl<'a> File<'a> {
    pub fn new(content: &'a str) -> Self {
        let mut tokens = Vec::new();
        let mut macros = Vec::new();
        for line in logical_lines(content) {
            match &line[..] {
                [hash, define, name, body @ ..] if hash.text == "#" && define.text == "define" => {
                    macros.push(Macro { name: name.text, body: body.to_vec() });
                }
                [hash, ..] if hash.text == "#" => {}
                _ => tokens.extend(line),
            }
        }
        let mut partners = vec![None; tokens.len()];
        let mut parents = Vec::new();
        let mut open: Vec<usize> = Vec::new();
        let mut is_balanced = true;
        for (at, token) in tokens.iter().enumerate() {
            if matches!(token.text, ")" | "]" | "}") {
                let opener = open.pop().filter(|&opener| {
                    matches!((tokens[opener].text, token.text), ("(", ")") | ("[", "]") | ("{", "}"))
                });
                is_balanced &= opener.is_some();
                partners[at] = opener;
                if let Some(opener) = opener {
                    partners[opener] = Some(at);
                }
            }
            parents.push(open.last().copied());
            if matches!(token.text, "(" | "[" | "{") {
                open.push(at);
            }
        }
        Self { tokens, macros, is_balanced: is_balanced && open.is_empty(), partners, parents }
    }

    /// Empty past the end.
    pub fn text(&self, at: usize) -> &'a str {
        self.tokens.get(at).map_or("", |token| token.text)
    }

    /// The token that lies `steps` before another. Empty before the start.
    pub fn before(&self, at: usize, steps: usize) -> &'a str {
        at.checked_sub(steps).map_or("", |at| self.text(at))
    }

    pub fn texts(&self, range: Range<usize>) -> Vec<&'a str> {
        range.map(|at| self.text(at)).collect()
    }

    /// The other bracket of a pair.
    pub fn partner(&self, at: usize) -> Option<usize> {
        *self.partners.get(at)?
    }

    /// The innermost opening bracket around a token.
    pub fn parent(&self, at: usize) -> Option<usize> {
        *self.parents.get(at)?
    }

    /// From a token to the end of the brackets around it, which is where a name declared there is in scope.
    pub fn rest_of_block(&self, at: usize) -> Range<usize> {
        at + 1..self.parent(at).and_then(|open| self.partner(open)).unwrap_or(self.tokens.len())
    }

    pub fn statement_start(&self, at: usize) -> usize {
        (0..at).rev().find(|&other| matches!(self.text(other), ";" | "{" | "}")).map_or(0, |end| end + 1)
    }

    /// The contents of each `[…]` that follows a token.
    pub fn subscripts(&self, at: usize) -> Vec<Range<usize>> {
        let mut subscripts = Vec::new();
        let mut open = at + 1;
        while self.text(open) == "["
            && let Some(close) = self.partner(open)
        {
            subscripts.push(open + 1..close);
            open = close + 1;
        }
        subscripts
    }

    /// The arguments or parameters between a parenthesis and its partner.
    pub fn items(&self, open: usize) -> Vec<Range<usize>> {
        let close = self.partner(open).unwrap_or(open);
        let mut items = Vec::new();
        let mut start = open + 1;
        for at in open + 1..=close {
            if at == close || (self.text(at) == "," && self.parent(at) == Some(open)) {
                items.push(start..at);
                start = at + 1;
            }
        }
        items
    }

    /// The functions of this name that have a body here.
    pub fn functions(&self, name: &str) -> Vec<Function> {
        let function = |at: usize| {
            let close = self.partner(at + 1).filter(|_| self.text(at + 1) == "(")?;
            let open = (close + 1..).find(|&next| !matches!(self.text(next), "const" | "noexcept"))?;
            let end = self.partner(open).filter(|_| self.text(open) == "{")?;
            Some(Function { name: at, body: open + 1..end })
        };
        (0..self.tokens.len()).filter(|&at| self.text(at) == name).filter_map(function).collect()
    }

    /// The names of a function's template parameters, in order.
    pub fn template_parameters(&self, function: &Function) -> Vec<&'a str> {
        let mut head = self.statement_start(function.name)..function.name;
        let Some(keyword) = head.find(|&at| self.text(at) == "template") else { return Vec::new() };
        let mut names = Vec::new();
        let mut depth = 0;
        let mut has_default = false;
        for at in keyword + 1..function.name {
            let text = self.text(at);
            if depth == 1 && matches!(text, "=" | "," | ">") {
                if !has_default {
                    names.push(self.before(at, 1));
                }
                has_default = text == "=";
            }
            depth += i32::from(text == "<") - i32::from(text == ">") - 2 * i32::from(text == ">>");
            if depth <= 0 {
                break;
            }
        }
        names
    }
}

pub struct Function {
    pub name: usize,
    pub body: Range<usize>,
}

pub fn is_word(text: &str) -> bool {
    text.starts_with(is_word_character)
}

fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The tokens of each line. A backslash or a block comment joins lines, as it does for the preprocessor.
fn logical_lines(content: &str) -> Vec<Vec<Token<'_>>> {
    let mut lines = Vec::new();
    let mut line = Vec::new();
    let mut start = 0;
    while let Some(first) = content[start..].chars().next() {
        let rest = &content[start..];
        let length = if rest.starts_with("//") {
            rest.find(['\n', '\r']).unwrap_or(rest.len())
        } else if let Some(comment) = rest.strip_prefix("/*") {
            comment.find("*/").map_or(rest.len(), |end| end + 4)
        } else if let Some(joint) = ["\\\r\n", "\\\n"].into_iter().find(|joint| rest.starts_with(joint)) {
            joint.len()
        } else if first == '\n' || first == '\r' {
            lines.push(std::mem::take(&mut line));
            1
        } else if first.is_whitespace() || first == '\u{feff}' {
            first.len_utf8()
        } else {
            let length = token_length(rest, first);
            line.push(Token { text: &rest[..length], start });
            length
        };
        start += length;
    }
    lines.push(line);
    lines
}

fn token_length(rest: &str, first: char) -> usize {
    const PAIRS: [&str; 19] = [
        "<<", ">>", "&&", "||", "==", "!=", "<=", ">=", "->", "::", "++", "--", "+=", "-=", "*=", "/=", "&=", "|=",
        "^=",
    ];
    if let Some((delimiter, body)) = rest.strip_prefix("R\"").and_then(|raw| raw.split_once('(')) {
        let end = format!("){delimiter}\"");
        return body.find(&end).map_or(rest.len(), |at| rest.len() - body.len() + at + end.len());
    }
    if first == '"' || first == '\'' {
        let mut is_escaped = false;
        for (at, c) in rest.char_indices().skip(1) {
            if !is_escaped && (c == first || c == '\n') {
                return at + usize::from(c == first);
            }
            is_escaped = c == '\\' && !is_escaped;
        }
        return rest.len();
    }
    if is_word_character(first) {
        // A number may have apostrophes between its digits.
        let continues = |c: char| is_word_character(c) || (c == '\'' && first.is_ascii_digit());
        return rest.find(|c| !continues(c)).unwrap_or(rest.len());
    }
    if PAIRS.iter().any(|pair| rest.starts_with(pair)) { 2 } else { first.len_utf8() }
}
