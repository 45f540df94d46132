//! A C++ file as tokens, with its brackets paired and its macros set apart.

use std::ops::Range;

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub text: &'a str,
    /// Its first byte in the file.
    pub start: usize,
}

pub const ASSIGNMENTS: [&str; 13] = ["=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "++", "--"];

#[derive(Clone)]
pub struct Function {
    /// The index of its file.
    pub file: usize,
    pub name: usize,
    /// Empty for a prototype.
    pub body: Range<usize>,
}

/// Methods take and give indexes into `tokens`.
pub struct File<'a> {
    /// Without comments and pragmas. Any other preprocessor line is one `#`.
    pub tokens: Vec<Token<'a>>,
    /// Each name with its body, which starts with the parameter list if there is one.
    pub macros: Vec<(&'a str, Vec<&'a str>)>,
    /// The words of `#if`, `#undef` and the like.
    pub tested: Vec<&'a str>,
    /// It is false when the branches of an `#if` each open a bracket, for example.
    pub is_balanced: bool,
    partners: Vec<Option<usize>>,
    parents: Vec<Option<usize>>,
}

impl<'a> File<'a> {
    pub fn new(content: &'a str) -> Self {
        let mut tokens: Vec<Token<'a>> = Vec::new();
        let mut macros = Vec::new();
        let mut tested = Vec::new();
        for line in logical_lines(content) {
            let words: Vec<&str> = line.iter().map(|token| token.text).collect();
            match words[..] {
                ["#", "pragma", ..] => continue,
                ["#", "define", name, ref body @ ..] => macros.push((name, body.to_vec())),
                ["#", ..] => tested.extend(&words),
                _ => {}
            }
            tokens.extend(&line[..if words.first() == Some(&"#") { 1 } else { line.len() }]);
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
        Self { tokens, macros, tested, is_balanced: is_balanced && open.is_empty(), partners, parents }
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

    /// Whether nothing but namespaces surround a token.
    pub fn is_global(&self, at: usize) -> bool {
        let mut around = std::iter::successors(self.parent(at), |&open| self.parent(open));
        around.all(|open| {
            self.text(open) == "{"
                && (self.text(self.statement_start(open)) == "namespace" || self.before(open, 1) == "\"C\"")
        })
    }

    /// Where a name that is declared at a token goes out of scope, at the latest.
    pub fn scope_end(&self, at: usize) -> usize {
        let Some(close) = self.parent(at).and_then(|open| self.partner(open)) else { return self.tokens.len() };
        match (self.text(close), self.text(close + 1)) {
            ("}", _) => close,
            _ if self.parent(at).is_some_and(|open| self.before(open, 1) == "if") => self.scope_end(close),
            (_, "{") => self.partner(close + 1).unwrap_or(close),
            (_, "if" | "for" | "while") => self.scope_end(close),
            _ => (close..self.tokens.len())
                .find(|&end| self.text(end) == ";" && self.parent(end) == self.parent(close))
                .unwrap_or(close),
        }
    }

    /// What stands after the `=` of a declaration.
    pub fn initializer(&self, name: usize) -> Option<Vec<&'a str>> {
        let is_end = |&end: &usize| matches!(self.text(end), ";" | ",") && self.parent(end) == self.parent(name);
        (self.text(name + 1) == "=").then_some(())?;
        Some(self.texts(name + 2..(name + 2..self.tokens.len()).find(is_end)?))
    }

    pub fn statement_start(&self, at: usize) -> usize {
        (0..at).rev().find(|&other| matches!(self.text(other), ";" | "{" | "}" | "#")).map_or(0, |end| end + 1)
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

    /// The parts between a parenthesis and its partner.
    pub fn items(&self, open: usize, separator: &str) -> Vec<Range<usize>> {
        let close = self.partner(open).unwrap_or(open);
        let mut items = Vec::new();
        let mut start = open + 1;
        for at in open + 1..=close {
            if at == close || (self.text(at) == separator && self.parent(at) == Some(open)) {
                items.push(start..at);
                start = at + 1;
            }
        }
        items
    }

    /// The function whose name stands at a token, before a parenthesis.
    pub fn function(&self, file: usize, name: usize) -> Option<Function> {
        let open = self.partner(name + 1)? + 1;
        let end = self.partner(open).filter(|_| self.text(open) == "{").unwrap_or(open + 1);
        Some(Function { file, name, body: open + 1..end })
    }

    /// The function's name and the argument's position, if a token is a whole argument.
    pub fn call_with(&self, at: usize) -> Option<(usize, usize)> {
        let open = self.parent(at).filter(|&open| self.text(open) == "(")?;
        let callee =
            open.checked_sub(1).filter(|&callee| is_name(self.text(callee)) && self.text(callee) != "sizeof")?;
        Some((callee, self.items(open, ",").iter().position(|item| *item == (at..at + 1))?))
    }
}

pub fn is_name(text: &str) -> bool {
    is_word(text) && !text.starts_with(|c: char| c.is_ascii_digit())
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
            let is_joined = |end: usize| rest[..end].strip_suffix('\r').unwrap_or(&rest[..end]).ends_with('\\');
            rest.match_indices(['\n', '\r']).map(|(end, _)| end).find(|&end| !is_joined(end)).unwrap_or(rest.len())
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
    const PAIRS: [&str; 10] = ["<<", ">>", "&&", "||", "==", "!=", "<=", ">=", "->", "::"];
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
        // A number may have a point, and apostrophes between its digits.
        let continues = |c: char| is_word_character(c) || (matches!(c, '\'' | '.') && first.is_ascii_digit());
        return rest.find(|c| !continues(c)).unwrap_or(rest.len());
    }
    let operators = ASSIGNMENTS.into_iter().chain(PAIRS).filter(|operator| rest.starts_with(operator));
    operators.map(str::len).max().unwrap_or(first.len_utf8())
}
